package files

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tarndata/tarn/internal/ingest/files/spelling"
	"github.com/tarndata/tarn/internal/schema"
)

var mostKeyHashes = 4 << 20

// keyBudget looks for repeats in bounded memory. Each time the budget is spent it halves the share of hashes that it
// follows. Equal values have equal hashes, so every repeat within that share is still found.
type keyBudget struct {
	held    int
	thinned int
}

func (b *keyBudget) follows(hash uint64) bool { return bits.TrailingZeros64(hash) >= b.thinned }

func (b *keyBudget) observe(p *profile, text string, rows int64) {
	if p.distinct == nil {
		return
	}
	text = strings.TrimSpace(text)
	hash := xxh3.HashString(text)
	if _, repeated := p.distinct[hash]; repeated || text == "" || p.values != rows {
		b.held -= len(p.distinct)
		p.distinct = nil
	} else if b.follows(hash) {
		p.distinct[hash] = struct{}{}
		b.held++
	}
}

func (b *keyBudget) thin(profiles []*profile) {
	if b.held <= mostKeyHashes {
		return
	}
	b.thinned++
	b.held = 0
	for _, p := range profiles {
		maps.DeleteFunc(p.distinct, func(hash uint64, _ struct{}) bool { return !b.follows(hash) })
		b.held += len(p.distinct)
	}
}

// rankKeys puts names that sound like keys first, and otherwise keeps the file's order.
func rankKeys(profiles []*profile, columns []Column, rows int64) (names []string) {
	for i, p := range profiles {
		kind := columns[i].Type.Kind
		complete := p.values == rows && (kind == schema.KindText || p.typed == rows)
		if p.distinct != nil && complete && (kind == schema.KindText || kind == schema.KindInteger || columns[i].Type.IsTime() && p.orders != spelling.Either) {
			names = append(names, columns[i].Name)
		}
	}
	rank := func(name string) int {
		lower := strings.ToLower(name)
		switch {
		case lower == "id":
			return 0
		case strings.HasSuffix(lower, "_id") || strings.HasSuffix(name, "Id") || strings.HasSuffix(name, "ID"):
			return 1
		case slices.ContainsFunc([]string{"key", "uuid", "guid", "code", "number", "sku"}, func(end string) bool { return strings.HasSuffix(lower, end) }):
			return 2
		}
		return 3
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	return names
}
