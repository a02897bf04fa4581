package project

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Several files are saved as one by writing all their texts to savingFile first. Whoever loads the project waits for
// that to end, and finishes what a crash has left.
const (
	savingFile = "saving"
	savingLock = "saving.lock"
)

// SaveTogether is Save, except that no Load sees only some of the files, even after a crash. The project must have a lake.
func (d *Draft) SaveTogether() error {
	state := filepath.Join(d.base.Dir, StateDir)
	lock := flock.New(filepath.Join(state, savingLock), flock.SetPermissions(0o666))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	for file := range d.edited {
		if now, _, _ := readTextFile(d.base.Path(file)); now != d.found[file] {
			return fmt.Errorf("%s %w", file, ErrChanged)
		}
	}
	texts, _ := json.Marshal(d.edited) // plain data always encodes
	if err := writeAtomically(filepath.Join(state, savingFile), string(texts)); err != nil {
		return err
	}
	return finishSaving(d.base.Dir)
}

// finishSaving removes a file of definitions that is left with none. The caller has the lock.
func finishSaving(dir string) error {
	record := filepath.Join(dir, StateDir, savingFile)
	encoded, err := os.ReadFile(record)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var texts Texts
	if err == nil {
		err = json.Unmarshal(encoded, &texts)
	}
	for file, text := range texts {
		path := filepath.Join(dir, filepath.FromSlash(file))
		if _, saved, _ := readTextFile(path); text != "" || file == MainFile {
			err = errors.Join(err, saved.write(path, text))
		} else if removeErr := os.Remove(path); !errors.Is(removeErr, fs.ErrNotExist) {
			err = errors.Join(err, removeErr)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot finish saving the definitions in %s: %w", record, err)
	}
	return os.Remove(record)
}

// awaitSaving keeps SaveTogether from starting until release is called.
func awaitSaving(dir string) (release func(), err error) {
	lock := flock.New(filepath.Join(dir, StateDir, savingLock), flock.SetPermissions(0o666))
	if lock.RLock() != nil { // there is no lake, or nobody can write here
		return func() {}, nil //nolint:nilerr // so nobody is saving
	}
	if _, unfinished := os.Stat(filepath.Join(dir, StateDir, savingFile)); unfinished == nil {
		if err = errors.Join(lock.Unlock(), lock.Lock()); err == nil {
			err = finishSaving(dir)
		}
	}
	return func() { _ = lock.Close() }, err
}

// Write puts the files in a folder, which is made if need be.
func (t Texts) Write(dir string) (err error) {
	for file, text := range t {
		err = errors.Join(err, writeAtomically(filepath.Join(dir, filepath.FromSlash(file)), text))
	}
	return err
}
