package duck

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/hashicorp/yamux"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/engine/child"
	"github.com/tarndata/tarn/internal/schema"
)

// ServeIfChild does not return in a process that was started as an engine's child. Call it first in main: in an init
// function, DuckDB's threads could not call Go.
func ServeIfChild() {
	if child.Is(childName) {
		serve(struct {
			io.Reader
			io.WriteCloser
		}{os.Stdin, os.Stdout})
		os.Exit(0)
	}
}

// serve reads the engine's options from the first stream, and takes each later one for a session.
func serve(parent io.ReadWriteCloser) {
	streams, _ := yamux.Server(parent, streamConfig()) // only a bad config fails
	var options Options
	first, err := streams.Accept()
	if err != nil || gob.NewDecoder(first).Decode(&options) != nil {
		return
	}
	e := New(options)
	_ = e.Start() // each statement reports it
	for {
		stream, err := streams.Accept()
		if err != nil {
			return
		}
		go serveSession(e.Session(), stream)
	}
}

func serveSession(s *Session, stream net.Conn) {
	defer stream.Close()
	defer s.Close()
	in, out := gob.NewDecoder(stream), gob.NewEncoder(stream)
	var running sync.WaitGroup
	defer running.Wait()
	stop := func() {}
	for {
		var r request
		err := in.Decode(&r)
		stop() // whatever comes next ends the last statement
		if err != nil {
			return
		} else if r.Stop {
			continue
		}
		st := statement{sql: r.SQL, functions: r.Functions, recurs: r.Recurs}
		if st.sets, err = receiveSets(in, r.Sets); err != nil {
			return
		}
		ctx, cancel := context.WithCancel(context.Background())
		stop = cancel
		running.Wait()
		s.temps = r.Temps
		running.Go(func() { answer(ctx, s, st, r, out) })
	}
}

func receiveSets(in *gob.Decoder, shapes []change.Set) (sets []*change.Set, err error) {
	for _, set := range shapes {
		set.Columns = make([][]change.Cell, len(set.Types))
		for i := range set.Columns {
			for len(set.Columns[i]) < set.Rows {
				var piece []change.Cell
				if err := in.Decode(&piece); err != nil {
					return nil, err
				}
				set.Columns[i] = append(set.Columns[i], piece...)
			}
		}
		sets = append(sets, &set)
	}
	return sets, nil
}

func answer(ctx context.Context, s *Session, st statement, r request, out *gob.Encoder) {
	var rows *sink
	var sendErr error
	if r.WantsRows {
		batch := column.NewBatch(storedTypes(r.Types))
		rows = &sink{types: r.Types, chunk: func(chunk bindings.DataChunk) bool {
			sendErr = sendChunk(ctx, out, chunk, batch)
			return sendErr == nil
		}}
	}
	err := s.execute(ctx, st, r.Stream, rows)
	var last reply
	if err = cmp.Or(err, sendErr); err != nil {
		_, last.FromDuckDB = errors.AsType[*engineError](err)
		last.Failure = err.Error()
	}
	_ = out.Encode(last) // the next request fails too
}

var errRowTooLarge = fmt.Errorf("a row of the result has over %d MiB of text; select fewer or shorter values, or use `tarn query`", largestRow>>20)

// sendChunk uses the batch for each piece.
func sendChunk(ctx context.Context, out *gob.Encoder, chunk bindings.DataChunk, batch column.Batch) error {
	vectors, rows := openVectors(chunk, batch), int(bindings.DataChunkGetSize(chunk))
	for first, end := 0, 0; first < rows && ctx.Err() == nil; first = end {
		for size := 0; end < rows && size < pieceBytes; end++ {
			texts := textBytesOf(vectors, end)
			if texts > largestRow {
				return errRowTooLarge
			}
			size += texts
		}
		batch.Reset()
		appendRows(batch, vectors, first, end)
		if err := out.Encode(reply{Rows: batch}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func textBytesOf(vectors []vector, row int) (bytes int) {
	for i := range vectors {
		if v := &vectors[i]; v.t.Kind == schema.KindText && !v.isNull(row) {
			bytes += len(v.textBytes(row))
		}
	}
	return bytes
}
