package storage

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const scratchLockSuffix = ".lock"

// Scratch is one user's own place under a shared local folder. The folder at Path is the user's to make.
type Scratch struct {
	Path string // empty where nothing can be written
	lock *flock.Flock
}

// ClaimScratch also removes what dead processes left. Release the result.
func ClaimScratch(shared string) Scratch {
	if shared == "" || os.MkdirAll(shared, 0o700) != nil {
		return Scratch{}
	}
	entries, _ := os.ReadDir(shared)
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), scratchLockSuffix); ok {
			_ = tryClaim(filepath.Join(shared, name)).Release() // the next claim tries again
		}
	}
	return tryClaim(filepath.Join(shared, rand.Text()))
}

func tryClaim(path string) Scratch {
	lock := flock.New(path + scratchLockSuffix)
	if locked, _ := lock.TryLock(); !locked {
		return Scratch{}
	}
	return Scratch{path, lock}
}

// Release removes the place and all that it holds.
func (s Scratch) Release() error {
	if s.lock == nil {
		return nil
	}
	return errors.Join(os.RemoveAll(s.Path), os.RemoveAll(s.lock.Path()), s.lock.Close())
}
