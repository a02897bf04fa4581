// Package check compiles what must be true of an object. Most checks are a maintained view of the rows that offend.
package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// Check is a compiled check.
type Check struct {
	*project.Check
	Table *schema.Table
	// Program keeps the offending rows. It is nil for a check of size or freshness.
	Program *delta.Program
	// Fields lists those that the rule names.
	Fields []string
	rule   rule
}

// rule keeps the offending ones of some rows of the object, with all their columns.
type rule func(rows plan.Node) (plan.Node, error)

const statePrefix = "check:"

// IsState reports whether a State table belongs to some check.
func IsState(name schema.Name) bool {
	return name.Layer == schema.State && strings.HasPrefix(name.Object, statePrefix)
}

// NameOf gives, in lower case, the name of the check that a State table belongs to.
func NameOf(table schema.Name) (name string, isCheck bool) {
	if parts := strings.Split(table.Object, "/"); IsState(table) && len(parts) > 2 {
		return parts[1], true
	}
	return "", false
}

// ID starts the names of the check's State tables.
func (c *Check) ID() string { return statePrefix + c.Table.Name.ID() + "/" + strings.ToLower(c.Name) }

// Owns reports whether a State table is this check's.
func (c *Check) Owns(name schema.Name) bool {
	return name.Layer == schema.State && strings.HasPrefix(name.Object, c.ID()+"/")
}

// Offending is the State table of the rows that offend.
func (c *Check) Offending() schema.Name {
	return schema.Name{Layer: schema.State, Object: c.ID() + "/offending"}
}

// Inputs lists what the check reads: its object, and any others.
func (c *Check) Inputs() []step.Input {
	if c.Program == nil {
		return nil
	}
	return c.Program.Inputs()
}

// Fingerprint changes when the stored rows must be judged again.
func (c *Check) Fingerprint() string {
	parts := []any{c.Table.Name.ID(), c.Tolerate, c.OnFail, c.MaxAdded, c.MaxRemoved}
	if c.Program != nil {
		parts = append(parts, c.Program.Fingerprint())
	}
	return hold.Identify(parts...)
}

// Tolerates reports whether that many of an object's rows may offend.
func (c *Check) Tolerates(offending, rows int64) bool {
	return cmp.Or(c.Tolerate, "0").Allows(offending, rows)
}

// Among keeps the offending ones of rows that have the object's fields. The plan scans whatever else the check reads.
func (c *Check) Among(rows plan.Node) (plan.Node, error) { return c.rule(rows) }

// Compile resolves a check of a table. The Check is nil after a fault.
func Compile(definition *project.Check, table *schema.Table, catalog step.Catalog) (*Check, []project.Problem) {
	c := &compiler{Check: &Check{Check: definition, Table: table}, catalog: step.Preferring{Catalog: catalog, Layer: table.Name.Layer}}
	var rows plan.Node
	var key []string
	if definition.SQL.IsSet() {
		rows, key = c.query()
	} else if c.rule = c.compileRule(); c.rule != nil && !project.HasFaults(c.problems) {
		rows, key = c.offendingRows(), table.Key
	}
	if rows != nil && definition.OnFail == project.SetAside {
		c.checkRejectable(rows)
	}
	if project.HasFaults(c.problems) {
		return nil, c.problems
	}
	if rows != nil {
		c.maintain(rows, key)
	}
	return c.Check, c.problems
}

// offendingRows yields the key and the fields that the rule names, so that a change of any other leaves them alone.
func (c *compiler) offendingRows() plan.Node {
	scan := plan.NewScan(c.Table)
	rows, err := c.rule(scan)
	if err != nil {
		c.faultf(c.At, "%v", err)
		return nil
	}
	names := slices.Clone(c.Table.Key)
	for _, name := range c.Fields {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		names = c.Table.FieldNames()[:1]
	}
	return plan.Select(rows, plan.FindAll(scan, names)...)
}

func (c *compiler) maintain(rows plan.Node, key []string) {
	table := &schema.Table{Name: c.Offending(), Key: key}
	for _, column := range rows.Columns() {
		table.Fields = append(table.Fields, schema.Field{Name: column.Name, Type: column.T})
	}
	c.Program = delta.Prepare(c.ID(), delta.Output{Table: table, Rows: rows})
}

// distinctRows gives a query's different rows under names and types that can be stored, with all of those as their key.
func distinctRows(rows plan.Node) (plan.Node, []string) {
	var fields []schema.Field
	for _, column := range rows.Columns() {
		field := schema.Field{Name: column.Name, Type: column.T}
		if field.Type == schema.Null {
			field.Type = schema.Text
		}
		fields = append(fields, field)
	}
	names, typed := render.DistinctNames(fields), &plan.Project{Input: rows}
	for i, column := range rows.Columns() {
		typed.Cols, typed.Exprs = append(typed.Cols, plan.NewColumn(names[i], fields[i].Type)), append(typed.Exprs, plan.Convert(column, fields[i].Type))
	}
	return plan.Distinct(typed, typed.Cols...), names
}
