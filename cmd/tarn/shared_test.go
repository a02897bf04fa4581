//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/testing/pgtest"
	"github.com/tarndata/tarn/internal/testing/s3test"
)

const sharedProject = `streams:
  entries: {api: {source: bank, object: entry}, key: id, fields: {id: text, account: integer, amount: integer}}
transforms:
  balances: {sql: "SELECT account, SUM(amount) AS total, COUNT(*) AS n FROM entries GROUP BY account"}
  overall: {sql: "SELECT n % 3 AS kind, SUM(n) AS n FROM balances GROUP BY n % 3"}
actions:
  told: {object: entries, events: [insert], to: {webhook: "RECEIVER"}}
lake: {warehouse: "WAREHOUSE", catalog: "${CATALOG_URL}", lease: LEASE}
`

const (
	sharedToken = "a token for the servers of this test"
	newEntries  = 4 // in each request, beside the update of its sender's counter
)

// member is a folder with its own copy of the definitions, and the `tarn serve` that runs in it.
type member struct {
	*pipelinetest.Project
	t       *testing.T
	command *exec.Cmd
	url     atomic.Value
	log     bytes.Buffer
	// accepted holds the names of the requests that were answered with 202.
	accepted sync.Map
	count    atomic.Int64
}

func (m *member) start() {
	m.command = exec.Command("tarn", "-C", m.Dir, "serve", "--listen", "127.0.0.1:0", "--json")
	m.command.Env, m.command.Stderr = append(os.Environ(), "TARN_TOKEN="+sharedToken), &m.log
	stdout, _ := m.command.StdoutPipe()
	if err := m.command.Start(); err != nil {
		m.t.Fatal(err)
	}
	var announced struct{ URL string }
	if err := json.NewDecoder(bufio.NewReader(stdout)).Decode(&announced); err != nil {
		m.t.Fatalf("the server did not start: %v", err)
	}
	m.url.Store(announced.URL)
}

func (m *member) signal(signal syscall.Signal) {
	if err := m.command.Process.Signal(signal); err != nil {
		m.t.Fatal(err)
	}
}

func (m *member) kill() {
	if m.command != nil && m.command.ProcessState == nil {
		_, _ = m.command.Process.Kill(), m.command.Wait()
	}
}

// send posts requests until told to stop. Each has new rows, and sets the sender's counter to its own number.
func (m *member) send(sender string, stop <-chan struct{}) {
	for number := 1; ; number++ {
		select {
		case <-stop:
			return
		case <-time.After(40 * time.Millisecond):
		}
		name := fmt.Sprint(sender, "-", number)
		records := fmt.Sprintf(`{"id":%q,"account":-1,"amount":%d}`, sender, number)
		for i := range newEntries {
			records += fmt.Sprintf(`,{"id":"%s-%d","account":%d,"amount":%d}`, name, i, (number*7+i)%40, number)
		}
		request, _ := http.NewRequest(http.MethodPost, m.url.Load().(string)+"/api/v1/ingest/sources/bank/entry", strings.NewReader(`{"data":[`+records+`]}`))
		request.Header.Set("Authorization", "Bearer "+sharedToken)
		request.Header.Set("Content-Type", "application/json")
		if reply, err := http.DefaultClient.Do(request); err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusAccepted {
			m.accepted.Store(name, true)
			m.count.Add(1)
		}
	}
}

// keepFlushing asks for a table as another engine would. Under load, the server would write files only once a minute.
func (m *member) keepFlushing(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, m.url.Load().(string)+"/iceberg/v1/namespaces/lake/tables/entries", nil)
		request.Header.Set("Authorization", "Bearer "+sharedToken)
		if reply, err := http.DefaultClient.Do(request); err == nil {
			_ = reply.Body.Close()
		}
	}
}

// stopMidStep stops the process at a moment when it holds the lake's lease and has begun files that it has not committed.
func (m *member) stopMidStep(catalog string) {
	ctx, cancel := context.WithCancel(m.t.Context())
	defer cancel()
	go m.keepFlushing(ctx)
	staging := func() bool {
		drafts, _ := os.ReadDir(filepath.Join(m.Dir, ".tarn", "tmp"))
		return len(drafts) > 0
	}
	holding := fmt.Sprintf(`SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND granted
		AND objsubid = 2 AND objid = 1 AND application_name LIKE '%%process %d on%%'`, m.command.Process.Pid)
	awaitEvery(m.t, time.Millisecond, "a step under way", func() bool {
		if !staging() {
			return false
		}
		if m.signal(syscall.SIGSTOP); len(pgtest.Exec(m.t, catalog, holding)) > 0 && staging() {
			return true
		}
		m.signal(syscall.SIGCONT)
		return false
	})
}

func awaitEvery(t *testing.T, interval time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(interval) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw %s", what)
		}
	}
}

func TestServersShareALake(t *testing.T) {
	database := pgtest.Start(t, pgtest.Options{WALLevel: "replica"})
	t.Run("in a folder", func(t *testing.T) { shareALake(t, database, database.Database(t, "folder"), t.TempDir()) })
	t.Run("on S3", func(t *testing.T) {
		store := s3test.Start(t)
		store.Setenv(t)
		t.Run("moved there", func(t *testing.T) { migrateALake(t, database.Database(t, "moved"), store.NewLocation(t)) })
		t.Run("under load", func(t *testing.T) { shareALake(t, database, database.Database(t, "s3"), store.NewLocation(t)) })
	})
}

// shareALake loads two servers while one is stopped past its lease, the other is killed, and then the catalog is.
func shareALake(t *testing.T, database *pgtest.Server, catalog, warehouse string) {
	t.Setenv("CATALOG_URL", catalog)
	var told sync.Map // a row's content to its event's id
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var payload struct {
			Events []struct{ EventUUID, PayloadCurrentValue string }
		}
		body, _ := io.ReadAll(request.Body)
		_ = json.Unmarshal(body, &payload) // a killed sender's is cut short
		for _, event := range payload.Events {
			if id, _ := told.LoadOrStore(event.PayloadCurrentValue, event.EventUUID); id != event.EventUUID {
				t.Errorf("%s came under two ids", event.PayloadCurrentValue)
			}
		}
	}))
	defer receiver.Close()
	definitions := func(lease string) string {
		return strings.NewReplacer("RECEIVER", receiver.URL, "WAREHOUSE", warehouse, "LEASE", lease).Replace(sharedProject)
	}
	checker := pipelinetest.New(t, definitions("1m"))
	checker.Run()
	a, b := &member{Project: pipelinetest.New(t, definitions("2s")), t: t}, &member{Project: pipelinetest.New(t, definitions("2s")), t: t}
	var sending sync.WaitGroup
	stop := make(chan struct{})
	stopSending := sync.OnceFunc(func() { close(stop) })
	defer func() {
		stopSending()
		a.kill()
		b.kill()
		sending.Wait()
		for _, log := range []string{a.log.String(), b.log.String()} {
			if t.Failed() || testing.Verbose() {
				t.Log(log)
			}
			if strings.Contains(log, pgtest.Password) {
				t.Error("a log shows the catalog's password")
			}
		}
	}()
	for name, m := range map[string]*member{"a": a, "b": b} {
		m.start()
		sending.Go(func() { m.send(name+"1", stop) })
		sending.Go(func() { m.send(name+"2", stop) })
	}
	number := func(query string) int64 { return checker.Rows(query)[0][0].(int64) }
	await := func(what string, holds func() bool) { t.Helper(); awaitEvery(t, 300*time.Millisecond, what, holds) }
	// goesOn waits until requests that a server has yet to get are stored, and have been through both transforms.
	goesOn := func(what string, m *member, senders string) {
		t.Helper()
		wanted := (m.count.Load() + 10) * newEntries
		await(what, func() bool {
			return number("SELECT COUNT(*) FROM entries WHERE account >= 0 AND id LIKE '"+senders+"%'") >= wanted
		})
		stored := number("SELECT COUNT(*) FROM entries")
		await(what+" downstream", func() bool { return number("SELECT CAST(COALESCE(SUM(n), 0) AS integer) FROM overall") >= stored })
	}
	goesOn("the first server work", a, "a")
	goesOn("the second server work", b, "b")

	a.stopMidStep(catalog)
	goesOn("work go on beside a stopped server", b, "b")
	checker.With(func(p *pipeline.Pipeline) error { _, err := p.Maintain(t.Context(), false); return err }) // takes its files away
	a.signal(syscall.SIGCONT)
	goesOn("the stopped server work again", a, "a")

	b.stopMidStep(catalog)
	b.kill()
	goesOn("work go on without a killed server", a, "a")
	b.start()
	goesOn("the killed server work again", b, "b")

	database.Kill()
	output, err := exec.Command("tarn", "-C", checker.Dir, "run").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "the PostgreSQL catalog cannot be reached") || strings.Contains(string(output), pgtest.Password) {
		t.Errorf("with no catalog, run gave %v: %s", err, output)
	}
	if err := database.Restart(); err != nil {
		t.Fatal(err)
	}
	goesOn("work go on when the catalog is back", a, "a")

	stopSending()
	sending.Wait()
	await("every inbox empty and every insert told", func() bool {
		for _, m := range []*member{a, b} {
			if logs, _ := filepath.Glob(filepath.Join(m.Dir, ".tarn/inbox/entries/*.log")); len(logs) > 0 {
				return false
			}
		}
		var events int64
		told.Range(func(_, _ any) bool { events++; return true })
		stored := number("SELECT COUNT(*) FROM entries")
		return events == stored && number("SELECT CAST(SUM(n) AS integer) FROM overall") == stored
	})
	await("the servers come to rest", func() (fresh bool) {
		checker.With(func(p *pipeline.Pipeline) error {
			statuses, err := p.Status(t.Context())
			fresh = true
			for _, status := range statuses {
				fresh = fresh && status.State == pipeline.Fresh
			}
			return err
		})
		return fresh
	})
	expectEachRequestOnce(t, checker, a, b)
	checker.Verify()
	for _, object := range []string{"entries", "balances", "overall"} {
		checker.ExpectFeedReplays(object)
	}
}

// expectEachRequestOnce needs more than the rows, since an upsert that is applied twice leaves the same ones.
// So it also counts the requests in the reports that went in with the commits, and looks in the feed for a counter that went back.
func expectEachRequestOnce(t *testing.T, checker *pipelinetest.Project, members ...*member) {
	stored := map[string]int{}
	for _, row := range checker.Rows("SELECT id FROM entries WHERE account >= 0") {
		id := row[0].(string)
		stored[id[:strings.LastIndex(id, "-")]]++
	}
	for _, m := range members {
		m.accepted.Range(func(name, _ any) bool {
			if stored[name.(string)] != newEntries {
				t.Errorf("the accepted request %s has %d rows", name, stored[name.(string)])
			}
			return true
		})
	}
	var applied int
	checker.With(func(p *pipeline.Pipeline) error {
		history, err := p.History(t.Context(), 0)
		for _, run := range history {
			for _, report := range run.Steps {
				var requests int
				if _, err := fmt.Sscanf(report.Reason, "%d request", &requests); err == nil && report.Name == "entries" && report.Worked() {
					applied += requests
				}
			}
		}
		return err
	})
	if applied != len(stored) {
		t.Errorf("the stream's commits applied %d requests, of %d", applied, len(stored))
	}
	t.Logf("%d requests", len(stored))
	counters := map[any]int64{}
	checker.With(func(p *pipeline.Pipeline) error {
		return p.Changes(t.Context(), "entries", 0, func(rows *pipeline.Rows) error {
			return rows.Each(t.Context(), func(change schema.Row) error {
				if kind, id, amount := change[1], change[2], change[4].(int64); kind != lake.UpdatePreimage {
					if kind == lake.Delete || amount <= counters[id] {
						return fmt.Errorf("the feed has %v after %d", change, counters[id])
					}
					counters[id] = amount
				}
				return nil
			})
		})
	})
}
