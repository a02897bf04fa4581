package pgcatalog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"time"
)

// worker is this program again, as a child that runs a sandbox. It ends when its input does.
type worker struct {
	process *exec.Cmd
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
	program, err := os.Executable()
	if runtime.GOOS == "linux" { // which stays this program when an upgrade replaces the file
		program, err = "/proc/self/exe", nil
	}
	if err != nil {
		return nil, fmt.Errorf("start the catalog's process: %w", err)
	}
	process := &exec.Cmd{Path: program, Args: []string{workerName}, Env: []string{}, Dir: "/"}
	in, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the catalog's process: %w", err)
	}
	return &worker{process: process, in: json.NewEncoder(in), out: json.NewDecoder(out)}, nil
}

func (w *worker) stop() {
	if !w.stopped {
		_, _ = w.process.Process.Kill(), w.process.Wait()
		w.stopped = true
	}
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
				return reply{}, fmt.Errorf("the catalog's process ended (%s); send the query again, or a simpler one", w.process.ProcessState)
			case answer.Error == nil:
				return answer, nil
			case answer.Error.Code == brokenCode:
				w.stop()
			}
			return reply{}, answer.Error
		case <-ctx.Done():
			failure = context.Cause(ctx)
		case <-looks.C:
			if w.resident() > memoryLimit {
				failure = errTooLarge
			}
		}
	}
	w.stop()
	<-answered
	return reply{}, failure
}

// resident is the worker's memory in bytes on Linux, and elsewhere 0.
func (w *worker) resident() int {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", w.process.Process.Pid))
	if fields := bytes.Fields(text); len(fields) > 1 {
		pages, _ := strconv.Atoi(string(fields[1]))
		return pages * os.Getpagesize()
	}
	return 0
}
