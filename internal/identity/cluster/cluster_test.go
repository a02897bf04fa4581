package cluster

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestGuardsSplitASharedValueInAnyOrder(t *testing.T) {
	logins := []string{"u1", "u2", "", "u2", "u1", ""}
	links := []Link{{A: 3, B: 5, Rule: 0, Score: 1}} // gives record 5 the login u2 before the value is shared out
	for b := range int32(5) {
		links = append(links, Link{A: 0, B: b + 1, Rule: 1, Score: 1, Value: 7})
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		random.Shuffle(len(links), func(i, j int) { links[i], links[j] = links[j], links[i] })
		got := Group(len(logins), links, func(record int32) []string { return logins[record : record+1] })
		if !slices.Equal(got.Profile, []int32{0, 1, 0, 1, 0, 1}) || slices.Max(got.Component) != 0 || len(got.Held) != 1 || len(got.Applied) != 4 {
			t.Fatalf("got %+v", got)
		}
	}
}

func TestIDsLast(t *testing.T) {
	for name, c := range map[string]struct {
		members  []Member
		profiles []int32
		want     []int64
	}{
		"a merge keeps the oldest id, whoever has it": {[]Member{{1, 8}, {2, 3}, {3, 0}}, []int32{0, 0, 0}, []int64{3, 3, 3}},
		"a split leaves it with the oldest record":    {[]Member{{5, 3}, {6, 3}, {2, 3}}, []int32{0, 0, 2}, []int64{100, 100, 3}},
		"a record that moves takes only its own":      {[]Member{{1, 1}, {2, 1}, {3, 2}}, []int32{0, 1, 1}, []int64{1, 2, 2}},
		"new ids go to older records first":           {[]Member{{2, 0}, {1, 0}}, []int32{0, 1}, []int64{101, 100}},
	} {
		next := int64(99)
		if got := AssignIDs(c.members, c.profiles, func() int64 { next++; return next }); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
