package match

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tarndata/tarn/internal/identity/cluster"
	"github.com/tarndata/tarn/internal/identity/learn"
	"github.com/tarndata/tarn/internal/identity/similar"
)

// Crowded reports whether more records have a key than its limit, counting those outside the index too.
type Crowded func(hash uint64) bool

// Links finds the links among the records. With a focus, it may leave out links that have no end in it.
// A model that has no threshold yet gets one, so the index must then hold all the records that it learned from.
func (x *Index) Links(crowded Crowded, focus []bool) []cluster.Link {
	var links []cluster.Link
	for r, index := range x.rules {
		for _, run := range runs(index.values) {
			if len(run) > 1 && !crowded(run[0].hash) && (focus == nil || slices.ContainsFunc(run, func(e entry) bool { return focus[e.record] })) {
				for _, other := range run[1:] {
					links = append(links, cluster.Link{A: run[0].record, B: other.record, Rule: int32(r), Score: 1, Value: other.hash})
				}
			}
		}
		if index.table != nil {
			links = append(links, x.learnedLinks(r, crowded, focus)...)
		} else if len(index.blocks) > 0 {
			links = append(links, x.fuzzyLinks(r, crowded, focus)...)
		}
	}
	return links
}

// Group puts the records into profiles. They must be in order of their keys, and make up whole components.
func (x *Index) Group(crowded Crowded) cluster.Grouping {
	var guard cluster.Guard
	if len(x.Guards) > 0 {
		guard = func(record int32) []string { return x.GuardValues(x.records[record]) }
	}
	return cluster.Group(len(x.records), x.Links(crowded, nil), guard)
}

func (x *Index) learnedLinks(r int, crowded Crowded, focus []bool) []cluster.Link {
	model, table := x.Models[r], x.rules[r].table
	threshold := cmp.Or(x.Rules[r].Threshold, model.Threshold)
	least := threshold
	if model.Threshold == 0 {
		least = min(cmp.Or(threshold, 1), learn.LowestThreshold)
	}
	scorer := model.Scorer(table)
	links := x.compareBlocks(r, crowded, focus, least, func() func(a, b int32) float64 { return scorer.Fork().Probability })
	if rule := &x.Rules[r]; rule.Cautious {
		var meter similar.Meter
		links = slices.DeleteFunc(links, func(link cluster.Link) bool { return rule.mayBeRelatives(&meter, x.records[link.A], x.records[link.B]) })
	}
	if model.Threshold == 0 {
		model.Threshold = model.ChooseThreshold(table, links)
		threshold = cmp.Or(threshold, model.Threshold)
	}
	return slices.DeleteFunc(links, func(link cluster.Link) bool { return link.Score < threshold })
}

func (x *Index) fuzzyLinks(r int, crowded Crowded, focus []bool) []cluster.Link {
	variants := make([][]variant, len(x.records))
	for _, run := range runs(x.rules[r].blocks) {
		for _, e := range run {
			if len(run) > 1 && variants[e.record] == nil && !crowded(e.hash) {
				variants[e.record] = x.usableVariants(r, e.record, crowded)
			}
		}
	}
	return x.compareBlocks(r, crowded, focus, 1, func() func(a, b int32) float64 {
		var meter similar.Meter
		return func(a, b int32) float64 {
			if v, _ := fuzzyMatch(&meter, &x.Rules[r], variants[a], variants[b]); v != nil {
				return 1
			}
			return 0
		}
	})
}

// usableVariants leaves out values that too many records share: they link nobody, however they are compared.
func (x *Index) usableVariants(r int, record int32, crowded Crowded) []variant {
	return slices.DeleteFunc(x.variants(&x.Rules[r], x.records[record]), func(v variant) bool { return crowded(valueKey(r, v)) })
}

// fuzzyMatch finds two variants that match without being equal. Equal ones are linked by their value.
func fuzzyMatch(meter *similar.Meter, rule *Rule, these, those []variant) (variant, variant) {
	for _, v := range these {
		for _, w := range those {
			matches := !slices.Equal(v, w)
			for i := 0; matches && i < len(v); i++ {
				matches = v[i] == w[i] || rule.Criteria[i].Fuzzy && meter.Fuzzy(v[i], w[i])
			}
			if matches {
				return v, w
			}
		}
	}
	return nil, nil
}

// compareBlocks scores once each pair that shares a block, and links those that reach the least score.
func (x *Index) compareBlocks(r int, crowded Crowded, focus []bool, least float64, newScore func() func(a, b int32) float64) []cluster.Link {
	entries := x.rules[r].blocks
	places, starts := placesByRecord(entries, len(x.records), crowded)
	var (
		lock  sync.Mutex
		links []cluster.Link
	)
	const stripes = 64 // low records have more pairs, so each worker takes records from all over
	InParallel(stripes, func(first, end int) {
		var own []cluster.Link
		score, lastSeenBy := newScore(), make([]int32, len(x.records))
		for a := range int32(len(x.records)) {
			if stripe := int(a % stripes); stripe < first || stripe >= end {
				continue
			}
			for _, place := range places[starts[a]:starts[a+1]] {
				for next := int(place) + 1; next < len(entries) && entries[next].hash == entries[place].hash; next++ {
					if b := entries[next].record; lastSeenBy[b] != a+1 && (focus == nil || focus[a] || focus[b]) {
						lastSeenBy[b] = a + 1
						if s := score(a, b); s >= least {
							own = append(own, cluster.Link{A: a, B: b, Rule: int32(r), Score: s})
						}
					}
				}
			}
		}
		lock.Lock()
		defer lock.Unlock()
		links = append(links, own...)
	})
	return links
}

// placesByRecord lists, for each record, its entries that are followed by others of a key that is not crowded.
func placesByRecord(entries []entry, records int, crowded Crowded) (places, starts []uint32) {
	each := func(visit func(record int32, place int)) {
		for start, run := range runs(entries) {
			if len(run) > 1 && !crowded(run[0].hash) {
				for i, e := range run[:len(run)-1] {
					visit(e.record, start+i)
				}
			}
		}
	}
	starts = make([]uint32, records+2)
	each(func(record int32, _ int) { starts[record+2]++ })
	for i := range starts[1:] {
		starts[i+1] += starts[i]
	}
	places = make([]uint32, starts[records+1])
	each(func(record int32, place int) {
		places[starts[record+1]] = uint32(place)
		starts[record+1]++
	})
	return places, starts
}

// Reason says in a few words why a link holds.
func (x *Index) Reason(link cluster.Link, crowded Crowded) string {
	r := int(link.Rule)
	rule := &x.Rules[r]
	switch {
	case link.Value != 0:
		return "both have " + x.ValueOf(Key{Hash: link.Value, Rule: r}, x.records[link.A])
	case !rule.Learned:
		v, w := fuzzyMatch(&similar.Meter{}, rule, x.usableVariants(r, link.A, crowded), x.usableVariants(r, link.B, crowded))
		return fmt.Sprintf("%q is like %q", v, w)
	}
	var parts []string
	pair := newTable(rule, []Record{x.records[link.A], x.records[link.B]})
	for i, evidence := range x.Models[r].Scorer(pair).Explain(0, 1) {
		if parts = append(parts, rule.Criteria[i].Name+" "+evidence.Grade); evidence.Bits != 0 {
			parts[i] += fmt.Sprintf(" (%+.1f bits)", evidence.Bits)
		}
	}
	return fmt.Sprintf("probability %.4f: %s", link.Score, strings.Join(parts, ", "))
}
