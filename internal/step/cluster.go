package step

import (
	"context"

	"github.com/tarndata/tarn/internal/plan"
)

// Cluster is an engine on other machines. It reads the plans that lake.Table.ScanFiles gives.
type Cluster interface {
	// Hold runs a plan once, and gives a plan of its rows that the cluster reads. It is known to be empty or not.
	Hold(ctx context.Context, n plan.Node) (plan.Node, error)
	// Fetch runs a plan, and gives a plan of its rows that the embedded engine reads.
	Fetch(ctx context.Context, n plan.Node) (plan.Node, error)
}
