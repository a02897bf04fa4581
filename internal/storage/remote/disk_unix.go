//go:build unix

package remote

import (
	"io/fs"
	"syscall"
)

// diskBytes is the space that a sparse file really takes.
func diskBytes(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }
