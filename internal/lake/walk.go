package lake

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/index"
	"github.com/tarndata/tarn/internal/storage"
)

// Place is where a row of one state of a table lies.
type Place struct {
	file     int
	position uint32
}

// sortedRun is some rows of a file or of the tail, numbered in the order of their keys.
type sortedRun interface {
	Len() int
	Search(key string) (int, error)
	Entry(number int) (key string, position uint32, err error)
}

// Walker passes over a table's rows in the order of a sorted index, and reads only the index. Its keys are those of
// change.Set.SortKeys. Its first error ends every walk, and Close returns it.
type Walker struct {
	cursors []*cursor
	files   []storage.File
	err     error
}

type cursor struct {
	sortedRun
	file int
	gone func(position uint32) bool

	at       int
	key      string
	position uint32
}

// Walker opens a sorted index.
func (t *Table) Walker(ctx context.Context, sorted Index) (*Walker, error) {
	spec, err := resolveIndex(t.snapshot, sorted)
	if err != nil {
		return nil, err
	}
	c, err := t.contents(ctx)
	if err != nil {
		return nil, err
	}
	w := &Walker{}
	for i, file := range c.data {
		runs, err := w.open(ctx, t, file, spec)
		if err != nil {
			_ = w.Close()
			return nil, err
		}
		for _, run := range runs {
			w.cursors = append(w.cursors, &cursor{sortedRun: run, file: i, gone: file.isDeleted})
		}
	}
	for _, run := range c.tail.sorted(t.snapshot, spec) {
		w.cursors = append(w.cursors, &cursor{sortedRun: run, file: len(c.data), gone: c.tail.lacks})
	}
	return w, nil
}

func (w *Walker) open(ctx context.Context, t *Table, file *dataFile, spec catalog.Index) ([]*index.Run, error) {
	rebuild := func() ([]byte, error) { return t.rebuildIndex(ctx, file, spec) }
	if stored, err := t.lake.files.Open(ctx, indexPath(file.Path, spec)); err == nil {
		w.files = append(w.files, stored)
		if runs, err := index.OpenSorted(stored, stored.Size(), file.Checksum, rebuild); err == nil {
			return runs, nil
		}
	}
	built, err := rebuild()
	if err != nil {
		return nil, err
	}
	return index.OpenSorted(bytes.NewReader(built), int64(len(built)), file.Checksum, nil)
}

// Close releases the index's files.
func (w *Walker) Close() error {
	for _, file := range w.files {
		_ = file.Close()
	}
	return w.err
}

// Up passes the rows whose keys are from low and below high, from the least.
func (w *Walker) Up(low, high string) iter.Seq2[string, Place] { return w.walk(low, high, 1) }

// Down is Up from the greatest.
func (w *Walker) Down(low, high string) iter.Seq2[string, Place] { return w.walk(low, high, -1) }

func (w *Walker) walk(low, high string, step int) iter.Seq2[string, Place] {
	// advance moves to the next living row, and reports whether that is within the bounds.
	advance := func(c *cursor) bool {
		for c.at += step; w.err == nil && c.at >= 0 && c.at < c.Len(); c.at += step {
			if c.key, c.position, w.err = c.Entry(c.at); c.key < low || c.key >= high {
				return false
			}
			if !c.gone(c.position) {
				return w.err == nil
			}
		}
		return false
	}
	return func(yield func(string, Place) bool) {
		var open []*cursor
		for _, c := range w.cursors {
			switch {
			case w.err != nil:
				return
			case step > 0:
				c.at, w.err = c.Search(low)
				c.at--
			default:
				c.at, w.err = c.Search(high)
			}
			if advance(c) {
				open = append(open, c)
			}
		}
		for len(open) > 0 && w.err == nil {
			first := 0
			for i, c := range open {
				if step > 0 && c.key < open[first].key || step < 0 && c.key > open[first].key {
					first = i
				}
			}
			c := open[first]
			if !yield(c.key, Place{c.file, c.position}) {
				return
			}
			if !advance(c) {
				open = slices.Delete(open, first, first+1)
			}
		}
	}
}

// At holds the rows at some places, each once, and says how many they are.
func (t *Table) At(ctx context.Context, s engine.Session, r Read, places []Place) (plan.Node, int64, error) {
	fields, err := findColumns(t.snapshot, r.Fields)
	if err != nil {
		return nil, 0, err
	}
	c, err := t.contents(ctx)
	if err != nil {
		return nil, 0, err
	}
	positions := make([][]uint32, len(c.data)+1)
	for _, place := range places {
		positions[place.file] = append(positions[place.file], place.position)
	}
	for i := range positions {
		slices.Sort(positions[i])
		positions[i] = slices.Compact(positions[i])
	}
	var recent []int32
	for _, position := range positions[len(c.data)] {
		recent = append(recent, int32(position))
	}
	positions = positions[:len(c.data)]
	if err := t.prefetchRows(ctx, c.data, positions, nil, fields); err != nil {
		return nil, 0, err
	}
	rows, err := t.gather(ctx, s, r, fields, search{}, splitIntoBatches(c.data, positions), c.tail.read(t.snapshot, fields, recent, r.fileNumber(c)))
	if err != nil {
		return nil, 0, err
	}
	return rows, rows.Rows, nil
}

// tailRun is some of a tail's rows in order. It never changes.
type tailRun struct {
	keys      []string
	positions []uint32
}

func (r tailRun) Len() int { return len(r.keys) }

func (r tailRun) Search(key string) (int, error) {
	at, _ := slices.BinarySearch(r.keys, key)
	return at, nil
}

func (r tailRun) Entry(number int) (string, uint32, error) {
	return r.keys[number], r.positions[number], nil
}

// lacks reports whether a row of the store has left this tail, or came after it.
func (t *tail) lacks(position uint32) bool {
	return int(position) >= t.rows.Rows || t.dead.Contains(position)
}

// sorted gives the store's runs, with all of this tail's rows in them. Each is over twice as long as the next, so
// that they are few, and a row is seldom sorted again.
func (t *tail) sorted(snapshot *catalog.Snapshot, spec catalog.Index) []tailRun {
	t.store.mutex.Lock()
	defer t.store.mutex.Unlock()
	runs, done := t.store.runs[indexName(spec)], 0
	for _, run := range runs {
		done += run.Len()
	}
	if done >= t.rows.Rows {
		return runs
	}
	for len(runs) > 0 && runs[len(runs)-1].Len() <= 2*(t.rows.Rows-done) {
		runs, done = runs[:len(runs)-1], done-runs[len(runs)-1].Len()
	}
	keys := t.fields(snapshot, indexedFields(snapshot, spec)).From(done).SortKeys(spec.Sorted)
	var run tailRun
	for _, at := range index.Order(keys) {
		run.keys, run.positions = append(run.keys, keys[at]), append(run.positions, uint32(done)+at)
	}
	if t.store.runs == nil {
		t.store.runs = map[string][]tailRun{}
	}
	t.store.runs[indexName(spec)] = append(slices.Clip(runs), run)
	return t.store.runs[indexName(spec)]
}
