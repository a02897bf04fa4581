package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/read/pushdown"
	"github.com/tarndata/tarn/internal/schema"
)

// MappedIDs describes the ids that a mapping puts in its object's key, or in a reference.
type MappedIDs struct {
	Field      string   `json:"field"`
	Qualifiers []string `json:"qualifiers" nullable:"false" doc:"The first few that the rows get. An empty one is null"`
	Targets    []string `json:"targets,omitempty" doc:"The stored objects in which a reference's ids were looked for"`
	Dangling   int64    `json:"dangling" doc:"The rows whose id and qualifier none of the targets has"`
	Example    string   `json:"example,omitempty" doc:"One such id"`
}

const mostQualifiers = 5

// InspectMapping computes a mapping's ids from all the rows of its source, and writes nothing.
func (p *Pipeline) InspectMapping(ctx context.Context, name string) (all []MappedIDs, err error) {
	err = p.Read(ctx, func(view *lake.View, session engine.Session) error {
		g := p.compile(ctx, view)
		i := slices.IndexFunc(g.nodes, func(n *node) bool { return n.Kind == step.Mapping && slices.Contains(n.Aliases, name) })
		j := slices.IndexFunc(p.Project.Mappings, func(m *project.Mapping) bool { return m.Name == name })
		if i < 0 || j < 0 {
			return notFound{fmt.Errorf("there is no mapping %s", name)}
		}
		program, compiled := g.nodes[i].Operator.(*delta.Program)
		if !compiled {
			return fmt.Errorf("the mappings to %s cannot run yet; `tarn check` says why", g.nodes[i].Name)
		}
		mapping, object := p.Project.Mappings[j], model.Of(p.Project).Object(g.nodes[i].Name)
		source, err := g.Table(schema.ParseName(mapping.From.Value), schema.Lake)
		if err != nil {
			return err
		}
		table, rows := program.Plan(g.nodes[i].Writes[0])
		column := func(field string) *plan.Column { return rows.Columns()[table.Index(field)] }
		own := plan.Where(rows, plan.Compare("=", column(schema.DataSourceObject), plan.Text(source.Name.Object)))
		for _, field := range object.Fields {
			isMapped := slices.ContainsFunc(mapping.Fields, func(pair *project.Pair) bool { return schema.SameField(pair.Name, field.Name) })
			if !isMapped || len(field.Targets) == 0 && !strings.EqualFold(field.Name, object.Key[0]) {
				continue
			}
			id, qualifier := column(field.Name), column(schema.QualifierOf(field.Name))
			counted, _ := plan.CountRows(plan.Where(own, plan.NotNull(id)), id, qualifier)
			ids, err := p.describeIDs(ctx, view, session, table, field, counted)
			if err != nil {
				return err
			}
			all = append(all, ids)
		}
		return nil
	})
	return all, err
}

// describeIDs takes each id and qualifier of a field, with the number of its rows.
func (p *Pipeline) describeIDs(ctx context.Context, view *lake.View, session engine.Session, table *schema.Table, field model.Field, counted plan.Node) (MappedIDs, error) {
	ids := MappedIDs{Field: field.Name, Qualifiers: []string{}}
	collect := func(root plan.Node) ([]schema.Row, error) {
		root = plan.AtTime(optimize.Plan(root), p.options.Now())
		if err := requireBuilt(view, root); err != nil {
			return nil, err
		}
		root, err := pushdown.Read(ctx, view, session, root)
		if err != nil {
			return nil, err
		}
		return session.Collect(ctx, root)
	}
	columns := counted.Columns()
	id, qualifier, size := columns[0], columns[1], columns[2]
	measure := func(function string, of *plan.Column) plan.Measure {
		return plan.Measure{Col: plan.NewColumn(function, of.T), Func: function, Args: []plan.Expr{of}}
	}
	qualifiers, err := collect(plan.Take(&plan.Aggregate{Input: counted, Groups: []*plan.Column{qualifier}}, mostQualifiers, plan.Ascending(qualifier)...))
	if err != nil {
		return ids, err
	}
	for _, row := range qualifiers {
		text, _ := row[0].(string)
		ids.Qualifiers = append(ids.Qualifiers, text)
	}
	dangling := counted
	for _, name := range field.Targets {
		target := view.Table(model.Name(name))
		if target == nil {
			continue
		}
		_, key, mismatch := model.Matching(table, field.Name, target.Schema)
		if mismatch != nil { // whatever follows the reference reports that
			continue
		}
		scan := plan.NewScan(target.Schema)
		dangling, ids.Targets = plan.JoinOn(plan.Anti, dangling, scan, columns[:len(key)], plan.FindAll(scan, key)), append(ids.Targets, name)
	}
	if len(ids.Targets) == 0 {
		return ids, nil
	}
	totals, err := collect(&plan.Aggregate{Input: dangling, Measures: []plan.Measure{measure("sum", size), measure("min", id)}})
	if err != nil {
		return ids, err
	}
	if ids.Dangling, _ = totals[0][0].(int64); ids.Dangling > 0 { // the sum is null with no rows
		ids.Example = schema.Format(totals[0][1])
	}
	return ids, nil
}
