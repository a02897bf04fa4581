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
	if got.Delimiter != ";" || got.Decimal != "," || got.Encoding != "windows-1252" || *got.SkipRows != 2 || got.Rows != 2 {
		t.Errorf("got %+v", got)
	}
	if !slices.Equal(got.KeyCandidates, []string{"customer_id", "e_mail"}) || !strings.Contains(strings.Join(got.Notes, "\n"), "Seen is text") {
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
	if want := "id<id:integer home_zip<home.zip:text home_at_lat<home.at.lat:number(18,2) tags<tags:text odd<odd:text late<late:boolean"; describe(got) != want || got.Records != "people" {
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
