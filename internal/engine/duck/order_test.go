package duck

import (
	"path/filepath"
	"testing"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

func TestLargeResultsKeepTheirOrder(t *testing.T) {
	const rows = 600_011 // enough for several threads
	s, ctx, number := newSession(t), t.Context(), plan.NewColumn("n", schema.Integer)
	shuffled := must(s.Load(ctx, []*plan.Column{number}, func(add func(schema.Row) error) (err error) {
		for i := int64(0); i < rows && err == nil; i++ {
			err = add(schema.Row{i * 7919 % rows})
		}
		return err
	}))
	sorted, path := plan.OrderBy(shuffled, plan.Ascending(number)...), filepath.Join(t.TempDir(), "sorted.parquet")
	var next, misplaced int64
	err := s.Each(ctx, sorted, func(row schema.Row) error {
		if next++; row[0] != next-1 {
			misplaced++
		}
		return nil
	})
	if err != nil || next != rows || misplaced > 0 {
		t.Errorf("%d of %d streamed rows were out of place: %v", misplaced, next, err)
	}
	must(s.WriteParquet(ctx, sorted, path, []int{1}))
	file := &plan.Parquet{Paths: []string{path}, Cols: []*plan.Column{number}, FieldIDs: []int{1}, Position: plan.NewColumn("at", schema.Integer)}
	if misplaced := must(s.Count(ctx, plan.Where(file, plan.Compare("<>", number, file.Position)))); misplaced > 0 {
		t.Errorf("%d written rows were out of place", misplaced)
	}
}
