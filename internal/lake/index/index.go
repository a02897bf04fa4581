// Package index maps 32-bit codes of values to the positions of rows in one data file.
//
// An index is a cache, so it is never synced: every byte that a search reads is checksummed, and a bad one
// means "build it again". Different values may share a code, so the caller confirms the rows it fetches.
//
//	header:  magic, stamp, number of entries, first code of each block, CRC
//	blocks:  up to 128 entries (code<<32 | position) in order, CRC
package index

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
)

const (
	magic        = "TIX1"
	headerSize   = 12
	blockEntries = 128
	entrySize    = 8
	sumSize      = 4
	blockSize    = blockEntries*entrySize + sumSize
	// readAhead is the most blocks fetched by one read when wanted blocks lie close together.
	readAhead = 32
)

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// ErrDamaged means that the index must be built again.
var ErrDamaged = errors.New("the index is damaged")

// Builder collects an index's entries.
type Builder struct {
	entries []uint64
}

// Add records that the row at a position has a code.
func (b *Builder) Add(code, position uint32) {
	b.entries = append(b.entries, uint64(code)<<32|uint64(position))
}

// Finish returns the index and empties the builder. The stamp ties the index to its data file.
func (b *Builder) Finish(stamp uint32) []byte {
	entries := sortByCode(b.entries)
	b.entries = b.entries[:0]
	blocks := blockCount(len(entries))
	out := make([]byte, 0, headerSize+4*blocks+sumSize+blocks*blockSize)
	out = append(out, magic...)
	out = order.AppendUint32(out, stamp)
	out = order.AppendUint32(out, uint32(len(entries)))
	for block := range slices.Chunk(entries, blockEntries) {
		out = order.AppendUint32(out, uint32(block[0]>>32))
	}
	out = order.AppendUint32(out, crc32.Checksum(out, castagnoli))
	for i := range blocks {
		start := len(out)
		for _, entry := range entries[i*blockEntries : min((i+1)*blockEntries, len(entries))] {
			out = order.AppendUint64(out, entry)
		}
		out = order.AppendUint32(out, blockSum(stamp, i, out[start:]))
	}
	return out
}

func blockCount(entries int) int { return (entries + blockEntries - 1) / blockEntries }

// blockSum covers the block's place too, so that a good block in the wrong place is caught.
func blockSum(stamp uint32, block int, content []byte) uint32 {
	return crc32.Update(stamp+uint32(block), castagnoli, content)
}

// sortByCode is a radix sort, several times faster than comparing for the millions of entries of a full file.
func sortByCode(entries []uint64) []uint64 {
	const digitBits = 11
	if len(entries) < 1<<digitBits {
		slices.Sort(entries)
		return entries
	}
	spare := make([]uint64, len(entries))
	for shift := 32; shift < 64; shift += digitBits {
		var next [1 << digitBits]int
		for _, entry := range entries {
			next[entry>>shift%(1<<digitBits)]++
		}
		start := 0
		for digit, count := range next {
			next[digit], start = start, start+count
		}
		for _, entry := range entries {
			digit := entry >> shift % (1 << digitBits)
			spare[next[digit]] = entry
			next[digit]++
		}
		entries, spare = spare, entries
	}
	return entries
}

// Range is the codes from Low to High, both included.
type Range struct {
	Low, High uint32
}

// Search passes to found the positions whose codes lie in the ranges, which must be in order and apart,
// until it returns false. It reads only the header and the blocks that can hold them.
func Search(file io.ReaderAt, size int64, stamp uint32, ranges []Range, found func(position uint32) bool) error {
	r, err := open(file, size, stamp)
	if err != nil {
		return err
	}
	type visit struct {
		block int
		codes Range
	}
	visits, from := make([]visit, 0, len(ranges)+1), 0
	for _, codes := range ranges {
		from = r.lastBlockBelow(codes.Low, from)
		for block := from; block < r.blocks && r.firstCode(block) <= codes.High; block++ {
			visits = append(visits, visit{block, codes})
		}
	}
	for i, v := range visits {
		if !r.holds(v.block) {
			last := v.block
			for _, next := range visits[i+1:] {
				if next.block > last+2 || next.block >= v.block+readAhead {
					break
				}
				last = next.block
			}
			if err := r.load(v.block, last); err != nil {
				return err
			}
		}
		block := r.block(v.block)
		entry := func(i int) uint64 { return order.Uint64(block[i*entrySize:]) }
		count := len(block) / entrySize
		at, least := 0, uint64(v.codes.Low)<<32
		for step := blockEntries / 2; step > 0; step /= 2 {
			if at+step <= count && entry(at+step-1) < least {
				at += step
			}
		}
		if at < count && entry(at) < least {
			at++
		}
		for ; at < count && uint32(entry(at)>>32) <= v.codes.High; at++ {
			if !found(uint32(entry(at))) {
				return nil
			}
		}
	}
	return nil
}

type reader struct {
	file   io.ReaderAt
	size   int64
	stamp  uint32
	blocks int
	header []byte
	loaded []byte // checked blocks, from first
	first  int
}

func open(file io.ReaderAt, size int64, stamp uint32) (*reader, error) {
	fixed := make([]byte, headerSize)
	if err := readAt(file, fixed, 0); err != nil {
		return nil, err
	}
	entries := int(order.Uint32(fixed[8:]))
	r := &reader{file: file, size: size, stamp: stamp, blocks: blockCount(entries)}
	length := headerSize + 4*r.blocks
	if string(fixed[:4]) != magic || order.Uint32(fixed[4:]) != stamp || size != int64(length+entries*entrySize+(r.blocks+1)*sumSize) {
		return nil, ErrDamaged
	}
	r.header = make([]byte, length+sumSize)
	if err := readAt(file, r.header, 0); err != nil {
		return nil, err
	}
	if crc32.Checksum(r.header[:length], castagnoli) != order.Uint32(r.header[length:]) {
		return nil, ErrDamaged
	}
	return r, nil
}

func (r *reader) firstCode(block int) uint32 { return order.Uint32(r.header[headerSize+4*block:]) }

// lastBlockBelow gives the last block that starts below a code, or from. It gallops, as the next one wanted is often near.
func (r *reader) lastBlockBelow(code uint32, from int) int {
	step := 1
	for ; from+step < r.blocks && r.firstCode(from+step) < code; step *= 2 {
		from += step
	}
	for step /= 2; step > 0; step /= 2 {
		if from+step < r.blocks && r.firstCode(from+step) < code {
			from += step
		}
	}
	return from
}

func (r *reader) holds(block int) bool {
	return block >= r.first && (block-r.first)*blockSize < len(r.loaded)
}

func (r *reader) load(first, last int) error {
	offset := int64(len(r.header) + first*blockSize)
	length := int(min(int64((last-first+1)*blockSize), r.size-offset))
	r.first, r.loaded = first, slices.Grow(r.loaded[:0], length)[:length]
	if err := readAt(r.file, r.loaded, offset); err != nil {
		return err
	}
	for i := first; i <= last; i++ {
		block := r.block(i)
		if blockSum(r.stamp, i, block) != order.Uint32(block[len(block):len(block)+sumSize]) {
			return ErrDamaged
		}
	}
	return nil
}

func (r *reader) block(i int) []byte {
	start := (i - r.first) * blockSize
	return r.loaded[start : min(start+blockSize, len(r.loaded))-sumSize]
}

func readAt(file io.ReaderAt, into []byte, offset int64) error {
	n, err := file.ReadAt(into, offset)
	switch {
	case n == len(into):
		return nil
	case errors.Is(err, io.EOF):
		return ErrDamaged
	}
	return err
}
