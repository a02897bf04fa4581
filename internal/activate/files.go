package activate

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// What a file publisher remembers beside its cursor.
const (
	sequenceKey = "files.sequence"
	pendingKey  = "files.pending"
	shapeKey    = "files.shape"
)

const hiddenSuffix = ".tmp"

// filePublisher writes one file for each publish that has something to say, exactly once. The file is written under
// a hidden name, then recorded as pending, then renamed, then recorded as sent. After a crash, a pending file that
// is still hidden is renamed, and one that is not was published, even if its reader has since taken it away.
// If the whole folder is gone, the file is written again.
type filePublisher struct {
	outlet
	folder folder
	// outside is set when the folder is not within the project's.
	outside bool
}

// publication is a file that is complete in the folder.
type publication struct {
	Folder, Name, Destination string // the folder is as the definition gave it
	// Hidden is its name until it is published. Each attempt has its own, so that a process which wakes after another
	// has taken over cannot write over that one's file.
	Hidden                  string
	Sequence, Version, Rows int64
}

func (f *filePublisher) Backfills() bool { return true }

func (f *filePublisher) Deliver(ctx context.Context, env *step.DeliveryEnv) (step.Delivered, error) {
	o := newOutbox(env, f.fields)
	o.aside.clearAll() // of another kind of destination
	err := f.requireKey(env.Table.Schema)
	if err == nil {
		err = f.deliver(ctx, o)
	}
	if err == nil {
		err = o.dropOwed(ctx)
	}
	return o.result, err
}

func (f *filePublisher) deliver(ctx context.Context, o *outbox) error {
	sent, destination := o.Sent, o.remembered(destinationKey)
	sequence, _ := strconv.ParseInt(o.Values[sequenceKey], 10, 64) // 0 before the first file
	if f.outside && o.CopyOf != "" && destination == f.destination() && sent == o.Table.Version {
		return nil
	} else if f.outside {
		first, err := o.leaveProject(f.destination())
		if o.Restored = o.Restored || first; err != nil {
			return err
		}
	}
	if o.Restored && o.Started {
		if err := o.Save(ctx, sent, map[string]string{destinationKey: unknownContent, pendingKey: ""}); err != nil {
			return err
		}
		destination = unknownContent
	}
	var pending publication
	if !o.Restored && json.Unmarshal([]byte(o.remembered(pendingKey)), &pending) == nil && pending.Folder == f.to.Files {
		switch hidden, err := f.folder.list(ctx, pending.Hidden); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return f.failure(err)
		default:
			if err := f.finish(ctx, o, pending, !slices.Contains(hidden, pending.Hidden)); err != nil {
				return err
			}
			sent, destination, sequence = pending.Version, pending.Destination, pending.Sequence
		}
	}
	moved := destination != f.destination()
	if !moved && sent == o.Table.Version {
		return nil
	}
	// Names stay in order, and files safe, in a folder that an earlier lake published to.
	published, err := f.lastPublished(ctx)
	if err != nil {
		return f.failure(err)
	}
	if destination == "" && o.Table.Rows == 0 && max(sequence, published) == 0 {
		return o.Save(ctx, o.Table.Version, f.saved(o, f.destination()))
	}
	var shape []int
	_ = json.Unmarshal([]byte(o.remembered(shapeKey)), &shape) // none before the first file
	rows, complete, err := f.owed(ctx, o, sent, destination == "" || f.isAnother(o), moved || published > sequence || o.feedMisleads(shape, sent))
	if err != nil {
		return err
	}
	if rows == nil {
		return o.Save(ctx, o.Table.Version, f.saved(o, f.destination()))
	}
	sequence = max(sequence, published)
	// Whoever wrote these read the step's state before the save below, so after it none of them can become pending.
	abandoned, err := f.matching(ctx, "."+f.name, `-\d{8}-[A-Z2-7]+`+regexp.QuoteMeta(hiddenSuffix)+`$`)
	if err == nil {
		pending, err = f.prepare(ctx, o, rows, sequence, complete)
	}
	if err != nil {
		return f.failure(err)
	}
	encoded, _ := json.Marshal(pending) // plain data always encodes
	if err := o.Save(ctx, sent, map[string]string{pendingKey: string(encoded), destinationKey: destination}); err != nil {
		return err
	}
	for _, match := range abandoned {
		_ = f.folder.remove(ctx, match[0]) // the next publish tries again
	}
	if err = f.finish(ctx, o, pending, false); errors.Is(err, fs.ErrNotExist) { // taken while hidden, so it must not count as published
		return errors.Join(err, o.Save(ctx, sent, map[string]string{pendingKey: ""}))
	}
	return err
}

func (f *filePublisher) failure(cause error) error {
	return fmt.Errorf("write to %s: %w; nothing is lost, and the next run tries again", f.to.Files, cause)
}

// saved is what to remember once a destination is up to date.
func (f *filePublisher) saved(o *outbox, destination string) map[string]string {
	shape, _ := json.Marshal(o.shape()) // plain data always encodes
	return o.aside.saving(f.noted(map[string]string{pendingKey: "", progressKey: "", destinationKey: destination, shapeKey: string(shape)}))
}

func (f *filePublisher) lastPublished(ctx context.Context) (sequence int64, err error) {
	published, err := f.matching(ctx, f.name+"-", `(\d{8})(-full)?\.`)
	for _, match := range published {
		earlier, _ := strconv.ParseInt(match[1], 10, 64)
		sequence = max(sequence, earlier)
	}
	return sequence, err
}

// owed yields the next file's rows in order, or is nil if there is nothing to say. A complete file lists every member,
// which mends a destination whose content is in doubt.
func (f *filePublisher) owed(ctx context.Context, o *outbox, sent int64, first, inDoubt bool) (rows plan.Node, complete bool, err error) {
	var changes plan.Node
	if !first {
		if changes, err = f.changes(ctx, o, sent); err != nil || plan.IsEmpty(changes) && !inDoubt {
			return nil, false, err
		}
	}
	var removed plan.Node
	if changes != nil && !f.full {
		removed = plan.Where(changes, plan.Compare("=", plan.Find(changes, DeltaType), plan.Text(Removed)))
	}
	if removed != nil && f.isRekeyed(o) { // the old rows may lack the new key, or share it
		present, err := o.current(ctx)
		if err != nil {
			return nil, false, err
		}
		key := o.key(removed)
		removed = plan.Select(firstOf(o.without(plan.Where(removed, plan.NotNull(key[0])), present), key, plan.Ascending(removed.Columns()...)), removed.Columns()...)
	}
	if rows, complete = changes, removed == nil || inDoubt; complete {
		if rows, err = o.current(ctx); err != nil {
			return nil, false, err
		}
		if rows = withDeltaType(rows, Added); removed != nil { // whoever reads both destinations must still hear who left
			rows = plan.UnionAll(rows, removed)
		}
	}
	sharers := plan.Empty(nil)
	if removed != nil && !plan.IsEmpty(changes) {
		if sharers, err = o.sharers(ctx, removed); err != nil {
			return nil, false, err
		}
	}
	if plan.IsEmpty(sharers) {
		return plan.OrderBy(rows, plan.Ascending(o.key(rows)...)...), complete, nil
	}
	return o.sharersLast(rows, sharers), complete, nil
}

func withDeltaType(rows plan.Node, deltaType string) plan.Node {
	rows, _ = plan.Extend(rows, DeltaType, plan.Text(deltaType))
	return rows
}

// sharersLast puts the sharers of a removed address after the other rows, as updates if the rows lack them.
func (o *outbox) sharersLast(rows, sharers plan.Node) plan.Node {
	ranked := func(rows plan.Node, rank int64) plan.Node {
		rows, _ = plan.Extend(rows, "rank", plan.Int(rank))
		return rows
	}
	all := plan.UnionAll(
		ranked(o.without(rows, sharers), 0),
		ranked(plan.JoinOn(plan.Semi, rows, sharers, o.key(rows), o.key(sharers)), 1),
		ranked(withDeltaType(o.without(sharers, rows), Updated), 1),
	)
	columns := all.Columns()
	rank := columns[len(columns)-1:]
	return plan.Select(plan.OrderBy(all, plan.Ascending(slices.Concat(rank, o.key(all))...)...), columns[:len(columns)-1]...)
}

// changes yields one row for each member that differs from what was sent. It is nil if that is no longer known.
func (f *filePublisher) changes(ctx context.Context, o *outbox, sent int64) (plan.Node, error) {
	if gap, err := o.hasGap(ctx, sent); gap || err != nil {
		return nil, err
	}
	added, removed, err := o.netChange(ctx, sent)
	if err != nil {
		return nil, err
	}
	return o.Session.Materialize(ctx, plan.UnionAll(
		withDeltaType(o.without(added, removed), Added),
		withDeltaType(plan.JoinOn(plan.Semi, added, removed, o.key(added), o.key(removed)), Updated),
		withDeltaType(o.without(removed, added), Removed),
	))
}

// prepare writes the rows to a hidden file, durably.
func (f *filePublisher) prepare(ctx context.Context, o *outbox, rows plan.Node, sequence int64, complete bool) (p publication, err error) {
	p = publication{Folder: f.to.Files, Destination: f.destination(), Sequence: sequence + 1, Version: o.Table.Version}
	p.Name = fmt.Sprintf("%s-%08d", f.name, p.Sequence)
	if p.Hidden = "." + p.Name + "-" + rand.Text()[:8] + hiddenSuffix; complete {
		p.Name += "-full"
	}
	p.Name += "." + f.to.Format
	err = f.folder.store(ctx, p.Hidden, func(path string) (err error) {
		if f.to.Format == "parquet" {
			p.Rows, err = o.Session.WriteParquet(ctx, rows, path, nil)
		} else {
			p.Rows, err = f.writeText(ctx, o, rows, path)
		}
		return err
	})
	return p, err
}

// matching gives the submatches of each name in the folder that is a prefix and then a pattern.
func (f *filePublisher) matching(ctx context.Context, prefix, pattern string) (matches [][]string, err error) {
	names, err := f.folder.list(ctx, prefix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	compiled := regexp.MustCompile(`^` + regexp.QuoteMeta(prefix) + pattern)
	for _, name := range names {
		if match := compiled.FindStringSubmatch(name); match != nil {
			matches = append(matches, match)
		}
	}
	return matches, err
}

func (f *filePublisher) writeText(ctx context.Context, o *outbox, rows plan.Node, path string) (count int64, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	var fields []schema.Field
	for _, column := range rows.Columns() {
		fields = append(fields, schema.Field{Name: column.Name, Type: column.T})
	}
	out, err := render.New(render.Format(f.to.Format), file, fields, render.Options{ForSpreadsheet: f.to.Escape})
	if err != nil {
		return 0, err
	}
	err = o.Session.Each(ctx, rows, func(row schema.Row) error {
		count++
		return out.Row(row)
	})
	return count, errors.Join(err, out.Close())
}

// finish gives a pending file its name, unless it has it already, and records it as sent.
func (f *filePublisher) finish(ctx context.Context, o *outbox, p publication, renamed bool) (err error) {
	if renamed {
		err = f.folder.sync()
	} else {
		err = f.folder.rename(ctx, p.Hidden, p.Name)
	}
	if err != nil {
		return fmt.Errorf("publish %s: %w; nothing is lost, and the next run tries again", p.Name, err)
	}
	o.result.Rows += p.Rows
	o.result.Note = fmt.Sprintf("wrote %s to %s/%s", render.Counted(p.Rows, "row"), strings.TrimRight(p.Folder, "/"), p.Name)
	values := f.saved(o, p.Destination)
	if values[sequenceKey] = strconv.FormatInt(p.Sequence, 10); p.Version < o.Table.Version {
		delete(values, shapeKey)
	}
	return o.Save(ctx, p.Version, values)
}
