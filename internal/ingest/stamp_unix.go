//go:build unix

package ingest

import (
	"errors"

	"golang.org/x/sys/unix"
)

func stampOf(location string) (s stamp, regular bool, err error) {
	var info unix.Stat_t
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Stat(location, &info)
	}
	s = stamp{size: info.Size, modified: info.Mtim.Nano(), changed: info.Ctim.Nano(), inode: info.Ino}
	return s, err == nil && info.Mode&unix.S_IFMT == unix.S_IFREG, err
}
