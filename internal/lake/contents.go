package lake

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/tarndata/tarn/internal/lake/catalog"
)

// fileSet is a snapshot's files.
type fileSet struct {
	data     []*dataFile // a row's _file is its place here
	deletes  []deleteFile
	metadata []catalog.File // manifests, the manifest list and the metadata file
}

// contents is one state of a table: its files, and the tail after them. It never changes, so views share it.
type contents struct {
	sequence, version int64
	scrubbed          int64 // the snapshot's
	files             fileSet
	tail              *tail
	// data is the data files without the rows that left them in the tail.
	data []*dataFile
}

// keptContents is how many tables a lake remembers the latest state of.
const keptContents = 1024

func (c *contents) plus(entries ...*entry) (*contents, error) {
	if len(entries) == 0 {
		return c, nil
	}
	longer, err := c.tail.plus(c.files.data, entries...)
	if err != nil {
		return nil, err
	}
	next := &contents{c.sequence, entries[len(entries)-1].version, c.scrubbed, c.files, longer, slices.Clone(c.files.data)}
	for i, file := range next.data {
		if gone := longer.gone[file.name()]; gone != nil {
			next.data[i] = file.without(gone)
		}
	}
	return next, nil
}

func (c *contents) rows() int64 {
	rows := c.tail.liveRows()
	for _, file := range c.data {
		rows += file.liveRows()
	}
	return rows
}

// contents reads from the catalog only what has been committed since this process last looked.
func (t *Table) contents(ctx context.Context) (c *contents, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.loaded != nil {
		return t.loaded, nil
	}
	c, known := t.lake.known.Get(t.UUID)
	if !known || c.sequence != t.snapshot.Sequence || c.version > t.Version || c.scrubbed != t.snapshot.Scrubbed {
		if c, err = t.readFiles(ctx); err != nil {
			return nil, err
		}
	}
	entries, err := t.readTail(ctx, c.version)
	if err != nil {
		return nil, err
	}
	if c, err = c.plus(entries...); err == nil && c.rows() != t.Rows && t.snapshot.Born >= t.snapshot.Scrubbed {
		err = fmt.Errorf("its files hold %d rows, not %d", c.rows(), t.Rows)
	}
	if err != nil {
		return nil, t.catalogDamaged(err)
	}
	t.loaded = c
	t.lake.remember(t.UUID, c)
	return c, nil
}

// remember keeps a committed state, unless it knows a later one.
func (l *Lake) remember(uuid string, c *contents) {
	if last, known := l.known.Peek(uuid); !known || last.scrubbed < c.scrubbed || last.sequence < c.sequence || last.sequence == c.sequence && last.version < c.version {
		l.known.Add(uuid, c)
	}
}

func (t *Table) readFiles(ctx context.Context) (*contents, error) {
	files, err := t.reader.Files(ctx, t.snapshot)
	if err != nil {
		return nil, err
	}
	c := &contents{sequence: t.snapshot.Sequence, version: t.snapshot.FlushedVersion(), scrubbed: t.snapshot.Scrubbed, tail: emptyTail(t.snapshot)}
	for _, file := range files {
		switch file.Kind {
		case catalog.DataFile:
			c.files.data = append(c.files.data, &dataFile{File: file})
		case catalog.DeleteFile:
			rows, err := decodeRowSet(file.Deleted)
			if err != nil {
				return nil, t.catalogDamaged(err)
			}
			c.files.deletes = append(c.files.deletes, deleteFile{file, rows})
		default:
			c.files.metadata = append(c.files.metadata, file)
		}
	}
	for _, file := range c.files.data {
		file.applyDeletes(c.files.deletes)
	}
	c.data = c.files.data
	return c, nil
}

// readTail gives the entries after a version. Those of a past state may since have been flushed to a log.
func (t *Table) readTail(ctx context.Context, since int64) (entries []*entry, err error) {
	if since == t.Version {
		return nil, nil
	}
	keep := func(e *entry) error { entries = append(entries, e); return nil }
	log, err := t.reader.Tail(ctx, t.UUID, since, t.Version)
	if err == nil && len(log) == 0 {
		var parts []catalog.FeedPart
		if _, parts, err = t.reader.Commits(ctx, t.UUID, since, since+1); err == nil && len(parts) == 0 {
			err = fmt.Errorf("version %d of %s has %w", t.Version, t.Schema.Name, ErrExpired)
		} else if err == nil {
			return entries, t.eachLogged(ctx, parts[0], since, t.Version, keep)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := eachEntry(log, since, t.Version, keep); err != nil {
		return nil, t.catalogDamaged(err)
	}
	return entries, nil
}

// eachLogged visits the entries of a log after one version and up to another.
func (t *Table) eachLogged(ctx context.Context, part catalog.FeedPart, since, until int64, visit func(*entry) error) error {
	file, err := t.openWhole(ctx, part.Path, part.Info)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	log := make([]byte, part.Size)
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, part.Size), log); err != nil {
		return t.unreadable(part.Path, err)
	}
	var visitErr error
	err = eachEntry(log, since, until, func(e *entry) error {
		visitErr = visit(e)
		return visitErr
	})
	if visitErr != nil {
		return visitErr
	}
	return t.unreadable(part.Path, err)
}

func (t *Table) catalogDamaged(cause error) error {
	return fmt.Errorf("the record of %s in %s is %w (%w); restore the lake from a backup",
		t.Schema.Name, t.lake.catalog, ErrDamaged, cause)
}
