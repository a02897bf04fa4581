package delta

import (
	"slices"
	"strings"

	sets "github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
)

// The walks here find places in an ordering by its index alone. They compare sort keys, and compute no value.

func splitKeys(order []plan.SortKey) (columns []*plan.Column, directions []sets.Direction) {
	for _, key := range order {
		columns, directions = append(columns, key.Col), append(directions, sets.Direction{Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	return columns, directions
}

// inMemory is some rows as a set.
type inMemory struct {
	*sets.Set
	columns []*plan.Column
}

func (r *run) inMemory(rows plan.Node) inMemory {
	columns := rows.Columns()
	if len(columns) == 0 {
		return inMemory{&sets.Set{Rows: int(r.count(rows))}, nil}
	}
	var parts []*sets.Set
	if r.err == nil {
		r.err = r.env.Session.EachBatch(r.ctx, rows, func(batch column.Batch) error {
			parts = append(parts, sets.Of(batch))
			return nil
		})
	}
	return inMemory{sets.Union(plan.TypesOf(columns), parts...), columns}
}

// keys gives each row's sort key.
func (m inMemory) keys(order []plan.SortKey) []string {
	columns, directions := splitKeys(order)
	places := make([]int, len(columns))
	for i, column := range columns {
		places[i] = slices.Index(m.columns, column)
	}
	return m.Select(places).SortKeys(directions)
}

// sortedKeys gives the keys of rows in order, each as often as it occurs.
func (r *run) sortedKeys(rows plan.Node, order []plan.SortKey) []string {
	columns, _ := splitKeys(order)
	keys := r.inMemory(plan.Select(rows, columns...)).keys(order)
	slices.Sort(keys)
	return keys
}

func (v *ordered) groupKeys(rows plan.Node) []string {
	return slices.Compact(v.run.sortedKeys(rows, plan.Ascending(v.group...)))
}

// walker is opened once for a run, whose end reports its failure.
func (v *ordered) walker() *lake.Walker {
	r := v.run
	if r.walkers[v.ordering] == nil {
		walker := &lake.Walker{}
		if r.err == nil && v.base != nil {
			opened, err := v.base.Walker(r.ctx, v.index())
			if r.fail(err); err == nil {
				walker = opened
			}
		}
		r.walkers[v.ordering] = walker
	}
	return r.walkers[v.ordering]
}

// mostWalked is how many rows are worth fetching one by one. Past it, reading their groups whole is quicker.
func (v *ordered) mostWalked() int {
	const share, most = 24, 1 << 18
	return int(max(v.run.env.Groups.OrDefault().Walked, min(v.base.Rows/share, most)))
}

// at fetches counted rows.
func (v *ordered) at(places []lake.Place) plan.Node {
	if len(places) == 0 {
		return plan.Empty(v.source.Columns())
	}
	s := v.run.state(v.state)
	return s.fetch(func() (plan.Node, int64, error) { return s.table.At(s.run.ctx, s.run.env.Session, s.read, places) })
}

// lastRows yields the last row of each stored group that some rows are in.
func (v *ordered) lastRows(rows plan.Node) plan.Node {
	r := v.run
	groups := r.hold(plan.Distinct(rows, v.group...))
	if r.count(groups) > int64(v.mostWalked()) {
		groups = plan.JoinOn(plan.Semi, groups, r.state(v.state).scan(), v.group, v.group)
	}
	var places []lake.Place
	next := "" // the least stored key that is not below the last group tried
	for _, group := range v.groupKeys(groups) {
		if sets.Past(group) <= next {
			continue
		}
		next = sets.Past("")
		for key := range v.walker().Up(group, next) {
			next = key
			break
		}
		for _, place := range v.walker().Down(next, sets.Past(group)) {
			places = append(places, place)
			break
		}
	}
	return v.at(places)
}

// leading yields enough counted rows at the start of some stored groups that the first ones are among them, as they
// were and after a change, unless the reserve has run out.
func (v *ordered) leading(groups plan.Node, c change) (old, current plan.Node) {
	c = c.through(func(rows plan.Node) plan.Node {
		return v.run.hold(v.covered(plan.JoinOn(plan.Semi, rows, groups, v.group, v.group)))
	})
	leaving := v.run.sortedKeys(c.removed, v.sortKeys())
	var places []lake.Place
	for _, group := range v.groupKeys(groups) {
		kept, last := int64(0), ""
		for key, place := range v.walker().Up(group, sets.Past(group)) {
			if key != last && kept >= v.first {
				break
			}
			if _, leaves := slices.BinarySearch(leaving, key); !leaves && (key != last || !v.dense) {
				kept++
			}
			places, last = append(places, place), key
		}
	}
	old = v.at(places)
	return old, v.run.hold(v.after(old, c))
}

// between finds the rows of some groups whose first ordering value lies from low to high. ranges has the groups' columns
// and those two, where a null is no bound. It reports false if the rows are too many.
func (v *ordered) between(ranges plan.Node, low, high *plan.Column) (places []lake.Place, ok bool) {
	if ranges = v.run.hold(ranges); v.run.count(ranges) > int64(v.mostWalked()) {
		return nil, false
	}
	if v.order[0].Descending {
		low, high = high, low
	}
	rows, byGroup := v.run.inMemory(ranges), plan.Ascending(v.group...)
	keysAt := func(bound *plan.Column) []string {
		return rows.keys(append(slices.Clone(byGroup), plan.SortKey{Col: bound, Descending: v.order[0].Descending, NullsFirst: bound == low}))
	}
	froms, tos := keysAt(low), keysAt(high)
	spans := make([][2]string, rows.Rows)
	for i, group := range rows.keys(byGroup) {
		start, end := sets.Values(group)
		spans[i] = [2]string{max(froms[i], start), min(sets.Past(tos[i]), end)}
	}
	slices.SortFunc(spans, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
	done := ""
	for _, span := range spans {
		if span[1] <= done {
			continue
		}
		for _, place := range v.walker().Up(max(span[0], done), span[1]) {
			if places = append(places, place); len(places) > v.mostWalked() {
				return nil, false
			}
		}
		done = span[1]
	}
	return places, true
}

// spot is where some rows changed, and how many sets of unchanged peers to read past it.
type spot struct {
	group, key string
	ahead      int64
}

// spotsOf lists the spots of rows in order, each once.
func (v *ordered) spotsOf(rows inMemory, ahead int64) []spot {
	spots, groups := make([]spot, rows.Rows), rows.keys(plan.Ascending(v.group...))
	for i, key := range rows.keys(v.sortKeys()) {
		spots[i] = spot{groups[i], key, ahead}
	}
	slices.SortFunc(spots, func(a, b spot) int { return strings.Compare(a.key, b.key) })
	return slices.Compact(spots)
}

// stretch is the stored rows from a spot's key to a last key, which is past the group if it reaches the group's end.
type stretch struct {
	group, first, last string
	lastSpot           int
	peerSets           int64
}

// stretches finds the rows at and ahead of some spots, and before each stretch either that many sets of peers or, for
// oneRow, a single row. Stretches that meet are one. It reports false if the rows are too many.
func (v *ordered) stretches(spots []spot, behind int64) (all []stretch, places []lake.Place, ok bool) {
	for next := 0; next < len(spots); {
		from, floor := spots[next], spots[next].group
		if len(all) > 0 {
			floor = max(floor, all[len(all)-1].last)
		}
		before, meets := v.behind(floor, from.key, behind)
		if places = append(places, before...); !meets {
			all = append(all, stretch{group: from.group, first: from.key})
		}
		s, wanted, peers := &all[len(all)-1], int64(0), ""
		s.last = sets.Past(from.group)
		pass := func(key string) (changed bool) {
			for ; next < len(spots) && spots[next].key <= key; next++ {
				s.lastSpot, wanted, changed = next, max(wanted, spots[next].ahead), spots[next].key == key
			}
			return changed
		}
		for key, place := range v.walker().Up(from.key, s.last) {
			if key != peers && peers != "" && wanted <= 0 {
				s.last = peers
				break
			}
			if key != peers {
				if !pass(key) {
					wanted--
				}
				peers, s.peerSets = key, s.peerSets+1
			}
			if places = append(places, place); len(places) > v.mostWalked() {
				return nil, nil, false
			}
		}
		pass(s.last)
	}
	return all, places, len(places) <= v.mostWalked()
}

const oneRow = -1

// behind finds the rows before a key, and reports whether they reach those with the key floor.
func (v *ordered) behind(floor, key string, peerSets int64) (places []lake.Place, meets bool) {
	peers := ""
	for key, place := range v.walker().Down(floor, key) {
		switch {
		case key != peers && peerSets == 0 || len(places) > v.mostWalked():
			return places, false
		case key == floor:
			return places, true
		case peerSets == oneRow:
			return []lake.Place{place}, false
		case key != peers:
			peers, peerSets = key, peerSets-1
		}
		places = append(places, place)
	}
	return places, false
}
