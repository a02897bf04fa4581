// Package delta keeps the results of plans current, at a cost that follows the change.
//
// Two things are defined on every node: its change, as rows added and rows removed, and its current rows for a
// selection of values, which is pushed down to index lookups. Old rows are never read from old snapshots: they are
// the current ones with the change undone. Aggregates, limits and hierarchies keep their results in State tables, and
// an operator that looks at a row's neighbours keeps its large groups in an ordering.
package delta

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/tarndata/tarn/internal/compile/lower"
	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// Output is one object that a program writes.
type Output struct {
	Table *schema.Table
	Rows  plan.Node // one column per field
	// KeepsRows leaves a row in the object when it leaves the result.
	KeepsRows bool
	// History keeps each state of a row. The table's key then ends in ValidFrom.
	History bool
	// Blame, if set, says which definitions gave rows that share a key.
	Blame func(rows []schema.Row) string
}

// Program maintains the outputs of one step. It implements step.Operator.
type Program struct {
	id      string
	outputs []Output
	written []Output // as they were given
	// reference holds the outputs' plans as they were before lowering, for Verify.
	reference []plan.Node
	facts     *plan.Facts

	stored map[plan.Node]*state
	states []*state
	// maintained lists the nodes whose change updates a State table, each after its inputs.
	maintained []plan.Node
	orderings  map[plan.Node][]*ordering
	ranked     map[*plan.Aggregate][]*ranked
	windows    map[*plan.Window]*window
	tops       map[*plan.Filter]*top
	bands      map[joinSide]*band
	rereads    []step.Reread
	// matches yields what decides, for one side of an outer join or the right of a test, whether a key matches.
	matches map[joinSide]plan.Node
	// arranged holds a counted copy of each node that is selected by a value which no index can find.
	arranged map[plan.Node]*plan.Aggregate
	// totals counts the input of each limit.
	totals map[*plan.Sort]plan.Node
	// bounds lists, for each filter or projection that reads the clock, where its moves can show.
	bounds map[plan.Node][]clockBound
	clocks []clockUse

	inputs   []*step.Input
	analyzed map[plan.Node]bool
	demanded map[string]bool
}

var _ step.Operator = (*Program)(nil)

// Prepare decides what a step must store and index. The id starts the names of its State tables.
func Prepare(id string, outputs ...Output) *Program { return prepare(id, outputs, true) }

// ForCluster is the same program without what only the embedded engine can compute.
func (p *Program) ForCluster() *Program { return prepare(p.id, p.written, false) }

func prepare(id string, outputs []Output, exactFloats bool) *Program {
	p := &Program{
		id: id, written: outputs, outputs: slices.Clone(outputs), facts: plan.NewFacts(),
		stored: map[plan.Node]*state{}, matches: map[joinSide]plan.Node{}, arranged: map[plan.Node]*plan.Aggregate{},
		orderings: map[plan.Node][]*ordering{}, ranked: map[*plan.Aggregate][]*ranked{}, windows: map[*plan.Window]*window{},
		tops: map[*plan.Filter]*top{}, bands: map[joinSide]*band{},
		totals: map[*plan.Sort]plan.Node{}, bounds: map[plan.Node][]clockBound{},
		analyzed: map[plan.Node]bool{}, demanded: map[string]bool{},
	}
	if p.reference = optimize.Plans(p.roots()...); exactFloats {
		p.reference = optimize.ExactFloats(p.reference...)
	}
	for i, root := range lower.Plans(p.reference...) {
		p.outputs[i].Rows = root
		p.analyze(root)
	}
	return p
}

func (p *Program) roots() []plan.Node {
	roots := make([]plan.Node, len(p.outputs))
	for i, output := range p.outputs {
		roots[i] = output.Rows
	}
	return roots
}

// analyze notes what the change of each node will need.
func (p *Program) analyze(n plan.Node) {
	if p.analyzed[n] {
		return
	}
	p.analyzed[n] = true
	if filter, ok := n.(*plan.Filter); ok && p.analyzeTop(filter) {
		return
	}
	for _, input := range plan.Inputs(n) {
		p.analyze(input)
	}
	switch n := n.(type) {
	case *plan.Scan:
		input := p.input(n.Table)
		input.Fields = slices.Compact(slices.Sorted(slices.Values(append(input.Fields, n.Fields...))))
	case *plan.Join:
		p.analyzeJoin(n)
	case *plan.Aggregate:
		p.analyzeAggregate(n)
	case *plan.Window:
		p.analyzeWindow(n)
	case *plan.Sort:
		p.analyzeLimit(n)
	case *plan.Ancestors:
		p.analyzeAncestors(n)
	}
	p.analyzeClock(n)
}

func (p *Program) input(table *schema.Table) *step.Input {
	for _, input := range p.inputs {
		if input.Table.Name.ID() == table.Name.ID() {
			return input
		}
	}
	p.inputs = append(p.inputs, &step.Input{Table: table})
	return p.inputs[len(p.inputs)-1]
}

// Inputs implements step.Operator.
func (p *Program) Inputs() []step.Input {
	inputs := make([]step.Input, len(p.inputs))
	for i, input := range p.inputs {
		inputs[i] = *input
	}
	return inputs
}

// Outputs implements step.Operator.
func (p *Program) Outputs() []*schema.Table {
	tables := make([]*schema.Table, len(p.outputs))
	for i, output := range p.outputs {
		tables[i] = output.Table
	}
	return tables
}

// Plan is an output's shape, and the plan of its rows as it would run from scratch. Both are nil for another object.
func (p *Program) Plan(object schema.Name) (*schema.Table, plan.Node) {
	for i, output := range p.outputs {
		if output.Table.Name.ID() == object.ID() {
			return output.Table, p.reference[i]
		}
	}
	return nil, nil
}

// Keeps reports whether an output holds rows that its inputs no longer give.
func (p *Program) Keeps(object schema.Name) bool {
	return slices.ContainsFunc(p.outputs, func(o Output) bool { return o.Table.Name.ID() == object.ID() && (o.KeepsRows || o.History) })
}

// Fingerprint implements step.Operator. It covers the State tables, so a release that stores others rebuilds once.
func (p *Program) Fingerprint() string {
	parts := []any{plan.Fingerprint(p.roots()...)}
	for _, output := range p.outputs {
		parts = append(parts, output.Table, output.KeepsRows)
	}
	for _, s := range p.states {
		parts = append(parts, s.table)
	}
	encoded, _ := json.Marshal(parts) // plain data always encodes
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded))
}

func addIndex(indexes []lake.Index, table *schema.Table, fields []string, ordered bool) []lake.Index {
	if !ordered {
		if fields = lookupFields(table, fields); slices.Equal(fields, table.Key) {
			return indexes
		}
	}
	index := lake.Index{Fields: fields, Ordered: ordered}
	if slices.ContainsFunc(indexes, func(other lake.Index) bool { return reflect.DeepEqual(other, index) }) {
		return indexes
	}
	return append(indexes, index)
}

// lookupFields picks the index for a selection: the key if it is among the fields, else all of them in one order.
func lookupFields(table *schema.Table, fields []string) []string {
	if !slices.ContainsFunc(table.Key, func(part string) bool { return !slices.Contains(fields, part) }) {
		return table.Key
	}
	return slices.Sorted(slices.Values(fields))
}
