// Package ingest keeps a stream's object up to date with its files: which files are pending, what their rows mean,
// and what an edit of the definition does to the rows already stored. Package files reads them and package merge
// applies them. Nothing here commits.
package ingest

import (
	"context"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/view"
	"github.com/tarndata/tarn/internal/ingest/api"
	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Stream is a checked definition of a stream of files, of requests or from a connector.
type Stream struct {
	Table *schema.Table
	// Open is set while the columns are unknown: no fields are declared, and no file has been seen.
	Open bool

	source     *project.Stream
	pattern    pattern
	inbox      *api.Inbox // nil for a stream of files
	wiring     *wiring    // nil unless the stream has a connector
	detached   bool
	dataSource string
	definition *definition
	order      merge.Order
	// slots has a column per field, which the reader fills unless a formula does.
	slots    []*plan.Column
	formulas formulas
	// inspected lists the files whose headers gave a stream without fields its columns.
	inspected map[string]stamp
	// missingAt is the step's revision at which the object did not exist, or -1.
	missingAt int64
	wallClock func() time.Time
}

// Compile checks a stream against nothing but itself, unless it has no fields: then its columns are those stored
// and those in the headers of its new files. stored is the object's present shape, nil if there is none.
// The Stream is nil if any problem is a fault.
func Compile(ctx context.Context, p *project.Project, source *project.Stream, stored *schema.Table, state lake.StepState) (*Stream, []project.Problem) {
	return CompileWith(ctx, p, source, stored, state, nil)
}

// CompileWith is Compile with what a connector's source has said since the stream's last commit, if anything.
func CompileWith(ctx context.Context, p *project.Project, source *project.Stream, stored *schema.Table, state lake.StepState, answer *Answer) (*Stream, []project.Problem) {
	return (&compiler{Stream: &Stream{source: source}}).compile(ctx, p, stored, state, answer)
}

func (c *compiler) compile(ctx context.Context, p *project.Project, stored *schema.Table, state lake.StepState, answer *Answer) (*Stream, []project.Problem) {
	source := c.source
	if c.missingAt, c.wallClock, c.dataSource = -1, time.Now, "files"; stored == nil {
		c.missingAt = state.Revision
	}
	if Connects(source) {
		c.compileConnector(ctx, p, state, answer)
	} else {
		c.compileSource(p)
	}
	switch {
	case project.HasFaults(c.problems):
		return nil, c.problems
	case c.wiring != nil:
	case len(source.Fields) > 0:
		c.declareFields()
	default:
		c.discoverFields(ctx, stored, state)
	}
	c.checkFormerNames(stored)
	if slices.ContainsFunc(source.Key, isRowKey) {
		c.definition.Fields = append(c.definition.Fields, recipe{Name: project.RowKey, Type: schema.Text})
	}
	c.slots = plan.ColumnsFor(c.definition.schemaFields())
	c.compileFormulas()
	if c.compileRoles(); c.wiring != nil {
		c.wire()
	}
	if project.HasFaults(c.problems) {
		return nil, c.problems
	}
	c.Table = schema.Shape{
		Name: schema.Name{Layer: schema.Lake, Object: schema.ParseName(source.Name).Object}, Fields: c.definition.schemaFields(),
		Key: c.definition.Key, Qualifier: source.Qualifier, Category: source.Category, EventTime: c.eventTime,
	}.Table()
	if c.definition.Shape = digest(c.Table); c.inbox != nil {
		c.dataSource = source.API.Name
		c.definition.Shape += " " + c.dataSource // which every row holds
	} else if c.wiring != nil {
		c.dataSource = c.wiring.kind
		c.definition.Shape += " " + c.wiring.subject
	}
	for _, f := range c.formulas.list {
		if slices.Contains(c.order.Key, f.slot) {
			c.problems = append(c.problems, view.KeyFormulaWarnings(f.value, f.output.Name, c.Table.Name, source.Fields[f.slot].Formula.At)...)
		}
	}
	return c.Stream, c.problems
}

func isRowKey(name project.Text) bool { return schema.SameField(name.Value, project.RowKey) }

type compiler struct {
	*Stream
	eventTime string
	problems  []project.Problem
}

func (c *compiler) faultf(at project.Position, format string, args ...any) {
	c.problems = append(c.problems, project.Faultf(at, format, args...))
}

func (c *compiler) compileSource(p *project.Project) {
	s := c.source
	if s.API != nil {
		c.compileAPI(p)
		return
	}
	var err error
	if c.pattern, err = newPattern(p, s.Files.Value); err != nil {
		c.faultf(s.Files.At, "%v", err)
	}
	c.definition = &definition{Write: s.Write, Discovered: len(s.Fields) == 0, Options: files.Options{
		Delimiter: s.Delimiter, Encoding: s.Encoding, Decimal: s.Decimal, Sheet: s.Sheet, Records: s.Records,
		SkipRows: s.SkipRows, Nulls: slices.Sorted(slices.Values(s.Nulls)),
	}}
	for key, options := range map[string]files.Options{"delimiter": {Delimiter: s.Delimiter}, "encoding": {Encoding: s.Encoding}, "decimal": {Decimal: s.Decimal}} {
		if err := options.Check(); err != nil {
			c.faultf(s.Place(key), "%v", err)
		}
	}
	project.SortProblems(c.problems)
}

func isReserved(name string) bool {
	return schema.SameField(name, schema.JoinedKey) || schema.SameField(name, project.RowKey)
}

func (c *compiler) declareFields() {
	for _, field := range c.source.Fields {
		r := recipe{Name: schema.PlainField(field.Name), Type: field.Type, Formula: field.Formula.Value}
		if isReserved(r.Name) {
			c.faultf(field.At, "Tarn fills %s itself; give the field another name, and the column's under from:", r.Name)
		}
		if r.Formula == "" {
			r.Source, r.Format, r.Timezone = field.From, field.Format, field.Timezone
			if r.Source == "" {
				r.Source = field.Name
			}
			if err := r.column().Check(); err != nil {
				c.faultf(field.Place("format"), "field %s: %v", field.Name, err)
			}
		}
		c.definition.Fields = append(c.definition.Fields, r)
	}
}

// compileRoles finds the fields that key, modified and event_time name.
func (c *compiler) compileRoles() {
	d, s := c.definition, c.source
	c.order = merge.Order{Modified: merge.NoModified, Partial: d.Write == project.Partial}
	for _, name := range s.Key {
		if at := c.find("key", name); at >= 0 {
			c.order.Key, d.Key = append(c.order.Key, at), append(d.Key, d.Fields[at].Name)
		}
	}
	typed := func(role string, name project.Text, wanted string, fits func(schema.Type) bool) int {
		if !name.IsSet() {
			return -1
		}
		if d.Discovered {
			c.faultf(name.At, "%s: needs %s, and without fields: every column is text; list the fields with their types (`tarn add` writes them)", role, wanted)
			return -1
		}
		at := c.find(role, name)
		if at >= 0 && !fits(d.Fields[at].Type) {
			c.faultf(name.At, "%s: needs %s, and %s is %s; change the field's type", role, wanted, name, d.Fields[at].Type)
		}
		return at
	}
	if at := typed("modified", s.Modified, "a datetime or a number", func(t schema.Type) bool { return t.IsTime() || t.IsNumeric() }); at >= 0 {
		c.order.Modified, d.Modified = at, d.Fields[at].Name
		if slices.Contains(c.order.Key, at) {
			c.faultf(s.Modified.At, "modified: decides between rows with one key, so %s cannot be part of the key too; remove it from one", d.Modified)
		}
	}
	if at := typed("event_time", s.EventTime, "a datetime or a date", schema.Type.IsTime); at >= 0 {
		c.eventTime = d.Fields[at].Name
	}
}

func (c *compiler) find(role string, name project.Text) int {
	at := c.definition.index(name.Value)
	if at < 0 && c.definition.Discovered {
		at = c.definition.indexOfSource(name.Value)
	}
	if at >= 0 {
		return at
	}
	advice := "add it under fields:"
	if c.definition.Discovered {
		advice = "the files' columns are " + listSome(c.definition.names())
	}
	if role == "key" && slices.Contains([]rune(name.Value), ',') {
		advice = "write a list as [" + name.Value + "]"
	}
	c.faultf(name.At, "%s: there is no field %q%s; %s", role, name.Value, schema.DidYouMean(name.Value, c.definition.names()), advice)
	return -1
}

func (s *Stream) target(era int64) merge.Target {
	return merge.Target{
		Order: s.order, Table: s.Table, Replace: s.replaces(), Era: era,
		Origin: plan.Origin{Qualifier: s.source.Qualifier, DataSource: s.dataSource, DataSourceObject: s.Table.Name.Object},
	}
}

func (s *Stream) replaces() bool { return s.definition.Write == project.Replace }
