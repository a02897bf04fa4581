package erase

import (
	"slices"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// tuple is a value of a space: a text or null for each field of its key.
type tuple []schema.Value

func (t tuple) String() string { return schema.FormatKey(t...) }

// row is a row of an object, present or past.
type row struct {
	living bool
	fields schema.Row
	// computed has, as text, the values of the expressions that were asked for.
	computed map[plan.Expr]schema.Value
}

// tupleAt is nil where the row has no value. A lost qualifier is null.
func (r row) tupleAt(o *object, parts []plan.Expr) tuple {
	values := make(tuple, len(parts))
	for i, part := range parts {
		switch part := part.(type) {
		case nil:
		case *plan.Literal:
			values[i] = asText(part.Value)
		case *plan.Column:
			values[i] = asText(r.fields[slices.Index(o.scan.Cols, part)])
		default:
			values[i] = r.computed[part]
		}
	}
	if values[0] == nil {
		return nil
	}
	return values
}

// condition holds for the rows whose parts have one of some values.
type condition struct {
	parts  []plan.Expr
	values []tuple
}

// varying gives the parts that rows differ in, and for them, each value that suits the constant ones.
func (c condition) varying() (parts []plan.Expr, values []schema.Row) {
	var positions []int
	for i, part := range c.parts {
		if _, fixed := part.(*plan.Literal); part != nil && !fixed {
			parts, positions = append(parts, part), append(positions, i)
		}
	}
next:
	for _, value := range c.values {
		if len(value) != len(c.parts) { // it is of a key that was defined otherwise
			continue
		}
		for i, part := range c.parts {
			if literal, fixed := part.(*plan.Literal); fixed && asText(literal.Value) != value[i] {
				continue next
			}
		}
		var picked schema.Row
		for _, at := range positions {
			picked = append(picked, value[at])
		}
		values = append(values, picked)
	}
	return parts, values
}

// stored yields an object's present rows, or those that it has had and its files still hold, in its columns.
// A field that is not stored as it is now defined is converted, or null.
func (f *finder) stored(o *object, living bool) (plan.Node, error) {
	table := f.View.Table(o.Table.Name)
	if table == nil {
		return plan.Empty(o.scan.Cols), nil
	}
	var rows plan.Node
	var err error
	if living {
		rows, err = table.Scan(f.ctx, f.Session, lake.Read{Fields: table.Schema.FieldNames()})
	} else {
		rows, err = table.Departed(f.ctx, f.Session, table.Schema.FieldNames())
	}
	if err != nil {
		return nil, err
	}
	shaped := &plan.Project{Input: rows, Cols: o.scan.Cols}
	for _, column := range o.scan.Cols {
		var value plan.Expr = plan.Null(column.T)
		if found := plan.Find(rows, column.Name); found != nil && found.T.SameStorage(column.T) {
			value = found
		} else if found != nil {
			value = &plan.Cast{Arg: plan.Convert(found, schema.Text), T: column.T, Try: true}
		}
		shaped.Exprs = append(shaped.Exprs, value)
	}
	return shaped, nil
}

// side is stored, read once.
func (f *finder) side(o *object, living bool) (rows plan.Node, err error) {
	id := sideID{o, living}
	if f.sides[id] == nil {
		f.sides[id], err = f.stored(o, living)
	}
	return f.sides[id], err
}

type sideID struct {
	*object
	living bool
}

func (f *finder) textOf(part plan.Expr) plan.Expr {
	return plan.Convert(plan.ExprAtTime(part, f.Now), schema.Text)
}

// each passes on the present or past rows that meet any of the conditions. They have the values of the object's places,
// and of more expressions. visit must not use the session.
func (f *finder) each(o *object, living bool, conditions []condition, more []plan.Expr, visit func(row)) error {
	rows, err := f.side(o, living)
	if err != nil || plan.IsEmpty(rows) {
		return err
	}
	var marks []plan.Expr
	for _, c := range conditions {
		parts, values := c.varying()
		if len(values) == 0 || len(parts) == 0 {
			continue
		}
		var tested, columns []*plan.Column
		for _, part := range parts {
			var column *plan.Column
			rows, column = plan.Extend(rows, "tested", f.textOf(part))
			tested, columns = append(tested, column), append(columns, plan.NewColumn("wanted", schema.Text))
		}
		wanted, err := load(f.ctx, f.Session, columns, slices.Values(values))
		if err != nil {
			return err
		}
		join := plan.JoinOn(plan.Mark, rows, wanted, tested, columns)
		join.Mark = plan.NewColumn("is wanted", schema.Boolean)
		rows, marks = join, append(marks, join.Mark)
	}
	if len(marks) == 0 {
		return nil
	}
	found := &plan.Project{Input: plan.Where(rows, plan.Or(marks...)), Cols: plan.Fresh(o.scan.Cols), Exprs: plan.Exprs(o.scan.Cols)}
	computed := o.computedParts(more)
	for _, part := range computed {
		found.Cols, found.Exprs = append(found.Cols, plan.NewColumn("part", schema.Text)), append(found.Exprs, f.textOf(part))
	}
	return f.Session.Each(f.ctx, found, func(values schema.Row) error {
		r := row{living, slices.Clone(values[:len(o.scan.Cols)]), map[plan.Expr]schema.Value{}}
		for i, part := range computed {
			r.computed[part] = values[len(o.scan.Cols)+i]
		}
		visit(r)
		return nil
	})
}

func (o *object) computedParts(more []plan.Expr) []plan.Expr {
	parts := slices.Clone(more)
	for _, p := range o.places {
		parts = append(parts, p.parts...)
	}
	return slices.DeleteFunc(parts, func(part plan.Expr) bool {
		_, isColumn := part.(*plan.Column)
		_, isFixed := part.(*plan.Literal)
		return part == nil || isColumn || isFixed
	})
}

// eachEver is each for the present rows and then the past ones.
func (f *finder) eachEver(o *object, conditions []condition, more []plan.Expr, visit func(row)) error {
	if err := f.each(o, true, conditions, more, visit); err != nil {
		return err
	}
	return f.each(o, false, conditions, more, visit)
}

// eachText passes on the values of some expressions in an object's present and past rows, as they are narrowed.
func (f *finder) eachText(o *object, exprs []plan.Expr, narrow func(plan.Node) plan.Node, visit func(string)) error {
	for _, living := range []bool{true, false} {
		rows, err := f.side(o, living)
		if err != nil {
			return err
		} else if plan.IsEmpty(rows) || len(exprs) == 0 {
			continue
		}
		texts := &plan.Project{Input: narrow(rows)}
		for _, e := range exprs {
			texts.Cols, texts.Exprs = append(texts.Cols, plan.NewColumn("text", schema.Text)), append(texts.Exprs, f.textOf(e))
		}
		err = f.Session.EachBatch(f.ctx, texts, func(batch column.Batch) error {
			for _, cells := range change.Of(batch).Columns {
				for i, cell := range cells {
					if cell != change.Null && (i == 0 || cell != cells[i-1]) {
						visit(cell.Text())
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
