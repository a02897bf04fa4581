package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestLocalStaysInsideItsFolder(t *testing.T) {
	ctx, parent := t.Context(), t.TempDir()
	local, err := NewLocal(filepath.Join(parent, "root"))
	if err != nil {
		t.Fatal(err)
	}
	outside := filepath.Join(parent, "outside")
	if err := errors.Join(WriteBytes(ctx, local, "a/b/c", []byte("first")), os.Link(local.Location("a/b/c"), outside),
		WriteBytes(ctx, local, "a/b/c", []byte("2nd")), local.Sync(ctx, []string{"a/b/c"})); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"../outside", outside, "a/../../outside", ""} {
		if local.Remove(ctx, name) == nil || WriteBytes(ctx, local, name, nil) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
	if content, _ := os.ReadFile(outside); string(content) != "first" {
		t.Errorf("a hard link outside now holds %q", content)
	}
	if entries, err := local.List(ctx, "a"); err != nil || len(entries) != 1 || entries[0].Name != "a/b/c" {
		t.Errorf("listed %v, %v", entries, err)
	}
	if err := errors.Join(local.Remove(ctx, "a/b/c"), local.Remove(ctx, "a/b/c")); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(local.Location("")); err != nil || len(left) > 0 {
		t.Errorf("removing the last file left %v, %v", left, err)
	}
	if err := local.Sync(ctx, []string{"a/b/c"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("syncing a missing file gave %v", err)
	}
}
