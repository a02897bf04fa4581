package activate_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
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
	"github.com/tarndata/tarn/internal/schema"
)

const toList = `to: {webhook: "${TEST_HOOK}", headers: {Authorization: "Bearer ${TEST_TOKEN}"}, format: json}`

// picky takes plain JSON over HTTPS. It answers 400 to a wrong token, as some services do, and to a request with a text that it dislikes.
type picky struct {
	sync.Mutex
	*httptest.Server
	dislikes string
	records  []string
	requests int
	closed   bool // the last accepted request ended a snapshot
}

func newPicky(t *testing.T) *picky {
	activate.Hurry(t)
	r := &picky{dislikes: "bad"}
	r.Server = httptest.NewUnstartedServer(r)
	r.Config.ErrorLog = log.New(io.Discard, "", 0)
	r.StartTLS()
	usual := http.DefaultTransport
	http.DefaultTransport = r.Client().Transport
	t.Cleanup(func() { http.DefaultTransport = usual; r.Close() })
	t.Setenv("TEST_HOOK", r.URL)
	t.Setenv("TEST_TOKEN", hookToken)
	return r
}

func (r *picky) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.Lock()
	defer r.Unlock()
	var body struct {
		Records  []map[string]any
		Snapshot struct{ Last bool }
	}
	must(0, json.NewDecoder(request.Body).Decode(&body))
	if r.requests++; request.Header.Get("Authorization") != "Bearer "+hookToken {
		http.Error(w, "unknown "+request.Header.Get("Authorization"), http.StatusBadRequest)
		return
	}
	var lines []string
	for _, record := range body.Records {
		line := fmt.Sprint(record[activate.DeltaType], " ", record["email"], " ", record["name"])
		if lines = append(lines, line); strings.Contains(line, r.dislikes) {
			http.Error(w, "cannot take "+line, http.StatusBadRequest)
			return
		}
	}
	r.records, r.closed = append(r.records, lines...), body.Snapshot.Last
}

func (r *picky) dislike(text string) {
	r.Lock()
	defer r.Unlock()
	r.dislikes = text
}

func (r *picky) expect(t *testing.T, want ...string) {
	t.Helper()
	r.Lock()
	defer r.Unlock()
	if !slices.Equal(r.records, want) {
		t.Fatalf("got %q\nwant %q", r.records, want)
	}
	r.records, r.requests = nil, 0
}

// refused lists what a step has set aside, without the times, and then any warning.
func refused(t *testing.T, p *pipelinetest.Project, name string) (lines []string) {
	p.With(func(opened *pipeline.Pipeline) error {
		return opened.Refused(t.Context(), name, func(rows *pipeline.Rows) error {
			defer func() { lines = append(lines, rows.Warnings...) }()
			return rows.Each(t.Context(), func(row schema.Row) error {
				var cells []string
				for _, value := range row[:len(row)-1] {
					cells = append(cells, schema.Format(value))
				}
				lines = append(lines, strings.Join(cells, ","))
				return nil
			})
		})
	})
	return lines
}

func expectRefused(t *testing.T, p *pipelinetest.Project, name string, starts ...string) {
	t.Helper()
	if got := refused(t, p, name); !slices.EqualFunc(got, starts, strings.HasPrefix) {
		t.Fatalf("set aside: %q\nwant %q", got, starts)
	}
}

func resend(t *testing.T, p *pipelinetest.Project, name string) (report pipeline.StepReport) {
	p.With(func(opened *pipeline.Pipeline) error {
		run, err := opened.Resend(t.Context(), name)
		if err == nil {
			report = run.Steps[0]
		}
		return err
	})
	return report
}

const listFields = "key: email, fields: [EmailAddress AS email, FirstName AS name], "

func TestARefusedRecordIsSetAsideAndOvertakesNothing(t *testing.T) {
	r := newPicky(t)
	p := pipelinetest.New(t, mailing(listFields+toList))
	p.Upsert("people", "id,name,email", "1,bad,a@x.example", `2,"B""o\",b@x.example`, "3,bad,c@x.example", "4,bad,d@x.example")
	if report := p.Run().Step("out"); report.Rejected != 3 || report.Delivered != 1 || !r.closed {
		t.Fatalf("snapshot closed: %v; %+v", r.closed, report)
	}
	r.expect(t, `A b@x.example B"o\`, `A b@x.example B"o\`)
	expectRefused(t, p, "out", "insert,a@x.example,bad,the webhook answered 400 Bad Request: cannot take A a@x.example bad", "insert,c@", "insert,d@")
	p.Run()
	r.expect(t)

	p.Upsert("people", "id,name,email", "1,Ana,a@x.example")
	p.Upsert("consents", "id,status", "3,OptOut") // its removal is refused too, and the receiver never had it
	p.Run()
	r.expect(t, "U a@x.example Ana", "U a@x.example Ana")
	expectRefused(t, p, "out", "insert,d@")

	r.dislike("D b@")
	p.Delete("people", "2") // alone, so another member is stated to see that the receiver works
	p.Run()
	r.expect(t, "U a@x.example Ana")
	expectRefused(t, p, "out", `delete,b@x.example,B"o\,`, "insert,d@")
	p.With(func(opened *pipeline.Pipeline) error {
		statuses, err := opened.Status(t.Context())
		if !slices.ContainsFunc(statuses, func(s pipeline.ObjectStatus) bool { return s.Rejected == 2 && s.NeedsAttention() }) {
			t.Errorf("a refused removal needs no attention: %+v", statuses)
		}
		return err
	})

	if report := resend(t, p, "out"); report.Rejected != 1 || report.Delivered != 1 {
		t.Fatalf("%+v", report)
	}
	r.dislike("nothing")
	resend(t, p, "out")
	r.expect(t, "A d@x.example bad", `D b@x.example B"o\`)
	expectRefused(t, p, "out")
}

func TestABadCredentialOrCertificateSetsNothingAside(t *testing.T) {
	r := newPicky(t)
	p := pipelinetest.New(t, mailing(listFields+toList))
	p.Upsert("people", "id,name,email", "a,Ana,a@x.example")
	trusting := http.DefaultTransport
	http.DefaultTransport = &http.Transport{}
	expectFailure(t, p, "out", "certificate")
	http.DefaultTransport = trusting
	p.Run()
	r.expect(t, "A a@x.example Ana")

	var rows, want []string
	for i := range 300 {
		rows, want = append(rows, fmt.Sprintf("%d,x,%03[1]d@x.example", i)), append(want, fmt.Sprintf("A %03d@x.example x", i))
	}
	p.Upsert("people", "id,name,email", rows...)
	t.Setenv("TEST_TOKEN", "two\r\nLines: here")
	expectFailure(t, p, "out", "has a line break")
	t.Setenv("TEST_TOKEN", "an-expired-token")
	expectFailure(t, p, "out", "400 Bad Request (`tarn refused out` shows its words); up to 300 changes wait")
	if r.requests > 40 {
		t.Errorf("%d requests with a bad token", r.requests)
	}
	expectRefused(t, p, "out", "changes wait, and are not set aside while the receiver accepts none; the webhook answered 400 Bad Request: unknown Bearer ${TEST_TOKEN}")
	t.Setenv("TEST_TOKEN", hookToken)
	p.Run()
	r.expect(t, want...)
	expectRefused(t, p, "out")
}

func TestAnActionsRefusedEventWaitsForAWitness(t *testing.T) {
	r := newPicky(t)
	p := pipelinetest.New(t, reachable+"actions: {a: {object: people, fields: [email, name], "+toList+"}}")
	p.Run()
	p.Upsert("people", "id,name,email", "1,bad,a@x.example")
	expectFailure(t, p, "a", "400 Bad Request")
	p.Upsert("people", "id,name,email", "1,Ana,a@x.example", "2,Bo,b@x.example", "3,bad,c@x.example", "4,Di,d@x.example")
	p.Run()
	r.expect(t, "A b@x.example Bo", "U a@x.example Ana", "A d@x.example Di")
	expectRefused(t, p, "a", "insert,1,", "insert,3,")

	r.dislike("nothing")
	original := p.Dir
	p.Dir = filepath.Join(t.TempDir(), "copy")
	must(0, os.CopyFS(p.Dir, os.DirFS(original)))
	if report := resend(t, p, "a"); !report.Held {
		t.Fatalf("a copy resends: %+v", report)
	}
	p.Dir = original
	p.Delete("people", "3")
	p.Run("people")
	resend(t, p, "a")
	r.expect(t, "D c@x.example bad", "A a@x.example Ana")
}

func TestManyBadRecordsAtTheStartHoldNothingBack(t *testing.T) {
	r := newPicky(t)
	p := pipelinetest.New(t, mailing(listFields+toList))
	var rows []string
	for i := range 100 {
		rows = append(rows, fmt.Sprintf("%03d,%s,%03[1]d@x.example", i, map[bool]string{true: "bad", false: "good"}[i < 40]))
	}
	p.Upsert("people", "id,name,email", rows...)
	if report := p.Run().Step("out"); report.Rejected != 40 || report.Delivered != 60 {
		t.Fatalf("%+v", report)
	}

	r.dislike("nothing")
	p.Upsert("consents", "id,status", "000,OptOut")
	p.Run("ContactPointConsent")
	p.With(func(opened *pipeline.Pipeline) error {
		if _, err := opened.Resend(t.Context(), "out"); err == nil || !strings.Contains(err.Error(), "ContactPointConsent has changed") {
			t.Errorf("a resend before the opt-out was read gave %v", err)
		}
		return nil
	})
	p.Run()
	if report := resend(t, p, "out"); report.Delivered != 39 || slices.Contains(r.records, "A 000@x.example bad") {
		t.Errorf("%+v", report)
	}
}

func TestTheOnlyMembersCorrectionGetsThrough(t *testing.T) {
	r := newPicky(t)
	p := pipelinetest.New(t, mailing(listFields+toList))
	p.Upsert("people", "id,name,email", "1,Ana,a@x.example")
	p.Run()
	p.Upsert("people", "id,name,email", "1,bad,a@x.example")
	expectFailure(t, p, "out", "400 Bad Request")
	p.Upsert("people", "id,name,email", "1,Anna,a@x.example")
	p.Run()
	r.expect(t, "A a@x.example Ana", "U a@x.example Anna")
}

func TestWhatIsSetAsideFollowsARenameAndAnErasure(t *testing.T) {
	r := newPicky(t)
	p := pipelinetest.New(t, mailing(listFields+toList))
	p.Upsert("people", "id,name,email", "1,Ana,a@x.example", "2,badZebedee,zebedee@x.example", "3,bad,c@x.example", "4,Quentin,quentin@x.example")
	p.Run()
	p.Write("tarn.yaml", strings.Replace(mailing("renamed_from: out, "+listFields+toList), "{out:", "{ads:", 1))
	p.Run()
	expectRefused(t, p, "ads", "insert,c@", "insert,zebedee@")
	erase := func(id string) (receipt *pipeline.Receipt) {
		p.With(func(opened *pipeline.Pipeline) (err error) {
			must(0, os.RemoveAll(filepath.Join(p.Dir, "people")))
			receipt, err = opened.Erase(t.Context(), pipeline.EraseRequest{Object: "Individual", IDs: []string{id}})
			return err
		})
		return receipt
	}
	erase("2")
	if places := pipelinetest.Traces(t, p.Dir, "zebedee", "Zebedee"); len(places) > 0 {
		t.Errorf("the erased person is in %v", places)
	}
	r.dislike("D quentin")
	if receipt := erase("4"); len(receipt.Told) > 0 || !strings.Contains(strings.Join(receipt.NotReached, "\n"), "the keys of 1 removal") {
		t.Errorf("%+v", receipt)
	}
	expectRefused(t, p, "ads", "insert,c@x.example,bad,the webhook answered 400 Bad Request", "delete,quentin@x.example,,")
	p.With(func(opened *pipeline.Pipeline) error { _, err := opened.DiscardRefused(t.Context(), "ads"); return err })
	expectRefused(t, p, "ads")
}

func TestResendEndsAWait(t *testing.T) {
	r := newReceiver(t)
	p := pipelinetest.New(t, activation(toHook))
	p.Upsert("people", "id,name", "a,Ana")
	r.refuseWith(http.StatusTooManyRequests, "Retry-After", "600")
	expectFailure(t, p, "out", "asked for a rest")
	r.answerWith(nil)
	expectFailure(t, p, "out", "`tarn resend out` tries now")
	if report := resend(t, p, "out"); report.Delivered != 1 {
		t.Errorf("%+v", report)
	}
}
