package iceberg_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schedule"
	"github.com/tarndata/tarn/internal/server"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/testing/pgtest"
	"github.com/tarndata/tarn/internal/testing/s3test"
)

func followPyIceberg(t *testing.T, warehouse, format string, rounds int) *pipelinetest.Project {
	python := os.Getenv("TARN_TEST_PYTHON")
	if python == "" {
		t.Skip("needs Python with PyIceberg; set TARN_TEST_PYTHON")
	}
	p := pipelinetest.New(t, bySQLite)
	writer := exec.CommandContext(t.Context(), python, "testdata/writer.py", p.Dir, warehouse, format)
	requests, _ := writer.StdinPipe()
	output, _ := writer.StdoutPipe()
	if writer.Stderr = os.Stderr; writer.Start() != nil {
		t.Fatal("Python did not start")
	}
	defer func() { _, _ = requests.Close(), writer.Wait() }()
	scans := json.NewDecoder(output)
	for round := range rounds {
		var want []string
		if fmt.Fprintln(requests); scans.Decode(&want) != nil {
			t.Fatal("the writer has failed")
		}
		p.Run()
		expectRows(t, p, fmt.Sprint("round ", round), want)
	}
	return p
}

func TestTheStreamEqualsPyIcebergsScan(t *testing.T) {
	t.Parallel()
	followPyIceberg(t, "file://"+t.TempDir(), "1", 15)
	p := followPyIceberg(t, "file://"+t.TempDir(), "2", 30)
	p.Write("tarn.yaml", `streams: {kinds: {iceberg: {catalog: "sqlite:///outside.db", table: shop.kinds}, key: id}}`)
	p.Run()
	p.Expect("SELECT * FROM kinds ORDER BY id", `1,true,0.1,-12345678901234567890.12,1969-12-31,09:30:00.000000,2026-01-02T03:04:05.000006Z,/wA=,`+
		`"[""a"",""b\""""]","{""city"":""A&B"",""floors"":[1,2]}","{""x"":1}"`, "2,,,,,,,,,,")
}

func TestATableOnS3(t *testing.T) {
	store := s3test.Start(t)
	store.Setenv(t)
	followPyIceberg(t, store.NewLocation(t), "2", 8)
}

func TestGlue(t *testing.T) {
	w := newWorld(t, 2, false)
	var calls atomic.Int64
	glue := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		var asked struct{ DatabaseName, Name string }
		if calls.Add(1); json.NewDecoder(r.Body).Decode(&asked) != nil || r.Header.Get("X-Amz-Target") != "AWSGlue.GetTable" || asked.DatabaseName+"."+asked.Name != "shop.orders" {
			t.Errorf("Glue was asked %v, %+v", r.Header, asked)
		}
		fmt.Fprintf(reply, `{"Table": {"Name": "orders", "DatabaseName": "shop", "TableType": "EXTERNAL_TABLE", "Parameters": {"table_type": "ICEBERG", "metadata_location": %q}}}`, w.outside.MetadataLocation())
	}))
	defer glue.Close()
	s3test.Setenv(t, glue.URL)
	w.Write("tarn.yaml", "streams: {orders: {iceberg: {catalog: glue, table: shop.orders}}}")
	w.append(1, 2)
	w.expectRun(pipeline.Full, 2)
	w.append(3)
	w.expectRun(pipeline.Incremental, 1)
	calls.Store(0)
	if w.expectRun(pipeline.Skipped, 0); calls.Load() != 1 {
		t.Errorf("an unchanged table cost %d calls", calls.Load())
	}
}

const upstream = `
streams:
  people: {files: in/*.csv, key: id, qualifier: A, fields: {id: text, name: text, wide: "number(22,2)"}}
mappings:
  m: {from: people, to: Individual, fields: {Id: id, FirstName: name}}
`

func TestAnotherTarnByItsCatalog(t *testing.T) {
	t.Parallel()
	catalog := pgtest.Start(t, pgtest.Options{WALLevel: "replica"}).Database(t, "lake")
	first := pipelinetest.New(t, upstream+fmt.Sprintf("lake: {catalog: %q, warehouse: %q}\n", catalog, t.TempDir()))
	second := pipelinetest.New(t, fmt.Sprintf("streams: {orders: {iceberg: {catalog: %q, table: lake.people}}, lower: {iceberg: {catalog: %[1]q, table: model.individual}}}", catalog))
	const rows = "SELECT id, name, wide FROM %s ORDER BY 1"
	for round := range 20 { // past a compaction
		first.Upsert("in", "id,name,wide", fmt.Sprintf("%d,n%d,-1234567890123456789%d.5", round%7, round, round%10), fmt.Sprintf("k%d,new,1", round))
		first.Delete("in", fmt.Sprint("k", round-3))
		first.Run()
		if report := second.Run().Step("orders"); round > 0 && report.Mode != pipeline.Incremental {
			t.Errorf("round %d: %+v", round, report)
		}
		if got, want := second.CSV(fmt.Sprintf(rows, "orders")), first.CSV(fmt.Sprintf(rows, "people")); got != want {
			t.Fatalf("round %d:\n%s, not\n%s", round, got, want)
		}
	}
	first.With(func(p *pipeline.Pipeline) error {
		_, err := p.Erase(t.Context(), pipeline.EraseRequest{Object: "people", IDs: []string{"3"}})
		return err
	})
	second.Run()
	second.Expect("SELECT COUNT(*), COUNT(*) FILTER (WHERE Id = '3') FROM lower", "9,0")
}

func background(t *testing.T, run func(context.Context) error, closer func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = run(ctx) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
		_ = closer()
	})
}

func TestAServerFollowsAnotherTarnsRESTCatalog(t *testing.T) {
	t.Parallel()
	first := pipelinetest.New(t, upstream)
	first.Upsert("in", "id,name,wide", "1,Ana,1", "2,Bo,2")
	first.Run()
	_, secret, err := auth.NewStore(first.Dir).Create("reader", []auth.Scope{auth.Query}, 0)
	served, serverErr := server.New(t.Context(), server.Options{Dir: first.Dir, Log: slog.New(slog.DiscardHandler)})
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || serverErr != nil || listenErr != nil {
		t.Fatal(err, serverErr, listenErr)
	}
	background(t, func(ctx context.Context) error { return served.Serve(ctx, listener) }, served.Close)

	const definition = `streams: {orders: {iceberg: {catalog: "http://%s/iceberg", table: lake.people, credential: "reader:%s", poll: 1s}}}`
	second := pipelinetest.New(t, fmt.Sprintf(definition, listener.Addr(), "not-the-token"))
	if report := second.TryRun(pipeline.RunOptions{}).Step("orders"); !strings.Contains(report.Reason, "check token: or credential:") {
		t.Errorf("with a wrong secret: %+v", report)
	}
	second.Write("tarn.yaml", fmt.Sprintf(definition, listener.Addr(), secret))
	second.Run()
	scheduler, err := schedule.New(t.Context(), second.Dir, pipeline.Options{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	background(t, scheduler.Run, scheduler.Close)
	await := func(want string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); second.CSV("SELECT id, name FROM orders ORDER BY 1") != want; time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the stream never had %q", want)
			}
		}
	}
	await("id,name\n1,Ana\n2,Bo\n")
	first.Upsert("in", "id,name,wide", "2,Bea,2", "3,Cy,3")
	first.Delete("in", "1")
	await("id,name\n2,Bea\n3,Cy\n")
	if left := pipelinetest.Traces(t, filepath.Join(second.Dir, ".tarn", "catalog.db"), secret); len(left) > 0 {
		t.Errorf("the secret was stored: %q", left)
	}
}
