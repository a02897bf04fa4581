package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/define/check"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// What a derived step remembers beside its cursors.
const (
	fingerprintKey = "step.fingerprint"
	timeKey        = "step.time"
	premisesKey    = "step.premises"
	inputKeyPrefix = "step.input." // the identity of each input and of the fields read from it
)

// errNotYet marks an input that cannot be read until its own step has run.
var errNotYet = errors.New("waits")

// pin takes the present version of each input. With errNotYet, the result has those that can be read.
func (a *attempt) pin(ctx context.Context, view *lake.View) (*step.Env, error) {
	state, err := view.Step(ctx, a.ID())
	if err != nil {
		return nil, err
	}
	env := &step.Env{Lake: a.lake, View: view, Inputs: map[string]*lake.Table{}, State: state, Now: a.now, Forced: a.forced(), Gate: a.gate, Groups: a.options.Groups}
	env.Memory = a.stepMemory()
	env.Before, _ = time.Parse(time.RFC3339Nano, state.Values[timeKey]) // unset before the first build, which does not use it
	for _, input := range a.Operator.Inputs() {
		if table := view.Table(input.Table.Name); provides(table, input) {
			env.Inputs[input.Table.Name.ID()] = table
		} else {
			err = fmt.Errorf("%w for %s to run", errNotYet, a.graph.writers[input.Table.Name.ID()].label())
		}
	}
	return env, err
}

// provides reports whether a stored table has the key and fields that a step was compiled against.
func provides(table *lake.Table, input step.Input) bool {
	return table != nil && slices.Equal(table.Schema.Key, input.Table.Key) && !slices.ContainsFunc(input.Fields, func(name string) bool {
		wanted, _ := input.Table.Field(name)
		stored, found := table.Schema.Field(name)
		return !found || !stored.Type.SameStorage(wanted.Type)
	})
}

// identityOf changes when the input's feed stops being a true history of what the step reads.
func identityOf(table *lake.Table, input step.Input) string {
	identity := table.UUID
	for _, name := range input.Fields {
		identity += fmt.Sprint(" ", table.FieldID(name))
	}
	return identity
}

// outdated says why what the step stored cannot be built upon, if it cannot.
func (a *attempt) outdated(env *step.Env) *decision {
	switch stored := env.State.Values[fingerprintKey]; {
	case stored == "":
		return &decision{Full, step.FirstBuild, "first build"}
	case stored != a.Operator.Fingerprint():
		return &decision{Full, step.DefinitionChanged, "the definition changed"}
	}
	if env.State.Values[erasedKey] != "" {
		return &decision{Full, step.Replaced, "people were erased while it had other work waiting"}
	}
	for _, output := range a.tables {
		if table := env.View.Table(output.Name); table == nil || table.Writer != a.ID() {
			return &decision{Full, step.Replaced, fmt.Sprintf("%s was dropped, or written by another definition", output.Name)}
		}
	}
	for _, input := range a.Operator.Inputs() {
		name := input.Table.Name
		if table := env.Input(name); table != nil && env.State.Values[inputKeyPrefix+name.ID()] != identityOf(table, input) {
			return &decision{Full, step.Replaced, fmt.Sprintf("%s, or a field of it, was replaced", name)}
		}
	}
	return nil
}

// spareLoadedRows keeps a definition from replacing what a removed stream loaded, which may be the only copy.
func (a *attempt) spareLoadedRows(view *lake.View) error {
	for _, output := range a.tables {
		table := view.Table(output.Name)
		if table != nil && table.Rows > 0 && strings.HasPrefix(table.Writer, step.ID(step.Stream, "")) && (!a.request.Full || !a.named[a.node]) {
			return fmt.Errorf("%s holds %s of a stream that is no longer defined; write under another name, or replace them with `tarn run --full %s`",
				output.Name, render.Counted(table.Rows, "row"), a.Name)
		}
	}
	return nil
}

func (a *attempt) survey(ctx context.Context, env *step.Env) (situation, error) {
	s := situation{refresh: a.Refresh, forced: a.forced(), outdated: a.outdated(env)}
	if err := a.spareLoadedRows(env.View); err != nil {
		return s, err
	}
	if keeper, keeps := a.Operator.(step.Keeper); keeps && s.edited() {
		if err := keeper.CheckEdit(env.View, a.gate); err != nil {
			return s, err
		}
	}
	if before := env.State.Values[premisesKey]; a.Premises != nil && before != a.premises() {
		if table := env.View.Table(a.Writes[0]); table != nil && table.Rows > 0 {
			if err := a.Premises.Check(before, table.Rows, a.gate); err != nil {
				return s, err
			}
		}
	}
	if s.outdated == nil {
		s.clock = a.Operator.Clock(env.Before, env.Now)
	}
	for _, input := range a.Operator.Inputs() {
		name := input.Table.Name
		change := inputChange{name: name.Object}
		if table, cursor := env.Input(name), env.State.Cursors[name.ID()]; table != nil {
			change.rows, change.moved = table.Rows, table.Version != cursor
			if change.moved && s.outdated == nil {
				var err error
				change.changed, err = table.FeedRows(ctx, cursor)
				if change.feedGone = errors.Is(err, lake.ErrExpired); err != nil && !change.feedGone {
					return s, err
				}
			}
		}
		s.inputs = append(s.inputs, change)
	}
	s.rereading = a.rereading(env.View, s)
	if _, changed := s.totals(); changed > 0 || a.desk == nil { // a plan adds the changes that it expects
		for _, table := range env.View.WrittenBy(a.ID()) {
			s.stored += table.Rows
		}
	}
	return s, nil
}

// derive brings an operator's outputs up to its inputs' present versions.
func (a *attempt) derive(ctx context.Context, view *lake.View) error {
	env, err := a.pin(ctx, view)
	if errors.Is(err, errNotYet) {
		a.block("%v", err)
		return nil
	} else if err != nil {
		return err
	}
	if a.passed = a.behind != ""; a.passed && !a.mustPass(env) {
		a.block("blocked by %s", a.behind)
		return nil
	}
	situation, err := a.survey(ctx, env)
	if err != nil {
		return err
	}
	if a.report.follow(decide(situation)); a.behind != "" {
		a.report.Reason += "; consent passes, with the last good state of " + a.behind
	}
	a.report.InputRows, _ = situation.totals()
	if a.superseded(situation.edited()) {
		return nil
	}
	if premises := a.premises(); a.report.Mode == Skipped && (premises != env.State.Values[premisesKey] || env.State.Values[linksKey] == "") {
		return a.commit(ctx, lake.Commit{Revision: env.State.Revision, Set: a.withLinks(map[string]string{premisesKey: premises}, env.State)}, false)
	}
	if rests, err := a.restsUntilWake(ctx, env, situation); rests || err != nil || !a.report.Worked() {
		return err
	}
	return a.withSession(func(session engine.Session) error {
		env.Session, env.Indexes = session, a.graph.indexes
		env.Progress = func(rows int64) { a.options.Observer.Progress(rows, 0) }
		err := a.compute(ctx, env)
		if spared, ok := a.Operator.(step.Sparer); ok && a.report.Mode == Incremental && !isHold(err) && spared.RebuildMayPass(err) {
			was := a.report
			a.report.Mode, a.report.Reason = Full, was.Reason+", and a value failed in a row that the result may leave out"
			if a.compute(ctx, env) == nil {
				return nil
			}
			a.report = was
		}
		return err
	})
}

func (a *attempt) compute(ctx context.Context, env *step.Env) error {
	compute := a.Operator.Advance
	if a.report.Mode == Full {
		if compute = a.Operator.Rebuild; a.rebuildsOnSpark() {
			compute, a.report.Engine = a.rebuildOnSpark, project.Spark
		}
		// Indexes are built while a rebuild is being paid for, so that the first small change scans nothing.
		for _, input := range a.Operator.Inputs() {
			if err := a.lake.EnsureIndexes(ctx, env.Input(input.Table.Name), input.Indexes); err != nil {
				return err
			}
		}
	}
	outcome, err := compute(ctx, env)
	if err != nil {
		return err
	}
	a.report.RowsRead, a.report.Warnings = outcome.RowsRead, outcome.Warnings
	a.report.count(outcome.Writes)
	commit := lake.Commit{
		Revision: env.State.Revision, Writes: outcome.Writes, Cursors: map[string]int64{}, Note: a.note,
		Set: map[string]string{fingerprintKey: a.Operator.Fingerprint(), timeKey: env.Now.Format(time.RFC3339Nano)},
	}
	maps.Copy(commit.Set, outcome.Set)
	if a.report.Mode == Full || env.State.Values[linksKey] == "" {
		commit.Set = a.withLinks(commit.Set, env.State)
	}
	if env.State.Values[erasedKey] != "" {
		commit.Unset = []string{erasedKey}
	}
	if premises := a.premises(); premises != env.State.Values[premisesKey] {
		commit.Set[premisesKey] = premises
	}
	for _, input := range a.Operator.Inputs() {
		id := input.Table.Name.ID()
		commit.Cursors[id], commit.Set[inputKeyPrefix+id] = env.Inputs[id].Version, identityOf(env.Inputs[id], input)
	}
	if a.report.Mode == Full {
		commit.Drops = slices.DeleteFunc(stateTablesOf(env.View, a.ID()), func(name schema.Name) bool {
			return check.IsState(name) || slices.ContainsFunc(outcome.Writes, func(write *lake.Staged) bool { return write.Name.ID() == name.ID() })
		})
	}
	commit.Drops = append(commit.Drops, outcome.Drops...)
	return a.commit(ctx, commit, a.Delivery == nil && a.Audit == nil)
}

func stateTablesOf(view *lake.View, stepID string) (names []schema.Name) {
	for _, table := range view.WrittenBy(stepID) {
		if table.Schema.Name.Layer == schema.State {
			names = append(names, table.Schema.Name)
		}
	}
	return names
}

func (n *node) premises() string {
	if n.Premises == nil {
		return ""
	}
	return n.Premises.String()
}
