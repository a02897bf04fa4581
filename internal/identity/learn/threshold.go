package learn

import (
	"cmp"
	"math"
	"slices"

	"github.com/tarndata/tarn/internal/identity/cluster"
)

// LowestThreshold is the least probability from which a pair is ever linked without being asked for.
const LowestThreshold = 0.5

const (
	thresholdSteps = 20 // each doubles the odds
	usualStep      = 3  // odds of 8 to 1
	cautiousStep   = 5  // for when there are too few links to judge by
	fewestLinks    = 50
	nearlyBest     = 0.995
	pairsPerRecord = 2
	judgedRecords  = 20_000
)

// ChooseThreshold picks the probability from which to link, given every link from LowestThreshold up.
//
// Links are transitive, so one doubtful link can put hundreds of unlike pairs in one profile. Each threshold is
// therefore judged by the profiles that it gives: a pair within a profile counts for it as far as its own evidence
// is for a match, and against it otherwise.
func (m *Model) ChooseThreshold(t *Table, links []cluster.Link) float64 {
	if len(links) < fewestLinks {
		return probability(cautiousStep)
	}
	links = slices.Clone(links)
	slices.SortFunc(links, func(a, b cluster.Link) int { return cmp.Compare(b.Score, a.Score) })
	judge := &profileJudge{scorer: m.Scorer(t), order: contentOrder(t), groups: cluster.NewSets(t.Len())}
	var values [thresholdSteps]float64
	for step := thresholdSteps - 1; step >= 0; step-- {
		joined := false
		for ; len(links) > 0 && links[0].Score >= probability(float64(step)); links = links[1:] {
			joined = judge.groups.Join(links[0].A, links[0].B) || joined
		}
		if joined {
			values[step] = judge.value()
		} else if step < thresholdSteps-1 {
			values[step] = values[step+1]
		}
	}
	// Of the thresholds that are about as good as the best, the one nearest the usual is safest for later records.
	best, good := -1, slices.Max(values[:])*nearlyBest
	for step, value := range values {
		if value >= good && (best < 0 || math.Abs(float64(step-usualStep)) <= math.Abs(float64(best-usualStep))) {
			best = step
		}
	}
	if best < 0 {
		best = thresholdSteps - 1
	}
	return probability(float64(best))
}

type profileJudge struct {
	scorer *Scorer
	order  []int32
	groups *cluster.Sets
}

// value estimates, from a sample, the sum over all pairs within a group of their probability less a half.
func (j *profileJudge) value() float64 {
	// Each group's records form a ring, in the shuffled order, so a record's successors are random partners.
	next, first, last := make([]int32, len(j.order)), make([]int32, len(j.order)), make([]int32, len(j.order))
	sizes := make([]int32, len(j.order))
	roots := make([]int32, len(j.order))
	for _, record := range j.order {
		root := j.groups.Find(record)
		if sizes[root]++; sizes[root] == 1 {
			first[root], last[root] = record, record
		}
		roots[record], next[last[root]], last[root] = root, record, record
		next[record] = first[root]
	}
	values := make([]float64, min(len(j.order), judgedRecords))
	inParallel(len(values), func(start, end int) {
		scorer := j.scorer.Fork()
		for i, record := range j.order[start:end] {
			others := float64(sizes[roots[record]] - 1)
			partners := min(pairsPerRecord, int(others))
			for n, partner := 0, next[record]; n < partners; n, partner = n+1, next[partner] {
				scorer.compare(record, partner, scorer.outcomes)
				values[start+i] += (probability(scorer.weights.withinProfile(scorer.outcomes)) - 0.5) * others / float64(partners)
			}
		}
	})
	return sum(values)
}
