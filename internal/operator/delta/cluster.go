package delta

import (
	"context"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
)

// With Env.Cluster, a rebuild is the same run over the same plans. The cluster reads the inputs, holds each state and
// output, checks the keys and finds the difference from what is stored. Only that difference comes here, to be staged.

// EachResult passes the plan of each output, as a rebuild runs it, with its key.
func (p *Program) EachResult(visit func(rows plan.Node, key []*plan.Column)) {
	for _, output := range p.outputs {
		visit(output.Rows, keyOf(output.Table, output.Rows.Columns()))
	}
}

func (r *run) onCluster(do func(context.Context, plan.Node) (plan.Node, error), n plan.Node) plan.Node {
	if r.err == nil {
		rows, err := do(r.ctx, n)
		if r.fail(err); err == nil {
			return rows
		}
	}
	return plan.Empty(n.Columns())
}

// here gives rows that the embedded engine can read.
func (r *run) here(n plan.Node) plan.Node {
	if r.env.Cluster == nil {
		return n
	}
	return r.onCluster(r.env.Cluster.Fetch, n)
}

// narrowed has the cluster, if there is one, find what a write changes.
func (r *run) narrowed(write lake.Write) lake.Write {
	if r.env.Cluster != nil && r.err == nil {
		write, r.err = write.Narrowed(r.ctx, r.env.Cluster.Fetch)
	}
	return write
}

func (s source) scanFiles() (plan.Node, int64, error) {
	if s.run.env.Forced && s.read.Located { // --full starts a damaged table afresh, so it must know
		if err := s.table.CheckFiles(s.run.ctx); err != nil {
			return nil, 0, err
		}
	}
	rows, err := s.run.env.Cluster.Scan(s.run.ctx, s.table, s.read)
	return rows, s.table.Rows, err
}
