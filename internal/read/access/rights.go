// Package access works out what a role may read, and which fields it reads as null.
package access

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/lineage"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

type roleKey struct{}

// WithRole has everything that is read under the context limited by a role. The empty name lifts the limits.
func WithRole(ctx context.Context, role string) context.Context {
	return context.WithValue(ctx, roleKey{}, role)
}

// RoleOf is empty for a reader with no limits.
func RoleOf(ctx context.Context) string {
	role, _ := ctx.Value(roleKey{}).(string)
	return role
}

// Known is what the definitions and the lake say of the objects.
type Known struct {
	// Tables has an object twice if it is both defined and stored.
	Tables []*schema.Table
	Links  []lineage.Link
	// Untraced lists the stored fields of which nothing says how they were made. Any mask covers them.
	Untraced []lineage.Field
	Model    *model.Model
	// Resolve finds an object as a query would.
	Resolve func(schema.Name) (schema.Name, error)
}

// Rights are one role's.
type Rights struct {
	Role     string
	patterns []string
	masks    bool
	types    []schema.Type
	known    map[lineage.Field]bool
	masked   covers
}

// RightsOf resolves a role. After a fault it must not be used, since it may show too much.
func RightsOf(role *project.Role, k Known) (*Rights, []project.Problem) {
	r := &Rights{Role: role.Name, masks: len(role.Mask) > 0, known: map[lineage.Field]bool{}}
	var problems []project.Problem
	for _, written := range role.Read {
		if strings.Contains(written.Value, "*") {
			pattern := strings.ToLower(written.Value)
			if r.patterns = append(r.patterns, pattern); !hasLayer(pattern) {
				problems = append(problems, project.Warningf(written.At, "%s matches no layer; they are lake, model, insight, segment and activation", written.Value))
			}
		} else if name, err := k.Resolve(schema.ParseName(written.Value)); err == nil {
			r.patterns = append(r.patterns, name.ID())
		} else {
			problems = append(problems, project.Warningf(written.At, "%v", err))
		}
	}
	fields := k.fields()
	ids := map[lineage.Field]bool{}
	for _, table := range k.Tables {
		for _, field := range table.Fields {
			id := lineage.FieldOf(table, field.Name).ID()
			r.known[id], ids[id] = true, ids[id] || lineage.IsID(table, field)
		}
	}
	var seeds []lineage.Field
	for _, written := range role.Mask {
		named := fieldsNamed(fields, written.Value)
		if t, err := schema.ParseType(written.Value); err == nil {
			r.types = append(r.types, t)
		} else if len(named) == 0 && !k.declares(written.Value) {
			problems = append(problems, project.Faultf(written.At,
				"mask: %s is no type and no field%s; write a type such as email, a field's name, or Object.Field", written.Value, suggestion(fields, written.Value)))
		}
		seeds = append(seeds, named...)
	}
	for id, shapes := range fields {
		if slices.ContainsFunc(shapes, r.masksType) {
			seeds = append(seeds, id)
		}
	}
	if r.masks {
		slices.SortFunc(seeds, lineage.Field.Compare)
		links := slices.Concat(k.Links, lineage.Implied(k.Tables))
		r.masked = spread(lineage.NewGraph(slices.Concat(links, lineage.Parts(links))), seeds, k.Untraced, func(f lineage.Field) bool { return ids[f.ID()] })
	}
	return r, problems
}

func hasLayer(pattern string) bool {
	start, _, _ := strings.Cut(pattern, ".")
	return slices.ContainsFunc(schema.PublicLayers, func(layer schema.Layer) bool {
		matches, _ := path.Match(start, string(layer)) // loading has checked the pattern
		return matches
	})
}

// fields gives each field's shapes by its id. A source's column, a part of JSON and a field's former name are text.
func (k Known) fields() map[lineage.Field][]schema.Field {
	fields := map[lineage.Field][]schema.Field{}
	for _, table := range k.Tables {
		for _, field := range table.Fields {
			id := lineage.FieldOf(table, field.Name).ID()
			fields[id] = append(fields[id], field)
		}
	}
	for _, link := range k.Links {
		if id := link.From.ID(); link.Kind != lineage.Typed && fields[id] == nil {
			fields[id] = []schema.Field{{Name: link.From.Name, Type: schema.Text}}
		}
	}
	for _, link := range k.Links {
		if link.Kind == lineage.Typed {
			former, _ := schema.ParseType(link.From.Name) // it was printed from one
			fields[link.To.ID()] = append(fields[link.To.ID()], schema.Field{Name: link.To.Name, Type: former})
		}
	}
	return fields
}

func splitField(text string) (object schema.Name, field string) {
	dot := strings.LastIndex(text, ".")
	if dot < 0 {
		return schema.Name{}, text
	}
	return schema.ParseName(text[:dot]), text[dot+1:]
}

// fieldsNamed looks in every object, or every layer, that the name leaves open.
func fieldsNamed(fields map[lineage.Field][]schema.Field, text string) (named []lineage.Field) {
	object, field := splitField(text)
	for id := range fields {
		own := schema.ParseName(id.Object)
		inObject := object.Object == "" || strings.EqualFold(object.Object, own.Object) && (object.Layer == "" || object.Layer == own.Layer)
		if inObject && id.Name == schema.FieldID(field) || id.Name == schema.FieldID(text) {
			named = append(named, id)
		}
	}
	return named
}

// declares reports whether the name is that of a model object's field which nothing fills yet.
func (k Known) declares(text string) bool {
	name, field := splitField(text)
	object := k.Model.Object(name.String())
	return object != nil && object.Field(field) != nil
}

func suggestion(fields map[lineage.Field][]schema.Field, text string) string {
	var names []string
	for _, shapes := range fields {
		names = append(names, shapes[0].Name)
	}
	slices.Sort(names)
	_, field := splitField(text)
	return schema.DidYouMean(field, names)
}

// emailID is the address to some, and a campaign's id to others.
var emailID = regexp.MustCompile(`(?i)^e-?mail[_ ]?id$`)

func (r *Rights) masksType(field schema.Field) bool {
	return slices.ContainsFunc(r.types, func(t schema.Type) bool {
		_, isAddress := field.HoldsAddress(t)
		isAddress = isAddress || t == schema.Email && field.Type.Kind == schema.KindText && emailID.MatchString(field.Name)
		return isAddress || field.Type == t || t.Flavor == "" && field.Type.Kind == t.Kind && !field.System
	})
}

// Reads reports whether the role may read an object. Nil rights have no limits.
func (r *Rights) Reads(object schema.Name) bool {
	return r == nil || object.Layer != schema.State && slices.ContainsFunc(r.patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, object.ID()) // loading has checked the pattern
		return matches
	})
}

// HasMask reports whether the role masks anything at all.
func (r *Rights) HasMask() bool { return r != nil && r.masks }

// Masks reports whether a field reads as null. One that only a past state of the object has does.
func (r *Rights) Masks(table *schema.Table, field schema.Field) bool {
	id := lineage.FieldOf(table, field.Name).ID()
	if !r.HasMask() {
		return false
	}
	_, covered := r.masked[id]
	return covered || !r.known[id] || r.masksType(field)
}

// Because gives the masked fields through which a mask reached one, ending with the one that the role names.
func (r *Rights) Because(field lineage.Field) (chain []lineage.Field) {
	for field = r.masked[field.ID()].because; field != (lineage.Field{}); field = r.masked[field.ID()].because {
		chain = append(chain, field)
	}
	return chain
}

// Shape is an object with its masked fields marked, or nil if the role may not read it.
func (r *Rights) Shape(table *schema.Table) *schema.Table {
	if !r.Reads(table.Name) {
		return nil
	}
	shape := Marked(table, func(field schema.Field) bool { return r.Masks(table, field) })
	for i, field := range shape.Fields {
		shape.Fields[i].Uncounted = field.Masked && !r.masked[lineage.FieldOf(table, field.Name).ID()].countable
	}
	return shape
}

// FormerShape is Shape for an object that has since been dropped. Nothing says any more how its fields were made.
func (r *Rights) FormerShape(table *schema.Table) *schema.Table {
	shape := r.Shape(table)
	if shape != nil && r.masks {
		for i := range shape.Fields {
			shape.Fields[i].Masked, shape.Fields[i].Uncounted = true, true
		}
	}
	return shape
}

// Marked is a copy of a shape with some fields masked.
func Marked(table *schema.Table, masks func(schema.Field) bool) *schema.Table {
	marked := *table
	marked.Fields = slices.Clone(table.Fields)
	for i, field := range marked.Fields {
		marked.Fields[i].Masked = masks(field)
	}
	return &marked
}
