package data360

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/query"
	"github.com/tarndata/tarn/internal/server/route"
)

const (
	mostLookedUp = 4_999
	// mostLinked is far more records than a profile can have.
	mostLinked = 100_000

	sourceRecord  = "SourceRecordId"
	unifiedRecord = "UnifiedRecordId"
)

// lookup is one request for profiles or insights, on one state of the lake.
type lookup struct {
	*http.Request
	parameters url.Values
	pipeline   *pipeline.Pipeline
	view       *lake.View
	session    engine.Session
	// wanted starts as what the parameters say, and is completed by the route.
	wanted pipeline.Selection
}

func (a *API) lookingUp(complete func(*lookup) error) answer {
	return func(r *http.Request) (reply any, err error) {
		l := &lookup{parameters: r.URL.Query()}
		if l.wanted, err = selectionOf(r); err != nil {
			return nil, err
		}
		err = a.Queries.LookUp(r.Context(), func(ctx context.Context, p *pipeline.Pipeline) error {
			return p.Read(ctx, func(view *lake.View, session engine.Session) (err error) {
				l.Request, l.pipeline, l.view, l.session = r.WithContext(ctx), p, view, session
				if err = complete(l); err == nil {
					reply, err = l.reply()
				}
				return err
			})
		})
		if errors.As(err, new(pipeline.FieldError)) {
			err = route.Errorf(http.StatusUnprocessableEntity, "%w", err)
		}
		return reply, err
	}
}

var filterForm = regexp.MustCompile(`(?s)^([^=<>!]+?)\s*(!=|<>|<=|>=|=|<|>)\s*(.*)$`)

func selectionOf(r *http.Request) (s pipeline.Selection, err error) {
	var faults [3]error
	s.Limit, faults[0] = route.Count(r, cmp.Or(present(r, "batchSize"), "limit"), 100, mostLookedUp)
	s.Offset, faults[1] = route.Count(r, "offset", 0, math.MaxInt32)
	s.Order, faults[2] = parseOrder(r)
	s.Fields = list(r.URL.Query().Get("fields"))
	for _, filter := range list(r.URL.Query().Get("filters")) {
		parts := filterForm.FindStringSubmatch(filter)
		if parts == nil {
			return s, badRequest("filters takes comparisons such as [FirstName__c=Ada,City__c=Oslo], not %q", filter)
		}
		s.Filters = append(s.Filters, pipeline.Filter{Field: parts[1], Operator: strings.Replace(parts[2], "!=", "<>", 1), Value: parts[3]})
	}
	return s, cmp.Or(faults[:]...)
}

func present(r *http.Request, parameter string) string {
	if r.URL.Query().Has(parameter) {
		return parameter
	}
	return ""
}

func (l *lookup) reply() (any, error) {
	limit := l.wanted.Limit
	l.wanted.Limit++ // to see whether there are more
	rows, err := l.pipeline.Select(l.Context(), l.view, l.session, l.wanted)
	if err != nil {
		return nil, err
	}
	asked := slices.Concat(list(l.parameters.Get("fields")), list(l.parameters.Get("dimensions")), list(l.parameters.Get("measures")))
	for i, field := range rows.Fields {
		rows.Fields[i].Name = fieldName(field.Name, cmp.Or(l.PathValue("insight"), l.PathValue("child"), l.PathValue("object")))
		if at := slices.IndexFunc(asked, func(name string) bool { return schema.SameField(name, field.Name) }); at >= 0 {
			rows.Fields[i].Name = asked[at]
		}
	}
	data, done, size, encode := []json.RawMessage{}, true, 0, tenantObjects(rows.Fields)
	err = rows.Each(l.Context(), func(row schema.Row) error {
		if done = int64(len(data)) < limit && size < query.PageBytes; done {
			data = append(data, encode(nil, row))
			size += len(data[len(data)-1])
		}
		return nil
	})
	return route.Object{"data": data, "rowCount": len(data), "done": done, "metadata": columnsByName(rows.Fields)}, err
}

// table finds the object that a part of the path names.
func (l *lookup) table(part string, layer schema.Layer) (*lake.Table, error) {
	name := schema.ParseName(l.PathValue(part))
	name.Layer = cmp.Or(name.Layer, layer)
	return l.pipeline.Find(l.view, name)
}

// byID picks the rows that have the path's id as their key, or in the field that searchKey names.
func (l *lookup) byID(table *lake.Table) pipeline.Filter {
	field := table.Schema.Identifier
	if key := table.Schema.Key; len(key) == 1 || len(key) == 2 && key[1] == schema.QualifierOf(key[0]) {
		field = key[0]
	}
	return pipeline.Filter{Field: cmp.Or(l.parameters.Get("searchKey"), field), Operator: "=", Value: l.PathValue("id")}
}

func (l *lookup) profiles() (err error) {
	if l.wanted.Table, err = l.table("object", schema.Model); err != nil {
		return err
	}
	if l.PathValue("id") != "" {
		l.wanted.Filters = slices.Insert(l.wanted.Filters, 0, l.byID(l.wanted.Table))
	}
	if !slices.ContainsFunc(l.wanted.Filters, func(f pipeline.Filter) bool { return f.Operator == "=" }) {
		return badRequest("a profile look-up needs an id, or filters such as [FirstName__c=Ada]; to list an object, use a query route")
	}
	return nil
}

func (l *lookup) children() (err error) {
	if l.wanted.Table, err = l.table("child", schema.Model); err != nil {
		return err
	}
	return l.keepRelated()
}

func (l *lookup) insight() (err error) {
	if l.wanted.Table, err = l.table("insight", schema.Insight); err != nil {
		return err
	}
	dimensions, measures := list(l.parameters.Get("dimensions")), list(l.parameters.Get("measures"))
	allDimensions, allMeasures := !l.parameters.Has("dimensions"), len(measures) == 0
	for _, field := range l.wanted.Table.Schema.Fields {
		switch {
		case field.System:
		case field.Rollup == "" && allDimensions:
			dimensions = append(dimensions, field.Name)
		case field.Rollup != "" && allMeasures:
			measures = append(measures, field.Name)
		}
	}
	l.wanted.Fields, l.wanted.Regroup = slices.Concat(dimensions, measures), true
	if l.wanted.Unit = strings.ToLower(l.parameters.Get("timeGranularity")); !slices.Contains([]string{"", "hour", "day", "month", "quarter", "year"}, l.wanted.Unit) {
		return badRequest("timeGranularity is HOUR, DAY, MONTH, QUARTER or YEAR")
	}
	if l.PathValue("id") == "" {
		return nil
	}
	return l.keepRelated()
}

// keepRelated keeps the wanted rows that refer to the path's profile, or to a record that is linked to it.
func (l *lookup) keepRelated() error {
	parent, err := l.table("object", schema.Model)
	if err != nil {
		return err
	}
	if len(parent.Schema.Key) == 0 {
		return badRequest("%s has no key, so nothing refers to it", parent.Schema.Name)
	}
	ids, err := l.values(pipeline.Selection{Table: parent, Filters: []pipeline.Filter{l.byID(parent)}}, parent.Schema.Key[0])
	if err != nil {
		return err
	}
	child := l.wanted.Table.Schema
	if field := referrer(child, parent.Schema.Name.Object); field != "" {
		l.wanted.Among = among(child, field, ids)
		return nil
	}
	for _, link := range l.view.Tables() {
		source, _ := link.Schema.Field(sourceRecord)
		unified, _ := link.Schema.Field(unifiedRecord)
		if field := referrer(child, source.References); field != "" && link.Schema.Name.Layer == schema.Model && references(unified, parent.Schema) {
			ids, err = l.values(pipeline.Selection{Table: link, Among: among(link.Schema, unifiedRecord, ids)}, sourceRecord)
			l.wanted.Among = among(child, field, ids)
			return err
		}
	}
	return badRequest("no field of %s refers to %s; the metadata route lists the relationships", child.Name, parent.Schema.Name)
}

// referrer is the first field that holds an object's key, or is empty.
func referrer(table *schema.Table, object string) string {
	for _, field := range table.Fields {
		if object != "" && strings.EqualFold(field.References, object) {
			return field.Name
		}
	}
	return ""
}

// values reads one field of some rows, each with its qualifier, which is null if it has none.
func (l *lookup) values(s pipeline.Selection, field string) (ids []schema.Row, err error) {
	s.Fields, s.Limit = among(s.Table.Schema, field, nil).Fields, mostLinked
	rows, err := l.pipeline.Select(l.Context(), l.view, l.session, s)
	if err != nil {
		return nil, err
	}
	err = rows.Each(l.Context(), func(row schema.Row) error {
		ids = append(ids, append(slices.Clone(row), nil)[:2])
		return nil
	})
	return ids, err
}

// among matches a field with ids, and its qualifier too if it has one.
func among(table *schema.Table, field string, ids []schema.Row) pipeline.Among {
	match := pipeline.Among{Fields: []string{field}}
	if qualifier, has := table.Field(schema.QualifierOf(field)); has {
		match.Fields = append(match.Fields, qualifier.Name)
	}
	for _, id := range ids {
		match.Rows = append(match.Rows, id[:len(match.Fields)])
	}
	return match
}

// links gives the link rows of everyone who shares a profile with one source record.
func (l *lookup) links() error {
	link, err := l.table("object", schema.Model)
	if err != nil {
		return err
	}
	source, _ := link.Schema.Field(sourceRecord)
	records := l.view.Table(schema.Name{Layer: schema.Model, Object: source.References})
	if records == nil || link.Schema.Index(unifiedRecord) < 0 {
		return badRequest("%s is not a link object, such as IndividualIdentityLink__dlm", link.Schema.Name)
	}
	origin := pipeline.Filter{Field: schema.DataSourceObject, Operator: "=", Value: schema.ParseName(l.PathValue("sourceObject")).Object}
	ids, err := l.values(pipeline.Selection{Table: records, Filters: []pipeline.Filter{l.byID(records), origin}}, records.Schema.Key[0])
	if err == nil {
		ids, err = l.values(pipeline.Selection{Table: link, Among: among(link.Schema, sourceRecord, ids)}, unifiedRecord)
	}
	l.wanted.Table, l.wanted.Among = link, among(link.Schema, unifiedRecord, ids)
	return err
}
