// Package delta keeps the results of plans current, at a cost that follows the change.
//
// Two things are defined on every node: its change, as rows added and rows removed, and its current rows for a
// selection of values, which is pushed down to index lookups. Old rows are never read from old snapshots: they are
// the current ones with the change undone. Aggregates, limits and hierarchies keep their results in State tables.
package delta

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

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
	// Blame, if set, says which definitions gave rows that share a key.
	Blame func(rows []schema.Row) string
}

// Program maintains the outputs of one step. It implements step.Operator.
type Program struct {
	id      string
	outputs []Output
	// reference holds the outputs' plans as they were before lowering, for Verify.
	reference []plan.Node
	facts     *plan.Facts

	stored      map[plan.Node]*state
	storedOrder []plan.Node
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
func Prepare(id string, outputs ...Output) *Program {
	p := &Program{
		id: id, outputs: slices.Clone(outputs), facts: plan.NewFacts(),
		stored: map[plan.Node]*state{}, matches: map[joinSide]plan.Node{}, arranged: map[plan.Node]*plan.Aggregate{},
		totals: map[*plan.Sort]plan.Node{}, bounds: map[plan.Node][]clockBound{},
		analyzed: map[plan.Node]bool{}, demanded: map[string]bool{},
	}
	p.reference = optimize.Plans(p.roots()...)
	for i, root := range optimize.Prune(lower(p.reference...)...) {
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
		if !p.facts.IsUnique(n.Input, n.Partition) {
			p.demand(n.Input, n.Partition, false)
		}
	case *plan.Sort:
		p.analyzeLimit(n)
	case *plan.Ancestors:
		p.analyzeAncestors(n)
	}
	p.analyzeClock(n)
}

// derive prepares a plan that the maintainer itself builds over analyzed nodes.
func (p *Program) derive(n *plan.Aggregate) plan.Node {
	lowered := lowerAggregate(n)
	p.analyze(lowered)
	return lowered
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

// Fingerprint implements step.Operator. It covers the State tables, so a release that stores others rebuilds once.
func (p *Program) Fingerprint() string {
	parts := []any{plan.Fingerprint(p.roots()...)}
	for _, output := range p.outputs {
		parts = append(parts, output.Table, output.KeepsRows)
	}
	for _, n := range p.storedOrder {
		parts = append(parts, p.stored[n].table)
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
	if slices.ContainsFunc(indexes, func(other lake.Index) bool { return other.Ordered == ordered && slices.Equal(other.Fields, fields) }) {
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
