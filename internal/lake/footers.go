package lake

import (
	"io"

	"github.com/tarndata/tarn/internal/lake/datafile"
)

// A large file's footer costs more to read and check than the few rows that a lookup wants, so the last few are kept.
const (
	keptFooters   = 16
	largestFooter = 4 << 20
)

// fetcher reads rows by position from an open data file.
func (l *Lake) fetcher(file *dataFile, handle io.ReaderAt) (*datafile.Fetcher, error) {
	if kept, ok := l.footers.Get(file.Path); ok {
		return kept.Over(handle), nil
	}
	reader, err := datafile.Open(handle, file.Info)
	if err != nil {
		return nil, err
	}
	if l.limits.keptFooterBytes <= file.TailSize && file.TailSize <= largestFooter {
		l.footers.Add(file.Path, reader.Fetcher)
	}
	return reader.Fetcher, nil
}
