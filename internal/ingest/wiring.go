package ingest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// wiring joins a stream's fields to those of its source.
type wiring struct {
	project       *project.Project
	kind, subject string
	secrets       []string
	answer        *Answer                // nil if the source was not asked
	described     *connector.Description // nil if the source has never answered
	// trouble fails the next load. It is no fault of the definition, which compiles as it last did.
	trouble error

	request connector.Request
	// fields has, for each of the stream's fields, its position in the request or -1; texts has those of the formulas' sources.
	fields, texts []int
	// obstacle is why the stream stays in batch, with the remedy.
	obstacle string
}

// wantedBy lists the source's fields that a stream may read, or nil for all.
func wantedBy(s *project.Stream) (names []string) {
	note := func(name string) (plan.Expr, error) {
		names = append(names, name)
		return plan.NewColumn(name, schema.Text), nil
	}
	sibling := func(name string) (plan.Expr, error) {
		at := slices.IndexFunc(s.Fields, func(f *project.StreamField) bool { return schema.SameField(f.Name, name) })
		return plan.NewColumn(name, s.Fields[max(at, 0)].Type), nil
	}
	for _, field := range s.Fields {
		if field.Formula.IsSet() {
			_, _ = bind.StreamFormula(field.Formula.Value, note, sibling) // compiling reports its faults
		} else {
			names = append(names, cmp.Or(field.From, field.Name))
		}
	}
	return names
}

// compileConnector settles the fields and the key. It asks the source only if they can be known in no other way.
func (c *compiler) compileConnector(ctx context.Context, p *project.Project, state lake.StepState, answer *Answer) {
	s := c.source
	source, kind := sourceOf(s)
	last, err := readLink(state.Values)
	if err != nil {
		c.faultf(s.At, "%v", err)
		return
	}
	w := &wiring{project: p, kind: kind, subject: source.Subject(), secrets: source.Secrets()}
	c.wiring, c.definition = w, &definition{Write: project.Upsert}
	if last.Subject == w.subject && c.missingAt < 0 {
		w.described = last.Described
	}
	if answer != nil && answer.Source.Subject() == w.subject {
		w.hear(answer, s)
	} else if w.described == nil && !c.detached && (len(s.Fields) == 0 || len(s.Key) == 0) {
		w.hear(Ask(ctx, s), s)
		w.answer.Source.Close()
	}

	own := *s
	c.source, own.Modified = &own, project.Text{}
	for _, key := range []string{"modified", "write"} {
		if s.Has(key) && (key != "modified" || s.Postgres == nil) {
			c.problems = append(c.problems, project.Warningf(s.Place(key), "%s: has no effect, since changes apply as the source made them; remove it", key))
		}
	}
	switch {
	case len(s.Fields) > 0:
		c.declareFields()
	case w.described != nil:
		c.adoptFields(w.described)
		c.adoptLists(state)
	default:
		c.Open, own.EventTime, own.Category = true, project.Text{}, schema.Other
		c.addColumns(s.Key.Values())
	}
	if len(s.Key) == 0 {
		c.adoptKey()
	}
	if w.described == nil && w.trouble != nil {
		c.problems = append(c.problems, project.Warningf(s.Place(kind), "its fields cannot be checked until the source answers: %v", w.trouble))
	}
}

func (w *wiring) hear(answer *Answer, s *project.Stream) {
	if w.answer, w.trouble = answer, answer.Err; answer.Err != nil {
		return
	}
	var lost []string
	described := answer.Described
	if len(s.Fields) == 0 {
		described = extended(w.described, described)
	}
	if w.described != nil && len(s.Fields) == 0 && !answer.AcceptsLoss {
		for _, field := range w.described.Fields {
			if indexOfField(described.Fields, field.Name) < 0 {
				lost = append(lost, field.Name)
			}
		}
	}
	if len(lost) > 0 {
		w.trouble = fmt.Errorf("the source no longer gives %s; restore the field or the right to read it, or `tarn run %s --full` to remove it here too", listSome(lost), s.Name)
	} else {
		w.described = described
	}
}

// extended is a new description, with a log's earlier fields and their types.
func extended(before, now *connector.Description) *connector.Description {
	if before == nil || !now.Log {
		return now
	}
	both := *now
	both.Fields, both.Types = slices.Clone(before.Fields), map[string]schema.Type{}
	maps.Copy(both.Types, before.Types)
	for _, field := range now.Fields {
		if slices.Contains(before.Fields, field) {
			continue
		}
		if both.Fields = append(both.Fields, field); now.Types[field.Name] != (schema.Type{}) {
			both.Types[field.Name] = now.Types[field.Name]
		}
	}
	return &both
}

// indexOfField prefers the exact spelling, since a source may have names that differ only in case or by __c.
func indexOfField(fields []connector.Field, name string) int {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		if at := slices.IndexFunc(fields, func(f connector.Field) bool { return same(f.Name, name) }); at >= 0 {
			return at
		}
	}
	return -1
}

// adoptFields renames a field that Tarn would take for another: Email__c beside Email is Email_c.
func (c *compiler) adoptFields(described *connector.Description) {
	taken, names := map[string]bool{}, schema.PlainFields(namesOf(described.Fields))
	for i, field := range described.Fields {
		name := names[i]
		for n := 2; taken[schema.FieldID(name)] || isReserved(name); n++ {
			name = schema.PlainField(field.Name) + "_" + strconv.Itoa(n)
		}
		taken[schema.FieldID(name)] = true
		c.definition.Fields = append(c.definition.Fields, recipe{Name: name, Type: cmp.Or(described.Types[field.Name], field.Type), Source: field.Name})
	}
}

// adoptLists leaves as text a part of the key, and a field that is stored as text, whose readers expect its spelling.
func (c *compiler) adoptLists(state lake.StepState) {
	w := c.wiring
	var stored []recipe
	past, err := c.ledgerOf(state) // a run reports damage
	if err == nil && past.Definition != nil && (w.answer == nil || !w.answer.AcceptsLoss) {
		stored = past.Definition.Fields
	}
	key := slices.Concat(w.described.Key, c.source.Key.Values())
	for i, field := range c.definition.Fields {
		isKey := slices.ContainsFunc(key, func(name string) bool { return schema.SameField(name, field.Source) })
		if slices.Contains(w.described.Lists, field.Source) && !isKey && !slices.Contains(stored, field) {
			c.definition.Fields[i].Type = schema.List
		}
	}
}

func (c *compiler) adoptKey() {
	s, w, d := c.source, c.wiring, c.definition
	at := s.Place(w.kind)
	switch {
	case w.described == nil: // any key will do for an object that cannot be loaded yet
		if c.Open = true; len(d.Fields) == 0 {
			c.addColumns([]string{"Id"})
		}
		s.Key = project.Names{{Value: d.Fields[0].Name, At: at}}
		return
	case len(w.described.Key) == 0:
		c.faultf(at, "the source has no primary key; name the field or fields that tell rows apart under key:")
	}
	for _, name := range w.described.Key {
		if field := slices.IndexFunc(d.Fields, func(r recipe) bool { return w.find(r.Source) == w.find(name) }); field >= 0 {
			s.Key = append(s.Key, project.Text{Value: d.Fields[field].Name, At: at})
		} else {
			c.faultf(s.Place("fields"), "%s is the source's key; add it under fields:", name)
		}
	}
}

// find is the position of a field in the description, or -1. A definition may leave out the __c.
func (w *wiring) find(name string) int {
	if at := indexOfField(w.described.Fields, name); at >= 0 {
		return at
	}
	return slices.IndexFunc(w.described.Fields, func(f connector.Field) bool { return schema.SameField(f.Name, name) })
}

// wire works out what to ask of the source, once the fields, formulas and key are known.
func (c *compiler) wire() {
	w, d := c.wiring, c.definition
	for _, slot := range c.order.Key {
		if d.Fields[slot].Source == "" {
			c.faultf(c.source.Place("key"), "key: %s must be a field of the source, which names deleted rows by it", d.Fields[slot].Name)
		}
	}
	if w.described == nil || project.HasFaults(c.problems) {
		return
	}
	var missing []string
	ask := func(name string) int {
		if name == "" {
			return -1
		}
		at := w.find(name)
		if at < 0 {
			missing = append(missing, strconv.Quote(name)+schema.DidYouMean(name, namesOf(w.described.Fields)))
			return -1
		}
		field := w.described.Fields[at]
		if !slices.Contains(w.request.Fields, field) {
			w.request.Fields = append(w.request.Fields, field)
		}
		return slices.Index(w.request.Fields, field)
	}
	for _, r := range d.Fields {
		w.fields = append(w.fields, ask(r.Source))
	}
	for _, text := range c.formulas.sources {
		w.texts = append(w.texts, ask(text.value.Name))
	}
	if ask(w.described.Modified); len(missing) > 0 {
		w.trouble = cmp.Or(w.trouble, fmt.Errorf("the source has no field %s; restore it or the right to read it, or take it out of the stream's fields", listSome(missing)))
		return
	}
	var key []string
	for _, slot := range c.order.Key {
		w.request.Key, key = append(w.request.Key, w.fields[slot]), append(key, w.request.Fields[w.fields[slot]].Name)
	}
	if theirs := w.described.Key; len(theirs) > 0 && !slices.Equal(slices.Sorted(slices.Values(key)), slices.Sorted(slices.Values(theirs))) {
		c.faultf(c.source.Place("key"), "the source names its rows by %s; remove key:", listSome(theirs))
	}
	w.obstacle = w.described.Obstacle
	if wide := c.formulasOfSeveralFields(); len(wide) > 0 && !w.described.Whole && w.obstacle == "" {
		w.obstacle = fmt.Sprintf("the formula of %s reads several fields, and a change event carries only those that changed; compute it in a transform", listSome(wide))
	}
	w.request.Eligible = w.obstacle == ""
}

func namesOf(fields []connector.Field) (names []string) {
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

// formulasOfSeveralFields names those that a patch might change without giving all that they read.
func (s *Stream) formulasOfSeveralFields() (names []string) {
	reads := map[*plan.Column][]int{}
	for slot, column := range s.slots {
		if !slices.Contains(s.order.Key, slot) {
			reads[column] = []int{s.wiring.fields[slot]}
		}
	}
	for i, text := range s.formulas.sources {
		if !slices.Contains(s.wiring.request.Key, s.wiring.texts[i]) {
			reads[text.value] = []int{s.wiring.texts[i]}
		}
	}
	for _, f := range s.formulas.list {
		var all []int
		for _, input := range plan.ColumnsOf(f.value) {
			all = append(all, reads[input]...)
		}
		if reads[f.output] = slices.Compact(slices.Sorted(slices.Values(all))); len(reads[f.output]) > 1 {
			names = append(names, f.output.Name)
		}
	}
	return names
}

// Answer is what the source said when it was asked for this Stream, or nil if it was not.
func (s *Stream) Answer() *Answer {
	if s.wiring == nil {
		return nil
	}
	return s.wiring.answer
}
