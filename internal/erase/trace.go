package erase

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// origin is where some values of a plan's rows are read: expressions over one object's fields. It has no object if
// that cannot be told.
type origin struct {
	*object
	parts []plan.Expr
	// when lists the filters on the way that read only that object.
	when []plan.Expr
}

// trace follows expressions over a node's columns down to the objects that they read, one origin for each way there.
func (m *Map) trace(n plan.Node, parts []plan.Expr) []origin {
	origins := m.follow(n, origin{parts: parts})
	// One field may hold ids of two sources, which only the filters tell apart.
	narrowed := slices.Clone(origins)
	for i, o := range origins {
		isRival := func(other origin) bool {
			return other.object == o.object && plan.Equal(other.parts[0], o.parts[0]) && !sameParts(other.parts, o.parts)
		}
		if o.object != nil && len(o.when) > 0 && slices.ContainsFunc(origins, isRival) {
			narrowed[i].parts = append([]plan.Expr{plan.If(plan.And(o.when...), o.parts[0], plan.Null(o.parts[0].Type()))}, o.parts[1:]...)
		}
	}
	return narrowed
}

func (m *Map) follow(n plan.Node, o origin) (origins []origin) {
	if literal, fixed := o.parts[0].(*plan.Literal); fixed && literal.Value == nil {
		return nil
	} else if len(plan.ColumnsOf(o.parts...)) == 0 {
		return []origin{{}}
	}
	switch n := n.(type) {
	case *plan.Scan:
		if o.object = m.byID[n.Table.Name.ID()]; o.object == nil {
			return []origin{{}}
		}
		o = o.substituted(n.Cols, o.valuesOf(n.Fields))
		for i, part := range o.parts {
			o.parts[i] = tolerant(part)
		}
		return []origin{o}
	case *plan.Project:
		return m.follow(n.Input, o.substituted(n.Cols, n.Exprs))
	case *plan.Filter:
		o.when = slices.Concat(o.when, plan.Conjuncts(n.Where))
	case *plan.Union:
		for _, input := range n.Inputs {
			origins = append(origins, m.follow(input, o.substituted(n.Cols, plan.Exprs(input.Columns())))...)
		}
		return origins
	case *plan.Aggregate:
		for _, measure := range n.Measures {
			if measure.Picks() {
				o = o.substituted([]*plan.Column{measure.Col}, measure.Args[:1])
			}
		}
	}
	for _, input := range plan.Inputs(n) {
		if plan.Covers(input.Columns(), plan.ColumnsOf(o.parts...)) {
			o.when = slices.DeleteFunc(slices.Clone(o.when), func(e plan.Expr) bool { return !plan.ReadsOnly(e, input.Columns()) })
			return m.follow(input, o)
		}
	}
	return m.followEither(n, o)
}

// followEither takes apart a COALESCE of both sides of a join.
func (m *Map) followEither(n plan.Node, o origin) (origins []origin) {
	first, isCall := o.parts[0].(*plan.Call)
	if !isCall || first.Func != "coalesce" {
		return []origin{{}}
	}
	for side := range first.Args {
		one := origin{parts: slices.Clone(o.parts)}
		for i, part := range one.parts {
			if call, ok := part.(*plan.Call); ok && call.Func == first.Func && len(call.Args) == len(first.Args) {
				one.parts[i] = call.Args[side]
			}
		}
		origins = append(origins, m.follow(n, one)...)
	}
	return origins
}

func (o origin) substituted(columns []*plan.Column, values []plan.Expr) origin {
	by := map[*plan.Column]plan.Expr{}
	for i, column := range columns {
		by[column] = values[i]
	}
	each := func(exprs []plan.Expr) (results []plan.Expr) {
		for _, e := range exprs {
			results = append(results, plan.Substitute(e, by))
		}
		return results
	}
	return origin{o.object, each(o.parts), each(o.when)}
}

// tolerant drops a last conversion to text, since values are compared as text, and makes the others unable to fail on
// rows that the plan would have left out.
func tolerant(e plan.Expr) plan.Expr {
	if cast, converts := e.(*plan.Cast); converts && cast.T.Kind == schema.KindText {
		return tolerant(cast.Arg)
	}
	return plan.Rewrite(e, func(part plan.Expr) plan.Expr {
		if cast, converts := part.(*plan.Cast); converts && !cast.Try {
			tried := *cast
			tried.Try = true
			return &tried
		}
		return part
	})
}

// sameParts takes literals that read alike as equal, whatever their types.
func sameParts(a, b []plan.Expr) bool {
	return slices.EqualFunc(a, b, func(x, y plan.Expr) bool {
		first, isFixed := x.(*plan.Literal)
		second, alsoFixed := y.(*plan.Literal)
		if isFixed && alsoFixed {
			return asText(first.Value) == asText(second.Value)
		}
		return x == y || x != nil && y != nil && plan.Equal(x, y)
	})
}

// asText is how every value is compared. Null stays null.
func asText(value schema.Value) schema.Value {
	if value == nil {
		return nil
	}
	return schema.Format(value)
}
