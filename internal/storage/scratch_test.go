package storage

import (
	"os"
	"path/filepath"
	"testing"
)

func TestScratchPlacesAreApartAndWhatTheDeadLeftIsCleared(t *testing.T) {
	shared := t.TempDir()
	live, dead := ClaimScratch(shared), ClaimScratch(shared)
	for _, folder := range []Scratch{live, dead} {
		if err := os.MkdirAll(filepath.Join(folder.Path, "rows"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := dead.lock.Close(); err != nil {
		t.Fatal(err)
	}
	next := ClaimScratch(shared)
	if _, err := os.Stat(live.Path); err != nil || next.Path == live.Path || next.Path == "" {
		t.Errorf("the live folder is %q (%v), and the next is %q", live.Path, err, next.Path)
	}
	if live.Release() != nil || next.Release() != nil {
		t.Error("a folder could not be released")
	}
	if left, _ := os.ReadDir(shared); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
