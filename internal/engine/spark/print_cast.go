package spark

import (
	"fmt"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// cast does what plan.ConvertValue does.
func (p *printer) cast(sql string, from, to schema.Type, try bool) string {
	switch {
	case from.SameStorage(to):
		return sql
	case from.Kind == schema.KindNull:
		return as("CASE WHEN "+sql+" THEN NULL END", to)
	case to.Kind == schema.KindText:
		return p.text(sql, from)
	case from.IsTime() && to.IsTime(), from.IsExact() && (to.Kind == schema.KindFloat || to.IsExact() && plan.Holds(to, from)):
		return as(sql, to)
	case from.Kind == schema.KindBoolean:
		return p.cast(as(sql, schema.Integer), schema.Integer, to, try)
	case try:
		return p.converted(sql, from, to)
	}
	return p.let(sql, func(x string) string {
		var failure string
		switch {
		case from.Kind == schema.KindText:
			failure = p.raise("cannot convert ", shown(x), fmt.Sprintf(" to %s; correct the value, or use TRY_CAST to get null instead", to))
		case to.IsExact():
			failure = p.raise("overflow: ", as(x, schema.Text), fmt.Sprintf(" does not fit %s; use a wider type", to))
		default:
			failure = p.raise("cannot convert ", as(x, schema.Text), fmt.Sprintf(" to %s", to))
		}
		return fmt.Sprintf("coalesce(%s, CASE WHEN %s IS NOT NULL THEN %s END)", p.converted(x, from, to), x, failure)
	})
}

// converted is null for a value that does not convert.
func (p *printer) converted(sql string, from, to schema.Type) string {
	switch {
	case from.Kind == schema.KindText:
		return p.let(trimSpace(sql), func(text string) string { return p.parsed(text, to) })
	case from.IsNumeric() && to.Kind == schema.KindBoolean:
		return p.fill("CASE WHEN abs(CAST($1 AS double)) < CAST('Infinity' AS double) THEN $1 <> 0 END", sql)
	case from.Kind == schema.KindFloat && to.IsExact():
		return exactOrNull(p.shortestDigits(sql), to)
	case from.IsExact() && to.IsExact():
		return exactOrNull(sql, to)
	}
	return as("NULL", to)
}

// exactOrNull rounds half away from zero, which Spark's cast to an integer does not.
func exactOrNull(sql string, to schema.Type) string {
	if to.Kind == schema.KindInteger {
		sql = tryAs(sql, schema.NumberOf(19, 0))
	}
	return tryAs(sql, to)
}

func trimSpace(text string) string {
	const spaces = " \t\n\v\f\r\u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"
	return "btrim(" + text + ", " + quoteText(spaces) + ")"
}

// matches tests the whole of a text against one of Java's regular expressions.
func matches(text, regex string) string {
	return "regexp_like(" + text + ", " + quoteText(`\A(?:`+regex+`)\z`) + ")"
}

func extract(text, regex string, group int) string {
	return fmt.Sprintf("regexp_extract(%s, %s, %d)", text, quoteText(regex), group)
}

func extractAll(text, regex string) string {
	return fmt.Sprintf("regexp_extract_all(%s, %s, 0)", text, quoteText(regex))
}

func replaceAll(text, regex, replacement string) string {
	return fmt.Sprintf("regexp_replace(%s, %s, %s)", text, quoteText(regex), quoteText(replacement))
}

// parsed reads a trimmed text. Spark's casts take more spellings than Tarn's, so each is tested first.
func (p *printer) parsed(text string, to schema.Type) string {
	const digits = `[+-]?(?:\d++\.?\d*+|\.\d++)`
	switch to.Kind {
	case schema.KindInteger, schema.KindNumber:
		const exponent = `(?:[eE][+-]?0*(?:\d{1,3}|1000))?`
		return fmt.Sprintf("CASE WHEN %s THEN %s WHEN %s THEN %s END", matches(text, `[+-]?(?:0++\.?0*+|\.0++)`+exponent), as("0", to),
			matches(text, `(?![^eE]{1001})`+digits+exponent), exactOrNull(text, to))
	case schema.KindFloat:
		return fmt.Sprintf("CASE WHEN %[2]s OR %[3]s AND abs(%[1]s) < CAST('Infinity' AS double) THEN %[1]s END",
			tryAs(text, to), matches(text, `(?i)[+-]?inf(?:inity)?|nan`), matches(text, digits+`(?:[eE][+-]?\d++)?`))
	case schema.KindBoolean:
		return fmt.Sprintf("CASE WHEN %s THEN true WHEN %s THEN false END", matches(text, `(?i)true|t|yes|y|1`), matches(text, `(?i)false|f|no|n|0`))
	case schema.KindDate, schema.KindDatetime:
		return as(p.isoTime(text), to)
	}
	return as("NULL", to)
}

// text prints a value as schema.Format does.
func (p *printer) text(sql string, from schema.Type) string {
	own := as(sql, schema.Text)
	switch {
	case from.Kind == schema.KindDate:
		return "TRIM(LEADING '+' FROM " + own + ")"
	case from.Kind == schema.KindDatetime:
		return "concat(replace(TRIM(LEADING '+' FROM " + own + "), ' ', 'T'), 'Z')"
	case from.Kind == schema.KindFloat:
		return p.let(p.shortestDigits(sql), p.withoutExponent)
	case from.Scale > 0:
		return withoutTrailingZeros(own)
	}
	return own
}

func withoutTrailingZeros(pointed string) string {
	return "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM " + pointed + "))"
}

// shortestDigits prints a float with the fewest digits that read back as it, perhaps with an exponent.
// Before release 19, Java sometimes prints more.
func (p *printer) shortestDigits(float string) string {
	sql := "CASE WHEN $1 IS NULL OR length(CAST($1 AS string)) < 16 THEN CAST($1 AS string)"
	for _, dropped := range []int{4, 3, 2, 1, 0} { // from 2^53 to 2^63 Java's digits are rounded already, so the exact ones are used
		rounded := fmt.Sprintf("bround(CAST(TRY_CAST($1 AS long) AS decimal(19,0)), -%d)", dropped)
		sql += fmt.Sprintf(" WHEN abs($1) > 9E15 AND CAST(%[1]s AS double) = $1 THEN concat(CAST(%[1]s AS string), '.0')", rounded)
	}
	for _, decimals := range []int{14, 15} {
		sql += fmt.Sprintf(" WHEN CAST(%[1]s AS double) = $1 THEN %[1]s", fmt.Sprintf("format_string('%%.%dE', $1)", decimals))
	}
	return p.fill(sql+" ELSE format_string('%.16E', $1) END", float)
}

// withoutExponent writes out what shortestDigits gives.
func (p *printer) withoutExponent(text string) string {
	const moved = `concat(CASE WHEN startswith($1, '-') THEN '-' ELSE '' END, CASE WHEN $3 < 0 THEN concat('0.', repeat('0', -$3 - 1), $2) ` +
		`WHEN length($2) <= $3 + 1 THEN rpad($2, $3 + 1, '0') ELSE concat(left($2, $3 + 1), '.', substring($2, $3 + 2)) END)`
	digits := "TRIM(TRAILING '0' FROM translate(substring_index(" + text + ", 'E', 1), '-.', ''))"
	exponent := "CAST(substring_index(" + text + ", 'E', -1) AS int)"
	return fmt.Sprintf("CASE WHEN %[1]s = '-0.0' THEN '0' WHEN contains(%[1]s, 'E') THEN %[2]s ELSE %[3]s END",
		text, p.fill(moved, text, digits, exponent), withoutTrailingZeros(text))
}
