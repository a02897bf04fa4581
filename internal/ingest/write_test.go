package ingest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/ingest/merge"
)

func TestUpsertReplacesTheWholeRow(t *testing.T) {
	w := newWorld(t, "key: id, fields: {id: text, a: text, b__c: {type: integer, from: The B, optional: true}}")
	w.save("1.csv", "id,a,the b|1,x,1|2,y,2|1,z,3")
	w.run("1,z,3|2,y,2")
	w.save("2.csv", "id,a,c|1,w,9")
	w.save("Deletion_3.csv", "2|never seen")
	outcome := w.run("1,w,")
	w.expect([3]int64{outcome.Inserted, outcome.Updated, outcome.Deleted}, [3]int64{0, 1, 1})
	w.expectWarning(outcome, "in/2.csv: new columns that are not loaded: c")
}

func TestASmallFileReadsOnlyItsKeys(t *testing.T) {
	w := newWorld(t, plain+", modified: v")
	var rows strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&rows, "|%d,1", i)
	}
	w.save("1.csv", "id,v"+rows.String())
	w.expect(must(w.attempt(false)).Inserted, int64(200_000))
	w.save("2.csv", "id,v|7,2|new,1")
	w.save("Deletion_3.csv", "8")
	outcome := must(w.attempt(false))
	w.expect([4]int64{outcome.Inserted, outcome.Updated, outcome.Deleted, outcome.RowsRead}, [4]int64{1, 1, 1, 5})
	w.expect(w.work.Full, false)
}

func TestPartialChangesOnlyTheFieldsPresent(t *testing.T) {
	w := newWorld(t, `key: id, write: partial, fields: {id: text, a: text, b: boolean, up: {type: text, formula: "UPPER(sourceField['a'])"}}`)
	w.save("1.jsonl", `{"id":1,"a":"x","b":true}|{"id":2,"a":"y"}|{"id":2,"b":false}`)
	w.run("1,x,true,X|2,y,false,Y")
	w.save("2.jsonl", `{"id":1,"b":null}|{"id":2,"a":"z"}`)
	w.run("1,x,,X|2,z,false,Z")
}

func TestTombstonesHoldBackLateRowsAndHideTheKey(t *testing.T) {
	w := newWorld(t, "key: id, modified: at, fields: {id: text, at: datetime}")
	w.save("1.csv", "id,at|ada@example.com,2026-01-02T00:00:00.000001Z|bo,2026-01-02")
	w.save("Deletion_2.csv", "ada@example.com,|bo,2026-01-01")
	w.run("bo,2026-01-02T00:00:00Z")
	if tombstones := w.rowsOf(merge.TombstonesTable("t")); strings.Contains(tombstones, "ada") || !strings.HasSuffix(tombstones, ".000001Z") {
		t.Fatal(tombstones)
	}
	w.save("3.csv", "id,at|ada@example.com,2026-01-02T00:00:00.000001Z")
	w.expectWarning(w.run("bo,2026-01-02T00:00:00Z"), "left 1 key unchanged")
	w.save("4.csv", "id,at|ada@example.com,2026-01-03")
	w.run("ada@example.com,2026-01-03T00:00:00Z|bo,2026-01-02T00:00:00Z")
	w.expect(w.rowsOf(merge.TombstonesTable("t")), "")
}

func TestListKeyAndQualifier(t *testing.T) {
	w := newWorld(t, "key: [a, n], qualifier: Q, fields: {a: text, n: integer}")
	w.save("1.csv", "a,n|x_y,1|x_y,2|z,")
	w.save("Deletion_2.csv", "x_y,2")
	w.expect(w.run("x_y,1").Rejected, int64(1))
	w.expect(w.rows("_key", "KQ__key", "DataSource", "DataSourceObject"), `x\_y_1,Q,files,t`)
}

func TestRowKey(t *testing.T) {
	w := newWorld(t, "key: _row")
	w.save("1.csv", "a,b|x,1|x,1|x,1")
	w.save("2.csv", "a,b|x,1")
	w.run("x,1|x,1|x,1|x,1")
	w.save("1.csv", "a,b|x,1|x,1|y,2|z,3")
	w.run("x,1|x,1|x,1|y,2|z,3")
	w.expect(w.rows("_row"), "in/1.csv:1|in/1.csv:2|in/1.csv:3|in/1.csv:4|in/2.csv:1")
}

func TestReplace(t *testing.T) {
	w := newWorld(t, plain+", write: replace")
	w.fail("no file matches", "")
	w.save("1.csv", "id,v|1,1|2,2")
	w.save("2.csv", "id,v|3,3")
	w.run("1,1|2,2|3,3")
	w.save("1.csv", "id,v|2,two|4,4")
	w.run("2,2|3,3|4,4")
	w.expect(w.rejects(), "in/1.csv,2,v,two")
	w.remove("1.csv")
	w.run("3,3")
	w.expect(w.work.Reason+w.rejects(), "1 removed file")
	w.run("3,3")
	w.expect(w.work.Empty(), true)

	w.save("3.csv", "id,v|5,5|,6")
	w.fail("in/3.csv: line 3", "3,3")
	w.remove("3.csv")
	w.save("Deletion_4.csv", "3")
	w.fail("lists deletions", "3,3")
}

func TestRejectsFollowTheirFile(t *testing.T) {
	w := newWorld(t, plain)
	w.save("1.csv", "id,v|1,1|2,x")
	w.save("2.csv", "id,v|1,y|3,3|,4")
	w.expect(w.run("1,1|3,3").Rejected, int64(3))
	w.expect(w.rejects(), "in/1.csv,3,v,x|in/2.csv,2,v,y|in/2.csv,4,id,")
	w.save("1.csv", "id,v|1,1|2,2")
	w.expect(w.run("1,1|2,2|3,3").Rejected, int64(0))
	w.expect(w.rejects(), "in/2.csv,2,v,y|in/2.csv,4,id,")
}

func TestOnErrorFail(t *testing.T) {
	w := newWorld(t, `key: id, on_error: fail, fields: {id: text, v: integer, n: {type: integer, formula: "sourceField['n']"}}`)
	w.save("1.csv", "id,v,n|1,1,1|2,x,1")
	w.fail(`in/1.csv: line 3: v is "x"`, "")
	w.save("1.csv", "id,v,n|1,1,1")
	w.save("2.csv", "id,v,n|2,2,2|3,3,y")
	w.fail(`in/2.csv: line 3: n is "y"`, "1,1,1")
}

func TestFormulas(t *testing.T) {
	w := newWorld(t, `key: k, fields: {
      twice: {type: integer, formula: "formulaField['n'] * 2"},
      k: {type: text, formula: "CONCAT(sourceField['A'], \"_\", sourceField['B'])"},
      n: {type: integer, formula: "CASE WHEN sourceField['N'] = 'none' THEN 0 ELSE CAST(sourceField['N'] AS integer) END"}}`)
	w.save("1.csv", "a,b,n|p,q,4|r,,1|s,t,none|u,v,many|w,x,9000000000000000000|y,z,")
	w.expect(w.run(",y_z,|0,s_t,0|8,p_q,4").Rejected, int64(3))
	w.expect(w.rejects(), "in/1.csv,3,k,|in/1.csv,5,n,many|in/1.csv,6,,")
	w.expect(strings.Split(w.rowsOf(RejectsTable("t"), "record"), "|")[0], "N=1, A=r, B=")
	w.save("Deletion_2.csv", "p_q|y_z")
	w.run("0,s_t,0")
	w.save("3.csv", "a,b,n|a,a,1|"+strings.Repeat("b,,1|", 9))
	w.fail("9 of 10 rows are bad", "0,s_t,0")
}

func TestWithoutFields(t *testing.T) {
	w := newWorld(t, "key: id")
	view := must(w.lake.View(t.Context()))
	defer view.Close()
	stream, _, _ := w.compile(view)
	w.expect(stream.Open, true)
	w.run("")

	w.save("1.csv", "First Name,ID|Ada,007")
	w.run("Ada,007")
	w.save("2.csv", "id,firstname,Tier__c|8,Bo,gold")
	w.expectWarning(w.run("Ada,007,|Bo,8,gold"), "new columns were added: Tier")
	w.expect(fmt.Sprint(w.work.Files, w.table().Schema.VisibleNames()), "[in/2.csv] [First Name ID Tier]")

	w.remove("1.csv", "2.csv")
	w.run("Ada,007,|Bo,8,gold")
	w.expect(w.work.Empty(), true)
	w.save("3.csv", "other,table|1,2")
	w.fail("key column", "Ada,007,|Bo,8,gold")
}

func TestAFormulaMayAcceptWhatDoesNotConvert(t *testing.T) {
	w := newWorld(t, `key: id, fields: {id: text,
      a: {type: integer, formula: "COALESCE(CAST(sourceField['a'] AS integer), 0)"},
      b: {type: integer, formula: "TRY_CAST(sourceField['b'] AS integer)"},
      c: {type: integer, formula: "sourceField['c']"}}`)
	w.save("1.csv", "id,a,b,c|1,x,y,NA")
	w.run("1,0,,")
}
