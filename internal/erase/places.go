// Package erase finds all that a lake holds about some people, and keeps them out afterwards.
//
// A space is a kind of identifier: the key of one object, or email addresses, or phone numbers. A place is where an
// object holds a space's values. Places follow from the definitions, as types do: through references, joins, and the
// way that each key is computed. Values then follow from rows: one that is about a person adds its own key and addresses.
package erase

import (
	"regexp"
	"slices"
	"sync"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Object is what the definitions say of one.
type Object struct {
	Table    *schema.Table
	IsStream bool
	// Plan computes it, with a column for each field. It is nil for a stream, and for what identity writes.
	Plan plan.Node
	// Checks holds the plans of its checks, whose joins say what its fields refer to.
	Checks []plan.Node
}

// The spaces that are no object's key. The others go by their objects' Name.ID.
const (
	emails = "email"
	phones = "phone"
)

var (
	individuals = model.Name("Individual").ID()
	accounts    = model.Name("Account").ID()
)

// Map has the places of a project. It is safe for concurrent use.
type Map struct {
	model   *model.Model
	objects []*object // streams first, and then each after those that it reads
	byID    map[string]*object

	mutex    sync.Mutex
	expanded map[string]bool
}

type object struct {
	Object
	id string
	// scan has the columns that its places are expressions of.
	scan   *plan.Scan
	places []*place
	// isPeople is set when each row is a person, and isAccounts when it is a company. Neither belongs to whom it mentions.
	isPeople, isAccounts bool
}

type place struct {
	space string
	// parts has one for each field of the space's key. It is nil for a qualifier that the object has lost.
	parts []plan.Expr
	// own is set when the value says who or what the row is, or how to reach them, rather than whom it mentions.
	own bool
}

// NewMap takes the objects each after those that it reads.
func NewMap(dataModel *model.Model, objects []Object) *Map {
	m := &Map{model: dataModel, byID: map[string]*object{}, expanded: map[string]bool{}}
	for _, given := range objects {
		o := &object{Object: given, id: given.Table.Name.ID(), scan: plan.NewScan(given.Table)}
		m.objects, m.byID[o.id] = append(m.objects, o), o
	}
	slices.SortStableFunc(m.objects, func(a, b *object) int { return a.rank() - b.rank() })
	m.expand(individuals, accounts)
	for _, o := range m.objects {
		o.isPeople = o.hasOwn(individuals) && (o.IsStream || o.id == individuals) || m.isUnified(o.id)
		o.isAccounts = !o.isPeople && o.isKeyedBy(accounts)
		o.isPeople = o.isPeople || o.IsStream && o.Table.Category == schema.Profile && !o.isAccounts && !o.hasPlace(individuals)
	}
	return m
}

func (o *object) rank() int {
	switch {
	case o.IsStream:
		return 0
	case o.isModel():
		return 1
	}
	return 2
}

func (o *object) isModel() bool { return o.Table.Name.Layer == schema.Model }

// hasRecords is true of an object whose rows are things with keys of their own, and not summaries of others.
func (o *object) hasRecords() bool { return o.IsStream || o.isModel() }

func (o *object) hasOwn(space string) bool {
	return slices.ContainsFunc(o.places, func(p *place) bool { return p.space == space && p.own })
}

func (o *object) hasPlace(space string) bool {
	return slices.ContainsFunc(o.places, func(p *place) bool { return p.space == space })
}

func (o *object) isKeyedBy(space string) bool {
	return o.id == space || o.IsStream && slices.ContainsFunc(o.places, func(p *place) bool {
		return p.space == space && p.own && plan.Covers(plan.FindAll(o.scan, o.Table.Key), plan.ColumnsOf(p.parts[0]))
	})
}

// valuesOf gives fields as expressions. The key's qualifier is a constant where the definitions fix it.
func (o *object) valuesOf(fields []string) (values []plan.Expr) {
	key, single := model.KeyOf(o.Table)
	for _, name := range fields {
		switch fixed := single && name == key.Qualifier && len(o.Table.Qualifiers) == 1; {
		case fixed && o.Table.Qualifiers[0] == "":
			values = append(values, plan.Null(schema.Text))
		case fixed:
			values = append(values, plan.Text(o.Table.Qualifiers[0]))
		default:
			values = append(values, plan.Find(o.scan, name))
		}
	}
	return values
}

func (o *object) key() []plan.Expr { return o.valuesOf(o.Table.Key) }

// linked is the unified object of which this one says whose records are whose, or empty.
func (o *object) linked() string {
	record, _ := o.Table.Field(model.SourceRecordID)
	unified, _ := o.Table.Field(model.UnifiedRecordID)
	if o.Plan != nil || model.Name(record.References).ID() != individuals {
		return ""
	}
	return model.Name(unified.References).ID()
}

func (m *Map) isUnified(space string) bool {
	return slices.ContainsFunc(m.objects, func(o *object) bool { return o.linked() == space })
}

// namesPeople reports whether a space's values are people.
func (m *Map) namesPeople(space string) bool { return m.byID[space] != nil && m.byID[space].isPeople }

func isAddress(space string) bool { return space == emails || space == phones }

// expand finds all the places of some spaces.
func (m *Map) expand(spaces ...string) {
	for _, space := range spaces {
		if m.expanded[space] {
			continue
		}
		m.expanded[space] = true
		m.addDeclared(space)
		for grew := true; grew; {
			before := m.count()
			for _, o := range m.objects {
				m.inferFromInputs(o, space)
			}
			grew = m.count() > before
		}
	}
}

func (m *Map) count() (places int) {
	for _, o := range m.objects {
		places += len(o.places)
	}
	return places
}

var (
	addressTypes = map[string]schema.Type{emails: schema.Email, phones: schema.Phone}
	// ownAddress matches what comes before the address in a field's name when the address is the row's own.
	ownAddress = regexp.MustCompile(`(?i)^(customer|contact|user|person|personal|work|home|primary|secondary|other|alt|mobile|cell|tele|formattede164|)[-_ ]?$`)
)

// addDeclared starts from what the definitions say outright: a key and the references to it, or fields of addresses.
func (m *Map) addDeclared(space string) {
	target := m.byID[space]
	if target != nil && len(target.Table.Key) > 0 {
		m.add(target, &place{space, target.key(), true}, target.hasRecords())
	}
	for _, o := range m.objects {
		for _, field := range o.Table.Fields {
			if whose, holds := field.HoldsAddress(addressTypes[space]); holds && o.hasRecords() {
				m.add(o, &place{space, o.valuesOf([]string{field.Name}), ownAddress.MatchString(whose)}, true)
			} else if target != nil && m.refers(o, field, space) {
				m.add(o, &place{space: space, parts: reference(o, field, target)}, true)
			}
		}
	}
}

func (m *Map) refers(o *object, field schema.Field, space string) bool {
	targets := []string{field.References}
	if defined := m.model.Object(o.Table.Name.String()); defined != nil && defined.Field(field.Name) != nil {
		targets = append(targets, defined.Field(field.Name).Targets...)
	}
	return slices.ContainsFunc(targets, func(target string) bool { return target != "" && model.Name(target).ID() == space })
}

// reference gives a field, and its qualifier if the target's key has one.
func reference(o *object, field schema.Field, target *object) []plan.Expr {
	parts := o.valuesOf([]string{field.Name})
	if len(target.Table.Key) == 1 {
		return parts
	}
	if qualifier := model.QualifiedField(o.Table, field.Name).Qualifier; qualifier != "" {
		return append(parts, o.valuesOf([]string{qualifier})...)
	}
	if fixed, isFixed := target.key()[1].(*plan.Literal); isFixed {
		return append(parts, fixed)
	}
	return append(parts, nil)
}

// add notes a place, and with back set also those that its values are computed from.
func (m *Map) add(o *object, p *place, back bool) {
	if len(plan.ColumnsOf(p.known()...)) == 0 || o.IsStream && p.space != o.id && slices.Contains(p.parts, nil) {
		return
	}
	at := slices.IndexFunc(o.places, func(other *place) bool { return other.space == p.space && sameParts(other.parts, p.parts) })
	switch {
	case at < 0:
		o.places = append(o.places, p)
	case p.own && !o.places[at].own:
		o.places[at].own = true
	default:
		return
	}
	if !back || o.Plan == nil || slices.Contains(p.parts, nil) {
		return
	}
	computed := origin{parts: p.parts}.substituted(o.scan.Cols, plan.Exprs(o.Plan.Columns()))
	for _, from := range m.trace(o.Plan, computed.parts) {
		if from.object != nil {
			m.add(from.object, &place{p.space, from.parts, p.own}, true)
		}
	}
}

func (p *place) known() []plan.Expr {
	return slices.DeleteFunc(slices.Clone(p.parts), func(part plan.Expr) bool { return part == nil })
}

// readsRowNumber is true of a place whose values are only positions in files, which other records take later.
func (p *place) readsRowNumber() bool {
	return slices.ContainsFunc(plan.ColumnsOf(p.known()...), func(c *plan.Column) bool { return c.Name == project.RowKey })
}

// inferFromInputs adds the object's fields that pass a space's values on, and what its joins compare with those.
func (m *Map) inferFromInputs(o *object, space string) {
	plans := o.Checks
	if o.Plan != nil {
		plans = append(slices.Clone(plans), o.Plan)
		for _, parts := range m.holding(o.Plan, o.Plan.Columns(), space) {
			m.add(o, &place{space: space, parts: moved(parts, o.Plan.Columns(), o.valuesOf(o.Table.FieldNames()))}, false)
		}
	}
	if source := m.byID[space]; source != nil && !source.hasRecords() { // a summary's key says nothing of other rows
		return
	}
	for _, n := range plan.Nodes(plans...) {
		if join, joins := n.(*plan.Join); joins {
			left, right := join.KeyColumns()
			m.equate(join.Left, left, join.Right, right, space)
			m.equate(join.Right, right, join.Left, left, space)
		}
	}
}

func (m *Map) equate(side plan.Node, keys []*plan.Column, other plan.Node, otherKeys []*plan.Column, space string) {
	for _, parts := range m.holding(side, keys, space) {
		if slices.Contains(parts, nil) {
			continue
		}
		for _, from := range m.trace(other, moved(parts, keys, plan.Exprs(otherKeys))) {
			if from.object != nil {
				m.add(from.object, &place{space: space, parts: from.parts}, true)
			}
		}
	}
}

// moved puts other values in place of the parts that are columns.
func moved(parts []plan.Expr, columns []*plan.Column, values []plan.Expr) []plan.Expr {
	results := slices.Clone(parts)
	for i, part := range parts {
		if column, isColumn := part.(*plan.Column); isColumn {
			results[i] = values[slices.Index(columns, column)]
		}
	}
	return results
}

// holding lists the ways in which some of a node's columns hold a space's values, in every row.
func (m *Map) holding(n plan.Node, columns []*plan.Column, space string) (ways [][]plan.Expr) {
	for _, first := range columns {
		places := m.placesBehind(n, first, space)
		if len(places) == 0 {
			continue
		}
		parts := []plan.Expr{first}
		for at := 1; at < len(places[0].parts); at++ {
			parts = append(parts, m.partBeside(n, first, columns, places, at))
		}
		lostOnlyQualifier := len(parts) == 2 && m.byID[space].Table.Key[1] == schema.QualifierOf(m.byID[space].Table.Key[0]) &&
			!slices.ContainsFunc(places, func(p *place) bool { _, fixed := p.parts[1].(*plan.Literal); return fixed })
		if !slices.Contains(parts, nil) || lostOnlyQualifier {
			ways = append(ways, parts)
		}
	}
	return ways
}

// placesBehind gives, for each origin of a column, a place that starts with it. It is empty unless all have one.
func (m *Map) placesBehind(n plan.Node, column *plan.Column, space string) (places []*place) {
	for _, from := range m.trace(n, []plan.Expr{column}) {
		if from.object == nil {
			return nil
		}
		at := slices.IndexFunc(from.places, func(p *place) bool { return p.space == space && sameParts(p.parts[:1], from.parts) })
		if at < 0 {
			return nil
		}
		places = append(places, from.places[at])
	}
	return places
}

// partBeside finds a later part of some places in the node's rows: a constant, one of the columns, or nil.
func (m *Map) partBeside(n plan.Node, first *plan.Column, columns []*plan.Column, places []*place, at int) plan.Expr {
	fixed, isFixed := places[0].parts[at].(*plan.Literal)
	if isFixed && !slices.ContainsFunc(places, func(p *place) bool { return !sameParts(p.parts[at:at+1], []plan.Expr{fixed}) }) {
		return fixed
	}
	for _, column := range columns {
		if slices.EqualFunc(m.trace(n, []plan.Expr{first, column}), places, func(from origin, p *place) bool {
			return from.object != nil && sameParts(from.parts[1:], p.parts[at:at+1])
		}) {
			return column
		}
	}
	return nil
}
