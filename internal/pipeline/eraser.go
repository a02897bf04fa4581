package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/activate"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/check"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/erase"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

const (
	// erasureNote is kept with each version that an erasure makes.
	erasureNote = "erasure"
	// erasedKey is set for a step whose rows an erasure has deleted behind its back, so that it must be rebuilt.
	erasedKey = "step.erased"
)

// eraser takes people out of one lake. Their rows are deleted from the streams, and that flows on as any change does.
// A step that has other work waiting is not made to do it: it only loses their rows and its state, and is rebuilt in its
// own time. Then their rows leave the past.
type eraser struct {
	*Pipeline
	*erase.Subject
	receipt *Receipt

	run    *runner
	pauses Pauses
	// affected has the ids of the steps whose objects may hold something of the people.
	affected map[string]bool
}

func (e *eraser) erase(ctx context.Context) (err error) {
	if e.pauses, err = e.Paused(ctx); err != nil {
		return err
	}
	e.run, e.affected = e.newRunner(RunOptions{}), map[string]bool{}
	if err := e.withView(ctx, func(view *lake.View) error { e.run.graph = e.compile(ctx, view); return e.run.startActions(ctx, view) }); err != nil {
		return err
	}
	for _, part := range []func(context.Context) error{e.deleteRows, e.tellDestinations, e.clearInboxes, e.scrubPast} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	if err := e.forgetHolds(ctx, func(string) bool { return true }); err != nil { // they may quote values
		return err
	}
	return e.lake.Forget(ctx, func(table *lake.Table) bool {
		id := strings.TrimPrefix(table.Writer, deliveryID(""))
		return e.affected[id] && !ingest.HoldsOnlyHashes(table.Schema.Name) || table.Schema.Name == ingest.RejectsTable(strings.TrimPrefix(id, step.ID(step.Stream, "")))
	})
}

func (e *eraser) deleteRows(ctx context.Context) error {
	r := e.run
	r.pass = e.lake.Begin("erase")
	defer r.pass.Close()
	for _, n := range r.graph.nodes {
		e.affected[n.ID()] = slices.ContainsFunc(n.Writes, func(name schema.Name) bool { return slices.Contains(e.Holders, name.ID()) }) ||
			slices.ContainsFunc(n.upstream, func(above *node) bool { return e.affected[above.ID()] }) || len(n.Writes) > 0 && !n.isReady()
		if len(n.Writes) == 0 || !e.affected[n.ID()] && n.source == nil {
			continue
		}
		if err := e.turn(ctx, n); err != nil {
			return fmt.Errorf("%s: %w", n.label(), err)
		}
	}
	if err := e.deleteUndefined(ctx); err != nil {
		return err
	}
	return r.pass.End(ctx, r.unrecorded(ctx))
}

// turn commits one step's part.
func (e *eraser) turn(ctx context.Context, n *node) error {
	a := e.run.newAttempt(n)
	a.desk, a.unjudged, a.note, a.now = &desk{pass: e.run.pass}, true, erasureNote, e.options.Now().UTC().Truncate(time.Microsecond)
	e.options.Observer.Started(n.Name)
	defer func() { e.options.Observer.Finished(a.report) }()
	follows, err := false, error(nil)
	if n.source == nil {
		follows, err = e.follow(ctx, a)
	}
	if err == nil {
		err = a.withView(ctx, func(view *lake.View) error {
			return a.withSession(func(session engine.Session) error { return e.deleteDirectly(ctx, a, view, session, follows) })
		})
	}
	if err == nil {
		err = a.commitNow(ctx)
	}
	if a.stopWatch(); a.report.Changed() > 0 {
		a.report.Mode, a.report.Reason = Incremental, "people were erased"
		e.run.keep(a)
	}
	return err
}

// follow lets a derived step take up the deletions, if those are all that it has waiting. It reports whether it has.
func (e *eraser) follow(ctx context.Context, a *attempt) (followed bool, err error) {
	if a.Operator == nil || project.HasFaults(a.problems) || a.Kind == step.Activation && !e.runsOnChange(a.node) { // which might gain members
		return false, nil
	}
	err = a.withView(ctx, func(view *lake.View) error {
		env, err := a.pin(ctx, view)
		if errors.Is(err, errNotYet) || err == nil && a.outdated(env) != nil {
			return nil
		}
		for id, table := range env.Inputs {
			if err != nil || !onlyErasures(ctx, table, env.State.Cursors[id]) {
				return err
			}
		}
		if !e.runsOnChange(a.node) {
			a.now = env.Before
		}
		followed = a.derive(ctx, view) == nil && a.report.Mode != Failed && !a.report.Blocked
		return ctx.Err()
	})
	return followed, err
}

func (e *eraser) runsOnChange(n *node) bool {
	return !n.Schedule.IsCron() && !n.Schedule.IsManual() && !e.pauses.Holds(n.ID())
}

// onlyErasures reports whether all of a table's versions after one were made by an erasure.
func onlyErasures(ctx context.Context, table *lake.Table, since int64) bool {
	commits, err := table.CommitsBetween(ctx, since, table.Version)
	return err == nil && int64(len(commits)) == table.Version-since && !slices.ContainsFunc(commits, func(c lake.CommitInfo) bool { return c.Note != erasureNote })
}

// deleteDirectly deletes what no input takes away: a stream's rows, those that an output keeps, and all of a step that has not followed.
func (e *eraser) deleteDirectly(ctx context.Context, a *attempt, view *lake.View, session engine.Session, followed bool) error {
	state, err := view.Step(ctx, a.ID())
	if err != nil || state.Revision == 0 {
		return err
	}
	commit := lake.Commit{Revision: state.Revision, Note: erasureNote}
	program, _ := a.Operator.(*delta.Program)
	for _, table := range view.WrittenBy(a.ID()) {
		var staged *lake.Staged
		switch name := table.Schema.Name; {
		case name == ingest.RejectsTable(a.Name) && a.source != nil:
			staged, err = ingest.EraseRejects(ctx, ingest.Env{Lake: e.lake, View: view, Session: session}, a.Name, e.Mentions(a.Writes[0]))
		case check.IsState(name):
			if !a.keepsCheckState(name, state) {
				commit.Drops = append(commit.Drops, name)
			}
		case a.source != nil && name.Layer != schema.State:
			staged, err = e.deleteKeys(ctx, session, table)
		case a.source != nil, followed && name.Layer == schema.State:
		case !followed:
			staged, err = e.deleteBehind(ctx, session, table, &commit)
		case program != nil && program.Keeps(name):
			staged, err = e.deleteKept(ctx, view, session, program, table)
		}
		if err != nil {
			return err
		} else if staged != nil && staged.Deleted+staged.Updated > 0 {
			commit.Writes = append(commit.Writes, staged)
		}
	}
	if !followed && a.source == nil {
		commit.Set = map[string]string{erasedKey: "true"}
		e.receipt.missed("totals in %s, which had other work waiting: the people's rows are gone from it, and the rest follows at its next run", a.Writes[0])
	}
	if a.report.count(commit.Writes); len(commit.Writes)+len(commit.Drops)+len(commit.Set) == 0 && len(a.checks) == 0 {
		return nil
	}
	return a.commit(ctx, commit, false)
}

// keepsCheckState reports whether a table is that of a check which follows the erasure. A new or edited one does not.
func (a *attempt) keepsCheckState(name schema.Name, state lake.StepState) bool {
	return slices.ContainsFunc(a.checks, func(c *check.Check) bool {
		return c.Owns(name) && checkStates(state)[c.ID()].Fingerprint == c.Fingerprint()
	})
}

func (e *eraser) deleteKeys(ctx context.Context, session engine.Session, table *lake.Table) (*lake.Staged, error) {
	keys := e.StoredKeys(table)
	if keys == nil {
		return nil, nil
	}
	old, _, err := table.Lookup(ctx, session, wholeRowsOf(table), table.Schema.Key, keys)
	if err != nil {
		return nil, err
	}
	return e.lake.Stage(ctx, session, lake.Write{Base: table, Schema: table.Schema, Old: old})
}

func wholeRowsOf(table *lake.Table) lake.Read {
	return lake.Read{Fields: table.Schema.FieldNames(), Located: true}
}

// deleteBehind deals with one table of a step that has not followed. State that can be built again is dropped.
func (e *eraser) deleteBehind(ctx context.Context, session engine.Session, table *lake.Table, commit *lake.Commit) (*lake.Staged, error) {
	name := table.Schema.Name
	if name.Layer == schema.State {
		var outlasts bool
		if name, outlasts = delta.OutlastsRebuild(name); !outlasts {
			commit.Drops = append(commit.Drops, table.Schema.Name)
			return nil, nil
		}
	}
	return e.deleteCaught(ctx, session, table, e.SieveOf(name), nil)
}

func (e *eraser) deleteKept(ctx context.Context, view *lake.View, session engine.Session, program *delta.Program, table *lake.Table) (*lake.Staged, error) {
	return e.deleteCaught(ctx, session, table, e.SieveOf(table.Schema.Name), func(rows plan.Node) (plan.Node, error) {
		return program.Kept(ctx, view, session, table.Schema.Name, rows)
	})
}

// deleteCaught stages the deletion of the rows that a sieve catches, and that narrow, if it is set, keeps.
func (e *eraser) deleteCaught(ctx context.Context, session engine.Session, table *lake.Table, sieve erase.Sieve, narrow func(plan.Node) (plan.Node, error)) (*lake.Staged, error) {
	rows, err := table.Scan(ctx, session, wholeRowsOf(table))
	if err == nil && narrow != nil {
		rows, err = narrow(rows)
	}
	if err == nil {
		rows, err = sieve.Among(ctx, session, table, rows)
	}
	if err != nil {
		return nil, err
	}
	return e.lake.Stage(ctx, session, lake.Write{Base: table, Schema: table.Schema, Old: rows})
}

// deleteUndefined deals with what no definition writes any more.
func (e *eraser) deleteUndefined(ctx context.Context) error {
	return e.Read(ctx, func(view *lake.View, session engine.Session) error {
		for _, table := range view.Tables() {
			name, writer := table.Schema.Name, table.Writer
			stream, wasStream := strings.CutPrefix(writer, step.ID(step.Stream, ""))
			if _, defined := e.affected[writer]; defined || strings.HasPrefix(writer, erase.ListID) || strings.HasPrefix(writer, deliveryID("")) {
				continue
			}
			var err error
			commit := lake.Commit{Step: writer, Note: erasureNote, Set: map[string]string{erasedKey: "true"}, Writes: []*lake.Staged{nil}}
			switch {
			case name.Layer != schema.State:
				commit.Writes[0], err = e.deleteCaught(ctx, session, table, e.sieveFor(table), nil)
				e.receipt.missed("%s, which no definition explains: only the rows that could be told to be theirs are gone; `tarn drop %[1]s` removes the rest", name)
			case name == ingest.RejectsTable(stream):
				commit.Writes[0], err = ingest.EraseRejects(ctx, ingest.Env{Lake: e.lake, View: view, Session: session}, stream, e.Mentions(name))
			case wasStream && !check.IsState(name):
				continue
			default:
				commit.Drops = []schema.Name{name}
			}
			if err == nil {
				err = e.commitLatest(ctx, commit)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// commitLatest commits under the step's present revision.
func (e *eraser) commitLatest(ctx context.Context, commit lake.Commit) error {
	return e.withView(ctx, func(view *lake.View) error {
		state, err := view.Step(ctx, commit.Step)
		if commit.Revision = state.Revision; err != nil {
			return err
		}
		return e.lake.Commit(ctx, commit)
	})
}

// sieveFor goes by the addresses alone in a stream that is no longer defined, whose other rows no word was tried against.
func (e *eraser) sieveFor(table *lake.Table) erase.Sieve {
	if _, defined := e.affected[table.Writer]; !defined && strings.HasPrefix(table.Writer, step.ID(step.Stream, "")) && len(e.Marks[table.Schema.Name.ID()]) == 0 {
		return e.AddressSieve()
	}
	return e.SieveOf(table.Schema.Name)
}

func (e *eraser) mayHold(table *lake.Table) bool {
	affected, defined := e.affected[table.Writer]
	return table.Schema.Name.Layer != schema.State && (affected || !defined)
}

// tellDestinations sends the removals. A delivery that cannot, or that has other changes waiting for their time, keeps the keys.
func (e *eraser) tellDestinations(ctx context.Context) error {
	for _, n := range e.run.graph.nodes {
		if !n.delivers() || !e.affected[n.ID()] {
			continue
		}
		sends := false
		err := e.withView(ctx, func(view *lake.View) error {
			table := view.Table(n.Delivery.Object())
			if table == nil {
				return nil
			}
			env, _, err := deliveryState(ctx, view, n.ID(), table)
			sends = env.Started && env.Sent < table.Version && (e.runsOnChange(n) || onlyErasures(ctx, table, env.Sent))
			return err
		})
		if err != nil {
			return err
		}
		if a := e.run.newAttempt(n); sends {
			if a.try(ctx, a.deliverInTurn); a.report.Mode != Failed && a.report.Rejected == 0 {
				e.receipt.Told = append(e.receipt.Told, n.label())
			}
		}
	}
	behind, err := e.prepareDeliveries(ctx, activate.Rows, e.mayHold)
	for _, id := range slices.Sorted(maps.Keys(behind)) {
		if behind[id] > 0 {
			e.receipt.missed("the destination of %s, which has not been told yet; it is at its next delivery, and until then the keys that a webhook or a topic is owed are kept", strings.Replace(id, ":", " ", 1))
		}
	}
	if err != nil {
		return err
	}
	kept, err := e.redactRefusals(ctx, e.mayHold)
	for _, keys := range kept {
		e.receipt.missed("%s", keys)
	}
	return err
}

func (e *eraser) clearInboxes(ctx context.Context) error {
	return e.Read(ctx, func(view *lake.View, session engine.Session) error {
		for _, n := range e.run.graph.nodes {
			if n.stream == nil || n.source.API == nil {
				continue
			}
			state, err := view.Step(ctx, n.ID())
			if err != nil {
				return err
			}
			env, err := e.run.newAttempt(n).ingestEnv(ctx, view, session)
			if env.Screens = nil; err != nil {
				return err
			}
			records, jobs, err := n.stream.EraseWaiting(ctx, env, state)
			if e.receipt.WaitingRecords += records; err != nil {
				return fmt.Errorf("%s: %w", n.label(), err)
			} else if jobs > 0 {
				e.receipt.missed("the files of %s of stream %s; loading them leaves the people out, and removes the files", render.Counted(jobs, "waiting bulk job"), n.Name)
			}
		}
		return nil
	})
}

func (e *eraser) scrubPast(ctx context.Context) error {
	if err := e.lake.Flush(ctx, func(*lake.Table) bool { return true }); err != nil {
		return err
	}
	return e.Read(ctx, func(view *lake.View, session engine.Session) error {
		for _, table := range view.Tables() {
			if !e.mayHold(table) {
				continue
			}
			deleted, err := erasedFrom(ctx, table)
			if err != nil {
				return err
			}
			past, err := e.lake.Scrub(ctx, table, e.sieveFor(table))
			if err != nil {
				return err
			}
			if found := e.receipt.noteErased(table.Schema.Name, deleted, past); found > deleted {
				if err := e.noteRemaining(ctx, session, table); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// noteRemaining names the present rows that still show the people. They follow from rows that could not be traced to them.
func (e *eraser) noteRemaining(ctx context.Context, session engine.Session, table *lake.Table) error {
	rows, err := table.Scan(ctx, session, wholeRowsOf(table))
	if err == nil {
		rows, err = e.sieveFor(table).Among(ctx, session, table, rows)
	}
	if err != nil {
		return err
	}
	left, err := session.Materialize(ctx, rows)
	if err == nil && left.Rows > 0 {
		e.receipt.missed("%s in %s, which come from rows that could not be traced to them; `tarn why` finds those, to erase by their ids",
			render.Counted(left.Rows, "row"), table.Schema.Name)
	}
	return err
}

// erasedFrom counts the rows that erasures have deleted since the table's last other version, and that its feed still has.
func erasedFrom(ctx context.Context, table *lake.Table) (rows int64, err error) {
	for version := table.Version; version > 0; version-- {
		commits, err := table.CommitsBetween(ctx, version-1, version)
		if err != nil || len(commits) == 0 || commits[0].Note != erasureNote {
			return rows, err
		}
		rows += commits[0].Deleted
	}
	return rows, nil
}
