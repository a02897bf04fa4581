// Package duck prints plans as DuckDB's SQL and runs them. No other package knows that dialect.
//
// It talks to DuckDB's C API and not to database/sql, whose driver holds each whole result in memory.
package duck

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/storage"
)

// Options bound what the engine uses.
type Options struct {
	SpillDir    string // where work that exceeds MemoryLimit goes; engines may share it
	MemoryLimit int64  // bytes; 0 is DefaultMemoryLimit
}

// DefaultMemoryLimit is the engine's share of memory unless the user sets one.
const DefaultMemoryLimit = 2 << 30

// threadsWithin gives each thread the memory that DuckDB needs to join and group, and to spill, without running out.
func threadsWithin(memory int64) int {
	const perThread = 125_000_000
	return max(1, min(runtime.GOMAXPROCS(0), int(memory/perThread)))
}

// Engine is an in-process DuckDB that stores nothing.
type Engine struct {
	spill storage.Scratch
	db    bindings.Database

	mutex      sync.Mutex
	registered map[string]bool // Go functions, by SQL name
}

// Open starts an engine that never uses the network.
func Open(options Options) (_ *Engine, err error) {
	if options.MemoryLimit == 0 {
		options.MemoryLimit = DefaultMemoryLimit
	}
	// DuckDB gives its temporary files fixed names, so engines cannot share a folder. With none, work must fit in memory.
	spill := storage.ClaimScratch(options.SpillDir)
	defer func() {
		if err != nil {
			err = errors.Join(err, spill.Release())
		}
	}()
	var config bindings.Config
	if bindings.CreateConfig(&config) == bindings.StateError {
		return nil, errors.New("start DuckDB: out of memory")
	}
	defer bindings.DestroyConfig(&config)
	for name, value := range map[string]string{
		"autoinstall_known_extensions": "false",
		"autoload_known_extensions":    "false",
		"enable_external_file_cache":   "false", // local files are in the system's cache already
		"memory_limit":                 fmt.Sprintf("%dB", options.MemoryLimit),
		"threads":                      strconv.Itoa(threadsWithin(options.MemoryLimit)),
		"temp_directory":               spill.Path,
		"preserve_insertion_order":     "false",
		"error_on_division_by_zero":    "false",
		"max_expression_depth":         "100000",
	} {
		if bindings.SetConfig(config, name, value) == bindings.StateError {
			return nil, fmt.Errorf("start DuckDB: cannot set %s to %q", name, value)
		}
	}
	engine := &Engine{spill: spill, registered: map[string]bool{}}
	var message string
	if bindings.OpenExt(":memory:", &engine.db, config, &message) == bindings.StateError {
		return nil, fmt.Errorf("start DuckDB: %s", message)
	}
	return engine, nil
}

// Close frees the engine. Close its sessions first.
func (e *Engine) Close() error {
	bindings.Close(&e.db)
	return e.spill.Release()
}

// Session starts a session.
func (e *Engine) Session(ctx context.Context) (*Session, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	session := &Session{engine: e}
	if e.db.Ptr == nil || bindings.Connect(e.db, &session.conn) == bindings.StateError {
		return nil, errors.New("connect to DuckDB: the engine is closed")
	}
	return session, nil
}
