package lake

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/lake/index"
)

// tail is the small commits since a table's files were last written. Its rows count as one more data file, after the
// others. A tail never changes: the next one shares its memory.
type tail struct {
	entries []*entry
	// rows has every row that arrived, with a column for each field. dead has those that have left again.
	rows *change.Set
	dead *roaring.Bitmap
	// gone has the rows that left the data files.
	gone  rowSet
	store *tailStore
}

// tailStore is what a line of tails, each one entry longer, have in common.
type tailStore struct {
	mutex   sync.Mutex
	entries int
	indexes map[string]*tailIndex
	runs    map[string][]tailRun
}

func emptyTail(snapshot *catalog.Snapshot) *tail {
	return &tail{rows: change.Empty(datafile.TypesOf(columnsOf(snapshot))), dead: roaring.New(), gone: rowSet{}, store: &tailStore{}}
}

func (t *tail) liveRows() int64 { return int64(t.rows.Rows) - int64(t.dead.GetCardinality()) }

// plus is the tail after more commits. It fails if one names a row that is not there.
func (t *tail) plus(files []*dataFile, entries ...*entry) (*tail, error) {
	rows := *t.rows
	next := &tail{entries: t.entries, rows: &rows, dead: t.dead, gone: maps.Clone(t.gone), store: t.store}
	rows.Columns = slices.Clone(rows.Columns)
	if !t.store.extend(len(t.entries), len(entries)) { // another tail has the room after this one
		next.entries, next.store = slices.Clip(t.entries), &tailStore{entries: len(t.entries) + len(entries)}
		for i := range rows.Columns {
			rows.Columns[i] = slices.Clip(rows.Columns[i])
		}
	}
	leaving := make([][]uint32, len(files)+1)
	misplaced := false
	for _, e := range entries {
		e.eachLeaving(func(file int, position uint32) {
			if misplaced = misplaced || file < 0 || file > len(files) || file == len(files) && int(position) >= rows.Rows; !misplaced {
				leaving[file] = append(leaving[file], position)
			}
		})
		for row, file := range e.changes.Columns[len(e.ids)+1] {
			if file == change.Null {
				for i := range rows.Columns {
					rows.Columns[i] = append(rows.Columns[i], e.changes.Columns[i][row])
				}
				rows.Rows++
			}
		}
		next.entries = append(next.entries, e)
	}
	for i, positions := range leaving {
		if len(positions) == 0 {
			continue
		}
		added, before := roaring.BitmapOf(positions...), t.dead
		if i < len(files) {
			before = t.gone[files[i].name()]
			misplaced = misplaced || int64(added.Maximum()) >= files[i].Rows || slices.ContainsFunc(files[i].deleted, added.Intersects)
		}
		if misplaced = misplaced || added.GetCardinality() != uint64(len(positions)); before != nil {
			misplaced = misplaced || added.Intersects(before)
			added.Or(before)
		}
		if i < len(files) {
			next.gone[files[i].name()] = added
		} else {
			next.dead = added
		}
	}
	if misplaced {
		return nil, fmt.Errorf("a row that leaves in version %d or before is not stored", entries[len(entries)-1].version)
	}
	return next, nil
}

// extend claims the room for more entries after that many, unless it is taken.
func (s *tailStore) extend(after, more int) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	free := s.entries == after
	if free {
		s.entries += more
	}
	return free
}

// living lists the positions of the rows that are there.
func (t *tail) living() []int32 {
	positions := make([]int32, 0, t.liveRows())
	for dead, row := t.dead.Iterator(), 0; row < t.rows.Rows; row++ {
		if dead.HasNext() && int(dead.PeekNext()) == row {
			dead.Next()
		} else {
			positions = append(positions, int32(row))
		}
	}
	return positions
}

// read gives some fields of some rows. With a file's number that is not negative, it adds their places.
func (t *tail) read(snapshot *catalog.Snapshot, fields []datafile.Column, positions []int32, file int) *change.Set {
	set := t.fields(snapshot, fields).Pick(positions)
	if file < 0 {
		return set
	}
	numbers := make([]int64, len(positions))
	for i, position := range positions {
		numbers[i] = int64(position)
	}
	place := locationColumns()
	return set.With(place[0].T, slices.Repeat(change.Integers([]int64{int64(file)}), len(positions))).With(place[1].T, change.Integers(numbers))
}

func (t *tail) fields(snapshot *catalog.Snapshot, fields []datafile.Column) *change.Set {
	columns := make([]int, len(fields))
	for i, field := range fields {
		columns[i] = slices.Index(snapshot.FieldIDs, field.ID)
	}
	return t.rows.Select(columns)
}

// tailIndex chains the rows that share a code, the latest first. A row's link is its position plus one.
type tailIndex struct {
	latest  map[uint32]int32
	earlier []int32
}

// search finds the living rows that may answer a question.
func (t *tail) search(snapshot *catalog.Snapshot, question search) (positions []int32) {
	if t.rows.Rows == 0 || question.index.Ordered {
		return t.living()
	}
	t.store.mutex.Lock()
	defer t.store.mutex.Unlock()
	chains := t.indexed(snapshot, question.index)
	for _, codes := range question.ranges {
		for link := chains.latest[codes.Low]; link > 0; link = chains.earlier[link-1] {
			if !t.lacks(uint32(link - 1)) {
				positions = append(positions, link-1)
			}
		}
	}
	return positions
}

// indexed gives the store's index, with all of this tail's rows in it.
func (t *tail) indexed(snapshot *catalog.Snapshot, spec catalog.Index) *tailIndex {
	name := indexName(spec)
	if t.store.indexes == nil {
		t.store.indexes = map[string]*tailIndex{}
	}
	chains := t.store.indexes[name]
	if chains == nil {
		chains = &tailIndex{latest: map[uint32]int32{}}
		t.store.indexes[name] = chains
	}
	if done := len(chains.earlier); done < t.rows.Rows {
		fields := indexedFields(snapshot, spec)
		for _, hash := range newIndexBuilder(spec, fields).hash(t.fields(snapshot, fields).From(done).Batch()) {
			code := index.HashCode(hash)
			chains.earlier = append(chains.earlier, chains.latest[code])
			chains.latest[code] = int32(len(chains.earlier))
		}
	}
	return chains
}
