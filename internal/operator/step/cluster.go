package step

import (
	"context"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
)

// Cluster is an engine on other machines.
type Cluster interface {
	// Scan gives a plan of a table's rows that the cluster reads.
	Scan(ctx context.Context, table *lake.Table, read lake.Read) (plan.Node, error)
	// Hold runs a plan once, and gives a plan of its rows that the cluster reads. It is known to be empty or not.
	Hold(ctx context.Context, n plan.Node) (plan.Node, error)
	// Fetch runs a plan, and gives a plan of its rows that the embedded engine reads.
	Fetch(ctx context.Context, n plan.Node) (plan.Node, error)
}
