//go:build !unix

package ingest

import "os"

// stampOf has no change time to give here, so no stamp is trusted and every file is hashed.
func stampOf(location string) (s stamp, regular bool, err error) {
	info, err := os.Stat(location)
	if err != nil {
		return s, false, err
	}
	return stamp{size: info.Size(), modified: info.ModTime().UnixNano()}, info.Mode().IsRegular(), nil
}
