package source

import (
	"errors"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"
)

var errEncrypted = errors.New("the Parquet file is encrypted; export it without encryption")

// emptyPages lets a codec take no bytes for no values, which is how Spark writes a version 2 page of nulls.
type emptyPages struct{ compress.Codec }

func (c emptyPages) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.Codec.Decode(dst, src)
}

var readCodecs = map[format.CompressionCodec]bool{
	format.Uncompressed: true, format.Snappy: true, format.Gzip: true, format.Brotli: true, format.Zstd: true, format.Lz4: true, format.Lz4Raw: true,
}

func parquetCodecs() parquet.FileOption {
	var codecs []compress.Codec
	for codec := range readCodecs {
		codecs = append(codecs, emptyPages{parquet.LookupCompressionCodec(codec)})
	}
	return parquet.FileCompressionCodecs(codecs...)
}

// checkChunks names what a sound file may have and the library cannot read, which would else pass for damage.
func checkChunks(groups []format.RowGroup) error {
	const advice = "export it with Snappy, gzip or Zstandard throughout"
	for _, group := range groups {
		for i, chunk := range group.Columns {
			meta := &chunk.MetaData
			column := strings.Join(meta.PathInSchema, ".")
			switch first := groups[0].Columns[i].MetaData.Codec; {
			case chunk.CryptoMetadata.Value != nil:
				return errEncrypted
			case !readCodecs[meta.Codec]:
				return fmt.Errorf("the Parquet column %q has the codec %s, which Tarn cannot read; %s", column, meta.Codec, advice)
			case meta.Codec != first:
				return fmt.Errorf("the Parquet column %q has the codecs %s and %s, and Tarn reads only one for each column; %s", column, first, meta.Codec, advice)
			}
			if err := checkExpansion(meta.TotalCompressedSize, meta.TotalUncompressedSize); err != nil {
				return err
			}
		}
	}
	return nil
}
