package kit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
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

// restates holds if it is another segment with its lookback period, which a kit's copy has and an org's lacks.
func (p payload) restates(other payload) bool {
	same := func(key string) bool { return p.Get(key).Text() == other.Get(key).Text() }
	return p.Get("lookbackPeriod") != nil && other.Get("lookbackPeriod") == nil && segmentName(p) == segmentName(other) &&
		p.Get("includeCriteria").Text() != "" && same("includeCriteria") && same("excludeCriteria")
}

// segmentsOf also leaves out a segment that holds one which is left out.
func (t *translation) segmentsOf() []Definition {
	var kept []*criteria
	var missing []string
	for _, p := range t.segments {
		if slices.ContainsFunc(t.segments, func(other payload) bool { return other.restates(p) }) {
			continue
		}
		c := &criteria{translation: t, payload: t.renamedPayload(p), of: objectName(t.renamed(p.Get("segmentOnApiName").Text()))}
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
	return each(t, kept, func(c *criteria) *Definition { return &c.result })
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
		settings, include = append(settings, project.Given("sql", c.Respelled(unescaped(models[0].Get("sql").Text())))), nil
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
		case isEmpty(tree), isBlank(tree):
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

// filtersOf leaves out the groups that have nothing in them.
func filtersOf(group *export.Value) []*export.Value {
	return slices.DeleteFunc(slices.Clone(group.Get("filters").Items()), isBlank)
}

func isGroup(v *export.Value) bool { return v.Get("type").Enum() == "logicalcomparison" }

func isBlank(v *export.Value) bool { return isGroup(v) && len(filtersOf(v)) == 0 }

func (c *criteria) criterion(v *export.Value) project.Map {
	path, subject := c.hops(v), c.endOf(v.Get("subject"))
	switch v.Get("type").Enum() {
	case "logicalcomparison":
		var parts []project.Map
		for _, filter := range filtersOf(v) {
			parts = append(parts, c.criterion(filter))
		}
		return project.Map{{Key: map[string]string{" AND ": "all", " OR ": "any"}[c.joiner(v)], Value: parts}}
	case "calculatedinsight":
		where := c.condition(v.Get("comparison"), "")
		if filter := v.Get("filter"); filter != nil {
			where = both(where, c.condition(filter, ""))
		}
		via, ok := c.via(path)
		if !ok {
			c.failf("it reaches the insight %s by a join that is no reference; write it by hand, in SQL", subject.object)
		}
		return project.Map{project.Given("insight", subject.object), project.OneOrList("via", via), project.Given("where", where)}
	case "numberaggregation":
		return c.container(v)
	case "nestedsegment":
		return project.Map{project.Given("segment", c.nestedName(v))}
	}
	if len(path) == 0 && strings.EqualFold(subject.object, c.of) {
		return project.Map{project.Given("where", c.condition(v, ""))}
	}
	if strings.HasSuffix(v.Get("operator").Enum(), "novalue") {
		c.warnf(c.part, "segment %s: only someone with a row of %s has no value in its %s; in Data 360 one with no row may too", segmentName(c.payload), subject.object, subject.field)
	}
	if via, ok := c.via(path); ok {
		where := c.recent(subject.object, "", c.comparison(v, quoted(subject.field)))
		return project.Map{project.Given("related", subject.object), project.OneOrList("via", via), project.Given("where", where)}
	}
	last := aliasAt(len(path))
	return project.Map{project.Given("where", c.subquery(path)+" WHERE "+c.recent(subject.object, last, c.comparison(v, last+quoted(subject.field)))+")")}
}

func (c *criteria) container(v *export.Value) project.Map {
	object, comparison := objectName(v.Get("containerObjectApiName").Text()), v.Get("comparison")
	function := map[string]string{"count": "COUNT", "sum": "SUM", "avg": "AVG", "average": "AVG", "min": "MIN", "max": "MAX"}[v.Get("aggregateFunction").Enum()]
	if function == "" || v.Get("hierarchySelected").Bool() || v.Get("innerAggregationEnabled").Bool() {
		c.failf("a container of %s has a hierarchy, an inner aggregation or the function %s", object, v.Get("aggregateFunction").Text())
	}
	var where string
	if filter := v.Get("filter"); filter != nil && !isBlank(filter) {
		where = c.condition(filter, object)
	}
	where = c.recent(object, "", where)
	having := func(alias string) string {
		return c.comparison(comparison, function+"("+alias+quoted(c.endOf(comparison.Get("subject")).field)+")")
	}
	if via, ok := c.via(c.hops(v)); ok {
		return project.Map{project.Given("related", object), project.OneOrList("via", via), project.Given("where", where), project.Given("having", having(""))}
	}
	return project.Map{project.Given("where", c.aggregated(c.hops(v), where, having("r.")))}
}

var period = regexp.MustCompile(`^P(\d+)([DMY])$`)

// recent narrows a condition on engagement to the segment's lookback period.
func (c *criteria) recent(object, alias, where string) string {
	o, lookback := c.object(object), period.FindStringSubmatch(c.Get("lookbackPeriod").Text())
	if o.eventTime == "" {
		return where
	}
	if lookback == nil {
		c.warnf(c.part, "segment %s: the file gives no lookback period, so it sees %s of any age", segmentName(c.payload), object)
		return where
	}
	unit := map[string]string{"D": "DAY", "M": "MONTH", "Y": "YEAR"}[lookback[2]]
	return both(where, fmt.Sprintf("%s >= CURRENT_DATE - INTERVAL %s %s", alias+quoted(o.eventTime), lookback[1], unit))
}

func both(first, second string) string {
	if first == "" {
		return second
	}
	return "(" + first + ") AND (" + second + ")"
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
	if isGroup(v) {
		filters, joiner = filtersOf(v), c.joiner(v)
	}
	var parts, starts []string
	elsewhere := map[string][]string{}
	for _, filter := range filters {
		subject, path := c.endOf(filter.Get("subject")), c.hops(filter)
		leaves := len(path) > 0 && strings.EqualFold(path[0].near.object, container)
		switch {
		case isGroup(filter):
			parts = append(parts, "("+c.condition(filter, container)+")")
		case container == "" || strings.EqualFold(subject.object, container) && !leaves:
			parts = append(parts, c.comparison(filter, quoted(subject.field)))
		case !leaves:
			c.failf("a filter on %s has no path from %s", subject.object, container)
		default:
			start := c.subquery(path)
			if elsewhere[start] == nil {
				starts = append(starts, start)
			}
			elsewhere[start] = append(elsewhere[start], c.comparison(filter, aliasAt(len(path))+quoted(subject.field)))
		}
	}
	for _, start := range starts {
		parts = append(parts, start+" WHERE "+strings.Join(elsewhere[start], joiner)+")")
	}
	return cmp.Or(strings.Join(parts, joiner), "TRUE")
}
