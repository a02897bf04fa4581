package delta

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/lower"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

var _ step.Rereader = (*Program)(nil)

// Rereads implements step.Rereader.
func (p *Program) Rereads() []step.Reread { return p.rereads }

func (p *Program) note(reread step.Reread) *step.Reread {
	at := slices.IndexFunc(p.rereads, func(other step.Reread) bool { return reflect.DeepEqual(other, reread) })
	if at < 0 {
		at, p.rereads = len(p.rereads), append(p.rereads, reread)
	}
	return &p.rereads[at]
}

// inputsOf names the objects that a node's rows come from.
func inputsOf(n plan.Node) (names []schema.Name) {
	for _, scan := range plan.Scans(n) {
		if !slices.Contains(names, scan.Table.Name) {
			names = append(names, scan.Table.Name)
		}
	}
	return names
}

// scanned names the objects and State tables that reading all of a node's rows scans, unless those rows must be few.
func (p *Program) scanned(root plan.Node) (names []schema.Name) {
	seen := map[plan.Node]bool{}
	var visit func(plan.Node)
	visit = func(n plan.Node) {
		_, limited := n.(*plan.Sort)
		filter, _ := n.(*plan.Filter)
		if t := p.tops[filter]; seen[n] || limited || p.facts.IsUnique(n, nil) || t != nil && len(t.Window.Partition) == 0 {
			return
		}
		seen[n] = true
		if scan, ok := n.(*plan.Scan); ok && !slices.Contains(names, scan.Table.Name) {
			names = append(names, scan.Table.Name)
		} else if state := p.stored[n]; state != nil {
			names = append(names, state.table.Name)
			return
		}
		for _, input := range plan.Inputs(n) {
			visit(input)
		}
	}
	visit(root)
	return names
}

// noteRead notes that a change of some rows reads others: whole, or by their groups.
func (p *Program) noteRead(changed, read plan.Node, groups []*plan.Column, cause, advice string) *step.Reread {
	reread := step.Reread{After: inputsOf(changed), Reads: p.scanned(read), Whole: len(groups) == 0, Cause: cause, Advice: advice}
	if len(reread.After) == 0 || len(reread.Reads) == 0 {
		return nil
	}
	what := "all the rows from " + objectList(inputsOf(read))
	if !reread.Whole {
		what = "all the rows of each touched " + strings.Join(columnNames(groups), ", ")
	}
	reread.Effect = fmt.Sprintf("a change in %s reads %s again", objectList(reread.After), what)
	return p.note(reread)
}

func objectList(names []schema.Name) string {
	var objects []string
	for _, name := range names {
		objects = append(objects, name.Object)
	}
	return strings.Join(objects, " or ")
}

func columnNames(columns []*plan.Column) (names []string) {
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}

func (p *Program) noteAggregate(n *plan.Aggregate) {
	measure := n.Measures[slices.IndexFunc(n.Measures, func(m plan.Measure) bool { return !isAdjustable(m) })]
	if measure.Func == "only" || p.facts.IsUnique(n.Input, n.Groups) {
		return
	}
	cause, advice := strings.ToUpper(measure.Func)+" needs all its values", "keep such groups small, or compute it when querying"
	if measure.Func != "list" && measure.Func != "string_agg" {
		cause, advice = strings.ToUpper(measure.Func)+" of floats has no running total with `engine: spark`", "cast them to numbers, or remove that setting"
	}
	if reread := p.noteRead(n.Input, n.Input, n.Groups, cause, advice); reread != nil {
		reread.Groups = p.stored[n].table.Name
	}
}

func (p *Program) noteWindow(n *plan.Window) {
	cause := "a window has no order"
	if names := lower.Unbounded(n); len(names) > 0 {
		cause = strings.Join(names, " or ") + " looks over its whole partition as it is used here"
	}
	p.noteRead(n.Input, n.Input, n.Partition, cause,
		"partition more finely, use a bounded frame, or compute it when querying")
}

// noteJoin leaves out a side that only says yes or no, since that seldom changes.
func (p *Program) noteJoin(s joinSide) {
	other := s.other().node()
	seldom := !slices.ContainsFunc(other.Columns(), func(column *plan.Column) bool { return column.T.Kind != schema.KindBoolean })
	if len(s.join.Keys) > 0 || p.bands[s] != nil || seldom && p.facts.IsUnique(other, nil) || s.join.Kind.IsTest() && (s.right || s.join.On == nil) {
		return
	}
	if p.facts.IsUnique(other, nil) {
		p.noteRead(other, s.node(), nil, "every row uses one overall value", "only compare a column with that value, or bring it in when querying")
	} else {
		p.noteRead(other, s.node(), nil, "a join has no equality", "add one, or compare a column of each side with < or >")
	}
}

// noteClock is for a use of the time that no range of one column bounds. rebuild says why, if it rebuilds the step.
func (p *Program) noteClock(n plan.Node, clock *plan.Clock, rebuild string) {
	when := "each run"
	if clock.T.Kind == schema.KindDate {
		when = "the first run of each day"
	}
	input := plan.Inputs(n)[0]
	reread := step.Reread{
		Reads: p.scanned(input), Whole: true, Cause: "a condition on the current time is not a plain comparison",
		Effect: fmt.Sprintf("%s reads all the rows from %s again", when, objectList(inputsOf(input))),
		Advice: "compare one date or datetime column with it",
	}
	if rebuild != "" {
		reread.Cause, reread.Effect = rebuild, when+" rebuilds the step, and may rewrite every row"
		reread.Advice = "compute it when querying, or use `write: history` to record when rows changed"
	}
	if len(reread.Reads) > 0 {
		p.note(reread)
	}
}
