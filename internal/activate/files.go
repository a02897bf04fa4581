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

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/plan"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/step"
)

// What a file publisher remembers beside its cursor.
const (
	sequenceKey = "files.sequence"
	pendingKey  = "files.pending"
)

const hiddenSuffix = ".tmp"

// filePublisher writes one file for each publish that has something to say, exactly once. The file is written under
// a hidden name, then recorded as pending, then renamed, then recorded as sent. After a crash, a pending file that
// is still hidden is renamed, and one that is not was published, even if its reader has since taken it away.
// If the whole folder is gone, the file is written again.
type filePublisher struct {
	name   string
	object schema.Name
	fields []string
	to     project.Destination
	folder folder
	full   bool
}

// publication is a file that is complete in the folder.
type publication struct {
	Folder, Name, Destination string // the folder is as the definition gave it
	// Hidden is its name until it is published. Each attempt has its own, so that a process which wakes after another
	// has taken over cannot write over that one's file.
	Hidden                  string
	Sequence, Version, Rows int64
}

func (f *filePublisher) Object() schema.Name { return f.object }

func (f *filePublisher) Backfills() bool { return true }

func (f *filePublisher) destination() string { return fingerprint(f.to, f.full, f.fields) }

func (f *filePublisher) Deliver(ctx context.Context, env *step.DeliveryEnv) (step.Delivered, error) {
	o := &outbox{DeliveryEnv: env, fields: f.fields}
	err := f.deliver(ctx, o)
	return o.result, err
}

func (f *filePublisher) deliver(ctx context.Context, o *outbox) error {
	sent, destination := o.Sent, o.remembered(destinationKey)
	sequence, _ := strconv.ParseInt(o.Values[sequenceKey], 10, 64) // 0 before the first file
	var pending publication
	if json.Unmarshal([]byte(o.remembered(pendingKey)), &pending) == nil && pending.Folder == f.to.Files {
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
	rows, complete, err := f.owed(ctx, o, sent, destination == "", moved)
	if err != nil {
		return err
	}
	if rows == nil {
		return o.Save(ctx, o.Table.Version, map[string]string{destinationKey: f.destination(), pendingKey: ""})
	}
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

// owed yields the next file's rows, or is nil if there is nothing to say. A complete file lists every member.
func (f *filePublisher) owed(ctx context.Context, o *outbox, sent int64, first, moved bool) (rows plan.Node, complete bool, err error) {
	var changes plan.Node
	if first {
		if o.Table.Rows == 0 && o.Values[sequenceKey] == "" {
			return nil, false, nil
		}
	} else if changes, err = f.changes(ctx, o, sent); err != nil || plan.IsEmpty(changes) && !moved {
		return nil, false, err
	}
	if changes != nil && !moved && !f.full {
		return changes, false, nil
	}
	if rows, err = o.current(ctx); err != nil {
		return nil, false, err
	}
	rows, deltaType := plan.Extend(rows, DeltaType, plan.Text(Added))
	if changes != nil && !f.full { // whoever reads both destinations must still hear who left
		rows = plan.UnionAll(rows, plan.Where(changes, plan.Compare("=", plan.Find(changes, deltaType.Name), plan.Text(Removed))))
	}
	return rows, true, nil
}

// changes yields one row for each member that differs from what was sent. It is nil if that is no longer known.
func (f *filePublisher) changes(ctx context.Context, o *outbox, sent int64) (plan.Node, error) {
	if _, err := o.Table.FeedRows(ctx, sent); f.full && errors.Is(err, lake.ErrExpired) {
		return nil, nil // a complete file needs no history
	}
	if gap, err := o.hasGap(ctx, sent, f.name, "writes a file of all members, to replace what the destination holds"); gap || err != nil {
		return nil, err
	}
	added, removed, err := o.netChange(ctx, sent)
	if err != nil {
		return nil, err
	}
	typed := func(rows plan.Node, deltaType string) plan.Node {
		rows, _ = plan.Extend(rows, DeltaType, plan.Text(deltaType))
		return rows
	}
	return o.Session.Materialize(ctx, plan.UnionAll(
		typed(o.without(added, removed), Added),
		typed(plan.JoinOn(plan.Semi, added, removed, o.key(added), o.key(removed)), Updated),
		typed(o.without(removed, added), Removed),
	))
}

// prepare writes the rows to a hidden file, durably.
func (f *filePublisher) prepare(ctx context.Context, o *outbox, rows plan.Node, sequence int64, complete bool) (p publication, err error) {
	// Names stay in order, and files safe, in a folder that an earlier lake published to.
	published, err := f.matching(ctx, f.name+"-", `(\d{8})(-full)?\.`)
	if err != nil {
		return p, err
	}
	for _, match := range published {
		earlier, _ := strconv.ParseInt(match[1], 10, 64)
		sequence = max(sequence, earlier)
	}
	p = publication{Folder: f.to.Files, Destination: f.destination(), Sequence: sequence + 1, Version: o.Table.Version}
	p.Name = fmt.Sprintf("%s-%08d", f.name, p.Sequence)
	if p.Hidden = "." + p.Name + "-" + rand.Text()[:8] + hiddenSuffix; complete {
		p.Name += "-full"
	}
	p.Name += "." + f.to.Format
	rows = plan.OrderBy(rows, plan.Ascending(o.key(rows)...)...)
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
	return o.Save(ctx, p.Version, map[string]string{pendingKey: "", destinationKey: p.Destination, sequenceKey: strconv.FormatInt(p.Sequence, 10)})
}
