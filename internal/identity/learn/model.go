package learn

import (
	"math"
	"math/bits"
)

// Model is what was learned. It encodes as JSON, and holds hashes of common values but no values.
type Model struct {
	// Records is how many records there were when it was learned.
	Records int `json:"records"`
	// Prior is the log2 odds that two records picked at random match.
	Prior float64 `json:"prior"`
	// Personal is a mask of the fields that relatives do not share. Relatives is how many pairs there are, for each
	// match, that agree like matches in the other fields only.
	Personal  uint32  `json:"personal"`
	Relatives float64 `json:"relatives"`
	// Threshold is the probability from which a pair is linked.
	Threshold float64   `json:"threshold"`
	Fields    []Field   `json:"fields"`
	Overlaps  []Overlap `json:"overlaps"`
	Blocks    []Block   `json:"blocks"`
}

// Field holds the weights of one field.
type Field struct {
	// Match and Chance are m and u: the share of each grade among matches, and among other pairs.
	Match  [grades]float64 `json:"match"`
	Chance [grades]float64 `json:"chance"`
	// Typical is the log2 count of the values of matches, per grade. Rarer values weigh more, commoner ones less.
	Typical [grades]float64 `json:"typical"`
	// Strangers is the share of non-matches among pairs with an equal value, by the binary length of its count.
	// It is small for a field such as an email address, where a rare value repeats only for the same person.
	Strangers [countClasses]float64 `json:"strangers"`
	// Values is how many values were counted. Counts holds the commonest, by hash; Rare stands for any other's count.
	Values int              `json:"values"`
	Counts map[uint32]int32 `json:"counts"`
	Rare   float32          `json:"rare"`

	expected [grades]float64 // Chance before any pair is seen
}

// Overlap says that different people who agree in one field often agree in another. The weaker agreement then
// loses Share of its weight. Overlaps are ordered by falling share.
type Overlap struct {
	Fields [2]int  `json:"fields"`
	Share  float64 `json:"share"`
}

const (
	countClasses = 8
	// unseenValues is added to the values counted, so that a value in a tiny table is not taken to be common.
	unseenValues = 100
)

func countClass(count float32) int { return min(bits.Len(uint(count)), countClasses) - 1 }

// rarityEffect is how far the rarity of the values bears on each inexact grade.
var rarityEffect = [grades]float64{oneEdit: 0.7, shortened: 0.5, fewEdits: 0.5}

// weights is a model in the form that scores fastest.
type weights struct {
	*Model
	base      [][grades]float64
	strangers [][countClasses]float64
}

func (m *Model) weights() *weights {
	w := &weights{Model: m, base: make([][grades]float64, len(m.Fields)), strangers: make([][countClasses]float64, len(m.Fields))}
	for i, field := range m.Fields {
		for g := range grades {
			w.base[i][g] = math.Log2(field.Match[g]/field.Chance[g]) + rarityEffect[g]*field.Typical[g]
		}
		w.base[i][equal] = math.Log2(field.Match[equal] * float64(field.Values+unseenValues))
		for class, share := range field.Strangers {
			w.strangers[i][class] = math.Log2(share)
		}
	}
	return w
}

// log2 is accurate to 0.01, and several times as fast as math.Log2.
func log2(x float32) float64 {
	raw := math.Float32bits(x)
	fraction := float64(raw&(1<<23-1)) / (1 << 23)
	return float64(int(raw>>23)-127) + fraction + 0.346*fraction*(1-fraction)
}

// of is the evidence of one field, in bits.
func (w *weights) of(field int, o outcome) float64 {
	switch o.grade {
	case missing:
		return 0
	case equal:
		return max(0, w.ofEqual(field, o.count))
	case oneEdit, shortened, fewEdits:
		return min(w.base[field][o.grade]-rarityEffect[o.grade]*log2(o.count), max(0, w.ofEqual(field, o.count)))
	}
	return w.base[field][o.grade]
}

func (w *weights) ofEqual(field int, count float32) float64 {
	return w.base[field][equal] - log2(max(count-1, 1)) - w.strangers[field][countClass(count)]
}

// evidence adds up the fields that are not in the mask, in bits.
func (w *weights) evidence(outcomes []outcome, without uint32) float64 {
	var each [MaxFields]float64
	var group [MaxFields]int
	total := 0.0
	for field, o := range outcomes {
		if group[field] = field; without&(1<<field) == 0 {
			each[field] = w.of(field, o)
			total += each[field]
		}
	}
	// Overlaps are applied along a spanning forest, so that no agreement is discounted twice.
	for _, overlap := range w.Overlaps {
		f, g := overlap.Fields[0], overlap.Fields[1]
		if each[f] <= 0 || each[g] <= 0 {
			continue
		}
		for group[f] != f {
			f = group[f]
		}
		for group[g] != g {
			g = group[g]
		}
		if f != g {
			if each[f] < each[g] {
				f, g = g, f
			}
			group[g] = f
			total -= overlap.Share * each[g]
		}
	}
	return total
}

// odds gives the odds of a match and of relatives, each against strangers.
func (w *weights) odds(outcomes []outcome) (match, relatives float64) {
	match = math.Exp2(w.Prior + w.evidence(outcomes, 0))
	if w.Relatives > 0 && match > 1e-9 {
		relatives = w.Relatives * math.Exp2(w.Prior+w.evidence(outcomes, w.Personal))
	}
	return match, relatives
}

// withinProfile is the log2 odds of a match for a pair that was as likely to be one as not.
func (w *weights) withinProfile(outcomes []outcome) float64 {
	match, relatives := w.odds(outcomes)
	return math.Log2(match / (math.Exp2(w.Prior) + relatives))
}

func probability(logOdds float64) float64 { return 1 / (1 + math.Exp2(-logOdds)) }

// Scorer applies a model to a table. One goroutine may use it at a time; see Fork.
type Scorer struct {
	comparer
	weights  *weights
	outcomes []outcome
}

// Scorer prepares to score pairs of the table's records.
func (m *Model) Scorer(t *Table) *Scorer {
	counts := make([]float32, len(t.values))
	for cell, start := range t.starts[:len(t.starts)-1] {
		field := &m.Fields[cell%t.fields]
		for i := start; i < t.starts[cell+1]; i++ {
			if counts[i] = float32(field.Counts[uint32(t.values[i].hash)]); counts[i] == 0 {
				counts[i] = field.Rare
			}
		}
	}
	return &Scorer{comparer{table: t, counts: counts}, m.weights(), make([]outcome, t.fields)}
}

// Fork gives a scorer for another goroutine.
func (s *Scorer) Fork() *Scorer {
	return &Scorer{comparer{table: s.table, counts: s.counts}, s.weights, make([]outcome, len(s.outcomes))}
}

// Probability is the chance that two records match. It depends on nothing but their values and the model.
func (s *Scorer) Probability(a, b int32) float64 {
	s.compare(a, b, s.outcomes)
	match, relatives := s.weights.odds(s.outcomes)
	return match / (1 + match + relatives)
}

// Evidence is what one field says about a pair.
type Evidence struct {
	Grade string // one of GradeNames, or "missing"
	Bits  float64
}

// Explain gives each field's evidence, before overlaps are taken off.
func (s *Scorer) Explain(a, b int32) []Evidence {
	s.compare(a, b, s.outcomes)
	evidence := make([]Evidence, len(s.outcomes))
	for field, o := range s.outcomes {
		if evidence[field].Grade = "missing"; o.grade != missing {
			evidence[field] = Evidence{GradeNames[o.grade], s.weights.of(field, o)}
		}
	}
	return evidence
}

// TypicalBits is the evidence of each grade in a field, for a value that is as common as those of matches usually are.
func (m *Model) TypicalBits(field int) []float64 {
	w, each := m.weights(), make([]float64, grades)
	for g := range each {
		each[g] = w.of(field, outcome{grade(g), float32(math.Exp2(m.Fields[field].Typical[g]))})
	}
	return each
}
