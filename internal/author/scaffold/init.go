// Package scaffold writes first definitions for users: an empty project, and a stream that fits a file.
package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tarndata/tarn/internal/project"
)

const starter = `# This project's definitions. More can go in defs/*.yaml.
# "tarn add FILE" writes a stream for a data file, and "tarn check" reports faults. For example:
#
#   streams:
#     orders:
#       files: inbox/orders/*.csv
#       key: id
#       fields: {id: text, customer_id: text, amount: "number(18,2)"}
#
#   transforms:
#     spend:
#       sql: SELECT customer_id, SUM(amount) AS total FROM orders GROUP BY customer_id
`

// Init starts a project in a folder, which is made if need be. It overwrites nothing.
func Init(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	main := filepath.Join(dir, project.MainFile)
	if err := create(main, starter); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is a project already; edit %s, or name another folder", dir, main)
	} else if err != nil {
		return err
	}
	if err := create(filepath.Join(dir, ".gitignore"), project.StateDir+"/\n"); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func create(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}
