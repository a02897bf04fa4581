package spark

import (
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine/spark/connect"
	"github.com/tarndata/tarn/internal/schema"
)

func (p *printer) values(n *plan.Values) relation {
	cells := func(row schema.Row) []string {
		sql := make([]string, len(n.Cols))
		for i, column := range n.Cols {
			sql[i] = literal(row[i], column.T)
		}
		return sql
	}
	if len(n.Rows) == 0 {
		return p.subquery("SELECT "+selectList(cells(make(schema.Row, len(n.Cols))))+" WHERE false", n.Cols)
	}
	rows, names := make([]string, len(n.Rows)), make([]string, len(n.Cols)+1)
	for i, row := range n.Rows {
		rows[i] = "(" + strings.Join(append(cells(row), "true"), ", ") + ")"
	}
	for i := range names {
		names[i] = positionalName(i)
	}
	r := p.subquery("VALUES "+strings.Join(rows, ", "), n.Cols)
	r.from += "(" + strings.Join(names, ", ") + ")"
	return r
}

func (p *printer) parquet(n *plan.Parquet) relation {
	if len(n.Paths) == 0 {
		return p.values(&plan.Values{Cols: n.Columns()})
	}
	if p.files[n] == "" {
		p.files[n] = p.newName("files")
		p.Sources = append(p.Sources, sourceOf(p.files[n], n))
	}
	r := p.table(p.files[n], n.Columns())
	if n.File == nil {
		return r
	}
	// Spark knows a row's file only by name, which no two files of a table share.
	numbered := &plan.Values{Cols: []*plan.Column{plan.NewColumn("", schema.Text), n.File}}
	for i, location := range n.Paths {
		numbered.Rows = append(numbered.Rows, schema.Row{path.Base(location), int64(i)})
	}
	files := p.values(numbered)
	r.from = fmt.Sprintf("%s JOIN %s ON %s = %s", r.from, files.from, r.values[n.File].sql, files.values[numbered.Cols[0]].sql)
	r.values[n.File] = files.values[n.File]
	return p.closed(r, n.Columns())
}

func sourceOf(name string, n *plan.Parquet) connect.Source {
	source := connect.Source{Name: name}
	for _, location := range n.Paths {
		source.Paths = append(source.Paths, hadoopPath(location))
	}
	var items []string
	for i, id := range n.FieldIDs {
		if items = append(items, fmt.Sprintf("f%d", id)); slices.Index(n.FieldIDs, id) == i {
			source.Fields = append(source.Fields, connect.Field{Name: items[i], Type: typeName(n.Cols[i].T), ID: id})
		}
	}
	if len(source.Fields) == 0 {
		source.Fields = []connect.Field{{Name: "absent", Type: "boolean", ID: 2147483000}}
	}
	if n.File != nil {
		items = append(items, "url_decode(replace(_metadata.file_name, '+', '%2B'))")
	}
	if n.Position != nil {
		items = append(items, "_metadata.row_index")
	}
	for i, item := range append(items, "true") {
		source.Select = append(source.Select, item+" AS "+positionalName(i))
	}
	return source
}

func (p *printer) condition(e plan.Expr, values scope) string {
	return p.placed(nil, func() string { return p.expr(e, values) })
}

func (p *printer) filter(n *plan.Filter) relation {
	r := p.input(n.Input, plan.ColumnsOf(n.Where))
	if !plan.MayFail(n.Where) {
		r.where = append(r.where, p.condition(n.Where, r.values))
		return r
	}
	r = p.closed(r, n.Columns())
	r.where = []string{pinned(n.Where, p.condition(n.Where, r.values))}
	return p.closed(r, n.Columns())
}

// pinned keeps an expression that may fail from the rows that a join below it drops: Spark moves only what is deterministic.
func pinned(e plan.Expr, sql string) string {
	if !plan.MayFail(e) {
		return sql
	}
	return "CASE WHEN spark_partition_id() >= 0 THEN " + sql + " END"
}

func (p *printer) project(n *plan.Project) relation {
	var computed []plan.Expr
	passed := map[*plan.Column]bool{}
	for i, e := range n.Exprs {
		if column, ok := e.(*plan.Column); ok && !passed[column] && column.T.SameStorage(n.Cols[i].T) {
			passed[column] = true
		} else {
			computed = append(computed, e)
		}
	}
	r := p.input(n.Input, plan.ColumnsOf(computed...))
	values := make(scope, len(n.Cols))
	for i, column := range n.Cols {
		if source, ok := n.Exprs[i].(*plan.Column); ok && source.T.SameStorage(column.T) {
			values[column] = value{p.expr(source, r.values), r.values[source].computed}
		} else {
			e := plan.Convert(n.Exprs[i], column.T)
			values[column] = value{pinned(e, p.placed(column, func() string { return p.expr(e, r.values) })), true}
		}
	}
	r.values = values
	return r
}

// joinSide is a relation that is one table or subquery with nothing left open.
func (p *printer) joinSide(n plan.Node) relation {
	r := p.input(n, n.Columns())
	if len(r.where) > 0 {
		return p.closed(r, n.Columns())
	}
	return r
}

func (p *printer) join(n *plan.Join) relation {
	if n.Kind == plan.Mark {
		return p.node(withoutMark(n))
	}
	left, right := p.joinSide(n.Left), p.joinSide(n.Right)
	both := maps.Clone(right.values)
	maps.Copy(both, left.values)
	conditions := []string{"true"}
	for _, key := range n.Keys {
		equals := " = "
		if key.NullsEqual {
			equals = " <=> "
		}
		conditions = append(conditions, p.expr(key.Left, left.values)+equals+p.expr(key.Right, right.values))
	}
	if n.On != nil {
		conditions = append(conditions, p.condition(n.On, both))
	}
	if n.Kind.IsTest() {
		both = left.values
	}
	kind := [...]string{plan.Inner: "INNER", plan.Left: "LEFT", plan.Right: "RIGHT", plan.Full: "FULL", plan.Semi: "LEFT SEMI", plan.Anti: "LEFT ANTI"}[n.Kind]
	return relation{from: fmt.Sprintf("(%s %s JOIN %s ON %s)", left.from, kind, right.from, strings.Join(conditions, " AND ")), values: both}
}

// withoutMark is a Mark join in terms of the others.
func withoutMark(n *plan.Join) plan.Node {
	if n.On != nil {
		side := func(kind plan.JoinKind) plan.Node {
			return plan.ExtendAs(&plan.Join{Kind: kind, Left: n.Left, Right: n.Right, Keys: n.Keys, On: n.On}, n.Mark, plan.Bool(kind == plan.Semi))
		}
		return plan.UnionAll(side(plan.Semi), side(plan.Anti))
	}
	values, keys := &plan.Project{Input: n.Right}, slices.Clone(n.Keys)
	for i, key := range keys {
		keys[i].Right = plan.NewColumn("", key.Right.T)
		values.Cols, values.Exprs = append(values.Cols, keys[i].Right), append(values.Exprs, key.Right)
	}
	right, found := plan.Extend(plan.Distinct(values, values.Cols...), "", plan.Bool(true))
	joined := &plan.Join{Kind: plan.Left, Left: n.Left, Right: right, Keys: keys}
	return plan.Select(plan.ExtendAs(joined, n.Mark, plan.NotNull(found)), n.Columns()...)
}

func (p *printer) union(n *plan.Union) relation {
	parts := make([]string, len(n.Inputs))
	for i, input := range n.Inputs {
		parts[i] = p.selectOf(p.project(&plan.Project{Input: input, Cols: n.Cols, Exprs: plan.Exprs(input.Columns())}), n.Cols)
	}
	return p.subquery(strings.Join(parts, " UNION ALL "), n.Cols)
}

func (p *printer) unnest(n *plan.Unnest) relation {
	r, rows := p.joinSide(n.Input), p.newName("r")
	elements := p.placed(n.Element, func() string { return p.elementsOf(p.expr(plan.Convert(n.List, schema.Text), r.values)) })
	r.from += fmt.Sprintf(" LATERAL VIEW posexplode(%s) %s AS place, element", elements, rows)
	r.values[n.Element] = value{p.textOf(rows + ".element"), true}
	r.values[n.Ordinal] = value{rows + ".place + 1L", true}
	return p.closed(r, n.Columns())
}

func (p *printer) repeat(n *plan.Repeat) relation {
	r := p.joinSide(n.Input)
	r.from += p.fill(" LATERAL VIEW explode(CASE WHEN $1 > 0 THEN sequence(1L, $1) END) $2 AS copy", p.expr(n.Times, r.values), p.newName("r"))
	return p.closed(r, n.Columns())
}

// limit leaves out an order that decides nothing, since results are bags.
func (p *printer) limit(n *plan.Sort) relation {
	if n.Limit == plan.NoLimit && n.Offset == 0 {
		return p.node(n.Input)
	}
	if n.Limit == plan.NoLimit || n.Limit >= math.MaxInt32-n.Offset { // Spark counts both in 32 bits
		place := plan.NewColumn("", schema.Integer)
		numbered := &plan.Window{Input: n.Input, Funcs: []plan.WindowFunc{{Measure: plan.Measure{Col: place, Func: "row_number"}, Order: n.Order}}}
		kept := plan.Where(numbered, plan.Compare(">", place, plan.Int(n.Offset)))
		if n.Limit != plan.NoLimit && n.Limit < math.MaxInt64-n.Offset {
			kept = plan.Where(kept, plan.Compare("<=", place, plan.Int(n.Offset+n.Limit)))
		}
		return p.node(plan.Select(kept, n.Columns()...))
	}
	r := p.input(n.Input, n.Columns())
	sql := fmt.Sprintf("%s%s LIMIT %d", p.selectOf(r, n.Columns()), p.orderBy(n.Order, r.values), n.Limit)
	if n.Offset > 0 {
		sql += fmt.Sprintf(" OFFSET %d", n.Offset)
	}
	return p.subquery(sql, n.Columns())
}
