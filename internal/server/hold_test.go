package server_test

import (
	"testing"

	"github.com/tarndata/tarn/internal/server"
)

func TestAHoldIsShownAndAcceptedOverTheAPI(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("tarn.yaml", "streams:\n  s: {files: in/*.csv, key: id, fields: {id: text, v: text}}\n")
	s.write("in/1.csv", "id,v\n1,a\n")
	s.serve(server.Options{})
	s.put("/streams/s", `{"files": "other/*.csv", "key": "id", "fields": {"id": "text"}}`).is(200)

	status := s.call("GET /tarn/v1/status").has("objects.0.state", `"held"`).has("objects.0.hold.code", `"values_dropped"`).has("objects.0.hold.rows", "1")
	s.call("GET /tarn/v1/plan").has("steps.0.held", "true")
	s.call("GET /tarn/v1/check").is(200, "is held")
	const run = "POST /tarn/v1/runs?wait=true"
	s.call(run, `{}`).has("state", `"failed"`).has("report.steps.0.held", "true")
	s.call(run, `{"names": ["s"], "accept": true, "changes": ["another"]}`).has("report.steps.0.held", "true")
	s.call(run, `{"names": ["s"], "accept": true, "changes": ["`+status.text("objects.0.hold.change")+`"]}`).
		has("state", `"succeeded"`).has("report.steps.0.accepted.0.code", `"values_dropped"`)
	s.call("GET /tarn/v1/status").has("objects.0.state", `"fresh"`)
}
