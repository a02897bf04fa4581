package lake

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/tarndata/tarn/internal/storage"
)

// TempFolder makes a folder for rows on their way in or out of the lake at root, where a purge finds what a crash
// left. It does not start a lake that is not there.
func TempFolder(root string) (path string, remove func(), err error) {
	if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) {
		path, err = os.MkdirTemp("", "tarn-")
		return path, func() { _ = os.RemoveAll(path) }, err
	}
	scratch := storage.ClaimScratch(SpillDir(root))
	if scratch.Path == "" {
		return "", nil, fmt.Errorf("cannot write in %s; make it writable", SpillDir(root))
	}
	if err := os.Mkdir(scratch.Path, 0o700); err != nil {
		return "", nil, errors.Join(err, scratch.Release())
	}
	return scratch.Path, func() { _ = scratch.Release() }, nil // otherwise the next claim removes it
}
