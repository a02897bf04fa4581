package lake

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/lake/catalog"
)

var errRowTwice = errors.New("a stored row was given twice, or two new rows have one key")

// changeWriter sorts changes into the rows that arrive, the positions that leave, and the feed.
type changeWriter struct {
	*Staged
	files   []*dataFile
	leaving rowSet
	feed    feedWriter
}

func (c *changeWriter) add(ctx context.Context, data *dataWriter, batch column.Batch) error {
	rows := batch[:len(data.columns)]
	if len(batch) == len(rows) {
		c.Inserted += int64(rows.Rows())
		return data.add(ctx, rows)
	}
	arriving, err := c.sort(batch[len(rows):])
	if err == nil && c.draft.public() {
		err = c.feed.add(ctx, batch)
	}
	if err != nil {
		return err
	}
	rows.Keep(arriving)
	return data.add(ctx, rows)
}

// finish is given the data files, which are the feed if no row left.
func (c *changeWriter) finish(ctx context.Context, parts []catalog.File) error {
	d := c.draft
	if c.leaving.count() != c.Updated+c.Deleted {
		return errRowTwice
	}
	err := d.deleteRows(ctx, c.leaving)
	if err != nil || !d.public() {
		return err
	}
	if c.Updated+c.Deleted == 0 {
		err = c.feed.remove(ctx)
	} else if err = c.feed.finish(); err == nil {
		d.added, parts = append(d.added, c.feed.file), []catalog.File{c.feed.file}
	}
	for _, part := range parts {
		c.Staged.feed = append(c.Staged.feed, catalog.FeedPart{Path: part.Path, Info: part.Info})
	}
	return err
}

// sort takes the last three columns of changes: the type, the file and the position.
func (c *changeWriter) sort(changes column.Batch) (arriving []bool, err error) {
	changes[0].Each(func(changeType []byte) {
		arrives := true
		switch string(changeType) {
		case Insert:
			c.Inserted++
		case UpdatePreimage:
			c.Updated, arrives = c.Updated+1, false
		case Delete:
			c.Deleted, arrives = c.Deleted+1, false
		}
		arriving = append(arriving, arrives)
	})
	byFile := make([][]uint32, len(c.files))
	for numbers, positions := changes[1].Plain, changes[2].Plain; len(numbers) > 0; numbers, positions = numbers[8:], positions[8:] {
		number := binary.LittleEndian.Uint64(numbers)
		if number >= uint64(len(c.files)) {
			return nil, errStaleRows(c.Name)
		}
		byFile[number] = append(byFile[number], uint32(binary.LittleEndian.Uint64(positions)))
	}
	for i, file := range c.files {
		if len(byFile[i]) == 0 {
			continue
		}
		if c.draft.folded != nil && file.Sequence == c.draft.next.Sequence {
			if err := c.draft.placeAfterFold(byFile[i]); err != nil {
				return nil, err
			}
		}
		if c.leaving[file.name()] == nil {
			c.leaving[file.name()] = roaring.New()
		}
		c.leaving[file.name()].AddMany(byFile[i])
	}
	return arriving, nil
}
