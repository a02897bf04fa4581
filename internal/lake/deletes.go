package lake

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"path"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndata/tarn/internal/lake/catalog"
)

// rowSet is a set of stored rows: positions by the name of their data file.
type rowSet map[string]*roaring.Bitmap

// deleteFile is the rows that one commit deleted, or that several did before they were folded.
// No row is in two of a snapshot's delete files. They may name data files that are gone.
type deleteFile struct {
	catalog.File
	rows rowSet
}

// dataFile is a data file as one snapshot sees it.
type dataFile struct {
	catalog.File
	// The bitmaps stay apart, since joining them would cost each lookup as much as there are deleted rows.
	deleted     []*roaring.Bitmap
	deletedRows int64
}

func (f *dataFile) name() string { return path.Base(f.Path) }

func (f *dataFile) liveRows() int64 { return f.Rows - f.deletedRows }

func (f *dataFile) applyDeletes(deletes []deleteFile) {
	name := f.name()
	for _, file := range deletes {
		if positions := file.rows[name]; positions != nil {
			f.deleted = append(f.deleted, positions)
			f.deletedRows += int64(positions.GetCardinality())
		}
	}
}

// without is the file after more of its rows have left.
func (f *dataFile) without(positions *roaring.Bitmap) *dataFile {
	return &dataFile{f.File, append(slices.Clone(f.deleted), positions), f.deletedRows + int64(positions.GetCardinality())}
}

func (f *dataFile) isDeleted(position uint32) bool {
	return slices.ContainsFunc(f.deleted, func(positions *roaring.Bitmap) bool { return positions.Contains(position) })
}

func (f *dataFile) allDeleted() *roaring.Bitmap { return roaring.FastOr(f.deleted...) }

// within keeps the rows of the given data files.
func (s rowSet) within(files []*dataFile) rowSet {
	kept := rowSet{}
	for _, file := range files {
		if positions := s[file.name()]; positions != nil {
			kept[file.name()] = positions
		}
	}
	return kept
}

func (s rowSet) count() (rows int64) {
	for _, positions := range s {
		rows += int64(positions.GetCardinality())
	}
	return rows
}

// encode gives each file's name and bitmap, both after their lengths, and then a checksum.
func (s rowSet) encode() ([]byte, error) {
	var out []byte
	for name, positions := range s {
		bitmap, err := positions.ToBytes()
		if err != nil {
			return nil, err
		}
		out = append(binary.LittleEndian.AppendUint32(out, uint32(len(name))), name...)
		out = append(binary.LittleEndian.AppendUint32(out, uint32(len(bitmap))), bitmap...)
	}
	return binary.LittleEndian.AppendUint32(out, crc32.ChecksumIEEE(out)), nil
}

// decodeRowSet shares the bytes that it is given.
func decodeRowSet(encoded []byte) (rowSet, error) {
	end := len(encoded) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(encoded[:end]) != binary.LittleEndian.Uint32(encoded[end:]) {
		return nil, errors.New("the checksum of its deleted rows is wrong")
	}
	rest := encoded[:end]
	next := func() (part []byte) {
		length := 4 + binary.LittleEndian.Uint32(rest)
		part, rest = rest[4:length], rest[length:]
		return part
	}
	set := rowSet{}
	for len(rest) > 0 {
		name, positions := string(next()), roaring.New()
		if _, err := positions.FromBuffer(next()); err != nil {
			return nil, err
		}
		set[name] = positions
	}
	return set, nil
}
