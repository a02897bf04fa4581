package pipelinetest

import (
	"fmt"
	"maps"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/schema"
)

// ExpectFeedReplays demands that an object's whole feed, applied in order, gives its rows.
func (p *Project) ExpectFeedReplays(object string) {
	p.t.Helper()
	replayed, stored := map[string]int{}, map[string]int{}
	for _, row := range p.Rows("SELECT * FROM " + object) {
		stored[schema.FormatKey(row...)]++
	}
	p.With(func(opened *pipeline.Pipeline) error {
		return opened.Changes(p.t.Context(), object, 0, func(rows *pipeline.Rows) error {
			return rows.Each(p.t.Context(), func(change schema.Row) error {
				row := schema.FormatKey(change[2:]...)
				switch {
				case change[1] == lake.Insert || change[1] == lake.UpdatePostimage:
					replayed[row]++
				case replayed[row] == 1:
					delete(replayed, row)
				default:
					return fmt.Errorf("the feed of %s removes a row that it never added: %v", object, change)
				}
				return nil
			})
		})
	})
	if !maps.Equal(replayed, stored) {
		p.t.Fatalf("the feed of %s replays to %d rows that differ from its %d", object, len(replayed), len(stored))
	}
}
