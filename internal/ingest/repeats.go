package ingest

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/schema"
)

// warnOfRepeats counts, for each file, the rows that lose to a different row of their key only by coming earlier.
// contested has the events of the keys that have several.
func (s *Stream) warnOfRepeats(ctx context.Context, env Env, r *reading, contested merge.Events) error {
	if contested.Node == nil || s.order.Partial || !slices.ContainsFunc(r.files, func(file *fileReport) bool { return !file.isRequest() }) {
		return nil
	}
	rows, place := plan.Extend(plan.Where(contested.Node, contested.Is(merge.Row), inFiles(contested.Sequence, 0, len(r.files))), "file", fileStart(contested.Sequence))
	key := merge.Pick(contested.Values, s.order.Key)
	tie := append([]*plan.Column{place}, key...)
	if s.order.Modified != merge.NoModified {
		tie = append(tie, contested.Values[s.order.Modified])
	}
	counted, count := plan.CountRows(plan.Distinct(rows, append([]*plan.Column{place}, contested.Values...)...), tie...)
	repeats := plan.Select(plan.Where(counted, plan.Compare(">", count, plan.Int(1))), slices.Concat([]*plan.Column{count, place}, key)...)

	dropped, examples := map[int]int64{}, map[int]string{}
	err := env.Session.Each(ctx, repeats, func(row schema.Row) error {
		at, shown := placeOf(row[1]), showKey(s.definition.Key, row[2:])
		if dropped[at] == 0 || shown < examples[at] {
			examples[at] = shown
		}
		dropped[at] += row[0].(int64) - 1
		return nil
	})
	advice := "if they are separate records, add the fields that tell them apart to `key:`; if they are versions, name the field that orders them in `modified:`"
	if at := s.order.Modified; at != merge.NoModified {
		advice = fmt.Sprintf("%s is the same too, so if they are separate records, add the fields that tell them apart to `key:`", s.definition.Modified)
	}
	for at, count := range dropped {
		r.files[at].Warnings = append(r.files[at].Warnings, fmt.Sprintf(
			"dropped %s, since a different row later in the file has the same key, as with %s; %s", countOf(count, "row"), examples[at], advice))
	}
	return err
}
