package files

import (
	"context"
	"errors"
	"fmt"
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

func keyCandidates(profiles []*profile, columns []Column, rows int64) (names []string) {
	for i, p := range profiles {
		kind := columns[i].Type.Kind
		complete := p.values == rows && (kind == schema.KindText || p.typed == rows)
		if p.distinct != nil && complete && (kind == schema.KindText || kind == schema.KindInteger || columns[i].Type.IsTime() && p.orders != spelling.Either) {
			names = append(names, columns[i].Name)
		}
	}
	return names
}

// Distinct reads the file again, and keeps the keys, each a list of columns' names, that have no null and no repeat.
func (in *Inferred) Distinct(ctx context.Context, path string, keys [][]string) ([][]string, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	profiles, positions := make([]*profile, len(keys)), make([][]int, len(keys))
	for i, key := range keys {
		profiles[i] = &profile{distinct: map[uint64]struct{}{}}
		for _, name := range key {
			positions[i] = append(positions[i], slices.IndexFunc(in.Columns, func(c Column) bool { return c.Name == name }))
		}
	}
	var budget keyBudget
	var rows int64
	noneLeft := errors.New("every key repeats")
	_, err := Read(ctx, path, in.Options, in.Columns, nil, func(record *Record) error {
		if record.Bad != nil {
			return nil
		}
		rows++
		for i, p := range profiles {
			p.values = rows
			budget.observe(p, joinedValues(record.Values, positions[i]), rows)
		}
		budget.thin(profiles)
		if !slices.ContainsFunc(profiles, func(p *profile) bool { return p.distinct != nil }) {
			return noneLeft
		}
		return nil
	})
	if err != nil && !errors.Is(err, noneLeft) {
		return nil, err
	}
	var distinct [][]string
	for i, p := range profiles {
		if p.distinct != nil {
			distinct = append(distinct, keys[i])
		}
	}
	return distinct, nil
}

// joinedValues is empty if one of the values is null.
func joinedValues(row schema.Row, positions []int) string {
	var joined []byte
	for _, at := range positions {
		if row[at] == nil || row[at] == "" {
			return ""
		}
		joined = fmt.Appendf(joined, "%v\x00", row[at])
	}
	return string(joined)
}
