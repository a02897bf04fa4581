package identity

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// policy says how one field of the unified object picks its value.
type policy struct {
	Field, Rule string
	Sources     []string // in lower case
}

// reconciler picks values among rows that have all the fields of the records' own object.
type reconciler struct {
	policies []policy
	width    int
	// copies lists, for each policy, the places in a row and in the unified row of its field and of any qualifier.
	copies [][][2]int
	// These are places in a row. Modified is -1 if the object has no such field.
	id, qualifier, modified, origin int
}

func (r *resolver) newReconciler() *reconciler {
	own, unified := r.sources[0], r.outputs[0].table
	c := &reconciler{
		policies: r.policies, width: len(unified.Fields), id: own.table.Index(own.party[0]), qualifier: own.table.Index(own.party[1]),
		modified: own.table.Index(lastModified), origin: own.table.Index(schema.DataSourceObject),
	}
	for _, p := range r.policies {
		var copies [][2]int
		for _, name := range fieldsAmong(own.table, qualified(p.Field)...) {
			copies = append(copies, [2]int{own.table.Index(name), unified.Index(name)})
		}
		c.copies = append(c.copies, copies)
	}
	return c
}

func (c *reconciler) unify(id schema.Value, rows []schema.Row) schema.Row {
	unified := make(schema.Row, c.width)
	unified[0] = id
	for i := range c.policies {
		if winner := c.pick(i, rows); winner != nil {
			for _, places := range c.copies[i] {
				unified[places[1]] = winner[places[0]]
			}
		}
	}
	return unified
}

// pick gives the row that a policy takes its value from, or nil if none has one. Blanks come last. Ties go to the
// latest update, then to the first value alphabetically, so the order of the rows never matters.
func (c *reconciler) pick(i int, rows []schema.Row) (winner schema.Row) {
	p, field := &c.policies[i], c.copies[i][0][0]
	var votes map[string]int
	if p.Rule == project.MostFrequent {
		votes = map[string]int{}
		for _, row := range rows {
			votes[schema.Format(row[field])]++
		}
	}
	rank := func(row schema.Row) int { // lower is better
		if text, isText := row[field].(string); isText && strings.TrimSpace(text) == "" {
			return math.MaxInt
		}
		switch p.Rule {
		case project.MostFrequent:
			return -votes[schema.Format(row[field])]
		case project.SourcePriority:
			if place := slices.Index(p.Sources, strings.ToLower(schema.Format(row[c.origin]))); place >= 0 {
				return place
			}
		}
		return len(p.Sources)
	}
	for _, row := range rows {
		if row[field] == nil {
			continue
		}
		if winner == nil {
			winner = row
			continue
		}
		order := cmp.Or(cmp.Compare(rank(row), rank(winner)), cmp.Compare(c.updated(winner), c.updated(row)))
		if order == 0 {
			order = cmp.Or(strings.Compare(schema.Format(row[field]), schema.Format(winner[field])), c.keyOf(row).compare(c.keyOf(winner)))
		}
		if order < 0 {
			winner = row
		}
	}
	return winner
}

func (c *reconciler) keyOf(row schema.Row) recordKey {
	return keyOf(schema.Row{row[c.id], row[c.qualifier]})
}

func (c *reconciler) updated(row schema.Row) int64 {
	if c.modified >= 0 {
		switch at := row[c.modified].(type) {
		case schema.Instant:
			return int64(at)
		case schema.Day:
			return int64(at)
		case int64:
			return at
		}
	}
	return math.MinInt64
}
