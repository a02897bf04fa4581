// Package step is what the pipeline asks of anything that derives objects from other objects.
package step

import (
	"context"
	"time"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/schema"
)

// Operator keeps some objects equal to a function of others. It stages writes and never commits them.
type Operator interface {
	Inputs() []Input
	Outputs() []*schema.Table
	// Fingerprint changes exactly when stored results must be rebuilt.
	Fingerprint() string
	// Clock says what a move of the time alone means for the outputs.
	Clock(before, now time.Time) ClockEffect
	// Rebuild computes from the whole inputs. It stages every table that the step keeps, changed or not:
	// the step's other State tables are dropped.
	Rebuild(ctx context.Context, env *Env) (*Outcome, error)
	// Advance applies what changed in the inputs after the cursors, and the move of the clock.
	Advance(ctx context.Context, env *Env) (*Outcome, error)
	// Verify recomputes the outputs without stored state, and lists those that differ.
	Verify(ctx context.Context, env *Env) ([]Difference, error)
}

// Input is what an operator reads of one object.
type Input struct {
	Table   *schema.Table
	Fields  []string
	Indexes []lake.Index
}

// ClockEffect is what a move of the time asks for. The zero value asks for nothing.
type ClockEffect struct {
	Moved   bool
	Rebuild string // why the move cannot be applied incrementally, if it cannot
}

// Env is what one run of an operator works with.
type Env struct {
	Lake    *lake.Lake
	View    *lake.View // holds the step's outputs and State tables
	Session engine.Session
	// Cluster, if set, computes a rebuild instead of the Session.
	Cluster Cluster
	// Inputs holds the version of each input to compute from, by Name.ID.
	Inputs map[string]*lake.Table
	// State is what the step last committed: the cursors, and the values that it set.
	State       lake.StepState
	Before, Now time.Time
	// Forced is set when the user asked for this rebuild with --full.
	Forced bool
	// Gate judges a change that looks like an accident.
	Gate hold.Gate
	// Indexes lists the indexes that readers want of each object, by Name.ID.
	Indexes  map[string][]lake.Index
	Progress func(rows int64)
	Groups   GroupLimits
	// Memory is how many bytes the operator may hold outside the engine.
	Memory int64
}

// Input is the pinned version of an input.
func (e *Env) Input(name schema.Name) *lake.Table { return e.Inputs[name.ID()] }

// Outcome is a step's work, ready for one commit.
type Outcome struct {
	Writes []*lake.Staged
	// Drops lists tables that Writes create anew.
	Drops    []schema.Name
	Set      map[string]string // values to find in Env.State next time; keys that start with "step." are taken
	RowsRead int64
	Warnings []string
}

// Difference is how a stored object differs from its recomputation.
type Difference struct {
	Object  string `json:"object"`
	Missing int64  `json:"missing"` // rows that should be stored and are not
	Extra   int64  `json:"extra"`   // rows that are stored and should not be
	// Examples describes a few of those rows.
	Examples []string `json:"examples"`
}

// Waker is an Operator that knows when the time alone next changes its outputs. Any other that reads the clock
// is run after each midnight.
type Waker interface {
	// NextWake is the first moment after env.Before at which the outputs may differ, given unchanged inputs.
	// If that is far past env.Now, it may be an earlier moment past env.Now, at which to ask again.
	NextWake(ctx context.Context, env *Env) (time.Time, error)
}

// NextMidnight is the start of the next UTC day.
func NextMidnight(after time.Time) time.Time {
	const day = 24 * time.Hour
	return after.UTC().Truncate(day).Add(day)
}
