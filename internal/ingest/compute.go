package ingest

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// computation fills the formula fields of the rows that were read. Its plans yield the columns of events,
// and then why a formula made the row bad: field, value and reason, which are null for any other row.
type computation struct {
	*Stream
	env    Env
	raw    *plan.Temp
	events merge.Events // over raw
	// crashed holds the sequence and the error of each row on which a formula stops the engine.
	crashed *plan.Values
}

// applyFormulas computes the formula fields, and rejects the rows for which one fails or gives a null key.
func (c *computation) applyFormulas(ctx context.Context, r *reading) error {
	c.crashed = &plan.Values{Cols: []*plan.Column{plan.NewColumn("sequence", schema.Integer), plan.NewColumn("reason", schema.Text)}}
	computed, err := c.env.Session.Materialize(ctx, c.compute(plan.Where(c.raw, inFiles(c.events.Sequence, 0, len(r.files)))))
	if err != nil && ctx.Err() == nil {
		computed, err = c.computeAroundCrashes(ctx, r)
	}
	if err != nil {
		return err
	}
	width, columns := len(c.events.Columns()), computed.Cols
	r.events = c.events.Over(plan.As(plan.Select(computed, columns[:width]...), c.events.Columns()))

	why := columns[width:]
	bad := plan.Select(plan.Where(computed, plan.NotNull(why[2])), append([]*plan.Column{columns[width-2]}, why...)...)
	return c.reject(ctx, r, bad)
}

func (c *computation) compute(rows plan.Node) plan.Node {
	e, none := c.events, plan.Null(schema.Text)
	values, present := plan.Exprs(e.Values), plan.Exprs(e.Present)
	presentOf := map[*plan.Column]plan.Expr{}
	for i, flag := range e.Present {
		if presentOf[e.Values[i]] = flag; slices.Contains(c.order.Key, i) {
			presentOf[e.Values[i]] = plan.Bool(true)
		}
	}
	for _, source := range c.formulas.sources {
		presentOf[source.value] = source.present
	}
	why := [3]*plan.Case{}
	for i := range why {
		why[i] = &plan.Case{Whens: []plan.When{{Condition: plan.Not(e.Is(merge.Row)), Result: none}}, Else: none, T: schema.Text}
	}
	rejectIf := func(condition plan.Expr, field, value, reason plan.Expr) {
		for i, result := range []plan.Expr{field, value, reason} {
			why[i].Whens = append(why[i].Whens, plan.When{Condition: condition, Result: result})
		}
	}
	for _, f := range c.formulas.list {
		name := plan.Text(f.output.Name)
		value := plan.ExprAtTime(f.value, c.env.Now)
		rows = plan.ExtendAs(rows, f.output, plan.If(e.Is(merge.Deletion), e.Values[f.slot], plan.Convert(value, f.output.T)))
		values[f.slot] = f.output
		if culprit := culpritOf(value); culprit != nil && !f.tolerant {
			var column *plan.Column
			rows, column = plan.Extend(rows, "culprit", plan.If(plan.And(e.Is(merge.Row), plan.IsNull(f.output)), culprit, none))
			rejectIf(plan.NotNull(column), name, column, plan.Text("the formula cannot convert this value"))
		}
		if slices.Contains(c.order.Key, f.slot) {
			rejectIf(plan.IsNull(f.output), name, none, plan.Text("the formula gives a key field no value"))
		}
		if len(present) > 0 { // a row supplies the field when it supplies all that the formula reads
			all := []plan.Expr{plan.Bool(true)}
			for _, input := range plan.ColumnsOf(f.value) {
				all = append(all, presentOf[input])
			}
			var flag *plan.Column
			rows, flag = plan.Extend(rows, "present", plan.IsTrue(plan.And(all...)))
			present[f.slot], presentOf[f.output] = flag, flag
		}
	}
	kind := plan.If(plan.IsNull(why[2]), e.Kind, plan.Int(merge.Unreadable))
	return c.project(rows, slices.Concat(values, present, []plan.Expr{e.Sequence, kind, why[0], why[1], why[2]}))
}

func (c *computation) project(rows plan.Node, values []plan.Expr) plan.Node {
	return &plan.Project{Input: rows, Exprs: values, Cols: append(plan.Fresh(c.events.Columns()), plan.ColumnsFor(rejectFields[2:5])...)}
}

// computeAroundCrashes handles the faults that only stop a whole query, such as overflow: it finds their rows by halving.
func (c *computation) computeAroundCrashes(ctx context.Context, r *reading) (*plan.Temp, error) {
	for place, file := range r.files {
		limit := len(c.crashed.Rows) + mostCrashesPerFile
		if file.isRequest() {
			limit = -1
		}
		if err := c.findCrashes(ctx, firstSequence(place)+1, firstSequence(place)+file.Rows, limit); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			r.failAt(place, err)
			break
		}
	}
	e, none := c.events, plan.Null(schema.Text)
	rows := plan.Where(c.raw, inFiles(e.Sequence, 0, len(r.files)))
	among := func(kind plan.JoinKind) plan.Node {
		return plan.JoinOn(kind, rows, c.crashed, []*plan.Column{e.Sequence}, c.crashed.Cols[:1])
	}
	// The engine may compute a formula before it joins, so the sound rows are set apart first.
	sound, err := c.env.Session.Materialize(ctx, among(plan.Anti))
	if err != nil {
		return nil, err
	}
	unreadable := c.project(among(plan.Inner), slices.Concat(plan.Exprs(e.Values), plan.Exprs(e.Present),
		[]plan.Expr{e.Sequence, plan.Int(merge.Unreadable), none, none, plan.If(e.Is(merge.Row), c.crashed.Cols[1], none)}))
	return c.env.Session.Materialize(ctx, plan.UnionAll(c.compute(sound), unreadable))
}

const mostCrashesPerFile = 100 // each costs some twenty queries

func (c *computation) findCrashes(ctx context.Context, first, last int64, limit int) error {
	sequence := c.events.Sequence
	rows := plan.Where(c.raw, plan.Compare(">=", sequence, plan.Int(first)), plan.Compare("<=", sequence, plan.Int(last)))
	probe, err := c.env.Session.Materialize(ctx, c.compute(rows))
	switch {
	case err == nil:
		return c.env.Session.Drop(ctx, probe)
	case ctx.Err() != nil || first > last:
		return err
	case len(c.crashed.Rows) == limit:
		return fmt.Errorf("a formula fails on more than %d rows, so none were loaded: %w", mostCrashesPerFile, err)
	case first == last:
		c.crashed.Rows = append(c.crashed.Rows, schema.Row{first, "a formula failed: " + err.Error()})
		return nil
	}
	middle := first + (last-first)/2
	if err := c.findCrashes(ctx, first, middle, limit); err != nil {
		return err
	}
	return c.findCrashes(ctx, middle+1, last, limit)
}

// addRejects adds the bad rows (sequence, field, value, reason) to the reading, and counts them by their files' places.
func (c *computation) addRejects(ctx context.Context, r *reading, bad plan.Node) (map[int]int64, error) {
	session := c.env.Session
	counts := map[int]int64{}
	err := session.Each(ctx, plan.Select(bad, bad.Columns()[0]), func(row schema.Row) error {
		counts[placeOf(row[0])]++
		return nil
	})
	if err != nil || len(counts) == 0 {
		return nil, err
	}
	described, err := c.describe(bad, r)
	if err == nil {
		described, err = session.Materialize(ctx, described)
	}
	if err != nil {
		return nil, err
	}
	r.rejects = rejects{plan.UnionAll(r.rejects.Node, described)}
	for place, file := range r.files {
		file.Rejected += counts[place]
	}
	return counts, nil
}

// reject is addRejects, and fails the first file that has too many.
func (c *computation) reject(ctx context.Context, r *reading, bad plan.Node) error {
	counts, err := c.addRejects(ctx, r, bad)
	if err != nil {
		return err
	}
	const enoughToJudge = 10
	for place, file := range r.files {
		tooMany := file.Rows >= enoughToJudge && file.Rejected*2 > file.Rows
		if counts[place] == 0 || file.isRequest() || !tooMany && c.source.OnError != project.Fail {
			continue
		}
		first, err := r.rejects.inFiles(place, place+1).first(ctx, c.env.Session)
		switch {
		case err != nil:
			return err
		case tooMany:
			r.failAt(place, fmt.Errorf("%d of %d rows are bad, so none were loaded; the first is %s", file.Rejected, file.Rows, first))
		default:
			r.failAt(place, first.failure())
		}
		break
	}
	return nil
}

// describe yields the bad rows as rejects. Their text is gone by now, so the record lists the values that were read.
func (c *computation) describe(bad plan.Node, r *reading) (plan.Node, error) {
	names := &plan.Values{Cols: []*plan.Column{plan.NewColumn("first", schema.Integer), plan.NewColumn("next", schema.Integer), plan.NewColumn("file", schema.Text)}}
	for place, file := range r.files {
		names.Rows = append(names.Rows, schema.Row{firstSequence(place), firstSequence(place + 1), file.name()})
	}
	parts := []plan.Expr{plan.Text("")}
	add := func(column *plan.Column) {
		label := column.Name + "="
		if len(parts) > 1 {
			label = ", " + label
		}
		parts = append(parts, plan.Text(label), plan.Coalesce(plan.Convert(column, schema.Text), plan.Text("")))
	}
	for slot, field := range c.definition.Fields {
		if field.Source != "" {
			add(c.slots[slot])
		}
	}
	for _, source := range c.formulas.sources {
		if c.definition.indexOfSource(source.value.Name) < 0 {
			add(source.value)
		}
	}
	record, err := plan.NewCall(plan.SQL, "concat", append(parts, plan.Text(""))...)
	if err != nil {
		return nil, err
	}
	why, sequence := bad.Columns(), c.events.Sequence
	rows := &plan.Join{
		Kind: plan.Inner, Left: plan.JoinOn(plan.Inner, c.raw, bad, []*plan.Column{sequence}, why[:1]), Right: names,
		On: plan.And(plan.Compare(">=", sequence, names.Cols[0]), plan.Compare("<", sequence, names.Cols[1])),
	}
	return &plan.Project{
		Input: rows, Cols: plan.ColumnsFor(rejectFields),
		Exprs: []plan.Expr{names.Cols[2], c.formulas.line, why[1], why[2], why[3], record, sequence},
	}, nil
}
