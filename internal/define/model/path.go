package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// maxHops bounds the search for a path.
const maxHops = 6

// reference is a field of one object that holds the key of another.
type reference struct {
	holder, target schema.Name
	field          string
}

// move follows a reference to its target, or back from there to the rows that hold it.
type move struct {
	reference
	back bool
}

func (m move) from() schema.Name { return move{m.reference, !m.back}.to() }

func (m move) to() schema.Name {
	if m.back {
		return m.holder
	}
	return m.target
}

func (r reference) String() string { return r.holder.Object + "." + r.field }

// isNamed accepts Field and Object.Field.
func (r reference) isNamed(name string) bool {
	object, field, dotted := strings.Cut(name, ".")
	return schema.SameField(r.field, name) || dotted && strings.EqualFold(schema.ParseName(object).Object, r.holder.Object) && schema.SameField(r.field, field)
}

type path []move

func (p path) String() string {
	names := make([]string, len(p))
	for i, m := range p {
		names[i] = m.String()
	}
	return "[" + strings.Join(names, ", ") + "]"
}

func (p path) passes(via []string) bool {
	return !slices.ContainsFunc(via, func(name string) bool {
		return !slices.ContainsFunc(p, func(m move) bool { return m.isNamed(name) })
	})
}

// mappedReferences comes from the definitions alone, so that looking for a path depends on no other step.
// A reference that no mapping fills leads nowhere and is left out.
func (m Mapped) mappedReferences() (references []reference) {
	for _, object := range m.Objects {
		for _, field := range object.Fields {
			if !object.IsMapped(field.Name) {
				continue
			}
			for _, target := range existing(m.Catalog, field.Targets) {
				references = append(references, reference{Name(object.Name), Name(target), field.Name})
			}
		}
	}
	return references
}

// withReferencesOf adds those of a table that something other than mappings writes.
func (m Mapped) withReferencesOf(references []reference, table *schema.Table) []reference {
	object := m.Object(table.Name.String())
	if object != nil && len(object.Mappings) > 0 {
		return references
	}
	for _, field := range table.Fields {
		targets := []string{field.References}
		if object != nil {
			if defined := object.Field(field.Name); defined != nil && len(defined.Targets) > 0 {
				targets = defined.Targets
			}
		}
		for _, target := range existing(m.Catalog, targets) {
			if found := (reference{table.Name, Name(target), field.Name}); !slices.Contains(references, found) {
				references = append(references, found)
			}
		}
	}
	return references
}

// findPath looks among the mapped objects first, and only then through those that other steps write.
func (m Mapped) findPath(from, to *schema.Table, via []string) (path, error) {
	references := m.withReferencesOf(m.withReferencesOf(m.mappedReferences(), from), to)
	paths := shortestPaths(references, from.Name, to.Name, via)
	if len(paths) == 0 {
		for _, name := range m.Catalog.Names() {
			if object := m.Object(name.Object); name.Layer == schema.Model && (object == nil || len(object.Mappings) == 0) {
				if table, err := m.Catalog.Table(name, schema.Model); err == nil {
					references = m.withReferencesOf(references, table)
				}
			}
		}
		paths = shortestPaths(references, from.Name, to.Name, via)
	}
	source, target := from.Name.Object, to.Name.Object
	switch {
	case len(paths) == 1:
		return paths[0], nil
	case len(paths) > 1:
		return nil, tie{fmt.Errorf("%d paths lead from %s to %s; pick one with via: %s", len(paths), source, target, listPaths(paths)), paths}
	}
	if others := shortestPaths(references, from.Name, to.Name, nil); len(others) > 0 {
		return nil, fmt.Errorf("no path from %s to %s goes through %s; use via: %s", source, target, strings.Join(via, " and "), listPaths(others))
	}
	return nil, fmt.Errorf("no reference leads from %s to %s; %s", source, target, m.pathAdvice(from.Name, to.Name))
}

// tie is the error for several paths that are equally short.
type tie struct {
	error
	paths []path
}

func listPaths(paths []path) string {
	var shown []string
	for _, p := range paths[:min(len(paths), 4)] {
		shown = append(shown, p.String())
	}
	return strings.Join(shown, " or ")
}

func (m Mapped) pathAdvice(from, to schema.Name) string {
	if to.Layer == schema.Insight {
		return fmt.Sprintf("group the insight by a field that holds the key of %s, or name that dimension under its references:", from.Object)
	}
	for _, ends := range [][2]schema.Name{{to, from}, {from, to}} {
		for _, field := range cmp.Or(m.Object(ends[0].Object), &Object{}).Fields {
			if slices.Contains(field.Targets, ends[1].Object) {
				return fmt.Sprintf("map %s.%s", ends[0].Object, field.Name)
			}
		}
	}
	return "give one of them a field with references: under models:, and map it"
}

// shortestPaths lists the shortest of the paths that pass the named references and no object twice.
func shortestPaths(references []reference, from, to schema.Name, via []string) []path {
	const mostOpen = 100_000
	open := []path{nil}
	for hops := 0; hops < maxHops && len(open) < mostOpen; hops++ {
		var longer, found []path
		for _, p := range open {
			for _, next := range movesAfter(p, references, from) {
				extended := append(slices.Clone(p), next)
				revisits := slices.ContainsFunc(extended, func(m move) bool { return m.from().ID() == next.to().ID() })
				if next.to().ID() == to.ID() && extended.passes(via) && (!revisits || from.ID() == to.ID()) {
					found = append(found, extended)
				} else if !revisits || next.holder == next.target && slices.ContainsFunc(via, next.isNamed) {
					longer = append(longer, extended)
				}
			}
		}
		if len(found) > 0 {
			return found
		}
		open = longer
	}
	return nil
}

// movesAfter uses no reference twice. One from an object to itself is followed back, from a parent to its children.
func movesAfter(p path, references []reference, start schema.Name) (moves []move) {
	at := start
	if len(p) > 0 {
		at = p[len(p)-1].to()
	}
	for _, r := range references {
		switch {
		case slices.ContainsFunc(p, func(m move) bool { return m.holder == r.holder && m.field == r.field }):
		case r.target.ID() == at.ID():
			moves = append(moves, move{r, true})
		case r.holder.ID() == at.ID():
			moves = append(moves, move{r, false})
		}
	}
	return moves
}
