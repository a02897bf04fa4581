package edit

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tarndata/tarn/internal/author/importer"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/server/route"
)

// The limits on what one import unpacks.
const (
	mostImportedFiles = 20_000
	mostImportedBytes = 128 << 20
)

// ImportedFile is an export, a zip file, or one file of a folder.
type ImportedFile struct {
	Path    string `json:"path" minLength:"1" doc:"Its name, after those of its folders if it comes with others"`
	Content []byte `json:"content"`
}

// ImportFiles adds the definitions of an export, or of a data kit as a folder or a zip file, as `tarn import` does.
// The request's path is not used.
func (e *Editor) ImportFiles(ctx context.Context, request importer.Request, files []ImportedFile, takeOver bool) (report *importer.Report, err error) {
	scratch, err := os.MkdirTemp("", "tarn-import-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	name, err := unpack(scratch, files)
	if err != nil {
		return nil, err
	}
	request.Path = filepath.Join(scratch, name)
	err = e.alone(ctx, func() error {
		for _, reached := range []string{"graphs", "sql", "inbox/*/*"} {
			if err := checkPattern(e.dir, reached); err != nil {
				return err
			}
		}
		for _, w := range project.NewDraft(e.dir).Definitions() {
			if _, err := Locate(e.dir, project.CleanPath(textFile(w))); err != nil && request.Replace {
				return err
			}
		}
		if !takeOver {
			imported, err := importer.Rehearse(e.dir, request)
			if err != nil {
				return err
			}
			if err := e.RefuseTakeOver(ctx, &Draft{imported, e.dir}); err != nil {
				return err
			}
		}
		report, err = importer.Import(ctx, e.dir, request)
		return err
	})
	asSent := strings.NewReplacer(scratch+string(filepath.Separator), "")
	if err != nil {
		return nil, route.Errorf(route.StatusOf(err), "%s", asSent.Replace(err.Error()))
	}
	for i, problem := range report.Unsupported {
		report.Unsupported[i].Message = asSent.Replace(problem.Message)
	}
	return report, nil
}

// unpack writes the files below a folder, and gives the name of the one file or folder that it then holds.
func unpack(dir string, files []ImportedFile) (name string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	u := &unpacker{root: root, files: mostImportedFiles, bytes: mostImportedBytes}
	first := files[0]
	name, _, _ = strings.Cut(first.Path, "/")
	if len(files) == 1 && strings.EqualFold(path.Ext(first.Path), ".zip") {
		return name, u.unzip(name, first.Content)
	}
	for _, file := range files {
		if len(files) > 1 && !strings.HasPrefix(file.Path, name+"/") {
			return "", route.Errorf(http.StatusBadRequest, "%s is not in the folder %s; send one file, or the files of one folder", file.Path, name)
		}
		if err := u.write(file.Path, bytes.NewReader(file.Content)); err != nil {
			return "", err
		}
	}
	return name, nil
}

// unpacker writes plain files within a root, until it has no files or bytes left to write.
type unpacker struct {
	root         *os.Root
	files, bytes int64
}

func (u *unpacker) unzip(name string, content []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return route.Errorf(http.StatusBadRequest, "%s cannot be unzipped (%w); download it again, or import its folder", name, err)
	}
	written := false
	for _, entry := range archive.File {
		within := strings.TrimPrefix(strings.ReplaceAll(entry.Name, `\`, "/"), "./")
		if !entry.Mode().IsRegular() || strings.HasSuffix(within, "/") || strings.HasPrefix(within, "__MACOSX/") {
			continue
		}
		file, err := entry.Open()
		if err != nil {
			return route.Errorf(http.StatusBadRequest, "%s in %s cannot be unzipped (%w); import its folder", within, name, err)
		}
		if err := cmp.Or(u.write(name+"/"+within, file), file.Close()); err != nil {
			return err
		}
		written = true
	}
	if !written {
		return route.Errorf(http.StatusBadRequest, "%s holds no file; give the zip file of a data kit", name)
	}
	return nil
}

func (u *unpacker) write(name string, content io.Reader) error {
	if !fs.ValidPath(name) || name == "." {
		return route.Errorf(http.StatusBadRequest, "%q leads outside what is imported; give a relative path with forward slashes and no ..", name)
	}
	if u.files--; u.files < 0 {
		return route.Errorf(http.StatusRequestEntityTooLarge, "there are more than %d files; import only the folder of the data kit", mostImportedFiles)
	}
	if err := u.root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return cannotUnpack(name, err)
	}
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return cannotUnpack(name, err)
	}
	size, err := io.Copy(file, io.LimitReader(content, u.bytes+1))
	if err := cmp.Or(err, file.Close()); err != nil {
		return cannotUnpack(name, err)
	}
	if u.bytes -= size; u.bytes < 0 {
		return route.Errorf(http.StatusRequestEntityTooLarge, "the files hold more than %d MiB; import only the folder of the data kit", mostImportedBytes>>20)
	}
	return nil
}

func cannotUnpack(name string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return route.Errorf(http.StatusBadRequest, "cannot unpack %s: %w", name, err)
}
