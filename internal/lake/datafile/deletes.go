package datafile

import (
	"bufio"
	"io"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/parquet-go/parquet-go"
)

// positionDelete is a row of a position delete file, under the ids that Iceberg reserves.
type positionDelete struct {
	Location string `parquet:"file_path,dict,id(2147483546)"`
	Position int64  `parquet:"pos,id(2147483545)"`
}

// WriteDeletes writes an Iceberg position delete file, given the deleted rows of each data file's location.
func WriteDeletes(out io.Writer, deleted map[string]*roaring.Bitmap) (Info, error) {
	buffer := bufio.NewWriter(out)
	sum := summingWriter{out: buffer}
	file := parquet.NewGenericWriter[positionDelete](&sum, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.DataPageStatistics(false), parquet.WriteBufferSize(0), parquet.MaxRowsPerRowGroup(4*groupRows))
	var count int64
	positions, rows := make([]uint32, 1024), make([]positionDelete, 1024)
	for _, location := range slices.Sorted(maps.Keys(deleted)) {
		iterator := deleted[location].ManyIterator()
		for n := iterator.NextMany(positions); n > 0; n = iterator.NextMany(positions) {
			for i, position := range positions[:n] {
				rows[i] = positionDelete{location, int64(position)}
			}
			if _, err := file.Write(rows[:n]); err != nil {
				return Info{}, err
			}
			count += int64(n)
		}
	}
	if err := file.Close(); err != nil {
		return Info{}, err
	}
	return Info{Rows: count, Size: sum.size, Checksum: sum.checksum}, buffer.Flush()
}
