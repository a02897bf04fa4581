package identity

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/identity/match"
	"github.com/tarndata/tarn/internal/schema"
)

// holding is a row of the keys table.
type holding struct {
	hash   uint64
	serial int64
}

// keyChanges follows a change through the keys and crowds tables. It never reads the holders of a key that stays
// crowded, so a value that 100,000 records share costs no more than any other.
type keyChanges struct {
	*run
	// steps holds +1 for a holding that is added, and -1 for one that is removed.
	steps map[holding]int
	// holdings holds the stored rows, with their places, of each key whose holders were read.
	holdings map[uint64][]schema.Row
	// crowds holds the keys that are crowded now, and storedCrowds the rows of those that were, among those asked about.
	crowds       crowds
	storedCrowds map[uint64]schema.Row
	asked        map[uint64]bool
}

func newKeyChanges(r *run) *keyChanges {
	return &keyChanges{
		run: r, steps: map[holding]int{}, holdings: map[uint64][]schema.Row{},
		crowds: crowds{}, storedCrowds: map[uint64]schema.Row{}, asked: map[uint64]bool{},
	}
}

// readCrowds makes sure that crowds is right for every key of the indexes.
func (k *keyChanges) readCrowds(indexes ...*match.Index) {
	table := k.stored(k.crowdsTable(), true)
	if table.table == nil || table.table.Rows == int64(len(k.storedCrowds)) {
		return
	}
	var hashes []int64
	for _, index := range indexes {
		for key := range index.Keys() {
			if !k.asked[key.Hash] {
				k.asked[key.Hash], hashes = true, append(hashes, int64(key.Hash))
			}
		}
	}
	rows := table.scan
	if int64(len(hashes)) < table.table.Rows {
		rows = func() plan.Node { return table.lookupNumbers("hash", hashes) }
	}
	k.each(rows(), func(row schema.Row) {
		if c := crowdOf(row); k.storedCrowds[c.hash] == nil {
			k.crowds[c.hash], k.storedCrowds[c.hash] = c, slices.Clone(row)
		}
	})
}

func (k *keyChanges) readHolders(hashes map[uint64]bool) {
	var unread []int64
	for hash := range hashes {
		if _, read := k.holdings[hash]; !read {
			k.holdings[hash], unread = nil, append(unread, int64(hash))
		}
	}
	k.each(k.stored(k.keysTable(), true).lookupNumbers("hash", unread), func(row schema.Row) {
		hash := uint64(row[0].(int64))
		k.holdings[hash] = append(k.holdings[hash], slices.Clone(row))
	})
}

// apply takes the keys of the old records away, adds those of the current ones, and counts each key anew.
func (k *keyChanges) apply(old, current []record) {
	type change struct {
		net    int
		holder match.Record
	}
	changes := map[match.Key]change{}
	indexes := []*match.Index{k.matcher.Index(valuesOf(old)), k.matcher.Index(valuesOf(current))}
	for side, records := range [][]record{old, current} {
		step := 2*side - 1
		for key, holders := range indexes[side].Keys() {
			changes[key] = change{changes[key].net + step*len(holders), records[holders[0]].values}
			for _, holder := range holders {
				k.steps[holding{key.Hash, records[holder].serial}] += step
			}
		}
	}
	k.readCrowds(indexes...)
	needed := map[uint64]bool{}
	for key, c := range changes {
		if !k.crowds.has(key.Hash) || k.crowds[key.Hash].records+c.net <= k.matcher.Limit(key) {
			needed[key.Hash] = true
		}
	}
	k.readHolders(needed)
	for key, c := range changes {
		count := max(k.crowds[key.Hash].records, len(k.holdings[key.Hash])) + c.net
		if delete(k.crowds, key.Hash); count > k.matcher.Limit(key) {
			k.crowds[key.Hash] = crowd{key.Hash, count, key.Rule, k.matcher.ValueOf(key, c.holder)}
		}
	}
}

// holdersOfCrossed gives the stored holders of the keys that crossed their limit, either way.
func (k *keyChanges) holdersOfCrossed() map[int64]bool {
	serials := map[int64]bool{}
	for hash := range k.holdings {
		if was := k.storedCrowds[hash] != nil; was != k.crowds.has(hash) {
			k.addHolders(serials, hash)
		}
	}
	return serials
}

// holders gives the stored records that share with any of these a key that is not crowded.
func (k *keyChanges) holders(records []record) map[int64]bool {
	index := k.matcher.Index(valuesOf(records))
	k.readCrowds(index)
	hashes := map[uint64]bool{}
	for key := range index.Keys() {
		if !k.crowds.has(key.Hash) {
			hashes[key.Hash] = true
		}
	}
	k.readHolders(hashes)
	serials := map[int64]bool{}
	for hash := range hashes {
		k.addHolders(serials, hash)
	}
	return serials
}

func (k *keyChanges) addHolders(serials map[int64]bool, hash uint64) {
	for _, row := range k.holdings[hash] {
		serials[row[1].(int64)] = true
	}
}

func (k *keyChanges) newlyCrowded() crowds {
	found := crowds{}
	for hash, c := range k.crowds {
		if k.storedCrowds[hash] == nil {
			found[hash] = c
		}
	}
	return found
}

func (k *keyChanges) stage() {
	k.stageKeys()
	k.stageCrowds()
}

func (k *keyChanges) stageKeys() {
	var added, unread, removed []schema.Row
	for h, step := range k.steps {
		if _, read := k.holdings[h.hash]; step > 0 {
			added = append(added, schema.Row{int64(h.hash), h.serial})
		} else if step < 0 && !read {
			unread = append(unread, schema.Row{int64(h.hash), h.serial})
		}
	}
	for hash, rows := range k.holdings {
		for _, row := range rows {
			if k.steps[holding{hash, row[1].(int64)}] < 0 {
				removed = append(removed, row)
			}
		}
	}
	table := k.keysTable()
	k.each(k.stored(table, true).lookup(table.Key, k.loadRows(table, false, unread)), func(row schema.Row) {
		removed = append(removed, slices.Clone(row))
	})
	if len(added)+len(removed) > 0 {
		k.run.stage(table, k.loadRows(table, true, removed), k.loadRows(table, false, added))
	}
}

func (k *keyChanges) stageCrowds() {
	var old, current []schema.Row
	for hash, row := range k.storedCrowds {
		if k.crowds[hash] != crowdOf(row) {
			old = append(old, row)
		}
	}
	for hash, c := range k.crowds {
		if row := k.storedCrowds[hash]; row == nil || c != crowdOf(row) {
			current = append(current, c.row())
		}
	}
	if table := k.crowdsTable(); len(old)+len(current) > 0 {
		k.run.stage(table, k.loadRows(table, true, old), k.loadRows(table, false, current))
	}
}

func (r *run) loadRows(table *schema.Table, located bool, rows []schema.Row) plan.Node {
	columns := plan.ColumnsFor(table.Fields)
	if located {
		columns = append(columns, placeColumns()...)
	}
	if len(rows) == 0 {
		return plan.Empty(columns)
	}
	return r.load(columns, func(add func(...schema.Value)) {
		for _, row := range rows {
			add(row...)
		}
	})
}
