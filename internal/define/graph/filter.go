package graph

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

func filter(s *site) frame {
	var terms []plan.Expr
	for _, term := range s.parameters.Get("filterExpressions").Items() {
		if expression := term.Get("expression"); expression != nil {
			terms = append(terms, s.predicate(expression.Text()))
		} else {
			terms = append(terms, s.term(s.source(term, "field"), term))
		}
	}
	condition := s.combine(terms, s.parameters.Get("filterBooleanLogic").Text())
	return s.input().where(condition)
}

func sqlFilter(s *site) frame {
	if s.parameters.Get("sqlFilterExpression") == nil && s.parameters.Get("filterExpressions") != nil {
		return filter(s)
	}
	text := s.required(s.parameters, "sqlFilterExpression")
	if s.failed {
		return frame{}
	}
	condition := s.predicate(text)
	return s.input().where(condition)
}

func (s *site) predicate(text string) plan.Expr {
	return s.check(plan.Condition(plan.BatchFormula, s.bind(s.input(), "", text, nil)))
}

// operator is a test that holds if it does for any operand, or the negation of that.
type operator struct {
	test     string // a comparison, a function, or "range"
	negated  bool
	operands int // the fewest
}

var operators = map[string]operator{
	"EQUAL": {"=", false, 1}, "NOT_EQUAL": {"=", true, 1},
	"IS_NULL": {"is_null", false, 0}, "IS_NOT_NULL": {"is_null", true, 0},
	"GREATER_THAN": {">", false, 1}, "GREATER_OR_EQUAL": {">=", false, 1},
	"LESS_THAN": {"<", false, 1}, "LESS_OR_EQUAL": {"<=", false, 1},
	"IN_RANGE": {"range", false, 1}, "NOT_IN_RANGE": {"range", true, 1},
	"LIKE": {"like", false, 1}, "NOT_LIKE": {"like", true, 1},
	"CONTAINS": {"contains", false, 1}, "DOES_NOT_CONTAIN": {"contains", true, 1},
	"STARTS_WITH": {"startswith", false, 1}, "DOES_NOT_START_WITH": {"startswith", true, 1},
	"ENDS_WITH": {"endswith", false, 1}, "DOES_NOT_END_WITH": {"endswith", true, 1},
}

var operatorAliases = map[string]string{
	"equals": "EQUAL", "in": "EQUAL", "=": "EQUAL", "==": "EQUAL",
	"not": "NOT_EQUAL", "notequals": "NOT_EQUAL", "notin": "NOT_EQUAL", "doesnotequal": "NOT_EQUAL", "!=": "NOT_EQUAL", "<>": "NOT_EQUAL",
	"notnull": "IS_NOT_NULL", "between": "IN_RANGE", "notbetween": "NOT_IN_RANGE", "notcontains": "DOES_NOT_CONTAIN",
	"greater": "GREATER_THAN", ">": "GREATER_THAN", "less": "LESS_THAN", "<": "LESS_THAN",
	"greaterequal": "GREATER_OR_EQUAL", "greaterthanorequal": "GREATER_OR_EQUAL", "greaterthanorequalto": "GREATER_OR_EQUAL", ">=": "GREATER_OR_EQUAL",
	"lessequal": "LESS_OR_EQUAL", "lessthanorequal": "LESS_OR_EQUAL", "lessthanorequalto": "LESS_OR_EQUAL", "<=": "LESS_OR_EQUAL",
}

// term is one condition on a field of the input. A null field meets none but IS_NULL.
func (s *site) term(column *plan.Column, term *export.Value) plan.Expr {
	op := choose(s, "operator", term.Get("operator"), operators, operatorAliases)
	operands := term.Get("operands").Items()
	value := s.expect(s.input(), column, s.declaredType(term.Get("type", "opType")))
	var tests []plan.Expr
	switch {
	case len(operands) < op.operands:
		s.failAs(project.MissingOperand, column.Name, "%s on %s needs a value in \"operands\"", term.Get("operator").Text(), column.Name)
	case op.test == "is_null":
		tests = append(tests, plan.IsNull(column))
	case op.test == "range":
		low, high := rangeOf(operands)
		tests = append(tests, s.within(value, low, high))
	case op.test == "=":
		tests = append(tests, s.equalsAny(value, operands))
	case op.test != "":
		for _, operand := range operands {
			tests = append(tests, s.compare(op.test, value, operand))
		}
	}
	switch {
	case s.failed:
		return plan.Bool(false)
	case op.negated:
		return plan.Not(plan.Or(tests...))
	}
	return plan.Or(tests...)
}

func rangeOf(operands []*export.Value) (low, high *export.Value) {
	if len(operands) > 1 {
		return operands[0], operands[1]
	}
	bounds := operands[0]
	low, high = bounds.Get("lowerBound", "start", "rangeStart", "min"), bounds.Get("upperBound", "end", "rangeEnd", "max")
	if low == nil && high == nil {
		return bounds, bounds
	}
	return low, high
}

// within includes both bounds. One that is absent is open.
func (s *site) within(value plan.Expr, low, high *export.Value) plan.Expr {
	var conditions []plan.Expr
	if isGiven(low) {
		conditions = append(conditions, s.compare(">=", value, low))
	}
	if isGiven(high) {
		conditions = append(conditions, s.compare("<=", value, high))
	}
	return cmp.Or(plan.And(conditions...), plan.NotNull(value))
}

func isGiven(v *export.Value) bool { return v.Text() != "" || len(v.Members()) > 0 }

func (s *site) equalsAny(value plan.Expr, operands []*export.Value) plan.Expr {
	if len(operands) > 1 && value.Type() != schema.List && !value.Type().IsTime() {
		args := []plan.Expr{value}
		for _, operand := range operands {
			args = append(args, s.constant(operand, value.Type()))
		}
		return s.call("in", args...)
	}
	var tests []plan.Expr
	for _, operand := range operands {
		tests = append(tests, s.compare("=", value, operand))
	}
	return cmp.Or[plan.Expr](plan.Or(tests...), plan.Bool(false))
}

// compare tests a value against an operand. A multi-value field equals each of its values.
func (s *site) compare(test string, value plan.Expr, operand *export.Value) plan.Expr {
	switch t := value.Type(); {
	case test[0] >= 'a':
		return s.call(test, s.cast(value, schema.Text), plan.Text(operand.Text()))
	case t == schema.List && test == "=":
		return s.call("array_contains", value, plan.Text(operand.Text()))
	case t.IsTime():
		return s.compareTime(test, value, operand)
	}
	return s.call(test, value, s.constant(operand, value.Type()))
}

// constant reads an operand as a value that compares with that type.
func (s *site) constant(operand *export.Value, t schema.Type) plan.Expr {
	if operand.Kind() > export.Scalar {
		return s.failf("an operand for a %s field must be a plain value", t)
	}
	return s.literal(operand.Text(), t)
}

func (s *site) literal(text string, t schema.Type) plan.Expr {
	if t.Kind == schema.KindText || t.Kind == schema.KindNull {
		return plan.Text(text)
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && t.IsNumeric() {
		return plan.Int(whole)
	}
	if number, ok := schema.ParseDecimal(text); ok && t.IsExact() && number.Scale <= schema.MaxPrecision && number.Fits(schema.MaxPrecision) {
		digits := len(strings.TrimPrefix(number.Unscaled.String(), "-"))
		return &plan.Literal{Value: number, T: schema.NumberOf(max(digits, number.Scale), number.Scale)}
	}
	wide := t
	if t.IsNumeric() {
		wide = schema.Float
	}
	value, ok := plan.ConvertValue(text, wide)
	if !ok {
		return s.failf("%v", plan.ConversionError(text, t))
	}
	return &plan.Literal{Value: value, T: wide}
}

var logicToken = regexp.MustCompile(`\d+|[A-Za-z]+|\S`)

// combine joins conditions as logic such as "1 AND (2 OR NOT 3)" says, or else with AND.
func (s *site) combine(terms []plan.Expr, logic string) plan.Expr {
	const longest = 20_000
	if len(logic) > longest {
		return s.failf("the filter logic is longer than %d characters; split the filter", longest)
	}
	p := &logicParser{terms: terms, tokens: logicToken.FindAllString(logic, -1)}
	if len(p.tokens) == 0 {
		return plan.And(terms...)
	}
	condition := p.or(0)
	if p.invalid || len(p.tokens) > 0 {
		return s.failf("cannot read the filter logic %q; join the numbers 1 to %d with AND, OR, NOT and brackets", logic, len(terms))
	}
	return condition
}

type logicParser struct {
	terms   []plan.Expr
	tokens  []string
	invalid bool
}

func (p *logicParser) accept(token string) bool {
	if len(p.tokens) == 0 || !strings.EqualFold(p.tokens[0], token) {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *logicParser) or(depth int) plan.Expr {
	parts := []plan.Expr{p.and(depth)}
	for p.accept("or") {
		parts = append(parts, p.and(depth))
	}
	return plan.Or(parts...)
}

func (p *logicParser) and(depth int) plan.Expr {
	parts := []plan.Expr{p.operand(depth)}
	for p.accept("and") {
		parts = append(parts, p.operand(depth))
	}
	return plan.And(parts...)
}

func (p *logicParser) operand(depth int) plan.Expr {
	const deepest = 100
	switch {
	case depth > deepest || len(p.tokens) == 0:
	case p.accept("not"):
		return plan.Not(p.operand(depth + 1))
	case p.accept("("):
		if inner := p.or(depth + 1); p.accept(")") {
			return inner
		}
	default:
		if number, err := strconv.Atoi(p.tokens[0]); err == nil && number >= 1 && number <= len(p.terms) {
			p.tokens = p.tokens[1:]
			return p.terms[number-1]
		}
	}
	p.invalid = true
	return plan.Bool(false)
}
