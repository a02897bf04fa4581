package ingest

import (
	"context"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// The journal has a line for each row of each loaded file, with hashes of its key and its values. When a file changes,
// that tells which rows the edit touched, and which keys later files have written since. Like the tombstones it holds
// no value, and outlives a purge.

// largeFirstLoad is the most bytes that a stream's first load may have and still enter the journal.
var largeFirstLoad int64 = 4 << 20

// keepsJournal is false where no file can be loaded again over later ones, and for a large first load, which it would slow.
func (s *Stream) keepsJournal(work *Work) bool {
	return s.inbox == nil && !s.replaces() && (work.past.lastOrder > 0 || work.Bytes <= largeFirstLoad)
}

// JournalTable is where a stream of files keeps its journal.
func JournalTable(stream string) schema.Name {
	return schema.Name{Layer: schema.State, Object: "stream/" + strings.ToLower(schema.ParseName(stream).Object) + "/journal"}
}

// coverage says which loads the journal has.
type coverage struct {
	// From is the first of the loads that all entered it under the present key, or 0 if none did.
	From int64 `json:"from,omitempty"`
	// Pruned is the load before which files that had gone were forgotten, and Lines is how many lines that left.
	Pruned int64 `json:"pruned,omitempty"`
	Lines  int64 `json:"lines,omitempty"`
}

// line is a line of the journal. One with a negative row stands for rows of its key that the file no longer has.
type line struct {
	file, row int64
	key, hash int64
	kind      int64 // of the event
	load      int64 // the order of the load that last applied it
	// superseded is set when a later file wrote the key after that, so that the row must not apply again.
	superseded bool
}

var journalFields = []schema.Field{
	{Name: "file", Type: schema.Integer}, {Name: "row", Type: schema.Integer}, {Name: "key_hash", Type: schema.Integer},
	{Name: "row_hash", Type: schema.Integer}, {Name: "kind", Type: schema.Integer}, {Name: "load", Type: schema.Integer},
	{Name: "superseded", Type: schema.Boolean},
}

func (l line) values() schema.Row {
	return schema.Row{l.file, l.row, l.key, l.hash, l.kind, l.load, l.superseded}
}

func lineOf(row schema.Row) line {
	return line{row[0].(int64), row[1].(int64), row[2].(int64), row[3].(int64), row[4].(int64), row[5].(int64), row[6].(bool)}
}

// lines is a plan that yields lines, and perhaps further columns.
type lines struct {
	plan.Node
	file, row, key, hash, kind, load, superseded *plan.Column
}

func linesOf(n plan.Node) lines {
	c := n.Columns()
	return lines{n, c[0], c[1], c[2], c[3], c[4], c[5], c[6]}
}

func (l lines) where(conditions ...plan.Expr) lines {
	return linesOf(plan.Where(l.Node, conditions...))
}

// ofFiles keeps (Semi) or drops (Anti) the lines of those files.
func (l lines) ofFiles(kind plan.JoinKind, ids []int64) lines {
	list := &plan.Values{Cols: plan.ColumnsFor(journalFields[:1])}
	for _, id := range ids {
		list.Rows = append(list.Rows, schema.Row{id})
	}
	return linesOf(plan.JoinOn(kind, l.Node, list, []*plan.Column{l.file}, list.Cols))
}

// bare drops the further columns.
func (l lines) bare() plan.Node { return plan.Select(l.Node, l.Columns()[:len(journalFields)]...) }

// journal is a stream's journal during one load.
type journal struct {
	*Stream
	env   Env
	table *lake.Table // nil if there is none yet
	coverage
	// restarts is set when what the table holds is of an earlier object.
	restarts bool
	// rewritten lists the files whose lines added takes the place of.
	rewritten []int64
	added     []plan.Node
}

func (s *Stream) openJournal(env Env, past *ledger, e *edit) *journal {
	j := &journal{Stream: s, env: env, table: env.View.Table(JournalTable(s.Table.Name.Object)), coverage: past.Journal}
	if j.restarts = j.From == 0; j.restarts || j.table == nil || e.rekeyed {
		j.From = past.nextOrder()
	}
	return j
}

// has reports whether the keys of a file's rows are in the journal.
func (j *journal) has(loaded loadedFile) bool { return loaded.ID > 0 && loaded.order >= j.From }

func (j *journal) scan(ctx context.Context) (lines, error) {
	if j.table == nil {
		return linesOf(plan.Empty(plan.ColumnsFor(journalFields))), nil
	}
	rows, err := j.table.Scan(ctx, j.env.Session, lake.Read{Fields: j.table.Schema.FieldNames(), Located: true})
	if err != nil {
		return lines{}, err
	}
	return linesOf(rows), nil
}

// rules identifies what decides the hashes of a file's rows.
func (d *definition) rules() string {
	parts := []any{d.Options, d.Write}
	for _, name := range d.Key {
		parts = append(parts, d.index(name))
	}
	for _, r := range d.Fields {
		parts = append(parts, r.Type, looseName(r.Source), r.Format, r.Timezone, r.Formula)
	}
	const length = 16
	return digest(parts)[:length]
}

// steadyFields lists the fields that get the same value from a row at any time.
func (s *Stream) steadyFields() (fields []int) {
	var clocked []*plan.Column
	var slots []int
	for _, f := range s.formulas.list {
		readsClocked := slices.ContainsFunc(plan.ColumnsOf(f.value), func(input *plan.Column) bool { return slices.Contains(clocked, input) })
		if readsClocked || len(plan.ClocksOf(f.value)) > 0 {
			clocked, slots = append(clocked, f.output), append(slots, f.slot)
		}
	}
	for field := range s.definition.Fields {
		if !slices.Contains(slots, field) {
			fields = append(fields, field)
		}
	}
	return fields
}

// slot is where a file that was read goes in the journal.
type slot struct {
	place    int
	id, load int64
}

// linesFor yields a line for each event of those files, followed by the event's sequence.
func (s *Stream) linesFor(events merge.Events, slots []slot) lines {
	hash := func(columns []*plan.Column) plan.Expr {
		return &plan.Call{Func: "hash", Args: []plan.Expr{plan.Key(plan.Exprs(columns)...)}, T: schema.Integer}
	}
	hashed := merge.Pick(events.Values, s.steadyFields())
	if s.order.Partial {
		hashed = append(hashed, events.Present...)
	}
	files := &plan.Values{Cols: []*plan.Column{plan.NewColumn("start", schema.Integer), plan.NewColumn("id", schema.Integer), plan.NewColumn("load", schema.Integer)}}
	for _, slot := range slots {
		files.Rows = append(files.Rows, schema.Row{firstSequence(slot.place), slot.id, slot.load})
	}
	rows, start := plan.Extend(events.Node, "start", fileStart(events.Sequence))
	return linesOf(&plan.Project{
		Input: plan.JoinOn(plan.Inner, rows, files, []*plan.Column{start}, files.Cols[:1]),
		Cols:  append(plan.ColumnsFor(journalFields), plan.NewColumn("sequence", schema.Integer)),
		Exprs: []plan.Expr{
			files.Cols[1], rowNumber(events.Sequence), hash(merge.Pick(events.Values, s.order.Key)), hash(hashed),
			events.Kind, files.Cols[2], plan.Bool(false), events.Sequence,
		},
	})
}

// replay leaves out of the files that an edit reads again the rows that later files superseded, and hashes their rows
// afresh if the edit changed how they are read.
func (j *journal) replay(ctx context.Context, past *ledger, e *edit, r *reading) error {
	var partly, outdated []slot
	rules, numbering := j.definition.rules(), digest(j.definition.Options)
	for place, file := range e.replay {
		loaded := past.files[file.path]
		if loaded.Superseded == numbering {
			partly = append(partly, slot{place, loaded.ID, loaded.order})
		}
		if j.has(loaded) && loaded.Rules != rules && loaded.Rules == past.Definition.rules() {
			outdated, j.rewritten = append(outdated, slot{place, loaded.ID, loaded.order}), append(j.rewritten, loaded.ID)
			r.files[place].Rules = rules
		}
	}
	if len(partly)+len(outdated) == 0 {
		return nil
	}
	all, err := j.scan(ctx)
	if err != nil {
		return err
	}
	if len(outdated) > 0 {
		now := j.linesFor(r.events, outdated)
		joined := plan.JoinOn(plan.Left, all.ofFiles(plan.Semi, j.rewritten).Node, now.Node, []*plan.Column{all.file, all.row}, []*plan.Column{now.file, now.row})
		j.added = append(j.added, &plan.Project{Input: joined, Cols: plan.ColumnsFor(journalFields), Exprs: []plan.Expr{
			all.file, all.row, plan.Coalesce(now.key, all.key), plan.Coalesce(now.hash, all.hash), plan.Coalesce(now.kind, all.kind), all.load, all.superseded,
		}})
	}
	if len(partly) == 0 {
		return nil
	}
	now := j.linesFor(r.events, partly)
	superseded := plan.JoinOn(plan.Semi, now.Node, all.where(all.superseded).Node, []*plan.Column{now.file, now.row}, []*plan.Column{all.file, all.row})
	sequences, err := j.env.Session.Materialize(ctx, plan.Select(superseded, now.Columns()[len(journalFields)]))
	if err == nil {
		r.leaveOut(sequences)
	}
	return err
}

// stage writes the lines that were added. kept lists the entries of the files that are there after the load.
func (j *journal) stage(ctx context.Context, kept []loadedFile) (*lake.Staged, error) {
	write := lake.Write{Base: j.table, Schema: &schema.Table{Name: JournalTable(j.Table.Name.Object), Fields: journalFields, Key: []string{"file", "row"}}}
	write.New = plan.UnionAll(append([]plan.Node{plan.Empty(plan.ColumnsFor(journalFields))}, j.added...)...)
	horizon := j.horizon(kept)
	if j.table != nil && (j.restarts || len(j.rewritten) > 0 || horizon > 0) {
		all, err := j.scan(ctx)
		if err != nil {
			return nil, err
		}
		if write.Old = all.Node; !j.restarts {
			write.Old = all.ofFiles(plan.Semi, j.rewritten).Node
		}
		if horizon > 0 {
			ids := slices.Clone(j.rewritten)
			for _, loaded := range kept {
				ids = append(ids, loaded.ID)
			}
			write.Old = plan.UnionAll(write.Old, all.where(plan.Compare("<", all.load, plan.Int(horizon))).ofFiles(plan.Anti, ids).Node)
		}
	}
	staged, err := j.env.Lake.Stage(ctx, j.env.Session, write)
	if err == nil && horizon > 0 {
		j.Pruned, j.Lines = horizon, j.table.Rows+staged.Inserted-staged.Deleted
	}
	return staged, err
}

// fewLines is the size below which the journal is never pruned.
var fewLines int64 = 1_000_000

// horizon is the load before which the lines of files that have gone are now dropped, or 0. Only a file that was loaded
// earlier could undo them, and none of those is left. Pruning waits until the journal has doubled.
func (j *journal) horizon(kept []loadedFile) int64 {
	if j.table == nil || j.restarts || len(kept) == 0 || j.table.Rows < max(fewLines, 2*j.Lines) {
		return 0
	}
	earliest := kept[0].first()
	for _, loaded := range kept {
		earliest = min(earliest, loaded.first())
	}
	if earliest <= max(j.From, j.Pruned) {
		return 0
	}
	return earliest
}
