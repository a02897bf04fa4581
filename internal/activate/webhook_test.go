package activate_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarndata/tarn/internal/activate"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const hookSecret, hookToken = "a-secret-to-keep", "a-token-in-the-address"

const toHook = `to: {webhook: "${TEST_HOOK}", secret: "${TEST_SECRET}"}`

type event struct {
	ActionDeveloperName, EventPrompt, SourceObjectDeveloperName string
	EventUUID                                                   string
	PayloadCurrentValue, PayloadPrevValue                       string
}

// receiver is a loopback webhook. answer, if set, may refuse a request by writing a status and returning false.
type receiver struct {
	mu       sync.Mutex
	answer   func(w http.ResponseWriter, r *http.Request, events int) bool
	requests int
	accepted []event
}

func newReceiver(t *testing.T) *receiver {
	activate.Hurry(t)
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body := must(io.ReadAll(request.Body))
		var payload struct {
			Count  int
			Events []event
		}
		if err := json.Unmarshal(body, &payload); err != nil || payload.Count != len(payload.Events) || slices.Max(body) > 127 ||
			request.Header.Get("x-signature") != activate.Signature(hookSecret, body) {
			t.Errorf("bad request (%v): %s", err, body)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.requests++; r.answer == nil || r.answer(w, request, payload.Count) {
			r.accepted = append(r.accepted, payload.Events...)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("TEST_HOOK", server.URL+"/"+hookToken)
	t.Setenv("TEST_SECRET", hookSecret)
	return r
}

func (r *receiver) answerWith(answer func(w http.ResponseWriter, r *http.Request, events int) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer, r.requests = answer, 0
}

func (r *receiver) refuseWith(status int, headers ...string) {
	r.answerWith(func(w http.ResponseWriter, _ *http.Request, _ int) bool {
		if len(headers) > 0 {
			w.Header().Set(headers[0], headers[1])
		}
		w.WriteHeader(status)
		return false
	})
}

// take lists what was accepted since the last call.
func (r *receiver) take() (lines []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.accepted {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(e.ActionDeveloperName, e.EventPrompt, e.PayloadCurrentValue, e.PayloadPrevValue)), " "))
	}
	r.accepted = nil
	return lines
}

func (r *receiver) expect(t *testing.T, want ...string) {
	t.Helper()
	if got := r.take(); !slices.Equal(got, want) {
		t.Fatalf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestSignature(t *testing.T) {
	if got := activate.Signature("k1", []byte(`{"count":0}`)); got != "vkQ3drIUgX3qfRlIf0k+9aLtkJhtrxAxSkUQiSWbYaE=" {
		t.Error(got)
	}
}

func TestActionsSeeEveryVersion(t *testing.T) {
	r := newReceiver(t)
	p := pipelinetest.New(t, everyone+`actions:
  every: {object: people, `+toHook+`}
  some: {object: Individual, events: [insert, delete], where: FirstName <> 'Bo', fields: [Id], backfill: true, `+toHook+`}`)
	p.Upsert("people", "id,name", "a,Ana", "b,Bo")
	p.Run()
	if source := r.accepted[0].SourceObjectDeveloperName; source != "ssot__Individual__dlm" {
		t.Error(source)
	}
	r.expect(t, `some INSERT {"Id":"a","KQ_Id":null}`)

	p.Upsert("people", "id,name", "a,Åsa😀")
	p.Run("people")
	p.Delete("people", "a", "b")
	p.Run()
	r.expect(t,
		`every UPDATE {"id":"a","KQ_id":null,"name":"Åsa😀"} {"id":"a","KQ_id":null,"name":"Ana"}`,
		`every DELETE {"id":"a","KQ_id":null,"name":"Åsa😀"}`,
		`every DELETE {"id":"b","KQ_id":null,"name":"Bo"}`,
		`some DELETE {"Id":"a","KQ_Id":null}`)
	p.TryRun(pipeline.RunOptions{Full: true})
	r.expect(t)
}

func TestActivationsToAWebhook(t *testing.T) {
	r := newReceiver(t)
	p := pipelinetest.New(t, everyone+`activations:
  part: {segment: all, `+toHook+`}
  whole: {segment: all, publish: full, `+toHook+`}`)
	line := func(name, prompt, id, deltaType string) string {
		text := fmt.Sprintf(`%s %s {"Id":%q,"KQ_Id":null,"Delta_Type":%q}`, name, prompt, id, deltaType)
		if deltaType == "D" {
			text += fmt.Sprintf(` {"Id":%q,"KQ_Id":null}`, id)
		}
		return text
	}
	p.Upsert("people", "id,name", "a,Ana", "b,Bo")
	p.Run()
	r.expect(t, line("part", "INSERT", "a", "A"), line("part", "INSERT", "b", "A"), line("whole", "INSERT", "a", "A"), line("whole", "INSERT", "b", "A"))
	p.Delete("people", "a")
	p.Run()
	p.Run()
	r.expect(t, line("part", "DELETE", "a", "D"), line("whole", "DELETE", "a", "D"), line("whole", "INSERT", "b", "A"))
}

func TestABackfillResumesWhileItsObjectChanges(t *testing.T) {
	r := newReceiver(t)
	p := pipelinetest.New(t, everyone+"actions: {a: {object: people, backfill: true, fields: [name], "+toHook+"}}")
	var rows, want []string
	for i := range 450 {
		rows, want = append(rows, fmt.Sprintf("%03d,old", i)), append(want, fmt.Sprintf(`a INSERT {"id":"%03d","name":"old"}`, i))
	}
	p.Upsert("people", "id,name", rows...)
	r.answerWith(func(w http.ResponseWriter, _ *http.Request, _ int) bool {
		if r.requests > 1 {
			w.WriteHeader(http.StatusBadRequest)
		}
		return r.requests == 1
	})
	expectFailure(t, p, "a", "400 Bad Request; up to 250 changes wait")
	p.Upsert("people", "id,name", "400,new", "0000,new")
	p.Delete("people", "001")
	r.answerWith(func(w http.ResponseWriter, _ *http.Request, events int) bool {
		if events > 60 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
		return events <= 60
	})
	p.Run()
	r.expect(t, append(want, `a INSERT {"id":"0000","name":"new"}`, `a DELETE {"id":"001","name":"old"}`, `a UPDATE {"id":"400","name":"new"} {"id":"400","name":"old"}`)...)
}

func TestASlowDestinationGetsTheRestInTheNextRun(t *testing.T) {
	r := newReceiver(t)
	activate.OneBatchPerRun()
	p := pipelinetest.New(t, everyone+"actions: {a: {object: people, backfill: true, "+toHook+"}}")
	var rows []string
	for i := range 250 {
		rows = append(rows, fmt.Sprint(i, ",x"))
	}
	p.Upsert("people", "id,name", rows...)
	for _, want := range [][2]int{{200, 1}, {50, 0}} {
		if report := p.Run("a").Step("a"); [2]int{len(r.take()), len(report.Warnings)} != want {
			t.Fatalf("want %v events and warnings: %+v", want, report)
		}
	}
}

func TestADeadDestinationLosesAndLeaksNothing(t *testing.T) {
	r := newReceiver(t)
	p := pipelinetest.New(t, activation("to: {files: out}")+"\nactions: {a: {object: people, fields: [id], "+toHook+"}}")
	t.Setenv("TEST_SECRET", "")
	p.Run()
	p.Upsert("people", "id,name", "a,Ana")
	expectFailure(t, p, "a", "no value for TEST_SECRET")
	t.Setenv("TEST_SECRET", hookSecret)
	expectRequests := func(reason string, want int) {
		t.Helper()
		expectFailure(t, p, "a", reason)
		if r.mu.Lock(); r.requests != want {
			t.Errorf("%s: %d requests, want %d", reason, r.requests, want)
		}
		r.mu.Unlock()
	}
	r.refuseWith(http.StatusServiceUnavailable)
	expectRequests("503", 5)
	r.refuseWith(http.StatusTemporaryRedirect, "Location", "/moved")
	expectRequests("redirects are not followed", 1)
	r.answerWith(func(http.ResponseWriter, *http.Request, int) bool { panic(http.ErrAbortHandler) })
	expectRequests("cannot be reached", 5)
	r.refuseWith(http.StatusTooManyRequests, "Retry-After", "600")
	expectRequests("asked for a rest of 10m0s", 1)
	expectRequests("asked for no request before", 1)
	expectLast(t, p, "out", "out-00000001.csv", "Id,KQ_Id,FirstName,Delta_Type\na,,Ana,A\n")

	r.answerWith(func(_ http.ResponseWriter, request *http.Request, _ int) bool {
		if r.requests == 1 {
			<-request.Context().Done()
		}
		return r.requests > 1
	})
	p.TryRun(pipeline.RunOptions{Names: []string{"a"}, Full: true})
	r.expect(t, `a INSERT {"id":"a"}`)

	err := filepath.WalkDir(p.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content := must(os.ReadFile(path)); bytes.Contains(content, []byte(hookSecret)) || bytes.Contains(content, []byte(hookToken)) {
				t.Errorf("%s holds a secret", path)
			}
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
