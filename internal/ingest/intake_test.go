package ingest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// scripted is a source that gives whatever its script does.
type scripted struct {
	connector.Source
	script func(connector.Sink) error
}

func (s scripted) Snapshot(_ context.Context, _ connector.Request, sink connector.Sink) (connector.Position, error) {
	return "", s.script(sink)
}

func (s scripted) CatchUp(ctx context.Context, request connector.Request, sink connector.Sink) (connector.Position, error) {
	return s.Snapshot(ctx, request, sink)
}

// readScript commits what a script gives to a stream of id, a and stamp, and yields the stored rows by id.
func (w *world) readScript(script func(connector.Sink) error) map[int64][2]schema.Value {
	ctx := w.Context()
	view, session := must(w.lake.View(ctx)), embedded.Session()
	defer view.Close()
	defer session.Close()
	p, _ := project.Load(w.dir)
	var stored *schema.Table
	if table := view.Table(object); table != nil {
		stored = table.Schema
	}
	source, _ := sourceOf(p.Streams[0])
	state := must(view.Step(ctx, stepID))
	stream, _ := CompileWith(ctx, p, p.Streams[0], stored, state, &Answer{Source: scripted{source, script}, Described: &connector.Description{
		Fields: []connector.Field{{Name: "id", Type: schema.Integer}, {Name: "a", Type: schema.Integer}, {Name: "stamp", Type: schema.Integer}},
		Key:    []string{"id"}, Modified: "stamp",
	}})
	read := must(stream.Read(ctx, Env{Lake: w.lake, View: view, Session: session, Now: time.Now()}, must(stream.Pending(ctx, state, false))))
	w.check(w.lake.Commit(ctx, lake.Commit{Step: stepID, Revision: state.Revision, Writes: read.Writes, Set: read.Set}))

	after := must(w.lake.View(ctx))
	defer after.Close()
	rows := map[int64][2]schema.Value{}
	for _, row := range must(session.Collect(ctx, must(after.Table(object).Scan(ctx, session, lake.Read{Fields: []string{"id", "a", "stamp"}})))) {
		rows[row[0].(int64)] = [2]schema.Value(row[1:])
	}
	return rows
}

func TestASourcesChangesApplyInOrder(t *testing.T) {
	const keys, rounds = 8, 20
	w := newWorld(t, "")
	w.save("../"+project.MainFile, "streams:\n  t: {postgres: {url: unused, table: t}}")
	model, random := w.readScript(func(connector.Sink) error { return nil }), rand.New(rand.NewPCG(1, 2))
	value := func() schema.Value { return []schema.Value{nil, int64(1), int64(2)}[random.IntN(3)] }
	sweep := func(sink connector.Sink) {
		var want []schema.Row
		differing := must(sink.Sweep(func(keep func([]schema.Value, schema.Value) error) error {
			for id := range int64(keys) {
				row, stored := model[id]
				if stamp := value(); random.IntN(4) == 0 {
					delete(model, id)
				} else if w.check(keep([]schema.Value{id}, stamp)); !stored || stamp != nil && stamp != row[1] {
					want = append(want, schema.Row{id})
				}
			}
			return nil
		}))
		w.expect(fmt.Sprint(differing), fmt.Sprint(want))
	}
	for round := range rounds {
		got := w.readScript(func(sink connector.Sink) error {
			if round%3 == 2 {
				sweep(sink)
			}
			for range random.IntN(16) {
				id, values, present := random.Int64N(keys), []schema.Value{value(), value()}, []bool{false, random.IntN(2) == 0, random.IntN(2) == 0}
				switch roll := random.IntN(40); {
				case roll == 0:
					clear(model)
					w.check(sink.Truncate())
				case roll < 8:
					delete(model, id)
					w.check(sink.Delete([]schema.Value{id}))
				case roll < 22:
					model[id] = [2]schema.Value(values)
					w.check(sink.Row(slices.Insert(values, 0, schema.Value(id))))
				default:
					for i, value := range values {
						if row, stored := model[id]; stored && present[i+1] {
							row[i] = value
							model[id] = row
						}
					}
					w.check(sink.Patch(slices.Insert(values, 0, schema.Value(id)), present))
				}
			}
			return nil
		})
		if !maps.Equal(got, model) {
			t.Fatalf("round %d stored %v, want %v", round, got, model)
		}
	}
}
