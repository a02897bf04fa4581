package datafile

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// Info is what the catalog remembers of a file, to tell whether it is still what was written.
type Info struct {
	Rows     int64  `json:"rows,omitempty"`
	Size     int64  `json:"size,omitempty"`
	Checksum uint32 `json:"crc,omitempty"`
	// The tail is the offset index and the footer. With the pages' own checksums it guards reads of single rows.
	TailSize     int64  `json:"tail_size,omitempty"`
	TailChecksum uint32 `json:"tail_crc,omitempty"`
}

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	errChecksum = errors.New("its checksum is wrong")
)

// summingWriter keeps the size and checksum of what passes through it.
type summingWriter struct {
	out      io.Writer
	size     int64
	checksum uint32
}

func (w *summingWriter) Write(content []byte) (int, error) {
	w.size += int64(len(content))
	w.checksum = crc32.Update(w.checksum, castagnoli, content)
	return w.out.Write(content)
}

// Copy copies a whole file, and returns its size and checksum.
func Copy(ctx context.Context, out io.Writer, file io.ReaderAt, size int64) (Info, error) {
	const piece = 256 << 10
	sum := summingWriter{out: out}
	buffer := make([]byte, min(size, piece))
	for sum.size < size {
		part := buffer[:min(size-sum.size, piece)]
		if n, err := file.ReadAt(part, sum.size); n < len(part) {
			return Info{}, err
		}
		if _, err := sum.Write(part); err != nil {
			return Info{}, err
		}
		if err := ctx.Err(); err != nil {
			return Info{}, err
		}
	}
	return Info{Size: size, Checksum: sum.checksum}, nil
}

// Verify reads a whole file and checks it.
func Verify(ctx context.Context, file io.ReaderAt, info Info) error {
	found, err := Copy(ctx, io.Discard, file, info.Size)
	if err == nil && found.Checksum != info.Checksum {
		return errChecksum
	}
	return err
}

// survive turns a decoder's panic on damaged bytes into an error. Defer it.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("cannot decode it: %v", cause)
	}
}
