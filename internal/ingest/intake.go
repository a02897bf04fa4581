package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/secret"
)

// intake is the connector.Sink that hands a source's changes to the engine, as the events of one file.
// A patch is a row in which the key counts as absent: see merge.Target.Amends.
type intake struct {
	*Stream
	ctx       context.Context
	env       Env
	events    merge.Events
	rows, bad engine.Loader
	file      *fileReport
	converts  []*converter // by field; nil for a formula
	row, keys schema.Row
	warnings  *[]string

	patched     bool
	grown       int64
	truncatedAt int64     // the sequence of the last truncation, or 0
	unlisted    plan.Node // the stored keys that a sweep did not list
}

func (in *intake) Row(values []schema.Value) error { return in.add(values, nil, merge.Row) }

func (in *intake) Patch(values []schema.Value, present []bool) error {
	in.patched = true
	return in.add(values, present, merge.Row)
}

func (in *intake) Delete(key []schema.Value) error {
	for i, at := range in.wiring.request.Key {
		in.keys[at] = key[i]
	}
	return in.add(in.keys, nil, merge.Deletion)
}

func (in *intake) Truncate() error {
	in.file.Rows++
	in.truncatedAt = in.file.Rows
	return nil
}

func (in *intake) Grows(rows int64) error {
	in.grown += rows
	return nil
}

func (in *intake) Reject(record, reason string) error {
	in.file.Rows++
	return in.setAside(files.Reject{Record: record, Reason: reason})
}

func (in *intake) Warn(text string) {
	const mostWarnings = 20
	if text = secret.Hide(text, in.wiring.secrets...); len(*in.warnings) < mostWarnings && !slices.Contains(*in.warnings, text) {
		*in.warnings = append(*in.warnings, text)
	}
}

// add takes a patch if present is set.
func (in *intake) add(source []schema.Value, present []bool, kind int64) error {
	in.file.Rows++
	w, sequence := in.wiring, in.file.Rows
	gives := func(at int) bool {
		return at >= 0 && (present == nil && kind == merge.Row || present != nil && present[at] || slices.Contains(w.request.Key, at))
	}
	var bad *files.Reject
	row := in.row[:0]
	for slot, at := range w.fields {
		var value schema.Value
		var reason string
		if gives(at) {
			if value, reason = in.converts[slot].convert(source[at]); value == nil && reason == "" && slices.Contains(in.order.Key, slot) {
				reason = "the key has no value"
			}
		}
		if reason != "" && bad == nil {
			bad = &files.Reject{Field: in.definition.Fields[slot].Name, Value: textOf(source[at]), Reason: reason}
		}
		row = append(row, value)
	}
	if bad != nil && kind == merge.Deletion {
		return nil // no such row was ever stored
	}
	for slot := range in.events.Present {
		row = append(row, gives(w.fields[slot]) && (slot != in.order.Key[0] || present == nil && kind == merge.Row))
	}
	if bad != nil {
		kind = merge.Unreadable
		if err := in.reject(bad, source, gives); err != nil {
			return err
		}
	}
	if row = append(row, sequence, kind); in.computes(in.env) {
		row = append(row, sequence)
		for _, at := range w.texts {
			if row = append(row, nil); gives(at) && source[at] != nil {
				row[len(row)-1] = textOf(source[at])
			}
		}
		for _, at := range w.texts[:min(len(w.texts), len(w.texts)*len(in.events.Present))] {
			row = append(row, gives(at))
		}
	}
	const rowsPerReport = 1 << 14
	if in.row = row; sequence%rowsPerReport == 0 && in.env.Progress != nil {
		in.env.Progress(sequence, 0)
	}
	return in.rows.Add(row)
}

func (in *intake) reject(bad *files.Reject, source []schema.Value, gives func(int) bool) error {
	var parts []string
	for at, field := range in.wiring.request.Fields {
		if gives(at) {
			parts = append(parts, field.Name+"="+textOf(source[at]))
		}
	}
	bad.Record = strings.Join(parts, ", ")
	return in.setAside(*bad)
}

func (in *intake) setAside(bad files.Reject) error {
	in.file.Rejected++
	return in.bad.Add((&reject{Reject: bad, file: in.file.name(), line: in.file.Rows, sequence: in.file.Rows}).row())
}

// mostDiffering is how many rows a sweep may find missed before a snapshot is the cheaper repair.
const mostDiffering = 20_000

func (in *intake) Sweep(list func(keep func(key []schema.Value, modified schema.Value) error) error) ([][]schema.Value, error) {
	w, session, parts := in.wiring, in.env.Session, len(in.order.Key)
	compared := slices.Clone(in.order.Key)
	stamp := indexOfField(w.request.Fields, w.described.Modified)
	if slot := slices.Index(w.fields, stamp); stamp >= 0 && slot >= 0 && !slices.Contains(compared, slot) {
		compared = append(compared, slot)
	}
	// A listed row has the compared fields as they are stored, then the key as the source spells it.
	columns := plan.Fresh(merge.Pick(in.slots, compared))
	for _, field := range merge.Pick(w.request.Fields, w.request.Key) {
		columns = append(columns, plan.NewColumn(field.Name, field.Type))
	}
	listed, err := session.Load(in.ctx, columns, func(add func(schema.Row) error) error {
		var row schema.Row
		return list(func(key []schema.Value, modified schema.Value) error {
			row = append(append(row[:0], key...), modified)[:len(compared)]
			for i, slot := range compared {
				if row[i], _ = in.converts[slot].convert(row[i]); row[i] == nil && i < parts {
					return nil
				}
			}
			row = append(row, key...)
			return add(row)
		})
	})
	base := in.env.View.Table(in.Table.Name)
	if err != nil || base == nil {
		return nil, cmp.Or(err, connector.ErrReload)
	}
	scan, err := base.Scan(in.ctx, session, lake.Read{Fields: merge.Pick(in.definition.names(), compared)})
	if err != nil {
		return nil, err
	}
	stored, err := session.Materialize(in.ctx, scan)
	if err != nil {
		return nil, err
	}
	unlisted, err := session.Materialize(in.ctx, plan.Select(plan.JoinOn(plan.Anti, stored, listed, stored.Cols[:parts], listed.Cols[:parts]), stored.Cols[:parts]...))
	if err != nil {
		return nil, err
	}
	if unlisted.Rows > 0 {
		in.unlisted = unlisted
	}
	unmatched := plan.JoinOn(plan.Anti, listed, stored, listed.Cols[:parts], stored.Cols[:parts])
	if len(compared) > parts {
		unmatched.On = plan.Or(plan.IsNull(listed.Cols[parts]), plan.Same(listed.Cols[parts], stored.Cols[parts]))
	}
	key := listed.Cols[len(compared):]
	differing, err := session.Collect(in.ctx, plan.Take(plan.Select(unmatched, key...), mostDiffering+1, plan.Ascending(key...)...))
	if len(differing) > mostDiffering {
		return nil, fmt.Errorf("%w: a sweep found more than %d rows out of date", connector.ErrReload, mostDiffering)
	}
	return differing, err
}
