package why

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// Change is one version in which a row came, changed or left.
type Change struct {
	Version int64     `json:"version"`
	Type    string    `json:"change"` // insert, update or delete
	Time    time.Time `json:"time"`
	Run     int64     `json:"run,omitempty"`
	// Load names the files that were loaded in that version.
	Load string `json:"load,omitempty"`
	// Before and After hold the fields that an update changed.
	Before Values `json:"before,omitempty"`
	After  Values `json:"after,omitempty"`
}

// mostImages bounds the feed rows read for one key. An update has two.
const mostImages = 40

// keptFeed yields all the changes that are still kept.
func (e *explainer) keptFeed(ctx context.Context, table *lake.Table, fields []string) (plan.Node, []lake.CommitInfo, error) {
	commits, err := table.Commits(ctx)
	if err != nil {
		return nil, nil, err
	}
	feed, _, err := table.Feed(ctx, e.Session, fields, table.Version-int64(len(commits)))
	return feed, commits, err
}

func (e *explainer) addHistory(ctx context.Context, row *Row, table *lake.Table, key schema.Row) error {
	shape := table.Schema
	feed, commits, err := e.keptFeed(ctx, table, shape.FieldNames())
	if err != nil {
		return err
	}
	// Newest first, with each update's image after it before the one before it.
	order := []plan.SortKey{{Col: feed.Columns()[0], Descending: true}, {Col: feed.Columns()[1]}}
	images, err := e.Session.Collect(ctx, plan.Take(plan.Where(feed, hasKey(plan.FindAll(feed, shape.Key), key)...), mostImages, order...))
	if err != nil {
		return err
	}
	row.History = []Change{}
	for i, image := range images {
		change := Change{Version: image[0].(int64), Type: image[1].(string)}
		if change.Type == lake.UpdatePreimage || change.Type == lake.UpdatePostimage && i+1 == len(images) {
			continue
		}
		if change.Type == lake.UpdatePostimage {
			change.Type = "update"
			change.Before, change.After = differences(shape, images[i+1][2:], image[2:])
		}
		commit := commits[change.Version-commits[0].Version]
		change.Time, change.Load, change.Run = commit.Time.UTC(), commit.Note, e.runAt(commit.Time)
		row.History = append(row.History, change)
	}
	slices.Reverse(row.History)
	switch expired := table.Version - int64(len(commits)); {
	case len(images) == mostImages:
		row.Notes = append(row.Notes, fmt.Sprintf("only the latest changes are shown; `tarn changes %s` has them all", shape.Name))
	case expired > 0 && (len(row.History) == 0 || row.History[0].Type != lake.Insert):
		row.Notes = append(row.Notes, fmt.Sprintf("the changes up to version %d are no longer kept", expired))
	}
	return nil
}

func differences(table *schema.Table, old, current schema.Row) (before, after Values) {
	for i, field := range table.Fields {
		if schema.FormatKey(old[i]) != schema.FormatKey(current[i]) && field.Name[0] != '_' {
			before, after = append(before, Value{field.Name, old[i]}), append(after, Value{field.Name, current[i]})
		}
	}
	return before, after
}

// runAt is the run that was going on at a time, or 0. Runs never overlap.
func (e *explainer) runAt(moment time.Time) int64 {
	for _, run := range e.Runs {
		if !run.Started.After(moment) {
			if run.Finished.IsZero() || !run.Finished.Before(moment) {
				return run.ID
			}
			break
		}
	}
	return 0
}
