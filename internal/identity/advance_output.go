package identity

import (
	"iter"
	"maps"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// stageOutputs reconciles the profiles that gained, lost or changed a record. Of links and contact points it
// rewrites only those that changed, or whose record moved.
func (a *advance) stageOutputs(records []record) {
	touched, moved := map[string]bool{}, []record{}
	for _, stored := range a.deleted() {
		touched[stored.unifiedID], moved = true, append(moved, stored.record)
	}
	for _, record := range records {
		was := a.before[record.serial].unifiedID
		if was != record.unifiedID {
			moved = append(moved, record)
		}
		if was != record.unifiedID || a.changed[record.serial] {
			touched[was], touched[record.unifiedID] = true, true
		}
	}
	if delete(touched, ""); len(touched)+len(a.calm) == 0 {
		return
	}
	records = slices.DeleteFunc(records, func(r record) bool { return !touched[r.unifiedID] })
	rows, members := a.completeRows(records, moved), a.loadMembers(records)
	var adjusted []schema.Row
	for _, record := range a.calm {
		if row := a.adjusted[record.unifiedID]; row != nil && !touched[record.unifiedID] {
			touched[record.unifiedID], adjusted = true, append(adjusted, row)
		}
	}
	if unified := a.outputs[0]; len(touched) > 0 {
		current := plan.UnionAll(unified.rows(a.run, rows, members), a.loadRows(unified.table, false, adjusted))
		a.stage(unified.table, a.lookupProfiles(maps.Keys(touched)), current)
	}
	if len(a.calm) > 0 {
		members = a.loadMembers(append(records, a.calm...))
	}

	movedKeys := a.loadKeys(moved)
	for object, output := range a.outputs[1:] {
		all, feed, key := rows[object], a.feeds[object], a.rowKey(object)
		ofMoved := plan.JoinOn(plan.Semi, all, movedKeys, plan.FindAll(all, a.sources[object].party), movedKeys.Columns())
		keys := a.hold(plan.UnionAll(plan.Select(feed, plan.FindAll(feed, key)...), plan.Select(ofMoved, plan.FindAll(all, key)...)))
		if !plan.IsEmpty(keys) {
			rows[object] = plan.JoinOn(plan.Semi, all, keys, plan.FindAll(all, key), keys.Columns())
			a.stage(output.table, a.stored(output.table, true).lookup(output.table.Key, keys), output.rows(a.run, rows, members))
		}
	}
}

// lookupProfiles yields stored rows of the unified object, with their places.
func (a *advance) lookupProfiles(ids iter.Seq[string]) plan.Node {
	table := a.outputs[0].table
	return a.stored(table, true).lookup(table.Key, a.load(keyColumns()[:1], func(add func(...schema.Value)) {
		for id := range ids {
			add(id)
		}
	}))
}

// completeRows adds to the changed records' rows the other members' own rows, and the contact points of the moved.
func (a *advance) completeRows(members, moved []record) sourceRows {
	unread := func(records []record) plan.Node {
		return a.loadKeys(slices.DeleteFunc(slices.Clone(records), func(r record) bool { return a.changed[r.serial] }))
	}
	rows, ofMoved := make(sourceRows, len(a.sources)), unread(moved)
	for object, s := range a.sources {
		keys := ofMoved
		if object == 0 {
			keys = unread(members)
		}
		rows[object] = plan.UnionAll(a.input(s).lookup(s.party, keys), a.reread[object])
	}
	return rows
}

func (r *run) loadKeys(records []record) plan.Node {
	return r.load(keyColumns(), func(add func(...schema.Value)) {
		for i := range records {
			add(records[i].id, records[i].qualifierValue())
		}
	})
}
