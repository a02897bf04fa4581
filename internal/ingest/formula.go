package ingest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/bind"
	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/sql"
)

// formulas is a stream's computed fields, each after those that it reads.
type formulas struct {
	list    []*formula
	sources []sourceText
	line    *plan.Column
}

// formula computes a field from the stream's slots, source texts and earlier formulas' outputs.
type formula struct {
	slot   int
	value  plan.Expr
	output *plan.Column
}

// sourceText is a column of the file as sourceField gives it. The value's name is the header.
type sourceText struct{ value, present *plan.Column }

// extraColumns lists what a row needs beside its event for the formulas to be computed.
func (f *formulas) extraColumns(withPresent bool) []*plan.Column {
	if len(f.list) == 0 {
		return nil
	}
	values, present := []*plan.Column{f.line}, []*plan.Column{}
	for _, source := range f.sources {
		if values = append(values, source.value); withPresent {
			present = append(present, source.present)
		}
	}
	return append(values, present...)
}

func (f *formulas) source(header string) (plan.Expr, error) {
	at := slices.IndexFunc(f.sources, func(s sourceText) bool { return looseName(s.value.Name) == looseName(header) })
	if at < 0 {
		at, f.sources = len(f.sources), append(f.sources, sourceText{plan.NewColumn(header, schema.Text), plan.NewColumn("present", schema.Boolean)})
	}
	return f.sources[at].value, nil
}

func (c *compiler) compileFormulas() {
	c.formulas.line = plan.NewColumn("line", schema.Integer)
	b := &formulaBinder{compiler: c, outputs: map[int]*plan.Column{}, binding: map[int]bool{}, digests: map[*plan.Column]string{}}
	for slot := range c.definition.Fields {
		b.valueOf(slot)
	}
}

type formulaBinder struct {
	*compiler
	outputs map[int]*plan.Column
	binding map[int]bool
	digests map[*plan.Column]string // of how each field's value is made
}

func (b *formulaBinder) field(name string) (plan.Expr, error) {
	slot := b.definition.index(name)
	switch {
	case slot < 0:
		return nil, fmt.Errorf("there is no field %q%s; sourceField['...'] reads a column of the file", name, schema.DidYouMean(name, b.definition.names()))
	case b.binding[slot]:
		return nil, fmt.Errorf("field %s depends on itself; read the file's column with sourceField['...']", name)
	}
	return b.valueOf(slot), nil
}

func (b *formulaBinder) valueOf(slot int) *plan.Column {
	if column := b.outputs[slot]; column != nil {
		return column
	}
	r, column := &b.definition.Fields[slot], b.slots[slot]
	if r.Formula != "" {
		column = plan.NewColumn(r.Name, r.Type)
		b.binding[slot] = true
		b.bind(slot, column)
		b.binding[slot] = false
	}
	b.outputs[slot] = column
	b.digests[column] = digest([]any{r.Type, looseName(r.Source), r.Format, r.Timezone, r.Plan, r.Inputs})
	return column
}

func (b *formulaBinder) bind(slot int, output *plan.Column) {
	r, text := &b.definition.Fields[slot], b.source.Fields[slot].Formula
	value, err := bind.StreamFormula(text.Value, b.formulas.source, b.field)
	if err == nil {
		value, err = plan.NewCast(plan.StreamFormula, value, r.Type, false)
	}
	if within, located := errors.AsType[*sql.Error](err); located {
		b.faultf(text.Locate(within.Line, within.Column), "formula of %s: %s", r.Name, within.Message)
		return
	} else if err != nil {
		b.faultf(text.At, "formula of %s: %v", r.Name, err)
		return
	}
	b.formulas.list = append(b.formulas.list, &formula{slot, value, output})

	inputs := plan.ColumnsOf(value)
	var read []string
	for _, input := range inputs {
		if made, isField := b.digests[input]; isField {
			read = append(read, made)
		} else {
			read = append(read, looseName(input.Name))
		}
	}
	computed, _ := plan.Extend(plan.Empty(inputs), r.Name, value)
	r.Plan, r.Inputs = plan.Fingerprint(computed), digest(read)
}

// lenient makes an expression give null where a conversion would fail. The second result is the text of the
// first value that did not convert, counting only the branches taken, and is nil if nothing is converted.
func lenient(e plan.Expr) (value, culprit plan.Expr) {
	none := plan.Null(schema.Text)
	either := func(a, b plan.Expr) plan.Expr {
		switch {
		case a == nil:
			return b
		case b == nil:
			return a
		}
		return plan.Coalesce(a, b)
	}
	choose := func(condition, then, otherwise plan.Expr) plan.Expr {
		if then == nil && otherwise == nil {
			return nil
		}
		return plan.If(condition, either(then, none), either(otherwise, none))
	}
	switch e := e.(type) {
	case *plan.Cast:
		arg, culprit := lenient(e.Arg)
		if e.Try || e.T.Kind == schema.KindText || plan.Holds(e.T, arg.Type()) {
			return &plan.Cast{Arg: arg, T: e.T, Try: e.Try}, culprit
		}
		tried := &plan.Cast{Arg: arg, T: e.T, Try: true}
		return tried, either(culprit, plan.If(plan.IsNull(tried), plan.Convert(arg, schema.Text), none))
	case *plan.Call:
		call := &plan.Call{Func: e.Func, Args: make([]plan.Expr, len(e.Args)), T: e.T}
		for i, arg := range slices.Backward(e.Args) {
			var own plan.Expr
			call.Args[i], own = lenient(arg)
			switch e.Func { // these stop at the argument that settles them
			case "coalesce":
				culprit = choose(plan.NotNull(call.Args[i]), nil, culprit)
			case "or":
				culprit = choose(call.Args[i], nil, culprit)
			case "and":
				culprit = choose(plan.Not(call.Args[i]), nil, culprit)
			}
			culprit = either(own, culprit)
		}
		return call, culprit
	case *plan.Case:
		branches := &plan.Case{Whens: make([]plan.When, len(e.Whens)), T: e.T}
		branches.Else, culprit = lenient(e.Else)
		for i, when := range slices.Backward(e.Whens) {
			condition, inCondition := lenient(when.Condition)
			result, inResult := lenient(when.Result)
			branches.Whens[i] = plan.When{Condition: condition, Result: result}
			culprit = either(inCondition, choose(condition, inResult, culprit))
		}
		return branches, culprit
	}
	return e, nil
}
