// Package engine is what the rest of Tarn asks of whatever runs its plans. It links no engine.
package engine

import (
	"context"
	"errors"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// Session runs one step's plans, one at a time, and holds their results until it is closed.
type Session interface {
	// Materialize runs a plan once and holds its rows, in the same columns: as a set if they are few.
	Materialize(ctx context.Context, n plan.Node) (*plan.Temp, error)
	// Drop frees held rows before the session ends.
	Drop(ctx context.Context, temp *plan.Temp) error
	// Each passes a plan's rows to visit, which must copy a row to keep it and must not use the session, except to add
	// to a Loader. Rows are streamed, so a plan may fail after some were visited.
	Each(ctx context.Context, n plan.Node, visit func(schema.Row) error) error
	// EachBatch is Each for bulk rows, in no order. take may change a batch but not keep it, and must not use the session.
	EachBatch(ctx context.Context, n plan.Node, take func(column.Batch) error) error
	// Collect returns all the rows of a plan that is known to be small.
	Collect(ctx context.Context, n plan.Node) ([]schema.Row, error)
	Count(ctx context.Context, n plan.Node) (int64, error)
	// Load and LoadBatches hold the rows that fill adds.
	Load(ctx context.Context, columns []*plan.Column, fill func(add func(schema.Row) error) error) (*plan.Temp, error)
	LoadBatches(ctx context.Context, columns []*plan.Column, fill func(add func(column.Batch) error) error) (*plan.Temp, error)
	// NewLoader is for rows that come to several places at once. Finish must follow, even after an error from Add.
	NewLoader(ctx context.Context, columns []*plan.Column) (Loader, error)
	// WriteParquet writes a plan's rows to a local file, unsynced, under the columns' names and, if given, field ids.
	WriteParquet(ctx context.Context, n plan.Node, path string, fieldIDs []int) (rows int64, err error)
}

// Loader holds rows from Go.
type Loader interface {
	// Add copies one row in. A row with a value that does not fit its column is left out, with an error.
	Add(row schema.Row) error
	// Finish makes the rows readable. Calling it again does no harm.
	Finish() (*plan.Temp, error)
}

// ErrOutOfMemory matches the failure of work that could neither fit nor spill.
var ErrOutOfMemory = errors.New("out of memory")

// ValueError is a failure that the data causes, such as an overflow or a cast of text that is no number.
type ValueError struct {
	Place  string // such as "field total"; empty if it was not found
	Reason string
}

func (e *ValueError) Error() string {
	if e.Place == "" {
		return e.Reason
	}
	return e.Place + ": " + e.Reason
}
