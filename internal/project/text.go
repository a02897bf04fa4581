package project

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// maxFileSize is far above any real definition, query or graph file.
const maxFileSize = 16 << 20

// savedAs is how an editor stored a text file.
type savedAs struct {
	encoding encoding.Encoding
	lineEnd  string
}

var plainText = savedAs{unicode.UTF8, "\n"}

// readTextFile gives a file's text as UTF-8 with LF line ends, however it was saved.
func readTextFile(path string) (string, savedAs, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", plainText, err
	case !info.Mode().IsRegular():
		return "", plainText, errors.New("it is not a file")
	case info.Size() > maxFileSize:
		return "", plainText, fmt.Errorf("it is larger than %d MiB; split it", maxFileSize>>20)
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", plainText, err
	}
	saved := savedAs{encodingOf(raw), "\n"}
	decoded, err := saved.encoding.NewDecoder().Bytes(raw)
	if err != nil || bytes.IndexByte(decoded, 0) >= 0 {
		return "", plainText, errors.New("it is not text; save it as UTF-8")
	}
	if bytes.Contains(decoded, []byte("\r\n")) {
		saved.lineEnd = "\r\n"
	}
	text := strings.TrimSuffix(strings.TrimLeft(string(decoded), "\uFEFF"), "\x1a")
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text), saved, nil
}

func encodingOf(raw []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(raw, []byte{0xEF, 0xBB, 0xBF}):
		return unicode.UTF8BOM
	case bytes.HasPrefix(raw, []byte{0xFF, 0xFE}):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(raw, []byte{0xFE, 0xFF}):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case len(raw) > 1 && raw[0] != 0 && raw[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case len(raw) > 1 && raw[0] == 0 && raw[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case !utf8.Valid(raw):
		return charmap.Windows1252
	}
	return unicode.UTF8
}

// textOf reads a file of the project, or a draft of it.
func (d *decoder) textOf(name string) (string, error) {
	if text, isDrafted := d.drafted[name]; isDrafted {
		return text, nil
	}
	text, _, err := readTextFile(d.project.Path(name))
	return text, err
}

// readText reads the file that a definition names.
func (d *decoder) readText(path Text) Text {
	if !path.IsSet() {
		return Text{}
	}
	name := filepath.ToSlash(filepath.Clean(strings.ReplaceAll(path.Value, `\`, "/")))
	if !slices.Contains(d.project.Files, name) {
		d.project.Files = append(d.project.Files, name)
	}
	text, err := d.textOf(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		d.faultf(path.At, "there is no file %s; paths are relative to the folder that holds %s", path.Value, MainFile)
	case err != nil:
		d.faultf(path.At, "cannot read %s: %v", path.Value, withoutPath(err))
	case strings.TrimSpace(text) == "":
		d.faultf(path.At, "%s is empty", path.Value)
	}
	return Text{Value: text, At: Position{name, 1, 1}}
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
