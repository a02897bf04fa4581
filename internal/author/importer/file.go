package importer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
)

// declaredEncoding is in an XML declaration. It no longer holds once the file is decoded, or was saved again by an editor.
var declaredEncoding = regexp.MustCompile(`\A(\s*<\?xml[^>]*?)[ \t]encoding\s*=\s*["'][^"'>]*["']`)

// readText gives a file as UTF-8 with LF line ends.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, export.MaxBytes+1))
	if err != nil {
		return "", err
	}
	if len(raw) > export.MaxBytes {
		return "", fmt.Errorf("%s is larger than %d MiB; export one transform at a time, or for a data file use `tarn add`", path, export.MaxBytes>>20)
	}
	text, err := project.DecodeText(raw)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return strings.ReplaceAll(declaredEncoding.ReplaceAllString(text, "$1"), "\r\n", "\n"), nil
}

// writeNew writes a file of the project under the first name like the wanted one that is free or has that content.
func (im *importer) writeNew(wanted, content string) (string, error) {
	extension := filepath.Ext(wanted)
	for name, n := wanted, 2; ; name, n = fmt.Sprintf("%s_%d%s", strings.TrimSuffix(wanted, extension), n, extension), n+1 {
		existing, err := readText(im.project.Path(name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return name, im.write(name, content)
		case err != nil || sameText(existing, content):
			return name, err
		}
	}
}

// write replaces a file of the project all at once, so that a running server never reads half of it.
func (im *importer) write(name, content string) error {
	path := im.project.Path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", []byte(strings.TrimSpace(content)+"\n"), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func sameText(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }
