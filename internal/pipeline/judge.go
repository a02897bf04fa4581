package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarndata/tarn/internal/define/check"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// A step's checks are judged between computing its change and committing it. Their offending rows go into the same commit.

// checksKey holds the checkStates of a step, by the checks' ids.
const checksKey = "step.checks"

// checkState is what a check has last seen.
type checkState struct {
	Fingerprint string               `json:"fingerprint"`
	Time        time.Time            `json:"time"`
	Inputs      map[string]inputMark `json:"inputs,omitempty"`
	Failed      bool                 `json:"failed,omitempty"`
	Rows        int64                `json:"rows,omitempty"`
	// Fed is when the step last took in new data.
	Fed time.Time `json:"fed,omitzero"`
}

type inputMark struct {
	Identity string `json:"identity"`
	Version  int64  `json:"version"`
}

func checkStates(state lake.StepState) map[string]checkState {
	states := map[string]checkState{}
	_ = json.Unmarshal([]byte(state.Values[checksKey]), &states) // with none, every check is new
	return states
}

// checkRun is one check's turn.
type checkRun struct {
	*check.Check
	before, after checkState
	// write is the change of its object, or nil.
	write   *lake.Staged
	object  *lake.Table
	env     *step.Env
	outcome step.Outcome
	// offends is set when the change adds to a failure.
	offends bool
	effect  string
	warning string
	// sum is of the hashes of the rows that have begun to offend.
	sum uint64
}

func (c *checkRun) isNew() bool { return c.before.Fingerprint != c.Fingerprint() }

// dueChecks lists the checks that have something to see: the writes, a change of another object, or an edit.
func (a *attempt) dueChecks(ctx context.Context, view *lake.View, state lake.StepState, writes []*lake.Staged) (due []*checkRun, err error) {
	staged, tables := map[string]*lake.Staged{}, map[string]*lake.Table{}
	for _, write := range writes {
		if write != nil && write.Name.Layer != schema.State {
			if tables[write.Name.ID()], err = view.After(ctx, write); err != nil {
				return nil, err
			}
			staged[write.Name.ID()] = write
		}
	}
	tableOf := func(name schema.Name) *lake.Table {
		if table := tables[name.ID()]; table != nil {
			return table
		}
		return view.Table(name)
	}
	states := checkStates(state)
	for _, compiled := range a.checks {
		c := &checkRun{Check: compiled, before: states[compiled.ID()], write: staged[compiled.Table.Name.ID()], object: tableOf(compiled.Table.Name)}
		if c.object == nil || a.unjudged && c.isNew() { // a new check waits for a turn in which it can hold
			continue
		}
		c.after = checkState{Fingerprint: c.Fingerprint(), Time: a.now, Inputs: map[string]inputMark{}, Fed: c.before.Fed}
		c.env = &step.Env{Lake: a.lake, View: view, Inputs: map[string]*lake.Table{}, Before: c.before.Time, Now: a.now, Groups: a.options.Groups, Memory: a.stepMemory()}
		moved := false
		for _, input := range c.Inputs() {
			id, table := input.Table.Name.ID(), tableOf(input.Table.Name)
			if !provides(table, input) {
				return nil, fmt.Errorf("the check %q %w for %s to run", c.Name, errNotYet, a.graph.writers[id].label())
			}
			c.env.Inputs[id], c.after.Inputs[id] = table, inputMark{identityOf(table, input), table.Version}
			moved = moved || c.after.Inputs[id] != c.before.Inputs[id]
		}
		ticked := c.Program != nil && a.desk != nil && c.Program.Clock(c.before.Time, a.now).Moved
		if c.isNew() || moved || ticked || c.Program == nil && c.write != nil {
			due = append(due, c)
		}
	}
	return due, nil
}

// judge adds the checks' work to a commit, or gives the hold that stops it.
func (a *attempt) judge(ctx context.Context, commit *lake.Commit) error {
	if len(a.checks) == 0 || a.scratch {
		return nil
	}
	return a.withLatestView(ctx, func(view *lake.View) error {
		state, err := view.Step(ctx, a.ID())
		if err != nil {
			return err
		}
		due, err := a.dueChecks(ctx, view, state, commit.Writes)
		if err != nil || len(due) == 0 {
			return err
		}
		var group errgroup.Group
		group.SetLimit(checksAtOnce)
		for _, c := range due {
			group.Go(func() error { return a.runCheck(ctx, c) })
		}
		err = group.Wait()
		if a.addChecks(view, state, due, commit); err != nil {
			return err
		}
		return a.verdict(due)
	})
}

const checksAtOnce = 4

func (a *attempt) runCheck(ctx context.Context, c *checkRun) error {
	if c.Program == nil {
		a.measure(c)
		return nil
	}
	err := a.withSession(func(session engine.Session) error {
		c.env.Session = session
		return a.maintainCheck(ctx, c)
	})
	if err != nil && c.OnFail == project.Warn && ctx.Err() == nil {
		c.after, c.warning = checkState{Failed: true}, fmt.Sprintf("the check %q could not be run: %v", c.Name, err)
		return nil
	} else if err != nil {
		return fmt.Errorf("the check %q: %w", c.Name, err)
	}
	return nil
}

// measure judges a check of size, and notes the time for one of freshness. A first load has nothing to compare with.
func (a *attempt) measure(c *checkRun) {
	if c.write != nil && !a.unjudged && a.report.Cause != step.ClockMoved {
		c.after.Fed = a.now
	} else if c.after.Fed.IsZero() {
		c.after.Fed = c.object.UpdatedAt
	}
	if c.write == nil || a.unjudged || c.write.Base() == nil || c.write.Base().Version == 0 {
		return
	}
	base, added, removed := c.write.Base(), c.write.Inserted, c.write.Deleted
	if !slices.Equal(base.Schema.Key, c.Table.Key) || c.write.RetypesKey() { // every row leaves, and comes back under its new key
		added, removed = max(0, added-removed), max(0, removed-added)
	}
	exceeds := func(verb string, rows int64, limit project.Limit) {
		if limit != "" && !limit.Allows(rows, base.Rows) {
			c.offends, c.after.Failed, c.after.Rows = true, true, rows
			c.effect = fmt.Sprintf("the check %q fails: this change of %s %s %s, where it has %s and the limit is %s",
				c.Name, c.Table.Name, verb, render.Counted(rows, "row"), render.Count(base.Rows), limit)
		}
	}
	exceeds("adds", added, c.MaxAdded)
	exceeds("removes", removed, c.MaxRemoved)
}

// maintainCheck brings the offending rows up to date. Those that were let through before do not stop a later change.
func (a *attempt) maintainCheck(ctx context.Context, c *checkRun) error {
	compute, follows := c.Program.Rebuild, c.canFollow(ctx)
	if follows {
		compute = c.Program.Advance
	} else if err := c.buildIndexes(ctx); err != nil {
		return err
	}
	outcome, err := compute(ctx, c.env)
	if follows && c.Program.RebuildMayPass(err) {
		outcome, err = c.Program.Rebuild(ctx, c.env)
	}
	if err != nil {
		return err
	}
	c.outcome = *outcome
	offending, grew := c.env.View.Table(c.Offending()), false
	if at := slices.IndexFunc(outcome.Writes, func(write *lake.Staged) bool { return write.Name == c.Offending() }); at >= 0 {
		if offending, err = c.env.View.After(ctx, outcome.Writes[at]); err != nil {
			return err
		}
		grew = outcome.Writes[at].Inserted+outcome.Writes[at].Updated > 0
	}
	c.after.Rows, c.after.Failed = offending.Rows, !c.Tolerates(offending.Rows, c.object.Rows)
	if c.offends = c.after.Failed && (grew || c.isNew()) && !a.unjudged; !c.offends {
		return nil
	}
	c.effect = fmt.Sprintf("the check %q fails for %s of %s", c.Name, render.Counted(offending.Rows, "row"), c.Table.Name)
	if c.Tolerate != "" {
		c.effect += fmt.Sprintf(", and tolerates %s", c.Tolerate)
	}
	if !c.holds() {
		return nil
	}
	return c.describe(ctx, offending)
}

// holds is false where setting rows aside has done all that it can: for stored rows, and when another object changed.
func (c *checkRun) holds() bool {
	return c.OnFail == project.Hold || c.OnFail == project.SetAside && !c.isNew() && len(c.Inputs()) == 1 && c.write != nil
}

// canFollow reports whether the stored offending rows can be built upon, and if so sets the cursors.
func (c *checkRun) canFollow(ctx context.Context) bool {
	if c.isNew() || c.env.View.Table(c.Offending()) == nil || c.Program.Clock(c.env.Before, c.env.Now).Rebuild != "" {
		return false
	}
	c.env.State.Cursors = map[string]int64{}
	s := situation{}
	for id, table := range c.env.Inputs {
		last := c.before.Inputs[id]
		stored := c.env.View.Table(table.Schema.Name)
		changed, err := table.FeedRows(ctx, last.Version)
		if err != nil || last.Identity != c.after.Inputs[id].Identity || stored != table && (stored == nil || stored.Version != last.Version) {
			return false
		}
		c.env.State.Cursors[id] = last.Version
		s.inputs = append(s.inputs, inputChange{rows: table.Rows, changed: changed, moved: changed > 0})
	}
	for _, table := range c.env.View.Tables() {
		if c.Owns(table.Schema.Name) {
			s.stored += table.Rows
		}
	}
	return decide(s).mode != Full
}

// buildIndexes covers the committed tables. One that is being written gets its indexes as it is.
func (c *checkRun) buildIndexes(ctx context.Context) error {
	for _, input := range c.Inputs() {
		if table := c.env.Input(input.Table.Name); table == c.env.View.Table(input.Table.Name) {
			if err := c.env.Lake.EnsureIndexes(ctx, table, input.Indexes); err != nil {
				return err
			}
		}
	}
	return nil
}

// addChecks puts the checks' tables and states in the commit, and their results in the report.
func (a *attempt) addChecks(view *lake.View, state lake.StepState, due []*checkRun, commit *lake.Commit) {
	before, states := checkStates(state), map[string]checkState{}
	for _, c := range a.checks {
		if last, ran := before[c.ID()]; ran {
			states[c.ID()] = last
		}
	}
	var names []string
	for _, c := range due {
		states[c.ID()], names = c.after, append(names, fmt.Sprintf("%q", c.Name))
		commit.Writes = append(commit.Writes, c.outcome.Writes...)
		a.report.RowsRead += c.outcome.RowsRead
		if c.Fresh == 0 {
			a.report.Checks = append(slices.DeleteFunc(a.report.Checks, func(r CheckResult) bool { return r.Name == c.Name }), resultOf(c.Check, c.after))
		}
	}
	for _, name := range stateTablesOf(view, a.ID()) {
		written := slices.ContainsFunc(commit.Writes, func(write *lake.Staged) bool { return write != nil && write.Name.ID() == name.ID() })
		owned := slices.ContainsFunc(a.checks, func(c *check.Check) bool { return c.Owns(name) })
		edited := slices.ContainsFunc(due, func(c *checkRun) bool { return c.Owns(name) && c.isNew() })
		if check.IsState(name) && !written && (!owned || edited) {
			commit.Drops = append(commit.Drops, name)
		}
	}
	encoded, _ := json.Marshal(states) // plain data always encodes
	commit.Set = withValue(commit.Set, checksKey, string(encoded))
	if !a.report.Worked() {
		a.report.Mode, a.report.Reason = Incremental, "checked the stored rows: "+strings.Join(names, ", ")
	}
}

func withValue(values map[string]string, key, value string) map[string]string {
	if values == nil {
		values = map[string]string{}
	}
	values[key] = value
	return values
}

// verdict shows the gate one hold for all the checks that stop the change, and warns of the others.
func (a *attempt) verdict(due []*checkRun) error {
	h := &hold.Hold{Code: hold.CheckFailed, Remedy: "mend the data, or edit the check"}
	var effects []string
	for _, c := range due {
		switch {
		case c.warning != "":
			a.report.Warnings = append(a.report.Warnings, c.warning)
		case !c.offends:
		case c.holds():
			effects, h.Rows = append(effects, c.effect), h.Rows+c.after.Rows
			h.Change = hold.Identify(h.Change, c.Fingerprint(), c.effect, c.digest())
			h.Checks = append(h.Checks, hold.Failure{Check: c.Name, Rows: c.after.Rows})
		case c.Program != nil:
			a.report.Warnings = append(a.report.Warnings, fmt.Sprintf("%s; `tarn offending %q` lists them", c.effect, c.Name))
		default:
			a.report.Warnings = append(a.report.Warnings, c.effect)
		}
	}
	if len(effects) == 0 {
		return nil
	}
	h.Effect = strings.Join(effects, "; and ")
	return a.gate.Check(h)
}

// recheck gives the checks a turn in which their step has nothing to commit.
func (a *attempt) recheck(ctx context.Context) error {
	if len(a.checks) == 0 || a.committed || a.report.Blocked || a.report.Mode == Failed {
		return nil
	}
	return a.withView(ctx, func(view *lake.View) error {
		state, err := view.Step(ctx, a.ID())
		if err != nil {
			return err
		}
		due, err := a.dueChecks(ctx, view, state, nil)
		if err != nil || len(due) == 0 {
			return err
		}
		return a.commit(ctx, lake.Commit{Revision: state.Revision, Note: a.note}, a.Delivery == nil && a.Audit == nil)
	})
}

// foreseeChecks says in the report when only the checks have work.
func (a *attempt) foreseeChecks(ctx context.Context, view *lake.View) error {
	if len(a.checks) == 0 || a.report.Mode != Skipped || a.report.Blocked {
		return nil
	}
	state, err := view.Step(ctx, a.ID())
	if err != nil {
		return err
	}
	due, err := a.dueChecks(ctx, view, state, nil)
	if errors.Is(err, errNotYet) { // what it waits for runs first
		return nil
	}
	if len(due) > 0 {
		a.report.Mode, a.report.Reason, a.onlyChecks = Incremental, fmt.Sprintf("the check %q has stored rows to judge", due[0].Name), true
	}
	return err
}

// checksCause changes with the checks, and with the other objects that they read.
func (n *node) checksCause(view *lake.View) (parts []any) {
	for _, c := range n.checks {
		parts = append(parts, c.Fingerprint())
	}
	for _, input := range n.checkedAgainst() {
		if table := view.Table(input.Table.Name); table != nil {
			parts = append(parts, table.UUID, table.Version)
		}
	}
	return parts
}
