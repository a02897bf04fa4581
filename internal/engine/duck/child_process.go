package duck

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/engine/child"
	"github.com/tarndata/tarn/internal/storage"
)

// childName is the name under which this program is only an engine.
const childName = "tarn-queries"

// process is a child that runs one DuckDB for all of an engine's sessions, each over a stream of its own.
type process struct {
	child   *child.Process
	streams *yamux.Session
	spill   storage.Scratch
	// mostMemory leaves room for what DuckDB does not count, such as the texts inside an expression or a window.
	mostMemory int64
	ended      func(reason error)

	stopping sync.Once
	stopped  atomic.Bool
	reason   error // for which it stopped
}

// streamConfig has no time limits, since contexts have them.
func streamConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput, config.MaxStreamWindowSize = io.Discard, pieceBytes
	config.EnableKeepAlive, config.StreamOpenTimeout, config.ConnectionWriteTimeout = false, 0, 24*time.Hour
	return config
}

// runningChild starts one if the last has ended.
func (e *Engine) runningChild() (*process, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.closed {
		return nil, errEngineClosed
	}
	if e.child != nil {
		if !e.child.stopped.Load() && !e.child.streams.IsClosed() {
			return e.child, nil
		}
		_ = e.child.stop(nil) // the next claim removes what it spilled
	}
	started, err := startProcess(e.options)
	if err != nil {
		return nil, fmt.Errorf("start the process for queries: %w", err)
	}
	e.child = started
	return started, nil
}

func startProcess(options Options) (*process, error) {
	const slack = 256 << 20
	started, err := child.Start(childName)
	if err != nil {
		return nil, err
	}
	p := &process{child: started, spill: storage.ClaimScratch(options.SpillDir), mostMemory: 2*options.MemoryLimit + slack, ended: options.ChildEnded}
	p.streams, _ = yamux.Client(started, streamConfig()) // only a bad config fails
	first, err := p.streams.Open()
	if err == nil {
		options.SpillDir, options.InChild = p.spill.Path, false
		err = gob.NewEncoder(first).Encode(options)
	}
	if err != nil {
		return nil, p.failure()
	}
	return p, nil
}

// stop ends every session, for a reason that the first call gives, and removes what they spilled.
func (p *process) stop(reason error) (err error) {
	p.stopping.Do(func() {
		p.stopped.Store(true)
		state := p.child.Stop()
		_ = p.streams.Close()
		p.reason = reason
		if reason == nil {
			p.reason = fmt.Errorf("the process for queries ended (%s); send the query again, or a simpler one", state)
		}
		if p.ended != nil && !errors.Is(reason, errEngineClosed) {
			p.ended(p.reason)
		}
		err = p.spill.Release()
	})
	return err
}

// failure says why a stream broke.
func (p *process) failure() error {
	_ = p.stop(nil)
	return p.reason
}

// watch stops a process that passes its memory before the context ends.
func (p *process) watch(ctx context.Context) {
	looks := time.NewTicker(10 * time.Millisecond)
	defer looks.Stop()
	for memory := int64(0); memory <= p.mostMemory; memory = p.child.Memory() {
		select {
		case <-ctx.Done():
			return
		case <-looks.C:
		}
	}
	_ = p.stop(fmt.Errorf("%w: the queries under way passed %d MiB, and all were stopped; "+
		"if this one makes long texts or lists, shorten them or raise --query-memory, and otherwise send it again", engine.ErrOutOfMemory, p.mostMemory>>20))
}
