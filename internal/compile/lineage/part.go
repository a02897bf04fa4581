package lineage

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// partMark is between a field's name and the path of a member of the JSON that it holds.
const partMark = "->$."

// Part names a member of the JSON that a field holds, by a dotted path.
func (f Field) Part(path string) Field {
	return Field{f.Object, schema.PlainField(f.Name) + partMark + path}
}

// Whole is the field itself, or the one whose JSON has this part.
func (f Field) Whole() Field {
	f.Name, _, _ = strings.Cut(f.Name, partMark)
	return f
}

// Parts gives the links between the parts of JSON that some links read and the fields that hold them. So a member bears
// on what contains it and on its copies, and not on the members beside it.
func Parts(links []Link) (added []Link) {
	g, paths := NewGraph(links), map[Field][]string{}
	var add func(whole Field, path string)
	add = func(whole Field, path string) {
		if slices.Contains(paths[whole.ID()], path) {
			return
		}
		part := whole.Part(path)
		added = append(added, Link{part, whole, Contained})
		for _, other := range paths[whole.ID()] {
			if strings.HasPrefix(path, other+".") {
				added = append(added, Link{part, whole.Part(other), Contained})
			} else if strings.HasPrefix(other, path+".") {
				added = append(added, Link{whole.Part(other), part, Contained})
			}
		}
		paths[whole.ID()] = append(paths[whole.ID()], path)
		for _, link := range g.Into(whole) {
			if link.Kind == Copied {
				add(link.From, path)
				added = append(added, Link{link.From.Part(path), part, Copied})
			} else if link.Kind.Within(Counted) {
				added = append(added, Link{link.From, part, link.Kind.Then(Computed)})
			}
		}
	}
	for _, link := range links {
		for _, field := range []Field{link.From, link.To} {
			if _, path, isPart := strings.Cut(field.Name, partMark); isPart {
				add(field.Whole(), path)
			}
		}
	}
	return added
}
