// Package render prints rows as CSV, JSON or an aligned table, one row at a time.
package render

import (
	"bufio"
	"fmt"
	"io"

	"github.com/tarndata/tarn/internal/schema"
)

// Format is a way to print rows.
type Format string

// The formats.
const (
	Table     Format = "table"
	CSV       Format = "csv"
	JSON      Format = "json" // an array of objects
	JSONLines Format = "jsonl"
)

// Options adjust a format.
type Options struct {
	// ForSpreadsheet puts an apostrophe before CSV text that a spreadsheet would run as a formula.
	// A plain number or phone number stays as it is.
	ForSpreadsheet bool
}

// Writer prints rows. Nothing is complete until Close, which leaves the destination open.
type Writer interface {
	Row(schema.Row) error
	Close() error
}

// New starts printing rows of those fields.
func New(format Format, to io.Writer, fields []schema.Field, options Options) (Writer, error) {
	out := bufio.NewWriterSize(to, 64<<10)
	switch format {
	case CSV:
		return newCSV(out, fields, options), nil
	case JSON, JSONLines:
		return newJSON(out, fields, format == JSON), nil
	case Table:
		return newTable(out, fields), nil
	}
	return nil, fmt.Errorf("unknown format %q; use table, csv, json or jsonl", format)
}
