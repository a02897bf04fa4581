package identity

import (
	"context"
	"maps"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// storedRecord is a record as the last run left it, and where.
type storedRecord struct {
	record
	file, position int64
}

// advance follows one change. Records are named by their serials.
type advance struct {
	*run
	keys *keyChanges
	// before holds the stored records that have been read. Now holds the same and the new ones, without the deleted.
	before map[int64]storedRecord
	now    map[int64]record
	// changed holds the records of which any row changed, and reread their rows.
	changed map[int64]bool
	reread  sourceRows
	feeds   sourceRows
	// calm holds the changed records that stay in their profiles, whose other records are not read, and adjusted holds
	// those profiles' unified rows where an own row changed.
	calm     []record
	adjusted map[string]schema.Row
}

// Advance regroups the components that changed records were in, or now link to.
func (r *resolver) Advance(ctx context.Context, env *step.Env) (*step.Outcome, error) {
	run := r.newRun(ctx, env)
	if run.forgetModels() {
		run.rebuild()
		return &run.outcome, run.err
	}
	a := &advance{run: run, keys: newKeyChanges(run), before: map[int64]storedRecord{}, now: map[int64]record{}, changed: map[int64]bool{}}
	old, current := a.readChanges()
	a.keys.apply(old, current)
	records := a.readComponents(a.neighbours(current))
	index := a.matcher.Index(valuesOf(records))
	a.keys.readCrowds(index)
	if a.failed() {
		return nil, a.err
	}
	a.settle(records, index.Group(a.keys.crowds.has))
	a.keys.stage()
	a.stageRecords(records)
	a.stageOutputs(records)
	a.remember(countersKey, a.counters)
	return &a.outcome, a.err
}

// readChanges gives the records whose values for matching changed, as they were and as they are.
func (a *advance) readChanges() (old, current []record) {
	a.feeds = a.readFeeds()
	keys := a.partiesOf(a.feeds)
	a.reread = a.lookupSources(keys)
	records := a.readRecords(a.reread)
	find := finder(records)
	a.keep(a.stored(a.recordsTable(), true).lookup(a.recordsTable().Key, keys))
	for serial, stored := range a.before {
		a.changed[serial] = true
		delete(a.now, serial)
		i, found := find(stored.recordKey)
		if !found || records[i].values != stored.values {
			old = append(old, stored.record)
		}
		if found {
			stored.values = records[i].values
			records[i] = stored.record
		}
	}
	for _, record := range records {
		a.number(&record)
		a.now[record.serial], a.changed[record.serial] = record, true
		if stored, existed := a.before[record.serial]; !existed || stored.values != record.values {
			current = append(current, record)
		}
	}
	return old, current
}

// keep adds stored records to those at hand.
func (a *advance) keep(rows plan.Node) {
	a.each(rows, func(row schema.Row) {
		stored := storedRecord{recordOf(row), row[len(row)-2].(int64), row[len(row)-1].(int64)}
		if _, known := a.before[stored.serial]; !known {
			a.before[stored.serial], a.now[stored.serial] = stored, stored.record
		}
	})
}

// fetch gives the present records with those serials, in order of key.
func (a *advance) fetch(serials map[int64]bool) []record {
	var unread []int64
	for serial := range serials {
		if _, known := a.before[serial]; !known && !a.changed[serial] {
			unread = append(unread, serial)
		}
	}
	a.keep(a.stored(a.recordsTable(), true).lookupNumbers("serial", unread))
	records := make([]record, 0, len(serials))
	for serial := range serials {
		if record, exists := a.now[serial]; exists {
			records = append(records, record)
		}
	}
	slices.SortFunc(records, byKey)
	return records
}

// neighbours gives the records that may have gained or lost a link, and those that they now link to.
func (a *advance) neighbours(current []record) map[int64]bool {
	// A key that became crowded, or ceased to be, changes the links of all its holders.
	seeds := a.keys.holdersOfCrossed()
	for _, record := range current {
		seeds[record.serial] = true
	}
	candidates := a.keys.holders(a.fetch(seeds))
	maps.Copy(candidates, seeds)
	records := a.fetch(candidates)
	focus := make([]bool, len(records))
	for i, record := range records {
		focus[i] = seeds[record.serial]
	}
	index := a.matcher.Index(valuesOf(records))
	a.keys.readCrowds(index)
	for _, link := range index.Links(a.keys.crowds.has, focus) {
		seeds[records[link.A].serial], seeds[records[link.B].serial] = true, true
	}
	return seeds
}

// readComponents gives the new records, and all that were in a component with a neighbour, with a record that is gone, or
// with a profile that cannot be adjusted.
func (a *advance) readComponents(neighbours map[int64]bool) []record {
	components := map[int64]bool{}
	for serial, stored := range a.before {
		if _, exists := a.now[serial]; !exists || neighbours[serial] {
			components[stored.component] = true
		}
	}
	for serial := range a.changed {
		if stored, existed := a.before[serial]; existed && !components[stored.component] {
			a.calm = append(a.calm, stored.record)
		}
	}
	for _, record := range a.adjustProfiles() {
		components[record.component] = true
	}
	a.calm = slices.DeleteFunc(a.calm, func(r record) bool { return components[r.component] })
	a.keep(a.stored(a.recordsTable(), true).lookupNumbers("component", slices.Collect(maps.Keys(components))))
	var records []record
	for serial, record := range a.now {
		if _, existed := a.before[serial]; !existed || components[record.component] {
			records = append(records, record)
		}
	}
	slices.SortFunc(records, byKey)
	return records
}

// deleted lists the stored records that are gone.
func (a *advance) deleted() (gone []storedRecord) {
	for serial, stored := range a.before {
		if _, exists := a.now[serial]; !exists {
			gone = append(gone, stored)
		}
	}
	return gone
}

func (a *advance) stageRecords(records []record) {
	var current []record
	old, newlyHeld := a.deleted(), int64(0)
	for _, record := range records {
		stored, existed := a.before[record.serial]
		if record == stored.record {
			continue
		}
		if current = append(current, record); existed {
			old = append(old, stored)
		}
		if stored.held == "" && record.held != "" {
			newlyHeld++
		}
	}
	a.report(a.keys.newlyCrowded(), newlyHeld)
	if len(old)+len(current) == 0 {
		return
	}
	table := a.recordsTable()
	a.stage(table, a.load(append(plan.ColumnsFor(table.Fields), placeColumns()...), func(add func(...schema.Value)) {
		for _, stored := range old {
			add(append(stored.row(), stored.file, stored.position)...)
		}
	}), a.loadRecords(current))
}
