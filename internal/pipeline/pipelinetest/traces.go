package pipelinetest

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro/ocf"
)

// Traces lists where any of some texts occurs, in any case, in the files below a folder. It decodes Parquet, manifests, logs and
// the tails in a catalog, with none of the lake's own readers.
func Traces(t testing.TB, dir string, texts ...string) (places []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if err == nil {
			content, err = withDecoded(path, content)
		}
		places = append(places, TracesIn(strings.TrimPrefix(path, dir), content, texts...)...)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return places
}

// TracesIn is Traces for one file's content, as Decoded gives it.
func TracesIn(name string, content []byte, texts ...string) (places []string) {
	content = bytes.ToLower(content)
	for _, text := range texts {
		if bytes.Contains(content, []byte(strings.ToLower(text))) {
			places = append(places, fmt.Sprintf("%s has %q", name, text))
		}
	}
	return places
}

func withDecoded(path string, content []byte) ([]byte, error) {
	if filepath.Base(path) != "catalog.db" {
		return Decoded(path, content)
	}
	db, err := sql.Open("sqlite", "file:"+path+"?mode=ro")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	var tails []byte
	if err := db.QueryRow("SELECT coalesce(unhex(group_concat(hex(entry), '')), x'') FROM tarn_tails").Scan(&tails); err != nil {
		return nil, err
	}
	entries, err := Decoded("/feed/tails.log", tails)
	return append(content, entries...), err
}

// Decoded gives a file's bytes, followed by the values in it if it is compressed.
func Decoded(name string, content []byte) ([]byte, error) {
	all := bytes.NewBuffer(bytes.Clone(content))
	switch {
	case strings.HasSuffix(name, ".log") && strings.Contains(name, "/feed/"):
		const header = 16
		for len(content) > 0 {
			size := 4 + binary.LittleEndian.Uint32(content)
			plain, err := s2.Decode(nil, content[header:size])
			if err != nil {
				return nil, err
			}
			content = content[size:]
			all.Write(plain)
		}
	case strings.HasSuffix(name, ".avro"):
		manifest, err := ocf.NewReader(bytes.NewReader(content))
		if err != nil {
			return nil, err
		}
		for entry := any(nil); manifest.Decode(&entry) == nil; entry = nil {
			fmt.Fprintf(all, "%s\n", entry)
		}
	case strings.HasSuffix(name, ".parquet"):
		file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
		if err != nil {
			return nil, err
		}
		for reader, rows := parquet.NewGenericReader[any](file), make([]parquet.Row, 1024); err == nil; {
			var n int
			n, err = reader.ReadRows(rows)
			for _, row := range rows[:n] {
				fmt.Fprintln(all, row)
			}
			if err != nil && !errors.Is(err, io.EOF) {
				return nil, err
			}
		}
	}
	return all.Bytes(), nil
}
