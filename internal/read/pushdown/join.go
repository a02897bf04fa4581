package pushdown

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// match is a scan of which a join needs only the rows that equal a row of keys.
type match struct {
	scan *plan.Scan
	// on has the scan's column for each of the keys', on the right.
	on   []plan.JoinKey
	keys plan.Node
}

func (m match) choice(values []schema.Row) choice {
	c := choice{}
	for _, key := range m.on {
		c.fields = append(c.fields, Fields(m.scan, []*plan.Column{key.Right})...)
	}
	c.rows = slices.DeleteFunc(values, func(row schema.Row) bool {
		for i, key := range m.on {
			if row[i] == nil && !key.NullsEqual {
				return true
			}
		}
		return false
	})
	return c
}

func nextMatch(root plan.Node, tried map[*plan.Scan]bool) (match, bool) {
	readers := plan.Readers(root)
	for _, n := range plan.Nodes(root) {
		join, joins := n.(*plan.Join)
		if !joins {
			continue
		}
		var matches []match
		if join.Kind != plan.Right && join.Kind != plan.Full && len(plan.Scans(join.Left)) == 0 {
			matches = matchesIn(join.Right, join.Keys, join.Left, readers)
		} else if slices.Contains([]plan.JoinKind{plan.Inner, plan.Semi, plan.Right}, join.Kind) && len(plan.Scans(join.Right)) == 0 {
			matches = matchesIn(join.Left, mirrored(join.Keys), join.Right, readers)
		}
		if at := slices.IndexFunc(matches, func(m match) bool { return !tried[m.scan] }); at >= 0 {
			return matches[at], true
		}
	}
	return match{}, false
}

func mirrored(keys []plan.JoinKey) (mirror []plan.JoinKey) {
	for _, key := range keys {
		mirror = append(mirror, plan.JoinKey{Left: key.Right, Right: key.Left, NullsEqual: key.NullsEqual})
	}
	return mirror
}

// matchesIn follows the right columns of some keys down to scans.
func matchesIn(n plan.Node, on []plan.JoinKey, leader plan.Node, readers map[plan.Node]int) (matches []match) {
	if len(on) == 0 || readers[n] > 1 {
		return nil
	}
	if scan, stored := n.(*plan.Scan); stored {
		left, _ := (&plan.Join{Keys: on}).KeyColumns()
		return []match{{scan, on, &plan.Project{Input: leader, Cols: plan.Fresh(left), Exprs: plan.Exprs(left)}}}
	}
	for _, input := range plan.Inputs(n) {
		var passed []plan.JoinKey
		for _, key := range on {
			if key.Right = Through(n, input, key.Right); key.Right != nil {
				passed = append(passed, key)
			}
		}
		matches = append(matches, matchesIn(input, passed, leader, readers)...)
	}
	return matches
}

// Through gives the input's column that a node's column passes on, if the node's rows with one value in it
// depend on no row of that input with another. Otherwise it is nil.
func Through(n, input plan.Node, column *plan.Column) *plan.Column {
	position, allowed := slices.Index(n.Columns(), column), input.Columns()
	if position < 0 {
		return nil
	}
	switch n := n.(type) {
	case *plan.Filter, *plan.Unnest:
	case *plan.Project:
		column, _ = n.Exprs[position].(*plan.Column)
	case *plan.Union:
		column = input.Columns()[position]
	case *plan.Aggregate:
		allowed = n.Groups
	case *plan.Window:
		allowed = n.Partition
	case *plan.Join:
		padsLeft, padsRight := n.Kind == plan.Right || n.Kind == plan.Full, n.Kind != plan.Inner && n.Kind != plan.Right
		if input == n.Left && padsLeft || input == n.Right && padsRight {
			return nil
		}
	default:
		return nil
	}
	if !slices.Contains(allowed, column) {
		return nil
	}
	return column
}
