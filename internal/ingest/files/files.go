// Package files reads tables from files as people save them, and gives typed rows.
//
// Package source finds a file's format and cuts it into cells; package spelling reads one number, time or boolean.
// This package matches columns to fields, settles what a file leaves ambiguous, and accounts for every row.
package files

import (
	"github.com/tarndata/tarn/internal/schema"
)

// Options override what is detected. The zero value detects everything.
type Options struct {
	Delimiter string   // one character, or tab, comma, semicolon, pipe or space
	Encoding  string   // such as utf-8, utf-16 or windows-1252
	Decimal   string   // the decimal mark: "." or ","
	Sheet     string   // a workbook's sheet, by name or by number from 1
	Records   string   // the dotted path of the JSON array that holds the rows
	SkipRows  *int     // lines above the header
	Nulls     []string // further spellings of null
	// Folder is where one file is, with forward slashes. Its name=value parts are columns.
	Folder string `json:"-"`
}

// Column is a field to fill from a file. Several may share one Source.
type Column struct {
	Source   string // the header to match, ignoring case and spaces, or a dotted path into nested values
	Name     string // for messages
	Type     schema.Type
	Format   string // dates and datetimes: a Java-style pattern
	Timezone string // of times that name none; UTC if empty
	Required bool   // the file must have it, and a null makes the row bad
}

// Record is one row of a file. It and its slices are reused for the next row.
// Texts share memory with a block of the file: clone the ones that are kept for long.
type Record struct {
	Line    int64      // the physical line where the row starts; in Parquet, the row's number
	Values  schema.Row // one per Column; a bad record still has those that could be read
	Present []bool     // whether the row mentions each column, even as null
	Bad     *Reject
}

// Reject says why a row is bad. Field and Value are empty when the fault is in the row's shape.
type Reject struct{ Field, Value, Reason, Record string }

// Summary accounts for a file.
type Summary struct {
	Rows       int64    // records emitted, bad ones included
	Rejected   int64    // the bad ones
	NewColumns []string // in the file, and read by no Column
	// HasHeader is set when the file names its columns once, for all its rows.
	HasHeader      bool
	MissingColumns []string // names of the Columns that the file lacks
	Warnings       []string
}

// Inferred is a definition that would read a file.
type Inferred struct {
	Options       // those given, and where the records are; the rest is detected in each file
	Columns       []Column
	KeyCandidates []string // names of columns with no null and no repeat
	Rows          int64
	Notes         []string
	// UnclearDates has, by name, the columns that stay text only because the day or the month may come first.
	UnclearDates map[string]UnclearDate
}

// UnclearDate is the two ways to read a column of dates or times.
type UnclearDate struct {
	Type       schema.Type `json:"type"`
	DayFirst   string      `json:"day_first"`
	MonthFirst string      `json:"month_first"`
	// Note is the one among the Notes that says so.
	Note string `json:"-"`
}
