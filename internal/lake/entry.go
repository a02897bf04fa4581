package lake

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/schema"
)

// entry is a small commit: its changes in the columns of changeColumns. It is in the catalog until its tail is flushed,
// and then in the tail's log, where it is the version's feed.
//
//	entry:  length of the rest, CRC of what follows it, version, and as a Snappy block: rows, then each column
//	column: field id, kind, precision, scale, length of its cells, a byte for each row that says if it has a cell, the cells
type entry struct {
	version int64
	ids     []int // of the fields
	changes *change.Set
	encoded []byte
}

const entryHeader = 16

var errBadEntry = errors.New("a small commit has the wrong checksum or length")

func newEntry(version int64, ids []int, changes *change.Set) *entry {
	batch := changes.Batch()
	plain := binary.AppendUvarint(make([]byte, 0, batch.Size()+len(batch)*(changes.Rows+16)), uint64(changes.Rows))
	for i, v := range batch {
		id := 0
		if i < len(ids) {
			id = ids[i]
		}
		for _, number := range []int{id, int(v.Type.Kind), v.Type.Precision, v.Type.Scale, len(v.Plain)} {
			plain = binary.AppendUvarint(plain, uint64(number))
		}
		plain = append(append(plain, v.Present...), v.Plain...)
	}
	encoded := append(binary.LittleEndian.AppendUint64(make([]byte, 8, entryHeader), uint64(version)), s2.EncodeSnappy(nil, plain)...)
	binary.LittleEndian.PutUint32(encoded, uint32(len(encoded)-4))
	binary.LittleEndian.PutUint32(encoded[4:], crc32.ChecksumIEEE(encoded[8:]))
	return &entry{version, ids, changes, encoded}
}

// eachEntry decodes, of entries that lie end to end, those after one version and up to another.
func eachEntry(log []byte, since, until int64, visit func(*entry) error) error {
	for len(log) > 0 {
		if len(log) < entryHeader {
			return errBadEntry
		}
		size := 4 + int(binary.LittleEndian.Uint32(log))
		if size < entryHeader || size > len(log) || crc32.ChecksumIEEE(log[8:size]) != binary.LittleEndian.Uint32(log[4:]) {
			return errBadEntry
		}
		e := &entry{version: int64(binary.LittleEndian.Uint64(log[8:])), encoded: log[:size:size]}
		if log = log[size:]; e.version <= since || e.version > until {
			continue
		}
		if err := e.decode(); err != nil {
			return err
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

func (e *entry) decode() error {
	plain, err := s2.Decode(nil, e.encoded[entryHeader:])
	if err != nil {
		return err
	}
	next := func() int {
		number, size := binary.Uvarint(plain)
		plain = plain[size:]
		return int(number)
	}
	var batch column.Batch
	for rows := next(); len(plain) > 0; {
		if id := next(); id > 0 {
			e.ids = append(e.ids, id)
		}
		t := schema.Type{Kind: schema.Kind(next()), Precision: next(), Scale: next()}
		end := rows + next()
		batch, plain = append(batch, column.Vector{Type: t, Present: plain[:rows], Plain: plain[rows:end]}), plain[end:]
	}
	e.changes = change.Of(batch)
	return nil
}

// size is about what the entry takes in memory, apart from a header for each cell.
func (e *entry) size() int64 {
	size, _ := s2.DecodedLen(e.encoded[entryHeader:]) // it was encoded here
	return int64(size)
}

func (e *entry) changeTypes() []change.Cell { return e.changes.Columns[len(e.ids)] }

// eachLeaving visits the place of each row that leaves.
func (e *entry) eachLeaving(visit func(file int, position uint32)) {
	positions := e.changes.Columns[len(e.ids)+2]
	for row, file := range e.changes.Columns[len(e.ids)+1] {
		if file != change.Null {
			visit(int(file.Int()), uint32(positions[row].Int()))
		}
	}
}

// feed gives the version, the type of change and some fields, in the types that those have now.
func (e *entry) feed(fields []datafile.Column) *change.Set {
	rows := e.changes.Rows
	set := (&change.Set{Rows: rows}).With(schema.Integer, slices.Repeat(change.Integers([]int64{e.version}), rows)).With(schema.Text, e.changeTypes())
	for _, field := range fields {
		at := slices.Index(e.ids, field.ID)
		if at >= 0 && e.changes.Types[at].SameStorage(field.Type) {
			set = set.With(field.Type, e.changes.Columns[at])
			continue
		}
		cells := make([]change.Cell, rows)
		for row := 0; at >= 0 && row < rows; row++ { // a number that has gained digits, so it fits
			cells[row], _ = change.Encode(e.changes.Columns[at][row].Value(e.changes.Types[at]), field.Type)
		}
		set = set.With(field.Type, cells)
	}
	return set
}
