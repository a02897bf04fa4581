package activate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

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

// filePublisher writes one file for each publish that has something to say, exactly once. The file is written under
// a hidden name, then recorded as pending, then renamed, then recorded as sent. After a crash, a pending file that
// is still hidden is renamed, and one that is not was published, even if its reader has since taken it away.
// If the whole folder is gone, the file is written again.
type filePublisher struct {
	name   string
	object schema.Name
	fields []string
	to     project.Destination
	folder string
	full   bool
}

// publication is a file that is complete on disk.
type publication struct {
	Folder, Name, Destination string // the folder is as the definition gave it
	Sequence, Version, Rows   int64
}

func (f *filePublisher) Object() schema.Name { return f.object }

func (f *filePublisher) Backfills() bool { return true }

func (f *filePublisher) Deliver(ctx context.Context, env *step.DeliveryEnv) (step.Delivered, error) {
	o := &outbox{DeliveryEnv: env, fields: f.fields}
	err := f.deliver(ctx, o)
	return o.result, err
}

func (f *filePublisher) deliver(ctx context.Context, o *outbox) error {
	sent, destination := o.Sent, o.remembered(destinationKey)
	sequence, _ := strconv.ParseInt(o.Values[sequenceKey], 10, 64) // 0 before the first file
	var pending publication
	if json.Unmarshal([]byte(o.remembered(pendingKey)), &pending) == nil && pending.Folder == f.to.Files && exists(f.folder) {
		if err := f.finish(ctx, o, pending, !exists(f.hiddenPath())); err != nil {
			return err
		}
		sent, destination, sequence = pending.Version, pending.Destination, pending.Sequence
	}
	moved := destination != fingerprint(f.to)
	if !moved && sent == o.Table.Version {
		return nil
	}
	rows, complete, err := f.owed(ctx, o, sent, destination == "", moved)
	if err != nil {
		return err
	}
	if rows == nil {
		return o.Save(ctx, o.Table.Version, map[string]string{destinationKey: fingerprint(f.to), pendingKey: ""})
	}
	if pending, err = f.prepare(ctx, o, rows, sequence, complete); err != nil {
		return fmt.Errorf("write to %s: %w; nothing is lost, and the next run tries again", f.to.Files, err)
	}
	encoded, _ := json.Marshal(pending) // plain data always encodes
	if err := o.Save(ctx, sent, map[string]string{pendingKey: string(encoded), destinationKey: destination}); err != nil {
		return err
	}
	return f.finish(ctx, o, pending, false)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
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

// hiddenPath is the same for every file, so that a crash leaves at most one behind and the next publish reuses it.
func (f *filePublisher) hiddenPath() string { return filepath.Join(f.folder, "."+f.name+".tmp") }

// prepare writes the rows to the hidden file, durably.
func (f *filePublisher) prepare(ctx context.Context, o *outbox, rows plan.Node, sequence int64, complete bool) (p publication, err error) {
	if err := os.MkdirAll(f.folder, 0o755); err != nil {
		return p, err
	}
	last, err := f.lastInFolder()
	if err != nil {
		return p, err
	}
	p = publication{Folder: f.to.Files, Destination: fingerprint(f.to), Sequence: max(sequence, last) + 1, Version: o.Table.Version}
	if p.Name = fmt.Sprintf("%s-%08d", f.name, p.Sequence); complete {
		p.Name += "-full"
	}
	p.Name += "." + f.to.Format
	rows = plan.OrderBy(rows, plan.Ascending(o.key(rows)...)...)
	if f.to.Format == "parquet" {
		p.Rows, err = o.Session.WriteParquet(ctx, rows, f.hiddenPath(), nil)
	} else {
		p.Rows, err = f.writeText(ctx, o, rows)
	}
	if err == nil {
		err = errors.Join(syncPath(f.hiddenPath()), syncPath(f.folder))
	}
	if err != nil {
		_ = os.Remove(f.hiddenPath()) // it only takes up space
	}
	return p, err
}

// lastInFolder keeps names in order, and files safe, in a folder that an earlier lake published to.
func (f *filePublisher) lastInFolder() (last int64, err error) {
	entries, err := os.ReadDir(f.folder)
	pattern := regexp.MustCompile(`^` + regexp.QuoteMeta(f.name) + `-(\d{8})(-full)?\.`)
	for _, entry := range entries {
		if match := pattern.FindStringSubmatch(entry.Name()); match != nil {
			sequence, _ := strconv.ParseInt(match[1], 10, 64)
			last = max(last, sequence)
		}
	}
	return last, err
}

func (f *filePublisher) writeText(ctx context.Context, o *outbox, rows plan.Node) (count int64, err error) {
	file, err := os.Create(f.hiddenPath())
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	var fields []schema.Field
	for _, column := range rows.Columns() {
		fields = append(fields, schema.Field{Name: column.Name, Type: column.T})
	}
	out, err := render.New(render.Format(f.to.Format), file, fields, render.Options{})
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
	if !renamed {
		err = os.Rename(f.hiddenPath(), filepath.Join(f.folder, p.Name))
	}
	if err = errors.Join(err, syncPath(f.folder)); err != nil {
		return fmt.Errorf("publish %s: %w; nothing is lost, and the next run tries again", p.Name, err)
	}
	o.result.Rows += p.Rows
	o.result.Note = fmt.Sprintf("wrote %s to %s", render.Counted(p.Rows, "row"), filepath.Join(p.Folder, p.Name))
	return o.Save(ctx, p.Version, map[string]string{pendingKey: "", destinationKey: p.Destination, sequenceKey: strconv.FormatInt(p.Sequence, 10)})
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
