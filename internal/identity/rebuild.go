package identity

import (
	"context"
	"fmt"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/identity/cluster"
	"github.com/tarndata/tarn/internal/identity/match"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// Rebuild resolves all records. They keep their ages and unified ids, and rules keep their models unless forced.
func (r *resolver) Rebuild(ctx context.Context, env *step.Env) (*step.Outcome, error) {
	run := r.newRun(ctx, env)
	run.forgetModels()
	run.rebuild()
	if former := run.former(); former.id != r.id {
		run.outcome.Drops = append(run.outcome.Drops, former.recordsTable().Name, former.keysTable().Name, former.crowdsTable().Name)
	}
	return &run.outcome, run.err
}

func (r *run) rebuild() {
	rows, history := r.scanSources(), r.history()
	keys, stored, members := r.loader(plan.ColumnsFor(r.keysTable().Fields)), r.loader(plan.ColumnsFor(r.recordsTable().Fields)), r.loader(memberColumns())
	held := int64(0)
	crowds := r.resolve(rows, history, func(records []record, index *match.Index, crowds crowds) {
		r.numberProfiles(records)
		r.settle(records, index.Group(crowds.has))
		for key, holders := range index.Keys() {
			for _, holder := range holders {
				keys.add(int64(key.Hash), records[holder].serial)
			}
		}
		for i := range records {
			if stored.add(records[i].row()...); records[i].held != "" {
				held++
			}
		}
		addMembers(members.add, records)
	})
	allKeys, allRecords, allMembers := keys.finish(), stored.finish(), members.finish()
	r.report(crowds, held)
	r.rememberModels()
	r.remember(countersKey, r.counters)
	r.outcome.Set[builtKey] = r.Fingerprint()

	r.replace(r.keysTable(), allKeys, indexOn("hash"))
	r.replace(r.crowdsTable(), r.loadCrowds(crowds))
	r.replace(r.recordsTable(), allRecords, indexOn("serial"), indexOn("component"))
	for _, output := range r.outputs {
		r.replace(output.table, output.rows(r, rows, allMembers), output.indexes...)
	}
}

// crowds holds crowded keys by hash.
type crowds map[uint64]crowd

func (c crowds) has(hash uint64) bool {
	_, found := c[hash]
	return found
}

// findCrowds needs an index of all records.
func (r *run) findCrowds(index *match.Index, records []record) crowds {
	found := crowds{}
	for key, holders := range index.Keys() {
		if len(holders) > r.matcher.Limit(key) {
			found[key.Hash] = crowd{key.Hash, len(holders), key.Rule, r.matcher.ValueOf(key, records[holders[0]].values)}
		}
	}
	return found
}

func (r *run) loadCrowds(all crowds) plan.Node {
	return r.load(plan.ColumnsFor(r.crowdsTable().Fields), func(add func(...schema.Value)) {
		for _, c := range all {
			add(c.row()...)
		}
	})
}

func (r *run) loadRecords(records []record) plan.Node {
	return r.load(plan.ColumnsFor(r.recordsTable().Fields), func(add func(...schema.Value)) {
		for i := range records {
			add(records[i].row()...)
		}
	})
}

// history yields historyColumns. With no state left, the link object still has the ids.
func (r *run) history() plan.Node {
	if table := r.former().recordsTable(); r.env.View.Table(table.Name) != nil {
		stored := r.stored(table, false).scan()
		return plan.Select(stored, plan.FindAll(stored, []string{"id", "qualifier", "serial", "profile", "unified_id"})...)
	}
	if link := r.env.View.Table(r.names.link()); link == nil || link.Schema.Index(model.UnifiedRecordID) < 0 {
		return plan.Empty(historyColumns())
	}
	return r.linkedIDs()
}

// linkedIDs yields historyColumns from the link object, which has no numbers.
func (r *run) linkedIDs() plan.Node {
	links := r.stored(&schema.Table{Name: r.names.link(), Fields: []schema.Field{
		text(model.SourceRecordID), text(schema.QualifierOf(model.SourceRecordID)), text(model.UnifiedRecordID),
	}}, false).scan()
	read := links.Columns()
	return &plan.Project{Input: links, Cols: historyColumns(), Exprs: []plan.Expr{read[0], read[1], plan.Int(0), plan.Int(0), read[2]}}
}

// numberProfiles gives a number to each unified id that has none.
func (r *run) numberProfiles(records []record) {
	profiles := map[string]int64{}
	for i := range records {
		if id := records[i].unifiedID; id != "" && records[i].profile == 0 {
			if profiles[id] == 0 {
				r.counters.Profile++
				profiles[id] = r.counters.Profile
			}
			records[i].profile = profiles[id]
		}
	}
}

// number gives a new record its serial. Records come in order of key, so among those that arrive together the lowest is the oldest.
func (r *run) number(record *record) {
	if record.serial == 0 {
		r.counters.Serial++
		record.serial = r.counters.Serial
	}
}

// settle writes a grouping into its records: components, unified ids, and what was held back.
func (r *run) settle(records []record, grouping cluster.Grouping) {
	members, texts := make([]cluster.Member, len(records)), map[int64]string{}
	for i := range records {
		members[i] = cluster.Member{Serial: records[i].serial, Profile: records[i].profile}
		texts[records[i].profile] = records[i].unifiedID
	}
	ids := cluster.AssignIDs(members, grouping.Profile, func() int64 {
		r.counters.Profile++
		return r.counters.Profile
	})
	for i := range records {
		record, first := &records[i], int(grouping.Profile[i])
		record.component, record.profile, record.held = records[grouping.Component[i]].serial, ids[i], ""
		if first < i {
			record.unifiedID = records[first].unifiedID
		} else if record.unifiedID = texts[ids[i]]; record.unifiedID == "" {
			record.unifiedID = newUnifiedID(ids[i], record.recordKey)
		}
	}
	for _, held := range grouping.Held {
		if record := &records[held.B]; record.held == "" {
			record.held = fmt.Sprintf("the rule %q links it to %s, but their profiles differ in %s",
				r.rules.Rules[held.Rule].Name, records[held.A].recordKey, r.rules.Guards[held.Field].Name)
		}
	}
}

// newUnifiedID mixes a record into the number, so that a lake built anew does not give an old id to someone else.
func newUnifiedID(number int64, first recordKey) string {
	return fmt.Sprintf("%x", xxh3.HashString128(strconv.FormatInt(number, 10)+" "+first.String()).Bytes())
}
