package cluster

import (
	"cmp"
	"slices"
)

// Link says that a rule matches two records.
type Link struct {
	A, B  int32 // A < B
	Rule  int32
	Score float64 // a probability; 1 for a rule that is not learned
	// Value, unless zero, names a value that A, B and perhaps more records share. A is the lowest of them, and its
	// links to each of the others stand for links between all of them.
	Value uint64
}

// Guard gives a record's values for the fields of which a profile may have only one. An empty value fits any.
type Guard func(record int32) []string

// Held is a link that was not applied, because the two profiles differ in a guarded field.
type Held struct {
	Link
	Field int
}

// Grouping is who belongs with whom.
type Grouping struct {
	// Profile holds the lowest record of each record's profile.
	Profile []int32
	// Component is the same if no link were held back. A change can move only records of the components it touches.
	Component []int32
	// Applied holds the links that joined two profiles: a tree for each.
	Applied []Link
	Held    []Held
}

// Group applies links by rule, then by falling score, then by record, and sorts them so. With records numbered in
// order of their keys, the result depends on nothing but the links, and each component's on nothing but its own.
func Group(records int, links []Link, guard Guard) Grouping {
	slices.SortFunc(links, func(x, y Link) int {
		switch {
		case x.Rule != y.Rule:
			return cmp.Compare(x.Rule, y.Rule)
		case x.Score != y.Score:
			return cmp.Compare(y.Score, x.Score)
		case x.A != y.A:
			return cmp.Compare(x.A, y.A)
		}
		return cmp.Or(cmp.Compare(x.Value, y.Value), cmp.Compare(x.B, y.B))
	})
	g := &grouper{profiles: NewSets(records), guard: guard}
	if guard != nil {
		g.values = make([][]string, records)
	}
	components := NewSets(records)
	var sharers []int32 // one record of each profile that has the current value
	for i, link := range links {
		components.Join(link.A, link.B)
		if i == 0 || link.Value == 0 || link.Value != links[i-1].Value || link.A != links[i-1].A {
			sharers = append(sharers[:0], link.A)
		}
		if !g.joinAny(sharers, link) {
			sharers = append(sharers, link.B)
		}
	}
	g.result.Profile, g.result.Component = g.profiles.All(), components.All()
	return g.result
}

type grouper struct {
	profiles *Sets
	guard    Guard
	values   [][]string // by profile, once read
	result   Grouping
}

// joinAny joins B to the first of the records that it may share a profile with.
func (g *grouper) joinAny(records []int32, link Link) bool {
	var held Held
	for i, record := range records {
		link.A = record
		a, b := g.profiles.Find(link.A), g.profiles.Find(link.B)
		if a == b {
			return true
		}
		field := g.conflict(a, b)
		if field < 0 {
			g.profiles.Join(a, b)
			g.mergeValues(min(a, b), max(a, b))
			g.result.Applied = append(g.result.Applied, link)
			return true
		}
		if i == 0 {
			held = Held{link, field}
		}
	}
	g.result.Held = append(g.result.Held, held)
	return false
}

func (g *grouper) conflict(a, b int32) int {
	if g.guard == nil {
		return -1
	}
	others := g.valuesOf(b)
	for field, value := range g.valuesOf(a) {
		if value != "" && others[field] != "" && value != others[field] {
			return field
		}
	}
	return -1
}

func (g *grouper) valuesOf(profile int32) []string {
	if g.values[profile] == nil {
		g.values[profile] = slices.Clone(g.guard(profile))
	}
	return g.values[profile]
}

func (g *grouper) mergeValues(kept, gone int32) {
	if g.guard == nil {
		return
	}
	for field, value := range g.values[gone] {
		g.values[kept][field] = cmp.Or(g.values[kept][field], value)
	}
	g.values[gone] = nil
}
