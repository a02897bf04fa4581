package pgcatalog

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tarndata/tarn/internal/engine/child"
)

// worker is this program again, as a child that runs a sandbox. It ends when its input does.
type worker struct {
	process *child.Process
	in      *json.Encoder
	out     *json.Decoder
	holds   [sha256.Size]byte
	expiry  *time.Timer
	stopped bool
}

// request loads the Metadata, or runs SQL.
type request struct {
	Metadata  *string
	SQL       string
	Values    []*string
	OnlyTypes bool // of the parameters
}

type reply struct {
	Rows  [][]*string
	Types []string
	Error *Error
}

func startWorker() (*worker, error) {
	process, err := child.Start(workerName)
	if err != nil {
		return nil, fmt.Errorf("start the catalog's process: %w", err)
	}
	return &worker{process: process, in: json.NewEncoder(process), out: json.NewDecoder(process)}, nil
}

func (w *worker) stop() {
	w.process.Stop()
	w.stopped = true
}

var errTooLarge = &Error{"53200", fmt.Sprintf("a query of the catalog may use %d MiB of memory, and give %d MiB; narrow it", memoryLimit>>20, largestReply>>20)}

// ask watches the worker meanwhile, because DuckDB counts neither the texts that it computes nor all of its time.
func (w *worker) ask(ctx context.Context, r request) (reply, error) {
	var answer reply
	answered := make(chan error, 1)
	go func() {
		err := w.in.Encode(r)
		if err == nil {
			err = w.out.Decode(&answer)
		}
		answered <- err
	}()
	looks := time.NewTicker(10 * time.Millisecond)
	defer looks.Stop()
	var failure error
	for failure == nil {
		select {
		case err := <-answered:
			switch {
			case err != nil:
				w.stop()
				return reply{}, fmt.Errorf("the catalog's process ended (%s); send the query again, or a simpler one", w.process.Stop())
			case answer.Error == nil:
				return answer, nil
			case answer.Error.Code == brokenCode:
				w.stop()
			}
			return reply{}, answer.Error
		case <-ctx.Done():
			failure = context.Cause(ctx)
		case <-looks.C:
			if w.process.Memory() > memoryLimit {
				failure = errTooLarge
			}
		}
	}
	w.stop()
	<-answered
	return reply{}, failure
}
