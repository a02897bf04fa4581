package main

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/testing/pgtest"
	"github.com/tarndata/tarn/internal/testing/trinotest"
)

func TestTrinoReadsWhatQueryDoes(t *testing.T) {
	trinotest.Require(t)
	t.Parallel()
	p, warehouse := install(t, "tarn"), t.TempDir()
	catalog := pgtest.Start(t, pgtest.Options{WALLevel: "replica"}).Database(t, "lake")
	p.env = []string{"CATALOG=" + catalog}
	p.save("tarn.yaml", fmt.Sprintf(`
lake: {catalog: "${CATALOG}", warehouse: %q}
streams:
  people: {files: people/*.csv, key: id, qualifier: A, fields: {id: integer, name: text, small: "number(9,2)", wide: "number(22,2)", born: date}}
  clicks: {files: clicks/*.csv, key: id, fields: {id: integer}}
mappings:
  m: {from: people, to: Individual, fields: {Id: id, FirstName: name}}
`, warehouse))
	rows := func(sql string) string {
		_, lines, _ := strings.Cut(p.must("query", "--format", "csv", sql), "\n")
		return lines
	}
	const all = "SELECT id, name, small, wide, born FROM %s ORDER BY id"
	var earlier string
	for round := 1; round <= 20; round++ { // past a compaction
		file := "id,name,small,wide,born\n"
		for id := round * 3; id < round*3+5; id++ {
			file += fmt.Sprintf("%d,A rather long näme %d,%d.25,-1234567890123456789%d.75,2000-01-%02d\n", id, id*round, 30-id, id%10, round)
		}
		p.save(fmt.Sprintf("people/%02d.csv", round), file)
		p.save(fmt.Sprintf("people/Deletion_%02d.csv", round), fmt.Sprintln(round*2))
		p.save(fmt.Sprintf("clicks/%02d.csv", round), fmt.Sprintln("id\n", round))
		if p.must("run"); round == 4 {
			earlier = rows(fmt.Sprintf(all, "people"))
		}
	}
	token := strings.TrimSpace(p.must("token", "create", "trino", "--scope", "query"))
	p.serve(token)
	database, _ := url.Parse(catalog)
	password, _ := database.User.Password()
	trino := trinotest.Start(t, map[string]string{
		"rest": fmt.Sprintf("iceberg.catalog.type=rest\niceberg.rest-catalog.uri=%s/iceberg\niceberg.rest-catalog.security=OAUTH2\n"+
			"iceberg.rest-catalog.oauth2.credential=trino:%s\n", p.url, token),
		"jdbc": fmt.Sprintf("iceberg.catalog.type=jdbc\niceberg.jdbc-catalog.catalog-name=tarn\niceberg.jdbc-catalog.driver-class=org.postgresql.Driver\n"+
			"iceberg.jdbc-catalog.connection-url=jdbc:postgresql://%s%s\niceberg.jdbc-catalog.connection-user=%s\niceberg.jdbc-catalog.connection-password=%s\n"+
			"iceberg.jdbc-catalog.default-warehouse-dir=file://%s\n", database.Host, database.Path, database.User.Username(), password, warehouse),
	})
	expect := func(sql, want string) {
		t.Helper()
		if got := trino.Query(sql); got != want || want == "" {
			t.Errorf("%s gave\n%s, not\n%s", sql, got, want)
		}
	}
	snapshotOf := func(table string, version int) string {
		return strings.TrimSpace(trino.Query(fmt.Sprintf(`SELECT max(snapshot_id) FROM rest.lake."%s$snapshots" WHERE summary['tarn.version'] = '%d'`, table, version)))
	}
	for _, way := range []string{"rest.", "jdbc."} {
		for _, sql := range []string{fmt.Sprintf(all, "%slake.people"), "SELECT Id, FirstName FROM %smodel.Individual ORDER BY 1"} {
			expect(fmt.Sprintf(sql, way), rows(fmt.Sprintf(sql, "")))
		}
	}
	for _, condition := range []string{"id = 61", "small < -30", "small > 0", "name > 'A rather long näme 9'", "born >= DATE '2000-01-20'", "wide < -12345678901234567898.0"} { // by the bounds
		expect("SELECT id FROM rest.lake.people WHERE "+condition+" ORDER BY 1", rows("SELECT id FROM people WHERE "+condition+" ORDER BY 1"))
	}
	expect(fmt.Sprintf(all, "rest.lake.people FOR VERSION AS OF BIGINT '"+snapshotOf("people", 4)+"'"), earlier)
	expect(fmt.Sprintf("SELECT id, _change_type FROM TABLE(rest.system.table_changes('lake', 'clicks', %s, %s)) ORDER BY 1", snapshotOf("clicks", 14), snapshotOf("clicks", 18)),
		"15,insert\n16,insert\n17,insert\n18,insert\n")
	expect(`SELECT count(*) > 0 FROM rest.lake."people$manifests"`, "true\n")
	expect(`SELECT sum(record_count) FROM rest.lake."clicks$files"`, "20\n")
	expect("SHOW TABLES FROM jdbc.model", "individual\n")
}
