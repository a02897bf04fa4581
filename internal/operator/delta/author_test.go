package delta_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// author writes queries that mean the same to Tarn and to SQLite. Every table, stored or derived, has the columns
// id, k, n, g and x. The text x is a number unless g is 'p' or 'q', and each cast of it has a guard that says so.
type author struct {
	*rand.Rand
	aliases int
}

var generatedTables = []string{"a", "b", "c"}

func (a *author) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a *author) oneIn(n int) bool { return a.IntN(n) == 0 }

func (a *author) alias() string {
	a.aliases++
	return fmt.Sprint("t", a.aliases)
}

func (a *author) column(tables []string) string { return a.pick(tables...) + a.pick(".k", ".n") }

func (a *author) comparison() string { return a.pick("=", "<>", "<", "<=", ">", ">=") }

func (a *author) query() string {
	from, tables := a.from(1+a.IntN(2), a.IntN(3)+a.IntN(2))
	from += a.where(tables, 2)
	if a.oneIn(3) {
		group := a.pick(a.column(tables), a.pick(tables...)+".g")
		measures := fmt.Sprintf("%s AS v, %s AS w", a.measure(tables), a.measure(tables))
		if a.oneIn(4) {
			return fmt.Sprintf("SELECT %s FROM %s", measures, from)
		}
		return fmt.Sprintf("SELECT %s AS u, %s FROM %s GROUP BY 1%s", group, measures, from, a.having(tables))
	}
	var items []string
	for _, table := range tables {
		items = append(items, fmt.Sprintf("%s.id AS %[1]s_id", table))
	}
	return fmt.Sprintf("SELECT %s, %s AS v FROM %s", strings.Join(items, ", "), a.number(tables, 1), from)
}

// from gives a tree of that many joins, and the aliases in it.
func (a *author) from(depth, joins int) (string, []string) {
	if joins == 0 {
		alias := a.alias()
		return a.table(depth) + " " + alias, []string{alias}
	}
	nested := 0
	if a.oneIn(3) {
		nested = a.IntN(joins)
	}
	left, ofLeft := a.from(depth, joins-1-nested)
	right, ofRight := a.from(depth, nested)
	if nested > 0 {
		right = "(" + right + ")"
	}
	tables := slices.Concat(ofLeft, ofRight)
	if a.oneIn(20) {
		return left + " CROSS JOIN " + right, tables
	}
	return fmt.Sprintf("%s %s JOIN %s ON %s", left, a.pick("INNER", "LEFT", "RIGHT", "FULL"), right, a.on(ofLeft, ofRight, depth-1)), tables
}

func (a *author) on(left, right []string, depth int) string {
	parts := []string{a.link(left, right)}
	for _, side := range [][]string{left, right} {
		if a.oneIn(3) {
			parts = append(parts, a.condition(side, depth))
		}
	}
	if a.oneIn(5) {
		parts = append(parts, a.condition(slices.Concat(left, right), 0))
	}
	return strings.Join(parts, " AND ")
}

// link relates two sets of tables, mostly by an equality.
func (a *author) link(left, right []string) string {
	if a.oneIn(2) {
		left, right = right, left
	}
	l, r := a.pick(left...), a.pick(right...)
	switch a.IntN(12) {
	case 0:
		return fmt.Sprintf("%s %s %s", a.column(left), a.comparison(), a.column(right))
	case 1:
		return a.column(left) + " IS NOT DISTINCT FROM " + a.column(right)
	case 2:
		return a.column(left) + " + 1 = " + a.column(right)
	case 3:
		return fmt.Sprintf("%s.g = 'num' AND CAST(%[1]s.x AS integer) = %s", l, a.column(right))
	case 4, 5:
		return l + ".id = " + r + ".id"
	case 6:
		return fmt.Sprintf("%s.g = %s.g AND %[1]s.k = %[2]s.k", l, r)
	}
	return a.column(left) + " = " + a.column(right)
}

func (a *author) table(depth int) string {
	if depth <= 0 || !a.oneIn(4) {
		return a.pick(generatedTables...)
	}
	switch a.IntN(6) {
	case 0:
		return "(" + a.rows(depth) + a.pick(" UNION ALL ", " UNION ALL ", " UNION ", " EXCEPT ", " INTERSECT ") + a.rows(depth) + ")"
	case 1:
		return "(" + a.rows(depth) + " ORDER BY 3 DESC NULLS LAST, 1 NULLS FIRST, 2 NULLS FIRST, 4 NULLS FIRST, 5 NULLS FIRST LIMIT 2)"
	case 2:
		function := a.pick("RANK()", "SUM(n)", "COUNT(*)", "MAX(k)")
		return fmt.Sprintf("(SELECT id, k, %s OVER (PARTITION BY %s ORDER BY n NULLS FIRST) AS n, g, x FROM %s %s)",
			function, a.pick("k", "g"), a.table(depth-1), a.alias())
	case 3, 4:
		from, tables := a.from(depth-1, a.IntN(2))
		return fmt.Sprintf("(SELECT MIN(%[1]s.id) AS id, %[2]s AS k, %[3]s AS n, %[1]s.g, MAX(%[1]s.x) AS x FROM %[4]s%[5]s GROUP BY 2, 4%[6]s)",
			a.pick(tables...), a.column(tables), a.measure(tables), from, a.where(tables, depth-1), a.having(tables))
	}
	return "(" + a.rows(depth) + ")"
}

func (a *author) rows(depth int) string {
	from, tables := a.from(depth-1, a.IntN(2))
	return fmt.Sprintf("SELECT %s%s.id, %s AS k, %s AS n, %[5]s.g, %[5]s.x FROM %s%s", a.pick("", "", "", "DISTINCT "),
		a.pick(tables...), a.column(tables), a.number(tables, depth-1), a.pick(tables...), from, a.where(tables, depth-1))
}

func (a *author) where(tables []string, depth int) string {
	switch table := a.pick(tables...); a.IntN(12) {
	case 0, 1, 2, 3:
		return ""
	case 4:
		return fmt.Sprintf(" WHERE CAST(%[1]s.x AS integer) > 0 AND %[1]s.g IN (SELECT g FROM %[2]s WHERE g = 'num')", table, a.pick(generatedTables...))
	case 5:
		return " WHERE " + a.condition(tables, depth) + " AND " + a.condition(tables, depth-1)
	}
	return " WHERE " + a.condition(tables, depth)
}

func (a *author) having(tables []string) string {
	if a.oneIn(2) {
		return ""
	}
	return fmt.Sprintf(" HAVING %s %s %d", a.measure(tables), a.comparison(), a.IntN(3))
}

func (a *author) measure(tables []string) string {
	if a.oneIn(6) {
		return "COUNT(*)"
	}
	return a.pick("SUM(", "SUM(", "SUM(", "MIN(", "MAX(", "COUNT(", "COUNT(DISTINCT ") + a.number(tables, 0) + ")"
}

// condition has subqueries only while depth is positive.
func (a *author) condition(tables []string, depth int) string {
	if depth > 0 && a.oneIn(3) {
		from, own := a.subquery(tables, depth)
		if a.oneIn(2) {
			return a.pick("", "NOT ") + "EXISTS (SELECT 1 FROM " + from + ")"
		}
		return fmt.Sprintf("%s %s (SELECT %s FROM %s)", a.number(tables, 0), a.pick("IN", "NOT IN"), a.column(own), from)
	}
	switch table := a.pick(tables...); a.IntN(10) {
	case 0:
		return a.column(tables) + a.pick(" IS NULL", " IS NOT NULL")
	case 1, 2:
		return fmt.Sprintf("%s.g %s '%s'", table, a.pick("=", "<>", "<>"), a.pick("p", "q", "num"))
	case 3, 4:
		return "(" + a.condition(tables, depth) + " OR " + a.condition(tables, depth-1) + ")"
	case 5:
		return "NOT (" + a.condition(tables, depth) + ")"
	case 6:
		return fmt.Sprintf(a.pick("(CAST(%s.x AS integer) > 0 AND %[1]s.g = 'num')", "(%s.g <> 'num' OR CAST(%[1]s.x AS integer) > 0)"), table)
	case 7:
		return fmt.Sprintf("%s %s %s", a.number(tables, depth), a.comparison(), a.column(tables))
	}
	return fmt.Sprintf("%s %s %d", a.number(tables, depth), a.comparison(), a.IntN(3))
}

// subquery gives what follows FROM in a subquery that mostly reads the outer tables, and its own aliases.
func (a *author) subquery(outer []string, depth int) (string, []string) {
	from, own := a.from(depth-1, a.IntN(5)/4)
	if a.oneIn(4) {
		return from + a.where(own, depth-1), own
	}
	from += " WHERE " + a.link(own, outer)
	if a.oneIn(2) {
		from += " AND " + a.condition(slices.Concat(own, own, outer), depth-1)
	}
	return from, own
}

func (a *author) number(tables []string, depth int) string {
	if depth > 0 && a.oneIn(3) {
		return a.scalar(tables, depth)
	}
	switch a.IntN(10) {
	case 0:
		return "(" + a.column(tables) + a.pick(" + ", " - ", " * ") + a.column(tables) + ")"
	case 1:
		return fmt.Sprintf("COALESCE(%s, %s)", a.column(tables), a.number(tables, depth))
	case 2:
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE 1 END", a.condition(tables, depth), a.number(tables, depth))
	case 3:
		return fmt.Sprintf("CASE WHEN %s.g = 'num' THEN CAST(%[1]s.x AS integer) END", a.pick(tables...))
	}
	return a.column(tables)
}

func (a *author) scalar(outer []string, depth int) string {
	table, stored, alias := a.pick(outer...), a.pick(generatedTables...), a.alias()
	switch a.IntN(8) {
	case 0:
		return fmt.Sprintf("(SELECT %[1]s.n FROM %[2]s %[1]s WHERE %[1]s.id = %[3]s.id)", alias, stored, table)
	case 1:
		return fmt.Sprintf("CASE WHEN %[3]s.g = 'num' THEN (SELECT SUM(%[1]s.n) FROM %[2]s %[1]s WHERE %[1]s.k = CAST(%[3]s.x AS integer)) END", alias, stored, table)
	case 2:
		return fmt.Sprintf("CASE WHEN %[3]s.g = 'num' THEN (SELECT MAX(CAST(%[1]s.x AS integer)) FROM %[2]s %[1]s WHERE %[1]s.g = %[3]s.g) END", alias, stored, table)
	case 3:
		rows := fmt.Sprintf("FROM %[2]s %[1]s WHERE %[1]s.k = %[3]s.k", alias, stored, table)
		return fmt.Sprintf("CASE WHEN (SELECT COUNT(*) %[1]s) > 1 THEN 0 ELSE (SELECT %[2]s.n %[1]s) END", rows, alias)
	}
	from, own := a.subquery(outer, depth)
	if a.oneIn(4) {
		return fmt.Sprintf("(SELECT %s FROM %s ORDER BY 1 NULLS LAST LIMIT 1)", a.column(own), from)
	}
	return fmt.Sprintf("(SELECT %s FROM %s)", a.measure(own), from)
}

// row gives the cells of a stored row. An empty one is null.
func (a *author) row() []string {
	number := func() string { return a.pick("", "-1", "0", "1", "1", "1", "2", "2") }
	label, text := a.pick("", "p", "q", "num", "num"), number()
	if label == "p" || label == "q" {
		text = "n/a"
	}
	return []string{fmt.Sprint("r", a.IntN(5)), number(), number(), label, text}
}
