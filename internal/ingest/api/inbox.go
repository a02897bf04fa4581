// Package api keeps what is sent to a stream until a step has applied it: requests in a log, and bulk jobs' files.
//
// One server appends. Whichever process runs the stream reads, commits how far it came with the rows, and then trims.
// They take turns through a file lock, so a reader sees only what a living writer has synced.
package api

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	segmentSuffix = ".log"
	// trimmedSuffix ends the name of an empty file that stands for a trimmed segment until the position has forgotten it.
	trimmedSuffix = ".trimmed"
)

// Inbox is one stream's folder. It need not exist.
type Inbox struct{ dir string }

// InboxOf is the inbox of a stream in a project's state folder.
func InboxOf(stateDir, stream string) Inbox {
	return Inbox{filepath.Join(stateDir, "inbox", url.QueryEscape(strings.ToLower(stream)))}
}

// Position holds the applied bytes of each segment. No name is ever used twice, so one that it lacks is unread.
// The servers of a shared lake have an inbox each and one position, in which each leaves the others' segments alone.
type Position map[string]int64

type segment struct {
	name string
	size int64
}

func (i Inbox) path(parts ...string) string {
	return filepath.Join(append([]string{i.dir}, parts...)...)
}

// locked does nothing if the inbox does not exist.
func (i Inbox) locked(use func() error) error {
	lock := flock.New(i.path("lock"), flock.SetPermissions(0o666))
	if err := lock.Lock(); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("lock %s: %w", i.dir, err)
	}
	return errors.Join(use(), lock.Close())
}

// segments lists the log, oldest first. The caller has the lock.
func (i Inbox) segments() (list []segment, err error) {
	entries, err := os.ReadDir(i.dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), segmentSuffix) {
			info, err := entry.Info()
			if err != nil {
				return nil, err
			}
			list = append(list, segment{entry.Name(), info.Size()})
		}
	}
	return list, err
}

func (i Inbox) has(name string) bool {
	_, err := os.Lstat(i.path(name))
	return err == nil
}

// Owns reports whether a segment of a position is this inbox's, and not another server's.
func (i Inbox) Owns(segment string) bool { return i.has(segment) || i.has(segment+trimmedSuffix) }

// Batch is the next entries to apply together: some requests, or one bulk job.
type Batch struct {
	Entries []Entry
	// Next is the position after them. Moved says whether that is past anything, and More whether entries are left.
	Next        Position
	Moved, More bool
	Warnings    []string
	// Segment holds the last entry.
	Segment string
}

// A batch ends past either, so that catching up takes no more memory than keeping up.
const (
	batchBytes   = 16 << 20
	batchEntries = 2000
)

// Read gives the first batch after a position.
func (i Inbox) Read(from Position) (*Batch, error) {
	var list []segment
	if err := i.locked(func() (err error) { list, err = i.segments(); return err }); err != nil {
		return nil, err
	}
	b := &Batch{Next: Position{}}
	for name, applied := range from {
		if !i.has(name + trimmedSuffix) {
			b.Next[name] = applied
		}
	}
	bytes := 0
	for _, s := range list {
		b.Next[s.name] = from[s.name]
		if b.More || from[s.name] >= s.size {
			continue
		}
		rest, err := readPart(i.path(s.name), from[s.name], s.size)
		if errors.Is(err, fs.ErrNotExist) {
			continue // applied and trimmed since the position was read
		} else if err != nil {
			return nil, err
		}
		for len(rest) > 0 {
			entry, size, whole := decodeFrame(rest)
			if !whole {
				size = nextFrame(rest)
				b.noteGap(s.name, size, size == len(rest))
			} else if b.More = b.endsBefore(entry, bytes); b.More {
				break
			} else {
				entry.segment, entry.offset = s.name, b.Next[s.name]
				b.Entries, b.Segment, bytes = append(b.Entries, entry), s.name, bytes+size
			}
			rest, b.Moved = rest[size:], true
			b.Next[s.name] += int64(size)
		}
	}
	return b, nil
}

func (b *Batch) endsBefore(next Entry, bytes int) bool {
	return len(b.Entries) > 0 && (next.Kind == Bulk || b.Entries[0].Kind == Bulk || len(b.Entries) >= batchEntries || bytes >= batchBytes)
}

func (b *Batch) noteGap(name string, bytes int, atEnd bool) {
	cause := "are damaged, and the requests in them are lost; check the disk"
	if atEnd {
		cause = "end it without making a whole request, as when the server stops before it has answered one"
	}
	b.Warnings = append(b.Warnings, fmt.Sprintf("skipped %d bytes of the log %s, which %s", bytes, name, cause))
}

func readPart(path string, from, to int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	part := make([]byte, to-from)
	_, err = file.ReadAt(part, from)
	return part, err
}

// Trim removes the segments that a committed position has passed. That is durable when it returns, so the next
// position may forget them.
func (i Inbox) Trim(applied Position) error {
	return i.locked(func() error {
		list, err := i.segments()
		removed := false
		for _, s := range list {
			if applied[s.name] >= s.size {
				_ = os.WriteFile(i.path(s.name+trimmedSuffix), nil, 0o666) // without it, the position keeps one name too many
				err, removed = errors.Join(err, os.Remove(i.path(s.name))), true
			}
		}
		if removed {
			i.forgetTrimmed(applied)
			err = errors.Join(err, syncFolder(i.dir))
		}
		return err
	})
}

// forgetTrimmed removes the marks of segments that a committed position no longer has. Any that stay go next time.
func (i Inbox) forgetTrimmed(applied Position) {
	entries, _ := os.ReadDir(i.dir)
	for _, entry := range entries {
		name, trimmed := strings.CutSuffix(entry.Name(), trimmedSuffix)
		if _, remembered := applied[name]; trimmed && !remembered {
			_ = os.Remove(i.path(entry.Name()))
		}
	}
}

// Scrub leaves no byte of what a committed position has passed, and no message that may quote a job's rows.
func (i Inbox) Scrub(applied Position) error {
	if err := i.Trim(applied); err != nil {
		return err
	}
	return i.locked(func() error {
		list, err := i.segments()
		for _, s := range list {
			if applied[s.name] > 0 {
				err = errors.Join(err, writeSynced(i.path(s.name), os.O_WRONLY, make([]byte, applied[s.name])))
			}
		}
		return errors.Join(err, i.scrubJobs())
	})
}

// Shorten gives a request that waits a payload that is no longer, in one write. It keeps its place and its id.
func (i Inbox) Shorten(entry Entry, payload []byte) error {
	return i.locked(func() error {
		frame, err := readPart(i.path(entry.segment), entry.offset, entry.offset+int64(headerSize+len(entry.Payload)))
		if err != nil {
			return err
		}
		copy(frame[headerSize:], append(payload, bytes.Repeat([]byte{' '}, len(entry.Payload)-len(payload))...))
		binary.BigEndian.PutUint32(frame[len(marker):], crc32.Checksum(frame[checkedAt:], castagnoli))
		file, err := os.OpenFile(i.path(entry.segment), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_, err = file.WriteAt(frame, entry.offset)
		return errors.Join(err, file.Sync(), file.Close())
	})
}

// Remove deletes the inbox with all that waits in it.
func (i Inbox) Remove() error { return i.locked(func() error { return os.RemoveAll(i.dir) }) }

func writeSynced(path string, flag int, content []byte) error {
	file, err := os.OpenFile(path, flag, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// makeFolder makes a folder and those above it so that they outlast a power cut.
func makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
