package why

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/schema"
)

// trail is what is known of the rows of a node that make up one result row.
type trail struct {
	// anchors follow from the result's key. Without one that reads a column, any row could be meant.
	anchors []plan.Expr
	filters []plan.Expr
}

func (t trail) through(rewrite func(plan.Expr) plan.Expr, input plan.Node) (passed trail) {
	keep := func(conditions []plan.Expr) (kept []plan.Expr) {
		for _, condition := range conditions {
			if condition = rewrite(condition); plan.Covers(input.Columns(), plan.ColumnsOf(condition)) {
				kept = append(kept, condition)
			}
		}
		return kept
	}
	return trail{keep(t.anchors), keep(t.filters)}
}

func unchanged(e plan.Expr) plan.Expr { return e }

func substituting(columns []*plan.Column, values []plan.Expr) func(plan.Expr) plan.Expr {
	by := map[*plan.Column]plan.Expr{}
	for i, column := range columns {
		by[column] = values[i]
	}
	return func(e plan.Expr) plan.Expr { return plan.Substitute(e, by) }
}

// follow carries a trail down to the scans that it reaches, and passes each one's rows to found.
func follow(n plan.Node, t trail, found func(*plan.Scan, plan.Node)) {
	if len(plan.ColumnsOf(t.anchors...)) == 0 {
		return
	}
	switch n := n.(type) {
	case *plan.Scan:
		whole := plan.NewScan(n.Table)
		t = t.through(substituting(n.Cols, plan.Exprs(plan.FindAll(whole, n.Fields))), whole)
		found(whole, plan.Where(whole, slices.Concat(t.anchors, t.filters)...))
	case *plan.Project:
		follow(n.Input, t.through(substituting(n.Cols, n.Exprs), n.Input), found)
	case *plan.Filter:
		follow(n.Input, trail{t.anchors, slices.Concat(t.filters, plan.Conjuncts(n.Where))}, found)
	case *plan.Union:
		for _, input := range n.Inputs {
			follow(input, t.through(substituting(n.Cols, plan.Exprs(input.Columns())), input), found)
		}
	case *plan.Join:
		left, right := n.KeyColumns()
		follow(n.Left, t.through(substituting(right, plan.Exprs(left)), n.Left), found)
		if n.Kind != plan.Anti {
			follow(n.Right, t.through(substituting(left, plan.Exprs(right)), n.Right), found)
		}
	default:
		for _, input := range plan.Inputs(n) {
			follow(input, t.through(unchanged, input), found)
		}
	}
}

// addSources explains a few rows of each input that the key can be traced to.
func (e *explainer) addSources(ctx context.Context, row *Row, table *schema.Table, key schema.Row, writer Writer) error {
	program, planned := writer.Operator.(*delta.Program)
	if !planned {
		return nil
	}
	defined, root := program.Plan(table.Name)
	if !slices.Equal(defined.Key, table.Key) {
		row.Notes = append(row.Notes, "its definition has changed; run it to see the row's sources")
		return nil
	}
	var sources []*schema.Table
	keys := map[*schema.Table]plan.Node{}
	follow(root, trail{anchors: hasKey(plan.FindAll(root, table.Key), key)}, func(scan *plan.Scan, rows plan.Node) {
		rows = plan.Select(rows, plan.FindAll(scan, scan.Table.Key)...)
		if earlier := keys[scan.Table]; earlier != nil {
			rows = plan.UnionAll(earlier, rows)
		} else {
			sources = append(sources, scan.Table)
		}
		keys[scan.Table] = rows
	})
	if len(sources) == 0 {
		row.Notes = append(row.Notes, "its key cannot be traced to single rows of what it reads")
	}
	for _, source := range sources {
		if err := e.addSource(ctx, row, source.Name, keys[source], writer); err != nil {
			return err
		}
	}
	return nil
}

func (e *explainer) addSource(ctx context.Context, row *Row, source schema.Name, keys plan.Node, writer Writer) error {
	if !e.Sees(keys) {
		row.Notes = append(row.Notes, fmt.Sprintf("its rows in %s are not shown to this role", source))
		return nil
	}
	columns, total := keys.Columns(), plan.NewColumn("total", schema.Integer)
	counted := &plan.Window{Input: plan.Distinct(keys, columns...), Funcs: []plan.WindowFunc{{Measure: plan.Measure{Col: total, Func: "count"}}}}
	found, err := e.Collect(ctx, plan.Take(counted, mostPerSource, plan.Ascending(columns...)...), writer.Time)
	if err != nil || len(found) == 0 {
		return err
	}
	others := found[0][len(columns)].(int64)
	for _, key := range found {
		if e.explained >= mostRows {
			break
		}
		explained, err := e.row(ctx, e.View.Table(source), key[:len(columns)])
		if err != nil {
			return err
		}
		row.Sources, others = append(row.Sources, explained), others-1
	}
	if others > 0 {
		row.Notes = append(row.Notes, fmt.Sprintf("not shown: %d more from %s", others, source))
	}
	return nil
}
