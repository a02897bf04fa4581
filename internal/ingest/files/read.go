package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarndata/tarn/internal/ingest/files/source"
	"github.com/tarndata/tarn/internal/schema"
)

// Read emits every row of a file, good or bad, in order. An error means that the whole file is bad, and that what was
// emitted must be thrown away; it does not name the file. progress, if not nil, gets the bytes read so far.
func Read(ctx context.Context, path string, o Options, columns []Column, progress func(bytes int64), emit func(*Record) error) (Summary, error) {
	open := func(main bool) (*boundTable, error) {
		request := o.request(columns)
		if main {
			request.Progress = progress
		}
		table, err := source.Open(ctx, path, request)
		if err != nil {
			return nil, err
		}
		return bind(table, columns), nil
	}
	return read(o, columns, open, emit)
}

// Header gives a file's column names. JSON is read to its end, since any record may add a key. Names that differ only in
// case are one column, unless a record has both.
func Header(ctx context.Context, path string, o Options) ([]string, error) {
	table, err := source.Open(ctx, path, o.request(nil))
	if err != nil {
		return nil, err
	}
	defer table.Close()
	var ids []string
	apart, inRecord := map[string]bool{}, map[string]bool{}
	for table.Growing {
		row, err := table.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		for _, name := range table.Names[len(ids):] {
			ids = append(ids, caseless(name))
		}
		clear(inRecord)
		for i, cell := range row.Cells[:min(len(row.Cells), len(ids))] {
			if cell.Kind != source.Absent {
				apart[ids[i]], inRecord[ids[i]] = apart[ids[i]] || inRecord[ids[i]], true
			}
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(table.Names, func(name string) bool {
		id := caseless(name)
		repeated := seen[id] && !apart[id]
		seen[id] = true
		return repeated || id == ""
	}), nil
}

func caseless(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// opener starts a pass over a file. Passes other than the main one look for evidence.
type opener func(main bool) (*boundTable, error)

// reader is the main pass.
type reader struct {
	table   *boundTable
	fields  []*field
	record  Record
	summary Summary
	causes  []string // of the first rejects
}

func newReader(table *boundTable, columns int) *reader {
	return &reader{table: table, record: Record{Values: make(schema.Row, columns), Present: make([]bool, columns)}}
}

func read(o Options, columns []Column, open opener, emit func(*Record) error) (Summary, error) {
	if err := o.Check(); err != nil {
		return Summary{}, err
	}
	table, err := open(true)
	if err != nil {
		return Summary{}, err
	}
	defer table.Close()
	r := newReader(table, len(columns))
	if r.fields, err = newFields(o, columns, open, table.Detected.Delimiter); err != nil {
		return Summary{}, err
	}
	if !table.Growing && len(table.Names) > 0 {
		if err := table.checkColumns(); err != nil {
			return Summary{}, err
		}
	}
	for {
		row, err := table.next()
		if errors.Is(err, io.EOF) {
			err = r.finish()
			return r.summary, err
		}
		if err == nil {
			err = r.convert(row)
		}
		if err == nil {
			err = emit(&r.record)
		}
		if err != nil {
			return r.summary, err
		}
	}
}

func (r *reader) convert(row *source.Row) error {
	record := &r.record
	record.Line, record.Bad = row.Line, nil
	if row.Fault != "" {
		record.Bad = &Reject{Reason: row.Fault}
	}
	for i, f := range r.fields {
		cell := r.table.cell(row, i)
		if cell.Kind == source.Bare && f.verbatim && row.Fault == "" && cell.Text[0] != ' ' && cell.Text[len(cell.Text)-1] != ' ' {
			record.Present[i], record.Values[i] = true, cell.Text
			continue
		}
		record.Present[i], record.Values[i] = cell.Kind != source.Absent, nil
		if row.Fault != "" && !utf8.ValidString(cell.Text) {
			continue
		}
		value, reason := f.convert(cell, row)
		if f.failure != nil {
			return f.failure
		}
		if value == nil && reason == "" && f.Required {
			reason = "a key field has no value"
		}
		if record.Values[i] = value; reason != "" && record.Bad == nil {
			record.Bad = &Reject{Field: f.label(), Value: strings.Clone(cell.Text), Reason: reason}
		}
	}
	r.summary.Rows++
	if bad := record.Bad; bad != nil {
		const causesShown = 3
		bad.Record = row.Raw()
		if r.summary.Rejected++; len(r.causes) < causesShown {
			cause := bad.Reason
			if bad.Field != "" {
				cause = fmt.Sprintf("%s is %.60q: %s", bad.Field, bad.Value, bad.Reason)
			}
			r.causes = append(r.causes, fmt.Sprintf("line %d: %s", row.Line, cause))
		}
	}
	return nil
}

func (r *reader) finish() error {
	const enoughToJudge = 10
	s := &r.summary
	if r.table.Growing && len(r.table.Names) > 0 {
		if err := r.table.checkColumns(); err != nil {
			return err
		}
	}
	if s.Rows >= enoughToJudge && s.Rejected*2 > s.Rows {
		return fmt.Errorf("%d of %d rows are bad, so none were loaded; the first are %s", s.Rejected, s.Rows, strings.Join(r.causes, "; "))
	}
	s.NewColumns, s.MissingColumns = r.table.unmatched()
	s.Warnings, s.HasHeader = r.table.Warnings, !r.table.Growing
	for _, f := range r.fields {
		for _, warning := range f.warnings() {
			if !slices.Contains(s.Warnings, warning) {
				s.Warnings = append(s.Warnings, warning)
			}
		}
	}
	return nil
}
