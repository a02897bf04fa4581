// Package cluster turns links between records into profiles, and gives profiles lasting ids. Records are numbers.
package cluster

// Sets is a union-find structure in which a set is named by its lowest member.
type Sets struct {
	parents []int32
}

// NewSets puts each of n records in a set of its own.
func NewSets(n int) *Sets {
	s := &Sets{make([]int32, n)}
	for i := range s.parents {
		s.parents[i] = int32(i)
	}
	return s
}

// Find is the lowest member of the record's set.
func (s *Sets) Find(record int32) int32 {
	for s.parents[record] != record {
		s.parents[record] = s.parents[s.parents[record]]
		record = s.parents[record]
	}
	return record
}

// Join merges two records' sets, and reports whether they were apart.
func (s *Sets) Join(a, b int32) bool {
	a, b = s.Find(a), s.Find(b)
	s.parents[max(a, b)] = min(a, b)
	return a != b
}

// All gives Find of every record.
func (s *Sets) All() []int32 {
	all := make([]int32, len(s.parents))
	for i := range all {
		all[i] = s.Find(int32(i))
	}
	return all
}
