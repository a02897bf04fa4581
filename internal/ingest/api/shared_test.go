package api

import (
	"os"
	"testing"
)

func TestInboxesShareOnePosition(t *testing.T) {
	a, b := NewWriter(InboxOf(t.TempDir(), "clicks")), NewWriter(InboxOf(t.TempDir(), "clicks"))
	position := Position{}
	load := func(w *Writer, want string) {
		t.Helper()
		batch, got := read(t, w.Inbox, position)
		if position = batch.Next; got != want {
			t.Fatalf("read %q, want %q", got, want)
		}
	}
	for range 3 {
		appendAll(t, a, "a1")
		load(a, "a1")
		appendAll(t, a, "a2") // so its segment cannot be trimmed
		must(t, a.Trim(position))
		appendAll(t, b, "b1")
		load(b, "b1")
		must(t, b.Trim(position))
		load(a, "a2")
		must(t, a.Trim(position))
	}
	if left, _ := os.ReadDir(a.dir); len(position) != 2 || len(left) != 2 {
		t.Errorf("the position grew to %v, or the inbox to %v", position, left)
	}
}
