package postgres

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/schema"
)

// decoder turns a transaction's messages into a sink's changes.
type decoder struct {
	*Source
	request connector.Request
	sink    connector.Sink

	relation *pglogrepl.RelationMessage
	places   []int // of the request's fields among the relation's columns
	// reshaped is set whenever the server has described the table anew.
	reshaped bool
	// transaction is the one being read, and visible the last that queries are known to see.
	transaction, visible uint32
}

func (d *decoder) isOurs(relation uint32) bool {
	return strconv.FormatUint(uint64(relation), 10) == d.table.record["oid"]
}

func (d *decoder) decode(ctx context.Context, message pglogrepl.Message) error {
	switch m := message.(type) {
	case *pglogrepl.RelationMessage:
		if d.isOurs(m.RelationID) {
			return d.learn(m)
		}
	case *pglogrepl.InsertMessage:
		if d.isOurs(m.RelationID) {
			return d.write(ctx, nil, m.Tuple)
		}
	case *pglogrepl.UpdateMessage:
		if d.isOurs(m.RelationID) {
			return d.write(ctx, m.OldTuple, m.NewTuple)
		}
	case *pglogrepl.DeleteMessage:
		if d.isOurs(m.RelationID) {
			return d.delete(m.OldTuple)
		}
	case *pglogrepl.TruncateMessage:
		if slices.ContainsFunc(m.RelationIDs, d.isOurs) {
			return d.sink.Truncate()
		}
	}
	return nil
}

// learn finds the fields among the columns that the table had at this point of the log.
func (d *decoder) learn(relation *pglogrepl.RelationMessage) error {
	d.relation, d.places, d.reshaped = relation, d.places[:0], true
	for i, field := range d.request.Fields {
		at := slices.IndexFunc(relation.Columns, func(c *pglogrepl.RelationMessageColumn) bool { return c.Name == field.Name })
		known := d.table.columns[slices.IndexFunc(d.table.columns, func(c column) bool { return c.Name == field.Name })]
		if at < 0 || strconv.FormatUint(uint64(relation.Columns[at].DataType), 10) != known.typeID {
			return reload("the column " + field.Name + " was altered")
		}
		if d.places = append(d.places, at); slices.Contains(d.request.Key, i) && !d.isLogged(i) {
			return reload("the table's replica identity was altered")
		}
	}
	return nil
}

// isLogged reports whether an old row holds the field.
func (d *decoder) isLogged(field int) bool { return d.relation.Columns[d.places[field]].Flags&1 != 0 }

// cell gives a field's text, nil for null. A large value that an update left alone is not in the log.
func (d *decoder) cell(row *pglogrepl.TupleData, field int) (text []byte, present bool) {
	c := row.Columns[d.places[field]]
	if c.DataType == pglogrepl.TupleDataTypeText && c.Data == nil {
		return []byte{}, true
	}
	return c.Data, c.DataType != pglogrepl.TupleDataTypeToast
}

func (d *decoder) delete(old *pglogrepl.TupleData) error {
	key := make([]schema.Value, len(d.request.Key))
	for i, field := range d.request.Key {
		text, _ := d.cell(old, field)
		key[i] = valueOf(text, d.request.Fields[field].Type.Kind)
	}
	return d.sink.Delete(key)
}

// write takes an insert or an update. old is nil unless the key changed, or the table logs whole rows.
func (d *decoder) write(ctx context.Context, old, row *pglogrepl.TupleData) error {
	fields := d.request.Fields
	texts, present := make([][]byte, len(fields)), make([]bool, len(fields))
	moved := false
	for i := range fields {
		if texts[i], present[i] = d.cell(row, i); old != nil && d.isLogged(i) {
			before, known := d.cell(old, i)
			if !present[i] {
				texts[i], present[i] = before, known
			}
			moved = moved || slices.Contains(d.request.Key, i) && (!bytes.Equal(before, texts[i]) || (before == nil) != (texts[i] == nil))
		}
	}
	if slices.ContainsFunc(d.request.Key, func(i int) bool { return !present[i] }) {
		return reload("a key was too long to be logged")
	}
	if moved {
		if err := d.delete(old); err != nil {
			return err
		}
	}
	if slices.Contains(present, false) { // the stored row will not do, as it may lack a change that was rejected
		if found, err := d.fetchAbsent(ctx, texts, present); err != nil || !found {
			return err
		}
	}
	values := make([]schema.Value, len(fields))
	for i, text := range texts {
		values[i] = valueOf(text, fields[i].Type.Kind)
	}
	return d.sink.Row(values)
}

// fetchAbsent takes from the table what the log leaves out. If the row has changed or gone since, a later message says so.
func (d *decoder) fetchAbsent(ctx context.Context, texts [][]byte, present []bool) (found bool, err error) {
	for d.visible != d.transaction { // a commit is logged a moment before it shows
		running, err := d.query(ctx, "SELECT FROM pg_locks WHERE transactionid = $1::xid AND mode = 'ExclusiveLock'", strconv.FormatUint(uint64(d.transaction), 10))
		switch {
		case err != nil:
			return false, err
		case len(running) == 0:
			d.visible = d.transaction
		case !pause(ctx, 10*time.Millisecond):
			return false, ctx.Err()
		}
	}
	var absent []connector.Field
	var places []int
	for i, field := range d.request.Fields {
		if !present[i] {
			absent, places = append(absent, field), append(places, i)
		}
	}
	var conditions, key []string
	for _, i := range d.request.Key {
		key = append(key, string(texts[i]))
		conditions = append(conditions, fmt.Sprintf("%s = $%d", quoteName(d.request.Fields[i].Name), len(key)))
	}
	rows, err := d.query(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s LIMIT 1", quoteNames(absent), d.table.name(), strings.Join(conditions, " AND ")), key...)
	for _, row := range rows {
		for at, i := range places {
			texts[i] = row[at]
		}
	}
	return len(rows) > 0, err
}
