// Package storagetest checks any storage.FS, and breaks one on purpose for tests of what is built on it.
package storagetest

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"syscall"

	"github.com/tarndata/tarn/internal/storage"
)

// ErrInjected is the cause of every failure made here. It reads as a full disk.
var ErrInjected error = syscall.ENOSPC

// Faulty wraps an FS. It counts calls, fails the chosen ones, and knows which files a power cut would lose.
// A file's first write or read counts as a call, and so does closing a written file.
//
//	for n := 1; ; n++ {
//		files := storagetest.NewFaulty(local)
//		files.FailFrom(n)
//		err := work(files)
//		files.PowerCut(ctx)
//		checkOldOrNew(local, err)
//		if !files.Tripped() { break }
//	}
type Faulty struct {
	storage.FS
	mutex       sync.Mutex
	calls       int
	first, last int // the calls that fail
	tripped     bool
	unsynced    map[string]bool
}

// NewFaulty starts with no faults.
func NewFaulty(files storage.FS) *Faulty { return &Faulty{FS: files, unsynced: map[string]bool{}} }

// FailAt fails only the nth call from now, counted from 1.
func (f *Faulty) FailAt(n int) { f.arm(n, n) }

// FailFrom fails the nth call from now and all later ones, as if the process had died there.
func (f *Faulty) FailFrom(n int) { f.arm(n, int(^uint(0)>>1)) }

// Heal ends the faults.
func (f *Faulty) Heal() { f.arm(0, 0) }

func (f *Faulty) arm(first, last int) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.calls, f.first, f.last, f.tripped = 0, first, last, false
}

// Tripped reports whether a call has failed since the faults were set.
func (f *Faulty) Tripped() bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.tripped
}

// Calls counts the calls since the faults were set.
func (f *Faulty) Calls() int {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.calls
}

// PowerCut drops what was never synced: of those files, in turn, one vanishes and one keeps its first half.
func (f *Faulty) PowerCut(ctx context.Context) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for i, name := range slices.Sorted(maps.Keys(f.unsynced)) {
		lose := f.FS.Remove
		if i%2 == 1 {
			lose = f.halve
		}
		if err := lose(ctx, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	clear(f.unsynced)
	return nil
}

func (f *Faulty) halve(ctx context.Context, name string) error {
	file, err := f.FS.Open(ctx, name)
	if err != nil {
		return err
	}
	half, err := io.ReadAll(io.NewSectionReader(file, 0, file.Size()/2))
	return errors.Join(err, file.Close(), storage.WriteBytes(ctx, f.FS, name, half))
}

func (f *Faulty) call(operation, name string) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.calls++; f.calls < f.first || f.calls > f.last {
		return nil
	}
	f.tripped = true
	return &fs.PathError{Op: operation, Path: f.Location(name), Err: ErrInjected}
}

// Create implements storage.FS.
func (f *Faulty) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	if err := f.call("create", name); err != nil {
		return nil, err
	}
	out, err := f.FS.Create(ctx, name)
	if err != nil {
		return nil, err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.unsynced[name] = true
	return &faultyWriter{out, sync.OnceValue(func() error { return f.call("write", name) }), func() error { return f.call("close", name) }}, nil
}

type faultyWriter struct {
	out              io.WriteCloser
	writing, closing func() error
}

func (w *faultyWriter) Write(content []byte) (int, error) {
	if err := w.writing(); err != nil {
		n, _ := w.out.Write(content[:len(content)/2])
		return n, err
	}
	return w.out.Write(content)
}

func (w *faultyWriter) Close() error { return errors.Join(w.out.Close(), w.closing()) }

// Sync implements storage.FS.
func (f *Faulty) Sync(ctx context.Context, names []string) error {
	if err := f.call("sync", "."); err != nil {
		return err
	}
	if err := f.FS.Sync(ctx, names); err != nil {
		return err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, name := range names {
		delete(f.unsynced, name)
	}
	return nil
}

// Open implements storage.FS.
func (f *Faulty) Open(ctx context.Context, name string) (storage.File, error) {
	if err := f.call("open", name); err != nil {
		return nil, err
	}
	file, err := f.FS.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return faultyFile{file, sync.OnceValue(func() error { return f.call("read", name) })}, nil
}

type faultyFile struct {
	storage.File
	reading func() error
}

func (f faultyFile) ReadAt(into []byte, offset int64) (int, error) {
	if err := f.reading(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(into, offset)
}

// Remove implements storage.FS.
func (f *Faulty) Remove(ctx context.Context, name string) error {
	if err := f.call("remove", name); err != nil {
		return err
	}
	return f.FS.Remove(ctx, name)
}

// List implements storage.FS.
func (f *Faulty) List(ctx context.Context, folder string) ([]storage.Entry, error) {
	if err := f.call("list", folder); err != nil {
		return nil, err
	}
	return f.FS.List(ctx, folder)
}
