package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	nodegraph "github.com/tarndata/tarn/internal/define/graph"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/read/pushdown"
	"github.com/tarndata/tarn/internal/schema"
)

// GraphReport describes a transform's graph node by node, however incomplete it is.
type GraphReport struct {
	Nodes    []*nodegraph.DraftNode `json:"nodes"`
	Problems []project.Problem      `json:"problems" doc:"Those of the transform that belong to no node"`
}

// InspectGraph reads no rows.
func (p *Pipeline) InspectGraph(ctx context.Context, name string) (report GraphReport, err error) {
	err = p.withView(ctx, func(view *lake.View) error {
		g := p.compile(ctx, view)
		draft, err := p.draftOf(g, name)
		if err != nil {
			return err
		}
		for _, n := range draft.Nodes {
			if n.Rows != nil {
				n.Unbuilt = unbuilt(view, n.Rows)
			}
		}
		report = GraphReport{append([]*nodegraph.DraftNode{}, draft.Nodes...), []project.Problem{}}
		for _, n := range g.nodes {
			if n.Kind == step.Transform && strings.EqualFold(n.Name, name) {
				report.Problems = append(report.Problems, slices.DeleteFunc(slices.Clone(n.problems),
					func(problem project.Problem) bool { return slices.Contains(draft.Problems, problem) })...)
			}
		}
		return nil
	})
	return report, err
}

func (p *Pipeline) draftOf(g *graph, name string) (*nodegraph.Draft, error) {
	for _, t := range p.Project.Transforms {
		if strings.EqualFold(t.Name, name) && t.Graph.IsSet() {
			draft, problems := nodegraph.NewDraft(t, g)
			if draft == nil {
				return nil, DefinitionError(problems)
			}
			return draft, nil
		}
	}
	if project.HasFaults(p.problems) {
		return nil, DefinitionError(p.problems)
	}
	return nil, notFound{fmt.Errorf("there is no transform %s with a graph", name)}
}

// NodeChoice picks a node of a transform's graph.
type NodeChoice struct {
	Transform  string
	Definition int
	Node       string
	// Whole reads all the rows of large objects, rather than a sample.
	Whole bool
}

// nodeRows is a node's result, ready for a session.
type nodeRows struct {
	*nodegraph.DraftNode
	session engine.Session
	rows    plan.Node
	sampled []Sampled
}

func (p *Pipeline) readNode(ctx context.Context, choice NodeChoice, use func(nodeRows) error) error {
	return p.Read(ctx, func(view *lake.View, session engine.Session) error {
		draft, err := p.draftOf(p.compile(ctx, view), choice.Transform)
		if err != nil {
			return err
		}
		result := nodeRows{session: session}
		if result.DraftNode, err = draft.Node(choice.Definition, choice.Node); err != nil {
			return err
		}
		root := plan.AtTime(optimize.Plan(result.Rows), p.options.Now())
		if err := requireBuilt(view, root); err != nil {
			return err
		}
		if !choice.Whole {
			if root, result.sampled, err = sampleOf(ctx, view, session, root); err != nil {
				return err
			}
		}
		if result.rows, err = pushdown.Read(ctx, view, session, root); err != nil {
			return err
		}
		return use(result)
	})
}

// columns finds fields among the node's rows.
func (n nodeRows) columns(names []string) (columns []*plan.Column, err error) {
	table := schema.Table{Fields: n.Fields}
	for _, name := range names {
		at := table.Index(name)
		if at < 0 {
			return nil, fmt.Errorf("node %s has no field %s%s", n.ID, name, schema.DidYouMean(name, table.FieldNames()))
		}
		if column := n.rows.Columns()[at]; !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	return columns, nil
}

// NodeCount says how many rows a node yields.
type NodeCount struct {
	Total   int64     `json:"total"`
	AtLeast bool      `json:"at_least,omitempty" doc:"Counting stopped at total"`
	Sampled []Sampled `json:"sampled,omitempty" doc:"Empty if the result is that of all the rows"`
}

// PreviewNode computes a node's first rows, in the order of its grain if it has one, and writes nothing.
func (p *Pipeline) PreviewNode(ctx context.Context, choice NodeChoice, limit int64, use func(*Rows) error) (count NodeCount, err error) {
	err = p.readNode(ctx, choice, func(n nodeRows) error {
		if len(n.Fields) == 0 {
			return fmt.Errorf("node %s yields no field; keep at least one", n.ID)
		}
		held, err := n.session.Materialize(ctx, plan.Take(n.rows, wholeRows+1))
		if err != nil {
			return err
		}
		count = NodeCount{min(held.Rows, wholeRows), held.Rows > wholeRows, n.sampled}
		order := held.Cols[:1]
		if len(n.Grain) > 0 {
			if order, err = n.columns(n.Grain[0]); err != nil {
				return err
			}
		}
		return use(newRows(n.session, plan.Take(held, limit, plan.Ascending(order...)...)))
	})
	return count, err
}

// KeyCheck says how well a key tells a node's rows apart.
type KeyCheck struct {
	Total    int64     `json:"total" doc:"The rows that were checked"`
	Repeated int64     `json:"repeated" doc:"The keys that more than one row has"`
	Missing  int64     `json:"missing" doc:"The rows whose key is one field, and null"`
	Sampled  []Sampled `json:"sampled,omitempty" doc:"Empty if all the rows were checked"`
}

// CheckKey counts what would fail a run under a key, and gives some of the rows at fault, ordered by that key.
func (p *Pipeline) CheckKey(ctx context.Context, choice NodeChoice, names []string, limit int64, use func(*Rows) error) (check KeyCheck, err error) {
	err = p.readNode(ctx, choice, func(n nodeRows) error {
		key, err := n.columns(names)
		if err != nil {
			return err
		}
		groups, size := plan.CountRows(n.rows, key...)
		if groups, err = n.session.Materialize(ctx, groups); err != nil {
			return err
		}
		repeated, missing := plan.Compare(">", size, plan.Int(1)), plan.Expr(plan.Bool(false))
		if len(key) == 1 {
			missing = plan.IsNull(key[0])
		}
		totals := &plan.Aggregate{Input: groups}
		for _, value := range []plan.Expr{size, plan.If(plan.And(repeated, plan.Not(missing)), plan.Int(1), plan.Int(0)), plan.If(missing, size, plan.Int(0))} {
			totals.Measures = append(totals.Measures, plan.Measure{Col: plan.NewColumn("total", schema.Integer), Func: "sum", Args: []plan.Expr{value}})
		}
		sums, err := n.session.Collect(ctx, totals)
		if err != nil {
			return err
		}
		check.Sampled = n.sampled
		for i, count := range []*int64{&check.Total, &check.Repeated, &check.Missing} {
			*count, _ = sums[0][i].(int64) // null with no rows
		}
		if check.Repeated+check.Missing == 0 {
			return use(newRows(n.session, plan.Empty(n.rows.Columns())))
		}
		faulty := keysOf(plan.Take(plan.Where(groups, plan.Or(repeated, missing)), limit, plan.Ascending(key...)...), key)
		return use(newRows(n.session, plan.Take(plan.JoinOn(plan.Semi, n.rows, faulty, key, faulty.Columns()), limit, plan.Ascending(key...)...)))
	})
	return check, err
}
