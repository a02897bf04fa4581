package query

import (
	"cmp"
	"os"
)

// ring is a queue of bytes in a temporary file of bounded size.
type ring struct {
	file       *os.File
	size       int64
	head, used int64
	reached    int64 // how far the file has grown
}

func (r *ring) fits(bytes int) bool { return int64(bytes) <= r.size-r.used }

func (r *ring) write(content []byte) (err error) {
	if r.file == nil {
		if r.file, err = os.CreateTemp("", "tarn-result-"); err != nil {
			return err
		}
		_ = os.Remove(r.file.Name())
	}
	if r.used == 0 {
		r.head = 0
	}
	at := (r.head + r.used) % r.size
	r.used += int64(len(content))
	r.reached = max(r.reached, min(r.size, at+int64(len(content))))
	return r.around(r.file.WriteAt, content, at)
}

func (r *ring) read(bytes int) ([]byte, error) {
	content, at := make([]byte, bytes), r.head
	r.head, r.used = (r.head+int64(bytes))%r.size, r.used-int64(bytes)
	return content, r.around(r.file.ReadAt, content, at)
}

// around goes on at the file's start when it meets the end.
func (r *ring) around(move func([]byte, int64) (int, error), content []byte, at int64) error {
	first := min(int64(len(content)), r.size-at)
	_, err := move(content[:first], at)
	_, wrapped := move(content[first:], 0)
	return cmp.Or(err, wrapped)
}

func (r *ring) close() {
	if r.file != nil {
		_, _ = r.file.Close(), os.Remove(r.file.Name())
		r.file = nil
	}
}
