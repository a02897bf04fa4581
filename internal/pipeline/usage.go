package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/read/usage"
)

// processed is the figure that Data 360 bills: the larger of rows in and rows out.
func (s StepReport) processed() int64 { return max(s.RowsRead, s.Changed(), s.Delivered) }

// Usage prices the runs since a time.
func (p *Pipeline) Usage(ctx context.Context, since time.Time) (*usage.Report, error) {
	card, err := usage.LoadCard(p.Project.Dir)
	if err != nil {
		return nil, err
	}
	runs, err := p.History(ctx, 0)
	if err != nil {
		return nil, err
	}
	scheduled := map[string]bool{}
	declared, _ := p.declare()
	for _, n := range declared {
		scheduled[n.ID()] = n.Schedule.IsCron()
	}
	var turns []usage.Turn
	for _, run := range slices.Backward(runs) {
		for _, s := range run.Steps {
			if run.Started.Before(since) || s.Mode == Failed || s.Blocked {
				continue
			}
			turns = append(turns, usage.Turn{
				Name: s.Name, Kind: string(s.Kind), Streaming: s.Streaming, Scheduled: scheduled[step.ID(s.Kind, s.Name)],
				Rebuilt: s.Mode == Full && s.Kind != step.Stream, Idle: s.Mode == Skipped, Reason: s.Reason, Rows: s.processed(), AllRows: s.InputRows,
			})
		}
	}
	return usage.Summarize(card, turns), nil
}
