package ingest

import (
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/schema"
)

// checkRemoved holds a replacement that deletes more rows than the stream allows. cause is what the rows came from.
func (s *Stream) checkRemoved(env Env, object *lake.Staged, cause any) error {
	base := env.View.Table(s.Table.Name)
	if base == nil {
		return nil
	}
	removed := object.Deleted
	if !s.keysMatch(base.Schema) { // every row leaves, and comes back under its new key
		removed -= object.Inserted
	}
	if removed <= 0 || s.mayRemove(removed, base.Rows) {
		return nil
	}
	subject, remedy := "these files", "put the whole export in place"
	if s.wiring != nil {
		subject, remedy = "the source's snapshot", "check the source's rows and what its user may see"
	}
	effect := fmt.Sprintf("loading %s would delete %d of %s", subject, removed, countOf(base.Rows, "row"))
	if removed == base.Rows {
		effect = fmt.Sprintf("loading %s would delete every stored row (%d)", subject, removed)
	}
	return env.Gate.Check(&hold.Hold{
		Code: hold.RowsRemoved, Rows: removed, Effect: effect, Remedy: remedy + ", or raise `max_removed:` on the stream (100% for no limit)",
		Change: hold.Identify(cause, base.UUID, base.Version, removed),
	})
}

func (s *Stream) mayRemove(removed, stored int64) bool {
	if limit := s.source.MaxRemoved; limit != "" {
		return limit.Allows(removed, stored)
	}
	const fewRows = 100
	return removed < stored && (removed < fewRows || removed*2 <= stored)
}

// keysMatch reports whether stored rows can be found by the keys of new ones.
func (s *Stream) keysMatch(stored *schema.Table) bool {
	return slices.EqualFunc(stored.Key, s.Table.Key, func(old, now string) bool {
		return schema.SameField(old, now) && stored.Fields[stored.Index(old)].Type.SameStorage(s.Table.Fields[s.Table.Index(now)].Type)
	})
}

// contentsOf identifies what the files hold, wherever they are.
func contentsOf(read []*fileReport) []string {
	hashes := make([]string, len(read))
	for i, file := range read {
		hashes[i] = file.hash
	}
	return hashes
}
