package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/lineage"
	"github.com/tarndata/tarn/internal/define/check"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// renamedNote starts the name of a note, by a step's id, of the id that it had. Once that is noted, its
// renamed_from: asks for nothing more.
const renamedNote = "renamed:"

// renamedDefinitions gives those that have a renamed_from:, with the kind of their step. A model's is its mappings'.
func (p *Pipeline) renamedDefinitions() map[*project.Definition]step.Kind {
	renamed := map[*project.Definition]step.Kind{}
	add := func(kind step.Kind, section []*project.Definition) {
		for _, d := range section {
			if d.RenamedFrom.IsSet() {
				renamed[d] = kind
			}
		}
	}
	add(step.Stream, project.Definitions(p.Project.Streams))
	add(step.Transform, project.Definitions(p.Project.Transforms))
	add(step.Mapping, project.Definitions(p.Project.Models))
	add(step.Identity, project.Definitions(p.Project.Identities))
	add(step.Insight, project.Definitions(p.Project.Insights))
	add(step.Segment, project.Definitions(p.Project.Segments))
	add(step.Activation, project.Definitions(p.Project.Activations))
	add(step.Action, project.Definitions(p.Project.Actions))
	return renamed
}

// markRenamed gives each step the name that its definition says it had.
func (p *Pipeline) markRenamed(declared []*node) (problems []project.Problem) {
	for d, kind := range p.renamedDefinitions() {
		name, from := d.Name, d.RenamedFrom
		if kind == step.Mapping {
			name, from.Value = schema.ParseName(name).Object, schema.ParseName(from.Value).Object
		}
		if i := slices.IndexFunc(declared, func(n *node) bool { return n.ID() == step.ID(kind, name) }); i < 0 {
			problems = append(problems, project.Warningf(from.At, "renamed_from: has no effect, since no mapping writes %s; remove it", name))
		} else if !strings.EqualFold(name, from.Value) {
			declared[i].renamedFrom = from
		}
	}
	// Mappings store nothing under their own names, since those of one object are one step.
	for _, d := range p.Project.Mappings {
		isOld := func(other *project.Mapping) bool {
			return other != d && strings.EqualFold(other.Name, d.RenamedFrom.Value)
		}
		if slices.ContainsFunc(p.Project.Mappings, isOld) {
			problems = append(problems, project.Faultf(d.RenamedFrom.At, "mapping %s: %v", d.Name, stillDefined(step.Mapping, d.RenamedFrom.Value)))
		}
	}
	return problems
}

func stillDefined(kind step.Kind, name string) error {
	return fmt.Errorf("renamed_from: the %s %s is still defined; remove that definition, or remove renamed_from: if this is a new one", kind, name)
}

func (n *node) oldID() string { return step.ID(n.Kind, n.renamedFrom.Value) }

func (n *node) saysRenamed() bool { return n.renamedFrom.IsSet() }

func (n *node) isAssumedBy(view *lake.View) bool {
	return slices.ContainsFunc(view.Assumed(), func(r lake.Rename) bool { return r.Steps[n.formerID] == n.ID() })
}

// renames is what the lake holds, as far as renamed_from: depends on it.
type renames struct {
	view     *lake.View
	declared []*node
	stored   []string          // the ids of the steps that have run
	noted    map[string]string // see renamedNote
}

// assumeRenames has the view show each renamed step under its new name, as the next run will store it.
// A step whose renamed_from: cannot be followed gets a fault.
func (p *Pipeline) assumeRenames(ctx context.Context, view *lake.View, declared []*node) (err error) {
	if !slices.ContainsFunc(declared, (*node).saysRenamed) {
		return nil
	}
	r := renames{view: view, declared: declared}
	if r.noted, err = p.lake.Notes(ctx, renamedNote); err != nil {
		return err
	}
	for _, assumed := range view.Assumed() {
		for old, id := range assumed.Steps {
			r.noted[id] = old
		}
	}
	for _, n := range declared {
		if !n.saysRenamed() {
			continue
		}
		if r.stored, err = storedSteps(ctx, view); err != nil {
			return err
		}
		if err := r.assume(ctx, n); err != nil {
			n.problems = append(n.problems, project.Faultf(n.renamedFrom.At, "%v", err))
		}
	}
	return nil
}

// withRenamedView lends a view that agrees with the definitions on every name, although no run may have stored those yet.
func (p *Pipeline) withRenamedView(ctx context.Context, use func(*lake.View) error) error {
	return p.withView(ctx, func(view *lake.View) error {
		if len(p.renamedDefinitions()) > 0 {
			declared, _ := p.declare()
			if err := p.assumeRenames(ctx, view, declared); err != nil {
				return err
			}
		}
		return use(view)
	})
}

func storedSteps(ctx context.Context, view *lake.View) ([]string, error) {
	ids, err := view.Steps(ctx)
	for i, id := range ids {
		ids[i] = strings.TrimPrefix(id, deliveryID(""))
	}
	for _, table := range view.Tables() {
		ids = append(ids, strings.TrimPrefix(table.Writer, deliveryID("")))
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

func (r renames) defines(id string) bool {
	return slices.ContainsFunc(r.declared, func(n *node) bool { return n.ID() == id })
}

func (r renames) assume(ctx context.Context, n *node) error {
	old, name := n.oldID(), n.renamedFrom.Value
	hasOld, hasNew, isDone := slices.Contains(r.stored, old), slices.Contains(r.stored, n.ID()), r.noted[n.ID()] == old
	switch {
	case isDone && (r.defines(old) || hasOld && hasNew): // the name has been used again
		return nil
	case r.defines(old):
		return stillDefined(n.Kind, name)
	case slices.ContainsFunc(r.declared, func(other *node) bool { return other != n && other.saysRenamed() && other.oldID() == old }):
		return fmt.Errorf("renamed_from: another %s was renamed from %s too, and only one can take over; remove it from one", n.Kind, name)
	case hasOld && hasNew:
		return fmt.Errorf("renamed_from: both %s and %s have run, so one cannot take over from the other; remove renamed_from:, or choose a name that has not been used", name, n.Name)
	case hasOld:
		rename, err := r.describe(ctx, n)
		if err != nil {
			return err
		}
		r.view.Assume(rename)
	case !isDone && len(r.stored) > 0: // a new lake has no earlier names
		return fmt.Errorf("renamed_from: no %s named %s has run in this lake%s; correct the name, or remove renamed_from: if there is nothing to carry over",
			n.Kind, name, r.suggest(n))
	}
	n.formerID = old
	return nil
}

func (r renames) suggest(n *node) string {
	var names []string
	for _, id := range r.stored {
		if name, isKind := strings.CutPrefix(id, step.ID(n.Kind, "")); isKind && !r.defines(id) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " (stored, and no longer defined: " + strings.Join(names, ", ") + ")"
}

// describe lists all that a step keeps under its old name.
func (r renames) describe(ctx context.Context, n *node) (rename lake.Rename, err error) {
	old := n.oldID()
	rename.Steps, rename.Tables = map[string]string{old: n.ID(), deliveryID(old): deliveryID(n.ID())}, map[string]schema.Name{}
	var objects []schema.Name
	var links []lineage.Link
	for _, table := range r.view.Tables() {
		switch name := table.Schema.Name; {
		case rename.Steps[table.Writer] == "":
		case name.Layer != schema.State:
			objects = append(objects, name)
		case check.IsState(name): // it is built again for the object's new name
		case n.source != nil:
			rename.Tables[name.ID()] = ingest.RenamedState(name, n.Name)
		default:
			rename.Tables[name.ID()] = schema.Name{Layer: schema.State, Object: strings.Replace(name.Object, old+"/", n.ID()+"/", 1)}
		}
	}
	for _, object := range objects {
		if len(n.Writes) != 1 || n.Writes[0].Layer != object.Layer || writerOf(r.declared, object) == n ||
			len(objects) > 1 && !strings.EqualFold(object.Object, n.renamedFrom.Value) {
			continue
		}
		if r.view.Table(n.Writes[0]) != nil {
			return rename, fmt.Errorf("renamed_from: %s is stored already, so %s cannot take its name; choose another, or undo the edit and `tarn drop %[1]s`", n.Writes[0], object)
		}
		for id, state := range rename.Tables { // one that goes with an object ends with the object's id
			if stem, goesWith := strings.CutSuffix(state.Object, "/"+object.ID()); goesWith {
				rename.Tables[id] = schema.Name{Layer: schema.State, Object: stem + "/" + n.Writes[0].ID()}
			}
		}
		rename.Tables[object.ID()] = n.Writes[0]
		links = append(links, lineage.Renamed(r.view.Table(object).Schema, n.Writes[0])...)
	}
	state, err := r.view.Step(ctx, old)
	values := map[string]string{}
	if n.source != nil {
		maps.Copy(values, ingest.RenamedValues(state.Values, n.renamedFrom.Value))
	}
	if len(links) > 0 && (n.source != nil || state.Values[linksKey] != "") { // remembered links know the object by its old name
		values[linksKey] = encodeLinks(rememberedLinks(state), links)
	}
	rename.Set = map[string]map[string]string{n.ID(): values}
	return rename, err
}

// carryRenames stores each renamed step under its new name, and lists those that it did so for. The caller has the lock.
func (p *Pipeline) carryRenames(ctx context.Context) (carried []string, err error) {
	if len(p.renamedDefinitions()) == 0 {
		return nil, nil
	}
	declared, _ := p.declare()
	err = p.withView(ctx, func(view *lake.View) error {
		if err := p.assumeRenames(ctx, view, declared); err != nil {
			return err
		}
		for _, n := range declared {
			if n.isAssumedBy(view) {
				carried = append(carried, n.ID())
			}
		}
		if err := p.prepareRenames(ctx, declared, carried); err != nil || len(carried) == 0 {
			return err
		}
		return p.whileNothingDelivers(ctx, view, declared, func() error { return p.lake.CommitRenames(ctx, view) })
	})
	if err != nil {
		return nil, fmt.Errorf("carry over what was renamed: %w", err)
	}
	return carried, nil
}

// prepareRenames moves what lies outside the catalog's transaction. Each part can be done again after a crash.
func (p *Pipeline) prepareRenames(ctx context.Context, declared []*node, carried []string) error {
	noted, err := p.lake.Notes(ctx, renamedNote)
	for _, n := range declared {
		if err != nil || n.formerID == "" {
			continue
		}
		if noted[n.ID()] != n.formerID {
			err = p.lake.SetNotes(ctx, map[string]string{renamedNote + n.ID(): n.formerID}, "")
		}
		if slices.Contains(carried, n.ID()) {
			err = errors.Join(err, p.carryPause(ctx, n))
		}
		err = errors.Join(err, p.carryInbox(n))
	}
	return err
}

func (p *Pipeline) carryPause(ctx context.Context, n *node) error {
	ids, err := p.pausedIDs(ctx)
	if err != nil || !slices.Contains(ids, n.formerID) {
		return err
	}
	if err := p.setPauses(ctx, []string{n.ID()}); err != nil {
		return err
	}
	if p.lake.Shared() {
		return p.setSharedPauses(ctx, []string{n.formerID}, false)
	}
	return p.removePauseFiles([]string{n.formerID})
}

func (p *Pipeline) carryInbox(n *node) error {
	if n.source == nil || n.formerID == "" {
		return nil
	}
	return ingest.InboxOf(p.Project, n.Name).Absorb(ingest.InboxOf(p.Project, n.renamedFrom.Value))
}

// CarryInbox moves the requests that wait under a stream's old name. It must come before any is stored under the new one.
func (g *Graph) CarryInbox(s *Step) error { return g.Pipeline.carryInbox(s.node) }

// whileNothingDelivers waits for the deliveries under way, which would save their cursors under the old names.
func (p *Pipeline) whileNothingDelivers(ctx context.Context, view *lake.View, declared []*node, do func() error) error {
	for _, n := range declared {
		if n.Kind != step.Activation && n.Kind != step.Action {
			continue
		}
		id := n.ID()
		if n.isAssumedBy(view) {
			id = n.formerID
		}
		lease, err := p.lake.Lease(ctx, deliveryID(id))
		if err != nil {
			return err
		}
		defer lease.Release()
	}
	return do()
}

// renamedAway blocks a scheduler's step that another process has since given a new name. It would start again from nothing.
func (a *attempt) renamedAway(ctx context.Context) error {
	if !a.automatic || !a.proven.Load() {
		return nil
	}
	notes, err := a.notes.all(ctx)
	for name, old := range notes {
		if id, isRename := strings.CutPrefix(name, renamedNote); isRename && old == a.ID() {
			return a.withView(ctx, func(view *lake.View) error {
				stored, err := storedSteps(ctx, view)
				if err == nil && !slices.Contains(stored, old) && slices.Contains(stored, id) {
					a.block("is now %s, by an edit that this server has not taken up; `tarn check` shows any fault that keeps it from that", id)
				}
				return err
			})
		}
	}
	return err
}
