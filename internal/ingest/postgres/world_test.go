package postgres_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schedule"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

// world is a database with the table t, and a project with the stream t.
type world struct {
	*pipelinetest.Project
	t             *testing.T
	server        *pgtest.Server
	database, url string
	scheduler     *schedule.Scheduler
}

var databases atomic.Int64

const people = `CREATE TABLE t (id int PRIMARY KEY, name text); INSERT INTO t VALUES (1, 'Ada'), (2, 'Bo')`

func newWorld(t *testing.T, server *pgtest.Server, setUp string) *world {
	w := &world{Project: pipelinetest.New(t, ""), t: t, server: server, database: fmt.Sprint("d", databases.Add(1))}
	w.url = server.Database(t, w.database)
	w.exec(setUp)
	w.define("", "")
	return w
}

// define takes more settings of the connector, and more lines of the stream or the project.
func (w *world) define(settings, more string) { w.defineAt(w.url, settings, more) }

func (w *world) defineAt(url, settings, more string) {
	w.Write("tarn.yaml", fmt.Sprintf("streams:\n  t:\n    postgres: {url: %q, table: t%s}\n%s\n", url, settings, more))
}

func (w *world) exec(statements string) [][]string {
	w.t.Helper()
	return pgtest.Exec(w.t, w.url, statements)
}

// as gives the URL of a new role, which the statements write as @.
func (w *world) as(statements string) string {
	role := w.database + "_user"
	w.exec("CREATE ROLE " + role + " LOGIN PASSWORD 'open-sesame'; " + strings.ReplaceAll(statements, "@", role))
	return w.server.URLOf(role, "open-sesame", w.database)
}

func (w *world) slots() [][]string {
	return w.exec("SELECT slot_name, confirmed_flush_lsn FROM pg_replication_slots WHERE database = current_database() AND NOT temporary ORDER BY 1")
}

func (w *world) expectRun(mode pipeline.Mode, reason string) pipeline.StepReport {
	w.t.Helper()
	report := w.TryRun(pipeline.RunOptions{}).Step("t")
	if report.Mode != mode || !strings.Contains(report.Reason, reason) {
		w.t.Fatalf("the run was %s: %s\nwant %s: %s", report.Mode, report.Reason, mode, reason)
	}
	return report
}

func (w *world) status() (status pipeline.ObjectStatus) {
	w.With(func(p *pipeline.Pipeline) error {
		all, err := p.Status(w.t.Context())
		if err == nil {
			status = all[0]
		}
		return err
	})
	return status
}

func (w *world) serve() (stop func()) {
	s, err := schedule.New(w.t.Context(), w.Dir, pipeline.Options{}, nil)
	if err != nil {
		w.t.Fatal(err)
	}
	w.scheduler = s
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = s.Run(ctx) })
	stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		if err := s.Close(); err != nil {
			w.t.Error(err)
		}
	})
	w.t.Cleanup(stop)
	return stop
}

func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("%s never came; the status is %+v", what, w.status())
		}
	}
}

func (w *world) awaitStreaming() {
	w.t.Helper()
	w.await("streaming", func() bool { return w.status().Processing == pipeline.Streaming })
}

func (w *world) awaitRows(query string, lines ...string) {
	w.t.Helper()
	w.await(fmt.Sprint(lines), func() bool {
		_, got, _ := strings.Cut(w.CSV(query), "\n")
		return got == strings.Join(append(lines, ""), "\n")
	})
}

// filesWith lists the files in a folder of the project that hold the text.
func (w *world) filesWith(folder, text string) (found []string) {
	_ = filepath.WalkDir(filepath.Join(w.Dir, folder), func(path string, _ os.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), text) {
			found = append(found, path)
		}
		return nil
	})
	return found
}
