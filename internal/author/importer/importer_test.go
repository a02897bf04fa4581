package importer_test

import (
	"encoding/json"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/author/importer"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

type world struct {
	*pipelinetest.Project
	t *testing.T
}

func newWorld(t *testing.T) world {
	t.Parallel()
	return world{pipelinetest.New(t, "# Mine.\n"), t}
}

// load imports a file, and gives the report as text.
func (w world) load(name, content string, request importer.Request) string {
	w.t.Helper()
	w.Write("in/"+name, content)
	request.Path = filepath.Join(w.Dir, "in", name)
	report, err := importer.Import(w.t.Context(), w.Dir, request)
	if err != nil {
		return "error: " + err.Error()
	}
	var text strings.Builder
	for _, d := range report.Definitions {
		if fmt.Fprintln(&text, d.Status, d.Kind, d.Name); d.Differs {
			fmt.Fprintln(&text, "differs")
		}
	}
	for _, problem := range report.Unsupported {
		fmt.Fprintln(&text, "unsupported:", problem)
	}
	return text.String() + strings.Join(report.ToSupply, "\n")
}

func (w world) read(name string) string {
	w.t.Helper()
	content, err := os.ReadFile(filepath.Join(w.Dir, name))
	if err != nil {
		w.t.Fatal(err)
	}
	return string(content)
}

// has demands each part, or its absence if it starts with "!".
func (w world) has(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if part, absent := strings.CutPrefix(part, "!"); strings.Contains(text, part) == absent {
			w.t.Errorf("%q should be there: %t, in:\n%s", part, !absent, text)
		}
	}
}

const recipe = `{"version": "61.0", "nodes": {
  "A": {"action": "load", "sources": [], "parameters": {"fields": ["Id", "Type", "Type__c", "Fee__c", "Opened__c", "Code", "KeeperId"],
    "dataset": {"type": "connectedDataset", "connectionName": "ORG", "sourceObjectName": "Kennel"}}},
  "B": {"action": "load", "sources": [], "parameters": {"fields": [], "dataset": {"type": "analyticsDataset", "name": "${App.Datasets.Keepers.Name}"}}},
  "J": {"action": "join", "sources": ["A", "B"], "parameters": {"joinType": "LOOKUP", "leftKeys": ["KeeperId"], "rightKeys": ["Keeper No"], "rightQualifier": "Keeper"}},
  "F": {"action": "formula", "sources": ["J"], "parameters": {"fields": [{"name": "Line", "type": "TEXT", "formulaExpression":
    "concat(Type, '/', Type__c, '/', Fee__c * 2, '/', date_format(Opened__c, 'yyyy'), '/', cast(Code as integer), '/', \"Keeper.Full Name\")"}]}},
  "O": {"action": "save", "sources": ["F"], "parameters": {"fields": [], "dataset": {"type": "analyticsDataset", "name": "kennel"}}}
}, "ui": {"nodes": {"A": {"top": 112.5, "left": 112}}}, "runMode": "full"}
`

func TestARecipeRunsOnceItsFilesAreSupplied(t *testing.T) {
	w := newWorld(t)
	w.has(w.load("Kennels.wdpr", recipe, importer.Request{}), "added stream Kennel_ORG", "added stream Keepers", "added transform Kennels", "!unsupported",
		"inbox/Kennel_ORG/*.csv; confirm that its key is Id; check the types that were left as text (Id, Type, Type_c, Code, KeeperId)", "stream Keepers: put its files")
	w.has(w.read("tarn.yaml"), "# Mine.", "Fee__c: number", "Opened__c: datetime", "Code: text")
	if w.read("graphs/Kennels.json") != recipe {
		t.Error("the graph file is not the export")
	}
	w.Upsert("inbox/Kennel_ORG", "Id,Type,Type__c,Fee__c,Opened__c,Code,KeeperId", "k1,dog,large,2.5,2020-05-01,007,9")
	w.Upsert("inbox/Keepers", "Keeper No,Full Name", "9,Ada Berg", "9,Second Match")
	w.Run()
	w.Expect(`SELECT Line, Type, Type_c, "Keeper.Full Name" FROM kennel`, "dog/large/5/2020/7/Ada Berg,dog,large,Ada Berg")
}

func TestImportingAgainKeepsEdits(t *testing.T) {
	w := newWorld(t)
	w.load("Kennels.wdpr", recipe, importer.Request{})
	edited := strings.Replace(w.read("tarn.yaml"), "Code: text", "Code: integer # checked", 1)
	w.Write("tarn.yaml", edited)
	w.has(w.load("Kennels.wdpr", recipe, importer.Request{}), "unchanged transform Kennels", "!added", "!updated")
	if w.read("tarn.yaml") != edited {
		t.Errorf("tarn.yaml changed:\n%s", w.read("tarn.yaml"))
	}

	newer := strings.Replace(recipe, `"Code", `, `"Code", "CreatedDate", `, 1)
	w.has(w.load("Kennels.wdpr", newer, importer.Request{}), "unchanged transform Kennels", "differs")
	w.has(w.read("graphs/Kennels.json"), "!CreatedDate")
	w.has(w.load("Kennels.wdpr", newer, importer.Request{Replace: true}), "updated transform Kennels")
	w.has(w.read("graphs/Kennels.json"), "CreatedDate")
	w.has(w.read("tarn.yaml"), "Code: integer # checked", "CreatedDate: datetime")
}

func TestImportingAgainKeepsAnySettingOfAStream(t *testing.T) {
	newer := strings.Replace(recipe, `"Code", `, `"Code", "CreatedDate", `, 1)
	for _, edit := range [][2]string{{"Code: text", "Code: {type: text, optional: true}"}, {"    files: inbox/Kennel_ORG/", "    renamed_from: Pens\n    files: inbox/Kennel_ORG/"}} {
		w := world{pipelinetest.New(t, "# Mine.\n"), t}
		w.load("Kennels.wdpr", recipe, importer.Request{})
		w.Write("tarn.yaml", strings.ReplaceAll(w.read("tarn.yaml"), edit[0], edit[1]))
		edited := w.read("tarn.yaml")
		w.has(edited, edit[1])
		w.has(w.load("Kennels.wdpr", newer, importer.Request{Replace: true}), "updated transform Kennels", "!updated stream")
		if w.read("tarn.yaml") != edited {
			t.Errorf("tarn.yaml changed:\n%s", w.read("tarn.yaml"))
		}
	}
}

func batch(name, middle string) string {
	return `{"name": "` + name + `", "type": "BATCH", "definition": {"type": "STL", "nodes": {
  "L": {"action": "load", "parameters": {"dataset": {"name": "Loan__dll", "type": "dataLakeObject"}, "fields": ["Branch__c", "Days__c", "DataSource__c", "KQ_Id__c"]}},
  "M": {"sources": ["L"], ` + middle + `},
  "O": {"action": "outputD360", "sources": ["M"], "parameters": {"name": "` + name + `__dll", "fieldsMappings": [{"sourceField": "Branch__c", "targetField": "Branch__c"}]}}}}}`
}

const lateFilter = `"action": "filter", "parameters": {"filterExpressions": [{"field": "Days__c", "type": "NUMBER", "operator": "GREATER_THAN", "operands": ["9"]}]}`

func TestAListAddsWhatCanRunAndNamesTheRest(t *testing.T) {
	w := newWorld(t)
	streaming := `{"name": "Mails", "type": "STREAMING", "definition": {"type": "SQL", "targetDlo": "Mail__dll",
	"expression": "SELECT Member__dll.Id__c AS Id__c, LOWER(Member__dll.Work__c) AS Address__c FROM Member__dll WHERE Member__dll.Age__c &gt;= 18 AND Member__dll.Work__c &lt;&gt; &#39;&#39;"}}`
	list := `{"dataTransforms": [` + strings.Join([]string{batch("Late", lateFilter), batch("Scored", `"action": "cdpPredict"`), streaming}, ", ") + "]}"
	w.has(w.load("all.json", list, importer.Request{}), "added transform Late", "added transform Mails", "!transform Scored",
		"unsupported: all.json:6: node M: cdpPredict needs Salesforce", "does not name the key of lake.Late")
	w.has(w.read("tarn.yaml"), "Days__c: number", "Age__c: number", "type: streaming", "!DataSource")
	w.Write("tarn.yaml", strings.Replace(w.read("tarn.yaml"), "graph: graphs/Late.json", "graph: graphs/Late.json\n    key: Branch", 1))
	w.Upsert("inbox/Loan", "Branch,Days", "north,10", "east,2")
	w.Upsert("inbox/Member", "Id,Work,Age", "m1,A@x.example,18", "m2,B@x.example,9")
	w.Run()
	w.Expect("SELECT Branch FROM Late", "north")
	w.Expect("SELECT Id, Address FROM Mail", "m1,a@x.example")
}

func TestADataKit(t *testing.T) {
	w := newWorld(t)
	kit := "<?xml version=\"1.0\"?>\n<DataKitObjectTemplate>\n<entityPayload>" + html.EscapeString(batch("Late", lateFilter)) + "</entityPayload>\n</DataKitObjectTemplate>\n"
	w.has(w.load("kit.xml", kit, importer.Request{}), "added transform Late", "!unsupported")
	if !json.Valid([]byte(w.read("graphs/Late.json"))) {
		t.Error("the graph file is not JSON")
	}
}

func TestAManifestGivesATransformPerTable(t *testing.T) {
	w := newWorld(t)
	w.has(w.load("sums.json", `{"name": "Sums", "definitions": [{"type": "DCSQL",
	"outputDataObjects": [{"name": "Total__dll", "fields": [{"name": "Branch__c", "isPrimaryKey": true}]}], "manifest": {"nodes": {
	"model.long": {"name": "long_loans", "config": {"materialized": "ephemeral"}, "compiled_code": "SELECT Branch__c, Days__c FROM Loan__dll WHERE Days__c > 5 -- long"},
	"total": {"relation_name": "Total__dll", "config": {"materialized": "table", "writeMode": "MERGE"},
		"compiled_code": "WITH x AS (SELECT Branch__c, Days__c FROM long_loans) SELECT Branch__c, SUM(Days__c) AS Sum__c FROM x GROUP BY 1;"},
	"top": {"relation_name": "\"db\".\"Top__dll\"", "config": {"materialized": "table"}, "compiled_code": "SELECT MAX(Sum__c) AS Most__c FROM total"},
	"script": {"relation_name": "Other__dll", "config": {"materialized": "table"}, "compiled_code": ""}}}}]}`, importer.Request{}),
		"added transform Sums_Total", "added transform Sums_Top", "added stream Loan", "!stream Total", "node script: it has no SQL")
	w.has(w.read("tarn.yaml"), "write: upsert", "key: Branch__c", "Days__c: number")
	w.Upsert("inbox/Loan", "Branch,Days", "north,10", "north,6", "north,1", "east,7")
	w.Run()
	w.Expect("SELECT Most FROM Top", "16")
}

func TestAnIngestionSchema(t *testing.T) {
	w := newWorld(t)
	schema := `openapi: 3.0.3
components:
  schemas:
    visits:
      type: object
      properties:
        visit_id: {type: string}
        spend: {type: number}
        seen: {type: string, format: date-time}
        mail: {type: string, format: email}
    pings: {properties: {user_id: {type: string}}}
`
	w.has(w.load("web.yaml", schema, importer.Request{}), "added stream visits", "confirm that its key is visit_id", "confirm that its key is _row", "!unsupported")
	before := w.read("tarn.yaml")
	w.has(before, "source: web", "object: visits", "spend: number", "seen: datetime", "mail: email")
	w.has(w.load("web.yaml", schema, importer.Request{}), "unchanged stream visits")
	if w.read("tarn.yaml") != before {
		t.Error("a second import changed tarn.yaml")
	}
}

func TestWhatCannotRunChangesNothing(t *testing.T) {
	w := newWorld(t)
	for content, want := range map[string]string{
		"id,name\n1,x\n": "use `tarn add`",
		`{"rows": []}`:   "it holds no transform",
		`{"definition": {"targetDlo": "X__dll", "expression": "SELECT uuid() AS Id__c FROM A__dll"}}`:                             "UUID is not supported",
		`{"definition": {"targetDlo": "X__dll", "expression": "SELECT FROM"}}`:                                                    "unsupported: x.json:1: the SQL of x, at line 1",
		batch("Late", `"action": "formula", "parameters": {"fields": [{"name": "x", "formulaExpression": "nosuchfunction(1)"}]}`): "unknown function nosuchfunction",
	} {
		w.has(w.load("x.json", content, importer.Request{}), want, "!added")
	}
	if got := w.read("tarn.yaml"); got != "# Mine.\n" {
		t.Errorf("tarn.yaml changed:\n%s", got)
	}
}

func TestNamesCannotLeaveTheProject(t *testing.T) {
	w := newWorld(t)
	w.has(w.load("x.json", strings.ReplaceAll(batch("../../up", lateFilter), "Loan__dll", "../loans"), importer.Request{}), "added transform _up", "inbox/_loans/*.csv")
	w.has(w.read("graphs/_up.json"), "nodes")
}
