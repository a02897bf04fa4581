package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/schema"
)

var (
	// ErrConflict means that a commit was prepared from a state that is no longer current. Redo the step.
	ErrConflict = catalog.ErrConflict
	// ErrExpired means that the history asked for is no longer kept.
	ErrExpired = errors.New("expired")
	// ErrDamaged means that a stored file is not what was written.
	ErrDamaged = errors.New("damaged")
)

// ExpiredError is the ErrExpired of a feed.
type ExpiredError struct {
	Name   schema.Name
	Since  int64
	Oldest int64 // the least version whose later changes are all kept
}

func (e *ExpiredError) Error() string {
	if e.Since < 0 {
		return fmt.Sprintf("%s was dropped and made again, so its earlier changes have expired", e.Name)
	}
	return fmt.Sprintf("the changes of %s since version %d have expired; the oldest version that can be asked for is %d",
		e.Name, e.Since, e.Oldest)
}

func (e *ExpiredError) Unwrap() error { return ErrExpired }

// unreadable names a stored file that could not be read, and tells damage from a fault that may pass.
func (t *Table) unreadable(path string, err error) error {
	const advice = "restore it from a backup. With none, `tarn run --full` rebuilds a derived object; for a stream, remove its definition, `tarn drop` it and define it again"
	location := t.lake.files.Location(path)
	var system *fs.PathError
	switch {
	case err == nil, errors.Is(err, ErrDamaged), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, fs.ErrNotExist):
		if err := t.reader.Lapsed(); err != nil { // nothing kept the file
			return fmt.Errorf("read %s: %w", t.Schema.Name, err)
		}
		return fmt.Errorf("%s is %w: the file %s is missing; %s", t.Schema.Name, ErrDamaged, location, advice)
	case errors.As(err, &system):
		return fmt.Errorf("read %s: %w", t.Schema.Name, err)
	}
	t.lake.forgetCopy(path)
	return fmt.Errorf("%s is %w: the file %s is not what was written (%w); %s", t.Schema.Name, ErrDamaged, location, err, advice)
}

func errStaleRows(table schema.Name) error {
	return fmt.Errorf("the rows to replace were not read from this state of %s", table)
}
