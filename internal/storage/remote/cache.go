package remote

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// The places in a cache's folder.
const (
	entriesFolder = "files"
	usageFile     = "usage" // its lock is the cache's
	epochFile     = "epoch"
)

// cache is a folder of entries that processes share. It evicts the least recently opened to stay within its bound,
// but never one that is open: those may take it past the bound until they are closed.
//
// The cache's lock is held only to make, open, rename or remove entries, never during a transfer.
type cache struct {
	folder string
	bound  int64

	mutex     sync.Mutex
	open      int
	overdrawn time.Time // when an eviction last left too much, or zero
}

func (c *cache) path(key string) string { return filepath.Join(c.folder, entriesFolder, key) }

func (c *cache) locked(work func() error) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if err := os.MkdirAll(c.path(""), 0o777); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(c.folder, usageFile), flock.SetPermissions(0o666))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return work()
}

// unknownSize asks acquire for an entry only if there is one.
const unknownSize = -1

// acquire opens an object's entry, and makes an empty one if need be. Release it.
func (c *cache) acquire(key string, size int64) (e *entry, err error) {
	err = c.locked(func() (err error) {
		if e, _ = openEntry(c.path(key), 0); e != nil {
			if e.readSize() && (size == unknownSize || size == e.size) {
				c.open++
				return os.Chtimes(e.sums.Name(), time.Time{}, time.Now())
			}
			e.close()
		}
		if e = nil; size == unknownSize {
			return nil
		}
		if e, err = c.create(key); err != nil {
			return err
		}
		return e.setSize(size)
	})
	if err != nil && e != nil {
		c.release(e)
		return nil, err
	}
	return e, err
}

func (c *cache) create(key string) (*entry, error) {
	if err := c.unlink(key); err != nil {
		return nil, err
	}
	e, err := openEntry(c.path(key), os.O_CREATE|os.O_EXCL)
	if err == nil {
		c.open++
	}
	return e, err
}

// draft makes an entry that nobody finds until it is named.
func (c *cache) draft() (e *entry, key string, err error) {
	key = "new-" + rand.Text()
	err = c.locked(func() (err error) {
		e, err = c.create(key)
		return err
	})
	return e, key, err
}

func (c *cache) rename(from, to string) error {
	return c.locked(func() error {
		return errors.Join(os.Rename(c.path(from), c.path(to)), os.Rename(c.path(from)+sumsSuffix, c.path(to)+sumsSuffix))
	})
}

// release closes an entry, and evicts what had to stay while it was open.
func (c *cache) release(e *entry) {
	e.close()
	c.mutex.Lock()
	c.open--
	due := !c.overdrawn.IsZero() && c.worthEvicting()
	c.mutex.Unlock()
	if due {
		_ = c.reserve(0) // the next download tries again, and reports
	}
}

// worthEvicting spaces the searches of a cache that open entries keep too full.
func (c *cache) worthEvicting() bool { return c.open == 0 || time.Since(c.overdrawn) > time.Second }

func (c *cache) forget(key string) error { return c.locked(func() error { return c.unlink(key) }) }

func (c *cache) unlink(key string) error {
	for _, path := range []string{c.path(key), c.path(key) + sumsSuffix} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// reserve makes room for more bytes. The usage file only ever overstates what is stored, so the folder is measured
// only when it may be full.
func (c *cache) reserve(bytes int64) error {
	return c.locked(func() error {
		file, err := os.OpenFile(filepath.Join(c.folder, usageFile), os.O_RDWR, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		var usage int64
		unknown := binary.Read(file, binary.LittleEndian, &usage) != nil || usage < 0
		if unknown || usage+bytes > c.bound && c.worthEvicting() {
			if usage, err = c.evict(c.bound - c.bound/10 - bytes); err != nil {
				return err
			}
		}
		if usage += bytes; usage <= c.bound {
			c.overdrawn = time.Time{}
		} else if c.worthEvicting() {
			c.overdrawn = time.Now()
		}
		_, err = file.WriteAt(binary.LittleEndian.AppendUint64(nil, uint64(usage)), 0)
		return err
	})
}

type storedEntry struct {
	key   string
	bytes int64
	used  time.Time
}

// evict removes closed entries, oldest first, until less than the target is left, and says how much that is.
func (c *cache) evict(target int64) (usage int64, err error) {
	files, err := os.ReadDir(c.path(""))
	var stored []storedEntry
	for _, file := range files { // by name, so an entry's two files are neighbours
		info, err := file.Info()
		if err != nil {
			return 0, err
		}
		if key := strings.TrimSuffix(file.Name(), sumsSuffix); len(stored) == 0 || stored[len(stored)-1].key != key {
			stored = append(stored, storedEntry{key: key})
		}
		last := &stored[len(stored)-1]
		if last.bytes, usage = last.bytes+diskBytes(info), usage+diskBytes(info); info.ModTime().After(last.used) {
			last.used = info.ModTime()
		}
	}
	slices.SortFunc(stored, func(a, b storedEntry) int { return a.used.Compare(b.used) })
	for _, e := range stored {
		if usage < target || err != nil {
			break
		}
		if !c.isOpen(e.key) {
			usage, err = usage-e.bytes, c.unlink(e.key)
		}
	}
	return usage, err
}

func (c *cache) isOpen(key string) bool {
	lock := flock.New(c.path(key), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryLock()
	return !free && err == nil
}

// startEpoch evicts every closed entry, unless the cache is in that epoch already.
func (c *cache) startEpoch(epoch string) error {
	path := filepath.Join(c.folder, epochFile)
	if present, _ := os.ReadFile(path); string(present) == epoch {
		return nil
	}
	return c.locked(func() error {
		if _, err := c.evict(0); err != nil {
			return err
		}
		return os.WriteFile(path, []byte(epoch), 0o666)
	})
}
