package pipeline

import (
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
)

func TestDecide(t *testing.T) {
	changed := func(some, of int64) []inputChange {
		return []inputChange{{name: "orders", rows: of, changed: some, moved: true}}
	}
	gone := []inputChange{{name: "orders", moved: true, feedGone: true}}
	for _, c := range []struct {
		name   string
		given  situation
		mode   Mode
		reason string
	}{
		{"idle", situation{inputs: []inputChange{{rows: 5}}}, Skipped, "nothing"},
		{"idle with refresh: full", situation{refresh: project.Full}, Skipped, "nothing"},
		{"small change", situation{inputs: changed(12, 1e6)}, Incremental, "12 rows changed in orders"},
		{"all of a small table", situation{inputs: changed(999, 999)}, Incremental, "999 rows"},
		{"most of a large table", situation{inputs: changed(5000, 6000)}, Full, "cheaper"},
		{"a tenth, with a small result", situation{inputs: changed(1e5, 1e6), stored: 1e4}, Full, "cheaper"},
		{"a tenth, with a large result", situation{inputs: changed(1e5, 1e6), stored: 1e6}, Incremental, "100,000"},
		{"cost is no reason to fail", situation{refresh: project.Incremental, inputs: changed(5000, 6000)}, Incremental, "5,000"},
		{"refresh: full", situation{refresh: project.Full, inputs: changed(1, 9)}, Full, "refresh: full"},
		{"edited", situation{refresh: project.Incremental, outdated: &decision{Full, step.DefinitionChanged, "edited"}}, Full, "edited"},
		{"forced", situation{refresh: project.Incremental, forced: true, inputs: gone}, Full, "--full"},
		{"feed gone", situation{inputs: gone}, Full, "no longer kept"},
		{"feed gone, no rebuild allowed", situation{refresh: project.Incremental, inputs: gone}, Failed, "--full"},
		{"clock", situation{clock: step.ClockEffect{Moved: true}}, Incremental, "clock"},
		{"clock in a column", situation{clock: step.ClockEffect{Moved: true, Rebuild: "age"}}, Full, "age"},
	} {
		if got := decide(c.given); got.mode != c.mode || !strings.Contains(got.reason, c.reason) {
			t.Errorf("%s: got %v, want %s with %q", c.name, got, c.mode, c.reason)
		}
	}
}
