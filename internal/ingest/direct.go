package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// errNotDirect ends a direct load that met something to decide or to explain. The files are then read the general way.
var errNotDirect = errors.New("the files need merging")

// directLoad writes files into an object with no rows, without holding them in the engine first. That is right as long
// as every row has a key of its own, which the lake checks.
type directLoad struct {
	*Stream
	env     Env
	reading *reading
	bad     engine.Loader
	relay   *column.Relay
	// joinedKey is the place of the field that holds a list key as one text, or -1.
	joinedKey int
	// lakeErr is a fault in writing, which another try would only meet again.
	lakeErr error
}

func (s *Stream) suitsDirectLoad(env Env, work *Work) bool {
	base := env.View.Table(s.Table.Name)
	return (base == nil || base.Rows == 0 && work.past.Definition != nil) && work.edit == nil && !s.keepsJournal(work) &&
		len(work.pending) > 0 && !s.computes(env) && env.Erased == nil && env.View.Table(merge.TombstonesTable(s.Table.Name.Object)) == nil &&
		!slices.ContainsFunc(work.pending, func(file *sourceFile) bool { return file.deletion || file.fault != nil })
}

// stageDirectly gives errNotDirect, having staged nothing, if the load is not as simple as it looked.
func (s *Stream) stageDirectly(ctx context.Context, env Env, work *Work) (_ *Outcome, err error) {
	d := &directLoad{Stream: s, env: env, reading: &reading{rejects: newRejects()}, joinedKey: s.Table.Index(schema.JoinedKey)}
	if d.bad, err = env.Session.NewLoader(ctx, d.reading.rejects.Columns()); err != nil {
		return nil, err
	}
	base := env.View.Table(s.Table.Name)
	object, err := env.Lake.Stage(ctx, env.Session, lake.Write{Base: base, Schema: s.Table, Indexes: env.Indexes,
		Fill: func(take func(column.Batch) error) error { return d.fill(ctx, work.pending, take) }})
	rejected, badErr := d.bad.Finish()
	if errors.Is(err, lake.ErrRepeatedKey) {
		return nil, errNotDirect
	} else if err := cmp.Or(ctx.Err(), err, badErr); err != nil {
		return nil, err
	}
	d.reading.rejects = rejects{rejected}
	if err := s.checkColumns(ctx, env, work, &edit{}, d.reading); err != nil {
		return nil, err
	}
	work.past.Journal = coverage{}
	if work.past.lastOrder == 0 {
		work.past.Distinct = work.past.nextOrder() + int64(len(work.pending)) - 1
	}
	outcome := s.record(env, work, &edit{}, d.reading)
	outcome.Writes, outcome.Inserted = []*lake.Staged{object}, object.Inserted
	staged, err := s.stageRejects(ctx, env, d.reading, 0, s.replaces() || base == nil)
	if err != nil {
		return nil, err
	}
	if staged != nil {
		outcome.Writes = append(outcome.Writes, staged)
	}
	return outcome, nil
}

func (d *directLoad) fill(ctx context.Context, list []*sourceFile, take func(column.Batch) error) error {
	types := make([]schema.Type, len(d.Table.Fields))
	for i, field := range d.Table.Fields {
		types[i] = field.Type
	}
	d.relay = column.NewRelay(types, func(batch column.Batch) error {
		d.lakeErr = cmp.Or(d.addConstants(batch), take(batch))
		return d.lakeErr
	})
	var done, total int64
	for _, file := range list {
		total += file.stamp.size
	}
	var err error
	for place := 0; place < len(list) && err == nil; place++ {
		file := list[place]
		err = d.load(ctx, place, file, func(bytes int64) {
			if d.env.Progress != nil {
				d.env.Progress(done+min(bytes, file.stamp.size), total)
			}
		})
		done += file.stamp.size
	}
	if err = d.relay.Finish(err); err != nil {
		return cmp.Or(d.lakeErr, errNotDirect)
	}
	return nil
}

// addConstants fills the system fields that the files do not.
func (d *directLoad) addConstants(batch column.Batch) error {
	origin := d.target(0).Origin
	for i := len(d.slots); i < len(batch); i++ {
		if i == d.joinedKey {
			continue
		}
		if err := batch[i].Fill(origin.Constant(d.Table, d.Table.Fields[i].Name), batch.Rows()); err != nil {
			return err
		}
	}
	return nil
}

func (d *directLoad) load(ctx context.Context, place int, file *sourceFile, progress func(int64)) error {
	location, done, err := file.local(ctx)
	if err != nil {
		return err
	}
	defer done()
	columns, slots := d.columnsOf(file)
	var summary files.Summary
	copied := false
	if d.joinedKey < 0 && len(slots) == len(d.slots) {
		into := make([]*column.Vector, len(slots))
		for i, slot := range slots {
			into[i] = &d.relay.Batch[slot]
		}
		summary, copied, err = files.CopyColumns(ctx, location, file.options(d.definition.Options), columns, into, progress, d.relay.PassIfFull)
	}
	if !copied && err == nil {
		summary, err = files.Read(ctx, location, file.options(d.definition.Options), columns, progress, d.emitter(place, file, slots))
	}
	d.reading.files = append(d.reading.files, &fileReport{sourceFile: file, Summary: summary})
	if err == nil && file.object == nil {
		err = file.checkUnchanged(ctx, d.wallClock())
	}
	return cmp.Or(err, d.checkInspected(file, summary))
}

func (d *directLoad) emitter(place int, file *sourceFile, slots []int) func(*files.Record) error {
	sequence, name, rowKey := firstSequence(place), file.name(), d.definition.index(project.RowKey)
	row := make(schema.Row, len(d.slots))
	return func(record *files.Record) error {
		if sequence++; record.Bad != nil {
			if d.source.OnError == project.Fail || d.replaces() {
				return errNotDirect
			}
			return d.bad.Add(rejectOf(name, sequence, record).row())
		}
		for i, slot := range slots {
			row[slot] = record.Values[i]
		}
		if rowKey >= 0 {
			row[rowKey] = rowKeyOf(file.rowLabel(), sequence)
		}
		for slot, value := range row {
			if err := d.relay.Batch[slot].Append(value); err != nil {
				return err
			}
		}
		if d.joinedKey >= 0 {
			if err := d.relay.Batch[d.joinedKey].Append(schema.FormatKey(merge.Pick(row, d.order.Key)...)); err != nil {
				return err
			}
		}
		return d.relay.PassIfFull()
	}
}
