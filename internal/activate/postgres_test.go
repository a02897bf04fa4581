package activate_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

func pgLines(t *testing.T, url, query string) (lines []string) {
	t.Helper()
	for _, row := range pgtest.Exec(t, url, query) {
		lines = append(lines, strings.Join(row, ","))
	}
	return lines
}

func TestPostgresTables(t *testing.T) {
	server := pgtest.Start(t, pgtest.Options{})
	url := server.URL("postgres")
	t.Setenv("TEST_PG", url)
	expect := func(t *testing.T, query string, want ...string) {
		t.Helper()
		if got := pgLines(t, url, query); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			t.Fatalf("%s gives %q\nwant %q", query, got, want)
		}
	}

	t.Run("names and values stay what they are, through edits", func(t *testing.T) {
		const table, to = `"My ""list""; --"`, `to: {postgres: "${TEST_PG}", table: 'public."My ""list""; --"'}`
		p := pipelinetest.New(t, mailing(`fields: ['FirstName AS "50%s; DROP"', "CAST(1.5 AS number) AS n", "CAST('NaN' AS float) AS f", "DATE '2026-03-01' AS d", "TIMESTAMP '2026-03-01 10:00:00' AS at", TRUE AS b], `+to))
		p.Upsert("people", "id,name,email", `1,"'); DELETE --\""",a@x.example`, "2,Åsa😀,a@x.example")
		p.Run()
		expect(t, "SET TimeZone = 'UTC'; SELECT * FROM "+table+" ORDER BY 1",
			`1,,'); DELETE --\",1.5,NaN,2026-03-01,2026-03-01 10:00:00+00,t`, "2,,Åsa😀,1.5,NaN,2026-03-01,2026-03-01 10:00:00+00,t")
		p.Write("tarn.yaml", mailing("key: email, fields: [EmailAddress AS email, Id, 7 AS d], "+to))
		p.Run()
		expect(t, "SELECT to_jsonb(t) FROM "+table+" t", `{"d": 7, "Id": "1", "email": "a@x.example"}`)
		pgtest.Exec(t, url, "TRUNCATE "+table)
		p.TryRun(pipeline.RunOptions{Names: []string{"out"}, Full: true})
		expect(t, "SELECT email FROM "+table, "a@x.example")
	})

	t.Run("another's table is held, and its constraints set rows aside", func(t *testing.T) {
		pgtest.Exec(t, url, `CREATE TABLE list (email text PRIMARY KEY, name varchar(3), note text DEFAULT 'kept'); INSERT INTO list VALUES ('old@x.example');
			CREATE TABLE sends (email text REFERENCES list)`)
		const to = `to: {postgres: "${TEST_PG}", table: List}`
		p := pipelinetest.New(t, mailing(listFields+to))
		p.Upsert("people", "id,name,email", "1,Ana,a@x.example", "2,Bartholomew,b@x.example", "3,Cy,c@x.example")
		expectFailure(t, p, "out", "has 1 row that this activation did not write")
		expect(t, "SELECT email FROM list", "old@x.example")
		p.TryRun(pipeline.RunOptions{Names: []string{"out"}, Accept: true})
		expect(t, "SELECT * FROM list ORDER BY 1", "a@x.example,Ana,kept", "c@x.example,Cy,kept")
		expectRefused(t, p, "out", "update,b@x.example,Bartholomew,PostgreSQL answered 22001: value too long")

		pgtest.Exec(t, url, "INSERT INTO sends VALUES ('a@x.example')")
		p.Upsert("consents", "id,status", "1,OptOut", "3,OptOut")
		p.Run()
		expect(t, "SELECT email FROM list", "a@x.example")
		expectRefused(t, p, "out", "delete,a@x.example,,PostgreSQL answered 23503", "update,b@")

		pgtest.Exec(t, url, "DROP TABLE sends; ALTER TABLE list ALTER name TYPE text, ADD needed int NOT NULL DEFAULT 0; ALTER TABLE list ALTER needed DROP DEFAULT")
		if report := resend(t, p, "out"); !strings.Contains(report.Reason, `column "needed"`) || report.Mode != pipeline.Failed {
			t.Fatalf("a column that no row fills is no row's fault: %+v", report)
		}
		expectRefused(t, p, "out", "delete,a@", "update,b@")
		pgtest.Exec(t, url, "ALTER TABLE list DROP needed")
		resend(t, p, "out")
		expect(t, "SELECT * FROM list", "b@x.example,Bartholomew,kept")
		expectRefused(t, p, "out")

		p.Write("tarn.yaml", mailing("key: EmailAddress AS email, "+to))
		p.Run()
		expect(t, "SELECT * FROM list", "b@x.example,,kept")
	})

	t.Run("a bad password, a copy and an erasure", func(t *testing.T) {
		p := pipelinetest.New(t, mailing(`key: hash, fields: [SHA256(EmailAddress) AS hash, FirstName], to: {postgres: "${TEST_PG}", table: third}`))
		p.Upsert("people", "id,name,email", "1,Ana,a@x.example", "2,Zebedee,zebedee@x.example")
		p.Run()
		original := p.Dir
		p.Dir = filepath.Join(t.TempDir(), "copy")
		must(0, os.CopyFS(p.Dir, os.DirFS(original)))
		p.Upsert("people", "id,name,email", "3,Cy,c@x.example")
		expectFailure(t, p, "out", "is a copy")
		p.Dir = original

		t.Setenv("TEST_PG", server.URLOf("postgres", "not-the-password", "postgres"))
		must(0, os.RemoveAll(filepath.Join(p.Dir, "people")))
		p.With(func(opened *pipeline.Pipeline) error {
			_, err := opened.Erase(t.Context(), pipeline.EraseRequest{Emails: []string{"zebedee@x.example"}})
			return err
		})
		expectFailure(t, p, "out", "refused the connection")
		if places := pipelinetest.Traces(t, p.Dir, "zebedee", "Zebedee", fmt.Sprintf("%x", sha256.Sum256([]byte("zebedee@x.example"))), "not-the-password", pgtest.Password); len(places) > 0 {
			t.Errorf("traces in %v", places)
		}
		t.Setenv("TEST_PG", url)
		p.Run()
		expect(t, `SELECT "FirstName" FROM third`, "Ana")
	})
}
