package delta_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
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

// spelled marks a form that SQLite lacks, beside a long way round that it has.
func spelled(inTarn, inSQLite string) string { return "«" + inTarn + "¦" + inSQLite + "»" }

var spellings = regexp.MustCompile(`«([^«¦»]*)¦([^«¦»]*)»`)

// spell takes the first or the second of each spelling, as "$1" or "$2" says.
func spell(text, which string) string {
	for spellings.MatchString(text) {
		text = spellings.ReplaceAllString(text, which)
	}
	return text
}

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
	switch a.IntN(13) {
	case 12:
		return fmt.Sprintf("(%s = %s OR %s.id = %s.id)", a.column(left), a.column(right), l, r)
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
	switch a.IntN(10) {
	case 6, 7:
		return a.ordered()
	case 8, 9:
		return a.reshaped()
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

// ordered reads a stored table, whose ids break ties.
func (a *author) ordered() string {
	table := a.pick(generatedTables...)
	over := fmt.Sprintf("%sORDER BY %s %s NULLS %s", a.pick("", "PARTITION BY g "), a.pick("k", "n"), a.pick("ASC", "DESC"), a.pick("FIRST", "LAST"))
	switch a.IntN(4) {
	case 0:
		rank, last := a.pick("RANK() OVER ("+over+")", "ROW_NUMBER() OVER ("+over+", id)"), 1+a.IntN(2)
		return spelled(fmt.Sprintf("(SELECT * FROM %s QUALIFY %s <= %d)", table, rank, last),
			fmt.Sprintf("(SELECT id, k, n, g, x FROM (SELECT *, %s AS r FROM %s) WHERE r <= %d)", rank, table, last))
	case 1:
		other := "(SELECT g, k, MAX(n) AS n FROM " + a.pick(generatedTables...) + " GROUP BY g, k) r"
		return spelled("(SELECT l.id, l.k, r.n, l.g, l.x FROM "+table+" l ASOF LEFT JOIN "+other+" ON l.g = r.g AND l.k >= r.k)",
			"(SELECT id, k, (SELECT r.n FROM "+other+" WHERE l.g = r.g AND l.k >= r.k ORDER BY r.k DESC LIMIT 1) AS n, g, x FROM "+table+" l)")
	}
	function := a.pick("LAG(n)", "LEAD(k, 2, 0)", "ROW_NUMBER()", "SUM(n)", "MIN(k)")
	frame := a.pick("", " ROWS UNBOUNDED PRECEDING", " ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING")
	if function != "SUM(n)" && function != "MIN(k)" {
		frame = ""
	}
	return fmt.Sprintf("(SELECT id, k, %s OVER (%s, id%s) AS n, g, x FROM %s)", function, over, frame, table)
}

// reshaped has the forms that group, turn or repeat a stored table.
func (a *author) reshaped() string {
	table, other := a.pick(generatedTables...), a.pick(generatedTables...)
	grouped := func(k, g string) string {
		return fmt.Sprintf("SELECT MIN(id) AS id, %s AS k, COUNT(DISTINCT n) AS n, %s AS g, '1' AS x FROM %s", k, g, table)
	}
	forms := []string{
		spelled(grouped("k", "g")+" GROUP BY ROLLUP (g, k)",
			grouped("k", "g")+" GROUP BY g, k UNION ALL "+grouped("NULL", "g")+" GROUP BY g UNION ALL "+grouped("NULL", "NULL")),
		spelled("SELECT g AS id, k, n, g, '1' AS x FROM (SELECT g, k AS v, n AS w FROM "+table+") PIVOT (SUM(w) FOR v IN (1 AS k, 2 AS n))",
			"SELECT g AS id, SUM(n) FILTER (WHERE k = 1) AS k, SUM(n) FILTER (WHERE k = 2) AS n, g, '1' AS x FROM "+table+" GROUP BY g"),
		spelled("SELECT id, v AS k, v AS n, g, x FROM "+table+" UNPIVOT (v FOR name IN (k, n))",
			"SELECT id, k, k AS n, g, x FROM "+table+" WHERE k IS NOT NULL UNION ALL SELECT id, n, n, g, x FROM "+table+" WHERE n IS NOT NULL"),
		spelled("SELECT * REPLACE (k + 1 AS k) FROM "+table+" UNION ALL BY NAME SELECT n, id FROM "+other,
			"SELECT id, k + 1 AS k, n, g, x FROM "+table+" UNION ALL SELECT id, NULL, n, NULL, NULL FROM "+other),
		"SELECT g AS id, " + spelled("MAX_BY(k, id)", "(SELECT k FROM "+table+" u WHERE u.g IS v.g AND k IS NOT NULL ORDER BY id DESC LIMIT 1)") +
			" AS k, " + spelled("PERCENTILE_DISC(0) WITHIN GROUP (ORDER BY n)", "MIN(n)") + " AS n, g, '1' AS x FROM (SELECT * FROM " + table + " WHERE k IS NOT NULL) v GROUP BY g",
		"WITH RECURSIVE walk AS (SELECT id, k, 0 AS n, g, x FROM " + table + " UNION ALL " +
			"SELECT o.id, o.n, walk.n + 1, o.g, o.x FROM walk JOIN " + other + " o ON o.k = walk.k WHERE walk.n < 2) SELECT * FROM walk",
	}
	if a.oneIn(10) { // its plan is large
		return "(" + forms[len(forms)-1] + ")"
	}
	return "(" + a.pick(forms[:len(forms)-1]...) + ")"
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
	if a.oneIn(8) {
		holds, pair := a.condition(tables, 0), [][2]string{{"BOOL_OR(", "MAX("}, {"BOOL_AND(", "MIN("}}[a.IntN(2)]
		return "CASE WHEN " + spelled(pair[0], pair[1]) + holds + ") THEN 1 ELSE 0 END"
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
