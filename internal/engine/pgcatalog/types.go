package pgcatalog

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// pgType is one of PostgreSQL's types. The first with a kind, or with an engine's type, is the one that those are shown as.
type pgType struct {
	OID, Array     uint32
	Name, Standard string // as pg_type and as format_type spell it
	Size           int16
	Category       string
	engine         string
	own            schema.Type
}

var types = []pgType{
	{pgtype.TextOID, pgtype.TextArrayOID, "text", "text", -1, "S", "VARCHAR", schema.Text},
	{pgtype.BoolOID, pgtype.BoolArrayOID, "bool", "boolean", 1, "B", "BOOLEAN", schema.Boolean},
	{pgtype.Int8OID, pgtype.Int8ArrayOID, "int8", "bigint", 8, "N", "BIGINT", schema.Integer},
	{pgtype.Int4OID, pgtype.Int4ArrayOID, "int4", "integer", 4, "N", "INTEGER", schema.Integer},
	{pgtype.Int2OID, pgtype.Int2ArrayOID, "int2", "smallint", 2, "N", "SMALLINT", schema.Integer},
	{pgtype.OIDOID, pgtype.OIDArrayOID, "oid", "oid", 4, "N", "UINTEGER", schema.Integer},
	{pgtype.NumericOID, pgtype.NumericArrayOID, "numeric", "numeric", -1, "N", "DECIMAL(38,9)", schema.Number},
	{pgtype.Float8OID, pgtype.Float8ArrayOID, "float8", "double precision", 8, "N", "DOUBLE", schema.Float},
	{pgtype.Float4OID, pgtype.Float4ArrayOID, "float4", "real", 4, "N", "FLOAT", schema.Float},
	{pgtype.DateOID, pgtype.DateArrayOID, "date", "date", 4, "D", "DATE", schema.Date},
	{pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID, "timestamptz", "timestamp with time zone", 8, "D", "TIMESTAMP WITH TIME ZONE", schema.Datetime},
	{pgtype.TimestampOID, pgtype.TimestampArrayOID, "timestamp", "timestamp without time zone", 8, "D", "TIMESTAMP", schema.Datetime},
	{pgtype.VarcharOID, pgtype.VarcharArrayOID, "varchar", "character varying", -1, "S", "VARCHAR", schema.Text},
	{pgtype.BPCharOID, pgtype.BPCharArrayOID, "bpchar", "character", -1, "S", "VARCHAR", schema.Text},
	{pgtype.NameOID, pgtype.NameArrayOID, "name", "name", 64, "S", "VARCHAR", schema.Text},
	{pgtype.QCharOID, pgtype.QCharArrayOID, "char", `"char"`, 1, "Z", "VARCHAR", schema.Null},
	{pgtype.JSONOID, pgtype.JSONArrayOID, "json", "json", -1, "U", "JSON", schema.Text},
	{pgtype.JSONBOID, pgtype.JSONBArrayOID, "jsonb", "jsonb", -1, "U", "JSON", schema.Text},
	{pgtype.UUIDOID, pgtype.UUIDArrayOID, "uuid", "uuid", 16, "U", "VARCHAR", schema.Text},
	{pgtype.IntervalOID, pgtype.IntervalArrayOID, "interval", "interval", 16, "T", "INTERVAL", schema.Null},
}

func findType(wanted func(pgType) bool) pgType {
	if i := slices.IndexFunc(types, wanted); i >= 0 {
		return types[i]
	}
	return pgType{}
}

// Column is a field or a result's column, in PostgreSQL's terms.
type Column struct {
	Name     string
	OID      uint32
	Modifier int32 // -1, or a number's digits
}

// ColumnOf gives a field its PostgreSQL type. A number with no declared size is a numeric with none.
func ColumnOf(field schema.Field) Column {
	t := field.Type.Plain()
	column := Column{field.Name, findType(func(p pgType) bool { return p.own.Kind == cmp.Or(t.Kind, schema.KindText) }).OID, -1}
	if t.Kind == schema.KindNumber && t != schema.Number {
		column.Modifier = int32(t.Precision<<16|t.Scale) + 4
	}
	return column
}

// Size is that of every value in bytes, or -1.
func (c Column) Size() int16 {
	return cmp.Or(findType(func(p pgType) bool { return p.OID == c.OID }).Size, -1)
}

// TypeWith is Tarn's type for one of PostgreSQL's, or for its elements. It is schema.Null if there is none.
func TypeWith(oid uint32) (_ schema.Type, isArray bool) {
	t := findType(func(p pgType) bool { return p.OID == oid || p.Array == oid })
	return t.own, t.own != schema.Null && t.Array == oid
}

// ArrayOf is the type of a type's arrays.
func ArrayOf(oid uint32) uint32 { return findType(func(p pgType) bool { return p.OID == oid }).Array }

// engineTypeOf is empty for an unknown type.
func engineTypeOf(oid uint32) string {
	t := findType(func(p pgType) bool { return p.OID == oid || p.Array == oid })
	if oid != 0 && oid == t.Array {
		return t.engine + "[]"
	}
	return t.engine
}

// columnOfEngine shows as text what PostgreSQL has nothing like.
func columnOfEngine(name, engineType string) Column {
	engineType, isArray := strings.CutSuffix(engineType, "[]")
	switch {
	case strings.HasPrefix(engineType, "DECIMAL"):
		engineType = "DECIMAL(38,9)"
	case engineType == "HUGEINT" || engineType == "UBIGINT" || engineType == "TINYINT":
		engineType = "BIGINT"
	}
	oid := cmp.Or(findType(func(p pgType) bool { return p.engine == engineType && p.own != schema.Null }).OID, pgtype.TextOID)
	if isArray {
		oid = ArrayOf(oid)
	}
	return Column{name, oid, -1}
}

var elementEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// textOf turns the engine's text of a value, or its JSON of a list, into PostgreSQL's.
func textOf(value string, oid uint32) string {
	if oid == pgtype.BoolOID {
		return value[:1]
	}
	t := findType(func(p pgType) bool { return p.Array == oid })
	var elements []*string
	if t.OID == 0 || json.Unmarshal([]byte(value), &elements) != nil {
		return value
	}
	texts := make([]string, len(elements))
	for i, element := range elements {
		if element == nil {
			texts[i] = "NULL"
		} else if texts[i] = textOf(*element, t.OID); texts[i] == "" || strings.EqualFold(texts[i], "null") || strings.ContainsAny(texts[i], "{},\"\\ \t\r\n") {
			texts[i] = `"` + elementEscaper.Replace(texts[i]) + `"`
		}
	}
	return "{" + strings.Join(texts, ",") + "}"
}

// listOf turns PostgreSQL's text of an array into one that the engine casts to a list.
func listOf(array string) (string, bool) {
	elements, ok := sql.ParseArray(array)
	texts := make([]string, len(elements))
	for i, element := range elements {
		if texts[i] = "NULL"; element != nil {
			texts[i] = `"` + elementEscaper.Replace(*element) + `"`
		}
	}
	return "[" + strings.Join(texts, ",") + "]", ok
}
