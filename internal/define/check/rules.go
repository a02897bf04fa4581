package check

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/define/view"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

type compiler struct {
	*Check
	catalog  step.Preferring
	problems []project.Problem
}

func (c *compiler) faultf(at project.Position, format string, args ...any) {
	c.problems = append(c.problems, project.Faultf(at, format, args...))
}

// field notes that the rule names a field of the object.
func (c *compiler) field(name string, at project.Position) (schema.Field, bool) {
	field, found := c.Table.Field(name)
	if !found {
		c.faultf(at, "%s has no field %s%s; its fields are %s", c.Table.Name, name,
			schema.DidYouMean(name, c.Table.FieldNames()), strings.Join(c.Table.VisibleNames(), ", "))
	} else if !slices.Contains(c.Fields, field.Name) {
		c.Fields = append(c.Fields, field.Name)
	}
	return field, found
}

// compileRule is nil for a check that finds no rows.
func (c *compiler) compileRule() rule {
	for _, name := range slices.Concat(c.NotNull, c.Unique) {
		c.field(name.Value, name.At)
	}
	switch {
	case c.Expect.IsSet():
		return c.expect()
	case len(c.NotNull) > 0:
		return c.anyField(func(column *plan.Column) plan.Expr { return plan.IsNull(column) })
	case len(c.Unique) > 0:
		return c.repeated
	case len(c.AcceptedValues) > 0:
		return c.acceptedValues()
	case len(c.References) > 0:
		return c.references()
	}
	return nil
}

func (c *compiler) options() bind.Options { return bind.Options{Dialect: plan.SQL, Catalog: c.catalog} }

func (c *compiler) expect() rule {
	offending := func(rows plan.Node) (plan.Node, error) {
		extended, value, err := bind.Expr(c.Expect.Value, rows, bind.ExprOptions{Options: c.options(), Object: c.Table.Name})
		if err == nil {
			value, err = plan.Condition(plan.SQL, value)
		}
		if err != nil {
			return nil, err
		}
		return plan.Where(extended, plan.Not(value)), nil
	}
	scan := plan.NewScan(c.Table)
	rows, err := offending(scan)
	if err != nil {
		c.problems = append(c.problems, view.Fault(c.Expect, err))
		return nil
	}
	for _, n := range plan.Nodes(rows) {
		if filter, tests := n.(*plan.Filter); tests {
			for _, column := range plan.ColumnsOf(filter.Where) {
				if slices.Contains(scan.Cols, column) {
					c.field(column.Name, c.Expect.At)
				}
			}
		}
	}
	if filter, ok := rows.(*plan.Filter); c.OnFail == project.SetAside && ok && filter.Input != plan.Node(scan) {
		c.faultf(c.Expect.At, "on_fail: reject judges one row at a time, so its condition cannot hold a subquery or a window; use hold or warn")
	}
	return offending
}

// anyField keeps the rows in which one of the named fields offends.
func (c *compiler) anyField(offends func(*plan.Column) plan.Expr) rule {
	return func(rows plan.Node) (plan.Node, error) {
		var conditions []plan.Expr
		for _, column := range plan.FindAll(rows, c.Fields) {
			conditions = append(conditions, offends(column))
		}
		return plan.Where(rows, plan.Or(conditions...)), nil
	}
}

func (c *compiler) acceptedValues() rule {
	accepted := map[string][]plan.Expr{}
	for _, list := range c.AcceptedValues {
		field, found := c.field(list.Name, list.At)
		for _, text := range list.Values {
			value, fits := plan.ConvertValue(text.Value, field.Type)
			if found && !fits {
				c.faultf(text.At, "%s is of type %s, and %q is not; correct the value", field.Name, field.Type, text.Value)
			}
			accepted[field.Name] = append(accepted[field.Name], &plan.Literal{Value: value, T: field.Type})
		}
	}
	return c.anyField(func(column *plan.Column) plan.Expr {
		equalities := []plan.Expr{plan.IsNull(column)}
		for _, value := range accepted[column.Name] {
			equalities = append(equalities, plan.Compare("=", column, value))
		}
		return plan.Not(plan.Or(equalities...))
	})
}

// repeated keeps the rows that share all the named fields with another. One with a null among them shares nothing.
func (c *compiler) repeated(rows plan.Node) (plan.Node, error) {
	columns := plan.FindAll(rows, c.Fields)
	if plan.Covers(columns, plan.FindAll(rows, c.Table.Key)) {
		return plan.Where(rows, plan.Bool(false)), nil
	}
	others := plan.NewScan(c.Table)
	values := plan.FindAll(others, c.Fields)
	var known []plan.Expr
	for _, value := range values {
		known = append(known, plan.NotNull(value))
	}
	counted, count := plan.CountRows(plan.Where(others, known...), values...)
	join := plan.JoinOn(plan.Inner, rows, plan.Where(counted, plan.Compare(">", count, plan.Int(1))), columns, values)
	for i := range join.Keys {
		join.Keys[i].NullsEqual = false
	}
	return join, nil
}

// reference is a field of the object, and the field of another that must have its value.
type reference struct {
	from, to model.Qualified
	target   *schema.Table
}

func (c *compiler) references() rule {
	var references []reference
	for _, pair := range c.References {
		if field, found := c.field(pair.Name, pair.At); found {
			references = append(references, c.reference(field, pair.Value))
		}
	}
	return func(rows plan.Node) (_ plan.Node, err error) {
		var dangling []plan.Expr
		for _, r := range references {
			id := plan.Find(rows, r.from.ID)
			join, err := r.join(rows, id)
			if err != nil {
				return nil, err
			}
			if len(references) == 1 {
				join.Kind, join.Mark, join.Left = plan.Anti, nil, plan.Where(join.Left, plan.NotNull(id))
				return join, nil
			}
			rows, dangling = join, append(dangling, plan.And(plan.NotNull(id), plan.Not(join.Mark)))
		}
		return plan.Where(rows, plan.Or(dangling...)), nil
	}
}

// reference reads OBJECT, which stands for its key, or OBJECT.FIELD.
func (c *compiler) reference(field schema.Field, written project.Text) (r reference) {
	name, fieldName := schema.ParseName(written.Value), ""
	if dot := strings.LastIndex(name.Object, "."); dot >= 0 {
		name, fieldName = schema.ParseName(strings.TrimSuffix(written.Value, name.Object[dot:])), name.Object[dot+1:]
	}
	target, err := c.catalog.Table(name)
	if err != nil {
		c.faultf(written.At, "%v", err)
		return r
	}
	key, single := model.KeyOf(target)
	switch r = (reference{model.QualifiedField(c.Table, field.Name), key, target}); {
	case fieldName == "" && !single:
		c.faultf(written.At, "the key of %s has several fields; name the one to match, as in %[1]s.%s", target.Name, target.Fields[0].Name)
	case fieldName != "" && target.Index(fieldName) < 0:
		c.faultf(written.At, "%s has no field %s%s", target.Name, fieldName, schema.DidYouMean(fieldName, target.VisibleNames()))
	case fieldName != "":
		r.to = model.QualifiedField(target, fieldName)
	}
	// Only the model says whose ids a reference holds. A stream's qualifier is that of its own key.
	if field.References == "" || target.Name.Layer != schema.Model || r.from.Qualifier == "" {
		r.to.Qualifier = ""
	}
	return r
}

// join marks the rows whose id the target has.
func (r reference) join(rows plan.Node, id *plan.Column) (*plan.Join, error) {
	target := plan.NewScan(r.target)
	to := plan.Find(target, r.to.ID)
	if !id.T.SameStorage(to.T) {
		converted, err := plan.NewCast(plan.SQL, id, to.T, true)
		if err != nil {
			return nil, err
		}
		rows, id = plan.Extend(rows, "converted "+id.Name, converted)
	}
	join := &plan.Join{Kind: plan.Mark, Left: rows, Right: target, Keys: []plan.JoinKey{{Left: id, Right: to}}, Mark: plan.NewColumn("is found", schema.Boolean)}
	if r.to.Qualifier != "" {
		join.Keys = append(join.Keys, plan.JoinKey{Left: plan.Find(rows, r.from.Qualifier), Right: plan.Find(target, r.to.Qualifier), NullsEqual: true})
	}
	return join, nil
}

func (c *compiler) isOwn(scan *plan.Scan) bool { return scan.Table.Name.ID() == c.Table.Name.ID() }

func (c *compiler) query() (rows plan.Node, key []string) {
	rows, problems := view.Query(c.SQL, c.options())
	if c.problems = append(c.problems, problems...); rows == nil {
		return nil, nil
	}
	if !slices.ContainsFunc(plan.Scans(rows), c.isOwn) {
		c.faultf(c.SQL.At, "the query does not read %s, which it is a check of; select that object's offending rows, or correct object:", c.Table.Name)
	}
	return distinctRows(rows)
}

// checkRejectable refuses a reference to the stream itself, whose target may be in the same load.
func (c *compiler) checkRejectable(rows plan.Node) {
	if own := slices.DeleteFunc(plan.Scans(rows), func(scan *plan.Scan) bool { return !c.isOwn(scan) }); len(own) > 1 {
		c.faultf(c.Place("on_fail"), "on_fail: reject judges one row at a time, so it cannot follow a reference to %s itself; use hold or warn", c.Table.Name)
	}
}
