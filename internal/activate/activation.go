// Package activate sends changes out of Tarn: a segment's members to files, a webhook, a table or a topic, and any
// object's changes to a webhook or a topic. An object's change feed is the outbox, so nothing is sent that was not
// committed, and nothing committed is lost.
package activate

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/insight"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// DeltaType is the last field of what an activation sends. It holds Added, Updated or Removed.
const DeltaType = "Delta_Type"

// The values of DeltaType.
const (
	Added   = "A"
	Updated = "U"
	Removed = "D"
)

// Declare gives one step for each activation and each action.
func Declare(p *project.Project) (declarations []*step.Declaration, _ []project.Problem) {
	dataModel := model.Of(p)
	for _, definition := range p.Activations {
		name := schema.Name{Layer: schema.Activation, Object: definition.Name}
		declaration := &step.Declaration{Kind: step.Activation, Name: definition.Name, At: definition.At, Schedule: definition.Scheduled, Writes: []schema.Name{name}}
		if !definition.Broken {
			declaration.Compile = func(catalog step.Catalog) (*step.Compiled, []project.Problem) {
				c := &compiler{Activation: definition, mapped: model.Mapped{Model: dataModel, Catalog: catalog}}
				compiled := c.compile(declaration)
				return compiled, c.problems
			}
		}
		declarations = append(declarations, declaration)
	}
	for _, definition := range p.Actions {
		declarations = append(declarations, declareAction(definition))
	}
	return declarations, nil
}

// compiler builds an activation's object: one row for each member that can be reached, with its fields.
type compiler struct {
	*project.Activation
	mapped   model.Mapped
	problems []project.Problem

	segment *plan.Scan
	of      *schema.Table
	point   *schema.Table // what contact_point: names, if anything
	rows    plan.Node
	// joined holds the rows of each object that fields are taken from, by Name.ID.
	joined map[string]plan.Node
	points []usedPoint

	consent     []*schema.Table
	consentRead bool
}

func (c *compiler) faultf(at project.Position, format string, args ...any) {
	c.problems = append(c.problems, project.Faultf(at, format, args...))
}

func (c *compiler) failed(at project.Position, err error) bool {
	if err != nil {
		c.faultf(at, "%v", err)
	}
	return err != nil
}

func (c *compiler) key() []*plan.Column { return model.KeyColumns(c.segment) }

func (c *compiler) compile(declaration *step.Declaration) *step.Compiled {
	if !c.start() || !c.joinContactPoint() {
		return nil
	}
	fields := c.fields()
	if project.HasFaults(c.problems) {
		return nil
	}
	out := outlet{name: c.Name, object: declaration.Writes[0], to: c.To, full: c.Publish == project.Full, segment: c.segment.Table.Name.ID()}
	table, rows, sent := c.byMember(out.object, fields)
	if c.Key.IsSet() {
		if table, rows, sent = c.byKey(table, rows, sent); table == nil {
			return nil
		}
		out.keyField = schema.FieldID(sent[0])
	}
	out.fields = sent
	program := delta.Prepare(declaration.ID(), delta.Output{Table: table, Rows: rows})
	c.problems = append(c.problems, c.mapped.UnmappedWarnings(program.Inputs(), c.At)...)
	compiled := &step.Compiled{Operator: program, Delivery: c.delivery(out)}
	if project.HasFaults(c.problems) {
		return nil
	}
	for _, consent := range c.consent {
		compiled.Consent = append(compiled.Consent, consent.Name)
	}
	return compiled
}

func (c *compiler) delivery(out outlet) step.Delivery {
	switch {
	case c.To.Postgres != "":
		return &tablePublisher{out}
	case c.To.Files == "":
		return &eventSender{outlet: out, audience: true, backfill: true}
	}
	p := c.mapped.Project
	folder, err := openFolder(p, c.To.Files)
	c.failed(c.To.Place("files"), err)
	for _, stream := range p.Streams {
		if file := c.To.Files + "/" + c.Name + "-00000001-full." + c.To.Format; stream.Files.IsSet() && ingest.WouldLoad(p, stream.Files.Value, file) {
			c.faultf(c.To.Place("files"), "the stream %s would load these files as its own, by files: %s; write them to another folder", stream.Name, stream.Files.Value)
		}
	}
	return &filePublisher{outlet: out, folder: folder, outside: !isWithin(p.Dir, folder)}
}

func (c *compiler) start() bool {
	segment, err := c.mapped.TableIn(schema.ParseName(c.Segment.Value), schema.Segment)
	if c.failed(c.Segment.At, err) {
		return false
	}
	if segment.Name.Layer != schema.Segment {
		c.faultf(c.Segment.At, "%s is not a segment; define one under segments:, and name that", segment.Name)
		return false
	}
	id, _ := segment.Field(model.ID)
	if c.of, err = c.mapped.Table(model.Name(id.References)); c.failed(c.Segment.At, err) {
		return false
	}
	c.segment, c.joined = plan.NewScan(segment), map[string]plan.Node{}
	c.rows = c.segment
	return true
}

// resolve finds Field or Object.Field, and joins its object to the members. The column is nil after a fault.
func (c *compiler) resolve(written project.Text) (object string, _ *plan.Column) {
	table, field := c.of, written.Value
	if dot := strings.LastIndex(field, "."); dot >= 0 && c.of.Index(field) < 0 {
		var err error
		if table, err = c.mapped.Table(schema.ParseName(field[:dot])); c.failed(written.At, err) {
			return "", nil
		}
		field = field[dot+1:]
	} else if c.point != nil && c.of.Index(field) < 0 && c.point.Index(field) >= 0 {
		table = c.point
	}
	object = table.Name.Object
	// The segment holds the key, and a waterfall's tier.
	if own := plan.Find(c.segment, field); own != nil && !schema.IsSystemName(field) &&
		(table == c.segment.Table || table == c.of && (table.Index(field) < 0 || slices.Contains(c.key(), own) && schema.SameField(c.of.Key[0], model.ID))) {
		return object, own
	}
	if table.Index(field) < 0 {
		c.faultf(written.At, "%s has no field %s%s; write another object's field as Object.Field", object, field, schema.DidYouMean(field, table.VisibleNames()))
		return "", nil
	}
	if table.Name.Layer == schema.Insight {
		return object, c.joinMeasure(written.At, table, field)
	}
	if c.joined[table.Name.ID()] == nil && !c.join(written.At, table) {
		return "", nil
	}
	return object, plan.Find(c.joined[table.Name.ID()], field)
}

// join adds the one row of an object that each member has, if any.
func (c *compiler) join(at project.Position, table *schema.Table) bool {
	scan := plan.NewScan(table)
	related := model.Related{Rows: scan}
	if table == c.of {
		related.Member = model.KeyColumns(scan)
	} else {
		route, err := c.mapped.Route(c.of, table, nil)
		switch {
		case c.failed(at, err):
			return false
		case kindOf(table) != nil:
			c.joinPoint(usedPoint{scan: scan, route: route}, !route.IsSingle())
			return true
		case route.IsSingle():
			related = route.Reach(scan)
		default:
			c.faultf(at, "one %s can have several rows of %s, and an activation sends one row; sum them up in an insight, and send its measure", c.of.Name.Object, table.Name.Object)
			return false
		}
	}
	c.rows, c.joined[table.Name.ID()] = related.Join(plan.Left, c.rows, c.key()), scan
	return true
}

func (c *compiler) joinMeasure(at project.Position, table *schema.Table, field string) (column *plan.Column) {
	route, err := c.mapped.Route(c.of, table, nil)
	if c.failed(at, err) {
		return nil
	}
	related, value, err := insight.Value(route, field)
	if c.failed(at, err) {
		return nil
	}
	stored, _ := table.Field(field)
	c.rows, column = plan.Extend(related.Join(plan.Left, c.rows, c.key()), stored.Name, value)
	return column
}
