package lake

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/storage"
)

// ErrRepeatedKey means that two of the rows from Write.Fill have one key or, very rarely, keys with one hash.
var ErrRepeatedKey = errors.New("two new rows have one key")

// fill writes a table's first rows as they come, and checks their keys on the way.
func (s *Staged) fill(ctx context.Context, w Write) error {
	if w.Base != nil && w.Base.Rows > 0 {
		return fmt.Errorf("%s has rows, so it cannot be filled", s.Name)
	}
	d := s.draft
	key := newIndexBuilder(catalog.Index{FieldIDs: keyIDs(d.next)}, columnsOf(d.next))
	seen := &hashCheck{files: d.lake.local, name: d.marker + ".hashes", runLength: int(d.lake.limits.fileRows / 4)}
	defer seen.close(ctx)
	return s.write(ctx, func(take func(column.Batch) error) error {
		err := w.Fill(func(batch column.Batch) error {
			if err := seen.add(ctx, key.hash(batch)); err != nil {
				return err
			}
			return take(batch)
		})
		if err != nil {
			return err
		}
		return seen.finish(ctx)
	}, w.Progress)
}

const (
	hashBuckets = 1 << 10
	hashBytes   = 8
)

// hashCheck finds a repeat among more hashes than memory holds. It spills them in runs that are grouped into buckets,
// and then checks one bucket of all the runs at a time.
type hashCheck struct {
	files     storage.FS
	name      string
	runLength int

	run     []uint64
	grouped []byte
	out     io.WriteCloser
	spilled int64
	starts  [][hashBuckets + 1]int64 // where each run's buckets are in the file
	slots   []uint64
}

func (c *hashCheck) add(ctx context.Context, hashes []uint64) error {
	if c.run = append(c.run, hashes...); len(c.run) < c.runLength {
		return nil
	}
	return c.spill(ctx)
}

// group checks the run by itself, so that most repeats end a load early. It gives where each bucket starts.
func (c *hashCheck) group() (starts [hashBuckets + 1]int64, err error) {
	for _, hash := range c.run {
		starts[hash%hashBuckets+1] += hashBytes
	}
	for i := range hashBuckets {
		starts[i+1] += starts[i]
	}
	c.grouped = slices.Grow(c.grouped[:0], len(c.run)*hashBytes)[:len(c.run)*hashBytes]
	next := starts
	for _, hash := range c.run {
		binary.LittleEndian.PutUint64(c.grouped[next[hash%hashBuckets]:], hash)
		next[hash%hashBuckets] += hashBytes
	}
	c.run = c.run[:0]
	for i := 0; i < hashBuckets && err == nil; i++ {
		err = c.checkBucket(c.grouped[starts[i]:starts[i+1]])
	}
	return starts, err
}

func (c *hashCheck) spill(ctx context.Context) error {
	starts, err := c.group()
	if err == nil && c.out == nil {
		c.out, err = c.files.Create(ctx, c.name)
	}
	if err != nil {
		return err
	}
	for i := range starts {
		starts[i] += c.spilled
	}
	c.starts, c.spilled = append(c.starts, starts), starts[hashBuckets]
	_, err = c.out.Write(c.grouped)
	return err
}

func (c *hashCheck) finish(ctx context.Context) error {
	if c.out == nil {
		_, err := c.group()
		return err
	}
	if err := c.spill(ctx); err != nil {
		return err
	}
	file, err := c.files.Open(ctx, c.name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	for i := range hashBuckets {
		bucket := c.grouped[:0]
		for run := range c.starts {
			held, size := len(bucket), int(c.starts[run][i+1]-c.starts[run][i])
			bucket = slices.Grow(bucket, size)[:held+size]
			if n, err := file.ReadAt(bucket[held:], c.starts[run][i]); n < size {
				return err
			}
		}
		if err := errors.Join(c.checkBucket(bucket), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// checkBucket puts the hashes in an open-addressed set. They share their low bits, so the lowest can mark a slot as taken.
func (c *hashCheck) checkBucket(hashes []byte) error {
	size := uint64(2) << bits.Len(uint(len(hashes)/hashBytes))
	c.slots = append(c.slots[:0], make([]uint64, size)...)
	for ; len(hashes) > 0; hashes = hashes[hashBytes:] {
		hash := binary.LittleEndian.Uint64(hashes) | 1
		slot := hash / hashBuckets & (size - 1)
		for ; c.slots[slot] != 0; slot = (slot + 1) & (size - 1) {
			if c.slots[slot] == hash {
				return ErrRepeatedKey
			}
		}
		c.slots[slot] = hash
	}
	return nil
}

func (c *hashCheck) close(ctx context.Context) {
	if c.out != nil { // Tidy removes what is left
		_ = c.out.Close()
		_ = c.files.Remove(context.WithoutCancel(ctx), c.name)
	}
}
