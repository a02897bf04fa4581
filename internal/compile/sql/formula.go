package sql

import "github.com/tarndata/tarn/internal/compile/plan"

// formulaStatement reads the body of a stream formula, or of a branch in one.
func (p *parser) formulaStatement() Expr {
	if !p.seesLastOfStatement() {
		p.accept("RETURN")
	}
	alone := p.seesLastOfStatement()
	e := p.expr()
	// Data 360's own formulas write a constant result as a bare word. Anywhere else, one is more likely a forgotten sourceField.
	if name, ok := e.(*Name); ok && alone && !name.Quoted {
		e = &Literal{name.Pos, Text, name.Parts[0]}
	}
	p.accept(";")
	return e
}

func (p *parser) seesLastOfStatement() bool {
	following := p.ahead(1)
	return following.kind == endOfText || following.key == ";" || following.key == "}"
}

// ifStatement reads what follows `if (condition)`: { a; } else if (c) { b; } else { d; }.
func (p *parser) ifStatement(at Pos, condition Expr) Expr {
	c := &Case{Pos: at, Whens: []When{{condition, p.block()}}}
	for p.accept("ELSE", "IF") {
		c.Whens = append(c.Whens, When{p.bracketedExpr(), p.block()})
	}
	if p.accept("ELSE") {
		c.Else = p.block()
	}
	return c
}

func (p *parser) block() Expr {
	p.expect("{")
	e := p.formulaStatement()
	p.expect("}")
	return e
}

// conditional reads `? a : b`.
func (p *parser) conditional(condition Expr) Expr {
	defer p.nest()()
	c := &Case{Pos: p.take().at, Whens: []When{{condition, p.expr()}}}
	p.expect(":")
	c.Else = p.expr()
	return c
}

func (p *parser) streamField() Expr {
	t := p.take()
	if p.dialect != plan.StreamFormula {
		p.fail(t.at, "%s[...] works only in a stream's formula; here, write the field's name", t.text)
	}
	p.expect("[")
	if !p.isText(0) {
		p.expected("a column's name in quotes")
	}
	field := &StreamField{Pos: t.at, Name: p.take().text, Formula: t.key == "FORMULAFIELD"}
	p.expect("]")
	return field
}
