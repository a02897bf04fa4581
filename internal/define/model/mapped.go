package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Mapped is what segments and activations see of a project: everything but its lake objects. It is a bind.Catalog.
type Mapped struct {
	*Model
	Catalog step.Catalog
}

// Table finds an object, in the model first. For data that is not mapped, the error says to map it.
func (m Mapped) Table(name schema.Name) (*schema.Table, error) { return m.TableIn(name, schema.Model) }

// TableIn is Table with another layer to look in first.
func (m Mapped) TableIn(name schema.Name, prefer schema.Layer) (*schema.Table, error) {
	for _, layer := range []schema.Layer{prefer, schema.Model, schema.Insight, schema.Segment} {
		if inLayer := (schema.Name{Layer: layer, Object: name.Object}); name.Layer == "" && m.Has(inLayer) {
			name = inLayer
		}
	}
	inLake := schema.Name{Layer: schema.Lake, Object: name.Object}
	if (name.Layer == "" || name.Layer == schema.Lake) && m.Has(inLake) {
		return nil, fmt.Errorf("%s is not in the data model, and only mapped data can be used here; %s", inLake, m.mappingAdvice(inLake))
	}
	if object := m.Object(name.String()); object != nil && !m.Has(Name(object.Name)) {
		return nil, fmt.Errorf("nothing is mapped to %s yet; add a mapping with to: %[1]s", object.Name)
	}
	return m.Catalog.Table(name, prefer)
}

// Peek looks at an object without reading it.
func (m Mapped) Peek(name schema.Name) *schema.Table { return m.Catalog.Peek(name) }

// Has reports whether something writes the object.
func (m Mapped) Has(name schema.Name) bool {
	return slices.ContainsFunc(m.Catalog.Names(), func(other schema.Name) bool { return other.ID() == name.ID() })
}

func (m Mapped) mappingAdvice(source schema.Name) string {
	var targets []string
	for _, object := range m.Objects {
		if slices.ContainsFunc(object.Mappings, func(mapping *project.Mapping) bool { return sourceName(m.Catalog, mapping).ID() == source.ID() }) {
			targets = append(targets, object.Name)
		}
	}
	if len(targets) == 0 {
		return "map it to a model object under mappings:, and name that"
	}
	return "name what it is mapped to: " + strings.Join(targets, " or ")
}

// Fills reports whether the table has the field and something puts values in it.
func (m Mapped) Fills(table *schema.Table, name string) bool {
	field, found := table.Field(name)
	object := m.Object(table.Name.String())
	return found && (field.System || object == nil || len(object.Mappings) == 0 || object.IsMapped(name))
}

// UnmappedWarnings names the fields that a step reads although no mapping fills them.
func (m Mapped) UnmappedWarnings(inputs []step.Input, at project.Position) (problems []project.Problem) {
	for _, input := range inputs {
		for _, field := range input.Fields {
			if !m.Fills(input.Table, field) {
				problems = append(problems, project.Warningf(at, "%s.%s is not mapped, so it is always null; map it under a mapping's fields:", input.Table.Name.Object, field))
			}
		}
	}
	return problems
}
