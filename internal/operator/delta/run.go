package delta

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
)

// run is one Advance or Rebuild. Its first error sticks: after it every read is empty and nothing is staged, so
// the operators read as the algebra that they are.
type run struct {
	*Program
	ctx        context.Context
	env        *step.Env
	rebuilding bool
	err        error
	outcome    step.Outcome

	changes map[plan.Node]change
	wholes  map[plan.Node]plan.Node
	// rebuilt has the rows that a rebuild stores for a node.
	rebuilt map[plan.Node]plan.Node
	walkers map[*ordering]*lake.Walker
	// readWhole has the rows of the groups that a band last had to read whole.
	readWhole map[*ordering]plan.Node
}

func (p *Program) newRun(ctx context.Context, env *step.Env) *run {
	return &run{
		Program: p, ctx: ctx, env: env, changes: map[plan.Node]change{}, wholes: map[plan.Node]plan.Node{},
		rebuilt: map[plan.Node]plan.Node{}, walkers: map[*ordering]*lake.Walker{}, readWhole: map[*ordering]plan.Node{},
	}
}

// finish gives the run's error. A walk that failed looked empty, so it is the cause of any other.
func (r *run) finish() error {
	for _, walker := range r.walkers {
		r.err = cmp.Or(walker.Close(), r.err)
	}
	return r.err
}

// Advance implements step.Operator.
func (p *Program) Advance(ctx context.Context, env *step.Env) (*step.Outcome, error) {
	r := p.newRun(ctx, env)
	for _, n := range p.maintained {
		r.change(n)
	}
	for _, output := range p.outputs {
		r.advanceOutput(output)
	}
	return &r.outcome, r.finish()
}

// Rebuild implements step.Operator.
func (p *Program) Rebuild(ctx context.Context, env *step.Env) (*step.Outcome, error) {
	r := p.newRun(ctx, env)
	r.rebuilding = true
	for _, n := range p.maintained {
		r.whole(n)
		for _, o := range p.orderings[n] {
			r.rebuildOrdering(n, o)
		}
	}
	for _, output := range p.outputs {
		r.rebuildOutput(output)
	}
	return &r.outcome, r.err
}

func (r *run) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// hold runs a plan once, so that it can be read many times and is known to be empty or not.
func (r *run) hold(n plan.Node) plan.Node {
	if r.env.Cluster != nil {
		return r.onCluster(r.env.Cluster.Hold, n)
	}
	if r.err == nil && isHeld(n) {
		return n
	}
	if r.err == nil {
		temp, err := r.env.Session.Materialize(r.ctx, n)
		if r.fail(err); err == nil {
			return temp
		}
	}
	return plan.Empty(n.Columns())
}

// isHeld reports whether a plan only picks columns of held rows.
func isHeld(n plan.Node) bool {
	if project, ok := n.(*plan.Project); ok {
		computes := func(e plan.Expr) bool { _, picks := e.(*plan.Column); return !picks }
		return !slices.ContainsFunc(project.Exprs, computes) && isHeld(project.Input)
	}
	_, held := n.(*plan.Temp)
	return held
}

func (r *run) collect(n plan.Node) (rows [][]any) {
	if n = r.here(n); r.err == nil {
		rows, r.err = r.env.Session.Collect(r.ctx, n)
	}
	return rows
}

func (r *run) count(n plan.Node) (rows int64) {
	if r.err == nil && !plan.IsEmpty(n) {
		rows, r.err = r.env.Session.Count(r.ctx, n)
	}
	return rows
}

// call applies a function to arguments that it is known to take.
func (r *run) call(name string, args ...plan.Expr) plan.Expr {
	result, err := plan.NewCall(plan.SQL, name, args...)
	if r.fail(err); err != nil {
		return args[0]
	}
	return result
}

func (r *run) stage(write lake.Write) {
	if write = r.narrowed(write); r.err != nil {
		return
	}
	write.Progress = r.env.Progress
	staged, err := r.env.Lake.Stage(r.ctx, r.env.Session, write)
	if r.fail(err); err == nil {
		r.outcome.Writes = append(r.outcome.Writes, staged)
	}
}

// apply is the node's operation over other inputs, at the run's time.
func (r *run) apply(n plan.Node, inputs ...plan.Node) plan.Node {
	return plan.NodeAtTime(plan.WithInputs(n, inputs...), r.env.Now)
}

// applyBefore is apply at the last run's time.
func (r *run) applyBefore(n plan.Node, inputs ...plan.Node) plan.Node {
	return plan.NodeAtTime(plan.WithInputs(n, inputs...), r.env.Before)
}

// whole yields all of a node's current rows.
func (r *run) whole(n plan.Node) plan.Node {
	if r.wholes[n] == nil {
		r.wholes[n] = r.computeWhole(n)
	}
	return r.wholes[n]
}

func (r *run) computeWhole(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Scan:
		return r.input(n).scan()
	case *plan.Sort:
		return r.wholeLimit(n)
	case *plan.Filter:
		if t := r.tops[n]; t != nil && len(t.Window.Partition) == 0 && !r.rebuilding {
			return r.topRows(t, everything)
		}
	}
	state := r.stored[n]
	if state != nil && !r.rebuilding {
		return r.redo(state.visible(r.state(state).scan()), r.change(n))
	}
	var inputs []plan.Node
	for _, input := range plan.Inputs(n) {
		inputs = append(inputs, r.whole(input))
	}
	if state == nil {
		return r.apply(n, inputs...)
	}
	rows := r.hold(r.apply(state.source, inputs...))
	r.replaceState(state, rows)
	r.rebuilt[n] = rows
	return state.visible(rows)
}
