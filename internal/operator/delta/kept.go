package delta

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// CheckEdit implements step.Keeper. Rows that an output kept after they left its result cannot be computed again.
func (p *Program) CheckEdit(view *lake.View, gate hold.Gate) error {
	for _, output := range p.outputs {
		object, result := view.Table(output.Table.Name), view.Table(p.resultTable(output).Name)
		if object != nil && object.Rows > 0 && view.Table(p.clockTable(output).Name) != nil {
			if err := checkHistoryEdit(output, object, gate); err != nil {
				return err
			}
		}
		if object == nil || result == nil || object.Rows <= result.Rows {
			continue
		}
		kept := object.Rows - result.Rows
		rows := fmt.Sprintf("%s that %s keeps after they left its query's result", render.Counted(kept, "row"), output.Table.Name)
		gone, effect := droppedFields(output, object), "`write: replace` would delete the "+rows
		if output.History {
			effect = "`write: history` would delete the " + rows
		}
		if output.KeepsRows && len(gone) == 0 {
			continue
		} else if output.KeepsRows {
			effect = fmt.Sprintf("removing %s would drop those values from the %s", strings.Join(gone, ", "), rows)
		}
		if err := checkLoss(object, kept, effect, gate); err != nil {
			return err
		}
	}
	return nil
}

func droppedFields(output Output, object *lake.Table) []string {
	return slices.DeleteFunc(object.Schema.VisibleNames(), func(name string) bool { return output.Table.Index(name) >= 0 || schema.IsSystemName(name) })
}

func checkLoss(object *lake.Table, rows int64, effect string, gate hold.Gate) error {
	change := hold.Identify(object.UUID, object.Version, effect)
	return gate.Check(&hold.Hold{Code: hold.ValuesDropped, Rows: rows, Effect: effect, Remedy: "undo the edit", Change: change})
}
