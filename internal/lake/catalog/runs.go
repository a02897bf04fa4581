package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"math"
	"strings"
	"time"
)

// KeptRuns is how many runs the history holds.
const KeptRuns = 100_000

// Run is one command that could change the lake.
type Run struct {
	ID       int64
	Command  string
	Started  time.Time
	Finished time.Time // zero while it runs, and if it was killed
	Reports  []json.RawMessage
}

// RunRecord is a run that transactions add reports to. With no ID, the first report enters it in the history.
type RunRecord struct {
	ID      int64
	Command string
	Started time.Time
	Ends    bool // with the next transaction
}

// BeginRun adds a run to the history.
func (c *Catalog) BeginRun(ctx context.Context, command string) (id int64, err error) {
	err = c.write(ctx, unsynced, func(t *transaction) { id = t.beginRun(command, time.Now()) })
	return id, err
}

func (t *transaction) beginRun(command string, started time.Time) (id int64) {
	t.scan("INSERT INTO tarn_runs (command, started) VALUES (?, ?) RETURNING id", list(command, started.UnixMicro()), &id)
	if id > KeptRuns {
		t.exec("DELETE FROM tarn_runs WHERE id <= ?", id-KeptRuns)
		t.exec("DELETE FROM tarn_reports WHERE run <= ?", id-KeptRuns)
	}
	return id
}

// RecordRun adds a whole run that committed nothing of its own. It needs no lease.
func (c *Catalog) RecordRun(ctx context.Context, command string, started time.Time, report json.RawMessage) error {
	return c.write(ctx, unsynced, func(t *transaction) {
		id := t.beginRun(command, started)
		t.record(id, report)
		t.endRun(id)
	})
}

func (t *transaction) record(run int64, report json.RawMessage) {
	t.exec("INSERT INTO tarn_reports (run, report) VALUES (?, ?)", run, string(report))
}

func (t *transaction) endRun(run int64) {
	t.exec("UPDATE tarn_runs SET finished = ? WHERE id = ?", time.Now().UnixMicro(), run)
}

// RunFilter picks runs. The zero value picks all.
type RunFilter struct {
	// After and Before are ids.
	After, Before int64
	// Like has patterns, all of which one of the run's reports matches in lower case.
	Like  []string
	Limit int
}

// Runs lists the latest runs, newest first; all of them if limit is not positive.
func (c *Catalog) Runs(ctx context.Context, limit int) ([]Run, error) {
	return c.FindRuns(ctx, RunFilter{Limit: limit})
}

// FindRuns lists the latest runs that pass a filter, newest first.
func (c *Catalog) FindRuns(ctx context.Context, filter RunFilter) ([]Run, error) {
	if filter.Limit <= 0 {
		filter.Limit = KeptRuns
	}
	where, arguments := "id > ? AND id < ?", list(filter.After, cmp.Or(filter.Before, math.MaxInt64))
	if len(filter.Like) > 0 {
		where += " AND EXISTS (SELECT 1 FROM tarn_reports WHERE run = tarn_runs.id" + strings.Repeat(" AND LOWER(report) LIKE ?", len(filter.Like)) + ")"
	}
	for _, pattern := range filter.Like {
		arguments = append(arguments, pattern)
	}
	var (
		runs     []Run
		row      Run
		started  int64
		finished sql.NullInt64
		report   []byte
	)
	err := c.each(ctx, c.db, `SELECT r.id, command, started, finished, report FROM (SELECT * FROM tarn_runs WHERE `+where+` ORDER BY id DESC LIMIT ?) r
		LEFT JOIN tarn_reports p ON p.run = r.id ORDER BY r.id DESC, p.id`, append(arguments, filter.Limit),
		list(&row.ID, &row.Command, &started, &finished, &report), func() error {
			if len(runs) == 0 || runs[len(runs)-1].ID != row.ID {
				runs = append(runs, row)
			}
			run := &runs[len(runs)-1]
			run.Started = time.UnixMicro(started).UTC()
			if finished.Valid {
				run.Finished = time.UnixMicro(finished.Int64).UTC()
			}
			if report != nil {
				run.Reports = append(run.Reports, report)
			}
			return nil
		})
	return runs, c.named(err)
}
