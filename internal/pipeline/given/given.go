// Package given turns the rows of users' tests into objects' rows, and compares objects with the rows expected.
package given

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// WithFieldsOf adds, as text, the fields that rows name and a table lacks.
func WithFieldsOf(table *schema.Table, rows *project.TestRows) *schema.Table {
	wider := *table
	wider.Fields = slices.Clone(table.Fields)
	for _, row := range rows.Rows {
		for _, cell := range row.Cells {
			if wider.Index(cell.Field) < 0 {
				wider.Fields = append(wider.Fields, schema.Field{Name: schema.PlainField(cell.Field), Type: schema.Text})
			}
		}
	}
	return &wider
}

// cell is a value with the position of its field.
type cell struct {
	field int
	value schema.Value
}

func parseRow(ctx context.Context, session engine.Session, table *schema.Table, row project.TestRow) ([]cell, error) {
	cells := make([]cell, len(row.Cells))
	typed := &plan.Project{Input: &plan.Values{Rows: []schema.Row{{}}}}
	for i, written := range row.Cells {
		if cells[i].field = table.Index(written.Field); cells[i].field < 0 {
			return nil, fmt.Errorf("%s: %s has no field %s%s", written.At, table.Name, written.Field, schema.DidYouMean(written.Field, table.FieldNames()))
		}
		field := table.Fields[cells[i].field]
		typed.Cols = append(typed.Cols, plan.NewColumn(field.Name, field.Type))
		if written.Null {
			typed.Exprs = append(typed.Exprs, plan.Null(field.Type))
		} else {
			typed.Exprs = append(typed.Exprs, plan.Convert(plan.Text(written.Value), field.Type))
		}
	}
	values, err := session.Collect(ctx, typed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", row.At, err)
	}
	for i := range cells {
		cells[i].value = values[0][i]
	}
	return cells, nil
}

// Rows yields a table's given rows, of which there may be none. Fields that a row leaves out are null, but for
// the system fields that follow from the definition.
func Rows(ctx context.Context, session engine.Session, table *schema.Table, given *project.TestRows) (plan.Node, error) {
	rows := &plan.Values{Cols: plan.ColumnsFor(table.Fields)}
	if given == nil {
		return rows, nil
	}
	seen := map[string]project.Position{}
	for number, row := range given.Rows {
		cells, err := parseRow(ctx, session, table, row)
		if err != nil {
			return nil, err
		}
		values := defaults(table, number+1)
		for _, c := range cells {
			values[c.field] = c.value
		}
		var parts []schema.Value
		for _, name := range table.Key {
			parts = append(parts, values[table.Index(name)])
		}
		key, identifier := schema.FormatKey(parts...), table.Index(table.Identifier)
		if table.Identifier == schema.JoinedKey && !slices.Contains(table.Key, schema.JoinedKey) {
			values[identifier] = key
		}
		if values[identifier] == nil {
			return nil, fmt.Errorf("%s: this row of %s needs its key, %s", row.At, table.Name, table.Identifier)
		}
		if first, repeated := seen[key]; repeated {
			return nil, fmt.Errorf("%s: this row of %s has the same key (%s) as the one at %s; give each its own", row.At, table.Name, strings.Join(table.Key, ", "), first)
		}
		seen[key], rows.Rows = row.At, append(rows.Rows, values)
	}
	return rows, nil
}

func defaults(table *schema.Table, number int) schema.Row {
	values := make(schema.Row, len(table.Fields))
	for i, field := range table.Fields {
		ofKey := field.Name == schema.QualifierOf(table.Identifier) || len(table.Key) > 0 && field.Name == schema.QualifierOf(table.Key[0])
		switch {
		case ofKey && len(table.Qualifiers) == 1 && table.Qualifiers[0] != "":
			values[i] = table.Qualifiers[0]
		case field.Name == schema.DataSourceObject:
			values[i] = table.Name.Object
		case field.Name == project.RowKey && field.Type.Kind == schema.KindText:
			values[i] = fmt.Sprint(number)
		}
	}
	return values
}

// Compare lists the expected rows that a table lacks, and the rows that it has besides. Order does not matter, and
// an expected row is compared only on the fields that it lists.
func Compare(ctx context.Context, session engine.Session, table *lake.Table, expected *project.TestRows) (differences []string, err error) {
	shape := table.Schema
	scan, err := table.Scan(ctx, session, lake.Read{Fields: shape.FieldNames()})
	if err != nil {
		return nil, err
	}
	actual, err := session.Collect(ctx, plan.OrderBy(scan, plan.Ascending(plan.FindAll(scan, shape.Key)...)...))
	if err != nil {
		return nil, err
	}
	wanted := make([][]cell, len(expected.Rows))
	for i, row := range expected.Rows {
		if wanted[i], err = parseRow(ctx, session, shape, row); err != nil {
			return nil, err
		}
	}
	partners := pair(wanted, actual)
	for i, row := range expected.Rows {
		if !slices.Contains(partners, i) {
			differences = append(differences, fmt.Sprintf("%s: %s lacks %s", row.At, shape.Name, describe(shape, wanted[i])))
		}
	}
	for i, row := range actual {
		if partners[i] >= 0 {
			continue
		}
		var cells []cell
		for position, field := range shape.Fields {
			if !field.System {
				cells = append(cells, cell{position, row[position]})
			}
		}
		differences = append(differences, fmt.Sprintf("%s: %s has the unexpected %s", expected.At, shape.Name, describe(shape, cells)))
	}
	return differences, nil
}

// pair gives each actual row its expected one, or -1, pairing as many as can be: a row that lists few fields must
// not take the only match of one that lists more.
func pair(wanted [][]cell, actual []schema.Row) []int {
	partners := slices.Repeat([]int{-1}, len(actual))
	var place func(int, []bool) bool
	place = func(expected int, tried []bool) bool {
		for i, row := range actual {
			if tried[i] || slices.ContainsFunc(wanted[expected], func(c cell) bool { return !equal(c.value, row[c.field]) }) {
				continue
			}
			if tried[i] = true; partners[i] < 0 || place(partners[i], tried) {
				partners[i] = expected
				return true
			}
		}
		return false
	}
	for expected := range wanted {
		place(expected, make([]bool, len(actual)))
	}
	return partners
}

func equal(a, b schema.Value) bool {
	x, isFloat := a.(float64)
	y, bothFloats := b.(float64)
	return isFloat && bothFloats && math.Abs(x-y) <= 1e-9*max(1, math.Abs(x)) || schema.FormatKey(a) == schema.FormatKey(b)
}

func describe(table *schema.Table, cells []cell) string {
	parts := make([]string, len(cells))
	for i, c := range cells {
		switch name := table.Fields[c.field].Name; value := c.value.(type) {
		case nil:
			parts[i] = name + ": null"
		case string:
			parts[i] = fmt.Sprintf("%s: %q", name, value)
		default:
			parts[i] = name + ": " + schema.Format(value)
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
