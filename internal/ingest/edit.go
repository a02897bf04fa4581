package ingest

import (
	"slices"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// edit is the plan for bringing stored rows under a changed definition, or for --full.
//
// The stored rows are the truth, since files come and go. A file that is still there may correct a row only if
// every load after it can be read again too: otherwise it might undo an update or a deletion that is gone.
// Those files are the tail. The files before the tail only fill new fields.
type edit struct {
	before *definition
	// origins has, for each field, the position of the field in before whose values it takes, or -1.
	origins []int
	// replay lists the loaded files to read again, in their order. Those from tail on are the tail.
	replay []*sourceFile
	tail   int
	// unchanged lists the loaded files that are still there. intact is set when they give all that is stored.
	unchanged []*sourceFile
	intact    bool
	// complete is set when the tail is the stream's whole history.
	complete bool
	// rekeyed is set when a row's key may come out differently.
	rekeyed bool
	// rebuild makes the rows from the files alone, which is how a new key recovers rows that the old one merged.
	rebuild bool
	// joinKey lists the fields by which a stored row finds its row in the files; it is empty if none will do.
	joinKey []int
	// seal ends the tail for good, because the loads so far followed other rules.
	seal   bool
	newEra bool
}

func (s *Stream) planEdit(past *ledger, unchanged []*sourceFile, full bool) *edit {
	e := s.compareWith(past.Definition)
	e.unchanged, e.intact = unchanged, past.lastLost(unchanged) == 0 || s.replaces() && !e.startsReplacing(s)
	if s.replaces() {
		return e
	}
	now, before := s.definition, e.before
	modifiedMoved := e.modifiedMoved(s) || s.order.Modified >= 0 && e.rereads(s, s.order.Modified)
	otherModified := e.modifiedMoved(s) || s.order.Modified >= 0 && !e.keepsSource(s, s.order.Modified)
	e.seal = now.Write != before.Write || otherModified && before.Modified != "" && past.hasDeletions()

	lost := past.lastLost(unchanged)
	e.complete = lost == 0 && !e.seal
	// Lists of deletions name keys as they were made, so they hold only while those are made alike.
	sameKey := e.keepsKey(s) && !slices.ContainsFunc(s.order.Key, func(i int) bool {
		return !e.keepsSource(s, i) || now.Fields[i].Timezone != before.Fields[e.origins[i]].Timezone
	})
	if e.rekeyed {
		widened := !slices.ContainsFunc(before.Key, func(name string) bool { return !slices.Contains(s.order.Key, e.successor(name)) })
		e.rebuild = e.complete && (sameKey || !past.hasDeletions()) && (widened || len(e.joinKey) == 0)
		e.seal, e.complete, e.newEra = !e.rebuild, e.rebuild, e.newEra || e.rebuild
	}
	if e.seal {
		lost = past.lastOrder
	}

	discovers := now.Discovered && before.Discovered // its new columns are in none of the loaded files
	rereads := full || e.rekeyed || modifiedMoved || digest(now.Options) != digest(before.Options)
	fills := false
	for i := range now.Fields {
		fills = fills || e.origins[i] < 0 && !discovers
		rereads = rereads || e.origins[i] >= 0 && e.rereads(s, i)
	}
	for i, file := range unchanged {
		if i > 0 && past.files[unchanged[i-1].path].order == past.files[file.path].order { // a copy
			continue
		}
		inTail := past.files[file.path].order > lost
		if (fills || rereads && inTail) && (sameKey || !file.deletion) {
			if e.replay = append(e.replay, file); !inTail {
				e.tail++
			}
		}
	}
	return e
}

// compareWith matches the fields with those of an earlier definition: by name, by renamed_from:, or else by what they read.
func (s *Stream) compareWith(before *definition) *edit {
	now := s.definition
	earlier := *before
	before, earlier.Fields = &earlier, slices.Clone(before.Fields)
	e := &edit{before: before, origins: make([]int, len(now.Fields))}
	for i, r := range now.Fields {
		if e.origins[i] = before.index(r.Name); e.origins[i] >= 0 || s.formerName(i) == "" {
			continue
		}
		// A column that takes the field's new name is the same column, so no file is read again for it.
		if e.origins[i] = before.index(s.formerName(i)); e.origins[i] >= 0 && r.Source != "" && s.source.Fields[i].From == "" {
			before.Fields[e.origins[i]].Source = r.Source
		}
	}
	for i, r := range now.Fields {
		for at, old := range before.Fields {
			if e.origins[i] < 0 && now.index(old.Name) < 0 && old.sameSource(r) {
				e.origins[i] = at
			}
		}
	}
	e.rekeyed = !e.keepsKey(s) || slices.ContainsFunc(s.order.Key, func(i int) bool { return e.rereads(s, i) })
	e.newEra = !e.keepsKey(s) || e.modifiedMoved(s) || (before.Write == project.Replace) != s.replaces()
	for _, name := range before.Key {
		e.joinKey = append(e.joinKey, e.successor(name))
	}
	if slices.Contains(e.joinKey, -1) {
		e.joinKey = s.order.Key
	}
	if slices.ContainsFunc(e.joinKey, func(i int) bool { return e.origins[i] < 0 }) {
		e.joinKey = nil
	}
	return e
}

// successor is the position of the field that takes over from an earlier one, or -1.
func (e *edit) successor(name string) int {
	if at := e.before.index(name); at >= 0 {
		return slices.Index(e.origins, at)
	}
	return -1
}

func (e *edit) keepsKey(s *Stream) bool {
	return slices.EqualFunc(e.before.Key, s.order.Key, func(name string, i int) bool { return e.successor(name) == i })
}

func (e *edit) modifiedMoved(s *Stream) bool {
	return e.successor(e.before.Modified) != s.order.Modified || e.before.Modified != "" && s.order.Modified < 0
}

// keepsSource reports whether a field comes from the column or the formula that it did.
func (e *edit) keepsSource(s *Stream, field int) bool {
	return e.origins[field] >= 0 && s.definition.Fields[field].sameSource(e.before.Fields[e.origins[field]])
}

// rereads reports whether the files might give a field other values than those stored.
func (e *edit) rereads(s *Stream, field int) bool {
	if e.origins[field] < 0 {
		return true
	}
	now, old := s.definition.Fields[field], e.before.Fields[e.origins[field]]
	if now.Type.SameStorage(old.Type) && now.Type != schema.List && now.Type != schema.Percent {
		old.Type = now.Type
	}
	return !now.readsLike(old)
}

// lastLost is the last load whose content can no longer be applied, or 0.
func (l *ledger) lastLost(unchanged []*sourceFile) int64 {
	present := make(map[int64]bool, len(unchanged))
	for _, file := range unchanged {
		present[l.files[file.path].order] = true
	}
	lost := l.Sealed
	for _, file := range l.files {
		if !present[file.order] && !file.Undone {
			lost = max(lost, file.order)
		}
	}
	return lost
}
