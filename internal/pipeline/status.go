package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Freshness says how an object stands with its inputs.
type Freshness string

// The states. Undefined is an object that is stored, but that no definition writes.
const (
	Fresh     Freshness = "fresh"
	Stale     Freshness = "stale"
	NotBuilt  Freshness = "not built"
	Failing   Freshness = "failed"
	Held      Freshness = "held"
	Blocked   Freshness = "blocked"
	Undefined Freshness = "undefined"
)

// ObjectStatus is the state of one object, or of a step that only delivers.
type ObjectStatus struct {
	Name      string    `json:"name"`
	Object    string    `json:"object,omitempty"`
	Kind      step.Kind `json:"kind,omitempty"`
	State     Freshness `json:"state"`
	Detail    string    `json:"detail,omitempty"`
	Mode      Mode      `json:"mode,omitempty"` // of the last run that did work
	Schedule  string    `json:"schedule,omitempty"`
	Paused    bool      `json:"paused,omitempty"`
	Rows      int64     `json:"rows"`
	Version   int64     `json:"version"`
	UpdatedAt time.Time `json:"updated_at,omitzero"`
	Rejected  int64     `json:"rejected,omitempty"`
	Backlog   int64     `json:"backlog,omitempty"` // changes that wait to be delivered
	// Processing and Reason are those of a stream from a connector. The reason for batch includes the remedy.
	Processing Processing `json:"processing,omitempty"`
	Reason     string     `json:"reason,omitempty"`
	// Held goes with the state of that name, and Hold is the change that waits.
	Held bool       `json:"held,omitempty"`
	Hold *hold.Hold `json:"hold,omitempty"`
	// Late says why the step is late, if it is.
	Late   string        `json:"late,omitempty"`
	Checks []CheckResult `json:"checks,omitempty"`
	// ByClockOnly marks an object that is stale only because time has passed, in steps that a server runs when that matters.
	ByClockOnly bool `json:"-"`

	// unfed says which check of freshness has run out.
	unfed        string
	waitingSince time.Time
	lastWorked   bool // its last turn did not fail
}

// runsSearched is how far back Status looks for each step's last work.
const runsSearched = 200

// Status lists every object with its freshness.
func (p *Pipeline) Status(ctx context.Context) ([]ObjectStatus, error) {
	history, err := p.History(ctx, runsSearched)
	if err != nil {
		return nil, err
	}
	pauses, err := p.Paused(ctx)
	if err != nil {
		return nil, err
	}
	declared, _ := p.declare()
	statuses, stopped := []ObjectStatus{}, map[*node]bool{}
	err = p.foresee(ctx, p.everything(), false, func(view *lake.View, n *node, expected StepReport) (err error) {
		status := statusOf(n, expected, history)
		status.followStops(n, expected, stopped)
		if status.Paused = pauses.Holds(n.ID(), n.formerID); n.delivers() {
			status.Backlog, err = backlog(ctx, view, n)
		}
		if err == nil {
			err = p.addHealth(ctx, view, n, &status)
		}
		if n.connects() && err == nil {
			status.Processing, status.Reason, err = p.processingOf(ctx, view, n)
		}
		status.ByClockOnly = staleByClockOnly(n, status, expected, statuses)
		if rejects := view.Table(ingest.RejectsTable(n.Name)); rejects != nil && n.source != nil {
			status.Rejected = rejects.Rows
		}
		if len(n.Writes) == 0 {
			statuses = append(statuses, status)
		}
		for _, name := range n.Writes {
			statuses = append(statuses, status.of(name, view.Table(name)))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	err = p.withRenamedView(ctx, func(view *lake.View) error {
		for _, table := range view.Tables() {
			name := table.Schema.Name
			if name.Layer != schema.State && writerOf(declared, name) == nil {
				orphan := ObjectStatus{Name: name.Object, State: Undefined, Detail: "no definition writes it; `tarn drop` removes it"}
				if state, err := view.Step(ctx, table.Writer); err == nil && !p.IsBranch() && ingest.HoldsSlot(state.Values) {
					orphan.Detail = "PostgreSQL keeps its log for this stream's slot until `tarn drop`"
				}
				statuses = append(statuses, orphan.of(name, table))
			}
		}
		return nil
	})
	return statuses, err
}

// addHealth adds the step's checks, and whether it is late.
func (p *Pipeline) addHealth(ctx context.Context, view *lake.View, n *node, status *ObjectStatus) (err error) {
	now := p.options.Now()
	if status.Checks, status.unfed, err = n.checkResults(ctx, view, status.Hold, now); err != nil {
		return err
	}
	if status.State == Stale && !n.inBranch && !status.Paused && !n.Schedule.IsManual() {
		status.waitingSince, err = n.waitingSince(ctx, view, status.Backlog)
	}
	if err == nil {
		err = n.noteRefusals(ctx, view, status)
	}
	status.Late = status.lateness(now, patienceOf(p.Project.Alerts...))
	return err
}

func writerOf(nodes []*node, name schema.Name) *node {
	for _, n := range nodes {
		if slices.ContainsFunc(n.Writes, func(written schema.Name) bool { return written.ID() == name.ID() }) {
			return n
		}
	}
	return nil
}

func statusOf(n *node, expected StepReport, history []PastRun) ObjectStatus {
	status := ObjectStatus{Name: n.Name, Kind: n.Kind, State: Fresh, Schedule: n.Schedule.Schedule}
	if status.Schedule == "" {
		status.Schedule = project.OnChange
	}
	var last *StepReport
	for _, run := range history {
		for _, report := range run.Steps {
			if step.ID(report.Kind, report.Name) != n.ID() || report.Mode == Skipped && report.Cause != step.SourceUnchanged {
				continue
			}
			if last == nil {
				last = &report
			}
			if status.Mode == "" && report.Worked() {
				status.Mode = report.Mode
			}
		}
	}
	switch status.lastWorked = last != nil && last.Mode != Failed; {
	case expected.Held:
		status.State, status.Detail, status.Held, status.Hold = Held, expected.Reason, true, expected.Hold
	case expected.Mode == Failed:
		status.State, status.Detail = Failing, expected.Reason
	case expected.Blocked:
		status.State, status.Detail = Blocked, expected.Reason
	case (expected.Worked() || n.connects()) && last != nil && last.Mode == Failed && !last.Held:
		status.State, status.Detail = Failing, last.Reason
	case expected.Worked():
		status.State, status.Detail = Stale, staleness(n, expected)
	}
	return status
}

// followStops blocks a stale step below one whose last turn failed. A plan expects that one to work, and so to change its object.
func (s *ObjectStatus) followStops(n *node, expected StepReport, stopped map[*node]bool) {
	holdsBack := func(above *node) bool {
		return stopped[above] && (awaitsInput(n, expected) || !above.Schedule.IsCron() && !above.Schedule.IsManual())
	}
	if at := slices.IndexFunc(n.upstream, holdsBack); at >= 0 && s.State == Stale {
		s.State, s.Detail = Blocked, "blocked by "+n.upstream[at].label()
	}
	stopped[n] = s.State == Failing || s.State == Blocked
}

func staleByClockOnly(n *node, status ObjectStatus, expected StepReport, earlier []ObjectStatus) bool {
	if status.State != Stale || status.Paused || status.Schedule != project.OnChange {
		return false
	}
	holdsBack := func(input ObjectStatus) bool {
		return input.State != Fresh && !input.ByClockOnly && n.reads(schema.ParseName(input.Object))
	}
	readsClocked := func(input ObjectStatus) bool { return input.ByClockOnly && n.reads(schema.ParseName(input.Object)) }
	return !slices.ContainsFunc(earlier, holdsBack) &&
		(expected.Mode == Incremental && expected.Cause == step.ClockMoved || awaitsInput(n, expected) && slices.ContainsFunc(earlier, readsClocked))
}

// awaitsInput reports whether a step has only changes to come, from files that have not been read.
func awaitsInput(n *node, expected StepReport) bool {
	return n.source == nil && expected.Mode == Incremental && expected.RowsRead == 0 && expected.Cause != step.ClockMoved
}

func staleness(n *node, expected StepReport) string {
	if awaitsInput(n, expected) {
		return "an input is stale"
	}
	return expected.Reason
}

func (s ObjectStatus) of(name schema.Name, table *lake.Table) ObjectStatus {
	s.Object = name.String()
	s.Checks = slices.DeleteFunc(slices.Clone(s.Checks), func(c CheckResult) bool { return c.Object != s.Object })
	switch {
	case table != nil:
		s.Rows, s.Version, s.UpdatedAt = table.Rows, table.Version, table.UpdatedAt.UTC()
	case s.State == Stale || s.State == Fresh:
		s.State, s.Detail = NotBuilt, ""
	}
	return s
}
