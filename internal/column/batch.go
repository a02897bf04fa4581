package column

import (
	"slices"

	"github.com/tarndata/tarn/internal/schema"
)

// A batch is full at either of these.
const (
	batchRows  = 32 << 10
	batchBytes = 8 << 20
)

// Batch is some rows, as one or more vectors of equal length.
type Batch []Vector

// NewBatch has no rows.
func NewBatch(types []schema.Type) Batch {
	batch := make(Batch, len(types))
	for i, t := range types {
		batch[i].Type = t
	}
	return batch
}

// Rows counts the rows.
func (b Batch) Rows() int { return len(b[0].Present) }

// Size is the bytes in the cells.
func (b Batch) Size() (bytes int) {
	for i := range b {
		bytes += len(b[i].Plain)
	}
	return bytes
}

// Append adds the rows of a batch that starts with the same types.
func (b Batch) Append(more Batch) {
	for i := range b {
		b[i].Present, b[i].Plain = append(b[i].Present, more[i].Present...), append(b[i].Plain, more[i].Plain...)
	}
}

// Truncate keeps the first rows of each vector.
func (b Batch) Truncate(rows int) {
	for i := range b {
		b[i], _ = b[i].cut(rows)
	}
}

// Reset empties the batch and keeps its memory.
func (b Batch) Reset() {
	for i := range b {
		b[i].Present, b[i].Plain = b[i].Present[:0], b[i].Plain[:0]
	}
}

// Keep drops the rows that are not marked.
func (b Batch) Keep(marked []bool) {
	if !slices.Contains(marked, false) {
		return
	}
	for i := range b {
		b[i].keep(marked)
	}
}

// Cut splits the batch after at most that many rows. The parts share its memory.
func (b Batch) Cut(rows int) (head, tail Batch) {
	head, tail = make(Batch, len(b)), make(Batch, len(b))
	for i := range b {
		if rows >= b.Rows() {
			head[i], tail[i].Type = b[i], b[i].Type
		} else {
			head[i], tail[i] = b[i].cut(rows)
		}
	}
	return head, tail
}

// Relay lets one batch be filled while another core takes the one before.
type Relay struct {
	// Batch is the one to fill. Its vectors stay in place, and are emptied when they are passed on.
	Batch Batch
	taken Batch
	take  func(Batch) error
	done  chan error // nil unless take is running
}

// NewRelay passes batches to take, one at a time. It may change a batch, and must not keep it. Finish must follow.
func NewRelay(types []schema.Type, take func(Batch) error) *Relay {
	return &Relay{Batch: NewBatch(types), taken: NewBatch(types), take: take}
}

// PassIfFull gives any error from taking an earlier batch.
func (r *Relay) PassIfFull() error {
	if r.Batch.Rows() < batchRows && r.Batch.Size() < batchBytes {
		return nil
	}
	if err := r.wait(); err != nil {
		return err
	}
	r.taken.Reset()
	for i := range r.Batch {
		r.Batch[i], r.taken[i] = r.taken[i], r.Batch[i]
	}
	done := make(chan error, 1)
	r.done = done
	go func() { done <- r.take(r.taken) }()
	return nil
}

func (r *Relay) wait() (err error) {
	if r.done != nil {
		err, r.done = <-r.done, nil
	}
	return err
}

// Finish passes on the last rows, unless filling failed, and gives the first error.
func (r *Relay) Finish(failure error) error {
	if err := r.wait(); failure == nil {
		failure = err
	}
	if failure != nil || r.Batch.Rows() == 0 {
		return failure
	}
	return r.take(r.Batch)
}
