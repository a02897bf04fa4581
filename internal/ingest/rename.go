package ingest

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// RenamedState is the name of one of a stream's State tables, once the stream has a new name.
func RenamedState(table schema.Name, stream string) schema.Name {
	table.Object = path.Join(path.Dir(RejectsTable(stream).Object), path.Base(table.Object))
	return table
}

// RenamedValues gives the state values by which a stream under a new name keeps what its source holds for it.
func RenamedValues(committed map[string]string, oldName string) map[string]string {
	l, err := readLink(committed)
	if err != nil || l.Owner == "" { // the next load reports damage
		return nil
	}
	l.Named = cmp.Or(l.Named, oldName)
	return map[string]string{linkKey: l.String()}
}

// freeName is what a new stream's source knows it by: its name, unless a renamed stream still goes by that.
func freeName(ctx context.Context, view *lake.View, stream string) (string, error) {
	var taken []string
	for _, table := range view.Tables() {
		if table.Schema.Name.Layer != schema.Lake {
			continue
		}
		state, err := view.Step(ctx, table.Writer)
		if err != nil {
			return "", err
		}
		l, _ := readLink(state.Values) // its own stream reports damage
		taken = append(taken, strings.ToLower(l.Named))
	}
	name := stream
	for slices.Contains(taken, strings.ToLower(name)) {
		name += "_"
	}
	if name == stream {
		return "", nil
	}
	return name, nil
}

// formerName is what a declared field's renamed_from: says, if anything.
func (s *Stream) formerName(field int) string {
	if field >= len(s.source.Fields) || !s.source.Fields[field].RenamedFrom.IsSet() {
		return ""
	}
	return schema.PlainField(s.source.Fields[field].RenamedFrom.Value)
}

// checkFormerNames reports a field's renamed_from: that cannot be followed. Once the field is stored it asks for nothing.
func (c *compiler) checkFormerNames(stored *schema.Table) {
	for i, field := range c.source.Fields {
		old := c.formerName(i)
		if old == "" || schema.SameField(old, field.Name) || stored == nil || stored.Index(field.Name) >= 0 {
			continue
		}
		sameOld := func(other *project.StreamField) bool {
			return other != field && schema.SameField(other.RenamedFrom.Value, old)
		}
		switch at := field.RenamedFrom.At; {
		case c.definition.index(old) >= 0:
			c.faultf(at, "renamed_from: the field %s is still defined; remove it, or remove renamed_from: if %s is a new field", old, field.Name)
		case slices.ContainsFunc(c.source.Fields, sameOld):
			c.faultf(at, "renamed_from: another field was renamed from %s too, and only one can take over; remove it from one", old)
		case !slices.ContainsFunc(stored.VisibleNames(), func(name string) bool { return schema.SameField(name, old) }):
			c.faultf(at, "renamed_from: no field %s is stored%s; correct the name, or remove renamed_from: if %s is a new field",
				old, schema.DidYouMean(old, stored.VisibleNames()), field.Name)
		}
	}
}

// formerNames has the stored name of each field that the edit renames, by its new one.
func (e *edit) formerNames(s *Stream) map[string]string {
	names := map[string]string{}
	for field, origin := range e.origins {
		if now := s.definition.Fields[field].Name; origin >= 0 && !schema.SameField(now, e.before.Fields[origin].Name) {
			old := e.before.Fields[origin].Name
			names[now], names[schema.QualifierOf(now)] = old, schema.QualifierOf(old)
		}
	}
	return names
}

// Relabels reports whether a connector's stream differs from what is stored only by names that renamed_from: explains.
// Its rows then need no snapshot.
func (s *Stream) Relabels(state lake.StepState) bool {
	past, err := s.ledgerOf(state)
	if err != nil || s.wiring == nil || past.Definition == nil || past.Definition.equal(s.definition) ||
		len(past.Definition.Fields) != len(s.definition.Fields) || !strings.HasSuffix(past.Definition.Shape, " "+s.wiring.subject) {
		return false
	}
	e, saysSo := s.compareWith(past.Definition), s.source.RenamedFrom.IsSet()
	for field, r := range s.definition.Fields {
		if e.origins[field] < 0 || r.Type != e.before.Fields[e.origins[field]].Type || e.rereads(s, field) {
			return false
		}
		saysSo = saysSo || s.formerName(field) != ""
	}
	return saysSo && e.keepsKey(s)
}

// Relabel stages the stored rows under the names that the stream Relabels to.
func (s *Stream) Relabel(ctx context.Context, env Env, state lake.StepState) (*Outcome, error) {
	past, err := s.ledgerOf(state)
	if err != nil {
		return nil, err
	}
	e := s.compareWith(past.Definition)
	m := &migration{Stream: s, edit: e, env: env, base: env.View.Table(s.Table.Name)}
	if err := m.convertStored(ctx); err != nil {
		return nil, err
	}
	none := merge.NewEvents(s.definition.schemaFields(), false)
	none.Node = plan.Empty(none.Columns())
	result, err := s.target(past.Era).Stage(ctx, merge.Load{
		Lake: env.Lake, View: env.View, Session: env.Session, Indexes: env.Indexes, Events: none, Stored: m.result(), Formerly: e.formerNames(s),
	})
	if err != nil {
		return nil, err
	}
	past.Definition = s.definition
	return &Outcome{Writes: result.Writes, RowsRead: result.RowsRead, Set: map[string]string{historyKey: past.String()}, Note: "renamed"}, nil
}
