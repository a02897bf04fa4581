package api

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"time"
)

// Kind is what an entry asks for.
type Kind byte

// The kinds, and what their payloads hold.
const (
	Upsert Kind = 'U' // a JSON array of records
	Delete Kind = 'D' // a JSON array of keys
	Bulk   Kind = 'B' // the id of a job
)

// Entry is one accepted request.
type Entry struct {
	Kind Kind
	// ID sorts by arrival, and names the request in the rejects.
	ID      string
	Payload []byte
	// Where its frame is, once it has been read.
	segment string
	offset  int64
}

// A frame is: marker, CRC-32C of all that follows it, payload length, kind, microseconds, a random number, payload.
// The marker is not UTF-8, so a reader finds the next frame after damage without being misled by records.
const (
	marker     = "\xff\xfeT1"
	checkedAt  = 8
	headerSize = checkedAt + 4 + 1 + 8 + 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func encodeFrame(kind Kind, payload []byte) []byte {
	frame := append(make([]byte, 0, headerSize+len(payload)), marker+"\x00\x00\x00\x00"...)
	frame = append(binary.BigEndian.AppendUint32(frame, uint32(len(payload))), byte(kind))
	frame = binary.BigEndian.AppendUint64(frame, uint64(time.Now().UnixMicro()))
	frame = append(binary.BigEndian.AppendUint32(frame, rand.Uint32()), payload...)
	binary.BigEndian.PutUint32(frame[len(marker):], crc32.Checksum(frame[checkedAt:], castagnoli))
	return frame
}

func idOf(frame []byte) string {
	arrived := time.UnixMicro(int64(binary.BigEndian.Uint64(frame[headerSize-12:]))).UTC()
	return fmt.Sprintf("%s-%x", arrived.Format("20060102T150405.000000Z"), frame[headerSize-4:headerSize])
}

// decodeFrame reads the frame that the data starts with, if it is whole.
func decodeFrame(data []byte) (entry Entry, size int, whole bool) {
	if len(data) < headerSize || string(data[:len(marker)]) != marker {
		return entry, 0, false
	}
	size = headerSize + int(binary.BigEndian.Uint32(data[checkedAt:]))
	if size > len(data) || crc32.Checksum(data[checkedAt:size], castagnoli) != binary.BigEndian.Uint32(data[len(marker):]) {
		return entry, 0, false
	}
	return Entry{Kind: Kind(data[checkedAt+4]), ID: idOf(data), Payload: data[headerSize:size]}, size, true
}

// nextFrame is where the first whole frame after the start begins, or the data's end.
func nextFrame(data []byte) int {
	for at := 1; ; at++ {
		skipped := bytes.Index(data[at:], []byte(marker))
		if skipped < 0 {
			return len(data)
		}
		at += skipped
		if _, _, whole := decodeFrame(data[at:]); whole {
			return at
		}
	}
}
