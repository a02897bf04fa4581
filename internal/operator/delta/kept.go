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
		if object == nil || result == nil || object.Rows <= result.Rows {
			continue
		}
		kept := object.Rows - result.Rows
		rows := fmt.Sprintf("%s that %s keeps after they left its query's result", render.Counted(kept, "row"), output.Table.Name)
		gone := slices.DeleteFunc(object.Schema.VisibleNames(), func(name string) bool { return output.Table.Index(name) >= 0 || schema.IsSystemName(name) })
		effect := "`write: replace` would delete the " + rows
		if output.KeepsRows && len(gone) == 0 {
			continue
		} else if output.KeepsRows {
			effect = fmt.Sprintf("removing %s would drop those values from the %s", strings.Join(gone, ", "), rows)
		}
		change := hold.Identify(object.UUID, object.Version, effect)
		if err := gate.Check(&hold.Hold{Code: hold.ValuesDropped, Rows: kept, Effect: effect, Remedy: "undo the edit", Change: change}); err != nil {
			return err
		}
	}
	return nil
}
