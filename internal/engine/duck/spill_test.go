package duck

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEnginesSpillApartAndClearWhatTheDeadLeft(t *testing.T) {
	shared := t.TempDir()
	live, dead := claimSpill(shared), claimSpill(shared)
	for _, folder := range []spillFolder{live, dead} {
		if err := os.MkdirAll(filepath.Join(folder.path, "rows"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := dead.lock.Close(); err != nil {
		t.Fatal(err)
	}
	next := claimSpill(shared)
	if _, err := os.Stat(live.path); err != nil || next.path == live.path || next.path == "" {
		t.Errorf("the live folder is %q (%v), and the next is %q", live.path, err, next.path)
	}
	if live.release() != nil || next.release() != nil {
		t.Error("a folder could not be released")
	}
	if left, _ := os.ReadDir(shared); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
