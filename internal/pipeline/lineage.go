package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/lineage"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/schema"
)

// linksKey holds every link that a step has ever had, since its past versions and kept rows still hold what those brought.
const linksKey = "step.links"

// links says how the step's objects are made, as it is defined now.
func (n *node) links() (links []lineage.Link) {
	switch operator := n.Operator.(type) {
	case *delta.Program:
		for _, table := range n.tables {
			links = append(links, lineage.OfPlan(operator.Plan(table.Name))...)
		}
	case lineage.Tracer:
		return operator.Links()
	}
	if n.stream != nil {
		return n.stream.Links()
	}
	return links
}

// withLinks adds the step's present links to those that it remembers, among the values that a commit sets.
func (n *node) withLinks(set map[string]string, state lake.StepState) map[string]string {
	links := n.links()
	if n.stream != nil && len(links) == 0 {
		return set
	}
	encoded, _ := json.Marshal(lineage.Merge(rememberedLinks(state.Values[linksKey]), links)) // plain data always encodes
	if string(encoded) == state.Values[linksKey] {
		return set
	}
	all := map[string]string{linksKey: string(encoded)}
	maps.Copy(all, set)
	return all
}

func rememberedLinks(encoded string) (links []lineage.Link) {
	_ = json.Unmarshal([]byte(encoded), &links) // none are stored yet
	return links
}

// FieldLineage is where one field comes from and where it goes, each nearest first.
type FieldLineage struct {
	lineage.Field
	Up   []lineage.Link `json:"up"`
	Down []lineage.Link `json:"down"`
}

// Trace follows OBJECT.FIELD, or each field of OBJECT, through the definitions. A role sees only the objects that it reads.
func (p *Pipeline) Trace(ctx context.Context, object, field string) (traced []FieldLineage, err error) {
	rights, err := p.Rights(ctx)
	if err != nil {
		return nil, err
	}
	err = p.withView(ctx, func(view *lake.View) error {
		g := p.compile(ctx, view.Whole())
		table, field, err := g.findField(object, field)
		if err != nil {
			return notFound{err}
		} else if !rights.Reads(table.Name) {
			return unreadable(table.Name)
		}
		var links []lineage.Link
		for _, n := range g.nodes {
			links = append(links, n.links()...)
		}
		graph := lineage.NewGraph(links)
		shown := func(links []lineage.Link) []lineage.Link {
			return slices.DeleteFunc(append([]lineage.Link{}, links...), func(link lineage.Link) bool {
				return !rights.Reads(schema.ParseName(link.From.Object)) || !rights.Reads(schema.ParseName(link.To.Object))
			})
		}
		for _, f := range table.Fields {
			if own := lineage.FieldOf(table, f.Name); field == "" && !f.System || schema.SameField(f.Name, field) {
				traced = append(traced, FieldLineage{own, shown(graph.Up(lineage.Counted, own)), shown(graph.Down(lineage.Counted, own))})
			}
		}
		return nil
	})
	return traced, err
}

// findField takes a field from after the object's name, if none is given.
func (g *graph) findField(object, field string) (*schema.Table, string, error) {
	name := schema.ParseName(object)
	if before, after, dotted := strings.Cut(name.Object, "."); dotted && field == "" {
		name, field = schema.ParseName(schema.Name{Layer: name.Layer, Object: before}.String()), after
	}
	table, err := g.Table(name, schema.Lake)
	if err == nil && field != "" && table.Index(field) < 0 {
		err = fmt.Errorf("%s has no field %s%s; `tarn describe %[1]s` lists them", table.Name, field, schema.DidYouMean(field, table.FieldNames()))
	}
	return table, field, err
}
