package data360

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/query"
	"github.com/tarndata/tarn/internal/server/route"
)

const namespace = "ssot__"

var layerSuffixes = map[schema.Layer]string{schema.Lake: "__dll", schema.Model: "__dlm", schema.Insight: "__cio"}

func objectName(name schema.Name) string { return name.Object + layerSuffixes[name.Layer] }

// fieldName spells a field as Data 360 does, in the namespace if the client put the object in it.
func fieldName(field, object string) string {
	if strings.HasPrefix(strings.ToLower(object), namespace) && !strings.HasPrefix(field, schema.QualifierOf("")) {
		return namespace + field + "__c"
	}
	return field + "__c"
}

// sqlPart matches each comment, quoted text, cast mark, parameter and word of a query.
var sqlPart = regexp.MustCompile("--[^\r\n]*|/\\*(?s:.*?)\\*/|'[^']*'|\"[^\"]*\"|`[^`]*`|::|\\?|:?[\\pL_][\\pL\\pN_]*")

// respell names a result's columns as the query wrote them, since Tarn drops __c and clients look for it. Those that
// come from * get it if the query names its object in Data 360's way.
func respell(fields []schema.Field, sql string) {
	var object string
	written, exact := map[string]string{}, map[string]bool{}
	for _, word := range sqlPart.FindAllString(sql, -1) {
		word = strings.Trim(word, "\"`")
		if object == "" && schema.ParseName(word).Layer != "" && !strings.Contains(word, ".") {
			object = word
		}
		if exact[word] = true; written[schema.FieldID(word)] == "" && word != schema.PlainField(word) {
			written[schema.FieldID(word)] = word
		}
	}
	for i, name := range render.DistinctNames(fields) {
		switch spelling := written[schema.FieldID(name)]; {
		case spelling != "":
			name = spelling
		case object != "" && !exact[name]:
			name = fieldName(name, object)
		}
		fields[i].Name = name
	}
}

// wireType is a kind's name in each API, with its JDBC code.
type wireType struct {
	jdbc          string
	code          int
	sql, metadata string
}

var wireTypes = map[schema.Kind]wireType{
	schema.KindNull:     {"VARCHAR", 12, "Varchar", "STRING"},
	schema.KindText:     {"VARCHAR", 12, "Varchar", "STRING"},
	schema.KindInteger:  {"BIGINT", -5, "BigInt", "NUMBER"},
	schema.KindNumber:   {"DECIMAL", 3, "Numeric", "NUMBER"},
	schema.KindFloat:    {"DOUBLE", 8, "Double", "NUMBER"},
	schema.KindBoolean:  {"BOOLEAN", 16, "Bool", "BOOLEAN"},
	schema.KindDate:     {"DATE", 91, "Date", "DATE"},
	schema.KindDatetime: {"TIMESTAMP WITH TIME ZONE", 93, "TimestampTZ", "DATE_TIME"},
}

// columnsByName is the metadata of the tenant host's results.
func columnsByName(fields []schema.Field) route.Object {
	columns := route.Object{}
	for i, field := range fields {
		t := wireTypes[field.Type.Kind]
		columns[field.Name] = route.Object{"type": t.jdbc, "typeCode": t.code, "placeInOrder": i}
	}
	return columns
}

// tenantRow spells values as the tenant host does: decimals as text, and times with a zone's name.
func tenantRow(row schema.Row) schema.Row {
	row = slices.Clone(row)
	for i, value := range row {
		switch v := value.(type) {
		case schema.Decimal:
			row[i] = v.String()
		case schema.Instant:
			row[i] = v.Time().Format("2006-01-02 15:04:05.000 UTC")
		}
	}
	return row
}

func tenantObjects(fields []schema.Field) query.Encoder {
	var names []string
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return func(to []byte, row schema.Row) []byte { return render.AppendObject(to, names, tenantRow(row)) }
}

func tenantArrays([]schema.Field) query.Encoder {
	return func(to []byte, row schema.Row) []byte { return query.AppendArray(to, tenantRow(row)) }
}
