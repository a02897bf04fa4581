package bind

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// Parameter is a value that comes beside a query. It becomes a constant of the plan, and never part of a text.
type Parameter struct {
	// Value is in PostgreSQL's text format, or nil for null.
	Value *string
	// Stated is what the client said of its type.
	Stated ParameterType
	// Inferred is set by binding, from the first use that tells.
	Inferred ParameterType
}

// ParameterType is the zero value while it is unknown.
type ParameterType struct {
	Type     schema.Type // of the elements, for an array
	Array    bool
	Interval bool
}

func (b *binder) findParameter(syntax *sql.Parameter) *Parameter {
	if b.Client == nil || syntax.Number > len(b.Client.Parameters) {
		b.failAs(sql.UnknownParameter, syntax, "there is no value for $%d; write one in its place, or send it as a parameter by PostgreSQL's protocol", syntax.Number)
		return &Parameter{}
	}
	return b.Client.Parameters[syntax.Number-1]
}

func (b *binder) parameter(syntax *sql.Parameter) plan.Expr {
	p := b.findParameter(syntax)
	if p.Stated.Array || p.Stated.Interval {
		return b.fail(syntax, "$%d cannot stand here: an array goes in ANY or ALL, and an interval is added to a time", syntax.Number)
	}
	return b.valueOf(syntax, p, p.Value)
}

// valueOf is a parameter's value, or an element of it. Until its type is known it is text, like a constant in quotes.
func (b *binder) valueOf(at sql.Node, p *Parameter, text *string) plan.Expr {
	for _, t := range []schema.Type{p.Stated.Type, p.Inferred.Type} {
		if t != schema.Null {
			return b.constantOf(at, text, t)
		}
	}
	value := &plan.Literal{T: schema.Null}
	if text != nil {
		value = plan.Text(*text)
	}
	b.untyped[value] = p
	return value
}

var leadingDate = regexp.MustCompile(`^\s*\d{4}-\d\d-\d\d`)

// constantOf reads a value as PostgreSQL does: it rounds nothing, and a date has no zone.
func (b *binder) constantOf(at sql.Node, text *string, t schema.Type) plan.Expr {
	if text == nil {
		return plan.Null(t)
	}
	value, ok := plan.ConvertValue(*text, t)
	switch t.Kind {
	case schema.KindNumber:
		if number := plan.ExactNumber(*text); number != nil {
			return number
		}
		ok = false
	case schema.KindInteger:
		_, err := strconv.ParseInt(strings.TrimSpace(*text), 10, 64)
		ok = err == nil
	case schema.KindDate:
		if date := leadingDate.FindString(*text); date != "" {
			value, ok = plan.ConvertValue(date, t)
		}
	default:
	}
	if !ok {
		return b.failAs(sql.BadValue, at, "%v", plan.ConversionError(*text, t))
	}
	return &plan.Literal{Value: value, T: t}
}

// infer gives a type to a parameter that has none. Any other value stays as it is.
func (b *binder) infer(at sql.Node, value plan.Expr, t schema.Type) plan.Expr {
	p := b.untyped[value]
	if p == nil || t.Kind == schema.KindNull {
		return value
	}
	if p.Inferred.Type == schema.Null {
		p.Inferred.Type = t.Plain()
	}
	if text, given := value.(*plan.Literal).Value.(string); given {
		return b.constantOf(at, &text, p.Inferred.Type)
	}
	return plan.Null(p.Inferred.Type)
}

func (b *binder) inferArguments(at sql.Node, function string, args []plan.Expr) []plan.Expr {
	if len(b.untyped) == 0 {
		return args
	}
	types := mapSlice(args, func(arg plan.Expr) schema.Type {
		if b.untyped[arg] != nil {
			return schema.Null
		}
		return arg.Type()
	})
	args, mixed := slices.Clone(args), map[int]schema.Type{}
	for i, arg := range args {
		if b.untyped[arg] == nil {
			continue
		}
		const longestSignature = 8 // later arguments repeat the last parameter, so a long list is typed once
		place := min(i, longestSignature)
		if _, known := mixed[place]; !known {
			mixed[place] = plan.ArgumentType(function, types, i)
		}
		args[i] = b.infer(at, arg, mixed[place])
	}
	return args
}

// samples stand in for parameters that have no value yet, where a function needs a constant: a unit, a flag, a path.
var samples = []string{"1", "day", "i", "UTC", "$", "YYYY", "2000-01-01"}

// withArguments builds a call whose arguments may be parameters.
func withArguments[T any](b *binder, at sql.Node, function string, args []plan.Expr, build func([]plan.Expr) (T, error)) (T, error) {
	args = b.inferArguments(at, function, args)
	built, err := build(args)
	if err == nil || b.Client == nil || !b.Client.Describe || len(b.Client.Parameters) == 0 {
		return built, err
	}
	for _, sample := range samples {
		if built, err := build(mapSlice(args, func(arg plan.Expr) plan.Expr { return orSample(arg, sample) })); err == nil {
			return built, nil
		}
	}
	return built, err
}

func orSample(arg plan.Expr, text string) plan.Expr {
	literal, ok := arg.(*plan.Literal)
	switch {
	case !ok || literal.Value != nil:
	case literal.T.Kind == schema.KindText, literal.T.Kind == schema.KindNull:
		return plan.Text(text)
	case literal.T.IsNumeric():
		one, _ := plan.ConvertValue(int64(1), literal.T)
		return &plan.Literal{Value: one, T: literal.T}
	}
	return arg
}

// quantified writes out the elements of an array, so that = ANY finds rows as IN does.
func (e env) quantified(syntax *sql.Quantified) plan.Expr {
	array := &Parameter{}
	if written, ok := syntax.Array.(*sql.Parameter); ok {
		array = e.findParameter(written)
	} else if text, ok := syntax.Array.(*sql.Literal); ok {
		array.Value = &text.Value
	}
	array.Inferred.Array = true
	elements := []*string{nil}
	if array.Value != nil {
		var ok bool
		if elements, ok = sql.ParseArray(*array.Value); !ok {
			return e.failAs(sql.BadValue, syntax.Array, "%s is not an array of one dimension, such as {a,b}", plan.ShowValue(*array.Value))
		}
	}
	e.checkLimit(syntax, len(elements), sql.MaxParameters, "elements")
	operand := e.expr(syntax.Operand)
	if len(elements) == 0 || e.err != nil {
		return plan.Bool(syntax.All)
	}
	values := mapSlice(elements, func(text *string) plan.Expr {
		value := e.valueOf(syntax.Array, array, text)
		if syntax.Element == schema.Null {
			return value
		}
		return e.cast(syntax.Array, value, syntax.Element, false)
	})
	switch {
	case syntax.Operator == "=" && !syntax.All:
		return e.apply(syntax, "in", append([]plan.Expr{operand}, values...)...)
	case syntax.Operator == "<>" && syntax.All:
		return plan.Not(e.apply(syntax, "in", append([]plan.Expr{operand}, values...)...))
	}
	tests := mapSlice(values, func(value plan.Expr) plan.Expr { return e.apply(syntax, syntax.Operator, operand, value) })
	if syntax.All {
		return plan.And(tests...)
	}
	return plan.Or(tests...)
}

var (
	shortMonths = regexp.MustCompile(`\bmons?\b`)
	clockOfSpan = regexp.MustCompile(`([+-]?)(\d+):(\d\d):(\d\d)(?:\.(\d{1,3})0*)?$`)
)

// withUnits spells out an interval as drivers send it, such as 1 mon 2 days 03:00:00.5.
func withUnits(text string) string {
	text = shortMonths.ReplaceAllString(text, "month")
	clock := clockOfSpan.FindStringSubmatch(text)
	if clock == nil {
		return text
	}
	return fmt.Sprintf("%[1]s %[2]s%[3]s hours %[2]s%[4]s minutes %[2]s%[5]s%[6]s milliseconds",
		strings.TrimSuffix(text, clock[0]), clock[1], clock[2], clock[3], clock[4], (clock[5] + "000")[:3])
}

// writtenInterval is an interval, or a parameter that holds one. It is nil for any other expression.
func (b *binder) writtenInterval(syntax sql.Expr) *sql.Interval {
	written, _ := syntax.(*sql.Parameter)
	if span, ok := syntax.(*sql.Interval); ok && span.From == nil {
		return span
	} else if ok {
		written = span.From
	} else if written == nil || !b.findParameter(written).Stated.Interval {
		return nil
	}
	p := b.findParameter(written)
	p.Inferred.Interval = true
	if p.Value != nil {
		if span := sql.ParseInterval(written.Pos, withUnits(*p.Value)); span != nil {
			return span
		}
		b.failAs(sql.BadValue, written, "cannot read the interval %.40q; give whole numbers with units down to milliseconds, such as 7 days", *p.Value)
	}
	return &sql.Interval{Pos: written.Pos, Parts: []sql.IntervalPart{{Amount: &sql.Literal{Pos: written.Pos, Kind: sql.Null}, Unit: "second"}}}
}
