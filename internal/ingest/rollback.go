package ingest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// Rollback is the Outcome that gives a stream the rows of an earlier version.
type Rollback struct {
	*Outcome
	// Undone lists the files that do not load again.
	Undone []string
}

// Rollback stages the undoing of every version after one. It reads their changes, and not the object.
func (s *Stream) Rollback(ctx context.Context, env Env, state lake.StepState, version int64) (*Rollback, error) {
	past, err := s.ledgerOf(state)
	if err != nil {
		return nil, err
	}
	base := env.View.Table(s.Table.Name)
	if past.Definition == nil || !past.Definition.equal(s.definition) {
		return nil, fmt.Errorf("the fields or settings of %s have changed since it last ran; run it or undo the edit, and then roll back", s.source.Name)
	}
	r := &Rollback{Outcome: &Outcome{Set: map[string]string{}, Note: fmt.Sprintf("rolled back to version %d", version)}}
	if r.Warnings, err = s.compareFields(ctx, env.View, base, version); err != nil {
		return nil, err
	}
	keys, rows, err := s.rowsAt(ctx, env, base, version)
	if err != nil {
		return nil, err
	}
	load := merge.Load{Lake: env.Lake, View: env.View, Session: env.Session, Indexes: env.Indexes}
	result, err := s.target(past.Era).Restore(ctx, load, keys, rows)
	if err != nil {
		return nil, err
	}
	r.Writes, r.RowsRead = result.Writes, result.RowsRead
	if s.wiring != nil {
		r.Warnings = append(r.Warnings, "the source is not rolled back, so its next change of a row, and its next snapshot, take the place of these rows")
		return r, nil
	}
	commits, err := base.CommitsBetween(ctx, version, base.Version)
	if err != nil {
		return nil, err
	}
	return r, s.undoLoads(ctx, env, past, version, commits, r)
}

// compareFields refuses a version whose rows cannot be told from the feed.
func (s *Stream) compareFields(ctx context.Context, view *lake.View, base *lake.Table, version int64) (warnings []string, err error) {
	if version == 0 {
		return nil, nil
	}
	old, err := view.TableAt(ctx, base.Schema.Name, version)
	if err != nil {
		return nil, fmt.Errorf("%w; `tarn changes %s` shows the versions that are kept", err, s.source.Name)
	}
	idsOf := func(table *lake.Table, names []string) (ids []int) {
		for _, name := range names {
			ids = append(ids, table.FieldID(name))
		}
		return ids
	}
	if !slices.Equal(idsOf(old, old.Schema.Key), idsOf(base, base.Schema.Key)) {
		return nil, fmt.Errorf("the key of %s has changed since version %d; choose a version after that edit", s.source.Name, version)
	}
	var added []string
	for _, name := range s.definition.names() {
		switch kept := slices.Contains(idsOf(old, old.Schema.FieldNames()), base.FieldID(name)); {
		case !kept && old.Schema.Index(name) >= 0:
			return nil, fmt.Errorf("the type of %s has changed since version %d, and its values of that time would be lost; choose a version after that edit", name, version)
		case !kept:
			added = append(added, name)
		}
	}
	if len(added) > 0 {
		warnings = append(warnings, fmt.Sprintf("version %d had no %s, so the rows that go back have no value there", version, listSome(added)))
	}
	return warnings, nil
}

// rowsAt yields the keys that have changed since a version, and the rows that it had for them.
func (s *Stream) rowsAt(ctx context.Context, env Env, base *lake.Table, version int64) (keys, rows plan.Node, err error) {
	feed, _, err := base.Feed(ctx, env.Session, s.definition.names(), version)
	if err != nil {
		return nil, nil, err
	}
	held, err := env.Session.Materialize(ctx, feed)
	if err != nil {
		return nil, nil, err
	}
	at, kind, values := held.Cols[0], held.Cols[1], held.Cols[2:]
	key := merge.Pick(values, s.order.Key)
	first := plan.Measure{Col: plan.NewColumn("first", schema.Integer), Func: "min", Args: []plan.Expr{at}}
	firsts, err := env.Session.Materialize(ctx, plan.Rename(&plan.Aggregate{Input: held, Groups: key, Measures: []plan.Measure{first}}))
	if err != nil {
		return nil, nil, err
	}
	left := plan.Where(held, plan.Or(plan.Compare("=", kind, plan.Text(lake.Delete)), plan.Compare("=", kind, plan.Text(lake.UpdatePreimage))))
	earliest := plan.JoinOn(plan.Semi, left, firsts, append(slices.Clone(key), at), firsts.Cols)
	return plan.Select(firsts, firsts.Cols[:len(key)]...), plan.Select(earliest, values...), nil
}

// undoLoads marks the files that made the undone versions, and takes their rejects and their lines in the journal away.
func (s *Stream) undoLoads(ctx context.Context, env Env, past *ledger, version int64, commits []lake.CommitInfo, r *Rollback) error {
	undone := &reading{rejects: newRejects()}
	var ids []int64
	// Before another rollback, files that are marked had their effect. So nothing that is loaded may be applied again.
	seals := version < past.RolledBack
	for _, path := range slices.Sorted(maps.Keys(past.files)) {
		file := past.files[path]
		named := slices.ContainsFunc(commits, func(c lake.CommitInfo) bool { return slices.Contains(strings.Split(c.Note, ", "), path) })
		if seals = seals || file.Version == 0; file.Undone || file.Version <= version && (file.Version > 0 || !named) {
			continue
		}
		if file.ID > 0 {
			ids = append(ids, file.ID)
		}
		file.Undone, file.ID = true, 0
		r.Set[filePrefix+path], r.Undone = file.String(), append(r.Undone, strings.ToValidUTF8(path, "\uFFFD"))
		undone.files = append(undone.files, &fileReport{sourceFile: &sourceFile{path: path, readAs: file.ReadAs}})
	}
	if past.RolledBack, past.Pinned = version+int64(len(commits))+1, s.replaces(); seals {
		past.Sealed = max(past.Sealed, past.lastOrder)
	}
	r.Set[historyKey] = past.String()
	rejected, err := s.stageRejects(ctx, env, undone, 0, false)
	r.Writes = append(r.Writes, rejected)
	if j := s.openJournal(env, past, &edit{}); err == nil && j.table != nil && !j.restarts && len(ids) > 0 {
		var lines *lake.Staged
		j.rewritten = ids
		lines, err = j.stage(ctx, nil)
		r.Writes = append(r.Writes, lines)
	}
	r.Writes = slices.DeleteFunc(r.Writes, func(staged *lake.Staged) bool { return staged == nil })
	return err
}

// withoutUndone leaves out the loaded files that a rollback has undone, and gives the first of them.
func (l *ledger) withoutUndone(loaded []*sourceFile) (kept []*sourceFile, undone *sourceFile) {
	for _, file := range loaded {
		if !l.files[file.path].Undone {
			kept = append(kept, file)
		} else if undone == nil {
			undone = file
		}
	}
	return kept, undone
}
