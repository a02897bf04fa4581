package segment

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/insight"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// find resolves the object that a key of a criterion names, which must be of that key's layer.
func (c *compiler) find(name project.Text, layer schema.Layer) *schema.Table {
	table, err := c.mapped.TableIn(schema.ParseName(name.Value), layer)
	if c.failed(name, err) {
		return nil
	}
	if table.Name.Layer != layer {
		keys := map[schema.Layer]string{schema.Model: "related", schema.Insight: "insight", schema.Segment: "segment"}
		if key, usable := keys[table.Name.Layer]; usable {
			c.faultf(name.At, "%s does not go under %s:; write %s: %s", table.Name, keys[layer], key, table.Name.Object)
		} else {
			c.faultf(name.At, "%s cannot be used in a segment; name its segment instead", table.Name)
		}
		return nil
	}
	return table
}

func (c *compiler) route(name project.Text, layer schema.Layer, via project.Names) *model.Route {
	table := c.find(name, layer)
	if table == nil {
		return nil
	}
	var fields []string
	for _, field := range via {
		fields = append(fields, field.Value)
	}
	route, err := c.mapped.Route(c.of.Table, table, fields)
	c.failed(name, err)
	return route
}

// related is met by members whose matching rows of another object satisfy having, or else exist.
func (c *compiler) related(criterion *project.Criterion) *relation {
	route := c.route(criterion.Related, schema.Model, criterion.Via)
	if route == nil {
		return nil
	}
	table := route.Last().To
	var rows plan.Node = plan.NewScan(table)
	if criterion.Where.IsSet() {
		extended, holds := c.condition(criterion.Where, rows, table)
		rows = plan.Select(plan.Where(extended, holds), rows.Columns()...)
	}
	matching := route.Reach(rows)
	if criterion.Having.IsSet() {
		return c.having(criterion.Having, matching, table)
	}
	count := plan.Measure{Col: plan.NewColumn("COUNT(*)", schema.Integer), Func: "count"}
	counted := &plan.Aggregate{Input: matching.Rows, Groups: matching.Member, Measures: []plan.Measure{count}}
	return &relation{Related: matching, evidence: model.Related{Rows: c.forEveryMember(counted), Member: matching.Member}, shown: []*plan.Column{count.Col}}
}

func (c *compiler) having(text project.Text, matching model.Related, table *schema.Table) *relation {
	groups, value, err := bind.GroupExpr(text.Value, matching.Rows, matching.Member, c.options(table))
	if c.failed(text, err) {
		return nil
	}
	holds, result := c.asCondition(text, value), &relation{}
	groups = plan.MapAll([]plan.Node{groups}, func(n plan.Node) plan.Node {
		totals, ok := n.(*plan.Aggregate)
		if !ok || !slices.Equal(totals.Groups, matching.Member) || result.evidence.Rows != nil {
			return n
		}
		everyone := c.forEveryMember(totals)
		labelled := plan.Fresh(everyone.Columns())
		result.evidence, result.shown = model.Related{Rows: plan.As(everyone, labelled), Member: labelled[:len(totals.Groups)]}, labelled[len(totals.Groups):]
		for i, measure := range totals.Measures {
			result.shown[i].Name = label(measure)
		}
		if needsRows(holds, totals) {
			return n
		}
		return everyone
	})[0]
	result.Related = model.Related{Rows: plan.Where(groups, holds), Member: matching.Member}
	return result
}

// forEveryMember yields the totals' columns for each member, also for one with no rows: counts are then 0, and
// everything else is null.
func (c *compiler) forEveryMember(totals *plan.Aggregate) plan.Node {
	members, found := plan.NewScan(c.of.Table), plan.Rename(totals)
	key, groups := model.KeyColumns(members)[:len(totals.Groups)], found.Columns()[:len(totals.Groups)]
	joined := &plan.Join{Kind: plan.Left, Left: members, Right: found, Keys: model.JoinKeys(key, groups)}
	padded := &plan.Project{Input: joined, Cols: totals.Columns(), Exprs: plan.Exprs(key)}
	for i, column := range found.Columns()[len(groups):] {
		var value plan.Expr = column
		if totals.Measures[i].Func == "count" {
			value = plan.Coalesce(column, plan.Int(0))
		}
		padded.Exprs = append(padded.Exprs, value)
	}
	return padded
}

// needsRows reports whether a condition is sure to fail for a member with no rows, who can then be left out.
func needsRows(condition plan.Expr, totals *plan.Aggregate) bool {
	return slices.ContainsFunc(plan.Conjuncts(condition), func(part plan.Expr) bool {
		call, ok := part.(*plan.Call)
		if !ok || !slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, call.Func) {
			return false
		}
		left := call.Args[0]
		if cast, ok := left.(*plan.Cast); ok {
			left = cast.Arg
		}
		i := slices.IndexFunc(totals.Measures, func(m plan.Measure) bool { return plan.Expr(m.Col) == left })
		if i < 0 || totals.Measures[i].Func != "count" {
			return i >= 0 // null compares with nothing
		}
		var bound int64
		literal, ok := call.Args[1].(*plan.Literal)
		if ok {
			bound, ok = literal.Value.(int64)
		}
		return ok && (call.Func == ">" && bound >= 0 || (call.Func == ">=" || call.Func == "=") && bound > 0)
	})
}

func label(measure plan.Measure) string {
	argument := "*"
	if len(measure.Args) > 0 {
		argument = "…"
		if column, ok := measure.Args[0].(*plan.Column); ok {
			argument = column.Name
		}
	}
	if measure.Distinct {
		argument = "DISTINCT " + argument
	}
	return strings.ToUpper(measure.Func) + "(" + argument + ")"
}

// measured is met by members whose values in an insight satisfy where, or else exist.
func (c *compiler) measured(criterion *project.Criterion) *relation {
	route := c.route(criterion.Insight, schema.Insight, criterion.Via)
	if route == nil {
		return nil
	}
	scan := plan.NewScan(route.Last().To)
	if !criterion.Where.IsSet() {
		return &relation{Related: route.Reach(scan)}
	}
	extended, holds := c.condition(criterion.Where, scan, scan.Table)
	if extended != plan.Node(scan) {
		c.faultf(criterion.Where.At, "a condition on an insight cannot hold a subquery; compute that value in the insight")
		return nil
	}
	read := plan.ColumnsOf(holds)
	rolled, err := insight.RollUp(route, scan, read)
	if c.failed(criterion.Where, err) {
		return nil
	}
	result := &relation{evidence: rolled.Related}
	result.Related = model.Related{Rows: plan.Where(rolled.Rows, plan.Substitute(holds, rolled.Values)), Member: rolled.Member}
	for _, column := range read {
		shown := plan.NewColumn(column.Name, column.T)
		result.evidence.Rows, result.shown = plan.ExtendAs(result.evidence.Rows, shown, rolled.Values[column]), append(result.shown, shown)
	}
	return result
}

// nested is met by the members of another segment.
func (c *compiler) nested(name project.Text) *relation {
	table := c.find(name, schema.Segment)
	if table == nil {
		return nil
	}
	if id, _ := table.Field(model.ID); id.References != c.of.Table.Name.Object {
		c.faultf(name.At, "the segment %s is of %s, and this one is of %s; give them the same of:", table.Name.Object, id.References, c.of.Table.Name.Object)
		return nil
	}
	scan := plan.NewScan(table)
	return &relation{Related: model.Related{Rows: scan, Member: model.KeyColumns(scan)}}
}
