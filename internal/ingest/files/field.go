package files

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/ingest/files/source"
	"github.com/tarndata/tarn/internal/ingest/files/spelling"
	"github.com/tarndata/tarn/internal/schema"
)

// field converts one Column's cells, and remembers what they have shown.
type field struct {
	Column
	position int
	nulls    []string
	verbatim bool // plain text needs no conversion
	isID     bool // it is the key, or is named like a reference to one
	isBirth  bool
	now      time.Time
	mark     spelling.Reading
	pattern  *spelling.Pattern
	zone     *time.Location
	limit    int64 // the least unscaled number that does not fit, or more than any small one
	slab     []smallInt
	currency string // the first sign met

	evidence *evidence
	doubt    doubt
	failure  error // fails the file

	row     *source.Row
	notices [len(noticeTexts)]tally
}

// smallInt lets many decimals share one allocation.
type smallInt struct {
	value big.Int
	word  [1]big.Word
}

// notice is something done to values that the user should hear of, once per field.
type notice uint8

const (
	rounded notice = iota
	percentDropped
	clockDropped
	centuryAssumed
	birthCenturyAssumed
	idCut
	idMaybeCut
	spacesKept
	emptyKept
	currenciesMixed
)

var noticeTexts = [...]string{
	rounded:             "rounded half up to the field's decimals",
	percentDropped:      "read without the percent sign, and not divided by 100",
	clockDropped:        "cut to the day, since the field is a date",
	centuryAssumed:      "with a two-digit year, read as 1950 to 2049",
	birthCenturyAssumed: "with a two-digit year, read as the latest such date that is not in the future",
	idCut:               "that a spreadsheet has shortened, so that it is no longer the id; export the column as text",
	idMaybeCut:          "of over 15 digits, whose last ones a spreadsheet may have made zeros; export the column as text",
	spacesKept:          "kept with the spaces around the text",
	emptyKept:           "kept as empty text in a row that quotes every field; if null is meant, list \"\" under `nulls`",
	currenciesMixed:     "with another currency sign than the first, read without converting",
}

type tally struct {
	count, line int64
	first       string
}

var (
	idName    = regexp.MustCompile(`(^|[_. -])(?i:id|key|no|number|ean|upc|sku)(__c)?$|[a-z](Id|ID|Key|Number)(__c)?$`)
	birthName = regexp.MustCompile(`(?i)birth|(^|[_. -])(d\.?o\.?b|born|b_?day|bdate)([_. -]|$)|geburt|geboorte|naissance|nacimiento|nascimento|nascita|(?-i:[a-z](Dob|DOB|Born))`)
)

func newFields(o Options, columns []Column, open opener, delimiter string) ([]*field, error) {
	mark, err := o.mark()
	if err != nil {
		return nil, err
	}
	shared := &evidence{open: open, delimiter: delimiter}
	for i, column := range columns {
		f := &field{Column: column, position: i, nulls: o.Nulls, mark: mark, evidence: shared, limit: int64(math.Pow10(min(column.Type.Precision, 18)))}
		if err := column.Check(); err != nil {
			return nil, fmt.Errorf("field %s: %w", column.label(), err)
		}
		f.verbatim = column.Type.Kind == schema.KindText && column.Type != schema.List && len(o.Nulls) == 0
		if column.Type.IsTime() {
			f.isBirth, f.now = birthName.MatchString(column.Name+" "+column.Source), time.Now()
		} else if column.Type.Kind != schema.KindFloat {
			f.isID = column.Required || idName.MatchString(column.label())
		}
		f.verbatim = f.verbatim && !f.isID
		f.pattern, _ = column.pattern()
		f.zone, _ = column.zone()
		shared.fields = append(shared.fields, f)
	}
	return shared.fields, nil
}

func (f *field) notice(kind notice, text string) {
	t := &f.notices[kind]
	if t.count++; t.count == 1 {
		t.line, t.first = f.row.Line, fmt.Sprintf("%.60q", text)
	}
}

func (f *field) warnings() (warnings []string) {
	for kind, t := range f.notices {
		if t.count == 1 {
			warnings = append(warnings, fmt.Sprintf("%s: 1 value %s (%s, line %d)", f.label(), noticeTexts[kind], t.first, t.line))
		} else if t.count > 1 {
			warnings = append(warnings, fmt.Sprintf("%s: %d values %s (first %s, line %d)", f.label(), t.count, noticeTexts[kind], t.first, t.line))
		}
	}
	return warnings
}

func isListed(nulls []string, cell source.Cell) bool {
	return len(nulls) > 0 && (slices.Contains(nulls, cell.Text) || slices.Contains(nulls, strings.TrimSpace(cell.Text)))
}

// convert gives the cell's value, or the reason why it has none.
func (f *field) convert(cell source.Cell, row *source.Row) (schema.Value, string) {
	f.row = row
	switch {
	case cell.Kind <= source.Null || isListed(f.nulls, cell):
		return nil, ""
	case cell.Kind == source.Failed:
		return nil, "the cell holds a spreadsheet error; correct it, or list it under `nulls`"
	case f.isID && (row.FromSheet || spelling.IsCut(cell.Text)) && f.isCutKey(cell):
		return nil, "a spreadsheet has shortened this number, and its last digits are lost; export the column as text"
	case f.Type.Kind == schema.KindText:
		if f.Type.Flavor == schema.List.Flavor {
			return listOf(cell.Text)
		}
		return f.text(cell), ""
	}
	if cell.Text = strings.TrimSpace(cell.Text); spelling.IsMissing(cell.Text) {
		return nil, ""
	}
	switch f.Type.Kind {
	case schema.KindBoolean:
		if value, ok := spelling.ParseBoolean(cell.Text); ok {
			return value, ""
		}
		return nil, "not a boolean such as true, false, yes, no, 1 or 0"
	case schema.KindDate, schema.KindDatetime:
		return f.time(cell)
	}
	return f.number(cell)
}

func (f *field) text(cell source.Cell) string {
	text := cell.Text
	if cell.Kind == source.Bare && (text[0] == ' ' || text[len(text)-1] == ' ') {
		f.notice(spacesKept, text)
	}
	if text == "" && f.evidence.delimiter != "" && !slices.ContainsFunc(f.row.Cells, func(c source.Cell) bool { return c.Kind != source.Text }) {
		f.notice(emptyKept, text)
	}
	return text
}

// isCutKey refuses only a key, since rows would merge under it. Of other ids it gives notice.
func (f *field) isCutKey(cell source.Cell) bool {
	const keptDigits = 15
	switch text := cell.Text; {
	case spelling.IsCut(text) && f.Required:
		return true
	case spelling.IsCut(text):
		f.notice(idCut, text)
	case f.row.FromSheet && cell.Kind == source.Number && len(text) > keptDigits && strings.Trim(text[keptDigits:], "0") == "":
		f.notice(idMaybeCut, text)
	}
	return false
}

// listOf takes a JSON array as it is.
func listOf(text string) (schema.Value, string) {
	trimmed := strings.TrimSpace(text)
	if trimmed == `\N` || strings.EqualFold(trimmed, "NULL") {
		return nil, ""
	}
	bracketed := strings.HasPrefix(trimmed, "[") && strings.HasSuffix(trimmed, "]")
	if bracketed && json.Valid([]byte(trimmed)) {
		return trimmed, ""
	}
	if list, ok := spelling.ParseArray(trimmed); ok {
		return list, ""
	}
	if (bracketed || strings.HasPrefix(trimmed, "{")) && !strings.Contains(text, ";") {
		return nil, `not a list such as ["a","b"], {a,b} or a;b`
	}
	items := strings.FieldsFunc(text, func(r rune) bool { return r == ';' })
	list, _ := json.Marshal(append([]string{}, items...)) // strings always encode
	return string(list), ""
}

func (f *field) number(cell source.Cell) (schema.Value, string) {
	mark := f.mark
	if cell.Kind >= source.Number {
		mark = spelling.Point
	}
	n, ok := spelling.ParseNumber(cell.Text, mark)
	if !ok {
		return f.notNumber(cell.Text, mark)
	}
	if mark == spelling.Either && f.bearsOnMark(&n) {
		if reading := f.settle(n.Shows, cell.Text); reading == 0 {
			return nil, "the decimal mark is unclear"
		} else if n.Shows == spelling.Either {
			n, _ = spelling.ParseNumber(cell.Text, reading)
		}
	}
	if n.Currency != "" && f.currency == "" {
		f.currency = strings.Clone(n.Currency)
	} else if n.Currency != "" && n.Currency != f.currency {
		f.notice(currenciesMixed, cell.Text)
	}
	if isPercent := f.Type.Flavor == schema.Percent.Flavor; isPercent && cell.Kind == source.Fraction {
		n.Exponent += 2
	} else if n.Percent && !isPercent {
		f.notice(percentDropped, cell.Text)
	}
	switch f.Type.Kind {
	case schema.KindFloat:
		if value, ok := n.Float(); ok {
			return value, ""
		}
		return nil, "too large for a float"
	case schema.KindInteger:
		return integerOf(&n)
	}
	if small, ok := n.Small(f.Type.Scale); ok && small < f.limit && small > -f.limit && bits.UintSize == 64 {
		return schema.Decimal{Unscaled: f.bigInt(small), Scale: f.Type.Scale}, ""
	}
	unscaled, scale := n.Exact()
	value, exact := schema.Decimal{Unscaled: unscaled, Scale: scale}.Rescale(f.Type.Scale)
	if !value.Fits(f.Type.Precision) {
		return nil, fmt.Sprintf("too large for %s", f.Type)
	}
	if !exact {
		f.notice(rounded, cell.Text)
	}
	return value, ""
}

// bearsOnMark is false for a fraction in an integer field, which is a bad value and proves nothing.
func (f *field) bearsOnMark(n *spelling.Number) bool {
	return n.Shows == spelling.Either || n.Shows != 0 && (f.Type.Kind != schema.KindInteger || strings.Trim(n.Fraction, "0") == "")
}

func (f *field) notNumber(text string, mark spelling.Reading) (schema.Value, string) {
	if value, err := strconv.ParseFloat(text, 64); err == nil && f.Type.Kind == schema.KindFloat && (math.IsNaN(value) || math.IsInf(value, 0)) {
		return value, ""
	}
	if _, ok := spelling.ParseNumber(text, spelling.Either); ok && mark != spelling.Either {
		return nil, "not a number with the decimal mark that `decimal` sets"
	}
	if f.Type.Kind == schema.KindInteger {
		return nil, "not an integer"
	}
	return nil, "not a number"
}

func integerOf(n *spelling.Number) (schema.Value, string) {
	if small, ok := n.Small(0); ok {
		return small, ""
	}
	unscaled, scale := n.Exact()
	switch value, exact := (schema.Decimal{Unscaled: unscaled, Scale: scale}).Rescale(0); {
	case !exact:
		return nil, "not a whole number"
	case !value.Unscaled.IsInt64():
		return nil, "too large for an integer"
	default:
		return value.Unscaled.Int64(), ""
	}
}

func (f *field) bigInt(value int64) *big.Int {
	if len(f.slab) == 0 {
		f.slab = make([]smallInt, 64)
	}
	slot := &f.slab[0]
	f.slab = f.slab[1:]
	slot.word[0] = big.Word(max(value, -value))
	if slot.value.SetBits(slot.word[:]); value < 0 {
		slot.value.Neg(&slot.value)
	}
	return &slot.value
}

func (f *field) time(cell source.Cell) (schema.Value, string) {
	t, reason := f.parseTime(cell)
	if reason != "" {
		if cell.Text == "00000000" { // SAP's zero date
			return nil, ""
		}
		return nil, reason
	}
	if t.ShortYear && f.isBirth {
		t = t.NotAfter(f.now.In(f.zone))
		f.notice(birthCenturyAssumed, cell.Text)
	} else if t.ShortYear {
		f.notice(centuryAssumed, cell.Text)
	}
	if f.Type.Kind == schema.KindDatetime {
		return schema.InstantOf(t.In(f.zone)), ""
	}
	moment := t.In(time.UTC)
	if t.Zoned {
		moment = moment.In(f.zone)
	}
	if hour, minute, second := moment.Clock(); hour+minute+second+t.Micro > 0 {
		f.notice(clockDropped, cell.Text)
	}
	return schema.DayOf(moment), ""
}

// parseTime accepts ISO 8601 even beside a format, so that one definition reads both a local export and a clean one.
func (f *field) parseTime(cell source.Cell) (spelling.Time, string) {
	if f.pattern != nil && cell.Kind != source.Time {
		t, ok := f.pattern.Parse(cell.Text)
		if !ok && len(cell.Text) >= len(time.DateOnly) && cell.Text[4] == '-' && !strings.HasPrefix(f.Format, "yyyy-d") {
			t, ok = spelling.ParseTime(cell.Text)
		}
		if !ok {
			return t, fmt.Sprintf("not a %s in the format %s", f.Type, f.Format)
		}
		return t, ""
	}
	t, ok := spelling.ParseTime(cell.Text)
	if !ok {
		if _, err := strconv.ParseFloat(cell.Text, 64); err == nil {
			return t, fmt.Sprintf("not a %s; if it counts days or seconds, set `format` to excel, epoch_seconds or epoch_millis", f.Type)
		}
		return t, fmt.Sprintf("not a %s; if it is one in another spelling, set the field's `format`", f.Type)
	}
	if t.Shows != 0 {
		if reading := f.settle(t.Shows, cell.Text); reading == 0 {
			return t, "the order of day and month is unclear"
		} else if t.Shows == spelling.Either && reading == spelling.MonthFirst {
			t = t.Swapped()
		}
	}
	return t, ""
}
