package schedule

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
)

// editShop writes the shop with some texts replaced, and gives the edits that then wait.
func (w *world) editShop(replacements ...string) string {
	w.t.Helper()
	w.Write("tarn.yaml", strings.NewReplacer(replacements...).Replace(shop))
	w.quiet()
	w.pass(time.Second)
	var subjects []string
	for _, e := range w.s.waiting {
		subjects = append(subjects, e.Subject())
	}
	return strings.Join(subjects, ", ")
}

func TestAFaultHoldsBackOnlyTheEditsThatGoWithIt(t *testing.T) {
	const copied = `"SELECT id, n FROM orders"}`
	for name, c := range map[string]struct {
		edits   []string
		waiting string
	}{
		"a new step's fault":      {[]string{"transforms:", "transforms:\n  bad: {sql: SELECT nothing FROM clicks}"}, ""},
		"a new step's form":       {[]string{"transforms:", "transforms:\n  bad: {sqll: SELECT 1}"}, "transform bad"},
		"a stream's fault":        {[]string{"key: id, fields: {id: text, n: integer, at", "key: nope, fields: {id: text, n: integer, at"}, "stream clicks"},
		"a stream's form":         {[]string{"at: datetime", "at: sometime"}, "stream clicks"},
		"a field that is read":    {[]string{"n: integer, at", "at"}, "stream clicks"},
		"a step that is read":     {[]string{"  big: {", "  # {"}, "transform big"},
		"a reader of the fault":   {[]string{"n > 10", "m > 10", "COUNT(*)", "2 * COUNT(*)"}, "transform big, transform counted"},
		"a rename with a fault":   {[]string{"  counted: {sql: \"SELECT n,", "  tally: {renamed_from: counted, sql: \"SELECT m,"}, "transform tally, transform counted"},
		"a check with a fault":    {[]string{"streams:", "checks: {sane: {object: clicks, expect: m > 0}}\nstreams:"}, "check sane"},
		"sending beside a form":   {[]string{"streams:", "mappings: {optouts: {form: clicks}}\nactions: {tell: {object: orders, to: {files: out}}}\nstreams:"}, "mapping optouts, action tell"},
		"a rename of a read step": {[]string{"  clicks: {api", "  taps: {renamed_from: clicks, api"}, "stream taps, stream clicks"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, shop)
			w.Write("in/1.csv", "id,n\no,1\n")
			w.start()
			if waiting := w.editShop(append(c.edits, copied, `"SELECT id, n + 1 AS n FROM orders"}`)...); waiting != c.waiting {
				t.Errorf("%q wait, want %q", waiting, c.waiting)
			}
			w.Expect("SELECT n FROM copy", "2")
			w.post("clicks", `[{"id":"a","n":11}]`)
			w.expectRan(w.pass(time.Second), "clicks big counted")
			w.Expect("SELECT n, c FROM counted", "11,1")
			if waiting := w.editShop(); waiting != "" || len(w.s.Problems()) > 0 {
				t.Errorf("once mended, %q wait, and the problems are %v", waiting, w.s.Problems())
			}
			w.Expect("SELECT n FROM copy", "1")
		})
	}
}

func TestAWaitingEditIsNeitherFreshNorRun(t *testing.T) {
	w := newWorld(t, shop)
	w.start()
	w.Write("defs/more.yaml", "transforms: [")
	if waiting := w.editShop("n > 10", "n > 5"); waiting != "transform big" {
		t.Fatalf("%q wait", waiting)
	}
	statuses, err := w.s.Status(t.Context())
	w.must(err)
	if stale := slices.DeleteFunc(statuses, func(s pipeline.ObjectStatus) bool { return s.State == pipeline.Fresh }); len(stale) != 1 || stale[0].Name != "big" {
		t.Errorf("not fresh are %+v", stale)
	}
	if _, err := w.s.runAsked(t.Context(), pipeline.RunOptions{Names: []string{"BIG"}}); err == nil || !strings.Contains(err.Error(), "defs/more.yaml") {
		t.Errorf("running it gave %v", err)
	}
	if report, err := w.s.runAsked(t.Context(), pipeline.RunOptions{}); err != nil || len(report.Warnings) != 1 {
		t.Errorf("running all gave %+v, %v", report, err)
	}
}

func TestRetriesAreOneRunAndBlockWhatIsBelow(t *testing.T) {
	w := newWorld(t, shop)
	w.start()
	w.Write("in/1.csv", "n\n1\n")
	w.quiet()
	w.pass(time.Minute)
	for _, record := range []string{`[{"id":"a","n":11}]`, `[{"id":"b","n":12}]`} {
		w.post("clicks", record)
		w.pass(2 * time.Minute)
	}
	statuses, err := w.s.Status(t.Context())
	w.must(err)
	if s := statuses[len(statuses)-1]; s.Name != "copy" || s.State != pipeline.Blocked || s.Detail != "blocked by stream orders" {
		t.Errorf("below a failure is %+v", s)
	}

	search := func(s pipeline.RunSearch) pipeline.FoundRuns {
		found, err := w.s.Pipeline().SearchRuns(t.Context(), s)
		w.must(err)
		return found
	}
	all := search(pipeline.RunSearch{Limit: 50})
	listed := len(all.Runs)
	for _, run := range all.Runs {
		listed += run.Retries
	}
	if len(all.Runs) > 5 || listed != w.runs() || w.runs() < 10 || all.Next != 0 {
		t.Errorf("%d runs stand for %d of %d", len(all.Runs), listed, w.runs())
	}
	if failed := search(pipeline.RunSearch{Failed: true, Limit: 50}).Runs; len(failed) != 1 || failed[0].Retries < 6 {
		t.Errorf("the failures are %+v", failed)
	}
	var pages []int64
	for s := (pipeline.RunSearch{Step: "transform:BIG", Limit: 1}); len(pages) == 0 || s.Before != 0; {
		page := search(s)
		s.Before, pages = page.Next, append(pages, page.Runs[0].Steps[0].Inserted)
	}
	if !slices.Equal(pages, []int64{1, 1, 0}) {
		t.Errorf("the pages of big's runs inserted %v", pages)
	}
}
