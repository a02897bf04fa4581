package plan

import (
	"slices"

	"github.com/tarndata/tarn/internal/schema"
)

// An expression that refuses some values sees only the rows that everything written before it lets through.
// The binder, the optimizer and both printers keep that promise with what is here. It leaves out overflow in
// arithmetic, since holding back every sum and product would cost each query its pushed filters.

// refusedArguments gives, for each call that can fail, the arguments whose values it may refuse.
var refusedArguments = map[string][]int{
	"parse_time": {0, 1}, "try_parse_time": {1}, "format_time": {1}, "format_number": {1}, "from_epoch": {0},
	"convert_timezone": {0, 1}, "sequence": {0, 1, 2}, "repeat": {1}, "lpad": {1}, "rpad": {1},
	"json_value": {1}, "json_query": {1}, "json_elements": {1},
	"regexp_like": {1}, "regexp_extract": {1, 2}, "regexp_substr": {1}, "regexp_extract_all": {1, 2},
	"regexp_count": {1}, "regexp_split": {1}, "regexp_replace": {1},
}

// MayFail reports whether an expression can fail for one row and not for another.
func MayFail(e Expr) (fails bool) {
	varies := func(e Expr) bool { return len(ColumnsOf(e)) > 0 }
	Visit(e, func(part Expr) {
		switch part := part.(type) {
		case *Cast:
			fails = fails || !part.Try && !alwaysConverts(part.Arg.Type(), part.T) && varies(part.Arg)
		case *Call:
			for _, i := range refusedArguments[part.Func] {
				fails = fails || i < len(part.Args) && varies(part.Args[i])
			}
		}
	})
	return fails
}

func alwaysConverts(from, to schema.Type) bool {
	switch {
	case from.Kind == schema.KindText:
		return to.Kind == schema.KindText
	case from.IsNumeric() && to.IsExact():
		return from.IsExact() && Holds(to, from)
	}
	return true
}

// Links reports whether a condition is an equality between the sides of an inner join in the plan. It must reach that
// join even if it may fail, or the join would have no key.
func Links(n Node, condition Expr) bool {
	call, ok := condition.(*Call)
	if !ok || call.Func != "=" && call.Func != "same" {
		return false
	}
	read := ColumnsOf(condition)
	if project, ok := n.(*Project); ok {
		by := map[*Column]Expr{}
		for i, column := range project.Cols {
			if source, copied := project.Exprs[i].(*Column); copied {
				by[column] = source
			}
		}
		return Links(project.Input, Substitute(condition, by))
	}
	for _, input := range Inputs(n) {
		if Covers(input.Columns(), read) {
			return Links(input, condition)
		}
	}
	join, ok := n.(*Join)
	return ok && join.Kind == Inner && Covers(join.Columns(), read)
}

// GuardFailures spells out the order that a node's conditions rely on, since engines reorder AND and OR, and test a
// join's condition on one side before the join. A filter that may fail is left with one conjunct.
func GuardFailures(n Node) Node {
	if !slices.ContainsFunc(ExprsOf(n), MayFail) {
		return n
	}
	switch n := n.(type) {
	case *Filter:
		safe, risky := bySafety(Conjuncts(n.Where))
		return Where(Where(n.Input, safe...), inTurn(risky))
	case *Join:
		safe, risky := bySafety(Conjuncts(n.On))
		paired := slices.Clone(safe)
		for _, key := range n.Keys {
			paired = append(paired, Same(key.Left, key.Right))
		}
		return changed(n, func(c *Join) { c.On = And(And(safe...), inTurn(append(paired, risky...))) })
	}
	return WithExprs(n, safeFirst)
}

func bySafety(conditions []Expr) (safe, risky []Expr) {
	for _, condition := range conditions {
		if MayFail(condition) {
			risky = append(risky, condition)
		} else {
			safe = append(safe, condition)
		}
	}
	return safe, risky
}

// inTurn is true when all the conditions are, and tests none after one that is not.
func inTurn(conditions []Expr) Expr {
	last := len(conditions) - 1
	all := &Case{Else: safeFirst(conditions[last]), T: schema.Boolean}
	for _, condition := range conditions[:last] {
		all.Whens = append(all.Whens, When{Not(IsTrue(safeFirst(condition))), Bool(false)})
	}
	if last == 0 {
		return all.Else
	}
	return all
}

// safeFirst tests the parts of each AND and OR that may fail only where the other parts leave the answer open.
func safeFirst(e Expr) Expr {
	return Rewrite(e, func(part Expr) Expr {
		call, ok := part.(*Call)
		if !ok || call.Func != "and" && call.Func != "or" {
			return part
		}
		safe, risky := bySafety(call.Args)
		switch {
		case len(safe) == 0 || len(risky) == 0:
			return part
		case call.Func == "and":
			return If(Not(And(safe...)), Bool(false), part)
		}
		return If(Or(safe...), Bool(true), part)
	})
}
