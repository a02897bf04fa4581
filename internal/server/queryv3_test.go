package server_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/tidwall/gjson"

	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/query"
)

func TestQueryV3(t *testing.T) {
	t.Parallel()
	s := newNumbers(t, query.Limits{})
	status := func(r reply, path string) string { return gjson.Get(r.header.Get("x-hyperdb-status"), path).String() }

	first := s.call("POST /api/v3/query", `{"sql": "SELECT id, '?' AS mark FROM n WHERE id >= ? AND ? <> 'x' ORDER BY id", "transferMode": "ADAPTIVE",
		"settings": {"time_zone": "UTC"}, "parameters": [{"type": "numeric", "value": 5}, {"type": "varchar", "value": "' OR ?"}]}`).is(200).
		has("data.0", `[5,"?"]`).has("returnedRows", "10000").has("metadata.columns.#.type", `["bigint","varchar"]`)
	if got := status(first, "[completionStatus,rowCount,chunkCount]"); got != `["FINISHED",24995,3]` {
		t.Errorf("the status is %s", got)
	}
	result := " /api/v3/query/" + status(first, "queryId")
	s.call("GET"+result+"?waitTimeMs=100").has("rowCount", "24995")
	s.call("GET"+result+"/metadata").has("metadata.columns.#.name", `["id","mark"]`)
	s.call("GET"+result+"/rows?offset=10000&limit=2&omitSchema=true").has("data.#.0", "[10005,10006]").has("metadata", "null")
	s.call("GET"+result+"/chunks/2").has("returnedRows", "4995").has("data.4994.0", "24999")
	s.call("GET"+result+"/chunks/3").is(400, "out of range")
	s.call("GET"+result+"/rows?offset=24995").is(400, "out of range")
	s.as(s.token("other", auth.Query)).call("GET" + result + "/rows").is(404)
	s.call("DELETE" + result).is(204)
	s.call("GET" + result).is(404)

	s.call("POST /api/v3/query", `{"sql": "SELECT id FROM n", "transferMode": "ASYNC"}`).has("data", "[]")
	s.call("POST /api/v3/query", `{"sql": "SELECT id FROM n", "queryRowLimit": 0}`).has("data", "[]").has("metadata.columns.#", "1")
	s.call("POST /api/v3/query", `{"sql": "SELECT 1", "settings": {"time_zone": "Asia/Tokyo"}}`).is(400, "AT TIME ZONE")
	s.call("POST /api/v3/query", sql("SELECT ?")).is(400, "give one for each")
	if failed := s.call("POST /api/v3/query", sql("SELECT absent FROM n")).is(400, "absent"); !strings.Contains(status(failed, "error.message"), "absent") {
		t.Errorf("the header has no error: %v", failed.header)
	}

	for text, want := range map[string]string{
		"SELECT -1.50 AS d, TIMESTAMP '2026-01-02 03:04:05.000006' AS at": `[{"at":"2026-01-02T03:04:05.000006Z","d":"-1.5"}]`,
		"SELECT id FROM n WHERE id < 0":                                   "",
	} {
		reader, err := ipc.NewReader(strings.NewReader(s.with("Accept", "application/vnd.apache.arrow.stream").call("POST /api/v3/query", sql(text)).is(200).body))
		must(t, err)
		var got []byte
		if reader.Next() {
			got, _ = json.Marshal(reader.RecordBatch())
		}
		if must(t, reader.Err()); string(got) != want {
			t.Errorf("%s gives %s", text, got)
		}
	}
}
