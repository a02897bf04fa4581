package index

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func search(content []byte, stamp uint32, ranges ...Range) (positions []uint32, err error) {
	err = Search(bytes.NewReader(content), int64(len(content)), stamp, ranges, func(position uint32) bool {
		positions = append(positions, position)
		return true
	})
	slices.Sort(positions)
	return positions, err
}

func TestSearchMatchesAFilter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, size := range []int{0, 1, 128, 129, 3000, 40_000} {
		for _, distinct := range []uint32{1, 20, 100_000} {
			step := math.MaxUint32 / distinct
			var builder Builder
			codes := make([]uint32, size)
			for position := range codes {
				codes[position] = random.Uint32N(distinct+1) * step
				builder.Add(codes[position], uint32(position))
			}
			var ranges []Range
			for n := random.Uint32N(2); n <= distinct; n += 3 + random.Uint32N(distinct/40+1) {
				ranges = append(ranges, Range{n * step, min(n+random.Uint32N(3), distinct) * step})
			}
			var want []uint32
			for position, code := range codes {
				if slices.ContainsFunc(ranges, func(r Range) bool { return r.Low <= code && code <= r.High }) {
					want = append(want, uint32(position))
				}
			}
			if got, err := search(builder.Finish(7), 7, ranges...); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%d entries of %d codes: found %d, want %d; %v", size, distinct, len(got), len(want), err)
			}
		}
	}
}

func TestDamageIsNoticed(t *testing.T) {
	var builder Builder
	for position := range uint32(300) {
		builder.Add(position*1000, position)
	}
	content, all := builder.Finish(7), Range{0, math.MaxUint32}
	if _, err := search(content, 8, all); !errors.Is(err, ErrDamaged) {
		t.Errorf("another file's index gave %v", err)
	}
	for at := range content {
		content[at] ^= 4
		_, flipped := search(content, 7, all)
		content[at] ^= 4
		if _, cut := search(content[:at], 7, all); !errors.Is(flipped, ErrDamaged) || !errors.Is(cut, ErrDamaged) {
			t.Fatalf("at byte %d, a wrong bit gave %v and a cut gave %v", at, flipped, cut)
		}
	}
}

func TestCodesAreStable(t *testing.T) {
	got := []uint32{HashCode(Mix(0, 0)), DayCode(-1), InstantCode(1 << 26), InstantCode(math.MinInt64)}
	if want := []uint32{0xe220a839, 1<<31 - 1, 1<<31 + 1, 0}; !slices.Equal(got, want) {
		t.Errorf("the codes are %#x, want %#x", got, want)
	}
}
