package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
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
	declared, _ := p.declare()
	for _, n := range declared {
		if defined, undefined := resolve(name, schema.Lake, n.Writes); undefined == nil {
			return nil, notFound{fmt.Errorf("%s is defined, but is %w in the state that is being read; `tarn run %s` builds it", defined, errNotBuilt, n.Name)}
		}
	}
	return nil, notFound{err}
}

// Queryable lists the objects that a query may name, with their fields.
func (p *Pipeline) Queryable(ctx context.Context) ([]*schema.Table, error) {
	view, err := p.lake.View(ctx)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	var objects []*schema.Table
	for _, table := range view.Tables() {
		if table.Schema.Name.Layer != schema.State {
			objects = append(objects, table.Schema)
		}
	}
	return objects, nil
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
	open := p.lake.View
	if !at.IsZero() {
		open = func(ctx context.Context) (*lake.View, error) { return p.lake.ViewAt(ctx, at) }
	}
	view, err := open(ctx)
	if err != nil {
		return err
	}
	defer view.Close()
	how.Catalog = storedCatalog{p, view, at}
	bound, err := bind.Query(text, how)
	if err != nil {
		return err
	}
	return p.withSession(func(session engine.Session) error {
		node, err := readScans(ctx, view, session, plan.AtTime(optimize.Plan(bound.Plan), p.options.Now()))
		if err != nil {
			return err
		}
		rows := newRows(session, node)
		rows.Warnings = bound.Warnings
		return use(rows)
	})
}

// readScans points a plan at the view's files. A filter that fixes an object's key uses the index.
func readScans(ctx context.Context, view *lake.View, session engine.Session, root plan.Node) (plan.Node, error) {
	readers := plan.Readers(root)
	keys := map[*plan.Scan]plan.Node{}
	for _, n := range plan.Nodes(root) {
		if filter, ok := n.(*plan.Filter); ok {
			if scan, ok := filter.Input.(*plan.Scan); ok && readers[scan] == 1 {
				keys[scan] = fixedKey(scan, filter.Where)
			}
		}
	}
	return plan.Transform(root, func(n plan.Node) (rows plan.Node, err error) {
		scan, ok := n.(*plan.Scan)
		if !ok {
			return n, nil
		}
		table, read := view.Table(scan.Table.Name), lake.Read{Fields: scan.Fields}
		if key := keys[scan]; key != nil {
			rows, _, err = table.Lookup(ctx, session, read, scan.Table.Key, key)
		} else {
			rows, err = table.Scan(ctx, session, read)
		}
		if err != nil {
			return nil, err
		}
		return plan.As(rows, scan.Cols), nil
	})
}

// fixedKey yields the one key that a condition allows, or is nil.
func fixedKey(scan *plan.Scan, condition plan.Expr) plan.Node {
	key := &plan.Values{Rows: []schema.Row{nil}}
	for _, name := range scan.Table.Key {
		position := slices.Index(scan.Fields, name)
		if position < 0 {
			return nil
		}
		column := scan.Cols[position]
		for _, part := range plan.Conjuncts(condition) {
			if call, ok := part.(*plan.Call); ok && call.Func == "=" && call.Args[0] == plan.Expr(column) {
				if literal, ok := call.Args[1].(*plan.Literal); ok && literal.T.SameStorage(column.T) {
					key.Cols, key.Rows[0] = append(key.Cols, plan.NewColumn(name, column.T)), append(key.Rows[0], literal.Value)
					break
				}
			}
		}
	}
	if len(key.Cols) == 0 || len(key.Cols) < len(scan.Table.Key) {
		return nil
	}
	return key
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
		return use(newRows(session, feed))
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
			node, err := ingest.Rejects(ctx, view, session, s.Name)
			if err != nil {
				return err
			}
			return use(newRows(session, node))
		})
	}
	return errors.Join(notFound{fmt.Errorf("there is no stream %s%s; `tarn status` lists them", stream, schema.DidYouMean(stream, names))}, p.requireWellFormed())
}
