package sql

import (
	"encoding/json"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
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
	powerLevel
	zoneLevel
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
	"~": {"regexp_like", predicateLevel}, "~*": {"regexp_like", predicateLevel},
	"!~": {"regexp_like", predicateLevel}, "!~*": {"regexp_like", predicateLevel},
	"~~": {"like", predicateLevel}, "~~*": {"ilike", predicateLevel}, "!~~": {"like", predicateLevel}, "!~~*": {"ilike", predicateLevel},
	"||": {"||", concatLevel},
	"+":  {"+", addLevel}, "-": {"-", addLevel},
	"*": {"*", multiplyLevel}, "/": {"/", multiplyLevel}, "%": {"%", multiplyLevel},
	"^":  {"power", powerLevel},
	"AT": {"at", zoneLevel},
	"::": {"::", castLevel}, "[": {"subscript", castLevel}, "->": {"json_query", castLevel}, "->>": {"json_value", castLevel},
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
	if p.sees("AT") && !p.sees("AT", "TIME", "ZONE") || p.sees("^") && p.dialect != plan.Data360 { // elsewhere ^ may be meant as XOR
		return infix{}, false
	}
	if postfix, found := postgresPostfixes[p.peek().key]; found && p.dialect == plan.Data360 {
		return postfix, false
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
		op, negated := p.peekInfix()
		if op.level <= floor {
			return left
		}
		p.accept("NOT")
		written := p.take()
		if chain, ok := left.(*Operator); ok && op.level <= andLevel && chain.Name == op.name {
			chain.Args = append(chain.Args, p.exprAbove(op.level))
			continue
		}
		if negated && p.seesAny("ANY", "SOME", "ALL") && p.ahead(1).key == "(" {
			p.fail(written.at, "databases read NOT %[1]s %[2]s in opposite ways; write NOT (x %[1]s %[2]s (...))", written.key, p.peek().key)
		}
		left = negatedIf(negated, p.afterInfix(written, op, left))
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

func (p *parser) afterInfix(written token, op infix, left Expr) Expr {
	at := written.at
	switch op.name {
	case "at":
		return p.atTimeZone(at, left)
	case "json_query", "json_value":
		return operator(at, op.name, left, p.jsonStep())
	case "regexp_like":
		match := operator(at, op.name, left, p.exprAbove(op.level))
		if strings.HasSuffix(written.key, "*") {
			match.Args = append(match.Args, &Literal{at, Text, "i"})
		}
		return negatedIf(strings.HasPrefix(written.key, "!"), match)
	case "::":
		return p.castTo(at, left, false)
	case "subscript":
		element := operator(at, op.name, left, p.expr())
		p.expect("]")
		return element
	case "is_null":
		return negatedIf(written.key == "NOTNULL", operator(at, op.name, left))
	case "collate":
		p.collation()
		return left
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
	}
	isLike := op.name == "like" || op.name == "ilike"
	if (isLike || opposites[op.name] != "") && p.seesAny("ANY", "SOME", "ALL") && p.ahead(1).key == "(" {
		if strings.HasPrefix(written.key, "!~") {
			p.fail(at, "write NOT (x LIKE %s (...))", p.peek().key)
		}
		return p.quantified(written, op.name, left)
	}
	result := operator(at, op.name, left, p.exprAbove(op.level))
	if isLike && p.accept("ESCAPE") {
		result.Args = append(result.Args, p.exprAbove(op.level))
	}
	return negatedIf(strings.HasPrefix(written.key, "!~"), result)
}

// quantified reads ANY or ALL, of a subquery or of values that are written out.
func (p *parser) quantified(written token, name string, left Expr) Expr {
	at, all := written.at, p.take().key == "ALL"
	if opposite := opposites[name]; opposite != "" && p.seesSubquery() {
		if all {
			name = opposite
		}
		return negatedIf(all, &Subquery{Pos: at, Kind: Any, Operand: left, Operator: name, Query: p.subquery()})
	}
	if array := p.arrayValue(opposites[name] != ""); array != nil {
		array.Pos, array.Operator, array.All, array.Operand = at, name, all, left
		return array
	}
	values := bracketed(p, p.expr)
	if array, ok := values[0].(*Call); ok && len(values) == 1 && strings.EqualFold(array.Name, "array") && len(array.Args) > 0 {
		values = array.Args
	} else if opposites[name] != "" {
		p.fail(at, "ANY and ALL take a subquery or ARRAY[...]; for a list in a column, use ARRAY_CONTAINS")
	}
	tests := operator(at, map[bool]string{true: "and", false: "or"}[all])
	for _, value := range values {
		tests.Args = append(tests.Args, operator(at, name, left, value))
	}
	return tests
}

// atTimeZone gives what a clock in the zone shows. Of two zones in a row, the first is the one that the time is in.
func (p *parser) atTimeZone(at Pos, moment Expr) Expr {
	p.accept("TIME", "ZONE")
	zones := []Expr{p.exprAbove(zoneLevel)}
	if p.accept("AT", "TIME", "ZONE") {
		zones = append(zones, p.exprAbove(zoneLevel))
	}
	return operator(at, "convert_timezone", append(zones, moment)...)
}

// jsonStep reads what follows -> as a path: a member's name, a place from 0, or a whole path.
func (p *parser) jsonStep() Expr {
	t := p.peek()
	path := t.text
	switch {
	case t.kind == number:
		path = "$[" + path + "]"
	case !p.isText(0):
		p.expected("a member's name in quotes, or a number")
	case !strings.HasPrefix(path, "$"):
		quoted, _ := json.Marshal(path) // a string always encodes
		path = "$." + string(quoted)
	}
	p.take()
	return &Literal{t.at, Text, path}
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
