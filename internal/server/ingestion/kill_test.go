package ingestion

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schedule"
)

const victimVariable = "TARN_TEST_SERVE"

// TestMain serves a project when it is the kill test's victim. It prints its URL, and then the name of each step that starts.
func TestMain(m *testing.M) {
	dir := os.Getenv(victimVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	ctx := context.Background()
	s, err := schedule.New(ctx, dir, pipeline.Options{}, nil)
	if err != nil {
		panic(err)
	}
	fmt.Println(httptest.NewServer(muxOf(Routes(s))).URL)
	events := s.Subscribe(ctx)
	go s.Run(ctx) //nolint:errcheck // it is killed
	for event := range events {
		if event.Kind == schedule.StepStarted {
			fmt.Println(event.Step)
		}
	}
}

// With _row as the key, a request that was applied twice under two names, or in part, would show.
func TestKilledServerHasEveryAcceptedRecordOnce(t *testing.T) {
	t.Parallel()
	const senders, perRequest = 3, 5
	p := pipelinetest.New(t, stream+"    key: _row\n    fields: {request: integer}\ntransforms:\n  sizes: {sql: 'SELECT request, COUNT(*) AS n FROM people GROUP BY request'}\n")
	var (
		mu       sync.Mutex
		sent     int
		accepted []string
	)
	for _, stepsToLive := range []int{3, 4, 5} {
		victim := exec.CommandContext(t.Context(), os.Args[0])
		victim.Env, victim.Stderr = append(os.Environ(), victimVariable+"="+p.Dir), os.Stderr
		stdout, _ := victim.StdoutPipe()
		lines := bufio.NewScanner(stdout)
		if err := victim.Start(); err != nil || !lines.Scan() {
			t.Fatalf("the server did not start: %v", err)
		}
		url := lines.Text() + "/api/v1/ingest/" + people
		var sending sync.WaitGroup
		for range senders {
			sending.Go(func() {
				for {
					mu.Lock()
					sent++
					number := strconv.Itoa(sent)
					mu.Unlock()
					records := strings.Repeat(`,{"request":`+number+`}`, perRequest)[1:]
					reply, err := http.Post(url, "application/json", strings.NewReader(`{"data":[`+records+`]}`))
					if err != nil {
						return
					}
					_ = reply.Body.Close()
					mu.Lock()
					if reply.StatusCode == http.StatusAccepted {
						accepted = append(accepted, number)
					}
					mu.Unlock()
				}
			})
		}
		for i := 0; i < stepsToLive && lines.Scan(); i++ {
			continue
		}
		_, _ = victim.Process.Kill(), victim.Wait()
		sending.Wait()
	}
	p.Run()
	sizes := map[string]bool{}
	for row := range strings.FieldsSeq(p.CSV("SELECT request, n FROM sizes")) {
		sizes[row] = true
	}
	for _, number := range accepted {
		if !sizes[fmt.Sprint(number, ",", perRequest)] {
			t.Fatalf("request %s, of %d accepted, is not there exactly once", number, len(accepted))
		}
	}
	p.Expect(fmt.Sprint("SELECT request FROM sizes WHERE n <> ", perRequest))
	if len(accepted) == 0 {
		t.Error("no request was accepted")
	}
}
