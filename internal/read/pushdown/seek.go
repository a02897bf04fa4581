package pushdown

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// mostValues bounds the values that are looked up for one scan.
const mostValues = 100_000

// choice says that only rows which have one of these values in some fields are wanted.
type choice struct {
	fields []string
	rows   []schema.Row
}

// choicesOf finds the parts of a condition that list a field's values.
func (r *reader) choicesOf(scan *plan.Scan, condition plan.Expr) (choices []choice, err error) {
	for _, part := range plan.Conjuncts(condition) {
		column, values := listed(part)
		if column == nil {
			continue
		}
		row, err := r.evaluate(values)
		if err != nil {
			return nil, err
		}
		c := choice{fields: Fields(scan, []*plan.Column{column})}
		for _, value := range row {
			c.rows = append(c.rows, schema.Row{value})
		}
		choices = append(choices, c)
	}
	return choices, nil
}

// listed gives the column that a condition compares with constants, and those, if it holds for no other value.
func listed(condition plan.Expr) (column *plan.Column, values []plan.Expr) {
	for _, branch := range plan.Disjuncts(condition) {
		call, calls := branch.(*plan.Call)
		if !calls || !slices.Contains([]string{"=", "same", "in", "is_null"}, call.Func) {
			return nil, nil
		}
		args := slices.Clone(call.Args)
		if _, first := args[0].(*plan.Column); !first && len(args) == 2 {
			slices.Reverse(args)
		}
		own, isColumn := args[0].(*plan.Column)
		if !isColumn || column != nil && own != column || len(plan.ColumnsOf(args[1:]...)) > 0 ||
			slices.ContainsFunc(args[1:], func(value plan.Expr) bool { return !value.Type().SameStorage(own.T) }) {
			return nil, nil
		}
		if column, values = own, append(values, args[1:]...); call.Func == "is_null" {
			values = append(values, plan.Null(own.T))
		}
	}
	return column, values
}

func (r *reader) evaluate(constants []plan.Expr) (row schema.Row, err error) {
	computed := &plan.Project{Input: &plan.Values{Rows: []schema.Row{{}}}}
	for _, constant := range constants {
		if literal, written := constant.(*plan.Literal); written {
			row = append(row, literal.Value)
		} else {
			computed.Cols, computed.Exprs = append(computed.Cols, plan.NewColumn("value", constant.Type())), append(computed.Exprs, constant)
		}
	}
	if len(computed.Exprs) == 0 {
		return row, nil
	}
	rows, err := r.session.Collect(r.ctx, computed)
	return append(row, slices.Concat(rows...)...), err
}

// seek gives a scan's rows that the choices allow, and perhaps others, or nil if no index is worth using.
// It builds indexes of one field only, so readers cause at most one for each field, whatever they combine.
func (r *reader) seek(scan *plan.Scan, choices []choice) (plan.Node, error) {
	table := r.view.Table(scan.Table.Name)
	if len(choices) == 0 {
		return nil, nil
	}
	indexed := table.Indexed()
	candidates := slices.Clone(indexed)
	for _, c := range choices {
		for _, name := range c.fields {
			field, _ := table.Schema.Field(name)
			isTried := slices.ContainsFunc(candidates, func(by []string) bool { return slices.Equal(by, []string{field.Name}) })
			if !isTried && (field.Type.Kind == schema.KindText || field.Type.IsExact() || field.Type.IsTime()) {
				candidates = append(candidates, []string{field.Name})
			}
		}
	}
	choices = append(slices.Clip(choices), qualifiersOf(table.Schema)...)
	for i, by := range candidates {
		keys := keysFor(table.Schema, by, choices)
		if keys == nil {
			continue
		}
		if i >= len(indexed) {
			if common, err := r.areCommon(table, by, keys); err != nil {
				return nil, err
			} else if common {
				continue
			}
		}
		if rows, err := table.Seek(r.ctx, r.session, r.readOf(scan), by, keys); rows != nil || err != nil {
			return rows, err
		}
	}
	return nil, nil
}

// qualifiersOf lets an id alone use the key's index, where the definitions fix its qualifiers.
func qualifiersOf(table *schema.Table) []choice {
	if len(table.Key) != 2 || table.Key[1] != schema.QualifierOf(table.Key[0]) || len(table.Qualifiers) == 0 {
		return nil
	}
	all := choice{fields: table.Key[1:], rows: []schema.Row{{nil}}}
	for _, qualifier := range table.Qualifiers {
		all.rows = append(all.rows, schema.Row{qualifier})
	}
	return []choice{all}
}

// keysFor combines choices into the values of some fields. It is nil if they leave one open, or one is masked.
func keysFor(table *schema.Table, by []string, choices []choice) *plan.Values {
	keys := &plan.Values{Cols: make([]*plan.Column, len(by)), Rows: []schema.Row{make(schema.Row, len(by))}}
	for _, c := range choices {
		places := map[int]int{}
		for from, name := range c.fields {
			field, _ := table.Field(name)
			if to := slices.Index(by, field.Name); to >= 0 && keys.Cols[to] == nil && !field.Masked {
				places[from], keys.Cols[to] = to, plan.NewColumn(field.Name, field.Type)
			}
		}
		if len(places) == 0 {
			continue
		} else if len(keys.Rows)*len(c.rows) > 4*mostValues {
			return nil
		}
		var longer []schema.Row
		for _, key := range keys.Rows {
			for _, row := range c.rows {
				key = slices.Clone(key)
				for from, to := range places {
					key[to] = row[from]
				}
				longer = append(longer, key)
			}
		}
		keys.Rows = longer
	}
	if slices.Contains(keys.Cols, nil) {
		return nil
	}
	return keys
}

// areCommon looks at a few rows, to spare building an index that would find a large share of the table.
func (r *reader) areCommon(table *lake.Table, by []string, keys *plan.Values) (bool, error) {
	const sampled, mostMatching = 128, 8
	if table.Rows <= sampled {
		return true, nil
	}
	sample, err := table.Slice(r.ctx, r.session, by, (table.Rows-sampled)/2, sampled)
	if err != nil {
		return false, err
	}
	matching, err := r.session.Count(r.ctx, plan.JoinOn(plan.Semi, sample, keys, sample.Columns(), keys.Cols))
	return matching > mostMatching, err
}
