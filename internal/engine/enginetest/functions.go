package enginetest

import (
	"cmp"
	_ "embed" // the cases
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

//go:embed testdata/functions.txt
var functionCases string

const (
	measureColumns, measureRows = "id:integer x:number(4,2) f:float s:text", "1,2,1,b 2,10,4,a 3,2,2,b 4,-,-,a 5,0.5,0.5,-"
	casesPerQuery               = 60
)

func linesOf(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return line == "" || line[0] == '#' })
}

// functionRun is one pass over testdata/functions.txt.
type functionRun struct {
	Engine
	t       *testing.T
	wants   map[string]string // by source
	settled map[string]bool   // the functions of the cases that gave a value or were refused
	refused map[string]bool
}

func runFunctions(t *testing.T, e Engine) []string {
	amongOperators := map[string]bool{"explode": true, "generate_series": true, "only": true} // they need rows of their own
	for _, f := range plan.Functions() {
		if f.Name == "grouping" || strings.HasPrefix(f.Name, "regr_") { // the binder writes them as other functions
			amongOperators[f.Name] = true
		}
	}
	r := functionRun{e, t, map[string]string{}, amongOperators, map[string]bool{}}
	for lines := range slices.Chunk(linesOf(functionCases), casesPerQuery) {
		for _, asColumns := range []bool{false, true} {
			r.runLines(&builder{input: Table(measureColumns, measureRows), asColumns: asColumns}, lines)
		}
	}
	for _, f := range plan.Functions() {
		if !r.settled[f.Name] && !slices.ContainsFunc(f.Aliases, func(alias string) bool { return r.settled[alias] }) {
			t.Errorf("%s is neither refused nor given a value by a case in testdata/functions.txt", f.Name)
		}
	}
	return slices.Sorted(maps.Keys(r.refused))
}

// shapesOf gives the plans in which an item must have its value, and a name for that set.
func shapesOf(built item, id *plan.Column) (string, []shape) {
	whole, byID := plan.FrameBound{Unbounded: true}, plan.Ascending(id)
	switch {
	case built.expr != nil:
		return "value", []shape{projected}
	case plan.IsWindowOnly(built.measure.Func):
		return "window", []shape{windowed(plan.WindowFunc{Order: byID})}
	}
	return "aggregate", []shape{
		aggregated(""),
		windowed(plan.WindowFunc{Order: byID, Frame: &plan.Frame{Start: whole, End: whole}}),
		windowed(plan.WindowFunc{Order: byID, Frame: &plan.Frame{Rows: true, Start: plan.FrameBound{Offset: -9}, End: plan.FrameBound{Offset: 9}}}),
	}
}

func (r functionRun) runLines(b *builder, lines []string) {
	batches := map[string][]item{}
	for _, line := range lines {
		source, want, _ := strings.Cut(line, " =>")
		want, wantType, _ := strings.Cut(strings.TrimSpace(want), " :: ")
		r.wants[source] = want
		fails := strings.HasPrefix(want, "! ")
		built, err := b.build(source)
		switch {
		case b.asColumns && (err != nil || fails): // it needs constants, with which it was checked
			continue
		case err != nil:
			r.compare(built, "! "+err.Error())
			continue
		case wantType != "" && !b.asColumns && built.column.T.String() != wantType:
			r.t.Errorf("%s: got type %s, want %s", source, built.column.T, wantType)
		}
		batch, shapes := shapesOf(built, b.input.Cols[0])
		refusal := r.refusal(shapes[0](b.input, []item{built}))
		for _, name := range built.called {
			r.settled[name] = r.settled[name] || !fails
		}
		if fails { // it would take the others with it
			batch = source
		}
		if refusal == "" {
			batches[batch] = append(batches[batch], built)
		} else if !b.asColumns {
			r.refused[refusal] = true
		}
	}
	for _, items := range batches {
		_, shapes := shapesOf(items[0], b.input.Cols[0])
		for _, shape := range shapes {
			r.runItems(b.input, shape, items)
		}
	}
}

func (r functionRun) runItems(input plan.Node, shape shape, items []item) {
	rows, err := r.Rows(r.t.Context(), shape(input, items))
	if half := len(items) / 2; err != nil && half > 0 {
		r.runItems(input, shape, items[:half])
		r.runItems(input, shape, items[half:])
		return
	} else if err != nil {
		r.compare(items[0], "! "+err.Error())
		return
	}
	sortByFirst(rows)
	for i, item := range items {
		values := make([]string, len(rows))
		for j, row := range rows {
			if values[j] = schema.Format(row[i+1]); row[i+1] == nil {
				values[j] = "null"
			}
		}
		if !plan.IsWindowOnly(item.measure.Func) {
			values = slices.Compact(values)
		}
		r.compare(item, strings.Join(values, " "))
	}
}

func sortByFirst(rows []schema.Row) {
	slices.SortFunc(rows, func(a, b schema.Row) int {
		first, _ := a[0].(int64)
		second, _ := b[0].(int64)
		return cmp.Compare(first, second)
	})
}

func (r functionRun) compare(built item, got string) {
	want := r.wants[built.source]
	part, fails := strings.CutPrefix(want, "! ")
	leaksSQL := strings.Contains(got, "SELECT") || strings.Contains(got, "tarn_") || strings.Contains(got, "DECIMAL")
	if got != want && (!fails || !strings.HasPrefix(got, "! ") || !strings.Contains(got, part) || leaksSQL) {
		r.t.Errorf("%s: got %s, want %s", built.source, got, want)
	}
}
