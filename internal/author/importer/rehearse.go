package importer

import (
	"os"
	"path/filepath"

	"github.com/tarndata/tarn/internal/project"
)

// Rehearse gives the project as Import would leave it, and changes nothing: it imports into a copy of the definitions.
// The draft is for loading, not for saving. With Replace, the graphs and queries must be inside the project.
func Rehearse(dir string, request Request) (*project.Draft, error) {
	scratch, err := os.MkdirTemp("", "tarn-rehearsal-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	err = eachFile(dir, func(file, text string) error {
		path := filepath.Join(scratch, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		return os.WriteFile(path, []byte(text), 0o600)
	})
	if err != nil {
		return nil, err
	}
	if _, err := add(scratch, request); err != nil {
		return nil, err
	}
	draft := project.NewDraft(dir)
	return draft, eachFile(scratch, draft.Write)
}

// eachFile visits the definitions, graphs and queries that are inside a project and can be read.
func eachFile(dir string, visit func(file, text string) error) error {
	loaded, _ := project.Load(dir)
	for _, file := range loaded.Files {
		if text, err := readText(loaded.Path(file)); err == nil && filepath.IsLocal(file) {
			if err := visit(file, text); err != nil {
				return err
			}
		}
	}
	return nil
}
