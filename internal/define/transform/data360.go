package transform

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
)

// Data360Notes lists, as faults, what Salesforce documents that it refuses in a SQL transform, and warns if it
// would run the transform in full.
func Data360Notes(t *project.Transform, catalog step.Catalog) (notes []project.Problem) {
	rows, _ := query(t, catalog)
	if rows == nil {
		return nil
	}
	var across []string
	for _, n := range plan.Nodes(rows) {
		if name := acrossRows(n, t.Type == project.Streaming); name != "" && !slices.Contains(across, name) {
			across = append(across, name)
		}
	}
	for _, name := range across {
		if t.Type == project.Streaming {
			notes = append(notes, project.Faultf(t.SQL.At, "Data 360 refuses %s in a streaming transform; there, make it a batch transform", name))
		} else {
			notes = append(notes, project.Warningf(t.SQL.At, "Data 360 would run it in full every time, because it has %s", name))
		}
	}
	if t.Type == project.Batch && t.Write == project.Upsert {
		notes = append(notes, project.Warningf(t.Place("write"), "Data 360 would run it in full every time, because only write: replace is incremental there"))
	}
	return notes
}

// acrossRows names an operator that looks at several rows. Streaming SQL has UNION, which is a union made distinct.
func acrossRows(n plan.Node, streaming bool) string {
	switch n := n.(type) {
	case *plan.Join:
		return "a join or subquery"
	case *plan.Aggregate:
		if len(n.Measures) > 0 || !streaming || !isUnion(n.Input) {
			return "an aggregate"
		}
	case *plan.Window:
		return "a window function"
	case *plan.Sort:
		if n.Limit != plan.NoLimit {
			return "a limit"
		}
	case *plan.Union:
		if !streaming {
			return "a union"
		}
	}
	return ""
}

func isUnion(n plan.Node) bool {
	if renamed, ok := n.(*plan.Project); ok {
		return isUnion(renamed.Input)
	}
	_, ok := n.(*plan.Union)
	return ok
}
