package edit

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// renaming is an object that gets another name in its layer.
type renaming struct {
	old     schema.Name
	object  string
	objects []schema.Name // all that are defined, by their old names
}

// naming has the settings that name an object, with the layer in which a bare name is looked for first.
var naming = map[string]schema.Layer{
	"mappings/from": schema.Lake, "mappings/to": schema.Model, "models/fields/*/references": schema.Model,
	"identity/reconcile/*/source_priority": schema.Lake, "insights/references/*": schema.Model,
	"segments/of": schema.Model, "segments/waterfall": schema.Segment,
	"segments/related": schema.Model, "segments/insight": schema.Insight, "segments/segment": schema.Segment,
	"activations/segment": schema.Segment, "activations/contact_point": schema.Model, "activations/contact_point/object": schema.Model,
	"actions/object": schema.Lake, "checks/object": schema.Lake, "checks/references/*": schema.Lake, "roles/read": schema.Lake,
}

// namingFields is naming for the settings that may be Object.Field.
var namingFields = map[string]schema.Layer{"roles/mask": schema.Lake, "activations/fields": schema.Model, "segments/by": schema.Insight}

// follow makes every definition name the object as it is now called, and lists the others that changed. What it cannot
// see, such as a name within a formula, becomes a fault that keeps the draft from being saved.
func (d *Draft) follow(r renaming, renamed Ref) ([]Ref, error) {
	followed := []Ref{}
	for _, w := range d.files.Definitions() {
		isOther := Ref{w.Section, w.Name} != renamed
		changed, err := d.files.Reword(w, func(keys []string, text string, isKey bool) string {
			if isOther && !isKey && slices.Equal(keys, []string{"sql"}) {
				return r.inQuery(w, text)
			}
			return r.inSetting(w.Section, keys, text, isKey)
		})
		if err == nil && isOther && textFile(w) != "" {
			var inFile bool
			inFile, err = d.followInFile(r, w)
			changed = changed || inFile
		}
		if err != nil {
			return nil, fmt.Errorf("%s names %s: %w", w.Name, r.old, err)
		}
		if changed && isOther {
			followed = append(followed, Ref{w.Section, w.Name})
		}
	}
	return followed, nil
}

func (d *Draft) followInFile(r renaming, w project.Written) (changed bool, err error) {
	text := d.definitionOf(w).Text // none for a file outside the project
	edited := r.inQuery(w, text)
	if w.Setting("graph") != "" {
		edited, err = export.RenameLoads(text, r.old, r.object)
	}
	if err != nil || edited == text {
		return false, err
	}
	return true, d.files.Write(textFile(w), edited)
}

// isMeant reports whether a name, as some setting has it, is that of the renamed object.
func (r renaming) isMeant(written string, prefer schema.Layer) bool {
	name := schema.ParseName(written)
	for _, layer := range append([]schema.Layer{prefer}, schema.PublicLayers...) {
		inLayer := schema.Name{Layer: layer, Object: name.Object}
		isThere := inLayer.ID() == r.old.ID() || slices.ContainsFunc(r.objects, func(other schema.Name) bool { return other.ID() == inLayer.ID() })
		if name.Layer == "" && isThere {
			name = inLayer
		}
	}
	return name.ID() == r.old.ID()
}

func (r renaming) inSetting(section string, keys []string, text string, isKey bool) string {
	if section == "segments" && len(keys) > 1 { // criteria nest
		keys = keys[len(keys)-1:]
	}
	setting := section + "/" + strings.Join(keys, "/")
	if prefer, namesField := namingFields[setting]; namesField {
		if dot := strings.LastIndex(text, "."); dot > 0 && r.isMeant(text[:dot], prefer) {
			return export.Respell(text[:dot], r.old, r.object) + text[dot:]
		}
	}
	prefer, names := schema.Lake, isKey && (setting == "tests/given" || setting == "tests/expect")
	for pattern, layer := range naming {
		if matches, _ := path.Match(pattern, setting); matches && !isKey {
			prefer, names = layer, true
		}
	}
	if !names || !r.isMeant(text, prefer) {
		return text
	}
	return export.Respell(text, r.old, r.object)
}

const identifier = "(\"(?:[^\"]|\"\")*\"|`[^`]*`|[\\pL\\pN\\pM_$]+)"

var dottedName = regexp.MustCompile(`^(?:` + identifier + `\s*\.\s*)*` + identifier)

// inQuery renames the object wherever a query reads it. Where the old name qualifies a field, it stays as an alias.
func (r renaming) inQuery(w project.Written, text string) string {
	dialect, prefer := plan.SQL, schema.Lake
	switch {
	case w.Setting("type") == project.Streaming:
		dialect = plan.Streaming
	case w.Setting("dialect") == project.Data360:
		dialect = plan.Data360
	}
	if w.Section == "insights" || w.Section == "segments" || schema.ParseName(w.Setting("target")).Layer == schema.Model {
		prefer = schema.Model
	}
	statement, err := sql.ParseQuery(text, dialect)
	if err != nil { // a check reports that
		return text
	}
	slices.SortFunc(statement.Objects, func(a, b *sql.TableName) int { return int(b.Pos - a.Pos) })
	edited := text
	for _, table := range slices.CompactFunc(statement.Objects, func(a, b *sql.TableName) bool { return a.Pos == b.Pos }) {
		found := dottedName.FindStringSubmatchIndex(text[table.Pos:])
		if found == nil || !r.isMeant(strings.Join(table.Parts, "."), prefer) {
			continue
		}
		start, end := int(table.Pos)+found[4], int(table.Pos)+found[5]
		name := queryName(export.Respell(table.Parts[len(table.Parts)-1], r.old, r.object), dialect)
		qualifies := regexp.MustCompile(`(?i)(^|[^\pL\pN_])` + regexp.QuoteMeta(r.old.Object) + "(__[a-z]{3})?[\"`]?\\s*\\.")
		if table.Alias.Name == "" && qualifies.MatchString(text) {
			name += " AS " + text[start:end]
		}
		edited = edited[:start] + name + edited[end:]
	}
	return edited
}

// queryName quotes an object's name if it must be.
func queryName(object string, dialect plan.Dialect) string {
	statement, err := sql.ParseQuery("SELECT * FROM "+object, dialect)
	switch {
	case err == nil && len(statement.Objects) == 1 && slices.Equal(statement.Objects[0].Parts, []string{object}):
		return object
	case dialect == plan.Streaming:
		return "`" + object + "`"
	}
	return `"` + object + `"`
}
