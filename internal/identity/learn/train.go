package learn

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

const (
	rounds     = 12
	keptCounts = 2000
	// What the expected shares are worth, in pairs.
	priorMatches, priorStrangers = 20, 500
	// fewestMatches is the least number of matches per record that is assumed, so that a table with no duplicates
	// yet can still recognize one.
	fewestMatches = 0.02
)

// What is expected of a field before any data is seen.
var (
	expectedMatch  = [grades]float64{0.72, 0.1, 0.03, 0.01, 0.03, 0.03, 0.01, 0.07}
	expectedChance = [grades]float64{0.005, 0.001, 0.001, 0.001, 0.004, 0.02, 0.01, 0.958}
	// Numbers and dates have few characters to choose from, so any two are partly alike.
	expectedOfDigits = [grades]float64{0.002, 0.003, 0.001, 0.001, 0.023, 0.35, 0.27, 0.35}
)

// compared holds the outcomes of some pairs.
type compared struct {
	fields   int
	outcomes []outcome
}

func (c compared) len() int           { return len(c.outcomes) / c.fields }
func (c compared) at(i int) []outcome { return c.outcomes[i*c.fields : (i+1)*c.fields] }

func compareAll(scorer *Scorer, pairs []pair) compared {
	all := compared{scorer.table.fields, make([]outcome, len(pairs)*scorer.table.fields)}
	inParallel(len(pairs), func(start, end int) {
		own := scorer.Fork()
		for i := start; i < end; i++ {
			own.compare(pairs[i].a, pairs[i].b, all.at(i))
		}
	})
	return all
}

// Train learns a model by expectation maximization, without labels. The same records in any order give the same model.
// The table has so many records, or a random part of them. Personal lists the fields that relatives do not share, such as a
// given name. The model has no threshold yet.
func Train(t *Table, records int, personal []int) *Model {
	m := &Model{Records: records, Fields: make([]Field, t.fields), Prior: -math.Log2(float64(t.Len() + unseenValues))}
	for i := range m.Fields {
		m.Fields[i] = countValues(t, i)
	}
	if len(personal) >= 2 && len(personal) < t.fields { // with one, a relative cannot be told from a wrong value
		for _, field := range personal {
			m.Personal |= 1 << field
		}
		m.Relatives = 0.1
	}
	s, scorer := newSample(t, records), m.Scorer(t)
	candidates, random := compareAll(scorer, s.candidates), compareAll(scorer, s.random())
	overlaps := newOverlapStudy(scorer, s)
	m.fitChance(random, make([]float64, random.len()))
	var matching []float64
	for round := range rounds {
		if round%3 == 0 {
			m.Overlaps = overlaps.fit(m)
		}
		matching, m.Relatives = m.expect(candidates)
		m.fitMatch(candidates, matching, s)
		m.fitStrangers(candidates, matching, s.limit)
		byChance, _ := m.expect(random)
		m.fitChance(random, byChance)
	}
	likely := make([]bool, len(matching))
	for i, p := range matching {
		likely[i] = p >= 0.5
	}
	m.Blocks = s.chooseBlocks(likely)
	return m
}

// countValues gives a field its term frequencies, and the weights that training starts from.
func countValues(t *Table, index int) Field {
	field := Field{Match: expectedMatch, expected: expectedChance, Counts: map[uint32]int32{}, Rare: 1}
	for class := range field.Strangers {
		field.Strangers[class] = 1
	}
	var hashes []uint64
	numbers := 0
	for record := range int32(t.Len()) {
		for _, v := range t.cell(record, index) {
			if hashes = append(hashes, v.hash); strings.Trim(v.letters, "+0123456789") == "" {
				numbers++
			}
		}
	}
	if 2*numbers > len(hashes) {
		field.expected = expectedOfDigits
	}
	slices.Sort(hashes)
	type counted struct {
		hash  uint32
		count int32
	}
	var values []counted
	for i, hash := range hashes {
		if i == 0 || hash != hashes[i-1] {
			values = append(values, counted{hash: uint32(hash)})
		}
		values[len(values)-1].count++
	}
	slices.SortStableFunc(values, func(a, b counted) int { return cmp.Compare(b.count, a.count) })
	var rest, restSquared, logs float64
	for i, v := range values {
		count := float64(v.count)
		if logs += count * math.Log2(count); i < keptCounts && v.count > 1 {
			field.Counts[v.hash] = max(field.Counts[v.hash], v.count)
		} else {
			rest, restSquared = rest+count, restSquared+count*count
		}
	}
	if field.Values = len(hashes); rest > 0 {
		field.Rare = float32(restSquared / rest)
	}
	for g := range field.Typical {
		field.Typical[g] = logs / float64(max(1, len(hashes)))
	}
	return field
}

// expect gives each pair's probability of being a match, and the number of relatives for each match.
func (m *Model) expect(pairs compared) (matching []float64, relatives float64) {
	w, related := m.weights(), make([]float64, pairs.len())
	matching = make([]float64, pairs.len())
	inParallel(len(matching), func(start, end int) {
		for i := start; i < end; i++ {
			match, kin := w.odds(pairs.at(i))
			matching[i], related[i] = match/(1+match+kin), kin/(1+match+kin)
		}
	})
	if m.Personal != 0 {
		relatives = (sum(related) + 1) / (sum(matching) + 10)
	}
	return matching, relatives
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

func (m *Model) fitMatch(pairs compared, matching []float64, s *sample) {
	seen, logs := make([][grades]float64, len(m.Fields)), make([][grades]float64, len(m.Fields))
	matches := 0.0
	for i, p := range matching {
		if matches += p; p < 1e-4 {
			continue
		}
		for f, o := range pairs.at(i) {
			if o.grade != missing {
				seen[f][o.grade] += p
				logs[f][o.grade] += p * log2(o.count)
			}
		}
	}
	for f := range m.Fields {
		field := &m.Fields[f]
		field.Match = shares(seen[f], expectedMatch, priorMatches)
		for g := range grades {
			field.Typical[g] = (logs[f][g] + field.Typical[g]) / (seen[f][g] + 1)
		}
	}
	perRecord := max(fewestMatches*s.share, (matches+1)/float64(len(s.anchors)+1))
	m.Prior = math.Log2(perRecord / float64(len(s.order)+unseenValues))
}

func (m *Model) fitChance(pairs compared, matching []float64) {
	seen := make([][grades]float64, len(m.Fields))
	for i, p := range matching {
		for f, o := range pairs.at(i) {
			if o.grade != missing {
				seen[f][o.grade] += 1 - p
			}
		}
	}
	for f := range m.Fields {
		m.Fields[f].Chance = shares(seen[f], m.Fields[f].expected, priorStrangers)
	}
}

func (m *Model) fitStrangers(pairs compared, matching []float64, limit int) {
	const (
		assumed = 10  // pairs of strangers, in each class
		least   = 0.2 // keeps the estimate from feeding on itself
	)
	all, strangers := make([][countClasses]float64, len(m.Fields)), make([][countClasses]float64, len(m.Fields))
	for i, p := range matching {
		for f, o := range pairs.at(i) {
			if o.grade == equal && o.count <= float32(limit) {
				all[f][countClass(o.count)]++
				strangers[f][countClass(o.count)] += 1 - p
			}
		}
	}
	for f := range m.Fields {
		for class := range countClasses {
			m.Fields[f].Strangers[class] = max(least, (strangers[f][class]+assumed)/(all[f][class]+assumed))
		}
	}
}

// shares turns counts into shares, after adding the expected ones as so many more pairs.
func shares(seen, expected [grades]float64, worth float64) [grades]float64 {
	total := worth
	for _, count := range seen {
		total += count
	}
	for g := range seen {
		seen[g] = (seen[g] + worth*expected[g]) / total
	}
	return seen
}
