package ingest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/project"
)

// version is an entry of the ledger, with its path.
type version struct {
	loadedFile
	path string
}

// sorter tells which of the files that match were loaded before, under any name.
type sorter struct {
	*Stream
	work      *Work
	unchanged []*sourceFile
	waiting   []string
	// present has the orders of the unchanged files.
	present map[int64]bool
	// These find the ledger's entries as they were before the run, the latest first.
	bySecond map[int64][]version
	byStem   map[string][]version
	byBirth  map[string][]version
}

// sortOut finds the pending files, and returns the others in the order in which they were loaded. It enters those that
// were renamed, moved, copied or compressed in the work's ledger under their new paths.
func (s *Stream) sortOut(ctx context.Context, w *Work, matched []*sourceFile) ([]*sourceFile, error) {
	t := &sorter{Stream: s, work: w, present: map[int64]bool{}}
	w.present = t.present
	var others []*sourceFile
	for _, file := range matched {
		loaded, known := w.past.files[file.path]
		switch {
		case known && loaded.stamp == file.stamp.String():
			file.hash, file.settled = loaded.hash, true
		case known || file.object == nil: // a new object is hashed as it is downloaded
			file.hash, file.fault = file.hashContent(ctx, s.wallClock())
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if known && file.hash == loaded.hash {
			t.keep(file, loaded)
		} else {
			others = append(others, file)
		}
	}
	if len(others) > 0 {
		t.recognize(ctx, others)
	}
	if len(t.waiting) > 0 {
		w.Waiting = "waiting for " + listSome(t.waiting) + ", which a process has open for writing"
	}
	slices.SortStableFunc(t.unchanged, func(a, b *sourceFile) int { return cmp.Compare(w.past.files[a.path].order, w.past.files[b.path].order) })
	return t.unchanged, ctx.Err()
}

// keep notes that a file has the content of an entry.
func (t *sorter) keep(file *sourceFile, loaded loadedFile) {
	t.unchanged, t.present[loaded.order] = append(t.unchanged, file), true
	file.label, file.readAs = loaded.Label, loaded.ReadAs
	now := loaded
	if loaded.stamp != file.stamp.String() || loaded.Birth == "" {
		now = file.describedAs(loaded)
	}
	if now != t.work.past.files[file.path] {
		t.work.past.files[file.path], t.work.Stamps[filePrefix+file.path] = now, now.String()
	}
}

func (t *sorter) recognize(ctx context.Context, others []*sourceFile) {
	past := t.work.past
	t.index()
	var displaced []int64
	for _, file := range others {
		own, known := past.files[file.path]
		if file.isBeingWritten() {
			t.waiting = append(t.waiting, file.name())
			continue
		}
		if file.stamp.size == 0 { // it has no rows yet, and must not pass for a new version
			continue
		}
		if same, found := t.sameFile(ctx, file); found {
			same.Label, same.ReadAs = cmp.Or(same.Label, same.name()), cmp.Or(same.ReadAs, same.name())
			t.keep(file, same.loadedFile)
			displaced = append(displaced, own.order)
			continue
		}
		t.work.pending = append(t.work.pending, file)
		if known {
			file.earlier = &version{own, file.path}
		}
		if birth := file.birth(); birth != "" && birth != own.Birth { // it may have been edited and renamed between two runs
			if at := slices.IndexFunc(t.byBirth[birth], func(v version) bool { return listsDeletions(v.path) == file.deletion }); at >= 0 {
				file.earlier = &t.byBirth[birth][at]
			}
		}
		if file.earlier != nil && !t.present[file.earlier.order] {
			file.readAs = cmp.Or(file.earlier.ReadAs, file.earlier.name())
		}
	}
	for _, order := range displaced {
		if order == 0 || t.present[order] {
			continue
		}
		if t.work.displaced++; !t.replaces() && order > past.Sealed {
			past.Sealed = order
			t.work.Stamps[historyKey] = past.String()
		}
	}
}

func (t *sorter) index() {
	t.bySecond, t.byStem, t.byBirth = map[int64][]version{}, map[string][]version{}, map[string][]version{}
	files := t.work.past.files
	latestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(files[b].order, files[a].order), cmp.Compare(a, b)) }
	for _, path := range slices.SortedFunc(maps.Keys(files), latestFirst) {
		v := version{files[path], path}
		second, stem := v.Modified/int64(time.Second), stemOf(path)
		t.bySecond[second], t.byStem[stem], t.byBirth[v.Birth] = append(t.bySecond[second], v), append(t.byStem[stem], v), append(t.byBirth[v.Birth], v)
	}
}

func (v version) name() string { return strings.ToValidUTF8(v.path, "\uFFFD") }

// stemOf is a path without the ending that gzip adds.
func stemOf(path string) string {
	if strings.HasSuffix(strings.ToLower(path), ".gz") {
		return path[:len(path)-len(".gz")]
	}
	return path
}

// sameFile finds the entry that has the file's content, and its modified time or but for .gz its path.
func (t *sorter) sameFile(ctx context.Context, file *sourceFile) (version, bool) {
	// A path that is used again may get the content of an earlier day, which is kept compressed beside it.
	_, known := t.work.past.files[file.path]
	candidates := slices.DeleteFunc(slices.Clone(t.byStem[stemOf(file.path)]), func(v version) bool { return known && v.path != file.path })
	for _, v := range t.bySecond[file.stamp.modified/int64(time.Second)] {
		// Without a key, two files that are both there each have rows of their own.
		isCopy := t.present[v.order] && t.definition.index(project.RowKey) >= 0
		if file.object == nil && sameTime(v.Modified, file.stamp.modified) && !isCopy {
			candidates = append(candidates, v)
		}
	}
	for _, v := range candidates {
		// An archive may drop a file's partitions or add some, but other values make it another file.
		was, now := partitions(v.path), partitions(file.path)
		isOther := len(was) == len(now) && !slices.Equal(was, now)
		if listsDeletions(v.path) == file.deletion && !isOther && file.holds(ctx, v.loadedFile) {
			return v, true
		}
	}
	return version{}, false
}

// sameTime allows for archives and copy tools that keep only whole seconds.
func sameTime(loaded, now int64) bool { return loaded == now || now%int64(time.Second) == 0 }

// mayBeMoved finds the entry that a new file, now read, may stand for although no modified time proves it: an object
// on S3 gets a new time when it is moved, and a ledger may lack the time.
func (w *Work) mayBeMoved() map[string]version {
	gone := map[string]version{}
	for path, loaded := range w.past.files {
		if !w.present[loaded.order] && (loaded.Modified == 0 || strings.Contains(path, "://")) && loaded.order > gone[loaded.hash].order {
			gone[loaded.hash] = version{loaded, path}
		}
	}
	return gone
}
