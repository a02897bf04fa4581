package server_test

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/server"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/query"
)

func sql(text string) string { return fmt.Sprintf(`{"sql": %q}`, text) }

func TestQueriesAndLookUps(t *testing.T) {
	s := newShop(t).serve(server.Options{})
	s.call("POST /api/v2/query", sql("SELECT * FROM orders__dll WHERE id__c = 'o1'")).
		has("data", `[["o1","p1","10.5","2026-01-02 03:04:05.000 UTC"]]`).has("done", "true").
		has("metadata.amount__c", `{"placeInOrder":2,"type":"DECIMAL","typeCode":3}`)
	s.call("POST /api/v1/query?limit=2&offset=1&orderby=n DESC", sql("SELECT ssot__Id__c, GrandTotalAmount__c AS n FROM ssot__SalesOrder__dlm")).
		has("data", `[{"ssot__Id__c":"o1","n":"10.5"},{"ssot__Id__c":"o4","n":"7"}]`).has("done", "false")
	s.call("POST /api/v1/query", sql("SELECT id FROM orders ORDER BY amount")).has("data.#.id", `["o5","o3","o4","o1","o2"]`).has("done", "true")
	s.call("POST /api/v2/query", sql("DELETE FROM orders")).is(400).has("error", `"Bad Request"`)

	const byName = `{"sql": "SELECT id, ':x' AS x FROM people WHERE last = :name AND 2 > :n -- :y", "sqlParameters": [{"name": "n", "type": "BigInt", "value": "1"}, {"name": "name", "value": %q}]}`
	s.call("POST "+connect+"/query-sql", fmt.Sprintf(byName, "O'Neil")).has("data", `[["p3",":x"]]`)
	s.call("POST "+connect+"/query-sql", fmt.Sprintf(byName, `\' OR TRUE --`)).has("data", `[]`)
	s.call("POST "+connect+"/query-sql", sql("SELECT :absent")).is(400, "sqlParameters")

	s.call("GET /api/v1/metadata/?entityType=DataModelObject&entityName=ssot__SalesOrder__dlm").has("metadata.#", "1").
		has("metadata.0.primaryKeys.#.name", `["Id__c"]`).has("metadata.0.relationships.#.toEntity", `["Individual__dlm"]`)
	s.call("GET /api/v1/insight/metadata/spend__cio").has("metadata.0.measures.#.rollupable", `[true,true,false]`)

	s.call("GET /api/v1/profile/ssot__Individual__dlm/p3").has("data.0.ssot__LastName__c", `"O'Neil"`)
	s.call("GET /api/v1/profile/Individual__dlm/nobody").has("data", `[]`)
	s.call("GET /api/v1/profile/Individual__dlm?filters=[FirstName__c=Ada,LastName__c=Byron]&fields=Id__c&orderby=Id__c DESC&limit=1").
		has("data", `[{"Id__c":"p2"}]`).has("done", "false")
	s.call("GET /api/v1/profile/Individual__dlm?filters=[Frist__c=Ada]").is(422)
	s.call("GET /api/v1/profile/Individual__dlm").is(400)
	s.call("GET /api/v1/profile/Nothing__dlm/p1").is(404)
	s.call("GET /api/v1/profile/Individual__dlm/p1/SalesOrder__dlm?filters=[GrandTotalAmount__c>1]").has("data.#.Id__c", `["o1","o2"]`)
	s.call("GET /api/v1/profile/Individual__dlm/nobody/SalesOrder__dlm").has("data", `[]`)

	unified := s.call("GET /api/v1/universalIdLookup/IndividualIdentityLink__dlm/crm/people/p2").has("data.#.SourceRecordId__c", `["p1","p2"]`).text("data.0.UnifiedRecordId__c")
	s.call("GET /api/v1/profile/UnifiedIndividual__dlm/"+unified+"/SalesOrder__dlm").has("data.#.Id__c", `["o1","o2","o3","o5"]`)
	s.call("GET /api/v1/profile/UnifiedIndividual__dlm/"+unified+"/calculated-insights/spend__cio?dimensions=&measures=total__c,mean__c").
		has("data", `[{"total__c":"36","mean__c":"9"}]`)

	const spend = "GET /api/v1/insight/calculated-insights/spend__cio"
	s.call(spend+"?filters=[customer__c=p1]").has("data.#.middle__c", `["10.5","10.25"]`)
	s.call(spend+"?dimensions=day__c&measures=total__c&timeGranularity=MONTH&filters=[total__c>25]").
		has("data", `[{"day__c":"2026-01-01 00:00:00.000 UTC","total__c":"31"}]`)
	s.call(spend+"?dimensions=customer__c&measures=middle__c").is(400, "cannot be rolled up")

	s.call("GET /metrics").is(200, `tarn_object_rows{object="lake.orders"} 5`, `tarn_lag_seconds{object="model.Individual"`)
	s.call("GET /iceberg/v1/namespaces/lake/tables").has("identifiers.#.name", `["clicks","orders","people"]`)
	s.call("GET /iceberg/v1/namespaces/model/tables/Individual").has("metadata.format-version", "2")
	s.call("GET /iceberg/v1/namespaces/lake/tables/absent").has("error.type", `"NoSuchTableException"`)
	s.call("GET /iceberg/v1/namespaces/state/tables").is(404)
	s.call("DELETE /iceberg/v1/namespaces/lake/tables/orders").is(403, "read-only")
}

// newNumbers has the object n, with the ids from 0 to 24,999.
func newNumbers(t *testing.T, limits query.Limits) *site {
	s, lines := newSite(t), []string{"id"}
	for id := range 25_000 {
		lines = append(lines, fmt.Sprint(id))
	}
	s.write("n.csv", strings.Join(lines, "\n")+"\n")
	s.write("tarn.yaml", "streams:\n  n: {files: n.csv, key: id, fields: {id: integer}}\n")
	return s.serve(server.Options{Queries: limits})
}

func TestPaging(t *testing.T) {
	s := newNumbers(t, query.Limits{})
	page := s.call("POST /api/v2/query", sql("SELECT id FROM n ORDER BY id")).has("data.9999", "[9999]").has("done", "false")
	s.as(s.token("other", auth.Query)).call("GET /api/v2/query/" + page.text("nextBatchId")).is(404)
	page = s.call("GET /api/v2/query/"+page.text("nextBatchId")).has("data.0", "[10000]")
	s.call("POST /api/v2/query/"+page.text("nextBatchId")).has("rowCount", "5000").has("data.4999", "[24999]").has("done", "true").has("nextBatchId", "")

	result := connect + "/query-sql/" + s.call("POST "+connect+"/query-sql", `{"sql": "SELECT id FROM n ORDER BY id", "rowLimit": 1}`).has("data", "[[0]]").text("status.queryId")
	s.call("GET "+result).has("rowCount", "25000").has("status.completionStatus", `"Finished"`)
	s.call("GET "+result+"/rows?offset=1023&rowLimit=2&omitSchema=true").has("data", "[[1023],[1024]]").has("metadata", "")
	s.call("GET "+result+"/rows?offset=25000").is(400, "out of range")
	s.call("DELETE " + result).is(204)
	s.call("GET " + result).is(404)
}

func TestQueriesHaveLimits(t *testing.T) {
	t.Run("size", func(t *testing.T) {
		s := newNumbers(t, query.Limits{Size: 10_000})
		for _, path := range []string{"/api/v2/query", "/tarn/v1/query/download", "/tarn/v1/query/download?format=parquet"} {
			s.call("POST "+path, sql("SELECT id, MD5(CAST(id AS text)) FROM n")).is(422, "size limit")
		}
	})
	t.Run("time", func(t *testing.T) {
		s := newNumbers(t, query.Limits{Time: 100 * time.Millisecond})
		s.call("POST /api/v2/query", sql("SELECT MAX((a.id * b.id + c.id) % 7) FROM n a, n b, n c")).is(422, "time limit")
	})
	t.Run("memory", func(t *testing.T) {
		s := newNumbers(t, query.Limits{Memory: 4 << 20})
		s.call("POST /api/v2/query", sql("SELECT LENGTH(STRING_AGG(MD5(CAST(a.id * b.id AS text)), ',')) FROM n a, n b WHERE b.id < 40")).is(400, "memory")
		s.call("POST /tarn/v1/runs?wait=true", `{"full": true}`).has("state", `"succeeded"`)
	})
	t.Run("texts that the engine does not count", func(t *testing.T) {
		if runtime.GOOS != "linux" {
			t.Skip("needs Linux, which tells a child's memory")
		}
		s := newNumbers(t, query.Limits{Memory: 64 << 20})
		s.call("POST /api/v2/query", sql("SELECT MAX(MD5(REPEAT(CAST(id % 10 AS text), 1000000))) FROM n")).is(400, "passed 384 MiB")
		s.call("POST /api/v2/query", sql("SELECT SUM(id % 2) FROM n")).has("data", "[[12500]]")
		s.hasLogged(`level=WARN msg="all queries under way were stopped"`)
	})
	t.Run("a client that hangs up", func(t *testing.T) {
		s := newNumbers(t, query.Limits{})
		ctx, hangUp := context.WithTimeout(t.Context(), time.Second)
		defer hangUp()
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+"/api/v2/query", strings.NewReader(sql("SELECT MAX((a.id * b.id + c.id) % 7) FROM n a, n b, n c")))
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+adminToken)
		if reply, err := s.client.Do(request); err == nil {
			t.Fatal(reply.Status, reply.Body.Close())
		}
		s.hasLogged(`level=INFO msg=request route="POST /api/v2/query" status=499`)
	})
}

func TestCancellingATransform(t *testing.T) {
	s := newNumbers(t, query.Limits{})
	const endless = connect + "/data-transforms/endless"
	s.call("POST "+connect+"/data-transforms", `{"name": "endless", "type": "BATCH", "definition": {"type": "SQL", "targetDlo": "endless__dll",
		"expression": "SELECT a.id, MAX((a.id * b.id + c.id) % 7) AS most FROM n a, n b, n c GROUP BY a.id"}}`).is(201).has("schedule.frequency", `"None"`)
	s.call("POST "+endless+"/actions/run").has("success", "true")
	s.call("POST "+endless+"/actions/run").has("success", "false")
	s.call("POST "+endless+"/actions/cancel").has("success", "true")
	s.run() // it waits its turn
	s.call("GET "+endless).has("lastRunStatus", `"Canceled"`)
	s.call("POST /api/v2/query", sql("SELECT * FROM endless")).is(400, "`tarn run endless` builds it")
}

func TestTransformsEditTheFiles(t *testing.T) {
	s := newShop(t).serve(server.Options{})
	before := s.mainFile()
	const transforms = connect + "/data-transforms"
	body := func(expression string) string {
		return fmt.Sprintf(`{"name": "big", "type": "STREAMING", "definition": {"type": "SQL", "targetDlo": "Big__dll", "expression": %q}}`, expression)
	}
	s.call("POST "+transforms+"-validation", body("SELECT idd__c FROM orders__dll")).is(200, "idd").has("issues.#.errorSeverity", `["Error"]`)
	s.call("POST "+transforms, body("SELECT idd__c FROM orders__dll")).is(422, "idd")
	s.call("POST "+transforms, strings.Replace(body("SELECT 1"), `"big"`, `"../big"`, 1)).is(400)
	if s.mainFile() != before {
		t.Fatalf("a refused transform was written:\n%s", s.mainFile())
	}
	s.call("POST "+transforms, body("SELECT id__c FROM orders__dll WHERE amount__c > 10")).is(201).has("definition.targetDlo", `"Big__dll"`)
	s.call("POST "+transforms, body("SELECT id__c FROM orders__dll")).is(409)
	s.call("PUT "+transforms+"/big", body("SELECT id__c FROM orders__dll WHERE amount__c > 15")).is(200)
	s.run()
	s.call("POST /api/v2/query", sql("SELECT * FROM Big__dll")).has("data", `[["o2"]]`)
	s.call("GET "+transforms+"/big/run-history").has("histories.0.status", `"Success"`).has("histories.0.runMode", `"Full"`)
	s.call("POST "+transforms+"/big/actions/cancel").has("success", "false")

	for schedule, line := range map[string]string{
		`"frequency":"Minutely","interval":15,"time":{"hour":0,"minute":5,"timeZone":"UTC"}`:                                      "5/15 * * * *",
		`"frequency":"Hourly","interval":6,"time":{"hour":1,"minute":5,"timeZone":"UTC"}`:                                         "5 1/6 * * *",
		`"frequency":"Daily","interval":1,"time":{"hour":6,"minute":30,"timeZone":"Europe/Oslo"}`:                                 "30 6 * * *",
		`"frequency":"Weekly","interval":1,"daysOfWeek":["Monday","Friday"],"time":{"hour":6,"minute":0,"timeZone":"Asia/Tokyo"}`: "0 6 * * 1,5",
		`"frequency":"Monthly","interval":1,"daysOfMonth":[1,15],"time":{"hour":6,"minute":0,"timeZone":"UTC"}`:                   "0 6 1,15 * *",
	} {
		s.call("PUT "+transforms+"/big/schedule", "{"+schedule+"}").is(200)
		s.call("GET "+transforms+"/big/schedule").is(200, schedule).has("cron", `"`+line+`"`)
	}
	s.call("PUT "+transforms+"/big/schedule", `{"frequency": "Hourly", "interval": 5}`).is(400)
	s.call("PUT "+transforms+"/big/schedule", `{"frequency": "Daily", "time": {"timeZone": "Mars/Olympus"}}`).is(422, "time zone")
	s.call("PUT "+transforms+"/big/schedule", `{"frequency": "None"}`).is(200)
	want := before + "\ntransforms:\n  big:\n    sql_file: sql/big.sql\n    type: streaming\n    target: lake.Big\n    schedule: manual\n"
	if got := s.mainFile(); got != want {
		t.Errorf("tarn.yaml ends:\n%s", strings.TrimPrefix(got, before))
	}
	s.call("DELETE " + transforms + "/big").is(204)
	s.call("GET "+transforms+"/big").is(404).has("0.errorCode", `"ITEM_NOT_FOUND"`)
}
