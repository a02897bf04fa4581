package enginetest

import (
	_ "embed" // the cases
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

//go:embed testdata/compared.txt
var comparedCases string

// Side is an engine with a plan in which it reads a Sample, in the same columns.
type Side struct {
	Engine
	Input plan.Node
}

// Compare computes each case of testdata/compared.txt over a Sample on two engines, and demands the same values.
func Compare(t *testing.T, sample *plan.Values, reference, other Side) {
	b := &builder{input: sample}
	for _, section := range strings.Split(comparedCases, "\n== ")[1:] {
		name, text, _ := strings.Cut(section, "\n")
		t.Run(name, func(t *testing.T) {
			var items []item
			for _, line := range linesOf(text) {
				built, err := b.build(line)
				if err != nil {
					t.Fatalf("%s: %v", line, err)
				}
				items = append(items, built)
			}
			c := comparison{t, sample, reference, other, shapeOfSection(name, sample), strings.HasPrefix(name, "inexact")}
			for batch := range slices.Chunk(items, casesPerQuery) {
				c.run(batch)
			}
		})
	}
}

func shapeOfSection(name string, sample plan.Node) shape {
	group, id := plan.Find(sample, "grp"), plan.Ascending(plan.Find(sample, "id"))
	frame := func(rows bool, start, end int64) *plan.Frame {
		return &plan.Frame{Rows: rows, Start: plan.FrameBound{Offset: start}, End: plan.FrameBound{Offset: end}}
	}
	const year = 365 * 24 * 3600 * 1e6
	model, isWindow := map[string]plan.WindowFunc{
		"rows":           {Order: id, Frame: frame(true, -3, -1)},
		"ties":           {Order: []plan.SortKey{{Col: plan.Find(sample, "i"), Descending: true}}},
		"ignoring nulls": {Order: id, Frame: frame(true, -1, 2), IgnoreNulls: true},
		"range of times": {Order: plan.Ascending(plan.Find(sample, "day")), Frame: frame(false, -year, year)},
		"range of money": {Order: []plan.SortKey{{Col: plan.Find(sample, "money"), Descending: true}}, Frame: frame(false, -100, 0)},
	}[name]
	if isWindow {
		return windowed(model, group)
	} else if strings.HasSuffix(name, "groups") {
		return aggregated("grp")
	}
	return projected
}

type comparison struct {
	t                *testing.T
	sample           *plan.Values
	reference, other Side
	shape            shape
	inexact          bool
}

func (c comparison) run(items []item) {
	want, err := c.reference.Rows(c.t.Context(), c.shape(c.reference.Input, items))
	var got []schema.Row
	if err == nil {
		got, err = c.other.Rows(c.t.Context(), c.shape(c.other.Input, items))
	}
	if half := len(items) / 2; err != nil && half > 0 {
		c.run(items[:half])
		c.run(items[half:])
		return
	} else if err != nil || len(got) != len(want) || len(want) == 0 {
		c.t.Errorf("%s: %d rows, and %d in the reference: %v", items[0].source, len(got), len(want), err)
		return
	}
	sortByFirst(want)
	sortByFirst(got)
	for i, item := range items {
		differing, valued := 0, false
		for row := range want {
			a, b := got[row][i+1], want[row][i+1]
			if valued = valued || b != nil; c.same(a, b) {
				continue
			}
			if differing++; differing <= 3 {
				c.t.Errorf("%s: got %s, want %s, in row %d: %s", item.source, shown(a), shown(b), row, c.arguments(item, row))
			}
		}
		if !valued {
			c.t.Errorf("%s is null in every row, which shows nothing", item.source)
		}
	}
}

func (c comparison) same(a, b schema.Value) bool {
	x, isFloat := a.(float64)
	y, areFloats := b.(float64)
	return shown(a) == shown(b) || c.inexact && isFloat && areFloats && math.Abs(x-y) <= 1e-12*math.Abs(y)
}

func shown(value schema.Value) string {
	if value == nil {
		return "null"
	}
	return "«" + schema.Format(value) + "»"
}

func (c comparison) arguments(built item, row int) (text string) {
	for _, column := range plan.ColumnsOf(built.expr) {
		text += " " + column.Name + "=" + shown(c.sample.Rows[row][slices.Index(c.sample.Cols, column)])
	}
	return text
}
