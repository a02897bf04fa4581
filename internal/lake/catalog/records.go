package catalog

import (
	"math"
	"time"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/lake/icemeta"
	"github.com/tarndata/tarn/internal/schema"
)

// alive is the position of death of what has not died.
const alive int64 = math.MaxInt64

// Snapshot is one state of a table. Paths are relative to the lake's root.
type Snapshot struct {
	UUID    string  `json:"-"`
	Born    int64   `json:"-"`
	Indexes []Index `json:"-"` // those that new data files get; they belong to the table, not to one snapshot

	// Scrubbed is the position at which rows last left the table's past. An earlier snapshot may have fewer than its Rows.
	Scrubbed int64 `json:"-"`

	Schema      *schema.Table `json:"schema"`
	SchemaID    int           `json:"schema_id"`
	FieldIDs    []int         `json:"field_ids"`
	LastFieldID int           `json:"last_field_id"`
	Folder      string        `json:"folder"`
	Sequence    int64         `json:"sequence"` // counts the changes of its files
	Version     int64         `json:"version"`  // counts changes of rows
	Rows        int64         `json:"rows"`
	UpdatedAt   time.Time     `json:"updated_at"`
	Writer      string        `json:"writer"`
	Metadata    string        `json:"metadata,omitempty"` // the Iceberg metadata file
	Location    string        `json:"location,omitempty"` // where Folder was when that was written
	Unfolded    int           `json:"unfolded,omitempty"` // commits since small files were last folded
	Hollow      bool          `json:"hollow,omitempty"`   // a large data file is mostly deleted rows
	Traces      bool          `json:"traces,omitempty"`   // a row or a field was ever removed, so its past may hold it
	// ListedFrom is the first snapshot that Metadata lists, and Outlived says that one of those has expired.
	ListedFrom int64 `json:"listed_from,omitempty"`
	Outlived   bool  `json:"outlived,omitempty"`
	Tail       Tail  `json:"tail,omitzero"`
}

// Tail measures the small commits after a snapshot's files: how many, their changes, and their size.
type Tail struct {
	Commits int   `json:"commits"`
	Rows    int64 `json:"rows"`
	Bytes   int64 `json:"bytes"`
}

// FlushedVersion is the version that the files hold.
func (s *Snapshot) FlushedVersion() int64 { return s.Version - int64(s.Tail.Commits) }

// Index names an index by field ids, in ascending order.
type Index struct {
	FieldIDs []int `json:"field_ids"`
	Ordered  bool  `json:"ordered,omitempty"`
	// Sorted has a direction for each field of an index that keeps whole keys in order.
	Sorted []change.Direction `json:"sorted,omitempty"`
}

// FileKind says what a file holds.
type FileKind string

// The kinds of file. A state table's deletes are only in the catalog, and have no file behind their path.
const (
	DataFile     FileKind = "data"
	DeleteFile   FileKind = "deletes"
	FeedFile     FileKind = "feed"
	ManifestFile FileKind = "manifest"
	MetadataFile FileKind = "metadata" // table metadata, or a manifest list
)

// File is one file of a table.
type File struct {
	Path string   `json:"-"`
	Kind FileKind `json:"kind"`
	datafile.Info
	Sequence int64             `json:"sequence,omitempty"`  // of the snapshot that added it
	SchemaID int               `json:"schema_id,omitempty"` // of that snapshot
	Manifest *icemeta.Manifest `json:"manifest,omitempty"`
	Summary  *icemeta.Summary  `json:"summary,omitempty"` // a manifest list's
	Deleted  []byte            `json:"-"`                 // a delete file's rows, as bitmaps
}

// CommitInfo describes one version of a table.
type CommitInfo struct {
	Version                    int64
	Time                       time.Time
	Step, Note                 string
	Inserted, Updated, Deleted int64
}

// FeedPart is a file that holds changes of one version: a feed file, a data file of inserted rows, or the log of a tail.
type FeedPart struct {
	Version int64  `json:"-"`
	Path    string `json:"path"`
	Log     bool   `json:"log,omitempty"`
	datafile.Info
}

// StepState is what a step remembers between runs.
type StepState struct {
	Revision int64
	Cursors  map[string]int64 // the version last read of each input, by Name.ID(); -1 once that input is dropped
	Values   map[string]string
}
