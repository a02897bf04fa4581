package graph_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of the random changes")
	rounds = flag.Int("rounds", 3, "rounds of random changes")
)

// Few values per field make keys repeat and groups empty, and make cycles and orphans in the hierarchy.
func changeAtRandom(p *pipelinetest.Project, random *rand.Rand, count int) {
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	id := func() string { return fmt.Sprint("k", random.IntN(12)) }
	var staff, desks []string
	for range count {
		staff = append(staff, strings.Join([]string{
			id(), pick("", id(), id(), id()), pick("", "red", "red", "blue", "green"), pick("", "0", "10.5", "40", "40", "-3.25", "100"), pick("", "0", "30", "100"),
			pick("", "2024-02-29T23:59:58Z", "2026-02-15T08:00:00Z", "2026-03-20T00:00:00Z", "2026-04-30T23:00:00Z"), pick("", `""`, "x-y-z", "x-", "7/4/2025", "12"),
			pick("", "[", `"{""n"": 1, ""tags"": [{""t"": ""p""}, {""t"": ""p""}, null]}"`, `"{""at"": {""city"": ""Oslo""}, ""tags"": [{""t"": ""q""}]}"`),
		}, ","))
		desks = append(desks, strings.Join([]string{id(), pick("", "red", "blue", "pink"), pick("", "1", "2", "4"), pick("", "aisle", "window")}, ","))
	}
	p.Upsert("staff", staffHeader, staff...)
	p.Upsert("desks", desksHeader, desks...)
	p.Delete("staff", id(), id())
	p.Delete("desks", id(), id())
}

func TestEveryNodeIsIncremental(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*seed, 0))
	p := projectOf(t, samples)
	changeAtRandom(p, random, 16)
	p.Run()
	for round := range *rounds {
		changeAtRandom(p, random, 1+random.IntN(6))
		p.Now = p.Now.Add(time.Duration(random.IntN(40*24)) * time.Hour)
		for _, s := range p.Run().Steps {
			if s.Kind == "transform" && s.Mode == pipeline.Full {
				t.Errorf("seed %d, round %d: %s was rebuilt: %s", *seed, round, s.Name, s.Reason)
			}
		}
		p.Verify()
	}
}
