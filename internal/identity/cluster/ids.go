package cluster

import (
	"cmp"
	"slices"
)

// Member is what is remembered of a record. Both numbers count up from 1 and are never used again.
type Member struct {
	Serial  int64 // lower for an older record
	Profile int64 // the id that it last had, lower for an older id; 0 for a new record
}

// AssignIDs gives each record the id of its profile. An old id goes with the oldest record that had it, and a
// profile that inherits several keeps the oldest. Other profiles get new ids, oldest record first.
func AssignIDs(members []Member, profiles []int32, newID func() int64) []int64 {
	byAge := make([]int32, len(members))
	for i := range byAge {
		byAge[i] = int32(i)
	}
	slices.SortFunc(byAge, func(a, b int32) int { return cmp.Compare(members[a].Serial, members[b].Serial) })
	ids, inherited := make([]int64, len(members)), map[int64]bool{0: true}
	for _, record := range byAge {
		if id, profile := members[record].Profile, profiles[record]; !inherited[id] {
			if inherited[id] = true; ids[profile] == 0 || id < ids[profile] {
				ids[profile] = id
			}
		}
	}
	for _, record := range byAge {
		profile := profiles[record]
		if ids[profile] == 0 {
			ids[profile] = newID()
		}
		ids[record] = ids[profile]
	}
	return ids
}
