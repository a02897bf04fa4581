package spark

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// typeName is understood in SQL and in JSON schemas.
func typeName(t schema.Type) string {
	if t.Kind == schema.KindNumber {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return [...]string{
		schema.KindNull: "boolean", schema.KindText: "string", schema.KindInteger: "long", schema.KindFloat: "double",
		schema.KindBoolean: "boolean", schema.KindDate: "date", schema.KindDatetime: "timestamp",
	}[t.Kind]
}

// as is Spark's own cast.
func as(sql string, t schema.Type) string { return "CAST(" + sql + " AS " + typeName(t) + ")" }

func tryAs(sql string, t schema.Type) string { return "TRY_" + as(sql, t) }

func positionalName(i int) string { return "c" + strconv.Itoa(i) }

// quoteText is the only way in which users' text enters SQL. No quote, line break or ${variable} is left in it.
func quoteText(text string) string {
	var quoted strings.Builder
	quoted.WriteByte('\'')
	for _, r := range text {
		switch {
		case r == '\\':
			quoted.WriteString(`\\`)
		case r < ' ' || r == '\'' || r == '$' || r == 0x7f || r == 0xffff:
			fmt.Fprintf(&quoted, `\u%04X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return quoted.String() + "'"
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
		if t.Kind == schema.KindInteger {
			return fmt.Sprintf("(%dL)", v)
		}
	case float64:
		return as(quoteText(strconv.FormatFloat(v, 'g', -1, 64)), t)
	case schema.Day:
		return fmt.Sprintf("date_from_unix_date(%d)", int32(v))
	case schema.Instant:
		return fmt.Sprintf("timestamp_micros(%dL)", int64(v))
	}
	return as(quoteText(schema.Format(value)), t)
}

// constant is the value of a literal of that Go type.
func constant[T any](e plan.Expr) (value T, ok bool) {
	if literal, isLiteral := e.(*plan.Literal); isLiteral {
		value, ok = literal.Value.(T)
	}
	return value, ok
}

func isNullConstant(e plan.Expr) bool {
	literal, ok := e.(*plan.Literal)
	return ok && literal.Value == nil
}
