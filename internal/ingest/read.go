package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/ingest/merge"
)

// reading is what a list of files holds, up to the first that failed.
type reading struct {
	files   []*fileReport
	failure error // of the file after them
	events  merge.Events
	rejects rejects
	// erased has the sequences of the rows about erased people, if those were looked for.
	erased plan.Node
	// removed has deletions of the rows that have left an edited file, in a stream whose key is `_row`.
	removed []plan.Node
}

// fileReport accounts for a file that was read whole.
type fileReport struct {
	*sourceFile
	files.Summary
	// screened counts those of the rejected rows that a check set aside.
	screened int64
	// erased counts the rows that were left out for being about erased people.
	erased int64
	// traits is what the load adds to the file's entry in the ledger.
	traits
}

// leaveOut drops the events at those sequences.
func (r *reading) leaveOut(sequences plan.Node) {
	sequences = plan.Rename(sequences)
	r.events = r.events.Over(plan.JoinOn(plan.Anti, r.events.Node, sequences, []*plan.Column{r.events.Sequence}, sequences.Columns()))
}

// failAt gives up the file at that place, and those after it.
func (r *reading) failAt(place int, cause error) {
	if place < len(r.files) {
		r.failure, r.files = fmt.Errorf("%s: %w", r.files[place].name(), cause), r.files[:place]
	}
}

// read parses the files on one goroutine while this one hands their rows to the engine.
func (s *Stream) read(ctx context.Context, env Env, list []*sourceFile, withPresent bool) (*reading, error) {
	r := &reading{events: merge.NewEvents(s.definition.schemaFields(), withPresent), rejects: newRejects()}
	r.events.Values = s.slots
	if r.events.Node = plan.Empty(r.events.Columns()); len(list) == 0 {
		return r, nil
	}
	extras := s.extraColumns(env, withPresent)
	rows, err := env.Session.NewLoader(ctx, slices.Concat(r.events.Columns(), extras))
	if err != nil {
		return nil, err
	}
	defer rows.Finish() //nolint:errcheck // only for the early return; the result is checked below
	bad, err := env.Session.NewLoader(ctx, r.rejects.Columns())
	if err != nil {
		return nil, err
	}

	parseCtx, stop := context.WithCancel(ctx)
	defer stop()
	p := newParser(s, withPresent, len(extras))
	go p.run(parseCtx, list, env.Progress, r)
	for batch := range p.full {
		for row := range slices.Chunk(batch.cells, p.width) {
			if err == nil {
				err = rows.Add(row)
			}
		}
		for _, row := range batch.rejects {
			if err == nil {
				err = bad.Add(row)
			}
		}
		if err != nil {
			stop()
		}
		p.recycle(batch)
	}
	raw, rowsErr := rows.Finish()
	rejected, badErr := bad.Finish()
	if err := cmp.Or(ctx.Err(), err, rowsErr, badErr); err != nil {
		return nil, err
	}

	r.events, r.rejects = r.events.Over(raw), rejects{rejected}
	if err := s.afterReading(ctx, env, r, raw); err != nil {
		return nil, err
	}
	if s.replaces() && !plan.IsEmpty(r.rejects.Node) {
		err = s.checkKeysWereRead(ctx, env, r)
	}
	if r.failure != nil {
		r.events = r.events.Where(inFiles(r.events.Sequence, 0, len(r.files)))
	}
	return r, err
}

// checkKeysWereRead fails a replacement in which a bad row might stand for any stored record.
func (s *Stream) checkKeysWereRead(ctx context.Context, env Env, r *reading) error {
	var unknown []plan.Expr
	for _, part := range merge.Pick(r.events.Values, s.order.Key) {
		unknown = append(unknown, plan.IsNull(part))
	}
	keyless := r.events.Where(r.events.Is(merge.Unreadable), plan.Or(unknown...))
	first, err := rejects{plan.JoinOn(plan.Semi, r.rejects.Node, keyless.Node, []*plan.Column{r.rejects.sequence()}, []*plan.Column{keyless.Sequence})}.first(ctx, env.Session)
	if first != nil {
		r.failAt(first.place(), fmt.Errorf("%s; without that row's key, `write: replace` cannot tell which records to keep, so correct or remove the row", first))
	}
	return err
}
