package activate

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/model"
	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// The standard object and fields that decide which address is used.
const (
	consentObject = "ContactPointConsent"
	consentPoint  = "ContactPointId"
	consentStatus = "ConsentStatusId"
	consentUse    = "DataUsePurposeId"
	consentFrom   = "EffectiveFromDate"
	consentUntil  = "EffectiveToDate"
	isActive      = "IsActive"
	isPrimary     = "PrimaryFlag"
	lastModified  = "LastModifiedDate"
)

// optIns are the statuses, in lower case, that give consent.
var optIns = []string{"optin", "opt in", "opt-in", "opt_in"}

// joinContactPoint keeps the members that have a usable address, each with the best one.
func (c *compiler) joinContactPoint() bool {
	name := c.ContactPoint.Object
	table, err := c.mapped.Table(schema.ParseName(name.Value))
	if c.failed(name.At, err) {
		return false
	}
	route, err := c.mapped.Route(c.of, table, nil)
	if c.failed(name.At, err) {
		return false
	}
	scan := plan.NewScan(table)
	usable := c.addresses(route, scan)
	if c.ContactPoint.Consent.IsSet() {
		var ok bool
		if usable, ok = c.consented(usable, scan, true); !ok {
			return false
		}
	}
	c.point = table
	c.rows, c.joined[table.Name.ID()] = c.bestAddress(usable, scan).Join(plan.Inner, c.rows, c.key()), scan
	return true
}

// addressFields lists the fields that may hold a contact point's address. It is nil for any other object.
func (c *compiler) addressFields(table *schema.Table) []string {
	for _, object := range model.Standard() {
		name := table.Name.Object
		if len(object.Address) > 0 && (name == object.Name || strings.HasPrefix(name, "Unified") && strings.Contains(name, object.Name)) {
			return object.Address
		}
	}
	return nil
}

// filled is the column of a field that holds values of a kind, or nil.
func (c *compiler) filled(scan *plan.Scan, field string, kind schema.Kind) *plan.Column {
	if column := plan.Find(scan, field); c.mapped.Fills(scan.Table, field) && column.T.Kind == kind {
		return column
	}
	return nil
}

func textCall(name string, args ...plan.Expr) plan.Expr {
	return &plan.Call{Func: name, Args: args, T: schema.Text}
}

func folded(text plan.Expr) plan.Expr { return textCall("lower", textCall("trim", text)) }

// canonical is the same for the spellings of one member's folded address: a phone number with or without its
// country's prefix, and a Gmail address with or without dots.
func canonical(address plan.Expr, table *schema.Table) plan.Expr {
	if strings.Contains(table.Name.Object, "ContactPointPhone") {
		const ownDigits = 8
		return textCall("right", textCall("regexp_replace", address, plan.Text(`\D`), plan.Text(""), plan.Text("g")), plan.Int(ownDigits))
	}
	isGmail := &plan.Call{Func: "ends_with", Args: []plan.Expr{address, plan.Text("@gmail.com")}, T: schema.Boolean}
	return plan.If(isGmail, textCall("replace", address, plan.Text("."), plan.Text("")), address)
}

// address is the first of a contact point's address fields that is not blank, whatever its case.
// It is nil for a custom object, whose rows all count as addresses.
func (c *compiler) address(scan *plan.Scan) plan.Expr {
	fields := c.addressFields(scan.Table)
	if fields == nil {
		return nil
	}
	first := &plan.Case{Else: plan.Null(schema.Text), T: schema.Text}
	for _, field := range fields {
		if column := c.filled(scan, field, schema.KindText); column != nil {
			first.Whens = append(first.Whens, plan.When{Condition: plan.Compare("<>", folded(column), plan.Text("")), Result: folded(column)})
		}
	}
	if len(first.Whens) == 0 {
		return nil
	}
	return first
}

// addresses pairs members with their contact points that are not blank.
func (c *compiler) addresses(route *model.Route, scan *plan.Scan) model.Related {
	if address := c.address(scan); address != nil {
		return route.Reach(plan.Where(scan, plan.NotNull(address)))
	}
	return route.Reach(scan)
}

// consented keeps, of each member's contact points, those whose address was last opted in; or, unless an opt-in is
// required, all that were not last opted out. A member may hold one address in several records, and then the latest
// consent on any of them decides for all. On equal dates, no wins.
func (c *compiler) consented(points model.Related, scan *plan.Scan, required bool) (_ model.Related, ok bool) {
	purpose := c.ContactPoint.Consent
	table, err := c.mapped.Table(model.Name(consentObject))
	if c.failed(purpose.At, err) {
		return points, false
	}
	consents := plan.NewScan(table)
	status, use := c.filled(consents, consentStatus, schema.KindText), c.filled(consents, consentUse, schema.KindText)
	if status == nil || use == nil || !c.mapped.Fills(table, consentPoint) {
		c.faultf(purpose.At, "consent is read from %s, %s and %s of %s; map all three", consentPoint, consentStatus, consentUse, consentObject)
		return points, false
	}
	held, key, err := model.Matching(table, consentPoint, scan.Table)
	if c.failed(purpose.At, err) {
		return points, false
	}
	same := plan.FindAll(scan, key)
	if address := c.address(scan); address != nil {
		same = make([]*plan.Column, 1)
		points.Rows, same[0] = plan.Extend(points.Rows, "address", canonical(address, scan.Table))
	}
	same = slices.Concat(points.Member, same)
	var rows plan.Node = &plan.Join{
		Kind: plan.Inner, Left: points.Rows, Right: plan.Where(consents, plan.Compare("=", use, plan.Text(purpose.Value))),
		Keys: model.JoinKeys(plan.FindAll(scan, key), plan.FindAll(consents, held)),
	}
	var saysYes plan.Expr
	for _, spelling := range optIns {
		saysYes = plan.Or(saysYes, plan.Compare("=", folded(status), plan.Text(spelling)))
	}
	rows, optIn := plan.Extend(rows, "opts in", plan.IsTrue(saysYes))
	order := append(c.newestFirst(consents, consentFrom, lastModified), plan.Ascending(optIn)...)
	latest := firstOf(rows, same, append(order, byKey(consents)...))
	keep := func(kind plan.JoinKind, decided plan.Node) model.Related {
		addresses := plan.Rename(plan.Select(decided, same...))
		return model.Related{Rows: plan.JoinOn(kind, points.Rows, addresses, same, addresses.Columns()), Member: points.Member}
	}
	if !required {
		return keep(plan.Anti, plan.Where(latest, plan.Not(optIn))), true
	}
	latest = plan.Where(latest, optIn)
	if until := plan.Find(consents, consentUntil); c.mapped.Fills(table, consentUntil) && until.T.IsTime() {
		// A date is the last day on which the consent holds, and a datetime the moment at which it ends.
		ended := map[schema.Kind]string{schema.KindDate: "<", schema.KindDatetime: "<="}[until.T.Kind]
		latest = plan.Where(latest, plan.Not(plan.IsTrue(plan.Compare(ended, until, &plan.Clock{T: until.T}))))
	}
	return keep(plan.Semi, latest), true
}

// bestAddress keeps one active contact point for each member: the primary one, else the newest, else the lowest key.
func (c *compiler) bestAddress(points model.Related, scan *plan.Scan) model.Related {
	var order []plan.SortKey
	if active := c.filled(scan, isActive, schema.KindBoolean); active != nil {
		points.Rows = plan.Where(points.Rows, plan.Coalesce(active, plan.Bool(true)))
	}
	if primary := c.filled(scan, isPrimary, schema.KindBoolean); primary != nil {
		points.Rows, primary = plan.Extend(points.Rows, "is primary", plan.IsTrue(primary))
		order = append(order, plan.SortKey{Col: primary, Descending: true})
	}
	points.Rows = firstOf(points.Rows, points.Member, slices.Concat(order, c.newestFirst(scan, lastModified), byKey(scan)))
	return points
}

func (c *compiler) newestFirst(scan *plan.Scan, fields ...string) (order []plan.SortKey) {
	for _, field := range fields {
		if c.mapped.Fills(scan.Table, field) {
			order = append(order, plan.SortKey{Col: plan.Find(scan, field), Descending: true})
		}
	}
	return order
}

func byKey(scan *plan.Scan) []plan.SortKey {
	return plan.Ascending(plan.FindAll(scan, scan.Table.Key)...)
}

// firstOf keeps the first row of each partition.
func firstOf(rows plan.Node, partition []*plan.Column, order []plan.SortKey) plan.Node {
	place := plan.NewColumn("place", schema.Integer)
	function := plan.WindowFunc{Measure: plan.Measure{Col: place, Func: "row_number"}, Order: order}
	return plan.Where(&plan.Window{Input: rows, Partition: partition, Funcs: []plan.WindowFunc{function}}, plan.Compare("=", place, plan.Int(1)))
}
