package api

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Absorb takes over the requests and jobs of another inbox, and removes that one. Segments keep their names, so a
// Position holds for them as before. After a crash, calling it again moves the rest.
func (i Inbox) Absorb(other Inbox) error {
	return other.locked(func() error {
		if err := makeFolder(i.path(jobsFolder)); err != nil {
			return err
		}
		return i.locked(func() error {
			if err := moveEntries(other.path(jobsFolder), i.path(jobsFolder)); err != nil {
				return err
			}
			if err := moveEntries(other.dir, i.dir); err != nil {
				return err
			}
			return os.RemoveAll(other.dir)
		})
	})
}

func moveEntries(from, to string) error {
	entries, err := os.ReadDir(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if name := entry.Name(); err == nil && name != "lock" && name != jobsFolder {
			err = os.Rename(filepath.Join(from, name), filepath.Join(to, name))
		}
	}
	return errors.Join(err, syncFolder(to))
}
