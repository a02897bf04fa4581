package duck

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/schema"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of the random calls")
	rounds = flag.Int("rounds", 3, "random calls per function")
)

const measureColumns, measureRows = "id:integer x:number(4,2) f:float s:text", "1,2,1,b 2,10,4,a 3,2,2,b 4,-,-,a 5,0.5,0.5,-"

// caseBuilder turns one case of testdata/functions.txt into a plan.
type caseBuilder struct {
	dialect plan.Dialect
	input   *plan.Values
	called  map[string]bool
	// asColumns makes columns of the constants, so that the engine computes what would be folded.
	// Texts after the first constant stay, since they are patterns and units.
	asColumns bool
	constants int
}

func (b *caseBuilder) constant(text string, t schema.Type) plan.Expr {
	value := valueOf(text, t)
	if b.constants++; !b.asColumns || t == schema.Text && b.constants > 1 {
		return &plan.Literal{Value: value, T: t}
	}
	column := plan.NewColumn("", t)
	b.input.Cols = append(b.input.Cols, column)
	for i := range b.input.Rows {
		b.input.Rows[i] = append(b.input.Rows[i], value)
	}
	return column
}

func textIn(syntax ast.Expr) string { return must(strconv.Unquote(syntax.(*ast.BasicLit).Value)) }

func (b *caseBuilder) expr(syntax ast.Expr) (plan.Expr, error) {
	call, isCall := syntax.(*ast.CallExpr)
	if !isCall {
		return b.leaf(syntax), nil
	}
	name, operands := types.ExprString(call.Fun), call.Args
	if t, ok := map[string]schema.Type{"D": schema.Date, "T": schema.Datetime, "F": schema.Float, "L": schema.List, "N": schema.Number}[name]; ok {
		return b.constant(textIn(operands[0]), t), nil
	}
	switch name {
	case "CAST", "TRY_CAST":
		arg, err := b.expr(operands[0])
		if err != nil {
			return nil, err
		}
		return plan.NewCast(b.dialect, arg, must(schema.ParseType(textIn(operands[1]))), name == "TRY_CAST")
	case "op":
		name, operands = textIn(operands[0]), operands[1:]
	}
	args, err := b.arguments(name, operands)
	if err != nil {
		return nil, err
	}
	return plan.NewCall(b.dialect, name, args...)
}

func (b *caseBuilder) leaf(syntax ast.Expr) plan.Expr {
	text := types.ExprString(syntax)
	switch {
	case text == "nil":
		return plan.Null(schema.Null)
	case text == "true" || text == "false":
		return b.constant(text, schema.Boolean)
	case text[0] == '"' || text[0] == '`':
		return b.constant(textIn(syntax), schema.Text)
	case plan.Find(b.input, text) != nil:
		return plan.Find(b.input, text)
	}
	if whole, decimals, ok := strings.Cut(text, "."); ok {
		return b.constant(text, schema.NumberOf(len(strings.TrimLeft(whole, "-0")+decimals), len(decimals)))
	}
	return b.constant(text, schema.Integer)
}

func (b *caseBuilder) arguments(name string, operands []ast.Expr) (args []plan.Expr, err error) {
	b.called[strings.ToLower(name)] = true
	args = make([]plan.Expr, len(operands))
	for i := 0; i < len(operands) && err == nil; i++ {
		args[i], err = b.expr(operands[i])
	}
	return args, err
}

// plans gives plans of one column that must all yield the same values.
func (b *caseBuilder) plans(source string) ([]plan.Node, error) {
	call := must(parser.ParseExpr(source)).(*ast.CallExpr)
	distinct := types.ExprString(call.Fun) == "DISTINCT"
	if distinct {
		call = call.Args[0].(*ast.CallExpr)
	}
	name := types.ExprString(call.Fun)
	b.input, b.constants = table(measureColumns, measureRows), 0
	if !plan.IsAggregate(name) && !plan.IsWindowOnly(name) {
		e, err := b.expr(call)
		if err != nil {
			return nil, err
		}
		b.input.Rows = b.input.Rows[:2]
		n, result := plan.Extend(b.input, "result", plan.ExprAtTime(e, time.Date(2026, 8, 14, 23, 30, 0, 0, time.UTC)))
		return []plan.Node{plan.Distinct(n, result)}, nil
	}
	args, err := b.arguments(name, call.Args)
	if err != nil {
		return nil, err
	}
	measure, err := plan.NewMeasure(b.dialect, name, distinct, args...)
	if err != nil {
		return nil, err
	}
	result, byID := []*plan.Column{plan.NewColumn("result", measure.Col.T)}, plan.Ascending(b.input.Cols[0])
	window := func(frame *plan.Frame) plan.Node {
		n := &plan.Window{Input: b.input, Funcs: []plan.WindowFunc{{Measure: measure, Order: byID, Frame: frame}}}
		return plan.As(plan.Select(plan.OrderBy(n, byID...), measure.Col), result)
	}
	if plan.IsWindowOnly(name) {
		return []plan.Node{window(nil)}, nil
	}
	whole := plan.FrameBound{Unbounded: true}
	return []plan.Node{
		plan.As(&plan.Aggregate{Input: b.input, Measures: []plan.Measure{measure}}, result),
		plan.Distinct(window(&plan.Frame{Start: whole, End: whole}), result...),
		plan.Distinct(window(&plan.Frame{Rows: true, Start: plan.FrameBound{Offset: -9}, End: plan.FrameBound{Offset: 9}}), result...),
	}, nil
}

func outcome(ctx context.Context, s *Session, n plan.Node) string {
	rows, err := s.Collect(ctx, n)
	if err != nil {
		return "! " + err.Error()
	}
	values := make([]string, len(rows))
	for i, row := range rows {
		if values[i] = schema.Format(row[0]); row[0] == nil {
			values[i] = "null"
		}
	}
	return strings.Join(values, " ")
}

func (b *caseBuilder) check(ctx context.Context, s *Session, source, want string) error {
	want, wantType, _ := strings.Cut(want, " :: ")
	compare := func(got string) error {
		part, fails := strings.CutPrefix(want, "! ")
		leaksSQL := strings.Contains(got, "SELECT") || strings.Contains(got, "tarn_") || strings.Contains(got, "DECIMAL")
		if got == want || fails && strings.HasPrefix(got, "! ") && strings.Contains(got, part) && !leaksSQL {
			return nil
		}
		return fmt.Errorf("got %s, want %s", got, want)
	}
	plans, err := b.plans(source)
	if err != nil && b.asColumns { // it needs constants
		return nil //nolint:nilerr // the run with constants has checked it
	} else if err != nil {
		return compare("! " + err.Error())
	}
	for i, n := range plans {
		if got := n.Columns()[0].T.String(); wantType != "" && got != wantType && !b.asColumns {
			return fmt.Errorf("got type %s, want %s", got, wantType)
		}
		if err := compare(outcome(ctx, s, n)); err != nil {
			return fmt.Errorf("plan %d: %w", i, err)
		}
	}
	return nil
}

func TestEveryFunction(t *testing.T) {
	s, called := newSession(t), map[string]bool{}
	dialects := map[string]plan.Dialect{"batch": plan.BatchFormula, "stream": plan.StreamFormula}
	for number, line := range strings.Split(string(must(os.ReadFile("testdata/functions.txt"))), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		source, want, _ := strings.Cut(line, " =>")
		b := &caseBuilder{called: called}
		if prefix, rest, _ := strings.Cut(source, ": "); dialects[prefix] != plan.SQL {
			b.dialect, source = dialects[prefix], rest
		}
		want = strings.TrimSpace(want)
		err := b.check(t.Context(), s, source, want)
		if b.asColumns = err == nil && !strings.HasPrefix(want, "! "); b.asColumns {
			err = b.check(t.Context(), s, source, want)
		}
		if err != nil {
			t.Errorf("line %d, with columns %t: %s: %v", number+1, b.asColumns, source, err)
		}
	}
	for _, f := range plan.Functions() {
		if !called[f.Name] && !slices.ContainsFunc(f.Aliases, func(alias string) bool { return called[alias] }) {
			t.Errorf("%s has no case in testdata/functions.txt", f.Name)
		}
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
			var fault *ValueError
			if _, err := s.Collect(t.Context(), n); err != nil && (!errors.As(err, &fault) || strings.Contains(err.Error(), "internal")) {
				t.Errorf("%s%v: %v", f.Name, typesOf(args), err)
			} else if err != nil {
				t.Logf("%s%v: %v", f.Name, typesOf(args), err)
			}
		}
	}
}
