package bind

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// namedQuery is an entry of WITH. It is bound once, and every use shares its rows.
type namedQuery struct {
	name    string
	rows    plan.Node // nil while a recursive one's first part is being bound
	uses    int
	earlier *namedQuery
}

func (n *namedQuery) find(name string) *namedQuery {
	for n != nil && !strings.EqualFold(n.name, name) {
		n = n.earlier
	}
	return n
}

func (e env) query(q *sql.Query) plan.Node {
	e.checkLimit(q, len(q.With), MaxColumns, "WITH names")
	for i, named := range q.With {
		if e.err != nil {
			break
		}
		if slices.ContainsFunc(q.With[:i], func(other sql.NamedQuery) bool { return strings.EqualFold(other.Name, named.Name) }) {
			e.fail(named, "WITH defines %q twice; rename one of them", named.Name)
		}
		entry := &namedQuery{name: named.Name, earlier: e.with}
		if named.ReadsItself {
			entry.rows = e.recursive(named)
		} else {
			entry.rows = e.withColumnNames(e.beside().query(named.Query), named.Alias)
		}
		e.with = entry
	}
	if e.err != nil {
		return standInRows()
	}
	var rows plan.Node
	if s, ok := q.Body.(*sql.Select); ok {
		rows = e.selectBlock(s, q)
	} else if q.OrderBy == nil && q.Limit == nil && q.Offset == nil {
		rows = e.body(q.Body)
	} else {
		rows = e.sortBody(q)
	}
	if e.checkPlanSize(q, rows); e.err != nil {
		return standInRows()
	}
	return rows
}

func (e env) body(body sql.Body) plan.Node {
	switch body := body.(type) {
	case *sql.Query:
		return e.query(body)
	case *sql.SetOperation:
		return e.setOperation(body)
	case *sql.Values:
		return e.values(body)
	}
	return e.query(&sql.Query{Pos: body.At(), Body: body})
}

// sortBody applies ORDER BY and LIMIT to a body that is not a SELECT, as SELECT * FROM (body) would.
func (e env) sortBody(q *sql.Query) plan.Node {
	everything := &sql.Select{
		Pos:   q.Pos,
		Items: []sql.SelectItem{{Pos: q.Pos}},
		From:  &sql.Derived{Pos: q.Pos, Query: &sql.Query{Pos: q.Pos, Body: q.Body}},
	}
	if inner, ok := q.Body.(*sql.Query); ok && q.OrderBy == nil && inner.Limit == nil && inner.Offset == nil {
		limited := *inner // (SELECT ... ORDER BY x) LIMIT n takes the first rows in that order
		limited.Limit, limited.Offset = q.Limit, q.Offset
		return e.query(&limited)
	}
	return e.selectBlock(everything, q)
}

// withColumnNames renames the first columns as an alias lists them.
func (b *binder) withColumnNames(rows plan.Node, alias sql.Alias) plan.Node {
	columns := slices.Clone(rows.Columns())
	if len(alias.Columns) > len(columns) {
		return b.failRows(alias, "%q lists %d column names, but has only %d; remove the others", alias.Name, len(alias.Columns), len(columns))
	}
	for i, name := range alias.Columns {
		columns[i] = plan.NewColumn(schema.PlainField(name), columns[i].T)
	}
	return plan.As(rows, columns)
}
