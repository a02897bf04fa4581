package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/lineage"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/read/access"
	"github.com/tarndata/tarn/internal/schema"
)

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

// FieldLineage is where one field comes from and where it goes, each nearest first.
type FieldLineage struct {
	lineage.Field
	Up   []lineage.Link `json:"up"`
	Down []lineage.Link `json:"down"`
}

// Trace follows OBJECT.FIELD, or each field of OBJECT, through the definitions. A role sees only the objects that it reads.
func (p *Pipeline) Trace(ctx context.Context, object, field string) (traced []FieldLineage, err error) {
	err = p.withRights(ctx, time.Time{}, func(view *lake.View, rights *access.Rights) error {
		g := p.compile(ctx, view.Whole())
		table, field, err := g.findField(object, field)
		if err != nil {
			return notFound{err}
		} else if !rights.Reads(table.Name) {
			return unreadable(table.Name)
		}
		var links []lineage.Link
		for _, n := range g.nodes {
			for _, link := range n.links() {
				link.From = link.From.Whole()
				links = append(links, link)
			}
		}
		graph := lineage.NewGraph(slices.Compact(links))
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
