// Package plan is the typed relational plan that every front end compiles to, with its function table.
// Plans are immutable and may share nodes. The package does no I/O.
package plan

import "github.com/tarndata/tarn/internal/schema"

// Expr computes one value from one row.
type Expr interface {
	Type() schema.Type
}

// Column is one output of a node. Its address is its identity; its name is only for people.
type Column struct {
	Name string
	T    schema.Type
}

// Literal is a constant. A number's value has the scale of its type.
type Literal struct {
	Value schema.Value
	T     schema.Type
}

// Call applies an operator or a function of the function table, by its canonical name.
type Call struct {
	Func string
	Args []Expr
	T    schema.Type
}

// Cast converts a value. One that does not convert is an error, or null when Try is set.
type Cast struct {
	Arg Expr
	T   schema.Type
	Try bool
}

// Case is the result of the first condition that holds, or Else, which is never nil.
type Case struct {
	Whens []When
	Else  Expr
	T     schema.Type
}

// When is one branch of a Case.
type When struct {
	Condition, Result Expr
}

// Clock is the run's time, as a datetime or as a UTC date. AtTime fixes it before a plan runs.
type Clock struct {
	T schema.Type
}

// Type implements Expr.
func (c *Column) Type() schema.Type { return c.T }

// Type implements Expr.
func (l *Literal) Type() schema.Type { return l.T }

// Type implements Expr.
func (c *Call) Type() schema.Type { return c.T }

// Type implements Expr.
func (c *Cast) Type() schema.Type { return c.T }

// Type implements Expr.
func (c *Case) Type() schema.Type { return c.T }

// Type implements Expr.
func (c *Clock) Type() schema.Type { return c.T }

// NewColumn makes a column that no node has yet.
func NewColumn(name string, t schema.Type) *Column { return &Column{Name: name, T: t} }

// Fresh makes new columns with the same names and types.
func Fresh(columns []*Column) []*Column {
	fresh := make([]*Column, len(columns))
	for i, column := range columns {
		fresh[i] = NewColumn(column.Name, column.T)
	}
	return fresh
}

// Exprs views columns as expressions.
func Exprs(columns []*Column) []Expr {
	exprs := make([]Expr, len(columns))
	for i, column := range columns {
		exprs[i] = column
	}
	return exprs
}

// Rewrite replaces parts of an expression from the leaves up. Return the part itself to keep it.
func Rewrite(e Expr, replace func(Expr) Expr) Expr {
	switch e := e.(type) {
	case nil:
		return nil
	case *Call:
		args := make([]Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = Rewrite(arg, replace)
		}
		return replace(&Call{Func: e.Func, Args: args, T: e.T})
	case *Cast:
		return replace(&Cast{Arg: Rewrite(e.Arg, replace), T: e.T, Try: e.Try})
	case *Case:
		whens := make([]When, len(e.Whens))
		for i, when := range e.Whens {
			whens[i] = When{Rewrite(when.Condition, replace), Rewrite(when.Result, replace)}
		}
		return replace(&Case{Whens: whens, Else: Rewrite(e.Else, replace), T: e.T})
	}
	return replace(e)
}

// Visit calls visit on an expression and on each part of it.
func Visit(e Expr, visit func(Expr)) {
	if e == nil {
		return
	}
	visit(e)
	switch e := e.(type) {
	case *Call:
		for _, arg := range e.Args {
			Visit(arg, visit)
		}
	case *Cast:
		Visit(e.Arg, visit)
	case *Case:
		for _, when := range e.Whens {
			Visit(when.Condition, visit)
			Visit(when.Result, visit)
		}
		Visit(e.Else, visit)
	}
}

// Substitute replaces columns with the given expressions.
func Substitute(e Expr, by map[*Column]Expr) Expr {
	return Rewrite(e, func(part Expr) Expr {
		if column, ok := part.(*Column); ok && by[column] != nil {
			return by[column]
		}
		return part
	})
}

// ColumnsOf lists the columns that expressions read, each once, in order of first use.
func ColumnsOf(exprs ...Expr) []*Column {
	var columns []*Column
	seen := map[*Column]bool{}
	for _, e := range exprs {
		Visit(e, func(part Expr) {
			if column, ok := part.(*Column); ok && !seen[column] {
				seen[column] = true
				columns = append(columns, column)
			}
		})
	}
	return columns
}

// Equal reports whether two expressions are written alike over the same columns.
func Equal(a, b Expr) bool {
	names := newCanonicalNames()
	return names.expr(a) == names.expr(b)
}
