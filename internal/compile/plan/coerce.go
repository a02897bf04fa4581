package plan

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// NewCast converts a value. With try, or in a loose dialect, a value that does not convert becomes null.
func NewCast(d Dialect, arg Expr, to schema.Type, try bool) (Expr, error) {
	c := &call{dialect: d}
	return c.result(c.cast(arg, to, try))
}

// NewCase gives the result of the first condition that holds, or else otherwise, which may be nil.
func NewCase(d Dialect, whens []When, otherwise Expr) (Expr, error) {
	c := &call{dialect: d, spelling: "case"}
	return c.result(c.choose(whens, otherwise))
}

// Condition is an expression as a boolean.
func Condition(d Dialect, e Expr) (Expr, error) {
	c := &call{dialect: d}
	return c.result(c.as("boolean", e))
}

func (c *call) result(e Expr) (Expr, error) {
	if c.err != nil {
		return nil, c.err
	}
	return e, nil
}

func (c *call) choose(whens []When, otherwise Expr) Expr {
	if otherwise == nil {
		otherwise = Null(schema.Null)
	}
	var results []Expr
	for _, when := range whens {
		results = append(results, when.Result)
	}
	results, t := c.alternatives(append(results, otherwise))
	chosen := &Case{Else: results[len(whens)], T: t}
	for i, when := range whens {
		chosen.Whens = append(chosen.Whens, When{c.as("boolean", when.Condition), results[i]})
	}
	return chosen
}

// cast is a conversion that the user asked for.
func (c *call) cast(arg Expr, to schema.Type, try bool) Expr {
	from, loose := arg.Type(), c.dialect.loose()
	switch {
	case from == to:
		return arg
	case from.SameStorage(to):
		if literal, ok := arg.(*Literal); ok {
			return &Literal{literal.Value, to}
		}
		return &Cast{Arg: arg, T: to}
	case from.Kind == schema.KindNull || from.Kind == schema.KindText && !loose || to.Kind == schema.KindText:
	case loose && from.IsTime() && to.IsNumeric():
		arg = datePart("epoch", arg)
	case loose && from.IsNumeric() && to.IsTime():
		arg = fromEpoch(c, arg, microsPerSecond)
	case from.Kind != schema.KindText && from.IsTime() != to.IsTime():
		return c.failf(to, "cannot cast %s to %s; UNIX_TIMESTAMP and TO_TIMESTAMP convert between times and seconds", describe(arg), to)
	case loose && to.Kind == schema.KindInteger && from.Kind != schema.KindBoolean: // Spark drops the decimals
		arg = truncated(c.as("numeric", arg))
	}
	return c.convert(arg, to, try || loose)
}

// convert is Convert, with constants converted at once.
func (c *call) convert(e Expr, to schema.Type, try bool) Expr {
	if e.Type().SameStorage(to) {
		return e
	}
	switch e := e.(type) {
	case *Clock:
		if to.Kind == schema.KindDate {
			return &Clock{to}
		}
	case *Literal:
		if value, ok := ConvertValue(e.Value, to); ok {
			return &Literal{value, to}
		} else if !try {
			return c.failf(to, "%w", ConversionError(e.Value, to))
		}
		return Null(to)
	}
	canFail := to.Kind != schema.KindText && (!to.IsTime() || !e.Type().IsTime())
	return &Cast{Arg: e, T: to, Try: try && canFail}
}

// parameterKinds are the kinds that signatures name, with the type that a bare NULL takes.
var parameterKinds = map[string]schema.Type{
	"": schema.Null, "text": schema.Text, "list": schema.List, "boolean": schema.Boolean,
	"integer": schema.Integer, "numeric": schema.Integer, "float": schema.Float,
	"time": schema.Datetime, "date": schema.Date, "datetime": schema.Datetime,
}

// as converts an argument to a kind of parameter. Any value may stand for text, and a text constant for anything.
func (c *call) as(kind string, e Expr) Expr {
	from, want := e.Type(), parameterKinds[kind]
	_, isTextConstant := constant[string](e)
	loose := c.dialect.loose()
	readsText := from.Kind == schema.KindText && (loose || isTextConstant)
	switch {
	case kind == "":
		return e
	case from.Kind == schema.KindNull, kind == "text", from.Kind == want.Kind:
		return c.convert(e, want, false)
	case want.IsNumeric() && (from.IsNumeric() || readsText || loose && from.Kind == schema.KindBoolean):
		return c.asNumber(kind, e)
	case kind == "time" && from.IsTime():
		return e
	case kind == "time" && isDateConstant(e):
		return c.convert(e, schema.Date, loose)
	case readsText, want.IsTime() && from.IsTime(), kind == "boolean" && loose && from.IsNumeric():
		return c.convert(e, want, loose)
	case kind == "boolean":
		return c.failf(want, "expected a condition, but found %s; compare it with something", describe(e))
	case kind == "list":
		return c.failf(want, "expected a list, but found %s; make one with ARRAY or SPLIT", describe(e))
	case want.IsTime():
		return c.failf(want, "expected a date or a datetime, but found %s; convert it with CAST, TO_DATE or TO_TIMESTAMP", describe(e))
	}
	return c.failf(want, "expected a number, but found %s; convert it with CAST or TRY_CAST", describe(e))
}

func isDateConstant(e Expr) bool {
	text, ok := constant[string](e)
	return ok && len(strings.TrimSpace(text)) <= len("2026-08-14")
}

func (c *call) asNumber(kind string, e Expr) Expr {
	loose := c.dialect.loose()
	if kind == "float" {
		return c.convert(e, schema.Float, loose)
	}
	if text, ok := constant[string](e); ok {
		if number := numberConstant(text); number != nil {
			e = number
		}
	}
	switch e.Type().Kind {
	case schema.KindText:
		e = c.convert(e, schema.Number, loose)
	case schema.KindBoolean:
		e = c.convert(e, schema.Integer, loose)
	}
	if kind != "integer" {
		return e
	}
	if number, ok := constant[schema.Decimal](e); ok {
		if _, whole := number.Rescale(0); whole {
			return c.convert(e, schema.Integer, loose)
		} else if !loose {
			return c.failf(schema.Integer, "expected a whole number, but found %s", number)
		}
	}
	return c.convert(truncated(e), schema.Integer, loose)
}

// numberConstant is the number that a text spells, in the narrowest type, or nil.
func numberConstant(text string) *Literal {
	number, ok := parseNumber(strings.TrimSpace(text))
	if !ok {
		return nil
	}
	if number.Scale == 0 && number.Unscaled.IsInt64() {
		return Int(number.Unscaled.Int64())
	}
	digits := max(number.Scale, len(strings.TrimPrefix(number.Unscaled.String(), "-")))
	if digits > schema.MaxPrecision {
		return nil
	}
	return &Literal{number, schema.NumberOf(digits, number.Scale)}
}

// tightTypes are the expressions' types, except that beside a number an integer constant counts only its own digits.
func tightTypes(exprs []Expr) []schema.Type {
	anyNumber := slices.ContainsFunc(exprs, func(e Expr) bool { return e.Type().Kind == schema.KindNumber })
	types := make([]schema.Type, len(exprs))
	for i, e := range exprs {
		types[i] = e.Type()
		if whole, ok := constant[int64](e); ok && anyNumber {
			types[i] = schema.NumberOf(len(strings.TrimPrefix(schema.Format(whole), "-")), 0)
		}
	}
	return types
}

// leader is the first expression that is neither text nor a bare NULL, and a number if any is; or nil.
func leader(exprs []Expr) Expr {
	if at := slices.IndexFunc(exprs, func(e Expr) bool { return e.Type().IsNumeric() }); at >= 0 {
		return exprs[at]
	}
	if at := slices.IndexFunc(exprs, func(e Expr) bool { return e.Type().Kind > schema.KindText }); at >= 0 {
		return exprs[at]
	}
	return nil
}

// comparable gives values one type, so that they can be compared. Text gives way to the other type.
func (c *call) comparable(exprs []Expr) ([]Expr, schema.Type) { return c.unify(exprs, "compare") }

// alternatives gives one type to the values that a function chooses from. In a loose dialect text wins, as in Spark.
func (c *call) alternatives(exprs []Expr) ([]Expr, schema.Type) {
	if c.dialect.loose() && leader(exprs) != nil && slices.ContainsFunc(exprs, func(e Expr) bool { return e.Type().Kind == schema.KindText }) {
		exprs = slices.Clone(exprs)
		for i, e := range exprs {
			exprs[i] = c.as("text", e)
		}
	}
	return c.unify(exprs, "mix")
}

func (c *call) unify(exprs []Expr, verb string) ([]Expr, schema.Type) {
	exprs = slices.Clone(exprs)
	if first := leader(exprs); first != nil {
		kind := "boolean"
		if t := first.Type(); t.Kind == schema.KindFloat {
			kind = "float"
		} else if t.IsNumeric() {
			kind = "numeric"
		} else if t.IsTime() {
			kind = "time"
		}
		for i, e := range exprs {
			_, fits := CommonType(first.Type(), e.Type())
			_, isTextConstant := constant[string](e)
			switch {
			case fits:
			case isTextConstant, c.dialect.loose() && e.Type().Kind == schema.KindText,
				c.dialect.loose() && e.Type().Kind == schema.KindBoolean && first.Type().IsNumeric():
				exprs[i] = c.as(kind, e)
			default:
				exprs[i] = c.failf(first.Type(), "cannot %s %s with %s; convert one of them with CAST", verb, describe(first), describe(e))
			}
		}
	}
	t, _ := CommonType(tightTypes(exprs)...)
	for i, e := range exprs {
		exprs[i] = c.convert(e, t, false)
	}
	return exprs, t
}
