package plan

import "github.com/tarndata/tarn/internal/schema"

// The builders here check nothing: their arguments already have fitting types. Users' expressions go through NewCall.

// Int is an integer constant.
func Int(value int64) *Literal { return &Literal{value, schema.Integer} }

// Text is a text constant.
func Text(value string) *Literal { return &Literal{value, schema.Text} }

// Bool is a boolean constant.
func Bool(value bool) *Literal { return &Literal{value, schema.Boolean} }

// Null is the null of a type.
func Null(t schema.Type) *Literal { return &Literal{nil, t} }

// And holds when all the conditions that are not nil do. It is nil if there are none.
func And(conditions ...Expr) Expr { return connect("and", conditions) }

// Or holds when any of the conditions that are not nil does. It is nil if there are none.
func Or(conditions ...Expr) Expr { return connect("or", conditions) }

func connect(operator string, conditions []Expr) Expr {
	var parts []Expr
	for _, condition := range conditions {
		parts = append(parts, split(operator, condition)...)
	}
	switch len(parts) {
	case 0:
		return nil
	case 1:
		return parts[0]
	}
	return &Call{operator, parts, schema.Boolean}
}

// Conjuncts splits a condition into the parts that must all hold.
func Conjuncts(condition Expr) []Expr { return split("and", condition) }

// Disjuncts splits a condition into the parts of which one must hold.
func Disjuncts(condition Expr) []Expr { return split("or", condition) }

func split(operator string, condition Expr) []Expr {
	if condition == nil {
		return nil
	}
	call, ok := condition.(*Call)
	if !ok || call.Func != operator {
		return []Expr{condition}
	}
	var parts []Expr
	for _, arg := range call.Args {
		parts = append(parts, split(operator, arg)...)
	}
	return parts
}

// Not negates a condition; null stays null.
func Not(condition Expr) Expr { return &Call{"not", []Expr{condition}, schema.Boolean} }

// IsNull holds for null.
func IsNull(value Expr) Expr { return &Call{"is_null", []Expr{value}, schema.Boolean} }

// NotNull holds for anything but null.
func NotNull(value Expr) Expr { return Not(IsNull(value)) }

// Compare applies =, <>, <, <=, > or >=.
func Compare(operator string, a, b Expr) Expr { return &Call{operator, []Expr{a, b}, schema.Boolean} }

// Same is equality with nulls equal. It is never null.
func Same(a, b Expr) Expr { return &Call{"same", []Expr{a, b}, schema.Boolean} }

// IsTrue is false for a null condition.
func IsTrue(condition Expr) Expr { return Coalesce(condition, Bool(false)) }

// Coalesce is the first value that is not null.
func Coalesce(values ...Expr) Expr { return &Call{"coalesce", values, values[0].Type()} }

// If chooses between two values of one type. A null condition chooses the second.
func If(condition, then, otherwise Expr) Expr {
	return &Case{Whens: []When{{condition, then}}, Else: otherwise, T: then.Type()}
}

// Apply calls a function that the engines know by that name, with a result of that type.
func Apply(name string, t schema.Type, args ...Expr) Expr { return &Call{name, args, t} }

// TypesOf gives each expression's type.
func TypesOf[E Expr](exprs []E) []schema.Type {
	types := make([]schema.Type, len(exprs))
	for i, e := range exprs {
		types[i] = e.Type()
	}
	return types
}

// Nulls gives a null for each column.
func Nulls(columns []*Column) []Expr {
	nulls := make([]Expr, len(columns))
	for i, column := range columns {
		nulls[i] = Null(column.T)
	}
	return nulls
}

// Negate changes a number's sign.
func Negate(value Expr) Expr { return &Call{"negate", []Expr{value}, value.Type()} }

// Key is KEY(parts...).
func Key(parts ...Expr) Expr {
	if len(parts) == 0 {
		return Text("")
	}
	return &Call{"key", parts, schema.Text}
}

// Convert casts a value, unless it is stored that way already.
func Convert(value Expr, to schema.Type) Expr {
	if value.Type().SameStorage(to) {
		return value
	}
	if literal, ok := value.(*Literal); ok && literal.Value == nil {
		return Null(to)
	}
	return &Cast{Arg: value, T: to}
}

// SquarePartDigits is the width of the parts in which exact squares are summed. It leaves room for 10^12 rows.
const SquarePartDigits = 26

// A float is summed exactly in parts of FloatPartBits, from 2^LeastFloatBit up, which leaves room for 8 * 10^10 rows.
// A sum of products takes MomentParts of them.
const (
	FloatPartBits = 90
	LeastFloatBit = -2 * FloatPartBits
	MomentParts   = 4
)
