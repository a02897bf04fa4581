// Package graph compiles Data 360 batch transforms and CRM Analytics recipes, which are node graphs, to plans.
package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// The limits on one transform.
const (
	MaxNodes   = 1000
	MaxColumns = 2000 // of any node's result, and items in any list of its parameters
	// MaxPaths bounds the nodes behind one output, counting a node once for each path to it.
	MaxPaths = 100_000
)

// Graph is the nodes of all of a transform's definitions.
type Graph struct {
	file        string
	definitions []export.Definition
	// nodes holds those that lead to an output, each after its sources.
	nodes []*node
	// unused holds the others, in the same order.
	unused []*node
	// LeftOut has a fault for each output that Tarn cannot run, and that the others do not need. It is among the unused.
	LeftOut []project.Problem
}

type node struct {
	id         string
	action     *action // nil if unknown
	body       *export.Value
	parameters *export.Value
	definition *export.Definition
	sources    []*node
	paths      int
	faults     []project.Problem // in how it is connected
}

// Read finds the one transform in a graph file and checks how its nodes connect. The graph is nil if the file holds
// none; after other faults it can still be compiled, to find the rest.
func Read(text project.Text) (*Graph, []project.Problem) {
	transforms, err := export.Read(text.Value)
	if fault, ok := errors.AsType[*export.Error](err); ok {
		return nil, []project.Problem{project.Faultf(project.Position{File: text.At.File, Line: fault.Line}, "%s", fault.Message)}
	}
	if len(transforms) > 1 {
		return nil, []project.Problem{project.Faultf(text.At, "this file holds %d transforms; `tarn import` writes a definition for each", len(transforms))}
	}
	g, problems := New(text.At.File, transforms[0].Definitions)
	if g != nil {
		for _, problem := range g.LeftOut {
			problem.Warning = len(g.nodes) > 0
			problems = append(problems, problem)
		}
	}
	return g, problems
}

// New is Read for definitions that were already found in the named file.
func New(file string, definitions []export.Definition) (*Graph, []project.Problem) {
	l := &linker{Graph: &Graph{file: file, definitions: definitions}, visiting: map[*node]int{}}
	total := 0
	for _, definition := range definitions {
		if definition.Nodes == nil {
			return nil, []project.Problem{project.Faultf(l.at(1), "this is a SQL transform, not a node graph; add it with `tarn import`")}
		}
		total += len(bodiesOf(definition))
	}
	if total > MaxNodes {
		return nil, []project.Problem{project.Faultf(l.at(1), "the graph has %d nodes, and the most is %d; split it into several transforms", total, MaxNodes)}
	}
	for i := range definitions {
		l.link(&definitions[i])
	}
	return l.Graph, l.problems
}

func bodiesOf(definition export.Definition) []*export.Value {
	if definition.Nodes.Kind() == export.List {
		return definition.Nodes.Items()
	}
	return definition.Nodes.Members()
}

func (g *Graph) at(line int) project.Position { return project.Position{File: g.file, Line: line} }

func (g *Graph) faultf(n *node, format string, args ...any) project.Problem {
	problem := project.Faultf(g.at(n.body.Line), "node %s: %s", n.id, fmt.Sprintf(format, args...))
	problem.Node = n.id
	return problem
}

func (g *Graph) warningf(n *node, format string, args ...any) project.Problem {
	problem := g.faultf(n, format, args...)
	problem.Warning = true
	return problem
}

type linker struct {
	*Graph
	problems []project.Problem
	path     []*node
	visiting map[*node]int // a node's place in path, or visited
}

const visited = -1

func (l *linker) breakf(n *node, format string, args ...any) {
	fault := l.faultf(n, format, args...)
	l.problems, n.faults = append(l.problems, fault), append(n.faults, fault)
}

func (l *linker) link(definition *export.Definition) {
	var nodes []*node
	var ids []string
	byID := map[string]*node{}
	for _, body := range bodiesOf(*definition) {
		n := &node{id: cmp.Or(body.Key, body.Get("id", "name").Text()), body: body, parameters: body.Get("parameters"), definition: definition}
		if byID[n.id] != nil {
			l.breakf(n, "two nodes have this name; rename one")
			continue
		}
		nodes, ids, byID[n.id] = append(nodes, n), append(ids, n.id), n
	}
	for _, n := range nodes {
		l.connect(n, byID, ids)
	}
	for _, n := range nodes {
		if n.isOutput() && !n.deletes() {
			l.visit(n)
		}
	}
	for _, n := range nodes {
		if n.deletes() {
			l.visitDeletion(n)
		}
	}
	used := len(l.nodes)
	if !slices.ContainsFunc(nodes, (*node).isOutput) {
		l.problems = append(l.problems, project.Faultf(l.at(definition.Nodes.Line), "the graph has no output; add an outputD360 or save node").WithCode(project.NoOutput, ""))
	}
	for _, n := range nodes { // a cycle is a fault even where nothing reads it
		l.visit(n)
	}
	l.nodes, l.unused = l.nodes[:used], append(l.unused, l.nodes[used:]...)
}

// mostSources is far above what any node takes, and bounds the work of suggesting names.
const mostSources = 50

func (l *linker) connect(n *node, byID map[string]*node, ids []string) {
	var err error
	if n.action, err = actionNamed(n.body.Get("action").Text()); err != nil {
		l.breakf(n, "%v", err)
	}
	if list := longList(n.body); list != nil {
		l.breakf(n, "%s has more than %d items; shorten it", cmp.Or(list.Key, "a list"), MaxColumns)
	}
	sources := n.body.Get("sources").Names()
	if n.action != nil && (len(sources) < n.action.sources || len(sources) > n.action.sources && !n.action.variadic) || len(sources) > mostSources {
		l.breakf(n, "it has %s, but %s", render.Counted(int64(len(sources)), "source"), n.action.describeSources())
		return
	}
	for _, id := range sources {
		if byID[id] == nil {
			l.breakf(n, "its source %q is not a node of the graph%s", id, schema.DidYouMean(id, ids))
			return
		}
		n.sources = append(n.sources, byID[id])
	}
}

func longList(v *export.Value) *export.Value {
	parts := v.Members()
	if v.Kind() == export.List {
		parts = v.Items()
	}
	if len(parts) > MaxColumns {
		return v
	}
	for _, part := range parts {
		if list := longList(part); list != nil {
			return list
		}
	}
	return nil
}

func (l *linker) visit(n *node) {
	if place, seen := l.visiting[n]; seen {
		if place != visited {
			ids := []string{n.id}
			for _, reader := range slices.Backward(l.path[place:]) {
				ids = append(ids, reader.id)
			}
			l.breakf(n, "it is in a cycle, %s; remove one of those sources", strings.Join(ids, " -> "))
		}
		return
	}
	l.visiting[n], l.path, n.paths = len(l.path), append(l.path, n), 1
	for _, source := range n.sources {
		l.visit(source)
		n.paths += source.paths
	}
	if n.paths > MaxPaths {
		l.breakf(n, "more than %d paths lead to it; split the graph into several transforms", MaxPaths)
		n.paths = 0
	}
	l.visiting[n], l.path, l.nodes = visited, l.path[:len(l.path)-1], append(l.nodes, n)
}

func (n *node) is(name string) bool { return n.action != nil && n.action.name == name }

func (n *node) isOutput() bool { return n.is("outputD360") || n.is("save") }

// isRecipe tells a CRM Analytics recipe from a Data 360 transform.
func (g *Graph) isRecipe() bool {
	return slices.ContainsFunc(g.nodes, func(n *node) bool { return n.is("save") })
}

// dataset is the part of a load's or an output's parameters that names its object.
func (n *node) dataset() *export.Value {
	return cmp.Or(n.parameters.Get("dataset"), n.parameters)
}

// object names what a node loads or writes.
func (n *node) object() schema.Name {
	dataset := n.dataset()
	return export.ObjectName(dataset.Get("name", "sourceObjectName", "label").Text(), dataset.Get("type"))
}

// Writes lists the objects that the graph writes, each once.
func (g *Graph) Writes() (names []schema.Name) {
	for _, writers := range g.targets() {
		names = append(names, writers[0].object())
	}
	return names
}

// targets groups the output nodes by the object that they write.
func (g *Graph) targets() (targets [][]*node) {
	places := map[string]int{}
	for _, n := range g.nodes {
		if !n.isOutput() || n.object().Object == "" {
			continue
		}
		place, seen := places[n.object().ID()]
		if !seen {
			place, targets = len(targets), append(targets, nil)
			places[n.object().ID()] = place
		}
		targets[place] = append(targets[place], n)
	}
	return targets
}
