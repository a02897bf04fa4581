package ingest

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/secret"
)

// ownerOf stands for a stream in this copy of the project, so that a copy leaves the original's slot alone. It goes by
// a random mark and by the inode of the mark's file, which a move keeps and a copy does not. Folders that share a
// catalog are one project.
func ownerOf(p *project.Project, stream string, last link) (string, error) {
	catalog, _ := secret.Expand(p.Lake.Catalog.Value) // the lake was opened with it
	if strings.Contains(catalog, "://") && last.Owner != "" {
		return last.Owner, nil
	}
	path := filepath.Join(p.Dir, project.StateDir, "source-mark")
	mark, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(mark) == 0 {
		mark = []byte(rand.Text())
		err = writeSynced(path, mark)
	}
	var file stamp
	if err == nil {
		file, _, err = stampOf(path)
	}
	if err != nil {
		return "", fmt.Errorf("tell this project from its copies: %w", err)
	}
	const length = 24
	return digest([]any{mark, file.inode, strings.ToLower(schema.ParseName(cmp.Or(last.Named, stream)).Object)})[:length], nil
}

func writeSynced(path string, content []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}
