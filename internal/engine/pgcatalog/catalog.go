// Package pgcatalog answers queries of pg_catalog and information_schema, from the names and types of objects.
//
// Clients write those in far more of PostgreSQL's SQL than plans cover, so here, and only here, a client's text reaches an
// engine. That engine is a locked DuckDB in a process of its own, which is given no rows, no files and no secrets, and is
// killed when it passes its time or its memory.
package pgcatalog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// The limits on one query.
const (
	timeLimit    = 10 * time.Second
	memoryLimit  = 512 << 20 // of the whole process, but for the program's own pages
	largestReply = 32 << 20
	longestText  = 128 << 10
)

// Workers that have answered wait for another query about the same objects.
const (
	mostIdle = 2
	idleTime = time.Minute
)

// Error is a failure with its SQLSTATE.
type Error struct{ Code, Message string }

func (e *Error) Error() string { return e.Message }

// Facts are all that a query can learn.
type Facts struct {
	Objects []*schema.Table
	// Path has every layer, in the order in which a bare name is looked for.
	Path []schema.Layer
	// Settings are by name in lower case. Constants are version, current_user and the like.
	Settings, Constants map[string]string
	ProcessID           uint32
}

// Query is one for which Answers holds.
type Query struct {
	Text string
	// Each parameter has a type, or 0, and a value in text format, or nil.
	Types  []uint32
	Values []*string
	Head   func(columns []Column, parameters []uint32) error
	// Row gets strings in PostgreSQL's text format, and nil for null. If it is nil the query does not run.
	Row func(schema.Row) error
}

// Answers reports whether a statement is about the catalog and not about the lake. One that reads both is a *sql.Error.
func Answers(text string, tokens []sql.Token) (bool, error) {
	if !mentionsCatalog(tokens) {
		return false, nil
	}
	statement, err := sql.ParseQuery(text, plan.Data360)
	if err != nil { // the catalog takes more syntax
		return slices.Contains([]string{"SELECT", "WITH", "VALUES", "("}, tokens[0].Keyword), nil //nolint:nilerr // binding reports it
	}
	ofLake := slices.DeleteFunc(slices.Clone(statement.Objects), func(object *sql.TableName) bool {
		first := strings.ToLower(object.Parts[max(0, len(object.Parts)-2)])
		return len(object.Parts) > 1 && isCatalogSchema(first) || len(object.Parts) == 1 && defined().relations[first]
	})
	if len(ofLake) > 0 && len(ofLake) < len(statement.Objects) {
		mixed := sql.ErrorAt(text, ofLake[0].Pos, "one query cannot read both the catalog and an object; send two")
		mixed.Fault = sql.BadMeaning
		return false, mixed
	}
	return len(ofLake) == 0, nil
}

func isCatalogSchema(name string) bool { return name == "pg_catalog" || name == "information_schema" }

func mentionsCatalog(tokens []sql.Token) bool {
	for i, t := range tokens {
		name, called := t.Name(), i+1 < len(tokens) && tokens[i+1].Keyword == "("
		switch {
		case name == "":
		case called && defined().functions[name] && !plan.IsFunction(name):
			return true
		case !called && (defined().relations[name] || references[name] != "" || name == "information_schema"):
			return true
		case name == "pg_catalog" && i > 0 && (tokens[i-1].Keyword == "FROM" || tokens[i-1].Keyword == "JOIN"):
			return true
		}
	}
	return false
}

// Engine runs queries. Its zero value is ready, and starts nothing until the first. Close it.
type Engine struct {
	mutex sync.Mutex
	idle  []*worker
}

// Close ends the waiting processes. No query may be running.
func (e *Engine) Close() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, w := range e.idle {
		w.stop()
	}
	e.idle = nil
}

// Query runs one. Its failures are *Error or *sql.Error, besides those of the context and the callbacks.
func (e *Engine) Query(ctx context.Context, facts Facts, q Query) error {
	found, err := e.run(ctx, facts, q)
	if err != nil {
		return err
	}
	if err := q.Head(found.columns, found.parameters); err != nil {
		return err
	}
	row := make(schema.Row, len(found.columns))
	for _, values := range found.rows {
		for i, value := range values {
			if row[i] = nil; value != nil {
				row[i] = textOf(*value, found.columns[i].OID)
			}
		}
		if err := q.Row(row); err != nil {
			return err
		}
	}
	return nil
}

type result struct {
	columns    []Column
	parameters []uint32
	rows       [][]*string
}

func (e *Engine) run(ctx context.Context, facts Facts, q Query) (*result, error) {
	if len(q.Text) > longestText {
		return nil, &Error{"54000", fmt.Sprintf("a query of the catalog has at most %d bytes; ask about fewer objects at a time", longestText)}
	}
	translated, err := translate(q.Text)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, &Error{"57014", fmt.Sprintf("a query of the catalog may take %s; narrow it", timeLimit)})
	defer cancel()
	w, err := e.take(ctx, metadataOf(facts))
	if err != nil {
		return nil, err
	}
	defer e.release(w)
	session := maps.Clone(facts.Constants)
	session["pid"] = strconv.Itoa(int(facts.ProcessID))
	for name, values := range map[string]map[string]string{"session": session, "settings": facts.Settings} {
		if _, err := w.ask(ctx, request{SQL: "SET VARIABLE " + name + " = CAST(CAST($1 AS JSON) AS MAP(VARCHAR, VARCHAR))", Values: []*string{asJSON(values)}}); err != nil {
			return nil, err
		}
	}
	return w.answer(ctx, translated, q)
}

// answer finds the parameters' types, then the columns', and then the rows.
func (w *worker) answer(ctx context.Context, translated *translation, q Query) (*result, error) {
	found, types := &result{parameters: slices.Clone(q.Types)}, make([]string, len(q.Types))
	for i, oid := range q.Types {
		types[i] = engineTypeOf(oid)
	}
	const mostInferred = 32 // each takes a statement, since the engine types none if it cannot type all
	for place, number := range translated.parameters {
		if types[number-1] != "" {
			continue
		}
		inferred := reply{Types: []string{"VARCHAR"}}
		if place < mostInferred {
			var err error
			only := func(other int) int { return map[int]int{place: 1}[other] }
			if inferred, err = w.ask(ctx, request{SQL: translated.with(types, only), OnlyTypes: true}); err != nil {
				return nil, err
			}
		}
		found.parameters[number-1] = columnOfEngine("", inferred.Types[0]).OID
		types[number-1] = engineTypeOf(found.parameters[number-1])
	}
	described, err := w.ask(ctx, request{SQL: "SELECT column_name, column_type FROM (DESCRIBE " + translated.with(types, func(int) int { return 0 }) + ")"})
	if err != nil {
		return nil, err
	}
	var texts []string
	for i, row := range described.Rows {
		found.columns = append(found.columns, columnOfEngine(*row[0], *row[1]))
		text := fmt.Sprintf("CAST(#%d AS VARCHAR)", i+1)
		if strings.HasSuffix(*row[1], "[]") {
			text = fmt.Sprintf("CAST(to_json(CAST(#%d AS VARCHAR[])) AS VARCHAR)", i+1)
		}
		texts = append(texts, text)
	}
	if q.Row == nil {
		return found, nil
	}
	all := request{SQL: "SELECT " + strings.Join(texts, ", ") + " FROM (" + translated.with(types, func(place int) int { return place + 1 }) + ")"}
	for _, number := range translated.parameters {
		value := q.Values[number-1]
		if value != nil && strings.HasSuffix(types[number-1], "[]") {
			list, ok := listOf(*value)
			if value = &list; !ok {
				return nil, &Error{"22P02", fmt.Sprintf("$%d is not an array of one dimension, such as {a,b}", number)}
			}
		}
		all.Values = append(all.Values, value)
	}
	rows, err := w.ask(ctx, all)
	found.rows = rows.Rows
	return found, err
}

// take gives a worker that holds exactly that metadata.
func (e *Engine) take(ctx context.Context, metadata *string) (*worker, error) {
	holds := sha256.Sum256([]byte(*metadata))
	if w := e.remove(func(w *worker) bool { return w.holds == holds }); w != nil {
		w.expiry.Stop()
		return w, nil
	}
	w, err := startWorker()
	if err != nil {
		return nil, err
	}
	w.holds = holds
	if _, err := w.ask(ctx, request{Metadata: metadata}); err != nil {
		w.stop()
		return nil, err
	}
	return w, nil
}

func (e *Engine) remove(wanted func(*worker) bool) *worker {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	i := slices.IndexFunc(e.idle, wanted)
	if i < 0 {
		return nil
	}
	w := e.idle[i]
	e.idle = slices.Delete(e.idle, i, i+1)
	return w
}

func (e *Engine) release(w *worker) {
	if w.stopped {
		return
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	w.expiry = time.AfterFunc(idleTime, func() {
		if e.remove(func(other *worker) bool { return other == w }) != nil {
			w.stop()
		}
	})
	if e.idle = append(e.idle, w); len(e.idle) > mostIdle {
		e.idle[0].stop()
		e.idle = slices.Delete(e.idle, 0, 1)
	}
}
