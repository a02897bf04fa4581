package identity

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/identity/match"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// matchingVersion must grow whenever stored records or keys would come out differently, so that they are rebuilt.
const matchingVersion = 2

// modelVersion must grow whenever a stored model could no longer be applied, so that it is learned again.
const modelVersion = 1

// resolver is a compiled ruleset. It implements step.Operator.
type resolver struct {
	id, name string
	names    names
	sources  []source // the records' own object, then the contact objects
	rules    match.Ruleset
	policies []policy
	outputs  []output
}

var _ step.Operator = (*resolver)(nil)

func (r *resolver) Inputs() []step.Input {
	inputs := make([]step.Input, len(r.sources))
	for i, s := range r.sources {
		inputs[i] = step.Input{Table: s.table, Fields: s.table.FieldNames()}
		if i > 0 {
			inputs[i].Indexes = []lake.Index{indexOn(s.party...)}
		}
	}
	return inputs
}

// indexOn orders the fields as other steps do, so that they share the index.
func indexOn(fields ...string) lake.Index {
	return lake.Index{Fields: slices.Sorted(slices.Values(fields))}
}

func (r *resolver) Outputs() []*schema.Table {
	tables := make([]*schema.Table, len(r.outputs))
	for i, output := range r.outputs {
		tables[i] = output.table
	}
	return tables
}

func (r *resolver) Fingerprint() string {
	return fingerprint(matchingVersion, r.rules, r.policies, r.Outputs())
}

func fingerprint(parts ...any) string {
	encoded, _ := json.Marshal(parts) // plain data always encodes
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded))
}

func (r *resolver) Clock(_, _ time.Time) step.ClockEffect { return step.ClockEffect{} }

// run is one use of a resolver. Its first error sticks: after it every read is empty and nothing is staged.
type run struct {
	*resolver
	ctx context.Context
	env *step.Env
	// matcher is the ruleset with this run's models.
	matcher  *match.Ruleset
	counters counters
	outcome  step.Outcome
	err      error
}

func (r *resolver) newRun(ctx context.Context, env *step.Env) *run {
	matcher := r.rules
	run := &run{resolver: r, ctx: ctx, env: env, matcher: &matcher, outcome: step.Outcome{Set: map[string]string{}}}
	run.recall()
	return run
}

func (r *run) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// failed also notices a cancelled run, between the parts that work in memory.
func (r *run) failed() bool {
	r.fail(r.ctx.Err())
	return r.err != nil
}

func (r *run) warnf(format string, args ...any) {
	r.outcome.Warnings = append(r.outcome.Warnings, fmt.Sprintf(format, args...))
}

func (r *run) each(n plan.Node, visit func(schema.Row)) {
	if !r.failed() {
		r.fail(r.env.Session.Each(r.ctx, n, func(row schema.Row) error {
			visit(row)
			return r.err
		}))
	}
}

// hold runs a plan once, so that it can be read many times.
func (r *run) hold(n plan.Node) plan.Node {
	if !r.failed() {
		temp, err := r.env.Session.Materialize(r.ctx, n)
		if r.fail(err); err == nil {
			return temp
		}
	}
	return plan.Empty(n.Columns())
}

// loader gathers rows. finish must follow.
type loader struct {
	run     *run
	columns []*plan.Column
	rows    engine.Loader // nil if the run had failed
}

func (r *run) loader(columns []*plan.Column) *loader {
	l := &loader{run: r, columns: columns}
	if !r.failed() {
		l.rows, r.err = r.env.Session.NewLoader(r.ctx, columns)
	}
	return l
}

func (l *loader) add(row ...schema.Value) {
	if l.run.err == nil {
		l.run.err = l.rows.Add(row)
	}
}

func (l *loader) finish() plan.Node {
	if l.rows != nil {
		temp, err := l.rows.Finish()
		if l.run.fail(err); l.run.err == nil {
			return temp
		}
	}
	return plan.Empty(l.columns)
}

// load holds the rows that fill adds.
func (r *run) load(columns []*plan.Column, fill func(add func(...schema.Value))) plan.Node {
	l := r.loader(columns)
	if r.err == nil {
		fill(l.add)
	}
	return l.finish()
}

// release frees a held plan that will not be read again.
func (r *run) release(n plan.Node) {
	if temp, ok := n.(*plan.Temp); ok && r.err == nil {
		r.fail(r.env.Session.Drop(r.ctx, temp))
	}
}

// reader reads some fields of a table, and counts what it reads.
type reader struct {
	run     *run
	table   *lake.Table
	read    lake.Read
	columns []*plan.Column
}

// reader reads all the fields that the shape has. With located, each row's place follows them.
func (r *run) reader(shape *schema.Table, table *lake.Table, located bool) reader {
	if table == nil {
		r.fail(fmt.Errorf("%s is not in the lake; run again with --full", shape.Name))
	}
	columns := plan.ColumnsFor(shape.Fields)
	if located {
		columns = append(columns, placeColumns()...)
	}
	return reader{r, table, lake.Read{Fields: shape.FieldNames(), Located: located}, columns}
}

func placeColumns() []*plan.Column {
	return []*plan.Column{plan.NewColumn("_file", schema.Integer), plan.NewColumn("_position", schema.Integer)}
}

// stored reads one of the step's own tables.
func (r *run) stored(shape *schema.Table, located bool) reader {
	return r.reader(shape, r.env.View.Table(shape.Name), located)
}

func (d reader) fetch(read func() (plan.Node, int64, error)) plan.Node {
	if !d.run.failed() {
		rows, count, err := read()
		if d.run.fail(err); err == nil {
			d.run.outcome.RowsRead += count
			return plan.As(rows, d.columns)
		}
	}
	return plan.Empty(d.columns)
}

func (d reader) scan() plan.Node {
	return d.fetch(func() (plan.Node, int64, error) {
		rows, err := d.table.Scan(d.run.ctx, d.run.env.Session, d.read)
		return rows, d.table.Rows, err
	})
}

// lookup yields the rows whose fields equal a row of keys.
func (d reader) lookup(by []string, keys plan.Node) plan.Node {
	if plan.IsEmpty(keys) {
		return plan.Empty(d.columns)
	}
	sorted, columns := indexOn(by...).Fields, make([]*plan.Column, len(by))
	for i, field := range sorted {
		columns[i] = keys.Columns()[slices.Index(by, field)]
	}
	return d.fetch(func() (plan.Node, int64, error) {
		return d.table.Lookup(d.run.ctx, d.run.env.Session, d.read, sorted, plan.Select(keys, columns...))
	})
}

// lookupNumbers is lookup by one integer field.
func (d reader) lookupNumbers(by string, numbers []int64) plan.Node {
	if len(numbers) == 0 || d.table != nil && d.table.Rows == 0 {
		return plan.Empty(d.columns)
	}
	return d.lookup([]string{by}, d.run.load([]*plan.Column{plan.NewColumn(by, schema.Integer)}, func(add func(...schema.Value)) {
		for _, number := range numbers {
			add(number)
		}
	}))
}

// stage turns some stored rows of a table into the current ones.
func (r *run) stage(shape *schema.Table, old, current plan.Node, indexes ...lake.Index) {
	if r.failed() {
		return
	}
	for _, wanted := range r.env.Indexes[shape.Name.ID()] {
		if !slices.ContainsFunc(indexes, func(own lake.Index) bool { return !wanted.Ordered && slices.Equal(own.Fields, wanted.Fields) }) {
			indexes = append(indexes, wanted)
		}
	}
	staged, err := r.env.Lake.Stage(r.ctx, r.env.Session, lake.Write{
		Base: r.env.View.Table(shape.Name), Schema: shape, Old: old, New: plan.As(current, plan.ColumnsFor(shape.Fields)),
		Indexes: indexes, Progress: r.env.Progress,
	})
	if r.fail(err); err == nil {
		r.outcome.Writes = append(r.outcome.Writes, staged)
	}
}

// replace stages the whole of a table, and frees the rows.
func (r *run) replace(shape *schema.Table, current plan.Node, indexes ...lake.Index) {
	var old plan.Node
	if base := r.env.View.Table(shape.Name); base != nil {
		old = r.reader(base.Schema, base, true).scan()
	}
	r.stage(shape, old, current, indexes...)
	r.release(current)
}
