package api

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
)

const (
	// MaxBacklog is the most that a stream's log may hold, in bytes.
	MaxBacklog   = 256 << 20
	segmentBytes = 8 << 20
	groupBytes   = 4 << 20
)

// ErrBacklog refuses a request to a stream whose log is full.
var ErrBacklog = fmt.Errorf("%d MiB of records wait to be applied, which is the limit; try again later, and see whether `tarn status` shows the stream paused or failing", MaxBacklog>>20)

// Writer appends to an inbox's log. It is safe for concurrent use: requests that arrive during one sync share the next.
// It never appends to a segment that it did not start, so a torn tail is always the end of its segment.
type Writer struct {
	Inbox
	// Backlog is the limit on the log's size.
	Backlog int64

	mu    sync.Mutex
	queue []*request

	turn   sync.Mutex // guards what follows, and the requests' results
	active string
}

type request struct {
	frame []byte
	done  bool
	err   error
}

// NewWriter makes the one writer of an inbox.
func NewWriter(inbox Inbox) *Writer { return &Writer{Inbox: inbox, Backlog: MaxBacklog} }

// Append returns once the entry would outlast a power cut, and gives its id.
func (w *Writer) Append(kind Kind, payload []byte) (id string, err error) {
	r := &request{frame: encodeFrame(kind, payload)}
	w.mu.Lock()
	w.queue = append(w.queue, r)
	w.mu.Unlock()

	w.turn.Lock()
	defer w.turn.Unlock()
	for !r.done {
		group, content := w.takeGroup()
		err := w.write(content)
		for _, member := range group {
			member.done, member.err = true, err
		}
	}
	return idOf(r.frame), r.err
}

func (w *Writer) takeGroup() (group []*request, content []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.queue) > 0 && len(content) < groupBytes {
		group, content = append(group, w.queue[0]), append(content, w.queue[0].frame...)
		w.queue[0], w.queue = nil, w.queue[1:]
	}
	return group, content
}

func (w *Writer) write(content []byte) error {
	if err := makeFolder(w.dir); err != nil {
		return err
	}
	written := false
	err := w.locked(func() error {
		list, err := w.segments()
		if err != nil {
			return err
		}
		var last segment
		var total int64
		for _, last = range list {
			total += last.size
		}
		if total >= w.Backlog {
			return ErrBacklog
		}
		if last.name == "" || last.name != w.active || last.size >= segmentBytes {
			if last, err = w.startSegment(last); err != nil {
				return err
			}
		}
		if err := writeSynced(w.path(last.name), os.O_WRONLY|os.O_APPEND, content); err != nil {
			w.active = ""
			return errors.Join(err, os.Truncate(w.path(last.name), last.size))
		}
		w.active, written = last.name, true
		return nil
	})
	if err == nil && !written {
		return errors.New("the stream was dropped while the request was being stored")
	}
	return err
}

func (w *Writer) startSegment(last segment) (segment, error) {
	digits, _, _ := strings.Cut(last.name, "-")
	number, _ := strconv.ParseInt(digits, 10, 64) // the first follows none
	next := segment{name: fmt.Sprintf("%012d-%.12s%s", number+1, rand.Text(), segmentSuffix)}
	if err := os.WriteFile(w.path(next.name), nil, 0o666); err != nil {
		return next, err
	}
	return next, syncFolder(w.dir)
}
