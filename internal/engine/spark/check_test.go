package spark_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

// hangingUp is the address of a server that closes each connection.
func hangingUp(t *testing.T) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return "sc://" + listener.Addr().String()
}

func problemsOf(t *testing.T, definitions string) (text string) {
	pipelinetest.New(t, definitions).With(func(opened *pipeline.Pipeline) error {
		problems, _, err := opened.Check(t.Context(), false)
		for _, problem := range problems {
			text += problem.Error() + "\n"
		}
		return err
	})
	return text
}

func TestCheckNamesWhatSparkCannotMatch(t *testing.T) {
	server := hangingUp(t)
	for sql, want := range map[string]string{
		"SELECT id, COMPRESS(g) AS x FROM a":                                   "tarn.yaml:6: transform out: Spark cannot compute COMPRESS exactly",
		"SELECT g, MAX(JARO_WINKLER_SIMILARITY(id, g)) AS x FROM a GROUP BY g": "JARO_WINKLER_SIMILARITY",
		"SELECT id FROM a WHERE REGEXP_LIKE(id, g)":                            "REGEXP_LIKE with a computed regular expression",
		"SELECT id, REGEXP_COUNT(g, 'a*') AS x FROM a":                         `REGEXP_COUNT with "a*", which can match nothing`,
		"SELECT id, DATE_FORMAT(ts, g) AS x FROM a":                            "with a computed pattern",
		"SELECT id, ROUND(v, n) AS x FROM a":                                   "ROUND to a computed number of decimals",
		"SELECT id, LAG(v, n) OVER (ORDER BY id) AS x FROM a":                  "LAG by a computed number of rows",
		"SELECT id, JSON_VALUE(g, id) AS x FROM a":                             "JSON_VALUE with a computed path",
		"SELECT id FROM (SELECT id, LN(f) * 2 AS x FROM a) t WHERE x > 1":      "the last bit of LN, whose result is compared",
		"SELECT g, MAX(EXP(f)) AS x FROM a GROUP BY g":                         "the last bit of EXP, whose result is given to MAX",
		"SELECT id, CAST(POWER(f, 2) AS number) AS x FROM a":                   "the last bit of POWER, whose result is converted to number",
		"SELECT g, ROUND(EXP(AVG(LN(f))), 2) AS x FROM a GROUP BY g":           "warning: transform out: AVG of floats has no running total",
		"SELECT id FROM a WHERE SQRT(f) > 1 AND ts > NOW()":                    "",
	} {
		got := problemsOf(t, projectOn(server, fmt.Sprintf("transforms:\n  out: {engine: spark, sql: %q}\n", sql)))
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\ngot  %s\nwant %s", sql, got, want)
		}
	}
}

func TestCheckOfTheSettings(t *testing.T) {
	const transform = "transforms:\n  out: {engine: spark, sql: SELECT id FROM a}\n"
	for definitions, want := range map[string]string{
		streams + transform: "add `spark: sc://host:15002` under `lake:`",
		projectOn("http://127.0.0.1:1/;token=hush", transform): "is not the address of a Spark Connect server",
		projectOn("sc://127.0.0.1:99999", transform):           "port above 65535",
		projectOn("sc://127.0.0.1/;hush", transform):           "not name=value",
		projectOn("sc://127.0.0.1/;token=hush", transform):     "has its token written in the file",
		projectOn("${NOT_SET_FOR_SPARK}", transform):           "",
	} {
		if got := problemsOf(t, definitions); !strings.Contains(got, want) || want == "" && got != "" || strings.Contains(got, "hush") {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAnUnreachableClusterFailsOnlyItsRebuilds(t *testing.T) {
	t.Setenv("SPARK_TOKEN", "a-secret-token")
	server := hangingUp(t)
	definitions := projectOn(server+"/;token=${SPARK_TOKEN}", `transforms:
  out: {engine: spark, refresh: incremental, sql: "SELECT id, w FROM b"}
tests:
  copies: {given: {b: [{id: x, w: 2}]}, expect: {out: [{id: x, w: 2}]}}
`)
	p := pipelinetest.New(t, definitions)
	p.Upsert("b", "id,w", "1,1")
	s := p.TryRun(pipeline.RunOptions{}).Step("out")
	if want := "cannot reach Spark at " + strings.TrimPrefix(server, "sc://"); s.Mode != pipeline.Failed || s.Engine != "spark" ||
		!strings.HasPrefix(s.Reason, want) || strings.Contains(s.Reason, "a-secret") {
		t.Errorf("got %+v", s)
	}
	demandNoTable(t, p, "out")

	p.Write("tarn.yaml", strings.Replace(definitions, "engine: spark", "engine: duckdb", 1))
	p.Run()
	p.Write("tarn.yaml", definitions)
	p.Upsert("b", "id,w", "2,2")
	if s := p.Run().Step("out"); s.Mode != pipeline.Incremental || s.Engine != "duckdb" || s.Inserted != 1 {
		t.Errorf("got %+v", s)
	}
	p.With(func(opened *pipeline.Pipeline) error {
		results, err := opened.Test(t.Context(), nil)
		if len(results) != 1 || len(results[0].Failures) > 0 {
			t.Errorf("the project's own test gave %+v", results)
		}
		return err
	})
}
