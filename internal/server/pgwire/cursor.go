package pgwire

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// A cursor is a portal that SQL names. It only goes forward.

func (w *words) declare() *command {
	name := w.name("a cursor's name")
	w.accept("INSENSITIVE", "ASENSITIVE")
	w.accept("NO SCROLL", "SCROLL")
	if !w.accept("CURSOR") {
		w.expected("CURSOR")
	}
	held := w.accept("WITH HOLD")
	if w.accept("WITHOUT HOLD"); !w.accept("FOR") || len(w.rest) == 0 {
		w.expected("FOR and a query")
	}
	return &command{tag: "DECLARE CURSOR", run: func(ctx context.Context, c *session, p *portal) (string, error) {
		if c.state == idle && !held {
			return "", failure(noActiveTransaction, "a cursor needs a transaction; send BEGIN first, or declare it WITH HOLD")
		}
		if err := c.makeRoom(name); err != nil {
			return "", err
		}
		query := *p.statement
		query.command = nil
		cursor, err := c.startQuery(ctx, &query, p.values, nil)
		if err == nil {
			cursor.held, c.portals[name] = held, cursor
		}
		return "DECLARE CURSOR", err
	}}
}

// fetch reads FETCH, or MOVE, which sends no rows.
func (w *words) fetch(tag string) *command {
	var count int64 = 1
	w.accept("NEXT", "FORWARD")
	if w.accept("ALL") {
		count = math.MaxInt64
	} else if len(w.rest) > 0 && w.rest[0].Kind == sql.NumberToken {
		if count, _ = strconv.ParseInt(w.rest[0].Text, 10, 64); count > 0 {
			w.rest = w.rest[1:]
		}
	}
	if w.accept("FROM", "IN"); len(w.rest) != 1 {
		w.expected("NEXT, ALL or a count from 1, and then a cursor's name; a cursor here only goes forward")
	}
	name := w.name("a cursor's name")
	fetch := &command{tag: tag, run: func(ctx context.Context, c *session, p *portal) (string, error) {
		cursor, err := c.findPortal(name)
		if err != nil {
			return "", err
		}
		if tag == "FETCH" && !slices.EqualFunc(p.columns, cursor.columns, func(a, b column) bool { return a.OID == b.OID && !b.binary }) {
			return "", failure(featureNotSupported, "FETCH reads a cursor that was declared before it was bound, in text; use Execute for a portal")
		}
		drawn, err := c.draw(ctx, cursor, count, func(rows []byte) error { return c.sendFetched(p.columns, rows) })
		return fmt.Sprintf("%s %d", tag, drawn), err
	}}
	if tag == "FETCH" {
		fetch.fetches = name
	}
	return fetch
}

// sendFetched sends a cursor's rows, which are in text, in the formats that FETCH was bound with.
func (c *session) sendFetched(columns []column, rows []byte) error {
	if columns != nil && !slices.ContainsFunc(columns, func(c column) bool { return c.binary }) {
		c.write(rows)
		return c.lost
	}
	var message pgproto3.DataRow
	for row := make(schema.Row, len(columns)); columns != nil && len(rows) > 0; rows = rows[messageSize(rows):] {
		if err := message.Decode(rows[headerBytes:messageSize(rows)]); err != nil {
			return err
		}
		for i, value := range message.Values {
			if row[i] = nil; value != nil {
				row[i] = string(value)
			}
		}
		encoded, err := appendRow(c.out.AvailableBuffer(), columns, row)
		if err != nil {
			return err
		}
		c.write(encoded)
	}
	return c.lost
}

func (w *words) closeCursor() *command {
	if w.accept("ALL") {
		return simple("CLOSE CURSOR ALL", func(c *session) error { c.closePortals(true); return nil })
	}
	name := w.name("a cursor's name")
	return simple("CLOSE CURSOR", func(c *session) error {
		_, err := c.findPortal(name)
		c.closePortal(name)
		return err
	})
}
