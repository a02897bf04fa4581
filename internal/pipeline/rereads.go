package pipeline

import (
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// mostRowsScanned is the largest input that a step with refresh: incremental may read whole.
const mostRowsScanned = 10_000

func (n *node) rereads() []step.Reread {
	if rereader, ok := n.Operator.(step.Rereader); ok {
		return rereader.Rereads()
	}
	return nil
}

// rereadWarnings are for `tarn check`, one for each cause. A step that always rebuilds has chosen its cost.
func (n *node) rereadWarnings() (warnings []project.Problem) {
	said := map[string]bool{}
	for _, reread := range n.rereads() {
		if n.Refresh != project.Full && !said[reread.Cause] {
			said[reread.Cause] = true
			warnings = append(warnings, project.Warningf(n.At, "%s", reread.Why()).WithCode(project.Rereads, "").Of(n.label()))
		}
	}
	return warnings
}

// rereading is what an incremental run reads beyond its change.
type rereading struct {
	// rows is an estimate. Where the groups' size is not known, it is the most.
	rows int64
	// scan says why a large input is read whole, if one is.
	scan string
}

// rereading goes by the inputs that have moved in the situation, which are in the order of the operator's.
func (a *attempt) rereading(view *lake.View, s situation) (found rereading) {
	for _, reread := range a.rereads() {
		changed, due := int64(0), len(reread.After) == 0 && s.clock.Moved
		for i, input := range a.Operator.Inputs() {
			if s.inputs[i].moved && slices.Contains(reread.After, input.Table.Name) {
				changed, due = changed+s.inputs[i].changed, true
			}
		}
		for _, name := range reread.Reads {
			table := view.Table(name)
			if !due || table == nil {
				continue
			}
			rows := table.Rows
			if groups := view.Table(reread.Groups); groups != nil && changed < groups.Rows {
				rows = rows / groups.Rows * changed
			}
			if found.rows += rows; reread.Whole && name.Layer != schema.State && rows > mostRowsScanned {
				found.scan = fmt.Sprintf("would read all %s of %s: %s", render.Counted(rows, "row"), name.Object, reread.Why())
			}
		}
	}
	return found
}
