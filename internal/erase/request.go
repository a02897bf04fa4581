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
	f.doubtRows()
	if err := f.doubtHolders(addresses, holders, isErased); err != nil {
		return nil, err
	}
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
	key    tuple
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
	found := holder{o, key, -1, r.living}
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
