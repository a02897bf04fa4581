//go:build !unix

package lake

import "io/fs"

// inodeOf differs between any two calls that could matter, so only the host and the folder recognise a catalog.
func inodeOf(info fs.FileInfo) uint64 { return uint64(info.ModTime().UnixNano()) }
