package schedule

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/storage"
)

const journey = `
streams:
  signups: {api: {source: web, object: signup}, key: id, fields: {id: text, name: text, email: email}}
transforms:
  tidy: {key: id, sql: "SELECT id, UPPER(name) AS name, email FROM signups"}
mappings:
  people: {from: tidy, to: Individual, fields: {Id: id, FirstName: name}}
  emails: {from: tidy, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
identity:
  main: {match: [{name: email, all: {ContactPointEmail.EmailAddress: normalized}}]}
segments:
  named: {of: UnifiedIndividual, include: {where: FirstName IS NOT NULL}}
activations:
  welcome: {segment: named, fields: [FirstName], to: {webhook: %q}}
`

// The counts are of one record's way from the inbox to a webhook, and must not grow with the commits before it.
func TestAPassCostsOneSyncNoFileAndFewStatements(t *testing.T) {
	var (
		meter          catalog.Meter
		syncsAtArrival atomic.Int64
	)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { syncsAtArrival.Store(meter.Syncs.Load()) }))
	t.Cleanup(receiver.Close)
	w := newWorld(t, fmt.Sprintf(journey, receiver.URL))
	w.Options.Meter = &meter
	w.start()
	local, err := storage.NewLocal(filepath.Join(w.Dir, ".tarn"))
	w.must(err)
	stored := func() int {
		entries, err := local.List(t.Context(), "warehouse")
		w.must(err)
		return len(entries)
	}
	for n := range 40 {
		syncs, statements, rows, computed, before := meter.Syncs.Load(), meter.Statements.Load(), meter.RowsWritten.Load(), w.s.Pipeline().Statements(), stored()
		w.post("signups", fmt.Sprintf(`[{"id":"p%d","name":"n%[1]d","email":"p%[1]d@example.com"}]`, n))
		if w.pass(time.Millisecond); n < 2 { // the first make the tables and their indexes
			continue
		}
		for what, count := range map[string][2]int64{
			"syncs before the delivery": {syncsAtArrival.Load() - syncs, 1},
			"syncs":                     {meter.Syncs.Load() - syncs, 3},
			"new files":                 {int64(stored() - before), 0},
			"engine statements":         {w.s.Pipeline().Statements() - computed, 10},
			"catalog statements":        {meter.Statements.Load() - statements, 200},
			"catalog rows":              {meter.RowsWritten.Load() - rows, 130},
		} {
			if count[0] < 0 || count[0] > count[1] {
				t.Errorf("record %d took %d %s, and the most is %d", n, count[0], what, count[1])
			}
		}
	}
	w.Expect("SELECT COUNT(*) FROM segment.named", "40")
}
