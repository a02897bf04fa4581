package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
)

const clicksAndCopy = `
streams:
  clicks: {api: {source: web, object: click}, key: id, fields: {id: text, n: integer}}
transforms:
  copy: {sql: "SELECT * FROM clicks"}
`

func (w *world) edit(definitions string) {
	w.Write("tarn.yaml", definitions)
	w.quiet()
}

func TestAHeldStepWaitsForAChangeOrACommand(t *testing.T) {
	w := newWorld(t, clicksAndCopy)
	w.start()
	w.post("clicks", `[{"id":"a","n":1}]`)
	w.pass(time.Second)
	w.edit(strings.Replace(clicksAndCopy, ", n: integer", "", 1))
	w.expectRan(w.pass(time.Hour), "clicks!")
	w.post("clicks", `[{"id":"b"}]`)
	w.expectRan(w.pass(time.Hour), "clicks!")

	if w.TryRun(pipeline.RunOptions{Names: []string{"clicks"}, Accept: true}).Failed() {
		t.Fatal("what the server showed was not accepted")
	}
	w.quiet()
	w.expectRan(w.pass(time.Second), "copy")
	w.Expect("SELECT * FROM copy ORDER BY id", "a", "b")
}

func TestARenamedStreamKeepsItsRequestsAndItsPause(t *testing.T) {
	w := newWorld(t, clicksAndCopy)
	w.start()
	w.post("clicks", `[{"id":"a","n":1}]`)
	w.pass(time.Second)
	renamed := strings.ReplaceAll(clicksAndCopy, "clicks", "taps")
	w.must(w.s.Pipeline().Pause(t.Context(), "clicks"))
	w.post("clicks", `[{"id":"b","n":1},{"id":"c","n":1}]`)
	w.edit(strings.Replace(renamed, "{api:", "{renamed_from: clicks, api:", 1))
	w.s.Reload(t.Context())
	w.post("taps", `[{"id":"b","n":2}]`)
	w.pass(time.Minute)
	w.quiet()
	w.pass(time.Minute)
	w.Expect("SELECT id, n FROM taps", "a,1")

	w.must(w.s.Pipeline().Resume(t.Context(), "taps"))
	w.quiet()
	w.pass(time.Minute)
	w.Expect("SELECT id, n FROM copy ORDER BY id", "a,1", "b,2", "c,1")

	w.edit(clicksAndCopy) // a new name again, without renamed_from
	w.expectRan(w.pass(time.Hour), "clicks!")
}

func TestARefusedRenameThatWasRunByHandIsNotUndone(t *testing.T) {
	w := newWorld(t, clicksAndCopy)
	w.start()
	w.edit(strings.Replace(clicksAndCopy, "copy: {", "twin: {renamed_from: copy, ", 1) + "  bad: {sql: SELECT nothing FROM clicks}\n")
	w.TryRun(pipeline.RunOptions{})
	w.quiet()
	w.post("clicks", `[{"id":"a","n":1}]`)
	w.expectRan(w.pass(time.Minute), "clicks")
}
