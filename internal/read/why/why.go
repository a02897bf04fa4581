// Package why explains a row: the loads and changes that made it, the rows that it derives from, and for a
// segment the criteria that a member met or missed. It only reads.
package why

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// Row is what is known of one key of an object.
type Row struct {
	Object string `json:"object"`
	Key    Values `json:"key"`
	// Present is false for a row that has left, and for someone who is not a member.
	Present bool      `json:"present"`
	Values  Values    `json:"values,omitempty"`
	Writer  string    `json:"writer,omitempty"`
	History []Change  `json:"history"`
	Checks  []Verdict `json:"criteria,omitempty"`
	// Details is what an Explainer says.
	Details fmt.Stringer `json:"details,omitempty"`
	Sources []*Row       `json:"sources,omitempty"`
	Notes   []string     `json:"notes,omitempty"`
}

// Explainer is an operator that explains its own rows, as identity does a unified profile. The key has a value for
// each of the object's key fields. The result prints as lines of text and encodes as JSON; it may be nil.
type Explainer interface {
	Explain(ctx context.Context, view *lake.View, session engine.Session, object schema.Name, key schema.Row) (fmt.Stringer, error)
}

// Writer is the step that writes an object. It is the zero value if nothing does.
type Writer struct {
	Label    string
	Operator step.Operator // nil for a stream
	// Time is what NOW() showed when the step last did work.
	Time time.Time
	// Explain is set for an Explainer, if the reader may know what it says.
	Explain func(ctx context.Context, key schema.Row) (fmt.Stringer, error)
}

// Env is the project and the state of the lake to explain.
type Env struct {
	View    *lake.View
	Session engine.Session
	Mapped  model.Mapped
	Runs    []lake.Run // newest first
	Writer  func(schema.Name) (Writer, error)
	// Collect runs a plan over the view's objects, at a time.
	Collect func(ctx context.Context, rows plan.Node, at time.Time) ([]schema.Row, error)
	// Sees reports whether the reader's role shows all that a plan reads.
	Sees func(rows plan.Node) bool
}

// What one explanation may hold.
const (
	mostMatches   = 10
	mostPerSource = 3
	mostRows      = 30
)

const unifiedID = "UnifiedRecordId"

type explainer struct {
	Env
	explained int
}

// Explain covers each row that the key names: the whole key as it is stored, or an id under any qualifier.
func Explain(ctx context.Context, env Env, table *lake.Table, key string) ([]*Row, error) {
	e := &explainer{Env: env}
	keys, err := e.keysNamed(ctx, table, key)
	if err != nil {
		return nil, err
	}
	var rows []*Row
	for _, key := range keys {
		row, err := e.row(ctx, table, key)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// keysNamed looks among present rows and those that left. For members, it looks among everyone who could be one.
func (e *explainer) keysNamed(ctx context.Context, table *lake.Table, text string) ([]schema.Row, error) {
	shape, places := table.Schema, []*lake.Table{table}
	if id, _ := shape.Field(model.ID); isOfMembers(shape.Name, len(shape.Key)) {
		if of := e.View.Table(model.Name(id.References)); of != nil {
			places = append(places, of)
		}
	}
	var keys []schema.Row
	for _, place := range places {
		fields := place.Schema.Key
		if id, single := model.KeyOf(place.Schema); place != table && single && id.Qualifier != "" {
			fields = []string{id.ID, id.Qualifier}
		}
		rows, err := e.everKept(ctx, place, fields)
		if err != nil {
			return nil, err
		}
		columns := rows.Columns()
		named := plan.Compare("=", plan.Key(plan.Exprs(columns)...), plan.Text(text))
		if _, single := model.KeyOf(place.Schema); single {
			named = plan.Or(named, plan.Compare("=", plan.Convert(columns[0], schema.Text), plan.Text(text)))
		}
		found, err := e.Session.Collect(ctx, plan.Take(plan.Distinct(plan.Where(rows, named), columns...), mostMatches, plan.Ascending(columns...)...))
		if err != nil {
			return nil, err
		}
		for _, key := range found {
			if !slices.ContainsFunc(keys, func(other schema.Row) bool { return schema.FormatKey(other...) == schema.FormatKey(key...) }) {
				keys = append(keys, key)
			}
		}
	}
	if len(keys) > 0 {
		return keys, nil
	}
	last := places[len(places)-1].Schema.Name
	keys, err := e.profilesOf(ctx, last, text, len(shape.Key))
	if len(keys) == 0 && err == nil {
		err = fmt.Errorf("%s has no row with the key %q, now or in the history that is kept; %s", last, text, keyAdvice(shape))
	}
	return keys, err
}

// profilesOf gives the keys, of that many parts, of the unified profiles that hold a source record with the id.
func (e *explainer) profilesOf(ctx context.Context, unified schema.Name, id string, parts int) ([]schema.Row, error) {
	var link *lake.Table
	for _, name := range e.Mapped.Catalog.Names() {
		if before, after, isLink := strings.Cut(name.Object, "IdentityLink"); isLink && model.Name("Unified"+before+after).ID() == unified.ID() {
			link = e.View.Table(model.Name(name.Object))
		}
	}
	if link == nil || link.Schema.Index(unifiedID) < 0 {
		return nil, nil
	}
	scan := plan.NewScan(link.Schema)
	record, profile := plan.FindAll(scan, link.Schema.Key), plan.Find(scan, unifiedID)
	named := plan.Or(plan.Compare("=", plan.Convert(record[0], schema.Text), plan.Text(id)), plan.Compare("=", plan.Key(plan.Exprs(record)...), plan.Text(id)))
	keys, err := e.Collect(ctx, plan.Take(plan.Distinct(plan.Where(scan, named), profile), mostMatches, plan.Ascending(profile)...), time.Time{})
	for i := range keys {
		keys[i] = append(keys[i], make(schema.Row, parts-1)...) // a unified id has a null qualifier
	}
	return keys, err
}

// isOfMembers is false of an activation that has a key of its own.
func isOfMembers(name schema.Name, keyFields int) bool {
	return name.Layer == schema.Segment || name.Layer == schema.Activation && keyFields == 2
}

func keyAdvice(table *schema.Table) string {
	if key, single := model.KeyOf(table); single {
		return "give a value of " + key.ID
	}
	return fmt.Sprintf("give %s joined by _, as the field _key shows them", strings.Join(table.Key, ", "))
}

// everKept yields some fields of the present rows, and of every row in the kept history.
func (e *explainer) everKept(ctx context.Context, table *lake.Table, fields []string) (plan.Node, error) {
	present, err := table.Scan(ctx, e.Session, lake.Read{Fields: fields})
	if err != nil {
		return nil, err
	}
	feed, _, err := e.keptFeed(ctx, table, fields)
	if err != nil {
		return nil, err
	}
	left := plan.Where(feed, plan.Compare("=", feed.Columns()[1], plan.Text(lake.Delete)))
	return plan.UnionAll(present, plan.Select(left, feed.Columns()[2:]...)), nil
}

// hasKey holds for the rows whose columns have the key's values.
func hasKey(columns []*plan.Column, key schema.Row) (conditions []plan.Expr) {
	for i, column := range columns {
		if key[i] == nil {
			conditions = append(conditions, plan.IsNull(column))
		} else {
			conditions = append(conditions, plan.Compare("=", column, &plan.Literal{Value: key[i], T: column.T}))
		}
	}
	return conditions
}

func (e *explainer) row(ctx context.Context, table *lake.Table, key schema.Row) (*Row, error) {
	e.explained++
	shape := table.Schema
	writer, err := e.Writer(shape.Name)
	if err != nil {
		return nil, err
	}
	row := &Row{Object: shape.Name.String(), Key: valuesOf(shape.Key, key), Writer: writer.Label}
	if err := e.addValues(ctx, row, table, key); err != nil {
		return nil, err
	}
	if err := e.addHistory(ctx, row, table, key); err != nil {
		return nil, err
	}
	switch {
	case writer.Operator == nil:
	case writer.Explain != nil:
		row.Details, err = writer.Explain(ctx, key)
	case shape.Name.Layer == schema.Segment:
		err = e.addCriteria(ctx, row, shape.Name, key, writer.Time)
	case isOfMembers(shape.Name, len(shape.Key)) && !row.Present:
		err = e.addSegment(ctx, row, writer, key)
	case row.Present:
		err = e.addSources(ctx, row, shape, key, writer)
	}
	return row, err
}

func (e *explainer) addValues(ctx context.Context, row *Row, table *lake.Table, key schema.Row) error {
	shape := table.Schema
	scan := plan.NewScan(shape)
	found, err := e.Collect(ctx, plan.Where(scan, hasKey(plan.FindAll(scan, shape.Key), key)...), time.Time{})
	if row.Present = len(found) > 0; !row.Present {
		return err
	}
	for i, field := range shape.Fields {
		if found[0][i] != nil && !field.System && !slices.Contains(shape.Key, field.Name) {
			row.Values = append(row.Values, Value{field.Name, found[0][i]})
		}
	}
	return nil
}
