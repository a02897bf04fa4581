package graph_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const streams = `
streams:
  staff:
    files: staff/*.csv
    key: Id
    fields: {Id: text, Boss: text, Team: text, Pay: "number(18,2)", Share: integer, Hired: datetime, Note: text, Doc: text}
  desks:
    files: desks/*.csv
    key: Id
    fields: {Id: text, Team: text, Floor: integer, Kind: text}
`

const (
	staffHeader = "Id,Boss,Team,Pay,Share,Hired,Note,Doc"
	desksHeader = "Id,Team,Floor,Kind"
)

// sample is a graph's nodes between the loads S (staff) and D (desks) and a save of the node N.
type sample struct {
	name, nodes string
	// columns is a select list, and rows what it gives over the fixed data, in order.
	columns string
	rows    []string
}

func node(id, action, sources, parameters string) string {
	return fmt.Sprintf(`%q: {"action": %q, "sources": ["%s"], "parameters": {%s}},`+"\n", id, action, strings.ReplaceAll(sources, " ", `", "`), parameters)
}

const loads = `
"S": {"action": "load", "sources": [], "parameters": {"dataset": {"name": "staff__dll", "type": "dataLakeObject"},
	"fields": ["Id__c", "Boss__c", "Team__c", "Pay__c", "Share__c", "Hired__c", "Note__c", "Doc__c"]}},
"D": {"action": "load", "sources": [], "parameters": {"dataset": {"name": "desks", "type": "analyticsDataset"}, "fields": []}},
`

func graphOf(nodes string) string {
	return `{"version": "66.0", "nodes": {` + loads + strings.TrimSuffix(nodes, ",\n") + "}}"
}

func save(source, name string) string {
	return node("SAVE", "save", source, fmt.Sprintf(`"dataset": {"name": %q, "type": "analyticsDataset"}, "fields": []`, name))
}

// projectOf has one incremental transform per sample.
func projectOf(t *testing.T, samples []sample) *pipelinetest.Project {
	definitions := streams + "transforms:\n"
	for _, s := range samples {
		definitions += fmt.Sprintf("  %s: {graph: %[1]s.json, refresh: incremental}\n", s.name)
	}
	p := pipelinetest.NewVarying(t, definitions)
	for _, s := range samples {
		p.Write(s.name+".json", graphOf(s.nodes+save("N", s.name)))
	}
	return p
}

// loadFixedData adds a boss a, with b and c under her, d under b, and e alone with nothing but nulls.
func loadFixedData(p *pipelinetest.Project) {
	p.Upsert("staff", staffHeader,
		`a,,red,100,,2024-02-29T23:59:58Z,x-y-z,"{""n"": 1, ""at"": {""city"": ""Oslo""}, ""tags"": [{""t"": ""p""}, {""t"": ""q""}]}"`,
		`b,a,red,40,50,2026-02-15T08:00:00Z,"$1.234,50","{""n"": 2, ""tags"": []}"`,
		`c,a,blue,10.5,100,2026-03-01T00:00:00Z,7/4/2025,not json`,
		`d,b,red,40,25,2025-12-31T12:00:00Z,x-,"{""tags"": [{""t"": ""r""}]}"`,
		`e,,,,,,,`)
	p.Upsert("desks", desksHeader, "d2,red,2,window", "d1,red,1,aisle", "d3,green,3,window", "d4,,4,aisle")
}
