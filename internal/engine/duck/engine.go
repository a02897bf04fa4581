// Package duck prints plans as DuckDB's SQL and runs them. No other package prints a plan in that dialect.
//
// It talks to DuckDB's C API and not to database/sql, whose driver holds each whole result in memory.
package duck

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/change"
	_ "github.com/tarndata/tarn/internal/engine/cxx" // for the linker
	"github.com/tarndata/tarn/internal/storage"
)

// Options bound what the engine uses.
type Options struct {
	SpillDir    string // where work that exceeds MemoryLimit goes; engines may share it
	MemoryLimit int64  // bytes; 0 is DefaultMemoryLimit
	Small       change.Limit
	// InChild runs DuckDB in a child process, which is killed when MemoryLimit or a context fails to stop a statement.
	// The program must call ServeIfChild.
	InChild bool
	// ChildEnded, if set, hears why a child ended before the engine was closed.
	ChildEnded func(reason error)
}

// DefaultMemoryLimit is the engine's share of memory unless the user sets one.
const DefaultMemoryLimit = 2 << 30

// threadsWithin gives each thread the memory that DuckDB needs to join and group, and to spill, without running out.
func threadsWithin(memory int64) int {
	const perThread = 125_000_000
	return max(1, min(runtime.GOMAXPROCS(0), int(memory/perThread)))
}

// Engine is a DuckDB that stores nothing and never uses the network.
type Engine struct {
	options Options
	spill   storage.Scratch
	db      bindings.Database
	// Start opens the database, once. The first statement does so too, and a run that only moves rows has none.
	Start func() error

	mutex       sync.Mutex
	closed      bool
	child       *process        // the latest, in place of db
	registered  map[string]bool // Go functions, by SQL name
	idle        []*connection
	connections sync.Map // all of them, by id
	statements  atomic.Int64
	loaded      atomic.Int64 // numbers the tables that loaders make
}

var errEngineClosed = errors.New("connect to DuckDB: the engine is closed")

// New gives an engine that has not started. Close it.
func New(options Options) *Engine {
	options.MemoryLimit = cmp.Or(options.MemoryLimit, DefaultMemoryLimit)
	e := &Engine{options: options, registered: map[string]bool{}}
	e.Start = sync.OnceValue(e.open)
	return e
}

func (e *Engine) open() error {
	if e.options.InChild {
		_, err := e.runningChild()
		return err
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.closed {
		return errEngineClosed
	}
	// DuckDB gives its temporary files fixed names, so engines cannot share a folder. With none, work must fit in memory.
	e.spill = storage.ClaimScratch(e.options.SpillDir)
	var config bindings.Config
	if bindings.CreateConfig(&config) == bindings.StateError {
		return errors.New("start DuckDB: out of memory")
	}
	defer bindings.DestroyConfig(&config)
	for name, value := range map[string]string{
		"autoinstall_known_extensions": "false",
		"autoload_known_extensions":    "false",
		"enable_external_file_cache":   "false", // local files are in the system's cache already
		"memory_limit":                 fmt.Sprintf("%dB", e.options.MemoryLimit),
		"threads":                      strconv.Itoa(threadsWithin(e.options.MemoryLimit)),
		"temp_directory":               e.spill.Path,
		"preserve_insertion_order":     "false",
		"disabled_optimizers":          "outer_join_simplification", // it loses the columns of a left join that it makes an anti join
		"error_on_division_by_zero":    "false",
		"max_expression_depth":         "100000",
	} {
		if bindings.SetConfig(config, name, value) == bindings.StateError {
			return fmt.Errorf("start DuckDB: cannot set %s to %q", name, value)
		}
	}
	var message string
	if bindings.OpenExt(":memory:", &e.db, config, &message) == bindings.StateError {
		return fmt.Errorf("start DuckDB: %s", message)
	}
	return nil
}

// Close frees the engine. Close its sessions first.
func (e *Engine) Close() error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, c := range e.idle {
		e.disconnect(c)
	}
	e.idle, e.closed = nil, true
	if e.child != nil {
		return e.child.stop(errEngineClosed)
	}
	bindings.Close(&e.db)
	return e.spill.Release()
}

// Abandon is Close for a process that is about to end, which frees the engine sooner than DuckDB does.
func (e *Engine) Abandon() error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.closed = true
	return e.spill.Release()
}

// Session starts a session. Close it.
func (e *Engine) Session() *Session {
	return &Session{engine: e, child: sync.OnceValues(e.runningChild)}
}

// Statements counts those that the engine has run.
func (e *Engine) Statements() int64 { return e.statements.Load() }
