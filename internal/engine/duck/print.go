package duck

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine/move"
	"github.com/tarndata/tarn/internal/schema"
)

// printer turns one plan into one statement. It makes up every name in it.
type printer struct {
	readers   map[plan.Node]int
	empty     map[plan.Node]bool
	shared    map[plan.Node]string // the CTE that holds a node
	ctes      []string
	functions []*goFunction
	sets      []*change.Set
	names     int
	measures  bool  // whether the statement has an aggregate or window function
	err       error // the first fault; printing goes on regardless
}

// relation is a SELECT that is still open, so that a chain of filters, projections and joins costs few subqueries.
type relation struct {
	from   string
	where  []string
	values scope
	order  []plan.SortKey // over columns of its own, which stay in values
	nested int            // the columns of all the subqueries in its pipeline
}

// maxNestedColumns bounds a pipeline, in which a thread holds up to 32 KiB for each column of each subquery.
const maxNestedColumns = 4000

// scope gives each column's SQL.
type scope map[*plan.Column]value

type value struct {
	sql      string
	computed bool // more than a reference, so it goes into a subquery before anything reads it
}

// outputFunc prints one item of a statement's select list.
type outputFunc func(i int, sql string, t schema.Type) string

func positionalOutput(i int, sql string, _ schema.Type) string {
	return sql + " AS " + positionalName(i)
}

func printQuery(root plan.Node, output outputFunc) (statement, error) {
	root = plan.MapAll(plan.MapAll([]plan.Node{root}, plan.GuardFailures), joinSortedMeasures)[0]
	p := &printer{readers: plan.Readers(root), empty: emptyNodes(root), shared: map[plan.Node]string{}}
	p.measures = slices.ContainsFunc(plan.Nodes(root), hasMeasures)
	var sql string
	if sort, ok := root.(*plan.Sort); ok && !p.empty[root] {
		sql = p.sorted(p.ordered(sort), root.Columns(), output) + limitClause(sort)
	} else {
		sql = p.sorted(p.node(root), root.Columns(), output)
	}
	if len(p.ctes) > 0 {
		sql = "WITH " + strings.Join(p.ctes, ",\n") + "\n" + sql
	}
	return statement{sql: sql, functions: p.functions, sets: p.sets, recurs: move.IsSmall(root)}, p.err
}

// emptyNodes is plan.IsEmpty for every node, in time that follows the plan's size even where nodes are shared.
func emptyNodes(root plan.Node) map[plan.Node]bool {
	empty := map[plan.Node]bool{}
	standIns := map[bool]plan.Node{true: &plan.Temp{}, false: &plan.Temp{Rows: 1}}
	for _, n := range plan.Nodes(root) {
		inputs := slices.Clone(plan.Inputs(n))
		for i, input := range inputs {
			inputs[i] = standIns[empty[input]]
		}
		temp, isTemp := n.(*plan.Temp)
		files, isParquet := n.(*plan.Parquet)
		empty[n] = isTemp && temp.Rows == 0 || isParquet && len(files.Paths) == 0 || plan.IsEmpty(plan.WithInputs(n, inputs...))
	}
	return empty
}

func (p *printer) failf(format string, args ...any) string {
	if p.err == nil {
		p.err = fmt.Errorf("internal error: "+format, args...)
	}
	return "NULL"
}

func (p *printer) newName(prefix string) string {
	p.names++
	return prefix + strconv.Itoa(p.names)
}

// table reads a table or a subquery whose columns have positional names.
func (p *printer) table(source string, columns []*plan.Column) relation {
	alias := p.newName("r")
	values := make(scope, len(columns))
	for i, column := range columns {
		values[column] = value{sql: alias + "." + positionalName(i)}
	}
	return relation{from: source + " AS " + alias, values: values}
}

func (p *printer) subquery(sql string, columns []*plan.Column) relation {
	return p.table("("+sql+")", columns)
}

func (p *printer) selectWith(r relation, columns []*plan.Column, output outputFunc) string {
	items := make([]string, len(columns))
	for i, column := range columns {
		items[i] = output(i, p.expr(column, r.values), column.T)
	}
	if len(items) == 0 {
		items = []string{"true AS c0"} // SQL has no rows without columns
	}
	sql := "SELECT " + strings.Join(items, ", ") + " FROM " + r.from
	if len(r.where) > 0 {
		sql += " WHERE " + strings.Join(r.where, " AND ")
	}
	return sql
}

func (p *printer) selectOf(r relation, columns []*plan.Column) string {
	return p.selectWith(r, columns, positionalOutput)
}

func (p *printer) sorted(r relation, columns []*plan.Column, output outputFunc) string {
	return p.selectWith(r, columns, output) + p.orderBy(r.order, r.values)
}

func (p *printer) orderBy(order []plan.SortKey, values scope) string {
	if len(order) == 0 {
		return ""
	}
	keys := make([]string, len(order))
	for i, key := range order {
		keys[i] = p.expr(key.Col, values) + direction(key.Descending, key.NullsFirst)
	}
	return " ORDER BY " + strings.Join(keys, ", ")
}

func direction(descending, nullsFirst bool) (sql string) {
	if descending {
		sql = " DESC"
	}
	if nullsFirst {
		return sql + " NULLS FIRST"
	}
	return sql + " NULLS LAST"
}

// withOrder adds the columns that carry a relation's order.
func (r relation) withOrder(columns []*plan.Column) []*plan.Column {
	columns = slices.Clone(columns)
	for _, key := range r.order {
		columns = append(columns, key.Col)
	}
	return columns
}

// closed puts a relation into a subquery.
func (p *printer) closed(r relation, columns []*plan.Column) relation {
	columns = r.withOrder(columns)
	sql, nested := p.selectOf(r, columns), r.nested+len(columns)
	if nested > maxNestedColumns {
		sql, nested = sql+" LIMIT 100%", 0 // keeps every row, and ends the pipeline, which a materialized CTE does not
	}
	result := p.subquery(sql, columns)
	result.order, result.nested = r.order, nested
	return result
}

// input is a node's relation, in which the columns to be read are plain references.
func (p *printer) input(n plan.Node, read []*plan.Column) relation {
	r := p.node(n)
	if slices.ContainsFunc(read, func(column *plan.Column) bool { return r.values[column].computed }) {
		return p.closed(r, n.Columns())
	}
	return r
}

// node gives a relation that the caller may change.
func (p *printer) node(n plan.Node) relation {
	if p.empty[n] {
		return p.noRows(n.Columns())
	}
	if _, isTemp := n.(*plan.Temp); isTemp || p.readers[n] < 2 {
		return p.operator(n)
	}
	if p.shared[n] == "" {
		mode := "MATERIALIZED"
		if _, isFiles := n.(*plan.Parquet); isFiles {
			mode = "NOT MATERIALIZED" // reading files twice is cheaper than holding them
		}
		sql := p.selectOf(p.operator(n), n.Columns())
		p.shared[n] = p.newName("s")
		p.ctes = append(p.ctes, fmt.Sprintf("%s AS %s (%s)", p.shared[n], mode, sql))
	}
	return p.table(p.shared[n], n.Columns())
}

func (p *printer) operator(n plan.Node) relation {
	switch n := n.(type) {
	case *plan.Temp:
		if n.Set == nil {
			return p.table(n.Name, n.Cols)
		}
		p.sets = append(p.sets, move.Labelled(n))
		return p.table(fmt.Sprintf("%s(%d)", setFunction, len(p.sets)-1), n.Cols)
	case *plan.Values:
		return p.values(n)
	case *plan.Parquet:
		return p.parquet(n)
	case *plan.Filter:
		return p.filter(n)
	case *plan.Project:
		return p.project(n)
	case *plan.Join:
		return p.join(n)
	case *plan.Aggregate:
		return p.aggregate(n)
	case *plan.Window:
		return p.window(n)
	case *plan.Union:
		return p.union(n)
	case *plan.Unnest:
		return p.unnest(n)
	case *plan.Repeat:
		return p.repeat(n)
	case *plan.Sort:
		return p.sort(n)
	case *plan.Ancestors:
		return p.ancestors(n)
	case *plan.Scan:
		p.failf("the scan of %s was not resolved to files", n.Table.Name)
	default:
		p.failf("cannot print a %T", n)
	}
	return p.noRows(n.Columns())
}
