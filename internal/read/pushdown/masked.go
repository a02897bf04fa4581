package pushdown

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
)

// Masked lists the masked fields that a plan reads, as Object.Field.
func Masked(root plan.Node) (fields []string) {
	for _, scan := range plan.Scans(root) {
		for _, name := range scan.Fields {
			if field, _ := scan.Table.Field(name); field.Masked {
				fields = append(fields, scan.Table.Name.Object+"."+field.Name)
			}
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// MaskedColumns gives those of a plan that only copy masked fields.
func MaskedColumns(root plan.Node) map[*plan.Column]bool {
	masked := map[*plan.Column]bool{}
	for _, n := range plan.Nodes(root) {
		switch n := n.(type) {
		case *plan.Scan:
			for i, name := range n.Fields {
				field, _ := n.Table.Field(name)
				masked[n.Cols[i]] = field.Masked
			}
		case *plan.Project:
			for i, e := range n.Exprs {
				copied, _ := e.(*plan.Column)
				masked[n.Cols[i]] = masked[copied]
			}
		case *plan.Union:
			for i, column := range n.Cols {
				masked[column] = !slices.ContainsFunc(n.Inputs, func(input plan.Node) bool { return !masked[input.Columns()[i]] })
			}
		}
	}
	return masked
}
