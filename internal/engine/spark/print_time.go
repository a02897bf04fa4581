package spark

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/schema"
)

func (p *printer) timeCall(c call) string {
	s := c.sql
	unit := func(i int) string { name, _ := constant[string](c.Args[i]); return name }
	switch c.Func {
	case "date_part":
		return p.datePart(unit(0), as(s[1], schema.Datetime))
	case "date_trunc":
		return as(truncatedTime(s[0], s[1]), c.T)
	case "date_diff":
		return p.wholeUnits(unit(0), truncatedTime(s[0], s[1]), truncatedTime(s[0], s[2]))
	case "whole_units":
		return p.wholeUnits(unit(0), s[1], s[2])
	case "add_interval":
		if months := monthsIn(unit(2)); months > 0 {
			count := fmt.Sprintf("CASE WHEN $1 NOT BETWEEN -%[1]d AND %[1]d THEN %[2]s ELSE CAST($1 * %[3]d AS int) END", math.MaxInt32/months, p.raise(dateOverflow), months)
			return as(fmt.Sprintf("timestampadd(MONTH, %s, %s)", p.fill(count, s[1]), as(s[0], schema.Datetime)), c.T)
		}
		return as(fmt.Sprintf("timestamp_micros(%s + %s * %dL)", micros(s[0]), s[1], microsIn(unit(2))), c.T)
	case "window_start":
		return p.fill("timestamp_micros($1 - pmod($1, $2))", micros(s[0]), s[1])
	case "last_day":
		return "last_day(" + s[0] + ")"
	case "next_day":
		return p.nextDay(s[0], s[1])
	case "months_between":
		return p.monthsBetween(c)
	case "make_time":
		const valid = "$1 BETWEEN 1 AND 9999 AND $2 BETWEEN 1 AND 12 AND $3 BETWEEN 1 AND 31 AND $4 BETWEEN 0 AND 23 AND $5 BETWEEN 0 AND 59 AND $6 >= 0 AND $6 < 60"
		return as(p.fill("CASE WHEN "+valid+" THEN try_make_timestamp(CAST($1 AS int), CAST($2 AS int), CAST($3 AS int), CAST($4 AS int), CAST($5 AS int), $6) END",
			append(s[:5:5], p.cast(s[5], c.typeOf(5), schema.NumberOf(8, 6), true))...), c.T)
	case "from_epoch":
		return p.fromEpoch(c)
	case "convert_timezone":
		known := func(name string) string {
			return "coalesce(" + zone(name) + ", " + p.raise("unknown time zone ", shown(name), "; use a name such as America/New_York, or an offset such as +05:30") + ")"
		}
		return p.strict("from_utc_timestamp(to_utc_timestamp($3, "+known("$1")+"), "+known("$2")+")", s...)
	case "format_time":
		return p.formatTime(c)
	case "parse_time", "try_parse_time":
		return p.parseTime(c)
	}
	return ""
}

func truncatedTime(unit, t string) string {
	return "date_trunc(" + unit + ", " + as(t, schema.Datetime) + ")"
}

func monthsIn(unit string) int { return map[string]int{"year": 12, "quarter": 3, "month": 1}[unit] }

func microsIn(unit string) int64 {
	return map[string]time.Duration{
		"week": 7 * 24 * time.Hour, "day": 24 * time.Hour, "hour": time.Hour, "minute": time.Minute, "second": time.Second,
		"millisecond": time.Millisecond, "microsecond": time.Microsecond,
	}[unit].Microseconds()
}

func (p *printer) datePart(unit, t string) string {
	template, special := map[string]string{
		"week": "weekofyear($1)", "doy": "dayofyear($1)", "dow": "(dayofweek($1) - 1)", "isodow": "(weekday($1) + 1)",
		"isoyear": "extract(YEAROFWEEK FROM $1)", "decade": "(year($1) div 10)",
		"century":     "CASE WHEN year($1) > 0 THEN (year($1) - 1) div 100 + 1 ELSE year($1) div 100 - 1 END",
		"millisecond": "(pmod(unix_micros($1), 1000000) div 1000)", "microsecond": "pmod(unix_micros($1), 1000000)",
		"epoch": "unix_seconds($1)", "epoch_ms": "unix_millis($1)",
	}[unit]
	if !special {
		template = unit + "($1)" // the plan has checked the unit
	}
	return p.fill(template, t)
}

const calendarMonths = "((year($2) - year($1)) * 12 + month($2) - month($1))"

// wholeUnits counts a month as passed when adding it to the earlier time does not pass the later.
func (p *printer) wholeUnits(unit, start, end string) string {
	months := monthsIn(unit)
	if months == 0 {
		return fmt.Sprintf("((%s - %s) div %dL)", micros(end), micros(start), microsIn(unit))
	}
	const passed = "CASE WHEN $1 <= $2 THEN " + calendarMonths + " - CAST(timestampadd(MONTH, " + calendarMonths + ", $1) > $2 AS int) " +
		"ELSE " + calendarMonths + " + CAST(timestampadd(MONTH, -" + calendarMonths + ", $2) > $1 AS int) END"
	return fmt.Sprintf("(%s div %d)", p.fill(passed, start, end), months)
}

// monthsBetween is Spark's own rule, which Spark computes in floats.
func (p *printer) monthsBetween(c call) string {
	const month = "2678400L"
	const seconds = "(" + calendarMonths + " * " + month + " + CASE WHEN day($1) = day($2) OR day($1) = day(last_day($1)) AND day($2) = day(last_day($2)) THEN 0 " +
		"ELSE (day($2) - day($1)) * 86400 + pmod(unix_seconds($2), 86400) - pmod(unix_seconds($1), 86400) END)"
	return p.divide(p.fill(seconds, c.sql[1], c.sql[0]), month, schema.Integer, schema.Integer, c.T)
}

func (p *printer) nextDay(day, name string) string {
	sql := "CASE WHEN length($2) < 2 THEN NULL"
	for weekday := range time.Weekday(7) {
		sql += fmt.Sprintf(" WHEN startswith('%s', $2) THEN next_day($1, '%s')", strings.ToLower(weekday.String()), weekday)
	}
	return p.fill(sql+" END", day, lower(trimSpace(name)))
}

func (p *printer) fromEpoch(c call) string {
	perUnit, _ := constant[int64](c.Args[1])
	decimals := len(fmt.Sprint(perUnit)) - 1
	first, last := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)
	return p.let(c.sql[0], func(count string) string {
		moment := p.fill(fmt.Sprintf("CASE WHEN $1 BETWEEN %dL AND %dL THEN timestamp_micros(CAST($1 AS long)) END", first.UnixMicro(), last.UnixMicro()-1),
			fmt.Sprintf("(%s * %d)", p.cast(count, c.typeOf(0), schema.NumberOf(20, decimals), true), perUnit))
		if try, _ := constant[bool](c.Args[2]); try {
			return moment
		}
		failure := p.raise("cannot convert ", as(count, schema.Text), " to a datetime in the years 1 to 9999; if it counts milliseconds, use TIMESTAMP_MILLIS")
		return fmt.Sprintf("coalesce(%s, CASE WHEN %s IS NOT NULL THEN %s END)", moment, count, failure)
	})
}

// zone is Java's name for what pattern.Zone accepts, and null for anything else. It repeats the name.
func zone(name string) string {
	const offset = `\A(?:UTC|GMT)?([+-])(0?\d|1[0-8])(?::?([0-5]\d))?\z`
	const javaOnly = `ACT|AET|AGT|ART|AST|BET|BST|CAT|CNT|CST|CTT|EAT|ECT|IET|IST|JST|MIT|NET|NST|PLT|PNT|PRT|PST|SST|VST|UT|(?:UTC?|GMT)[+-].*|SystemV/.*` //nolint:misspell // names of zones
	return fmt.Sprintf("CASE WHEN %[1]s IN ('UTC', 'utc', 'Z') THEN 'UTC' WHEN %[2]s THEN concat(%[3]s, lpad(%[4]s, 2, '0'), ':', lpad(%[5]s, 2, '0')) "+
		"WHEN %[6]s AND try_make_timestamp(2000, 1, 1, 0, 0, 0, %[1]s) IS NOT NULL THEN %[1]s END",
		name, matches(name, offset), extract(name, offset, 1), extract(name, offset, 2), extract(name, offset, 3),
		matches(name, `(?!(?:`+javaOnly+`)\z)[A-Z][\w+-]*(?:/[A-Z][\w+-]*)*`))
}

// isoTime reads a trimmed date with an optional time and offset, as plan.ConvertValue does.
func (p *printer) isoTime(text string) string {
	const (
		loose  = `\d{4}[-/]\d\d?[-/]\d\d?(?:[Tt ]+\d\d?:\d\d(?::[0-5]\d(?:[.,]\d{1,9})?)?)? ?(?:[Zz]|UTC|GMT|[+-][01]\d(?::?[0-5]\d)?)?`
		strict = `\d{4}-\d\d-\d\dT\d\d?:\d\d:[0-5]\d(?:[.,]\d+)?(?:Z|[+-](?:[01]\d|2[0-4]):(?:[0-5]\d|60))`
		parts  = `\A(\d{4}).(\d\d?).(\d\d?)(?:[Tt ]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,6})\d*)?)?)? ?(?:([+-])(\d\d):?(\d\d)?|.*)\z`
	)
	fields := "split(" + replaceAll(text, parts, "$1 $2 $3 0$4 0$5 0$6.$7\\0 $8\\0$9 $8\\0$10") + ", ' ')"
	number := func(i int) string { return fmt.Sprintf("CAST($1[%d] AS int)", i) }
	moment := fmt.Sprintf("timestamp_micros(unix_micros(try_make_timestamp(%s, %s, %s, %s, %s, CAST($1[5] AS decimal(8,6)))) - (%s * 60 + %s) * 60000000L)",
		number(0), number(1), number(2), number(3), number(4), number(6), number(7))
	return "CASE WHEN " + matches(text, loose+"|"+strict) + " THEN " + p.fill(moment, fields) + " END"
}
