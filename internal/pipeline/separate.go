package pipeline

import (
	"github.com/tarndata/tarn/internal/engine/duck"
)

// QueryEngine is an engine for reading that has memory of its own, so that no query can starve a run.
type QueryEngine struct{ engine *duck.Engine }

// NewQueryEngine starts one that spills to disk past that many bytes. Close it.
func (p *Pipeline) NewQueryEngine(memory int64) (QueryEngine, error) {
	e := QueryEngine{p.newEngine(memory)}
	return e, e.engine.Start()
}

// Close frees the engine, which nothing may be using.
func (e QueryEngine) Close() error { return e.engine.Close() }

// On is the same project and lake on another engine. Do not close the result.
func (p *Pipeline) On(engine QueryEngine) *Pipeline {
	next := *p
	next.engine = engine.engine
	return &next
}
