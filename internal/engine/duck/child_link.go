package duck

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/schema"
)

// largestRow bounds what a child sends, and so the parent's memory.
const largestRow = 64 << 20

// stopPatience is how long a child may take to stop a statement. It cannot within a call of a function.
const stopPatience = 5 * time.Second

var errUnstoppable = fmt.Errorf("a query went on for %s after it was told to stop, so all under way were stopped; send this one again", stopPatience)

// request runs a statement, or stops the last one. The cells of the sets follow it, column by column.
type request struct {
	Stop bool

	SQL            string
	Functions      []*goFunction
	Sets           []change.Set // without their columns
	Recurs, Stream bool
	WantsRows      bool
	Types          []schema.Type
	Temps          int // that the session has made
}

// reply has a statement's next rows, or with none ends it.
type reply struct {
	Rows       column.Batch
	Failure    string
	FromDuckDB bool
}

// link is a session's stream to a child.
type link struct {
	process *process
	stream  net.Conn
	in      *gob.Decoder
	out     *gob.Encoder
	buffer  *bufio.Writer
	unwatch context.CancelFunc
}

func (s *Session) newLink() (*link, error) {
	p, err := s.child()
	if err != nil {
		return nil, err
	}
	stream, err := p.streams.Open()
	if err != nil {
		return nil, p.failure()
	}
	open, unwatch := context.WithCancel(context.Background())
	go p.watch(open)
	buffer := bufio.NewWriter(stream)
	return &link{p, stream, gob.NewDecoder(stream), gob.NewEncoder(buffer), buffer, unwatch}, nil
}

// close ends the child's session.
func (l *link) close() {
	l.unwatch()
	_ = l.stream.Close()
}

// execute returns when the statement has ended in the child, or the child has.
func (l *link) execute(ctx context.Context, st statement, stream bool, sink *sink, temps int) error {
	r := request{SQL: st.sql, Functions: st.functions, Recurs: st.recurs, Stream: stream, Temps: temps}
	if sink != nil {
		r.WantsRows, r.Types = true, sink.types
	}
	if l.send(r, st.sets) != nil {
		return l.process.failure()
	}
	stop := sync.OnceFunc(func() { _ = l.send(request{Stop: true}, nil) }) // the next read fails too
	finish := l.stopOnCancel(ctx, stop)
	defer finish()
	for wanted := true; ; {
		var next reply
		if err := l.receive(ctx, &next); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		switch {
		case next.Rows == nil && wanted:
			return cmp.Or(ctx.Err(), next.err())
		case next.Rows == nil:
			return nil
		case wanted && ctx.Err() == nil:
			if wanted = sink.batch(next.Rows); !wanted {
				stop()
			}
		}
	}
}

func (r reply) err() error {
	switch {
	case r.FromDuckDB:
		return &engineError{r.Failure}
	case r.Failure != "":
		return errors.New(r.Failure)
	}
	return nil
}

// stopOnCancel calls stop when the context ends, until the function that it returns is called.
func (l *link) stopOnCancel(ctx context.Context, stop func()) (done func()) {
	stopped := make(chan struct{})
	forget := context.AfterFunc(ctx, func() {
		defer close(stopped)
		_ = l.stream.SetReadDeadline(time.Now().Add(stopPatience))
		stop()
	})
	return func() {
		if !forget() {
			<-stopped
		}
		_ = l.stream.SetReadDeadline(time.Time{})
	}
}

func (l *link) receive(ctx context.Context, next *reply) error {
	if ctx.Err() != nil { // the time that the sink took is not the child's
		_ = l.stream.SetReadDeadline(time.Now().Add(stopPatience))
	}
	err := l.in.Decode(next)
	if errors.Is(err, yamux.ErrTimeout) {
		_ = l.process.stop(errUnstoppable)
	}
	if err != nil {
		return l.process.failure()
	}
	return nil
}

func (l *link) send(r request, sets []*change.Set) error {
	for _, set := range sets {
		r.Sets = append(r.Sets, change.Set{Types: set.Types, Rows: set.Rows})
	}
	if err := l.out.Encode(r); err != nil {
		return err
	}
	for _, set := range sets {
		for _, cells := range set.Columns {
			if err := l.sendCells(cells[:set.Rows]); err != nil {
				return err
			}
		}
	}
	return l.buffer.Flush()
}

func (l *link) sendCells(cells []change.Cell) error {
	for len(cells) > 0 {
		end := 0
		for size := 0; end < len(cells) && size < pieceBytes; end++ {
			size += len(cells[end])
		}
		if err := l.out.Encode(cells[:end]); err != nil {
			return err
		}
		cells = cells[end:]
	}
	return nil
}
