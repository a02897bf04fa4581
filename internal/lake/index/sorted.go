package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
	"sort"
	"strings"
)

// A sorted index holds whole keys, so that rows can be walked in their order from any key. It is cut into runs, each
// sorted by itself, which bounds the memory that building one takes.
//
//	blocks:  up to 256 entries (length shared with the key before, length of the rest, the rest, position), CRC
//	footer:  entries of each run; for each block, where it ends and where its first key ends; those keys
//	trailer: runs, blocks, length of the footer, stamp, CRC of the footer and of these
const (
	sortedEntries = 256
	runEntries    = 1 << 20
	runBytes      = 32 << 20
	fenceSize     = 12
	trailerSize   = 20
)

// SortedBuilder collects a sorted index's entries.
type SortedBuilder struct {
	keys     []string
	keyBytes int
	done     uint32 // entries in earlier runs

	blocks, runs, fences, firstKeys []byte
}

// Add records the key of the next row.
func (b *SortedBuilder) Add(key string) {
	b.keys, b.keyBytes = append(b.keys, key), b.keyBytes+len(key)
	if len(b.keys) == runEntries || b.keyBytes >= runBytes {
		b.endRun()
	}
}

func (b *SortedBuilder) endRun() {
	for block := range slices.Chunk(Order(b.keys), sortedEntries) {
		start, previous := len(b.blocks), ""
		for _, at := range block {
			key, shared := b.keys[at], 0
			for shared < min(len(key), len(previous)) && key[shared] == previous[shared] {
				shared++
			}
			b.blocks = binary.AppendUvarint(binary.AppendUvarint(b.blocks, uint64(shared)), uint64(len(key)-shared))
			b.blocks = binary.AppendUvarint(append(b.blocks, key[shared:]...), uint64(b.done+at))
			previous = key
		}
		b.blocks = order.AppendUint32(b.blocks, blockSum(0, len(b.fences)/fenceSize, b.blocks[start:]))
		b.firstKeys = append(b.firstKeys, b.keys[block[0]]...)
		b.fences = order.AppendUint32(order.AppendUint64(b.fences, uint64(len(b.blocks))), uint32(len(b.firstKeys)))
	}
	b.runs = order.AppendUint32(b.runs, uint32(len(b.keys)))
	b.done += uint32(len(b.keys))
	b.keys, b.keyBytes = b.keys[:0], 0
}

// Finish returns the index and empties the builder. The stamp ties the index to its data file.
func (b *SortedBuilder) Finish(stamp uint32) []byte {
	b.endRun()
	out := append(append(append(b.blocks, b.runs...), b.fences...), b.firstKeys...)
	for _, number := range []int{len(b.runs) / 4, len(b.fences) / fenceSize, len(out) - len(b.blocks), int(stamp)} {
		out = order.AppendUint32(out, uint32(number))
	}
	out = order.AppendUint32(out, crc32.Checksum(out[len(b.blocks):], castagnoli))
	*b = SortedBuilder{}
	return out
}

// Order lists the places of keys from the least key to the greatest. Equal keys keep their order.
func Order(keys []string) []uint32 {
	heads := make([]head, len(keys))
	for i := range heads {
		heads[i].at = uint32(i)
	}
	sortFrom(0, heads, keys)
	places := make([]uint32, len(keys))
	for i, h := range heads {
		places[i] = h.at
	}
	return places
}

// head is seven bytes of a key and how many of them it has, so that sorting seldom reads the key itself.
type head struct {
	bytes uint64
	at    uint32
}

func sortFrom(depth int, heads []head, keys []string) {
	const width = 7
	for i, h := range heads {
		var chunk [width + 1]byte
		chunk[width] = byte(copy(chunk[:width], keys[h.at][depth:]))
		heads[i].bytes = binary.BigEndian.Uint64(chunk[:])
	}
	slices.SortFunc(heads, func(a, b head) int {
		if a.bytes != b.bytes {
			return cmp.Compare(a.bytes, b.bytes)
		}
		return int(a.at) - int(b.at)
	})
	for len(heads) > 0 {
		alike := 1
		for alike < len(heads) && heads[alike].bytes == heads[0].bytes {
			alike++
		}
		if alike > 1 && byte(heads[0].bytes) == width {
			sortFrom(depth+width, heads[:alike], keys)
		}
		heads = heads[alike:]
	}
}

// sortedFile is an open sorted index.
type sortedFile struct {
	file      io.ReaderAt
	rebuild   func() ([]byte, error)
	fences    []byte
	firstKeys string
}

// Run is a part of a sorted index, whose entries are numbered in order from 0. It is for one reader at a time.
type Run struct {
	*sortedFile
	entries, firstBlock int

	loaded    int
	keys      []string
	positions []uint32
}

// OpenSorted reads an index's footer. If a block turns out to be damaged, it reads on in what rebuild gives.
func OpenSorted(file io.ReaderAt, size int64, stamp uint32, rebuild func() ([]byte, error)) ([]*Run, error) {
	trailer := make([]byte, trailerSize)
	if size < trailerSize || readAt(file, trailer, size-trailerSize) != nil {
		return nil, ErrDamaged
	}
	length := int64(order.Uint32(trailer[8:])) + trailerSize
	if length > size || order.Uint32(trailer[12:]) != stamp {
		return nil, ErrDamaged
	}
	footer := make([]byte, length)
	if readAt(file, footer, size-length) != nil || crc32.Checksum(footer[:length-sumSize], castagnoli) != order.Uint32(trailer[16:]) {
		return nil, ErrDamaged
	}
	fencesAt := 4 * int(order.Uint32(trailer))
	keysAt := fencesAt + fenceSize*int(order.Uint32(trailer[4:]))
	shared := &sortedFile{file, rebuild, footer[fencesAt:keysAt], string(footer[keysAt:])}
	var runs []*Run
	firstBlock := 0
	for count := range slices.Chunk(footer[:fencesAt], 4) {
		run := &Run{sortedFile: shared, entries: int(order.Uint32(count)), firstBlock: firstBlock, loaded: -1}
		runs, firstBlock = append(runs, run), firstBlock+run.blocks()
	}
	return runs, nil
}

// ends gives where a block ends, and where its first key does. Both are 0 before the first block.
func (f *sortedFile) ends(block int) (inFile int64, inKeys uint32) {
	if block < 0 {
		return 0, 0
	}
	fence := f.fences[block*fenceSize:]
	return int64(order.Uint64(fence)), order.Uint32(fence[8:])
}

func (f *sortedFile) firstKey(block int) string {
	_, start := f.ends(block - 1)
	_, end := f.ends(block)
	return f.firstKeys[start:end]
}

func (f *sortedFile) read(block int) ([]byte, error) {
	start, _ := f.ends(block - 1)
	end, _ := f.ends(block)
	content := make([]byte, end-start)
	body := content[:len(content)-sumSize]
	if readAt(f.file, content, start) == nil && blockSum(0, block, body) == order.Uint32(content[len(body):]) {
		return body, nil
	}
	if f.rebuild == nil {
		return nil, ErrDamaged
	}
	built, err := f.rebuild()
	if err != nil {
		return nil, err
	}
	f.file, f.rebuild = bytes.NewReader(built), nil
	return f.read(block)
}

func (r *Run) blocks() int { return (r.entries + sortedEntries - 1) / sortedEntries }

func (r *Run) load(block int) error {
	if r.loaded == block {
		return nil
	}
	body, err := r.read(r.firstBlock + block)
	if err != nil {
		return err
	}
	next := func() int {
		number, size := binary.Uvarint(body)
		body = body[size:]
		return int(number)
	}
	r.loaded, r.keys, r.positions = block, r.keys[:0], r.positions[:0]
	var all strings.Builder
	all.Grow(sortedEntries * len(r.firstKey(r.firstBlock+block)))
	for previous := ""; len(body) > 0; {
		start := all.Len()
		all.WriteString(previous[:next()])
		rest := next()
		all.Write(body[:rest])
		body, previous = body[rest:], all.String()[start:]
		r.keys, r.positions = append(r.keys, previous), append(r.positions, uint32(next()))
	}
	return nil
}

// Len is the number of entries.
func (r *Run) Len() int { return r.entries }

// Search gives the number of entries below a key.
func (r *Run) Search(key string) (int, error) {
	block := sort.Search(r.blocks(), func(i int) bool { return r.firstKey(r.firstBlock+i) >= key }) - 1
	if block < 0 {
		return 0, nil
	}
	if err := r.load(block); err != nil {
		return 0, err
	}
	at, _ := slices.BinarySearch(r.keys, key)
	return block*sortedEntries + at, nil
}

// Entry gives the key and the row's position of the entry with that number.
func (r *Run) Entry(number int) (key string, position uint32, err error) {
	if err := r.load(number / sortedEntries); err != nil {
		return "", 0, err
	}
	return r.keys[number%sortedEntries], r.positions[number%sortedEntries], nil
}
