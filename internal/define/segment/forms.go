package segment

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/insight"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/define/view"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// TierField is the field in which a waterfall names the first of its segments that holds the member.
const TierField = "Segment"

// selected is met by the members whose key the segment's SQL selects.
func (c *compiler) selected() *relation {
	rows, problems := view.Query(c.SQL, c.options(c.of.Table).Options)
	if c.problems = append(c.problems, problems...); rows == nil {
		return nil
	}
	columns, object := rows.Columns(), c.of.Table.Name.Object
	id := plan.Find(rows, c.key[0].Name)
	if id == nil {
		id = columns[0]
	}
	qualifier := plan.Find(rows, schema.QualifierOf(schema.PlainField(id.Name)))
	if qualifier == nil && len(columns) == 2 && columns[0] == id && isQualifier(rows, columns[1]) {
		qualifier = columns[1]
	}
	switch {
	case !id.T.SameStorage(c.key[0].T):
		c.faultf(c.SQL.At, "%s is %s, but the key of %s is %s; select that key first", id.Name, id.T, object, c.key[0].T)
	case qualifier != nil && qualifier.T.Kind == schema.KindText && len(c.key) > 1:
		return &relation{Related: model.Related{Rows: rows, Member: []*plan.Column{id, qualifier}}}
	case model.SharesIDs(c.of.Table):
		c.faultf(c.SQL.At, "%s has ids from several sources, so an id alone may mean two members; select %s as well", object, schema.QualifierOf(schema.PlainField(id.Name)))
	default:
		return &relation{Related: model.Related{Rows: rows, Member: []*plan.Column{id}}}
	}
	return nil
}

// selectedObject is the object whose key the segment's SQL selects. It is unset after a fault.
func (c *compiler) selectedObject() project.Text {
	rows, problems := view.Query(c.SQL, bind.Options{Dialect: plan.SQL, Catalog: c.mapped})
	if rows == nil {
		c.problems = append(c.problems, problems...)
		return project.Text{}
	}
	id := cmp.Or(plan.Find(rows, model.ID), rows.Columns()[0])
	object := view.ReferenceOf(rows, id)
	if object == "" {
		c.faultf(c.SQL.At, "%s does not come from the key of one model object, or from a reference to one; add of: to say whose ids it holds", id.Name)
		return project.Text{}
	}
	return project.Text{Value: object, At: c.SQL.At}
}

func isQualifier(rows plan.Node, column *plan.Column) bool {
	return strings.HasPrefix(view.OriginsOf(rows, column)[0].Field.Name, schema.QualifierOf(""))
}

// waterfall keeps the members of any of the listed segments, and names the first that holds each.
func (c *compiler) waterfall(rows plan.Node) (plan.Node, plan.Expr) {
	tier := &plan.Case{Else: plan.Null(schema.Text), T: schema.Text}
	var inAny plan.Expr
	for _, name := range c.Waterfall {
		var holds plan.Expr
		rows, holds = c.nested(name).test(rows, c.key)
		tier.Whens = append(tier.Whens, plan.When{Condition: holds, Result: plan.Text(schema.ParseName(name.Value).Object)})
		inAny = plan.Or(inAny, holds)
	}
	return plan.Where(rows, inAny), tier
}

// ranking is how a segment orders its candidates. Nulls come last, and ties go to the lower key.
type ranking struct {
	rows  plan.Node
	order []plan.SortKey
	per   []*plan.Column
}

func (c *compiler) ranking(rows plan.Node) ranking {
	rows, by := c.rankValue(c.Rank.By, rows)
	r := ranking{rows: rows, order: append([]plan.SortKey{{Col: by, Descending: c.Rank.Descending()}}, plan.Ascending(c.key...)...)}
	if c.Rank.Per.IsSet() {
		var per *plan.Column
		r.rows, per = c.rankValue(c.Rank.Per, rows)
		r.per = []*plan.Column{per}
	}
	return r
}

// numbered adds each candidate's place, from 1.
func (r ranking) numbered() (plan.Node, *plan.Column) {
	place := plan.NewColumn("place", schema.Integer)
	function := plan.WindowFunc{Measure: plan.Measure{Col: place, Func: "row_number"}, Order: r.order}
	return &plan.Window{Input: r.rows, Partition: r.per, Funcs: []plan.WindowFunc{function}}, place
}

func (c *compiler) limited(rows plan.Node) plan.Node {
	r := c.ranking(rows)
	if len(r.per) == 0 {
		return plan.Take(r.rows, int64(c.Rank.Limit), r.order...)
	}
	numbered, place := r.numbered()
	return plan.Where(numbered, plan.Compare("<=", place, plan.Int(int64(c.Rank.Limit))))
}

// rankValue adds a column for insight.measure, or for a formula over the member's fields.
func (c *compiler) rankValue(text project.Text, rows plan.Node) (plan.Node, *plan.Column) {
	var value plan.Expr
	if name, field, ok := c.insightField(text.Value); !ok {
		rows, value = c.value(text, rows, c.of.Table)
	} else if route := c.route(project.Text{Value: name, At: text.At}, schema.Insight, nil); route != nil {
		if related, measure, err := insight.Value(route, field); !c.failed(text, err) {
			// Only the measure comes along, so that the insight's other fields do not hide the member's.
			named, column := plan.Extend(related.Rows, text.Value, measure)
			related.Rows = plan.Select(named, append(slices.Clone(related.Member), column)...)
			rows, value = related.Join(plan.Left, rows, c.key), column
		}
	}
	if column, ok := value.(*plan.Column); ok {
		return rows, column
	} else if value == nil {
		return rows, c.key[0]
	}
	return plan.Extend(rows, text.Value, value)
}

func (c *compiler) insightField(text string) (name, field string, ok bool) {
	dot := strings.LastIndex(text, ".")
	if dot < 0 {
		return "", "", false
	}
	object := schema.ParseName(text[:dot])
	ok = (object.Layer == "" || object.Layer == schema.Insight) && c.mapped.Has(schema.Name{Layer: schema.Insight, Object: object.Object})
	return text[:dot], text[dot+1:], ok
}
