// Package enginetest is the conformance suite that every engine takes. Many cases share one query, since a query on a
// cluster is slow whatever it holds.
package enginetest

import (
	"context"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// Engine is what the suite asks of an engine.
type Engine struct {
	Rows func(context.Context, plan.Node) ([]schema.Row, error)
	// Refuses, if set, names what the engine refuses in a plan, or gives nothing.
	Refuses func(plan.Node) string
}

func (e Engine) refusal(n plan.Node) string {
	if e.Refuses == nil {
		return ""
	}
	return e.Refuses(n)
}

// Run checks every operator, and every function of the function table, against known values.
// It lists what the engine refused even with constant arguments.
func Run(t *testing.T, e Engine) (refused []string) {
	t.Run("operators", func(t *testing.T) { runOperators(t, e) })
	t.Run("functions", func(t *testing.T) { refused = runFunctions(t, e) })
	return refused
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Table reads columns such as "a:integer b:text" and rows such as "1,x 2,-", where - is null.
func Table(columns, rows string) *plan.Values {
	values := &plan.Values{}
	for _, column := range strings.Fields(columns) {
		name, typeName, _ := strings.Cut(column, ":")
		values.Cols = append(values.Cols, plan.NewColumn(name, must(schema.ParseType(typeName))))
	}
	for _, line := range strings.Fields(rows) {
		row := make(schema.Row, len(values.Cols))
		for i, text := range strings.Split(line, ",") {
			if text != "-" {
				row[i] = Value(text, values.Cols[i].T)
			}
		}
		values.Rows = append(values.Rows, row)
	}
	return values
}

// Value reads a value that is known to be valid.
func Value(text string, t schema.Type) schema.Value {
	value, ok := plan.ConvertValue(text, t)
	if !ok {
		panic(plan.ConversionError(text, t))
	}
	return value
}

// Show prints rows as Table reads them.
func Show(rows []schema.Row) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		cells := make([]string, len(row))
		for j, value := range row {
			if cells[j] = schema.Format(value); value == nil {
				cells[j] = "-"
			}
		}
		lines[i] = strings.Join(cells, ",")
	}
	return lines
}
