package ingest

import "github.com/tarndata/tarn/internal/hold"

// Identify gives the same text for as long as the stream's settings and its pending files are the same.
func (s *Stream) Identify(work *Work) string {
	var files []string
	for _, file := range work.pending {
		files = append(files, file.path, file.stamp.String())
	}
	return hold.Identify(s.source, s.definition, files)
}
