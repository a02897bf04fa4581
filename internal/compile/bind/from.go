package bind

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// table binds part of FROM. The node may have more columns than the fields.
func (e env) table(syntax sql.Table) (plan.Node, []field) {
	if e.err != nil {
		return oneRow(), nil
	}
	switch syntax := syntax.(type) {
	case *sql.TableName:
		return e.tableName(syntax)
	case *sql.Derived:
		return e.aliased(e.beside().query(syntax.Query), syntax.Alias)
	case *sql.Join:
		return e.join(syntax)
	case *sql.Pivot:
		return e.pivot(syntax)
	case *sql.Unpivot:
		return e.unpivot(syntax)
	}
	return e.elements(oneRow(), syntax, false)
}

func (b *binder) aliased(rows plan.Node, alias sql.Alias) (plan.Node, []field) {
	rows = b.withColumnNames(rows, alias)
	return rows, fieldsOf(rows, &source{alias: alias.Name})
}

func (e env) tableName(syntax *sql.TableName) (plan.Node, []field) {
	alias := syntax.Alias
	if named := e.with.find(syntax.Parts[0]); named != nil && len(syntax.Parts) == 1 {
		if alias.Name == "" {
			alias.Name = named.name
		}
		if named.uses++; named.rows == nil {
			return e.failRows(syntax, "%s", recursionAdvice), nil
		}
		return e.aliased(plan.Rename(named.rows), alias)
	}
	table := e.object(syntax)
	if table == nil {
		return oneRow(), nil
	}
	scan := plan.NewScan(table)
	var rows plan.Node = scan
	if alias.Columns != nil { // they name the fields that * selects, so those go first
		visible := plan.FindAll(scan, table.VisibleNames())
		rows = e.withColumnNames(plan.Select(scan, distinctColumns(visible, scan.Cols)...), alias)
	}
	fields := fieldsOf(rows, &source{alias: alias.Name, object: table.Name})
	system := columnSet{}
	for i, column := range scan.Cols {
		system[column] = table.Fields[i].System
	}
	for i := range fields {
		fields[i].system = system[fields[i].column]
	}
	return rows, fields
}

func (e env) object(syntax *sql.TableName) *schema.Table {
	written := strings.Join(syntax.Parts, ".")
	if e.Catalog == nil {
		e.fail(syntax, "the object %q cannot be read here; join it in an earlier step", written)
		return nil
	}
	table, err := e.findObject(syntax.Parts)
	if err == nil {
		return table
	}
	var names []string
	for named := e.with; named != nil; named = named.earlier {
		names = append(names, named.name)
	}
	if hint := schema.DidYouMean(written, names); hint != "" {
		e.failAs(sql.UnknownObject, syntax, "%w; WITH does not define it either%s", err, hint)
	}
	e.failAs(sql.UnknownObject, syntax, "%w", err)
	return nil
}

var joinKinds = map[sql.JoinKind]plan.JoinKind{sql.Inner: plan.Inner, sql.Left: plan.Left, sql.Right: plan.Right, sql.Full: plan.Full}

func (e env) join(syntax *sql.Join) (plan.Node, []field) {
	left, leftFields := e.table(syntax.Left)
	e.fields = leftFields
	e = e.in("FROM", allowNeither)
	join := &plan.Join{Kind: joinKinds[syntax.Kind], Left: left}
	var rightFields []field
	_, isQuery := syntax.Right.(*sql.Derived)
	switch {
	case !sql.IsLateral(syntax.Right):
		join.Right, rightFields = e.withoutFields().table(syntax.Right)
	case join.Kind == plan.Right || join.Kind == plan.Full:
		return e.failRows(syntax, "a table that reads the ones before it cannot be in a RIGHT or FULL join; use JOIN or LEFT JOIN"), nil
	case !isQuery && !syntax.AsOf && syntax.Using == nil && !syntax.Natural && (join.Kind == plan.Inner || isAlwaysTrue(syntax.On)):
		rows, elementFields := e.elements(left, syntax.Right, join.Kind == plan.Left)
		e.fields = slices.Concat(leftFields, elementFields)
		e.checkLimit(syntax, len(e.fields), MaxColumns, "columns")
		return e.filter(rows, e.in("ON", allowNeither).condition(syntax.On)), e.fields
	default:
		lateral := e.inner()
		lateral.block = &block{}
		if join.Right, rightFields = lateral.table(syntax.Right); e.err == nil {
			join.Right, join.On = e.correlate(left, join.Right, nil).independent()
		}
	}
	e.fields = slices.Concat(leftFields, rightFields)
	e.checkLimit(syntax, len(e.fields), MaxColumns, "columns")
	if e.checkPlanSize(syntax, &plan.Join{Left: join.Left, Right: join.Right}); e.err != nil {
		return oneRow(), nil
	}
	if syntax.AsOf {
		return e.asOf(syntax, join.Left, join.Right), e.fields
	}
	if syntax.Using != nil || syntax.Natural {
		return e.using(syntax, join, len(leftFields))
	}
	return e.joinOn(join, e.in("ON", allowNeither).condition(syntax.On)), e.fields
}

func (e env) withoutFields() env {
	e.fields = nil
	return e
}

func isAlwaysTrue(condition sql.Expr) bool {
	literal, ok := condition.(*sql.Literal)
	return condition == nil || ok && literal.Kind == sql.Boolean && literal.Value == "true"
}

// joinOn adds a condition. An outer join's subqueries are computed beforehand, on the side that they read.
func (b *binder) joinOn(join *plan.Join, condition plan.Expr) plan.Node {
	plain, withSubqueries := b.splitSubqueries(condition)
	if join.On = plan.And(join.On, plain); join.Kind == plan.Inner {
		return b.filter(join, plan.And(withSubqueries...))
	}
	left, right := setOf(join.Left.Columns()), setOf(join.Right.Columns())
	for _, column := range plan.ColumnsOf(withSubqueries...) {
		if b.subqueries[column] == nil {
			continue
		}
		switch read := b.readsThrough(column); {
		case !slices.ContainsFunc(read, left.has):
			join.Right = b.supplyToSide(join.Right, column, withSubqueries)
		case !slices.ContainsFunc(read, right.has):
			join.Left = b.supplyToSide(join.Left, column, withSubqueries)
		default:
			b.fail(b.subqueries[column].at, "a subquery in an outer join's ON can read only one side of the join; "+
				"move it to WHERE, or into a LATERAL subquery")
		}
	}
	join.On = plan.And(join.On, plan.And(withSubqueries...))
	return join
}

// using joins on like-named columns, and puts one column for each pair in the left one's place.
func (e env) using(syntax *sql.Join, join *plan.Join, leftCount int) (plan.Node, []field) {
	left, right := e.fields[:leftCount], e.fields[leftCount:]
	names := syntax.Using
	if syntax.Natural {
		names = sharedNames(syntax.Pos, left, right)
	}
	var values []plan.Expr
	var places []int
	for _, name := range names {
		l, r := e.usingField(name, left, "left"), e.usingField(name, right, "right")
		if e.err != nil {
			return oneRow(), nil
		}
		join.On = plan.And(join.On, e.apply(name, "=", left[l].column, right[r].column))
		left[l].merged, right[r].merged = true, true
		var value plan.Expr = left[l].column
		switch join.Kind {
		case plan.Right:
			value = right[r].column
		case plan.Full:
			value = e.apply(name, "coalesce", left[l].column, right[r].column)
		default:
		}
		values, places = append(values, value), append(places, l)
	}
	rows, columns := asColumns(join, values...)
	var fields []field
	for i, f := range e.fields {
		if pair := slices.Index(places, i); pair >= 0 {
			shared := newField(f.name, columns[pair], &source{})
			shared.system = f.system
			fields = append(fields, shared)
		}
		fields = append(fields, f)
	}
	return rows, fields
}

func sharedNames(at sql.Pos, left, right []field) (names []*sql.Name) {
	for _, f := range left {
		found := matches(right, []string{f.name})
		if !f.system && !f.merged && len(found) > 0 && !right[found[0]].system {
			names = append(names, &sql.Name{Pos: at, Parts: []string{f.name}})
		}
	}
	return names
}

func (b *binder) usingField(name *sql.Name, fields []field, side string) int {
	found := matches(fields, name.Parts)
	switch len(found) {
	case 1:
		return found[0]
	case 0:
		names := mapSlice(fields, func(f field) string { return f.name })
		b.fail(name, "the %s side of this join has no column %q%s; use ON to join columns with different names",
			side, name.Parts[0], schema.DidYouMean(name.Parts[0], names))
	default:
		b.fail(name, "the %s side of this join has more than one column %q; use ON to say which", side, name.Parts[0])
	}
	return 0
}
