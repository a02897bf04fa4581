package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/testing/pgtest"
)

// A member's round only grows, so a change that applied twice or out of order shows in the log.
const loggedTable = `CREATE TABLE audience (id text PRIMARY KEY, round int);
	CREATE TABLE log (place serial, id text, round int);
	CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log (id, round) VALUES (NEW.id, NEW.round); RETURN NULL; END';
	CREATE TRIGGER note AFTER INSERT OR UPDATE ON audience FOR EACH ROW EXECUTE FUNCTION note()`

func TestATableEqualsItsAudienceDespiteKillsAndOutages(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t, pgtest.Options{})
	url, p, random := server.URL("postgres"), install(t, "tarn"), rand.New(rand.NewPCG(5, 21))
	pgtest.Exec(t, url, loggedTable)
	p.env = []string{"PG_URL=" + url}
	p.save("tarn.yaml", `
streams:
  people: {files: in/*.csv, key: id, fields: {id: text, round: text}}
mappings:
  people: {from: people, to: Individual, fields: {Id: id, FirstName: round}}
segments:
  some: {of: Individual, include: {where: FirstName IS NOT NULL}}
activations:
  table: {segment: some, key: Id, fields: [FirstName AS round], to: {postgres: "${PG_URL}", table: audience}}
`)
	members, round := map[string]string{}, 0
	change := func() {
		lines := "id,round\n"
		round++
		for _, id := range random.Perm(300)[:100] {
			if members[fmt.Sprint(id)] = fmt.Sprint(round); random.IntN(4) == 0 {
				delete(members, fmt.Sprint(id))
			}
			lines += fmt.Sprintf("%d,%s\n", id, members[fmt.Sprint(id)])
		}
		p.save(fmt.Sprintf("in/%03d.csv", round), lines)
	}
	change()
	lifetime := timed(func() { p.must("run") })
	// This makes the commit slow, so that many kills come while its fate is unknown.
	pgtest.Exec(t, url, fmt.Sprintf(`CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS
		'BEGIN SET CONSTRAINTS ALL DEFERRED; RETURN NEW; END';
		CREATE FUNCTION rest() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(%f); RETURN NULL; END';
		CREATE TRIGGER linger BEFORE UPDATE ON tarn_deliveries FOR EACH ROW EXECUTE FUNCTION linger();
		CREATE CONSTRAINT TRIGGER rest AFTER UPDATE ON tarn_deliveries DEFERRABLE FOR EACH ROW EXECUTE FUNCTION rest()`, min(lifetime, time.Second).Seconds()/2))
	for kill := range *kills / 3 {
		if change(); kill%4 != 3 {
			killWithin(t, p.command("run"), random, lifetime*3/2)
			continue
		}
		run := p.command("run")
		if err := run.Start(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Duration(1.5 * random.Float64() * float64(lifetime)))
		server.Kill()
		_ = run.Wait() // it fails, unless it was done
		if err := server.Restart(); err != nil {
			t.Fatal(err)
		}
	}
	p.must("run")
	rows := pgtest.Exec(t, url, "SELECT id, round FROM audience")
	for _, row := range rows {
		if members[row[0]] != row[1] {
			t.Errorf("the table has %s, and the audience %q", strings.Join(row, ","), members[row[0]])
		}
	}
	repeats := pgtest.Exec(t, url, "SELECT * FROM (SELECT id, round, lag(round) OVER (PARTITION BY id ORDER BY place) AS before FROM log) l WHERE round <= before")
	if len(rows) != len(members) || len(repeats) > 0 {
		t.Errorf("the table has %d rows of %d, and these writes again or out of order: %v", len(rows), len(members), repeats)
	}
}
