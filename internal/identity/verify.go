package identity

import (
	"context"
	"fmt"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/identity/match"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

const examplesShown = 5

// Verify groups all records anew, with the stored models but no State table. Which id a profile has is history, so
// each takes the stored id of its first record, unless another profile took it.
func (r *resolver) Verify(ctx context.Context, env *step.Env) ([]step.Difference, error) {
	run := r.newRun(ctx, env)
	rows := run.scanSources()
	profiles := run.loader(memberColumns())
	run.resolve(rows, run.linkedIDs(), func(records []record, index *match.Index, crowds crowds) {
		taken := map[string]bool{"": true}
		for i, first := range index.Group(crowds.has).Profile {
			if int(first) < i {
				records[i].unifiedID = records[first].unifiedID
			} else if taken[records[i].unifiedID] {
				records[i].unifiedID = fmt.Sprintf("(a profile of its own for %s)", records[i].recordKey)
			}
			taken[records[i].unifiedID] = true
		}
		addMembers(profiles.add, records)
	})
	members := profiles.finish()
	var differences []step.Difference
	for _, output := range r.outputs {
		if difference := run.compare(output.table, output.rows(run, rows, members)); difference.Missing+difference.Extra > 0 {
			differences = append(differences, difference)
		}
	}
	return differences, run.err
}

func (r *run) compare(table *schema.Table, expected plan.Node) step.Difference {
	difference := step.Difference{Object: table.Name.String()}
	expected, stored := r.hold(expected), r.hold(r.stored(table, false).scan())
	lacking := func(label string, rows, others plan.Node) int64 {
		unmatched := r.hold(plan.JoinOn(plan.Anti, rows, others, rows.Columns(), others.Columns()))
		r.each(plan.Take(unmatched, examplesShown, plan.Ascending(plan.FindAll(unmatched, table.Key)...)...), func(row schema.Row) {
			difference.Examples = append(difference.Examples, label+delta.DescribeRow(table, row))
		})
		return r.count(unmatched)
	}
	difference.Missing, difference.Extra = lacking("missing: ", expected, stored), lacking("extra:   ", stored, expected)
	if difference.Missing+difference.Extra == 0 { // every row is right, but one may be stored twice
		difference.Extra = r.count(stored) - r.count(expected)
	}
	r.release(expected)
	r.release(stored)
	return difference
}

func (r *run) count(n plan.Node) (rows int64) {
	if !r.failed() {
		rows, r.err = r.env.Session.Count(r.ctx, n)
	}
	return rows
}
