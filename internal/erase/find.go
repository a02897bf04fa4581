package erase

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
)

// Env is the state of the lake to look in.
type Env struct {
	View    *lake.View
	Session engine.Session
	Now     time.Time
}

// finder works out the values of each space that are the people's, by looking again at each object whose places have new ones.
type finder struct {
	*Map
	Env
	ctx  context.Context
	only bool

	values map[string]map[string]value // by space, and by the tuple's text
	sets   map[*place]map[string]int   // the people of a place's values, by their varying parts
	stale  map[*object]bool
	rows   map[*object][]theirRow
	// left counts the present rows that mention the people and are somebody else's.
	left  map[*object]int
	sides map[sideID]plan.Node
	// addresses has the kept forms of those that have been looked for, by space, and shared those that others have too.
	addresses, shared map[string]map[string]int
	// same leads from each person that was asked for to an earlier one that turned out to be the same, or to itself.
	same   []int
	doubts []string
}

// value is one of a person, who goes by the number of the request's part that led to them.
type value struct {
	tuple
	person int
}

type theirRow struct {
	row
	person int
}

func (m *Map) newFinder(ctx context.Context, env Env) *finder {
	return &finder{
		Map: m, Env: env, ctx: ctx, values: map[string]map[string]value{}, sets: map[*place]map[string]int{}, stale: map[*object]bool{},
		rows: map[*object][]theirRow{}, left: map[*object]int{}, sides: map[sideID]plan.Node{},
		addresses: map[string]map[string]int{emails: {}, phones: {}}, shared: map[string]map[string]int{emails: {}, phones: {}},
	}
}

func (f *finder) newPerson() int {
	f.same = append(f.same, len(f.same))
	return len(f.same) - 1
}

func (f *finder) who(person int) int {
	for f.same[person] != person {
		person = f.same[person]
	}
	return person
}

// learn adds a value, and has every object but the one that gave it looked at again.
func (f *finder) learn(space string, t tuple, person int, from *object) {
	if t == nil || space == accounts { // others belong to an account too
		return
	}
	if known, found := f.values[space][t.String()]; found {
		if f.namesPeople(space) {
			a, b := f.who(known.person), f.who(person)
			f.same[max(a, b)] = min(a, b)
		}
		return
	}
	if f.values[space] == nil {
		f.values[space] = map[string]value{}
		f.expand(space)
	}
	f.values[space][t.String()] = value{t, person}
	for _, o := range f.objects {
		for _, p := range o.places {
			if p.space == space {
				delete(f.sets, p)
				f.stale[o] = f.stale[o] || o != from || !sameParts(p.parts, o.key())
			}
		}
	}
}

func (f *finder) conditionAt(p *place) condition {
	c := condition{parts: p.parts}
	for _, v := range f.values[p.space] {
		c.values = append(c.values, v.tuple)
	}
	return c
}

// personAt says whose value a row has at a place.
func (f *finder) personAt(o *object, p *place, r row) (person int, found bool) {
	t := r.tupleAt(o, p.parts)
	if t == nil || !slices.Contains(p.parts, nil) {
		known, found := f.values[p.space][t.String()]
		return known.person, found && t != nil
	}
	if f.sets[p] == nil {
		f.sets[p] = map[string]int{}
		for _, v := range f.values[p.space] {
			f.sets[p][v.tuple[:1].String()] = v.person
		}
	}
	person, found = f.sets[p][t[:1].String()]
	return person, found
}

// verdict is whose a row is.
type verdict struct {
	theirs bool
	person int
	// namesAnother is set when the row also has the id of somebody who is not among the people.
	namesAnother bool
}

// takes reports whether a value at the place can make a row somebody's. A person's own row is theirs alone.
func (o *object) takes(p *place) bool {
	switch {
	case o.isAccounts:
		return false
	case o.isPeople:
		return p.own && (p.space == o.id || p.space == individuals) || !isAddress(p.space) && sameParts(p.parts[:1], o.key()[:1])
	}
	return p.own || p.space != o.id // a parent's id does not bring its children
}

// judge gives a row to the people if it names one of them, or if it names nobody else and has another value of theirs.
func (f *finder) judge(o *object, r row) (v verdict) {
	var theirIDs, otherIDs []plan.Expr
	mentions := false
	for _, p := range o.places {
		isPerson := f.namesPeople(p.space)
		switch person, found := f.personAt(o, p, r); {
		case !o.takes(p):
		case found && isPerson:
			v.theirs, v.person, theirIDs = true, person, append(theirIDs, p.parts[0])
		case found && !v.theirs:
			mentions, v.person = true, person
		case isPerson && r.tupleAt(o, p.parts) != nil:
			otherIDs = append(otherIDs, p.parts[0])
		}
	}
	v.namesAnother = slices.ContainsFunc(otherIDs, func(other plan.Expr) bool {
		return !slices.ContainsFunc(theirIDs, func(theirs plan.Expr) bool { return plan.Equal(theirs, other) })
	})
	v.theirs = v.theirs || mentions && (!v.namesAnother || o.isPeople || !o.hasRecords())
	return v
}

// settle goes on until no object is stale, and no row has an address that has not been looked for.
func (f *finder) settle() error {
	for {
		at := slices.IndexFunc(f.objects, func(o *object) bool { return f.stale[o] })
		if at < 0 || !f.objects[at].hasRecords() { // summaries come last, since nothing follows from them
			if err := f.followAddresses(nil); err != nil {
				return err
			}
			if at = slices.IndexFunc(f.objects, func(o *object) bool { return f.stale[o] }); at < 0 {
				return nil
			}
		}
		if err := f.examine(f.objects[at]); err != nil {
			return err
		}
	}
}

func (f *finder) examine(o *object) error {
	delete(f.stale, o)
	var conditions []condition
	for _, p := range o.places {
		conditions = append(conditions, f.conditionAt(p))
	}
	keys := f.computedKeys(o)
	var more []plan.Expr
	for _, key := range keys {
		more = append(more, key.from.parts...)
	}
	f.rows[o], f.left[o] = nil, 0
	err := f.eachEver(o, conditions, more, func(r row) {
		if v := f.judge(o, r); v.theirs {
			f.rows[o] = append(f.rows[o], theirRow{r, v.person})
		} else if r.living {
			f.left[o]++
		}
	})
	if err == nil && o.hasRecords() {
		err = f.learnFromRecords(o)
	}
	for _, key := range keys {
		if err == nil {
			err = f.learnComputed(key)
		}
	}
	return err
}

// learnFromRecords adds the keys of the people's rows, and follows identity's links.
func (f *finder) learnFromRecords(o *object) error {
	if o.linked() != "" {
		unified := o.valuesOf([]string{model.UnifiedRecordID})
		if err := f.learnFromRows(o, o.linked(), unified, !f.only); err != nil {
			return err
		}
		return f.learnFromRows(o, individuals, o.key(), true)
	}
	for _, r := range f.rows[o] {
		if r.living && o.isPeople && o.IsStream {
			f.learnWhoRowIs(o, r)
		}
	}
	if len(o.Table.Key) == 0 {
		return nil
	}
	return f.learnFromRows(o, o.id, o.key(), true)
}

// learnWhoRowIs adds the individuals that a row of people gives, unless it was found as one of those.
func (f *finder) learnWhoRowIs(o *object, r theirRow) {
	own := slices.DeleteFunc(slices.Clone(o.places), func(p *place) bool { return p.space != individuals || !p.own })
	if slices.ContainsFunc(own, func(p *place) bool { _, found := f.personAt(o, p, r.row); return found }) {
		return
	}
	for _, p := range own {
		f.learn(individuals, r.tupleAt(o, p.parts), r.person, nil)
	}
}

// learnFromRows adds the values that the people's rows have, and nobody else's present row. With outright set, those of their
// present rows count whoever else has them.
func (f *finder) learnFromRows(o *object, space string, parts []plan.Expr, outright bool) error {
	doubtful := map[string]value{}
	for _, r := range f.rows[o] {
		if t := r.tupleAt(o, parts); r.living && outright {
			f.learn(space, t, r.person, o)
		} else if t != nil {
			doubtful[t.String()] = value{t, r.person}
		}
	}
	if err := f.dropOthers(space, origin{object: o, parts: parts}, doubtful); err != nil {
		return err
	}
	for _, v := range doubtful {
		f.learn(space, v.tuple, v.person, nil)
	}
	return nil
}

// dropOthers takes out of some values those that are known, and those that somebody else's present row has.
func (f *finder) dropOthers(space string, from origin, values map[string]value) error {
	maps.DeleteFunc(values, func(text string, _ value) bool { _, known := f.values[space][text]; return known })
	c := condition{parts: from.parts}
	for _, v := range values {
		c.values = append(c.values, v.tuple)
	}
	return f.each(from.object, true, []condition{c}, from.parts, func(r row) {
		if !f.judge(from.object, r).theirs {
			delete(values, r.tupleAt(from.object, from.parts).String())
		}
	})
}

// computedKey is the key of an object that holds no id as it is, where one of its inputs gives it.
type computedKey struct {
	of   *object
	from origin
	all  []origin
}

// computedKeys lists those that are computed from the input's ids or addresses, such as by hashing them.
func (f *finder) computedKeys(input *object) (keys []computedKey) {
	var identifying []*plan.Column
	for _, p := range input.places {
		if len(f.values[p.space]) > 0 {
			identifying = append(identifying, plan.ColumnsOf(p.parts[0])...)
		}
	}
	for _, o := range f.objects {
		holdsIDs := slices.ContainsFunc(o.places, func(p *place) bool { return p.space != o.id && !isAddress(p.space) && len(f.values[p.space]) > 0 })
		if o.Plan == nil || len(o.Table.Key) == 0 || o.isPeople || o.isAccounts || holdsIDs {
			continue
		}
		all := f.trace(o.Plan, origin{parts: o.key()}.substituted(o.scan.Cols, plan.Exprs(o.Plan.Columns())).parts)
		for _, from := range all {
			if from.object == input && slices.ContainsFunc(plan.ColumnsOf(from.parts...), func(c *plan.Column) bool { return slices.Contains(identifying, c) }) {
				keys = append(keys, computedKey{o, from, all})
			}
		}
	}
	return keys
}

func (f *finder) learnComputed(key computedKey) error {
	values := map[string]value{}
	for _, r := range f.rows[key.from.object] {
		if t := r.tupleAt(key.from.object, key.from.parts); t != nil {
			values[t.String()] = value{t, r.person}
		}
	}
	for _, from := range key.all {
		if from.object == nil {
			return nil
		} else if err := f.dropOthers(key.of.id, from, values); err != nil {
			return err
		}
	}
	for _, v := range values {
		f.learn(key.of.id, v.tuple, v.person, nil)
	}
	return nil
}
