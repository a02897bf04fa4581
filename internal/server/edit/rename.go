package edit

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/route"
)

// storing has the sections whose definitions store something under their names, with the layer of any object so named.
var storing = map[string]struct {
	kind  step.Kind
	layer schema.Layer
}{
	"streams": {step.Stream, schema.Lake}, "transforms": {step.Transform, schema.Lake}, "models": {step.Mapping, schema.Model},
	"identity": {step.Identity, ""}, "insights": {step.Insight, schema.Insight}, "segments": {step.Segment, schema.Segment},
	"activations": {step.Activation, schema.Activation}, "actions": {step.Action, ""},
}

// Ref names a definition.
type Ref struct {
	Section string `json:"section"`
	Name    string `json:"name"`
}

// Rename gives a definition another name in a draft. What it has stored and sent goes with it, and the definitions that
// name its object follow. It lists those.
func (e *Editor) Rename(ctx context.Context, draft *Draft, section, name, to string) (followed []Ref, err error) {
	w, found := draft.files.Find(section, name)
	if !found {
		_, err := draft.Find(section, name)
		return nil, err
	}
	if other, taken := draft.files.Find(section, to); taken && other.At != w.At {
		return nil, route.Errorf(http.StatusConflict, "%s is defined already (%s); choose another name", to, other.At)
	}
	if section == "roles" {
		return nil, route.Errorf(http.StatusUnprocessableEntity, "tokens name their role, and would read nothing; add a role %s, make new tokens, and then remove %s", to, w.Name)
	}
	saved := e.scheduler.Pipeline().Reloaded()
	before, err := saved.Lineage(ctx)
	if err != nil {
		return nil, err
	}
	if err := draft.files.Rename(w, to); err != nil {
		return nil, err
	}
	stored, stores := storing[section]
	if !stores {
		return []Ref{}, nil
	}
	former, err := storedName(ctx, saved, stored.kind, w)
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(former, to) {
		former = ""
	}
	if err := draft.files.Set(section, to, project.Map{project.Given("renamed_from", former)}); err != nil {
		return nil, err
	}
	if stored.layer == "" || w.Setting("target") != "" || w.Setting("graph") != "" {
		return []Ref{}, nil
	}
	r := renaming{old: schema.Name{Layer: stored.layer, Object: schema.ParseName(w.Name).Object}, object: schema.ParseName(to).Object}
	for _, defined := range before {
		for _, table := range defined.Writes {
			r.objects = append(r.objects, table.Name)
		}
	}
	if err := r.checkRoles(saved.Project.Roles); err != nil {
		return nil, err
	}
	if followed, err = draft.follow(r, Ref{section, to}); err != nil {
		return nil, err
	}
	after, err := draft.Over(saved).Lineage(ctx)
	if err != nil {
		return nil, err
	}
	return followed, r.checkReads(before, after)
}

// storedName is the name under which a definition's step has run, if it has. Its first build or its last rename may be
// under way, and must not end between this answer and the save.
func storedName(ctx context.Context, p *pipeline.Pipeline, kind step.Kind, w project.Written) (string, error) {
	if hasRun, err := p.HasRun(ctx, kind, w.Name); hasRun || err != nil {
		return w.Name, err
	}
	if err := p.FinishRenames(ctx); err != nil {
		return "", err
	}
	for _, name := range []string{w.Name, w.Setting("renamed_from")} {
		if hasRun, err := p.HasRun(ctx, kind, name); hasRun || err != nil {
			return name, err
		}
	}
	return "", nil
}

// checkReads refuses a rename after which a name without a layer would mean another object.
func (r renaming) checkReads(before, after []pipeline.Defined) error {
	renamed := schema.Name{Layer: r.old.Layer, Object: r.object}
	ids := func(reads []string, old, now schema.Name) (ids []string) {
		for _, read := range reads {
			if name := schema.ParseName(read); name.ID() == old.ID() {
				ids = append(ids, now.ID())
			} else {
				ids = append(ids, name.ID())
			}
		}
		return slices.Sorted(slices.Values(ids))
	}
	for _, now := range after {
		i := slices.IndexFunc(before, func(was pipeline.Defined) bool { return was.Kind == now.Kind && was.Name == now.Name })
		if i < 0 || len(now.Reads) == 0 || len(before[i].Reads) == 0 { // the check reports a step that does not compile
			continue
		}
		if !slices.Equal(ids(before[i].Reads, r.old, renamed), ids(now.Reads, renamed, renamed)) {
			return route.Errorf(http.StatusUnprocessableEntity, "%s %s would then read %s in place of %s; choose another name, or write the layer before the names that it reads",
				now.Kind, now.Name, strings.Join(now.Reads, ", "), strings.Join(before[i].Reads, ", "))
		}
	}
	return nil
}

// checkRoles refuses a rename that would let a role see more.
func (r renaming) checkRoles(roles []*project.Role) error {
	renamed := schema.Name{Layer: r.old.Layer, Object: r.object}
	hasTwin := slices.ContainsFunc(r.objects, func(other schema.Name) bool {
		return other.Layer != r.old.Layer && strings.EqualFold(other.Object, r.old.Object)
	})
	for _, role := range roles {
		reads := func(name schema.Name) bool {
			return slices.ContainsFunc(role.Read.Values(), func(pattern string) bool {
				matches, _ := path.Match(strings.ToLower(pattern), name.ID())
				written := schema.ParseName(pattern)
				return matches || strings.EqualFold(written.Object, name.Object) && cmp.Or(written.Layer, name.Layer) == name.Layer
			})
		}
		if reads(renamed) && !reads(r.old) {
			return route.Errorf(http.StatusUnprocessableEntity, "the role %s does not read %s, and would read %s; choose another name, or change the role first", role.Name, r.old, renamed)
		}
		for _, mask := range role.Mask.Values() {
			if hasTwin && strings.HasPrefix(strings.ToLower(mask), strings.ToLower(r.old.Object)+".") {
				return route.Errorf(http.StatusUnprocessableEntity, "the role %s masks %s in several layers; list it there once for each layer, and then rename", role.Name, mask)
			}
		}
	}
	return nil
}

// RefuseTakeOver fails if a draft would write an object whose rows are kept from a definition that is gone.
func (e *Editor) RefuseTakeOver(ctx context.Context, draft *Draft) error {
	saved := e.scheduler.Pipeline().Reloaded()
	kept, err := saved.TakenOver(ctx, draft.Over(saved))
	if err != nil || len(kept) == 0 {
		return err
	}
	return route.Errorf(http.StatusPreconditionRequired, "this would take over what is kept from an earlier definition: %s; choose another name, or confirm that it is meant",
		strings.Join(kept, ", "))
}
