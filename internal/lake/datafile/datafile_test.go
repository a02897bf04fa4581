package datafile

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/tarndata/tarn/internal/schema"
)

type sample struct {
	ID     string   `parquet:"id,id(1)"`
	Status *string  `parquet:"status,optional,id(2)"`
	Count  *int64   `parquet:"count,optional,id(3)"`
	Flag   *bool    `parquet:"flag,optional,id(4)"`
	Ratio  *float64 `parquet:"ratio,optional,id(5)"`
}

var sampleColumns = []Column{{1, "id", schema.Text, true}, {2, "status", schema.Text, false}, {3, "count", schema.Integer, false},
	{4, "flag", schema.Boolean, false}, {5, "ratio", schema.Float, false}, {6, "absent", schema.Date, false}}

func maybe[T any](random *rand.Rand, value T) (*T, schema.Value) {
	if random.IntN(5) == 0 {
		return nil, nil
	}
	return &value, value
}

// writeSample gives a data file of many pages, and its rows.
func writeSample(t *testing.T, count int) ([]byte, Info, []schema.Row) {
	random := rand.New(rand.NewPCG(1, 2))
	samples, rows := make([]sample, count), make([]schema.Row, count)
	for i := range samples {
		s, row := &samples[i], make(schema.Row, len(sampleColumns))
		s.ID = fmt.Sprint("row", i)
		row[0], rows[i] = s.ID, row
		s.Status, row[1] = maybe(random, []string{"", "new", "paid"}[random.IntN(3)])
		s.Count, row[2] = maybe(random, int64(i/3000*i+i%2))
		s.Flag, row[3] = maybe(random, random.IntN(2) == 0)
		s.Ratio, row[4] = maybe(random, float64(i%9))
	}
	var source, out bytes.Buffer
	check(t, parquet.Write(&source, samples))
	reader, err := Open(bytes.NewReader(source.Bytes()), Info{Rows: int64(count), Size: int64(source.Len())})
	check(t, err)
	writer, err := NewWriter(&out, sampleColumns, reader)
	check(t, err)
	var cursors []*Cursor
	for _, column := range sampleColumns {
		cursors = append(cursors, reader.Cursor(column.ID))
	}
	check(t, writer.Append(cursors, slices.Repeat([]bool{true}, count), make([][]uint64, len(cursors))))
	info, err := writer.Close()
	check(t, err)
	return out.Bytes(), info, rows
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
	for c, column := range sampleColumns {
		cells, err := reader.Fetch(column.ID, positions)
		if err != nil {
			return err
		}
		for i, position := range positions {
			if got := Decode(cells[i], column.Type); got != rows[position][c] {
				t.Fatalf("%s of row %d is %v, want %v", column.Name, position, got, rows[position][c])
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
