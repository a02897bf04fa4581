// Package segment compiles segments: the rows of a model object that meet some criteria.
//
// Every criterion is true or false for a member, never unknown, so `not` picks exactly the members that the
// criterion does not. Rows are always matched on id and qualifier.
package segment

import (
	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/define/view"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// NameOf is the object that a segment writes.
func NameOf(definition *project.Segment) schema.Name {
	return schema.Name{Layer: schema.Segment, Object: schema.ParseName(definition.Name).Object}
}

// Declare gives one step for each segment.
func Declare(p *project.Project) (declarations []*step.Declaration, _ []project.Problem) {
	dataModel := model.Of(p)
	for _, definition := range p.Segments {
		declaration := &step.Declaration{
			Kind: step.Segment, Name: definition.Name, At: definition.At,
			Schedule: definition.Scheduled, Refresh: definition.Refresh, Writes: []schema.Name{NameOf(definition)},
		}
		if !definition.Broken {
			declaration.Compile = func(catalog step.Catalog) (*step.Compiled, []project.Problem) {
				c := &compiler{Segment: definition, mapped: model.Mapped{Model: dataModel, Catalog: catalog}}
				compiled := c.compile(declaration.ID())
				return compiled, c.problems
			}
		}
		declarations = append(declarations, declaration)
	}
	return declarations, nil
}

type compiler struct {
	*project.Segment
	mapped   model.Mapped
	of       *plan.Scan
	key      []*plan.Column
	problems []project.Problem
}

func (c *compiler) faultf(at project.Position, format string, args ...any) {
	c.problems = append(c.problems, project.Faultf(at, format, args...))
}

// failed reports an error, if there is one, at its place within the text.
func (c *compiler) failed(text project.Text, err error) bool {
	if err != nil {
		c.problems = append(c.problems, view.Fault(text, err))
	}
	return err != nil
}

func (c *compiler) options(object *schema.Table) bind.ExprOptions {
	return bind.ExprOptions{Options: bind.Options{Dialect: plan.SQL, Catalog: c.mapped}, Object: object.Name}
}

// start resolves the object whose rows are the members.
func (c *compiler) start() bool {
	of := c.Of
	if !of.IsSet() {
		if of = c.selectedObject(); !of.IsSet() {
			return false
		}
	}
	table, err := c.mapped.Table(schema.ParseName(of.Value))
	if c.failed(of, err) {
		return false
	}
	if table.Name.Layer != schema.Model {
		c.faultf(of.At, "a segment is of a model object, such as Individual, and %s is not one; use it under include:", table.Name)
		return false
	}
	if _, single := model.KeyOf(table); !single {
		c.faultf(of.At, "a member has one id, but the key of %s has several fields; give it one field, built with KEY()", table.Name)
		return false
	}
	c.of = plan.NewScan(table)
	c.key = model.KeyColumns(c.of)
	return true
}

func (c *compiler) compile(id string) *step.Compiled {
	if !c.start() {
		return nil
	}
	rows, tier := c.candidates()
	if c.Rank != nil {
		rows = c.limited(rows)
	}
	if project.HasFaults(c.problems) {
		return nil
	}
	var fields []schema.Field
	var values []plan.Expr
	if tier != nil {
		fields, values = []schema.Field{{Name: TierField, Type: schema.Text}}, []plan.Expr{tier}
	}
	table := model.MemberTable(NameOf(c.Segment), c.of.Table, fields...)
	program := delta.Prepare(id, delta.Output{Table: table, Rows: model.MemberRows(table, rows, c.key, values...)})
	c.problems = append(c.problems, c.mapped.UnmappedWarnings(program.Inputs(), c.At)...)
	return &step.Compiled{Operator: program}
}

// candidates yields the members before any rank applies. For a waterfall, tier names each one's segment.
func (c *compiler) candidates() (rows plan.Node, tier plan.Expr) {
	rows = c.of
	switch {
	case c.SQL.IsSet():
		rows = c.selected().require(rows, c.key, true)
	case len(c.Waterfall) > 0:
		rows, tier = c.waterfall(rows)
	case c.Include != nil:
		rows = c.require(rows, c.Include, true)
	}
	if c.Exclude != nil {
		rows = c.require(rows, c.Exclude, false)
	}
	return rows, tier
}
