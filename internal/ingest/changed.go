package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/schema"
)

// revision is a pending file that is a later version of a loaded one.
type revision struct {
	*fileReport
	slot
	// before is the file's number in the journal for its earlier version, or 0 if that is not there.
	before int64
	// comparable is set when the earlier version's rows were hashed by the same rules.
	comparable bool
	// blind is set when loads that the journal lacks came after the earlier version.
	blind bool
	// mends is set when the earlier version had bad rows, and all its good ones are still there. grew is set when
	// it also has more rows.
	mends, grew bool
	// rewritten is set when most of the earlier version's rows have gone, as when a path is used again.
	rewritten bool

	doubts, deferred, overrides int64
}

// reviser decides which rows of the changed files apply, key by key.
type reviser struct {
	*journal
	revisions map[int]*revision // by place
	// doubted has the sequences of the rows that apply only if they undo nothing, or once that is accepted.
	doubted *plan.Temp
}

// revise leaves out of a load the rows that must not apply again. It gives no reviser if the load keeps no journal.
func (s *Stream) revise(ctx context.Context, env Env, work *Work, e *edit, r *reading) (*reviser, error) {
	if !s.keepsJournal(work) {
		return nil, nil
	}
	j := s.openJournal(env, work.past, e)
	if err := j.replay(ctx, work.past, e, r); err != nil {
		return nil, err
	}
	return j.enter(ctx, work, len(e.replay), r)
}

// stage writes the journal's new lines, if any, and notes in the ledger what it covers.
func (v *reviser) stage(ctx context.Context, work *Work, r *reading) (*lake.Staged, error) {
	if work.past.Journal = (coverage{}); v == nil {
		return nil, nil
	}
	var kept []loadedFile
	for _, loaded := range work.past.files {
		if work.present[loaded.order] {
			kept = append(kept, loaded)
		}
	}
	for _, file := range r.files {
		if file.ID > 0 {
			kept = append(kept, loadedFile{order: work.past.nextOrder(), traits: file.traits})
		}
	}
	staged, err := v.journal.stage(ctx, kept)
	work.past.Journal = v.coverage
	return staged, err
}

// enter gives the pending files their lines in the journal, and leaves out the rows of changed files that must not apply.
func (j *journal) enter(ctx context.Context, work *Work, replayed int, r *reading) (*reviser, error) {
	v := &reviser{journal: j, revisions: map[int]*revision{}}
	past, rules := work.past, j.definition.rules()
	holders := map[int64]int{}
	for _, loaded := range past.files {
		holders[loaded.ID]++
	}
	moved := work.mayBeMoved()
	var fresh, all []slot
	for place := replayed; place < len(r.files); place++ {
		file, order := r.files[place], past.nextOrder()+int64(place-replayed)
		at, earlier := slot{place, order, order}, file.earlier
		known := earlier != nil && j.has(earlier.loadedFile)
		if same, found := moved[file.hash]; found && earlier == nil {
			earlier = &same
		}
		if earlier == nil || earlier.order < j.Pruned || file.startsAfresh {
			fresh = append(fresh, at)
		} else {
			revised := &revision{fileReport: file, blind: earlier.order < j.From-1 && past.Distinct < j.From-1}
			if file.earlier, file.First = earlier, earlier.first(); known {
				revised.before, revised.comparable = earlier.ID, earlier.Rules == rules
			}
			if known && earlier.path == file.path && holders[earlier.ID] == 1 { // otherwise another path still needs the lines
				at.id, j.rewritten = earlier.ID, append(j.rewritten, earlier.ID)
			}
			revised.slot, v.revisions[place] = at, revised
		}
		file.ID, file.Rules, all = at.id, rules, append(all, at)
	}
	if len(fresh) > 0 {
		j.added = append(j.added, j.linesFor(r.events, fresh).bare())
	}
	if len(v.revisions) == 0 {
		return v, nil
	}
	return v, v.judge(ctx, r, all)
}

func (v *reviser) judge(ctx context.Context, r *reading, pending []slot) error {
	session := v.env.Session
	read, err := session.Materialize(ctx, v.linesFor(r.events, pending).Node)
	if err != nil {
		return err
	}
	relevant, err := v.relevantLines(ctx, linesOf(read))
	if err != nil {
		return err
	}
	written, err := session.NewLoader(ctx, plan.ColumnsFor(journalFields))
	if err != nil {
		return err
	}
	defer written.Finish() //nolint:errcheck // only for the early return; the result is checked below
	verdicts, err := session.NewLoader(ctx, []*plan.Column{plan.NewColumn("sequence", schema.Integer), plan.NewColumn("doubted", schema.Boolean)})
	if err != nil {
		return err
	}
	k := &keyJudge{reviser: v, write: written.Add, except: verdicts.Add, steady: len(v.steadyFields()) == len(v.slots)}
	err = session.Each(ctx, relevant, k.take)
	if err == nil {
		err = k.endKey()
	}
	added, writtenErr := written.Finish()
	excepted, verdictsErr := verdicts.Finish()
	if err := cmp.Or(err, writtenErr, verdictsErr); err != nil {
		return err
	}
	v.added = append(v.added, added)
	sequence, doubted := excepted.Cols[0], excepted.Cols[1]
	r.leaveOut(plan.Select(plan.Where(excepted, plan.Not(doubted)), sequence))
	v.doubted, err = session.Materialize(ctx, plan.Rename(plan.Select(plan.Where(excepted, doubted), sequence)))
	v.report()
	return err
}

// relevantLines yields, key by key, the journal's lines that bear on the changed files and then those just read, in order.
// A line of the journal has the sequence -1.
func (v *reviser) relevantLines(ctx context.Context, read lines) (plan.Node, error) {
	stored, err := v.scan(ctx)
	if err != nil {
		return nil, err
	}
	var own, ids []int64
	since := int64(1<<63 - 1)
	for _, revised := range v.revisions {
		own, ids, since = append(own, revised.before), append(ids, revised.id), min(since, revised.earlier.first())
	}
	if v.restarts {
		stored = linesOf(plan.Empty(stored.Columns()))
	}
	before, err := v.env.Session.Materialize(ctx, stored.ofFiles(plan.Semi, own).bare())
	if err != nil {
		return nil, err
	}
	for _, revised := range v.revisions {
		if err := v.compareWhole(ctx, revised, linesOf(before), read); err != nil {
			return nil, err
		}
	}
	keys := plan.Rename(plan.Select(read.ofFiles(plan.Semi, ids).Node, read.key))
	ofKeys := func(l lines) lines {
		return linesOf(plan.JoinOn(plan.Semi, l.Node, keys, []*plan.Column{l.key}, keys.Columns()))
	}
	later := ofKeys(stored.where(plan.Compare(">=", stored.load, plan.Int(max(since, v.From)))).ofFiles(plan.Anti, own))
	journaled, _ := plan.Extend(plan.UnionAll(before, later.bare()), "sequence", plan.Int(-1))
	all := linesOf(plan.Rename(plan.UnionAll(journaled, ofKeys(read).Node)))
	return plan.OrderBy(all.Node, plan.Ascending(all.key, all.Columns()[len(journalFields)], all.file, all.row)...), nil
}

// compareWhole finds whether a file's edit only mended bad rows, or also added rows.
func (v *reviser) compareWhole(ctx context.Context, revised *revision, before, read lines) (err error) {
	count := func(rows plan.Node) (n int64) {
		if err == nil {
			n, err = v.env.Session.Count(ctx, rows)
		}
		return n
	}
	old := before.where(plan.Compare("=", before.file, plan.Int(revised.before)), plan.Compare(">", before.row, plan.Int(0)))
	isBad := plan.Compare("=", old.kind, plan.Int(merge.Unreadable))
	if !revised.comparable {
		return nil
	}
	now, good := read.where(plan.Compare("=", read.file, plan.Int(revised.id))), old.where(plan.Not(isBad))
	all, sound := count(old.Node), count(good.Node)
	gone := count(plan.JoinOn(plan.Anti, good.Node, now.Node, []*plan.Column{old.hash}, []*plan.Column{now.hash}))
	revised.mends, revised.grew = sound < all && gone == 0, revised.Rows > all
	revised.rewritten = 2*gone > sound && (sound > 1 || revised.Rows != all)
	return err
}

func (v *reviser) report() {
	for _, revised := range v.revisions {
		if revised.deferred > 0 {
			revised.Warnings = append(revised.Warnings, fmt.Sprintf("left out the mended rows of %s that later files have updated or deleted", countOf(revised.deferred, "key")))
		}
		if revised.overrides > 0 {
			revised.Warnings = append(revised.Warnings, fmt.Sprintf("the edited rows of %s take the place of what later files gave", countOf(revised.overrides, "key")))
		}
	}
}

// checkDoubts holds a load in which rows that an edit may not have touched would change what later files left.
func (v *reviser) checkDoubts(ctx context.Context, past *ledger, r *reading, target merge.Target, load merge.Load) error {
	if v == nil || v.doubted == nil || v.doubted.Rows == 0 {
		return nil
	}
	effect, err := target.EffectOf(ctx, load, v.doubted, v.steadyFields())
	if !past.hasDeletions() && !slices.ContainsFunc(r.files, func(file *fileReport) bool { return file.deletion }) {
		effect.Added = 0 // nothing can have deleted them
	}
	var names, effects []string
	for place, file := range r.files {
		if revised := v.revisions[place]; revised != nil && revised.doubts > 0 {
			names = append(names, file.name())
		}
	}
	add := func(verb string, rows int64) {
		if rows > 0 {
			effects = append(effects, verb+" "+countOf(rows, "row"))
		}
	}
	add("overwrite", effect.Changed)
	add("bring back", effect.Added)
	add("delete", effect.Removed)
	if err != nil || len(effects) == 0 {
		return err
	}
	return v.env.Gate.Check(&hold.Hold{
		Code: hold.FileChanged, Rows: effect.Changed + effect.Added + effect.Removed, Change: hold.Identify(contentsOf(r.files), effect),
		Effect: fmt.Sprintf("%s changed or moved after loading, and loading it again may undo later files: it would %s", listSome(names), strings.Join(effects, " and ")),
		Remedy: "move it out of the folder, and put only the rows that should load in a new file",
	})
}
