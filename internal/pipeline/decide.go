package pipeline

import (
	"fmt"
	"strings"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
)

// Mode is how a step ran, or would run.
type Mode string

// The modes. A step is Skipped when it has nothing to do, or is blocked.
const (
	Full        Mode = "full"
	Incremental Mode = "incremental"
	Skipped     Mode = "skipped"
	Failed      Mode = "failed"
)

// leastRowsToRebuild is the least change for which a rebuild is chosen for its cost.
const leastRowsToRebuild = 1000

// The cost of a row, where scanning one of an input costs 1, as measured by `tarnbench crossover`.
const (
	storedRowCost  = 10 // a rebuild computes it again, and compares it with what is stored
	changedRowCost = 70 // following a change finds, pairs and nets its old and new rows at each operator
	smallRowCost   = 25 // the same, for a change that stays in memory
)

// situation is everything that decides what a derived step does.
type situation struct {
	refresh string
	forced  bool
	// outdated is the rebuild that is due because the stored result cannot be built upon, or nil.
	outdated  *decision
	inputs    []inputChange
	clock     step.ClockEffect
	rereading rereading
	// stored counts the rows of the step's outputs and state.
	stored int64
}

type inputChange struct {
	name          string
	rows, changed int64
	moved         bool // it has versions past the cursor
	feedGone      bool
}

type decision struct {
	mode   Mode
	cause  step.Cause
	reason string
}

func (s situation) totals() (rows, changed int64) {
	for _, input := range s.inputs {
		rows, changed = rows+input.rows, changed+input.changed
	}
	return rows, changed
}

func decide(s situation) decision {
	switch {
	case s.outdated != nil:
		return *s.outdated
	case s.forced:
		return decision{Full, step.Forced, "asked for with --full"}
	}
	var changes []string
	cause, obstacle := step.ClockMoved, decision{Full, step.ClockMoved, s.clock.Rebuild}
	for _, input := range s.inputs {
		if input.feedGone {
			obstacle = decision{Full, step.FeedGone, fmt.Sprintf("the changes to %s since the last run are no longer kept", input.name)}
		}
		if input.moved {
			cause, changes = step.InputChanged, append(changes, fmt.Sprintf("%s changed in %s", render.Counted(input.changed, "row"), input.name))
		}
	}
	if s.clock.Moved {
		changes = append(changes, "the clock moved")
	}
	reason := strings.Join(changes, ", ")
	rows, changed := s.totals()
	switch {
	case len(changes) == 0:
		return unchanged
	case obstacle.reason != "" && s.refresh == project.Incremental:
		return decision{Failed, obstacle.cause,
			fmt.Sprintf("it has refresh: incremental, but must be rebuilt, because %s; run it with --full, or set refresh: auto", obstacle.reason)}
	case obstacle.reason != "":
		return obstacle
	case s.rereading.scan != "" && s.refresh == project.Incremental:
		return decision{Failed, cause, fmt.Sprintf("it has refresh: incremental, but %s. Or run it with --full, or set refresh: auto", s.rereading.scan)}
	case s.refresh == project.Full:
		return decision{Full, step.AlwaysFull, reason + ", and it has refresh: full"}
	case s.refresh != project.Incremental && changed >= leastRowsToRebuild && costOfChange(changed) > rows+s.stored*storedRowCost:
		return decision{Full, step.RebuildCheaper, reason + ", so a rebuild is cheaper"}
	}
	return decision{Incremental, cause, reason}
}

var unchanged = decision{mode: Skipped, reason: "nothing changed"}

func (s situation) edited() bool {
	return s.outdated != nil && s.outdated.cause == step.DefinitionChanged
}

func costOfChange(rows int64) int64 {
	if rows <= int64(change.DefaultLimit)/2 { // old and new rows
		return rows * smallRowCost
	}
	return rows * changedRowCost
}
