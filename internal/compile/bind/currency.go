package bind

import (
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// rates is the model object in which Data 360 keeps an org's exchange rates.
var rates = schema.Name{Layer: schema.Model, Object: "StaticCurrencyRates_Home"}

// convertCurrency binds TRY_CONVERT_CURRENCY(amount, from, to) as a look-up, so a changed rate flows on like any change.
func (e env) convertCurrency(call *sql.Call) plan.Expr {
	if len(call.Args) != 3 {
		return e.fail(call, "%s takes an amount, its currency and the wanted one, as in %[1]s(Amount, CurrencyCode, 'USD')", call.Name)
	}
	amount, from, to, at := call.Args[0], call.Args[1], call.Args[2], call.Pos
	if a, b := codeOf(from), codeOf(to); a != "" && a == b {
		return e.expr(amount)
	}
	if !e.hasRates() {
		return e.fail(call, "%s needs exchange rates; map them to the model object %s, with the fields %s", call.Name, rates.Object,
			"FromISOCurrencyCode, ToISOCurrencyCode, RateNumeratorNumber and RateDenominatorNumber")
	}
	apply := func(name string, args ...sql.Expr) sql.Expr { return &sql.Operator{Pos: at, Name: name, Args: args} }
	field := func(name string) sql.Expr { return &sql.Name{Pos: at, Parts: []string{rates.Object, name}} }
	rate := func(part string) sql.Expr {
		return &sql.Subquery{Pos: at, Query: &sql.Query{Pos: at, Body: &sql.Select{
			Pos:   at,
			Items: []sql.SelectItem{{Pos: at, Expr: field(part)}},
			From:  &sql.TableName{Pos: at, Parts: []string{"model", rates.Object}},
			Where: apply("and", apply("=", field("FromISOCurrencyCode"), from), apply("=", field("ToISOCurrencyCode"), to)),
		}}}
	}
	converted := apply("/", apply("*", amount, rate("RateNumeratorNumber")), rate("RateDenominatorNumber"))
	return e.expr(&sql.Case{Pos: at, Whens: []sql.When{{Condition: apply("=", from, to), Result: amount}}, Else: converted})
}

func (e env) hasRates() bool {
	if e.Catalog == nil {
		return false
	}
	_, err := e.Catalog.Table(rates)
	return err == nil
}

func codeOf(currency sql.Expr) string {
	if literal, fixed := currency.(*sql.Literal); fixed && literal.Kind == sql.Text {
		return strings.ToUpper(literal.Value)
	}
	return ""
}
