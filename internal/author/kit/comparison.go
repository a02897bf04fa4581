package kit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/schema"
)

var comparisons = map[string]string{
	"greaterthan": ">", "greaterthanorequal": ">=", "lessthan": "<", "lessthanorequal": "<=", "before": "<", "after": ">",
}

var textTests = map[string]string{
	"contains": "CONTAINS", "notcontains": "NOT CONTAINS", "doesnotcontain": "NOT CONTAINS", "startswith": "STARTS_WITH", "beginswith": "STARTS_WITH", "endswith": "ENDS_WITH",
}

// comparison gives SQL for one test of a value, as the segment builder means it: text without its case, and dates by whole days.
func (c *criteria) comparison(v *export.Value, subject string) string {
	kind := strings.TrimSuffix(v.Get("type").Enum(), "comparison")
	operator := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(v.Get("operator").Enum(), "is"), "inthe"), "to")
	var values []string
	for _, value := range append(v.Get("values", "value", "firstBoundValue").Items(), v.Get("secondBoundValue").Items()...) {
		text := value.Text()
		switch _, isNumber := schema.ParseDecimal(text); {
		case text == "''": // the builder's empty text
			values = append(values, text)
		case operator == "matches":
			values = append(values, literal(text))
		case kind == "text":
			values = append(values, literal(strings.ToLower(text)))
		case isNumber, text == "true", text == "false":
			values = append(values, text)
		default:
			values = append(values, literal(text))
		}
	}
	var test string
	switch {
	case v.Get("selfReference").Bool():
	case operator == "hasvalue" && kind == "text":
		test = subject + " <> ''"
	case operator == "hasvalue":
		test = subject + " IS NOT NULL"
	case (operator == "hasnovalue" || operator == "novalue") && kind == "text":
		test = "COALESCE(" + subject + ", '') = ''"
	case operator == "hasnovalue" || operator == "novalue":
		test = subject + " IS NULL"
	case kind == "text" && len(values) == 1 && textTests[operator] != "":
		test = fmt.Sprintf("%s(LOWER(%s), %s)", textTests[operator], subject, values[0])
	case kind == "text" && len(values) == 1 && operator == "matches":
		test = fmt.Sprintf("REGEXP_LIKE(%s, %s)", subject, values[0])
	case kind == "text":
		test = compared("LOWER("+subject+")", operator, values)
	case kind == "boolean" && (operator == "true" || operator == "false"):
		test = subject + " = " + operator
	case kind == "number", kind == "boolean":
		test = compared(subject, operator, values)
	case kind == "date", kind == "dateonly":
		test = cmp.Or(compared("CAST("+subject+" AS date)", operator, values), relative(subject, operator, values))
	case kind == "relativetonowdate":
		test = relative(subject, operator, values)
	case kind == "exactlyrelativedate": // only with an operator that names its period
		test = relative(subject, operator, nil)
	}
	switch name := segmentName(c.payload); {
	case strings.Contains(test, "CURRENT_DATE"):
		c.warnf(c.part, "segment %s: its days and months begin at midnight UTC, and not in the org's time zone", name)
	case kind == "text" && strings.Contains(test, "NOT ") && !slices.Contains(values, "''"):
		c.warnf(c.part, "segment %s: an empty %s is null in Tarn and fails the test %q, which in Data 360 it may pass", name, subject, v.Get("operator").Text())
	}
	c.warnOfOrigins(c.part, "segment "+segmentName(c.payload), test)
	if test == "" {
		c.failf("Tarn cannot translate its %s %q on %s; write the segment by hand", v.Get("type").Text(), v.Get("operator").Text(), subject)
	}
	return test
}

// compared is empty for an operator that it does not know.
func compared(subject, operator string, values []string) string {
	switch {
	case len(values) == 0:
	case len(values) == 1 && comparisons[operator] != "":
		return fmt.Sprintf("%s %s %s", subject, comparisons[operator], values[0])
	case operator == "equal" || operator == "in" || operator == "on":
		return oneOf(subject, values)
	case operator == "notequal" || operator == "notin":
		return subject + " NOT IN (" + strings.Join(values, ", ") + ")"
	case len(values) == 2 && operator == "between":
		return fmt.Sprintf("%s BETWEEN %s AND %s", subject, values[0], values[1])
	case len(values) == 2 && operator == "notbetween":
		return fmt.Sprintf("%s NOT BETWEEN %s AND %s", subject, values[0], values[1])
	}
	return ""
}

// periods has, for an operator that takes no value, a unit of the calendar and how many of those from the present one.
var periods = map[string]struct {
	unit   string
	offset int
}{
	"yesterday": {"DAY", -1}, "today": {"DAY", 0}, "tomorrow": {"DAY", 1},
	"lastmonth": {"MONTH", -1}, "thismonth": {"MONTH", 0}, "nextmonth": {"MONTH", 1},
	"lastyear": {"YEAR", -1}, "thisyear": {"YEAR", 0}, "nextyear": {"YEAR", 1},
}

// relative compares the bare subject with the clock, so that a run reads only the rows which crossed a bound. It is empty for an
// operator that it does not know. A number of months leaves out the present one.
func relative(subject, operator string, values []string) string {
	within := func(from, before string) string {
		return fmt.Sprintf("(%s >= %s AND %[1]s < %[3]s)", subject, from, before)
	}
	if p, known := periods[operator]; known {
		return within(startOf(p.unit, p.offset), startOf(p.unit, p.offset+1))
	}
	n, err := strconv.Atoi(strings.TrimSuffix(strings.Join(values, ","), ".0"))
	switch {
	case err != nil:
	case operator == "lastnumberofdays":
		return fmt.Sprintf("%s BETWEEN %s AND NOW()", subject, startOf("DAY", -n))
	case operator == "greaterthanlastnumberofdays", operator == "greaterthanthelastnumberofdays", operator == "beforethelastnumberofdays":
		return subject + " < " + startOf("DAY", -n)
	case operator == "nextnumberofdays":
		return within("NOW()", startOf("DAY", n+1))
	case operator == "lastnumberofmonths":
		return within(startOf("MONTH", -n), startOf("MONTH", 0))
	case operator == "nextnumberofmonths":
		return within(startOf("MONTH", 1), startOf("MONTH", n+1))
	}
	return ""
}

// startOf is SQL for the start of a day, a month or a year, counted from the present one.
func startOf(unit string, offset int) string {
	start := "CURRENT_DATE"
	if unit != "DAY" {
		start = "DATE_TRUNC('" + strings.ToLower(unit) + "', CURRENT_DATE)"
	}
	switch {
	case offset < 0:
		return fmt.Sprintf("%s - INTERVAL %d %s", start, -offset, unit)
	case offset > 0:
		return fmt.Sprintf("%s + INTERVAL %d %s", start, offset, unit)
	}
	return start
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// quoted leaves a plain name as it is.
func quoted(name string) string {
	if parsed, err := sql.ParseExpr(name, plan.SQL); err == nil {
		if plain, isName := parsed.(*sql.Name); isName && len(plain.Parts) == 1 && plain.Parts[0] == name {
			return name
		}
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
