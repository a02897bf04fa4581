package match

import (
	"github.com/tarndata/tarn/internal/identity/cluster"
	"github.com/tarndata/tarn/internal/identity/learn"
)

// SampleSize is about the most records that a rule learns from, whatever the memory.
const SampleSize = 200_000

// Learn gives each learned rule that has no model one, with its threshold, from a random sample of so many records.
func (rs *Ruleset) Learn(sample []Record, records int) {
	x := &Index{Ruleset: rs, records: sample, rules: make([]ruleIndex, len(rs.Rules))}
	for r := range rs.Rules {
		rule, index := &rs.Rules[r], &x.rules[r]
		if !rule.Learned || rs.Models[r] != nil {
			continue
		}
		index.table = newTable(rule, sample)
		rs.Models[r] = learn.Train(index.table, records, personalFields(rule))
		index.blocks = x.learnedBlocks(r)
		crowded := map[uint64]bool{}
		for _, run := range runs(index.blocks) {
			if len(run) > learn.LimitAmong(len(sample), records) {
				crowded[run[0].hash] = true
			}
		}
		x.learnedLinks(r, func(hash uint64) bool { return crowded[hash] }, nil)
		*index = ruleIndex{}
	}
}

// Blocks is some whole blocks of one rule, apart from the other records. A record is there once for each of its blocks.
type Blocks struct {
	Rule    int
	entries []entry
	records []Record
}

// Add appends a holder of a block. A block's holders come together, in order of their keys.
func (b *Blocks) Add(hash uint64, record Record) {
	b.entries, b.records = append(b.entries, entry{hash, int32(len(b.records))}), append(b.records, record)
}

// Compare finds the links within each block. They name holders in the order that they were added.
func (rs *Ruleset) Compare(b *Blocks, crowded Crowded) []cluster.Link {
	x := &Index{Ruleset: rs, records: b.records, rules: make([]ruleIndex, len(rs.Rules))}
	x.rules[b.Rule].blocks = b.entries
	if rule := &rs.Rules[b.Rule]; rule.Learned {
		x.rules[b.Rule].table = newTable(rule, b.records)
	}
	return x.Links(crowded, nil)
}
