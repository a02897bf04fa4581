package source

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

const headBytes = 4096

// input is a file's content, which can be read from the start any number of times.
type input struct {
	ctx      context.Context
	file     *os.File
	size     int64
	gzipped  bool
	head     []byte // the first bytes, decompressed
	progress func(bytes int64)
}

func openInput(ctx context.Context, path string, progress func(int64)) (*input, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("this is not an ordinary file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	in := &input{ctx: ctx, file: file, size: info.Size(), progress: progress}
	if err = in.readHead(); err == nil && bytes.HasPrefix(in.head, []byte{0x1f, 0x8b}) {
		in.gzipped = true
		err = in.readHead()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return in, nil
}

func (in *input) readHead() error {
	content, err := in.stream(false)
	if err == nil {
		in.head, err = io.ReadAll(io.LimitReader(content, headBytes))
	}
	return err
}

func (in *input) report(bytes int64) {
	if in.progress != nil {
		in.progress(min(bytes, in.size))
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// stream starts at the first byte. Only the main pass reports progress.
func (in *input) stream(main bool) (io.Reader, error) {
	var consumed int64
	section := io.NewSectionReader(in.file, 0, in.size)
	raw := readerFunc(func(p []byte) (int, error) {
		if err := in.ctx.Err(); err != nil {
			return 0, err
		}
		n, err := section.Read(p)
		if consumed += int64(n); main {
			in.report(consumed)
		}
		return n, err
	})
	if !in.gzipped {
		return raw, nil
	}
	archive, err := gzip.NewReader(bufio.NewReaderSize(raw, 64<<10))
	if err != nil {
		return nil, in.archiveError(err)
	}
	var produced int64
	return readerFunc(func(p []byte) (int, error) {
		n, err := archive.Read(p)
		produced += int64(n)
		if err != nil && !errors.Is(err, io.EOF) {
			return n, in.archiveError(err)
		}
		if tooLarge := checkExpansion(consumed, produced); tooLarge != nil {
			return n, tooLarge
		}
		return n, err
	}), nil
}

func (in *input) archiveError(err error) error {
	switch {
	case in.ctx.Err() != nil:
		return in.ctx.Err()
	case errors.Is(err, io.ErrUnexpectedEOF):
		return cutShort("the gzip archive ends early")
	}
	return fmt.Errorf("the gzip archive is damaged (%w); copy or export it again", err)
}

func checkExpansion(compressed, expanded int64) error {
	if expanded > FreeExpansion && expanded/MaxExpansion > compressed {
		return fmt.Errorf("the content expands to more than %d times its compressed size, which is the limit; supply it uncompressed", MaxExpansion)
	}
	return nil
}

// randomAccess serves the formats whose directory is at the end.
func (in *input) randomAccess(t *Table) (io.ReaderAt, int64, error) {
	if !in.gzipped {
		return in.file, in.size, nil
	}
	content, err := in.stream(false)
	if err != nil {
		return nil, 0, err
	}
	held := t.newSpool()
	_, err = io.Copy(held, content)
	return held, held.size, err
}

// spool holds bytes in memory, and in a temporary file once there are many.
type spool struct {
	file    *os.File
	flushed int64
	tail    []byte
	size    int64
}

var spoolMemory = 32 << 20

func (t *Table) newSpool() *spool {
	s := &spool{}
	t.closers = append(t.closers, s)
	return s
}

func (s *spool) Write(p []byte) (n int, err error) {
	s.tail = append(s.tail, p...)
	s.size += int64(len(p))
	if len(s.tail) < spoolMemory {
		return len(p), nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "tarn-read-*"); err != nil {
			return 0, err
		}
		_ = os.Remove(s.file.Name()) // so that a kill leaves nothing; Windows refuses, and Close tries again
	}
	_, err = s.file.Write(s.tail)
	s.flushed, s.tail = s.size, s.tail[:0]
	return len(p), err
}

func (s *spool) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 || offset > s.size {
		return 0, io.EOF
	}
	if offset < s.flushed {
		if n, err = s.file.ReadAt(p[:min(int64(len(p)), s.flushed-offset)], offset); err != nil {
			return n, err
		}
	}
	if n += copy(p[n:], s.tail[max(0, offset-s.flushed):]); n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (s *spool) Close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	_ = os.Remove(s.file.Name())
	return err
}
