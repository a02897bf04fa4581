package lineage

import (
	"maps"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/plan/pattern"
	"github.com/tarndata/tarn/internal/schema"
)

// sources are the fields that a value is made from, each by its closest way.
type sources map[Field]Kind

// add takes another value's sources, through one more link.
func (s sources) add(from sources, through Kind) sources {
	for field, kind := range from {
		if known, seen := s[field]; !seen || kind.Then(through).Within(known) {
			s[field] = kind.Then(through)
		}
	}
	return s
}

// columns has the sources of a node's columns.
type columns map[*plan.Column]sources

func (c columns) of(e plan.Expr) sources {
	s := sources{}
	switch e := e.(type) {
	case *plan.Column:
		return c[e]
	case *plan.Cast:
		if e.T.SameStorage(e.Arg.Type()) {
			return c.of(e.Arg)
		}
		s.add(c.of(e.Arg), Cleaned)
	case *plan.Call:
		if path := pathOf(e); path != "" {
			return s.add(c.of(e.Args[0]).at(path), Computed)
		}
		for _, arg := range e.Args {
			s.add(c.of(arg), kindOf(e))
		}
	case *plan.Case:
		for _, when := range e.Whens {
			s.add(c.of(when.Condition), Tested).add(c.of(when.Result), Computed)
		}
		s.add(c.of(e.Else), Computed)
	}
	return s
}

// pathOf gives the members that lead to all that a call reads of its JSON, joined by dots.
func pathOf(call *plan.Call) string {
	if call.Func != "json_value" && call.Func != "json_query" && call.Func != "json_elements" {
		return ""
	}
	written, fixed := call.Args[1].(*plan.Literal)
	if !fixed {
		return ""
	}
	path, _ := pattern.CompilePath(schema.Format(written.Value)) // binding has checked it
	return strings.Join(path.Members(), ".")
}

// at gives the sources of one part of a JSON value.
func (s sources) at(path string) sources {
	parts := sources{}
	for field, kind := range s {
		if kind == Copied {
			field = field.Part(path)
		}
		parts[field] = kind
	}
	return parts
}

// OfFormula gives the links into a field from a formula, whose columns are those fields.
func OfFormula(to Field, formula plan.Expr, fieldOf func(*plan.Column) Field) (links []Link) {
	in := columns{}
	for _, column := range plan.ColumnsOf(formula) {
		in[column] = sources{fieldOf(column): Copied}
	}
	for from, kind := range in.of(formula) {
		links = append(links, Link{from, to, kind})
	}
	return links
}

func kindOf(call *plan.Call) Kind {
	switch call.Func {
	case "lower", "upper", "coalesce":
		return Cleaned
	case "trim", "ltrim", "rtrim":
		if len(call.Args) == 1 {
			return Cleaned
		}
	case "nullif":
		if blank, fixed := call.Args[1].(*plan.Literal); fixed && blank.Value == "" {
			return Cleaned
		}
	case "concat", "concat_ws", "key":
		return Combined
	}
	return Computed
}

// counted gives the sources of a count. One of anything but a field's own values tests them.
func (c columns) counted(e plan.Expr) sources {
	s := sources{}
	if choice, chooses := e.(*plan.Case); chooses {
		for _, when := range choice.Whens {
			s.add(c.of(when.Condition), Tested).add(c.counted(when.Result), Copied)
		}
		return s.add(c.counted(choice.Else), Copied)
	}
	for field, kind := range c.of(e) {
		if s[field] = kind.Then(Aggregated); kind.Within(Cleaned) {
			s[field] = Counted
		}
	}
	return s
}

func (c columns) ofMeasure(m plan.Measure) sources {
	s := sources{}
	for i, arg := range m.Args {
		switch joins := m.Func == "list" || m.Func == "string_agg"; {
		case m.Func == "count":
			s.add(c.counted(arg), Copied)
		case joins && i == 0:
			s.add(c.of(arg), Combined)
		case m.Picks() && i == 0:
			s.add(c.of(arg), Copied)
		case joins || m.Picks():
			s.add(c.of(arg), Tested)
		default:
			s.add(c.of(arg), Aggregated)
		}
	}
	return s
}

// OfPlan gives the links into a table from the plan of its rows. What only decides which rows there are makes no link.
func OfPlan(table *schema.Table, root plan.Node) (links []Link) {
	traced := map[plan.Node]columns{}
	for _, n := range plan.Nodes(root) {
		traced[n] = trace(n, traced)
	}
	links = equated(root, traced)
	for i, column := range root.Columns() {
		name := column.Name
		if len(table.Fields) == len(root.Columns()) {
			name = table.Fields[i].Name
		}
		for field, kind := range traced[root][column] {
			links = append(links, Link{field, FieldOf(table, name), kind})
		}
	}
	return Merge(links)
}

func trace(n plan.Node, traced map[plan.Node]columns) columns {
	in := columns{}
	for _, input := range plan.Inputs(n) {
		maps.Copy(in, traced[input])
	}
	out := maps.Clone(in)
	switch n := n.(type) {
	case *plan.Scan:
		for i, column := range n.Cols {
			out[column] = sources{FieldOf(n.Table, n.Fields[i]): Copied}
		}
	case *plan.Project:
		out = columns{}
		for i, column := range n.Cols {
			out[column] = in.of(n.Exprs[i])
		}
	case *plan.Union:
		out = columns{}
		for i, column := range n.Cols {
			out[column] = sources{}
			for _, input := range n.Inputs {
				out[column].add(traced[input][input.Columns()[i]], Copied)
			}
		}
	case *plan.Join:
		if n.Kind.IsTest() {
			out = maps.Clone(traced[n.Left])
		}
		if n.Mark != nil {
			out[n.Mark] = sources{}.add(in.of(n.On), Tested)
			for _, key := range n.Keys {
				out[n.Mark].add(traced[n.Left][key.Left], Tested).add(traced[n.Right][key.Right], Tested)
			}
			for _, below := range plan.Nodes(n.Right) {
				if filter, filters := below.(*plan.Filter); filters {
					out[n.Mark].add(traced[filter].of(filter.Where), Tested)
				}
			}
		}
	case *plan.Aggregate:
		out = columns{}
		for _, group := range n.Groups {
			out[group] = in[group]
		}
		for _, measure := range n.Measures {
			out[measure.Col] = in.ofMeasure(measure)
		}
	case *plan.Window:
		for _, function := range n.Funcs {
			out[function.Col] = in.ofMeasure(function.Measure)
			for _, key := range function.Order {
				out[function.Col].add(in[key.Col], Tested)
			}
		}
	case *plan.Unnest:
		out[n.Element] = sources{}.add(in.of(n.List), Computed)
	case *plan.Ancestors:
		out = columns{n.Node: in[n.Self], n.Ancestor: sources{}.add(in[n.Self], Copied).add(in[n.Parent], Copied)}
	}
	return out
}
