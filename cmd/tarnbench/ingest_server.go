package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// patience bounds every wait on the server.
const patience = 2 * time.Minute

// served is a running `tarn serve`.
type served struct {
	url, token string
	// announced has the rest of what it printed at the start.
	announced *bufio.Reader
	pid       int
	// kill ends it without warning, and waits until it has gone.
	kill func()
}

func (b *bench) serve(flags ...string) (*served, error) {
	s := &served{token: rand.Text()}
	command := exec.Command(b.binary, append([]string{"-C", b.dir, "serve", "--listen", "127.0.0.1:0"}, flags...)...)
	var stderr bytes.Buffer
	command.Env, command.Stderr = append(append(os.Environ(), b.env...), "TARN_TOKEN="+s.token), &stderr
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	s.pid, s.kill = command.Process.Pid, sync.OnceFunc(func() { _, _ = command.Process.Kill(), command.Wait() })
	defer time.AfterFunc(patience, s.kill).Stop()
	s.announced = bufio.NewReader(stdout)
	line, _ := s.announced.ReadString('\n')
	var listening bool
	if s.url, listening = strings.CutPrefix(strings.TrimSpace(line), "Listening on "); !listening {
		s.kill()
		return nil, fmt.Errorf("tarn serve did not start: %s%s", line, &stderr)
	}
	return s, nil
}

const signupPath = "/api/v1/ingest/sources/web/signup"

func (s *served) post(body []byte) error {
	return s.call(http.MethodPost, signupPath, body, http.StatusAccepted)
}

func (s *served) call(method, path string, body []byte, status int) error {
	request, err := http.NewRequest(method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Content-Type", "application/json")
	reply, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if text, _ := io.ReadAll(reply.Body); reply.StatusCode != status {
		return fmt.Errorf("%s %s gave %s: %s", method, path, reply.Status, text)
	}
	return nil
}

// stat is a field of Linux's /proc/PID/stat, numbered as in its manual. Elsewhere it is 0.
func (s *served) stat(field int) int64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.pid))
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if field-3 >= len(fields) {
		return 0
	}
	number, _ := strconv.ParseInt(fields[field-3], 10, 64)
	return number
}

func (s *served) cpu() time.Duration {
	const user, system, tick = 14, 15, 10 * time.Millisecond
	return time.Duration(s.stat(user)+s.stat(system)) * tick
}

func (s *served) residentMiB() int64 {
	const residentPages = 24
	return s.stat(residentPages) * int64(os.Getpagesize()) >> 20
}

// peakMiB adds up the server's and its children's, and so counts the program's pages in each. It is 0 where there is no /proc.
func (s *served) peakMiB() (total int64) {
	processes := []string{strconv.Itoa(s.pid)}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", s.pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		processes = append(processes, strings.Fields(string(children))...)
	}
	for _, pid := range processes {
		var peak int64
		status, _ := os.ReadFile("/proc/" + pid + "/status")
		_, line, _ := strings.Cut(string(status), "VmHWM:")
		_, _ = fmt.Sscan(line, &peak)
		total += peak
	}
	return total >> 10
}

// segmentWatch notes when a reader outside the server first sees each size of the segment.
type segmentWatch struct {
	lake  *lake.Lake
	close func()

	mu    sync.Mutex
	sizes []int64
	times []time.Time
}

const lookEvery = 25 * time.Millisecond

func watchSegment(b *bench) (*segmentWatch, error) {
	ctx, cancel := context.WithCancel(context.Background())
	opened, err := lake.Open(ctx, lake.Options{Root: b.path(".tarn")})
	if err != nil {
		cancel()
		return nil, err
	}
	var looking sync.WaitGroup
	w := &segmentWatch{lake: opened, close: func() { cancel(); looking.Wait(); _ = opened.Close() }}
	looking.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(lookEvery) {
			w.look(ctx)
		}
	})
	return w, nil
}

func (w *segmentWatch) look(ctx context.Context) {
	view, err := w.lake.View(ctx)
	if err != nil {
		return // if it lasts, reached runs out of patience
	}
	defer view.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	if table := view.Table(schema.ParseName("segment.paying")); table != nil && (len(w.sizes) == 0 || table.Rows > w.sizes[len(w.sizes)-1]) {
		w.sizes, w.times = append(w.sizes, table.Rows), append(w.times, time.Now())
	}
}

// reached waits until the segment has had that many members, and says when it first did.
func (w *segmentWatch) reached(members int64) (time.Time, error) {
	for started := time.Now(); time.Since(started) < patience; time.Sleep(lookEvery) {
		w.mu.Lock()
		sizes, times := w.sizes, w.times
		w.mu.Unlock()
		for i, size := range sizes {
			if size >= members {
				return times[i], nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("the segment did not reach %d members in %s; run again with -keep and see `tarn status`", members, patience)
}

// activity counts every step's commits, and the runs.
func (w *segmentWatch) activity(ctx context.Context) (commits, runs int64, err error) {
	last, err := w.lake.Runs(ctx, 1)
	if err != nil || len(last) == 0 {
		return 0, 0, err
	}
	view, err := w.lake.View(ctx)
	if err != nil {
		return 0, 0, err
	}
	defer view.Close()
	steps, err := view.Steps(ctx)
	for _, id := range steps {
		state, err := view.Step(ctx, id)
		if err != nil {
			return 0, 0, err
		}
		commits += state.Revision
	}
	return commits, last[0].ID, err
}
