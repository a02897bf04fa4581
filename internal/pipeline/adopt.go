package pipeline

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
)

// WaitingEdit is an edit that a scheduler leaves out until a fault is mended.
type WaitingEdit struct {
	project.Edit
	// Steps has the ids of those that the definition is a part of.
	Steps []string
}

// Adopt gives the graph to run in place of this one, now that the files compile to next. It takes up every edit that it
// can without stopping a step that works. An edit waits, and the definition before it stays, if:
//
//   - it has a fault, unless it is a new step, which fails as in Run;
//   - it causes a fault in a step below;
//   - its step reads one that has a fault or a waiting edit, since the two may be meant to go together;
//   - it sends, and any definition has a fault of form, which may hide that it was to limit what is sent.
//
// All wait while a file cannot be read, as it may hold any definition.
func (g *Graph) Adopt(ctx context.Context, next *Graph) (*Graph, []WaitingEdit, error) {
	if !project.HasFaults(next.Problems) || !g.Runnable {
		return next, nil, nil
	}
	s := &sorting{
		before: g.graph, after: next.graph, edits: project.Edits(g.Pipeline.Project, next.Pipeline.Project),
		stalled: map[string]bool{}, waits: map[project.Edit]bool{},
	}
	if next.Pipeline.Project.Incomplete { // what is missing may not have been removed
		return g, s.describe(slices.DeleteFunc(s.edits, func(e project.Edit) bool { return e.After == nil })), nil
	}
	running, err := g.Pipeline.Compile(ctx) // its sources may have brought faults that are no edit's
	if err != nil {
		return nil, nil, err
	}
	s.worked = running.graph.working()
	s.stall(s.stopped(next.graph))
	for {
		waiting := s.waiting()
		mixed, err := next.Pipeline.undoing(waiting, g.Pipeline).Compile(ctx)
		if err != nil {
			return nil, nil, err
		}
		stopped := s.stopped(mixed.graph)
		if len(stopped) == 0 && mixed.Runnable {
			mixed.keepProofs(g)
			return mixed, s.describe(waiting), nil
		}
		if s.stall(slices.Concat(above(stopped, mixed.graph), above(stopped, s.before))); len(s.waiting()) == len(waiting) {
			return g, s.describe(s.edits), nil
		}
	}
}

// undoing is the pipeline with an earlier one's definitions in place of some edits.
func (p *Pipeline) undoing(edits []project.Edit, before *Pipeline) *Pipeline {
	mixed := *p
	mixed.Project = p.Project.Undoing(edits, before.Project)
	mixed.problems = slices.DeleteFunc(slices.Clone(p.problems), func(problem project.Problem) bool {
		return slices.ContainsFunc(edits, func(e project.Edit) bool { return isAbout(problem, e) })
	})
	return &mixed
}

// keepProofs keeps a step from undoing a waiting edit that a command has run: see superseded.
func (g *Graph) keepProofs(before *Graph) {
	earlier := map[string]*Step{}
	for _, s := range before.Steps {
		earlier[s.ID] = s
	}
	for _, s := range g.Steps {
		if old := earlier[s.ID]; old != nil && s.WorksLike(old) {
			s.node.proven.Store(old.node.proven.Load())
		}
	}
}

// working says of each step, by id, whether it and all above it are free of faults.
func (g *graph) working() map[string]bool {
	works := map[string]bool{}
	for _, n := range g.nodes {
		sound := (n.isReady() || n.waitsFor != nil) && !project.HasFaults(n.problems) && !project.HasFaults(n.checkProblems)
		works[n.ID()] = sound && !slices.ContainsFunc(n.upstream, func(above *node) bool { return !works[above.ID()] })
	}
	return works
}

// above lists the steps that any of some steps reads, however far.
func above(ids []string, g *graph) []string {
	found := map[string]bool{}
	for _, n := range slices.Backward(g.nodes) {
		if found[n.ID()] || slices.Contains(ids, n.ID()) {
			for _, upstream := range n.upstream {
				found[upstream.ID()] = true
			}
		}
	}
	return slices.Collect(maps.Keys(found))
}

// sorting finds the edits that wait.
type sorting struct {
	before, after *graph
	edits         []project.Edit
	// worked has the steps that worked before the edits, and stalled those that take up none.
	worked, stalled map[string]bool
	waits           map[project.Edit]bool
}

// stopped lists the steps that worked, and would not in that graph.
func (s *sorting) stopped(g *graph) (ids []string) {
	for id, works := range g.working() {
		if !works && s.worked[id] {
			ids = append(ids, id)
		}
	}
	return ids
}

func (s *sorting) stall(ids []string) {
	for _, id := range ids {
		s.stalled[id] = true
	}
}

// waiting lists the edits of the stalled steps, with all that must wait for those.
func (s *sorting) waiting() []project.Edit {
	works := s.after.working()
	isFaulty := func(e project.Edit) bool {
		return slices.ContainsFunc(s.stepsOf(e), func(id string) bool { working, defined := works[id]; return defined && !working })
	}
	// replaces reports whether one definition may be another under a new name.
	replaces := func(added, removed project.Edit) bool {
		return added.Before == nil && removed.After == nil && added.Kind == removed.Kind &&
			(strings.EqualFold(added.After.RenamedFrom.Value, removed.Name) || isFaulty(added))
	}
	misread := slices.ContainsFunc(s.edits, func(e project.Edit) bool { return e.After != nil && e.After.Broken })
	mustWait := func(e project.Edit) bool {
		hasFault := slices.ContainsFunc(s.after.problems, func(p project.Problem) bool { return !p.Warning && isAbout(p, e) })
		steps, sends := s.stepsOf(e), e.Kind == string(step.Activation) || e.Kind == string(step.Action)
		return e.After != nil && (e.After.Broken || sends && misread) || hasFault && len(steps) == 0 ||
			slices.ContainsFunc(steps, func(id string) bool { return s.stalled[id] }) ||
			slices.ContainsFunc(s.edits, func(other project.Edit) bool {
				return replaces(e, other) && (s.waits[other] || isFaulty(e)) || s.waits[other] && replaces(other, e)
			})
	}
	for found := -1; found != len(s.waits); {
		found = len(s.waits)
		for _, e := range s.edits {
			if !s.waits[e] && mustWait(e) {
				s.waits[e] = true
				s.stall(s.withReaders(s.stepsOf(e)))
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(s.edits), func(e project.Edit) bool { return !s.waits[e] })
}

func (s *sorting) withReaders(ids []string) []string {
	for _, n := range s.after.nodes {
		if slices.ContainsFunc(n.upstream, func(above *node) bool { return slices.Contains(ids, above.ID()) }) {
			ids = append(ids, n.ID())
		}
	}
	return ids
}

// stepsOf lists the steps that a definition is a part of, before or after its edit.
func (s *sorting) stepsOf(e project.Edit) (ids []string) {
	for _, n := range slices.Concat(s.before.nodes, s.after.nodes) {
		if n.isDefinedBy(e) && !slices.Contains(ids, n.ID()) {
			ids = append(ids, n.ID())
		}
	}
	return ids
}

func (s *sorting) describe(edits []project.Edit) (waiting []WaitingEdit) {
	for _, e := range edits {
		waiting = append(waiting, WaitingEdit{e, s.stepsOf(e)})
	}
	return waiting
}

func (n *node) isDefinedBy(e project.Edit) bool {
	isNamed := func(name string) bool { return strings.EqualFold(name, e.Name) }
	switch step.Kind(e.Kind) {
	case step.Mapping:
		return n.Kind == step.Mapping && slices.ContainsFunc(n.Aliases, isNamed)
	case "model":
		return n.Kind == step.Mapping && isNamed(n.Name)
	case step.Check:
		for _, c := range n.checks {
			if isNamed(c.Name) {
				return true
			}
		}
		if slices.ContainsFunc(n.checkProblems, func(p project.Problem) bool { return isAbout(p, e) }) {
			return true
		}
	}
	return string(n.Kind) == e.Kind && isNamed(n.Name)
}

func isAbout(problem project.Problem, e project.Edit) bool {
	return strings.EqualFold(problem.Subject, e.Subject())
}
