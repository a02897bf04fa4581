package pipeline

import (
	"context"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/read/pushdown"
	"github.com/tarndata/tarn/internal/schema"
)

const (
	// wholeRows is the size of the largest object that a sample reads whole, and the most matches that it fetches.
	wholeRows = 50_000
	// sampleRows is how many rows are taken from a larger one.
	sampleRows = 2000
	// mostMatchings bounds the work on a graph in which many paths lead to one object.
	mostMatchings = 32
)

// Sampled is an object of which a preview read only some rows.
type Sampled struct {
	Object  string `json:"object"`
	Rows    int64  `json:"rows" doc:"Those that were used"`
	Of      int64  `json:"of"`
	Matched bool   `json:"matched,omitempty" doc:"They are the rows that match the other side of a join, rather than the first ones"`
}

// sampler cuts a plan down to a few rows of each large object. Two unrelated samples would hardly ever join, so one
// side of a join is sampled, and the other is read for that sample's keys. Filters apply before rows are counted off.
type sampler struct {
	view    *lake.View
	session engine.Session
	largest map[plan.Node]int64 // the rows of the largest object under each node
	done    map[plan.Node]plan.Node
	matched int
	used    []Sampled
}

// sampleOf gives an optimized plan over samples, and says which it took.
func sampleOf(ctx context.Context, view *lake.View, session engine.Session, root plan.Node) (plan.Node, []Sampled, error) {
	s := &sampler{view: view, session: session, largest: map[plan.Node]int64{}, done: map[plan.Node]plan.Node{}}
	for _, n := range plan.Nodes(root) {
		if scan, ok := n.(*plan.Scan); ok {
			s.largest[n] = view.Table(scan.Table.Name).Rows
		}
		for _, input := range plan.Inputs(n) {
			s.largest[n] = max(s.largest[n], s.largest[input])
		}
	}
	sampled, err := s.some(ctx, root)
	return sampled, s.used, err
}

func (s *sampler) isLarge(n plan.Node) bool { return s.largest[n] > wholeRows }

// scanUnder finds the scan that a node only filters and computes from.
func scanUnder(n plan.Node) *plan.Scan {
	switch n := n.(type) {
	case *plan.Scan:
		return n
	case *plan.Filter:
		return scanUnder(n.Input)
	case *plan.Project:
		return scanUnder(n.Input)
	}
	return nil
}

// some yields a part of a node's rows.
func (s *sampler) some(ctx context.Context, n plan.Node) (rows plan.Node, err error) {
	if !s.isLarge(n) {
		return n, nil
	}
	if rows = s.done[n]; rows != nil {
		return rows, nil
	}
	if scan := scanUnder(n); scan != nil {
		rows, err = s.first(ctx, n, scan, sampleRows)
	} else if join, ok := n.(*plan.Join); ok {
		fromRight := join.Kind == plan.Right || join.Kind == plan.Inner && s.largest[join.Right] > s.largest[join.Left]
		rows, err = s.join(ctx, join, fromRight, func(side plan.Node) (plan.Node, error) { return s.some(ctx, side) })
	} else {
		rows, err = withEachInput(n, func(input plan.Node) (plan.Node, error) { return s.some(ctx, input) })
	}
	s.done[n] = rows
	return rows, err
}

func withEachInput(n plan.Node, replace func(plan.Node) (plan.Node, error)) (_ plan.Node, err error) {
	inputs := slices.Clone(plan.Inputs(n))
	for i, input := range inputs {
		if inputs[i], err = replace(input); err != nil {
			return nil, err
		}
	}
	return plan.WithInputs(n, inputs...), nil
}

// first holds a node's first rows. They pass through this process, because only then does the engine keep their
// order, and so give every node of a graph the same sample.
func (s *sampler) first(ctx context.Context, n plan.Node, scan *plan.Scan, most int64) (plan.Node, error) {
	columns := n.Columns()
	if len(columns) == 0 {
		n, _ = plan.Extend(n, "present", plan.Bool(true))
	}
	rows, err := s.firstRows(ctx, n, scan, most)
	if err != nil {
		return nil, err
	}
	held, err := s.session.Load(ctx, n.Columns(), func(add func(schema.Row) error) error {
		for _, row := range rows {
			if err := add(row); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if held.Rows == most { // fewer are all that there are
		s.note(scan, held.Rows, false)
	}
	return plan.Select(held, columns...), nil
}

// firstRows tries the head of the object before a scan, which must first check all its files.
func (s *sampler) firstRows(ctx context.Context, n plan.Node, scan *plan.Scan, most int64) ([]schema.Row, error) {
	if len(scan.Fields) > 0 {
		size := most
		if slices.ContainsFunc(plan.Nodes(n), func(part plan.Node) bool { _, filters := part.(*plan.Filter); return filters }) {
			size *= 10
		}
		head, err := s.view.Table(scan.Table.Name).Slice(ctx, s.session, scan.Fields, 0, size)
		if err != nil {
			return nil, err
		}
		if rows, err := s.session.Collect(ctx, plan.Take(pushdown.With(n, scan, head), most)); err != nil || int64(len(rows)) == most {
			return rows, err
		}
	}
	stored, err := pushdown.Read(ctx, s.view, s.session, plan.Take(n, most))
	if err != nil {
		return nil, err
	}
	return s.session.Collect(ctx, stored)
}

func (s *sampler) note(scan *plan.Scan, rows int64, matched bool) {
	if used := (Sampled{scan.Table.Name.String(), rows, s.largest[scan], matched}); !slices.Contains(s.used, used) {
		s.used = append(s.used, used)
	}
}

func (s *sampler) hold(ctx context.Context, n plan.Node) (*plan.Temp, error) {
	stored, err := pushdown.Read(ctx, s.view, s.session, n)
	if err != nil {
		return nil, err
	}
	return s.session.Materialize(ctx, stored)
}

// join narrows one side as told, and the other to its matches.
func (s *sampler) join(ctx context.Context, j *plan.Join, fromRight bool, narrow func(plan.Node) (plan.Node, error)) (plan.Node, error) {
	leader, follower := j.Left, j.Right
	leaderKeys, followerKeys := j.KeyColumns()
	if fromRight {
		leader, follower, leaderKeys, followerKeys = follower, leader, followerKeys, leaderKeys
	}
	leader, err := narrow(leader)
	switch {
	case err != nil:
	case s.isLarge(follower) && len(j.Keys) > 0:
		if leader, err = s.hold(ctx, leader); err == nil {
			follower, err = s.matching(ctx, follower, followerKeys, keysOf(leader, leaderKeys))
		}
	default:
		follower, err = s.some(ctx, follower)
	}
	if err != nil {
		return nil, err
	}
	if fromRight {
		return plan.WithInputs(j, follower, leader), nil
	}
	return plan.WithInputs(j, leader, follower), nil
}

func keysOf(rows plan.Node, columns []*plan.Column) plan.Node {
	return &plan.Project{Input: rows, Cols: plan.Fresh(columns), Exprs: plan.Exprs(columns)}
}

// matching yields the rows of a node whose columns equal a row of keys. Where that cannot be asked of an object, it
// yields a sample instead.
func (s *sampler) matching(ctx context.Context, n plan.Node, columns []*plan.Column, keys plan.Node) (plan.Node, error) {
	if !s.isLarge(n) || s.matched >= mostMatchings {
		return s.some(ctx, n)
	}
	if scan := scanUnder(n); scan != nil {
		return s.matchingStored(ctx, n, scan, columns, keys)
	}
	if join, ok := n.(*plan.Join); ok {
		fromLeft := join.Kind != plan.Right && plan.Covers(join.Left.Columns(), columns)
		fromRight := (join.Kind == plan.Inner || join.Kind == plan.Right) && plan.Covers(join.Right.Columns(), columns)
		if fromLeft || fromRight {
			return s.join(ctx, join, !fromLeft, func(side plan.Node) (plan.Node, error) { return s.matching(ctx, side, columns, keys) })
		}
	}
	if passed(n, plan.Inputs(n)[0], columns) == nil {
		return s.some(ctx, n)
	}
	return withEachInput(n, func(input plan.Node) (plan.Node, error) {
		return s.matching(ctx, input, passed(n, input, columns), keys)
	})
}

// passed is pushdown.Through for several columns, or nil if one does not pass.
func passed(n, input plan.Node, columns []*plan.Column) (sources []*plan.Column) {
	for _, column := range columns {
		source := pushdown.Through(n, input, column)
		if source == nil {
			return nil
		}
		sources = append(sources, source)
	}
	return sources
}

// matchingStored uses the key's index if it can, and otherwise scans: a preview builds no index.
func (s *sampler) matchingStored(ctx context.Context, n plan.Node, scan *plan.Scan, columns []*plan.Column, keys plan.Node) (plan.Node, error) {
	s.matched++
	if by := storedFields(n, scan, columns); slices.Equal(by, scan.Table.Key) {
		found, _, err := s.view.Table(scan.Table.Name).Lookup(ctx, s.session, lake.Read{Fields: scan.Fields}, by, keys)
		if err != nil {
			return nil, err
		}
		n = pushdown.With(n, scan, found)
	}
	held, err := s.hold(ctx, plan.Take(plan.JoinOn(plan.Semi, n, keys, columns, keys.Columns()), wholeRows))
	if err != nil {
		return nil, err
	}
	s.note(scan, held.Rows, true)
	return held, nil
}

// storedFields names the scan's fields that the columns pass on unchanged, or is nil.
func storedFields(n plan.Node, scan *plan.Scan, columns []*plan.Column) []string {
	for ; n != plan.Node(scan); n = plan.Inputs(n)[0] {
		columns = passed(n, plan.Inputs(n)[0], columns)
	}
	return pushdown.Fields(scan, columns)
}
