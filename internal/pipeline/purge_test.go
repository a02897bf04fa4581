package pipeline_test

import (
	"path/filepath"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const purgeProject = `streams:
  people: {files: in/*.csv, key: id, modified: seq, fields: {id: text, name: text, email: text, seq: integer}}
transforms:
  names: {sql: "SELECT name, MAX(email) AS email, COUNT(DISTINCT id) AS n FROM people GROUP BY name"}
  last: {sql: "SELECT id, email FROM people ORDER BY email DESC LIMIT 1"}
  clashing: {sql: "SELECT seq, email FROM people", key: seq}
mappings:
  people: {from: people, to: Individual, fields: {Id: id, FirstName: name}}
  emails: {from: people, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
identity:
  main:
    match:
      - {name: email, all: {ContactPointEmail.EmailAddress: normalized}}
      - {name: learned, probabilistic: [FirstName, ContactPointEmail.EmailAddress]}
segments:
  everyone: {of: Individual, include: {where: FirstName IS NOT NULL}}
activations:
  mailing: {segment: everyone, fields: [FirstName], to: {files: out, format: csv}}
`

// TestPurgeLeavesNoTrace puts a person in rows, feeds, stored state, rejects, a tombstone and an error's report.
func TestPurgeLeavesNoTrace(t *testing.T) {
	t.Parallel()
	const trace = "zzforget"
	p := pipelinetest.New(t, purgeProject)
	const header = "id,name,email,seq"
	p.Upsert("in", header, "1,Ana,ana@example.com,1", "zzforget-id,zzforget-name,zzforget@example.com,2")
	p.Run()
	p.Upsert("in", header, "zzforget-id,zzforget-name,zzforget-2@example.com,3", "3,Cy,cy@example.com,3", "zzforget-id,zzforget-name,,never")
	if report := p.TryRun(pipeline.RunOptions{}); !report.Failed() || report.Rejected() != 1 {
		t.Fatalf("want a reject and a key error, got %+v", report.Steps)
	}
	p.Delete("in", "zzforget-id")
	p.Run()
	root := filepath.Join(p.Dir, ".tarn")
	if len(pipelinetest.Traces(t, root, trace)) == 0 {
		t.Fatal("the search finds nothing even before the purge")
	}
	p.With(func(opened *pipeline.Pipeline) error {
		_, err := opened.Maintain(t.Context(), true)
		return err
	})
	if left := pipelinetest.Traces(t, root, trace); len(left) > 0 {
		t.Errorf("the person is still in %v", left)
	}
	p.Upsert("in", header, "zzforget-id,late,late@example.com,3", "4,Di,di@example.com,4")
	if s := p.Run().Step("names"); s.Mode != pipeline.Incremental {
		t.Errorf("after the purge names ran %s: %s", s.Mode, s.Reason)
	}
	p.Expect("SELECT id FROM lake.people ORDER BY id", "1", "3", "4")
	p.Verify()
}
