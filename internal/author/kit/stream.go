package kit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// streams gives one for each lake object that no transform writes.
func (t *translation) streams() (all []Definition) {
	for _, o := range t.lake {
		switch {
		case t.isDerived(schema.Lake, o.name):
		case len(o.fields) == 0 && o.defined == nil:
			t.faultf(o.part, "stream %s is left out, since nothing here lists its fields; retrieve its MktDataTranObject and ObjectSourceTargetMap too, or put it in a data kit", o.name)
		default:
			if all = append(all, t.stream(o)); o.defined == nil {
				t.warnf(o.part, "a kit has no values of key qualifiers, so an org's streams share one and every other stream has its own; "+
					"give two streams one qualifier: if their ids mean the same")
			}
		}
	}
	return all
}

var writeModes = map[string]string{"fullrefresh": project.Replace, "totalreplace": project.Replace, "replace": project.Replace, "partialupdate": project.Partial}

func (t *translation) stream(o *lakeObject) Definition {
	var fields project.Map
	var modified, eventTime string
	var untyped []string
	for _, f := range o.fields {
		if isLineage(f.Name) {
			continue
		}
		if fields = append(fields, project.Item{Key: f.Name, Value: t.streamField(o, f)}); o.typeOf(f) == schema.Null {
			untyped = append(untyped, f.Name)
		}
		if f.Modified {
			modified = f.Name
		}
		if f.EventDate && o.category == schema.Engagement {
			eventTime = f.Name
		}
	}
	category := o.category
	if category == schema.Engagement && eventTime == "" {
		category = ""
	}
	files, delimiter := "inbox/"+o.name+"/*."+o.extension(), t.delimiterOf(o)
	needs := []string{"put its files at " + files + o.otherSource()}
	key, keyNeed := o.key()
	if keyNeed != "" {
		needs = append(needs, keyNeed)
	}
	if len(untyped) > 0 {
		needs = append(needs, "check the types that were left as text ("+strings.Join(untyped, ", ")+")")
	}
	if o.filter != "" {
		needs = append(needs, "give it only the rows that meet its filter in Data 360, "+o.filter)
	}
	if o.refreshMode == "" && o.fileName != "" {
		needs = append(needs, "set write: replace if its refresh in Data 360 is a full one, which nothing here says")
	}
	return Definition{"streams", o.name, project.Map{
		project.Given("files", files), project.Given("delimiter", delimiter), project.OneOrList("key", key), project.Given("qualifier", o.qualifier()),
		project.Given("write", writeModes[export.Fold(o.refreshMode)]), project.Given("modified", modified),
		project.Given("category", string(category)), project.Given("event_time", eventTime), {Key: "fields", Value: fields},
	}, render.Counted(int64(len(fields)), "field"), fmt.Sprintf("stream %s: %s", o.name, strings.Join(needs, "; "))}
}

// key also says what is left to do about it.
func (o *lakeObject) key() (names []string, need string) {
	key := slices.DeleteFunc(slices.Clone(o.fields), func(f *sourceField) bool { return f.KeyOrder <= 0 })
	slices.SortStableFunc(key, func(a, b *sourceField) int { return cmp.Compare(a.KeyOrder, b.KeyOrder) })
	for _, f := range key {
		names = append(names, f.Name)
	}
	switch id := o.field(model.ID); {
	case (len(key) == 0 || o.keyGuessed) && o.isCRM() && id != nil:
		return []string{id.Name}, ""
	case len(key) == 0:
		return []string{project.RowKey}, "set key:, which is _row (each row's place in its file) for now"
	case o.keyGuessed:
		return names, "confirm that its key is " + strings.Join(names, ", ")
	}
	return names, ""
}

// otherSource names the connector that could take the files' place.
func (o *lakeObject) otherSource() string {
	switch {
	case o.isCRM() && o.external != "":
		return ", or replace files: with a salesforce: source of the object " + o.external
	case o.isCRM():
		return ", or replace files: with a salesforce: source"
	case export.Fold(o.connector) == "ingestapi":
		return ", or replace files: with an api: source"
	}
	return ""
}

var textExtension = regexp.MustCompile(`\.(tsv|txt|psv)(\.gz)?$`)

// extension is that of the stream's files. Their content decides how they are read.
func (o *lakeObject) extension() string {
	name := strings.ToLower(o.fileName)
	switch kind := export.Fold(o.fileType); {
	case kind == "parquet", kind == "" && strings.HasSuffix(name, ".parquet"):
		return "parquet"
	case kind == "json":
		return "json"
	case textExtension.MatchString(name):
		return textExtension.FindStringSubmatch(name)[1]
	}
	return "csv"
}

var delimiterNames = map[string]string{"comma": ",", "semicolon": ";", "pipe": "|", "caret": "^", "tab": "tab", `\t`: "tab", "\t": "tab"}

func (t *translation) delimiterOf(o *lakeObject) string {
	switch kind := export.Fold(o.fileType); {
	case kind == "parquet", kind == "json":
	case kind != "" && kind != "csv":
		t.warnf(o.part, "stream %s: Tarn does not read the file type %s; give it CSV, JSON or Parquet", o.name, o.fileType)
	case delimiterNames[strings.ToLower(o.delimiter)] != "":
		return delimiterNames[strings.ToLower(o.delimiter)]
	case utf8.RuneCountInString(o.delimiter) == 1:
		return o.delimiter
	case o.delimiter != "":
		t.warnf(o.part, "stream %s: its delimiter %q is not one character, so Tarn detects one in each file", o.name, o.delimiter)
	}
	return ""
}

// isoFormat matches the patterns that Tarn reads without being told.
var isoFormat = regexp.MustCompile(`^yyyy-MM-dd(('T'|T| )HH:mm(:ss(\.S+)?)?('Z'|Z|X+)?)?$`)

func (t *translation) streamField(o *lakeObject, f *sourceField) any {
	if _, known := typeOf(f.Datatype); !known && f.Datatype != "" {
		t.warnf(o.part, "stream %s: Tarn does not know the type %q of %s, so it is text", o.name, f.Datatype, f.Name)
	}
	fieldType := cmp.Or(o.typeOf(f), schema.Text)
	typed, column := project.Item{Key: "type", Value: fieldType}, o.column(f)
	if column == "" {
		return project.Map{typed, project.Given("formula", o.formula(f))}
	}
	format := f.DateFormat
	if isoFormat.MatchString(format) || !fieldType.IsTime() {
		format = ""
	}
	if column == f.Name {
		column = ""
	}
	if column+format == "" {
		return typed.Value
	}
	return project.Map{typed, project.Given("from", column), project.Given("format", format)}
}
