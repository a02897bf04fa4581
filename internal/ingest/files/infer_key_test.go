package files

import (
	"strconv"
	"testing"
)

func TestKeySearchIsBounded(t *testing.T) {
	defer func(most int) { mostKeyHashes = most }(mostKeyHashes)
	mostKeyHashes = 1000
	unique, cycling := &profile{distinct: map[uint64]struct{}{}}, &profile{distinct: map[uint64]struct{}{}}
	var budget keyBudget
	for row := range int64(50_000) {
		unique.values, cycling.values = row+1, row+1
		budget.observe(unique, strconv.FormatInt(row, 10), row+1)
		budget.observe(cycling, strconv.FormatInt(row%40_000, 10), row+1)
		budget.thin([]*profile{unique, cycling})
	}
	if held := len(unique.distinct); held == 0 || held > mostKeyHashes || cycling.distinct != nil {
		t.Errorf("holds %d hashes of the key, and %d of the column that repeats", held, len(cycling.distinct))
	}
}
