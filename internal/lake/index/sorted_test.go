package index_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/lake/index"
)

func TestASortedIndexWalksItsKeysInOrderEvenIfDamaged(t *testing.T) {
	random, keys := rand.New(rand.NewPCG(1, 1)), make([]string, 2000)
	var builder index.SortedBuilder
	for i := range keys {
		keys[i] = strings.Repeat("\x00", random.IntN(16)) + strings.Repeat("k", random.IntN(16))
		builder.Add(keys[i])
	}
	sound, sorted := builder.Finish(7), slices.Sorted(slices.Values(keys))
	damaged := slices.Clone(sound)
	damaged[100] ^= 1
	for rebuilds, file := range [][]byte{sound, damaged} {
		runs, err := index.OpenSorted(bytes.NewReader(file), int64(len(file)), 7, func() ([]byte, error) {
			rebuilds--
			return sound, nil
		})
		if err != nil || len(runs) != 1 || runs[0].Len() != len(keys) {
			t.Fatalf("%d runs (%v)", len(runs), err)
		}
		for i, want := range sorted {
			key, position, err := runs[0].Entry(i)
			if err != nil || key != want || keys[position] != want {
				t.Fatalf("entry %d is %q of row %d (%v), want %q", i, key, position, err, want)
			}
			below, _ := slices.BinarySearch(sorted, want)
			if got, err := runs[0].Search(want); got != below || err != nil {
				t.Fatalf("%d entries are below %q (%v), want %d", got, want, err, below)
			}
		}
		if rebuilds != 0 {
			t.Errorf("%d rebuilds too few", rebuilds)
		}
	}
	if _, err := index.OpenSorted(bytes.NewReader(sound), int64(len(sound)), 8, nil); err == nil {
		t.Error("another file's index was opened")
	}
}
