package graph_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func filterOn(name, terms string, ids ...string) sample {
	return sample{name, node("N", "filter", "S", terms), "Id", ids}
}

func term(field, kind, operator, operands string) string {
	return fmt.Sprintf(`{"field": %q, "type": %q, "operator": %q, "operands": [%s]}`, field, kind, operator, operands)
}

func only(field, kind, operator, operands string) string {
	return `"filterExpressions": [` + term(field, kind, operator, operands) + "]"
}

func joinOn(name, kind, columns string, rows ...string) sample {
	parameters := fmt.Sprintf(`"joinType": %q, "leftKeys": ["Team__c"], "rightKeys": ["Team"], "rightQualifier": "Desk"`, kind)
	return sample{name, node("N", "join", "S D", parameters), columns, rows}
}

func formulas(definitions ...string) string {
	var fields []string
	for _, definition := range definitions {
		parts := strings.SplitN(definition, " | ", 3)
		fields = append(fields, fmt.Sprintf(`{"name": %q, "formulaExpression": %q, %s}`, parts[0], parts[1], parts[2]))
	}
	return `"expressionType": "SQL", "fields": [` + strings.Join(fields, ", ") + "]"
}

func aggregations(actions ...string) string {
	var items []string
	for _, action := range actions {
		items = append(items, fmt.Sprintf(`{"action": %q, "source": "Pay__c", "name": "%[1]s_pay"}`, action))
	}
	return `"aggregations": [{"action": "COUNT", "name": "n"}, ` + strings.Join(items, ", ") + "]"
}

const (
	tree     = `"selfField": "Id__c", "parentField": "Boss__c"`
	document = `"sourceField": "Doc__c", "tables": [{"name": "Labels", "path": "$.tags[*]"}], "jsonSchemaDetails": {"schema":
		"{\"properties\": {\"n\": {\"type\": \"integer\"}, \"at\": {\"properties\": {\"city\": {\"type\": \"string\"}}}, \"tags\": {\"items\": {\"properties\": {\"t\": {}}}}}}"}`
)

// The tests' clock shows 2026-03-01T12:00:00Z.
var filters = []sample{
	filterOn("equal_any", only("Team__c", "TEXT", "EQUAL", `"blue", "green"`), "c"),
	filterOn("not_any", only("Team__c", "TEXT", "NOT", `"blue", "green"`), "a", "b", "d"),
	filterOn("is_null", only("Boss__c", "TEXT", "IS_NULL", ``), "a", "e"),
	filterOn("greater", only("Pay__c", "NUMBER", "GreaterThan", `"40"`), "a"),
	filterOn("at_most", only("Pay__c", "NUMBER", "LESS_THAN_OR_EQUAL", `10.5`), "c"),
	filterOn("fraction", only("Share__c", "NUMBER", "GREATER_OR_EQUAL", `"25.4"`), "b", "c"),
	filterOn("in_range", only("Pay__c", "NUMBER", "IN_RANGE", `{"lowerBound": "10.5", "upperBound": "40"}`), "b", "c", "d"),
	filterOn("like_it", only("Note__c", "TEXT", "LIKE", `"x-_%"`), "a"),
	filterOn("lacks", only("Note__c", "TEXT", "DOES_NOT_CONTAIN", `"-", "%"`), "b", "c"),
	filterOn("on_day", only("Hired__c", "DATETIME", "EQUAL", `"2024-02-29"`), "a"),
	filterOn("after_day", only("Hired__c", "DATETIME", "GREATER_THAN", `{"type": "ABSOLUTE_DATE", "argument": 1767139200000}`), "b", "c"),
	filterOn("before_instant", only("Hired__c", "DATETIME", "LESS_THAN", `"2025-12-31T12:00:01Z"`), "a", "d"),
}

var samples = []sample{
	filterOn("last_month", only("Hired__c", "DATETIME", "IN_RANGE", `{"type": "MONTHS", "argument": -1}, {"type": "Months", "argument": -1}`), "b"),
	filterOn("logic", `"filterBooleanLogic": "1 AND (2 or NOT 3)", "filterExpressions": [`+term("Pay__c", "NUMBER", "IS_NOT_NULL", "")+","+
		term("Note__c", "TEXT", "ENDS_WITH", `"z"`)+","+term("Team__c", "TEXT", "STARTS_WITH", `"r"`)+"]", "a", "c"),
	{"sql_filter", node("N", "sqlFilter", "S", `"sqlFilterExpression": "startsWith(Team__c, 'r') and Pay__c != 100"`), "Id", []string{"b", "d"}},
	{"formulas", node("N", "formula", "S", formulas(
		`third | Pay__c / 3 | "type": "NUMBER", "precision": 10, "scale": 1, "defaultValue": "-1"`,
		`label | concat(Id__c, ':', third) | "type": "TEXT", "precision": 2, "defaultValue": ""`,
		`rich | Pay__c > 50 | "type": "BOOLEAN", "defaultValue": "FALSE"`,
		`days | datediff(to_date('2026-03-01'), Hired__c) | "type": "NUMBER"`)),
		"Id, third, label, rich, days", []string{"a,33.3,a:33.3,true,731", "b,13.3,b:13.3,false,14", "c,3.5,c:3.5,false,0", "d,13.3,d:13.3,false,60", "e,-1,e:-1,false,"}},
	{"exploded", node("N", "formula", "D", formulas(`step | explode(sequence(3, Floor)) | "type": "NUMBER"`)),
		"Id, step", []string{"d1,1", "d1,2", "d1,3", "d2,2", "d2,3", "d3,3", "d4,3", "d4,4"}},
	{"relative", node("N", "computeRelative", "S", `"partitionBy": ["Team__c"], "orderBy": [{"fieldName": "Pay__c", "direction": "DESC"}], `+formulas(
		`place | row_number() | "type": "NUMBER"`, `gap | lag(Pay__c) - current(Pay__c) | "type": "NUMBER", "scale": 2`)),
		"Id, place, gap", []string{"a,1,", "b,2,60", "c,1,", "d,3,0", "e,1,"}},
	joinOn("inner_join", "INNER", `Id, "Desk.Id"`, "a,d1", "a,d2", "b,d1", "b,d2", "d,d1", "d,d2"),
	joinOn("left_join", "LeftOuter", `Id, "Desk.Id"`, "a,d1", "a,d2", "b,d1", "b,d2", "c,", "d,d1", "d,d2", "e,"),
	joinOn("right_join", "RIGHT_OUTER", `"Desk.Id", Id`, "d1,a", "d1,b", "d1,d", "d2,a", "d2,b", "d2,d", "d3,", "d4,"),
	joinOn("full_join", "OUTER", `COUNT(*), COUNT(Id), COUNT("Desk.Id")`, "10,8,8"),
	joinOn("cross_join", "CROSS", `COUNT(*), SUM("Desk.Floor")`, "20,50"),
	joinOn("lookup", "LOOKUP", `Id, "Desk.Id", "Desk.Kind"`, "a,d1,aisle", "b,d1,aisle", "c,,", "d,d1,aisle", "e,,"),
	joinOn("lookup_all", "MULTI_VALUE_LOOKUP", `DISTINCT Team, "Desk.Floor", array_join("Desk.Kind", '+')`, "blue,,", "red,3,aisle+window", ",,"),
	{"self_lookup", node("N", "join", "S S", `"joinType": "LOOKUP", "leftKeys": ["Boss__c"], "rightKeys": ["Id__c"], "rightQualifier": "Up"`),
		`Id, "Up.Pay"`, []string{"a,", "b,100", "c,100", "d,40", "e,"}},
	{"updated", node("N", "update", "S D", `"leftKeys": ["Team__c"], "rightKeys": ["Team"], "updateColumns": {"Share__c": "Floor"}`),
		"Id, Share", []string{"a,1", "b,1", "c,100", "d,1", "e,"}},
	{"appended", node("N", "Append_V2", "S D", `"fieldMappings": [{"top": "Pay__c", "bottom": "Floor"}], "allowImplicitDisjointSchema": true`),
		"Id, Team, Pay, Kind", []string{"a,red,100,", "b,red,40,", "c,blue,10.5,", "d,red,40,", "d1,red,1,aisle", "d2,red,2,window", "d3,green,3,window", "d4,,4,aisle", "e,,,"}},
	{"doubled", node("K", "schema", "D", `"slice": {"mode": "SELECT", "fields": ["Kind"]}`) + node("N", "appendV2", "K K", `"fieldMappings": []`),
		"COUNT(*), COUNT(DISTINCT Kind)", []string{"8,2"}},
	{"totals", node("N", "aggregate", "S", `"groupings": ["Team__c"], `+aggregations("SUM", "AVG", "UNIQUE", "Minimum", "MAX", "MEDIAN", "VAR", "VARP", "STDDEV", "StdDevP")),
		"Team, n, SUM_pay, AVG_pay, UNIQUE_pay, Minimum_pay, MAX_pay, MEDIAN_pay, ROUND(VAR_pay), ROUND(VARP_pay), ROUND(STDDEV_pay), ROUND(StdDevP_pay)",
		[]string{"blue,1,10.5,10.5,1,10.5,10.5,10.5,,0,,0", "red,3,180,60,2,40,100,40,1200,800,35,28", ",1,,,0,,,,,,,"}},
	{"grand_total", node("N", "aggregate", "S", `"groupings": [], `+aggregations("SUM")), "n, SUM_pay", []string{"5,190.5"}},
	{"pivoted", node("N", "aggregate", "S", `"groupings": ["Boss__c"], "pivot_v2": {"sourceFields": ["Team__c"], "valueCombinations": [["red"], ["blue"]]}, `+aggregations("SUM")),
		"Boss, red_n, red_SUM_pay, blue_n, blue_SUM_pay", []string{"a,1,40,1,10.5", "b,1,40,0,", ",1,100,0,"}},
	{"rolled_up", node("N", "aggregate", "S", `"nodeType": "HIERARCHICAL", `+tree+", "+aggregations("SUM")),
		"Id, n, SUM_pay", []string{"a,4,190.5", "b,2,80", "c,1,10.5", "d,1,40", "e,1,"}},
	{"weighted", node("N", "aggregate", "S", `"nodeType": "Hierarchical", "percentageField": "Share__c", `+tree+", "+aggregations("SUM")),
		"Id, SUM_pay", []string{"a,135.5", "b,50", "c,10.5", "d,40", "e,"}},
	{"flattened", node("N", "flatten", "S", tree+`, "pathField": {"name": "Path"}, "multiField": {"name": "Above"}`),
		"Id, Path, array_join(Above, '+')", []string{`a,,""`, "b,a,a", "c,a,a", `d,b\a,a+b`, `e,,""`}},
	{"with_self", node("F", "flatten", "S", tree+`, "includeSelfId": true, "delimiter": " < ", "pathField": {"name": "Path"}, "multiField": {"name": "Above"}`) +
		node("N", "filter", "F", only("Above", "MULTIVALUE", "EQUAL", `"b"`)), "Id, Path", []string{"b,b < a", "d,d < b < a"}},
	{"by_members", node("F", "flatten", "S", tree+`, "multiField": {"name": "Above"}`) +
		node("N", "join", "F S", `"joinType": "MULTI_VALUE_LOOKUP", "leftKeys": ["Above"], "rightKeys": ["Id__c"], "rightQualifier": "Up"`),
		`Id, "Up.Pay", array_join("Up.Id", '+')`, []string{"a,,", "b,100,a", "c,100,a", "d,140,a+b", "e,,"}},
	{"among_members", node("F", "flatten", "S", tree+`, "multiField": {"name": "Above"}`) +
		node("N", "join", "S F", `"joinType": "MULTI_VALUE_LOOKUP", "leftKeys": ["Id__c"], "rightKeys": ["Above"], "rightQualifier": "Down"`),
		`Id, "Down.Pay", array_join("Down.Above", '+')`, []string{"a,90.5,a+b", "b,40,a+b", "c,,", "d,,", "e,,"}},
	{"reshaped", node("N", "schema", "D", `"slice": {"mode": "DROP", "ignoreMissingFields": true, "fields": ["Id", "Gone"]},
		"fields": [{"name": "Kind", "newProperties": {"name": "Team"}}, {"name": "Team", "newProperties": {"name": "Kind"}}]`),
		"*", []string{"green,3,window", "red,1,aisle", "red,2,window", ",4,aisle"}},
	{"cast_it", `"N": {"action": "typeCast", "sources": ["S"], "parameters": {"fields": [{"name": "Note__c", "errorValue": "0", "newProperties": {"name": "Note_cast",
		"typeProperties": {"type": "NUMBER", "precision": 16, "scale": 1, "symbols": {"currencySymbol": "$", "groupingSymbol": ".", "decimalSymbol": ","}}}}]},
		"schema": {"slice": {"mode": "DROP", "fields": ["Note__c"]}, "fields": [{"name": "Note_cast", "newProperties": {"name": "Note__c"}}]}},` + "\n",
		"Id, Note + 1", []string{"a,1", "b,1235.5", "c,1", "d,1", "e,"}},
	{"buckets", node("N", "bucket", "S", `"fields": [
		{"name": "Band", "type": "TEXT", "bucketsSetup": {"sourceField": {"name": "Pay__c", "type": "NUMBER"}, "nullBucketValue": "none", "defaultBucketValue": "high",
			"buckets": [{"value": "low", "rangeEnd": 10.5}, {"value": "mid", "rangeStart": 10.5, "rangeEnd": 99}]}},
		{"name": "Heat", "bucketsSetup": {"sourceField": {"name": "Team__c"}, "isPassthroughEnabled": true, "buckets": [{"value": "warm", "sourceValues": ["red", "pink"]}]}},
		{"name": "Era", "bucketsSetup": {"sourceField": {"name": "Hired__c", "type": "DATETIME"},
			"buckets": [{"value": "new", "rangeStart": {"type": "YEARS", "argument": 0}}, {"value": "old", "rangeEnd": {"type": "YEARS", "argument": -2}}]}}]`),
		"Id, Band, Heat, Era", []string{"a,high,warm,old", "b,mid,warm,new", "c,low,blue,new", "d,mid,warm,", "e,none,,"}},
	{"term_buckets", node("N", "bucketV2", "D", `"sourceField": "Floor", "targetField": {"name": "Edge"}, "defaultBucket": "no", "buckets": [{"value": "yes",
		"booleanLogic": "1 OR 2", "terms": [{"operator": "LESS_THAN", "operands": [2]}, {"operator": "EQUAL", "operands": [4]}]}]`),
		"Id, Edge", []string{"d1,yes", "d2,no", "d3,no", "d4,yes"}},
	{"parts", node("N", "split", "S", `"sourceField": "Note__c", "delimiter": "-", "targetFields": [{"name": "One"}, {"name": "Two"}]`),
		"Id, One, Two", []string{"a,x,y-z", `b,"$1.234,50",`, "c,7/4/2025,", `d,x,""`, "e,,"}},
	{"grains", node("N", "Extract", "S", `"grainExtractions": [{"source": "Hired__c", "targets": [{"name": "y", "grainType": "YEAR"}, {"name": "q", "grainType": "Quarter"},
		{"name": "m", "grainType": "MONTH"}, {"name": "w", "grainType": "WEEK"}, {"name": "s", "grainType": "SECOND"}, {"name": "de", "grainType": "DAY_EPOCH"}, {"name": "se", "grainType": "SecondEpoch"}]}]`),
		"y, q, m, w, s, de, se", []string{"2024,1,02,09,58,19782,1709251198", "2025,4,12,01,00,20453,1767182400", "2026,1,02,07,00,20499,1771142400", "2026,1,03,09,00,20513,1772323200", ",,,,,,"}},
	{"dates", node("N", "DateFormatConversion", "S", `"sourceField": "Note__c", "targetField": {"name": "Iso"}, "targetFormat": {"construction": ["yyyy", "-", "MM", "-", "dd"]},
		"sourceFormats": ["yyyy.MM.dd", {"regex": "^(\\d+)/(\\d+)/(\\d{4})$", "groups": ["MM", "dd", "yyyy"]}]`),
		"Id, Iso", []string{"a,", "b,", "c,2025-07-04", "d,", "e,"}},
	{"json_root", node("N", "flattenJson", "S", document), "Id, n, at_city", []string{"a,1,Oslo", "b,2,", "c,,", "d,,", "e,,"}},
	{"json_table", node("J", "flattenJson", "S", document) + node("N", "extractTable", "J", `"source": "Labels"`), "Id, n, t", []string{"a,1,p", "a,1,q", "d,,r"}},
}

func TestEveryNodeGivesItsRows(t *testing.T) {
	t.Parallel()
	all := slices.Concat(samples, filters)
	p := projectOf(t, all)
	loadFixedData(p)
	p.Run()
	for _, s := range all {
		order := "1, 2"
		if s.columns == "Id" {
			order = "1"
		}
		_, got, _ := strings.Cut(p.CSV(fmt.Sprintf("SELECT %s FROM %s ORDER BY %s", s.columns, s.name, order)), "\n")
		if want := strings.Join(s.rows, "\n") + "\n"; got != want {
			t.Errorf("%s gives\n%swant\n%s", s.name, got, want)
		}
	}
}
