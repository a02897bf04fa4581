package sql

import "github.com/tarndata/tarn/internal/compile/plan"

var otherStatements = wordSet(`ALTER ANALYZE ATTACH BEGIN CALL CHECKPOINT COMMIT COPY CREATE DELETE DESCRIBE DETACH DROP EXECUTE
	EXPLAIN EXPORT GRANT IMPORT INSERT INSTALL LOAD MERGE PRAGMA PREPARE REPLACE RESET REVOKE ROLLBACK SET SHOW TRUNCATE UPDATE UPSERT USE VACUUM`)

func (p *parser) refuseOtherStatements() {
	if t := p.peek(); otherStatements[t.key] {
		p.fail(t.at, "%s is not allowed: SQL here is read-only, and only SELECT queries run; "+
			"to change an object, change its source or its definition", t.key)
		p.err.Fault = NotAQuery
	}
}

// startsQuery tells a query from an expression or a join, each of which may also start with brackets.
func (p *parser) startsQuery(index int) bool {
	switch t := p.tokenAt(index); t.key {
	case "SELECT", "WITH":
		return true
	case "VALUES":
		return p.tokenAt(index+1).key == "("
	case "(":
		switch p.tokenAt(t.closing + 1).key {
		case ")", "UNION", "EXCEPT", "INTERSECT", "ORDER", "LIMIT", "OFFSET", "FETCH":
			return p.startsQuery(index + 1)
		}
	}
	return false
}

func (p *parser) seesSubquery() bool { return p.sees("(") && p.startsQuery(p.index+1) }

func (p *parser) subquery() *Query {
	p.expect("(")
	query := p.query()
	p.expect(")")
	return query
}

func (p *parser) query() *Query {
	defer p.nest()()
	query := &Query{Pos: p.at()}
	outerNames := len(p.withNames)
	if p.accept("WITH") {
		recursive := p.ahead(1).isName() && p.ahead(1).key != "AS" && p.accept("RECURSIVE")
		query.With = commaList(p, func() NamedQuery { return p.namedQuery(recursive) })
	}
	query.Body = p.setOperations(p.intersections, "UNION", "EXCEPT")
	query.OrderBy = p.orderBy()
	p.limits(query)
	p.withNames = p.withNames[:outerNames]
	return query
}

func (p *parser) namedQuery(recursive bool) NamedQuery {
	named := NamedQuery{Alias: Alias{Pos: p.at(), Name: p.identifier("a name for the query")}}
	named.Columns = p.columnAliases()
	p.expect("AS")
	if !p.accept("MATERIALIZED") {
		p.accept("NOT", "MATERIALIZED")
	}
	self := &withName{name: named.Name}
	if recursive {
		p.withNames = append(p.withNames, self)
	}
	named.Query = p.subquery()
	named.ReadsItself, p.withNames = self.read, append(p.withNames, self)
	return named
}

func (p *parser) intersections() Body { return p.setOperations(p.body, "INTERSECT") }

func (p *parser) setOperations(input func() Body, operators ...string) Body {
	left := input()
	for p.seesAny(operators...) {
		t := p.take()
		all := p.accept("ALL")
		if !all {
			p.accept("DISTINCT")
		}
		byName := t.key == "UNION" && p.accept("BY", "NAME")
		right := input()
		if same, ok := left.(*SetOperation); ok && t.key == "UNION" && same.Operator == t.key && same.All == all && same.ByName == byName {
			same.Inputs = append(same.Inputs, right)
			continue
		}
		p.deepen()
		left = &SetOperation{Pos: t.at, Operator: t.key, All: all, ByName: byName, Inputs: []Body{left, right}}
	}
	return left
}

func (p *parser) body() Body {
	at := p.at()
	switch {
	case p.sees("("):
		return p.subquery()
	case p.accept("VALUES"):
		return &Values{Pos: at, Rows: commaList(p, func() []Expr { return bracketed(p, p.expr) })}
	}
	p.refuseOtherStatements()
	return p.selectBlock()
}

func (p *parser) selectBlock() *Select {
	s := &Select{Pos: p.at()}
	p.expect("SELECT")
	switch {
	case p.accept("DISTINCT", "ON"):
		s.DistinctOn = bracketed(p, p.expr)
	case p.accept("DISTINCT"):
		s.Distinct = true
	case p.sees("TOP") && p.ahead(1).kind == number:
		p.fail(p.at(), "SELECT TOP is not supported; end the query with LIMIT %s", p.ahead(1).text)
	default:
		p.accept("ALL")
	}
	s.Items = commaList(p, p.selectItem)
	if p.sees("INTO") {
		p.fail(p.at(), "SELECT INTO is not allowed: SQL here is read-only; a transform's target names what it writes")
	}
	if p.accept("FROM") {
		s.From = p.from()
	}
	s.Where = p.clause("WHERE")
	if p.accept("GROUP") {
		p.expect("BY")
		p.groupBy(s)
	}
	s.Having = p.clause("HAVING")
	s.Qualify = p.clause("QUALIFY")
	if p.accept("WINDOW") {
		s.Windows = commaList(p, p.namedWindow)
	}
	if s.Qualify == nil {
		s.Qualify = p.clause("QUALIFY")
	}
	return s
}

func (p *parser) clause(keyword string) Expr {
	if p.accept(keyword) {
		return p.expr()
	}
	return nil
}

func (p *parser) selectItem() SelectItem {
	item := SelectItem{Pos: p.at()}
	length := 0
	for p.ahead(length).isName() && p.ahead(length+1).key == "." {
		length += 2
	}
	if p.ahead(length).key != "*" {
		item.Expr = p.expr()
		item.Alias = p.aliasName(nil)
		item.AliasQuoted = item.Alias != "" && p.tokenAt(p.index-1).kind != word
		return item
	}
	for range length / 2 {
		item.Qualifier = append(item.Qualifier, p.take().text)
		p.expect(".")
	}
	p.expect("*")
	if p.accept("EXCLUDE") || p.sees("EXCEPT", "(") && !p.startsQuery(p.index+2) && p.accept("EXCEPT") {
		item.Except = bracketed(p, p.columnName)
	}
	if p.sees("REPLACE", "(") && p.accept("REPLACE") {
		item.Replace = bracketed(p, func() SelectItem {
			replacement := SelectItem{Pos: p.at(), Expr: p.expr()}
			p.expect("AS")
			replacement.Alias = p.identifier("the column to replace")
			return replacement
		})
	}
	return item
}

// aliasName is empty when no alias follows. Words of the given set need AS, like clause words.
func (p *parser) aliasName(needAS map[string]bool) string {
	if p.accept("AS") {
		if p.sees("FROM") && p.ahead(1).isName() && p.ahead(1).key != "FROM" {
			p.expected("a name after AS")
		}
		return p.identifier("a name after AS")
	}
	if t := p.peek(); t.isName() && !reserved[t.key] && !clauseWords[t.key] && !needAS[t.key] {
		return p.identifier("an alias")
	}
	return ""
}

func (p *parser) columnAliases() []string {
	if !p.sees("(") {
		return nil
	}
	return bracketed(p, func() string { return p.identifier("a column name") })
}

func (p *parser) orderBy() []OrderItem {
	if !p.accept("ORDER") {
		return nil
	}
	p.expect("BY")
	return commaList(p, func() OrderItem {
		item := OrderItem{Expr: p.expr(), Descending: p.sees("DESC")}
		item.NullsFirst = item.Descending && p.dialect == plan.Data360
		p.acceptAny("ASC", "DESC")
		if p.accept("NULLS") {
			if item.NullsFirst = p.sees("FIRST"); !p.acceptAny("FIRST", "LAST") {
				p.expected("FIRST or LAST")
			}
		}
		return item
	})
}

func (p *parser) limits(query *Query) {
	p.limit(query)
	if query.Offset = p.clause("OFFSET"); query.Offset != nil {
		p.acceptAny("ROW", "ROWS")
		if query.Limit == nil {
			p.limit(query)
		}
	}
}

func (p *parser) limit(query *Query) {
	at := p.at()
	switch {
	case p.accept("LIMIT", "ALL"):
	case p.accept("LIMIT"):
		query.Limit = p.expr()
	case p.accept("FETCH", "FIRST") || p.accept("FETCH", "NEXT"):
		query.Limit = &Literal{at, Number, "1"}
		if !p.seesAny("ROW", "ROWS") {
			query.Limit = p.expr()
		}
		if !p.acceptAny("ROW", "ROWS") {
			p.expected("ROWS")
		}
		if p.sees("WITH", "TIES") {
			p.fail(p.at(), "WITH TIES is not supported; use QUALIFY RANK() OVER (ORDER BY ...) <= n")
		}
		p.expect("ONLY")
	}
}
