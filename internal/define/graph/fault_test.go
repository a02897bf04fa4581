package graph_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/define/graph"
	"github.com/tarndata/tarn/internal/define/view"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// catalog has the fixture's objects, and no lake behind them.
type catalog struct{}

func (catalog) Names() []schema.Name { return nil }

func (catalog) Peek(schema.Name) *schema.Table { return nil }

func (catalog) Table(name schema.Name, _ schema.Layer) (*schema.Table, error) {
	fields := map[string]string{
		"staff": "Id:text Boss:text Team:text Pay:number(18,2) Share:integer Hired:datetime Note:text Doc:text",
		"desks": "Id:text Team:text Floor:integer Kind:text",
	}[name.Object]
	if fields == "" {
		return nil, fmt.Errorf("there is no object %s", name)
	}
	shape := schema.Shape{Name: name, Key: []string{"Id"}}
	for field := range strings.FieldsSeq(fields) {
		name, kind, _ := strings.Cut(field, ":")
		t, _ := schema.ParseType(kind)
		shape.Fields = append(shape.Fields, schema.Field{Name: name, Type: t})
	}
	return shape.Table(), nil
}

func compile(text string) (report string, compiled bool) {
	t := &project.Transform{Graph: project.Text{Value: text, At: project.Position{File: "g.json", Line: 1}}}
	t.Name = "g"
	declaration, problems := graph.Declare(t, view.AsWritten)
	if declaration.Compile != nil {
		step, more := declaration.Compile(catalog{})
		problems, compiled = append(problems, more...), step != nil
	}
	for _, problem := range problems {
		report += problem.Error() + "\n"
	}
	return report, compiled
}

func chain(length int, link func(id, source string) string) string {
	var nodes strings.Builder
	source := "D"
	for i := range length {
		nodes.WriteString(link(fmt.Sprint("X", i), source))
		source = fmt.Sprint("X", i)
	}
	return graphOf(nodes.String() + save(source, "out"))
}

func TestFaultsNameTheNodeAndTheCause(t *testing.T) {
	saved := func(nodes string) string { return graphOf(nodes + save("N", "out")) }
	for _, c := range []struct{ graph, want string }{
		{saved(node("N", "filter", "M", "") + node("M", "filter", "N", "")), "g.json:5: node N: it is in a cycle, N -> M -> N"},
		{saved(node("N", "filter", "Ss", "")), `node N: its source "Ss" is not a node of the graph (did you mean "S"?)`},
		{saved(node("N", "fitler", "S", "")), `node N: unknown action "fitler" (did you mean "filter"?)`},
		{saved(node("N", "cdpPredict", "S", "")), "node N: cdpPredict needs Salesforce to run an Einstein model"},
		{saved(node("N", "join", "S", "")), "node N: it has 1 source, but join takes 2"},
		{saved(node("N", "join", "S D", `"joinType": "INNER", "leftKeys": ["Id__c"], "rightQualifier": "D"`)), "it has 1 leftKeys and 0 rightKeys"},
		{saved(node("N", "join", "D D", `"joinType": "CROSS"`)), `two fields are named "Id"; set another rightQualifier`},
		{saved(node("N", "join", "S D", `"joinType": "LOOKUPS"`)), `unknown join type "LOOKUPS" (did you mean "LOOKUP"?)`},
		{saved(node("N", "filter", "S", only("Tean__c", "TEXT", "EQUAL", `"x"`))), `node N: unknown field "Tean__c" (did you mean "Team__c"?)`},
		{saved(node("N", "filter", "S", only("Pay__c", "NUMBER", "EQUAL", `"lots"`))), `node N: cannot convert "lots" to number(18,2)`},
		{saved(node("N", "filter", "S", only("Pay__c", "NUMBER", "IS_NULL", "")+`, "filterBooleanLogic": "1 OR 2"`)), `cannot read the filter logic "1 OR 2"`},
		{saved(node("N", "formula", "S", formulas(`x | uper(Id__c) | "type": "TEXT"`))), `node N: the formula for x, at line 1, column 1: unknown function uper (did you mean "UPPER"?)`},
		{saved(node("J", "flattenJson", "S", document) + node("F", "filter", "J", "") + node("N", "extractTable", "F", `"source": "Labels"`)), "node N: its source must be a flattenJson node"},
		{graphOf(output("O", "D", "Out__dll", "", "Kind>Kind__c")), "node O: the file does not name the key of lake.Out, and none follows from the graph; add outputs: {Out: {key: FIELD}}"},
		{graphOf(output("O", "D", "Out__dll", `"writeMode": "DELETE_ONLY",`, "Id>Id__c")), "node O: it is not run: DELETE_ONLY removes rows"},
		{graphOf(output("O", "S", "staff__dll", "", "Id__c>Id__c")), "node S: lake.staff is both read and written"},
		{graphOf(node("N", "filter", "S", "")), "the graph has no output"},
		{graphOf(save("S", "out"))[:200], "g.json:3: this is not valid JSON: it is cut short"},
		{strings.Repeat("[", 100_000), "nests more than 100 levels deep"},
		{chain(graph.MaxNodes, func(id, source string) string { return node(id, "filter", source, "") }), "the graph has 1003 nodes, and the most is 1000"},
		{chain(40, func(id, source string) string { return node(id, "appendV2", source+" "+source, "") }), "node X15: more than 100000 paths lead to it"},
		{chain(12, func(id, source string) string {
			return node(id, "join", source+" "+source, `"joinType": "CROSS", "rightQualifier": "`+id+`"`)
		}), "node X8: it yields 2048 fields, and the most is 2000"},
	} {
		if report, compiled := compile(c.graph); compiled || !strings.Contains(report, c.want) {
			t.Errorf("want %q, got:\n%s", c.want, report)
		}
	}
}

func TestAllFaultsComeAtOnceWithoutTheirEffects(t *testing.T) {
	report, _ := compile(graphOf(node("A", "formula", "S", formulas(`x | nope(1) | "type": "TEXT"`, `y | Gone + 1 | "type": "NUMBER"`)) +
		node("B", "detectSentiment", "D", "") + node("C", "split", "D", `"sourceField": "Kinds", "delimiter": ","`) +
		node("N", "appendV2", "A B C", "") + save("N", "out")))
	mustContain(t, report, "node A: the formula for x", "node A: the formula for y", "node B: detectSentiment", `node C: unknown field "Kinds"`)
	if lines := strings.Count(report, "\n"); lines != 4 {
		t.Errorf("%d faults, want 4:\n%s", lines, report)
	}
}

func TestPreviewCompilesOnlyWhatANodeReads(t *testing.T) {
	draft := &project.Transform{Graph: project.Text{Value: graphOf(node("K", "schema", "D", `"slice": {"mode": "SELECT", "fields": ["Kind"]}`) +
		node("B", "nonsense", "S", "") + node("C", "filter", "B", ""))}}
	rows, problems := graph.Preview(draft, "K", catalog{})
	if len(problems) > 0 || len(rows.Columns()) != 1 || rows.Columns()[0].Name != "Kind" {
		t.Fatalf("got %v, %v", rows, problems)
	}
	for id, want := range map[string]string{"C": "node B: unknown action", "Z": `there is no node "Z"`} {
		if rows, problems := graph.Preview(draft, id, catalog{}); rows != nil || !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("%s: want %q, got %v", id, want, problems)
		}
	}
}

// Changed bytes seldom leave JSON valid, so this gives each parameter of each node a value of every other shape.
func TestOddParametersGiveFaultsNotPanics(t *testing.T) {
	t.Parallel()
	oddities := []any{nil, "", "Hired__c", -7, []any{}, []any{nil, "Id__c"}, map[string]any{}}
	for _, s := range samples {
		var nodes map[string]any
		if err := json.Unmarshal([]byte("{"+s.nodes+strings.TrimSuffix(save("N", "out"), ",\n")+"}"), &nodes); err != nil {
			t.Fatal(err)
		}
		var vary func(value any, set func(any))
		vary = func(value any, set func(any)) {
			for _, odd := range oddities {
				set(odd)
				text, _ := json.Marshal(nodes)
				compileAndSurvey(t, graphOf(string(text[1:len(text)-1])))
			}
			set(value)
			switch value := value.(type) {
			case map[string]any:
				for key, member := range value {
					vary(member, func(v any) { value[key] = v })
				}
			case []any:
				for i, item := range value[:min(len(value), 2)] {
					vary(item, func(v any) { value[i] = v })
				}
			}
		}
		vary(nodes["N"], func(v any) { nodes["N"] = v })
	}
}

func compileAndSurvey(t *testing.T, text string) {
	if report, compiled := compile(text); !compiled && report == "" && strings.TrimSpace(text) != "" {
		t.Errorf("this neither compiles nor says why:\n%s", text)
	}
	if g, _ := graph.Read(project.Text{Value: text}); g != nil {
		g.Survey(func(schema.Name) []string { return nil })
	}
}

func FuzzGraph(f *testing.F) {
	for _, s := range slices.Concat(samples, filters) {
		f.Add(graphOf(s.nodes + save("N", "out")))
	}
	f.Add(graphOf(output("O", "S", "A__dll", `"dedupOrder": ["Pay__c"],`, "Id__c>Id__c") + output("P", "D", "A__dll", `"writeMode": "MERGE",`, "Id>Id__c")))
	f.Add(`<a><entityPayload>{&quot;definition&quot;: {&quot;nodes&quot;: {}}}</entityPayload></a>`)
	f.Fuzz(compileAndSurvey)
}
