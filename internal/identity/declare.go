// Package identity groups the records of Individual or Account into unified profiles, and keeps the groups current.
//
// The grouping is a function of the present records and the learned models alone. Records that links connect form
// a component, and no link leaves a component. So a change is followed by regrouping, from scratch, just the
// components that it touches. State tables find those: see state.go.
package identity

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

const (
	individual          = "Individual"
	contactPointPhone   = "ContactPointPhone"
	contactPointAddress = "ContactPointAddress"
	partyIdentification = "PartyIdentification"
	partyID             = "PartyId"
	lastModified        = "LastModifiedDate"
)

// contactObjects belong to a record through PartyId, and each gets a unified twin.
var contactObjects = []string{"ContactPointEmail", contactPointPhone, contactPointAddress, partyIdentification}

// Declare gives a step for each ruleset.
func Declare(p *project.Project) ([]*step.Declaration, []project.Problem) {
	var declarations []*step.Declaration
	for _, definition := range p.Identities {
		names, contacts := namesOf(definition), filledContacts(p)
		declaration := &step.Declaration{
			Kind: step.Identity, Name: definition.Name, At: definition.At, Schedule: definition.Scheduled,
			Writes: []schema.Name{names.unified(), names.link()},
		}
		for _, contact := range contacts {
			declaration.Writes = append(declaration.Writes, names.contact(contact))
		}
		if !definition.Broken {
			declaration.Compile = func(catalog step.Catalog) (*step.Compiled, []project.Problem) {
				resolver, problems := compile(p, definition, catalog)
				if resolver == nil {
					return nil, problems
				}
				return &step.Compiled{Operator: resolver}, problems
			}
		}
		declarations = append(declarations, declaration)
	}
	return declarations, nil
}

// filledContacts lists the contact objects that a mapping or a transform writes.
func filledContacts(p *project.Project) []string {
	var written []schema.Name
	for _, mapping := range p.Mappings {
		written = append(written, model.Name(schema.ParseName(mapping.To.Value).Object))
	}
	for _, transform := range p.Transforms {
		written = append(written, schema.ParseName(cmp.Or(transform.Target.Value, transform.Name)))
		for _, output := range transform.Outputs {
			written = append(written, schema.ParseName(output.Name))
		}
	}
	return slices.DeleteFunc(slices.Clone(contactObjects), func(object string) bool {
		return !slices.ContainsFunc(written, func(name schema.Name) bool { return name.ID() == model.Name(object).ID() })
	})
}

// names gives a ruleset's objects their names.
type names struct{ of, suffix string }

func namesOf(definition *project.Identity) names {
	return names{cmp.Or(definition.Of, individual), definition.Suffix}
}

func (n names) unified() schema.Name { return model.Name("Unified" + n.of + n.suffix) }
func (n names) link() schema.Name    { return model.Name(n.of + "IdentityLink" + n.suffix) }

func (n names) contact(object string) schema.Name {
	return model.Name("Unified" + strings.TrimPrefix(n.of, individual) + object + n.suffix)
}
