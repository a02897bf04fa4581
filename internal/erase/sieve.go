package erase

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// Sieve tells the people's rows of one object from the others.
type Sieve struct {
	marks []markSet
	words words
}

type markSet struct {
	fields []string
	values map[string]bool
}

// SieveOf catches, in an object, the rows that are the people's and those that hold a word of theirs.
func (s *Subject) SieveOf(name schema.Name) Sieve {
	sieve := Sieve{words: newWords(s.Words)}
	for _, mark := range s.Marks[name.ID()] {
		set := markSet{mark.Fields, make(map[string]bool, len(mark.Values))}
		for _, value := range mark.Values {
			set.values[value] = true
		}
		sieve.marks = append(sieve.marks, set)
	}
	return sieve
}

// AddressSieve is for an object that no definition explains. It catches only rows that hold one of their addresses.
func (s *Subject) AddressSieve() Sieve {
	var addresses []string
	for _, t := range slices.Concat(s.Values[emails], s.Values[phones]) {
		addresses = append(addresses, schema.Format(t[0]))
	}
	return Sieve{words: newWords(addresses)}
}

// Mentions gives a test of a record as its source wrote it, which errs on the people's side.
func (s *Subject) Mentions(stream schema.Name) func(text string) bool {
	return newWords(s.Words, s.IDs[stream.ID()]).occurIn
}

// Catches implements lake.Sieve.
func (s Sieve) Catches(fields []string, rows *change.Set) []bool {
	caught := make([]bool, rows.Rows)
	for _, mark := range s.marks {
		positions := make([]int, len(mark.fields))
		for i, name := range mark.fields {
			positions[i] = schema.IndexOfFieldFunc(fields, name, func(field string) string { return field })
		}
		if slices.Contains(positions, -1) {
			continue
		}
		values := make(schema.Row, len(positions))
		for row := range caught {
			for i, at := range positions {
				values[i] = rows.Columns[at][row].Value(rows.Types[at])
			}
			caught[row] = caught[row] || mark.values[schema.FormatKey(values...)]
		}
	}
	for at, name := range fields {
		if rows.Types[at].Kind != schema.KindText || name == schema.DataSource || name == schema.DataSourceObject {
			continue
		}
		for row, cell := range rows.Columns[at] {
			caught[row] = caught[row] || cell != change.Null && s.words.occurIn(cell.Text())
		}
	}
	return caught
}

// Among keeps those that the sieve catches of some stored rows, read with all their fields and their places.
func (s Sieve) Among(ctx context.Context, session engine.Session, table *lake.Table, rows plan.Node) (plan.Node, error) {
	fields := table.Schema.FieldNames()
	caught, err := session.NewLoader(ctx, plan.Fresh(rows.Columns()))
	if err != nil {
		return nil, err
	}
	err = session.EachBatch(ctx, rows, func(batch column.Batch) (err error) {
		batch.Keep(s.Catches(fields, change.Of(batch[:len(fields)])))
		change.Of(batch).Each(func(values schema.Row) bool {
			err = caught.Add(values)
			return err == nil
		})
		return err
	})
	held, finishErr := caught.Finish()
	return held, cmp.Or(err, finishErr)
}

// StoredKeys yields the people's keys in a stream, in the types that it stores. It is nil if there are none.
func (s *Subject) StoredKeys(table *lake.Table) plan.Node {
	keys := &plan.Values{}
	for _, name := range table.Schema.Key {
		field, _ := table.Schema.Field(name)
		keys.Cols = append(keys.Cols, plan.NewColumn(name, field.Type))
	}
	for _, t := range s.Values[table.Schema.Name.ID()] {
		var key schema.Row
		for i := 0; i < len(t) && len(t) == len(keys.Cols); i++ {
			if value, fits := plan.ConvertValue(t[i], keys.Cols[i].T); fits {
				key = append(key, value)
			}
		}
		if len(key) == len(keys.Cols) {
			keys.Rows = append(keys.Rows, key)
		}
	}
	if len(keys.Rows) == 0 {
		return nil
	}
	return keys
}
