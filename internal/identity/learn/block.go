package learn

import (
	"cmp"
	"slices"
)

const (
	// BlockLimit is the most records that may share a key and still be compared because of it.
	BlockLimit = 100
	maxBlocks  = 12
	// keyCost is what storing one more key for a record costs, in comparisons.
	keyCost = 4
	// leastGain is the share of the matches that a block must add to be kept.
	leastGain = 0.002
	// mostCost is the most comparisons that finding one more match is worth.
	mostCost = 500
	// enoughMatches is how many matches it takes to choose blocks by them alone.
	enoughMatches = 200
)

// LimitAmong is BlockLimit for some of the records, picked at random. It leaves room for a few records of one person.
func LimitAmong(some, records int) int { return max(4, BlockLimit*(some+1)/(records+1)) }

// Block is a way to find pairs worth comparing: records that agree in one or two fields, or in how those start.
type Block struct {
	Fields []int `json:"fields"`
	Prefix bool  `json:"prefix,omitempty"`
}

// AppendKeys adds the keys under which a record is found.
func (m *Model) AppendKeys(keys []uint64, t *Table, record int32) []uint64 {
	for i, block := range m.Blocks {
		start := len(keys)
		keys = block.appendKeys(keys, t, record)
		for k := start; k < len(keys); k++ {
			keys[k] = mix(keys[k] + uint64(i))
		}
	}
	return keys
}

// appendKeys adds the parts of a key, so that it stays the same when its two fields are swapped.
func (b Block) appendKeys(keys []uint64, t *Table, record int32) []uint64 {
	first := t.cell(record, b.Fields[0])
	for i := range first {
		if len(b.Fields) == 1 {
			keys = append(keys, b.part(&first[i]))
			continue
		}
		second := t.cell(record, b.Fields[1])
		for j := range second {
			keys = append(keys, b.part(&first[i])+b.part(&second[j]))
		}
	}
	return keys
}

func (b Block) part(v *value) uint64 {
	if b.Prefix {
		return mix(uint64(v.prefix))
	}
	return v.hash
}

func possibleBlocks(fields int) []Block {
	var blocks []Block
	for f := range fields {
		blocks = append(blocks, Block{Fields: []int{f}}, Block{Fields: []int{f}, Prefix: true})
		for g := range f {
			blocks = append(blocks, Block{Fields: []int{g, f}}, Block{Fields: []int{g, f}, Prefix: true})
		}
	}
	return blocks
}

// chooseBlocks covers the likely matches greedily, taking the block that finds the most new ones for its cost.
func (s *sample) chooseBlocks(likely []bool) []Block {
	storing := keyCost * float64(len(s.anchors)) * s.share
	matches := 0
	for _, is := range likely {
		if is {
			matches++
		}
	}
	surveys := slices.Clone(s.surveys)
	var chosen []Block
	for len(chosen) < maxBlocks {
		best, bestValue := -1, 0.0
		for i, s := range surveys {
			gain := 0.0
			for _, pair := range s.found {
				if likely[pair] {
					gain++
				}
			}
			if value := gain / (storing + float64(len(s.found))); gain > leastGain*float64(matches) && gain*mostCost > float64(len(s.found)) && value > bestValue {
				best, bestValue = i, value
			}
		}
		if best < 0 {
			break
		}
		for _, pair := range surveys[best].found {
			likely[pair] = false
		}
		chosen = append(chosen, surveys[best].block)
		surveys = slices.Delete(surveys, best, best+1)
	}
	if matches < enoughMatches { // later records may match in ways not seen yet: add the most selective blocks
		slices.SortStableFunc(surveys, func(a, b *survey) int { return cmp.Compare(a.crowding(), b.crowding()) })
		for _, s := range surveys {
			if len(chosen) < maxBlocks && !s.block.Prefix {
				chosen = append(chosen, s.block)
			}
		}
	}
	return chosen
}
