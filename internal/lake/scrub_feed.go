package lake

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/schema"
)

// halves turns what is left of an update into a delete or an insert, when the other of its two rows is taken out.
type halves struct {
	key    []int           // the key's positions among the columns
	caught map[string]bool // the keys of the updates that lose a row
	counts catalog.Counts  // how much smaller the version's figures become
}

func newHalves(shape *catalog.Snapshot, ids []int) *halves {
	h := &halves{caught: map[string]bool{}}
	for _, id := range keyIDs(shape) {
		h.key = append(h.key, slices.Index(ids, id))
	}
	return h
}

func (h *halves) keyOf(rows *change.Set, row int) string {
	var parts schema.Row
	for _, at := range h.key {
		parts = append(parts, rows.Columns[at][row].Value(rows.Types[at]))
	}
	return schema.FormatKey(parts...)
}

// note takes each row that is caught, before any is mended.
func (h *halves) note(rows *change.Set, row int, changeType string) {
	switch changeType {
	case Insert:
		h.counts.Inserted++
	case Delete:
		h.counts.Deleted++
	default:
		if key := h.keyOf(rows, row); !h.caught[key] {
			h.caught[key] = true
			h.counts.Updated++
		}
	}
}

// mend gives the rows that are not caught, whose type of change is in that column.
func (h *halves) mend(rows *change.Set, typeAt int, caught []bool) *change.Set {
	var kept []int32
	for row, isCaught := range caught {
		if !isCaught {
			kept = append(kept, int32(row))
		}
	}
	rows = rows.Pick(kept)
	types := slices.Clone(rows.Columns[typeAt])
	for row, changeType := range types {
		switch text := changeType.Text(); {
		case len(h.caught) == 0 || text == Insert || text == Delete || !h.caught[h.keyOf(rows, row)]:
		case text == UpdatePreimage:
			types[row], h.counts.Deleted = change.OfText(Delete), h.counts.Deleted-1
		default:
			types[row], h.counts.Inserted = change.OfText(Insert), h.counts.Inserted-1
		}
	}
	mended := *rows
	mended.Columns = slices.Clone(rows.Columns)
	mended.Columns[typeAt] = types
	return &mended
}

func (s *scrub) rewriteFeed(ctx context.Context, file catalog.File, version int64) error {
	shape := s.shapeOf(file)
	fields, typeAt, h, found := feedColumns(shape), len(shape.FieldIDs), newHalves(shape, shape.FieldIDs), false
	err := s.table.eachBatch(ctx, file, fields, func(batch column.Batch) error {
		rows := change.Of(batch)
		for row, caught := range s.catches(shape.FieldIDs, rows) {
			if found = found || caught; caught {
				h.note(rows, row, rows.Columns[typeAt][row].Text())
			}
		}
		return ctx.Err()
	})
	if err != nil || !found {
		return err
	}
	_, err = s.copyFile(ctx, file, shape, fields, func(batch column.Batch) column.Batch {
		rows := change.Of(batch)
		return h.mend(rows, typeAt, s.catches(shape.FieldIDs, rows)).Batch()
	})
	s.fewer(version, h.counts)
	return err
}

// rewriteLog also moves up the places of the rows that leave: in the files that the tail came after, or in the tail itself.
func (s *scrub) rewriteLog(ctx context.Context, log catalog.KnownFile) error {
	var gone []*roaring.Bitmap
	for _, file := range s.known {
		if file.Kind == catalog.DataFile && file.Born < log.Born && file.Died >= log.Born {
			gone = append(gone, cmp.Or(s.gone[path.Base(file.Path)], roaring.New()))
		}
	}
	goneFromTail := roaring.New()
	gone = append(gone, goneFromTail)
	var content []byte
	changed, arrived := false, uint32(0)
	err := s.table.eachLogged(ctx, catalog.FeedPart{Path: log.Path, Info: log.Info}, 0, s.table.Version, func(e *entry) error {
		fields := len(e.ids)
		shape := s.shapes[max(0, slices.IndexFunc(s.shapes, func(shape *catalog.Snapshot) bool { return slices.Equal(shape.FieldIDs, e.ids) }))]
		h, caught, moved := newHalves(shape, e.ids), s.catches(e.ids, e.changes), false
		positions := e.changes.Columns[fields+2]
		for row, file := range e.changes.Columns[fields+1] {
			if file == change.Null {
				if arrived++; caught[row] {
					goneFromTail.Add(arrived - 1)
				}
			} else if int(file.Int()) < len(gone) { // a branch may have a log without its files
				from, position := gone[file.Int()], uint32(positions[row].Int())
				caught[row], moved = caught[row] || from.Contains(position), moved || from.Rank(position) > 0
				positions[row] = change.Integers([]int64{int64(position) - int64(from.Rank(position))})[0]
			}
			if moved = moved || caught[row]; caught[row] {
				h.note(e.changes, row, e.changeTypes()[row].Text())
			}
		}
		if moved {
			e = newEntry(e.version, e.ids, h.mend(e.changes, fields, caught))
			s.fewer(e.version, h.counts)
		}
		content, changed = append(content, e.encoded...), changed || moved
		return nil
	})
	if err != nil || !changed {
		return err
	}
	next := s.successor(log.File)
	next.Size, s.rows = int64(len(content)), s.rows+int64(goneFromTail.GetCardinality())
	s.result.Files[log.Path] = next
	return s.writeBytes(ctx, next.Path, content)
}
