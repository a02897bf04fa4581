package ingest

import (
	"cmp"
	"slices"

	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/schema"
)

// keyJudge takes the lines of one key at a time, and decides about the key's rows in each changed file.
type keyJudge struct {
	*reviser
	// write takes a line for the journal. except takes the sequence of a row that does not simply apply, and whether
	// it is doubted rather than left out.
	write, except func(schema.Row) error
	// steady is set when equal hashes mean equal rows, whenever they are read.
	steady bool

	key       int64
	journaled []line
	read      []readLine
	err       error
}

type readLine struct {
	line
	sequence int64
}

func (k *keyJudge) take(row schema.Row) error {
	l, sequence := lineOf(row), row[len(journalFields)].(int64)
	if l.key != k.key {
		if err := k.endKey(); err != nil {
			return err
		}
	}
	if k.key = l.key; sequence < 0 {
		k.journaled = append(k.journaled, l)
	} else {
		k.read = append(k.read, readLine{l, sequence})
	}
	return nil
}

// endKey goes through the key's files in the order of the load. What each applies is a later write for the next.
func (k *keyJudge) endKey() error {
	stored := len(k.journaled)
	var judged []*revision
	for rest := k.read; len(rest) > 0; {
		place, end := placeOf(rest[0].sequence), 1
		for end < len(rest) && placeOf(rest[end].sequence) == place {
			end++
		}
		rows := rest[:end]
		if revised := k.revisions[place]; revised != nil {
			k.judgeFile(revised, rows, stored)
			judged = append(judged, revised)
		}
		for _, row := range rows {
			k.journaled = append(k.journaled, row.line)
		}
		rest = rest[end:]
	}
	for _, revised := range k.revisions {
		if !slices.Contains(judged, revised) {
			k.judgeFile(revised, nil, stored)
		}
	}
	k.journaled, k.read = k.journaled[:0], k.read[:0]
	return k.err
}

// keyHistory is what the journal says of one key in one changed file.
type keyHistory struct {
	good []line // of the earlier version, in order
	// own is the file's latest write of the key, and other that of any other file. A load of 0 is none.
	own, other line
	// since is the earliest load of the file's rows of the key, and badSince that of its bad ones; 0 is none.
	since, badSince int64
}

// historyOf reads the key's lines, of which that many were stored before this load.
func (k *keyJudge) historyOf(revised *revision, stored int) (h keyHistory) {
	for i, l := range k.journaled {
		isOwn := i < stored && l.file == revised.before
		switch {
		case l.kind == merge.Unreadable && isOwn:
			h.badSince = min(cmp.Or(h.badSince, l.load), l.load)
		case l.kind == merge.Unreadable:
		case !isOwn && l.load > h.other.load:
			h.other = l
		case isOwn && l.load > h.own.load:
			h.own = l
		}
		if isOwn && l.kind != merge.Unreadable && l.row > 0 {
			h.good, h.since = append(h.good, l), min(cmp.Or(h.since, l.load), l.load)
		}
	}
	return h
}

// judgeFile decides about a changed file's rows of the key, and writes its lines. It leaves in each row the load that applied it.
func (k *keyJudge) judgeFile(revised *revision, rows []readLine, stored int) {
	h := k.historyOf(revised, stored)
	var good []*readLine
	for i := range rows {
		if rows[i].kind != merge.Unreadable {
			good = append(good, &rows[i])
		} else if h.badSince > 0 {
			rows[i].load = h.badSince
		}
	}
	if len(good) > 0 {
		k.decide(revised, h, good)
	}
	latest := int64(0)
	for _, row := range rows {
		if k.note(k.write(row.values())); row.kind != merge.Unreadable {
			latest = max(latest, row.load)
		}
	}
	if h.own.load > latest { // the rows have left the file, but an earlier file must still not undo them
		k.note(k.write(line{file: revised.id, row: -1 - k.key, key: k.key, kind: h.own.kind, load: h.own.load}.values()))
	}
}

func (k *keyJudge) decide(revised *revision, h keyHistory, rows []*readLine) {
	if revised.before == 0 {
		if revised.blind || h.other.load > revised.earlier.first() {
			k.doubt(revised, rows)
		}
		return
	}
	// A row that was bad, and perhaps had no key to read, belongs where its file came among the others.
	mended := h.badSince
	if mended == 0 && h.since == 0 && revised.mends && !revised.grew {
		mended = revised.earlier.first()
	}
	overtaken, mendsLate := h.since > 0 && h.other.load > h.since, mended > 0 && h.other.load > mended
	switch {
	case !overtaken && !mendsLate:
		if k.steady && revised.comparable && slices.EqualFunc(h.good, rows, func(old line, row *readLine) bool { return old.hash == row.hash }) {
			for i, row := range rows {
				k.leaveOut(revised, row, h.good[i].load, false)
			}
		}
		return
	case !revised.comparable:
		k.doubt(revised, rows)
		return
	}

	touched, lost := k.leaveOutUntouched(revised, h, rows)
	switch {
	case len(touched) == 0, revised.rewritten:
	case mendsLate && !revised.mends:
		k.doubt(revised, touched)
	case mendsLate && k.order.Modified == merge.NoModified:
		revised.deferred++
		for _, row := range touched {
			k.leaveOut(revised, row, mended, true)
		}
	case h.other.load < h.own.load || lost == 0:
	case h.other.kind == merge.Deletion && !revised.deletion: // a deleted record's row was blanked, or it has come back
		k.doubt(revised, touched)
	case k.order.Modified == merge.NoModified:
		revised.overrides++
	}
}

// leaveOutUntouched returns the rows that remain, and counts the earlier version's rows that are no longer there.
func (k *keyJudge) leaveOutUntouched(revised *revision, h keyHistory, rows []*readLine) (touched []*readLine, lost int) {
	loads := map[int64][]int64{}
	for _, old := range h.good {
		loads[old.hash] = append(loads[old.hash], old.load)
	}
	lost = len(h.good)
	lastWins := !k.order.Partial && k.order.Modified == merge.NoModified
	for _, row := range rows {
		applied := loads[row.hash]
		if len(applied) == 0 {
			touched = append(touched, row)
			continue
		}
		loads[row.hash], lost = applied[1:], lost-1
		k.leaveOut(revised, row, applied[0], applied[0] < h.other.load)
		if lastWins {
			for _, beaten := range touched {
				k.leaveOut(revised, beaten, applied[0], true)
			}
			touched = nil
		}
	}
	return touched, lost
}

func (k *keyJudge) leaveOut(revised *revision, row *readLine, load int64, superseded bool) {
	if row.load, row.superseded = load, superseded; superseded && revised.Superseded == "" {
		revised.Superseded = digest(k.definition.Options)
	}
	k.note(k.except(schema.Row{row.sequence, false}))
}

func (k *keyJudge) doubt(revised *revision, rows []*readLine) {
	for _, row := range rows {
		revised.doubts++
		k.note(k.except(schema.Row{row.sequence, true}))
	}
}

// note keeps the first failure.
func (k *keyJudge) note(err error) { k.err = cmp.Or(k.err, err) }
