package schema

import (
	"fmt"
	"strings"
)

// DidYouMean is ` (did you mean "x"?)` for the candidate nearest a mistyped word, or nothing if none is near.
func DidYouMean(word string, candidates []string) string {
	const longestWorthComparing = 200
	typed := []rune(strings.ToLower(word))
	if len(typed) > longestWorthComparing {
		return ""
	}
	best, limit := "", max(1, (len(typed)+1)/3)+1
	for _, candidate := range candidates {
		if distance := editDistance(typed, []rune(strings.ToLower(candidate))); distance < limit {
			best, limit = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}

// editDistance counts a swap of neighbours as one edit.
func editDistance(a, b []rune) int {
	older, previous, current := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		current[0] = i
		for j := 1; j <= len(b); j++ {
			replace := previous[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			current[j] = min(replace, previous[j]+1, current[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				current[j] = min(current[j], older[j-2]+1)
			}
		}
		older, previous, current = previous, current, older
	}
	return previous[len(b)]
}
