package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// batch is rows on their way from the parser to the engine.
type batch struct {
	cells   []schema.Value
	rejects []schema.Row
}

// parser turns files into batches of events. A row has the events' columns and then the formulas' extra ones.
type parser struct {
	*Stream
	withPresent bool
	width       int
	full, spare chan *batch
	filling     *batch
	text        int // bytes in the batch being filled
}

func newParser(s *Stream, withPresent bool, extras int) *parser {
	const batchesAhead = 4
	p := &parser{
		Stream: s, withPresent: withPresent, width: len(s.slots) + 2 + extras, filling: &batch{},
		full: make(chan *batch, batchesAhead), spare: make(chan *batch, batchesAhead+2),
	}
	if withPresent {
		p.width += len(s.slots)
	}
	return p
}

func (p *parser) recycle(b *batch) {
	clear(b.cells)
	select {
	case p.spare <- &batch{cells: b.cells[:0]}:
	default:
	}
}

func (p *parser) flush() {
	p.full <- p.filling
	p.text = 0
	select {
	case p.filling = <-p.spare:
	default:
		p.filling = &batch{}
	}
}

// run reports into r, which is the caller's again once the channel of batches is closed.
func (p *parser) run(ctx context.Context, list []*sourceFile, progress func(done, total int64), r *reading) {
	defer close(p.full)
	defer p.flush()
	var done, total int64
	for _, file := range list {
		total += file.stamp.size
	}
	for place, file := range list {
		summary, err := p.parse(ctx, place, file, func(bytes int64) {
			if progress != nil {
				progress(done+min(bytes, file.stamp.size), total)
			}
		})
		switch {
		case file.isRequest(), file.object != nil:
		case err != nil:
			err = cmp.Or(file.checkStamp(), err) // half a file explains any other fault
		default:
			err = file.checkUnchanged(ctx, p.wallClock())
		}
		r.files = append(r.files, &fileReport{sourceFile: file, Summary: summary})
		if err != nil {
			r.failAt(place, err)
			return
		}
		done += file.stamp.size
	}
}

func (p *parser) parse(ctx context.Context, place int, file *sourceFile, progress func(int64)) (files.Summary, error) {
	if file.fault != nil {
		return files.Summary{}, file.fault
	}
	columns, slots := p.columnsOf(file)
	sequence, kind := firstSequence(place), merge.Row
	rowKey := p.definition.index(project.RowKey)
	if file.deletion {
		kind, rowKey = merge.Deletion, -1
	}
	name, label := file.name(), file.rowLabel()
	emit := func(record *files.Record) error {
		sequence++
		if record.Bad == nil {
			p.add(record, slots, sequence, kind)
		} else {
			reject := rejectOf(name, sequence, record)
			if p.source.OnError == project.Fail && !file.isRequest() {
				return reject.failure()
			}
			p.add(record, slots, sequence, merge.Unreadable)
			p.filling.rejects, p.text = append(p.filling.rejects, reject.row()), p.text+len(reject.Record)
		}
		if rowKey >= 0 {
			p.filling.cells[len(p.filling.cells)-p.width+rowKey] = rowKeyOf(label, sequence)
		}
		const cellsPerBatch, bytesPerBatch = 16 << 10, 4 << 20
		if len(p.filling.cells) < cellsPerBatch && p.text < bytesPerBatch {
			return nil
		}
		p.flush()
		return ctx.Err()
	}
	summary, err := p.readFile(ctx, file, columns, progress, emit)
	return summary, cmp.Or(err, p.checkInspected(file, summary))
}

// checkInspected fails a file whose columns a stream without fields did not see in time.
func (s *Stream) checkInspected(file *sourceFile, summary files.Summary) error {
	if s.definition.Discovered && !file.deletion && len(summary.NewColumns) > 0 && s.inspected[file.path] != file.stamp {
		return errors.New("it arrived with new columns after the run had begun; run again to load it")
	}
	return nil
}

// columnsOf lists what to read from a file, and the slot of each: a field's position, or past them a formula's source.
func (s *Stream) columnsOf(file *sourceFile) (columns []files.Column, slots []int) {
	if file.deletion {
		slots = slices.Clone(s.order.Key)
		if s.order.Modified != merge.NoModified && !file.isRequest() {
			slots = append(slots, s.order.Modified)
		}
	} else {
		for slot, r := range s.definition.Fields {
			if r.Source != "" {
				slots = append(slots, slot)
			}
		}
	}
	for _, slot := range slots {
		column := s.definition.Fields[slot].column()
		column.Source, column.Required = cmp.Or(column.Source, column.Name), slices.Contains(s.order.Key, slot)
		columns = append(columns, column)
	}
	if !file.deletion {
		for i, source := range s.formulas.sources {
			columns, slots = append(columns, files.Column{Source: source.value.Name, Type: schema.Text}), append(slots, len(s.slots)+i)
		}
	}
	return columns, slots
}

func (s *Stream) readFile(ctx context.Context, file *sourceFile, columns []files.Column, progress func(int64), emit func(*files.Record) error) (files.Summary, error) {
	switch {
	case file.isRequest() && file.deletion:
		return files.ReadKeys(file.records, s.definition.Options, columns, emit)
	case file.isRequest():
		return files.ReadRecords(file.records, s.definition.Options, columns, emit)
	}
	location, done, err := file.local(ctx)
	if err != nil {
		return files.Summary{}, err
	}
	defer done()
	if !file.deletion {
		return files.Read(ctx, location, file.options(s.definition.Options), columns, progress, emit)
	}
	var modified *files.Column
	if len(columns) > len(s.order.Key) {
		modified = &columns[len(s.order.Key)]
	}
	return files.ReadDeletions(ctx, location, s.definition.Options, columns[:len(s.order.Key)], modified, emit)
}

func (p *parser) add(record *files.Record, slots []int, sequence, kind int64) {
	start := len(p.filling.cells)
	p.filling.cells = slices.Grow(p.filling.cells, p.width)[:start+p.width]
	row, fields := p.filling.cells[start:], len(p.slots)
	values, present, rest := row[:fields], row[fields:fields], row[fields:]
	if p.withPresent {
		present, rest = rest[:fields], rest[fields:]
	}
	for i := range present {
		present[i] = false
	}
	rest[0], rest[1] = sequence, kind
	if rest = rest[2:]; len(rest) > 0 {
		rest[0], rest = record.Line, rest[1:]
	}
	for i, slot := range slots {
		value := record.Values[i]
		if text, isText := value.(string); isText {
			p.text += len(text)
		}
		if slot >= fields {
			if rest[slot-fields] = value; p.withPresent {
				rest[slot-fields+len(p.formulas.sources)] = record.Present[i]
			}
		} else if values[slot] = value; p.withPresent {
			present[slot] = record.Present[i]
		}
	}
}
