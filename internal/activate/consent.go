package activate

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// noConsent is the setting that sends addresses whatever their owners have said.
const noConsent = "none"

func (c *compiler) ignoresConsent() bool {
	return c.ContactPoint != nil && strings.EqualFold(c.ContactPoint.Consent.Value, noConsent)
}

// purpose is what the contact point needs an opt-in for, if anything.
func (c *compiler) purpose() string {
	if c.ContactPoint == nil || c.ignoresConsent() {
		return ""
	}
	return c.ContactPoint.Consent.Value
}

func (c *compiler) consentPlace() project.Position {
	if c.purpose() != "" {
		return c.ContactPoint.Consent.At
	}
	return c.At
}

// consents reads the consent objects once, and only for an activation that has an address.
func (c *compiler) consents() []*schema.Table {
	if !c.consentRead {
		c.consentRead, c.consent = true, c.consentTables()
	}
	return c.consent
}

// permitted keeps the contact points whose address has not opted out and, if that is required, has opted in.
func (c *compiler) permitted(scan *plan.Scan, required bool) plan.Node {
	if len(c.consents()) == 0 {
		return scan
	}
	points := c.pointAddresses(scan)
	join := c.judge(points, scan.Table, required)
	if join == nil {
		return scan
	}
	if join.Kind = plan.Anti; required {
		join.Kind = plan.Semi
	}
	return plan.Select(join, scan.Cols...)
}

// optedOut adds to rows whether a column of email addresses or phone numbers holds one that has opted out.
// The mark is nil if none can have.
func (c *compiler) optedOut(rows plan.Node, column *plan.Column, kind string) (_ plan.Node, mark *plan.Column) {
	if !c.mapped.Has(model.Name(kind)) || len(c.consents()) == 0 {
		return rows, nil
	}
	points, err := c.mapped.Table(model.Name(kind))
	if c.failed(c.At, err) {
		return rows, nil
	}
	stem, detail := spell(kind, tidied(column))
	join := c.judge(withAddress(rows, stem, detail), points, false)
	if join == nil {
		return rows, nil
	}
	join.Kind, join.Mark = plan.Mark, plan.NewColumn("opted out", schema.Boolean)
	return join, join.Mark
}

// kindOfType is the contact point whose addresses a field of that type holds, if any.
func kindOfType(t schema.Type) string {
	return map[schema.Type]string{schema.Email: emailObject, schema.Phone: phoneObject}[t]
}

// screened blanks an address that has opted out, in a field of an object that is no contact point.
func (c *compiler) screened(column *plan.Column) plan.Expr {
	kind := kindOfType(column.T)
	if kind == "" || slices.ContainsFunc(c.points, func(p usedPoint) bool { return kindOf(p.scan.Table) != nil && slices.Contains(p.scan.Cols, column) }) {
		return column
	}
	var refused *plan.Column
	if c.rows, refused = c.optedOut(c.rows, column, kind); refused == nil {
		return column
	}
	return plan.If(refused, plan.Null(column.T), column)
}

// judge joins rows to the addresses that have opted out or, if an opt-in is required, to those that have only
// opted in. The join's kind is left to set. It is nil if no consent object reaches such contact points.
func (c *compiler) judge(subject addressed, points *schema.Table, required bool) *plan.Join {
	kind := kindOf(points)
	if kind != nil && c.mapped.Has(model.Name(kind.Name)) {
		// Consent refers to the records, which are also known while identity lags.
		var err error
		if points, err = c.mapped.Table(model.Name(kind.Name)); c.failed(c.At, err) {
			return nil
		}
	}
	said, about := c.saidOf(points, required)
	if said.rows == nil {
		return nil
	}
	if about.detail != nil {
		spellings := plan.Rename(plan.Distinct(subject.rows, subject.columns()...))
		stem, detail := spellings.Columns()[0], spellings.Columns()[1]
		mayBeOne, isOne := compareDetails(kind.Name, detail, about.detail)
		said.rows = &plan.Join{
			Kind: plan.Inner, Left: spellings, Right: said.rows, Keys: []plan.JoinKey{{Left: stem, Right: about.stem}},
			On: plan.If(said.yes, isOne, mayBeOne),
		}
		about.stem, about.detail = stem, detail
	}
	count := func(condition plan.Expr) plan.Measure {
		counted := plan.If(condition, plan.Int(1), plan.Null(schema.Integer))
		return plan.Measure{Col: plan.NewColumn("statements", schema.Integer), Func: "count", Args: []plan.Expr{counted}}
	}
	standing := c.standing(said, about.columns())
	verdicts := plan.Distinct(plan.Where(standing, plan.Not(said.yes)), about.columns()...)
	if required {
		noes, yeses := count(plan.Not(said.yes)), count(plan.Compare("=", said.scope, plan.Text(consentObject)))
		verdicts = plan.Where(&plan.Aggregate{Input: standing, Groups: about.columns(), Measures: []plan.Measure{noes, yeses}},
			plan.Compare("=", noes.Col, plan.Int(0)), plan.Compare(">", yeses.Col, plan.Int(0)))
	}
	join := &plan.Join{Left: subject.rows, Right: verdicts}
	for i, column := range subject.columns() {
		join.Keys = append(join.Keys, plan.JoinKey{Left: column, Right: about.columns()[i]})
	}
	return join
}

// saidOf gathers, by address, what was said of any contact point and the standing opt-outs of any owner.
// Its rows are nil if no consent object reaches the table.
func (c *compiler) saidOf(table *schema.Table, required bool) (said statements, about addressed) {
	var parts []plan.Node
	add := func(s statements, scan *plan.Scan, keys []plan.JoinKey) {
		points := c.pointAddresses(scan)
		joined := &plan.Join{Kind: plan.Inner, Left: s.rows, Right: points.rows, Keys: keys}
		if parts = append(parts, plan.Select(joined, slices.Concat(points.columns(), s.columns())...)); len(parts) == 1 {
			said, about = s, points
		}
	}
	for _, consent := range c.consents() {
		decisive := required && consent.Name.Object == consentObject
		if decisive || slices.Contains(c.pointObjects(consent), table.Name.Object) {
			records, scan := plan.NewScan(consent), plan.NewScan(table)
			add(c.read(records, decisive), scan, c.pointKeys(records, scan))
		}
		if c.mapped.Fills(consent, partyID) && c.mapped.Fills(table, partyID) {
			optOuts, owner := c.ownersOptOuts(consent)
			scan := plan.NewScan(table)
			add(optOuts, scan, c.ownerKeys(owner, scan, partyID))
		}
	}
	if len(parts) == 0 || project.HasFaults(c.problems) {
		return statements{}, about
	}
	// Stored, so that one address's statements are found by an index.
	all := plan.UnionAll(parts...)
	said.rows = plan.Distinct(all, all.Columns()...)
	return said, about
}

// pointObjects lists the objects whose rows a consent object's records may name.
func (c *compiler) pointObjects(consent *schema.Table) []string {
	if field := c.mapped.Object(consent.Name.Object).Field(consentPoint); field != nil && c.mapped.Fills(consent, consentPoint) {
		return field.Targets
	}
	return nil
}

func (c *compiler) pointKeys(records, points *plan.Scan) []plan.JoinKey {
	held, key, err := model.Matching(records.Table, consentPoint, points.Table)
	c.failed(c.consentPlace(), err)
	return model.JoinKeys(plan.FindAll(records, held), plan.FindAll(points, key))
}

// qualified is a field's column, and its qualifier's if it has one.
func qualified(scan *plan.Scan, field string) []*plan.Column {
	names := model.QualifiedField(scan.Table, field)
	if names.Qualifier == "" {
		return plan.FindAll(scan, []string{names.ID})
	}
	return plan.FindAll(scan, []string{names.ID, names.Qualifier})
}

func (c *compiler) ownerKeys(owner []*plan.Column, scan *plan.Scan, field string) []plan.JoinKey {
	other := qualified(scan, field)
	if !owner[0].T.SameStorage(other[0].T) {
		c.faultf(c.consentPlace(), "the %s of a consent is %s, but %s.%s is %s; give them one type", partyID, owner[0].T, scan.Table.Name.Object, field, other[0].T)
	}
	return model.JoinKeys(owner, other)
}

// ownersOptOuts yields the standing opt-outs that name a person and no contact point, or one that is not known.
// For a unified profile, one record's opt-out is that of all its records.
func (c *compiler) ownersOptOuts(consent *schema.Table) (s statements, owner []*plan.Column) {
	records := plan.NewScan(consent)
	s, owner = c.read(records, false), qualified(records, partyID)
	s.rows = plan.Where(s.rows, plan.NotNull(owner[0]))
	if c.mapped.Fills(consent, consentPoint) {
		s.rows = plan.Where(s.rows, plan.Or(plan.Not(s.yes), plan.IsNull(plan.Find(records, consentPoint))))
		for _, name := range c.pointObjects(consent) {
			if !c.mapped.Has(model.Name(name)) {
				continue
			}
			if table, err := c.mapped.Table(model.Name(name)); !c.failed(c.consentPlace(), err) {
				points := plan.NewScan(table)
				s.rows = &plan.Join{Kind: plan.Anti, Left: s.rows, Right: points, Keys: c.pointKeys(records, points)}
			}
		}
	}
	s.rows = plan.Distinct(s.rows, slices.Concat(owner, s.columns())...)
	s.rows = plan.Where(c.standing(s, owner), plan.Not(s.yes))
	link, err := c.mapped.Link(c.of)
	if c.failed(c.At, err) || link == nil {
		return s, owner
	}
	own, others := plan.NewScan(link), plan.NewScan(link)
	linked := &plan.Join{Kind: plan.Inner, Left: s.rows, Right: own, Keys: c.ownerKeys(owner, own, model.SourceRecordID)}
	linked = &plan.Join{Kind: plan.Inner, Left: linked, Right: others, Keys: model.JoinKeys(qualified(own, model.UnifiedRecordID), qualified(others, model.UnifiedRecordID))}
	s.rows = plan.UnionAll(
		plan.Select(s.rows, slices.Concat(owner, s.columns())...),
		plan.Select(linked, slices.Concat(qualified(others, model.SourceRecordID)[:len(owner)], s.columns())...),
	)
	return s, owner
}
