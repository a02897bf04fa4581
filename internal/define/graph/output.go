package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// The write modes.
const (
	overwrite    = "OVERWRITE"
	merge        = "MERGE"
	appendOnly   = "APPEND"
	mergeDeletes = "MERGE_UPSERT_DELETE"
	deleteOnly   = "DELETE_ONLY"
)

// WriteMode reads a write mode in any spelling, and reports whether the target then keeps rows that leave the result.
func WriteMode(v *export.Value) (mode string, keepsRows bool, err error) {
	switch v.Enum() {
	case "", "overwrite", "replace":
		return overwrite, false, nil
	case "merge", "upsert":
		return merge, true, nil
	case "append":
		return appendOnly, true, nil
	case "mergeupsertdelete":
		return mergeDeletes, false, nil
	case "deleteonly":
		return deleteOnly, false, fmt.Errorf("the write mode %s removes rows that another writer made, and an object in Tarn has one writer; leave those rows out in that writer", deleteOnly)
	}
	return "", false, fmt.Errorf("unknown write mode %q%s", v.Text(), suggest(v.Text(), []string{overwrite, merge, appendOnly, mergeDeletes}))
}

// target is an object that a graph writes.
type target struct {
	name      schema.Name
	writer    *node // the first
	rows      plan.Node
	shape     project.Shape
	keepsRows bool
	history   bool
	// keyDerived is set when nobody chose the key. If none follows from the graph, the shape has none.
	keyDerived, keyless bool
	// deleter is its last DELETE_ONLY node, if it has one.
	deleter *node
}

// target compiles the output nodes that write one object. The shape holds what the project says about it.
func (c *compiler) target(writers []*node, shape project.Shape) (t target, ok bool) {
	t = target{name: writers[0].object(), writer: writers[0], shape: shape}
	for _, writer := range writers {
		t.describe(c.Graph, writer.definition.Object(t.name))
	}
	var result frame
	var s *site
	for i, writer := range writers {
		input, compiled := c.frames[writer]
		if !compiled {
			return t, false
		}
		s = &site{compiler: c, node: writer, inputs: []*frame{&input}}
		t.keepsRows = s.applyWriteMode() || t.keepsRows
		written := s.output(t)
		if writer.deletes() && !s.failed {
			written, t.deleter = s.without(result, written, t), writer
		} else if i > 0 && !s.failed {
			written = s.overlay(result, written, t)
		}
		if result = written; s.failed {
			return t, false
		}
	}
	result = result.with(t.unmapped(result)...)
	if t.keyDerived = len(t.shape.Key) == 0; t.keyDerived {
		result = s.deriveKey(&t, result)
	}
	if t.name.Layer == schema.Model && t.shape.Qualifier.Value == "" && !t.shape.Qualifier.Field.IsSet() {
		t.shape.Qualifier.Field = project.Text{Value: s.mappedQualifier(t, result), At: c.at(s.body.Line)}
	}
	if load := c.reread[t.name.ID()]; load != nil {
		t.keepsRows = true
		c.problems = append(c.problems, c.warningf(load, "it reads %s back to keep its history. Tarn reads nothing there, and keeps the rows that leave the result instead. "+
			"A row is replaced by a later one with its key, so to keep every version, give the output a key that includes the row's date", t.name))
	}
	t.rows = plan.Select(result.rows, result.fields...)
	return t, !s.failed
}

// describe fills in what the project leaves unsaid from the export's description of the object.
func (t *target) describe(g *Graph, object export.DataObject) {
	at := g.at(object.Line)
	if len(t.shape.Key) == 0 {
		for _, name := range object.Key {
			t.shape.Key = append(t.shape.Key, project.Text{Value: name, At: at})
		}
	}
	t.shape.Category = cmp.Or(t.shape.Category, object.Category)
	if !t.shape.EventTime.IsSet() {
		t.shape.EventTime = project.Text{Value: object.EventTime, At: at}
	}
}

// unmapped lists the fields that the target is said to have and no node fills.
func (t *target) unmapped(f frame) (nulls []field) {
	for _, declared := range t.writer.definition.Object(t.name).Fields {
		isKey := slices.ContainsFunc(t.shape.Key.Values(), func(key string) bool { return schema.SameField(key, declared.Name) })
		if f.find(declared.Name) == nil && !isPlatformField(declared.Name) && !isKey {
			nulls = append(nulls, field{declared.Name, plan.Null(cmp.Or(declared.Type, schema.Text))})
		}
	}
	return nulls
}

func (s *site) applyWriteMode() (keepsRows bool) {
	mode, keepsRows, err := WriteMode(s.parameters.Get("writeMode"))
	switch {
	case mode == deleteOnly: // see deletion.go
	case err != nil:
		s.failf("%v", err)
	case mode == appendOnly:
		s.warnf("%s is run as %s: an object holds one row per key, so a row with a stored key replaces it", appendOnly, merge)
	case mode == mergeDeletes:
		marker := s.cast(s.column(s.input(), "_merge_record_type"), schema.Text)
		*s.input() = s.input().where(plan.Not(plan.Same(s.call("upper", marker), plan.Text("DELETE"))))
		s.warnf("%s is run as %s without the rows marked DELETE, so a row that leaves the result is removed too", mergeDeletes, overwrite)
	}
	return keepsRows
}

// output yields the node's rows under the target's names and types, less the repeats that dedupOrder removes.
func (s *site) output(t target) frame {
	var fields []field
	if mappings := s.parameters.Get("fieldsMappings", "fieldMappings").Items(); len(mappings) > 0 {
		for _, mapping := range mappings {
			fields = append(fields, field{s.required(mapping, "targetField"), s.source(mapping, "sourceField")})
		}
	} else {
		if names := s.parameters.Get("fields").Names(); len(names) > 0 {
			fields = fieldsOf(distinct(s.columns(s.input(), names)))
		} else {
			fields = fieldsOf(s.input().fields)
		}
		storable(fields)
	}
	if len(fields) == 0 && !s.input().open {
		s.failf("it writes no field")
	}
	if s.survey != nil && s.dataset().Get("rowLevelSecurityFilter").Text() != "" {
		s.warnf("its rowLevelSecurityFilter is not applied: whoever can read %s sees every row", t.name)
	}
	declared := schema.Table{Fields: s.definition.Object(t.name).Fields}
	for i, f := range fields {
		if described, ok := declared.Field(f.name); ok && described.Type != schema.Null && !s.failed {
			fields[i].value = s.asDeclared(f.value.(*plan.Column), described.Type)
		}
		if slices.ContainsFunc(fields[:i], func(other field) bool { return schema.SameField(other.name, f.name) }) {
			s.failf("two fields are written to %s; remove or rename one", f.name)
		}
	}
	if len(s.parameters.Get("dedupOrder").Items()) > 0 && len(t.shape.Key) > 0 && !s.failed {
		s.deduplicate(fields, t)
	}
	return s.input().reshape(fields)
}

// storable renames fields that would be one in an object: X__c beside X becomes X_c.
func storable(fields []field) {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	for i, name := range names {
		if hasTwin(name, names) {
			fields[i].name = besideStandard(name)
		}
	}
}

func (s *site) asDeclared(column *plan.Column, declared schema.Type) plan.Expr {
	if t := column.T; t.IsNumeric() && declared.IsNumeric() || t.Kind == declared.Kind && declared.Flavor == "" {
		return column
	}
	s.survey.note(s.input().rows, column, declared)
	// A value that the target cannot hold fails the run, rather than being lost.
	return s.check(plan.NewCast(plan.SQL, column, declared, false))
}

func (s *site) deduplicate(fields []field, t target) {
	f := s.input()
	written := func(name string) *plan.Column {
		i := slices.IndexFunc(fields, func(f field) bool { return schema.SameField(f.name, name) })
		if i < 0 {
			return nil
		}
		column := f.hold(fields[i].value)
		fields[i].value = column
		return column
	}
	order := s.sortKeys(s.parameters.Get("dedupOrder"), func(name string) *plan.Column {
		if f.find(name) == nil && written(name) != nil {
			return written(name)
		}
		return s.column(f, name)
	})
	var key []*plan.Column
	for _, name := range t.shape.Key.Values() {
		key = append(key, written(name))
	}
	if !slices.Contains(key, nil) { // view.Output reports that
		*f = f.firstPer(key, order...)
	}
}

// overlay merges a later writer's rows into an earlier one's by key. Each sets only the fields that it maps.
func (s *site) overlay(earlier, later frame, t target) frame {
	key := t.shape.Key.Values()
	if len(key) == 0 {
		if s.survey == nil {
			s.failAs(project.NoKey, "", "%s is also written by node %s, so it needs a key to merge them by; %s", t.name, t.writer.id, keyAdvice(t.name))
		}
		return later
	}
	later = later.fresh("")
	var earlierKey, laterKey []*plan.Column
	for _, name := range key {
		pair := s.common(s.column(&earlier, name), s.column(&later, name))
		earlierKey, laterKey = append(earlierKey, earlier.hold(pair[0])), append(laterKey, later.hold(pair[1]))
	}
	present := later.hold(plan.Bool(true))
	fields := fieldsOf(earlier.fields)
	for _, column := range later.fields {
		if i := slices.Index(earlier.fields, earlier.find(column.Name)); i >= 0 {
			pair := s.common(column, fields[i].value)
			fields[i].value = plan.If(plan.NotNull(present), pair[0], pair[1])
		} else {
			fields = append(fields, field{column.Name, column})
		}
	}
	return frame{rows: plan.JoinOn(plan.Full, earlier.rows, later.rows, earlierKey, laterKey)}.reshape(fields)
}

// deriveKey keys the target by the fields that are certain to tell its rows apart. A recipe's dataset, which has no
// key of its own, falls back on the keys of the rows that it came from.
func (s *site) deriveKey(t *target, f frame) frame {
	deduplicates := len(s.parameters.Get("dedupOrder").Items()) > 0
	switch keys := s.facts.Keys(plan.Select(f.rows, f.fields...)); {
	case len(keys) > 0 && !deduplicates: // view.Output finds it again
	case s.is("save") && f.find(schema.JoinedKey) == nil:
		t.shape.Key = project.Names{{Value: schema.JoinedKey, At: s.at(s.body.Line)}}
		return f.with(field{schema.JoinedKey, s.joinedIdentity(f)})
	default:
		if t.keyless = true; s.survey == nil {
			s.failAs(project.NoKey, "", "the file does not name the key of %s, and none follows from the graph; %s. Its fields are %s", t.name, keyAdvice(t.name), someOf(f.names()))
		}
	}
	return f
}

// mappedQualifier names the field that is mapped to the qualifier of the target's key, if one is.
func (s *site) mappedQualifier(t target, f frame) string {
	key := t.shape.Key.Values()
	if derived := s.facts.Keys(plan.Select(f.rows, f.fields...)); t.keyDerived && len(derived) > 0 {
		key = frame{fields: derived[0]}.names()
	}
	if len(key) == 0 {
		return ""
	}
	if column := f.find(schema.QualifierOf(schema.PlainField(key[0]))); column != nil {
		return column.Name
	}
	return ""
}

func keyAdvice(name schema.Name) string {
	return fmt.Sprintf("add outputs: {%s: {key: FIELD}} to the transform", strings.TrimPrefix(name.String(), "lake."))
}
