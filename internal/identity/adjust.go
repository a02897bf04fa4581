package identity

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// edit is how the own rows of some of a profile's records changed.
type edit struct {
	record record // any one of them
	// states holds, by record, each row that it has had since the last run, and current the rows that they have now.
	states  map[recordKey][]schema.Row
	current []schema.Row
}

// adjustProfiles works out the unified rows of the calm records' profiles from those records alone. It returns a record
// of each profile for which that is not enough.
func (a *advance) adjustProfiles() (unsure []record) {
	if len(a.calm) == 0 || plan.IsEmpty(a.feeds[0]) {
		return nil
	}
	calm, edits, c := map[recordKey]record{}, map[string]*edit{}, a.newReconciler()
	for _, record := range a.calm {
		calm[record.recordKey] = record
	}
	a.each(a.feed(a.sources[0], a.sources[0].table.FieldNames()), func(row schema.Row) {
		if record, found := calm[c.keyOf(row)]; found {
			e := cmp.Or(edits[record.unifiedID], &edit{record: record, states: map[recordKey][]schema.Row{}})
			edits[record.unifiedID], e.states[record.recordKey] = e, append(e.states[record.recordKey], slices.Clone(row))
		}
	})
	a.each(a.reread[0], func(row schema.Row) {
		if e := edits[calm[c.keyOf(row)].unifiedID]; e != nil && e.states[c.keyOf(row)] != nil {
			e.current = append(e.current, slices.Clone(row))
		}
	})
	a.adjusted = map[string]schema.Row{}
	a.each(a.lookupProfiles(maps.Keys(edits)), func(row schema.Row) {
		id := row[0].(string)
		a.adjusted[id] = c.adjust(row[:c.width], edits[id])
	})
	for id, e := range edits {
		if a.adjusted[id] == nil {
			unsure = append(unsure, e.record)
		}
	}
	return unsure
}

// adjust gives the unified row after an edit, or nil if that depends on the profile's other records.
func (c *reconciler) adjust(stored schema.Row, e *edit) schema.Row {
	unified := slices.Clone(stored)
	for i, p := range c.policies {
		if c.isUntouched(i, e) {
			continue
		}
		latest, known := c.latest(stored)
		if p.Rule != project.LastUpdated || !known {
			return nil
		}
		if winner := c.beats(i, e.current, stored, latest); winner != nil {
			for _, places := range c.copies[i] {
				unified[places[1]] = winner[places[0]]
			}
		} else if !c.keeps(i, e, stored) {
			return nil
		}
	}
	return unified
}

// isUntouched holds if nothing changed that a policy looks at.
func (c *reconciler) isUntouched(i int, e *edit) bool {
	for _, rows := range e.states {
		for _, row := range rows[1:] {
			differs := func(places [2]int) bool { return !reflect.DeepEqual(row[places[0]], rows[0][places[0]]) }
			moved := c.updated(row) != c.updated(rows[0]) || row[c.origin] != rows[0][c.origin]
			if slices.ContainsFunc(c.copies[i], differs) || moved && row[c.copies[i][0][0]] != nil {
				return false
			}
		}
	}
	return true
}

// latest is the last update of any record of a profile, if its unified row tells.
func (c *reconciler) latest(stored schema.Row) (at schema.Value, known bool) {
	for i, p := range c.policies {
		if places := c.copies[i][0]; places[0] == c.modified {
			return stored[places[1]], p.Rule == project.LastUpdated
		}
	}
	return nil, c.modified < 0
}

// beats gives the row that wins over the stored value, supposing that value's record was updated at that time.
func (c *reconciler) beats(i int, rows []schema.Row, stored schema.Row, at schema.Value) schema.Row {
	holder, places := make(schema.Row, len(rows[0])), c.copies[i][0]
	if c.modified >= 0 {
		holder[c.modified] = at
	}
	holder[places[0]] = stored[places[1]]
	if winner := c.pick(i, append([]schema.Row{holder}, rows...)); winner != nil && winner[c.id] != nil {
		return winner
	}
	return nil
}

// keeps holds if the stored value is another record's, which the edited ones still lose to. That record was updated
// no earlier than any that had a value and lost.
func (c *reconciler) keeps(i int, e *edit, stored schema.Row) bool {
	places, states := c.copies[i][0], slices.Concat(slices.Collect(maps.Values(e.states))...)
	if slices.ContainsFunc(states, func(row schema.Row) bool { return schema.Format(row[places[0]]) == schema.Format(stored[places[1]]) }) {
		return false
	}
	var at schema.Value
	isBlank := func(row schema.Row) bool { return strings.TrimSpace(schema.Format(row[places[0]])) == "" }
	if c.modified >= 0 && !slices.ContainsFunc(states, isBlank) {
		at = slices.MinFunc(states, func(a, b schema.Row) int { return cmp.Compare(c.updated(a), c.updated(b)) })[c.modified]
	}
	return stored[places[1]] != nil && c.beats(i, e.current, stored, at) == nil
}
