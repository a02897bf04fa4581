package ingest

import "testing"

func TestFormattingMakesNoWork(t *testing.T) {
	w := newWorld(t, `key: id, nulls: [a, b], fields: {id: text, u: {type: text, formula: "UPPER(sourceField['id'])"}}`)
	w.save("1.csv", "id|x")
	w.run("x,X")
	w.define(`fields: {id: {type: TEXT, from: ID}, u: {formula: "upper( sourceField['Id'] )", type: text}}, nulls: [b, a],
      key: [ID], write: upsert, category: other, description: more words, on_error: fail, files: ./in/*.csv`)
	w.run("x,X")
	w.expect(w.work.Empty(), true)
}

func TestAQualifierNeedsNoFiles(t *testing.T) {
	w := newWorld(t, plain)
	w.save("1.csv", "id,v|1,1")
	w.run("1,1")
	w.define(plain + ", qualifier: Q")
	w.run("1,1")
	w.expect(len(w.work.Files), 0)
	w.expect(w.work.Reason+": "+w.rows("KQ_id"), "the definition changed: Q")
}

func TestANewFieldIsFilledFromTheFilesLeft(t *testing.T) {
	w := newWorld(t, plain)
	w.save("1.csv", "id,v,x|1,1,a|2,1,b|3,1,c")
	w.save("2.csv", "id,v,x|2,2,d|4,2,e")
	w.save("Deletion_3.csv", "3")
	w.save("4.csv", "id,v,x|5,4,f")
	w.run("1,1|2,2|4,2|5,4")
	w.remove("2.csv", "Deletion_3.csv")
	w.runFull("1,1|2,2|4,2|5,4")
	w.expect(w.table().Version, int64(1))
	w.define("key: id, fields: {id: text, v: integer, x: text}")
	w.save("5.csv", "id,v,x|6,5,g")
	w.expectWarning(w.run("1,1,a|2,2,b|4,2,|5,4,f|6,5,g"), "some rows keep what they had in x")
}

func TestFullDoesNotUndoAnOverwrittenFile(t *testing.T) {
	w := newWorld(t, plain)
	w.save("1.csv", "id,v|1,1|2,1")
	w.save("2.csv", "id,v|1,2")
	w.save("Deletion_3.csv", "2")
	w.run("1,2")
	w.save("2.csv", "id,v|3,3")
	w.save("Deletion_3.csv", "9")
	w.run("1,2|3,3")
	w.runFull("1,2|3,3")
}

func TestAnEditRecoversRejectedRows(t *testing.T) {
	w := newWorld(t, plain)
	w.save("1.csv", "id,v|1,01|2,two|3,three")
	w.save("Deletion_2.csv", "3")
	w.run("1,1")
	w.define("key: id, fields: {id: text, v: text}")
	w.run("1,01|2,two")
	w.expect(w.rejects(), "")
}

func TestAnEditKeepsWhatOldFilesLack(t *testing.T) {
	w := newWorld(t, plain)
	w.save("1.csv", "id,v,x|1,1,1|2,1,1|2,2,bad")
	w.run("1,1|2,2")
	w.define("key: id, fields: {id: text, v: {type: integer, from: value}, x: integer}")
	w.run("1,1,1|2,2,")
}

func TestARenamedFieldKeepsItsValues(t *testing.T) {
	w := newWorld(t, plain+", modified: v")
	w.save("1.csv", "id,v|1,5|2,5")
	w.save("Deletion_2.csv", "2")
	w.run("1,5")
	w.remove("1.csv", "Deletion_2.csv")
	w.define("key: k, modified: n, fields: {n: {type: number, from: v}, k: {type: text, from: id}}")
	w.save("3.csv", "id,v|2,5")
	w.run("5,1")
}

func TestTypeChanges(t *testing.T) {
	for name, c := range map[string]struct {
		from, to, value string
		keepFile        bool
		want            string // empty if refused
	}{
		"wider":           {"integer", "number(9,2)", "5", false, "5"},
		"to text":         {"date", "text", "2026-01-02", false, "2026-01-02"},
		"trailing zero":   {"text", "number(9,2)", "1.50", false, "1.5"},
		"file's spelling": {"text", "{type: date, format: dd.MM.yyyy}", "02.01.2026", true, "2026-01-02"},
		"file gone":       {"text", "{type: date, format: dd.MM.yyyy}", "02.01.2026", false, ""},
		"words":           {"text", "integer", "five", true, ""},
		"leading zeros":   {"text", "integer", "007", true, ""},
		"rounding":        {"number(9,2)", "number(9,1)", "1.25", true, ""},
		"rounding text":   {"text", "number(9,1)", "1.25", false, ""},
		"too large":       {"integer", "number(2,0)", "500", false, ""},
		"time of day":     {"datetime", "date", "2026-01-02T03:00:00Z", true, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "key: id, fields: {id: text, v: "+c.from+"}")
			w.save("1.csv", "id,v|1,"+c.value+"|2,")
			w.run("1," + c.value + "|2,")
			if !c.keepFile {
				w.remove("1.csv")
			}
			if w.define("key: id, fields: {id: text, v: " + c.to + "}"); c.want == "" {
				w.fail("would lose stored values, such as \""+c.value, "1,"+c.value+"|2,")
			} else {
				w.run("1," + c.want + "|2,")
			}
		})
	}
}

func TestKeyChanges(t *testing.T) {
	const fields = ", fields: {id: text, a: text, b: text, c: text}"
	const stored = "1,x,q,|2,x,r,s"
	for name, c := range map[string]struct {
		settings      string
		keepFile      bool
		refusal, want string
	}{
		"another field":       {"key: b" + fields, true, "", stored},
		"without files":       {"key: b" + fields, false, "", stored},
		"wider, with files":   {"key: [id, b]" + fields, true, "", "1,x,p,|" + stored},
		"a field to be added": {"key: d, fields: {id: text, d: text}", true, "", "1,l|2,m"},
		"not to be had":       {"key: d, fields: {id: text, d: text}", false, "no value for d", stored},
		"would merge":         {"key: a" + fields, true, `such as those with a = "x"`, stored},
		"would merge files":   {"key: a, write: replace" + fields, true, "would merge", stored},
		"has nulls":           {"key: c" + fields, false, "1 stored row with no value for c", stored},
		"new formula":         {`key: id, fields: {id: {type: text, formula: "CONCAT('n', sourceField['id'])"}}`, true, "", "n1|n2"},
		"formula that merges": {`key: id, fields: {id: {type: text, formula: "sourceField['a']"}}`, true, "give 1 of the 2", stored},
		"formula, no files":   {`key: id, fields: {id: {type: text, formula: "sourceField['b']"}}`, false, "computed differently", stored},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "key: id"+fields)
			w.save("1.csv", "id,a,b,c,d|1,x,p,,k|1,x,q,,l|2,x,r,s,m")
			w.run(stored)
			if !c.keepFile {
				w.remove("1.csv")
			}
			if w.define(c.settings); c.refusal != "" {
				w.fail(c.refusal, c.want)
				return
			}
			w.run(c.want)
			w.runFull(c.want)
		})
	}
}

func TestChangedRulesDoNotApplyToOldLoads(t *testing.T) {
	w := newWorld(t, "key: id, write: partial, modified: v, fields: {id: text, v: integer, a: text}")
	w.save("1.jsonl", `{"id":1,"v":5,"a":"x"}|{"id":1,"v":6}|{"id":2,"v":5}`)
	w.save("Deletion_2.csv", "2")
	w.save("3.jsonl", `{"id":2,"v":4}`)
	w.run("1,6,x")
	w.define("key: id, fields: {id: text, v: integer, a: text}")
	w.run("1,6,x")
	w.runFull("1,6,x")
}

func TestDeclaringAndDroppingFields(t *testing.T) {
	w := newWorld(t, "key: id")
	w.save("1.csv", "id,v,x|1,1.0,a")
	w.run("1,1.0,a")
	w.define(plain)
	w.expectWarning(w.run("1,1"), "removed with their values: x")
	w.define("key: id")
	w.run("1,1.0,a")
}

func TestAnEditUnderReplaceKeepsTheRecordOfABadRow(t *testing.T) {
	w := newWorld(t, "key: id, write: replace, fields: {id: text, v: text}")
	w.save("1.csv", "id,v|1,1|2,two")
	w.run("1,1|2,two")
	w.define(plain + ", write: replace")
	w.fail("would lose stored values", "1,1|2,two")
	w.save("1.csv", "id,v|1,one|2,2")
	w.run("1,1|2,2")
}

func TestAnObjectWithNoRecordKeepsItsRows(t *testing.T) {
	w := newWorld(t, plain)
	w.save("1.csv", "id,v|1,1")
	w.run("1,1")
	w.remove("1.csv")
	w.check(w.lake.ForgetStep(t.Context(), stepID))
	w.define("key: id, fields: {id: text, x: text, v: number}")
	w.save("2.csv", "id,v,x|2,2.5,a")
	w.run("1,,1|2,a,2.5")
}

func TestAKeyThatIsMadeDifferentlyRevivesNothing(t *testing.T) {
	w := newWorld(t, "key: id, fields: {id: {type: text, from: a}, v: text}")
	w.save("1.csv", "a,b,v|1,x,p|2,x,q|3,y,r")
	w.save("Deletion_2.csv", "3")
	w.run("1,p|2,q")
	w.define(`key: id, fields: {id: {type: text, formula: "sourceField['b']"}, v: text}`)
	w.fail("computed differently", "1,p|2,q")
	w.define("key: id, fields: {id: {type: text, from: b}, v: text}")
	w.expectWarning(w.run("1,p|2,q"), "stored rows keep the id that they have")
	w.runFull("1,p|2,q")
}

func TestAZoneForModifiedAppliesPastDeletions(t *testing.T) {
	w := newWorld(t, "key: id, modified: m, fields: {id: text, m: datetime}")
	w.save("1.csv", "id,m|1,2026-01-01 10:00|2,2026-01-01 10:00")
	w.save("Deletion_2.csv", "2")
	w.run("1,2026-01-01T10:00:00Z")
	w.define("key: id, modified: m, fields: {id: text, m: {type: datetime, timezone: Asia/Tokyo}}")
	w.run("1,2026-01-01T01:00:00Z")
	w.save("3.csv", "id,m|1,2026-01-01 12:00")
	w.run("1,2026-01-01T03:00:00Z")
}

func TestAColumnIsKnownByAnySpellingThatTheReaderTakes(t *testing.T) {
	w := newWorld(t, "key: id")
	w.save("1.csv", "id,Order Date|1,2026-01-01")
	w.run("1,2026-01-01")
	w.save("2.csv", "id,order-date|2,2026-01-02")
	w.run("1,2026-01-01|2,2026-01-02")
	w.remove("1.csv", "2.csv")
	w.define("key: id, fields: {id: text, order_date: date}")
	w.run("1,2026-01-01|2,2026-01-02")
}
