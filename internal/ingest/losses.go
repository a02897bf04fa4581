package ingest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// losses gathers what an edit would drop for good, so that one hold shows all of it.
type losses struct {
	effects, remedies []string
	rows              int64 // the most that any of them touches
}

func (l *losses) add(rows int64, remedy, format string, args ...any) {
	if rows == 0 {
		return
	}
	l.effects, l.rows = append(l.effects, fmt.Sprintf(format, args...)), max(l.rows, rows)
	if remedy != "" && !slices.Contains(l.remedies, remedy) {
		l.remedies = append(l.remedies, remedy)
	}
}

// judge shows the losses to the gate, if there are any.
func (l *losses) judge(gate hold.Gate, now *definition, base *lake.Table) error {
	if len(l.effects) == 0 {
		return nil
	}
	return gate.Check(&hold.Hold{
		Code: hold.ValuesDropped, Rows: l.rows, Effect: strings.Join(l.effects, ", and "),
		Remedy: strings.Join(append([]string{"undo the edit"}, l.remedies...), ", or "),
		Change: hold.Identify(now.Fields, now.Key, now.Write, base.UUID, base.Version, l.effects),
	})
}

// dropped lists the earlier fields that none takes over from.
func (e *edit) dropped() (fields []recipe) {
	for at, old := range e.before.Fields {
		if !slices.Contains(e.origins, at) && !isReserved(old.Name) {
			fields = append(fields, old)
		}
	}
	return fields
}

// noteDropped counts the stored values of fields that go. why says what keeps them from being loaded again.
func (l *losses) noteDropped(ctx context.Context, env Env, base *lake.Table, fields []recipe, why string) error {
	for _, old := range fields {
		stored, err := base.Scan(ctx, env.Session, lake.Read{Fields: []string{old.Name}})
		if err != nil {
			return err
		}
		count, err := env.Session.Count(ctx, plan.Where(stored, plan.NotNull(stored.Columns()[0])))
		if err != nil {
			return err
		}
		l.add(count, fmt.Sprintf("write `renamed_from: %s` on the field that takes over", old.Name),
			"removing the field %s would drop its values in %s, and %s", old.Name, countOf(count, "stored row"), why)
	}
	return nil
}

// whyGone says why the stream's loads cannot be repeated.
func (s *Stream) whyGone() string {
	if s.inbox != nil {
		return "applied requests are not kept"
	} else if s.wiring != nil {
		return "the topic may no longer have them"
	}
	return "some loaded files are gone or changed"
}

func (e *edit) startsReplacing(s *Stream) bool {
	return s.replaces() && e.before.Write != project.Replace
}

// mayLose reports whether the edit is of a kind that can lose something. It reads nothing.
func (e *edit) mayLose(s *Stream) bool {
	for field, origin := range e.origins {
		if origin >= 0 && !s.definition.Fields[field].Type.SameStorage(e.before.Fields[origin].Type) {
			return true
		}
	}
	return e.rekeyed || !e.intact && (len(e.dropped()) > 0 || e.startsReplacing(s))
}

// noteReplaced counts the stored rows that a first replacement deletes, or sets back to an older file's values.
func (m *migration) noteReplaced(ctx context.Context) error {
	if m.intact || !m.startsReplacing(m.Stream) {
		return nil
	}
	key, storedKey := merge.Pick(m.events.Values, m.order.Key), merge.Pick(m.values, m.order.Key)
	deleted, err := m.env.Session.Count(ctx, plan.JoinOn(plan.Anti, m.rows, m.events.Node, storedKey, key))
	if err != nil {
		return err
	}
	const remedy = "put back every file that holds rows to keep"
	m.losses.add(deleted, remedy, "`write: replace` would delete %s that no present file holds", countOf(deleted, "stored row"))

	winners, err := m.order.Resolve(ctx, m.env.Session, m.events)
	if err != nil {
		return err
	}
	var fromLoaded, differs []plan.Expr
	for _, place := range stretchesOf(m.files, m.unchanged) {
		fromLoaded = append(fromLoaded, inFiles(winners.Sequence, place[0], place[1]))
	}
	for field, value := range m.values {
		if !m.rereads(m.Stream, field) && m.definition.Fields[field].Formula == "" {
			differs = append(differs, plan.Not(plan.Same(value, winners.Values[field])))
		}
	}
	if len(fromLoaded) == 0 || len(differs) == 0 {
		return nil
	}
	winners = winners.Where(winners.Is(merge.Row), plan.Or(fromLoaded...))
	older := plan.JoinOn(plan.Semi, m.rows, winners.Node, storedKey, merge.Pick(winners.Values, m.order.Key))
	older.On = plan.Or(differs...)
	undone, err := m.env.Session.Count(ctx, older)
	m.losses.add(undone, remedy, "`write: replace` would set %s back to what an older file says", countOf(undone, "stored row"))
	return err
}

// stretchesOf gives the places, from one up to another, at which the list has some of the files.
func stretchesOf(list []*fileReport, some []*sourceFile) (stretches [][2]int) {
	among := make(map[*sourceFile]bool, len(some))
	for _, file := range some {
		among[file] = true
	}
	for place, file := range list {
		switch last := len(stretches) - 1; {
		case !among[file.sourceFile]:
		case last >= 0 && stretches[last][1] == place:
			stretches[last][1]++
		default:
			stretches = append(stretches, [2]int{place, place + 1})
		}
	}
	return stretches
}

// pastAcceptedLosses keeps rows whose loss has been accepted from being held a second time, as too many removed.
func (m *migration) pastAcceptedLosses() hold.Gate {
	if len(m.losses.effects) == 0 || !m.startsReplacing(m.Stream) {
		return m.env.Gate
	}
	return func(h *hold.Hold) bool { return h.Code == hold.RowsRemoved || m.env.Gate(h) }
}

// checkSourceEdit holds an edit that removes fields which the source no longer has, so that no snapshot brings them back.
func (s *Stream) checkSourceEdit(ctx context.Context, env Env, work *Work) error {
	base := env.View.Table(s.Table.Name)
	if base == nil || work.past.Definition == nil || len(s.source.Fields) == 0 {
		return nil
	}
	dropped := slices.DeleteFunc(s.compareWith(work.past.Definition).dropped(), func(old recipe) bool { return old.Source == "" })
	if len(dropped) == 0 {
		return nil
	}
	wanted := wantedBy(s.source)
	for _, old := range dropped {
		wanted = append(wanted, old.Source)
	}
	source, _ := sourceOf(s.source)
	defer source.Close()
	described, err := source.Describe(ctx, wanted)
	if err != nil {
		return err
	}
	now := wiring{described: described}
	dropped = slices.DeleteFunc(dropped, func(old recipe) bool { return now.find(old.Source) >= 0 })
	var lost losses
	if err := lost.noteDropped(ctx, env, base, dropped, "the source does not have that field"); err != nil {
		return err
	}
	return lost.judge(env.Gate, s.definition, base)
}

// checkFirstSnapshot holds a snapshot that deletes rows which came from files or requests.
func (s *Stream) checkFirstSnapshot(env Env, work *Work, object *lake.Staged) (held bool, err error) {
	base := env.View.Table(s.Table.Name)
	if base == nil || work.link == nil || work.link.Subject != "" {
		return false, nil
	}
	deleted := object.Deleted
	if !slices.EqualFunc(base.Schema.Key, s.Table.Key, schema.SameField) { // every row leaves, and may come back under its new key
		deleted = max(0, deleted-object.Inserted)
	}
	var lost losses
	lost.add(deleted, "give the source a stream of its own", "the source's snapshot would delete %s that came from files or requests", countOf(deleted, "stored row"))
	return deleted > 0, lost.judge(env.Gate, s.definition, base)
}
