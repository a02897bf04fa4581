package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/project"
)

// rowKeyOf is the `_row` of a file's row.
func rowKeyOf(label string, sequence int64) string {
	return label + ":" + strconv.FormatInt(sequence%firstSequence(1), 10)
}

// rowLabel starts the `_row` of each of the file's rows.
func (f *sourceFile) rowLabel() string { return cmp.Or(f.label, f.name()) }

// freshLabel is one that no other file has had.
func (f *sourceFile) freshLabel(order int64) string { return fmt.Sprintf("%s#%d", f.name(), order) }

// labelPending lets a changed file keep its earlier version's label, unless a file that is still there has it.
func (s *Stream) labelPending(w *Work, unchanged []*sourceFile) {
	taken := map[string]bool{}
	for _, file := range unchanged {
		taken[file.rowLabel()] = s.replaces()
	}
	for i, file := range w.pending {
		if file.earlier != nil {
			file.label = cmp.Or(file.earlier.Label, file.earlier.name())
		}
		if taken[file.rowLabel()] {
			file.label, file.startsAfresh = file.freshLabel(w.past.nextOrder()+int64(len(unchanged)+i)), true
		}
		taken[file.rowLabel()] = true
	}
}

// overlap compares a changed file's rows with the stored rows of the same numbers.
type overlap struct {
	stored  int64 // such rows
	same    int64 // those that equal the row of their number
	similar int64 // the file's rows that equal any of them
}

// settleRowKeys decides for each changed file of a stream without a key whether it is the loaded file, edited, or another
// under the same name. It reports whether any is another, which then has a new label and must be read again.
// Otherwise it returns the stored rows that an accepted edit has removed.
func (s *Stream) settleRowKeys(ctx context.Context, env Env, work *Work, e *edit, r *reading) (again bool, removed []plan.Node, err error) {
	slot, base := s.definition.index(project.RowKey), env.View.Table(s.Table.Name)
	if slot < 0 || s.replaces() || base == nil || e.rekeyed {
		return false, nil, nil
	}
	moved := work.mayBeMoved()
	for place := len(e.replay); place < len(r.files); place++ {
		file := r.files[place]
		if same, found := moved[file.hash]; found && file.earlier == nil && !file.deletion {
			err = env.Gate.Check(&hold.Hold{
				Code: hold.FileChanged, Rows: file.Rows, Change: hold.Identify(file.path, file.hash), Remedy: "if it was only moved, move it out of the folder",
				Effect: fmt.Sprintf("%s has the content of %s, which was loaded and has gone, and would add its %s again", file.name(), same.name(), countOf(file.Rows, "row")),
			})
			file.startsAfresh = true
		}
		if err != nil {
			return false, nil, err
		} else if file.earlier == nil || file.deletion || file.startsAfresh {
			continue
		}
		rows := r.events.Where(inFiles(r.events.Sequence, place, place+1), r.events.Is(merge.Row))
		o, err := s.overlapOf(ctx, env, e, base, rows)
		switch {
		case err != nil:
			return false, nil, err
		case o.same == o.stored:
		case o.similar*2 < o.stored:
			file.label, file.startsAfresh, again = file.freshLabel(work.past.nextOrder()+int64(place-len(e.replay))), true, true
		default:
			deletions, err := s.checkEditByNumber(ctx, env, base, r, place, o)
			if err != nil {
				return false, nil, err
			}
			removed = append(removed, deletions)
		}
	}
	return again, removed, nil
}

func (s *Stream) overlapOf(ctx context.Context, env Env, e *edit, base *lake.Table, rows merge.Events) (o overlap, err error) {
	number := rows.Values[s.definition.index(project.RowKey)]
	stored, _, err := base.Lookup(ctx, env.Session, lake.Read{Fields: base.Schema.FieldNames()}, []string{project.RowKey}, plan.Select(rows.Node, number))
	if err != nil {
		return o, err
	}
	var now, old []*plan.Column
	for _, field := range s.steadyFields() {
		name := e.storedName(s, field)
		if value := rows.Values[field]; value != number && name != "" && !e.readsAnew(s, field) {
			now, old = append(now, value), append(old, plan.Find(stored, name))
		}
	}
	count := func(now, old []*plan.Column) (n int64) {
		if err == nil {
			n, err = env.Session.Count(ctx, plan.JoinOn(plan.Semi, rows.Node, stored, now, old))
		}
		return n
	}
	byNumber, storedNumber := []*plan.Column{number}, []*plan.Column{plan.Find(stored, project.RowKey)}
	o.stored, o.same = count(byNumber, storedNumber), count(slices.Concat(byNumber, now), slices.Concat(storedNumber, old))
	if o.same < o.stored {
		o.similar = count(now, old)
	}
	return o, err
}

// checkEditByNumber lets an edit through if it left most rows where they were. Otherwise rows have moved, which another
// day's file can look like too. It yields the deletions of the stored rows past the file's end.
func (s *Stream) checkEditByNumber(ctx context.Context, env Env, base *lake.Table, r *reading, place int, o overlap) (plan.Node, error) {
	file, events := r.files[place], r.events
	stored, err := base.Scan(ctx, env.Session, lake.Read{Fields: base.Schema.Key})
	if err != nil {
		return nil, err
	}
	number := plan.Find(stored, project.RowKey)
	ofFile, err := plan.NewCall(plan.SQL, "starts_with", number, plan.Text(file.rowLabel()+":"))
	if err != nil {
		return nil, err
	}
	past, err := env.Session.Materialize(ctx, plan.JoinOn(plan.Anti, plan.Where(stored, ofFile), events.Node,
		[]*plan.Column{number}, []*plan.Column{events.Values[s.definition.index(project.RowKey)]}))
	if err != nil {
		return nil, err
	}
	changed := o.stored - o.same
	if past.Rows > 0 || changed >= o.same {
		err = env.Gate.Check(&hold.Hold{
			Code: hold.FileChanged, Rows: changed + past.Rows, Change: hold.Identify(file.hash, changed, past.Rows),
			Effect: fmt.Sprintf("%s has many of the rows that were loaded from it, in other places; as an edit of that file it would overwrite %s and delete %d",
				file.name(), countOf(changed, "row"), past.Rows),
			Remedy: "if it is another file, save it under a new name",
		})
	} else {
		file.Warnings = append(file.Warnings, fmt.Sprintf("taken for an edit of the loaded file, which changes %s", countOf(changed, "stored row")))
	}
	values := make([]plan.Expr, len(events.Values))
	for i, field := range s.order.Key {
		values[field] = past.Cols[i]
	}
	return events.Lay(past, values, plan.Int(firstSequence(place)), merge.Deletion), err
}

// storedName is the name under which a field's values are stored, or empty if it is new.
func (e *edit) storedName(s *Stream, field int) string {
	switch {
	case e.before == nil:
		return s.definition.Fields[field].Name
	case e.origins[field] < 0:
		return ""
	}
	return e.before.Fields[e.origins[field]].Name
}

func (e *edit) readsAnew(s *Stream, field int) bool { return e.before != nil && e.rereads(s, field) }
