package pipeline

import (
	"encoding/json"
	"slices"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// StepReport is what one step did, or would do.
type StepReport struct {
	Name     string     `json:"name"`
	Kind     step.Kind  `json:"kind"`
	Mode     Mode       `json:"mode"`
	Reason   string     `json:"reason"`
	Cause    step.Cause `json:"cause,omitempty" enum:"first_build,definition_changed,forced,refresh_full,rebuild_cheaper,feed_gone,replaced,input_changed,clock_moved,source_unchanged"`
	Engine   string     `json:"engine"`
	RowsRead int64      `json:"rows_read"`
	Inserted int64      `json:"inserted"`
	Updated  int64      `json:"updated"`
	Deleted  int64      `json:"deleted"`
	Rejected int64      `json:"rejected"`
	Seconds  float64    `json:"seconds"`
	// InputRows is the size of everything that the step reads, changed or not.
	InputRows int64 `json:"input_rows,omitempty"`
	// Delivered counts the rows or events sent out of Tarn.
	Delivered int64 `json:"delivered,omitempty"`
	Streaming bool  `json:"streaming,omitempty"`
	// Blocked marks a step that was skipped although it may have work to do.
	Blocked  bool     `json:"blocked,omitempty"`
	Canceled bool     `json:"canceled,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Held marks a step that failed because its change looks like an accident, and Hold is that change.
	Held bool       `json:"held,omitempty"`
	Hold *hold.Hold `json:"hold,omitempty"`
	// Checks has the results of those that had something to judge.
	Checks []CheckResult `json:"checks,omitempty"`
	// Accepted lists the held changes that this run let through.
	Accepted []hold.Hold `json:"accepted,omitempty"`
}

// Changed is the number of rows written.
func (s StepReport) Changed() int64 { return s.Inserted + s.Updated + s.Deleted }

// Worked reports whether the step ran to its end.
func (s StepReport) Worked() bool { return s.Mode == Full || s.Mode == Incremental }

func (s *StepReport) follow(d decision) { s.Mode, s.Cause, s.Reason = d.mode, d.cause, d.reason }

func (s *StepReport) count(writes []*lake.Staged) {
	for _, write := range writes {
		if write.Name.Layer != schema.State {
			s.Inserted, s.Updated, s.Deleted = s.Inserted+write.Inserted, s.Updated+write.Updated, s.Deleted+write.Deleted
		}
	}
}

func (s StepReport) encode() json.RawMessage {
	encoded, _ := json.Marshal(s) // plain data always encodes
	return encoded
}

// RunReport has a step for every definition considered.
type RunReport struct {
	Steps    []StepReport `json:"steps"`
	Warnings []string     `json:"warnings,omitempty"`
	// Unflushed is set when other engines cannot see all that is committed. A warning says why.
	Unflushed bool `json:"unflushed,omitempty"`
}

// Failed reports whether any step did, or the flush.
func (r *RunReport) Failed() bool {
	return r.Unflushed || slices.ContainsFunc(r.Steps, func(s StepReport) bool { return s.Mode == Failed })
}

// Rejected is the number of rows that streams set aside.
func (r *RunReport) Rejected() (rows int64) {
	for _, s := range r.Steps {
		rows += s.Rejected
	}
	return rows
}
