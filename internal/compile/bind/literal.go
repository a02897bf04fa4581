package bind

import (
	"strconv"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

func (b *binder) literal(syntax *sql.Literal) plan.Expr {
	switch syntax.Kind {
	case sql.Boolean:
		return plan.Bool(syntax.Value == "true")
	case sql.Number:
		return b.number(syntax)
	case sql.Text:
		return plan.Text(syntax.Value)
	case sql.Date:
		if t, err := time.Parse(dateLayout, strings.TrimSpace(syntax.Value)); err == nil {
			return &plan.Literal{Value: schema.DayOf(t), T: schema.Date}
		}
		return b.fail(syntax, "%.40q is not a date; write one like DATE '2026-08-14'", syntax.Value)
	case sql.Timestamp:
		if t, ok := parseTimestamp(syntax.Value); ok {
			return &plan.Literal{Value: schema.InstantOf(t), T: schema.Datetime}
		}
		return b.fail(syntax, "%.40q is not a time; write one like TIMESTAMP '2026-08-14 09:30:00'", syntax.Value)
	default:
		return plan.Null(schema.Null)
	}
}

// number is exact unless it is written with an exponent.
func (b *binder) number(syntax *sql.Literal) plan.Expr {
	text := syntax.Value
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return plan.Int(whole)
	}
	if strings.ContainsAny(text, "eE") {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return b.fail(syntax, "%.40s is too large for a float", text)
		}
		return &plan.Literal{Value: value, T: schema.Float}
	}
	whole, fraction, _ := strings.Cut(text, ".")
	if precision := max(1, len(strings.TrimLeft(whole, "+-0"))+len(fraction)); precision <= schema.MaxPrecision {
		if value, ok := schema.ParseDecimal(text); ok {
			return &plan.Literal{Value: value, T: schema.NumberOf(precision, value.Scale)}
		}
	}
	return b.fail(syntax, "this number has more than %d digits; shorten it, or add an exponent (e0) to make it a float", schema.MaxPrecision)
}

const dateLayout = "2006-1-2"

func parseTimestamp(text string) (time.Time, bool) {
	text = strings.TrimSuffix(strings.TrimSpace(text), " UTC")
	for _, clock := range []string{" 15:04:05", "T15:04:05", " 15:04", "T15:04", ""} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"} {
			if t, err := time.Parse(dateLayout+clock+zone, text); err == nil {
				return t, true
			}
		}
	}
	return time.Time{}, false
}

// wholeNumber reads an integer constant.
func wholeNumber(syntax sql.Expr) (int64, bool) {
	literal, ok := syntax.(*sql.Literal)
	if !ok || literal.Kind != sql.Number {
		return 0, false
	}
	n, err := strconv.ParseInt(literal.Value, 10, 64)
	return n, err == nil
}
