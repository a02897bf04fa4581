package files

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/files/source"
	"github.com/tarndata/tarn/internal/ingest/files/spelling"
	"github.com/tarndata/tarn/internal/schema"
)

// doubt is what one field's values have shown about its decimal mark, or its order of day and month.
//
// An ambiguous value is read as the field's other values prove, wherever they are in the file; failing those, as the
// other fields prove. A field that holds an ambiguous value and proof of both readings fails the file.
type doubt struct {
	shown   spelling.Reading
	assumed spelling.Reading
	first   string // the first ambiguous value
	line    int64
}

// evidence is what a second pass over the file found.
type evidence struct {
	open       opener
	fields     []*field
	delimiter  string
	shown      []spelling.Reading
	otherDates spelling.Reading // in columns that no field reads as a time
	complete   bool
}

// settle gives the reading of a value that shows something, or none if it must not be read.
func (f *field) settle(shows spelling.Reading, text string) spelling.Reading {
	d := &f.doubt
	if f.row.Fault != "" { // its cells may be in the wrong columns
		if shows == spelling.Either {
			return d.assumed
		}
		return shows
	}
	if shows != spelling.Either {
		if d.shown |= shows; d.assumed != 0 && d.assumed != shows {
			f.failure = f.ambiguity("the field has values of both kinds")
		}
		return shows
	}
	if d.assumed == 0 {
		d.first, d.line = strings.Clone(text), f.row.Line
		d.assumed, f.failure = f.decide(text)
	} else if d.shown == 0 && f.Type.IsNumeric() && strings.Contains(text, ",") != strings.Contains(d.first, ",") {
		// What was assumed for 1.234 without proof does not carry over to 1,234.
		d.first, d.line = strings.Clone(text), f.row.Line
		d.assumed, f.failure = f.decide(text)
	}
	return d.assumed
}

func (f *field) decide(text string) (spelling.Reading, error) {
	shown := f.doubt.shown
	if shown == 0 {
		if err := f.evidence.gather(f); err != nil {
			return 0, err
		}
		if shown = f.evidence.shown[f.position]; shown == 0 {
			shown = f.evidence.fromOthers(f)
		}
	}
	switch {
	case shown == spelling.Either:
		return 0, f.ambiguity("the file has values of both kinds")
	case shown != 0:
		return shown, nil
	case f.Type.IsNumeric() && f.isPlainlyPoint(text):
		return spelling.Point, nil
	}
	return 0, f.ambiguity("nothing in the file settles it")
}

// isPlainlyPoint holds for the clean spelling, 1.234, and for 1,234 in an integer field. Files with semicolons mostly
// come from where the marks are the other way round, so nothing is plain in them.
func (f *field) isPlainlyPoint(text string) bool {
	switch delimiter, integer := f.evidence.delimiter, f.Type.Kind == schema.KindInteger; {
	case delimiter == ";":
		return false
	case strings.Contains(text, ","):
		return integer
	default:
		return !integer || delimiter == ","
	}
}

func (f *field) ambiguity(why string) error {
	d := f.doubt
	if f.Type.IsNumeric() {
		return fmt.Errorf("line %d: field %s: the mark in %q could start decimals or group thousands, and %s; set the stream's `decimal` to \".\" or \",\"",
			d.line, f.label(), d.first, why)
	}
	dayFirst, monthFirst := spelling.PatternOf(d.first, spelling.DayFirst), spelling.PatternOf(d.first, spelling.MonthFirst)
	if dayFirst == "" {
		dayFirst, monthFirst = "dd/MM/yyyy", "MM/dd/yyyy"
	}
	return fmt.Errorf("line %d: field %s: %q could have the day or the month first, and %s; set the field's `format` to %s or %s",
		d.line, f.label(), d.first, why, dayFirst, monthFirst)
}

func (e *evidence) fromOthers(f *field) (shown spelling.Reading) {
	for i, other := range e.fields {
		if other.Type.IsTime() == f.Type.IsTime() {
			shown |= e.shown[i]
		}
	}
	if shown == 0 && f.Type.IsTime() {
		return e.otherDates
	}
	return shown
}

// gather reads the file again. It stops early if the first rows settle the field that asks, and otherwise reads to the
// end for all fields, so that no file is read more than twice but for its start.
func (e *evidence) gather(asking *field) error {
	const earlyRows = 10_000
	if e.shown == nil {
		e.shown = make([]spelling.Reading, len(e.fields))
	}
	if e.complete || e.shown[asking.position] != 0 {
		return nil
	}
	table, err := e.open(false)
	if err != nil {
		return err
	}
	defer table.Close()
	for rows := 0; rows > earlyRows || e.shown[asking.position] == 0; rows++ {
		row, err := table.next()
		if e.complete = errors.Is(err, io.EOF); e.complete {
			break
		} else if err != nil {
			return err
		}
		if row.Fault == "" {
			e.note(table, row)
		}
	}
	return nil
}

func (e *evidence) note(table *boundTable, row *source.Row) {
	for i, f := range e.fields {
		cell := table.cell(row, i)
		if cell.Kind != source.Bare && cell.Kind != source.Text || isListed(f.nulls, cell) {
			continue
		}
		if text := strings.TrimSpace(cell.Text); f.Type.IsNumeric() {
			if n, ok := spelling.ParseNumber(text, spelling.Either); ok && n.Shows != spelling.Either && f.bearsOnMark(&n) {
				e.shown[i] |= n.Shows
			}
		} else if f.Type.IsTime() && f.pattern == nil {
			if t, ok := spelling.ParseTime(text); ok && t.Shows != spelling.Either {
				e.shown[i] |= t.Shows
			}
		}
	}
	for _, cell := range row.Cells {
		if t, ok := spelling.ParseTime(cell.Text); ok && t.Shows != spelling.Either && !t.ShortYear {
			e.otherDates |= t.Shows
		}
	}
}
