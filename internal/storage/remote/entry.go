package remote

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"github.com/gofrs/flock"
)

// Blocks are small because a data file's pages are: a lookup downloads little beyond the pages that it wants.
const (
	blockBytes  = 1 << 10
	sumBytes    = 4
	headerBytes = 12
	sumsSuffix  = ".sums"
)

// entry is the cached copy of one object, open and safe from eviction. It is two sparse files: the object's bytes in
// their own places, and a checksum for each block that is there, after a header with the object's size.
//
// A block counts only while its checksum is right. So nothing is ever synced, processes fill one entry together
// without a lock, and whatever a power cut or a stray write spoils is downloaded again.
type entry struct {
	data, sums *os.File
	lock       *flock.Flock
	size       int64
}

func blockSum(block []byte) uint32 {
	return max(1, crc32.Checksum(block, crc32.MakeTable(crc32.Castagnoli))) // 0 is a block that is not there
}

func appendSums(sums, content []byte) []byte {
	for block := range slices.Chunk(content, blockBytes) {
		sums = binary.LittleEndian.AppendUint32(sums, blockSum(block))
	}
	return sums
}

func blocksIn(bytes int64) int64 { return (bytes + blockBytes - 1) / blockBytes }

func sumOffset(offset int64) int64 { return headerBytes + offset/blockBytes*sumBytes }

// openEntry opens both files with a flag. The caller has the cache's lock.
func openEntry(path string, flag int) (_ *entry, err error) {
	e := &entry{lock: flock.New(path, flock.SetFlag(os.O_RDONLY))}
	if e.data, err = os.OpenFile(path, os.O_RDWR|flag, 0o666); err != nil {
		return nil, err
	}
	if e.sums, err = os.OpenFile(path+sumsSuffix, os.O_RDWR|flag, 0o666); err == nil {
		err = e.lock.RLock()
	}
	if err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

func (e *entry) closeFiles() { _, _ = e.data.Close(), e.sums.Close() }

func (e *entry) close() {
	e.closeFiles()
	_ = e.lock.Close()
}

func (e *entry) setSize(size int64) error {
	e.size = size
	header := binary.LittleEndian.AppendUint64(nil, uint64(size))
	_, err := e.sums.WriteAt(appendSums(header, header), 0)
	return errors.Join(err, e.data.Truncate(size))
}

// readSize reports whether the header is sound.
func (e *entry) readSize() bool {
	var header [headerBytes]byte
	if _, err := e.sums.ReadAt(header[:], 0); err != nil || blockSum(header[:8]) != binary.LittleEndian.Uint32(header[8:]) {
		return false
	}
	e.size = int64(binary.LittleEndian.Uint64(header[:]))
	info, err := e.data.Stat()
	return err == nil && info.Size() == e.size
}

// span is whole blocks, of which the object's last may be short.
type span struct{ start, end int64 }

func (s span) length() int64 { return s.end - s.start }

func (e *entry) around(offset, length int64) span {
	return span{min(offset, e.size) / blockBytes * blockBytes, min(blocksIn(offset+length)*blockBytes, e.size)}
}

// missing appends the parts of a span that are not cached. Given room for the span, it reads the blocks into that
// and checks them; otherwise it believes every checksum that is there.
func (e *entry) missing(found []span, s span, room []byte) ([]span, error) {
	sums := make([]byte, blocksIn(s.length())*sumBytes)
	if _, err := e.sums.ReadAt(sums, sumOffset(s.start)); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if room != nil && slices.ContainsFunc(sums, func(b byte) bool { return b != 0 }) {
		if _, err := e.data.ReadAt(room[:s.length()], s.start); err != nil {
			return nil, err
		}
	}
	for at := s.start; at < s.end; at, sums = at+blockBytes, sums[sumBytes:] {
		end, sum := min(at+blockBytes, s.end), binary.LittleEndian.Uint32(sums)
		switch last := len(found) - 1; {
		case sum != 0 && (room == nil || sum == blockSum(room[at-s.start:end-s.start])):
		case last >= 0 && found[last].end == at:
			found[last].end = end
		default:
			found = append(found, span{at, end})
		}
	}
	return found, nil
}

// fill stores a span from a stream that starts where the span does.
func (e *entry) fill(s span, from io.Reader) error {
	const pieceBytes = 256 * blockBytes
	buffer := make([]byte, min(s.length(), pieceBytes))
	for at := s.start; at < s.end; at += pieceBytes {
		piece := buffer[:min(s.end-at, pieceBytes)]
		if _, err := io.ReadFull(from, piece); err != nil {
			return err
		}
		if _, err := e.data.WriteAt(piece, at); err != nil {
			return err
		}
		if _, err := e.sums.WriteAt(appendSums(nil, piece), sumOffset(at)); err != nil {
			return err
		}
	}
	return nil
}
