package duck

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/schema"
)

var sampleTypes = []schema.Type{
	schema.Text, schema.Integer, schema.Float, schema.Boolean, schema.Date, schema.Datetime, schema.Number,
	schema.NumberOf(3, 3), schema.NumberOf(4, 1), schema.NumberOf(9, 0), schema.NumberOf(15, 6), schema.NumberOf(18, 2),
	schema.NumberOf(38, 0), schema.NumberOf(38, 38),
}

func randomValue(random *rand.Rand, t schema.Type) schema.Value {
	if random.IntN(10) == 0 {
		return nil
	}
	signed := int64(random.Uint64())
	switch t.Kind {
	case schema.KindText:
		parts := []string{"", "_", `\`, `\N`, "'", "\x00", "é", "1", "0", ".5", "-", "2026-08-14", "a rather long text"}
		return parts[random.IntN(len(parts))] + parts[random.IntN(len(parts))]
	case schema.KindInteger:
		return signed >> random.IntN(64)
	case schema.KindFloat:
		floats := []float64{math.Float64frombits(random.Uint64()), float64(signed>>50) / 100, 1e21, 1e-7, math.Copysign(0, -1), math.Inf(-1), math.NaN()}
		return floats[random.IntN(len(floats))]
	case schema.KindBoolean:
		return signed < 0
	case schema.KindDate:
		return schema.Day(signed >> (41 + random.IntN(20))) // far past the years 1 and 9999
	case schema.KindDatetime:
		step := int64(math.Pow10(random.IntN(8)))
		return schema.Instant(signed >> (4 + random.IntN(30)) / step * step)
	}
	digits := []byte{"+-"[random.IntN(2)], '0'}
	for range random.IntN(t.Precision + 1) {
		digits = append(digits, "0001559"[random.IntN(7)])
	}
	unscaled, _ := new(big.Int).SetString(string(digits), 10)
	return schema.Decimal{Unscaled: unscaled, Scale: t.Scale}
}

func randomRows(seed uint64, count int, types ...schema.Type) *plan.Values {
	random, values := rand.New(rand.NewPCG(seed, 0)), &plan.Values{}
	for _, t := range types {
		values.Cols = append(values.Cols, plan.NewColumn(t.String(), t))
	}
	for range count {
		row := make(schema.Row, len(types))
		for i, t := range types {
			row[i] = randomValue(random, t)
		}
		values.Rows = append(values.Rows, row)
	}
	return values
}

func TestKeysAreAsSchemaFormatsThem(t *testing.T) {
	s, rows := newSession(t), randomRows(1, 3000, sampleTypes...)
	for _, input := range []plan.Node{hold(t, s, rows), &plan.Values{Cols: rows.Cols, Rows: rows.Rows[:40]}} {
		n, _ := plan.Extend(input, "key", plan.Key(plan.Exprs(rows.Cols)...))
		var got []string
		for _, row := range must(s.Collect(t.Context(), n)) {
			if want := schema.FormatKey(row[:len(sampleTypes)]...); row[len(sampleTypes)] != want {
				t.Fatalf("got  %q\nwant %q", row[len(sampleTypes)], want)
			}
			got = append(got, row[len(sampleTypes)].(string))
		}
		for _, row := range rows.Rows[:40] {
			if !slices.Contains(got, schema.FormatKey(row...)) {
				t.Fatalf("the row %v was changed on its way", row)
			}
		}
	}
}

func TestCastsAreAsPlanConvertsValues(t *testing.T) {
	s := newSession(t)
	for _, from := range sampleTypes {
		rows := hold(t, s, randomRows(2, 500, from))
		var n plan.Node = rows
		for _, to := range sampleTypes {
			n, _ = plan.Extend(n, "", &plan.Cast{Arg: rows.Cols[0], T: to, Try: true})
		}
		for _, row := range must(s.Collect(t.Context(), n)) {
			for i, to := range sampleTypes {
				want, ok := plan.ConvertValue(row[0], to)
				if !ok {
					want = nil
				}
				if schema.FormatKey(row[i+1]) != schema.FormatKey(want) {
					t.Fatalf("%v from %s to %s: got %v, want %v", row[0], from, to, row[i+1], want)
				}
			}
		}
	}
}

func TestArithmeticIsExactOrFails(t *testing.T) {
	s := newSession(t)
	operators := map[string]func(z, a, b *big.Rat) *big.Rat{"+": (*big.Rat).Add, "-": (*big.Rat).Sub, "*": (*big.Rat).Mul, "/": (*big.Rat).Quo}
	exact := slices.DeleteFunc(slices.Clone(sampleTypes), func(t schema.Type) bool { return !t.IsExact() })
	random, computed := rand.New(rand.NewPCG(3, 0)), 0
	for seed := range uint64(100) {
		rows := randomRows(seed, 3, exact[random.IntN(len(exact))], exact[random.IntN(len(exact))])
		for name, operator := range operators {
			n, _ := plan.Extend(rows, "result", must(plan.NewCall(plan.SQL, name, rows.Cols[0], rows.Cols[1])))
			results, err := s.Collect(t.Context(), n)
			if err != nil && !strings.HasPrefix(err.Error(), "field result: overflow") {
				t.Fatalf("%v %s %v: %v", rows.Cols[0].T, name, rows.Cols[1].T, err)
			}
			for _, row := range results {
				if row[0] == nil || row[1] == nil || name == "/" && decimalOf(row[1]).Unscaled.Sign() == 0 {
					if row[2] != nil {
						t.Fatalf("%v %s %v is not null", row[0], name, row[1])
					}
					continue
				}
				want := operator(new(big.Rat), decimalOf(row[0]).Rat(), decimalOf(row[1]).Rat())
				switch name {
				case "/":
					want.SetString(want.FloatString(9))
				case "*": // as the manual says, it keeps at least 22 decimals
					want.SetString(want.FloatString(max(22, decimalOf(row[2]).Scale)))
				}
				if computed++; decimalOf(row[2]).Rat().Cmp(want) != 0 {
					t.Fatalf("%v %s %v: got %v, want %s", row[0], name, row[1], row[2], want.FloatString(40))
				}
			}
		}
	}
	if computed < 500 {
		t.Errorf("only %d results did not overflow", computed)
	}
}

func TestTheOrderOfRowsNeverShows(t *testing.T) {
	s, random, rows := newSession(t), rand.New(rand.NewPCG(4, 0)), table("id:integer group:integer f:float small:integer", "")
	for id := range int64(3000) {
		rows.Rows = append(rows.Rows, schema.Row{id, id % 3, random.NormFloat64() * math.Pow10(random.IntN(12)), id % 50})
	}
	id, group, f, small := rows.Cols[0], rows.Cols[1], rows.Cols[2], rows.Cols[3]
	measures := []plan.Measure{must(plan.NewMeasure(plan.SQL, "mode", false, small)), must(plan.NewMeasure(plan.SQL, "corr", false, small, f))}
	for _, name := range []string{"sum", "avg", "var_samp", "stddev_pop", "median"} {
		measures = append(measures, must(plan.NewMeasure(plan.SQL, name, false, f)))
	}
	windows := []plan.WindowFunc{{Measure: measures[2], Order: plan.Ascending(id)}, {Measure: measures[3]}, {Measure: measures[4]}}
	results := func(input plan.Node) []string { // of one group, as an incremental run would recompute it
		first := plan.Compare("=", group, plan.Int(1))
		grouped := must(s.Materialize(t.Context(), &plan.Aggregate{Input: input, Groups: []*plan.Column{group}, Measures: measures}))
		windowed := must(s.Materialize(t.Context(), &plan.Window{Input: input, Partition: []*plan.Column{group}, Funcs: windows}))
		return show(append(must(s.Collect(t.Context(), plan.Where(grouped, first))),
			must(s.Collect(t.Context(), plan.OrderBy(plan.Where(windowed, first), plan.Ascending(id)...)))...))
	}
	want := results(hold(t, s, rows))
	random.Shuffle(len(rows.Rows), func(i, j int) { rows.Rows[i], rows.Rows[j] = rows.Rows[j], rows.Rows[i] })
	for i, got := range results(plan.Where(hold(t, s, rows), plan.Compare("=", group, plan.Int(1)))) {
		if got != want[i] {
			t.Fatalf("row %d: got  %s\nwant %s", i, got, want[i])
		}
	}
}

func TestFrames(t *testing.T) {
	s, rows := newSession(t), table("day:date n:integer", "2026-01-01,1 2026-01-02,- 2026-01-02,2 2026-01-05,4")
	day, n := rows.Cols[0], rows.Cols[1]
	for want, function := range map[string]plan.WindowFunc{
		"1 3 3 4": {Measure: must(plan.NewMeasure(plan.SQL, "sum", false, n)), Order: plan.Ascending(day),
			Frame: &plan.Frame{Start: plan.FrameBound{Offset: -86_400_000_000}}},
		"2 6 4 -": {Measure: must(plan.NewMeasure(plan.SQL, "sum", false, n)), Order: plan.Ascending(day, n),
			Frame: &plan.Frame{Rows: true, Start: plan.FrameBound{Offset: 1}, End: plan.FrameBound{Offset: 2}}},
		"- 1 1 2": {Measure: must(plan.NewMeasure(plan.SQL, "lag", false, n)), Order: plan.Ascending(day, n), IgnoreNulls: true},
		"1 2 2 4": {Measure: must(plan.NewMeasure(plan.SQL, "rank", false)), Order: plan.Ascending(day)},
		"1 2 2 3": {Measure: must(plan.NewMeasure(plan.SQL, "dense_rank", false)), Order: plan.Ascending(day)},
	} {
		window := &plan.Window{Input: rows, Funcs: []plan.WindowFunc{function}}
		wantRows(t, s, plan.Select(plan.OrderBy(window, plan.Ascending(day, n)...), function.Col), true, want)
	}
}

func TestNestedCallsStaySmall(t *testing.T) {
	s, rows := newSession(t), table("f:float at:datetime", "1,2026-08-14 -1,-")
	var f, at plan.Expr = rows.Cols[0], rows.Cols[1]
	for range 25 {
		f = must(plan.NewCall(plan.SQL, "nullif", must(plan.NewCall(plan.SQL, "sqrt", f)), plan.Int(7)))
		at = plan.Convert(plan.Key(at), schema.Datetime)
	}
	n := &plan.Project{Input: plan.Where(rows, plan.NotNull(f)), Cols: rows.Cols, Exprs: []plan.Expr{f, at}}
	wantRows(t, s, n, false, "1,2026-08-14T00:00:00Z")
}

func TestFailuresNameWhereTheyEndUp(t *testing.T) {
	s := newSession(t)
	rows := hold(t, s, table("code:text n:integer", "1,9223372036854775807 x,1"))
	code, n := rows.Cols[0], rows.Cols[1]
	parsed, number := plan.Extend(rows, "", plan.Convert(code, schema.Integer))
	sum, count := must(plan.NewMeasure(plan.SQL, "sum", false, n)), must(plan.NewMeasure(plan.SQL, "count", false))
	for want, failing := range map[string]plan.Node{
		`field id: cannot convert "x" to integer`:              plan.As(plan.Select(parsed, n, number), table("n:integer id:integer", "").Cols),
		`the condition on code: cannot convert "x" to integer`: plan.Where(rows, plan.Compare(">", plan.Convert(code, schema.Integer), plan.Int(0))),
		"field total: overflow": plan.As(&plan.Aggregate{Input: rows, Measures: []plan.Measure{count, sum}},
			table("rows:integer total:integer", "").Cols),
	} {
		_, heldErr := s.Materialize(t.Context(), failing)
		_, readErr := s.Collect(t.Context(), failing)
		_, writeErr := s.WriteParquet(t.Context(), failing, filepath.Join(t.TempDir(), "x.parquet"), nil)
		for _, err := range []error{heldErr, readErr, writeErr} {
			var fault *engine.ValueError
			if !errors.As(err, &fault) || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
}

func TestAFailureLateInAStreamIsReported(t *testing.T) {
	s := newSession(t)
	rows := numbers(t, s, 1_000_000)
	n, _ := plan.Extend(rows, "narrow", plan.Convert(must(plan.NewCall(plan.SQL, "+", rows.Cols[0], plan.Int(1))), schema.NumberOf(6, 0)))
	err := s.Each(t.Context(), n, func(schema.Row) error { return nil })
	if err == nil || !strings.HasPrefix(err.Error(), "field narrow: overflow: 1000000 does not fit number(6,0)") {
		t.Errorf("got %v", err)
	}
}

func TestParquetDatetimesAreMarkedAsUTC(t *testing.T) {
	s, path := newSession(t), filepath.Join(t.TempDir(), "at.parquet")
	must(s.WriteParquet(t.Context(), table("at:datetime", "1970-01-01T00:00:01Z"), path, []int{7}))
	data := must(os.ReadFile(path))
	column := must(parquet.OpenFile(bytes.NewReader(data), int64(len(data)))).Root().Column("at")
	if got := column.Type().String(); got != "TIMESTAMP(isAdjustedToUTC=true,unit=MICROS)" || column.ID() != 7 {
		t.Errorf("got %s with id %d", got, column.ID())
	}
}

func TestCompressReadsBack(t *testing.T) {
	packed := strings.TrimPrefix(compress("é, twice é").(string), "COMPRESSED~")
	if got := must(io.ReadAll(must(gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))))); string(got) != "é, twice é" {
		t.Errorf("got %q", got)
	}
}

func TestTheSumOfOneFloatIsThatFloat(t *testing.T) {
	s, rows := newSession(t), randomRows(5, 3000, schema.Float)
	random := rand.New(rand.NewPCG(5, 0))
	for range 3000 {
		rows.Rows = append(rows.Rows, schema.Row{math.Ldexp(random.NormFloat64(), random.IntN(160)-60)})
	}
	sum := must(plan.NewMeasure(plan.SQL, "sum", false, rows.Cols[0]))
	n := &plan.Aggregate{Input: plan.Distinct(hold(t, s, rows), rows.Cols...), Groups: rows.Cols, Measures: []plan.Measure{sum}}
	for _, row := range must(s.Collect(t.Context(), n)) {
		if schema.FormatKey(row[0]) != schema.FormatKey(row[1]) {
			t.Fatalf("the sum of %v is %v", row[0], row[1])
		}
	}
}
