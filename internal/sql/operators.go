package sql

import (
	"strings"

	"github.com/tarndata/tarn/internal/plan"
)

// precedence orders operators from the loosest to the tightest.
type precedence uint8

const (
	notAnOperator precedence = iota
	orLevel
	andLevel
	notLevel
	isLevel
	compareLevel
	predicateLevel // IN, LIKE, BETWEEN
	concatLevel
	addLevel
	multiplyLevel
	signLevel
	castLevel
)

type infix struct {
	name  string
	level precedence
}

var infixes = map[string]infix{
	"OR": {"or", orLevel}, "AND": {"and", andLevel}, "&&": {"and", andLevel},
	"IS": {"is", isLevel},
	"=":  {"=", compareLevel}, "==": {"=", compareLevel}, "<>": {"<>", compareLevel}, "!=": {"<>", compareLevel},
	"<": {"<", compareLevel}, "<=": {"<=", compareLevel}, ">": {">", compareLevel}, ">=": {">=", compareLevel},
	"<=>": {"same", compareLevel},
	"IN":  {"in", predicateLevel}, "BETWEEN": {"between", predicateLevel},
	"LIKE": {"like", predicateLevel}, "ILIKE": {"ilike", predicateLevel}, "RLIKE": {"regexp_like", predicateLevel},
	"||": {"||", concatLevel},
	"+":  {"+", addLevel}, "-": {"-", addLevel},
	"*": {"*", multiplyLevel}, "/": {"/", multiplyLevel}, "%": {"%", multiplyLevel},
	"::": {"::", castLevel}, "[": {"subscript", castLevel},
}

var opposites = map[string]string{"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

func operator(at Pos, name string, args ...Expr) *Operator { return &Operator{at, name, args} }

func negatedIf(negated bool, e Expr) Expr {
	if negated {
		return operator(e.At(), "not", e)
	}
	return e
}

func (p *parser) expr() Expr {
	e := p.exprAbove(notAnOperator)
	if p.dialect == plan.StreamFormula && p.sees("?") {
		return p.conditional(e)
	}
	return e
}

func (p *parser) peekInfix() (op infix, negated bool) {
	if p.sees("||") && p.dialect == plan.StreamFormula {
		return infixes["OR"], false
	}
	if following := infixes[p.ahead(1).key]; p.sees("NOT") && following.level == predicateLevel {
		return following, true
	}
	return infixes[p.peek().key], false
}

// exprAbove reads an expression whose operators all bind tighter than floor.
func (p *parser) exprAbove(floor precedence) Expr {
	defer p.nest()()
	left := p.prefixed()
	for {
		if p.sees("AT", "TIME", "ZONE") {
			p.fail(p.at(), "AT TIME ZONE is not supported; use CONVERT_TIMEZONE(zone, time)")
		}
		op, negated := p.peekInfix()
		if op.level <= floor {
			return left
		}
		p.accept("NOT")
		at := p.take().at
		if chain, ok := left.(*Operator); ok && op.level <= andLevel && chain.Name == op.name {
			chain.Args = append(chain.Args, p.exprAbove(op.level))
			continue
		}
		left = negatedIf(negated, p.afterInfix(at, op, left))
		p.deepen()
	}
}

func (p *parser) prefixed() Expr {
	at := p.at()
	switch {
	case p.accept("NOT"):
		return operator(at, "not", p.exprAbove(notLevel))
	case p.accept("!"):
		if p.dialect == plan.StreamFormula {
			return operator(at, "not", p.exprAbove(signLevel))
		}
		return operator(at, "not", p.exprAbove(notLevel))
	case p.accept("+"):
		return p.exprAbove(signLevel)
	case p.accept("-"):
		operand := p.exprAbove(signLevel)
		if literal, ok := operand.(*Literal); ok && literal.Kind == Number && !strings.HasPrefix(literal.Value, "-") {
			return &Literal{at, Number, "-" + literal.Value}
		}
		return operator(at, "negate", operand)
	}
	return p.primary()
}

func (p *parser) afterInfix(at Pos, op infix, left Expr) Expr {
	switch op.name {
	case "::":
		return p.castTo(at, left, false)
	case "subscript":
		element := operator(at, op.name, left, p.expr())
		p.expect("]")
		return element
	case "is":
		return p.afterIs(at, left)
	case "in":
		if p.seesSubquery() {
			return &Subquery{Pos: at, Kind: Any, Operand: left, Operator: "=", Query: p.subquery()}
		}
		return operator(at, "in", append([]Expr{left}, bracketed(p, p.expr)...)...)
	case "between":
		low := p.exprAbove(predicateLevel)
		p.expect("AND")
		return operator(at, "between", left, low, p.exprAbove(predicateLevel))
	case "like", "ilike":
		match := operator(at, op.name, left, p.exprAbove(predicateLevel))
		if p.accept("ESCAPE") {
			match.Args = append(match.Args, p.exprAbove(predicateLevel))
		}
		return match
	}
	if opposite := opposites[op.name]; opposite != "" && p.seesAny("ANY", "SOME", "ALL") && p.ahead(1).key == "(" {
		all := p.take().key == "ALL"
		if all {
			op.name = opposite
		}
		return negatedIf(all, &Subquery{Pos: at, Kind: Any, Operand: left, Operator: op.name, Query: p.subquery()})
	}
	return operator(at, op.name, left, p.exprAbove(op.level))
}

func (p *parser) afterIs(at Pos, left Expr) Expr {
	negated := p.accept("NOT")
	switch {
	case p.acceptAny("NULL", "UNKNOWN"):
		return negatedIf(negated, operator(at, "is_null", left))
	case p.accept("TRUE"):
		return negatedIf(negated, operator(at, "is_true", left))
	case p.accept("FALSE"):
		return negatedIf(negated, operator(at, "is_false", left))
	case p.accept("DISTINCT", "FROM"):
		return negatedIf(!negated, operator(at, "same", left, p.exprAbove(isLevel)))
	}
	p.expected("NULL, TRUE, FALSE or DISTINCT FROM after IS")
	return left
}
