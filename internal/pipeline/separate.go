package pipeline

import (
	"github.com/tarndata/tarn/internal/engine/duck"
	"github.com/tarndata/tarn/internal/lake"
)

// QueryEngine is an engine for reading that has memory of its own, so that no query can starve a run.
type QueryEngine struct{ *lazyEngine }

// NewQueryEngine starts one that spills to disk past that many bytes. Close it.
func (p *Pipeline) NewQueryEngine(memory int64) (QueryEngine, error) {
	e := QueryEngine{new(lazyEngine)}
	e.engineOnce.Do(func() {
		e.engine, e.engineErr = duck.Open(duck.Options{SpillDir: lake.SpillDir(p.root), MemoryLimit: memory})
	})
	return e, e.engineErr
}

// Close frees the engine, which nothing may be using.
func (e QueryEngine) Close() error { return e.engine.Close() }

// On is the same project and lake on another engine. Do not close the result.
func (p *Pipeline) On(engine QueryEngine) *Pipeline {
	next := *p
	next.lazyEngine = engine.lazyEngine
	return &next
}
