// Package pushdown points a plan at the rows that a view holds. All that is read on demand passes here:
// a selective equality is answered by an index, and so is a join with rows that were found in that way.
package pushdown

import (
	"context"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
)

type reader struct {
	ctx     context.Context
	view    *lake.View
	session engine.Session
	// counted is how many of a scan's last columns are only counted.
	counted map[*plan.Scan]int
	// known has what the scan's own filter demands.
	known map[*plan.Scan][]choice
}

// Read gives the plan with stored rows in place of its scans. Its filters should have been pushed down.
func Read(ctx context.Context, view *lake.View, session engine.Session, root plan.Node) (_ plan.Node, err error) {
	r := &reader{ctx, view, session, map[*plan.Scan]int{}, map[*plan.Scan][]choice{}}
	if root, err = r.keepCounts(root); err != nil {
		return nil, err
	}
	if root, err = r.seekFiltered(root); err != nil {
		return nil, err
	}
	if root, err = r.seekJoined(root); err != nil {
		return nil, err
	}
	return plan.Transform(root, func(n plan.Node) (plan.Node, error) {
		scan, stored := n.(*plan.Scan)
		if !stored {
			return n, nil
		}
		rows, err := view.Table(scan.Table.Name).Scan(ctx, session, r.readOf(scan))
		if err != nil {
			return nil, err
		}
		return plan.As(rows, scan.Cols), nil
	})
}

func (r *reader) readOf(scan *plan.Scan) lake.Read {
	return lake.Read{Fields: scan.Fields, Counted: r.counted[scan]}
}

// With is a plan with some rows in place of a scan.
func With(root plan.Node, scan *plan.Scan, rows plan.Node) plan.Node {
	return plan.MapAll([]plan.Node{root}, func(n plan.Node) plan.Node {
		if n == plan.Node(scan) {
			return plan.As(rows, scan.Cols)
		}
		return n
	})[0]
}

// seekFiltered finds by index the rows of each scan whose filter allows only a few values of a field.
func (r *reader) seekFiltered(root plan.Node) (plan.Node, error) {
	readers := plan.Readers(root)
	for _, n := range plan.Nodes(root) {
		filter, filters := n.(*plan.Filter)
		if !filters {
			continue
		}
		scan, stored := filter.Input.(*plan.Scan)
		if !stored || readers[scan] > 1 {
			continue
		}
		choices, err := r.choicesOf(scan, filter.Where)
		if err != nil {
			return nil, err
		}
		r.known[scan] = choices
		rows, err := r.seek(scan, choices)
		if err != nil {
			return nil, err
		} else if rows != nil {
			root = With(root, scan, rows)
		}
	}
	return root, nil
}

// seekJoined finds by index the matches of each side of a join that reads no object any more.
func (r *reader) seekJoined(root plan.Node) (plan.Node, error) {
	tried := map[*plan.Scan]bool{}
	for {
		m, found := nextMatch(root, tried)
		if !found {
			return root, nil
		}
		tried[m.scan] = true
		values, err := r.session.Collect(r.ctx, plan.Take(plan.Distinct(m.keys, m.keys.Columns()...), mostValues+1))
		if err != nil {
			return nil, err
		} else if len(values) > mostValues {
			continue
		}
		rows, err := r.seek(m.scan, append([]choice{m.choice(values)}, r.known[m.scan]...))
		if err != nil {
			return nil, err
		} else if rows != nil {
			root = With(root, m.scan, rows)
		}
	}
}

// Fields lists the fields of some of a scan's columns.
func Fields(scan *plan.Scan, columns []*plan.Column) (fields []string) {
	for _, column := range columns {
		fields = append(fields, scan.Fields[slices.Index(scan.Cols, column)])
	}
	return fields
}
