package kit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// criteria translates one segment's. It keeps the first thing that it cannot, since a segment that lacked a criterion would have other members.
type criteria struct {
	*translation
	payload
	of     string
	nested []string
	result Definition
	err    error
}

func (c *criteria) failf(format string, args ...any) {
	c.err = cmp.Or(c.err, fmt.Errorf(format, args...))
}

func segmentName(p payload) string {
	return export.Nameable(cmp.Or(p.Get("developerName", "apiName").Text(), p.Get("displayName").Text(), p.name))
}

// segmentsOf also leaves out a segment that holds one which is left out.
func (t *translation) segmentsOf() (all []Definition) {
	var kept []*criteria
	var missing []string
	for _, p := range t.segments {
		c := &criteria{translation: t, payload: t.unprefixed(p), of: objectName(t.Unprefixed(p.Get("segmentOnApiName").Text()))}
		if c.translate(); c.err != nil {
			t.faultf(p.part, "segment %s is left out: %v", segmentName(p), c.err)
		} else {
			kept = append(kept, c)
		}
		if c.err != nil || c.result.Name != segmentName(p) {
			missing = append(missing, segmentName(p))
		}
	}
	for i := 0; i < len(missing); i++ {
		kept = slices.DeleteFunc(kept, func(c *criteria) bool {
			holds := slices.Contains(c.nested, missing[i]) && !t.hasSegment(missing[i])
			if holds {
				missing = append(missing, segmentName(c.payload))
				t.faultf(c.part, "segment %s is left out: it holds the segment %s; write that one, and import again", segmentName(c.payload), missing[i])
			}
			return holds
		})
	}
	for _, c := range kept {
		all = append(all, c.result)
	}
	return all
}

func (t *translation) hasSegment(name string) bool {
	return slices.ContainsFunc(t.Project.Segments, func(s *project.Segment) bool { return strings.EqualFold(s.Name, name) })
}

func (c *criteria) translate() {
	name := segmentName(c.payload)
	settings := project.Map{project.Given("description", c.Get("description").Text()), project.Given("of", c.of)}
	models, include := c.Get("includeDbt").Get("models"), decoded(c.Get("includeCriteria"))
	switch models, kind := cmp.Or(models.Get("models"), models).Items(), c.Get("segmentType", "type"); {
	case len(models) == 1:
		settings, include = append(settings, project.Given("sql", unescaped(models[0].Get("sql").Text()))), nil
	case include.Get("type").Enum() == "waterfall":
		var names []string
		for _, nested := range include.Get("segments").Items() {
			names = append(names, c.nestedName(nested))
		}
		settings, include = append(settings, project.Item{Key: "waterfall", Value: names}), nil
	case kind.Enum() != "" && !strings.HasSuffix(kind.Enum(), "ui"):
		c.failf("it is of the kind %s", kind.Text())
	}
	for i, tree := range []*export.Value{include, decoded(c.Get("excludeCriteria"))} {
		switch side := []string{"include", "exclude"}[i]; {
		case isEmpty(tree):
		case tree.Kind() == export.Object:
			settings = append(settings, project.Item{Key: side, Value: c.criterion(tree)})
		default:
			c.failf("its %sCriteria are not JSON", side)
		}
	}
	if !isEmpty(c.Get("groupSortLimitFilterCriteria")) && c.err == nil && !c.hasSegment(name) {
		c.faultf(c.part, "segment %s has group, rank and limit rules, whose format Salesforce does not publish. Its criteria alone are the segment %[1]s%[2]s; "+
			"define %[1]s with include: {segment: %[1]s%[2]s} and rank:", name, unranked)
		name += unranked
	}
	c.result = Definition{"segments", name, settings, strings.TrimSuffix("of "+c.of, "of "), ""}
}

// unranked ends the name of a segment that lacks its ranking, so that nothing takes it for the whole.
const unranked = "_unranked"

// nestedName finds a segment by its name, or by its id among the others.
func (c *criteria) nestedName(v *export.Value) string {
	const shortID = 15
	id, name := v.Get("segmentId").Text(), export.Nameable(v.Get("subject").Get("segmentDevName").Text())
	for _, other := range c.segments {
		isMeant := func(key string) bool {
			return len(id) >= shortID && strings.HasPrefix(other.Get(key).Text(), id[:shortID])
		}
		if name == "" && (segmentName(other) == id || isMeant("marketSegmentId") || isMeant("marketSegmentDefinitionId")) {
			name = segmentName(other)
		}
	}
	if name == "" && c.hasSegment(id) {
		name = id
	}
	if name == "" {
		c.failf("it holds the segment with the id %s, whose name nothing here gives; import them together, or write it with `segment: NAME`", id)
	}
	if v.Get("subject").Get("nestedPublishBehavior").Enum() == "uselastpublishedmembership" {
		c.warnf(c.part, "segment %s: it sees the present members of %s, and not those that were last published", segmentName(c.payload), name)
	}
	c.nested = append(c.nested, name)
	return name
}

func (c *criteria) criterion(v *export.Value) project.Map {
	switch v.Get("type").Enum() {
	case "logicalcomparison":
		var parts []project.Map
		for _, filter := range v.Get("filters").Items() {
			parts = append(parts, c.criterion(filter))
		}
		return project.Map{{Key: map[string]string{" AND ": "all", " OR ": "any"}[c.joiner(v)], Value: parts}}
	case "calculatedinsight":
		where := c.condition(v.Get("comparison"), "")
		if filter := v.Get("filter"); filter != nil {
			where = both(where, c.condition(filter, ""))
		}
		return project.Map{project.Given("insight", objectOf(v.Get("subject"))), project.Given("where", where)}
	case "numberaggregation":
		return c.container(v)
	case "nestedsegment":
		return project.Map{project.Given("segment", c.nestedName(v))}
	}
	if object := objectOf(v.Get("subject")); !strings.EqualFold(object, c.of) {
		where := c.recent(object, c.comparison(v, fieldOf(v.Get("subject"))))
		return project.Map{project.Given("related", object), project.OneOrList("via", c.references(v)), project.Given("where", where)}
	}
	return project.Map{project.Given("where", c.condition(v, ""))}
}

func (c *criteria) container(v *export.Value) project.Map {
	object, comparison := objectName(v.Get("containerObjectApiName").Text()), v.Get("comparison")
	function := map[string]string{"count": "COUNT", "sum": "SUM", "avg": "AVG", "average": "AVG", "min": "MIN", "max": "MAX"}[v.Get("aggregateFunction").Enum()]
	if function == "" || v.Get("hierarchySelected").Bool() || v.Get("innerAggregationEnabled").Bool() {
		c.failf("a container of %s has a hierarchy, an inner aggregation or the function %s", object, v.Get("aggregateFunction").Text())
	}
	var where string
	if filter := v.Get("filter"); filter != nil {
		where = c.condition(filter, object)
	}
	return project.Map{project.Given("related", object), project.OneOrList("via", c.references(v)), project.Given("where", c.recent(object, where)),
		project.Given("having", c.comparison(comparison, function+"("+fieldOf(comparison.Get("subject"))+")"))}
}

var period = regexp.MustCompile(`^P(\d+)([DMY])$`)

// recent narrows a condition on engagement to the segment's lookback period.
func (c *criteria) recent(object, where string) string {
	o, lookback := c.object(object), period.FindStringSubmatch(c.Get("lookbackPeriod").Text())
	if o.eventTime == "" {
		return where
	}
	if lookback == nil {
		c.warnf(c.part, "segment %s: the file gives no lookback period, so it sees %s of any age", segmentName(c.payload), object)
		return where
	}
	unit := map[string]string{"D": "DAY", "M": "MONTH", "Y": "YEAR"}[lookback[2]]
	return both(where, fmt.Sprintf("%s >= CURRENT_DATE - INTERVAL %s %s", quoted(o.eventTime), lookback[1], unit))
}

func both(first, second string) string {
	if first == "" {
		return second
	}
	return "(" + first + ") AND (" + second + ")"
}

func objectOf(ref *export.Value) string { return objectName(ref.Get("objectApiName").Text()) }

func fieldOf(ref *export.Value) string {
	return quoted(schema.PlainField(ref.Get("fieldApiName").Text()))
}

// hops gives a path's pairs of fields.
func hops(v *export.Value) (pairs [][2]*export.Value) {
	for _, hop := range v.Get("joinPath", "path").Items() {
		if ends := hop.Items(); len(ends) == 2 {
			pairs = append(pairs, [2]*export.Value{ends[0], ends[1]})
		}
	}
	return pairs
}

// references names those on a path, and declares any that the model lacks. Tarn passes through identity's links by itself.
func (c *criteria) references(v *export.Value) (names []string) {
	for _, hop := range hops(v) {
		if strings.Contains(objectOf(hop[0])+objectOf(hop[1]), "IdentityLink") || strings.HasPrefix(objectOf(hop[0]), "Unified") {
			continue
		}
		name, err := c.reference(objectOf(hop[0]), hop[0].Get("fieldApiName").Text(), objectOf(hop[1]), hop[1].Get("fieldApiName").Text())
		if err != nil {
			c.failf("it joins %s to %s, and %v; write it by hand, in SQL", objectOf(hop[0]), objectOf(hop[1]), err)
		}
		names = append(names, name)
	}
	return names
}

func (c *criteria) joiner(v *export.Value) string {
	operator := v.Get("operator").Enum()
	if operator != "and" && operator != "or" {
		c.failf("it joins filters by %q", operator)
	}
	return " " + strings.ToUpper(operator) + " "
}

// condition is SQL over a container's row. Filters that leave the container by one path apply to one row there.
func (c *criteria) condition(v *export.Value, container string) string {
	filters, joiner := []*export.Value{v}, ""
	if v.Get("type").Enum() == "logicalcomparison" {
		filters, joiner = v.Get("filters").Items(), c.joiner(v)
	}
	var parts, paths []string
	elsewhere := map[string][]string{}
	for _, filter := range filters {
		subject := filter.Get("subject")
		switch {
		case filter.Get("type").Enum() == "logicalcomparison":
			parts = append(parts, "("+c.condition(filter, container)+")")
		case container == "" || strings.EqualFold(objectOf(subject), container):
			parts = append(parts, c.comparison(filter, fieldOf(subject)))
		default:
			path, last := c.subquery(filter)
			if elsewhere[path] == nil {
				paths = append(paths, path)
			}
			elsewhere[path] = append(elsewhere[path], c.comparison(filter, last+"."+fieldOf(subject)))
		}
	}
	for _, path := range paths {
		parts = append(parts, path+" WHERE "+strings.Join(elsewhere[path], joiner)+")")
	}
	return cmp.Or(strings.Join(parts, joiner), "TRUE")
}

// subquery gives the start of one that follows a filter's path, and the alias of the object at its end.
func (c *criteria) subquery(filter *export.Value) (start, last string) {
	for i, hop := range hops(filter) {
		alias, object := fmt.Sprint("t", i+1), "model."+quoted(objectOf(hop[1]))
		if i == 0 {
			start = fmt.Sprintf("%s IN (SELECT %s.%s FROM %s %[2]s", fieldOf(hop[0]), alias, fieldOf(hop[1]), object)
		} else {
			start += fmt.Sprintf(" JOIN %s %s ON %[2]s.%s = %s.%s", object, alias, fieldOf(hop[1]), last, fieldOf(hop[0]))
		}
		last = alias
	}
	if start == "" {
		c.failf("a filter on %s has no path", objectOf(filter.Get("subject")))
	}
	return start, last
}
