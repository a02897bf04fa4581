package identity

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/identity/cluster"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// Explanation says why a profile has its records and its values. A record is shown as "id", or "id (qualifier)".
type Explanation struct {
	Ruleset string `json:"ruleset"`
	ID      string `json:"id"`
	// Records is oldest first.
	Records []ProfileRecord `json:"records"`
	// Links holds one link to each record but the oldest, from a record that is already in the chain.
	Links []ProfileLink `json:"links"`
	// Held holds the links to other profiles that one_per_profile held back.
	Held []ProfileLink `json:"held"`
	// Capped holds the records' values that too many others share.
	Capped []CappedValue  `json:"capped"`
	Values []ProfileValue `json:"values"`
}

// ProfileRecord is a member of a profile, and the lake object that it came from.
type ProfileRecord struct {
	Record string `json:"record"`
	Source string `json:"source"`
}

// ProfileLink is a rule's match of two records.
type ProfileLink struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
}

// ProfileValue is a field of the unified object, the record that it came from, and the rule that picked that.
type ProfileValue struct {
	Field  string `json:"field"`
	Value  string `json:"value"`
	Record string `json:"record"`
	Source string `json:"source"`
	Rule   string `json:"rule"`
}

// Explain gives the Explanation of the profile that a row of one of the outputs belongs to, or nil if the row is gone.
func (r *resolver) Explain(ctx context.Context, view *lake.View, session engine.Session, object schema.Name, key schema.Row) (fmt.Stringer, error) {
	run, err := r.lastRun(ctx, view, session)
	if err != nil {
		return nil, err
	}
	output := r.outputs[slices.IndexFunc(r.outputs, func(o output) bool { return o.table.Name.ID() == object.ID() })]
	rows, unifiedID := run.stored(output.table, false), ""
	wanted := &plan.Values{Cols: plan.Fresh(plan.FindAll(plan.Empty(rows.columns), output.table.Key)), Rows: []schema.Row{key}}
	run.each(rows.lookup(output.table.Key, wanted), func(row schema.Row) { unifiedID = schema.Format(row[output.table.Index(output.profile)]) })
	records := run.readComponentOf(unifiedID)
	if len(records) == 0 {
		return nil, run.err
	}
	explanation := run.explain(unifiedID, records)
	return explanation, run.err
}

func (r *run) explain(unifiedID string, records []record) *Explanation {
	e := &Explanation{Ruleset: r.name, ID: unifiedID, Links: []ProfileLink{}, Held: []ProfileLink{}, Capped: []CappedValue{}, Values: []ProfileValue{}}
	index, keys := r.matcher.Index(valuesOf(records)), newKeyChanges(r)
	keys.readCrowds(index)
	grouping := index.Group(keys.crowds.has)
	isMember := func(i int32) bool { return records[i].unifiedID == unifiedID }
	show := func(link cluster.Link) ProfileLink {
		return ProfileLink{records[link.A].String(), records[link.B].String(), r.rules.Rules[link.Rule].Name, index.Reason(link, keys.crowds.has)}
	}
	var members []int32
	for i := range int32(len(records)) {
		if isMember(i) {
			members = append(members, i)
		}
	}
	slices.SortFunc(members, func(a, b int32) int { return int(records[a].serial - records[b].serial) })
	for _, link := range chainFrom(members[0], grouping.Applied) {
		e.Links = append(e.Links, show(link))
	}
	for _, held := range grouping.Held {
		if isMember(held.A) != isMember(held.B) {
			shown := show(held.Link)
			shown.Reason += fmt.Sprintf(", but their profiles differ in %s", r.rules.Guards[held.Field].Name)
			e.Held = append(e.Held, shown)
		}
	}
	for key, holders := range index.Keys() {
		if c := keys.crowds[key.Hash]; c.value != "" && slices.ContainsFunc(holders, isMember) {
			e.Capped = append(e.Capped, CappedValue{r.rules.Rules[c.rule].Name, c.value, c.records})
		}
	}
	r.explainValues(e, records, members)
	return e
}

// readComponentOf gives the stored records that links connect with a profile, in order of key.
func (r *run) readComponentOf(unifiedID string) (records []record) {
	link, table := r.outputs[1], r.recordsTable()
	links := r.stored(link.table, false).lookup(qualified(link.profile), &plan.Values{Cols: keyColumns(), Rows: []schema.Row{{unifiedID, nil}}})
	members := r.stored(table, false).lookup(table.Key, plan.Select(links, links.Columns()[:2]...))
	r.each(r.stored(table, false).lookup([]string{"component"}, plan.Select(members, plan.Find(members, "component"))), func(row schema.Row) {
		records = append(records, recordOf(row))
	})
	slices.SortFunc(records, byKey)
	return records
}

// chainFrom walks a tree of links breadth first, and turns each to point away from the start.
func chainFrom(start int32, links []cluster.Link) (chain []cluster.Link) {
	from := map[int32][]cluster.Link{}
	for _, link := range links {
		from[link.A] = append(from[link.A], link)
		link.A, link.B = link.B, link.A
		from[link.A] = append(from[link.A], link)
	}
	reached := map[int32]bool{start: true}
	for queue := []int32{start}; len(queue) > 0; queue = queue[1:] {
		for _, link := range from[queue[0]] {
			if !reached[link.B] {
				reached[link.B], queue, chain = true, append(queue, link.B), append(chain, link)
			}
		}
	}
	return chain
}

func (r *run) explainValues(e *Explanation, records []record, members []int32) {
	keys := &plan.Values{Cols: keyColumns()}
	for _, i := range members {
		keys.Rows = append(keys.Rows, schema.Row{records[i].id, records[i].qualifierValue()})
	}
	var rows []schema.Row
	reconciler, origins := r.newReconciler(), map[recordKey]string{}
	r.each(r.input(r.sources[0]).lookup(r.sources[0].party, keys), func(row schema.Row) {
		rows, origins[reconciler.keyOf(row)] = append(rows, slices.Clone(row)), schema.Format(row[reconciler.origin])
	})
	for _, i := range members {
		e.Records = append(e.Records, ProfileRecord{records[i].String(), origins[records[i].recordKey]})
	}
	for i, p := range r.policies {
		if winner := reconciler.pick(i, rows); winner != nil {
			key := reconciler.keyOf(winner)
			e.Values = append(e.Values, ProfileValue{p.Field, schema.Format(winner[reconciler.copies[i][0][0]]), key.String(), origins[key], p.Rule})
		}
	}
}

// String shows the first of a long list; JSON has all.
func (e *Explanation) String() string {
	const most = 50
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString(render.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	sources := map[string]string{}
	for _, record := range e.Records {
		sources[record.Record] = record.Source
	}
	line("profile %s has %s", e.ID, render.Counted(int64(len(e.Records)), "record"))
	line("  %s from %s is the oldest", e.Records[0].Record, e.Records[0].Source)
	for _, link := range e.Links[:min(most, len(e.Links))] {
		line("  %s from %s is linked to %s by the rule %q: %s", link.To, sources[link.To], link.From, link.Rule, link.Reason)
	}
	for _, link := range e.Held[:min(most, len(e.Held))] {
		line("  held back: %s and %s by the rule %q: %s", link.From, link.To, link.Rule, link.Reason)
	}
	if more := max(0, len(e.Links)-most) + max(0, len(e.Held)-most); more > 0 {
		line("  and %s more; --json lists them", render.Counted(int64(more), "link"))
	}
	for _, capped := range e.Capped {
		line("  capped: %s links nobody by the rule %q, since %s have it", capped.Value, capped.Rule, render.Counted(int64(capped.Records), "record"))
	}
	for _, value := range e.Values {
		line("%s = '%s' comes from %s in %s, by %s", value.Field, value.Value, value.Record, value.Source, value.Rule)
	}
	return text.String()
}
