package model

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// QualifyReferences gives a model object that a transform writes the references of its definition, and fills each
// qualifier that the transform does not select as a mapping would. One that cannot be told is left out, so that
// whatever has to match on it asks for it.
func (m *Model) QualifyReferences(catalog step.Catalog, output *delta.Output) {
	table := output.Table
	object := m.Object(table.Name.String())
	if object == nil {
		return
	}
	for _, defined := range object.Fields {
		i, targets := table.Index(defined.Name), existing(catalog, defined.Targets)
		if i < 0 || len(defined.Targets) == 0 {
			continue
		}
		// Ids that are copied from the model have a qualifier there, which need not be the transform's.
		copied := table.Fields[i].References != ""
		if !copied {
			table.Fields[i].References = slices.Concat(targets, defined.Targets)[0]
		}
		name := schema.QualifierOf(table.Fields[i].Name)
		if table.Index(name) >= 0 {
			continue
		}
		var known qualifiers
		for _, target := range targets {
			known = known.plus(m.qualifiersOf(catalog, Name(target)))
		}
		var value plan.Expr
		switch own := plan.Find(output.Rows, qualifierField(table)); {
		case own != nil && !copied && known.admit(m.writtenQualifiers(table)):
			value = own
		case len(known.listed()) == 1:
			value = constant(known.fixed[0])
		default:
			continue
		}
		table.Fields = append(table.Fields, systemFields(name)...)
		output.Rows, _ = plan.Extend(output.Rows, name, value)
	}
}

func (m *Model) writtenQualifiers(table *schema.Table) qualifiers {
	if declared, _ := m.declaredQualifier(table.Name); declared.Value != "" {
		return qualifiers{fixed: []string{declared.Value}}
	}
	return qualifiers{varying: []string{table.Name.ID()}}
}
