package lake

import (
	"errors"
	"testing"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/schema"
)

func (f *fixture) fill(rows []schema.Row) (*Staged, error) {
	next := must(evolve(nil, people))
	return f.Stage(f.ctx, f.session, Write{Schema: people, Fill: func(take func(column.Batch) error) error {
		for _, row := range rows {
			batch := column.NewBatch(datafile.TypesOf(columnsOf(&next)))
			for i, value := range row {
				f.check(batch[i].Append(value))
			}
			if err := take(batch); err != nil {
				return err
			}
		}
		return nil
	}})
}

func TestFillFindsARepeatedKeyInAnyRun(t *testing.T) {
	f := newFixture(t)
	f.limits.fileRows = 100
	rows := persons(0, 350, 1)
	for _, repeated := range []int{0, 150, 349} {
		if _, err := f.fill(append(rows[:350:350], rows[repeated])); !errors.Is(err, ErrRepeatedKey) {
			t.Fatalf("repeating row %d gave %v", repeated, err)
		}
	}
	if left := filesUnder(f.local.Location(""), ".parquet"); len(left) > 0 {
		t.Fatalf("failed fills left %v", left)
	}
	f.check(f.Commit(f.ctx, Commit{Writes: []*Staged{must(f.fill(rows))}}))
	f.same("the rows", f.rows(people.Name), rows)
	f.with(people.Name, func(table *Table) { f.same("the feed", f.replay(table, 0, nil), rows) })
}
