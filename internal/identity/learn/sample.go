package learn

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
)

const (
	fewestAnchors = 4000
	mostAnchors   = 40_000
	anchorShare   = 50 // one record in this many, in a large table
	randomPairs   = 100_000
)

type pair struct{ a, b int32 }

// sample is the part of all pairs that training looks at: those of some anchor records.
type sample struct {
	// order lists the records by a hash of their values, so that nothing depends on their ids or places.
	order   []int32
	anchors []int32
	surveys []*survey
	// share is the table's part of all records, and limit is BlockLimit for that part.
	share float64
	limit int
	// candidates holds each pair of an anchor that shares a block within the limit. All others count as non-matches.
	candidates []pair
}

// survey is what one block does for the anchors.
type survey struct {
	block   Block
	members [][]int32 // per anchor, until the candidates are numbered
	found   []int32   // places in candidates
	keyed   int       // anchors that have a key
	// partners holds one pair for each anchor that shares a key, however crowded, and sizes how many it stands for.
	partners []pair
	sizes    []float64
}

// crowding is how many records an anchor shares a key with.
func (s *survey) crowding() float64 {
	total := 1.0
	for _, size := range s.sizes {
		total += size
	}
	return total / float64(s.keyed+1)
}

func newSample(t *Table, records int) *sample {
	s := &sample{order: contentOrder(t), share: float64(t.Len()+1) / float64(records+1), limit: LimitAmong(t.Len(), records)}
	s.anchors = s.order[:min(len(s.order), mostAnchors, max(fewestAnchors, records/anchorShare))]
	rank := make([]int32, len(s.order))
	for place, record := range s.order {
		rank[record] = int32(place)
	}
	blocks := possibleBlocks(t.fields)
	s.surveys = make([]*survey, len(blocks))
	inParallel(len(blocks), func(start, end int) {
		for i := start; i < end; i++ {
			s.surveys[i] = s.survey(t, blocks[i], rank)
		}
	})
	places := make([]int32, t.Len()) // 1 + where each record's latest pair is in candidates
	for i, anchor := range s.anchors {
		first := int32(len(s.candidates))
		for _, survey := range s.surveys {
			for _, other := range survey.members[i] {
				if other == anchor {
					continue
				}
				if places[other] <= first {
					s.candidates = append(s.candidates, pair{anchor, other})
					places[other] = int32(len(s.candidates))
				}
				survey.found = append(survey.found, places[other]-1)
			}
		}
	}
	for _, survey := range s.surveys {
		survey.members = nil
	}
	return s
}

// contentOrder shuffles the records by their values. Copies of a record are spread out like any others.
func contentOrder(t *Table) []int32 {
	type ranked struct {
		hash   uint64
		record int32
	}
	records := make([]ranked, t.Len())
	for i := range records {
		records[i].record = int32(i)
		for field := range t.fields {
			records[i].hash = mix(records[i].hash + 1)
			for _, v := range t.cell(int32(i), field) {
				records[i].hash = mix(records[i].hash ^ v.hash)
			}
		}
	}
	byHash := func(a, b ranked) int { return cmp.Compare(a.hash, b.hash) }
	slices.SortFunc(records, byHash)
	for i := range records {
		records[i].hash = mix(uint64(i) + 1)
	}
	slices.SortFunc(records, byHash)
	order := make([]int32, len(records))
	for i, r := range records {
		order[i] = r.record
	}
	return order
}

// bucket is the records that have one key.
type bucket struct {
	size    int
	members []int32 // all of them, unless there are more than the limit
	// last holds the two that come last in the sample's order.
	last [2]int32
}

func (s *sample) survey(t *Table, block Block, rank []int32) *survey {
	var keys []uint64
	buckets := map[uint64]*bucket{}
	wanted := make([]bool, 1<<18) // spares most records the map
	for _, anchor := range s.anchors {
		keys = block.appendKeys(keys[:0], t, anchor)
		for _, key := range keys {
			buckets[key], wanted[key>>46] = &bucket{last: [2]int32{-1, -1}}, true
		}
	}
	for record := range int32(t.Len()) {
		keys = block.appendKeys(keys[:0], t, record)
		for i, key := range keys {
			if wanted[key>>46] && buckets[key] != nil && !slices.Contains(keys[:i], key) {
				buckets[key].add(record, rank, s.limit)
			}
		}
	}
	for _, b := range buckets {
		slices.SortFunc(b.members, func(x, y int32) int { return cmp.Compare(rank[x], rank[y]) })
	}
	result := &survey{block: block, members: make([][]int32, len(s.anchors))}
	for i, anchor := range s.anchors {
		keys = block.appendKeys(keys[:0], t, anchor)
		for _, key := range keys {
			result.members[i] = append(result.members[i], buckets[key].members...)
		}
		if len(keys) == 0 {
			continue
		}
		result.keyed++
		if b := buckets[keys[0]]; b.size > 1 {
			partner := b.last[0]
			if partner == anchor {
				partner = b.last[1]
			}
			result.partners, result.sizes = append(result.partners, pair{anchor, partner}), append(result.sizes, float64(b.size-1))
		}
	}
	return result
}

func (b *bucket) add(record int32, rank []int32, limit int) {
	if b.size++; b.size <= limit {
		b.members = append(b.members, record)
	} else {
		b.members = nil
	}
	if b.last[0] < 0 || rank[record] > rank[b.last[0]] {
		b.last = [2]int32{record, b.last[0]}
	} else if b.last[1] < 0 || rank[record] > rank[b.last[1]] {
		b.last[1] = record
	}
}

// random picks pairs evenly from all of them.
func (s *sample) random() []pair {
	n := uint64(len(s.order))
	var pairs []pair
	for i := range min(randomPairs, n*n) {
		if a, b := mix(2*i+1)%n, mix(2*i+2)%n; a != b {
			pairs = append(pairs, pair{s.order[a], s.order[b]})
		}
	}
	return pairs
}

// inParallel splits a range among the processors.
func inParallel(n int, work func(start, end int)) {
	var group sync.WaitGroup
	parts := runtime.GOMAXPROCS(0)
	for part := range parts {
		group.Go(func() { work(n*part/parts, n*(part+1)/parts) })
	}
	group.Wait()
}
