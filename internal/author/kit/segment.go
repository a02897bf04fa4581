package kit

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// criteria translates one segment's. It keeps the first thing that it cannot, since a segment that lacked a criterion would have other members.
type criteria struct {
	*translation
	of  string
	err error
}

func (c *criteria) failf(format string, args ...any) {
	c.err = cmp.Or(c.err, fmt.Errorf(format, args...))
}

func (t *translation) segment(p payload) *Definition {
	name := export.Nameable(cmp.Or(p.Get("developerName", "apiName").Text(), p.Get("displayName").Text(), p.name))
	c := &criteria{translation: t, of: objectName(p.Get("segmentOnApiName").Text())}
	settings := project.Map{project.Given("description", p.Get("description").Text()), project.Given("of", c.of)}
	models := p.Get("includeDbt").Get("models")
	if models = cmp.Or(models.Get("models"), models); len(models.Items()) == 1 {
		settings = append(settings, project.Given("sql", models.Items()[0].Get("sql").Text()))
	} else if kind := p.Get("segmentType", "type"); kind.Enum() != "ui" && kind.Enum() != "" {
		c.failf("it is of the kind %s", kind.Text())
	}
	for _, side := range []string{"include", "exclude"} {
		if written := p.Get(side + "Criteria"); written.Text() != "" || written.Kind() == export.Object {
			if tree := decoded(written); len(tree.Members()) > 0 {
				settings = append(settings, project.Item{Key: side, Value: c.criterion(tree)})
			} else if tree.Kind() != export.Object {
				c.failf("its %sCriteria are not JSON", side)
			}
		}
	}
	if rank := decoded(p.Get("groupSortLimitFilterCriteria")); len(rank.Members()) > 0 {
		c.err = errors.New("it has group, rank and limit rules; write it by hand, with rank: for those")
	}
	if c.err != nil {
		t.faultf(p.part, "segment %s is left out: %v", name, c.err)
		return nil
	}
	t.warnf(p.part, "segment %s: Tarn compares text with its case, counts relative dates from the present moment, and sees engagement of any age; compare its size with Data 360's", name)
	return &Definition{"segments", name, settings, "of " + c.of, ""}
}

// decoded reads JSON that is within a text, where the Connect API writes its quotes as entities.
func decoded(v *export.Value) *export.Value {
	for _, text := range []string{v.Text(), html.UnescapeString(v.Text())} {
		if inner, err := export.ParseJSON(text); err == nil {
			return inner
		}
	}
	return v
}

func (c *criteria) criterion(v *export.Value) project.Map {
	switch v.Get("type").Enum() {
	case "logicalcomparison":
		var parts []project.Map
		for _, filter := range v.Get("filters").Items() {
			parts = append(parts, c.criterion(filter))
		}
		return project.Map{{Key: map[string]string{" AND ": "all", " OR ": "any"}[c.joiner(v)], Value: parts}}
	case "calculatedinsight":
		where := c.condition(v.Get("comparison"), "")
		if filter := v.Get("filter"); filter != nil {
			where += " AND " + c.condition(filter, "")
		}
		return project.Map{project.Given("insight", objectOf(v.Get("subject"))), project.Given("where", where)}
	case "numberaggregation":
		return c.container(v)
	case "nestedsegment":
		c.failf("it holds the segment with the id %s, whose name the file does not give; write it with `segment: NAME`", v.Get("segmentId").Text())
		return nil
	}
	if object := objectOf(v.Get("subject")); !strings.EqualFold(object, c.of) {
		return project.Map{project.Given("related", object), project.OneOrList("via", c.references(v)), project.Given("where", c.comparison(v, fieldOf(v.Get("subject"))))}
	}
	return project.Map{project.Given("where", c.condition(v, ""))}
}

func (c *criteria) container(v *export.Value) project.Map {
	object, comparison := objectName(v.Get("containerObjectApiName").Text()), v.Get("comparison")
	function := map[string]string{"count": "COUNT", "sum": "SUM", "avg": "AVG", "average": "AVG", "min": "MIN", "max": "MAX"}[v.Get("aggregateFunction").Enum()]
	if function == "" || v.Get("hierarchySelected").Bool() || v.Get("innerAggregationEnabled").Bool() {
		c.failf("a container of %s has a hierarchy, an inner aggregation or the function %s", object, v.Get("aggregateFunction").Text())
	}
	var where string
	if filter := v.Get("filter"); filter != nil {
		where = c.condition(filter, object)
	}
	return project.Map{project.Given("related", object), project.OneOrList("via", c.references(v)), project.Given("where", where),
		project.Given("having", c.comparison(comparison, function+"("+fieldOf(comparison.Get("subject"))+")"))}
}

func objectOf(ref *export.Value) string { return objectName(ref.Get("objectApiName").Text()) }

func fieldOf(ref *export.Value) string {
	return quoted(schema.PlainField(ref.Get("fieldApiName").Text()))
}

// hops gives a path's pairs of fields.
func hops(v *export.Value) (pairs [][2]*export.Value) {
	for _, hop := range v.Get("joinPath", "path").Items() {
		if ends := hop.Items(); len(ends) == 2 {
			pairs = append(pairs, [2]*export.Value{ends[0], ends[1]})
		}
	}
	return pairs
}

// references names those on a path, and declares any that the model lacks. Tarn passes through identity's links by itself.
func (c *criteria) references(v *export.Value) (names []string) {
	for _, hop := range hops(v) {
		if strings.Contains(objectOf(hop[0])+objectOf(hop[1]), "IdentityLink") || strings.HasPrefix(objectOf(hop[0]), "Unified") {
			continue
		}
		refers := func(from, to *export.Value) bool {
			return c.refer(objectOf(from), from.Get("fieldApiName").Text(), objectOf(to), to.Get("fieldApiName").Text())
		}
		from := hop[0]
		if !refers(from, hop[1]) {
			if from = hop[1]; !refers(from, hop[0]) {
				c.failf("it joins %s to %s by fields of which neither is a key; write it by hand, in SQL", objectOf(hop[0]), objectOf(hop[1]))
			}
		}
		names = append(names, objectOf(from)+"."+schema.PlainField(from.Get("fieldApiName").Text()))
	}
	return names
}

func (c *criteria) joiner(v *export.Value) string {
	operator := v.Get("operator").Enum()
	if operator != "and" && operator != "or" {
		c.failf("it joins filters by %q", operator)
	}
	return " " + strings.ToUpper(operator) + " "
}

// condition is SQL over a container's row. Filters that leave the container by one path apply to one row there.
func (c *criteria) condition(v *export.Value, container string) string {
	filters, joiner := []*export.Value{v}, ""
	if v.Get("type").Enum() == "logicalcomparison" {
		filters, joiner = v.Get("filters").Items(), c.joiner(v)
	}
	var parts, paths []string
	elsewhere := map[string][]string{}
	for _, filter := range filters {
		subject := filter.Get("subject")
		switch {
		case filter.Get("type").Enum() == "logicalcomparison":
			parts = append(parts, "("+c.condition(filter, container)+")")
		case container == "" || strings.EqualFold(objectOf(subject), container):
			parts = append(parts, c.comparison(filter, fieldOf(subject)))
		default:
			path, last := c.subquery(filter)
			if elsewhere[path] == nil {
				paths = append(paths, path)
			}
			elsewhere[path] = append(elsewhere[path], c.comparison(filter, last+"."+fieldOf(subject)))
		}
	}
	for _, path := range paths {
		parts = append(parts, path+" WHERE "+strings.Join(elsewhere[path], joiner)+")")
	}
	return cmp.Or(strings.Join(parts, joiner), "TRUE")
}

// subquery gives the start of one that follows a filter's path, and the alias of the object at its end.
func (c *criteria) subquery(filter *export.Value) (start, last string) {
	for i, hop := range hops(filter) {
		alias, object := fmt.Sprint("t", i+1), "model."+quoted(objectOf(hop[1]))
		if i == 0 {
			start = fmt.Sprintf("%s IN (SELECT %s.%s FROM %s %[2]s", fieldOf(hop[0]), alias, fieldOf(hop[1]), object)
		} else {
			start += fmt.Sprintf(" JOIN %s %s ON %[2]s.%s = %s.%s", object, alias, fieldOf(hop[1]), last, fieldOf(hop[0]))
		}
		last = alias
	}
	if start == "" {
		c.failf("a filter on %s has no path", objectOf(filter.Get("subject")))
	}
	return start, last
}

var comparisons = map[string]string{
	"equal": "=", "notequal": "<>", "greaterthan": ">", "greaterthanorequal": ">=", "lessthan": "<", "lessthanorequal": "<=", "before": "<", "after": ">",
}

var textTests = map[string]string{
	"contains": "CONTAINS", "notcontains": "NOT CONTAINS", "doesnotcontain": "NOT CONTAINS", "startswith": "STARTS_WITH", "beginswith": "STARTS_WITH", "endswith": "ENDS_WITH",
}

func (c *criteria) comparison(v *export.Value, subject string) string {
	operator, kind := strings.ReplaceAll(v.Get("operator").Enum(), " ", ""), v.Get("type").Enum()
	var values []string
	for _, value := range v.Get("values", "value").Items() {
		_, isNumber := schema.ParseDecimal(value.Text())
		if text := value.Text(); text == "''" || kind != "textcomparison" && (isNumber || text == "true" || text == "false") { // '' is the builder's empty text
			values = append(values, text)
		} else {
			values = append(values, "'"+strings.ReplaceAll(text, "'", "''")+"'")
		}
	}
	if kind == "datecomparison" {
		subject = "CAST(" + subject + " AS date)"
	}
	last, looksBack := strings.CutPrefix(operator, "inthelastnumberof")
	next, looksAhead := strings.CutPrefix(operator, "inthenextnumberof")
	switch one := len(values) == 1; {
	case v.Get("selfReference").Bool():
	case operator == "hasvalue":
		return subject + " IS NOT NULL"
	case operator == "hasnovalue" || operator == "novalue":
		return subject + " IS NULL"
	case one && comparisons[operator] != "":
		return fmt.Sprintf("%s %s %s", subject, comparisons[operator], values[0])
	case len(values) > 0 && (operator == "equal" || operator == "in"):
		return subject + " IN (" + strings.Join(values, ", ") + ")"
	case len(values) > 0 && (operator == "notequal" || operator == "notin"):
		return subject + " NOT IN (" + strings.Join(values, ", ") + ")"
	case len(values) == 2 && operator == "between":
		return fmt.Sprintf("%s BETWEEN %s AND %s", subject, values[0], values[1])
	case one && textTests[operator] != "":
		return fmt.Sprintf("%s(%s, %s)", textTests[operator], subject, values[0])
	case one && looksBack && sql.Unit(last) != "":
		return fmt.Sprintf("%s BETWEEN NOW() - INTERVAL %s %s AND NOW()", subject, values[0], strings.ToUpper(sql.Unit(last)))
	case one && looksAhead && sql.Unit(next) != "":
		return fmt.Sprintf("%s BETWEEN NOW() AND NOW() + INTERVAL %s %s", subject, values[0], strings.ToUpper(sql.Unit(next)))
	}
	c.failf("Tarn cannot translate its %s %q on %s; write the segment by hand", v.Get("type").Text(), v.Get("operator").Text(), subject)
	return ""
}

// quoted leaves a plain name as it is.
func quoted(name string) string {
	if parsed, err := sql.ParseExpr(name, plan.SQL); err == nil {
		if plain, isName := parsed.(*sql.Name); isName && len(plain.Parts) == 1 && plain.Parts[0] == name {
			return name
		}
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
