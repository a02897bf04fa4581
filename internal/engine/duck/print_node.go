package duck

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

func (p *printer) noRows(columns []*plan.Column) relation {
	return p.subquery("SELECT "+rowItems(make(schema.Row, len(columns)), columns)+" WHERE false", columns)
}

func rowItems(row schema.Row, columns []*plan.Column) string {
	if len(columns) == 0 {
		return "true AS c0"
	}
	items := make([]string, len(columns))
	for i, column := range columns {
		items[i] = positionalOutput(i, literal(row[i], column.T), column.T)
	}
	return strings.Join(items, ", ")
}

func (p *printer) values(n *plan.Values) relation {
	if len(n.Rows) == 1 {
		return p.subquery("SELECT "+rowItems(n.Rows[0], n.Cols), n.Cols)
	}
	if len(n.Cols) == 0 {
		return p.table(fmt.Sprintf("range(%d)", len(n.Rows)), nil)
	}
	rows, cells := make([]string, len(n.Rows)), make([]string, len(n.Cols))
	for r, row := range n.Rows {
		for i, column := range n.Cols {
			cells[i] = literal(row[i], column.T)
		}
		rows[r] = "(" + strings.Join(cells, ", ") + ")"
	}
	for i := range cells {
		cells[i] = positionalName(i)
	}
	r := p.subquery("VALUES "+strings.Join(rows, ", "), n.Cols)
	r.from += "(" + strings.Join(cells, ", ") + ")"
	return r
}

func (p *printer) filter(n *plan.Filter) relation {
	r, condition := p.input(n.Input, plan.ColumnsOf(n.Where)), n.Where
	if plan.MayFail(condition) { // DuckDB moves any WHERE below a join, but not through a pinned column
		passes := plan.NewColumn("", schema.Boolean)
		r.values[passes] = p.computed(condition, r.values)
		r, condition = p.closed(r, append(slices.Clone(n.Columns()), passes)), passes
	}
	r.where = append(r.where, p.expr(condition, r.values))
	return r
}

// computed pins an expression that may fail: DuckDB leaves a volatile column, and the conditions on it, in place.
func (p *printer) computed(e plan.Expr, values scope) value {
	sql := p.expr(e, values)
	if plan.MayFail(e) {
		sql = "CASE WHEN random() < 2 THEN " + sql + " END"
	}
	return value{sql, true}
}

func (p *printer) project(n *plan.Project) relation {
	var computed []plan.Expr
	passed := map[*plan.Column]bool{}
	for _, e := range n.Exprs {
		if column, ok := e.(*plan.Column); ok && !passed[column] {
			passed[column] = true
		} else {
			computed = append(computed, e)
		}
	}
	r := p.input(n.Input, plan.ColumnsOf(computed...))
	values := make(scope, len(n.Cols)+len(r.order))
	for _, key := range r.order {
		values[key.Col] = r.values[key.Col]
	}
	for i, column := range n.Cols {
		if source, ok := n.Exprs[i].(*plan.Column); ok && source.T.SameStorage(column.T) {
			values[column] = value{p.expr(source, r.values), r.values[source].computed}
		} else {
			values[column] = p.computed(plan.Convert(n.Exprs[i], column.T), r.values)
		}
	}
	r.values = values
	return r
}

var joinWords = [...]string{
	plan.Inner: "JOIN", plan.Left: "LEFT JOIN", plan.Right: "RIGHT JOIN", plan.Full: "FULL JOIN",
	plan.Semi: "SEMI JOIN", plan.Anti: "ANTI JOIN",
}

// joinSide is a relation that is one table or subquery with nothing left open.
func (p *printer) joinSide(n plan.Node) relation {
	r := p.input(n, n.Columns())
	r.order = nil
	if len(r.where) > 0 {
		return p.closed(r, n.Columns())
	}
	return r
}

func hasMeasures(n plan.Node) bool {
	aggregate, isAggregate := n.(*plan.Aggregate)
	_, isWindow := n.(*plan.Window)
	return isWindow || isAggregate && len(aggregate.Measures) > 0
}

// uncounted is the same rows, with no bound on their number that DuckDB can see.
//
// DuckDB 2.0 bounds a join's rows by the product of its sides' bounds, which is too low for a join that keeps rows
// with no match. Where statistics show one side to be empty, it takes each sum over the join to lie in [0, 0], and
// decides conditions on the sum from that.
func (p *printer) uncounted(r relation, columns []*plan.Column) relation {
	once := plan.NewColumn("", schema.Boolean)
	r.values[once] = value{"unnest([true])", true}
	return p.closed(r, append(slices.Clone(columns), once))
}

func (p *printer) join(n *plan.Join) relation {
	left, right := p.joinSide(n.Left), p.joinSide(n.Right)
	if n.Kind.IsTest() && len(n.Keys) == 0 && !plan.ReadsAny(n.On, n.Right) {
		// DuckDB 2.0 may reorder such a semi join into a cross product, which one row makes harmless.
		right = p.subquery("SELECT true AS c0 FROM "+right.from+" LIMIT 1", nil)
	} else if p.measures && n.Kind != plan.Inner && n.Kind != plan.Semi {
		right = p.uncounted(right, n.Right.Columns())
	}
	both := maps.Clone(right.values)
	maps.Copy(both, left.values)
	var conditions []string
	for _, key := range n.Keys {
		equals := " = "
		if key.NullsEqual {
			equals = " IS NOT DISTINCT FROM "
		}
		conditions = append(conditions, "("+p.expr(key.Left, left.values)+equals+p.expr(key.Right, right.values)+")")
	}
	if n.On != nil {
		conditions = append(conditions, p.expr(n.On, both))
	}
	on := "true"
	if len(conditions) > 0 {
		on = strings.Join(conditions, " AND ")
	}
	if n.Kind == plan.Mark {
		left.values[n.Mark] = value{"EXISTS (SELECT 1 FROM " + right.from + " WHERE " + on + ")", true}
		return p.closed(left, n.Columns())
	}
	if n.Kind.IsTest() {
		both = left.values
	}
	return relation{from: fmt.Sprintf("(%s %s %s ON %s)", left.from, joinWords[n.Kind], right.from, on), values: both}
}

func (p *printer) union(n *plan.Union) relation {
	var parts []string
	for _, input := range n.Inputs {
		if p.empty[input] {
			continue
		}
		r, columns := p.node(input), input.Columns()
		parts = append(parts, p.selectWith(r, columns, func(i int, sql string, t schema.Type) string {
			if i < len(n.Cols) {
				sql = p.cast(sql, t, n.Cols[i].T, false)
			}
			return positionalOutput(i, sql, t)
		}))
	}
	return p.subquery(strings.Join(parts, " UNION ALL "), n.Cols)
}

func (p *printer) unnest(n *plan.Unnest) relation {
	r := p.input(n.Input, plan.ColumnsOf(n.List))
	r.order = nil
	list := plan.NewColumn("", schema.List)
	texts := p.callGo("list_texts", []string{p.expr(plan.Convert(n.List, schema.Text), r.values)}, []schema.Type{schema.Text}, schema.Text)
	r.values[list] = value{"json_extract_string(" + texts + ", '$[*]')", true}
	r = p.closed(r, append(slices.Clone(n.Input.Columns()), list))
	elements := r.values[list].sql
	r.values[list] = value{"unnest(" + elements + ")", true} // makes the rows even if no column of them is wanted
	r.values[n.Element] = r.values[list]
	r.values[n.Ordinal] = value{"unnest(range(1, len(" + elements + ") + 1))", true}
	return p.closed(r, append(n.Columns(), list))
}

func (p *printer) repeat(n *plan.Repeat) relation {
	r := p.input(n.Input, plan.ColumnsOf(n.Times))
	r.order = nil
	copies := plan.NewColumn("", schema.Integer)
	r.values[copies] = value{"unnest(range(" + p.expr(n.Times, r.values) + "))", true}
	return p.closed(r, append(slices.Clone(n.Columns()), copies))
}

// ordered is a sort's input, with its order noted. Ties keep the order that the input had.
func (p *printer) ordered(n *plan.Sort) relation {
	read := make([]*plan.Column, len(n.Order))
	for i, key := range n.Order {
		read[i] = key.Col
	}
	r := p.input(n.Input, read)
	order := slices.Clone(n.Order)
	for i, key := range order {
		order[i].Col = plan.NewColumn("", key.Col.T)
		r.values[order[i].Col] = value{sql: p.expr(key.Col, r.values)}
	}
	r.order = slices.Concat(order, r.order)
	return r
}

func (p *printer) sort(n *plan.Sort) relation {
	r, limit := p.ordered(n), limitClause(n)
	if limit == "" {
		return r
	}
	columns := r.withOrder(n.Columns())
	result := p.subquery(p.sorted(r, columns, positionalOutput)+limit, columns)
	result.order = r.order
	return result
}

func limitClause(n *plan.Sort) (clause string) {
	const largest = 1 << 61 // DuckDB refuses more
	if n.Limit != plan.NoLimit {
		clause = fmt.Sprintf(" LIMIT %d", min(n.Limit, largest))
	}
	if n.Offset > 0 {
		clause += fmt.Sprintf(" OFFSET %d", min(n.Offset, largest))
	}
	return clause
}

// ancestors climbs a level at a time and skips pairs already found, so cycles end and depths are least.
func (p *printer) ancestors(n *plan.Ancestors) relation {
	const query = `WITH RECURSIVE %[1]s AS MATERIALIZED (SELECT DISTINCT c0, c1 FROM (%[3]s) WHERE c0 IS NOT NULL),
%[2]s(c0, c1, c2) USING KEY (c0, c1) AS (
SELECT DISTINCT c0, c0, CAST(0 AS BIGINT) FROM %[1]s
UNION ALL
SELECT DISTINCT w.c0, e.c1, w.c2 + 1 FROM %[2]s AS w JOIN %[1]s AS e ON e.c0 = w.c1
ANTI JOIN recurring.%[2]s AS known ON known.c0 = w.c0 AND known.c1 = e.c1
WHERE e.c1 IS NOT NULL AND w.c2 < %[4]d)
SELECT c0, c1, c2 FROM %[2]s`
	edges := p.selectOf(p.node(n.Input), []*plan.Column{n.Self, n.Parent})
	return p.subquery(fmt.Sprintf(query, p.newName("edges"), p.newName("walk"), edges, plan.MaxHierarchyDepth), n.Columns())
}
