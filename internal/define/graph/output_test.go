package graph_test

import (
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/project"
)

// output maps fields written as "source>Target".
func output(id, source, name, more string, mappings ...string) string {
	for i, mapping := range mappings {
		from, to, _ := strings.Cut(mapping, ">")
		mappings[i] = fmt.Sprintf(`{"sourceField": %q, "targetField": %q}`, from, to)
	}
	return node(id, "outputD360", source, fmt.Sprintf(`"name": %q, %s "fieldsMappings": [%s]`, name, more, strings.Join(mappings, ", ")))
}

func graphProject(t *testing.T, settings, graph string) *pipelinetest.Project {
	p := pipelinetest.New(t, streams+"transforms:\n  g: {graph: g.json, refresh: incremental, "+settings+"}\n")
	p.Write("g.json", graph)
	loadFixedData(p)
	return p
}

func check(p *pipelinetest.Project, t *testing.T, data360 bool) (text string, faulty bool) {
	p.With(func(opened *pipeline.Pipeline) error {
		problems, _, err := opened.Check(t.Context(), data360)
		for _, problem := range problems {
			text += problem.Error() + "\n"
		}
		faulty = project.HasFaults(problems)
		return err
	})
	return text, faulty
}

func mustContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestDedupOrderPicksTheRowAndMergeKeepsIt(t *testing.T) {
	t.Parallel()
	p := graphProject(t, "outputs: {Best__dll: {key: Team__c}}", graphOf(node("F", "filter", "S", only("Team__c", "TEXT", "IS_NOT_NULL", ""))+
		output("O", "F", "Best__dll", `"writeMode": "Merge", "dedupOrder": [{"fieldName": "Pay__c", "direction": "Descending"}],`, "Team__c>Team__c", "Id__c>Who__c")))
	p.Run()
	p.Expect("SELECT Team, Who FROM Best ORDER BY 1", "blue,c", "red,a")
	p.Delete("staff", "a", "c")
	p.Run()
	p.Verify()
	p.Expect("SELECT Team, Who FROM Best ORDER BY 1", "blue,c", "red,b")
}

func TestAnEscapedResponseGivesKeyTypesAndCategory(t *testing.T) {
	t.Parallel()
	nodes := node("F", "sqlFilter", "S", fmt.Sprintf(`"sqlFilterExpression": %q`, html.EscapeString(`Team__c = 'red' and "Pay__c" < 50`))) +
		node("P", "split", "S", `"sourceField": "Note__c", "delimiter": "-", "targetFields": [{"name": "One"}, {"name": "Two"}]`) +
		output("O", "F", "Hires__dll", "", "Id__c>Ref__c", "Hired__c>At__c", "Pay__c>Shown__c") + output("Q", "P", "Parts__dll", "", "Id__c>Id__c", "Two>Two__c")
	definition := strings.TrimSuffix(graphOf(nodes), "}") + `, "type": "STL", "outputDataObjects": [{"name": "Hires__dll", "category": "Engagement", "eventDateTimeFieldName": "At__c",
		"fields": [{"name": "Ref__c", "type": "Text", "isPrimaryKey": true}, {"name": "Shown__c", "type": "Text"}, {"name": "Spare__c", "type": "Number"}]}]}`
	p := graphProject(t, "", `{"result": {"dataTransforms": [{"name": "Hires", "type": "BATCH", "definition": `+definition+`}]}}`)
	p.Run()
	p.Expect("SELECT Ref, Shown || '!', Spare + 1 FROM Hires ORDER BY 1", "b,40!,", "d,40!,")
	p.Expect("SELECT Two FROM Parts WHERE Id = 'a'", "y")
}

func TestLaterDefinitionsSetOnlyTheFieldsThatTheyMap(t *testing.T) {
	t.Parallel()
	first := graphOf(output("O", "S", "All__dll", "", "Id__c>Id__c", "Team__c>Team__c", "Pay__c>Pay__c"))
	second := graphOf(output("O", "D", "All__dll", "", "Id>Id__c", "Team>Team__c", "Kind>Kind__c"))
	p := graphProject(t, "key: Id", `{"name": "All", "definitions": [`+first+", "+second+"]}")
	p.Run()
	p.Upsert("desks", desksHeader, "a,,9,corner")
	p.Delete("desks", "d2", "d3", "d4")
	p.Delete("staff", "c", "d", "e")
	p.Run()
	p.Verify()
	p.Expect(`SELECT * FROM "All" ORDER BY Id`, "a,,100,corner", "b,red,40,", "d1,red,,aisle")
}

func TestRowsMarkedForDeletionLeave(t *testing.T) {
	t.Parallel()
	p := graphProject(t, "", graphOf(node("F", "formula", "D", formulas(`_merge_record_type | case when Floor > 1 then 'delete' else 'UPSERT' end | "type": "TEXT"`))+
		output("O", "F", "Low__dll", `"writeMode": "MERGE_UPSERT_DELETE",`, "Id>Id__c")))
	p.Run()
	p.Expect("SELECT Id FROM Low", "d1")
}

func TestARecipeThatReadsItsDatasetBackKeepsItsRows(t *testing.T) {
	t.Parallel()
	p := graphProject(t, "", graphOf(`"OLD": {"action": "load", "parameters": {"dataset": {"type": "analyticsDataset", "name": "history"}, "fields": ["Id", "Floor"]}},`+
		node("J", "join", "D OLD", `"joinType": "LOOKUP", "leftKeys": ["Id"], "rightKeys": ["Id"], "rightQualifier": "Old"`)+
		node("F", "filter", "J", only("Old.Id", "TEXT", "IS_NULL", ""))+node("K", "schema", "F", `"slice": {"mode": "SELECT", "fields": ["Id", "Floor"]}`)+
		node("N", "appendV2", "K OLD", "")+save("N", "history")))
	p.Run()
	p.Delete("desks", "d1", "d2")
	p.Upsert("desks", desksHeader, "d5,,5,")
	p.Run()
	p.Expect("SELECT COUNT(*), SUM(Floor) FROM history", "5,15")
	text, _ := check(p, t, false)
	mustContain(t, text, "warning: transform g: node OLD: it reads lake.history back")
}

func TestAModelOutputTakesItsQualifierFromAMappedField(t *testing.T) {
	t.Parallel()
	p := graphProject(t, "", graphOf(output("O", "D", "Seat__dlm", `"type": "dataModelObject",`, "Id>Id__c", "Kind>KQ_Id__c")))
	p.Run()
	p.Expect("SELECT Id, KQ_Id FROM model.Seat WHERE Id < 'd3' ORDER BY 1", "d1,aisle", "d2,window")
}

func TestData360Notes(t *testing.T) {
	t.Parallel()
	p := graphProject(t, "", graphOf(node("A", "aggregate", "S", `"groupings": ["Team__c"], `+aggregations("SUM"))+
		output("O", "A", "Teams__dll", `"writeMode": "OVERWRITE",`, "Team__c>Team__c", "n>N__c")+output("P", "D", "Seats__dll", `"writeMode": "MERGE",`, "Id>Id__c")))
	if text, faulty := check(p, t, false); faulty || !strings.Contains(text, "mixes the write modes") {
		t.Errorf("a plain check should only warn, but says:\n%s", text)
	}
	text, faulty := check(p, t, true)
	mustContain(t, text, "g: Data 360 refuses mixed write modes (OVERWRITE, MERGE)", "in full every time, because of the nodes A (aggregate)")
	if !faulty {
		t.Error("mixed write modes are not a fault")
	}
}
