package activate_test

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tarndata/tarn/internal/activate"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

const accidentSources = `
streams:
  people: {files: people/*.csv, key: id, fields: {id: text, name: text, email: email, score: %s}}
  consents: {files: consents/*.csv, key: id, fields: {id: text, point: text, status: text, at: datetime}}
models:
  Individual: {fields: {Score: %[1]s}}
mappings:
  people: {from: people, to: Individual, fields: {Id: id, FirstName: name, Score: score}}
  emails: {from: people, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  consents: {from: consents, to: ContactPointConsent, fields: {Id: id, ContactPointId: point, ConsentStatusId: status, EffectiveFromDate: at}}
identity:
  who: {match: [{name: both, all: {FirstName: exact, ContactPointEmail.EmailAddress: normalized}}]}
segments:
  everyone: {of: UnifiedIndividual}
`

const accidentActivations = `activations:
  filed: {segment: everyone, contact_point: ContactPointEmail, fields: [%s], to: {files: out}}
  posted: {segment: everyone, contact_point: ContactPointEmail, fields: [%[1]s], to: {webhook: %q}}
  keyed: {segment: everyone, contact_point: ContactPointEmail, key: EmailAddress, fields: [%[1]s], to: {webhook: "${TEST_LIST}", format: json}}
  produced: {segment: everyone, contact_point: ContactPointEmail, key: EmailAddress, fields: [%[1]s], to: {kafka: "${TEST_BROKER}", topic: t}}
`

const accidentTable = `  tabled: {segment: everyone, contact_point: ContactPointEmail, fields: [%s], to: {postgres: "${TEST_PG}", table: %s}}
`

// list is what a destination holds: rows by id, and the addresses of a list that goes by those.
type list struct {
	rows      map[string]map[string]string
	addresses map[string]bool
}

func newList() list { return list{map[string]map[string]string{}, map[string]bool{}} }

func (l list) apply(row map[string]string) {
	if l.addresses[row["EmailAddress"]] = row[activate.DeltaType] != activate.Removed; row[activate.DeltaType] == activate.Removed {
		delete(l.rows, row["Id"])
	} else {
		l.rows[row["Id"]] = row
	}
}

func (l list) lines(fields []string) (lines []string) {
	for _, row := range l.rows {
		var cells []string
		for _, field := range fields {
			cells = append(cells, row[field])
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	slices.Sort(lines)
	return lines
}

// takeFiles applies the files in order and moves them away, so that the folder tells the lake nothing.
func (l list) takeFiles(folder string) {
	for _, path := range must(filepath.Glob(filepath.Join(folder, "*.csv"))) {
		records := must(csv.NewReader(strings.NewReader(string(must(os.ReadFile(path))))).ReadAll())
		if strings.Contains(path, "-full") {
			clear(l.rows)
		}
		for _, record := range records[1:] {
			row := map[string]string{}
			for i, name := range records[0] {
				row[name] = record[i]
			}
			l.apply(row)
		}
		must(0, os.Remove(path))
	}
}

// mirror is a webhook that drops repeats. Only swept heeds the mark of a snapshot.
type mirror struct {
	sync.Mutex
	// accepts counts the requests that are still answered. The one after them is applied, and its answer lost.
	accepts      int
	plain, swept list
	seen         map[string]bool
	listedIn     map[string]string
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.Lock()
	defer m.Unlock()
	if m.accepts--; m.accepts < 0 {
		w.WriteHeader(http.StatusForbidden)
	}
	var body struct {
		Events   []event
		Snapshot struct {
			ID   string
			Last bool
		}
	}
	if must(0, json.NewDecoder(r.Body).Decode(&body)); m.accepts < -1 {
		return
	}
	for _, e := range body.Events {
		var values map[string]any
		must(0, json.Unmarshal([]byte(e.PayloadCurrentValue), &values))
		row := texts(values)
		if !m.seen[e.EventUUID] {
			m.plain.apply(row)
			m.swept.apply(row)
		}
		m.seen[e.EventUUID], m.listedIn[row["Id"]] = true, body.Snapshot.ID
	}
	if body.Snapshot.Last {
		maps.DeleteFunc(m.swept.rows, func(id string, _ map[string]string) bool { return m.listedIn[id] != body.Snapshot.ID })
	}
}

// addressList is a webhook of plain JSON that goes by address, and drops repeats. In an outage it answers 400 to everything.
type addressList struct {
	sync.Mutex
	accepts int // as a mirror's
	// refuses is an address that it will not take.
	refuses  string
	rows     map[string]map[string]string
	seen     map[string]bool
	listedIn map[string]string
}

func texts(values map[string]any) map[string]string {
	row := map[string]string{}
	for name, value := range values {
		if value != nil {
			row[name] = fmt.Sprint(value)
		}
	}
	return row
}

func (l *addressList) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.Lock()
	defer l.Unlock()
	var body struct {
		Records  []map[string]any
		Snapshot struct {
			ID   string
			Last bool
		}
	}
	must(0, json.NewDecoder(r.Body).Decode(&body))
	disliked := slices.ContainsFunc(body.Records, func(record map[string]any) bool { return record["EmailAddress"] == l.refuses })
	if l.accepts--; l.accepts < 0 || disliked {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	for _, record := range body.Records {
		row := texts(record)
		address := row["EmailAddress"]
		if !l.seen[row["_event"]] {
			if l.rows[address] = row; row[activate.DeltaType] == activate.Removed {
				delete(l.rows, address)
			}
		}
		l.seen[row["_event"]], l.listedIn[address] = true, body.Snapshot.ID
	}
	if body.Snapshot.Last {
		maps.DeleteFunc(l.rows, func(address string, _ map[string]string) bool { return l.listedIn[address] != body.Snapshot.ID })
	}
}

// accidents is a project to which things happen.
type accidents struct {
	*pipelinetest.Project
	t         *testing.T
	random    *rand.Rand
	hook      *mirror
	url       string
	filed     list
	fields    []string
	scoreIs   string
	emails    map[string]string // by person
	optedOut  map[string]bool   // by contact point
	restored  bool
	byAddress *addressList
	cluster   *kfake.Cluster
	// database is empty without PostgreSQL.
	database, table string
}

func (a *accidents) define(activations bool) {
	text := fmt.Sprintf(accidentSources, a.scoreIs)
	if activations {
		text += fmt.Sprintf(accidentActivations, strings.Join(a.fields, ", "), a.url)
	}
	if activations && a.database != "" {
		text += fmt.Sprintf(accidentTable, strings.Join(a.fields, ", "), a.table)
	}
	a.Write("tarn.yaml", text)
}

func (a *accidents) edit() {
	id := func(n int) string { return strconv.Itoa(a.random.IntN(n)) }
	var lines []string
	for range 3 { // few names and addresses, so that profiles merge and split
		person, email := id(12), "a"+id(6)+"@example.com"
		a.emails[person], lines = email, append(lines, fmt.Sprintf("%s,%s,%s,%s", person, []string{"Ana", "Bo"}[a.random.IntN(2)], email, id(9)))
	}
	a.Upsert("people", "id,name,email,score", lines...)
	gone, point := id(12), id(12)
	delete(a.emails, gone)
	a.Delete("people", gone)
	a.optedOut[point] = a.random.IntN(3) == 0
	a.Upsert("consents", "id,point,status,at", fmt.Sprintf("%s,%[1]s,%s,2026-01-01", point, map[bool]string{true: "OptOut"}[a.optedOut[point]]))
}

func (a *accidents) run(accepts int) pipelinetest.Report {
	a.hook.Lock()
	a.hook.accepts = accepts
	a.hook.Unlock()
	a.byAddress.Lock()
	a.byAddress.accepts = accepts * 3
	a.byAddress.Unlock()
	report := a.TryRun(pipeline.RunOptions{})
	a.filed.takeFiles(filepath.Join(a.Dir, "out"))
	return report
}

// outage makes a run in which the webhooks fail sooner or later, and nothing else can be written.
func (a *accidents) outage() {
	out := filepath.Join(a.Dir, "out")
	must(0, os.RemoveAll(out))
	a.Write("out", "")
	a.edit()
	for _, variable := range []string{"TEST_PG", "TEST_BROKER"} {
		defer a.t.Setenv(variable, os.Getenv(variable))
		a.t.Setenv(variable, "")
	}
	a.run(a.random.IntN(3) - 1)
	must(0, os.Remove(out))
}

func (a *accidents) befall(kind int) {
	state, backup := filepath.Join(a.Dir, ".tarn"), filepath.Join(a.t.TempDir(), "backup")
	maintain := func(purge bool) {
		a.With(func(p *pipeline.Pipeline) error { _, err := p.Maintain(a.t.Context(), purge); return err })
	}
	switch kind {
	case 0:
		a.outage()
		maintain(true)
	case 1:
		a.outage()
		a.fields = [][]string{{"EmailAddress"}, {"EmailAddress", "FirstName"}, {"Score", "EmailAddress"}}[a.random.IntN(3)]
		a.scoreIs = []string{"integer", "text"}[a.random.IntN(2)]
		a.define(true)
		a.outage()
	case 2:
		a.outage()
		a.define(false)
		if maintain(false); a.random.IntN(2) == 0 {
			for _, name := range []string{"filed", "posted", "keyed", "produced", "tabled"} {
				if name != "tabled" || a.database != "" {
					a.With(func(p *pipeline.Pipeline) error { _, err := p.Drop(a.t.Context(), "activation."+name); return err })
				}
			}
		}
		a.define(true)
	case 3:
		must(0, os.CopyFS(backup, os.DirFS(state)))
		a.edit()
		a.run(100)
		must(0, os.RemoveAll(state))
		must(0, os.Rename(backup, state))
		a.restored = true
	}
	a.edit()
}

func (a *accidents) check(when string) {
	a.t.Helper()
	for _, report := range a.run(100).Steps {
		if report.Mode == pipeline.Failed && (report.Name != "keyed" || len(a.Rows("SELECT 1 FROM activation.keyed")) > 1) { // or it may have no witness
			a.t.Fatalf("%s: %+v", when, report)
		}
	}
	fields := append([]string{"Id"}, a.fields...)
	want := strings.Fields(a.CSV("SELECT " + strings.Join(fields, ", ") + " FROM activation.posted ORDER BY Id"))[1:]
	if a.checkByAddress(when); a.database != "" {
		if got := pgLines(a.t, a.database, `SELECT "`+strings.Join(fields, `", "`)+`" FROM `+a.table+" ORDER BY 1"); !slices.Equal(got, want) {
			a.t.Fatalf("%s, the table holds %q\nwant %q", when, got, want)
		}
	}
	destinations := map[string]list{"the files": a.filed, "the webhook": a.hook.swept}
	if !a.restored { // only the mark can tell of members that the lake never knew
		destinations["a webhook that ignores snapshots"] = a.hook.plain
	}
	for name, l := range destinations {
		if got := l.lines(fields); !slices.Equal(got, want) {
			a.t.Fatalf("%s, %s hold\n%s\nwant\n%s", when, name, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		for _, row := range l.rows {
			if !l.addresses[row["EmailAddress"]] {
				a.t.Fatalf("%s, a list by address lost %s through %s", when, row["EmailAddress"], name)
			}
			for person, email := range a.emails {
				if a.optedOut[person] && email == row["EmailAddress"] {
					a.t.Fatalf("%s, %s hold %s, which has opted out", when, name, email)
				}
			}
		}
	}
}

// checkByAddress has the list take what it refused, and then choose another address to refuse.
func (a *accidents) checkByAddress(when string) {
	a.t.Helper()
	a.byAddress.Lock()
	disliked := a.byAddress.refuses
	a.byAddress.refuses = ""
	a.byAddress.Unlock()
	for _, line := range refused(a.t, a.Project, "keyed") {
		if !strings.Contains(line, disliked) {
			a.t.Fatalf("%s, an outage has set aside %s", when, line)
		}
	}
	resend(a.t, a.Project, "keyed")
	compacted := map[string]map[string]string{}
	for _, message := range messages(a.t, a.cluster) {
		var values map[string]any
		if delete(compacted, string(message.Key)); json.Unmarshal(message.Value, &values) == nil {
			compacted[string(message.Key)] = texts(values)
		}
	}
	a.byAddress.Lock()
	defer a.byAddress.Unlock()
	a.byAddress.refuses = fmt.Sprintf("a%d@example.com", a.random.IntN(6))
	want := strings.Fields(a.CSV("SELECT " + strings.Join(a.fields, ", ") +
		" FROM activation.posted QUALIFY ROW_NUMBER() OVER (PARTITION BY EmailAddress ORDER BY Id) = 1"))[1:]
	slices.Sort(want)
	if got := (list{rows: a.byAddress.rows}).lines(a.fields); !slices.Equal(got, want) {
		a.t.Fatalf("%s, the list by address holds %q\nwant %q", when, got, want)
	}
	got := list{rows: compacted}.lines(a.fields)
	if a.restored { // a topic cannot be told of members that the lake never knew
		got = slices.DeleteFunc(got, func(line string) bool { return !slices.Contains(want, line) })
	}
	if !slices.Equal(got, want) {
		a.t.Fatalf("%s, the topic comes to %q\nwant %q", when, got, want)
	}
}

func TestDestinationsEndUpRightAfterAccidents(t *testing.T) {
	activate.Hurry(t)
	var database string
	if os.Getenv(pgtest.Variable) != "" {
		database = pgtest.Start(t, pgtest.Options{}).URL("postgres")
	}
	seeds, _ := strconv.Atoi(cmp.Or(os.Getenv("TARN_TEST_SEEDS"), "1"))
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			hook := &mirror{plain: newList(), swept: newList(), seen: map[string]bool{}, listedIn: map[string]string{}}
			server := httptest.NewServer(hook)
			defer server.Close()
			a := &accidents{
				Project: pipelinetest.New(t, ""), t: t, random: rand.New(rand.NewPCG(seed, 14)), hook: hook, url: server.URL, filed: newList(),
				fields: []string{"EmailAddress", "Score"}, scoreIs: "integer", emails: map[string]string{}, optedOut: map[string]bool{},
			}
			a.byAddress = &addressList{rows: map[string]map[string]string{}, seen: map[string]bool{}, listedIn: map[string]string{}}
			a.cluster, a.database, a.table = must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, "t"))), database, fmt.Sprint("seed", seed)
			defer a.cluster.Close()
			listServer := httptest.NewServer(a.byAddress)
			defer listServer.Close()
			t.Setenv("TEST_LIST", listServer.URL)
			t.Setenv("TEST_BROKER", a.cluster.ListenAddrs()[0])
			t.Setenv("TEST_PG", database)
			a.define(true)
			for range 4 {
				a.edit()
			}
			a.check("at first")
			for round, kind := range slices.Concat(a.random.Perm(3), []int{4}, a.random.Perm(4)) {
				if a.befall(kind); round > 3 && a.random.IntN(2) == 0 {
					continue // accidents pile up
				}
				a.check(fmt.Sprintf("after accident %d, of kind %d", round, kind))
			}
			a.check("at last")
		})
	}
}

func TestAnActionKeepsItsBacklogThroughALoss(t *testing.T) {
	const definitions = `
streams: {people: {files: people/*.csv, key: id, fields: {id: %s, score: %s}}}
transforms: {%s: {sql: "SELECT id, score FROM people", key: id}}
`
	for name, lose := range map[string]func(*pipelinetest.Project, func(id, score, transform string)){
		"a purge": func(p *pipelinetest.Project, _ func(string, string, string)) {
			p.With(func(opened *pipeline.Pipeline) error { _, err := opened.Maintain(t.Context(), true); return err })
		},
		"a drop": func(p *pipelinetest.Project, define func(string, string, string)) {
			define("integer", "integer", "other")
			p.With(func(opened *pipeline.Pipeline) error { _, err := opened.Drop(t.Context(), "scores"); return err })
			define("integer", "integer", "scores")
		},
		"a new type": func(_ *pipelinetest.Project, define func(string, string, string)) {
			define("integer", "float", "scores")
		},
		"a new key type": func(_ *pipelinetest.Project, define func(string, string, string)) {
			define("number(9,0)", "integer", "scores")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, p := newReceiver(t), pipelinetest.New(t, "")
			define := func(id, score, transform string) {
				p.Write("tarn.yaml", fmt.Sprintf(definitions, id, score, transform)+
					"actions: {high: {object: scores, events: [insert, delete], where: score IS NULL OR score > 5, "+toHook+"}}")
			}
			define("integer", "integer", "scores")
			p.Upsert("people", "id,score", "1,7", "2,7")
			p.Run()
			r.refuseWith(http.StatusForbidden)
			p.Upsert("people", "id,score", "3,8", "4,1")
			p.Delete("people", "1")
			p.TryRun(pipeline.RunOptions{})
			lose(p, define)
			r.answerWith(nil)
			p.Run()
			r.expect(t, `high DELETE {"id":1,"KQ_id":null,"score":null}`, `high INSERT {"id":3,"KQ_id":null,"score":8}`)
			p.Run()
			r.expect(t)
		})
	}
}

func TestACopyDeliversOnlyOnceAcceptedAndAMoveAtOnce(t *testing.T) {
	r := newReceiver(t)
	p := pipelinetest.New(t, everyone+"actions: {every: {object: people, fields: [id], "+toHook+"}}")
	p.Upsert("people", "id,name", "1,Ana")
	p.Run()
	original, moved := p.Dir, filepath.Join(t.TempDir(), "moved")
	p.Dir = filepath.Join(t.TempDir(), "copy")
	must(0, os.CopyFS(p.Dir, os.DirFS(original)))
	p.Run()
	p.Upsert("people", "id,name", "2,Bo")
	for range 2 {
		if report := p.TryRun(pipeline.RunOptions{}).Step("every"); !report.Held {
			t.Fatalf("the copy's action: %+v", report)
		}
	}
	r.expect(t)
	p.TryRun(pipeline.RunOptions{Names: []string{"every"}, Accept: true})
	r.expect(t, `every INSERT {"id":"2"}`)

	must(0, os.Rename(original, moved))
	p.Dir = moved
	p.Upsert("people", "id,name", "3,Cy")
	p.Run()
	r.expect(t, `every INSERT {"id":"3"}`)
}
