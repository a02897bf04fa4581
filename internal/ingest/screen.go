package ingest

import (
	"context"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/schema"
)

// Screen sends some of a load's rows to the rejects.
type Screen struct {
	Reason string
	// Fields lists what it judges. A partial row that lacks one of them passes.
	Fields []string
	// Stops keeps, with all their columns, those of some rows that must not load. They have the object's fields.
	Stops func(ctx context.Context, rows plan.Node) (plan.Node, error)
}

// computes reports whether rows are looked at after they are read, which needs their lines.
func (s *Stream) computes(env Env) bool { return len(s.formulas.list) > 0 || len(env.Screens) > 0 }

// afterReading computes the formulas, and leaves out what must not load.
func (s *Stream) afterReading(ctx context.Context, env Env, r *reading, raw *plan.Temp) error {
	c := &computation{Stream: s, env: env, raw: raw, events: r.events}
	if len(s.formulas.list) > 0 {
		if err := c.applyFormulas(ctx, r); err != nil {
			return err
		}
	}
	for _, screen := range env.Screens {
		if err := c.screen(ctx, r, screen); err != nil {
			return err
		}
	}
	if err := s.leaveOutErased(ctx, env, r); err != nil {
		return err
	}
	if len(s.formulas.list) > 0 {
		return env.Session.Drop(ctx, raw)
	}
	return nil
}

// asStored yields events with the object's fields, and gives the column of their sequence.
func (s *Stream) asStored(events merge.Events) (plan.Node, *plan.Column) {
	rows := plan.WithSystemFields(plan.Select(events.Node, events.Values...), s.Table, s.target(0).Origin).(*plan.Project)
	sequence := plan.NewColumn("_sequence", schema.Integer)
	return &plan.Project{Input: events.Node, Cols: append(rows.Cols, sequence), Exprs: append(rows.Exprs, events.Sequence)}, sequence
}

func (c *computation) screen(ctx context.Context, r *reading, screen Screen) error {
	e := r.events
	judged := e.Where(e.Is(merge.Row), inFiles(e.Sequence, 0, len(r.files)))
	for _, name := range screen.Fields {
		if at := c.definition.index(name); at >= 0 && len(e.Present) > 0 && (c.order.Partial || c.wiring != nil) && !slices.Contains(c.order.Key, at) {
			judged = judged.Where(e.Present[at])
		}
	}
	rows, sequence := c.asStored(judged)
	stopped, err := screen.Stops(ctx, rows)
	if err != nil {
		return err
	}
	var field, value plan.Expr = plan.Null(schema.Text), plan.Null(schema.Text)
	if len(screen.Fields) == 1 {
		field, value = plan.Text(screen.Fields[0]), plan.Convert(plan.Find(rows, screen.Fields[0]), schema.Text)
	}
	bad, err := c.env.Session.Materialize(ctx, &plan.Project{
		Input: stopped, Cols: plan.ColumnsFor(slices.Concat(rejectFields[6:], rejectFields[2:5])), Exprs: []plan.Expr{sequence, field, value, plan.Text(screen.Reason)},
	})
	if err != nil || bad.Rows == 0 {
		return err
	}
	counts, err := c.addRejects(ctx, r, bad)
	for place, count := range counts {
		r.files[place].screened += count
	}
	marked := plan.JoinOn(plan.Mark, e.Node, plan.Select(bad, bad.Cols[0]), []*plan.Column{e.Sequence}, bad.Cols[:1])
	marked.Mark = plan.NewColumn("stopped", schema.Boolean)
	values := plan.Exprs(e.Columns())
	values[len(values)-1] = plan.If(marked.Mark, plan.Int(merge.Unreadable), e.Kind)
	r.events.Node = plan.As(&plan.Project{Input: marked, Cols: plan.Fresh(e.Columns()), Exprs: values}, e.Columns())
	return err
}
