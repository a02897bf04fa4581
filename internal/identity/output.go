package identity

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// output is an object that a ruleset writes. Each of its rows belongs to one profile.
type output struct {
	table *schema.Table
	// profile names the field that holds the unified id.
	profile string
	indexes []lake.Index
	// rows yields the rows that follow from some rows of the sources, given their records' profiles.
	rows func(r *run, sources sourceRows, members plan.Node) plan.Node
}

func system(name string) schema.Field {
	return schema.Field{Name: name, Type: schema.Text, System: true}
}

func reference(name string, to schema.Name) []schema.Field {
	return []schema.Field{{Name: name, Type: schema.Text, References: to.Object}, system(schema.QualifierOf(name))}
}

func qualified(field string) []string { return []string{field, schema.QualifierOf(field)} }

// outputTables gives the unified object, then an object for each source: the links, and the unified contact points.
func (c *compiler) outputTables() []output {
	own, origin := c.sources[0].table, []schema.Field{system(schema.DataSource), system(schema.DataSourceObject)}
	unified := &schema.Table{
		Name: c.names.unified(), Fields: []schema.Field{text(model.ID), system(schema.QualifierOf(model.ID))},
		Key: []string{model.ID}, Identifier: model.ID, Category: schema.Profile, Qualifiers: []string{""},
	}
	for _, field := range own.Fields {
		if c.isReconciled(field) {
			unified.Fields = append(unified.Fields, field)
			if qualifier, found := own.Field(schema.QualifierOf(field.Name)); found {
				unified.Fields = append(unified.Fields, qualifier)
			}
		}
	}
	unified.Fields = append(unified.Fields, origin...)
	link := &schema.Table{
		Name: c.names.link(), Key: qualified(model.SourceRecordID), Identifier: schema.JoinedKey, Category: schema.Other, Qualifiers: own.Qualifiers,
		Fields: slices.Concat(reference(model.SourceRecordID, own.Name), reference(model.UnifiedRecordID, unified.Name),
			[]schema.Field{system(schema.JoinedKey)}, origin, []schema.Field{system(model.OrganizationID)}),
	}
	outputs := []output{
		{unified, model.ID, nil, (*run).unifiedRows},
		{link, model.UnifiedRecordID, []lake.Index{indexOn(qualified(model.UnifiedRecordID)...)}, func(r *run, sources sourceRows, members plan.Node) plan.Node {
			joined, party := r.withProfiles(0, sources, members), plan.FindAll(sources[0], r.sources[0].party)
			return shape(link, joined, sources[0], map[string]plan.Expr{
				link.Key[0]: party[0], link.Key[1]: party[1], model.UnifiedRecordID: members.Columns()[memberProfile],
				schema.JoinedKey: plan.Key(party[0], party[1]),
			})
		}},
	}
	for object := 1; object < len(c.sources); object++ {
		outputs = append(outputs, c.contactOutput(object))
	}
	return outputs
}

// contactOutput keeps every contact point under its own key, so that consent still finds it, and points it at the profile.
func (c *compiler) contactOutput(object int) output {
	table := *c.sources[object].table
	table.Name = c.names.contact(table.Name.Object)
	party := reference(partyID, c.names.unified())
	table.Fields = slices.DeleteFunc(slices.Clone(table.Fields), func(f schema.Field) bool { return schema.SameField(f.Name, party[1].Name) })
	at := table.Index(partyID)
	if slices.Contains(table.Key, table.Fields[at].Name) {
		c.faultf(c.definition.At, "identity needs %s to have a key other than %s; select the same value again as Id", c.sources[object].table.Name, partyID)
	}
	table.Fields = slices.Replace(table.Fields, at, at+1, party...)
	return output{&table, partyID, nil, func(r *run, sources sourceRows, members plan.Node) plan.Node {
		return shape(&table, r.withProfiles(object, sources, members), sources[object], map[string]plan.Expr{
			party[0].Name: members.Columns()[memberProfile], party[1].Name: plan.Null(schema.Text),
		})
	}}
}

// The memberColumns that follow the record's key.
const (
	memberProfile = 2
	memberAlone   = 3
)

// memberColumns are a record's key, its unified id, and whether it is its profile's only record.
func memberColumns() []*plan.Column {
	return append(keyColumns(), plan.NewColumn("profile", schema.Text), plan.NewColumn("alone", schema.Boolean))
}

func addMembers(add func(...schema.Value), records []record) {
	sizes := map[string]int32{}
	for i := range records {
		sizes[records[i].unifiedID]++
	}
	for i := range records {
		add(records[i].id, records[i].qualifierValue(), records[i].unifiedID, sizes[records[i].unifiedID] == 1)
	}
}

func (r *run) loadMembers(records []record) plan.Node {
	return r.load(memberColumns(), func(add func(...schema.Value)) { addMembers(add, records) })
}

func (r *run) withProfiles(object int, sources sourceRows, members plan.Node) plan.Node {
	return plan.JoinOn(plan.Inner, sources[object], members, plan.FindAll(sources[object], r.sources[object].party), members.Columns()[:2])
}

// shape yields a column per field of the table: the given value, or else the source's column of that name, or else null.
func shape(table *schema.Table, input, source plan.Node, given map[string]plan.Expr) plan.Node {
	shaped := &plan.Project{Input: input, Cols: plan.ColumnsFor(table.Fields)}
	for _, field := range table.Fields {
		value := given[field.Name]
		if column := plan.Find(source, field.Name); value == nil && column != nil {
			value = column
		} else if value == nil {
			value = plan.Null(field.Type)
		}
		shaped.Exprs = append(shaped.Exprs, value)
	}
	return shaped
}

// unifiedRows copies a record that is alone, and reconciles the others a profile at a time.
func (r *run) unifiedRows(sources sourceRows, members plan.Node) plan.Node {
	table, own := r.outputs[0].table, sources[0]
	joined, profile, alone := r.withProfiles(0, sources, members), members.Columns()[memberProfile], members.Columns()[memberAlone]
	none := plan.Null(schema.Text)
	copied := shape(table, plan.Where(joined, alone), own, map[string]plan.Expr{
		model.ID: profile, schema.QualifierOf(model.ID): none, schema.DataSource: none, schema.DataSourceObject: none,
	})
	shared := plan.Select(plan.Where(joined, plan.Not(alone)), append(slices.Clone(own.Columns()), profile)...)
	reconciler := r.newReconciler()
	reconciled := r.load(plan.ColumnsFor(table.Fields), func(add func(...schema.Value)) {
		var rows []schema.Row
		id := len(own.Columns())
		flush := func() {
			if len(rows) > 0 {
				add(reconciler.unify(rows[0][id], rows)...)
			}
			rows = rows[:0]
		}
		r.each(plan.OrderBy(shared, plan.Ascending(profile)...), func(row schema.Row) {
			if len(rows) > 0 && rows[0][id] != row[id] {
				flush()
			}
			rows = append(rows, slices.Clone(row))
		})
		flush()
	})
	return plan.UnionAll(copied, reconciled)
}
