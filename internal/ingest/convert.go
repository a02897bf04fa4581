package ingest

import (
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// conversion is a stored value under a field's new type. Where the type stays, only value is set.
type conversion struct {
	value plan.Expr
	// fails holds where the value does not convert, though a file may still supply it.
	fails plan.Expr
	// alters holds where it converts to something less: rounded, cut to a day, or without its leading zeros.
	alters plan.Expr
}

// spellsNull holds for the texts that the reader takes for null in a field that is not text.
func spellsNull(text plan.Expr, listed []string) plan.Expr {
	var spellings []plan.Expr
	for _, spelling := range append([]string{"", "NULL", "NA", "N/A"}, listed...) {
		spellings = append(spellings, plan.Compare("=", text, plan.Text(spelling)))
	}
	return plan.Or(spellings...)
}

func (s *Stream) convert(stored *plan.Column, to recipe) (c conversion, err error) {
	from := stored.T
	if from.SameStorage(to.Type) {
		return conversion{value: stored}, nil
	}
	try := func(value plan.Expr, t schema.Type) plan.Expr {
		if cast, err := plan.NewCast(plan.SQL, value, t, true); err == nil {
			return cast
		}
		return plan.Null(t)
	}
	c.value = try(stored, to.Type)
	if from.Kind != schema.KindText {
		c.fails = plan.And(plan.NotNull(stored), plan.IsNull(c.value))
		c.alters = plan.And(plan.NotNull(c.value), plan.Not(plan.Same(try(c.value, from), stored)))
		return c, nil
	}

	call := func(name string, args ...plan.Expr) plan.Expr {
		result, callErr := plan.NewCall(plan.SQL, name, args...)
		if callErr != nil {
			err = callErr
			return plan.Bool(false)
		}
		return result
	}
	text := call("trim", stored)
	like := func(pattern string) plan.Expr { return call("like", text, plan.Text(pattern)) }
	switch { // a cast knows neither the field's zone nor the stream's decimal mark
	case to.Timezone != "":
		c.value = plan.Null(to.Type)
	case to.Type.IsNumeric() && s.definition.Options.Decimal == ",":
		c.value = plan.If(like("%.%"), plan.Null(to.Type), c.value)
	}
	c.fails = plan.And(plan.IsNull(c.value), plan.Not(spellsNull(text, s.definition.Options.Nulls)))

	differsAs := func(finer schema.Type) plan.Expr {
		return plan.Compare("<>", try(stored, finer), try(c.value, finer))
	}
	switch {
	case to.Type.IsNumeric():
		const finestScale = 18
		c.alters = plan.And(plan.NotNull(c.value), like("0_%"), plan.Not(like("0.%")))
		if to.Type.IsExact() {
			c.alters = plan.Or(c.alters, differsAs(schema.NumberOf(schema.MaxPrecision, max(finestScale, to.Type.Scale))))
		}
	case to.Type.Kind == schema.KindDate:
		c.alters = differsAs(schema.Datetime)
	}
	return c, err
}
