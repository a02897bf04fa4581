package files

import (
	"errors"
	"io"

	"github.com/tarndata/tarn/internal/ingest/files/source"
)

// ReadRecords emits every element of a valid JSON array, good or bad. Unlike a file, the array is never bad as a whole.
func ReadRecords(array string, o Options, columns []Column, emit func(*Record) error) (Summary, error) {
	return readEach(o, columns, func(bool) (*boundTable, error) { return bind(source.OpenRecords(array, ""), columns), nil }, emit)
}

// ReadKeys is ReadRecords for keys to delete: each is a value, in the form that KEY() prints for a list key, or an object.
func ReadKeys(array string, o Options, key []Column, emit func(*Record) error) (Summary, error) {
	summary, err := readEach(o, key, func(bool) (*boundTable, error) {
		return bindNamedKeys(source.OpenRecords(array, primaryKey), key, len(key)), nil
	}, emit)
	summary.NewColumns = nil
	return summary, err
}

func readEach(o Options, columns []Column, open opener, emit func(*Record) error) (Summary, error) {
	table, err := open(true)
	if err != nil {
		return Summary{}, err
	}
	defer table.Close()
	r := newReader(table, len(columns))
	if r.fields, err = newFields(o, columns, open, ""); err != nil {
		return Summary{}, err
	}
	for {
		row, err := table.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return r.summary, err
		}
		if unclear := r.convert(row); unclear != nil {
			for _, f := range r.fields {
				f.failure = nil
			}
			r.record.Bad = &Reject{Reason: unclear.Error(), Record: row.Raw()}
			r.summary.Rows, r.summary.Rejected = r.summary.Rows+1, r.summary.Rejected+1
		}
		if err := emit(&r.record); err != nil {
			return r.summary, err
		}
	}
	r.summary.NewColumns, _ = table.unmatched()
	return r.summary, nil
}
