package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// compiler turns each node into a frame, once.
type compiler struct {
	*Graph
	// table finds the object that a load names.
	table   func(name schema.Name) (*schema.Table, error)
	survey  *survey // nil unless the sources are made up
	facts   *plan.Facts
	frames  map[*node]frame  // without the nodes that have a fault, or read one
	written map[string]bool  // by Name.ID
	reread  map[string]*node // the loads of those, by Name.ID
	// loadsAll is set once a load lists no fields, and so gives them Tarn's spelling rather than the graph's.
	loadsAll bool
	problems []project.Problem
}

func newCompiler(g *Graph) *compiler {
	c := &compiler{Graph: g, facts: plan.NewFacts(), frames: map[*node]frame{}, written: map[string]bool{}, reread: map[string]*node{}}
	for _, name := range g.Writes() {
		c.written[name.ID()] = true
	}
	return c
}

func (c *compiler) compileNodes(nodes []*node) {
	for _, n := range nodes {
		s := &site{compiler: c, node: n}
		for _, source := range n.sources {
			if input, ok := c.frames[source]; ok {
				s.inputs = append(s.inputs, &input)
			}
		}
		if len(n.faults) > 0 || len(s.inputs) < len(n.sources) {
			continue
		}
		result := n.action.build(s)
		if changes := n.body.Get("schema"); changes != nil && !s.failed {
			result = s.changeFields(s.slice(result, changes.Get("slice")), changes.Get("fields"))
		}
		if !n.is("flattenJson") { // they would skip this node
			result.tables = nil
		}
		if len(result.fields) > MaxColumns {
			s.failf("it yields %d fields, and the most is %d; drop some earlier", len(result.fields), MaxColumns)
		}
		if !s.failed {
			c.frames[n] = result
		}
	}
}

// site is one node being compiled. After a fault its methods give well-formed stand-ins, so that the node's other
// faults are found too.
type site struct {
	*compiler
	*node
	inputs   []*frame
	failed   bool
	reported int
}

func (s *site) input() *frame { return s.inputs[0] }

// mostFaults bounds what is reported of one node.
const mostFaults = 10

func (s *site) failf(format string, args ...any) plan.Expr {
	return s.fail(s.faultf(s.node, format, args...))
}

// failAs is failf for a fault that has a code.
func (s *site) failAs(code project.Code, about, format string, args ...any) {
	s.fail(s.faultf(s.node, format, args...).WithCode(code, about))
}

func (s *site) fail(problem project.Problem) plan.Expr {
	if s.failed = true; s.reported < mostFaults && !slices.Contains(s.problems, problem) {
		s.problems = append(s.problems, problem)
		s.reported++
	}
	return plan.Null(schema.Null)
}

func (s *site) warnf(format string, args ...any) {
	s.problems = append(s.problems, s.warningf(s.node, format, args...))
}

// required is the text of a parameter that must be given.
func (s *site) required(in *export.Value, key string) string {
	text := in.Get(key).Name()
	if text == "" {
		s.failAs(project.MissingParameter, key, "%q is missing", key)
	}
	return text
}

// choose looks an enum value up in a table whose keys are written as users should write them.
func choose[T any](s *site, what string, given *export.Value, table map[string]T, aliases map[string]string) (chosen T) {
	wanted := given.Enum()
	if alias, ok := aliases[wanted]; ok {
		wanted = export.Fold(alias)
	}
	var names []string
	for name, value := range table {
		if export.Fold(name) == wanted {
			return value
		}
		names = append(names, name)
	}
	slices.Sort(names)
	s.failf("unknown %s %q%s", what, given.Text(), suggest(given.Text(), names))
	return chosen
}

// column finds a field of a frame. It may add one to an open frame, so read the frame's rows afterwards.
func (s *site) column(f *frame, name string) *plan.Column {
	if column := f.find(name); column != nil {
		return column
	}
	switch {
	case f.open:
		*f = f.with(field{name, plan.Null(schema.Text)})
		return f.find(name)
	case s.reported < mostFaults:
		s.failAs(project.UnknownField, name, "unknown field %q%s", name, suggest(name, f.names()))
	}
	return plan.NewColumn(name, schema.Null)
}

func (s *site) columns(f *frame, names []string) (columns []*plan.Column) {
	for _, name := range names {
		columns = append(columns, s.column(f, name))
	}
	return columns
}

// source is the input's field that a parameter names.
func (s *site) source(in *export.Value, key string) *plan.Column {
	name := s.required(in, key)
	if name == "" {
		return plan.NewColumn("", schema.Null)
	}
	return s.column(s.input(), name)
}

// sortKeys reads a list of fields and directions. Nulls are lowest, as in Spark.
func (s *site) sortKeys(list *export.Value, find func(name string) *plan.Column) (order []plan.SortKey) {
	for _, item := range list.Items() {
		descending := false
		if direction := item.Get("direction", "order", "sortOrder"); direction.Text() != "" {
			descending = choose(s, "direction", direction, map[string]bool{"ASC": false, "DESC": true},
				map[string]string{"ascending": "ASC", "descending": "DESC"})
		}
		order = append(order, plan.SortKey{Col: find(item.Name()), Descending: descending, NullsFirst: !descending})
	}
	return order
}

func (s *site) check(value plan.Expr, err error) plan.Expr {
	switch {
	case err == nil:
		return value
	case s.failed: // probably the effect of a stand-in
		return plan.Null(schema.Null)
	}
	return s.failf("%v", err)
}

func (s *site) call(function string, args ...plan.Expr) plan.Expr {
	return s.check(plan.NewCall(plan.BatchFormula, function, args...))
}

// cast gives null for a value that does not convert.
func (s *site) cast(value plan.Expr, to schema.Type) plan.Expr {
	if value.Type() == to {
		return value
	}
	return s.check(plan.NewCast(plan.BatchFormula, value, to, true))
}

func (s *site) cases(whens []plan.When, otherwise plan.Expr) plan.Expr {
	if len(whens) == 0 {
		return otherwise
	}
	return s.check(plan.NewCase(plan.BatchFormula, whens, otherwise))
}

func (s *site) ifElse(condition, then, otherwise plan.Expr) plan.Expr {
	return s.cases([]plan.When{{Condition: condition, Result: then}}, otherwise)
}

// expect converts a text field that the graph uses as another type, and tells a survey about that use.
func (s *site) expect(f *frame, column *plan.Column, t schema.Type) plan.Expr {
	if column.T.Kind != schema.KindText || column.T == schema.List || t.Kind == schema.KindText || t.Kind == schema.KindNull {
		return column
	}
	s.survey.note(f.rows, column, t)
	return s.cast(column, t)
}

// declaredType reads a type that may be left out, which gives schema.Null.
func (s *site) declaredType(v *export.Value) schema.Type {
	t, known := export.TypeOf(v)
	if !known && v.Text() != "" {
		s.failf("unknown type %q%s", v.Text(), suggest(v.Text(), []string{"TEXT", "NUMBER", "BOOLEAN", "DATE_ONLY", "DATETIME"}))
	}
	return t
}

// common converts values to one type. Where there is none it is text, as in Spark.
func (s *site) common(values ...plan.Expr) []plan.Expr {
	types := make([]schema.Type, len(values))
	for i, value := range values {
		types[i] = value.Type()
	}
	t, ok := plan.CommonType(types...)
	if !ok || t == schema.Null {
		t = schema.Text
	}
	converted := make([]plan.Expr, len(values))
	for i, value := range values {
		converted[i] = plan.Convert(value, t)
	}
	return converted
}

// joinedIdentity is the frame's identity as one text that is never null.
func (s *site) joinedIdentity(f frame) plan.Expr {
	joined := first(f.identity, func(c *plan.Column) bool { return c.Name == joinedIdentity })
	switch key := plan.Key(plan.Exprs(f.identity)...); {
	case joined == nil:
		return key
	case len(f.identity) == 1:
		return joined
	default: // KEY doubles the escapes of a key within it
		return s.call("md5", key)
	}
}

// withJoinedIdentity is the frame with an identity of one column that is never null.
func (s *site) withJoinedIdentity(f frame) frame {
	var column *plan.Column
	f.rows, column = plan.Extend(f.rows, joinedIdentity, s.joinedIdentity(f))
	f.identity = []*plan.Column{column}
	return f
}

func someOf(names []string) string {
	const most = 25
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
