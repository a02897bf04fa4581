package graph

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

func formula(s *site) frame { return s.addFormulas(func(*frame) *bind.ImplicitWindow { return nil }) }

func computeRelative(s *site) frame {
	return s.addFormulas(func(f *frame) *bind.ImplicitWindow {
		order := s.sortKeys(s.parameters.Get("orderBy"), func(name string) *plan.Column { return s.column(f, name) })
		return &bind.ImplicitWindow{Partition: distinct(s.columns(f, s.parameters.Get("partitionBy").Names())), Order: order}
	})
}

// addFormulas adds the fields in order, so that one may use another.
func (s *site) addFormulas(windowOf func(*frame) *bind.ImplicitWindow) frame {
	f := *s.input()
	for _, definition := range s.parameters.Get("fields").Items() {
		name, text := s.required(definition, "name"), s.required(definition, "formulaExpression")
		if name == "" || text == "" {
			continue
		}
		value := s.bind(&f, name, text, windowOf(&f))
		if column, ok := value.(*plan.Column); ok {
			s.survey.note(f.rows, column, s.declaredType(definition.Get("type", "businessType")))
		}
		value = s.convert(value, definition)
		f = f.with(field{name, s.orElse(value, definition.Get("defaultValue"))})
	}
	return f
}

// bind reads a formula, and extends the frame's rows with what it needs. A filter's has no field name.
func (s *site) bind(f *frame, fieldName, text string, window *bind.ImplicitWindow) plan.Expr {
	syntax, _ := sql.ParseExpr(text, plan.BatchFormula) // bind reports a fault
	if f.open {
		Inspect(syntax, func(part sql.Node) {
			if name, ok := part.(*sql.Name); ok && !strings.HasPrefix(strings.ToLower(name.Parts[0]), "current_") {
				s.column(f, strings.Join(name.Parts, "."))
			}
		})
	}
	options := bind.ExprOptions{Options: bind.Options{Dialect: plan.BatchFormula}, Window: window}
	// Binding over a stand-in keeps hidden columns out of messages, and the plan behind them out of the work.
	standIn := plan.Empty(f.fields)
	rows, value, err := bind.Expr(text, standIn, options)
	if err == nil && rows != standIn {
		standIn = plan.Empty(f.rows.Columns())
		rows, value, err = bind.Expr(text, standIn, options)
	}
	if err != nil {
		return s.fail(s.formulaFault(fieldName, err))
	}
	s.survey.noteFormula(*f, syntax, value)
	input := f.rows
	f.rows = plan.MapAll([]plan.Node{rows}, func(n plan.Node) plan.Node {
		if unnest, ok := n.(*plan.Unnest); ok {
			f.identity = append(slices.Clip(f.identity), unnest.Ordinal)
		} else if n == standIn {
			return input
		}
		return n
	})[0]
	return value
}

// convert gives a value the type that its properties declare, or null where it does not fit. A number is rounded to
// the scale. The precision limits nothing: neither text nor digits are cut off.
func (s *site) convert(value plan.Expr, properties *export.Value) plan.Expr {
	from, to := value.Type(), s.declaredType(properties.Get("type", "businessType"))
	format := properties.Get("format").Text()
	switch {
	case to == schema.Null && from == schema.Null:
		return plan.Null(schema.Text)
	case to == schema.Null, to.Kind == schema.KindText && from.Kind == schema.KindText:
		return value
	case to.Kind == schema.KindText && from.IsTime() && format != "":
		return s.call("date_format", value, plan.Text(format))
	case to.Kind == schema.KindText:
		return s.cast(value, schema.Text)
	case to.IsTime() && from.Kind == schema.KindText && format != "":
		return s.cast(s.call("coalesce", s.call("to_timestamp", value, plan.Text(format)), s.cast(value, schema.Datetime)), to)
	case to.IsTime() && from.IsNumeric():
		return s.cast(s.call("to_timestamp", value), to)
	case to.Kind == schema.KindNumber:
		return s.toNumber(value, properties)
	}
	return s.cast(value, to)
}

func (s *site) toNumber(value plan.Expr, properties *export.Value) plan.Expr {
	const mostDecimals = 18
	scale, given := properties.Get("scale").Int()
	if from := value.Type(); from.IsExact() && (!given || int64(from.Scale) <= scale) {
		return value
	} else if from.IsTime() {
		return s.call("to_unix_timestamp", value)
	}
	if symbols := properties.Get("symbols"); value.Type().Kind == schema.KindText {
		for _, change := range [][2]string{{"currencySymbol", ""}, {"groupingSymbol", ""}, {"decimalSymbol", "."}} {
			if symbol := symbols.Get(change[0]).Text(); symbol != "" && symbol != change[1] {
				value = s.call("replace", value, plan.Text(symbol), plan.Text(change[1]))
			}
		}
	}
	if !given {
		return s.cast(value, schema.Number)
	}
	return s.cast(value, schema.NumberOf(schema.MaxPrecision, int(max(0, min(scale, mostDecimals)))))
}

// orElse replaces null with a default. The editor writes "" for none.
func (s *site) orElse(value plan.Expr, fallback *export.Value) plan.Expr {
	if text := fallback.Text(); text == "" || value.Type().Kind != schema.KindText && strings.EqualFold(text, "null") {
		return value
	}
	return s.call("coalesce", value, s.cast(s.constant(fallback, value.Type()), value.Type()))
}

func (s *site) formulaFault(fieldName string, err error) project.Problem {
	what, within := "the condition", project.Within{Message: err.Error()}
	if fieldName != "" {
		what = "the formula for " + fieldName
	}
	if placed, ok := errors.AsType[*sql.Error](err); ok {
		within = project.Within{Line: placed.Line, Column: placed.Column, Message: placed.Message}
		what += fmt.Sprintf(", at line %d, column %d", within.Line, within.Column)
	}
	problem := s.faultf(s.node, "%s: %s", what, within.Message).WithCode(project.BadFormula, fieldName)
	problem.Within = within
	return problem
}
