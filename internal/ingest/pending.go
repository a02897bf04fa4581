package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/api"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/render"
)

// Work is what a run of a stream has to do.
type Work struct {
	// Files lists the files to read, in order, and Bytes is their size.
	Files []string
	Bytes int64
	// Full is set when the whole object is written or compared, not only the rows of some keys.
	Full   bool
	Reason string
	// Cause is set when the work is full for more than its new rows.
	Cause step.Cause
	// Stamps holds state values that spare later runs from hashing unchanged files. Stage includes them in its
	// Outcome; for empty work, commit them alone.
	Stamps map[string]string
	// Waiting says which files are left for a later run, since a process is still writing them. It is empty if none are.
	Waiting string

	past    *ledger
	pending []*sourceFile
	// present has the orders of the loaded files that are still there, under any name. displaced counts those whose
	// place another loaded file took.
	present   map[int64]bool
	displaced int
	// lastUnchanged is the latest loaded file of rows that is still there, if any is.
	lastUnchanged *sourceFile

	edit   *edit      // nil unless the stored rows must be revisited
	forget []string   // keys of the state that no longer hold
	batch  *api.Batch // of an API stream
	job    string     // the bulk job that the batch names, if any
	// link and revision are the state of a connector's stream.
	link     *link
	revision int64
	// foreignJobs go on into the next receipt.
	foreignJobs []appliedJob
}

var fullReasons = map[step.Cause]string{
	step.FirstBuild: "first load", step.DefinitionChanged: "the definition changed", step.Forced: "asked for with --full",
	step.Replaced: "the source was altered or replaced",
}

func (w *Work) makeFull(cause step.Cause) {
	w.Full, w.Cause, w.Reason = true, cause, fullReasons[cause]
}

// Empty reports whether the object is up to date.
func (w *Work) Empty() bool {
	return !w.Full && len(w.Files) == 0 && (w.batch == nil || !w.batch.Moved)
}

// ledgerOf disregards what was loaded into an object that has since been dropped.
func (s *Stream) ledgerOf(state lake.StepState) (*ledger, error) {
	past, err := readLedger(state.Values)
	if err == nil && state.Revision == s.missingAt && past.Definition != nil {
		return &ledger{history: history{Era: past.Era + 1}}, nil
	}
	return past, err
}

// unmatched shows the pattern, since a slip in it looks like an empty folder.
func (s *Stream) unmatched() string { return "no file matches " + s.source.Files.Value }

// Pending compares the files and the definition with what was last loaded. It changes nothing.
func (s *Stream) Pending(ctx context.Context, state lake.StepState, full bool) (*Work, error) {
	past, err := s.ledgerOf(state)
	if err != nil {
		return nil, err
	}
	switch {
	case s.detached:
		return s.pendingEdit(past), nil
	case s.inbox != nil:
		return s.pendingRequests(past, state, full)
	case s.wiring != nil:
		return s.pendingSource(past, state, full)
	}
	matched, err := s.pattern.list(ctx)
	if err != nil {
		return nil, err
	}
	w := &Work{past: past, Stamps: map[string]string{}}
	unchanged, err := s.sortOut(ctx, w, matched)
	if err != nil {
		return nil, err
	}
	unchanged, undone := past.withoutUndone(unchanged)
	for _, file := range unchanged {
		if !file.deletion {
			w.lastUnchanged = file
		}
	}
	switch {
	case !s.replaces():
	case w.Waiting == "":
		err = s.checkReplacement(matched)
	case full || past.Definition == nil || !past.Definition.equal(s.definition):
		err = fmt.Errorf("%s, and `write: replace` needs every file; run again when the writing has ended", w.Waiting)
	default:
		return &Work{past: past, Reason: w.Waiting, Waiting: w.Waiting}, nil
	}
	if err != nil {
		return nil, err
	}
	w.Reason = describeFiles(w, s.replaces())
	s.labelPending(w, unchanged)

	switch before := past.Definition; {
	case before == nil:
		if w.makeFull(step.FirstBuild); len(matched) == 0 {
			w.Reason = s.unmatched()
		}
	case !before.equal(s.definition) && s.onlyGainedColumns(before):
		w.Full, w.Reason = true, strings.TrimPrefix(w.Reason+", with new columns", ", with ")
	case !before.equal(s.definition):
		w.makeFull(step.DefinitionChanged)
	case w.Reason == "" && past.Pinned:
		w.Reason = "rolled back, and no file has changed since"
		return w, nil
	case full:
		w.makeFull(step.Forced)
	case w.Reason == "" && len(matched) == 0:
		w.Reason = s.unmatched()
		return w, nil
	case w.Reason == "":
		w.Reason = cmp.Or(w.Waiting, "no new files")
		return w, nil
	}
	if s.replaces() && undone != nil {
		return nil, fmt.Errorf("%s was rolled back, and `write: replace` needs every file; mend it, or remove it", undone.name())
	}
	if s.replaces() {
		w.Full, w.pending = true, slices.Concat(unchanged, w.pending) // touching a file does not move it in the order
	}
	if past.Definition != nil && w.Full {
		w.edit = s.planEdit(past, unchanged, full)
	}
	if past.Definition == nil || s.replaces() {
		for key := range state.Values {
			if strings.HasPrefix(key, filePrefix) {
				w.forget = append(w.forget, key)
			}
		}
	}
	for _, file := range w.toRead() {
		w.Files, w.Bytes = append(w.Files, file.path), w.Bytes+file.stamp.size
	}
	return w, nil
}

// toRead lists the files that an edit reads again, then the pending ones.
func (w *Work) toRead() []*sourceFile {
	if w.edit == nil {
		return w.pending
	}
	return slices.Concat(w.edit.replay, w.pending)
}

func (f *sourceFile) isBeingWritten() bool { return f.object == nil && hasWriter(f.location) }

func (s *Stream) checkReplacement(matched []*sourceFile) error {
	if len(matched) == 0 {
		return fmt.Errorf("no file matches %s, and `write: replace` would empty the object; put the files there, or a file with only a header to empty it", s.source.Files)
	}
	for _, file := range matched {
		if file.deletion {
			return fmt.Errorf("%s lists deletions, which `write: replace` does not take; remove it, and leave those rows out of the other files", file.name())
		}
		if file.stamp.size == 0 {
			return fmt.Errorf("%s has no bytes, as when an export has failed or not yet begun, so nothing was replaced; write it again, or remove it", file.name())
		}
	}
	return nil
}

// describeFiles is empty when the files give no reason to run.
func describeFiles(w *Work, replaces bool) string {
	changed, gone := 0, map[int64]bool{}
	for _, loaded := range w.past.files {
		if !w.present[loaded.order] {
			gone[loaded.order] = true
		}
	}
	for _, file := range w.pending {
		if file.earlier != nil {
			changed++
			delete(gone, file.earlier.order)
		}
	}
	var parts []string
	add := func(n int, noun string) {
		if n > 0 {
			parts = append(parts, countOf(int64(n), noun))
		}
	}
	add(len(w.pending)-changed, "new file")
	add(changed, "changed file")
	if replaces {
		add(len(gone)+w.displaced, "removed file")
	}
	return strings.Join(parts, ", ")
}

func (s *Stream) onlyGainedColumns(before *definition) bool {
	return before.Discovered && s.definition.Discovered && len(s.definition.Fields) > len(before.Fields) &&
		slices.Equal(before.Key, s.definition.Key) && before.Write == s.definition.Write
}

func countOf(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// listSome keeps a message short however many names there are.
func listSome(names []string) string {
	const most = 20
	return render.Some(names, most)
}
