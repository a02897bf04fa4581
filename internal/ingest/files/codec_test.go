package files_test

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

func withFooter(content string, edit func(*format.FileMetaData)) string {
	metadata := must(parquet.OpenFile(strings.NewReader(content), int64(len(content)))).Metadata()
	edit(metadata)
	footer := must(thrift.Marshal(new(thrift.CompactProtocol), metadata))
	footer = binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))
	return content[:len(content)-4] + string(footer) + "PAR1"
}

func TestSoundParquetIsReadOrItsCodecNamed(t *testing.T) {
	type row struct{ N int64 }
	var file bytes.Buffer
	must(0, parquet.Write(&file, []row{{1}, {2}}, parquet.MaxRowsPerRowGroup(1), parquet.Compression(&parquet.Lz4Raw)))
	withCodecs := func(codecs ...format.CompressionCodec) string {
		return withFooter(file.String(), func(m *format.FileMetaData) {
			for i, codec := range codecs {
				m.RowGroups[i].Columns[0].MetaData.Codec = codec
			}
		})
	}
	runCases(t, []readCase{
		{name: "old LZ4", content: withCodecs(format.Lz4, format.Lz4), fields: "n", want: "1 / 2"},
		{name: "LZO", content: withCodecs(format.LZO, format.LZO), fields: "n", fails: "codec LZO"},
		{name: "two codecs", content: withCodecs(format.Lz4Raw, format.Gzip), fields: "n", fails: "LZ4_RAW and GZIP"},
		{name: "no count of rows", content: withFooter(file.String(), func(m *format.FileMetaData) { m.NumRows = 0 }), fields: "n", want: "1 / 2"},
		{name: "encrypted", file: "t.parquet", content: "PARE\x00\x00\x00\x00PARE", fields: "n", fails: "encrypted"},
	})
}
