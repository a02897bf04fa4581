package identity_test

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/tarndata/tarn/internal/identity/identitytest"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

func TestResolvingInPartsEqualsResolvingInMemory(t *testing.T) {
	t.Parallel()
	random, lines := rand.New(rand.NewPCG(1, 1)), make([]string, 3000)
	for i := range lines {
		record := identitytest.Generate(random.IntN(1500), random.Int())
		if i%10 == 0 {
			record.Email = "orders@shop.example"
		}
		if i%20 == 1 { // crowds a block, but in no one part
			record.Last, record.Postcode = "smith", "100001"
		}
		lines[i] = record.Line(identitytest.ID(i))
	}
	resolve := func(memory int64) *pipelinetest.Project {
		p := pipelinetest.New(t, identitytest.Project(identitytest.ExactRules+identitytest.LearnedRule)+"    one_per_profile: [BirthDate]\n")
		p.Options.StepMemory = memory
		p.Upsert("in", identitytest.Header, lines...)
		p.Run()
		return p
	}
	whole, parts := resolve(0), resolve(100*pipelinetest.FewRecords)
	ids := storedIDs(parts)
	if !maps.Equal(groupsOf(storedIDs(whole)), groupsOf(ids)) {
		t.Fatal("the groups differ")
	}
	want, got := summary(whole), summary(parts)
	want.Largest, got.Largest = nil, nil
	if want.CappedValues == 0 || want.CrowdedBlocks == 0 || want.Matched < 1000 || !reflect.DeepEqual(want, got) {
		t.Fatalf("in parts:  %+v\nin memory: %+v", got, want)
	}
	parts.Verify("main")

	// Without rules that link them, each profile falls into many components, of which one keeps the id.
	for _, p := range []*pipelinetest.Project{whole, parts} {
		before := storedIDs(p)
		p.Write("tarn.yaml", identitytest.Project("      - {all: {FirstName: exact, LastName: exact, City: exact}}\n"))
		if p.Run().Step("main").Mode != pipeline.Full {
			t.Fatal("an edit of the rules did not rebuild")
		}
		p.Verify("main")
		if first := identitytest.ID(0); storedIDs(p)[first] != before[first] {
			t.Error("the oldest record lost its id")
		}
	}
	if !maps.Equal(groupsOf(storedIDs(whole)), groupsOf(storedIDs(parts))) {
		t.Fatal("the groups differ after an edit")
	}
}
