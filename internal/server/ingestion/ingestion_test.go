package ingestion

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/ingest/api"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schedule"
	"github.com/tarndata/tarn/internal/schema"
)

const (
	people = "sources/crm/person"
	stream = "streams:\n  people:\n    api: {source: crm, object: person}\n"
	plain  = stream + "    key: id\n    fields: {id: text, name: text, age: integer}\n"
)

// server never runs its scheduler, so a test applies what waits as `tarn run` would.
type server struct {
	*pipelinetest.Project
	t         *testing.T
	scheduler *schedule.Scheduler
	mux       *http.ServeMux
}

func muxOf(routes []Route) *http.ServeMux {
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.Handle(route.Pattern, route.Handler)
	}
	return mux
}

func serve(t *testing.T, definitions string) *server {
	t.Parallel()
	s := &server{Project: pipelinetest.New(t, definitions), t: t}
	var err error
	if s.scheduler, err = schedule.New(t.Context(), s.Dir, pipeline.Options{}, nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.scheduler.Close() })
	s.mux = muxOf(Routes(s.scheduler))
	return s
}

// call checks the status, and that the reply holds each of the parts.
func (s *server) call(method, path, body string, status int, parts ...string) string {
	s.t.Helper()
	reply := httptest.NewRecorder()
	s.mux.ServeHTTP(reply, httptest.NewRequest(method, "/api/v1/ingest/"+path, strings.NewReader(body)))
	if reply.Code != status {
		s.t.Fatalf("%s %s gave %d, want %d: %s", method, path, reply.Code, status, reply.Body)
	}
	for _, part := range parts {
		if !strings.Contains(reply.Body.String(), part) {
			s.t.Errorf("%s %s gave %s, which lacks %s", method, path, reply.Body, part)
		}
	}
	return reply.Body.String()
}

func (s *server) post(records string, parts ...string) {
	s.t.Helper()
	s.call("POST", people, `{"data": [`+records+`]}`, 202, parts...)
}

func (s *server) job(operation string, files ...string) (path string) {
	s.t.Helper()
	var job jobInfo
	created := s.call("POST", "jobs", `{"object":"person","sourceName":"crm","operation":"`+operation+`"}`, 201, `"state":"Open"`)
	if err := json.Unmarshal([]byte(created), &job); err != nil {
		s.t.Fatal(err)
	}
	for _, file := range files {
		s.call("PUT", strings.TrimPrefix(job.ContentURL, "/api/v1/ingest/"), file, 202)
	}
	return "jobs/" + job.ID
}

func (s *server) close(job string) string {
	s.t.Helper()
	s.call("PATCH", job, `{"state":"UploadComplete"}`, 200, `"state":"UploadComplete"`)
	return job
}

// rejects lists each one's line and field.
func (s *server) rejects() (list []string) {
	err := s.scheduler.Pipeline().Read(s.t.Context(), func(view *lake.View, session engine.Session) error {
		rows, err := ingest.Rejects(s.t.Context(), view, session, "people")
		if err != nil {
			return err
		}
		return session.Each(s.t.Context(), rows, func(row schema.Row) error {
			list = append(list, schema.Format(row[1])+schema.Format(row[2]))
			return nil
		})
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return list
}

func TestRequestsApplyInOrderInOneCommit(t *testing.T) {
	s := serve(t, plain+"    qualifier: CRM\n")
	s.post(`{"id":"a","name":"Ada","age":36}, {"id":"b,c","name":"Bo"}, {"id":"d"}, {"id":7,"age":""}`, `{"accepted":true}`)
	s.call("DELETE", people+"?ids=b%2Cc,a", "", 202)
	s.post(`{"id":"a","age":37,"shoe":9}`, `"unknownFields":["shoe"]`)
	s.call("DELETE", people, `{"ids":["d","A"]}`, 202)
	s.post("")
	s.Run()
	s.Expect("SELECT id, name, age, KQ_id, DataSource FROM people ORDER BY id", "7,,,CRM,crm", "a,,37,CRM,crm")
	if again := s.Run().Step("people"); again.Mode != pipeline.Skipped {
		t.Errorf("the next run gave %+v", again)
	}
	if left, _ := filepath.Glob(filepath.Join(s.Dir, ".tarn/inbox/*/*.log")); len(left) > 0 {
		t.Errorf("the applied segments %v are left", left)
	}
}

func TestPartialUpdatesGoByModifiedAndListKeys(t *testing.T) {
	s := serve(t, stream+"    write: partial\n    key: [shop, id]\n    modified: at\n    fields: {shop: text, id: integer, name: text, age: integer, at: date}\n")
	s.post(`{"shop":"a_b","id":1,"name":"Ada","age":36,"at":"2026-01-02"}, {"shop":"x","id":2,"at":"2026-01-02"}, {"shop":"x","id":3,"at":"2026-01-02"}`)
	s.Run()
	s.post(`{"shop":"a_b","id":1,"age":null,"at":"2026-01-03"}, {"shop":"a_b","id":1,"name":"Old","at":"2026-01-01"}`)
	s.call("DELETE", people, `{"ids":["x_2", {"shop":"x","id":3}, "x"]}`, 202, `"rejected":1`)
	s.Run()
	s.post(`{"shop":"x","id":2,"at":"2026-01-02"}, {"shop":"x","id":3,"at":"2026-01-03"}`)
	s.Run()
	s.Expect("SELECT id, name, age FROM people ORDER BY id", "1,Ada,", "3,,")
}

func TestBadRecordsAreReportedAndKept(t *testing.T) {
	s := serve(t, stream+"    key: id\n    fields: {id: text, age: integer, code: {type: integer, formula: \"sourceField['code']\"}}\n")
	s.call("POST", people+"/actions/test", `{"data":[{"id":"t"}]}`, 200)
	s.call("POST", people+"/actions/test", `{"data":[{"id":"t","age":"x"}]}`, 400, `"record":"{\"id\":\"t\",\"age\":\"x\"}"`, `"causingExceptions":["#/age: `, `"error":"Bad Request"`)
	s.post(`{"id":"a","age":1}, {"id":"b","age":"x"}, {"ID__x":"c"}, 5, {"id":"d","code":"x"}`, `"accepted":true,"rejected":3`, `"request":"request/`)
	s.post(strings.Repeat(`{"id":"e","code":"x"},`, 11) + `{"id":"f"}`)
	if step := s.Run().Step("people"); step.Rejected != 15 || !strings.HasPrefix(strings.Join(s.rejects(), " "), "2age 3id 4 5code 1code") {
		t.Errorf("rejected %v in %+v", s.rejects(), step)
	}
	s.Expect("SELECT id FROM people ORDER BY id", "a", "f")
}

func TestOnErrorFailRefusesTheWholeRequest(t *testing.T) {
	s := serve(t, plain+"    on_error: fail\n")
	s.call("POST", people, `{"data":[{"id":"a"},{"id":"b","age":"x"}]}`, 400, "validationReport")
	s.Run()
	s.Expect("SELECT id FROM people")
}

func TestEditsKeepRowsAndApplyToWhatWaits(t *testing.T) {
	s := serve(t, plain)
	s.post(`{"id":"a","name":"Ada","age":36}`)
	s.Run()
	s.post(`{"id":"b","name":"Ada","town":"Oslo"}`)
	edited := strings.Replace(plain, "age: integer", "age: text, town: text", 1) + "    qualifier: CRM\n"
	s.Write("tarn.yaml", edited)
	s.Run()
	s.TryRun(pipeline.RunOptions{Full: true})
	s.Expect("SELECT id, age, town, KQ_id FROM people ORDER BY id", "a,36,,CRM", "b,,Oslo,CRM")

	s.post(`{"id":"c"}`)
	s.Write("tarn.yaml", strings.Replace(edited, "key: id", "key: name", 1))
	if step := s.TryRun(pipeline.RunOptions{}).Step("people"); !strings.Contains(step.Reason, "would merge rows") {
		t.Errorf("a key that merges rows gave %+v", step)
	}
	s.Write("tarn.yaml", edited)
	s.Run()
	s.Expect("SELECT id FROM people ORDER BY id", "a", "b", "c")
}

func TestBulkJobsTakeTheirTurnAndFailAlone(t *testing.T) {
	s := serve(t, plain)
	s.post(`{"id":"a","name":"first"}`)
	upsert := s.close(s.job("upsert", "id,name,age,extra\na,second,1,x\nb,\"B, o\",,x\n", "id,age\nc,3\nd,old\n"))
	s.post(`{"id":"c","name":"third"}`)
	bad := s.close(s.job("upsert", "id\nz\n", "name\nno key\n"))
	aborted := s.close(s.job("upsert", "id\ny\n"))
	s.call("PATCH", aborted, `{"state":"Aborted"}`, 200, `"state":"Aborted"`)
	s.close(s.job("delete", "b\n"))
	open := s.job("upsert")
	s.Run()
	s.Expect("SELECT id, name, age FROM people ORDER BY id", "a,second,1", "c,third,")
	s.call("GET", upsert, "", 200, `"state":"JobComplete"`, `"numberRecordsProcessed":4,"numberRecordsFailed":1`)
	s.call("GET", bad, "", 200, `"state":"Failed"`, "002.csv: the key column")

	s.call("PUT", upsert+"/batches", "id\nq\n", 409)
	s.call("PATCH", upsert, `{"state":"Aborted"}`, 409)
	s.call("PATCH", open, `{"state":"JobComplete"}`, 400)
	s.call("DELETE", open, "", 409)
	s.call("DELETE", upsert, "", 204)
	s.call("GET", upsert, "", 404)
	s.call("GET", "jobs/..%2Fjobs", "", 404)
	for query, want := range map[string]int{"jobs": 4, "jobs/?states=Open,Failed": 2, "jobs?offset=3&orderBy=createdDate": 1, "jobs?limit=2": 2} {
		if got := strings.Count(s.call("GET", query, "", 200), `"id"`); got != want {
			t.Errorf("%s lists %d jobs, want %d", query, got, want)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(s.Dir, ".tarn/inbox/*/jobs/*/*.csv")); len(left) > 0 {
		t.Errorf("the files %v are left", left)
	}
}

func TestPurgeLeavesNoAppliedRecord(t *testing.T) {
	s := serve(t, plain)
	s.post(`{"id":"a","name":"Forgettable"}`)
	s.close(s.job("upsert", "Forgettable\nx\n"))
	s.call("DELETE", people+"?ids=a", "", 202)
	segments, _ := filepath.Glob(filepath.Join(s.Dir, ".tarn/inbox/*/*.log"))
	log, err := os.ReadFile(segments[0])
	s.Run()
	if err != nil || os.WriteFile(segments[0], log, 0o666) != nil { // as if the run had died just after its commit
		t.Fatal("cannot put the segment back")
	}
	s.post(`{"id":"b"}`)
	s.With(func(p *pipeline.Pipeline) error { _, err := p.Maintain(t.Context(), true); return err })
	_ = filepath.WalkDir(filepath.Join(s.Dir, ".tarn", "inbox"), func(path string, _ fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("Forgettable")) {
			t.Errorf("%s still holds the record", path)
		}
		return nil
	})
	if step := s.Run().Step("people"); step.Reason != "1 request" || step.Inserted != 1 {
		t.Errorf("the next run gave %+v", step)
	}
}

func TestPurgeFailsOpenJobsThatHaveFiles(t *testing.T) {
	s := serve(t, plain)
	for _, loaded := range []bool{false, true} {
		if loaded {
			s.post(`{"id":"a","name":"Forgettable"}`)
			s.call("DELETE", people+"?ids=a", "", 202)
			s.Run()
		}
		open, empty := s.job("upsert", "id,name\na,Forgettable\n"), s.job("upsert")
		closed := s.close(s.job("upsert", "id,name\nb,Kept\n"))
		s.With(func(p *pipeline.Pipeline) error {
			report, err := p.Maintain(t.Context(), true)
			if err == nil && !strings.Contains(strings.Join(report.Warnings, " "), strings.TrimPrefix(open, "jobs/")) {
				t.Errorf("the purge warned of %v", report.Warnings)
			}
			return err
		})
		_ = filepath.WalkDir(filepath.Join(s.Dir, ".tarn"), func(path string, _ fs.DirEntry, _ error) error {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("Forgettable")) {
				t.Errorf("%s still holds the record", path)
			}
			return nil
		})
		s.call("GET", open, "", 200, `"state":"Failed"`, "send them again")
		s.call("PATCH", open, `{"state":"UploadComplete"}`, 409)
		s.call("GET", empty, "", 200, `"state":"Open"`)
		s.Run()
		s.call("GET", closed, "", 200, `"state":"JobComplete"`)
		s.Expect("SELECT id, name FROM people", "b,Kept")
	}
}

func TestMalformedRequestsAndLimits(t *testing.T) {
	s := serve(t, plain)
	for _, body := range []string{"", "[]", `{"data":{}}`, `{"data":null}`, `{"data":[{"id":"a"}`, `{"records":[]}`} {
		s.call("POST", people, body, 400, `{\"data\": [`)
	}
	s.call("DELETE", people, "", 400)
	s.call("DELETE", people+"?ids=a,", "", 400)
	s.call("POST", "sources/crm/people", `{"data":[]}`, 404, "crm/person")
	s.call("POST", "jobs", `{"object":"person","sourceName":"crm","operation":"insert"}`, 400)
	s.call("GET", "jobs?limit=101", "", 400)

	s.mux = muxOf(routes(s.scheduler, limits{requestBytes: 100, uploadBytes: 10, perSecond: 1000, atOnce: 1}))
	s.call("POST", people, fmt.Sprintf(`{"data":[{"id":"%0100d"}]}`, 0), 413, "100 bytes")
	s.call("PUT", s.job("upsert")+"/batches", "id\n0123456789\n", 413)
	for range api.MaxJobsAtOnce - 1 {
		s.job("delete")
	}
	s.call("POST", "jobs", `{"object":"person","sourceName":"crm","operation":"upsert"}`, 429)
	s.scheduler.Endpoints()[0].Backlog = 1
	s.post(`{"id":"a"}`)
	s.call("POST", people, `{"data":[{"id":"b"}]}`, 429, "wait to be applied")
	for _, none := range []limits{{perSecond: 0, atOnce: 1}, {perSecond: 1, atOnce: 0}} {
		s.mux = muxOf(routes(s.scheduler, none))
		s.call("GET", "jobs", "", 429)
	}
	s.Run()
	s.Expect("SELECT id FROM people", "a")
}
