package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tarndata/tarn/internal/define/check"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// node is one step of the graph.
type node struct {
	*step.Declaration
	step.Compiled
	source      *project.Stream
	stream      *ingest.Stream
	streaming   bool              // priced as Data 360 prices streaming
	sparkAt     *project.Position // where its definition says engine: spark, if it does
	inBranch    bool              // so it reads no source and delivers nothing
	renamedFrom project.Text
	// formerID is the step's id before renamedFrom, if the lake bears that out and nothing else has that id.
	formerID string

	compiling, done bool
	peekedEarly     bool            // it peeked at an object that was not compiled yet
	tables          []*schema.Table // what it writes; none unless it compiled
	upstream        []*node         // the writers of what it names
	problems        []project.Problem
	checks          []*check.Check
	// checkProblems are those of the checks of its objects, each with its subject.
	checkProblems []project.Problem
	// waitsFor is the step that keeps this one from being compiled, through no fault of its own.
	waitsFor *node
	// proven is set once a scheduler has found or brought the step up to date under this definition.
	proven atomic.Bool
	// linked is a value under linksKey that is known to have all of this definition's links.
	linked atomic.Pointer[string]
	// carriesConsent is set when opt-outs pass through the step, so that no failure above it may stop it.
	carriesConsent bool
	follow         following
	step           *Step // in a Graph
	// startedOn is the UUID of the table on which an action is known to have started.
	startedOn string
}

func (n *node) isReady() bool { return n.stream != nil || n.Operator != nil || n.Delivery != nil }

func (n *node) delivers() bool { return n.Delivery != nil && !n.inBranch }

func (n *node) label() string { return string(n.Kind) + " " + n.Name }

func (n *node) answersTo(name string) bool {
	same := func(other string) bool { return strings.EqualFold(name, other) }
	wanted := schema.ParseName(name)
	return same(n.Name) || slices.ContainsFunc(n.Aliases, same) || slices.ContainsFunc(n.Writes, func(object schema.Name) bool {
		return object.ID() == wanted.ID() || wanted.Layer == "" && same(object.Object)
	})
}

// graph is a project's steps, compiled. It is the step.Catalog that they are compiled against.
type graph struct {
	nodes    []*node // each after those that it reads
	writers  map[string]*node
	names    []schema.Name
	stored   []*schema.Table // the objects in the lake, defined or not
	problems []project.Problem
	// indexes has what readers ask of each object, so that its writer can index it as it writes.
	indexes map[string][]lake.Index
	// byObject finds names by their objects' ids without a layer.
	byObject map[string][]schema.Name

	compileStream func(*node) (*ingest.Stream, []project.Problem)
	stack         []*node
	guards        guards
}

// compile resolves every definition. Streams that declare no fields take them from the view and their files.
func (p *Pipeline) compile(ctx context.Context, view *lake.View) *graph {
	declared, problems := p.declare()
	if err := p.assumeRenames(ctx, view, declared); err != nil {
		for _, n := range declared {
			n.problems = append(n.problems, project.Faultf(n.At, "%v", err))
		}
	}
	var stored []*schema.Table
	for _, table := range view.Tables() {
		stored = append(stored, table.Schema)
	}
	compileStream := func(n *node) (*ingest.Stream, []project.Problem) { return p.compileStream(ctx, view, n) }
	return p.compileDeclared(declared, problems, stored, compileStream)
}

func (p *Pipeline) compileStream(ctx context.Context, view *lake.View, n *node) (*ingest.Stream, []project.Problem) {
	state, err := view.Step(ctx, n.ID())
	if err != nil {
		return nil, []project.Problem{project.Faultf(n.At, "%v", err)}
	}
	var stored *schema.Table
	if table := view.Table(n.Writes[0]); table != nil {
		stored = table.Schema
	}
	if n.inBranch {
		return ingest.CompileDetached(ctx, p.Project, n.source, stored, state)
	}
	stream, problems := ingest.CompileWith(ctx, p.Project, n.source, stored, state, p.answerOf(n, state))
	if stream != nil && stream.Answer() != nil {
		p.answers.LoadOrStore(n.ID(), heard{stream.Answer(), state.Revision})
	}
	return stream, problems
}

func (p *Pipeline) compileWith(stored []*schema.Table, compileStream func(*node) (*ingest.Stream, []project.Problem)) *graph {
	declared, problems := p.declare()
	return p.compileDeclared(declared, problems, stored, compileStream)
}

func (p *Pipeline) compileDeclared(declared []*node, problems []project.Problem, stored []*schema.Table, compileStream func(*node) (*ingest.Stream, []project.Problem)) *graph {
	g := &graph{byObject: map[string][]schema.Name{}, writers: map[string]*node{}, stored: stored, problems: slices.Concat(p.problems, problems), compileStream: compileStream}
	for _, n := range declared {
		g.claim(n)
	}
	for _, n := range declared {
		g.visit(n)
	}
	g.markConsent()
	g.attachChecks(p.Project.Checks)
	g.indexes = g.wantedIndexes()
	for _, n := range g.nodes {
		if n.peekedEarly && n.isReady() { // everything can be seen now, so its warnings are complete
			g.stack = []*node{n}
			_, n.problems = n.Compile(g)
		}
		n.problems = slices.Concat(n.problems, p.sparkProblems(n), n.refreshProblems())
		for _, problem := range n.problems {
			g.problems = append(g.problems, problem.Of(n.label()))
		}
	}
	g.stack = nil
	project.SortProblems(g.problems)
	return g
}

// refreshProblems warns of a step that must stay incremental, and cannot once time passes.
func (n *node) refreshProblems() []project.Problem {
	if n.Operator == nil || n.Refresh != project.Incremental {
		return nil
	}
	if reason := n.Operator.Clock(time.Time{}, step.NextMidnight(time.Time{})).Rebuild; reason != "" {
		return []project.Problem{project.Warningf(n.At, "it has refresh: incremental, and will fail when the clock moves, because %s; set refresh: auto", reason)}
	}
	return nil
}

// declare lists the steps without compiling them.
func (p *Pipeline) declare() (declared []*node, problems []project.Problem) {
	for _, s := range p.Project.Streams {
		name := schema.Name{Layer: schema.Lake, Object: schema.ParseName(s.Name).Object}
		declaration := &step.Declaration{Kind: step.Stream, Name: s.Name, At: s.At, Schedule: s.Scheduled, Writes: []schema.Name{name}}
		declared = append(declared, &node{Declaration: declaration, source: s, streaming: s.API != nil})
	}
	for _, declare := range frontEnds {
		declarations, more := declare(p.Project)
		problems = append(problems, more...)
		for _, declaration := range declarations {
			streaming := declaration.Kind == step.Action || declaration.Kind == step.Transform && slices.ContainsFunc(p.Project.Transforms,
				func(t *project.Transform) bool { return t.Name == declaration.Name && t.Type == project.Streaming })
			declared = append(declared, &node{Declaration: declaration, streaming: streaming})
		}
	}
	for _, n := range declared {
		n.inBranch = p.IsBranch()
	}
	p.markSpark(declared)
	return declared, append(problems, p.markRenamed(declared)...)
}

func sharingAdvice(kinds ...step.Kind) string {
	switch {
	case slices.Contains(kinds, step.Mapping) && slices.Contains(kinds, step.Transform):
		return "let the transform write a lake object, and map that too"
	case kinds[0] == step.Identity && kinds[1] == step.Identity:
		return "give one of them a suffix:, or of: Account if it matches accounts"
	case kinds[0] == step.Transform && kinds[1] == step.Transform:
		return "rename one of them, or set target:, or remove the one whose only job is to create the object"
	}
	return "rename one of them, or set target:"
}

// claim gives each object its one writer.
func (g *graph) claim(n *node) {
	for _, name := range n.Writes {
		if other := g.writers[name.ID()]; other != nil {
			n.problems = append(n.problems, project.Faultf(n.At,
				"%s is already written by %s (%s), and an object has one writer; %s", name, other.label(), other.At, sharingAdvice(n.Kind, other.Kind)))
			continue
		}
		g.writers[name.ID()] = n
		g.names, g.byObject[strings.ToLower(name.Object)] = append(g.names, name), append(g.byObject[strings.ToLower(name.Object)], name)
	}
}

func (g *graph) visit(n *node) {
	if n.done {
		return
	}
	n.compiling, g.stack = true, append(g.stack, n)
	switch {
	case project.HasFaults(n.problems):
	case n.source != nil && !n.source.Broken:
		if n.stream, n.problems = g.compileStream(n); project.HasFaults(n.problems) {
			n.stream = nil
		} else {
			n.tables = []*schema.Table{n.stream.Table}
		}
	case n.Compile != nil:
		g.compileDerived(n)
	}
	n.compiling, n.done, g.stack = false, true, g.stack[:len(g.stack)-1]
	g.nodes = append(g.nodes, n)
}

func (g *graph) compileDerived(n *node) {
	compiled, problems := n.Compile(g)
	if compiled != nil && !project.HasFaults(problems) {
		n.Compiled, n.problems, n.waitsFor = *compiled, problems, nil
		if program, ok := n.Operator.(*delta.Program); ok && n.sparkAt != nil {
			n.Operator = program.ForCluster()
		}
		if n.Operator != nil {
			n.tables = n.Operator.Outputs()
		}
		return
	}
	open := slices.IndexFunc(n.upstream, (*node).hasOpenFields)
	switch {
	case n.waitsFor != nil: // what it says of a broken input would only repeat that input's fault
		n.problems = slices.DeleteFunc(problems, func(p project.Problem) bool { return strings.Contains(p.Message, errUnready.Error()) })
	case open >= 0 && n.upstream[open].connects():
		n.waitsFor = n.upstream[open]
		n.problems = []project.Problem{project.Warningf(n.At, "cannot be checked until the source of %s answers", n.waitsFor.label())}
	case open >= 0:
		n.waitsFor = n.upstream[open]
		n.problems = []project.Problem{project.Warningf(n.At,
			"cannot be checked yet, because %s has no file and declares no fields; add a file, or list its fields", n.waitsFor.label())}
	default:
		n.problems = problems
	}
}

// hasOpenFields reports whether the step is a stream that gets its columns from a first file, still to come.
func (n *node) hasOpenFields() bool { return n.stream != nil && n.stream.Open }

var errUnready = errors.New("cannot be read until its own definition compiles")

// Names implements step.Catalog.
func (g *graph) Names() []schema.Name { return g.names }

// Peek implements step.Catalog. It compiles nothing, because the object may be built from the step that asks.
func (g *graph) Peek(name schema.Name) *schema.Table {
	writer := g.writers[name.ID()]
	if writer == nil {
		return nil
	}
	if !writer.done && len(g.stack) > 0 {
		g.stack[len(g.stack)-1].peekedEarly = true
	}
	for _, table := range writer.tables {
		if table.Name.ID() == name.ID() {
			return table
		}
	}
	return nil
}

// Table implements step.Catalog.
func (g *graph) Table(name schema.Name, prefer schema.Layer) (*schema.Table, error) {
	var reader *node
	all := g.byObject[strings.ToLower(name.Object)]
	if len(all) == 0 { // the error suggests among all
		all = g.names
	}
	candidates := all
	if len(g.stack) > 0 {
		reader = g.stack[len(g.stack)-1]
		// A bare name means another layer's object before it means the reader's own output.
		others := slices.DeleteFunc(slices.Clone(all), func(n schema.Name) bool { return g.writers[n.ID()] == reader })
		_, notOther := resolve(name, prefer, others)
		if _, unknown := resolve(name, prefer, all); notOther == nil || unknown != nil {
			candidates = others
		}
	}
	name, err := resolve(name, prefer, candidates)
	if err != nil {
		var names []schema.Name
		for _, table := range g.stored {
			names = append(names, table.Name)
		}
		if stored, unknown := resolve(name, prefer, names); unknown == nil && g.writers[stored.ID()] == nil {
			return nil, fmt.Errorf("%s is still stored, but its definition is gone; define it again, or read another object", stored)
		}
		return nil, err
	}
	writer := g.writers[name.ID()]
	if writer.compiling {
		return nil, g.cycleError(writer, name)
	}
	g.visit(writer)
	if reader != nil && !slices.Contains(reader.upstream, writer) {
		reader.upstream = append(reader.upstream, writer)
	}
	for _, table := range writer.tables {
		if table.Name.ID() == name.ID() {
			return table, nil
		}
	}
	if reader != nil && reader.Kind == step.Activation { // opt-outs still apply to the last good state
		if at := slices.IndexFunc(g.stored, func(table *schema.Table) bool { return table.Name.ID() == name.ID() }); at >= 0 {
			return g.stored[at], nil
		}
	}
	if reader != nil {
		reader.waitsFor = writer
	}
	return nil, fmt.Errorf("%s %w", name, errUnready)
}

func (g *graph) cycleError(writer *node, name schema.Name) error {
	cycle := g.stack[slices.Index(g.stack, writer):]
	if len(cycle) == 1 {
		return fmt.Errorf("%s is this definition's own output, and nothing may read that; read another object, or write under another name", name)
	}
	var names []string
	for _, n := range cycle {
		names = append(names, n.Name)
	}
	return fmt.Errorf("reading %s makes a cycle (%s -> %s); remove one of those reads", name, strings.Join(names, " -> "), writer.Name)
}

// resolve finds a name among objects. A bare one looks in the preferred layer first.
func resolve(name schema.Name, prefer schema.Layer, objects []schema.Name) (schema.Name, error) {
	layers := []schema.Layer{name.Layer}
	if name.Layer == "" {
		layers = append([]schema.Layer{prefer}, schema.PublicLayers...)
	}
	for _, layer := range layers {
		wanted := schema.Name{Layer: layer, Object: name.Object}.ID()
		if i := slices.IndexFunc(objects, func(object schema.Name) bool { return object.ID() == wanted }); i >= 0 {
			return objects[i], nil
		}
	}
	var spellings []string
	for _, object := range objects {
		if strings.EqualFold(object.Object, name.Object) {
			return name, fmt.Errorf("there is no object %s (did you mean %q?)", name, object)
		}
		spellings = append(spellings, object.Object)
	}
	hint := schema.DidYouMean(name.Object, spellings)
	if hint == "" {
		hint = "; `tarn status` lists the objects"
	}
	return name, fmt.Errorf("there is no object %s%s", name, hint)
}

// selected lists the steps to run for some names, with what they read: all of them for none.
func (g *graph) selected(names []string) (nodes []*node, named map[*node]bool, err error) {
	named = map[*node]bool{}
	if len(names) == 0 {
		return g.nodes, named, nil
	}
	wanted := map[*node]bool{}
	var known []string
	for _, n := range g.nodes {
		known = append(append(known, n.Name), n.Aliases...)
		named[n] = slices.ContainsFunc(names, n.answersTo)
	}
	for _, name := range names {
		if !slices.ContainsFunc(g.nodes, func(n *node) bool { return n.answersTo(name) }) {
			return nil, nil, fmt.Errorf("no definition is named %s%s; `tarn status` lists them", name, schema.DidYouMean(name, known))
		}
	}
	for _, n := range slices.Backward(g.nodes) {
		if wanted[n] = wanted[n] || named[n]; wanted[n] && (named[n] || !n.Schedule.IsManual()) {
			for _, upstream := range n.upstream {
				wanted[upstream] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return !wanted[n] }), named, nil
}

func (g *graph) wantedIndexes() map[string][]lake.Index {
	indexes := map[string][]lake.Index{}
	for _, n := range g.nodes {
		var inputs []step.Input
		if n.Operator != nil {
			inputs = n.Operator.Inputs()
		}
		for _, c := range n.checks {
			inputs = append(inputs, c.Inputs()...)
		}
		for _, input := range inputs {
			id := input.Table.Name.ID()
			indexes[id] = append(indexes[id], input.Indexes...)
		}
	}
	return indexes
}
