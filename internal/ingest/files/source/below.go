package source

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tarndata/tarn/internal/ingest/files/spelling"
)

// This file tells a table's rows from what reports put below them: totals, notes and other tables.

// lookahead is how many rows are read ahead to judge one. A longer footer is not recognised.
const lookahead = 50

// opening is the start of a table, which shows what its rows are like.
type opening struct {
	header []Cell
	margin int
	body   []Row // the sample's rows below the header
}

// above is the table as it is before a line.
func (t opening) above(line int64) opening {
	t.body = slices.DeleteFunc(slices.Clone(t.body), func(row Row) bool { return row.Line >= line || row.Fault != "" || t.isShort(row) })
	return t
}

func (t opening) isShort(row Row) bool { return len(row.Cells) < len(t.header) }

func textAt(row Row, column int) string {
	if column >= len(row.Cells) {
		return ""
	}
	return strings.TrimSpace(row.Cells[column].Text)
}

// always reports whether a column has values, and all pass the test.
func (t opening) always(column int, test func(Cell) bool) (found bool) {
	for _, row := range t.body {
		if !spelling.IsMissing(textAt(row, column)) {
			if found = true; !test(row.Cells[column]) {
				return false
			}
		}
	}
	return found
}

func (t opening) isFull(column int) bool {
	return len(t.body) > 0 && !slices.ContainsFunc(t.body, func(row Row) bool { return textAt(row, column) == "" })
}

func isCode(cell Cell) bool { return strings.ContainsAny(cell.Text, "0123456789@") }

func isLabel(cell Cell) bool { return !isValue(cell) && !strings.Contains(cell.Text, "@") }

// isForeign is true of words in a column of numbers, dates, codes or addresses.
func (t opening) isForeign(row Row, column int) bool {
	text := textAt(row, column)
	if spelling.IsMissing(text) || text == "-" || !isLabel(row.Cells[column]) {
		return false
	}
	return t.always(column, isValue) || !isCode(row.Cells[column]) && t.always(column, isCode)
}

var (
	noteStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(#[ -]|#$|\* |©|copyright\b|confidential inf|end of (the )?(report|file|data)|page \d+ of|\(\d+ rows?( affected)?\)|` +
			`(notes?|sources?|filters?|filtered by|applied filters) ?:|(report )?(generated|exported|printed|downloaded) (by|on|at|from)\b)`)
	})
	totalLabel = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^((grand |sub-? ?)?totals?|total général|totale|totaal|sum|summe|gesamt(summe|ergebnis)?) ?(\(\d[^)]*\))? ?:?$`)
	})
)

func firstFilled(row Row) (column int, text string) {
	column = max(0, slices.IndexFunc(row.Cells, isFilled))
	return column, textAt(row, column)
}

// mayBeNote is true of a row with a line of text or a labelled value, and little else.
func (t opening) mayBeNote(row Row) bool {
	count, _ := filled(row.Cells)
	column, text := firstFilled(row)
	switch {
	case row.Fault != "" || count == 0 || isValue(row.Cells[column]):
		return false
	case len(t.header)-t.margin < 2:
		return noteStart().MatchString(text)
	case count == 1:
		return true
	case count < len(t.header)-t.margin:
		return noteStart().MatchString(text) || count == 2 && (strings.HasSuffix(text, ":") || t.isForeign(row, column))
	}
	return count == 2 && (strings.HasSuffix(text, ":") || noteStart().MatchString(text))
}

// isNote is false where the row could as well be a record with one value.
func (t opening) isNote(row Row) bool {
	column, text := firstFilled(row)
	words := len(strings.Fields(text))
	oneWord := func(cell Cell) bool { return !strings.Contains(strings.TrimSpace(cell.Text), " ") }
	return noteStart().MatchString(text) || strings.Contains(text, ": ") || strings.HasSuffix(text, ":") || words > 3 ||
		t.isShort(row) && (words > 1 || !isCode(row.Cells[column])) || words > 1 && (t.isForeign(row, column) || t.always(column, oneWord))
}

// isFooter says whether the rows that end a file are notes. Without a gap above, only their wording can show it.
func (t opening) isFooter(rows []Row) bool {
	if _, text := firstFilled(rows[0]); !rows[0].afterGap && !noteStart().MatchString(text) {
		return false
	}
	sparse := func(row Row) bool { count, _ := filled(row.Cells); return count == 1 }
	if !rows[0].afterGap && slices.ContainsFunc(t.body, sparse) {
		return false
	}
	return !slices.ContainsFunc(rows, func(row Row) bool { return !t.mayBeNote(row) }) && slices.ContainsFunc(rows, t.isNote)
}

// mayBeTotal is the quick test that every row takes.
func mayBeTotal(text string) bool {
	if len(text) < 3 {
		return false
	}
	switch [3]byte{text[0] | 0x20, text[1] | 0x20, text[2] | 0x20} {
	case [3]byte{'t', 'o', 't'}, [3]byte{'g', 'r', 'a'}, [3]byte{'s', 'u', 'm'}, [3]byte{'s', 'u', 'b'}, [3]byte{'g', 'e', 's'}:
		return totalLabel().MatchString(strings.TrimSpace(text))
	}
	return false
}

// isTotal says whether a row, labelled as a total or with no first value, sums others up. Total is also a company's name.
// complete says that the body has every row above it.
func (t opening) isTotal(row Row, complete bool) bool {
	first, label := firstFilled(row)
	labelled := mayBeTotal(label)
	if labelled {
		first++
	}
	sums, unlike := false, labelled && t.isForeign(row, first-1)
	for column := t.margin; column < max(len(t.header), len(row.Cells)); column++ {
		switch text := textAt(row, column); {
		case text == "" || text == "-" || text == "--":
			unlike = unlike || t.isFull(column) && !t.always(column, isNumber)
		case column < first:
		case isNumber(row.Cells[column]):
			sums = sums || t.addsUpTo(column, text, complete)
		case !labelled || !slices.Contains([]string{"sum", "count", "avg", "average"}, strings.ToLower(text)):
			return false
		}
	}
	if !labelled {
		return sums && complete && len(t.body) > 1 && t.isFull(t.margin)
	}
	return sums || unlike || strings.ContainsAny(label, " :(") || strings.HasPrefix(strings.ToLower(label), "sub")
}

func isNumber(cell Cell) bool {
	_, ok := spelling.ParseNumber(strings.TrimSpace(cell.Text), spelling.Either)
	return ok
}

// addsUpTo allows for rounding. Of an incomplete body it can only ask that the total is no smaller.
func (t opening) addsUpTo(column int, total string, complete bool) bool {
	return slices.ContainsFunc([]spelling.Reading{spelling.Point, spelling.Comma}, func(mark spelling.Reading) bool {
		value := func(text string) float64 {
			n, ok := spelling.ParseNumber(text, mark)
			if !ok {
				return 0
			}
			value, _ := n.Float()
			return value
		}
		var sum float64
		for _, row := range t.body {
			if _, label := firstFilled(row); !mayBeTotal(label) {
				sum += value(textAt(row, column))
			}
		}
		return sum != 0 && (math.Abs(value(total)-sum) <= math.Abs(sum)/1000 || !complete && math.Abs(value(total)) > math.Abs(sum))
	})
}

// mayBeHeader is true of two or more labels side by side.
func mayBeHeader(row Row) bool {
	count, extent := filled(row.Cells)
	start, _ := firstFilled(row)
	return row.Fault == "" && count > 1 && count == extent-start && !slices.ContainsFunc(row.Cells, func(cell Cell) bool { return !isLabel(cell) })
}

// certainty is how sure it is that another table starts.
type certainty int

const (
	unlikely certainty = iota
	likely
	certain
)

// otherTable looks for another table's header in rows that follow a gap, past any titles.
func (t opening) otherTable(rows []Row) (header Row, found certainty) {
	titles := slices.IndexFunc(rows, func(row Row) bool {
		_, text := firstFilled(row)
		return !t.mayBeNote(row) || mayBeHeader(row) && !strings.HasSuffix(text, ":") && !noteStart().MatchString(text)
	})
	if titles < 0 || !mayBeHeader(rows[titles]) {
		return header, unlikely
	}
	header, below := rows[titles], firstBlock(rows[titles:])[1:]
	names, signs := wantedKeys(nil), 0
	for _, cell := range t.header[t.margin:] {
		names[KeyOf(cell.Text).loose] = true
	}
	if slices.EqualFunc(t.header, header.Cells[:min(len(t.header), len(header.Cells))], func(a, b Cell) bool { return a.Text == b.Text }) {
		if _, extent := filled(header.Cells); extent <= len(t.header) {
			return header, unlikely // the same table goes on
		}
	}
	delete(names, "")
	signs += names.count(header.Cells)
	other := opening{body: below}
	for column := range header.Cells {
		if t.isForeign(header, column) || textAt(header, column) != "" && other.always(column, isValue) && t.always(column, isLabel) {
			signs++
		}
	}
	_, width := filled(header.Cells)
	fits := func(row Row) bool {
		_, extent := filled(row.Cells)
		return extent <= width && len(row.Cells) == len(header.Cells)
	}
	if len(below) > 0 && !slices.ContainsFunc(below, func(row Row) bool { return !fits(row) }) &&
		(width > len(t.header) || width < len(t.header) && (t.isShort(header) || t.isFull(len(t.header)-1))) {
		signs++
	}
	if titles > 0 && (signs > 0 || strings.HasPrefix(textAt(rows[0], 0), "#")) {
		signs++
	}
	if len(below) == 0 && titles == 0 { // one odd row is a bad row
		return header, unlikely
	}
	return header, min(certainty(signs), certain)
}

// firstBlock is the rows up to the next gap.
func firstBlock(rows []Row) []Row {
	if end := slices.IndexFunc(rows[1:], func(row Row) bool { return row.afterGap }); end >= 0 {
		return rows[:end+1]
	}
	return rows
}

// ownRows is the body without the notes and tables below it, which must not shape the table.
func (t opening) ownRows() []Row {
	for i, row := range t.body {
		if !row.afterGap {
			continue
		}
		above := t.above(row.Line)
		if _, found := above.otherTable(t.body[i:]); found == certain || above.isFooter(t.body[i:]) {
			return t.body[:i]
		}
	}
	return t.body
}
