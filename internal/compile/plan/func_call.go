package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// parameter is one place in a signature.
type parameter struct {
	name     string
	kind     string // a key of parameterKinds; empty takes any value as it is
	optional bool
	repeated bool // one or more times, unless it is optional too
}

// parseParameter reads "name:kind", followed by ? if it is optional, + for one or more, or * for any number.
func parseParameter(word string) parameter {
	bare := strings.TrimRight(word, "?+*")
	name, kind, _ := strings.Cut(bare, ":")
	mark := word[len(bare):]
	return parameter{name, kind, mark == "?" || mark == "*", mark == "+" || mark == "*"}
}

func formOf(name string, parameters []parameter) string {
	var form, closing string
	for i, p := range parameters {
		if p.optional {
			form, closing = form+"[", closing+"]"
		}
		if i > 0 {
			form += ", "
		}
		if form += p.name; p.repeated {
			form += ", ..."
		}
	}
	return strings.ToUpper(name) + "(" + form + closing + ")"
}

func accepts(parameters []parameter, count int) bool {
	required := 0
	for _, p := range parameters {
		if !p.optional {
			required++
		}
	}
	return count >= required && (count <= len(parameters) || len(parameters) > 0 && parameters[len(parameters)-1].repeated)
}

// call is one use of a function while it is being typed. It keeps the first fault, and its methods then go on with
// stand-ins of the right types, so that a function's build need not check each step.
type call struct {
	function *Function
	spelling string
	dialect  Dialect
	distinct bool
	args     []Expr // converted to the parameters' kinds
	err      error
}

func (c *call) bind(args []Expr) (Expr, error) {
	at := slices.IndexFunc(c.function.signatures, func(parameters []parameter) bool { return accepts(parameters, len(args)) })
	if at < 0 {
		count := fmt.Sprintf("%d arguments", len(args))
		if len(args) == 1 {
			count = "1 argument"
		}
		return nil, fmt.Errorf("%s does not take %s; write %s", strings.ToUpper(c.spelling), count, strings.Join(c.function.Forms, " or "))
	}
	parameters := c.function.signatures[at]
	c.args = make([]Expr, len(args))
	for i, arg := range args {
		c.args[i] = c.as(parameters[min(i, len(parameters)-1)].kind, arg)
	}
	if c.err != nil {
		return nil, c.err
	}
	build := c.function.build
	if c.dialect == Data360 {
		build = buildInData360
	}
	if result := build(c); c.err == nil {
		return result, nil
	}
	return nil, c.err
}

// failf notes a fault and gives a stand-in of type t.
func (c *call) failf(t schema.Type, format string, args ...any) Expr {
	if c.err == nil {
		if c.err = fmt.Errorf(format, args...); c.spelling != "" && isWord(strings.ToLower(c.spelling)) {
			c.err = fmt.Errorf("%s: %w", strings.ToUpper(c.spelling), c.err)
		}
	}
	return Null(t)
}

// arg is an argument, or the default if it was left out.
func (c *call) arg(i int, otherwise Expr) Expr {
	if i < len(c.args) {
		return c.args[i]
	}
	return otherwise
}

// gives builds a call of the function itself, with a fixed type. Defaults stand for its last, optional arguments.
func gives(t schema.Type, defaults ...Expr) func(*call) Expr {
	return func(c *call) Expr {
		missing := max(0, len(c.function.signatures[0])-len(c.args))
		return Apply(c.function.Name, t, slices.Concat(c.args, defaults[max(0, len(defaults)-missing):])...)
	}
}

// constant is the value of a literal of that Go type.
func constant[T any](e Expr) (value T, ok bool) {
	if literal, isLiteral := e.(*Literal); isLiteral {
		value, ok = literal.Value.(T)
	}
	return value, ok
}

// describe names an expression and its type for a message.
func describe(e Expr) string {
	if column, ok := e.(*Column); ok && column.Name != "" {
		return fmt.Sprintf("%s (%s)", column.Name, column.T)
	}
	if literal, ok := e.(*Literal); ok && literal.Value != nil {
		return fmt.Sprintf("%s (%s)", ShowValue(literal.Value), literal.T.Kind)
	}
	return "a value of type " + e.Type().String()
}
