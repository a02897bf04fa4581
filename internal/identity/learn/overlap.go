package learn

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Two fields overlap only if this share of the pairs that agree in both are strangers, and this many were seen.
// Fewer could be true matches that the other fields fail to show.
const (
	leastStrangerShare = 0.2
	fewestStrangers    = 20.0
	leastOverlap       = 0.1
)

// overlapStudy finds fields that agree together among non-matches. Without it, training takes neighbours for
// matches, because the model's fields would be independent.
type overlapStudy struct {
	sample *sample
	double []*survey
	pairs  []compared // the partners of each of double
	// repeats holds, for each field, a mask of those that it is part of or that are part of it.
	repeats []uint32
}

func newOverlapStudy(scorer *Scorer, s *sample) *overlapStudy {
	study := &overlapStudy{sample: s, repeats: repeatedFields(scorer.table, s.anchors)}
	for _, survey := range s.surveys {
		if len(survey.block.Fields) == 2 {
			study.double, study.pairs = append(study.double, survey), append(study.pairs, compareAll(scorer, survey.partners))
		}
	}
	return study
}

// repeatedFields finds fields such as a full name beside a surname: in most records, one value holds the other.
func repeatedFields(t *Table, records []int32) []uint32 {
	repeats := make([]uint32, t.fields)
	for f := range t.fields {
		for g := range t.fields {
			both, within := 0, 0
			for _, record := range records {
				if whole, part := t.cell(record, f), t.cell(record, g); len(whole) > 0 && len(part) > 0 {
					if both++; len(part[0].letters) >= prefixLength && strings.Contains(whole[0].letters, part[0].letters) {
						within++
					}
				}
			}
			if f == g || within*4 > both*3 {
				repeats[f] |= 1 << g
				repeats[g] |= 1 << f
			}
		}
	}
	return repeats
}

func (o *overlapStudy) fit(m *Model) []Overlap {
	w := m.weights()
	found := make([]Overlap, len(o.double))
	inParallel(len(found), func(start, end int) {
		for i := start; i < end; i++ {
			block := o.double[i].block
			found[i] = Overlap{[2]int(block.Fields), o.share(w, o.double[i], o.pairs[i])}
		}
	})
	slices.SortStableFunc(found, func(a, b Overlap) int { return cmp.Compare(b.Share, a.Share) })
	var kept []Overlap
	for _, overlap := range found {
		if overlap.Share >= leastOverlap && !slices.ContainsFunc(kept, func(other Overlap) bool { return other.Fields == overlap.Fields }) {
			kept = append(kept, overlap)
		}
	}
	return kept
}

// share compares the strangers who agree in two fields with what chance alone would give.
func (o *overlapStudy) share(w *weights, s *survey, pairs compared) float64 {
	f, g := s.block.Fields[0], s.block.Fields[1]
	if o.repeats[f]&(1<<g) != 0 {
		return 1
	}
	without := o.repeats[f] | o.repeats[g]
	if without == 1<<len(o.repeats)-1 {
		return 0 // no other field could tell strangers from matches
	}
	ratios := make([]float64, pairs.len())
	for i := range ratios {
		ratios[i] = math.Exp2(w.evidence(pairs.at(i), without))
	}
	strangers, seen := strangerShare(ratios, s.sizes)
	if strangers < leastStrangerShare || seen < fewestStrangers {
		return 0
	}
	first, second := o.agreement(o.single(f, s.block.Prefix)), o.agreement(o.single(g, s.block.Prefix))
	return min(1, math.Log2(strangers*o.agreement(s)/(first*second))/-math.Log2(max(first, second)))
}

func (o *overlapStudy) single(field int, prefix bool) *survey {
	return o.sample.surveys[slices.IndexFunc(o.sample.surveys, func(s *survey) bool {
		return len(s.block.Fields) == 1 && s.block.Fields[0] == field && s.block.Prefix == prefix
	})]
}

// agreement is the chance that two records which both have a key of the block have the same one.
func (o *overlapStudy) agreement(s *survey) float64 {
	keyed := float64(s.keyed+1) / float64(len(o.sample.anchors)+1) * float64(len(o.sample.order))
	return min(0.99, s.crowding()/keyed)
}

// strangerShare fits the share of non-matches among weighted pairs with the given likelihood ratios.
func strangerShare(ratios, sizes []float64) (share, seen float64) {
	share = 0.5
	for range 15 {
		var strangers, all float64
		seen = 0
		for i, ratio := range ratios {
			p := share / (share + (1-share)*ratio)
			strangers, all, seen = strangers+p*sizes[i], all+sizes[i], seen+p
		}
		share = strangers / (all + 1)
	}
	return share, seen
}
