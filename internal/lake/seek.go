package lake

import (
	"context"
	"errors"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
)

// Seek is a Lookup that never scans: it gives nil where a scan would be cheaper.
func (t *Table) Seek(ctx context.Context, s engine.Session, r Read, by []string, keys plan.Node) (plan.Node, error) {
	tested, err := findColumns(t.snapshot, by)
	if err != nil {
		return nil, err
	}
	if t.whole != nil {
		return t.masking(r, 0, func(open Read) (plan.Node, error) { return t.whole.Seek(ctx, s, open, by, keys) })
	}
	var rows plan.Node
	question, err := t.keySearch(ctx, s, by, tested, keys)
	if err == nil {
		rows, _, err = t.fetch(ctx, s, r, question)
	}
	if errors.Is(err, errTooMany) {
		return nil, nil
	}
	return rows, err
}

// Indexed lists the sets of fields by which rows are found without building anything, the key first.
func (t *Table) Indexed() (sets [][]string) {
	if len(t.Schema.Key) > 0 {
		sets = append(sets, t.Schema.Key)
	}
	for _, known := range t.knownIndexes() {
		if known.Ordered || known.Sorted != nil || slices.Equal(known.FieldIDs, keyIDs(t.snapshot)) {
			continue
		}
		var names []string
		for _, field := range indexedFields(t.snapshot, known) {
			names = append(names, field.Name)
		}
		sets = append(sets, names)
	}
	return sets
}
