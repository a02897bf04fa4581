package edit

import (
	"fmt"
	"os"
	"path"
)

// FreeInbox names a folder for a new stream's files that holds none, as a removed stream's may.
func (e *Editor) FreeInbox(stream string) (string, error) {
	wanted := path.Join("inbox", stream)
	for folder, n := wanted, 2; ; folder, n = fmt.Sprintf("%s_%d", wanted, n), n+1 {
		location, err := Locate(e.dir, folder)
		if err != nil {
			return "", err
		}
		if files, _ := os.ReadDir(location); len(files) == 0 { // an upload reports a folder that cannot be used
			return folder, nil
		}
	}
}
