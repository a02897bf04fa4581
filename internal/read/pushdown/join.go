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

// matchesIn follows the right columns of some keys down to scans, through nodes whose other rows do not depend on
// those that are left out.
func matchesIn(n plan.Node, on []plan.JoinKey, leader plan.Node, readers map[plan.Node]int) (matches []match) {
	if len(on) == 0 || readers[n] > 1 {
		return nil
	}
	into := func(input plan.Node, columns []*plan.Column, values []plan.Expr) {
		var passed []plan.JoinKey
		for _, key := range on {
			if at := slices.Index(columns, key.Right); at >= 0 {
				if key.Right, _ = values[at].(*plan.Column); key.Right != nil {
					passed = append(passed, key)
				}
			}
		}
		matches = append(matches, matchesIn(input, passed, leader, readers)...)
	}
	through := func(input plan.Node, columns []*plan.Column) { into(input, columns, plan.Exprs(columns)) }
	switch n := n.(type) {
	case *plan.Scan:
		left, _ := (&plan.Join{Keys: on}).KeyColumns()
		return []match{{n, on, &plan.Project{Input: leader, Cols: plan.Fresh(left), Exprs: plan.Exprs(left)}}}
	case *plan.Filter:
		through(n.Input, n.Columns())
	case *plan.Project:
		into(n.Input, n.Cols, n.Exprs)
	case *plan.Aggregate:
		through(n.Input, n.Groups)
	case *plan.Window:
		through(n.Input, n.Partition)
	case *plan.Union:
		for _, input := range n.Inputs {
			into(input, n.Cols, plan.Exprs(input.Columns()))
		}
	case *plan.Join:
		if n.Kind != plan.Right && n.Kind != plan.Full {
			through(n.Left, n.Left.Columns())
		}
		if n.Kind == plan.Inner || n.Kind == plan.Right {
			through(n.Right, n.Right.Columns())
		}
	}
	return matches
}
