package sql

import (
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
)

var (
	typedLiterals = map[string]LiteralKind{"DATE": Date, "TIMESTAMP": Timestamp, "TIMESTAMPTZ": Timestamp, "DATETIME": Timestamp}
	// callableWords are reserved, but formulas also use them as functions.
	callableWords = wordSet(`AND OR BETWEEN LIKE`)
)

func (p *parser) primary() Expr {
	t := p.peek()
	switch {
	case t.kind == number:
		return &Literal{t.at, Number, p.take().text}
	case t.kind == parameter:
		return p.parameter()
	case p.ahead(3).key == "(" && p.acceptCatalogPrefix():
		return p.primary()
	case p.isText(0):
		return &Literal{t.at, Text, p.take().text}
	case p.seesSubquery():
		return &Subquery{Pos: t.at, Kind: Scalar, Query: p.subquery()}
	case t.key == "(":
		items := bracketed(p, p.expr)
		if len(items) > 1 {
			return &Tuple{t.at, items}
		}
		return items[0]
	case p.accept("[") || p.accept("ARRAY", "["):
		return p.array(t.at)
	case t.kind == word && p.ahead(1).key != ".":
		return p.afterWord(t)
	case t.isName():
		return p.name()
	}
	p.expected("a value or a column")
	return &Literal{Pos: t.at}
}

// isText reports whether the token that far ahead is a text constant.
func (p *parser) isText(n int) bool {
	switch p.ahead(n).kind {
	case singleQuoted:
		return true
	case doubleQuoted:
		return p.dialect == plan.StreamFormula || p.dialect == plan.Streaming && p.ahead(n+1).key != "."
	default:
		return false
	}
}

func (p *parser) afterWord(t token) Expr {
	following := p.ahead(1)
	switch {
	case p.accept("NULL"):
		return &Literal{Pos: t.at}
	case p.acceptAny("TRUE", "FALSE"):
		return &Literal{t.at, Boolean, strings.ToLower(t.key)}
	case p.accept("CASE"):
		return p.caseExpr(t.at)
	case p.seesInterval():
		return p.interval()
	case typedLiterals[t.key] != Null && p.isText(1):
		p.take()
		return &Literal{t.at, typedLiterals[t.key], p.take().text}
	case p.accept("TIMESTAMP", "WITH", "TIME", "ZONE"):
		if !p.isText(0) {
			p.expected("a time in quotes")
		}
		return &Literal{t.at, Timestamp, p.take().text}
	case following.key == "(" && (!reserved[t.key] || callableWords[t.key]):
		return p.call()
	case following.key == "[" && (t.key == "SOURCEFIELD" || t.key == "FORMULAFIELD"):
		return p.streamField()
	case reserved[t.key] || following.key == "BY":
		p.fail(t.at, "expected a value or a column, but found %s; if that is a column's name, put it in double quotes", t.key)
	}
	return p.name()
}

func (p *parser) name() *Name {
	name := &Name{Pos: p.at()}
	for more := true; more; more = p.accept(".") {
		name.Quoted = p.peek().kind != word
		name.Parts = append(name.Parts, p.identifier("a column name"))
	}
	return name
}

func (p *parser) array(at Pos) Expr {
	array := &Call{Pos: at, Name: "array"}
	if !p.sees("]") {
		array.Args = commaList(p, p.expr)
	}
	p.expect("]")
	return array
}

func (p *parser) caseExpr(at Pos) Expr {
	c := &Case{Pos: at}
	if !p.sees("WHEN") {
		c.Operand = p.expr()
	}
	p.expect("WHEN")
	for more := true; more; more = p.accept("WHEN") {
		condition := p.expr()
		p.expect("THEN")
		c.Whens = append(c.Whens, When{condition, p.expr()})
	}
	c.Else = p.clause("ELSE")
	p.expect("END")
	return c
}
