package activate

import (
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/schema"
)

// The standard objects and fields that hold consent.
const (
	consentObject = "ContactPointConsent"
	consentPoint  = "ContactPointId"
	consentStatus = "ConsentStatusId"
	consentUse    = "DataUsePurposeId"
	consentFrom   = "EffectiveFromDate"
	consentUntil  = "EffectiveToDate"
	partyID       = "PartyId"
)

var (
	consentObjects = []string{consentObject, "PartyConsent", "EngagementChannelTypeConsent", "CommunicationSubscriptionConsent"}
	// consentTopics are the fields, beside the purpose, that say what a record is about.
	consentTopics = []string{"EngagementChannelTypeId", "CommunicationSubscriptionId"}
)

// statements is rows that each say yes or no.
type statements struct {
	rows plan.Node
	// An opt-in lifts an opt-out only within one scope: its object, and its channel or subscription.
	scope *plan.Column
	// purpose is empty for a record that names none.
	purpose, yes *plan.Column
	// at and then modified put statements in order.
	at, modified *plan.Column
}

func (s statements) columns() []*plan.Column {
	return []*plan.Column{s.scope, s.purpose, s.yes, s.at, s.modified}
}

// read yields the records of a consent object that count now. If decisive, they are what gives consent to the
// activation's purpose, so that an opt-in which has ended or a blank status takes the place of an earlier opt-in.
func (c *compiler) read(scan *plan.Scan, decisive bool) (s statements) {
	status, purpose := c.textOf(scan, consentStatus), c.textOf(scan, consentUse)
	optsIn := plan.Compare("=", textCall("translate", status, plan.Text(" -_"), plan.Text("")), plan.Text("optin"))
	stated := plan.Compare("<>", status, plan.Text(""))
	from, modified := c.timeOf(scan, consentFrom), c.timeOf(scan, lastModified)
	at := plan.Coalesce(plan.Convert(from, schema.Datetime), plan.Convert(modified, schema.Datetime))
	early := plan.Or(versusNow(from, ">"), plan.And(plan.IsNull(from), versusNow(modified, ">")))
	// A date is the last day on which a record holds, and a datetime the moment at which it ends.
	until := c.timeOf(scan, consentUntil)
	ended := versusNow(until, map[schema.Kind]string{schema.KindDate: "<", schema.KindDatetime: "<="}[until.Type().Kind])

	counts, forPurpose := plan.And(stated, plan.Not(ended)), plan.Compare("=", purpose, tidied(plan.Text(c.purpose())))
	if decisive {
		counts = plan.Or(counts, plan.And(stated, plan.Not(optsIn)), plan.And(forPurpose, plan.Or(stated, plan.NotNull(at))))
	}
	if c.purpose() != "" {
		counts = plan.And(counts, plan.Or(forPurpose, plan.Compare("=", purpose, plan.Text(""))))
	}
	s.rows = plan.Where(scan, counts, plan.Not(plan.And(optsIn, early)))
	s.rows, s.yes = plan.Extend(s.rows, "opts in", plan.And(optsIn, plan.Not(ended)))

	var scope plan.Expr = plan.Text(scan.Table.Name.Object)
	for _, topic := range consentTopics {
		if c.mapped.Fills(scan.Table, topic) {
			scope = textCall("concat_ws", plan.Text(" "), scope, c.textOf(scan, topic))
		}
	}
	// Where the order cannot be told, the opt-out is the later.
	orLast := func(moment plan.Expr) plan.Expr {
		last := &plan.Literal{Value: schema.InstantOf(time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)), T: schema.Datetime}
		return plan.Coalesce(plan.Convert(moment, schema.Datetime), plan.If(s.yes, plan.Null(schema.Datetime), last))
	}
	s.rows, s.scope = plan.Extend(s.rows, "consent scope", scope)
	s.rows, s.purpose = plan.Extend(s.rows, "consent purpose", purpose)
	s.rows, s.at = plan.Extend(s.rows, "consent at", orLast(at))
	s.rows, s.modified = plan.Extend(s.rows, "consent modified", orLast(modified))
	return s
}

// standing keeps, for each subject, the statements that no later one has replaced.
func (c *compiler) standing(s statements, subject []*plan.Column) plan.Node {
	latest := slices.Concat([]plan.SortKey{{Col: s.at, Descending: true}, {Col: s.modified, Descending: true}}, plan.Ascending(s.yes))
	rows := firstOf(s.rows, slices.Concat(subject, []*plan.Column{s.scope, s.purpose}), latest)
	if c.purpose() == "" {
		return rows
	}
	// An opt-out with no purpose covers this one until a later opt-in names it. An opt-in with none gives nothing.
	rows = plan.Where(rows, plan.Or(plan.Not(s.yes), plan.Compare("<>", s.purpose, plan.Text(""))))
	return firstOf(rows, slices.Concat(subject, []*plan.Column{s.scope}), latest)
}

// textOf is a field as tidied text, which is empty if it has no value.
func (c *compiler) textOf(scan *plan.Scan, field string) plan.Expr {
	if !c.mapped.Fills(scan.Table, field) {
		return plan.Text("")
	}
	return plan.Coalesce(tidied(plan.Convert(plan.Find(scan, field), schema.Text)), plan.Text(""))
}

func (c *compiler) timeOf(scan *plan.Scan, field string) plan.Expr {
	if !c.mapped.Fills(scan.Table, field) {
		return plan.Null(schema.Datetime)
	}
	return plan.Find(scan, field)
}

// versusNow compares a time with the clock. It is false for a null, and reads no clock for a field that is not mapped.
func versusNow(moment plan.Expr, operator string) plan.Expr {
	if _, mapped := moment.(*plan.Column); !mapped {
		return plan.Bool(false)
	}
	return plan.IsTrue(plan.Compare(operator, moment, &plan.Clock{T: moment.Type()}))
}

// consentTables finds the consent objects that something writes. It is nil under consent: none, and after a fault.
func (c *compiler) consentTables() (tables []*schema.Table) {
	if c.ignoresConsent() {
		return nil
	}
	for _, name := range consentObjects {
		if !c.mapped.Has(model.Name(name)) && (name != consentObject || c.purpose() == "") {
			continue
		}
		table, err := c.mapped.Table(model.Name(name))
		if c.failed(c.consentPlace(), err) || !c.readable(table) {
			return nil
		}
		tables = append(tables, table)
	}
	return tables
}

// readable reports a consent object whose opt-outs would go unseen.
func (c *compiler) readable(table *schema.Table) bool {
	name, fills := table.Name.Object, func(field string) bool { return c.mapped.Fills(table, field) }
	status, _ := table.Field(consentStatus)
	untimed := slices.IndexFunc(table.Fields, func(field schema.Field) bool {
		isDate := func(name string) bool { return schema.SameField(name, field.Name) }
		return slices.ContainsFunc([]string{consentFrom, consentUntil, lastModified}, isDate) && fills(field.Name) && !field.Type.IsTime()
	})
	switch at := c.consentPlace(); {
	case name == consentObject && c.purpose() != "" && (!fills(consentPoint) || !fills(consentStatus) || !fills(consentUse)):
		c.faultf(at, "consent is read from %s, %s and %s of %s; map all three", consentPoint, consentStatus, consentUse, name)
	case !fills(consentStatus) || status.Type.Kind != schema.KindText:
		c.faultf(at, "%s does not say who has opted out; map its %s from text such as OptIn and OptOut, or set consent: none", name, consentStatus)
	case !fills(consentPoint) && !fills(partyID):
		c.faultf(at, "%s does not say whose consent it holds; map its %s, or set consent: none", name, subjectsOf(c.mapped.Object(name)))
	case untimed >= 0:
		c.faultf(at, "%s.%s is %s, so consent cannot be put in order; make it a datetime", name, table.Fields[untimed].Name, table.Fields[untimed].Type)
	default:
		return true
	}
	return false
}

func subjectsOf(object *model.Object) string {
	if object.Field(consentPoint) == nil {
		return partyID
	}
	return consentPoint + " or " + partyID
}
