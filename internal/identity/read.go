package identity

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/identity/match"
	"github.com/tarndata/tarn/internal/schema"
)

// sourceRows holds some rows of each source.
type sourceRows []plan.Node

func (r *run) input(s source) reader { return r.reader(s.table, r.env.Input(s.table.Name), false) }

func (r *run) scanSources() sourceRows {
	rows := make(sourceRows, len(r.sources))
	for i, s := range r.sources {
		rows[i] = r.input(s).scan()
	}
	return rows
}

func (r *run) lookupSources(keys plan.Node) sourceRows {
	rows := make(sourceRows, len(r.sources))
	for i, s := range r.sources {
		rows[i] = r.input(s).lookup(s.party, keys)
	}
	return rows
}

// rowKey names the fields of a source that make up the key of the output that has a row for each of its rows.
func (r *resolver) rowKey(object int) []string {
	if object == 0 {
		return r.sources[0].party
	}
	return r.sources[object].table.Key
}

// readFeeds holds the key and the party of each row that changed after the cursors, as it was and as it is.
func (r *run) readFeeds() sourceRows {
	feeds := make(sourceRows, len(r.sources))
	for object, s := range r.sources {
		fields := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.party, r.rowKey(object)))))
		feeds[object] = r.hold(r.feed(s, fields))
	}
	return feeds
}

// feed yields some fields of the rows that changed after the cursor, as they were and as they are.
func (r *run) feed(s source, fields []string) plan.Node {
	input := r.input(s)
	input.columns = plan.FindAll(plan.Empty(input.columns), fields)
	return input.fetch(func() (plan.Node, int64, error) {
		feed, count, err := input.table.Feed(r.ctx, r.env.Session, fields, r.env.State.Cursors[s.table.Name.ID()])
		if err != nil {
			return nil, 0, err
		}
		return plan.Select(feed, feed.Columns()[2:]...), count, nil
	})
}

// partiesOf yields the key of each record that some of the rows belong to.
func (r *run) partiesOf(rows sourceRows) plan.Node {
	parties := []plan.Node{plan.Empty(keyColumns())}
	for object, s := range r.sources {
		parties = append(parties, plan.Select(rows[object], plan.FindAll(rows[object], s.party)...))
	}
	all := plan.UnionAll(parties...)
	return r.hold(plan.Distinct(plan.Where(all, plan.NotNull(all.Columns()[0])), all.Columns()...))
}

// readRecords gives the records that have a row of their own, with their keys and values, in order of key.
func (r *run) readRecords(rows sourceRows) []record {
	var records []record
	r.encode(0, rows[0], func(key recordKey, row string) {
		records = append(records, record{recordKey: key, values: match.Record(row)})
	})
	slices.SortFunc(records, byKey)
	if len(rows) == 1 {
		return records
	}
	type contact struct {
		row  string
		next int32 // 1 + the record's previous one
	}
	var contacts []contact
	latest, find := make([]int32, len(records)), finder(records)
	for object := 1; object < len(rows); object++ {
		r.encode(object, rows[object], func(key recordKey, row string) {
			if i, found := find(key); found && row != "" {
				contacts = append(contacts, contact{row, latest[i]})
				latest[i] = int32(len(contacts))
			}
		})
	}
	match.InParallel(len(records), func(start, end int) {
		var own []string
		for i := start; i < end; i++ {
			own = append(own[:0], string(records[i].values))
			for at := latest[i]; at > 0; at = contacts[at-1].next {
				own = append(own, contacts[at-1].row)
			}
			records[i].values = match.NewRecord(own)
		}
	})
	return records
}

func byKey(a, b record) int { return a.compare(b.recordKey) }

// finder finds records that are in order of key.
func finder(records []record) func(recordKey) (int, bool) {
	firsts := make(map[string]int32, len(records))
	for i := len(records) - 1; i >= 0; i-- {
		firsts[records[i].id] = int32(i)
	}
	return func(key recordKey) (int, bool) {
		first, found := firsts[key.id]
		for i := int(first); found && i < len(records) && records[i].id == key.id; i++ {
			if records[i].recordKey == key {
				return i, true
			}
		}
		return 0, false
	}
}

// encode normalizes one source's rows, a batch at a time on all processors.
func (r *run) encode(object int, rows plan.Node, visit func(key recordKey, row string)) {
	const batch = 8192
	encoder := r.matcher.Encoder(object)
	width := len(encoder.Fields)
	if object > 0 && width == 0 {
		return
	}
	var (
		keys   []recordKey
		values []string
	)
	flush := func() {
		encoded := make([]string, len(keys))
		match.InParallel(len(keys), func(start, end int) {
			for i := start; i < end; i++ {
				encoded[i] = encoder.Row(values[i*width : (i+1)*width])
			}
		})
		for i, key := range keys {
			visit(key, encoded[i])
		}
		keys, values = keys[:0], values[:0]
	}
	read := plan.FindAll(rows, slices.Concat(r.sources[object].party, encoder.Fields))
	r.each(&plan.Project{Input: plan.Where(rows, plan.NotNull(read[0])), Cols: plan.Fresh(read), Exprs: plan.Exprs(read)}, func(row schema.Row) {
		for _, value := range row[2:] {
			values = append(values, schema.Format(value))
		}
		if keys = append(keys, keyOf(row)); len(keys) == batch {
			flush()
		}
	})
	flush()
}

func valuesOf(records []record) []match.Record {
	values := make([]match.Record, len(records))
	for i := range records {
		values[i] = records[i].values
	}
	return values
}
