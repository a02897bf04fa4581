package delta_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const historyProject = `streams: {t: {files: t/*.csv, key: id, fields: {id: text, tier: text, note: text}}}
transforms: {tiers: {sql: "SELECT id, tier FROM t", write: history}}`

// TestAHistoryGivesEveryPastState compares the rows that held at each run's time with what the input then was.
func TestAHistoryGivesEveryPastState(t *testing.T) {
	t.Parallel()
	p, random := pipelinetest.NewVarying(t, historyProject), rand.New(rand.NewPCG(1, 4))
	present, past, states := map[string]string{}, map[time.Time][]string{}, 0
	for round := range 16 {
		before := maps.Clone(present)
		for range 3 {
			id, tier := fmt.Sprint(random.IntN(5)), []string{"", "gold", "silver"}[random.IntN(3)]
			if present[id] = id + "," + tier; random.IntN(4) == 0 {
				delete(present, id)
				p.Delete("t", id)
			} else {
				p.Upsert("t", "id,tier,note", fmt.Sprint(present[id], ",", round))
			}
		}
		for id, row := range present {
			if before[id] != row {
				states++
			}
		}
		p.Now = p.Now.Add(time.Hour)
		if p.Run("t"); p.TryRun(pipeline.RunOptions{Names: []string{"tiers"}, Full: round%5 == 4}).Failed() {
			t.Fatalf("round %d failed", round)
		}
		past[p.Now] = slices.Sorted(maps.Values(present))
	}
	for at, rows := range past {
		p.Expect(fmt.Sprintf("SELECT id, tier FROM tiers WHERE valid_from <= TIMESTAMP '%s' AND COALESCE(valid_to > TIMESTAMP '%[1]s', TRUE) ORDER BY id", at.Format(time.DateTime)), rows...)
	}
	p.Expect("SELECT COUNT(*) FROM tiers", fmt.Sprint(states))
	p.Verify()
}

func TestAHistoryNeverOverlapsOrIsLostUnasked(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, historyProject)
	for _, change := range []struct {
		tier  string
		after time.Duration
	}{{"gold", 0}, {"silver", time.Hour}, {"bronze", -48 * time.Hour}} {
		p.Now = p.Now.Add(change.after)
		p.Upsert("t", "id,tier,note", "1,"+change.tier+",")
		p.Run()
	}
	const states = "SELECT tier, DATE_DIFF('hour', valid_from, valid_to) AS hours FROM tiers ORDER BY valid_from"
	p.Expect(states, "gold,1", "bronze,")
	for old, edit := range map[string]string{", write: history": "", "id, tier FROM": "id FROM"} {
		p.Write("tarn.yaml", strings.Replace(historyProject, old, edit, 1))
		if s := p.TryRun(pipeline.RunOptions{}).Step("tiers"); !s.Held {
			t.Errorf("without %q it ran %s: %s", old, s.Mode, s.Reason)
		}
	}
	p.Write("tarn.yaml", strings.Replace(historyProject, "id, tier FROM", "id, tier, note FROM", 1))
	p.Run()
	p.Expect(states, "gold,1", "bronze,")
}
