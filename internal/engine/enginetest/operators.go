package enginetest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// operatorCase is a plan with its rows, sorted as text.
type operatorCase struct {
	name string
	rows plan.Node
	want string
}

func runOperators(t *testing.T, e Engine) {
	for _, cases := range [][]operatorCase{joinCases(), otherCases()} {
		runOperatorCases(t, e, cases)
	}
	every := Table("t:text i:integer a:number(4,2) b:number(9,0) c:number(18,2) d:number f:float o:boolean day:date at:datetime",
		"-,-,-,-,-,-,-,-,-,- "+
			"it's${x},9223372036854775807,99.99,1,0.01,99999999999999999999999999999.999999999,0.1,true,9999-12-31,2026-08-14T09:30:00.000001Z "+
			"é\x00\\u0041\\%\\_*/--😀\\,-9223372036854775808,-0.5,-999999999,-9999999999999999.99,-18446744073.709551616,-Infinity,false,0001-01-01,1500-12-31T23:59:59.5Z")
	rows, err := e.Rows(t.Context(), every)
	if got, want := slices.Sorted(slices.Values(Show(rows))), Show(every.Rows); err != nil || !slices.Equal(got, want) {
		t.Errorf("every type: %v\ngot  %q\nwant %q", err, got, want)
	}
}

// runOperatorCases runs the cases as one union of their numbers and their rows' texts.
func runOperatorCases(t *testing.T, e Engine, cases []operatorCase) {
	union := &plan.Union{Cols: Table("case:integer row:text", "").Cols}
	for i, c := range cases {
		cells := []plan.Expr{plan.Text(","), plan.Text(">")}
		for _, column := range c.rows.Columns() {
			cells = append(cells, plan.Coalesce(plan.Convert(column, schema.Text), plan.Text("-")))
		}
		row := &plan.Call{Func: "concat_ws", Args: cells, T: schema.Text}
		union.Inputs = append(union.Inputs, &plan.Project{Input: c.rows, Cols: plan.Fresh(union.Cols), Exprs: []plan.Expr{plan.Int(int64(i)), row}})
	}
	rows, err := e.Rows(t.Context(), union)
	if half := len(cases) / 2; err != nil && half > 0 {
		runOperatorCases(t, e, cases[:half])
		runOperatorCases(t, e, cases[half:])
		return
	}
	lines := make([][]string, len(cases))
	for _, row := range rows {
		lines[row[0].(int64)] = append(lines[row[0].(int64)], strings.TrimPrefix(row[1].(string), ">,"))
	}
	for i, c := range cases {
		if got := strings.Join(slices.Sorted(slices.Values(lines[i])), " "); got != c.want || err != nil {
			t.Errorf("%s: %v\ngot  %s\nwant %s", c.name, err, got, c.want)
		}
	}
}

func joinCases() (cases []operatorCase) {
	left, right := Table("a:integer", "1 2 -"), Table("b:integer", "2 2 3 -")
	a, b := left.Cols[0], right.Cols[0]
	marked, flag := plan.ExtendAs(right, plan.NewColumn("one", schema.Integer), plan.Int(1)), plan.NewColumn("m", schema.Boolean)
	for kind, want := range [...][3]string{
		plan.Inner: {"2,2,1 2,2,1", "-,-,1 2,2,1 2,2,1", ""},
		plan.Left:  {"-,-,- 1,-,- 2,2,1 2,2,1", "-,-,1 1,-,- 2,2,1 2,2,1", "-,- 1,- 2,-"},
		plan.Right: {"-,-,1 -,3,1 2,2,1 2,2,1", "-,-,1 -,3,1 2,2,1 2,2,1", ""},
		plan.Full:  {"-,-,- -,-,1 -,3,1 1,-,- 2,2,1 2,2,1", "-,-,1 -,3,1 1,-,- 2,2,1 2,2,1", "-,- 1,- 2,-"},
		plan.Semi:  {"2", "- 2", ""},
		plan.Anti:  {"- 1", "1", "- 1 2"},
		plan.Mark:  {"-,false 1,false 2,true", "-,true 1,false 2,true", "-,false 1,false 2,false"},
	} {
		kind, keys := plan.JoinKind(kind), []plan.JoinKey{{Left: a, Right: b, NullsEqual: true}}
		var mark *plan.Column
		if kind == plan.Mark {
			mark = flag
		}
		cases = append(cases,
			operatorCase{fmt.Sprint("join ", kind), &plan.Join{Kind: kind, Left: left, Right: marked, Mark: mark, On: plan.Compare("=", a, b)}, want[0]},
			operatorCase{fmt.Sprint("nulls equal in join ", kind), &plan.Join{Kind: kind, Left: left, Right: marked, Mark: mark, Keys: keys}, want[1]},
			operatorCase{fmt.Sprint("no rows in join ", kind), &plan.Join{Kind: kind, Left: left, Right: plan.Empty(right.Cols), Mark: mark, Keys: keys}, want[2]})
	}
	big := plan.Where(left, plan.Compare(">", a, plan.Int(1)))
	semi := plan.JoinOn(plan.Semi, left, big, left.Cols, left.Cols)
	return append(cases,
		operatorCase{"anti over shared columns", plan.JoinOn(plan.Anti, left, semi, left.Cols, left.Cols), "- 1"},
		operatorCase{"mark over shared columns", &plan.Join{Kind: plan.Mark, Left: left, Right: semi, Mark: flag, Keys: semi.Keys}, "-,false 1,false 2,true"},
		operatorCase{"left of anti", &plan.Join{Kind: plan.Left, Left: right, Right: plan.JoinOn(plan.Anti, left, big, left.Cols, left.Cols),
			On: plan.Compare(">", b, plan.Int(2))}, "-,- 2,- 2,- 3,- 3,1"},
		operatorCase{"full with no equality", &plan.Join{Kind: plan.Full, Left: big, Right: right, On: plan.Compare("<", a, b)}, "-,- -,2 -,2 2,3"},
		operatorCase{"mark with no condition", &plan.Join{Kind: plan.Mark, Left: big, Right: right, Mark: flag}, "2,true"})
}

func otherCases() []operatorCase {
	list := plan.NewColumn("list", schema.List)
	unnest := &plan.Unnest{
		Input: &plan.Values{Cols: []*plan.Column{list}, Rows: []schema.Row{{`["a\"",null,{"x": 1},12345678901234567890.5]`}, {"[]"}, {nil}, {"oops"}}},
		List:  list, Element: plan.NewColumn("e", schema.Text), Ordinal: plan.NewColumn("n", schema.Integer),
	}
	edges := Table("self:text parent:text", "a,b b,c a,c a,c x,y y,x r,- -,a")
	walk := Table("node:text ancestor:text depth:integer", "").Cols
	var shared plan.Node = Table("a:integer", "1 2")
	for range 6 {
		shared = plan.Distinct(&plan.Union{Inputs: []plan.Node{shared, shared}, Cols: shared.Columns()}, shared.Columns()...)
	}
	three, rows := &plan.Values{Rows: []schema.Row{{}, {}, {}}}, Table("g:text x:integer", "a,1 a,2 -,5 -,7 b,- c,0")
	x := rows.Cols[1]
	median, count := must(plan.NewMeasure(plan.SQL, "median", false, x)), must(plan.NewMeasure(plan.SQL, "count", false))
	floats, codes := Table("f:float", "0 -0 NaN NaN -"), Table("code:text", "x 12")
	countedFloats, _ := plan.CountRows(floats, floats.Cols...)
	digits := plan.Where(codes, must(plan.NewCall(plan.SQL, "regexp_like", codes.Cols[0], plan.Text(`^\d+$`))))
	return []operatorCase{
		{"unnest", plan.Select(unnest, unnest.Ordinal, unnest.Element), `1,a" 2,- 3,{"x":1} 4,12345678901234567890.5`},
		{"ancestors", &plan.Ancestors{Input: edges, Self: edges.Cols[0], Parent: edges.Cols[1], Node: walk[0], Ancestor: walk[1], Depth: walk[2]},
			"a,a,0 a,b,1 a,c,1 b,b,0 b,c,1 r,r,0 x,x,0 x,y,1 y,x,1 y,y,0"},
		{"shared nodes", shared, "1 2"},
		{"rows without columns", plan.UnionAll(three, plan.Distinct(three)), "> > > >"},
		{"total of no rows", &plan.Aggregate{Input: plan.Empty(rows.Cols), Measures: []plan.Measure{median, count}}, "-,0"},
		{"the only value", &plan.Aggregate{Input: codes, Groups: codes.Cols, Measures: []plan.Measure{must(plan.NewMeasure(plan.SQL, "only", false, codes.Cols[0]))}}, "12,12 x,x"},
		{"groups of floats", countedFloats, "-,1 0,2 NaN,2"},
		{"repeat", &plan.Repeat{Input: plan.Where(rows, plan.NotNull(rows.Cols[0])), Times: x}, "a,1 a,2 a,2"},
		{"limit", plan.Take(rows, 2, plan.SortKey{Col: x, Descending: true}), "-,5 -,7"},
		{"limit and offset", &plan.Sort{Input: rows, Order: plan.Ascending(x), Limit: 2, Offset: 1}, "a,1 c,0"},
		{"offset alone", &plan.Sort{Input: rows, Order: plan.Ascending(x), Limit: plan.NoLimit, Offset: 4}, "-,5 -,7"},
		{"huge limit", &plan.Sort{Input: rows, Order: plan.Ascending(x), Limit: math.MaxInt64, Offset: 5}, "-,7"},
		{"median of a partition", &plan.Window{Input: rows, Partition: rows.Cols[:1], Funcs: []plan.WindowFunc{{Measure: median}, {Measure: count}}},
			"-,5,6,2 -,7,6,2 a,1,1.5,2 a,2,1.5,2 b,-,-,1 c,0,0,1"},
		{"a filter guards a cast", plan.Where(digits, plan.Compare("=", plan.Convert(codes.Cols[0], schema.Integer), plan.Int(12))), "12"},
	}
}
