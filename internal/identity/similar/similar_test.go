package similar

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func plainEdits(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if d[i][j] = i + j; i == 0 || j == 0 {
				continue
			}
			d[i][j] = min(d[i-1][j], d[i][j-1], d[i-1][j-1]) + 1
			if a[i-1] == b[j-1] {
				d[i][j] = d[i-1][j-1]
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}

func randomWord(random *rand.Rand, most int) string {
	letters := make([]byte, random.IntN(most+1))
	for i := range letters {
		letters[i] = "abc"[random.IntN(3)]
	}
	return string(letters)
}

func TestEditsEqualThePlainTable(t *testing.T) {
	random, meter := rand.New(rand.NewPCG(1, 1)), &Meter{}
	for i := range 20_000 {
		most := []int{6, longest}[i%10/9]
		a, b := randomWord(random, most), randomWord(random, most)
		if got, want := meter.Edits(a, b), plainEdits(a, b); got != want {
			t.Fatalf("%q to %q takes %d edits, want %d", a, b, got, want)
		}
	}
}

func shareKey(a, b string) bool {
	return slices.ContainsFunc(Keys(a), func(key string) bool { return slices.Contains(Keys(b), key) })
}

func TestKeysLoseNoSingleEdit(t *testing.T) {
	random, meter := rand.New(rand.NewPCG(2, 2)), &Meter{}
	for range 100_000 {
		a, b := randomWord(random, 6), randomWord(random, 6)
		want := a == b || plainEdits(a, b) == 1 && max(len(a), len(b)) >= shortestWithOneEdit
		if meter.Fuzzy(a, b) != want || want && !shareKey(a, b) {
			t.Fatalf("%q and %q should match: %v", a, b, want)
		}
	}
}

func TestFuzzy(t *testing.T) {
	for want, pairs := range map[bool][]string{
		true:  {"jon john", "jhon john", "bob robert", "kate catherine", "alexandria aleksandria", "сергей сергеи", "19710624 19710642"},
		false: {"tim tom", "anna emma", "flat12 flat13", "albert alfred", "19710624 19720625"},
	} {
		for _, pair := range pairs {
			a, b, _ := strings.Cut(pair, " ")
			if (&Meter{}).Fuzzy(a, b) != want || want && !shareKey(a, b) {
				t.Errorf("%s should match: %v", pair, want)
			}
		}
	}
}
