package duck

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/schema"
)

var engineTypes = [...]struct {
	name string
	id   bindings.Type
}{
	schema.KindNull:     {"BOOLEAN", bindings.TypeBoolean},
	schema.KindText:     {"VARCHAR", bindings.TypeVarchar},
	schema.KindInteger:  {"BIGINT", bindings.TypeBigInt},
	schema.KindNumber:   {"DECIMAL", bindings.TypeDecimal},
	schema.KindFloat:    {"DOUBLE", bindings.TypeDouble},
	schema.KindBoolean:  {"BOOLEAN", bindings.TypeBoolean},
	schema.KindDate:     {"DATE", bindings.TypeDate},
	schema.KindDatetime: {"TIMESTAMP", bindings.TypeTimestamp}, // in UTC, so that no time zone setting is ever read
}

func typeName(t schema.Type) string {
	if t.Kind == schema.KindNumber {
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	}
	return engineTypes[t.Kind].name
}

// logicalType must be destroyed by the caller.
func logicalType(t schema.Type) bindings.LogicalType {
	if t.Kind == schema.KindNumber {
		return bindings.CreateDecimalType(uint8(t.Precision), uint8(t.Scale))
	}
	return bindings.CreateLogicalType(engineTypes[t.Kind].id)
}

// as is DuckDB's own cast.
func as(sql string, t schema.Type) string { return "CAST(" + sql + " AS " + typeName(t) + ")" }

func positionalName(i int) string { return "c" + strconv.Itoa(i) }

func quoteName(name string) string {
	return `"` + strings.NewReplacer(`"`, `""`, "\x00", "\uFFFD").Replace(validText(name)) + `"`
}

// quoteText is the only way in which users' text enters SQL.
func quoteText(text string) string {
	text = validText(text)
	if strings.Contains(text, "\x00") { // no literal can hold it
		return "decode(unhex('" + hex.EncodeToString([]byte(text)) + "'))"
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

func literal(value schema.Value, t schema.Type) string {
	switch v := value.(type) {
	case nil:
		return as("NULL", t)
	case string:
		return quoteText(v)
	case bool:
		return strconv.FormatBool(v)
	case int64:
		return as(strconv.FormatInt(v, 10), t)
	case float64:
		return as(quoteText(strconv.FormatFloat(v, 'g', -1, 64)), t)
	case schema.Day:
		return fmt.Sprintf("make_date(%d)", int32(v))
	case schema.Instant:
		return fmt.Sprintf("make_timestamp(%d)", int64(v))
	}
	return as(quoteText(schema.Format(value)), t)
}
