package datafile

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/schema"
)

var sampleColumns = []Column{{1, "id", schema.Text, true}, {2, "status", schema.Text, false}, {3, "count", schema.Integer, false},
	{4, "flag", schema.Boolean, false}, {5, "ratio", schema.Float, false}, {6, "absent", schema.Date, false}}

// writeSample gives a data file of many pages, and its rows.
func writeSample(t *testing.T, count int) ([]byte, Info, []schema.Row) {
	random := rand.New(rand.NewPCG(1, 2))
	maybe := func(value schema.Value) schema.Value { return []schema.Value{nil, value}[min(1, random.IntN(5))] }
	var out bytes.Buffer
	writer := NewWriter(&out, sampleColumns)
	relay := column.NewRelay(TypesOf(sampleColumns), writer.Append)
	rows := make([]schema.Row, count)
	for i := range rows {
		rows[i] = schema.Row{fmt.Sprint("row", i), maybe([]string{"", "new", "paid"}[random.IntN(3)]), maybe(int64(i/3000*i + i%2)),
			maybe(random.IntN(2) == 0), maybe(float64(i % 9)), nil}
		for c, value := range rows[i] {
			check(t, relay.Batch[c].Append(value))
		}
		check(t, relay.PassIfFull())
	}
	check(t, relay.Finish(nil))
	info, err := writer.Close()
	check(t, err)
	return out.Bytes(), info, rows
}

// The library is an independent reader of the pages that Writer lays out.
func TestTheLibraryReadsWhatWasWritten(t *testing.T) {
	content, info, rows := writeSample(t, groupRows+5000)
	reader, err := Open(bytes.NewReader(content), info)
	check(t, err)
	read := 0
	check(t, reader.EachBatch(sampleColumns, func(batch column.Batch) error {
		for c, field := range sampleColumns {
			want := column.Vector{Type: field.Type}
			var digests []uint64
			for _, row := range rows[read : read+batch.Rows()] {
				check(t, want.Append(row[c]))
				cell, _ := Encode(row[c], field.Type)
				digests = append(digests, Digest(cell))
			}
			if !bytes.Equal(batch[c].Present, want.Present) || !bytes.Equal(batch[c].Plain, want.Plain) || !slices.Equal(AppendDigests(nil, &want), digests) {
				t.Fatalf("%s differs after row %d", field.Name, read)
			}
		}
		read += batch.Rows()
		return nil
	}))
	if read != len(rows) {
		t.Fatalf("read %d rows of %d", read, len(rows))
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fetchAndCompare fails the test on a wrong cell, and returns any error.
func fetchAndCompare(t *testing.T, content []byte, info Info, rows []schema.Row, positions []uint32) error {
	t.Helper()
	reader, err := Open(bytes.NewReader(content), info)
	if err != nil {
		return err
	}
	for c, field := range sampleColumns {
		cells, err := reader.Fetch(field.ID, positions)
		if err != nil {
			return err
		}
		for i, position := range positions {
			if got := Decode(cells[i], field.Type); got != rows[position][c] {
				t.Fatalf("%s of row %d is %v, want %v", field.Name, position, got, rows[position][c])
			}
		}
	}
	return nil
}

func TestFetchGivesTheCellsWritten(t *testing.T) {
	content, info, rows := writeSample(t, 20_000)
	for _, stride := range []int{1, 7, 1999, 19_999} {
		var positions []uint32
		for position := 0; position < len(rows); position += stride {
			positions = append(positions, uint32(position))
		}
		check(t, fetchAndCompare(t, content, info, rows, positions))
	}
}

func TestFetchIsRightOrFailsWhateverBitIsWrong(t *testing.T) {
	content, info, rows := writeSample(t, 40)
	for bit := range 8 * len(content) {
		content[bit/8] ^= 1 << (bit % 8)
		_ = fetchAndCompare(t, content, info, rows, []uint32{0, 1, 2, 17, 38, 39})
		if bit%8 == 0 && Verify(t.Context(), bytes.NewReader(content), info) == nil {
			t.Fatalf("a wrong bit in byte %d passed", bit/8)
		}
		content[bit/8] ^= 1 << (bit % 8)
	}
}

// Index files hold these, so they must not change between releases.
func TestDigestsAreStable(t *testing.T) {
	for value, want := range map[schema.Value]uint64{nil: 1 << 63, "": 0x2d06800538d394c2, int64(-1): 1<<64 - 1, 1.0: 0x3ff0000000000000, true: 1, schema.Day(-1): 1<<64 - 1} {
		cell, _ := Encode(value, schema.Null)
		if got := Digest(cell); got != want {
			t.Errorf("the digest of %#v is %#x, want %#x", value, got, want)
		}
	}
}
