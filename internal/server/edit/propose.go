package edit

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tarndata/tarn/internal/author/scaffold"
	"github.com/tarndata/tarn/internal/ingest/files/source"
)

// Propose infers a stream from a file's content, and keeps nothing. The request's path is only the file's name.
func Propose(ctx context.Context, request scaffold.Request, content io.Reader) (*scaffold.Proposal, error) {
	scratch, err := os.MkdirTemp("", "tarn-propose-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	name := filepath.Base(request.Path)
	if request.Path, err = Locate(scratch, name, dataExtensions...); err != nil {
		return nil, err
	}
	file, err := os.Create(request.Path)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(file, content)
	if err := cmp.Or(err, file.Close()); err != nil {
		return nil, err
	}
	proposal, err := scaffold.Propose(ctx, request)
	if err != nil {
		return nil, unreadable{err, strings.ReplaceAll(err.Error(), request.Path, name)}
	}
	return proposal, nil
}

// unreadable names the file as its sender did.
type unreadable struct {
	cause   error
	message string
}

func (e unreadable) Error() string { return e.message }

func (e unreadable) Is(target error) bool {
	return target == source.ErrEncoding && errors.Is(e.cause, target)
}
