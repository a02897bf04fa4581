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

// spread masks the seeds, what they are made of, what is expected to hold the same values, and all that is made of those.
func spread(g *lineage.Graph, seeds, untraced []lineage.Field, isID func(lineage.Field) bool) covers {
	c := covers{}
	for _, seed := range seeds {
		c.add(seed, lineage.Field{}, true)
	}
	held := map[lineage.Field]bool{}
	for queue := slices.Clone(seeds); len(queue) > 0; queue = queue[1:] {
		field := queue[0]
		if held[field.ID()] {
			continue
		}
		held[field.ID()] = true
		for _, link := range g.Into(field) {
			// An id inside a made-up address is no address, and masking it would break every join.
			if link.Kind.Within(lineage.Computed) || link.Kind == lineage.Combined && !isID(link.From) {
				c.add(link.From, field, true)
				queue = append(queue, link.From)
			}
		}
		copies := []lineage.Field{field}
		for _, link := range g.Down(lineage.Cleaned, field) {
			c.add(link.To, link.From, true)
			copies = append(copies, link.To)
		}
		for _, copied := range copies {
			for _, other := range g.JoinedTo(copied) {
				c.add(other, copied, true)
				queue = append(queue, other)
			}
		}
	}
	for _, field := range untraced {
		c.add(field, lineage.Field{}, false)
	}
	for queue := slices.SortedFunc(maps.Keys(c), lineage.Field.Compare); len(queue) > 0; queue = queue[1:] {
		for _, link := range g.From(queue[0]) {
			reveals := link.Kind.Within(lineage.Tested) || link.Kind == lineage.Counted && !c[link.From.ID()].countable
			if reveals && c.add(link.To, link.From, false) {
				queue = append(queue, link.To)
			}
		}
	}
	return c
}
