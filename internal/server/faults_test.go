package server_test

import (
	"fmt"
	"testing"

	"github.com/tarndata/tarn/internal/server"
)

func TestAnImportWithNoKeyFreezesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("tarn.yaml", `streams:
  orders: {files: in/*.csv, key: id, fields: {id: text, n: integer}}
transforms:
  big: {sql: SELECT id FROM orders WHERE n > 2}
`)
	s.write("in/1.csv", "id,n\na,1\nb,2\nc,3\n")
	s.serve(server.Options{})
	const export = `{"name": "keyless", "type": "STREAMING", "definition": {"type": "SQL", "targetDlo": "Keyless__dll", "expression": "SELECT n AS n__c FROM orders"}}`
	s.call("POST /tarn/v1/import", fmt.Sprintf(`{"content": %q}`, export)).is(200)

	save := func(sql string) {
		const path = "/tarn/v1/definitions/transforms/big"
		s.call("PUT "+path, fmt.Sprintf(`{"settings": {"sql": %q}, "revision": %q}`, sql, s.call("GET "+path).text("revision"))).is(200)
	}
	save("SELECT id FROM orders WHERE n > 1")
	s.call("POST /tarn/v1/runs?wait=true", `{"names": ["big"]}`).has("state", `"succeeded"`)
	s.call("GET /tarn/v1/objects/big/rows").has("rows", `[["b"],["c"]]`)
	s.call("GET /tarn/v1/status").has(`objects.#(name=="big").state`, `"fresh"`).has(`objects.#(kind=="transform")#.state`, `["fresh","failed"]`)

	s.write("defs/more.yaml", "transforms: [")
	save("SELECT id FROM orders")
	s.call("POST /tarn/v1/runs?wait=true", `{"names": ["big"]}`).is(200, "defs/more.yaml").has("state", `"failed"`)
	s.call("GET /tarn/v1/status").has(`objects.#(name=="big").state`, `"stale"`).has(`problems.#(code=="edit_waits").subject`, `"transform big"`)
}
