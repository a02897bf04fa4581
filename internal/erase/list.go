package erase

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// ListID is the step that keeps the list of erased people. The list has only keyed hashes of their ids and addresses.
const ListID = "erasure"

// What that step remembers: the key of the hashes, and the spaces that have any, one to a line.
const (
	secretKey = "secret"
	spacesKey = "spaces"
)

// listSchema groups the hashes under a random number for each person, so that one of them lifts all.
var listSchema = &schema.Table{
	Name:   schema.Name{Layer: schema.State, Object: ListID + "/list"},
	Fields: []schema.Field{{Name: "hash", Type: schema.Integer}, {Name: "person", Type: schema.Integer}}, Key: []string{"hash"},
}

// List is the erased people of one state of the lake.
type List struct {
	table  *lake.Table // nil before the first erasure
	state  lake.StepState
	spaces []string
	mac    hash.Hash
}

// HasList reports whether anybody is kept out.
func HasList(view *lake.View) bool {
	table := view.Table(listSchema.Name)
	return table != nil && table.Rows > 0
}

// OpenList reads what the hashes need. A List is for one goroutine.
func OpenList(ctx context.Context, view *lake.View) (*List, error) {
	state, err := view.Step(ctx, ListID)
	if err != nil {
		return nil, err
	}
	state.Values[secretKey] = cmp.Or(state.Values[secretKey], rand.Text())
	return &List{view.Table(listSchema.Name), state, strings.FieldsFunc(state.Values[spacesKey], func(r rune) bool { return r == '\n' }),
		hmac.New(sha256.New, []byte(state.Values[secretKey]))}, nil
}

func (l *List) hash(space, text string) int64 {
	l.mac.Reset()
	l.mac.Write([]byte(space + "\n" + text))
	var sum [sha256.Size]byte
	return int64(binary.LittleEndian.Uint64(l.mac.Sum(sum[:0])))
}

// entry is one id, or one form of an address, to keep out.
type entry struct {
	space, text string
	person      int
}

func (f *finder) entries() (all []entry) {
	for space, values := range f.values {
		o := f.byID[space]
		if o == nil || !o.hasRecords() || o.Plan == nil && !o.IsStream { // what identity gives out never arrives
			continue
		}
		for text, v := range values {
			all = append(all, entry{space, text, f.who(v.person)})
		}
	}
	for space, forms := range f.addresses {
		for form, person := range forms {
			if _, shared := f.shared[space][form]; !shared {
				all = append(all, entry{space, form, f.who(person)})
			}
		}
	}
	return all
}

// among yields the list's rows that have one of some hashes, with their places.
func (l *List) among(ctx context.Context, s engine.Session, hashes plan.Node) (plan.Node, error) {
	read := lake.Read{Fields: listSchema.FieldNames(), Located: true}
	if l.table == nil {
		return plan.Empty(plan.ColumnsFor(slices.Repeat(listSchema.Fields, 2))), nil
	}
	rows, _, err := l.table.Lookup(ctx, s, read, listSchema.Key, hashes)
	return rows, err
}

func load(ctx context.Context, s engine.Session, columns []*plan.Column, rows iter.Seq[schema.Row]) (*plan.Temp, error) {
	return s.Load(ctx, columns, func(add func(schema.Row) error) error {
		for values := range rows {
			if err := add(values); err != nil {
				return err
			}
		}
		return nil
	})
}

// Add gives the commit that keeps the people of a finding out.
func (l *List) Add(ctx context.Context, to *lake.Lake, s engine.Session, found *Finding) (lake.Commit, error) {
	people, rows, spaces := map[int]int64{}, map[int64]schema.Row{}, slices.Clone(l.spaces)
	for _, e := range found.entries {
		if people[e.person] == 0 {
			people[e.person] = l.hash("person", rand.Text())
		}
		hash := l.hash(e.space, e.text)
		if rows[hash] = (schema.Row{hash, people[e.person]}); !slices.Contains(spaces, e.space) {
			spaces = append(spaces, e.space)
		}
	}
	commit := lake.Commit{Step: ListID, Revision: l.state.Revision, Set: map[string]string{secretKey: l.state.Values[secretKey], spacesKey: strings.Join(spaces, "\n")}}
	added, err := load(ctx, s, plan.ColumnsFor(listSchema.Fields), maps.Values(rows))
	if err != nil {
		return commit, err
	}
	known, err := l.among(ctx, s, plan.Select(added, added.Cols[0]))
	if err != nil {
		return commit, err
	}
	staged, err := to.Stage(ctx, s, lake.Write{Base: l.table, Schema: listSchema, New: plan.JoinOn(plan.Anti, added, known, added.Cols[:1], known.Columns()[:1])})
	commit.Writes = []*lake.Staged{staged}
	return commit, err
}

// peopleOf gives the numbers of those who have any of some entries.
func (l *List) peopleOf(ctx context.Context, s engine.Session, entries []entry) (*plan.Temp, error) {
	var rows []schema.Row
	for _, e := range entries {
		rows = append(rows, schema.Row{l.hash(e.space, e.text)})
	}
	hashes, err := load(ctx, s, plan.ColumnsFor(listSchema.Fields[:1]), slices.Values(rows))
	if err != nil {
		return nil, err
	}
	found, err := l.among(ctx, s, hashes)
	if err != nil {
		return nil, err
	}
	return s.Materialize(ctx, plan.Rename(plan.Distinct(found, found.Columns()[1])))
}

// Has reports whether any of some keys of a space is kept out.
func (l *List) Has(ctx context.Context, s engine.Session, space string, keys []schema.Row) (bool, error) {
	people, err := l.peopleOf(ctx, s, entriesOf(space, keys))
	return err == nil && people.Rows > 0, err
}

// entriesOf takes a single text as it is too, since that is how a key of several parts is named.
func entriesOf(space string, keys []schema.Row) (all []entry) {
	for _, key := range keys {
		if all = append(all, entry{space: space, text: schema.FormatKey(key...)}); len(key) == 1 {
			all = append(all, entry{space: space, text: schema.Format(key[0])})
		}
	}
	return all
}

// Lift gives the commit that lets the people of a request return, and counts them.
func (l *List) Lift(ctx context.Context, to *lake.Lake, s engine.Session, m *Map, request Request) (commit lake.Commit, lifted int64, err error) {
	addresses, err := request.addresses()
	if err != nil {
		return commit, 0, err
	}
	target, err := m.target(request)
	if err != nil {
		return commit, 0, err
	}
	var named []entry
	for _, id := range request.IDs {
		named = append(named, entriesOf(target.id, target.possibleKeys(id, request.Qualifier))...)
	}
	for _, address := range addresses {
		for _, form := range soughtForms(address.space, address.text) {
			named = append(named, entry{space: address.space, text: form})
		}
	}
	people, err := l.peopleOf(ctx, s, named)
	if err != nil || people.Rows == 0 {
		return commit, 0, err
	}
	all, err := l.table.Scan(ctx, s, lake.Read{Fields: listSchema.FieldNames(), Located: true})
	if err != nil {
		return commit, 0, err
	}
	staged, err := to.Stage(ctx, s, lake.Write{Base: l.table, Schema: listSchema, Old: plan.JoinOn(plan.Semi, all, people, all.Columns()[1:2], people.Cols)})
	return lake.Commit{Step: ListID, Revision: l.state.Revision, Writes: []*lake.Staged{staged}}, people.Rows, err
}
