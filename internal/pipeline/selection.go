package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/insight"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// Selection picks a page of one object's rows. Nothing is compiled for it, and equalities are found by index.
type Selection struct {
	Table *lake.Table
	// Fields is what to give. None gives those that * does.
	Fields  []string
	Filters []Filter
	// Among, if it has fields, keeps the rows whose values of them are one of its rows.
	Among Among
	// Where is a further condition, in SQL.
	Where string
	// Regroup rolls an insight's measures up to the dimensions among the fields, with times cut to Unit if it is set.
	Regroup bool
	Unit    string
	// Order comes before the key, which settles ties so that pages do not overlap.
	Order         []Ordering
	Offset, Limit int64
	// Stored gives the rows in the order of their files, and reads no others. Only Fields, Offset and Limit go with it.
	Stored bool
}

// Filter compares a field with a value written as text. The operator is one of = <> < <= > >=.
type Filter struct{ Field, Operator, Value string }

// Among is values for some fields, with nulls equal.
type Among struct {
	Fields []string
	Rows   []schema.Row
}

// Ordering sorts by one field.
type Ordering struct {
	Field      string
	Descending bool
}

// FieldError is a name that an object does not have.
type FieldError struct{ error }

func fieldOf(table *schema.Table, among plan.Node, name string) (*plan.Column, error) {
	if column := plan.Find(among, name); column != nil {
		return column, nil
	}
	if table.Index(name) >= 0 {
		return nil, FieldError{fmt.Errorf("%s is not among the dimensions and measures asked for; add it", name)}
	}
	return nil, FieldError{fmt.Errorf("%s has no field %s%s", table.Name, name, schema.DidYouMean(schema.PlainField(name), table.FieldNames()))}
}

// Select reads a selection of a table of the view.
func (p *Pipeline) Select(ctx context.Context, view *lake.View, session engine.Session, s Selection) (*Rows, error) {
	table := s.Table.Schema
	scan := plan.NewScan(table)
	if len(s.Fields) == 0 {
		s.Fields = table.VisibleNames()
	}
	if s.Stored {
		return s.sliced(ctx, session, scan)
	}
	rows, lateFilters, err := s.filtered(scan)
	if err != nil {
		return nil, err
	}
	if s.Where != "" {
		options := bind.ExprOptions{Options: bind.Options{Dialect: plan.SQL, Catalog: storedCatalog{pipeline: p, view: view}}, Object: table.Name}
		var condition plan.Expr
		if rows, condition, err = bind.Expr(s.Where, rows, options); err == nil {
			condition, err = plan.Condition(plan.SQL, condition)
		}
		if err != nil {
			return nil, err
		}
		rows = plan.Where(rows, condition)
	}
	ties := plan.FindAll(scan, tieBreakers(table, s.Fields))
	if s.Regroup {
		if rows, ties, err = s.regrouped(scan, rows); err != nil {
			return nil, err
		}
	}
	for _, filter := range lateFilters {
		condition, err := filter.over(table, rows)
		if err != nil {
			return nil, err
		}
		rows = plan.Where(rows, condition)
	}
	if rows, err = s.paged(rows, ties); err != nil {
		return nil, err
	}
	return p.rowsOf(ctx, view, session, rows)
}

// tieBreakers names the fields that keep pages of some fields from overlapping: the key, and those too if it is masked.
func tieBreakers(table *schema.Table, shown []string) []string {
	names := slices.Clone(table.Key)
	if !slices.ContainsFunc(table.Fields, func(f schema.Field) bool { return f.Masked && slices.Contains(table.Key, f.Name) }) {
		return names
	}
	for _, name := range shown {
		if field, found := table.Field(name); found && !field.Masked && !slices.Contains(names, field.Name) {
			names = append(names, field.Name)
		}
	}
	return names
}

func (s Selection) sliced(ctx context.Context, session engine.Session, scan *plan.Scan) (*Rows, error) {
	if len(s.Filters)+len(s.Order) > 0 || s.Where != "" {
		return nil, errors.New("rows in their stored order cannot be filtered or sorted; leave out one or the other")
	}
	names := make([]string, len(s.Fields))
	for i, name := range s.Fields {
		column, err := fieldOf(scan.Table, scan, name)
		if err != nil {
			return nil, err
		}
		names[i] = column.Name
	}
	rows, err := s.Table.Slice(ctx, session, names, s.Offset, s.Limit)
	if err != nil {
		return nil, err
	}
	return newRows(session, rows).of(s.Table), nil
}

func (f Filter) over(table *schema.Table, rows plan.Node) (plan.Expr, error) {
	column, err := fieldOf(table, rows, f.Field)
	if err != nil {
		return nil, err
	}
	if _, ok := plan.ConvertValue(f.Value, column.T); !ok {
		return nil, fmt.Errorf("%s is of type %s, and %q is not", column.Name, column.T, f.Value)
	}
	// Given as text, the value is compared exactly, and not rounded to the field's scale.
	return plan.NewCall(plan.SQL, f.Operator, column, plan.Text(f.Value))
}

// filtered applies Among and the filters, but for those on measures that are still to be rolled up.
func (s Selection) filtered(scan *plan.Scan) (rows plan.Node, late []Filter, err error) {
	rows = scan
	if len(s.Among.Fields) > 0 {
		columns := plan.FindAll(scan, s.Among.Fields)
		keys := &plan.Values{Cols: plan.Fresh(columns), Rows: s.Among.Rows}
		rows = plan.JoinOn(plan.Semi, rows, keys, columns, keys.Cols)
	}
	for _, filter := range s.Filters {
		if field, _ := scan.Table.Field(filter.Field); s.Regroup && field.Rollup != "" {
			late = append(late, filter)
			continue
		}
		condition, err := filter.over(scan.Table, scan)
		if err != nil {
			return nil, nil, err
		}
		rows = plan.Where(rows, condition)
	}
	return rows, late, nil
}

func (s Selection) regrouped(scan *plan.Scan, rows plan.Node) (_ plan.Node, groups []*plan.Column, err error) {
	var measures []*plan.Column
	for _, name := range s.Fields {
		column, err := fieldOf(scan.Table, scan, name)
		if err != nil {
			return nil, nil, err
		}
		if field, _ := scan.Table.Field(name); field.Rollup != "" {
			measures = append(measures, column)
			continue
		}
		if s.Unit != "" && column.T.IsTime() {
			cut, err := plan.NewCall(plan.SQL, "date_trunc", plan.Text(s.Unit), column)
			if err != nil {
				return nil, nil, err
			}
			rows, column = plan.Extend(rows, column.Name, cut)
		}
		for _, group := range []*plan.Column{column, plan.Find(scan, schema.QualifierOf(column.Name))} { // an id brings its qualifier
			if group != nil && !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
		}
	}
	if plan.Covers(groups, plan.FindAll(scan, scan.Table.Key)) {
		return plan.Select(rows, slices.Concat(groups, measures)...), groups, nil
	}
	totals := &plan.Aggregate{Input: rows, Groups: groups}
	values := make([]plan.Expr, len(measures))
	for i, measure := range measures {
		if values[i], err = insight.Reaggregate(totals, scan, measure); err != nil {
			return nil, nil, err
		} else if values[i] == nil {
			return nil, nil, fmt.Errorf("%s holds only for its own group, and cannot be rolled up; ask for every dimension", measure.Name)
		}
	}
	rows = totals
	for i, measure := range measures {
		rows, measures[i] = plan.Extend(rows, measure.Name, values[i])
	}
	return plan.Select(rows, slices.Concat(groups, measures)...), groups, nil
}

func (s Selection) paged(rows plan.Node, ties []*plan.Column) (plan.Node, error) {
	page := &plan.Sort{Input: rows, Offset: s.Offset, Limit: s.Limit}
	for _, ordering := range s.Order {
		column, err := fieldOf(s.Table.Schema, rows, ordering.Field)
		if err != nil {
			return nil, err
		}
		page.Order = append(page.Order, plan.SortKey{Col: column, Descending: ordering.Descending})
	}
	page.Order = append(page.Order, plan.Ascending(ties...)...)
	var columns []*plan.Column
	for _, name := range s.Fields {
		column, err := fieldOf(s.Table.Schema, rows, name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	return plan.Select(page, columns...), nil
}

// Order keeps the first rows in an order, with the other columns settling ties. It does nothing for no order.
func (r *Rows) Order(order []Ordering, limit int64) error {
	var keys []plan.SortKey
	for _, ordering := range order {
		column := plan.Find(r.node, ordering.Field)
		if column == nil {
			return FieldError{fmt.Errorf("the result has no column %s to order by; select it", ordering.Field)}
		}
		keys = append(keys, plan.SortKey{Col: column, Descending: ordering.Descending})
	}
	if len(keys) > 0 {
		r.node = plan.Take(r.node, limit, append(keys, plan.Ascending(r.node.Columns()...)...)...)
	}
	return nil
}

// First is Each for at most that many rows.
func (r *Rows) First(ctx context.Context, most int64, visit func(schema.Row) error) error {
	err := r.Each(ctx, func(row schema.Row) error {
		if most--; most < 0 {
			return errPageFull
		}
		return visit(row)
	})
	if most < 0 {
		return nil
	}
	return err
}
