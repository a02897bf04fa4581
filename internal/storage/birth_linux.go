package storage

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Birth is the same for a file through renames and writes, and differs for one that takes over its inode. It is empty
// where the file system keeps no time of creation.
func Birth(location string) string {
	var info unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, location, 0, unix.STATX_INO|unix.STATX_BTIME, &info) != nil || info.Mask&unix.STATX_BTIME == 0 {
		return ""
	}
	return fmt.Sprintf("%x.%x.%x", info.Ino, info.Btime.Sec, info.Btime.Nsec)
}
