package edit

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/tarndata/tarn/internal/author/scaffold"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/server/route"
)

// dataExtensions leaves out YAML, since a definition that came as a file would escape the checks on its paths.
var dataExtensions = []string{".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".gz"}

// Upload makes or replaces a data file, all at once, and gives its size.
func (e *Editor) Upload(file string, content io.Reader) (int64, error) {
	location, err := e.locateData(file)
	if err != nil {
		return 0, err
	}
	if err := os.MkdirAll(filepath.Dir(location), 0o755); err != nil {
		return 0, err
	}
	temp, err := os.CreateTemp(filepath.Dir(location), ".upload-") // streams pass over hidden files
	if err != nil {
		return 0, err
	}
	defer os.Remove(temp.Name())
	size, err := io.Copy(temp, content)
	if err := cmp.Or(err, temp.Chmod(0o644), temp.Sync(), temp.Close()); err != nil {
		return 0, err
	}
	return size, os.Rename(temp.Name(), location)
}

// RemoveFile deletes a data file, such as one that a stream cannot read.
func (e *Editor) RemoveFile(file string) error {
	location, err := e.locateData(file)
	if err != nil {
		return err
	}
	if info, err := os.Stat(location); err != nil || info.IsDir() {
		return route.Errorf(http.StatusNotFound, "the project has no file %s", file)
	}
	return os.Remove(filepath.Join(e.dir, file)) // a link itself, and not what it leads to
}

func (e *Editor) locateData(file string) (string, error) {
	location, err := Locate(e.dir, file, dataExtensions...)
	if err == nil && e.isDefinitionFile(location) {
		err = route.Errorf(http.StatusForbidden, "%s belongs to a definition; edit that definition instead", file)
	}
	return location, err
}

func (e *Editor) isDefinitionFile(location string) bool {
	target, err := os.Stat(location)
	if err != nil {
		return false
	}
	loaded, _ := project.Load(e.dir)
	for _, file := range loaded.Files {
		if info, err := os.Stat(loaded.Path(file)); err == nil && os.SameFile(info, target) {
			return true
		}
	}
	return false
}

// Add writes a stream for a data file of the project, as `tarn add` does.
func (e *Editor) Add(ctx context.Context, request scaffold.Request, takeOver bool) (added *scaffold.Added, err error) {
	if _, err := Locate(e.dir, request.Path, dataExtensions...); err != nil {
		return nil, err
	}
	if err := checkPattern(e.dir, request.Path); err != nil {
		return nil, err
	}
	request.Path = filepath.Join(e.dir, project.CleanPath(request.Path))
	if _, err := os.Stat(request.Path); err != nil {
		return nil, route.Errorf(http.StatusNotFound, "the project has no file %s; upload it first", filepath.Base(request.Path))
	}
	if !takeOver {
		request.Approve = func(files *project.Draft) error { return e.RefuseTakeOver(ctx, &Draft{files, e.dir}) }
	}
	err = e.alone(ctx, func() error {
		added, err = scaffold.Add(ctx, e.dir, request)
		return err
	})
	return added, err
}
