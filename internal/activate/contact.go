package activate

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/schema"
)

// The standard fields that decide which address is used.
const (
	isActive     = "IsActive"
	isPrimary    = "PrimaryFlag"
	lastModified = "LastModifiedDate"
)

// usedPoint is a contact point object that an activation takes an address from.
type usedPoint struct {
	scan  *plan.Scan
	route *model.Route // nil if the members are these contact points
	// needed is set when a member with no such address is left out, and optIn when the address needs one.
	needed, optIn bool
}

// reach pairs some rows of the object with their members.
func (p usedPoint) reach(rows plan.Node) model.Related {
	if p.route != nil {
		return p.route.Reach(rows)
	}
	return model.Related{Rows: rows, Member: plan.FindAll(rows, p.scan.Table.Key)}
}

// joinContactPoint keeps the members that have a usable address, each with the best one.
func (c *compiler) joinContactPoint() bool {
	if c.ContactPoint == nil {
		if kindOf(c.of) != nil && len(c.consents()) > 0 {
			c.joinPoint(usedPoint{scan: plan.NewScan(c.of), needed: true}, false)
		}
		return true
	}
	name := c.ContactPoint.Object
	table, err := c.mapped.Table(schema.ParseName(name.Value))
	if c.failed(name.At, err) {
		return false
	}
	point := usedPoint{scan: plan.NewScan(table), needed: true, optIn: c.purpose() != ""}
	if table != c.of || kindOf(table) == nil {
		if point.route, err = c.mapped.Route(c.of, table, nil); c.failed(name.At, err) {
			return false
		}
	}
	c.point = table
	c.joinPoint(point, true)
	return true
}

// joinPoint gives each member an address that consent permits. If it chooses, that is the best that is not blank.
func (c *compiler) joinPoint(point usedPoint, chooses bool) {
	rows := c.permitted(point.scan, point.optIn)
	if kind := kindOf(point.scan.Table); chooses && kind != nil {
		if address := c.firstFilled(point.scan, kind.Address...); len(plan.ColumnsOf(address)) > 0 {
			rows = plan.Where(rows, plan.NotNull(address))
		}
	}
	related, kind := point.reach(rows), plan.Left
	if chooses {
		related = c.bestAddress(related, point.scan)
	}
	if point.needed {
		kind = plan.Inner
	}
	c.rows, c.joined[point.scan.Table.Name.ID()] = related.Join(kind, c.rows, c.key()), point.scan
	c.points = append(c.points, point)
}

// filled is the column of a field that holds values of a kind, or nil.
func (c *compiler) filled(scan *plan.Scan, field string, kind schema.Kind) *plan.Column {
	if column := plan.Find(scan, field); c.mapped.Fills(scan.Table, field) && column.T.Kind == kind {
		return column
	}
	return nil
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
