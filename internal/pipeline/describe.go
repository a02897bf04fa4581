package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// Description is an object's shape and state. One that is defined but not built has no metadata location.
type Description struct {
	Name             string          `json:"name"`
	Key              []string        `json:"key"`
	Fields           []schema.Field  `json:"fields"`
	SystemFields     []schema.Field  `json:"system_fields"`
	Category         schema.Category `json:"category,omitempty"`
	EventTime        string          `json:"event_time,omitempty"`
	Rows             int64           `json:"rows"`
	Version          int64           `json:"version"`
	UpdatedAt        time.Time       `json:"updated_at,omitzero"`
	MetadataLocation string          `json:"metadata_location"`
	Writer           string          `json:"writer"`
	Readers          []string        `json:"readers"`
}

// Describe says what an object holds, and which definitions write and read it.
func (p *Pipeline) Describe(ctx context.Context, object string) (*Description, error) {
	var d Description
	err := p.withView(ctx, func(view *lake.View) error {
		g, name := p.compile(ctx, view.Whole()), schema.ParseName(object)
		var shape *schema.Table
		if table, err := p.Find(view, name); err == nil {
			shape = table.Schema
			d.Rows, d.Version, d.UpdatedAt, d.MetadataLocation = table.Rows, table.Version, table.UpdatedAt.UTC(), table.MetadataLocation
		} else if shape, _ = g.Table(name, schema.Lake); shape == nil || view != view.Whole() {
			return err
		}
		d.Name, d.Key, d.Category, d.EventTime = shape.Name.String(), append([]string{}, shape.Key...), shape.Category, shape.EventTime
		d.Fields = slices.DeleteFunc(slices.Clone(shape.Fields), func(f schema.Field) bool { return f.System })
		d.SystemFields = slices.DeleteFunc(slices.Clone(shape.Fields), func(f schema.Field) bool { return !f.System })
		if writer := g.writers[shape.Name.ID()]; writer != nil {
			d.Writer = writer.label()
		}
		d.Readers = []string{}
		for _, n := range g.nodes {
			if n.reads(shape.Name) {
				d.Readers = append(d.Readers, n.label())
			}
		}
		return nil
	})
	return &d, err
}

func (n *node) reads(name schema.Name) bool {
	if n.Operator == nil {
		return n.Delivery != nil && n.Delivery.Object().ID() == name.ID()
	}
	return slices.ContainsFunc(n.Operator.Inputs(), func(input step.Input) bool { return input.Table.Name.ID() == name.ID() })
}

// Names lists the definitions and the objects that they write, for completion.
func (p *Pipeline) Names() (definitions, objects []string) {
	declared, _ := p.declare()
	for _, n := range declared {
		definitions = append(append(definitions, n.Name), n.Aliases...)
		for _, name := range n.Writes {
			if objects = append(objects, name.String()); name.Layer == schema.Lake {
				objects = append(objects, name.Object)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(definitions))), objects
}
