package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/identity/normalize"
	"github.com/tarndata/tarn/internal/identity/similar"
	"github.com/tarndata/tarn/internal/schema"
)

// Request names people: by their ids in one object, by address, or both.
type Request struct {
	Object    schema.Name
	IDs       []string
	Qualifier *string // nil if the ids alone must do
	Emails    []string
	Phones    []string
	// Only leaves alone the other records that identity has linked to those named.
	Only bool
}

func (r Request) addresses() (all []givenAddress, err error) {
	for space, texts := range map[string][]string{emails: r.Emails, phones: r.Phones} {
		for _, text := range texts {
			if len(keptForms(space, text)) == 0 {
				return nil, fmt.Errorf("%q is not an address by %s that reaches one person; correct it, or name the person by id", text, space)
			}
			all = append(all, givenAddress{space: space, text: text})
		}
	}
	return all, nil
}

// ErrUnknown is in the error for an id that no row has.
var ErrUnknown = errors.New("nothing was erased")

// Find works out all that the lake holds about some people. An id that no row has is an error, unless isErased says so of it.
func (m *Map) Find(ctx context.Context, env Env, request Request, isErased func(space string, values []schema.Row) (bool, error)) (*Finding, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	f := m.newFinder(ctx, env)
	f.only = request.Only
	addresses, err := request.addresses()
	if err != nil {
		return nil, err
	}
	target, err := m.target(request)
	if err != nil {
		return nil, err
	}
	f.prepare(target)
	if err := f.startFromIDs(target, request, isErased); err != nil {
		return nil, err
	}
	holders, err := f.startFromAddresses(addresses)
	if err == nil {
		err = f.settleRecords()
	}
	if err == nil {
		err = f.followAddresses(addresses)
	}
	if err == nil {
		err = f.settle()
	}
	if err != nil {
		return nil, err
	}
	f.doubtHolders(addresses, holders)
	f.doubtRows()
	return f.finding()
}

// Again finds in another lake, such as a branch's, the people of an earlier finding.
func (m *Map) Again(ctx context.Context, env Env, earlier *Subject) (*Finding, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	f := m.newFinder(ctx, env)
	f.only = true // they have been followed, and other rules may link more
	f.prepare(nil)
	person := f.newPerson()
	for space, values := range earlier.Values {
		if o := m.byID[space]; isAddress(space) || o != nil && o.hasRecords() && !m.isUnified(space) {
			for _, t := range values {
				f.learn(space, t, person, nil)
			}
		}
	}
	if err := f.settle(); err != nil {
		return nil, err
	}
	return f.finding()
}

// prepare finds the places that say whose a row is. In a project with no model, the stream that was named is of people.
func (f *finder) prepare(target *object) {
	if target != nil && target.IsStream && !target.hasPlace(individuals) && f.byID[individuals] == nil {
		target.isPeople = true
	}
	f.expand(emails, phones)
	for _, o := range f.objects {
		if o.isPeople {
			f.expand(o.id)
		}
	}
}

// settleRecords follows ids alone, so that an address is not taken for shared by a record that is yet to be linked.
func (f *finder) settleRecords() error {
	for {
		at := slices.IndexFunc(f.objects, func(o *object) bool { return f.stale[o] && o.hasRecords() })
		if at < 0 {
			return nil
		} else if err := f.examine(f.objects[at]); err != nil {
			return err
		}
	}
}

// target is the object whose key the ids are of, or nil if there are none.
func (m *Map) target(request Request) (*object, error) {
	o := m.byID[request.Object.ID()]
	switch {
	case len(request.IDs) == 0:
		return nil, nil
	case o == nil || len(o.Table.Key) == 0:
		return nil, fmt.Errorf("%s has no key to name a person by; name a stream or a model object", request.Object)
	}
	if first, _ := o.Table.Field(o.Table.Key[0]); first.References != "" && (!o.hasRecords() || o.linked() != "") {
		request.Object = model.Name(first.References)
		return m.target(request)
	}
	switch {
	case o.isAccounts:
		return nil, fmt.Errorf("the rows of %s are accounts, which other people belong to; erase each person, or delete the account at its source", o.Table.Name)
	case !o.hasRecords():
		return nil, fmt.Errorf("%s is computed from other objects; name the person in a stream or a model object, or by --email or --phone", o.Table.Name)
	}
	return o, nil
}

func (f *finder) startFromIDs(o *object, request Request, isErased func(string, []schema.Row) (bool, error)) error {
	if o == nil {
		return nil
	}
	key, single := model.KeyOf(o.Table)
	named := condition{parts: o.valuesOf([]string{cmp.Or(key.ID, o.Table.Identifier)})}
	for _, id := range request.IDs {
		named.values = append(named.values, tuple{id})
	}
	keys := map[string]map[string]tuple{}
	err := f.eachEver(o, []condition{named}, nil, func(r row) {
		id, t := r.tupleAt(o, named.parts)[0].(string), r.tupleAt(o, o.key())
		if single && len(t) == 2 && request.Qualifier != nil && schema.Format(t[1]) != *request.Qualifier {
			return
		}
		if keys[id] == nil {
			keys[id] = map[string]tuple{}
		}
		keys[id][t.String()] = t
	})
	for _, id := range request.IDs {
		if err != nil {
			break
		}
		switch found := slices.Collect(maps.Values(keys[id])); len(found) {
		case 0:
			err = unknownID(o, id, request.Qualifier, isErased)
		case 1:
			f.learn(o.id, found[0], f.newPerson(), nil)
		default:
			err = fmt.Errorf("several rows of %s have the id %q; say whose it is with --qualifier: %s", o.Table.Name, id, qualifiersOf(found))
		}
	}
	return err
}

func qualifiersOf(keys []tuple) string {
	var names []string
	for _, key := range keys {
		names = append(names, fmt.Sprintf("%q", schema.Format(key[len(key)-1])))
	}
	return strings.Join(slices.Sorted(slices.Values(names)), " or ")
}

func unknownID(o *object, id string, qualifier *string, isErased func(string, []schema.Row) (bool, error)) error {
	if erased, err := isErased(o.id, o.possibleKeys(id, qualifier)); erased || err != nil {
		return err
	}
	return fmt.Errorf("%s has no row with the id %q, and has had none, so %w; correct the id, or name the person by --email or --phone", o.Table.Name, id, ErrUnknown)
}

// possibleKeys lists the keys that an id may stand for. One of several parts is known by its text.
func (o *object) possibleKeys(id string, qualifier *string) (keys []schema.Row) {
	if _, single := model.KeyOf(o.Table); !single || len(o.Table.Key) == 1 {
		return []schema.Row{{id}}
	}
	qualifiers := append([]string{""}, o.Table.Qualifiers...)
	if qualifier != nil {
		qualifiers = []string{*qualifier}
	}
	for _, q := range qualifiers {
		if keys = append(keys, schema.Row{id, q}); q == "" {
			keys[len(keys)-1][1] = nil
		}
	}
	return keys
}

// holder is a person, or a row that names none, that has one of the addresses asked for.
type holder struct {
	*object
	label  string
	person int // -1 for such a row
	living bool
}

// startFromAddresses starts from each person who has one of the addresses, or else from each who had it. It gives them
// for each address, and sets the addresses' people.
func (f *finder) startFromAddresses(addresses []givenAddress) ([][]holder, error) {
	type held struct {
		*object
		row
	}
	rows, holders := make([][]held, len(addresses)), make([][]holder, len(addresses))
	for _, space := range []string{emails, phones} {
		forms := map[string]int{}
		for i, address := range addresses {
			for _, form := range keptForms(address.space, address.text) {
				if address.space == space {
					forms[form] = i
				}
			}
		}
		spellings, err := f.spellings(space, forms)
		if err == nil {
			err = f.eachHolder(space, spellings, func(o *object, r row, spelling string) {
				if !o.isAccounts {
					rows[spellings[spelling]] = append(rows[spellings[spelling]], held{o, r})
				}
			})
		}
		if err != nil {
			return nil, err
		}
	}
	for i := range addresses {
		if slices.ContainsFunc(rows[i], func(h held) bool { return h.living }) {
			rows[i] = slices.DeleteFunc(rows[i], func(h held) bool { return !h.living })
		}
		addresses[i].person = -1
		for _, h := range rows[i] {
			found := f.startFromHolder(h.object, h.row)
			holders[i], addresses[i].person = append(holders[i], found), max(addresses[i].person, found.person)
		}
		if addresses[i].person < 0 {
			addresses[i].person = f.newPerson()
		}
	}
	return holders, nil
}

// startFromHolder starts from the person whose row it is: the one that it is, or else the first that it names.
func (f *finder) startFromHolder(o *object, r row) holder {
	key := r.tupleAt(o, o.key())
	found := holder{o, o.Table.Name.String() + " " + key.String(), -1, r.living}
	space := o.id
	if !o.isPeople {
		at := slices.IndexFunc(o.places, func(p *place) bool { return f.namesPeople(p.space) && r.tupleAt(o, p.parts) != nil })
		if at < 0 {
			return found
		}
		space, key = o.places[at].space, r.tupleAt(o, o.places[at].parts)
	}
	found.person = f.newPerson()
	f.learn(space, key, found.person, nil)
	return found
}

// doubtHolders notes the addresses that do not lead to one person for sure.
func (f *finder) doubtHolders(addresses []givenAddress, holders [][]holder) {
	for i, address := range addresses {
		people, loose, isPast := map[int]string{}, map[*object][]string{}, false
		for _, h := range holders[i] {
			if h.person >= 0 {
				people[f.who(h.person)], isPast = h.label, !h.living && f.hasPresentRows(h.person)
			} else if h.living && h.Table.Category != schema.Engagement {
				loose[h.object] = append(loose[h.object], h.label)
			}
		}
		labels := slices.Sorted(maps.Values(people))
		switch {
		case len(people) > 1:
			f.doubt("%s is the address of records that nothing links, and so perhaps of several people: %s", address.text, listSome(labels))
		case isPast:
			f.doubt("nobody has %s now, and %s had it before", address.text, labels[0])
		}
		for _, o := range f.objects {
			if labels := slices.Compact(slices.Sorted(slices.Values(loose[o]))); len(labels) > 1 {
				f.doubt("%s is in several rows that nothing shows to be one person's: %s", address.text, listSome(labels))
			}
		}
	}
}

func (f *finder) hasPresentRows(person int) bool {
	return slices.ContainsFunc(f.objects, func(o *object) bool {
		return slices.ContainsFunc(f.rows[o], func(r theirRow) bool { return r.living && f.who(r.person) == f.who(person) })
	})
}

// doubtRows notes the rows that are also somebody else's, and the linked records that look like different people.
func (f *finder) doubtRows() {
	for _, o := range f.objects {
		var both []string
		for _, r := range f.rows[o] {
			if o.IsStream && r.living && f.judge(o, r.row).namesAnother {
				both = append(both, r.tupleAt(o, o.key()).String())
			}
		}
		if len(both) > 0 {
			f.doubt("rows of %s also name somebody else, who would lose them: %s", o.Table.Name, listSome(both))
		}
	}
	o := f.byID[individuals]
	first := map[int]theirRow{}
	for _, r := range f.rows[o] {
		other, seen := first[f.who(r.person)]
		switch {
		case !r.living:
		case seen && looksOther(o, r.row, other.row):
			f.doubt("the records %s and %s are linked, but their first names or birth dates differ; --only leaves linked records alone",
				other.tupleAt(o, o.key()), r.tupleAt(o, o.key()))
		case !seen || other.text(o, "FirstName") == "":
			first[f.who(r.person)] = r
		}
	}
}

func (r row) text(o *object, field string) string {
	if at := o.Table.Index(field); at >= 0 {
		return normalize.Text(schema.Format(r.fields[at]))
	}
	return ""
}

func looksOther(o *object, a, b row) bool {
	differs := func(field string, alike func(x, y string) bool) bool {
		x, y := a.text(o, field), b.text(o, field)
		return x != "" && y != "" && x != y && !alike(x, y)
	}
	return differs("BirthDate", func(string, string) bool { return false }) || differs("FirstName", func(x, y string) bool {
		return len(x) == 1 && x[0] == y[0] || len(y) == 1 && x[0] == y[0] || new(similar.Meter).SamePerson(x, y)
	})
}

func (f *finder) doubt(format string, args ...any) {
	f.doubts = append(f.doubts, fmt.Sprintf(format, args...))
}

func listSome(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
