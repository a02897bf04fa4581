package spark

import (
	"fmt"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/plan/pattern"
	"github.com/tarndata/tarn/internal/schema"
)

// Patterns for times and numbers are printed part by part. Spark has its own, with other rules.

func (p *printer) formatTime(c call) string {
	text, fixed := constant[string](c.Args[1])
	layout, err := pattern.CompileTime(text)
	if !fixed || err != nil {
		return p.refusef("DATE_FORMAT or TO_CHAR with a computed pattern")
	}
	parts := []string{"''"}
	for _, part := range layout.Parts() {
		parts = append(parts, p.timePart(part))
	}
	return p.strict("concat("+strings.Join(parts, ", ")+")", c.sql[0])
}

// timePart prints one part of the time $1.
func (p *printer) timePart(part pattern.TimePart) string {
	named := func(letter string) string {
		return "date_format($1, '" + strings.Repeat(letter, max(3, min(part.Width, 4))) + "')"
	}
	number := map[byte]string{
		'Q': "quarter($1)", 'q': "quarter($1)", 'M': "month($1)", 'L': "month($1)", 'w': "weekofyear($1)", 'd': "day($1)", 'D': "dayofyear($1)",
		'e': "dayofweek($1)", 'H': "hour($1)", 'k': "(hour($1) + 23) % 24 + 1", 'h': "(hour($1) + 11) % 12 + 1", 'K': "hour($1) % 12",
		'm': "minute($1)", 's': "second($1)", 'y': "year($1)", 'Y': "extract(YEAROFWEEK FROM $1)", 'u': "year($1)",
	}[part.Letter]
	switch letter := part.Letter; {
	case letter == 0:
		return quoteText(part.Literal)
	case letter == 'E':
		return named("E")
	case (letter == 'M' || letter == 'L') && part.Width >= 3:
		return named("M")
	case (letter == 'Q' || letter == 'q') && part.Width >= 3:
		return "concat('Q', " + as(number, schema.Text) + ")"
	case letter == 'S':
		return fmt.Sprintf("rpad(lpad(CAST(pmod(unix_micros($1), 1000000) AS string), 6, '0'), %d, '0')", part.Width)
	case letter == 'a':
		return "CASE WHEN hour($1) < 12 THEN 'AM' ELSE 'PM' END"
	case number == "": // a bracket or a zone, which is the same at any time
		fixed, _ := pattern.CompileTime(strings.Repeat(string(letter), part.Width))
		return quoteText(fixed.Format(time.Time{}))
	case letter == 'u' && part.Width == 1:
		number = "weekday($1) + 1"
	case strings.IndexByte("yYu", letter) >= 0 && part.Width == 2:
		number += " % 100"
	}
	return zeroPadded(as(number, schema.Text), part.Width)
}

// zeroPadded is LPAD that never cuts. It repeats the digits.
func zeroPadded(digits string, width int) string {
	return fmt.Sprintf("lpad(%[1]s, greatest(length(%[1]s), %[2]d), '0')", digits, width)
}

// timeReader is a time pattern as a regular expression that never goes back, as pattern.Time.Parse never does.
type timeReader struct {
	regex    string
	groups   int
	optional int               // the group of the open bracket, or 0
	fields   map[string]string // the SQL of each field over $1, the array of the groups
}

func (p *printer) parseTime(c call) string {
	text, fixed := constant[string](c.Args[1])
	layout, err := pattern.CompileTime(text)
	if !fixed || err != nil {
		return p.refusef("TO_DATE or TO_TIMESTAMP with a computed pattern")
	}
	r := &timeReader{fields: map[string]string{"year": "1970", "month": "1", "day": "1", "hour": "0", "minute": "0", "second": "0", "micros": "0"}}
	parts := layout.Parts()
	for i, part := range parts {
		r.add(part, i+1 < len(parts) && parts[i+1].Digits)
	}
	groups := []string{"''"}
	for group := range r.groups {
		groups = append(groups, extract("$1", `\A`+r.regex+`\z`, group+1))
	}
	found := p.fill("CASE WHEN "+matches("$1", r.regex)+" THEN array("+strings.Join(groups, ", ")+") END", trimSpace(c.sql[0]))
	moment := p.let(found, func(groups string) string {
		return "CASE WHEN " + groups + " IS NOT NULL THEN " + strings.ReplaceAll(r.time(), "$1", groups) + " END"
	})
	if c.Func == "try_parse_time" {
		return moment
	}
	example := plan.ShowValue(layout.Format(time.Date(2026, time.August, 14, 9, 30, 0, 0, time.UTC)))
	failure := p.raise("cannot read ", shown("$1"), " as a time like "+example+"; correct the value or the pattern, or use TRY_TO_TIMESTAMP to get null instead")
	return "coalesce(" + moment + ", " + p.fill("CASE WHEN $1 IS NOT NULL THEN "+failure+" END", c.sql[0]) + ")"
}

// capture reads a field, whose value is a template over the group's text.
func (r *timeReader) capture(field, regex, value string) {
	r.regex += "((?>" + regex + "))"
	r.groups++
	value = strings.ReplaceAll(value, "$2", fmt.Sprintf("$1[%d]", r.groups))
	if earlier := r.fields[field]; r.optional > 0 {
		if earlier == "" {
			earlier = map[string]string{"dayOfYear": "NULL", "half": "''", "zone": "'UTC'"}[field]
		}
		value = fmt.Sprintf("CASE WHEN $1[%d] <> '' THEN %s ELSE %s END", r.optional, value, earlier)
	}
	r.fields[field] = value
}

func namesRegex(count int, name func(int) string) string {
	var names []string
	for i := range count {
		names = append(names, name(i), name(i)[:3])
	}
	return "(?i:" + strings.Join(names, "|") + ")"
}

func (r *timeReader) add(part pattern.TimePart, packed bool) {
	const number = "CAST($2 AS int)"
	two := `\d\d?`
	if packed {
		two = `\d\d`
	}
	switch letter := part.Letter; letter {
	case '[':
		r.groups++
		r.regex, r.optional = r.regex+"(?>(", r.groups
	case ']':
		r.regex, r.optional = r.regex+")|)", 0
	case 0:
		if r.regex += quoteRegex(part.Literal); part.Literal == " " {
			r.regex += "++"
		}
	case 'y', 'u', 'Y':
		if part.Width == 2 {
			r.capture("year", `\d\d`, "(1969 + ("+number+" + 31) % 100)")
		} else {
			r.capture("year", `\d{4}`, number)
		}
	case 'M', 'L':
		if part.Width >= 3 {
			r.capture("month", namesRegex(12, func(i int) string { return time.Month(i + 1).String() }),
				"find_in_set(lower(left($2, 3)), 'jan,feb,mar,apr,may,jun,jul,aug,sep,oct,nov,dec')")
		} else {
			r.capture("month", two, number)
		}
	case 'E':
		r.regex += "(?>" + namesRegex(7, func(i int) string { return time.Weekday(i).String() }) + ")"
	case 'd', 'H', 'h', 'K', 'm', 's':
		r.capture(map[byte]string{'d': "day", 'H': "hour", 'h': "hour", 'K': "hour", 'm': "minute", 's': "second"}[letter], two, number)
	case 'k':
		r.capture("hour", two, "CASE WHEN "+number+" = 24 THEN 0 ELSE "+number+" END")
	case 'D':
		r.capture("dayOfYear", `\d{1,3}`, number)
	case 'S':
		r.capture("micros", `\d{1,9}`, "CAST(rpad($2, 6, '0') AS int)")
	case 'a':
		r.capture("half", `(?i:am|pm)`, "lower($2)")
	case 'X', 'x', 'Z', 'z', 'V':
		r.capture("zone", `(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|[A-Za-z]+(?:/[A-Za-z_-]+)*`, zone("$2"))
	default: // weeks and quarters print, but name no day
		r.regex += "(?!)"
	}
}

func (r *timeReader) time() string {
	f := r.fields
	hour := f["hour"]
	if half := f["half"]; half != "" {
		hour = fmt.Sprintf("CASE WHEN %[2]s <> '' AND %[1]s <= 12 THEN %[1]s %% 12 + 12 * CAST(%[2]s = 'pm' AS int) ELSE %[1]s END", hour, half)
	}
	moment := fmt.Sprintf("CASE WHEN %[6]s < 60 THEN try_make_timestamp(%[1]s, %[2]s, %[3]s, %[4]s, %[5]s, %[6]s + %[7]s * 0.000001BD) END",
		f["year"], f["month"], f["day"], hour, f["minute"], f["second"], f["micros"])
	if day := f["dayOfYear"]; day != "" {
		moment = fmt.Sprintf("CASE WHEN %[2]s IS NULL THEN %[1]s WHEN %[2]s BETWEEN 1 AND dayofyear(make_date(%[3]s, 12, 31)) "+
			"THEN timestampadd(DAY, %[2]s - dayofyear(%[1]s), %[1]s) END", moment, day, f["year"])
	}
	if zone := f["zone"]; zone != "" {
		moment = "to_utc_timestamp(" + moment + ", " + zone + ")"
	}
	return moment
}

func (p *printer) formatNumber(c call) string {
	decimals, counted := constant[int64](c.Args[1])
	text, written := constant[string](c.Args[1])
	layout, _ := pattern.CompileNumber(text) // the plan has checked it
	switch {
	case isNullConstant(c.Args[1]) || decimals < 0 || decimals > mostDecimals:
		return as("NULL", schema.Text)
	case counted:
		layout = pattern.Grouped(int(decimals))
	case !written:
		return p.refusef("FORMAT_NUMBER with a computed pattern or number of decimals")
	}
	parts, t := layout.Parts(), c.typeOf(0)
	kept := parts.MostDecimals
	if parts.Percent {
		kept += 2
	}
	rounded := c.sql[0]
	if t.Kind == schema.KindFloat || kept < t.Scale {
		rounded = fmt.Sprintf("bround(%s, %d)", rounded, kept)
	}
	if t.Kind == schema.KindNumber {
		t = wide(min(kept, t.Scale))
	}
	digits := fmt.Sprintf("concat(%s, rpad(%s, %d, '0'))", extract("$1", `\d+`, 0), extract("$1", `\.(\d+)`, 1), kept)
	whole := zeroPadded(fmt.Sprintf("TRIM(LEADING '0' FROM left(%[1]s, length(%[1]s) - %[2]d))", digits, parts.MostDecimals), parts.FewestWhole)
	if parts.GroupSize > 0 {
		whole = replaceAll(whole, fmt.Sprintf(`(?<=\d)(?=(?:\d{%d})+\z)`, parts.GroupSize), ",")
	}
	fraction := replaceAll(fmt.Sprintf("concat('.', right(%s, %d))", digits, parts.MostDecimals), fmt.Sprintf(`\A(\.\d{%d}\d*?)0*\z`, parts.FewestDecimals), "$1")
	affix := func(i int) string {
		return fmt.Sprintf("CASE WHEN startswith($1, '-') THEN %s ELSE %s END", quoteText(parts.Negative[i]), quoteText(parts.Positive[i]))
	}
	return p.fill(fmt.Sprintf("CASE WHEN %s THEN concat(%s, %s, TRIM(TRAILING '.' FROM %s), %s) ELSE $1 END", matches("$1", `-?[\d.]+`), affix(0), whole, fraction, affix(1)),
		p.text(rounded, t))
}
