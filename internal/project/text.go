package project

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize is far above any real definition, query or graph file.
const maxFileSize = 16 << 20

// savedAs is how an editor stored a text file. One with any byte-order mark is written back as UTF-8 with a mark.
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
	text, err := DecodeText(raw)
	if err != nil {
		return "", plainText, err
	}
	saved := plainText
	if text != string(raw) {
		saved.encoding = unicode.UTF8BOM
	}
	if strings.Contains(text, "\r\n") {
		saved.lineEnd = "\r\n"
	}
	text = strings.TrimSuffix(strings.TrimLeft(text, "\uFEFF"), "\x1a")
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text), saved, nil
}

// DecodeText reads a file that has no `encoding` setting: it is UTF-8, or what its byte-order mark says.
func DecodeText(raw []byte) (string, error) {
	text, _, err := transform.String(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), string(raw))
	if before, _, hasNUL := strings.Cut(text, "\x00"); hasNUL || err != nil {
		return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8 (`encoding:`, such as windows-1252 or utf-16, is only for a stream's data files)",
			1+strings.Count(before, "\n"))
	}
	return text, nil
}

// textOf reads a file of the project, or a draft of it.
func (d *decoder) textOf(name string) (string, error) {
	if text, isDrafted := d.drafted[name]; isDrafted {
		return text, nil
	}
	text, _, err := readTextFile(d.project.Path(name))
	d.project.digest = sha256.Sum256(fmt.Appendf(d.project.digest[:], "%s\x00%s\x00%v", name, text, err))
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
