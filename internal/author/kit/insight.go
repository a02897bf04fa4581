package kit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/project"
)

type insight struct {
	part
	Name        string `xml:"sourceObjectDevName"`
	Expression  string `xml:"expression"`
	Description string `xml:"description"`
}

// token is how a newer kit marks each name in an insight's SQL, such as {Source:Visit__dlm} and {Source_Field:Day__c}.
var token = regexp.MustCompile(`\{(?:Source|CI_Target)\w*:(\w+)\}`)

func (t *translation) insight(i insight) *Definition {
	i.Expression = token.ReplaceAllString(i.Expression, "$1")
	name := objectName(cmp.Or(i.Name, i.name))
	if strings.TrimSpace(i.Expression) == "" {
		t.faultf(i.part, "insight %s has no SQL, as when it was made in the builder; copy its SQL from Data 360", name)
		return nil
	}
	var lines []string
	for line := range strings.Lines(t.qualified(i.part, name, t.Respelled(i.Expression))) {
		lines = append(lines, strings.TrimRight(line, " \t\r\n"))
	}
	t.warnOfOrigins(i.part, "insight "+name, i.Expression)
	return &Definition{"insights", name, project.Map{project.Given("description", i.Description), project.Given("sql", strings.TrimSpace(strings.Join(lines, "\n")))}, "", ""}
}

const aQualifier = `(?:(?:IFNULL|COALESCE)\(\s*(\w+__dlm)\.KQ_(\w+)__c\s*,\s*''\s*\)|(\w+__dlm)\.KQ_(\w+)__c)`

// qualifierJoin is what Data 360's builder writes beside each join along a relationship.
var qualifierJoin = regexp.MustCompile(`(?i)` + aQualifier + `\s*=\s*` + aQualifier)

var identityLink = regexp.MustCompile(`^(Individual|Account)IdentityLink`)

// qualified declares the references that a query's joins show, since a kit lacks Data 360's standard relationships and only keys
// and references have qualifiers here. It drops a comparison of qualifiers that cannot exist.
func (t *translation) qualified(p part, name, query string) string {
	return qualifierJoin.ReplaceAllStringFunc(query, func(join string) string {
		m := qualifierJoin.FindStringSubmatch(join)
		objects, fields := [2]string{objectName(m[1] + m[3]), objectName(m[5] + m[7])}, [2]string{m[2] + m[4], m[6] + m[8]}
		for i, object := range objects {
			if link := identityLink.FindStringSubmatch(object); link != nil && strings.EqualFold(fields[i], model.SourceRecordID) {
				objects[i], fields[i] = link[1], model.ID
			}
			if !t.isUsed(objects[i]) {
				return join
			}
		}
		if t.canShareQualifiers(t.object(objects[0]), fields[0], t.object(objects[1]), fields[1]) {
			return join
		}
		t.warnf(p, "insight %s: it joins %s.%s to %s.%s whatever their qualifiers, since in Tarn only a key and its references share one", name, objects[0], fields[0], objects[1], fields[1])
		return "TRUE"
	})
}

// canShareQualifiers holds if equal ids in two fields have equal qualifiers too, for which it may declare a reference.
func (t *translation) canShareQualifiers(a *object, aField string, b *object, bField string) bool {
	targets := func(o *object, field string) []string { return cmp.Or(o.field(field), &model.Field{}).Targets }
	isProjects := func(o *object) bool { return o.known != nil && len(o.known.Mappings) > 0 } // whose qualifiers are the user's
	switch {
	case slices.ContainsFunc(targets(a, aField), func(target string) bool { return slices.Contains(targets(b, bField), target) }):
		return true
	case a.isKey(aField) && b.isKey(bField):
		return a == b || a.isQualifiedAs(b) || b.isQualifiedAs(a) || isProjects(a) && isProjects(b) ||
			slices.Contains(targets(a, aField), b.name) || slices.Contains(targets(b, bField), a.name)
	}
	return t.relate(a.name, aField, b.name, bField) == nil
}

var origin = regexp.MustCompile(`(?i)(\b|__)DataSource(Object)?(Id)?(__c)?\b`)

// qualifierValue finds a qualifier that is compared with a text.
var qualifierValue = regexp.MustCompile(`(?i)\bKQ_\w+\)?\s*(=|<>|!=|,|(NOT\s+)?(IN\s*\(|LIKE))\s*'[^']`)

func (t *translation) warnOfOrigins(p part, subject, query string) {
	if qualifierValue.MatchString(query) {
		t.warnf(p, "%s: it tests the value of a key qualifier, and a kit has none; set qualifier: on each stream to its value in Data 360", subject)
	}
	if origin.MatchString(query) {
		t.warnf(p, "%s: it reads where rows came from, and in Tarn DataSource is the kind of source and DataSourceObject the stream's name; check the values that it expects", subject)
	}
}
