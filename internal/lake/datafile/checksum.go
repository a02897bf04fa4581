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

// Verify reads a whole file and checks it.
func Verify(ctx context.Context, file io.ReaderAt, info Info) error {
	const piece = 256 << 10
	var checksum uint32
	buffer := make([]byte, min(info.Size, piece))
	for at := int64(0); at < info.Size; at += piece {
		part := buffer[:min(info.Size-at, piece)]
		if n, err := file.ReadAt(part, at); n < len(part) {
			return err
		}
		if checksum = crc32.Update(checksum, castagnoli, part); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if checksum != info.Checksum {
		return errChecksum
	}
	return nil
}

// survive turns a decoder's panic on damaged bytes into an error. Defer it.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("cannot decode it: %v", cause)
	}
}
