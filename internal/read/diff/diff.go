// Package diff compares two states of an object, whose fields and key may differ.
package diff

import (
	"context"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// Object sums up how an object differs. A segment's inserted and deleted rows are the members that it gains and loses.
type Object struct {
	Name     string `json:"name"`
	Inserted int64  `json:"inserted"`
	Updated  int64  `json:"updated"`
	Deleted  int64  `json:"deleted"`
	// Status is added or removed for an object that only one side has.
	Status     string  `json:"status" enum:"added,removed,changed"`
	RowsBefore int64   `json:"rows_before"`
	RowsAfter  int64   `json:"rows_after"`
	Fields     []Field `json:"fields"`
	// MatchedBy lists the fields by which rows were paired, if the key has changed. With none, equal rows were.
	KeyChanged bool     `json:"key_changed,omitempty"`
	MatchedBy  []string `json:"matched_by,omitempty"`
}

// Field is one that differs.
type Field struct {
	Name   string `json:"name"`
	Change string `json:"change" enum:"added,removed,retyped,values"`
	Rows   int64  `json:"rows" doc:"The paired rows in which its value differs"`
}

// Differs is false for an object that is the same on both sides.
func (o Object) Differs() bool {
	return o.Status != changed || o.Inserted+o.Updated+o.Deleted > 0 || len(o.Fields) > 0 || o.KeyChanged
}

const (
	added   = "added"
	removed = "removed"
	changed = "changed"
)

// Comparison is the rows that differ, paired.
type Comparison struct {
	before, after           *lake.Table
	fields                  []field
	key                     []int // among fields
	keyChanged, byAllFields bool
	// pairs has a column of each side for each field, and one of each that is null where the side has no row.
	pairs      plan.Node
	old, fresh []*plan.Column
	was, is    *plan.Column
}

// field is one of either side, under the type in which it is compared.
type field struct {
	schema.Field
	before, after string // its names; empty where a side lacks it
	retyped       bool
}

// Compare pairs the rows. One table may be nil. If both are states of one table with one key, it reads only the rows
// that have changed between them.
func Compare(ctx context.Context, s engine.Session, before, after *lake.Table) (*Comparison, error) {
	c := &Comparison{before: before, after: after}
	c.matchFields()
	touched, err := c.touchedKeys(ctx, s)
	if err != nil {
		return nil, err
	}
	old, err := c.read(ctx, s, before, touched, func(f field) string { return f.before })
	if err != nil {
		return nil, err
	}
	fresh, err := c.read(ctx, s, after, touched, func(f field) string { return f.after })
	if err != nil {
		return nil, err
	}
	if c.old, c.fresh = old.Columns(), fresh.Columns(); before != nil && after != nil {
		if err := c.chooseKey(ctx, s, old, fresh); err != nil {
			return nil, err
		}
	}
	old, c.was = plan.Extend(old, "was", plan.Bool(true))
	fresh, c.is = plan.Extend(fresh, "is", plan.Bool(true))
	pairs := plan.JoinOn(plan.Full, old, fresh, append(merge.Pick(c.old, c.key), c.was), append(merge.Pick(c.fresh, c.key), c.is))
	differs := []plan.Expr{plan.IsNull(c.was), plan.IsNull(c.is)}
	for i, f := range c.fields {
		if f.after != "" && (f.before != "" || !c.keyChanged) { // a removed field, or the new key, would make every row differ
			differs = append(differs, plan.Not(plan.Same(c.old[i], c.fresh[i])))
		}
	}
	c.pairs, err = s.Materialize(ctx, plan.Where(pairs, plan.Or(differs...)))
	return c, err
}

// shown lists the fields that * selects, and the rest of the key.
func shown(table *lake.Table) (fields []schema.Field) {
	if table == nil {
		return nil
	}
	for _, f := range table.Schema.Fields {
		if !f.System {
			fields = append(fields, f)
		}
	}
	for _, f := range table.Schema.Fields {
		if f.System && slices.Contains(table.Schema.Key, f.Name) {
			fields = append(fields, f)
		}
	}
	return fields
}

// matchFields pairs fields by name, or through a rename by id.
func (c *Comparison) matchFields() {
	earlier := shown(c.before)
	for _, f := range shown(c.after) {
		pair := field{Field: f, after: f.Name}
		at := slices.IndexFunc(earlier, func(old schema.Field) bool {
			return schema.SameField(old.Name, f.Name) || c.before.UUID == c.after.UUID && c.before.FieldID(old.Name) == c.after.FieldID(f.Name)
		})
		if at >= 0 {
			if pair.before, pair.retyped = earlier[at].Name, earlier[at].Type != f.Type; !earlier[at].Type.SameStorage(f.Type) {
				pair.Type = commonType(earlier[at].Type, f.Type)
			}
			earlier = slices.Delete(earlier, at, at+1)
		}
		c.fields = append(c.fields, pair)
	}
	for _, f := range earlier {
		c.fields = append(c.fields, field{Field: f, before: f.Name})
	}
}

func commonType(a, b schema.Type) schema.Type {
	if common, found := plan.CommonType(a, b); found && a.IsNumeric() == b.IsNumeric() && a.IsTime() == b.IsTime() {
		return common
	}
	return schema.Text
}

// touchedKeys is nil unless the feed tells which rows may differ.
func (c *Comparison) touchedKeys(ctx context.Context, s engine.Session) (plan.Node, error) {
	if c.before == nil || c.after == nil || c.before.UUID != c.after.UUID || len(c.after.Schema.Key) == 0 {
		return nil, nil
	}
	sameKey := slices.EqualFunc(c.before.Schema.Key, c.after.Schema.Key, func(old, now string) bool { return c.before.FieldID(old) == c.after.FieldID(now) })
	if !sameKey || slices.ContainsFunc(c.fields, func(f field) bool { return f.retyped }) {
		return nil, nil
	}
	feed, _, err := c.after.Feed(ctx, s, c.after.Schema.Key, c.before.Version)
	if err != nil {
		return nil, err
	}
	return s.Materialize(ctx, plan.Distinct(feed, feed.Columns()[2:]...))
}

// read yields a side's rows, or those of some keys, with a column for each field of either side.
func (c *Comparison) read(ctx context.Context, s engine.Session, table *lake.Table, keys plan.Node, nameOf func(field) string) (_ plan.Node, err error) {
	rows := &plan.Project{}
	for _, f := range c.fields {
		rows.Cols = append(rows.Cols, plan.NewColumn(f.Name, f.Type))
	}
	switch {
	case table == nil:
		return plan.Empty(rows.Cols), nil
	case keys == nil:
		rows.Input, err = table.Scan(ctx, s, lake.Read{Fields: table.Schema.FieldNames()})
	default:
		rows.Input, _, err = table.Lookup(ctx, s, lake.Read{Fields: table.Schema.FieldNames()}, table.Schema.Key, keys)
	}
	if err != nil {
		return nil, err
	}
	for _, f := range c.fields {
		var value plan.Expr = plan.Null(f.Type)
		if name := nameOf(f); name != "" {
			value = plan.Convert(plan.Find(rows.Input, name), f.Type)
		}
		rows.Exprs = append(rows.Exprs, value)
	}
	return rows, nil
}

// chooseKey pairs by whichever side's key tells the rows of both apart, and failing that by all the common fields.
func (c *Comparison) chooseKey(ctx context.Context, s engine.Session, old, fresh plan.Node) error {
	positions := func(key []string, nameOf func(field) string) (found []int) {
		for _, name := range key {
			found = append(found, slices.IndexFunc(c.fields, func(f field) bool { return nameOf(f) == name }))
		}
		return found
	}
	oldKey := positions(c.before.Schema.Key, func(f field) string { return f.before })
	newKey := positions(c.after.Schema.Key, func(f field) string { return f.after })
	if c.key, c.keyChanged = newKey, !slices.Equal(oldKey, newKey); !c.keyChanged {
		return nil
	}
	isCommon := func(at int) bool { return c.fields[at].before != "" && c.fields[at].after != "" }
	for _, candidate := range []struct {
		key   []int
		other plan.Node
	}{{newKey, old}, {oldKey, fresh}} {
		if slices.ContainsFunc(candidate.key, func(at int) bool { return !isCommon(at) }) {
			continue
		}
		counted, count := plan.CountRows(candidate.other, merge.Pick(candidate.other.Columns(), candidate.key)...)
		repeated, err := s.Count(ctx, plan.Where(counted, plan.Compare(">", count, plan.Int(1))))
		if c.key = candidate.key; err != nil || repeated == 0 {
			return err
		}
	}
	c.key, c.byAllFields = nil, true
	for at := range c.fields {
		if isCommon(at) {
			c.key = append(c.key, at)
		}
	}
	return nil
}

// Summary counts the differences.
func (c *Comparison) Summary(ctx context.Context, s engine.Session) (Object, error) {
	o := Object{Status: changed, Fields: []Field{}, KeyChanged: c.keyChanged}
	if c.before == nil {
		o.Status = added
	} else {
		o.Name, o.RowsBefore = c.before.Schema.Name.String(), c.before.Rows
	}
	if c.after == nil {
		o.Status = removed
	} else {
		o.Name, o.RowsAfter = c.after.Schema.Name.String(), c.after.Rows
	}
	paired := plan.And(plan.NotNull(c.was), plan.NotNull(c.is))
	conditions := []plan.Expr{plan.IsNull(c.was), paired, plan.IsNull(c.is)}
	for i := range c.fields {
		conditions = append(conditions, plan.And(paired, plan.Not(plan.Same(c.old[i], c.fresh[i]))))
	}
	totals := &plan.Aggregate{Input: c.pairs}
	for _, condition := range conditions {
		counted := []plan.Expr{plan.If(condition, plan.Int(1), plan.Null(schema.Integer))}
		totals.Measures = append(totals.Measures, plan.Measure{Col: plan.NewColumn("rows", schema.Integer), Func: "count", Args: counted})
	}
	rows, err := s.Collect(ctx, totals)
	if err != nil {
		return o, err
	}
	counts := rows[0]
	o.Inserted, o.Updated, o.Deleted = counts[0].(int64), counts[1].(int64), counts[2].(int64)
	for i, f := range c.fields {
		if described := f.describe(counts[3+i].(int64)); o.Status == changed && described.Change != "" {
			o.Fields = append(o.Fields, described)
		}
		if c.keyChanged && !c.byAllFields && slices.Contains(c.key, i) {
			o.MatchedBy = append(o.MatchedBy, f.Name)
		}
	}
	return o, nil
}

func (f field) describe(rows int64) Field {
	switch {
	case f.before == "":
		return Field{f.Name, added, rows}
	case f.after == "":
		return Field{f.Name, removed, 0}
	case f.retyped:
		return Field{f.Name, "retyped", rows}
	case rows > 0:
		return Field{f.Name, "values", rows}
	}
	return Field{}
}

// Rows yields _change_type and the fields, by key, and the old row before the new.
func (c *Comparison) Rows() plan.Node {
	side := func(present, other *plan.Column, values []*plan.Column, alone, paired string, rank int64) plan.Node {
		kind := plan.If(plan.IsNull(other), plan.Text(alone), plan.Text(paired))
		columns := slices.Concat([]*plan.Column{plan.NewColumn("_change_type", schema.Text)}, plan.Fresh(values), []*plan.Column{plan.NewColumn("rank", schema.Integer)})
		return &plan.Project{Input: plan.Where(c.pairs, plan.NotNull(present)), Cols: columns, Exprs: slices.Concat([]plan.Expr{kind}, plan.Exprs(values), []plan.Expr{plan.Int(rank)})}
	}
	rows := plan.UnionAll(side(c.was, c.is, c.old, lake.Delete, lake.UpdatePreimage, 0), side(c.is, c.was, c.fresh, lake.Insert, lake.UpdatePostimage, 1))
	columns := rows.Columns()
	values, rank := columns[1:len(columns)-1], columns[len(columns)-1]
	order := append(merge.Pick(values, c.key), rank)
	for _, column := range values {
		if !slices.Contains(order, column) {
			order = append(order, column)
		}
	}
	return plan.Select(plan.OrderBy(rows, plan.Ascending(order...)...), columns[:len(columns)-1]...)
}
