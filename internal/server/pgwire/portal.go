package pgwire

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/query"
)

const (
	blockBytes   = 64 << 10
	recheckEvery = time.Second
)

// portal is a statement with its values, and how far its rows have been sent.
type portal struct {
	statement *statement
	values    []*string // kept only for a command
	columns   []column  // nil if it gives no rows
	held      bool      // it outlasts its transaction

	stream  *query.Stream // nil when pending is all there is
	pending []byte        // whole DataRow messages
	failure error
}

// open makes a portal. A query starts at once, and its errors of names and types come from here.
func (c *session) open(ctx context.Context, st *statement, values []*string, formats []int16) (p *portal, err error) {
	if err := c.admit(st); err != nil {
		return nil, err
	}
	if len(values) < len(st.stated) {
		return nil, failure("42P02", "there is no value for $%d; send the query with its parameters", len(st.stated))
	}
	if st.command == nil && st.query.text != "" {
		return c.startQuery(ctx, st, values, formats)
	}
	p = &portal{statement: st, values: values, columns: c.columnsOf(st.command)}
	if err = setFormats(p.columns, formats); err == nil && st.command != nil && st.command.shows != "" {
		p.pending, err = c.show(st.command.shows, p.columns)
	}
	return p, err
}

func (c *session) startQuery(ctx context.Context, st *statement, values []*string, formats []int16) (*portal, error) {
	p, read := &portal{statement: st}, c.reader(st, values, false)
	p.stream = c.server.Queries.Stream(c.ctx, func(ctx context.Context, from *pipeline.Pipeline, send func([]byte) error) error {
		var block []byte
		read.head = func(columns []column, _ []uint32) error {
			if err := read.keepsPromise(columns); err != nil {
				return err
			}
			if err := setFormats(columns, formats); err != nil {
				return err
			}
			p.columns = columns
			return send(nil) // which says that they are known
		}
		read.row = func(row schema.Row) (err error) {
			if block, err = appendRow(block, p.columns, row); err == nil && len(block) >= blockBytes {
				err, block = send(block), make([]byte, 0, blockBytes+blockBytes/8)
			}
			return err
		}
		if err := read.through(ctx, from); err != nil {
			return err
		}
		return send(block)
	})
	if _, err := p.stream.Next(ctx); err != nil {
		p.close()
		return nil, err
	}
	st.promised = p.columns
	for _, warning := range read.warnings {
		c.warn(warning)
	}
	return p, nil
}

// run executes a portal, up to a number of rows unless that is 0.
func (c *session) run(ctx context.Context, p *portal, most int64) error {
	command := p.statement.command
	switch {
	case command == nil && p.columns == nil:
		c.send(&pgproto3.EmptyQueryResponse{})
		return nil
	case command != nil && command.shows == "":
		tag, err := command.run(ctx, c, p)
		if err == nil {
			c.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
		}
		return err
	}
	limited := most > 0
	if !limited {
		most = math.MaxInt64
	}
	sent, err := c.draw(ctx, p, most, func(rows []byte) error { c.write(rows); return c.lost })
	switch {
	case err != nil:
		return err
	case limited && sent == most:
		c.send(&pgproto3.PortalSuspended{})
	case command != nil:
		c.send(&pgproto3.CommandComplete{CommandTag: []byte(command.tag)})
	default:
		c.send(&pgproto3.CommandComplete{CommandTag: strconv.AppendInt([]byte("SELECT "), sent, 10)})
	}
	return nil
}

// draw passes on a portal's next rows, as runs of whole messages.
func (c *session) draw(ctx context.Context, p *portal, most int64, take func([]byte) error) (drawn int64, _ error) {
	if p.stream != nil && p.failure == nil {
		p.failure = p.stream.Check(ctx)
	}
	for checked := time.Now(); drawn < most && p.failure == nil; {
		if len(p.pending) == 0 {
			if p.stream == nil {
				break
			}
			if p.pending, p.failure = p.stream.Next(ctx); errors.Is(p.failure, io.EOF) {
				p.failure = nil
				p.close()
			}
			continue
		}
		size := 0
		for ; size < len(p.pending) && drawn < most; drawn++ {
			size += messageSize(p.pending[size:])
		}
		p.failure, p.pending = take(p.pending[:size]), p.pending[size:]
		if p.failure == nil && time.Since(checked) > recheckEvery {
			p.failure, checked = c.recheck(), time.Now()
		}
	}
	if p.failure != nil {
		p.close()
	}
	return drawn, p.failure
}

const headerBytes = 5 // a message's type and length

func messageSize(messages []byte) int { return 1 + int(binary.BigEndian.Uint32(messages[1:])) }

func (p *portal) close() {
	if p.stream != nil {
		p.stream.Close()
	}
	p.stream, p.pending = nil, nil
}

func (c *session) closePortal(name string) {
	if p := c.portals[name]; p != nil {
		p.close()
		delete(c.portals, name)
	}
}

func (c *session) closePortals(heldToo bool) {
	for name, p := range c.portals {
		if heldToo || !p.held {
			c.closePortal(name)
		}
	}
}
