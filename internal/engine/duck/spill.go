package duck

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const spillLockSuffix = ".lock"

// spillFolder is one engine's own place under a shared folder. DuckDB gives its temporary files fixed names, so two
// engines in one folder would overwrite each other's.
type spillFolder struct {
	path string
	lock *flock.Flock
}

// claimSpill also removes what dead processes left. Where nothing can be written, there is no place, and work must
// fit in memory.
func claimSpill(shared string) spillFolder {
	if shared == "" || os.MkdirAll(shared, 0o700) != nil {
		return spillFolder{}
	}
	entries, _ := os.ReadDir(shared)
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), spillLockSuffix); ok {
			_ = tryClaim(filepath.Join(shared, name)).release() // the next engine tries again
		}
	}
	return tryClaim(filepath.Join(shared, rand.Text()))
}

func tryClaim(path string) spillFolder {
	lock := flock.New(path + spillLockSuffix)
	if locked, _ := lock.TryLock(); !locked {
		return spillFolder{}
	}
	return spillFolder{path, lock}
}

func (f spillFolder) release() error {
	if f.lock == nil {
		return nil
	}
	return errors.Join(os.RemoveAll(f.path), os.RemoveAll(f.lock.Path()), f.lock.Close())
}
