package identity

import (
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/identity/match"
	"github.com/tarndata/tarn/internal/schema"
)

// largestPart bounds a part when there are several, since a small one has fewer pairs to compare again.
const largestPart = 64 << 20

// part is some records in memory.
type part struct {
	records []record
	// bytes is about what matching them takes.
	bytes int64
}

func (p *part) add(r record) {
	p.records = append(p.records, r)
	p.bytes += 1000 + 16*int64(len(r.values))
}

// resolve visits all the records in parts that fit in memory, and gives the crowded keys. A part has whole components,
// and all the records that had one unified id, so it groups as it would among the rest. visit may only add to loaders.
func (r *run) resolve(rows sourceRows, history plan.Node, visit func([]record, *match.Index, crowds)) crowds {
	var (
		held    part
		spilled *loader
		count   int64
		sample  []match.Record
	)
	share := float64(match.SampleSize) / float64(r.env.Input(r.sources[0].table.Name).Rows)
	r.eachRecord(rows, history, func(next record) {
		if float64(xxh3.HashString(next.String())) <= share*math.MaxUint64 {
			sample = append(sample, next.values)
		}
		if held.add(next); held.bytes > r.env.Memory && spilled == nil {
			spilled = r.loader(append(plan.ColumnsFor(r.recordsTable().Fields), plan.NewColumn("number", schema.Integer)))
		}
		if spilled != nil {
			for i := range held.records {
				spilled.add(append(held.records[i].row(), count)...)
				count++
			}
			held = part{}
		}
	})
	total := int(count) + len(held.records)
	if !r.failed() && (spilled != nil || len(sample) < total) {
		r.matcher.Learn(sample, total)
	}
	if spilled != nil {
		return r.resolveInParts(spilled.finish(), total, visit)
	}
	if r.failed() {
		return nil
	}
	index := r.matcher.Index(valuesOf(held.records))
	crowds := r.findCrowds(index, held.records)
	visit(held.records, index, crowds)
	return crowds
}

// resolveInParts takes rows of the records table, each followed by its number in order of key.
func (r *run) resolveInParts(records plan.Node, count int, visit func([]record, *match.Index, crowds)) crowds {
	sets, crowds := r.connect(records, count)
	number, set := plan.NewColumn("number", schema.Integer), plan.NewColumn("set", schema.Integer)
	members := r.load([]*plan.Column{number, set}, func(add func(...schema.Value)) {
		for i := range int32(count) {
			add(int64(i), int64(sets.Find(i)))
		}
	})
	joined := plan.JoinOn(plan.Inner, records, members, plan.FindAll(records, []string{"number"}), []*plan.Column{number})
	read := append(slices.Clone(records.Columns()), set)
	r.eachPart(plan.OrderBy(plan.Select(joined, read...), plan.Ascending(set, plan.Find(records, "number"))...), func(records []record, _ []int64) {
		visit(records, r.matcher.Index(valuesOf(records)), crowds)
	})
	r.release(members)
	r.release(records)
	return crowds
}

// eachPart reads rows of the records table that end in a number, and never parts two neighbours with the same one.
func (r *run) eachPart(rows plan.Node, visit func(records []record, numbers []int64)) {
	var (
		held    part
		numbers []int64
	)
	r.each(rows, func(row schema.Row) {
		number := row[len(row)-1].(int64)
		if held.bytes > min(r.env.Memory, largestPart) && number != numbers[len(numbers)-1] {
			visit(held.records, numbers)
			held, numbers = part{records: held.records[:0]}, numbers[:0]
		}
		held.add(recordOf(row))
		numbers = append(numbers, number)
	})
	if !r.failed() && len(numbers) > 0 {
		visit(held.records, numbers)
	}
}

// historyColumns are a record's key, and its serial, profile and unified id as they were.
func historyColumns() []*plan.Column {
	return append(keyColumns(), plan.ColumnsFor([]schema.Field{integer("serial"), integer("profile"), text("unified_id")})...)
}

// eachRecord visits the records that have a row of their own, in order of key, with their history. It numbers the new ones.
func (r *run) eachRecord(rows sourceRows, history plan.Node, visit func(record)) {
	const ofHistory = -1
	columns := append(historyColumns(), plan.ColumnsFor([]schema.Field{integer("object"), text("row")})...)
	encoded := r.load(columns, func(add func(...schema.Value)) {
		for object := range rows {
			r.encode(object, rows[object], func(key recordKey, row string) {
				if object == 0 || row != "" {
					add(key.id, key.qualifierValue(), nil, nil, nil, int64(object), row)
				}
			})
		}
	})
	all := plan.UnionAll(encoded, &plan.Project{
		Input: history, Cols: plan.Fresh(columns), Exprs: append(plan.Exprs(history.Columns()), plan.Int(ofHistory), plan.Text("")),
	})
	var (
		next   record
		own    []string
		exists bool
	)
	flush := func() {
		if exists {
			next.values = match.NewRecord(own)
			r.number(&next)
			visit(next)
		}
	}
	order := []plan.SortKey{{Col: all.Columns()[0]}, {Col: all.Columns()[1], NullsFirst: true}}
	r.each(plan.OrderBy(all, order...), func(row schema.Row) {
		if key := keyOf(row); key != next.recordKey {
			flush()
			next, own, exists = record{recordKey: key}, own[:0], false
		}
		if object := row[5].(int64); object == ofHistory {
			next.serial, next.profile, next.unifiedID = row[2].(int64), row[3].(int64), schema.Format(row[4])
		} else {
			own, exists = append(own, row[6].(string)), exists || object == 0
		}
	})
	flush()
	r.release(encoded)
}
