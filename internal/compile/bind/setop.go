package bind

import (
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

func (e env) setOperation(op *sql.SetOperation) plan.Node {
	inputs := mapSlice(op.Inputs, e.beside().body)
	if op.ByName && e.err == nil {
		inputs = e.byName(op, inputs)
	}
	columns := e.commonColumns(op.Operator, mapSlice(inputs, plan.Node.Columns), func(i int) sql.Node { return op.Inputs[i] })
	if e.err != nil {
		return standInRows()
	}
	inputs = mapSlice(inputs, func(input plan.Node) plan.Node { return converted(input, columns) })
	if op.Operator != "UNION" {
		return e.compareBags(op, inputs, columns)
	}
	union := &plan.Union{Inputs: inputs, Cols: columns}
	if op.All {
		return union
	}
	return plan.Distinct(union, columns...)
}

// byName gives every input all the columns that any has, with nulls for those that it lacks.
func (b *binder) byName(op *sql.SetOperation, inputs []plan.Node) []plan.Node {
	var names []string
	for i, input := range inputs {
		for _, column := range input.Columns() {
			if plan.Find(input, column.Name) != column {
				b.fail(op.Inputs[i], "this part of UNION BY NAME has two columns named %s; give one another name with AS", column.Name)
			}
			if !slices.ContainsFunc(names, func(name string) bool { return schema.SameField(name, column.Name) }) {
				names = append(names, column.Name)
				b.checkLimit(op, len(names), MaxColumns, "columns")
			}
			if b.err != nil {
				return inputs
			}
		}
	}
	return mapSlice(inputs, func(input plan.Node) plan.Node {
		columns := plan.FindAll(input, names)
		for i, column := range columns {
			if column == nil {
				columns[i] = plan.NewColumn(names[i], schema.Null)
			}
		}
		return plan.Padded(input, columns)
	})
}

// commonColumns makes columns that can hold those of every input, with the first one's names.
func (b *binder) commonColumns(what string, inputs [][]*plan.Column, at func(input int) sql.Node) []*plan.Column {
	columns := plan.Fresh(inputs[0])
	for i, input := range inputs {
		if len(input) != len(columns) {
			b.fail(at(i), "this part of %s has %d columns, and the first has %d; give them the same number", what, len(input), len(columns))
			return nil
		}
		for j, column := range columns {
			common, ok := plan.CommonType(column.T, input[j].T)
			if !ok {
				b.fail(at(i), "column %d of %s (%s) is %s here, but %s before; CAST one of them", j+1, what, column.Name, input[j].T, column.T)
				return nil
			}
			column.T = common
		}
	}
	return columns
}

func converted(input plan.Node, like []*plan.Column) plan.Node {
	columns := input.Columns()
	project := &plan.Project{Input: input, Cols: slices.Clone(columns), Exprs: plan.Exprs(columns)}
	for i, column := range columns {
		if !column.T.SameStorage(like[i].T) {
			project.Cols[i], project.Exprs[i] = plan.NewColumn(column.Name, like[i].T), plan.Convert(column, like[i].T)
			input = project
		}
	}
	return input
}

// compareBags counts each row's copies on both sides, and yields as many as EXCEPT or INTERSECT leaves.
func (b *binder) compareBags(op *sql.SetOperation, inputs []plan.Node, columns []*plan.Column) plan.Node {
	onLeft, onRight := plan.NewColumn("on_left", schema.Integer), plan.NewColumn("on_right", schema.Integer)
	tagged := &plan.Union{Cols: slices.Concat(columns, []*plan.Column{onLeft, onRight})}
	for side, input := range inputs {
		tags := []plan.Expr{plan.Null(schema.Integer), plan.Null(schema.Integer)}
		tags[side] = plan.Int(1)
		input, _ = asColumns(input, tags...)
		tagged.Inputs = append(tagged.Inputs, input)
	}
	left, right := countOf(onLeft), countOf(onRight)
	var rows plan.Node = &plan.Aggregate{Input: tagged, Groups: columns, Measures: []plan.Measure{left, right}}
	switch {
	case op.All:
		copies := plan.If(plan.Compare("<", left.Col, right.Col), left.Col, right.Col)
		if op.Operator == "EXCEPT" {
			copies = b.apply(op, "-", left.Col, right.Col)
		}
		counted, times := plan.Extend(rows, "copies", copies)
		rows = &plan.Repeat{Input: counted, Times: times}
	case op.Operator == "EXCEPT":
		rows = plan.Where(rows, plan.Compare("=", right.Col, plan.Int(0)))
	default:
		rows = plan.Where(rows, plan.Compare(">", left.Col, plan.Int(0)), plan.Compare(">", right.Col, plan.Int(0)))
	}
	return plan.Select(rows, columns...)
}

func countOf(args ...plan.Expr) plan.Measure {
	return plan.Measure{Col: plan.NewColumn("count", schema.Integer), Func: "count", Args: args}
}

// values gives one node for the rows of constants, and one for each row that computes something.
func (e env) values(syntax *sql.Values) plan.Node {
	e.block = &block{}
	e.checkLimit(syntax, len(syntax.Rows[0]), MaxColumns, "columns")
	rows := mapSlice(syntax.Rows, func(row []sql.Expr) []plan.Expr { return mapSlice(row, e.in("VALUES", allowNeither).expr) })
	shapes := mapSlice(rows, func(row []plan.Expr) (shape []*plan.Column) {
		for i, value := range row {
			shape = append(shape, plan.NewColumn(fmt.Sprintf("column_%d", i+1), value.Type()))
		}
		return shape
	})
	columns := e.commonColumns("VALUES", shapes, func(i int) sql.Node { return syntax.Rows[i][0] })
	if e.err != nil {
		return standInRows()
	}
	constants := &plan.Values{Cols: columns}
	inputs := []plan.Node{constants}
	for i, row := range rows {
		if cells, ok := constantRow(row, columns); ok {
			constants.Rows = append(constants.Rows, cells)
		} else {
			inputs = append(inputs, converted(&plan.Project{Input: e.supply(oneRow(), row...), Cols: shapes[i], Exprs: row}, columns))
		}
	}
	return plan.UnionAll(inputs...)
}

func constantRow(row []plan.Expr, columns []*plan.Column) (schema.Row, bool) {
	cells := make(schema.Row, len(row))
	for i, value := range row {
		literal, ok := value.(*plan.Literal)
		if !ok {
			return nil, false
		}
		if cells[i], ok = plan.ConvertValue(literal.Value, columns[i].T); !ok {
			return nil, false
		}
	}
	return cells, true
}
