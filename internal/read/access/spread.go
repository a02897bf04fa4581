package access

import (
	"maps"
	"slices"

	"github.com/tarndata/tarn/internal/compile/lineage"
)

// cover is why a field is masked.
type cover struct {
	// because is the masked field that it was reached from, or zero for one that the role names.
	because lineage.Field
	// countable is set where being null says only that the masked value is missing, and is no test of it.
	countable bool
}

type covers map[lineage.Field]cover

// add reports whether the field was not yet masked.
func (c covers) add(field, because lineage.Field, countable bool) bool {
	_, known := c[field.ID()]
	if !known {
		c[field.ID()] = cover{because, countable}
	}
	return !known
}

// holder is a field that holds masked values: as they are if it is exact, and else perhaps among other things.
type holder struct {
	lineage.Field
	exact bool
}

// spread masks the seeds, what they are made of, what is expected to hold the same values, and all that is made of those.
func spread(g *lineage.Graph, seeds, untraced []lineage.Field, isID func(lineage.Field) bool) covers {
	c := covers{}
	var queue []holder
	for _, seed := range seeds {
		c.add(seed, lineage.Field{}, true)
		queue = append(queue, holder{seed, true})
	}
	for seen := map[holder]bool{}; len(queue) > 0; queue = queue[1:] {
		if id := (holder{queue[0].ID(), queue[0].exact}); !seen[id] {
			seen[id], queue = true, append(queue, c.holders(g, queue[0], isID)...)
		}
	}
	for _, field := range untraced {
		c.add(field, lineage.Field{}, false)
		for _, link := range g.Into(field) {
			if link.Kind == lineage.Contained {
				c.add(link.From, field, false)
			}
		}
	}
	for queue := slices.SortedFunc(maps.Keys(c), lineage.Field.Compare); len(queue) > 0; queue = queue[1:] {
		for _, link := range g.From(queue[0]) {
			reveals := link.Kind.Within(lineage.Tested) || link.Kind == lineage.Counted && !c[link.From.ID()].countable
			if reveals && c.add(link.To, link.From, link.Kind == lineage.Contained || link.Kind == lineage.Copied && c[link.From.ID()].countable) {
				queue = append(queue, link.To)
			}
		}
	}
	return c
}

// holders masks a holder's copies, and masks and gives what it is made of or equated with.
func (c covers) holders(g *lineage.Graph, h holder, isID func(lineage.Field) bool) (found []holder) {
	hold := func(field, because lineage.Field, exact bool) {
		c.add(field, because, true)
		found = append(found, holder{field, exact})
	}
	for _, link := range g.Into(h.Field) {
		// An id inside a made-up address is no address, and masking it would break every join.
		if link.Kind.Within(lineage.Contained) && (link.Kind != lineage.Combined || !isID(link.From)) {
			hold(link.From, h.Field, h.exact && link.Kind.Within(lineage.Cleaned))
		}
	}
	copies := []lineage.Field{h.Field}
	for _, link := range g.Down(lineage.Cleaned, h.Field) {
		c.add(link.To, link.From, true)
		copies = append(copies, link.To)
	}
	for _, copied := range copies {
		for _, other := range g.JoinedTo(copied) {
			hold(other, copied, false)
		}
	}
	if h.exact { // another holder's results may be of its other contents, such as an id beside the address
		for _, link := range g.Down(lineage.Combined, h.Field) {
			for _, other := range g.JoinedTo(link.To) {
				hold(other, h.Field, false)
			}
		}
	}
	return found
}
