package ingest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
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
	// tolerant is set when the formula asks for null in place of a value that does not convert.
	tolerant bool
}

var asksForNull = regexp.MustCompile(`(?i)\btry_\w+\s*\(`)

// sourceText is a column of the file as sourceField gives it. The value's name is the header.
type sourceText struct{ value, present *plan.Column }

// extraColumns lists what a row needs beside its event for the formulas to be computed, and for it to be rejected later.
func (s *Stream) extraColumns(env Env, withPresent bool) []*plan.Column {
	f := s.formulas
	if !s.computes(env) {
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
		if call, ok := value.(*plan.Call); ok && call.Func == "concat" && r.Type.IsNumeric() && strings.Contains(text.Value, "+") {
			b.problems = append(b.problems, project.Warningf(text.At, "formula of %s: + joins texts, so 9 + 10 gives 910; "+
				"to add, put each sourceField inside NUMBER()", r.Name))
		}
		value, err = plan.NewCast(plan.StreamFormula, value, r.Type, false)
	}
	if within, located := errors.AsType[*sql.Error](err); located {
		b.faultf(text.Locate(within.Line, within.Column), "formula of %s: %s", r.Name, within.Message)
		return
	} else if err != nil {
		b.faultf(text.At, "formula of %s: %v", r.Name, err)
		return
	}
	b.formulas.list = append(b.formulas.list, &formula{slot, value, output, asksForNull.MatchString(text.Value)})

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

// culpritOf gives the text of the first value that an expression could not convert, counting only the branches
// taken. It is nil if no conversion can fail. The dialect turns such a value into null without a word.
func culpritOf(e plan.Expr) (culprit plan.Expr) {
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
		if culprit = culpritOf(e.Arg); e.Try {
			text := plan.Convert(e.Arg, schema.Text)
			culprit = either(culprit, plan.If(plan.And(plan.IsNull(e), plan.Not(spellsNull(text, nil))), text, none))
		}
	case *plan.Call:
		for _, arg := range slices.Backward(e.Args) {
			culprit = either(culpritOf(arg), culprit)
		}
	case *plan.Case:
		culprit = culpritOf(e.Else)
		for _, when := range slices.Backward(e.Whens) {
			culprit = choose(when.Condition, culpritOf(when.Result), culprit)
		}
	}
	return culprit
}
