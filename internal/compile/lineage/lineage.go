// Package lineage says which fields each field is made from. It does no I/O.
package lineage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// Field names one field of an object, or one column of a stream's source.
type Field struct {
	Object string `json:"object"`
	Name   string `json:"field"`
}

func (f Field) String() string { return f.Object + "." + f.Name }

// ID is the same for every spelling.
func (f Field) ID() Field { return Field{strings.ToLower(f.Object), schema.FieldID(f.Name)} }

// Compare orders fields by object, and then by name.
func (f Field) Compare(other Field) int {
	return cmp.Or(cmp.Compare(f.Object, other.Object), cmp.Compare(f.Name, other.Name))
}

// FieldOf names a table's field.
func FieldOf(table *schema.Table, name string) Field { return Field{table.Name.String(), name} }

// ColumnOf names a column of a stream's source.
func ColumnOf(stream *schema.Table, header string) Field {
	return Field{"source." + stream.Name.Object, header}
}

// Kind is how one field's values bear on another's.
type Kind string

// The kinds.
const (
	Copied     Kind = "copied"
	Cleaned    Kind = "cleaned"    // the same value in another case, spacing or type, or with a fallback
	Computed   Kind = "computed"   // within a row
	Combined   Kind = "combined"   // as one part of a text or a list
	Aggregated Kind = "aggregated" // over many rows
	Tested     Kind = "tested"     // it chooses or ranks the values
	Counted    Kind = "counted"
	// Joined makes no value: a join or a reference expects the first field's values in the second.
	Joined Kind = "joined"
	// Contained leads from a part of some JSON to the whole.
	Contained Kind = "contained"
	// Typed says that a field has had the type which is the other end's name.
	Typed Kind = "typed"
)

// byDistance lists the kinds from the one that keeps most of a value.
var byDistance = []Kind{Copied, Cleaned, Computed, Combined, Contained, Aggregated, Tested, Counted, Joined, Typed}

func (k Kind) distance() int { return slices.Index(byDistance, k) }

// Then is the kind of two links in a row.
func (k Kind) Then(next Kind) Kind { return byDistance[max(k.distance(), next.distance())] }

// Within reports whether the kind keeps at least as much of a value as another.
func (k Kind) Within(other Kind) bool { return k.distance() <= other.distance() }

// Link leads from a field to one that it bears on.
type Link struct {
	From Field `json:"from"`
	To   Field `json:"to"`
	Kind Kind  `json:"kind" enum:"copied,cleaned,computed,combined,aggregated,tested,counted,joined"`
}

// Tracer is a step that has no plan, and states its own links.
type Tracer interface {
	Links() []Link
}

// Merge gives the links of all the lists, in order, each once.
func Merge(lists ...[]Link) []Link {
	links := slices.Concat(lists...)
	slices.SortFunc(links, func(a, b Link) int {
		return cmp.Or(a.To.Compare(b.To), a.From.Compare(b.From), cmp.Compare(a.Kind, b.Kind))
	})
	return slices.Compact(links)
}

// Implied gives the links that tables' shapes state: a joined key is made of the key, and a reference holds its target's ids.
func Implied(tables []*schema.Table) (links []Link) {
	byID := map[string]*schema.Table{}
	for _, table := range tables {
		byID[table.Name.ID()] = table
	}
	for _, table := range tables {
		for _, field := range table.Fields {
			own := FieldOf(table, field.Name)
			if target := byID[schema.Name{Layer: schema.Model, Object: field.References}.ID()]; target != nil && len(target.Key) > 0 {
				id := FieldOf(target, target.Key[0])
				links = append(links, Link{id, own, Joined}, Link{own, id, Joined})
			}
			if field.Name != schema.JoinedKey && slices.Contains(table.Key, field.Name) && table.Index(schema.JoinedKey) >= 0 {
				links = append(links, Link{own, FieldOf(table, schema.JoinedKey), Combined})
			}
		}
	}
	return links
}

// Addresses gives a Typed link for each field whose type is that of an address.
func Addresses(tables ...*schema.Table) (links []Link) {
	for _, table := range tables {
		for _, field := range table.Fields {
			if field.Type == schema.Email || field.Type == schema.Phone {
				links = append(links, Link{Field{Name: field.Type.String()}, FieldOf(table, field.Name), Typed})
			}
		}
	}
	return links
}

// Renamed links each field of a table to itself under the table's new name.
func Renamed(table *schema.Table, name schema.Name) (links []Link) {
	for _, field := range table.Fields {
		links = append(links, Link{FieldOf(table, field.Name), Field{name.String(), field.Name}, Copied})
	}
	return links
}

// IsID is true of a part of a key, and of a reference.
func IsID(table *schema.Table, field schema.Field) bool {
	return field.References != "" || slices.Contains(table.Key, field.Name)
}

// Graph finds links by either end.
type Graph struct{ into, from map[Field][]Link }

// NewGraph indexes links.
func NewGraph(links []Link) *Graph {
	g := &Graph{map[Field][]Link{}, map[Field][]Link{}}
	for _, link := range links {
		g.into[link.To.ID()] = append(g.into[link.To.ID()], link)
		g.from[link.From.ID()] = append(g.from[link.From.ID()], link)
	}
	return g
}

// Into lists the links that end at a field.
func (g *Graph) Into(field Field) []Link { return g.into[field.ID()] }

// From lists those that start there.
func (g *Graph) From(field Field) []Link { return g.from[field.ID()] }

// Up lists the links that lead to some fields, nearest first, through none that keeps less than the given kind.
func (g *Graph) Up(furthest Kind, fields ...Field) []Link {
	return walk(g.into, func(link Link) Field { return link.From }, furthest, fields)
}

// Down is Up for the links that lead from them.
func (g *Graph) Down(furthest Kind, fields ...Field) []Link {
	return walk(g.from, func(link Link) Field { return link.To }, furthest, fields)
}

// JoinedTo lists the fields in which joins and references expect a field's values.
func (g *Graph) JoinedTo(field Field) (others []Field) {
	for _, link := range g.from[field.ID()] {
		if link.Kind == Joined {
			others = append(others, link.To)
		}
	}
	return others
}

func walk(next map[Field][]Link, farEnd func(Link) Field, furthest Kind, fields []Field) (links []Link) {
	seen := map[Field]bool{}
	for queue := slices.Clone(fields); len(queue) > 0; queue = queue[1:] {
		id := queue[0].ID()
		if seen[id] {
			continue
		}
		seen[id] = true
		for _, link := range next[id] {
			if link.Kind.Within(furthest) {
				links, queue = append(links, link), append(queue, farEnd(link))
			}
		}
	}
	return links
}

// Leading gives those of some links that make or describe a field of the tables, or of any object that all the links
// lead from to those.
func Leading(some, all []Link, tables []*schema.Table) []Link {
	above := map[string][]string{}
	for _, link := range all {
		if link.Kind != Joined {
			above[link.To.ID().Object] = append(above[link.To.ID().Object], link.From.ID().Object)
		}
	}
	var queue []string
	for _, table := range tables {
		queue = append(queue, FieldOf(table, "").ID().Object)
	}
	needed := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if !needed[queue[0]] {
			needed[queue[0]], queue = true, append(queue, above[queue[0]]...)
		}
	}
	return slices.DeleteFunc(slices.Clone(some), func(link Link) bool { return link.Kind == Joined || !needed[link.To.ID().Object] })
}
