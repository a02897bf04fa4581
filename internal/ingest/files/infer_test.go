package files_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/ingest/files"
)

func TestInferTypes(t *testing.T) {
	for values, want := range map[string]string{
		"1|-20|NA": "integer", "1|007": "text", "4111111111111111|1": "text", "4155550100|4155550101": "text", "+4712345678": "text", "12E3|7": "text", "555 123": "text", "1\u00a0200": "integer",
		"1.5|2": "number(18,2)", "$5|$6": "number(18,2)", "0.125|1e3": "number(18,3)", "90071992547409999.93": "number(38,2)", "5%|7.5%": "percent", "1.5e300": "float",
		"1,234|1.5": "number(18,2)", "1,234|1.234|0.5": "number(18,3)", "1,234": "text", "1,234|1,234,567": "integer",
		"NA|NO": "text", "NA": "text", "F|F": "text", "yes|no": "boolean", "true": "boolean", "0|1": "integer", "1|x": "text",
		"2026-03-04": "date", "2026-03-04|2026-03-04 10:00": "datetime", "03/04/2026": "text", "1.2.13|1.13.20": "text",
		"03/04/2026|25/04/2026": "date dd/MM/yyyy", "3/25/2026 1:05 PM": "datetime MM/dd/yyyy hh:mm a", "25/04/2026|25/04/2026 10:00": "datetime",
	} {
		path := save(t, "t.tsv", "id\tv\n1\t"+strings.ReplaceAll(values, "|", "\n1\t")+"\n")
		inferred := must(files.Infer(t.Context(), path, files.Options{}))
		if v := inferred.Columns[1]; strings.TrimSpace(v.Type.String()+" "+v.Format) != want {
			t.Errorf("%s: got %s %s, want %s", values, v.Type, v.Format, want)
		}
		if l := load(t, path, inferred.Options, inferred.Columns); l.err != nil || l.Rejected+int64(len(l.Warnings)) > 0 {
			t.Errorf("%s does not load as inferred: %+v", values, l)
		}
	}
}

func TestInferTypesByName(t *testing.T) {
	for column, want := range map[string]string{
		"Total|230|80": "number(18,2)", "unitPrice|5": "number(18,2)", "Gesamtbetrag|5": "number(18,2)", "MRR (USD)|5": "number(18,2)", "Taxes|0": "number(18,2)",
		"revenue|12000000000": "number(18,2)", "price|5.5|7.10": "number(18,2)", "Bounce rate|0|1": "number(18,6)",
		"Total users|5": "integer", "payment_count|5": "integer", "Quantity|2": "integer", "phone_calls|2": "integer", "row_version|2": "integer",
		"app_version|1.10|1.25": "text", "OS Version|17|18": "text", "release|1.2.2010": "text", "ios|17.9|17.10": "text", "x|1.50|2.25": "number(18,2)",
		"BillingPostalCode|10001": "text", "Phone 2|5550134.0": "text", "Phone number (work)|5550134": "text", "SKU|1001": "text", "Card Last4|4242": "text",
		"Account No|1234": "text", "Order No|1234": "integer", "customer_id|17.0|18.0": "integer", "section_id|1.10": "text", "id|1.23457E+15|42": "text",
		"created_at|2026-03-04": "datetime",
	} {
		path := save(t, "t.tsv", "n\t"+strings.ReplaceAll(column, "|", "\n1\t")+"\n")
		inferred := must(files.Infer(t.Context(), path, files.Options{}))
		if got := inferred.Columns[1].Type.String(); got != want {
			t.Errorf("%s: got %s, want %s", column, got, want)
		}
		if l := load(t, path, inferred.Options, inferred.Columns); l.err != nil || l.Rejected > 0 {
			t.Errorf("%s does not load as inferred: %+v", column, l)
		}
	}
}

func describe(inferred *files.Inferred) string {
	var parts []string
	for _, c := range inferred.Columns {
		parts = append(parts, fmt.Sprintf("%s<%s:%s", c.Name, c.Source, c.Type))
	}
	return strings.Join(parts, " ")
}

func TestInferDefinition(t *testing.T) {
	content := "Export;;;;;\n\nE-mail;Customer ID;Net (\x80);2026;Zip;Seen\na;1;1.234;x;12345;03/04/2026\nb;2;0,5;x;12345;\n"
	got := must(files.Infer(t.Context(), save(t, "t.csv", content), files.Options{Encoding: "windows-1252"}))
	if want := "e_mail<E-mail:text customer_id<Customer ID:integer net<Net (€):number(18,2) column_2026<2026:text Zip<Zip:text Seen<Seen:text"; describe(got) != want {
		t.Errorf("got  %s\nwant %s", describe(got), want)
	}
	if got.Delimiter != "" || got.Decimal != "" || got.Encoding != "windows-1252" || got.SkipRows != nil || got.Rows != 2 {
		t.Errorf("got %+v", got)
	}
	if !slices.Equal(got.KeyCandidates, []string{"e_mail", "customer_id"}) || !strings.Contains(strings.Join(got.Notes, "\n"), "Seen is text") {
		t.Errorf("got keys %q and notes %q", got.KeyCandidates, got.Notes)
	}
}

func TestInferNotesAStrayValue(t *testing.T) {
	got := must(files.Infer(t.Context(), save(t, "t.csv", "id,weight\n,kg\n1,5\n2,6\n3,7\n"), files.Options{}))
	if want := `weight is text: its values are numbers but for 1, such as "kg"`; !slices.Equal(got.Notes, []string{want}) {
		t.Errorf("got %q", got.Notes)
	}
}

func TestInferNested(t *testing.T) {
	content := `{"people":[{"id":1,"home":{"zip":"01","at":{"lat":1.5}},"tags":["a"],"odd":{"a":1}},{"id":2,"home":null,"odd":3,"late":true}]}`
	got := must(files.Infer(t.Context(), save(t, "t.json", content), files.Options{}))
	if want := "id<id:integer home_zip<home.zip:text home_at_lat<home.at.lat:number(18,6) tags<tags:text odd<odd:text late<late:boolean"; describe(got) != want || got.Records != "people" {
		t.Errorf("got  %s under %q\nwant %s", describe(got), got.Records, want)
	}
}

func TestInferLeavesOutARowOfTags(t *testing.T) {
	path := save(t, "t.csv", "id,name,seen\n#meta +id,,#date+updated\n1,#one,2026-03-04\n2,b,2026-03-05\n")
	got := must(files.Infer(t.Context(), path, files.Options{}))
	if want := "id<id:integer name<name:text seen<seen:date"; describe(got) != want || got.Rows != 2 {
		t.Errorf("got %d rows of %s, want 2 of %s", got.Rows, describe(got), want)
	}
	if len(got.Notes) != 1 || !strings.HasPrefix(got.Notes[0], "line 2 is a row of tags") {
		t.Errorf("got notes %q", got.Notes)
	}
	if l := load(t, path, got.Options, got.Columns); l.err != nil || l.Rows != 3 || l.Rejected != 1 {
		t.Errorf("want the tags alone rejected, got %+v", l)
	}
}
