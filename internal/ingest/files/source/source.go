// Package source finds a file's format and header, and cuts it into rows of cells. It streams.
package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// The limits. Passing one fails the file.
const (
	MaxRowBytes = 32 << 20
	MaxColumns  = 10_000
	MaxNesting  = 100
	// Compressed data may grow to FreeExpansion, and beyond that to MaxExpansion times its size.
	FreeExpansion = 256 << 20
	MaxExpansion  = 250
)

var (
	errTooWide = fmt.Errorf("the file has more than %d columns, which is the limit", MaxColumns)
	errTooDeep = fmt.Errorf("values are nested more than %d deep, which is the limit", MaxNesting)
	errTooLong = fmt.Errorf("a row is longer than %d MiB, which is the limit", MaxRowBytes>>20)
)

func cutShort(where string) error {
	return fmt.Errorf("the file is cut short: %s; copy or export it again", where)
}

// Kind is what the format itself says about a cell.
type Kind uint8

// The kinds. The text of those from Number on is in one fixed spelling.
const (
	Absent   Kind = iota // a JSON record lacks the key
	Null                 // no value
	Bare                 // text without quotes
	Text                 // quoted or declared text
	Number               // digits, with a decimal point and perhaps an exponent
	Fraction             // a Number that a spreadsheet shows as a percentage
	Boolean              // true or false
	Time                 // ISO 8601
	Nested               // a JSON object or array
	Failed               // a spreadsheet error such as #DIV/0!
)

// Cell is one value, not yet typed.
type Cell struct {
	Kind Kind
	Text string
}

// Row is one record. Its cells are reused for the next.
type Row struct {
	Line  int64
	Cells []Cell // by position in Names; a row with a Fault may have fewer or more
	Fault string // why the row's shape is wrong
	// FromSheet says that a spreadsheet held the numbers, and so kept 15 digits of each.
	FromSheet bool

	raw      string
	afterGap bool // an empty row is above it
	unended  bool // it has no line end
}

func (r *Row) clone() Row {
	row := *r
	row.Cells = slices.Clone(r.Cells)
	return row
}

func (r *Row) size() (bytes int) {
	for _, cell := range r.Cells {
		bytes += len(cell.Text)
	}
	return bytes
}

// Raw is the record as the file has it, or a JSON array of its cells if the file is not text.
func (r *Row) Raw() string {
	if r.raw != "" {
		return strings.Clone(strings.ToValidUTF8(r.raw, "\uFFFD"))
	}
	text := []byte{'['}
	for i, cell := range r.Cells {
		if i > 0 {
			text = append(text, ',')
		}
		text = appendJSON(text, cell)
	}
	return string(append(text, ']'))
}

// Settings say how a file is laid out. Empty ones are detected, but for the encoding.
type Settings struct {
	Delimiter, Encoding, Sheet, Records string
	SkipRows                            *int
}

// Request is what the caller knows of a file.
type Request struct {
	Settings
	Wanted []string // column names, which help to find the header
	Folder string   // where the file is, with forward slashes; its name=value parts are columns
	// Widths, if set, says that delimited text and sheets have no header, and how many cells a row may have.
	Widths   []int
	Progress func(bytes int64)
}

// Table is an open file.
type Table struct {
	Names    []string       // distinct, or empty for an unused column; rows may add to them
	Written  map[int]string // the header's own text, where it differs from another's only in case and so has a suffix
	Types    []schema.Type  // Parquet only
	Growing  bool           // there is no header, so that Names is complete only at the end
	Detected Settings       // complete at the end
	Warnings []string       // complete at the end

	next    func() (*Row, error)
	parquet *parquetRows
	closers []io.Closer
}

// Next gives the next row that is not empty, or io.EOF. Any other error means that the whole file is bad.
func (t *Table) Next() (*Row, error) { return t.next() }

// Close releases the file.
func (t *Table) Close() {
	for _, closer := range t.closers {
		_ = closer.Close() // nothing was written that is still needed
	}
}

func (t *Table) warn(format string, args ...any) {
	t.Warnings = append(t.Warnings, fmt.Sprintf(format, args...))
}

// Open reads as far as the header. The content decides the format; the extension only settles doubt.
func Open(ctx context.Context, path string, request Request) (*Table, error) {
	table := &Table{next: func() (*Row, error) { return nil, io.EOF }}
	in, err := openInput(ctx, path, request.Progress)
	if err != nil {
		return nil, err
	}
	table.closers = append(table.closers, in.file)
	if err := table.open(in, extension(path), request); err != nil {
		table.Close()
		return nil, err
	}
	if request.Widths != nil {
		return table, nil
	}
	return withPartitions(table, request.Folder), nil
}

func extension(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".gzip"))
}

var (
	jsonStart  = regexp.MustCompile(`^\s*(\[\s*(\{|\]|$)|\{\s*("|\}|$))`)
	jsonWithin = regexp.MustCompile(`^\s*[\[{]|\{\s*"`)
	markup     = regexp.MustCompile(`(?i)^\s*<(\?xml|!doctype|html)`)
)

func (t *Table) open(in *input, ext string, request Request) error {
	starts := func(magic string) bool { return bytes.HasPrefix(in.head, []byte(magic)) }
	switch {
	case len(in.head) == 0:
		return nil
	case starts("PAR1") && (ext == ".parquet" || bytes.ContainsAny(in.head, "\x00\x15")):
		return t.openParquet(in)
	case starts("PARE") && ext == ".parquet":
		return errEncrypted
	case starts("PK\x03\x04"):
		return t.openWorkbook(in, request)
	case starts("\xd0\xcf\x11\xe0"):
		return errors.New("this is an old .xls workbook, or one with a password; save it as plain .xlsx or CSV")
	case len(in.head) < 4 && (ext == ".parquet" || ext == ".xlsx") && !bytes.ContainsRune(in.head, '\n'):
		return cutShort("it ends within its first bytes")
	}
	text := &text{in: in}
	if request.Encoding != "" {
		var err error
		if text.declared, err = FindEncoding(request.Encoding); err != nil {
			return err
		}
	}
	w, err := text.window(true)
	if w == nil {
		return err
	}
	head := w.rest[:min(len(w.rest), headBytes)]
	namedJSON := ext == ".json" || ext == ".jsonl" || ext == ".ndjson"
	switch {
	case looksBinary(head) || markup.MatchString(head):
		return fmt.Errorf("the content is not CSV, JSON, JSON Lines, Parquet or xlsx, plain or gzipped; if it is text, %w", ErrEncoding)
	case err != nil:
		return err
	case jsonStart.MatchString(head) || namedJSON && jsonWithin.MatchString(head):
		return t.openJSON(text, w, ext == ".jsonl" || ext == ".ndjson", request)
	}
	return t.openDelimited(w, ext, request)
}

// looksBinary lets through the odd NUL or escape that text exports hold.
func looksBinary(head string) bool {
	controls := 0
	for i := range len(head) {
		if b := head[i]; b > 0 && b < '\t' && b != 1 || b > '\r' && b < 0x1a {
			controls++
		}
	}
	return controls > 2 && controls > len(head)/50 || strings.HasPrefix(head, "\x00") || strings.Count(head, "\x00") > max(1, len(head)/8)
}
