package change

import (
	"hash/maphash"
	"math/bits"
)

// Groups numbers the distinct rows of a set, in order of first appearance, with nulls equal.
type Groups struct {
	// Of is each row's group, and First each group's first row.
	Of, First []int32

	keys   [][]Cell
	hashes []uint64
	slots  []int32 // open addressing: a group's number plus one
}

var seed = maphash.MakeSeed()

func (s *Set) keysAndHashes() (keys [][]Cell, hashes []uint64) {
	hashes = make([]uint64, s.Rows)
	for i, cells := range s.Columns {
		keys = append(keys, Canonical(cells, s.Types[i]))
		for row, cell := range keys[i] {
			hashes[row] = bits.RotateLeft64(hashes[row], 23)*0x9e3779b97f4a7c15 ^ maphash.String(seed, string(cell))
		}
	}
	return keys, hashes
}

// Group finds the equal rows.
func (s *Set) Group() *Groups {
	g := &Groups{Of: make([]int32, s.Rows), slots: make([]int32, 2<<bits.Len(uint(s.Rows)))}
	g.keys, g.hashes = s.keysAndHashes()
	for row, hash := range g.hashes {
		slot := g.slotOf(g.keys, row, hash)
		if *slot == 0 {
			g.First = append(g.First, int32(row))
			*slot = int32(len(g.First))
		}
		g.Of[row] = *slot - 1
	}
	return g
}

// slotOf is the slot of a row's group, or the free one where it would go.
func (g *Groups) slotOf(keys [][]Cell, row int, hash uint64) *int32 {
	mask := uint64(len(g.slots) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		slot := &g.slots[at]
		if *slot == 0 {
			return slot
		}
		if first := g.First[*slot-1]; g.hashes[first] == hash && g.equals(first, keys, row) {
			return slot
		}
	}
}

func (g *Groups) equals(first int32, keys [][]Cell, row int) bool {
	for i, cells := range g.keys {
		if cells[first] != keys[i][row] {
			return false
		}
	}
	return true
}

// Find gives, for each row of a set with the same columns, the group that it equals, or NoRow.
func (g *Groups) Find(s *Set) []int32 {
	keys, hashes := s.keysAndHashes()
	found := make([]int32, s.Rows)
	for row, hash := range hashes {
		found[row] = *g.slotOf(keys, row, hash) - 1
	}
	return found
}

// Members lists each group's rows, in order.
func (g *Groups) Members() [][]int32 {
	counts := make([]int32, len(g.First))
	for _, group := range g.Of {
		counts[group]++
	}
	members, room := make([][]int32, len(g.First)), make([]int32, len(g.Of))
	for group, count := range counts {
		members[group], room = room[:0:count], room[count:]
	}
	for row, group := range g.Of {
		members[group] = append(members[group], int32(row))
	}
	return members
}
