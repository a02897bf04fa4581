package delta

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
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

// Kept narrows an output's stored rows, which start with a column for each field, to those that its inputs no longer give.
func (p *Program) Kept(ctx context.Context, view *lake.View, s engine.Session, object schema.Name, rows plan.Node) (plan.Node, error) {
	output := p.outputs[slices.IndexFunc(p.outputs, func(o Output) bool { return o.Table.Name.ID() == object.ID() })]
	if output.History {
		return plan.Where(rows, plan.NotNull(plan.Find(rows, ValidTo))), nil
	}
	result, err := view.Table(p.resultTable(output).Name).Scan(ctx, s, lake.Read{Fields: output.Table.Key})
	if err != nil {
		return nil, err
	}
	return plan.JoinOn(plan.Anti, rows, result, plan.FindAll(rows, output.Table.Key), result.Columns()), nil
}

// OutlastsRebuild reports whether a State table says something that a rebuild cannot work out again, and of which object.
func OutlastsRebuild(state schema.Name) (object schema.Name, outlasts bool) {
	kind := path.Base(path.Dir(state.Object))
	return schema.ParseName(path.Base(state.Object)), kind == "result" || kind == "history"
}
