package pgwire

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/engine/pgcatalog"
	"github.com/tarndata/tarn/internal/schema"
)

// command is a statement that is about the session, and not a query.
type command struct {
	tag      string
	recovers bool // it may run in a failed transaction
	// run gives the tag to answer with. It is nil for SHOW.
	run     func(ctx context.Context, c *session, p *portal) (string, error)
	shows   string // a setting, or "all"
	fetches string // a cursor
}

func (c *command) tagOrEmpty() string {
	if c == nil {
		return ""
	}
	return c.tag
}

func simple(tag string, run func(c *session) error) *command {
	return &command{tag: tag, run: func(_ context.Context, c *session, _ *portal) (string, error) { return tag, run(c) }}
}

// words reads a command. After its first error it sees only the end of the text.
type words struct {
	text string
	rest []sql.Token
	end  sql.Pos
	err  error
}

func (w *words) accept(phrases ...string) bool {
	for _, phrase := range phrases {
		keywords := strings.Fields(phrase)
		if len(w.rest) >= len(keywords) && slices.EqualFunc(w.rest[:len(keywords)], keywords, func(t sql.Token, keyword string) bool { return t.Keyword == keyword }) {
			w.rest = w.rest[len(keywords):]
			return true
		}
	}
	return false
}

func (w *words) expected(what string) {
	at := w.end
	if len(w.rest) > 0 {
		at = w.rest[0].Pos
	}
	if w.rest = nil; w.err == nil {
		w.err = sql.ErrorAt(w.text, at, "expected "+what)
	}
}

func (w *words) name(what string) string {
	if len(w.rest) == 0 || w.rest[0].Name() == "" {
		w.expected(what)
		return ""
	}
	name := w.rest[0].Name()
	w.rest = w.rest[1:]
	return name
}

// readCommand gives the command that the tokens spell, if they do, and the tokens of any query.
func readCommand(text string, tokens []sql.Token) (found *command, query []sql.Token, err error) {
	w := &words{text: text, rest: tokens, end: tokens[len(tokens)-1].End}
	switch {
	case w.accept("BEGIN", "START TRANSACTION"):
		found = w.begin()
	case w.accept("COMMIT", "END"):
		found = w.finish(true)
	case w.accept("ROLLBACK", "ABORT"):
		found = w.finish(false)
	case w.accept("SAVEPOINT"):
		found = w.savepoint("SAVEPOINT")
	case w.accept("RELEASE SAVEPOINT", "RELEASE"):
		found = w.savepoint("RELEASE")
	case w.accept("SET"):
		found = w.set()
	case w.accept("RESET ALL"):
		found = simple("RESET", func(c *session) error { c.settings.resetAll(); return nil })
	case w.accept("RESET"):
		name := w.setting()
		found = simple("RESET", func(c *session) error { return c.settings.reset(name, false) })
	case w.accept("SHOW"):
		found = &command{tag: "SHOW", shows: w.setting()}
	case w.accept("DISCARD ALL"):
		found = simple("DISCARD ALL", discardAll)
	case w.accept("DEALLOCATE PREPARE ALL", "DEALLOCATE ALL"):
		found = simple("DEALLOCATE ALL", func(c *session) error { clear(c.statements); return nil })
	case w.accept("DEALLOCATE PREPARE", "DEALLOCATE"):
		found = deallocate(w.name("a prepared statement's name"))
	case w.accept("UNLISTEN *"): // pools send it to clean a connection
		found = simple("UNLISTEN", func(*session) error { return nil })
	case w.accept("DECLARE"):
		found = w.declare()
		return found, w.rest, w.err
	case w.accept("FETCH"):
		found = w.fetch("FETCH")
	case w.accept("MOVE"):
		found = w.fetch("MOVE")
	case w.accept("CLOSE"):
		found = w.closeCursor()
	case w.accept("COPY", "EXPLAIN", "PREPARE", "EXECUTE", "LISTEN", "NOTIFY"):
		return nil, nil, failure(featureNotSupported, "%s is not supported; send a SELECT query, which `psql --csv` can save as a file", tokens[0].Keyword)
	default:
		return nil, tokens, nil
	}
	if len(w.rest) > 0 {
		w.expected("the end of the command")
	}
	return found, nil, w.err
}

// modes reads those of a transaction, and reports whether they ask for one state of the lake throughout.
func (w *words) modes() (repeatable bool) {
	for {
		if w.accept("ISOLATION LEVEL SERIALIZABLE", "ISOLATION LEVEL REPEATABLE READ") {
			repeatable = true
		} else if !w.accept("ISOLATION LEVEL READ COMMITTED", "ISOLATION LEVEL READ UNCOMMITTED", "READ ONLY", "READ WRITE", "DEFERRABLE", "NOT DEFERRABLE", ",") {
			return repeatable
		}
	}
}

func (c *session) warnIf(repeatable bool) {
	if repeatable {
		c.warn("transactions here are READ COMMITTED: each statement reads the lake as it then is")
	}
}

func (w *words) begin() *command {
	w.accept("WORK", "TRANSACTION")
	repeatable := w.modes()
	return simple("BEGIN", func(c *session) error {
		if c.warnIf(repeatable); c.state == idle {
			c.state = inTransaction
			c.settings.begin()
		}
		return nil
	})
}

func (w *words) finish(commit bool) *command {
	w.accept("WORK", "TRANSACTION")
	if !commit && w.accept("TO SAVEPOINT", "TO") {
		back := w.savepoint("ROLLBACK")
		back.recovers = true
		return back
	}
	return &command{tag: "COMMIT", recovers: true, run: func(_ context.Context, c *session, _ *portal) (string, error) {
		commits := commit && c.state != failed
		if c.state != idle {
			c.state = idle
			c.settings.end(commits)
			c.closePortals(false)
		}
		if commits {
			return "COMMIT", nil
		}
		return "ROLLBACK", nil
	}}
}

// savepoint has nothing to save or undo, but going back to one mends a failed transaction.
func (w *words) savepoint(tag string) *command {
	w.name("a savepoint's name")
	return simple(tag, func(c *session) error {
		if c.state == idle {
			return failure(noActiveTransaction, "savepoints need a transaction; send BEGIN first")
		}
		c.state = inTransaction
		return nil
	})
}

// setting reads a setting's name.
func (w *words) setting() string {
	switch {
	case w.accept("TIME ZONE"):
		return "timezone"
	case w.accept("TRANSACTION ISOLATION LEVEL"):
		return "transaction_isolation"
	case w.accept("SESSION AUTHORIZATION"):
		return "session_authorization"
	case w.accept("SCHEMA"):
		return "search_path"
	case w.accept("NAMES"):
		return "client_encoding"
	}
	parts := []string{w.name("a setting's name")}
	for w.accept(".") {
		parts = append(parts, w.name("a setting's name"))
	}
	return strings.ToLower(strings.Join(parts, "."))
}

func (w *words) set() *command {
	if w.accept("TRANSACTION", "SESSION CHARACTERISTICS AS TRANSACTION") {
		repeatable := w.modes()
		return simple("SET", func(c *session) error { c.warnIf(repeatable); return nil })
	}
	local, name := w.accept("LOCAL"), "session_authorization"
	if !w.accept("SESSION AUTHORIZATION") {
		w.accept("SESSION")
		name = w.setting()
	}
	if w.accept("TO", "="); w.accept("DEFAULT", "LOCAL") {
		return simple("SET", func(c *session) error { return c.settings.reset(name, local) })
	}
	if len(w.rest) == 0 {
		w.expected("a value")
	}
	var value strings.Builder
	for _, t := range w.rest {
		if value.WriteString(t.Text); t.Keyword == "," {
			value.WriteString(" ")
		}
	}
	w.rest = nil
	return simple("SET", func(c *session) error { return c.settings.set(name, value.String(), local) })
}

func discardAll(c *session) error {
	c.settings.resetAll()
	c.closePortals(true)
	clear(c.statements)
	return nil
}

func deallocate(name string) *command {
	return simple("DEALLOCATE", func(c *session) error {
		_, err := c.findStatement(name)
		delete(c.statements, name)
		return err
	})
}

// columnsOf is nil for a command that gives no rows.
func (c *session) columnsOf(command *command) (columns []column) {
	var names []string
	switch {
	case command == nil:
	case command.fetches != "" && c.portals[command.fetches] != nil:
		columns = slices.Clone(c.portals[command.fetches].columns)
		_ = setFormats(columns, nil) // text always suits
	case command.shows == "all":
		names = []string{"name", "setting", "description"}
	case command.shows != "":
		names = []string{command.shows}
		if i := slices.IndexFunc(reportedSettings, func(name string) bool { return strings.EqualFold(name, command.shows) }); i >= 0 {
			names[0] = reportedSettings[i]
		}
	}
	for _, name := range names {
		columns = append(columns, column{Column: pgcatalog.ColumnOf(schema.Field{Name: name, Type: schema.Text})})
	}
	return columns
}

func (c *session) show(name string, columns []column) (rows []byte, err error) {
	if value, known := c.settings.current[name]; known && name != "all" {
		return appendRow(nil, columns, schema.Row{value})
	} else if name != "all" {
		return nil, failure(undefinedObject, "there is no setting %.64q; SHOW ALL lists them", name)
	}
	for _, name := range slices.Sorted(maps.Keys(c.settings.current)) {
		if rows, err = appendRow(rows, columns, schema.Row{name, c.settings.current[name], nil}); err != nil {
			return nil, err
		}
	}
	return rows, nil
}
