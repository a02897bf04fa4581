package bind

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// This file has meanings that a Client's query takes from PostgreSQL. Definitions in that dialect take those that keep their stored types.

// postgresText is a datetime, or a number with a declared scale, as PostgreSQL prints it. Any other value stays as it is.
func (b *binder) postgresText(at sql.Node, value plan.Expr) plan.Expr {
	switch t := value.Type().Plain(); {
	case t == schema.Datetime:
		spaced := b.apply(at, "replace", value, plan.Text("T"), plan.Text(" "))
		return b.apply(at, "replace", spaced, plan.Text("Z"), plan.Text("+00"))
	case t.Kind == schema.KindNumber && t != schema.Number && t.Scale > 0:
		return b.apply(at, "format_number", value, plan.Text("0."+strings.Repeat("0", t.Scale)))
	}
	return value
}

// asInPostgres makes numbers of the results that are integers only in Tarn, so that dividing one keeps the fraction.
func (e env) asInPostgres(call *sql.Call, value plan.Expr) plan.Expr {
	if e.Client == nil && !e.dividing || value.Type().Kind != schema.KindInteger {
		return value
	}
	name := strings.ToLower(call.Name)
	if name == "date_part" || name == "sum" && len(call.Args) == 1 && isBigint(call.Args[0]) {
		return e.cast(call, value, schema.NumberOf(schema.MaxPrecision, 0), false)
	}
	return value
}

// isBigint reports whether an integer is of 64 bits in PostgreSQL, as fields and counts are, but constants and lengths are not.
func isBigint(syntax sql.Expr) bool {
	switch syntax := syntax.(type) {
	case *sql.Literal:
		return false
	case *sql.Cast:
		return syntax.Spelling == "bigint" || syntax.Spelling == "int8"
	case *sql.Operator:
		return slices.ContainsFunc(syntax.Args, isBigint)
	case *sql.Case:
		return syntax.Else != nil && isBigint(syntax.Else) || slices.ContainsFunc(syntax.Whens, func(when sql.When) bool { return isBigint(when.Result) })
	case *sql.Call:
		name := strings.ToLower(syntax.Name)
		keepsType := slices.Contains(strings.Fields("abs coalesce greatest least max min mod nullif"), name)
		return name == "count" || name == "sum" || keepsType && slices.ContainsFunc(syntax.Args, isBigint)
	}
	return true
}

// substringByPattern binds SUBSTRING(s FROM 'regex'). It is nil for any other call.
func (e env) substringByPattern(call *sql.Call) plan.Expr {
	if e.Dialect != plan.Data360 || !strings.EqualFold(call.Name, "substring") || len(call.Args) != 2 {
		return nil
	}
	if pattern, ok := call.Args[1].(*sql.Literal); !ok || pattern.Kind != sql.Text {
		return nil
	}
	args := mapSlice(call.Args, e.expr)
	return plan.If(e.apply(call, "regexp_like", args...), e.apply(call, "regexp_extract", args...), plan.Null(schema.Text))
}
