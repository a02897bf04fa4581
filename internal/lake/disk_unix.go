//go:build unix

package lake

import (
	"io/fs"
	"math"
	"syscall"
)

func inodeOf(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// freeBytes is the room on the disk that holds a path, or no limit if it does not say.
func freeBytes(path string) int64 {
	var disk syscall.Statfs_t
	if syscall.Statfs(path, &disk) != nil || disk.Blocks == 0 {
		return math.MaxInt64
	}
	return int64(disk.Bavail * uint64(disk.Bsize))
}
