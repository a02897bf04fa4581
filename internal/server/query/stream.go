package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
)

const (
	blocksInMemory = 4
	// crowdedPatience is how long a client may leave its query waiting while no turn is free.
	crowdedPatience = 2 * time.Second
	lookEvery       = 50 * time.Millisecond
)

// ErrStopped matches the error of a stream that a limit, or an erasure, has ended.
var ErrStopped = errors.New("the query was stopped")

// Stream is a result of any size that is read while it is computed.
//
// The query runs ahead of its client by up to the size limit, on disk, so most queries free their turn whatever the client
// does. Past that it waits. That wait counts against the time limit only while no turn is free.
type Stream struct {
	service  *Service
	ctx      context.Context // its cause is the stream's error
	end      context.CancelCauseFunc
	done     chan struct{} // closed when the query has returned
	started  time.Time
	purges   int64
	expiry   *time.Timer
	lastRead atomic.Int64 // in Unix nanoseconds
	onDisk   atomic.Int64 // the size of the ring's file

	// Each has room for one signal.
	written, taken chan struct{}

	mutex    sync.Mutex
	blocks   []block
	complete bool
	ring     ring
}

// block is in the ring unless it has content.
type block struct {
	content []byte
	size    int
}

// Producer reads through a pipeline, and gives up each block of bytes that it sends.
type Producer func(ctx context.Context, p *pipeline.Pipeline, send func([]byte) error) error

// Stream starts a query in its turn. Close the result.
func (s *Service) Stream(ctx context.Context, produce Producer) *Stream {
	st := &Stream{service: s, done: make(chan struct{}), written: make(chan struct{}, 1), taken: make(chan struct{}, 1), ring: ring{size: s.Size}}
	st.ctx, st.end = context.WithCancelCause(ctx)
	purges, err := s.current().Purges(ctx)
	st.started, st.purges = time.Now(), purges
	if err != nil {
		st.end(err)
	}
	st.lastRead.Store(time.Now().UnixNano())
	st.expiry = time.AfterFunc(max(KeptFor, s.Time), func() { st.stop("its rows were left unread for too long; run it again") })
	s.kept.Lock()
	s.kept.streams = append(s.kept.streams, st)
	s.kept.Unlock()
	s.thinStreams()
	go func() {
		defer close(st.done)
		if err := s.Run(st.ctx, func(ctx context.Context, p *pipeline.Pipeline) error { return st.run(ctx, p, produce) }); err != nil {
			st.end(err)
		}
		st.mutex.Lock()
		defer st.mutex.Unlock()
		st.complete = true
		signal(st.written)
	}()
	return st
}

// run takes over the turn's deadline, so that it can be put off.
func (st *Stream) run(turn context.Context, p *pipeline.Pipeline, produce Producer) (err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = &Panic{panicked, debug.Stack()}
		}
		if err != nil {
			st.end(err)
		}
	}()
	ctx, cancel := context.WithCancel(context.WithoutCancel(turn))
	defer cancel()
	defer context.AfterFunc(st.ctx, cancel)()
	deadline, _ := turn.Deadline()
	limit := time.AfterFunc(time.Until(deadline), st.stopAtTimeLimit)
	defer limit.Stop()
	return produce(ctx, p, func(content []byte) error {
		for began := time.Now(); ; {
			if added, err := st.add(content); added || err != nil {
				return err
			}
			limit.Stop()
			deadline = deadline.Add(st.waitForClient(began))
			if time.Now().After(deadline) {
				st.stopAtTimeLimit()
			}
			limit.Reset(time.Until(deadline))
		}
	})
}

// Panic is a query's, caught so that it ends only that query.
type Panic struct {
	Value any
	Stack []byte
}

func (p *Panic) Error() string { return "internal error; the server's log has the details" }

func (st *Stream) stopAtTimeLimit() {
	st.stop(fmt.Sprintf("it passed the time limit of %s; narrow it, use `tarn query`, or raise --query-time", st.service.Time))
}

// waitForClient waits a moment for room, and says how much of that time is not the query's.
func (st *Stream) waitForClient(began time.Time) (excused time.Duration) {
	started := time.Now()
	select {
	case <-st.taken:
	case <-st.ctx.Done():
	case <-time.After(lookEvery):
	}
	crowded := len(st.service.queries) == cap(st.service.queries)
	idle := min(time.Since(began), time.Since(time.Unix(0, st.lastRead.Load())))
	if idle > st.service.Time || crowded && idle > crowdedPatience {
		st.stop(fmt.Sprintf("its client stopped reading with over %d bytes to go; read the rows as they come, add a LIMIT, or raise --query-size", st.service.Size))
	}
	if crowded {
		return 0
	}
	return time.Since(started)
}

// add queues a block if there is room.
func (st *Stream) add(content []byte) (added bool, err error) {
	st.mutex.Lock()
	next, before := block{size: len(content)}, st.ring.reached
	switch {
	case st.ctx.Err() != nil:
		err = context.Cause(st.ctx)
	case len(st.blocks) < blocksInMemory:
		next.content, added = content, true
	case st.ring.fits(len(content)):
		err = st.ring.write(content)
		added = err == nil
	}
	if added {
		st.blocks = append(st.blocks, next)
		signal(st.written)
	}
	grew := st.ring.reached > before
	st.onDisk.Store(st.ring.reached)
	st.mutex.Unlock()
	if grew {
		st.service.thinStreams()
	}
	return added, err
}

// Next waits for a block. After the last it gives io.EOF. A failure overtakes the blocks before it.
func (st *Stream) Next(ctx context.Context) ([]byte, error) {
	for {
		if err := cmp.Or(context.Cause(ctx), context.Cause(st.ctx)); err != nil {
			return nil, err
		}
		if content, found, err := st.take(); found || err != nil {
			return content, err
		}
		select {
		case <-st.written:
		case <-st.ctx.Done():
		case <-ctx.Done():
		}
	}
}

func (st *Stream) take() (content []byte, found bool, err error) {
	st.mutex.Lock()
	defer st.mutex.Unlock()
	st.lastRead.Store(time.Now().UnixNano())
	st.expiry.Reset(max(KeptFor, st.service.Time))
	if err := context.Cause(st.ctx); err != nil || len(st.blocks) == 0 {
		if err == nil && st.complete {
			err = io.EOF
		}
		return nil, false, err
	}
	next := st.blocks[0]
	st.blocks[0], st.blocks = block{}, st.blocks[1:]
	if len(next.content) < next.size {
		next.content, err = st.ring.read(next.size)
	}
	signal(st.taken)
	return next.content, true, err
}

// stop ends the query and frees its rows.
func (st *Stream) stop(reason string) {
	st.end(fmt.Errorf("%w: %s", ErrStopped, reason))
	st.service.kept.Lock()
	st.service.kept.streams = slices.DeleteFunc(st.service.kept.streams, func(other *Stream) bool { return other == st })
	st.service.kept.Unlock()
	st.mutex.Lock()
	defer st.mutex.Unlock()
	st.blocks = nil
	st.ring.close()
}

// Close returns when the query has.
func (st *Stream) Close() {
	st.stop("its result was closed")
	st.expiry.Stop()
	<-st.done
}

// thinStreams ends the stream that was least recently read, while there are too many or they fill too much disk.
func (s *Service) thinStreams() {
	for {
		s.kept.Lock()
		open := slices.Clone(s.kept.streams)
		s.kept.Unlock()
		var total int64
		for _, st := range open {
			total += st.onDisk.Load()
		}
		if len(open) <= mostKept {
			if total <= sizesKept*min(s.Size, total) {
				return
			}
			open = slices.DeleteFunc(open, func(st *Stream) bool { return st.onDisk.Load() == 0 })
		}
		slices.MinFunc(open, func(a, b *Stream) int { return cmp.Compare(a.lastRead.Load(), b.lastRead.Load()) }).
			stop("its unread rows made way for newer results; run it again, and read them sooner")
	}
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
