package move

import (
	"math"
	"slices"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// rows is a set under a node's columns.
type rows struct {
	*change.Set
	columns []*plan.Column
}

func rowsOf(n plan.Node, s *change.Set) rows { return rows{s, n.Columns()} }

func (r rows) project(exprs []plan.Expr, types []schema.Type) *change.Set {
	s := &change.Set{Types: types, Columns: make([][]change.Cell, len(exprs)), Rows: r.Rows}
	for i, e := range exprs {
		var ok bool
		if s.Columns[i], ok = r.cells(e, types[i]); !ok {
			return nil
		}
	}
	return s
}

// cells gives an expression's value in each row, as that type. It reports false if that takes an engine.
// Nothing here can fail, so it does not matter which rows an expression sees.
func (r rows) cells(e plan.Expr, t schema.Type) ([]change.Cell, bool) {
	if !serves(e.Type(), t) {
		return nil, false
	}
	switch e := e.(type) {
	case *plan.Column:
		if at := slices.Index(r.columns, e); at >= 0 {
			return r.Columns[at], true
		}
	case *plan.Literal:
		cell, err := change.Encode(e.Value, e.T)
		return slices.Repeat([]change.Cell{cell}, r.Rows), err == nil
	case *plan.Cast:
		return r.cells(e.Arg, e.T)
	case *plan.Case:
		return r.choose(e)
	case *plan.Call:
		return r.call(e)
	}
	return nil, false
}

func (r rows) choose(e *plan.Case) ([]change.Cell, bool) {
	chosen, ok := r.cells(e.Else, e.T)
	chosen = slices.Clone(chosen)
	for _, when := range slices.Backward(e.Whens) {
		pair := r.project([]plan.Expr{when.Condition, when.Result}, []schema.Type{schema.Boolean, e.T})
		if !ok || pair == nil {
			return nil, false
		}
		for row, holds := range pair.Columns[0] {
			if holds == change.True {
				chosen[row] = pair.Columns[1][row]
			}
		}
	}
	return chosen, ok
}

// comparisons says for which outcomes of an ordering each holds: less, equal and greater.
var comparisons = map[string][3]bool{
	"=": {false, true, false}, "<>": {true, false, true}, "same": {false, true, false},
	"<": {true, false, false}, "<=": {true, true, false}, ">": {false, false, true}, ">=": {false, true, true},
}

func (r rows) call(c *plan.Call) ([]change.Cell, bool) {
	switch c.Func {
	case "and":
		return r.fold(c.Args, schema.Boolean, connective(change.False))
	case "or":
		return r.fold(c.Args, schema.Boolean, connective(change.True))
	case "coalesce":
		return r.fold(c.Args, c.T, func(a, b change.Cell) change.Cell {
			if a == change.Null {
				return b
			}
			return a
		})
	case "not":
		return r.call(&plan.Call{Func: "=", Args: []plan.Expr{c.Args[0], plan.Bool(false)}})
	case "is_null":
		return r.call(&plan.Call{Func: "same", Args: []plan.Expr{c.Args[0], plan.Null(c.Args[0].Type())}})
	case "negate":
		return r.negatedWeights(c)
	}
	if holds, compares := comparisons[c.Func]; compares {
		return r.compare(c, holds)
	}
	return nil, false
}

// connective is AND or OR, given the value that decides it.
func connective(deciding change.Cell) func(a, b change.Cell) change.Cell {
	return func(a, b change.Cell) change.Cell {
		if b == deciding || a != deciding && b == change.Null {
			return b
		}
		return a
	}
}

func (r rows) compare(c *plan.Call, holds [3]bool) ([]change.Cell, bool) {
	t, nullsEqual := c.Args[0].Type(), c.Func == "same"
	order := change.Order(t)
	return r.fold(c.Args, t, func(a, b change.Cell) change.Cell {
		switch {
		case a != change.Null && b != change.Null:
			return change.Bool(holds[order(a, b)+1])
		case nullsEqual:
			return change.Bool(a == b)
		}
		return change.Null
	})
}

// fold combines each row's arguments, from the left.
func (r rows) fold(args []plan.Expr, t schema.Type, combine func(a, b change.Cell) change.Cell) ([]change.Cell, bool) {
	all := r.project(args, slices.Repeat([]schema.Type{t}, len(args)))
	if all == nil {
		return nil, false
	}
	folded := slices.Clone(all.Columns[0])
	for _, cells := range all.Columns[1:] {
		for row, cell := range cells {
			folded[row] = combine(folded[row], cell)
		}
	}
	return folded, true
}

func (r rows) negatedWeights(c *plan.Call) ([]change.Cell, bool) {
	weights, ok := r.cells(c.Args[0], schema.Integer)
	if !ok || c.T.Kind != schema.KindInteger {
		return nil, false
	}
	numbers := make([]int64, len(weights))
	for row, weight := range weights {
		if weight == change.Null || weight.Int() == math.MinInt64 {
			return nil, false
		}
		numbers[row] = -weight.Int()
	}
	return change.Integers(numbers), true
}
