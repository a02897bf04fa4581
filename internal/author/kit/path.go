package kit

import (
	"fmt"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/schema"
)

// end is one side of a join.
type end struct {
	layer         schema.Layer
	object, field string
}

// hop is one join of a criterion's path, which leads from near to far.
type hop struct{ near, far end }

func (c *criteria) endOf(ref *export.Value) end {
	object := ref.Get("objectApiName").Text()
	return end{layerOf(object), objectName(object), c.fieldOf(object, ref.Get("fieldApiName").Text())}
}

func (c *criteria) hops(v *export.Value) (path []hop) {
	for _, pair := range v.Get("joinPath", "path").Items() {
		if ends := pair.Items(); len(ends) == 2 {
			path = append(path, hop{c.endOf(ends[0]), c.endOf(ends[1])})
		}
	}
	return path
}

// record gives, for a link's SourceRecordId, the key that it holds.
func (e end) record() end {
	if link := identityLink.FindStringSubmatch(e.object); link != nil && strings.EqualFold(e.field, model.SourceRecordID) {
		return end{e.layer, link[1], model.ID}
	}
	return e
}

func (e end) isUnified() bool { return strings.HasPrefix(e.object, "Unified") }

// isIdentitys holds for a join among what a ruleset writes, or from there to the records, which Tarn passes by itself.
func (h hop) isIdentitys() bool {
	isLink := func(e end) bool { return identityLink.MatchString(e.object) }
	isWritten := func(e end) bool { return isLink(e) || e.isUnified() }
	ofContactPoints := strings.HasPrefix(h.near.object, "UnifiedLink") // Tarn has no such link, and needs none
	return ofContactPoints || isWritten(h.near) && isWritten(h.far) || isLink(h.near) != isLink(h.far) && h.near.record() == h.far.record()
}

// referenceOf names the reference that a hop follows, and declares it if the model lacks it. It is empty if the hop is none.
func (c *criteria) referenceOf(h hop) string {
	near, far := h.near.record(), h.far.record()
	if near.isUnified() || far.isUnified() || identityLink.MatchString(near.object) || identityLink.MatchString(far.object) {
		return ""
	}
	name, _ := c.reference(near.object, near.field, far.object, far.field) // the error only says why there is none
	return name
}

// via names the references on a path. It is false if related: cannot follow the path, which then has to be written as joins.
func (c *criteria) via(path []hop) (names []string, ok bool) {
	for _, h := range path {
		switch {
		case h.far.layer == schema.Insight:
			names = append(names, h.far.field)
		case h.isIdentitys():
		case h.near.object == h.far.object && c.object(h.far.object).isKey(h.far.field): // related: leads from a parent to its children
			return nil, false
		default:
			name := c.referenceOf(h)
			if name == "" {
				return nil, false
			}
			names = append(names, name)
		}
	}
	return names, true
}

// sides gives the values that a hop equates: the two fields, and the qualifiers of a reference and its key.
func (c *criteria) sides(h hop, nearAlias, farAlias string) (near, far []string) {
	near, far = []string{nearAlias + quoted(h.near.field)}, []string{farAlias + quoted(h.far.field)}
	if h.isIdentitys() && h.near.record() == h.far.record() || !h.isIdentitys() && c.referenceOf(h) != "" {
		near, far = append(near, qualifierOf(nearAlias, h.near.field)), append(far, qualifierOf(farAlias, h.far.field))
	}
	return near, far
}

func qualifierOf(alias, field string) string {
	return "COALESCE(" + alias + quoted(schema.QualifierOf(field)) + ", '')"
}

func aliasAt(place int) string { return fmt.Sprintf("t%d.", place) }

// joins writes the hops that follow the object with the alias at a place.
func (c *criteria) joins(path []hop, place int) (text string) {
	for i, h := range path {
		near, far := c.sides(h, aliasAt(place+i), aliasAt(place+i+1))
		for j := range near {
			near[j] = far[j] + " = " + near[j]
		}
		text += fmt.Sprintf(" JOIN model.%s t%d ON %s", quoted(h.far.object), place+i+1, strings.Join(near, " AND "))
	}
	return text
}

// subquery gives the start of one that follows a path from the row at hand. The object at its end has the alias at len(path).
func (c *criteria) subquery(path []hop) string {
	near, far := c.sides(path[0], "", aliasAt(1))
	return fmt.Sprintf("%s IN (SELECT %s FROM model.%s t1%s", row(near), strings.Join(far, ", "), quoted(path[0].far.object), c.joins(path[1:], 1))
}

// aggregated is SQL that holds for a member whose rows at a path's end, filtered by where, satisfy having. Each row counts once.
func (c *criteria) aggregated(path []hop, where, having string) string {
	id := model.ID
	if o := c.object(c.of); len(o.key) == 1 {
		id = o.key[0]
	} else if o.known != nil {
		id = o.known.Key[0]
	}
	key := func(alias string) []string {
		if path[0].near.isUnified() {
			return []string{alias + quoted(id)}
		}
		return []string{alias + quoted(id), qualifierOf(alias, id)}
	}
	var selected, matched []string
	for i, part := range key(aliasAt(0)) {
		selected, matched = append(selected, fmt.Sprintf("%s AS member_%d", part, i)), append(matched, fmt.Sprintf("member_%d = %s", i, key("m.")[i]))
	}
	if where != "" {
		where = " WHERE " + where
	}
	of, members := "model."+quoted(c.of), strings.Join(key("m."), ", ")
	rows := fmt.Sprintf("SELECT DISTINCT %s, %s* FROM %s t0%s", strings.Join(selected, ", "), aliasAt(len(path)), of, c.joins(path, 0))
	return fmt.Sprintf("%s IN (SELECT %s FROM %s m LEFT JOIN (SELECT * FROM (%s) reached%s) r ON %s GROUP BY %[2]s HAVING %[7]s)",
		row(key("")), members, of, rows, where, strings.Join(matched, " AND "), having)
}

func row(values []string) string {
	if len(values) == 1 {
		return values[0]
	}
	return "(" + strings.Join(values, ", ") + ")"
}
