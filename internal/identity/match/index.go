package match

import (
	"cmp"
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/tarndata/tarn/internal/identity/learn"
	"github.com/tarndata/tarn/internal/identity/similar"
)

// Key is something that records can share. Two records are linked only if they share a key that is not crowded.
type Key struct {
	Hash uint64 // tells keys apart on its own
	Rule int
	// Block is set if records with the key must still be compared. Otherwise they have equal values, and are linked.
	Block bool
}

// Limit is how many records may have the key before it is crowded.
func (rs *Ruleset) Limit(key Key) int {
	switch {
	case !key.Block:
		return rs.MaxPerValue
	case rs.Rules[key.Rule].Learned:
		return learn.BlockLimit
	}
	return FuzzyBlockLimit
}

type entry struct {
	hash   uint64
	record int32
}

// Index holds some records' keys.
type Index struct {
	*Ruleset
	records []Record
	rules   []ruleIndex
}

type ruleIndex struct {
	values, blocks []entry // sorted
	table          *learn.Table
}

// Index finds the records' keys. A learned rule that has no model yet first learns one from these records.
func (rs *Ruleset) Index(records []Record) *Index {
	x := &Index{Ruleset: rs, records: records, rules: make([]ruleIndex, len(rs.Rules))}
	for r := range rs.Rules {
		rule, index := &rs.Rules[r], &x.rules[r]
		if rule.Learned {
			if index.table = newTable(rule, records); rs.Models[r] == nil {
				rs.Models[r] = learn.Train(index.table, len(records), personalFields(rule))
			}
			index.blocks = x.learnedBlocks(r)
			continue
		}
		index.values = x.collect(func(keys []uint64, record int32) []uint64 {
			for _, v := range rs.variants(rule, records[record]) {
				keys = append(keys, valueKey(r, v))
			}
			return keys
		})
		if rule.isFuzzy() {
			index.blocks = x.collect(func(keys []uint64, record int32) []uint64 {
				for _, v := range rs.variants(rule, records[record]) {
					keys = appendFuzzyKeys(keys, r, rule, v)
				}
				return keys
			})
		}
	}
	return x
}

func (x *Index) learnedBlocks(r int) []entry {
	return x.collect(func(keys []uint64, record int32) []uint64 {
		keys = x.Models[r].AppendKeys(keys, x.rules[r].table, record)
		for i := range keys {
			keys[i] ^= uint64(r)
		}
		return keys
	})
}

func newTable(rule *Rule, records []Record) *learn.Table {
	table, values := learn.NewTable(len(rule.Criteria), len(records)), make([][]string, len(rule.Criteria))
	for _, record := range records {
		for i, criterion := range rule.Criteria {
			values[i] = record.appendValues(values[i][:0], criterion.Slot)
		}
		table.Add(values)
	}
	return table
}

func personalFields(rule *Rule) (fields []int) {
	for i, criterion := range rule.Criteria {
		if criterion.Personal {
			fields = append(fields, i)
		}
	}
	return fields
}

func valueKey(rule int, v variant) uint64 {
	return max(1, xxh3.HashStringSeed(strings.Join(v, valueEnd), uint64(2*rule)))
}

// appendFuzzyKeys adds keys of which any fuzzy match has one: the other criteria, and parts of the first two fuzzy
// values. Beside an email address or the like, those parts are not needed.
func appendFuzzyKeys(keys []uint64, r int, rule *Rule, v variant) []uint64 {
	room := 2
	if slices.ContainsFunc(rule.Criteria, func(c Criterion) bool { return c.Selective && !c.Fuzzy }) {
		room = 0
	}
	hashes := []uint64{uint64(2*r + 1)}
	for i, criterion := range rule.Criteria {
		parts := v[i : i+1]
		if criterion.Fuzzy {
			if room--; room < 0 {
				continue
			}
			parts = similar.Keys(v[i])
		}
		var longer []uint64
		for _, hash := range hashes {
			for _, part := range parts {
				longer = append(longer, xxh3.HashStringSeed(part, hash))
			}
		}
		hashes = longer
	}
	return append(keys, hashes...)
}

// collect gathers each record's distinct keys, sorted. Each worker sorts one range of hashes.
func (x *Index) collect(keysOf func(keys []uint64, record int32) []uint64) []entry {
	const ranges = 256
	var (
		lock  sync.Mutex
		parts [ranges][][]entry
	)
	InParallel(len(x.records), func(start, end int) {
		var own [ranges][]entry
		var keys []uint64
		for record := int32(start); record < int32(end); record++ {
			keys = keysOf(keys[:0], record)
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				own[key>>56] = append(own[key>>56], entry{key, record})
			}
		}
		lock.Lock()
		defer lock.Unlock()
		for i := range own {
			parts[i] = append(parts[i], own[i])
		}
	})
	var starts [ranges + 1]int
	for i := range parts {
		starts[i+1] = starts[i]
		for _, part := range parts[i] {
			starts[i+1] += len(part)
		}
	}
	entries := make([]entry, starts[ranges])
	InParallel(ranges, func(start, end int) {
		for i := start; i < end; i++ {
			sorted := entries[starts[i]:starts[i]]
			for _, part := range parts[i] {
				sorted = append(sorted, part...)
			}
			parts[i] = nil
			slices.SortFunc(sorted, func(a, b entry) int {
				if a.hash != b.hash {
					return cmp.Compare(a.hash, b.hash)
				}
				return cmp.Compare(a.record, b.record)
			})
		}
	})
	return entries
}

// runs yields the entries of each key, and where they start.
func runs(entries []entry) iter.Seq2[int, []entry] {
	return func(yield func(int, []entry) bool) {
		for start, end := 0, 0; start < len(entries); start = end {
			for end < len(entries) && entries[end].hash == entries[start].hash {
				end++
			}
			if !yield(start, entries[start:end]) {
				return
			}
		}
	}
}

// Keys yields each key with the records that have it. The slice is reused.
func (x *Index) Keys() iter.Seq2[Key, []int32] {
	return func(yield func(Key, []int32) bool) {
		var records []int32
		for r, index := range x.rules {
			for kind, entries := range [][]entry{index.values, index.blocks} {
				for _, run := range runs(entries) {
					records = records[:0]
					for _, e := range run {
						records = append(records, e.record)
					}
					if !yield(Key{run[0].hash, r, kind == 1}, records) {
						return
					}
				}
			}
		}
	}
}

// ValueOf shows the value behind a key that the record has. It is empty for a block.
func (rs *Ruleset) ValueOf(key Key, record Record) string {
	if !key.Block {
		for _, v := range rs.variants(&rs.Rules[key.Rule], record) {
			if valueKey(key.Rule, v) == key.Hash {
				return v.String()
			}
		}
	}
	return ""
}

// InParallel splits a range among the processors.
func InParallel(n int, work func(start, end int)) {
	var group sync.WaitGroup
	parts := min(n, runtime.GOMAXPROCS(0))
	for part := range parts {
		group.Go(func() { work(n*part/parts, n*(part+1)/parts) })
	}
	group.Wait()
}
