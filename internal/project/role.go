package project

import (
	"fmt"
	"path"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// Role limits what a token or a session reads.
type Role struct {
	Definition
	// Read lists objects, and patterns such as model.*. It is everything when not given.
	Read Names `yaml:"read"`
	// Mask lists types, fields of any object, and Object.Field.
	Mask Names `yaml:"mask"`
}

func (r *Role) check(d *decoder) {
	if !r.Has("read") && len(r.Mask) == 0 {
		d.faultf(r.At, "it limits nothing; list objects under read:, or types and fields under mask:")
	}
	if !r.Has("read") {
		r.Read = Names{{Value: "*", At: r.At}}
	}
	for _, pattern := range r.Read {
		if _, err := path.Match(pattern.Value, ""); err != nil || pattern.Value != "*" && strings.Contains(pattern.Value, "*") && !strings.Contains(pattern.Value, ".") {
			d.faultf(pattern.At, "%q is not an object or a pattern; write a pattern with its layer, as in lake.orders_*", pattern.Value)
		}
	}
}

// Role finds a role by any spelling of its name, or gives nil.
func (p *Project) Role(name string) *Role {
	for _, role := range p.Roles {
		if strings.EqualFold(role.Name, name) {
			return role
		}
	}
	return nil
}

// NoRole is the error for a name that Role does not find.
func (p *Project) NoRole(name string) error {
	var names []string
	for _, role := range p.Roles {
		names = append(names, role.Name)
	}
	return fmt.Errorf("there is no role %s%s; define it under roles: in %s", name, schema.DidYouMean(name, names), MainFile)
}
