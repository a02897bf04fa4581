package main

import (
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

// killWithin starts a command, and kills it at a random moment up to about the time that it needs.
func killWithin(t *testing.T, command *exec.Cmd, random *rand.Rand, lifetime time.Duration) (killed bool) {
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	timer := time.AfterFunc(time.Duration((0.2+random.Float64())*float64(lifetime)), func() { _ = command.Process.Kill() })
	defer timer.Stop()
	return command.Wait() != nil && !command.ProcessState.Exited()
}

func timed(action func()) time.Duration {
	started := time.Now()
	action()
	return time.Since(started)
}

func TestNoHeldRowGetsOutDespiteKills(t *testing.T) {
	t.Parallel()
	p, random := install(t, "tarn"), rand.New(rand.NewPCG(1, 18))
	p.save("tarn.yaml", `
streams:
  rows: {files: in/*.csv, key: id, fields: {id: integer, word: text}}
transforms:
  loud: {sql: "SELECT id, CONCAT(word, 'son') AS word FROM rows"}
mappings:
  people: {from: loud, to: Individual, fields: {Id: id, FirstName: word}}
segments:
  everyone: {of: Individual}
activations:
  tell: {segment: everyone, fields: [FirstName], to: {files: out}}
checks:
  of the stream: {object: rows, expect: "word <> 'venom'"}
  of the transform: {object: loud, expect: "word <> 'poison'"}
`)
	p.save("in/0.csv", "id,word\n0,fine\n")
	lifetime := timed(func() { p.must("run") }) // only aims the kills
	for round, killed := 1, 0; killed < *kills/2 && !t.Failed(); round++ {
		file := fmt.Sprintf("in/%04d.csv", round)
		p.save(file, fmt.Sprintf("id,word\n%d,%s\n-%[1]d,fine\n", round, []string{"venom", "poi"}[round%2]))
		for _, mended := range []bool{false, false, true} {
			if mended {
				p.save(file, fmt.Sprintf("id,word\n%d,mended\n-%[1]d,fine\n", round))
			}
			if killWithin(t, p.command("run"), random, lifetime) {
				killed++
			}
			seen := p.must("changes", "rows") + p.must("changes", "loud")
			if strings.Contains(seen, "venom") || strings.Contains(seen, "poison") {
				t.Fatalf("a held row is in a feed:\n%s", seen)
			}
		}
		p.must("run")
		if got, want := p.must("query", "--format", "csv", "SELECT COUNT(*) AS n FROM loud"), fmt.Sprintf("n\n%d\n", 1+2*round); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	p.must("verify")
	if out := filepath.Join(p.dir, "out"); len(pipelinetest.Traces(t, out, "venom", "poison")) > 0 || len(pipelinetest.Traces(t, out, "mendedson")) == 0 {
		t.Error("the destination has a held row, or lacks the mended ones")
	}
}

func TestAKilledErasureIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	p, random := install(t, "tarn"), rand.New(rand.NewPCG(2, 18))
	receiver := httptest.NewServer(&eventLog{})
	defer receiver.Close()
	p.env = []string{"HOOK=" + receiver.URL}
	p.save("tarn.yaml", releasedProject)
	people := 1 + *kills/5
	customers, contacts, orders := "id,name,email\n", "id,name,email\n", "id,customer,amount,status\n"
	for i := range people + 1 {
		customers += fmt.Sprintf("s%dq,Name%[1]dq,p%[1]dq@example.com\n", i)
		contacts += fmt.Sprintf("c%dq,Name%[1]dq,p%[1]dq@example.com\n", i)
		orders += fmt.Sprintf("o%dq,s%[1]dq,70,paid\n", i)
	}
	p.save("in/customers/1.csv", customers)
	p.save("in/contacts.csv", contacts)
	p.save("in/orders/1.csv", orders)
	p.must("run")
	lifetime := timed(func() { p.must("erase", "--email", "p0q@example.com") })
	for i := 1; i < people; i++ {
		erase := []string{"erase", "--email", fmt.Sprintf("p%dq@example.com", i)}
		killWithin(t, p.command(erase...), random, lifetime)
		if p.must("verify"); i%2 == 0 {
			p.must("run")
		}
		p.must(erase...)
		p.must("run")
		p.must("status", "--check")
		if left := pipelinetest.Traces(t, filepath.Join(p.dir, ".tarn"), fmt.Sprintf("s%dq", i), fmt.Sprintf("name%dq", i), erase[2]); len(left) > 0 {
			t.Fatalf("left behind:\n%s", strings.Join(left, "\n"))
		}
	}
	if got := p.must("query", "--format", "csv", "SELECT id FROM orders"); got != fmt.Sprintf("id\no%dq\n", people) {
		t.Errorf("the orders are %q", got)
	}
}

func TestAHeldConnectorLosesNothing(t *testing.T) {
	t.Parallel()
	url, p := pgtest.Start(t, pgtest.Options{}).URL("postgres"), install(t, "tarn")
	p.env = []string{"PG_URL=" + url}
	p.save("tarn.yaml", `
streams:
  items: {postgres: {url: "${PG_URL}", table: public.items}}
checks:
  positive: {object: items, expect: n > 0}
`)
	pgtest.Exec(t, url, "CREATE TABLE items (id int PRIMARY KEY, n int); INSERT INTO items VALUES (1, 1), (2, 2)")
	p.must("run")
	for _, statement := range []string{"INSERT INTO items VALUES (3, -3), (4, 4)", "DELETE FROM items WHERE id = 1"} {
		pgtest.Exec(t, url, statement)
		if stdout, failure := p.try("run"); !strings.Contains(stdout+failure, "is held") {
			t.Fatalf("not held: %s%s", stdout, failure)
		}
	}
	const all = "SELECT id, n FROM items ORDER BY 1"
	before := p.must("query", "--format", "csv", all)
	pgtest.Exec(t, url, "UPDATE items SET n = 3 WHERE id = 3")
	p.must("run")
	if after := p.must("query", "--format", "csv", all); before != "id,n\n1,1\n2,2\n" || after != "id,n\n2,2\n3,3\n4,4\n" {
		t.Errorf("while held:\n%safter:\n%s", before, after)
	}
}

func TestPyIcebergReadsAnErasedLakeAndItsBranch(t *testing.T) {
	if os.Getenv("TARN_TEST_PYTHON") == "" {
		t.Skip("needs Python with PyIceberg; set TARN_TEST_PYTHON")
	}
	t.Parallel()
	l := newLedger(t, 3)
	branch := pipelinetest.New(t, ledgerProject)
	for round := range 6 {
		l.change()
		if l.Run(); round == 3 {
			l.With(func(p *pipeline.Pipeline) error { _, err := p.NewBranch(t.Context(), branch.Dir); return err })
		}
	}
	request := pipeline.EraseRequest{Object: "entries"}
	for _, row := range l.Rows("SELECT CAST(id AS text) FROM entries WHERE id < 200") {
		request.IDs = append(request.IDs, row[0].(string))
	}
	l.With(func(p *pipeline.Pipeline) error { _, err := p.Erase(t.Context(), request); return err })
	l.Expect("SELECT COUNT(*) FROM entries WHERE id < 200", "0")
	expectPyIcebergAgrees(t, l.Project)
	expectPyIcebergAgrees(t, branch)
}
