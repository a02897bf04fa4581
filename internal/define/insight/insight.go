// Package insight compiles insights: measures by dimensions, written in SQL, that know how they roll up.
package insight

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/define/view"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Declare gives one step for each insight.
func Declare(p *project.Project) (declarations []*step.Declaration, _ []project.Problem) {
	dataModel := model.Of(p)
	for _, definition := range p.Insights {
		name := schema.Name{Layer: schema.Insight, Object: schema.ParseName(definition.Name).Object}
		declaration := &step.Declaration{
			Kind: step.Insight, Name: definition.Name, At: definition.At,
			Schedule: definition.Scheduled, Refresh: definition.Refresh, Writes: []schema.Name{name},
		}
		if !definition.Broken {
			declaration.Compile = func(catalog step.Catalog) (*step.Compiled, []project.Problem) {
				c := &compiler{Insight: definition, name: name, mapped: model.Mapped{Model: dataModel, Catalog: catalog}}
				output := c.compile()
				if project.HasFaults(c.problems) {
					return nil, c.problems
				}
				return &step.Compiled{Operator: delta.Prepare(declaration.ID(), *output)}, c.problems
			}
		}
		declarations = append(declarations, declaration)
	}
	return declarations, nil
}

type compiler struct {
	*project.Insight
	name     schema.Name
	mapped   model.Mapped
	problems []project.Problem
}

func (c *compiler) faultf(at project.Position, format string, args ...any) {
	c.problems = append(c.problems, project.Faultf(at, format, args...))
}

// Table implements bind.Catalog. An insight may read the lake too.
func (c *compiler) Table(name schema.Name) (*schema.Table, error) {
	table, err := c.mapped.Catalog.Table(name, schema.Model)
	if err != nil && c.mapped.Object(name.String()) != nil {
		return c.mapped.Table(name) // which says to map it
	}
	return table, err
}

// Peek looks at an object without reading it.
func (c *compiler) Peek(name schema.Name) *schema.Table { return c.mapped.Peek(name) }

func (c *compiler) compile() *delta.Output {
	var rows plan.Node
	if rows, c.problems = view.Query(c.SQL, bind.Options{Dialect: view.DialectOf(c.Dialect), OfInsight: true, Catalog: c}); rows == nil {
		return nil
	}
	rows = optimize.PushFilters(rows)[0]
	if len(plan.NewFacts().Keys(rows)) == 0 {
		c.faultf(c.SQL.At, "nothing that is selected tells the rows of %s apart; select everything in GROUP BY, and WINDOW.START for a window", c.name)
		return nil
	}
	rollups := map[string]schema.Rollup{}
	for _, column := range rows.Columns() {
		rollup := rollupOf(rows, column)
		if rollups[schema.FieldID(column.Name)] = rollup; rollup == schema.RollupAverage {
			rows = withSumAndCount(rows, column, schema.PlainField(column.Name))
		}
	}
	rows, renamed := nameQualifiers(rows)
	output, problems := view.Output(rows, view.Spec{Name: c.name, At: c.At, References: c.references(rows)})
	if c.problems = append(c.problems, problems...); output == nil {
		return nil
	}
	table := output.Table
	for i, part := range table.Key {
		if name, found := renamed[part]; found {
			table.Key[i] = name
		}
	}
	for i := range table.Fields {
		field := &table.Fields[i]
		if !slices.Contains(table.Key, field.Name) {
			field.Rollup = rollups[schema.FieldID(field.Name)]
		}
		for _, name := range renamed {
			field.System = field.System || field.Name == name
		}
	}
	return output
}

// references checks what the definition says that its dimensions refer to.
func (c *compiler) references(rows plan.Node) map[string]string {
	references := map[string]string{}
	for _, pair := range c.References {
		if plan.Find(rows, pair.Name) == nil {
			var names []string
			for _, column := range rows.Columns() {
				names = append(names, schema.PlainField(column.Name))
			}
			c.faultf(pair.At, "%s is not a column of %s%s", pair.Name, c.name, schema.DidYouMean(pair.Name, names))
			continue
		}
		switch target, err := c.mapped.Table(schema.ParseName(pair.Value.Value)); {
		case err != nil:
			c.faultf(pair.Value.At, "%v", err)
		case target.Name.Layer != schema.Model:
			c.faultf(pair.Value.At, "%s can only refer to a model object, and %s is not one", pair.Name, target.Name)
		default:
			references[schema.FieldID(pair.Name)] = target.Name.Object
		}
	}
	return references
}

// nameQualifiers copies each qualifier that was selected under another name to KQ_ plus the name of its id, which
// is where references are matched. It lists the copies' names by the originals'.
func nameQualifiers(rows plan.Node) (plan.Node, map[string]string) {
	renamed, columns := map[string]string{}, rows.Columns()
	for _, id := range columns {
		name := schema.QualifierOf(schema.PlainField(id.Name))
		if plan.Find(rows, name) != nil {
			continue
		}
		qualifies := func(column *plan.Column) bool {
			return slices.EqualFunc(view.OriginsOf(rows, id), view.OriginsOf(rows, column), func(a, b view.Origin) bool {
				return a.Table != nil && a.Table == b.Table && b.Field.Name == schema.QualifierOf(a.Field.Name)
			})
		}
		if i := slices.IndexFunc(columns, qualifies); i >= 0 {
			rows, _ = plan.Extend(rows, name, columns[i])
			renamed[schema.PlainField(columns[i].Name)] = name
		}
	}
	return rows, renamed
}
