package activate_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/tarndata/tarn/internal/activate"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schema"
)

const everyone = `
streams:
  people: {files: people/*.csv, key: id, fields: {id: text, name: text}}
mappings:
  people: {from: people, to: Individual, fields: {Id: id, FirstName: name}}
segments:
  all: {of: Individual}
`

func activation(settings string) string {
	return everyone + "activations: {out: {segment: all, fields: [Id, FirstName], " + settings + "}}"
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// published lists the names of a folder's files, in order.
func published(p *pipelinetest.Project, folder string) (names []string) {
	for _, path := range must(filepath.Glob(filepath.Join(p.Dir, folder, "[^.]*"))) {
		names = append(names, filepath.Base(path))
	}
	return names
}

func expectLast(t *testing.T, p *pipelinetest.Project, folder, name, content string) {
	t.Helper()
	names := published(p, folder)
	if len(names) == 0 || names[len(names)-1] != name {
		t.Fatalf("got %v, want %s last", names, name)
	}
	if got := string(must(os.ReadFile(filepath.Join(p.Dir, folder, name)))); got != content {
		t.Fatalf("%s holds:\n%swant:\n%s", name, got, content)
	}
}

// replay applies a folder's CSV files as a destination would, and demands that each row follows from the last.
func replay(t *testing.T, p *pipelinetest.Project, folder string) map[string]string {
	t.Helper()
	audience := map[string]string{}
	for _, name := range published(p, folder) {
		lines := strings.Split(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(p.Dir, folder, name))))), "\n")[1:]
		if len(lines) == 0 {
			t.Errorf("%s has nothing to say", name)
		}
		for _, line := range lines {
			cells := strings.Split(line, ",")
			key, values, deltaType := cells[0]+","+cells[1], strings.Join(cells[2:len(cells)-1], ","), cells[len(cells)-1]
			old, known := audience[key]
			if !map[string]bool{"A": !known, "U": known && old != values, "D": known && old == values}[deltaType] {
				t.Fatalf("%s has %s after %q", name, line, old)
			}
			if audience[key] = values; deltaType == "D" {
				delete(audience, key)
			}
		}
	}
	return audience
}

func TestFormatsAndFullPublishing(t *testing.T) {
	p := pipelinetest.New(t, everyone+`activations:
  lines: {segment: all, fields: [FirstName], to: {files: lines, format: jsonl}}
  columns: {segment: all, fields: [FirstName], to: {files: columns, format: parquet}}
  whole: {segment: all, fields: [FirstName], to: {files: whole}, publish: full}`)
	p.Run()
	p.Upsert("people", "id,name", "a,Ana", "b,Bo")
	p.Run()
	p.Upsert("people", "id,name", `a,"A,""n"""`, "c,")
	p.Delete("people", "b")
	p.Run()
	p.Run()
	p.TryRun(pipeline.RunOptions{Full: true})
	expectLast(t, p, "lines", "lines-00000002.jsonl", `{"Id":"a","KQ_Id":null,"FirstName":"A,\"n\"","Delta_Type":"U"}
{"Id":"b","KQ_Id":null,"FirstName":"Bo","Delta_Type":"D"}
{"Id":"c","KQ_Id":null,"FirstName":null,"Delta_Type":"A"}
`)
	expectLast(t, p, "whole", "whole-00000002-full.csv", "Id,KQ_Id,FirstName,Delta_Type\na,,\"A,\"\"n\"\"\",A\nc,,,A\n")
	type row struct {
		ID   string `parquet:"Id"`
		Type string `parquet:"Delta_Type"`
	}
	if got := must(parquet.ReadFile[row](filepath.Join(p.Dir, "columns", "columns-00000002.parquet"))); !slices.Equal(got, []row{{"a", "U"}, {"b", "D"}, {"c", "A"}}) {
		t.Error(got)
	}
	p.Delete("people", "a", "c")
	p.Run()
	expectLast(t, p, "whole", "whole-00000003-full.csv", "Id,KQ_Id,FirstName,Delta_Type\n")
}

// blockFolder makes publishing fail until the function that it returns is called.
func blockFolder(t *testing.T, p *pipelinetest.Project) (unblock func()) {
	folder, aside := filepath.Join(p.Dir, "out"), filepath.Join(p.Dir, "aside")
	if err := errors.Join(os.Rename(folder, aside), os.WriteFile(folder, nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	return func() {
		if err := errors.Join(os.Remove(folder), os.Rename(aside, folder)); err != nil {
			t.Fatal(err)
		}
	}
}

func expectFailure(t *testing.T, p *pipelinetest.Project, name, want string) {
	t.Helper()
	if report := p.TryRun(pipeline.RunOptions{}).Step(name); report.Mode != pipeline.Failed || !strings.Contains(report.Reason, want) {
		t.Fatalf("want a failure with %q, got %+v", want, report)
	}
}

func TestMissedPublishesAreNettedWithTheValuesLastSent(t *testing.T) {
	p := pipelinetest.New(t, activation("to: {files: out}"))
	p.Upsert("people", "id,name", "a,Ana", "b,Bo")
	p.Run()
	unblock := blockFolder(t, p)
	p.Upsert("people", "id,name", "a,Anna", "b,Bob", "c,Cy")
	expectFailure(t, p, "out", "nothing is lost")
	p.Upsert("people", "id,name", "b,Bo")
	p.Delete("people", "a", "c")
	expectFailure(t, p, "out", "nothing is lost")
	unblock()
	p.Run()
	expectLast(t, p, "out", "out-00000002.csv", "Id,KQ_Id,FirstName,Delta_Type\na,,Ana,D\n")
}

func TestPurgedRemovalsBringACompleteFile(t *testing.T) {
	p := pipelinetest.New(t, activation("to: {files: out}"))
	p.Upsert("people", "id,name", "a,Ana", "b,Bo")
	p.Run()
	unblock := blockFolder(t, p)
	p.Delete("people", "a")
	expectFailure(t, p, "out", "write to out")
	unblock()
	p.With(func(opened *pipeline.Pipeline) error {
		_, err := opened.Maintain(t.Context(), true)
		return err
	})
	p.Run()
	expectLast(t, p, "out", "out-00000002-full.csv", "Id,KQ_Id,FirstName,Delta_Type\nb,,Bo,A\n")
}

func TestEditsAndFreshLakes(t *testing.T) {
	p := pipelinetest.New(t, activation("to: {files: out}"))
	p.Upsert("people", "id,name", "a,Ana", "b,Bo", "c,Cy")
	p.Run()
	p.Delete("people", "a")
	p.Write("tarn.yaml", activation("to: {files: elsewhere}"))
	p.Run()
	expectLast(t, p, "elsewhere", "out-00000002-full.csv", "Id,KQ_Id,FirstName,Delta_Type\na,,Ana,D\nb,,Bo,A\nc,,Cy,A\n")

	p.Delete("people", "b")
	p.Write("tarn.yaml", strings.Replace(activation("to: {files: elsewhere}"), "[Id, FirstName]", "[FirstName, DataSource]", 1))
	p.Run()
	expectLast(t, p, "elsewhere", "out-00000003.csv", "Id,KQ_Id,FirstName,Individual_DataSource,Delta_Type\nb,,Bo,,D\nc,,Cy,files,U\n")

	if err := os.RemoveAll(filepath.Join(p.Dir, ".tarn")); err != nil {
		t.Fatal(err)
	}
	p.Run()
	expectLast(t, p, "elsewhere", "out-00000004-full.csv", "Id,KQ_Id,FirstName,Individual_DataSource,Delta_Type\nc,,Cy,files,A\n")
}

var errCrash = errors.New("crash")

// harness runs a delivery with its state in memory, so that it can be stopped at any save.
type harness struct {
	project  *pipelinetest.Project
	delivery step.Delivery
	sent     int64
	values   map[string]string
}

// deliver crashes in the save of that number, from 1: after it is stored if saved is set, or else before.
func (h *harness) deliver(ctx context.Context, crashAt int, saved bool) (err error) {
	h.project.With(func(opened *pipeline.Pipeline) error {
		return opened.Read(ctx, func(view *lake.View, session engine.Session) error {
			env := &step.DeliveryEnv{View: view, Session: session, Table: view.Table(h.delivery.Object()), Started: h.values != nil, Sent: h.sent, Values: h.values}
			env.Save = func(_ context.Context, sent int64, values map[string]string, _ ...schema.Name) error {
				if crashAt--; crashAt != 0 || saved {
					merged := map[string]string{}
					maps.Copy(merged, h.values)
					maps.Copy(merged, values)
					h.sent, h.values = sent, merged
				}
				if crashAt == 0 {
					return errCrash
				}
				return nil
			}
			_, err = h.delivery.Deliver(ctx, env)
			return nil
		})
	})
	return err
}

func TestEachFileIsPublishedOnceWhereverACrashFalls(t *testing.T) {
	// The first save comes after the file is written, and the second after it is renamed.
	for _, crash := range []struct {
		save  int
		saved bool
	}{{1, false}, {1, true}, {2, false}} {
		t.Run(fmt.Sprint(crash), func(t *testing.T) {
			p := pipelinetest.New(t, activation("to: {files: out}"))
			p.Upsert("people", "id,name", "a,Ana", "b,Bo")
			p.Run()
			h := &harness{project: p, delivery: activate.CopyTo(p.Dir, "copy", "out", "Id", "KQ_Id", "FirstName")}
			for round := range 2 {
				if err := h.deliver(t.Context(), crash.save, crash.saved); !errors.Is(err, errCrash) {
					t.Fatal(err)
				}
				p.Upsert("people", "id,name", fmt.Sprint("a,Ana", round))
				p.Run()
				if err := h.deliver(t.Context(), 0, false); err != nil {
					t.Fatal(err)
				}
				if got, want := replay(t, p, "copy"), replay(t, p, "out"); !maps.Equal(got, want) {
					t.Fatalf("got %v, want %v", got, want)
				}
				p.Delete("people", string("ba"[round]))
				p.Run()
			}
		})
	}
}

func TestContactPointChoiceAndConsent(t *testing.T) {
	p := pipelinetest.New(t, `
streams:
  people: {files: people/*.csv, key: id, fields: {id: text}}
  emails: {files: emails/*.csv, key: id, fields: {id: text, person: text, address: text, main: boolean, live: boolean}}
  consents: {files: consents/*.csv, key: id, fields: {id: text, email: text, status: text, use: text, since: datetime, until: datetime}}
mappings:
  people: {from: people, to: Individual, fields: {Id: id}}
  emails: {from: emails, to: ContactPointEmail, fields: {Id: id, PartyId: person, EmailAddress: address, PrimaryFlag: main, IsActive: live}}
  consents: {from: consents, to: ContactPointConsent, fields: {Id: id, ContactPointId: email, ConsentStatusId: status, DataUsePurposeId: use, EffectiveFromDate: since, EffectiveToDate: until}}
segments:
  all: {of: Individual}
activations:
  any: {segment: all, fields: [ContactPointEmail.EmailAddress], to: {files: any}}
  best: {segment: all, contact_point: {object: ContactPointEmail, consent: none}, fields: [ContactPointEmail.Id], to: {files: best}}
  news: {segment: all, contact_point: {object: ContactPointEmail, consent: news}, fields: [ContactPointEmail.EmailAddress], to: {files: news}}`)
	p.Upsert("people", "id", "a", "b", "c", "d", "e")
	p.Upsert("emails", "id,person,address,main,live", "1,a,a1@x,,", "2,a,a2@x,true,", "3,b,\" \",true,", "4,c,c@x,,false", "5,d,d@x,,", "6,d,D@x,,", "7,e,e@x,,")
	p.Upsert("consents", "id,email,status,use,since,until",
		"1,1,Opt In,news,2026-01-01,2026-03-02", "2,2,OptIn,ads,2026-01-01,", "3,4,OptIn,news,2026-01-01,",
		"4,5,OptIn,news,2026-01-01,", "5,6,OptOut,news,2026-01-02,", "6,7,OptIn,news,2026-01-01,", "7,7,OptOut,news,2026-01-01,")
	p.Run()
	p.Expect("SELECT * FROM activation.any ORDER BY Id", "a,a2@x", "b,", "c,", "d,", "e,")
	p.Expect("SELECT Id, ContactPointEmail_Id FROM activation.best ORDER BY Id", "a,2", "d,5", "e,7")
	p.Expect("SELECT * FROM activation.news", "a,a1@x")
	p.Now = p.Now.Add(12 * time.Hour)
	p.Run()
	p.Verify()
	expectLast(t, p, "news", "news-00000002.csv", "Id,KQ_Id,EmailAddress,Delta_Type\na,,a1@x,D\n")
}

func TestDefinitionFaults(t *testing.T) {
	base := strings.Replace(everyone, "segments:", "  orders: {from: people, to: SalesOrder, fields: {Id: id, SoldToCustomerId: id}}\n"+
		"  emails: {from: people, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: name}}\nsegments:", 1)
	for definition, want := range map[string]string{
		"activations: {x: {segment: Individual, to: {files: o}}}":                                                    "is not a segment",
		"activations: {x: {segment: all, fields: [FirstNam], to: {files: o}}}":                                       `did you mean "FirstName"`,
		"activations: {x: {segment: all, fields: [people.name], to: {files: o}}}":                                    "only mapped data",
		"activations: {x: {segment: all, fields: [SalesOrder.Id], to: {files: o}}}":                                  "sum them up in an insight",
		"activations: {x: {segment: all, contact_point: {object: ContactPointEmail, consent: ads}, to: {files: o}}}": "nothing is mapped to ContactPointConsent",
		"activations: {x: {segment: all, to: {files: 'gs://bucket/o'}}}":                                             "local folder",
		"actions: {x: {object: Individual, where: Nme = 1, to: {webhook: '${URL}'}}}":                                `unknown column "Nme"`,
		"actions: {x: {object: Individual, where: Id IN (SELECT id FROM people), to: {webhook: '${URL}'}}}":          "cannot hold a subquery",
	} {
		pipelinetest.New(t, base+definition).ExpectProblem(want)
	}
}

func TestCostFollowsTheChange(t *testing.T) {
	const people, changed = 5000, 10
	p := pipelinetest.New(t, worldDefinitions)
	lines := map[string][]string{}
	for i := range people {
		lines["crm"] = append(lines["crm"], fmt.Sprintf("%d,plain", i))
		lines["emails"] = append(lines["emails"], fmt.Sprintf("%d,%[1]d,CRM,%[1]d@a.example", i))
		lines["consents"] = append(lines["consents"], fmt.Sprintf("%d,%[1]d,OptIn,news,2026-01-01", i))
		for j := range 4 {
			at := epoch.Add(time.Duration(i+j) * 3 * time.Minute).Format(time.RFC3339)
			lines["orders"] = append(lines["orders"], fmt.Sprintf("%d-%d,%[1]d,CRM,paid,%[3]d,%s", i, j, i%97, at))
		}
	}
	for stream, rows := range lines {
		p.Upsert(stream, headers[stream], rows...)
	}
	p.Now = epoch.AddDate(0, 0, 8)
	p.Run()
	expectCheap := func(what string, delivered int64) {
		t.Helper()
		var read int64
		report := p.Run()
		for _, s := range report.Steps {
			read += s.RowsRead
		}
		if t.Logf("%s read %d rows", what, read); read > people/2 || report.Step("mail").Delivered != delivered {
			t.Errorf("%s read %d rows: %+v", what, read, report.Steps)
		}
	}
	var orders []string
	for i := range changed {
		orders = append(orders, fmt.Sprintf("%d-0,%[1]d,CRM,paid,1,%s", i*100, p.Now.Format(time.RFC3339)))
	}
	p.Upsert("orders", headers["orders"], orders...)
	expectCheap("changing orders", changed)
	p.Now = p.Now.Add(time.Hour)
	expectCheap("an hour", 20)
}

func TestConsentHoldsForAnAddressInAllItsRecords(t *testing.T) {
	p := pipelinetest.New(t, `
streams:
  people: {files: people/*.csv, key: id, fields: {id: text, email: text}}
  phones: {files: phones/*.csv, key: id, fields: {id: text, person: text, number: text, live: boolean}}
  consents: {files: consents/*.csv, key: id, fields: {id: text, point: text, status: text, use: text, since: date}}
mappings:
  people: {from: people, to: Individual, fields: {Id: id}}
  emails: {from: people, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  phones: {from: phones, to: ContactPointPhone, fields: {Id: id, PartyId: person, TelephoneNumber: number, IsActive: live}}
  consents: {from: consents, to: ContactPointConsent, fields: {Id: id, ContactPointId: point, ConsentStatusId: status, DataUsePurposeId: use, EffectiveFromDate: since}}
segments:
  all: {of: Individual}
activations:
  sms: {segment: all, contact_point: {object: ContactPointPhone, consent: news}, fields: [TelephoneNumber, ContactPointEmail.EmailAddress], to: {files: sms}}`)
	const consents = "id,point,status,use,since"
	p.Upsert("people", "id,email", "a,a@x", "b,b@x", "c,c@x")
	p.Upsert("phones", "id,person,number,live", "1,a,+14155550134,", "2,a,(415) 555-0134,", "3,b,5550001,", "4,b,5550001,false", "5,c,5550002,")
	p.Upsert("consents", consents, "1,1,OptIn,news,2026-01-01", "2,3,OptIn,news,2026-01-01", "3,5,OptIn,news,2026-01-01")
	p.Run()
	p.Expect("SELECT * FROM activation.sms ORDER BY Id", "a,+14155550134,a@x", "b,5550001,b@x", "c,5550002,c@x")
	p.Upsert("consents", consents, "4,2,OptOut,news,2026-01-02", "5,4,OptIn,news,2026-01-02", "6,c,OptOut,news,2026-01-02")
	p.Run()
	p.Expect("SELECT * FROM activation.sms ORDER BY Id", "b,5550001,b@x", "c,5550002,")
	p.Verify()
}

func TestAWithdrawnFieldLeavesTheFullFile(t *testing.T) {
	definitions := activation("to: {files: out}, publish: full")
	p := pipelinetest.New(t, definitions)
	p.Upsert("people", "id,name", "a,Ana")
	p.Run()
	p.Write("tarn.yaml", strings.Replace(definitions, "[Id, FirstName]", "[Id]", 1))
	p.Run()
	expectLast(t, p, "out", "out-00000002-full.csv", "Id,KQ_Id,Delta_Type\na,,A\n")
}
