package pipeline

import (
	"errors"
	"slices"

	"github.com/tarndata/tarn/internal/define/check"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// attachChecks gives each check to the step that writes its object, and puts that step after whatever else the check reads.
// A fault in a check fails its step, so that nothing flows unchecked.
func (g *graph) attachChecks(definitions []*project.Check) {
	reordered := false
	for _, definition := range definitions {
		if definition.Broken {
			continue
		}
		label := string(step.Check) + " " + definition.Name
		table, err := g.Table(schema.ParseName(definition.Object.Value), schema.Lake)
		if errors.Is(err, errUnready) {
			continue
		} else if err != nil {
			fault := project.Faultf(definition.Object.At, "%v", err)
			g.nodes = append(g.nodes, &node{Declaration: &step.Declaration{Kind: step.Check, Name: definition.Name, At: definition.At}, problems: []project.Problem{fault}})
			continue
		}
		n := g.writers[table.Name.ID()]
		if n.hasOpenFields() {
			g.problems = append(g.problems, project.Warningf(definition.At, "cannot be checked until %s has its fields", n.label()).Of(label))
			continue
		}
		compiled, problems := check.Compile(definition, table, g)
		if compiled != nil {
			problems = append(problems, g.attach(n, compiled)...)
			reordered = reordered || len(compiled.Inputs()) > 1
		}
		for _, problem := range problems {
			g.problems = append(g.problems, problem.Of(label))
			n.checkProblems = append(n.checkProblems, problem.Of(label))
		}
	}
	if reordered {
		g.nodes = inOrder(g.nodes)
	}
}

func (g *graph) attach(n *node, c *check.Check) []project.Problem {
	if c.OnFail == project.SetAside && n.source == nil {
		return []project.Problem{project.Faultf(c.Place("on_fail"), "only a stream has rejects, and %s is written by %s; use hold or warn", c.Table.Name, n.label())}
	}
	var above []*node
	for _, input := range c.Inputs() {
		writer := g.writers[input.Table.Name.ID()]
		if writer != n && writer.follows(n, map[*node]bool{}) {
			return []project.Problem{project.Faultf(c.At, "it reads %s, which is built or checked after %s, so it cannot be judged before that commits; make it a check of %[1]s",
				input.Table.Name, c.Table.Name)}
		}
		if writer != n && !slices.Contains(n.upstream, writer) && !slices.Contains(above, writer) {
			above = append(above, writer)
		}
	}
	n.checks, n.upstream = append(n.checks, c), append(n.upstream, above...)
	return nil
}

// follows reports whether the step comes after another, however far.
func (n *node) follows(other *node, seen map[*node]bool) bool {
	if seen[n] {
		return false
	}
	seen[n] = true
	return slices.ContainsFunc(n.upstream, func(above *node) bool { return above == other || above.follows(other, seen) })
}

// inOrder puts each step after those above it, and otherwise keeps the order.
func inOrder(nodes []*node) (ordered []*node) {
	placed := map[*node]bool{}
	var place func(*node)
	place = func(n *node) {
		if placed[n] {
			return
		}
		placed[n] = true
		for _, above := range n.upstream {
			place(above)
		}
		ordered = append(ordered, n)
	}
	for _, n := range nodes {
		place(n)
	}
	return ordered
}

// checkedAgainst lists what the step's checks read of other steps' objects.
func (n *node) checkedAgainst() (inputs []step.Input) {
	for _, c := range n.checks {
		for _, input := range c.Inputs() {
			if writerOf([]*node{n}, input.Table.Name) == nil {
				inputs = append(inputs, input)
			}
		}
	}
	return inputs
}
