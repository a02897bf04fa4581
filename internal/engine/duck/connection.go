package duck

import (
	"errors"
	"fmt"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/tarndata/tarn/internal/change"
)

const (
	idleConnections = 4
	keptStatements  = 256 // for each connection
)

// connection outlasts a session, so that a step's statements are still prepared at its next change.
type connection struct {
	handle   bindings.Connection
	id       bindings.IdxT
	prepared *simplelru.LRU[string, bindings.PreparedStatement]
	sets     []*change.Set // of the statement under way
}

// connect gives the connection that was used last, if it is idle. Release it.
func (e *Engine) connect() (*connection, error) {
	if err := e.Start(); err != nil {
		return nil, err
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if last := len(e.idle) - 1; last >= 0 {
		c := e.idle[last]
		e.idle = e.idle[:last]
		return c, nil
	}
	c := &connection{}
	if e.db.Ptr == nil || bindings.Connect(e.db, &c.handle) == bindings.StateError {
		return nil, errEngineClosed
	}
	if !e.registered[setFunction] && !e.registerSetFunction(c.handle) {
		bindings.Disconnect(&c.handle)
		return nil, errors.New("internal error: DuckDB refused the function " + setFunction)
	}
	e.registered[setFunction] = true
	var client bindings.ClientContext
	bindings.ConnectionGetClientContext(c.handle, &client)
	defer bindings.DestroyClientContext(&client)
	c.id = bindings.ClientContextGetConnectionId(client)
	c.prepared, _ = simplelru.NewLRU(keptStatements, func(_ string, evicted bindings.PreparedStatement) { bindings.DestroyPrepare(&evicted) })
	e.connections.Store(c.id, c)
	return c, nil
}

// release keeps a connection unless it holds something, which closing it frees.
func (e *Engine) release(c *connection, holdsRows bool) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if c.sets = nil; holdsRows || e.db.Ptr == nil || len(e.idle) == idleConnections {
		e.disconnect(c)
	} else {
		e.idle = append(e.idle, c)
	}
}

func (e *Engine) disconnect(c *connection) {
	c.prepared.Purge()
	e.connections.Delete(c.id)
	bindings.Disconnect(&c.handle)
}

// prepare gives a statement to execute, and a function to call after that. One over nothing but sets is kept.
func (c *connection) prepare(st statement) (prepared bindings.PreparedStatement, done func(), err error) {
	key := st.sql
	for _, set := range st.sets {
		key += fmt.Sprint(set.Types)
	}
	if prepared, found := c.prepared.Get(key); found && st.recurs {
		return prepared, func() {}, nil
	}
	if bindings.Prepare(c.handle, st.sql, &prepared) == bindings.StateError {
		defer bindings.DestroyPrepare(&prepared)
		return prepared, nil, &engineError{bindings.PrepareError(prepared)}
	}
	if !st.recurs {
		return prepared, func() { bindings.DestroyPrepare(&prepared) }, nil
	}
	c.prepared.Add(key, prepared)
	return prepared, func() {}, nil
}
