// Package similar measures how alike two normalized values are.
package similar

import "unicode/utf8"

// longest is how many characters of a value are compared.
const longest = 64

// Letters gives one byte per character, so that an edit costs the same in every script. Characters outside ASCII
// share 128 codes: the result can tell how close two values are, but not that they are equal.
func Letters(value string) string {
	if utf8.RuneCountInString(value) == len(value) {
		return value[:min(len(value), longest)]
	}
	letters := make([]byte, 0, longest)
	for _, r := range value {
		if r >= utf8.RuneSelf {
			r = utf8.RuneSelf + (r+r>>7)%utf8.RuneSelf
		}
		if letters = append(letters, byte(r)); len(letters) == longest {
			break
		}
	}
	return string(letters)
}

// Meter measures distances. Its zero value is ready; one goroutine may use it at a time.
type Meter struct {
	positions [256]uint64
}

// Edits counts the insertions, deletions, replacements and swaps of neighbours between two results of Letters.
// It is Hyyrö's bit-parallel form of the optimal string alignment distance.
func (m *Meter) Edits(a, b string) int {
	if a == "" {
		return len(b)
	}
	for i := range len(a) {
		m.positions[a[i]] |= 1 << i
	}
	var down, diagonal, previous uint64
	up, last, edits := ^uint64(0), uint64(1)<<(len(a)-1), len(a)
	for i := range len(b) {
		equal := m.positions[b[i]]
		swapped := (^diagonal & equal) << 1 & previous
		diagonal = (((equal & up) + up) ^ up) | equal | down | swapped
		grows, shrinks := down|^(diagonal|up), diagonal&up
		if grows&last != 0 {
			edits++
		} else if shrinks&last != 0 {
			edits--
		}
		grows = grows<<1 | 1
		up, down, previous = shrinks<<1|^(diagonal|grows), grows&diagonal, equal
	}
	for i := range len(a) {
		m.positions[a[i]] = 0
	}
	return edits
}
