package source

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// ending follows a table to its end. It reads ahead only from a row that does not look like a record.
type ending struct {
	opening
	table *Table
	read  func() (*Row, error)

	ahead      []Row
	failure    error // what reading ahead met, which is due after those rows
	spaced     bool  // gaps have come between records, so a gap is no sign of anything
	otherLine  int64 // of what is probably another table's header
	totalIsRow bool  // a record before the last is named Total
	subtotals  int
}

// pull gives the next row that is not empty.
func (e *ending) pull() (*Row, error) {
	for gap := false; ; gap = true {
		row, err := e.read()
		if err != nil {
			return nil, err
		}
		if !isEmpty(row) {
			row.afterGap = row.afterGap || gap
			return row, nil
		}
	}
}

// next gives the next row of the table.
func (e *ending) next() (*Row, error) {
	for {
		var row *Row
		switch {
		case len(e.ahead) > 0:
			row, e.ahead = &e.ahead[0], e.ahead[1:]
		case e.failure != nil:
			return nil, e.failure
		default:
			if row, e.failure = e.pull(); e.failure != nil {
				continue
			}
		}
		cells := row.Cells[min(e.margin, len(row.Cells)):]
		if !row.afterGap && e.otherLine == 0 && len(cells) > 1 && cells[0].Text != "" && cells[1].Text != "" &&
			len(row.Cells) >= len(e.header) && !mayBeTotal(cells[0].Text) || e.header == nil {
			return row, nil
		}
		if row = e.judge(row); row != nil {
			return row, nil
		}
	}
}

// judge gives the row back if it belongs to the table.
func (e *ending) judge(row *Row) *Row {
	if e.otherLine > 0 {
		return e.inOtherTable(row)
	}
	column, text := firstFilled(*row)
	total := row.Fault == "" && len(e.header) > 1 &&
		(mayBeTotal(text) || column > e.margin && row.Line <= e.sampleEnd() && isNumber(row.Cells[column]))
	apart := row.afterGap && (mayBeHeader(*row) || e.mayBeNote(*row)) || mayStartNote(*row) && noteStart().MatchString(text)
	if !total && !apart {
		e.spaced = e.spaced || row.afterGap && len(e.body) > 0 && row.Line > e.body[0].Line
		return row
	}
	rows, ended := e.readAhead(row)
	row = &rows[0]
	above := e.above(row.Line)
	if total {
		return e.judgeTotal(above, rows, ended)
	}
	header, found := Row{}, unlikely
	if row.afterGap || strings.HasPrefix(text, "#") {
		header, found = above.otherTable(rows)
	}
	switch {
	case found == certain:
		e.skipOtherTables(header)
		return nil
	case ended && above.isFooter(rows):
		e.table.warn("the notes below the table were skipped: %s, starting %.40q", lineRange(row.Line, rows[len(rows)-1].Line), text)
		e.ahead = nil
		return nil
	case found == likely && !e.spaced:
		e.otherLine = header.Line
		return e.inOtherTable(row)
	}
	e.spaced = e.spaced || row.afterGap && len(above.body) > 0
	return row
}

// mayStartNote spares the rows that merely lack a second value from the search for a note's wording.
func mayStartNote(row Row) bool {
	count, _ := filled(row.Cells)
	return count == 1 || count == 2 && len(row.Cells) == 2
}

func (e *ending) sampleEnd() int64 {
	if len(e.body) == 0 {
		return 0
	}
	return e.body[len(e.body)-1].Line
}

// readAhead gives a copy of the row and the next few, and says whether they end the file.
func (e *ending) readAhead(row *Row) (rows []Row, ended bool) {
	rows = append([]Row{row.clone()}, e.ahead...)
	for size := 0; e.failure == nil && len(rows) <= lookahead && size < MaxRowBytes; {
		if row, e.failure = e.pull(); e.failure == nil {
			rows, size = append(rows, row.clone()), size+row.size()
		}
	}
	e.ahead = rows[1:]
	return rows, errors.Is(e.failure, io.EOF)
}

// judgeTotal skips a total that ends the table, and subtotals and grand totals wherever they are.
func (e *ending) judgeTotal(above opening, rows []Row, ended bool) *Row {
	row, rest := &rows[0], rows[1:]
	_, label := firstFilled(*row)
	if len(rest) > 0 && ended && !slices.ContainsFunc(rest, func(row Row) bool { return !above.mayBeNote(row) }) && mayBeTotal(label) {
		rest[0].afterGap = true // a total sets notes off as a gap does
	}
	last := len(rest) == 0 || ended && above.isFooter(rest)
	if !last && rest[0].afterGap {
		_, found := above.otherTable(rest)
		last = found != unlikely
	}
	if !last {
		_, next := firstFilled(rest[0])
		last = mayBeTotal(next) && !strings.EqualFold(next, label)
	}
	folded := strings.ToLower(label)
	anywhere := strings.HasPrefix(folded, "sub") || strings.HasPrefix(folded, "grand")
	switch {
	case !anywhere && !last:
		e.totalIsRow = e.totalIsRow || mayBeTotal(label)
	case (anywhere || !e.totalIsRow) && above.isTotal(*row, row.Line <= e.sampleEnd()):
		if !strings.HasPrefix(folded, "sub") {
			e.table.warn("line %d is a row of totals, and was skipped", row.Line)
		} else if e.subtotals++; e.subtotals == 1 {
			e.table.warn("rows of subtotals were skipped, the first at line %d", row.Line)
		}
		return nil
	case last && mayBeTotal(label) && !e.totalIsRow:
		e.table.warn("line %d is named %q but does not hold the totals of the rows above, so it was read as a record", row.Line, label)
	}
	return row
}

func (e *ending) inOtherTable(row *Row) *Row {
	row.Fault = fmt.Sprintf("line %d looks like the header of another table; give that a file of its own, or if it is a row, remove the empty line above", e.otherLine)
	return row
}

func (e *ending) skipOtherTables(header Row) {
	last := header.Line
	if len(e.ahead) > 0 {
		last = e.ahead[len(e.ahead)-1].Line
	}
	for e.ahead = nil; e.failure == nil; {
		var row *Row
		if row, e.failure = e.pull(); e.failure == nil {
			last = row.Line
		}
	}
	_, first := firstFilled(header)
	e.table.warn("another table, headed %.40q, was not read: %s; a stream with `skip_rows: %d` reads it", first, lineRange(header.Line, last), header.Line-1)
}

func lineRange(first, last int64) string {
	if first == last {
		return fmt.Sprintf("line %d", first)
	}
	return fmt.Sprintf("lines %d to %d", first, last)
}
