package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/api"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// Erased finds erased people among what a stream reads. Each method yields the sequences of those rows.
type Erased interface {
	// Among is given the object's fields, and then a sequence.
	Among(ctx context.Context, rows plan.Node) (plan.Node, error)
	// Mentioned is given a sequence and a record's text.
	Mentioned(ctx context.Context, records plan.Node) (plan.Node, error)
}

// withheld stands in the rejects for the text of a record that may be an erased person's.
const withheld = "the record is not kept, since it may be about an erased person"

// leaveOutErased drops the rows about erased people, and the text of the bad rows that may be.
func (s *Stream) leaveOutErased(ctx context.Context, env Env, r *reading) error {
	if env.Erased == nil {
		return nil
	}
	rows, _ := s.asStored(r.events.Where(inFiles(r.events.Sequence, 0, len(r.files))))
	found, err := env.Erased.Among(ctx, rows)
	if err != nil {
		return err
	}
	erased, err := env.Session.Materialize(ctx, plan.Rename(found))
	if err == nil && erased.Rows > 0 {
		r.leaveOut(erased)
		err = env.Session.Each(ctx, erased, func(row schema.Row) error {
			r.files[placeOf(row[0])].erased++
			return nil
		})
	}
	if r.erased = erased; err != nil || plan.IsEmpty(r.rejects.Node) {
		return err
	}
	mentioned, err := env.Erased.Mentioned(ctx, plan.Select(r.rejects.Node, r.rejects.sequence(), plan.Find(r.rejects.Node, "record")))
	if err != nil {
		return err
	}
	hidden := plan.Rename(plan.UnionAll(erased, mentioned))
	marked := plan.JoinOn(plan.Mark, r.rejects.Node, hidden, []*plan.Column{r.rejects.sequence()}, hidden.Columns())
	marked.Mark = plan.NewColumn("is hidden", schema.Boolean)
	r.rejects.Node, err = env.Session.Materialize(ctx, withoutText(marked, marked.Mark))
	return err
}

// withoutText yields rejects that keep only their place and field where a condition holds.
func withoutText(rows plan.Node, condition plan.Expr) plan.Node {
	blanked := &plan.Project{Input: rows, Cols: plan.ColumnsFor(rejectFields), Exprs: plan.Exprs(rows.Columns()[:len(rejectFields)])}
	for i, field := range rejectFields {
		switch field.Name {
		case "value", "record":
			blanked.Exprs[i] = plan.If(condition, plan.Null(schema.Text), blanked.Exprs[i])
		case "reason":
			blanked.Exprs[i] = plan.If(condition, plan.Text(withheld), blanked.Exprs[i])
		}
	}
	return blanked
}

func erasedWarning(rows int64) string {
	return fmt.Sprintf("left out %s about erased people", countOf(rows, "row"))
}

// EraseRejects stages the removal of the text of a stream's stored rejects that mention somebody. It gives nil if none does.
func EraseRejects(ctx context.Context, env Env, stream string, mentions func(text string) bool) (*lake.Staged, error) {
	table := env.View.Table(RejectsTable(stream))
	if table == nil {
		return nil, nil
	}
	all, err := table.Scan(ctx, env.Session, lake.Read{Fields: table.Schema.FieldNames(), Located: true})
	if err != nil {
		return nil, err
	}
	loader, err := env.Session.NewLoader(ctx, plan.Fresh(all.Columns()))
	if err != nil {
		return nil, err
	}
	err = env.Session.Each(ctx, all, func(row schema.Row) error {
		if !mentions(schema.Format(row[3])) && !mentions(schema.Format(row[5])) {
			return nil
		}
		return loader.Add(row)
	})
	old, finishErr := loader.Finish()
	if err := cmp.Or(err, finishErr); err != nil || old.Rows == 0 {
		return nil, err
	}
	return env.Lake.Stage(ctx, env.Session, lake.Write{Base: table, Schema: table.Schema, Old: old, New: withoutText(old, plan.Bool(true))})
}

// EraseWaiting takes the erased people's records out of the requests that wait in the inbox, and counts them. It leaves
// no byte of those that are applied. It also counts the bulk jobs that wait, whose files it leaves as they are.
func (s *Stream) EraseWaiting(ctx context.Context, env Env, state lake.StepState) (records, jobs int64, err error) {
	if s.inbox == nil {
		return 0, 0, nil
	}
	applied, err := readReceipt(state.Values)
	if err == nil {
		err = Scrub(*s.inbox, state.Values)
	}
	for batch := (&api.Batch{Next: applied.Applied, More: env.Erased != nil}); err == nil && batch.More; {
		if batch, err = s.inbox.Read(batch.Next); err == nil && len(batch.Entries) > 0 && batch.Entries[0].Kind != api.Bulk {
			var removed int64
			removed, err = s.eraseFromRequests(ctx, env, batch.Entries)
			records += removed
		}
	}
	if err != nil {
		return 0, 0, err
	}
	all, err := s.inbox.Jobs()
	for _, job := range all {
		if job.Files > 0 && slices.Contains([]api.State{api.Open, api.UploadComplete, api.InProgress}, job.State) {
			jobs++
		}
	}
	return records, jobs, err
}

func (s *Stream) eraseFromRequests(ctx context.Context, env Env, entries []api.Entry) (records int64, err error) {
	var requests []*sourceFile
	for _, entry := range entries {
		requests = append(requests, requestOf(entry))
	}
	r, err := s.read(ctx, env, requests, s.order.Partial)
	if err != nil {
		return 0, err
	}
	hidden := plan.Select(plan.Where(r.rejects.Node, plan.Compare("=", plan.Find(r.rejects.Node, "reason"), plan.Text(withheld))), r.rejects.sequence())
	numbers := map[int][]int{}
	err = env.Session.Each(ctx, plan.UnionAll(r.erased, hidden), func(row schema.Row) error {
		numbers[placeOf(row[0])] = append(numbers[placeOf(row[0])], int(row[0].(int64)%firstSequence(1)))
		return nil
	})
	for place, gone := range numbers {
		var all []json.RawMessage
		if err = cmp.Or(err, json.Unmarshal(entries[place].Payload, &all)); err != nil {
			break
		}
		var kept [][]byte
		for i, record := range all {
			if !slices.Contains(gone, i+1) {
				kept = append(kept, record)
			}
		}
		records += int64(len(all) - len(kept))
		err = s.inbox.Shorten(entries[place], slices.Concat([]byte("["), bytes.Join(kept, []byte(",")), []byte("]")))
	}
	return records, err
}

// HoldsOnlyHashes reports whether a State table is a stream's journal or its tombstones.
func HoldsOnlyHashes(name schema.Name) bool {
	stream := path.Base(path.Dir(name.Object))
	return name == JournalTable(stream) || name == merge.TombstonesTable(stream)
}
