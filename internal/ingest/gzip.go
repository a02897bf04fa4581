package ingest

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
	"os"

	"github.com/zeebo/xxh3"
)

// content identifies what a file holds once it is decompressed.
type content struct {
	hash    string
	trailer string // as a gzip file of it would end
}

const (
	gzipMagic    = "\x1f\x8b"
	trailerBytes = 8
)

// trailerOf is empty unless the file is gzipped. Keeping the trailer lets its content be known later, at no cost now.
func trailerOf(location string) string {
	file, err := os.Open(location)
	if err != nil {
		return ""
	}
	defer file.Close()
	magic, trailer := make([]byte, len(gzipMagic)), make([]byte, trailerBytes)
	if _, err := io.ReadFull(file, magic); err != nil || string(magic) != gzipMagic {
		return ""
	}
	if _, err := file.Seek(-trailerBytes, io.SeekEnd); err != nil {
		return ""
	}
	if _, err := io.ReadFull(file, trailer); err != nil {
		return ""
	}
	return hex.EncodeToString(trailer)
}

// holds reports whether the file has the content that was loaded, whether or not either is compressed.
func (f *sourceFile) holds(ctx context.Context, loaded loadedFile) bool {
	if f.hash == loaded.hash {
		return true
	}
	if f.content == nil && (loaded.Trailer != "" || f.object != nil || trailerOf(f.location) != "") {
		f.content = &content{}
		if found, err := f.readContent(ctx); err == nil { // otherwise the load says what is wrong with it
			f.content = &found
		}
	}
	return f.content != nil && f.content.hash != "" && (f.content.hash == loaded.hash || f.content.trailer == loaded.Trailer || f.hash == loaded.hash) // an object is hashed only now
}

func (f *sourceFile) readContent(ctx context.Context) (content, error) {
	location, done, err := f.local(ctx)
	if err != nil {
		return content{}, err
	}
	defer done()
	file, err := os.Open(location)
	if err != nil {
		return content{}, err
	}
	defer file.Close()
	var plain io.Reader = file
	if trailerOf(location) != "" {
		if plain, err = gzip.NewReader(bufio.NewReader(file)); err != nil {
			return content{}, err
		}
	}
	hasher, checksum, size := xxh3.New(), crc32.NewIEEE(), int64(0)
	for err == nil {
		var n int64
		if n, err = io.CopyN(io.MultiWriter(hasher, checksum), plain, 1<<20); ctx.Err() != nil {
			return content{}, ctx.Err()
		}
		size += n
	}
	if !errors.Is(err, io.EOF) {
		return content{}, err
	}
	sum := hasher.Sum128().Bytes()
	trailer := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, checksum.Sum32()), uint32(size))
	return content{hex.EncodeToString(sum[:]), hex.EncodeToString(trailer)}, nil
}
