package graph

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/schema"
)

// compareTime tests a date or datetime against an operand. A day, or a relative date such as last month, is a whole
// period: a value within it is equal to it.
func (s *site) compareTime(test string, value plan.Expr, operand *export.Value) plan.Expr {
	start, end := s.period(operand)
	if end == nil {
		return s.call(test, value, start)
	}
	switch test {
	case "=":
		return plan.And(s.call(">=", value, start), s.call("<", value, end))
	case ">":
		return s.call(">=", value, end)
	case "<=":
		return s.call("<", value, end)
	}
	return s.call(test, value, start)
}

var periodUnits = map[string]string{
	"ABSOLUTE_DATE": "", "DAYS": "day", "WEEKS": "week", "MONTHS": "month", "QUARTERS": "quarter", "YEARS": "year",
	"FISCAL_QUARTERS": "quarter", "FISCAL_YEARS": "year",
}

var periodAliases = map[string]string{
	"absolute": "ABSOLUTE_DATE", "day": "DAYS", "week": "WEEKS", "month": "MONTHS", "quarter": "QUARTERS", "year": "YEARS",
	"fiscalquarter": "FISCAL_QUARTERS", "fiscalyear": "FISCAL_YEARS",
	"ndays": "DAYS", "nweeks": "WEEKS", "nmonths": "MONTHS", "nquarters": "QUARTERS", "nyears": "YEARS",
}

// period gives an operand's start, and its end, which lies outside it. An instant has no end.
func (s *site) period(operand *export.Value) (start, end plan.Expr) {
	if operand.Kind() == export.Object {
		unit := choose(s, "date type", operand.Get("type"), periodUnits, periodAliases)
		s.warnOfFiscal(operand.Get("type"))
		if operand = operand.Get("argument", "value"); unit != "" {
			offset, ok := operand.Int()
			if !ok {
				s.failf(`a relative date needs a whole number in "argument"`)
			}
			current := s.call("date_trunc", plan.Text(unit), s.call("current_date"))
			return s.call("add_interval", current, plan.Int(offset), plan.Text(unit)), s.call("add_interval", current, plan.Int(offset+1), plan.Text(unit))
		}
	}
	text := operand.Text()
	const lastMillisecond = 253402300799999 // of the year 9999
	if milliseconds, ok := operand.Int(); ok && max(milliseconds, -milliseconds) <= lastMillisecond {
		text = strings.TrimSuffix(time.UnixMilli(milliseconds).UTC().Format(time.RFC3339Nano), "T00:00:00Z")
	}
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return s.literal(text, schema.Datetime), nil
	}
	return &plan.Literal{Value: schema.DayOf(day), T: schema.Date}, &plan.Literal{Value: schema.DayOf(day) + 1, T: schema.Date}
}

func (s *site) warnOfFiscal(grain *export.Value) {
	if strings.HasPrefix(grain.Enum(), "fiscal") {
		s.warnf("%s follows the calendar year, because an export does not hold the org's fiscal year; shift the date with add_months first if that starts in another month", grain.Text())
	}
}

// grain is a part of a date, as text padded to a width so that it sorts, or else a count since 1970.
type grain struct {
	unit  string
	width int64
}

var grains = map[string]grain{
	"YEAR": {"year", 4}, "QUARTER": {"quarter", 1}, "MONTH": {"month", 2}, "WEEK": {"week", 2}, "DAY": {"day", 2},
	"HOUR": {"hour", 2}, "MINUTE": {"minute", 2}, "SECOND": {"second", 2}, "DAY_EPOCH": {"day", 0}, "SEC_EPOCH": {"second", 0},
	"FISCAL_YEAR": {"year", 4}, "FISCAL_QUARTER": {"quarter", 1}, "FISCAL_MONTH": {"month", 2}, "FISCAL_WEEK": {"week", 2},
}

func extractGrains(s *site) frame {
	var added []field
	for _, extraction := range s.parameters.Get("grainExtractions").Items() {
		moment := s.cast(s.expect(s.input(), s.source(extraction, "source"), schema.Datetime), schema.Datetime)
		for _, target := range extraction.Get("targets").Items() {
			chosen := choose(s, "grain", target.Get("grainType"), grains, map[string]string{"secondepoch": "SEC_EPOCH"})
			s.warnOfFiscal(target.Get("grainType"))
			added = append(added, field{s.required(target, "name"), s.grainOf(moment, chosen)})
		}
	}
	return s.input().with(added...)
}

func (s *site) grainOf(moment plan.Expr, g grain) plan.Expr {
	switch {
	case g.width > 0:
		return s.call("lpad", s.cast(s.call("date_part", plan.Text(g.unit), moment), schema.Text), plan.Int(g.width), plan.Text("0"))
	case g.unit == "day":
		return s.call("datediff", s.cast(moment, schema.Date), &plan.Literal{Value: schema.Day(0), T: schema.Date})
	}
	return s.call("to_unix_timestamp", moment)
}

// formatDate reads a date by the first source format that fits, and prints it in the target format.
func formatDate(s *site) frame {
	source := s.source(s.parameters, "sourceField")
	var readings []plan.Expr
	for _, format := range s.parameters.Get("sourceFormats").Items() {
		if !source.T.IsTime() {
			readings = append(readings, s.readDate(s.cast(source, schema.Text), format))
		}
	}
	moment := s.cast(source, schema.Datetime)
	if len(readings) > 0 {
		moment = s.call("coalesce", readings...)
	}
	pattern := patternOf(s.parameters.Get("targetFormat"))
	if pattern == "" {
		s.failf(`"targetFormat" is missing; give a pattern such as yyyy-MM-dd, or "construction"`)
	}
	name := cmp.Or(s.parameters.Get("targetField").Name(), source.Name)
	return s.input().with(field{name, s.call("date_format", moment, plan.Text(pattern))})
}

// readDate applies a format. Its "groups" say what part of a date each group of its "regex" holds.
func (s *site) readDate(text plan.Expr, format *export.Value) plan.Expr {
	expression, groups := format.Get("regex").Text(), format.Get("groups").Names()
	if expression == "" || len(groups) == 0 {
		return s.call("to_timestamp", text, plan.Text(patternOf(format)))
	}
	var parts []plan.Expr
	var patterns []string
	for i, group := range groups {
		parts = append(parts, plan.Text(" "), s.call("regexp_extract", text, plan.Text(expression), plan.Int(int64(i+1))))
		pattern := dateToken(group)
		if len(pattern) == 2 && pattern != "yy" { // one letter reads one digit or two
			pattern = pattern[:1]
		}
		patterns = append(patterns, pattern)
	}
	return s.call("to_timestamp", s.call("concat", parts[1:]...), plan.Text(strings.Join(patterns, " ")))
}

var (
	dateTokens = map[string]string{
		"year": "yyyy", "month": "MM", "day": "dd", "hour": "HH", "minute": "mm", "second": "ss", "millisecond": "SSS",
		"yyyy": "yyyy", "yy": "yy", "dd": "dd",
	}
	groupReference = regexp.MustCompile(`^[$\\]?(\d{1,2})$`)
)

func dateToken(token string) string { return cmp.Or(dateTokens[strings.ToLower(token)], token) }

// patternOf gives a format as a Java pattern. Its "construction" lists parts of dates, references to its groups such
// as $1, and separators.
func patternOf(format *export.Value) string {
	if format.Kind() != export.Object {
		return format.Text()
	}
	groups := format.Get("groups").Names()
	var pattern strings.Builder
	for _, token := range format.Get("construction", "format", "pattern").Names() {
		if reference := groupReference.FindStringSubmatch(token); reference != nil {
			if number, _ := strconv.Atoi(reference[1]); number >= 1 && number <= len(groups) {
				token = groups[number-1]
			}
		}
		if token == "T" {
			token = "'T'"
		}
		pattern.WriteString(dateToken(token))
	}
	return pattern.String()
}
