package sql

import (
	"slices"
	"strings"
)

func (p *parser) from() Table {
	defer p.nest()()
	tables := p.joins(p.table())
	for p.sees(",") {
		join := &Join{Pos: p.take().at, Left: tables, Right: p.table()}
		p.deepen()
		if IsLateral(join.Right) {
			tables = p.joins(join) // it belongs with the tables that it reads
		} else {
			join.Right = p.joins(join.Right)
			tables = join
		}
	}
	return tables
}

// IsLateral reports whether a table may read the columns of those before it.
func IsLateral(table Table) bool {
	switch table := table.(type) {
	case *Unnest, *JSONTable:
		return true
	case *Derived:
		return table.Lateral
	}
	return false
}

var joinKinds = map[string]JoinKind{"INNER": Inner, "CROSS": Inner, "LEFT": Left, "RIGHT": Right, "FULL": Full}

func (p *parser) joins(left Table) Table {
	for p.sees("JOIN") || joinWords[p.peek().key] {
		join := &Join{Pos: p.at(), Left: left}
		if p.accept("LATERAL", "VIEW") {
			p.lateralView(join)
		} else {
			p.join(join)
		}
		p.deepen()
		left = join
	}
	return left
}

func (p *parser) join(join *Join) {
	join.Natural, join.AsOf = p.accept("NATURAL"), p.accept("ASOF")
	cross := p.sees("CROSS")
	if kind, ok := joinKinds[p.peek().key]; ok {
		p.take()
		if join.Kind = kind; kind != Inner {
			p.accept("OUTER")
		}
	}
	if join.AsOf = join.AsOf || p.accept("ASOF"); p.seesAny("SEMI", "ANTI") {
		p.fail(p.at(), "%s JOIN is not supported; use EXISTS, NOT EXISTS or a subquery", p.peek().key)
	}
	p.expect("JOIN")
	join.Right = p.table()
	switch {
	case cross || join.Natural:
	case p.accept("ON"):
		join.On = p.expr()
	case p.accept("USING"):
		join.Using = bracketed(p, p.columnName)
	case !IsLateral(join.Right):
		p.expected("ON or USING (to pair every row, write CROSS JOIN)")
	}
}

// lateralView reads Spark's LATERAL VIEW [OUTER] explode(list) table AS column.
func (p *parser) lateralView(join *Join) {
	if p.accept("OUTER") {
		join.Kind = Left
	}
	unnest := &Unnest{Pos: p.at()}
	p.expect("EXPLODE")
	unnest.List = p.bracketedExpr()
	unnest.Alias.Pos = p.at()
	if !p.sees("AS") {
		unnest.Alias.Name = p.identifier("an alias")
	}
	p.expect("AS")
	unnest.Alias.Columns = []string{p.identifier("a column name")}
	join.Right = unnest
}

func (p *parser) bracketedExpr() Expr {
	p.expect("(")
	e := p.expr()
	p.expect(")")
	return e
}

func (p *parser) plainTable() Table {
	lateral := p.accept("LATERAL")
	at := p.at()
	switch {
	case p.seesSubquery():
		return &Derived{Pos: at, Lateral: lateral, Query: p.subquery(), Alias: p.tableAlias()}
	case p.accept("("):
		tables := p.from()
		p.expect(")")
		return tables
	case p.sees("UNNEST", "(") || p.sees("EXPLODE", "("):
		p.take()
		return &Unnest{Pos: at, List: p.bracketedExpr(), Ordinality: p.accept("WITH", "ORDINALITY"), Alias: p.tableAlias()}
	case p.sees("GENERATE_SERIES", "("):
		return &Unnest{Pos: at, List: p.call(), Ordinality: p.accept("WITH", "ORDINALITY"), Alias: p.tableAlias()}
	case p.sees("VALUES", "("):
		return &Derived{Pos: at, Query: &Query{Pos: at, Body: p.body()}, Alias: p.tableAlias()}
	case p.accept("JSON_TABLE", "("):
		return p.jsonTable(at)
	}
	return p.tableName()
}

func (p *parser) tableName() *TableName {
	const onlyObjects = "a query reads only the project's objects; to load a file, add a stream for it"
	table := &TableName{Pos: p.at()}
	if t := p.peek(); t.kind == singleQuoted {
		p.fail(t.at, "FROM cannot name a file: %s", onlyObjects)
	} else if reserved[t.key] && t.key != "CASE" { // Case is a standard model object
		p.expected("the name of an object")
	}
	for more := true; more; more = p.accept(".") {
		table.Parts = append(table.Parts, p.identifier("the name of an object"))
	}
	name := strings.Join(table.Parts, ".")
	if p.sees("(") {
		p.fail(table.Pos, "the table function %s is not available: UNNEST, JSON_TABLE and GENERATE_SERIES make rows, and %s", name, onlyObjects)
	}
	table.Alias = p.tableAlias()
	for _, named := range slices.Backward(p.withNames) {
		if len(table.Parts) == 1 && strings.EqualFold(named.name, name) {
			named.read = true
			return table
		}
	}
	p.objects = append(p.objects, table)
	return table
}

func (p *parser) tableAlias() Alias {
	if p.seesPivot() {
		return Alias{Pos: p.at()}
	}
	alias := Alias{Pos: p.at(), Name: p.aliasName(joinWords)}
	if alias.Name != "" {
		alias.Columns = p.columnAliases()
	}
	return alias
}

// jsonTable takes the alias after the closing bracket, or before it as Data 360 writes it.
func (p *parser) jsonTable(at Pos) *JSONTable {
	table := &JSONTable{Pos: at, Document: p.expr()}
	p.expect(",")
	table.Path = p.expr()
	p.accept(",")
	p.expect("COLUMNS")
	table.Columns = bracketed(p, p.jsonColumn)
	table.Alias = p.tableAlias()
	p.expect(")")
	if table.Alias.Name == "" {
		table.Alias = p.tableAlias()
	}
	return table
}

func (p *parser) jsonColumn() JSONColumn {
	if p.sees("NESTED", "PATH") {
		p.fail(p.at(), "NESTED PATH is not supported; read the inner array as a text column, and give that to a second JSON_TABLE")
	}
	column := JSONColumn{Pos: p.at(), Name: p.identifier("a column name")}
	if column.Ordinality = p.accept("FOR", "ORDINALITY"); !column.Ordinality {
		column.Type = p.typeName()
		column.Path = p.clause("PATH")
	}
	return column
}
