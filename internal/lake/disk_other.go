//go:build !unix

package lake

import (
	"io/fs"
	"math"
)

// inodeOf differs between any two calls that could matter, so only the host and the folder recognise a catalog.
func inodeOf(fs.FileInfo) uint64 { return 0 }

func freeBytes(string) int64 { return math.MaxInt64 }
