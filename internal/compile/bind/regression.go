package bind

import (
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// regression computes a REGR_ function from other aggregates of the rows that have both values.
func (e env) regression(call *sql.Call) plan.Expr {
	if len(call.Args) != 2 || call.Distinct {
		return e.fail(call, "write %s(y, x)", strings.ToUpper(call.Name))
	}
	y, x := call.Args[0], call.Args[1]
	operator := func(name string, args ...sql.Expr) sql.Expr {
		return &sql.Operator{Pos: call.Pos, Name: name, Args: args}
	}
	paired := operator("not", operator("or", operator("is_null", y), operator("is_null", x)))
	if call.Filter != nil {
		paired = operator("and", paired, call.Filter)
	}
	of := func(function string, args ...sql.Expr) plan.Expr {
		floats := mapSlice(args, func(arg sql.Expr) sql.Expr { return &sql.Cast{Pos: call.Pos, Arg: arg, Type: schema.Float} })
		return e.call(&sql.Call{Pos: call.Pos, Name: function, Args: floats, Filter: paired, Over: call.Over})
	}
	slope := func() plan.Expr { return e.apply(call, "/", of("covar_pop", y, x), of("var_pop", x)) }
	squares := func(a, b sql.Expr) plan.Expr { return e.apply(call, "*", of("count", x), of("covar_pop", a, b)) }
	switch strings.ToLower(call.Name) {
	case "regr_count":
		return of("count", x)
	case "regr_avgx":
		return of("avg", x)
	case "regr_avgy":
		return of("avg", y)
	case "regr_sxx":
		return squares(x, x)
	case "regr_syy":
		return squares(y, y)
	case "regr_sxy":
		return squares(y, x)
	case "regr_slope":
		return slope()
	case "regr_intercept":
		return e.apply(call, "-", of("avg", y), e.apply(call, "*", slope(), of("avg", x)))
	}
	fit := of("corr", y, x)
	varies := e.apply(call, ">", of("var_pop", x), plan.Int(0))
	return e.apply(call, "if", varies, e.apply(call, "coalesce", e.apply(call, "*", fit, fit), plan.Int(1)))
}
