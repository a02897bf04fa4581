package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/read/access"
	"github.com/tarndata/tarn/internal/read/pushdown"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// Rows is a result that can be read until the function that received it returns.
type Rows struct {
	Fields   []schema.Field
	Warnings []string
	node     plan.Node
	session  engine.Session
}

func newRows(session engine.Session, node plan.Node) *Rows {
	rows := &Rows{node: node, session: session}
	for _, column := range node.Columns() {
		rows.Fields = append(rows.Fields, schema.Field{Name: column.Name, Type: column.T})
	}
	return rows
}

// of marks the fields that are masked in the object whose rows these are.
func (r *Rows) of(table *lake.Table) *Rows {
	for i := range r.Fields {
		field, _ := table.Schema.Field(r.Fields[i].Name)
		r.Fields[i].Masked = field.Masked
	}
	return r
}

// Each streams the rows to visit, which must copy a row to keep it.
func (r *Rows) Each(ctx context.Context, visit func(schema.Row) error) error {
	return r.session.Each(ctx, r.node, visit)
}

// WriteParquet writes the rows to a local file.
func (r *Rows) WriteParquet(ctx context.Context, path string) error {
	columns := plan.ColumnsFor(r.Fields)
	for i, name := range render.DistinctNames(r.Fields) {
		columns[i].Name = name
	}
	_, err := r.session.WriteParquet(ctx, plan.As(r.node, columns), path, nil)
	return err
}

// ErrNotFound matches the error for an object or a stream that is not there.
var ErrNotFound = errors.New("not found")

var errNotBuilt = errors.New("not built")

type notFound struct{ error }

func (n notFound) Unwrap() error { return n.error }

func (notFound) Is(target error) bool { return target == ErrNotFound }

// Find resolves a name among the objects that a view holds, defined or not.
func (p *Pipeline) Find(view *lake.View, name schema.Name) (*lake.Table, error) {
	var stored []schema.Name
	for _, table := range view.Tables() {
		if table.Schema.Name.Layer != schema.State {
			stored = append(stored, table.Schema.Name)
		}
	}
	found, err := resolve(name, schema.Lake, stored)
	if err == nil {
		return view.Table(found), nil
	}
	if whole := view.Whole(); whole != view {
		if table, err := p.Find(whole, name); err == nil {
			return nil, unreadable(table.Schema.Name)
		}
	}
	declared, _ := p.declare()
	for _, n := range declared {
		if defined, undefined := resolve(name, schema.Lake, n.Writes); undefined == nil {
			return nil, notFound{fmt.Errorf("%s is defined, but is %w in the state that is being read; `tarn run %s` builds it", defined, errNotBuilt, n.Name)}
		}
	}
	return nil, notFound{err}
}

// Queryable lists the objects that a query may name, with their fields.
func (p *Pipeline) Queryable(ctx context.Context) (shapes []*schema.Table, err error) {
	objects, err := p.Stored(ctx)
	for _, object := range objects {
		shapes = append(shapes, object.Table)
	}
	return shapes, err
}

type storedCatalog struct {
	pipeline *Pipeline
	view     *lake.View
	at       time.Time // of the view, if that is not the present
}

func (c storedCatalog) Table(name schema.Name) (*schema.Table, error) {
	table, err := c.pipeline.Find(c.view, name)
	if errors.Is(err, errNotBuilt) && !c.at.IsZero() {
		return nil, notFound{fmt.Errorf("%s had not been built at %s; ask for a later time, which `tarn history` helps to find",
			name, c.at.UTC().Format(time.RFC3339))}
	} else if err != nil {
		return nil, err
	}
	return table.Schema, nil
}

// Query reads one consistent state of the lake: the present one, or the one at a time that is not zero.
func (p *Pipeline) Query(ctx context.Context, text string, at time.Time, use func(*Rows) error) error {
	return p.QueryIn(ctx, bind.Options{Dialect: plan.SQL}, text, at, use)
}

// QueryIn is Query in any dialect. It sets the catalog itself.
func (p *Pipeline) QueryIn(ctx context.Context, how bind.Options, text string, at time.Time, use func(*Rows) error) error {
	return p.withViewAt(ctx, at, func(view *lake.View) error {
		how.Catalog = storedCatalog{p, view, at}
		bound, err := bind.Query(text, how)
		if err != nil {
			return err
		}
		return p.withSession(func(session engine.Session) error {
			root, limit := bound.Plan, int64(plan.NoLimit)
			if how.Client != nil { // as in PostgreSQL, any rows will do, so a preview need not sort the table
				root, limit = withoutBareLimit(root)
			}
			rows, err := p.rowsOf(ctx, view, session, root)
			if err != nil {
				return err
			}
			if limit != plan.NoLimit {
				rows.node = plan.Take(rows.node, limit)
			}
			rows.Warnings = append(bound.Warnings, rows.Warnings...)
			return use(rows)
		})
	})
}

// withoutBareLimit takes off a query's last LIMIT, if it has no order and no offset.
func withoutBareLimit(n plan.Node) (_ plan.Node, limit int64) {
	switch n := n.(type) {
	case *plan.Project:
		input, limit := withoutBareLimit(n.Input)
		return plan.WithInputs(n, input), limit
	case *plan.Sort:
		if len(n.Order) == 0 && n.Offset == 0 {
			return n.Input, n.Limit
		}
	}
	return n, plan.NoLimit
}

// rowsOf points a reader's plan at the view.
func (p *Pipeline) rowsOf(ctx context.Context, view *lake.View, session engine.Session, root plan.Node) (*Rows, error) {
	root = plan.AtTime(optimize.Plan(root), p.options.Now())
	node, err := pushdown.Read(ctx, view, session, root)
	if err != nil {
		return nil, err
	}
	rows := newRows(session, node)
	if masked := pushdown.Masked(root); len(masked) > 0 {
		rows.Warnings = []string{fmt.Sprintf("masked for the role %s, and null except to COUNT: %s", access.RoleOf(ctx), strings.Join(masked, ", "))}
		isMasked := pushdown.MaskedColumns(root)
		for i, column := range root.Columns() {
			rows.Fields[i].Masked = isMasked[column]
		}
	}
	return rows, nil
}

// Changes reads an object's feed after a version: by version, then key, then old before new.
func (p *Pipeline) Changes(ctx context.Context, object string, since int64, use func(*Rows) error) error {
	return p.Read(ctx, func(view *lake.View, session engine.Session) error {
		table, err := p.Find(view, schema.ParseName(object))
		if err != nil {
			return err
		}
		feed, err := orderedFeed(ctx, session, table, feedPart{since: since, until: table.Version, limit: plan.NoLimit})
		if err != nil {
			return err
		}
		return use(newRows(session, feed).of(table))
	})
}

// Rejects reads the rows that a stream set aside.
func (p *Pipeline) Rejects(ctx context.Context, stream string, use func(*Rows) error) error {
	var names []string
	for _, s := range p.Project.Streams {
		if names = append(names, s.Name); !strings.EqualFold(schema.ParseName(s.Name).Object, schema.ParseName(stream).Object) {
			continue
		}
		return p.Read(ctx, func(view *lake.View, session engine.Session) error {
			if _, err := p.Find(view, schema.Name{Layer: schema.Lake, Object: schema.ParseName(s.Name).Object}); errors.Is(err, ErrForbidden) {
				return err
			}
			node, err := ingest.Rejects(ctx, view, session, s.Name)
			if err != nil {
				return err
			}
			rows := newRows(session, node)
			if table := view.Table(ingest.RejectsTable(s.Name)); table != nil {
				rows = rows.of(table)
			}
			return use(rows)
		})
	}
	return p.withFaults(ctx, notFound{fmt.Errorf("there is no stream %s%s; `tarn status` lists them", stream, schema.DidYouMean(stream, names))})
}
