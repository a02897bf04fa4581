package duck

import (
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/engine/enginetest"
	"github.com/tarndata/tarn/internal/schema"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of the random calls")
	rounds = flag.Int("rounds", 3, "random calls per function")
)

func TestConformance(t *testing.T) {
	if refused := enginetest.Run(t, enginetest.Engine{Rows: newSession(t).Collect}); len(refused) > 0 {
		t.Errorf("refused %v", refused)
	}
}

// TestWhateverTypesAlsoRuns calls every function with random arguments. What the table accepts must give the type
// that it promised, or fail because of a value.
func TestWhateverTypesAlsoRuns(t *testing.T) {
	s, random := newSession(t), rand.New(rand.NewPCG(*seed, 0))
	rows := hold(t, s, randomRows(*seed, 4, append(slices.Clone(sampleTypes), schema.Text, schema.Text)...))
	pool := append(plan.Exprs(rows.Cols), plan.Null(schema.Null), plan.Int(1), plan.Int(-1), plan.Text("day"), plan.Text("2026-08-14"),
		plan.Text("0.5"), plan.Text("UTC"), &plan.Literal{Value: `[1,"a"]`, T: schema.List})
	for _, f := range plan.Functions() {
		for tries, ran := 0, 0; tries < 2000 && ran < *rounds; tries++ {
			args, dialect := make([]plan.Expr, random.IntN(7)), plan.Dialect(random.IntN(4))
			for i := range args {
				args[i] = pool[random.IntN(len(pool))]
			}
			var n plan.Node
			if e, err := plan.NewCall(dialect, f.Name, args...); err == nil {
				n, _ = plan.Extend(rows, "result", plan.ExprAtTime(e, time.Time{}))
			} else if measure, err := plan.NewMeasure(dialect, f.Name, tries%2 == 0, args...); err != nil {
				continue
			} else if n = (&plan.Aggregate{Input: rows, Measures: []plan.Measure{measure}}); f.Group == plan.GroupWindow || tries%3 == 0 {
				n = &plan.Window{Input: rows, Funcs: []plan.WindowFunc{{Measure: measure, Order: plan.Ascending(rows.Cols[:tries%5%2]...)}}}
			}
			ran++
			var fault *engine.ValueError
			if _, err := s.Collect(t.Context(), n); err != nil && (!errors.As(err, &fault) || strings.Contains(err.Error(), "internal")) {
				t.Errorf("%s%v: %v", f.Name, plan.TypesOf(args), err)
			} else if err != nil {
				t.Logf("%s%v: %v", f.Name, plan.TypesOf(args), err)
			}
		}
	}
}
