package model

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// audit reports the references that match no row, among the rows that a run wrote. It is a step.Audit.
func (o *Object) audit(ctx context.Context, env *step.AuditEnv) (warnings []string, err error) {
	table := env.View.Table(Name(o.Name))
	for _, field := range o.Fields {
		check := referenceCheck{AuditEnv: env, table: table, field: field.Name}
		for _, name := range field.Targets {
			if target := env.View.Table(Name(name)); target != nil {
				check.targets = append(check.targets, target)
			}
		}
		if table == nil || len(check.targets) == 0 || !o.IsMapped(field.Name) {
			continue
		}
		warning, err := check.run(ctx)
		if err != nil {
			return warnings, err
		}
		if warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings, nil
}

// referenceCheck looks up the new values of one reference field.
type referenceCheck struct {
	*step.AuditEnv
	table   *lake.Table
	field   string
	targets []*lake.Table
}

func (c referenceCheck) run(ctx context.Context) (string, error) {
	unmatched, err := c.newValues(ctx)
	if err != nil {
		return "", err
	}
	id, qualifier, rows := unmatched.Cols[0], unmatched.Cols[1], unmatched.Cols[2]
	var names []string
	for _, target := range c.targets {
		found, err := c.find(ctx, target, plan.Select(unmatched, id, qualifier))
		if err != nil || found == nil {
			return "", err
		}
		missing := plan.JoinOn(plan.Anti, unmatched, found, unmatched.Cols[:2], found.Columns())
		if unmatched, err = c.Session.Materialize(ctx, missing); err != nil || unmatched.Rows == 0 {
			return "", err
		}
		names = append(names, target.Schema.Name.Object)
	}
	total := plan.Measure{Col: plan.NewColumn("total", schema.Integer), Func: "sum", Args: []plan.Expr{rows}}
	counted, err := c.Session.Collect(ctx, &plan.Aggregate{Input: unmatched, Measures: []plan.Measure{total}})
	if err != nil {
		return "", err
	}
	const sampleSize = 200
	sample, err := c.Session.Collect(ctx, plan.Take(unmatched, sampleSize, plan.Ascending(id, qualifier)...))
	if err != nil {
		return "", err
	}
	example, advice, err := c.explain(ctx, id.T, sample)
	return fmt.Sprintf("%s.%s matches no %s in %d of the rows written, such as %s under %s; %s", c.table.Schema.Name.Object, c.field,
		strings.Join(names, " or "), counted[0][0], schema.Format(example[0]), describeQualifier(example[1]), advice), err
}

// newValues yields each id and qualifier that gained rows, and how many. An update that keeps them cancels out.
func (c referenceCheck) newValues(ctx context.Context) (*plan.Temp, error) {
	feed, read, err := c.table.Feed(ctx, c.Session, []string{c.field, schema.QualifierOf(c.field)}, c.Since[c.table.Schema.Name.ID()])
	if err != nil {
		return nil, err
	}
	c.RowsRead += read
	columns := feed.Columns()
	is := func(kind string) plan.Expr { return plan.Compare("=", columns[1], plan.Text(kind)) }
	weight := plan.If(plan.Or(is(lake.Insert), is(lake.UpdatePostimage)), plan.Int(1), plan.Int(-1))
	gain := plan.Measure{Col: plan.NewColumn("rows", schema.Integer), Func: "sum", Args: []plan.Expr{weight}}
	netted := &plan.Aggregate{Input: plan.Where(feed, plan.NotNull(columns[2])), Groups: columns[2:], Measures: []plan.Measure{gain}}
	return c.Session.Materialize(ctx, plan.Where(netted, plan.Compare(">", gain.Col, plan.Int(0))))
}

// find yields the id and qualifier of the target's rows that have one of the keys. It is nil if none could match.
func (c referenceCheck) find(ctx context.Context, target *lake.Table, keys plan.Node) (plan.Node, error) {
	_, fields, mismatch := Matching(c.table.Schema, c.field, target.Schema)
	if mismatch != nil || len(fields) < 2 {
		return nil, nil //nolint:nilerr // whatever follows the reference reports that
	}
	by := target.Schema.Key
	found, read, err := target.Lookup(ctx, c.Session, lake.Read{Fields: fields}, by, plan.Select(keys, keys.Columns()[:len(by)]...))
	c.RowsRead += read
	return found, err
}

// explain picks an example, and looks for the qualifier under which it would have matched.
func (c referenceCheck) explain(ctx context.Context, idType schema.Type, sample []schema.Row) (example schema.Row, advice string, err error) {
	for _, target := range c.targets {
		keys := &plan.Values{Cols: []*plan.Column{plan.NewColumn("id", idType), plan.NewColumn("qualifier", schema.Text)}}
		for _, row := range sample {
			for _, qualifier := range target.Schema.Qualifiers {
				keys.Rows = append(keys.Rows, schema.Row{row[0], constant(qualifier).Value})
			}
		}
		found, err := c.find(ctx, target, keys)
		if err != nil {
			return sample[0], "", err
		}
		matches, err := c.Session.Collect(ctx, plan.Take(found, 1, plan.Ascending(found.Columns()...)...))
		if err != nil {
			return sample[0], "", err
		}
		if len(matches) > 0 {
			i := slices.IndexFunc(sample, func(row schema.Row) bool { return schema.Format(row[0]) == schema.Format(matches[0][0]) })
			return sample[i], fmt.Sprintf("it would match under %s. If the ids are that source's, add qualifiers: {%s: %s} to the mapping",
				describeQualifier(matches[0][1]), c.field, cmp.Or(schema.Format(matches[0][1]), noQualifier)), nil
		}
	}
	return sample[0], "they are kept, and match once those rows arrive", nil
}

func describeQualifier(qualifier schema.Value) string {
	if qualifier == nil {
		return "no qualifier"
	}
	return "the qualifier " + schema.Format(qualifier)
}
