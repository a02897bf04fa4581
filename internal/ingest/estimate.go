package ingest

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarndata/tarn/internal/ingest/files"
)

var errSampled = errors.New("enough was read")

// EstimateRows says how many rows the work's files hold: exactly if they are small, and otherwise from the
// size of the first rows. It fails as a run would if it meets a file that cannot be read.
func (s *Stream) EstimateRows(ctx context.Context, work *Work) (int64, error) {
	const sampleBytes = 8 << 20
	var rows, bytes int64
	for _, file := range work.toRead() {
		// The reader reports a block before it emits the block's rows, so a sample ends at the report before.
		var reported, emitted int64
		sampled := false
		progress := func(done int64) {
			if !sampled && emitted > 0 && bytes+reported >= sampleBytes {
				sampled, bytes = true, bytes+reported
			}
			reported = done
		}
		columns, _ := s.columnsOf(file)
		_, err := s.readFile(ctx, file, columns, progress, func(*files.Record) error {
			if sampled {
				return errSampled
			}
			emitted++
			return nil
		})
		if err != nil && !errors.Is(err, errSampled) {
			return 0, fmt.Errorf("%s: %w", file.name(), err)
		}
		if rows += emitted; !sampled {
			bytes += file.stamp.size
		}
		if bytes >= sampleBytes {
			return int64(float64(rows) * (float64(work.Bytes) / float64(bytes))), nil
		}
	}
	return rows, nil
}
