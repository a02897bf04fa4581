package erase

import "testing"

func TestWordsOccurWhereNothingRunsOn(t *testing.T) {
	w := newWords([]string{"Ana", "ana@example.com", " Bo Ek!", "o-12", "o-123-4"})
	for text, want := range map[string]bool{
		"ANA": true, "for ana.": true, "banana": false, "anas": false, "bo": false, "bo bo ek": true, "bo eke": false,
		"o-123": false, "x o-12": true, "o-123-4-5": true, "o-": false, "": false, "--": false,
	} {
		if got := w.occurIn(text); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}
