package spark

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine/spark/connect"
)

// statement is a query, with the places that its lines are marked with.
type statement struct {
	connect.Query
	places []string
}

// placeMark starts the line of each expression that may fail, since Spark reports failures by line.
const placeMark = "/*%d*/"

// printer turns one plan into one statement. It makes up every name in it.
type printer struct {
	statement
	files map[*plan.Parquet]string // the name of each source
	place string                   // such as "field total: ", of the expression being printed
	names int
	// faults holds refusals and internal errors; printing goes on regardless.
	faults []error
}

// relation is a SELECT that is still open, so that a chain of filters and projections costs few subqueries.
type relation struct {
	from   string
	where  []string
	values scope
}

// scope gives each column's SQL.
type scope map[*plan.Column]value

type value struct {
	sql      string
	computed bool // more than a reference, so it goes into a subquery before anything reads it
}

func newPrinter() *printer { return &printer{files: map[*plan.Parquet]string{}} }

func printQuery(root plan.Node) (statement, error) {
	p := newPrinter()
	root = plan.MapAll([]plan.Node{root}, plan.GuardFailures)[0]
	p.SQL = p.selectOf(p.node(root), root.Columns())
	for i := range max(1, len(root.Columns())) {
		p.Columns = append(p.Columns, positionalName(i))
	}
	return p.statement, errors.Join(p.faults...)
}

func (p *printer) failf(format string, args ...any) string {
	p.faults = append(p.faults, fmt.Errorf("internal error: "+format, args...))
	return "NULL"
}

// refusef notes something that Spark cannot compute as the embedded engine does.
func (p *printer) refusef(format string, args ...any) string {
	p.faults = append(p.faults, &Refusal{Construct: fmt.Sprintf(format, args...)})
	return "NULL"
}

func (p *printer) newName(prefix string) string {
	p.names++
	return prefix + strconv.Itoa(p.names)
}

// placed prints SQL whose failures are told as those of a field, or else of a condition.
func (p *printer) placed(column *plan.Column, sql func() string) string {
	switch {
	case column == nil:
		p.place = "a condition: "
	case column.Name == "":
		p.place = ""
	default:
		p.place = "field " + column.Name + ": "
	}
	p.places = append(p.places, p.place)
	return fmt.Sprintf("\n"+placeMark, len(p.places)-1) + sql()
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

func (p *printer) selectOf(r relation, columns []*plan.Column) string {
	sql := "SELECT " + selectList(p.exprs(plan.Exprs(columns), r.values)) + " FROM " + r.from
	if len(r.where) > 0 {
		sql += " WHERE " + strings.Join(r.where, " AND ")
	}
	return sql
}

func selectList(values []string) string {
	if len(values) == 0 {
		return "true AS c0" // SQL has no rows without columns
	}
	items := make([]string, len(values))
	for i, sql := range values {
		items[i] = sql + " AS " + positionalName(i)
	}
	return strings.Join(items, ", ")
}

// closed puts a relation into a subquery.
func (p *printer) closed(r relation, columns []*plan.Column) relation {
	return p.subquery(p.selectOf(r, columns), columns)
}

// input is a node's relation, in which the columns to be read are plain references.
func (p *printer) input(n plan.Node, read []*plan.Column) relation {
	r := p.node(n)
	if slices.ContainsFunc(read, func(column *plan.Column) bool { return r.values[column].computed }) {
		return p.closed(r, n.Columns())
	}
	return r
}

func (p *printer) orderBy(order []plan.SortKey, values scope) string {
	if len(order) == 0 {
		return ""
	}
	keys := make([]string, len(order))
	for i, key := range order {
		keys[i] = p.expr(key.Col, values) + direction(key)
	}
	return " ORDER BY " + strings.Join(keys, ", ")
}

func direction(key plan.SortKey) (words string) {
	if key.Descending {
		words = " DESC"
	}
	if key.NullsFirst {
		return words + " NULLS FIRST"
	}
	return words + " NULLS LAST"
}

// node gives a relation that the caller may change.
func (p *printer) node(n plan.Node) relation {
	switch n := n.(type) {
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
		return p.limit(n)
	}
	p.failf("cannot print a %T for Spark", n)
	return p.values(&plan.Values{Cols: n.Columns()})
}
