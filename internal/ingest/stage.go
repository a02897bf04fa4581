package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
)

// Env is what a run of a stream works with.
type Env struct {
	Lake    *lake.Lake
	View    *lake.View
	Session engine.Session
	Now     time.Time // for formulas
	// Indexes lists the indexes that readers want of the object.
	Indexes []lake.Index
	// Gate judges a change that looks like an accident.
	Gate hold.Gate
	// Screens judge each row that is read.
	Screens []Screen
	Erased  Erased // nil if the stream can hold no erased person
	// Progress, if set, gets the bytes of files read so far, from another goroutine.
	Progress func(done, total int64)
}

// Outcome is a stream's work, ready for one commit.
type Outcome struct {
	Writes []*lake.Staged
	Set    map[string]string
	Unset  []string
	Note   string // the files loaded
	// RowsRead counts the rows of the files, and the stored rows that they were compared with.
	RowsRead                             int64
	Inserted, Updated, Deleted, Rejected int64
	Warnings                             []string
}

// Stage reads the work's files and stages what they change. When a file fails after others were read, it returns
// both the Outcome of those, to be committed, and the error.
func (s *Stream) Stage(ctx context.Context, env Env, work *Work) (*Outcome, error) {
	if s.detached {
		return s.stageEdit(ctx, env, work)
	} else if s.inbox != nil {
		return s.stageRequests(ctx, env, work)
	}
	if s.suitsDirectLoad(env, work) {
		if outcome, err := s.stageDirectly(ctx, env, work); !errors.Is(err, errNotDirect) {
			return outcome, err
		}
	}
	e := s.editOf(env, work)
	withPresent := s.order.Partial || len(e.replay) > 0
	r, err := s.read(ctx, env, work.toRead(), withPresent)
	if err != nil {
		return nil, err
	}
	again, removed, err := s.settleRowKeys(ctx, env, work, e, r)
	if again {
		if r, err = s.read(ctx, env, work.toRead(), withPresent); err == nil {
			_, removed, err = s.settleRowKeys(ctx, env, work, e, r)
		}
	}
	if err != nil {
		return nil, err
	}
	r.removed = removed
	return s.stageReading(ctx, env, work, r)
}

// editOf is never nil. An object with no ledger is compared by its schema.
func (s *Stream) editOf(env Env, work *Work) *edit {
	if work.edit != nil {
		return work.edit
	}
	if base := env.View.Table(s.Table.Name); base != nil && work.past.Definition == nil {
		return s.compareWith(definitionOf(base.Schema))
	}
	return &edit{}
}

func (s *Stream) stageReading(ctx context.Context, env Env, work *Work, r *reading) (*Outcome, error) {
	base, e := env.View.Table(s.Table.Name), s.editOf(env, work)
	replayed := len(e.replay)
	failure := explainFailure(r, replayed, len(work.toRead()), s.replaces())
	if failure != nil && (len(r.files) <= replayed || s.replaces()) {
		return nil, failure
	}
	v, err := s.revise(ctx, env, work, e, r)
	if err == nil {
		err = s.checkColumns(ctx, env, work, e, r)
	}
	if err != nil {
		return nil, err
	}
	if len(r.removed) > 0 {
		r.events = r.events.Plus(r.removed...)
	}

	var warnings []string
	target := s.target(e.era(work.past))
	load := merge.Load{Lake: env.Lake, View: env.View, Session: env.Session, Events: r.events, Indexes: env.Indexes}
	if e.before != nil && base != nil && (!s.replaces() || !e.before.equal(s.definition)) {
		m := s.newMigration(env, e, base, r)
		if load.Stored, load.Events, err = m.run(ctx); err != nil {
			return nil, err
		}
		warnings, load.Formerly, env.Gate = m.warnings, e.formerNames(s), m.pastAcceptedLosses()
	}
	if err := v.checkDoubts(ctx, work.past, r, target, load); err != nil {
		return nil, err
	}
	result, err := target.Stage(ctx, load)
	if err == nil && s.replaces() {
		err = s.checkRemoved(env, result.Object, contentsOf(r.files))
	}
	if err == nil {
		err = s.warnOfRepeats(ctx, env, r, result.Contested)
	}
	if err != nil {
		return nil, err
	}
	lines, err := v.stage(ctx, work, r)
	if err != nil {
		return nil, err
	}
	rejected, err := s.stageRejects(ctx, env, r, e.tail, s.replaces() || base == nil)
	if err != nil {
		return nil, err
	}

	outcome := s.record(env, work, e, r)
	outcome.Warnings = append(outcome.Warnings, warnings...)
	outcome.Writes = slices.DeleteFunc(append(result.Writes, rejected, lines), func(staged *lake.Staged) bool { return staged == nil })
	outcome.RowsRead += result.RowsRead
	outcome.Inserted, outcome.Updated, outcome.Deleted = result.Object.Inserted, result.Object.Updated, result.Object.Deleted
	if result.Outdated > 0 && replayed == 0 {
		outcome.Warnings = append(outcome.Warnings, fmt.Sprintf("left %s unchanged, as %s was no newer than what is stored or deleted",
			countOf(result.Outdated, "key"), s.definition.Modified))
	}
	return outcome, failure
}

func (e *edit) era(past *ledger) int64 {
	if e.newEra {
		return past.Era + 1
	}
	return past.Era
}

func explainFailure(r *reading, replayed, total int, replaces bool) error {
	switch waiting := int64(total - len(r.files) - 1); {
	case r.failure == nil:
		return nil
	case len(r.files) < replayed:
		return fmt.Errorf("%w (it was loaded before and is being read again; if the definition no longer suits it, move it away, and its rows stay)", r.failure)
	case waiting > 0 && !replaces:
		return fmt.Errorf("%w (this holds back %s)", r.failure, countOf(waiting, "later file"))
	}
	return r.failure
}

// record accounts for the files that were read, and enters the new ones in the ledger.
func (s *Stream) record(env Env, work *Work, e *edit, r *reading) *Outcome {
	outcome := &Outcome{Set: map[string]string{}, Warnings: s.warningsOf(r.files[e.tail:], e)}
	past := work.past
	next := history{Definition: s.definition, Sealed: past.Sealed, Era: e.era(past), Columns: s.columnsSeenAfter(past, r.files), Distinct: past.Distinct, Journal: past.Journal}
	next.RolledBack = past.RolledBack
	version := int64(1)
	if base := env.View.Table(s.Table.Name); base != nil {
		version += base.Version
	}
	if e.rekeyed {
		next.Distinct = 0
	}
	if e.seal {
		next.Sealed = past.lastOrder
	}
	if !s.replaces() {
		maps.Copy(outcome.Set, work.Stamps)
	}
	var names []string
	order := max(past.lastOrder, past.Sealed)
	for place, file := range r.files {
		if outcome.RowsRead += file.Rows; place >= e.tail {
			outcome.Rejected += file.Rejected
		}
		if place < len(e.replay) {
			if entry := past.files[file.path]; file.Rules != "" {
				entry.Rules = file.Rules
				outcome.Set[filePrefix+file.path] = entry.String()
			}
			continue
		}
		order++
		if s.inbox != nil { // only files have entries
			names = append(names, file.name())
			continue
		}
		own := past.files[file.path]
		if !work.present[own.order] && !own.Undone {
			next.Sealed = max(next.Sealed, own.order)
		}
		if file.Label, file.Version = file.label, version; s.replaces() && own.hash == file.hash { // it was only read again
			file.Version = own.Version
		}
		outcome.Set[filePrefix+file.path] = file.describedAs(loadedFile{order: order, traits: file.traits}).String()
		names = append(names, file.name())
	}
	outcome.Set[historyKey] = next.String()
	outcome.Unset = slices.DeleteFunc(slices.Clone(work.forget), func(key string) bool { return outcome.Set[key] != "" })
	if outcome.Note = listSome(names); len(names) == 0 {
		outcome.Note = work.Reason
	}
	return outcome
}

// warningsOf says each thing once, however many files it is true of.
func (s *Stream) warningsOf(read []*fileReport, e *edit) []string {
	const mostWarnings = 20
	var texts []string
	where := map[string][]string{}
	for _, file := range read {
		found := slices.Clone(file.Warnings)
		if file.erased > 0 {
			found = append(found, erasedWarning(file.erased))
		}
		if len(file.NewColumns) > 0 {
			found = append(found, fmt.Sprintf("new columns that are not loaded: %s; add them under `fields` to keep them", listSome(file.NewColumns)))
		}
		missing := slices.DeleteFunc(slices.Clone(file.MissingColumns), func(name string) bool { return s.isOptional(s.definition.index(name)) })
		if len(missing) > 0 && !s.order.Partial && !file.deletion && file.Rows > 0 {
			found = append(found, fmt.Sprintf("no column for %s", listSome(missing)))
		}
		for _, text := range found {
			if where[text] == nil {
				texts = append(texts, text)
			}
			where[text] = append(where[text], file.name())
		}
	}
	var warnings, added []string
	for _, text := range texts[:min(len(texts), mostWarnings)] {
		place := where[text][0]
		if others := int64(len(where[text]) - 1); others > 0 {
			place += " and " + countOf(others, "other file")
		}
		warnings = append(warnings, place+": "+text)
	}
	if len(texts) > mostWarnings {
		warnings = append(warnings, "and "+countOf(int64(len(texts)-mostWarnings), "more warning"))
	}
	for field, origin := range e.origins {
		if origin < 0 && s.definition.Discovered && !isReserved(s.definition.Fields[field].Name) {
			added = append(added, s.definition.Fields[field].Name)
		}
	}
	if len(added) > 0 {
		warnings = append(warnings, "new columns were added: "+listSome(added))
	}
	return warnings
}
