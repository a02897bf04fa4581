package delta

import (
	"slices"
	"sort"

	sets "github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// withSeeds gives each running function one whose value is the same for all peers, and is all that later rows need to
// know of earlier ones. Mostly that is the function itself.
func withSeeds(n *plan.Window, keyed bool) (_ *plan.Window, seeds []*plan.Column) {
	seeded := &plan.Window{Input: n.Input, Partition: n.Partition, Funcs: slices.Clone(n.Funcs)}
	var own []*plan.Column
	for _, seed := range n.Funcs {
		switch {
		case seed.Func == "rank" || seed.Func == "row_number" && !keyed:
			seed.Func = "count"
		case seed.Func == "dense_rank" || keyed || seed.Frame == nil || !seed.Frame.Rows:
			seeds = append(seeds, seed.Col)
			continue
		}
		seed.Col, seed.Frame = plan.NewColumn(seed.Col.Name, seed.Col.T), nil
		seeded.Funcs, seeds, own = append(seeded.Funcs, seed), append(seeds, seed.Col), append(own, seed.Col)
	}
	return seeded, append(seeds, own...)
}

// runningChange computes a stretch of rows from each changed one, going on from the stored row before it. Where a
// stretch's last rows come out as they are stored, so do all after them. The other stretches are tried again, longer.
func (r *run) runningChange(w *window, v *ordered, input change) (_ change, ok bool) {
	const growth = 8
	added, removed := r.inMemory(input.added), r.inMemory(input.removed)
	spots := v.spotsOf(r.inMemory(input.touched()), 1)
	for r.err == nil {
		stretches, places, ok := v.stretches(spots, oneRow)
		if !ok {
			break
		}
		m := newMarks(v, stretches)
		stored := m.on(r.inMemory(v.uncounted(v.at(places))))
		old, before := plan.Where(stored, plan.Not(m.before)), plan.Where(stored, m.before)
		inputs := r.applied(w.node.Input, m.keeping(old, w.node.Input), change{added: m.keeping(m.on(added), w.node.Input), removed: m.keeping(m.on(removed), w.node.Input)})
		current := r.hold(r.seeded(w, inputs, before, m.stretch))
		moved := r.collect(plan.Distinct(r.without(m.keeping(plan.Where(old, m.last), w.node), current), m.stretch))
		if len(moved) == 0 {
			return change{added: plan.Select(current, w.node.Columns()...), removed: plan.Select(old, w.node.Columns()...)}, true
		}
		for _, row := range moved {
			s := stretches[row[0].(int64)]
			spots[s.lastSpot].ahead = growth * s.peerSets
		}
	}
	return unchanged(w.node), false
}

// marks say which stretch a row is in, whether it is the one before that, and whether it is among its last peers.
type marks struct {
	ordered               *ordered
	stretches             []stretch
	stretch, before, last *plan.Column
}

func newMarks(v *ordered, stretches []stretch) marks {
	return marks{v, stretches, plan.NewColumn("stretch", schema.Integer), plan.NewColumn("before", schema.Boolean), plan.NewColumn("last", schema.Boolean)}
}

func (m marks) on(rows inMemory) plan.Node {
	numbers, before, last := make([]int64, rows.Rows), make([]sets.Cell, rows.Rows), make([]sets.Cell, rows.Rows)
	for i, key := range rows.keys(m.ordered.sortKeys()) {
		at := sort.Search(len(m.stretches), func(at int) bool { return m.stretches[at].last >= key })
		numbers[i], before[i], last[i] = int64(at), sets.Bool(key < m.stretches[at].first), sets.Bool(key == m.stretches[at].last)
	}
	marked := rows.With(schema.Integer, sets.Integers(numbers)).With(schema.Boolean, before).With(schema.Boolean, last)
	return plan.Held(append(slices.Clone(rows.columns), m.stretch, m.before, m.last), marked)
}

// keeping keeps a node's columns of marked rows, and the stretch.
func (m marks) keeping(rows, like plan.Node) plan.Node {
	return plan.Select(rows, append(slices.Clone(like.Columns()), m.stretch)...)
}

// seeded computes the window within each stretch, and joins that to the values in the row before it, if there is one.
func (r *run) seeded(w *window, inputs, before plan.Node, stretch *plan.Column) plan.Node {
	local := &plan.Window{Input: inputs, Partition: []*plan.Column{stretch}, Funcs: slices.Clone(w.node.Funcs)}
	seeds := &plan.Project{Input: before, Cols: plan.Fresh(append(slices.Clone(w.seeds), stretch)), Exprs: append(plan.Exprs(w.seeds), stretch)}
	seededStretch := seeds.Cols[len(w.seeds)]
	results := plan.Exprs(w.node.Input.Columns())
	for i, function := range w.node.Funcs {
		local.Funcs[i].Col = plan.NewColumn(function.Col.Name, function.Col.T)
		results = append(results, goingOn(function, seeds.Cols[i], local.Funcs[i].Col, plan.NotNull(seededStretch)))
	}
	joined := plan.JoinOn(plan.Left, plan.NodeAtTime(local, r.env.Now), seeds, local.Partition, []*plan.Column{seededStretch})
	return &plan.Project{Input: joined, Cols: append(w.node.Columns(), stretch), Exprs: append(results, stretch)}
}

// goingOn is a running function's value, from its seed before a stretch and its value within.
func goingOn(f plan.WindowFunc, seed, local, hasSeed plan.Expr) plan.Expr {
	switch {
	case f.Func == "min":
		return plan.Apply("least", f.Col.T, seed, local)
	case f.Func == "max":
		return plan.Apply("greatest", f.Col.T, seed, local)
	case f.Func == "first_value" && f.IgnoreNulls:
		return plan.Coalesce(seed, local)
	case f.Func == "first_value":
		return plan.If(hasSeed, seed, local)
	case f.Func == "last_value" && f.IgnoreNulls:
		return plan.Coalesce(local, seed)
	case f.Func == "last_value":
		return local
	}
	return plan.Coalesce(plan.Apply("+", f.Col.T, seed, local), seed, local)
}
