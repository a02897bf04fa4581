package lake

import (
	"errors"
	"os"
	"path/filepath"
)

// Freeing space takes space: the catalog must record that a file has expired before the file can go.
// So the lake keeps some aside, in a file that holds nothing.
const (
	reserveFile = "reserve"
	reserveUnit = 1 << 20
)

// FreeReserve gives the disk the space that the lake at root has set aside. The next Tidy or Maintain takes it again.
func FreeReserve(root string) { _ = os.Remove(filepath.Join(root, reserveFile)) }

// keepReserve sets aside enough for a transaction that rewrites the whole catalog, if the disk can spare twice that.
func (l *Lake) keepReserve() {
	path := l.local.Location(reserveFile)
	wanted := (sizeOf(l.local.Location(catalogFile))/reserveUnit + 1) * reserveUnit
	missing := wanted - sizeOf(path)
	if l.Shared() || missing <= 0 || freeBytes(l.local.Location("")) < 2*missing {
		return
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return // the lake works without it
	}
	defer file.Close()
	for filling := make([]byte, reserveUnit); missing > 0 && err == nil; missing -= reserveUnit {
		_, err = file.Write(filling)
	}
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

var errNoRoom = errors.New("the disk has no room to spare")

// hasRoomToRewrite keeps compaction from filling a disk: the files that it replaces stay until they expire.
func (l *Lake) hasRoomToRewrite(files []*dataFile) bool {
	var bytes int64
	for _, file := range files {
		bytes += int64(float64(file.Size) * float64(file.liveRows()) / float64(file.Rows))
	}
	return bytes == 0 || l.remote != nil || freeBytes(l.files.Location(warehouseFolder)) > 2*bytes+reserveUnit
}
