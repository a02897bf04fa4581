package pipeline

import (
	"github.com/tarndata/tarn/internal/engine/duck"
)

// QueryEngine is an engine for reading in a process of its own, so that no query can starve a run or end a server.
type QueryEngine struct{ engine *duck.Engine }

// ServeIfQueryEngine does not return in a process that was started as one. A program that starts any calls it first.
func ServeIfQueryEngine() { duck.ServeIfChild() }

// NewQueryEngine gives one that starts when it is first needed, and spills to disk past that many bytes. Close it.
// ended hears why its process had to be replaced.
func (p *Pipeline) NewQueryEngine(memory int64, ended func(reason error)) QueryEngine {
	options := p.engineOptions(memory)
	options.InChild, options.ChildEnded = true, ended
	return QueryEngine{duck.New(options)}
}

// Close frees the engine, which nothing may be using.
func (e QueryEngine) Close() error { return e.engine.Close() }

// On is the same project and lake on another engine. Do not close the result.
func (p *Pipeline) On(engine QueryEngine) *Pipeline {
	next := *p
	next.engine = engine.engine
	return &next
}
