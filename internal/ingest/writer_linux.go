package ingest

import (
	"errors"

	"golang.org/x/sys/unix"
)

// hasWriter reports whether a process of this machine has the file open for writing, which is when the kernel refuses
// a read lease. It grants leases only to the file's owner and to root, so others see no writer.
func hasWriter(location string) bool {
	fd, err := unix.Open(location, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd) //nolint:errcheck // nothing was written
	if _, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); err == nil {
		// Closing would not end the lease while a child that is being started still has the descriptor.
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
	}
	return errors.Is(err, unix.EAGAIN) && !isOnNetwork(fd)
}

// isOnNetwork is true of the file systems that refuse a lease in the same way when their server has not granted one.
func isOnNetwork(fd int) bool {
	var info unix.Statfs_t
	if unix.Fstatfs(fd, &info) != nil {
		return false
	}
	kind := uint32(info.Type)
	return kind == unix.NFS_SUPER_MAGIC || kind == unix.CIFS_SUPER_MAGIC || kind == unix.SMB2_SUPER_MAGIC
}
