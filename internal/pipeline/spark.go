package pipeline

import (
	"context"
	"errors"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine/spark"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/secret"
)

// markSpark notes where each transform and insight says `engine: spark`.
func (p *Pipeline) markSpark(declared []*node) {
	mark := func(kind step.Kind, name string, at project.Position) {
		if i := slices.IndexFunc(declared, func(n *node) bool { return n.Kind == kind && n.Name == name }); i >= 0 {
			declared[i].sparkAt = &at
		}
	}
	for _, t := range p.Project.Transforms {
		if t.Engine == project.Spark {
			mark(step.Transform, t.Name, t.Place("engine"))
		}
	}
	for _, i := range p.Project.Insights {
		if i.Engine == project.Spark {
			mark(step.Insight, i.Name, i.Place("engine"))
		}
	}
}

// sparkProblems says what keeps a compiled step from being built on Spark. It neither connects nor reads variables.
func (p *Pipeline) sparkProblems(n *node) (problems []project.Problem) {
	program, isProgram := n.Operator.(*delta.Program)
	if n.sparkAt == nil || !isProgram {
		return nil
	}
	address := p.Project.Lake.Spark
	if variables, _ := secret.Names(address.Value); address.Value == "" {
		problems = append(problems, project.Faultf(*n.sparkAt, "engine: spark needs a cluster; add `spark: sc://host:15002` under `lake:`"))
	} else if err := spark.CheckAddress(address.Value); err != nil && len(variables) == 0 {
		problems = append(problems, project.Faultf(address.At, "spark: %v", err))
	}
	var results []spark.Result
	program.EachResult(func(rows plan.Node, key []*plan.Column) {
		results = append(results, spark.Result{Rows: rows, Key: key})
	})
	for _, refusal := range spark.Check(results...) {
		problems = append(problems, project.Faultf(*n.sparkAt, "%v", refusal))
	}
	return problems
}

// rebuildsOnSpark is false in a scratch lake, such as that of `tarn test`, and in a branch, which no cluster can read.
func (a *attempt) rebuildsOnSpark() bool {
	return a.sparkAt != nil && a.report.Mode == Full && !a.scratch && !a.inBranch
}

// sparkCluster implements step.Cluster.
type sparkCluster struct {
	*spark.Session
	scratch *lake.Scratch
}

func (c sparkCluster) Scan(ctx context.Context, table *lake.Table, read lake.Read) (plan.Node, error) {
	return table.ScanFiles(ctx, c.scratch, read)
}

// rebuildOnSpark stages a rebuild that the cluster computes.
func (a *attempt) rebuildOnSpark(ctx context.Context, env *step.Env) (outcome *step.Outcome, err error) {
	setting := a.Project.Lake.Spark.Value
	address, err := secret.Expand(setting)
	if err != nil {
		return nil, err
	}
	scratch, err := a.lake.NewScratch(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		_ = scratch.Close(ctx, err == nil) // what stays is swept later
		if err != nil {
			err = secret.HideError(err, setting)
		}
	}()
	session, err := spark.Open(ctx, address, scratch)
	if err != nil {
		return nil, err
	}
	onCluster := *env
	onCluster.Cluster = sparkCluster{session, scratch}
	outcome, err = a.Operator.Rebuild(ctx, &onCluster)
	return outcome, errors.Join(err, session.Close(ctx))
}
