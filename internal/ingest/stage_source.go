package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// stageSource stages what fill gives: a whole object if full is set, and otherwise changes. The warnings outlast a failure.
func (s *Stream) stageSource(ctx context.Context, env Env, work *Work, full bool, warnings *[]string, fill func(connector.Sink) error) (*Reading, error) {
	name := fmt.Sprintf("changes/%d", work.revision+1)
	if full {
		name = "snapshot"
	}
	whole := full && !s.wiring.described.Log
	in := &intake{
		Stream: s, ctx: ctx, env: env, warnings: warnings, keys: make(schema.Row, len(s.wiring.request.Fields)),
		events: merge.NewEvents(s.definition.schemaFields(), !whole && !s.wiring.described.Whole), file: &fileReport{sourceFile: &sourceFile{path: name, records: "[]"}},
	}
	r, err := in.take(fill)
	if err != nil {
		return nil, err
	}
	result := &Reading{Outcome: &Outcome{Set: map[string]string{}, RowsRead: in.file.Rows, Rejected: in.file.Rejected, Note: name}, Full: full}
	if !full && in.file.Rows == 0 && in.unlisted == nil {
		return result, nil
	}
	if !full && work.link.Repeats {
		return nil, errRepeats
	}
	if err := in.checkRejects(r, full); err != nil {
		return nil, err
	}

	target := s.target(work.past.Era)
	target.Replace, target.Partial, target.Amends = whole || in.truncatedAt > 0, in.patched, in.patched
	load := merge.Load{Lake: env.Lake, View: env.View, Session: env.Session, Events: in.eventsThatCount(r.events), Indexes: env.Indexes}
	base := env.View.Table(s.Table.Name)
	if whole && base != nil {
		load.Stored, err = s.inPresentFields(ctx, env, base)
	} else if full && base != nil {
		err = in.carryOver(cmp.Or(work.past.Definition, definitionOf(base.Schema)), base, r, &load)
	}
	if err != nil {
		return nil, err
	}
	merged, err := target.Stage(ctx, load)
	if err == nil && !full && s.wiring.described.Loose && merged.Object.Inserted-merged.Object.Deleted < in.grown-in.file.Rejected-in.file.erased {
		lake.Discard(ctx, merged.Writes)
		return nil, errRepeats
	}
	if err == nil && whole {
		var judged bool
		if judged, err = s.checkFirstSnapshot(env, work, merged.Object); err == nil && !judged {
			err = s.checkRemoved(env, merged.Object, s.wiring.subject)
		}
	}
	if err != nil {
		return nil, err
	}
	result.Writes, result.RowsRead = merged.Writes, result.RowsRead+merged.RowsRead
	if result.Reason = countOf(in.file.Rows, "change") + " at the source"; in.file.Rows == 0 {
		result.Reason = "a sweep found deleted rows"
	}
	if full {
		result.Set[historyKey], result.Unset = history{Definition: s.definition, Sealed: work.past.lastOrder + 1, Era: work.past.Era + 1}.String(), work.forget
		result.repeats = whole && in.warnOfMergedRows(base, merged.Object)
	}
	rejected, err := s.stageRejects(ctx, env, r, 0, target.Replace)
	if rejected != nil {
		result.Writes = append(result.Writes, rejected)
	}
	return result, err
}

var errRepeats = fmt.Errorf("%w: the source has rows that share a key", connector.ErrReload)

// carryOver brings the stored rows under an edit, since a log may no longer have them. It is held if that loses something.
func (in *intake) carryOver(before *definition, base *lake.Table, r *reading, load *merge.Load) (err error) {
	e := in.compareWith(before)
	e.complete = true
	m := in.newMigration(in.env, e, base, r)
	m.events, load.Formerly = load.Events, e.formerNames(in.Stream)
	load.Stored, load.Events, err = m.run(in.ctx)
	for _, warning := range m.warnings {
		in.Warn(warning)
	}
	return err
}

// take holds what fill gives in the engine, and computes the formulas.
func (in *intake) take(fill func(connector.Sink) error) (r *reading, err error) {
	in.events.Values, in.converts = in.slots, make([]*converter, len(in.slots))
	for slot, at := range in.wiring.fields {
		if at >= 0 && err == nil {
			in.converts[slot], err = newConverter(in.definition.Fields[slot], in.wiring.request.Fields[at].Type)
		}
	}
	if err != nil {
		return nil, err
	}
	columns := slices.Concat(in.events.Columns(), in.extraColumns(in.env, len(in.events.Present) > 0))
	if in.rows, err = in.env.Session.NewLoader(in.ctx, columns); err != nil {
		return nil, err
	}
	defer in.rows.Finish() //nolint:errcheck // only for the early return; the result is checked below
	if in.bad, err = in.env.Session.NewLoader(in.ctx, newRejects().Columns()); err != nil {
		return nil, err
	}
	err = fill(in)
	raw, rowsErr := in.rows.Finish()
	rejected, badErr := in.bad.Finish()
	if err := cmp.Or(in.ctx.Err(), err, rowsErr, badErr); err != nil {
		return nil, err
	}
	for _, c := range in.converts {
		if c != nil && c.rounded > 0 {
			in.Warn(fmt.Sprintf("%s: %s rounded half up to the field's decimals", c.Name, countOf(c.rounded, "value")))
		}
	}
	r = &reading{files: []*fileReport{in.file}, events: in.events.Over(raw), rejects: rejects{rejected}}
	if raw.Rows > 0 {
		err = in.afterReading(in.ctx, in.env, r, raw)
	}
	if in.file.erased > 0 {
		in.Warn(erasedWarning(in.file.erased))
	}
	return r, cmp.Or(err, r.failure)
}

func (in *intake) checkRejects(r *reading, full bool) error {
	const enoughToJudge = 10
	bad := in.file.Rejected - in.file.screened
	tooMany := full && in.file.Rows >= enoughToJudge && bad*2 > in.file.Rows
	if bad == 0 || !tooMany && in.source.OnError != project.Fail {
		return nil
	}
	first, err := r.rejects.first(in.ctx, in.env.Session)
	if err != nil {
		return err
	}
	shown := fmt.Sprintf("the row %.120q has %s %.60q: %s", first.Record, first.Field, first.Value, first.Reason)
	advice := "under fields:, give the field a type that fits"
	if first.Field == "" {
		shown, advice = fmt.Sprintf("the record %.120q is at %s", first.Record, first.Reason), "check the stream's settings"
	}
	if tooMany {
		return fmt.Errorf("%d of %d rows are bad, so none were loaded; %s; %s", in.file.Rejected, in.file.Rows, shown, advice)
	}
	return fmt.Errorf("%s; correct it and `tarn run %s --full`, or set `on_error: reject` to load the others", shown, in.source.Name)
}

// eventsThatCount leaves out those that a truncation undid, and puts a sweep's deletions before all others.
func (in *intake) eventsThatCount(events merge.Events) merge.Events {
	if in.truncatedAt > 0 {
		return events.Where(plan.Compare(">", events.Sequence, plan.Int(in.truncatedAt)), plan.Not(events.Is(merge.Unreadable)))
	}
	if in.unlisted == nil {
		return events
	}
	values := make([]plan.Expr, len(events.Values))
	for i, slot := range in.order.Key {
		values[slot] = in.unlisted.Columns()[i]
	}
	return events.Plus(events.Lay(in.unlisted, values, plan.Int(0), merge.Deletion))
}

// inPresentFields yields the stored rows, for a snapshot to keep those that it could not read. A field that is new, or
// has another type, is null.
func (s *Stream) inPresentFields(ctx context.Context, env Env, base *lake.Table) (plan.Node, error) {
	rows := &plan.Project{Cols: plan.Fresh(s.slots)}
	var err error
	if rows.Input, err = base.Scan(ctx, env.Session, lake.Read{Fields: base.Schema.FieldNames()}); err != nil {
		return nil, err
	}
	for _, column := range rows.Cols {
		var value plan.Expr = plan.Null(column.T)
		if at := base.Schema.Index(column.Name); at >= 0 && base.Schema.Fields[at].Type.SameStorage(column.T) {
			value = rows.Input.Columns()[at]
		}
		rows.Exprs = append(rows.Exprs, value)
	}
	if !slices.EqualFunc(base.Schema.Key, s.Table.Key, schema.SameField) {
		return plan.Empty(rows.Cols), nil
	}
	return rows, nil
}

// warnOfMergedRows reports whether a loose source has any.
func (in *intake) warnOfMergedRows(base *lake.Table, object *lake.Staged) bool {
	rows := object.Inserted - object.Deleted
	if base != nil {
		rows += base.Rows
	}
	merged, described := in.file.Rows-in.file.Rejected-in.file.erased-rows, in.wiring.described
	if merged > 0 && (described.Loose || len(described.Key) == 0) {
		in.Warn(fmt.Sprintf("%s had the key of another, and the last one read was kept; name fields that tell rows apart under key:", countOf(merged, "row")))
	}
	return merged > 0 && described.Loose
}
