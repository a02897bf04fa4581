package pipeline

import (
	"context"
	"fmt"
	"time"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
)

// A change is late once it has waited for the `after` of an alert, or without one for usualPatience.
const (
	usualPatience = 15 * time.Minute
	leastPatience = time.Minute
)

func patienceOf(alerts ...*project.Alert) (patience time.Duration) {
	for _, alert := range alerts {
		if alert.Has("after") && (patience == 0 || alert.After < patience) {
			patience = max(alert.After, leastPatience)
		}
	}
	if patience == 0 {
		return usualPatience
	}
	return patience
}

// waitingSince is when the step should first have taken a change that it has not read or sent. It is zero if there is none.
func (n *node) waitingSince(ctx context.Context, view *lake.View, backlog int64) (since time.Time, err error) {
	note := func(table *lake.Table, cursor int64) {
		if table == nil || err != nil || cursor >= table.Version {
			return
		}
		var commits []lake.CommitInfo
		if commits, err = table.CommitsBetween(ctx, cursor, cursor+1); len(commits) > 0 && (since.IsZero() || commits[0].Time.Before(since)) {
			since = commits[0].Time
		}
	}
	if n.Operator != nil {
		var state lake.StepState
		state, err = view.Step(ctx, n.ID())
		for _, input := range n.Operator.Inputs() {
			if cursor, read := state.Cursors[input.Table.Name.ID()]; read {
				note(view.Table(input.Table.Name), cursor)
			}
		}
	}
	if backlog > 0 && err == nil {
		table := view.Table(n.Delivery.Object())
		env, _, stateErr := deliveryState(ctx, view, n.ID(), table)
		err = stateErr
		note(table, env.Sent)
	}
	if n.Schedule.IsCron() && !since.IsZero() {
		since = n.Schedule.Next(since)
	}
	return since, err
}

// lateness says why the step is late, or is empty.
func (s ObjectStatus) lateness(now time.Time, patience time.Duration) string {
	if s.unfed == "" && !s.waitingSince.IsZero() && now.Sub(s.waitingSince) > patience {
		return fmt.Sprintf("changes have waited since %s", s.waitingSince.UTC().Format(time.RFC3339))
	}
	return s.unfed
}

// NeedsAttention reports whether the step has failed, is held or is late.
func (s ObjectStatus) NeedsAttention() bool {
	return s.State == Failing || s.State == Held || s.Late != ""
}
