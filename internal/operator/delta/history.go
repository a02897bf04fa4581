package delta

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// An output with History keeps every state of each row. Its plan gives the present rows, with null for both times, and
// the object's open rows, those with no ValidTo, equal them.

// The fields that say when a row of a history held: from the one up to, but not at, the other.
const (
	ValidFrom = "valid_from"
	ValidTo   = "valid_to"
)

// clockTable has one row, with the time of a history's last change. It also marks the object as a history.
func (p *Program) clockTable(output Output) *schema.Table {
	name := schema.Name{Layer: schema.State, Object: p.id + "/history/" + output.Table.Name.ID()}
	return &schema.Table{Name: name, Fields: []schema.Field{{Name: "at", Type: schema.Datetime}}}
}

// historyTime is the run's time, or that of the last change if the clock was set back, so that states never overlap.
func (r *run) historyTime(output Output) plan.Expr {
	table, now := r.clockTable(output), schema.InstantOf(r.env.Now)
	base, old := r.everythingStored(table.Name)
	if base != nil {
		old = r.hold(old)
		for _, row := range r.collect(old) {
			now = max(now, row[0].(schema.Instant))
		}
	}
	r.stage(lake.Write{Base: base, Schema: table, Old: old, New: &plan.Values{Cols: plan.ColumnsFor(table.Fields), Rows: []schema.Row{{now}}}})
	return &plan.Literal{Value: now, T: schema.Datetime}
}

// openKey names the fields that find a row's open state.
func openKey(table *schema.Table) []string {
	return append(slices.Clone(table.Key[:len(table.Key)-1]), ValidTo)
}

// advanceHistory closes the open rows that a change replaces or removes, and opens those that it adds.
func (r *run) advanceHistory(output Output, c change) {
	table, base := output.Table, r.env.View.Table(output.Table.Name)
	if r.newSource(table.Name, base, nil, nil); r.err != nil {
		return
	}
	stored := r.storedRows(base)
	key, storedKey := columnsOf(table, openKey(table), c.added.Columns()), columnsOf(table, openKey(table), stored.columns)
	open := r.hold(stored.find(r.selectionOf(c.touched(), key, storedKey)))
	staying := plan.Select(plan.JoinOn(plan.Anti, open, c.removed, storedKey, key), stored.columns[:len(table.Fields)]...)
	current := r.hold(plan.UnionAll(c.added, withField(table, staying, ValidFrom, plan.Null(schema.Datetime))))
	r.checkKey(output, current)
	ended, written := r.nextStates(output, open, current)
	r.stageOutput(base, table, ended, written)
}

// rebuildHistory keeps all past states, in the table's present shape. An object that was no history has none.
func (r *run) rebuildHistory(output Output, current plan.Node) {
	table := output.Table
	base, old := r.everythingStored(table.Name)
	past := plan.Empty(plan.ColumnsFor(table.Fields))
	if base != nil && base.Schema.Index(ValidFrom) >= 0 && base.Schema.Index(ValidTo) >= 0 && r.err == nil {
		past = reshaped(old, table)
	}
	ended, written := r.nextStates(output, plan.Where(past, plan.IsNull(plan.Find(past, ValidTo))), current)
	all := r.hold(plan.UnionAll(plan.JoinOn(plan.Anti, past, ended, past.Columns(), past.Columns()), written))
	r.checkKey(output, all)
	r.stageOutput(base, table, old, all, lake.Index{Fields: openKey(table)})
}

// nextStates yields the open rows that are not among the current ones, and the rows to write in their place.
// A state that began at this same time never held, and leaves no row.
func (r *run) nextStates(output Output, open, current plan.Node) (ended, written plan.Node) {
	table, now := output.Table, r.historyTime(output)
	values := func(rows plan.Node) (columns []*plan.Column) {
		for i, field := range table.Fields {
			if field.Name != ValidFrom && !field.System {
				columns = append(columns, rows.Columns()[i])
			}
		}
		return columns
	}
	ended = r.hold(plan.JoinOn(plan.Anti, open, current, values(open), values(current)))
	fields := ended.Columns()[:len(table.Fields)]
	closed := plan.Where(plan.Select(ended, fields...), plan.Compare("<", fields[table.Index(ValidFrom)], now))
	begun := plan.JoinOn(plan.Anti, current, open, values(current), values(open))
	return ended, plan.UnionAll(withField(table, closed, ValidTo, now), withField(table, begun, ValidFrom, now))
}

// withField gives rows that have a column for each field another value in one, and the joined key that follows.
func withField(table *schema.Table, rows plan.Node, name string, value plan.Expr) plan.Node {
	changed := &plan.Project{Input: rows, Cols: plan.ColumnsFor(table.Fields), Exprs: plan.Exprs(rows.Columns())}
	changed.Exprs[table.Index(name)] = value
	var key []plan.Expr
	for _, part := range table.Key {
		key = append(key, changed.Exprs[table.Index(part)])
	}
	changed.Exprs[table.Index(schema.JoinedKey)] = plan.Key(key...)
	return changed
}

// checkHistoryEdit shows the gate an edit that loses past states, which cannot be computed again.
func checkHistoryEdit(output Output, object *lake.Table, gate hold.Gate) error {
	effect := fmt.Sprintf("without `write: history`, %s would lose every past state among its %s", output.Table.Name, render.Counted(object.Rows, "row"))
	if gone := droppedFields(output, object); output.History && len(gone) == 0 {
		return nil
	} else if output.History {
		effect = fmt.Sprintf("removing %s would drop those values from every past state in %s", strings.Join(gone, ", "), output.Table.Name)
	}
	return checkLoss(object, object.Rows, effect, gate)
}
