package move

import (
	"slices"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// pairs are the numbers of rows that go together.
type pairs struct{ left, right []int32 }

func (p *pairs) add(left, right int32) {
	p.left, p.right = append(p.left, left), append(p.right, right)
}

func (m mover) join(n *plan.Join, left, right rows) *change.Set {
	found := m.equalKeys(n, left, right)
	if found != nil && n.On != nil {
		found = found.where(n.On, left, right)
	}
	if found == nil {
		return nil
	}
	switch n.Kind {
	case plan.Semi:
		return left.Where(among(found.left, left.Rows, true))
	case plan.Anti:
		return left.Where(among(found.left, left.Rows, false))
	case plan.Mark:
		return left.With(schema.Boolean, among(found.left, left.Rows, true))
	case plan.Inner, plan.Left, plan.Right, plan.Full:
	}
	leftAlone, rightAlone := among(found.left, left.Rows, false), among(found.right, right.Rows, false)
	for row, alone := range leftAlone {
		if alone == change.True && (n.Kind == plan.Left || n.Kind == plan.Full) {
			found.add(int32(row), change.NoRow)
		}
	}
	for row, alone := range rightAlone {
		if alone == change.True && (n.Kind == plan.Right || n.Kind == plan.Full) {
			found.add(change.NoRow, int32(row))
		}
	}
	return left.Pick(found.left).Beside(right.Pick(found.right))
}

// equalKeys pairs the rows whose keys are equal. One pair for each left row will do if only that row is tested.
func (m mover) equalKeys(n *plan.Join, left, right rows) *pairs {
	leftColumns, rightColumns := n.KeyColumns()
	types := plan.TypesOf(leftColumns)
	leftKeys, rightKeys := left.project(plan.Exprs(leftColumns), types), right.project(plan.Exprs(rightColumns), types)
	if leftKeys == nil || rightKeys == nil {
		return nil
	}
	groups := rightKeys.Group()
	members, matches := groups.Members(), groups.Find(leftKeys)
	for i, key := range n.Keys {
		for row, cell := range leftKeys.Columns[i] {
			if cell == change.Null && !key.NullsEqual {
				matches[row] = change.NoRow
			}
		}
	}
	found := &pairs{}
	for row, group := range matches {
		if group == change.NoRow {
			continue
		}
		partners := members[group]
		if n.Kind.IsTest() && n.On == nil {
			partners = partners[:1]
		}
		if !m.holds(len(found.left)+len(partners), len(left.Types)+len(right.Types)) {
			return nil
		}
		for _, partner := range partners {
			found.add(int32(row), partner)
		}
	}
	return found
}

func (p *pairs) where(condition plan.Expr, left, right rows) *pairs {
	both := rows{left.Pick(p.left).Beside(right.Pick(p.right)), slices.Concat(left.columns, right.columns)}
	marks, ok := both.cells(condition, schema.Boolean)
	if !ok {
		return nil
	}
	kept := &pairs{}
	for i, mark := range marks {
		if mark == change.True {
			kept.add(p.left[i], p.right[i])
		}
	}
	return kept
}

// among marks each of a side's rows with whether it is, or is not, one of some.
func among(some []int32, rows int, is bool) []change.Cell {
	marks := slices.Repeat([]change.Cell{change.Bool(!is)}, rows)
	for _, row := range some {
		marks[row] = change.Bool(is)
	}
	return marks
}
