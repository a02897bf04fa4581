package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// The fields of a link object, which has a row for each record of a unified profile.
const (
	SourceRecordID  = "SourceRecordId"
	UnifiedRecordID = "UnifiedRecordId"
)

// Route leads from the rows of one object, the members, to related rows of another.
type Route struct {
	From *schema.Table
	Hops []Hop
}

// Hop joins the Near fields of the object reached so far to the Far fields of the next: an id, then its qualifier
// if both sides have one.
type Hop struct {
	To        *schema.Table
	Near, Far []string
	// ToMany is set when the next object holds the reference, so that several of its rows may match.
	ToMany bool
}

// Route finds the shortest path that passes the references named in via. From a unified object it spans all the
// linked records.
func (m Mapped) Route(from, to *schema.Table, via []string) (*Route, error) {
	moves, err := m.pathFromProfile(from, to, via)
	if moves == nil && err == nil {
		moves, err = m.findPath(from, to, via)
	}
	if err != nil {
		return nil, err
	}
	route, near := &Route{From: from}, from
	for _, next := range moves {
		far, err := m.Catalog.Table(next.to(), schema.Model)
		if err != nil {
			return nil, err
		}
		hop, err := newHop(next, near, far)
		if err != nil {
			return nil, err
		}
		route.add(hop)
		near = far
	}
	return route, nil
}

// add skips the source object between a link and the rows that refer to it: every link has its record.
func (r *Route) add(hop Hop) {
	if last := len(r.Hops) - 1; last > 0 && hop.ToMany && !r.Hops[last].ToMany && r.Hops[last].Near[0] == SourceRecordID &&
		r.Hops[last-1].Far[0] == UnifiedRecordID && len(r.Hops[last].Near) >= len(hop.Near) {
		hop.Near = r.Hops[last].Near[:len(hop.Near)]
		r.Hops = r.Hops[:last]
	}
	r.Hops = append(r.Hops, hop)
}

// pathFromProfile goes through the link. It is nil if from is not unified, or if to refers to it directly.
func (m Mapped) pathFromProfile(from, to *schema.Table, via []string) (path, error) {
	direct := m.withReferencesOf(m.mappedReferences(), to)
	if slices.ContainsFunc(direct, func(r reference) bool {
		return r.holder == to.Name && r.target == from.Name && path{{reference: r}}.passes(via)
	}) {
		return nil, nil
	}
	link, err := m.Link(from)
	if link == nil {
		return nil, err
	}
	record, _ := link.Field(SourceRecordID)
	source, err := m.Catalog.Table(Name(record.References), schema.Model)
	if err != nil {
		return nil, err
	}
	moves := path{{reference{link.Name, from.Name, UnifiedRecordID}, true}, {reference{link.Name, source.Name, SourceRecordID}, false}}
	if source.Name == to.Name && len(via) == 0 {
		return moves, nil
	}
	rest, err := m.findPath(source, to, via)
	return append(moves, rest...), err
}

// Link finds the link object of a unified object. It is nil for any other.
func (m Mapped) Link(unified *schema.Table) (*schema.Table, error) {
	stem, isUnified := strings.CutPrefix(unified.Name.Object, "Unified")
	for _, name := range m.Catalog.Names() {
		if !isUnified || name.Layer != schema.Model || name.Object == stem || strings.Replace(name.Object, "IdentityLink", "", 1) != stem {
			continue
		}
		link, err := m.Catalog.Table(name, schema.Model)
		if err != nil {
			return nil, err
		}
		if field, _ := link.Field(UnifiedRecordID); field.References == unified.Name.Object {
			return link, nil
		}
	}
	return nil, nil
}

func newHop(m move, near, far *schema.Table) (Hop, error) {
	holder, target := near, far
	if m.back {
		holder, target = far, near
	}
	held, key, err := Matching(holder, m.field, target)
	if m.back {
		return Hop{To: far, Near: key, Far: held, ToMany: true}, err
	}
	return Hop{To: far, Near: held, Far: key}, err
}

// Matching lists the fields that must be equal for a reference to match a row: those of its holder, and the target's.
func Matching(holder *schema.Table, field string, target *schema.Table) (held, key []string, err error) {
	targetKey, single := KeyOf(target)
	if !single {
		return nil, nil, fmt.Errorf("%s.%s cannot refer to %s, whose key has several fields; give that one field, built with KEY()", holder.Name.Object, field, target.Name)
	}
	reference := QualifiedField(holder, field)
	if qualifier, _ := holder.Field(reference.Qualifier); holder.Name.Layer == schema.Insight && qualifier.System && !slices.Contains(holder.Key, qualifier.Name) {
		reference.Qualifier = "" // the query did not select it
	}
	mine, _ := holder.Field(reference.ID)
	theirs, _ := target.Field(targetKey.ID)
	switch {
	case !mine.Type.SameStorage(theirs.Type):
		return nil, nil, fmt.Errorf("%s.%s is %s, but the key of %s is %s; give them one type", holder.Name.Object, field, mine.Type, target.Name.Object, theirs.Type)
	case reference.Qualifier != "" && targetKey.Qualifier != "":
		return []string{reference.ID, reference.Qualifier}, []string{targetKey.ID, targetKey.Qualifier}, nil
	case SharesIDs(target):
		return nil, nil, fmt.Errorf("%s has ids from several sources, and %s does not say whose its %s holds; select the qualifier there too, as %s",
			target.Name.Object, holder.Name, field, schema.QualifierOf(field))
	}
	return []string{reference.ID}, []string{targetKey.ID}, nil
}

// Gathers reports whether a member may have several rows before the last hop, as a unified profile has.
func (r *Route) Gathers() bool {
	return slices.ContainsFunc(r.Hops[:len(r.Hops)-1], Hop.fansOut)
}

// Last is the hop that reaches the related object.
func (r *Route) Last() Hop { return r.Hops[len(r.Hops)-1] }

// IsSingle reports whether a member has at most one related row.
func (r *Route) IsSingle() bool { return !slices.ContainsFunc(r.Hops, Hop.fansOut) }

// fansOut reports whether several rows can match, which they cannot if the reference is their key.
func (h Hop) fansOut() bool {
	return h.ToMany && slices.ContainsFunc(h.To.Key, func(part string) bool { return !slices.Contains(h.Far, part) })
}

// Related is rows that belong to members.
type Related struct {
	Rows plan.Node
	// Member holds the member's id, and its qualifier unless the id is enough.
	Member []*plan.Column
}

// Reach pairs some rows of the related object, in columns named as its fields, with their members: each pair once.
func (r *Route) Reach(rows plan.Node) Related {
	var reached, previous plan.Node
	var member []*plan.Column
	if !r.Hops[0].ToMany {
		scan := plan.NewScan(r.From)
		reached, previous, member = scan, scan, KeyColumns(scan)
	}
	facts := plan.NewFacts()
	for i, hop := range r.Hops {
		next := rows
		if i < len(r.Hops)-1 {
			next = plan.NewScan(hop.To)
		}
		far := plan.FindAll(next, hop.Far)
		if reached == nil {
			reached, previous, member = next, next, far
			continue
		}
		near := plan.FindAll(previous, hop.Near)
		if pairs := plan.ColumnsOf(plan.Exprs(slices.Concat(member, near))...); !hop.ToMany && !facts.IsUnique(reached, pairs) {
			reached = plan.Distinct(reached, pairs...)
		}
		reached, previous = &plan.Join{Kind: plan.Inner, Left: reached, Right: next, Keys: JoinKeys(near, far)}, next
	}
	// The member's columns get names that no formula over the related fields can mean.
	renamed := plan.Fresh(member)
	for _, column := range renamed {
		column.Name = "member's " + column.Name
	}
	kept := rows.Columns()
	return Related{&plan.Project{Input: reached, Cols: slices.Concat(kept, renamed), Exprs: plan.Exprs(slices.Concat(kept, member))}, renamed}
}

// Join matches members, by the columns of their key, with their rows.
func (r Related) Join(kind plan.JoinKind, members plan.Node, key []*plan.Column) *plan.Join {
	return &plan.Join{Kind: kind, Left: members, Right: r.Rows, Keys: JoinKeys(key, r.Member)}
}

// JoinKeys equates two ids, which match nothing when null, and their qualifiers, with nulls equal.
func JoinKeys(left, right []*plan.Column) (keys []plan.JoinKey) {
	for i := range min(len(left), len(right)) {
		keys = append(keys, plan.JoinKey{Left: left[i], Right: right[i], NullsEqual: i > 0})
	}
	return keys
}

// KeyColumns picks the id and its qualifier out of a scan of an object for which KeyOf holds.
func KeyColumns(scan *plan.Scan) []*plan.Column {
	key, _ := KeyOf(scan.Table)
	if key.Qualifier == "" {
		return plan.FindAll(scan, []string{key.ID})
	}
	return plan.FindAll(scan, []string{key.ID, key.Qualifier})
}

// MemberRows yields the rows of a MemberTable: the key's columns, and a value for each of the table's own fields.
func MemberRows(table *schema.Table, rows plan.Node, key []*plan.Column, values ...plan.Expr) plan.Node {
	var qualifier plan.Expr = plan.Null(schema.Text)
	if len(key) > 1 {
		qualifier = key[1]
	}
	exprs := append([]plan.Expr{key[0], qualifier}, values...)
	named := &plan.Project{Input: rows, Cols: plan.ColumnsFor(table.Fields[:len(exprs)]), Exprs: exprs}
	return plan.WithSystemFields(named, table, plan.Origin{})
}
