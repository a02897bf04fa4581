// Package connector is what the life cycle in package ingest asks of a CRM, a database, a table or a topic. It does no I/O.
//
//	first load, --full, ErrReload:  Describe, Snapshot, commit, Acknowledge
//	`tarn run`, or a poll:          Describe, CatchUp, commit, Acknowledge
//	`tarn serve`, if eligible:      one of those; then Follow, with a commit for each group of checkpoints
//
// Rows and their position are committed together or not at all. Changes apply in the order given, so the later one
// wins: a row after a deletion is an undelete, and a change that alters nothing leaves no trace.
package connector

import (
	"context"
	"errors"

	"github.com/tarndata/tarn/internal/schema"
)

// Source is one object or table. Making one does no I/O and reads no environment variable. Its methods are called one
// at a time; a stream that is followed has a second Source for that. Describe comes before any reading.
type Source interface {
	// Subject is the connector's name, a space and what is read, from the settings as written and without secrets.
	// When it changes, all is loaded again.
	Subject() string
	// Secrets lists the settings, as written, whose values must be hidden in errors, warnings and reasons.
	Secrets() []string

	// Describe asks the source what it holds. wanted names the fields that the stream reads, nil for all, and
	// may name some that do not exist. The Description lists the other fields too.
	Describe(ctx context.Context, wanted []string) (*Description, error)
	// Snapshot gives every row once, by Sink.Row. The object becomes equal to them. request.From is the last committed
	// position, if any. Reading on from the position returned must miss no change.
	Snapshot(ctx context.Context, request Request, sink Sink) (Position, error)
	// CatchUp gives what changed from request.From until now, and whatever sweep or refresh is due.
	CatchUp(ctx context.Context, request Request, sink Sink) (Position, error)
	// Follow gives changes after request.From as they happen, until ctx ends. However it returns, what it gave up to
	// its last checkpoint is committed, and a CatchUp comes before the next Follow. So it returns nil to ask for one:
	// when its position has expired, a sweep or a refresh is due, or the fields have changed.
	Follow(ctx context.Context, request Request, feed Feed) error
	// Close ends the connections. The Source may be used again, from Describe.
	Close()
}

// Holder is a Source that keeps something for the stream at the other end, such as a replication slot.
type Holder interface {
	// Acknowledge says that the position from a Snapshot or CatchUp is committed. It is lost in a crash.
	Acknowledge(ctx context.Context, position Position) error
	// Release removes what is kept for that owner, if anything. No Describe comes before it.
	Release(ctx context.Context, owner string) error
}

// Position is how far a source has been read, in the source's own words. It holds no secret. "" is nowhere.
type Position string

// Description is stored with the rows, so that a project compiles while its source is out of reach.
type Description struct {
	Fields []Field  `json:"fields"`
	Key    []string `json:"key"` // empty if the source has none; the stream must then name one
	// Modified names the field that the source polls by, if any. It is always among a Request's fields.
	Modified string `json:"modified,omitempty"`
	// Identity tells this org or database and object from any other. When it changes, all is loaded again.
	Identity string `json:"identity,omitempty"`
	// Obstacle says why the stream stays in batch, and the remedy. It is empty if the stream is eligible.
	Obstacle string `json:"obstacle,omitempty"`
	// Lists names the text fields that spell a list. A stream that declares no fields makes them lists.
	Lists []string `json:"lists,omitempty"`
	// Whole is set by a source that never calls Sink.Patch.
	Whole bool `json:"whole,omitempty"`
	// Loose is set by a source that does not keep keys from repeating. It calls Sink.Grows.
	Loose bool `json:"loose,omitempty"`
	// Log is set by a source that forgets, such as a topic. Its Snapshot gives changes, from the oldest that it has, and
	// they apply over the stored rows. Its fields are those of some records, so one that was once described stays.
	Log bool `json:"log,omitempty"`
	// Types has the types that some text fields are given by a stream that declares no fields.
	Types map[string]schema.Type `json:"types,omitempty"`
}

// Field is a column of the source, under the source's name for it. A new field or a changed type brings a Snapshot.
type Field struct {
	Name string      `json:"name"`
	Type schema.Type `json:"type"`
}

// Request says what to read.
type Request struct {
	// Fields are those of the Description that the stream reads. Every row has a value for each, in this order.
	Fields []Field
	Key    []int // positions in Fields
	From   Position
	// Eligible is set when the Description has no Obstacle, so that a Follow may come later.
	Eligible bool
	// Forced is set when a user has asked for this Snapshot.
	Forced bool
	// Owner is 24 letters and digits that stand for this stream in this copy of the project.
	Owner string
}

// Sink takes changes. Its methods block while it is full, and keep none of the slices. Return their errors.
// A value is nil, a Bad, or the schema.Value of its field's type; a Decimal may have any scale.
type Sink interface {
	// Row inserts or replaces a whole row.
	Row(values []schema.Value) error
	// Patch changes the present fields of a row. The key is always read. If there is no such row, it does nothing.
	Patch(values []schema.Value, present []bool) error
	// Delete takes the key's parts, in the order of Request.Key.
	Delete(key []schema.Value) error
	// Truncate deletes every row so far.
	Truncate() error
	// Sweep, in a CatchUp and at most once, deletes the stored rows that are neither listed through keep nor given by
	// Row in that CatchUp. It returns the listed keys that were not stored when the CatchUp began, or whose modified
	// value, unless nil, differs from the stored one; or ErrReload if they are very many. Its error must end the CatchUp.
	Sweep(list func(keep func(key []schema.Value, modified schema.Value) error) error) (differing [][]schema.Value, err error)
	// Grows says that the changes so far add at least that many rows, less those that they delete. If the object gains fewer, a key repeats.
	Grows(rows int64) error
	// Reject sets aside a record that is no row at all.
	Reject(record, reason string) error
	// Warn tells the user of something that stops nothing.
	Warn(text string)
}

// Feed is the Sink of a Follow.
type Feed interface {
	Sink
	// Checkpoint lets all that was given so far be committed, with that position. Call it once with request.From when
	// the subscription is open, and also when only the position moved. Where too much comes between two
	// checkpoints, the Follow is ended and a CatchUp reads it.
	Checkpoint(position Position) error
	// Committed is the last checkpoint that is safely stored, at first request.From. Any goroutine may call it.
	Committed() Position
}

// Bad stands for a value that its field's type cannot hold. The row goes to the rejects.
type Bad struct{ Text, Reason string }

// ErrReload is how CatchUp or Follow asks for a Snapshot. Wrap it with the cause.
var ErrReload = errors.New("everything must be read again")

// Ineligible is the error of a Follow that met an obstacle which Describe could not see. The stream polls, shows the
// reason, which includes the remedy, and tries again after each poll. A Snapshot that returns it is tried again
// as not eligible.
type Ineligible struct{ Reason string }

func (e *Ineligible) Error() string { return e.Reason }

// Mapper is a Source that knows how its object maps to the standard model.
type Mapper interface {
	Mappings(described *Description) []Mapping
}

// Mapping is one that `tarn add` offers. Fields pairs each field of the model object with the source's.
type Mapping struct {
	To     string
	Fields [][2]string
}
