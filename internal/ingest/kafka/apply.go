package kafka

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// unavailable is what Debezium sends for a large value that an update left alone.
const unavailable = "__debezium_unavailable_value"

var unavailableBytes = base64.StdEncoding.EncodeToString([]byte(unavailable))

// applier gives records to a sink, as changes of rows.
type applier struct {
	*Source
	connector.Request
	sink       connector.Sink
	at         *place
	partitions int
	// slots has, for each member's name that has been met, the fields that read it or something within it.
	slots   map[string][]slot
	values  []schema.Value
	exact   []bool
	key     []schema.Value
	present []bool
}

// slot is a field that reads a member, under its own spelling or another.
type slot struct {
	field int
	path  string // within the member
	exact bool
}

func (s *Source) newApplier(request connector.Request, sink connector.Sink, at *place, now extent) *applier {
	n := len(request.Fields)
	return &applier{s, request, sink, at, len(now.ends), map[string][]slot{}, make([]schema.Value, n), make([]bool, n), make([]schema.Value, len(request.Key)), make([]bool, n)}
}

func (a *applier) apply(ctx context.Context, record *kgo.Record) error {
	err := a.applyReadable(ctx, record)
	if !isUnreadable(err) {
		return err
	}
	text := string(record.Value)
	if record.Value == nil {
		text = string(record.Key)
	}
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		text = strconv.Quote(text)
	}
	return a.sink.Reject(text, fmt.Sprintf("offset %d of partition %d: %v", record.Offset, record.Partition, err))
}

func (a *applier) applyReadable(ctx context.Context, record *kgo.Record) error {
	e, err := a.event(ctx, record)
	switch {
	case err != nil || e.kind == ignored:
		return err
	case e.kind == truncation && a.partitions > 1:
		return unreadable("a truncation has no order among the records of other partitions; delete the rows at the source instead")
	case e.kind == truncation:
		return a.sink.Truncate()
	}
	clear(a.values)
	clear(a.exact)
	if a.take(e.message, true); e.kind == deletion || !a.hasKey() {
		err = a.takeKey(ctx, record, e.kind)
	} else if len(a.Key) == 1 && record.Key != nil && a.settings.Format != project.Avro && !a.at.Foreign && e.plain {
		a.at.Foreign = !strings.HasPrefix(string(record.Key), "{") && strings.Trim(string(record.Key), `"`) != a.values[a.Key[0]]
	}
	if err != nil {
		return err
	}
	whole := true
	for i, field := range a.Fields {
		if _, ofRecord := recordTypes[field.Name]; ofRecord && a.values[i] == nil && e.kind != deletion {
			a.values[i] = recordValue(record, field.Name)
		}
		text, _ := a.values[i].(string)
		a.present[i] = e.plain || !strings.Contains(text, unavailable) && text != unavailableBytes
		whole = whole && a.present[i]
	}
	switch {
	case e.kind == deletion && !a.hasKey():
		return unreadable("it deletes a row, but its key is not the stream's")
	case e.kind == deletion:
		return a.sink.Delete(a.key)
	case whole:
		return a.sink.Row(a.values)
	}
	return a.sink.Patch(a.values, a.present)
}

func recordValue(record *kgo.Record, field string) schema.Value {
	switch {
	case field == partitionField:
		return strconv.Itoa(int(record.Partition))
	case field == offsetField:
		return strconv.FormatInt(record.Offset, 10)
	case field == timeField:
		return record.Timestamp.UTC().Format(time.RFC3339Nano)
	case record.Key == nil:
		return nil
	}
	return bytesText(record.Key)
}

func bytesText(content []byte) string {
	if utf8.Valid(content) {
		return string(content)
	}
	return base64.StdEncoding.EncodeToString(content)
}

// hasKey gathers the key's values.
func (a *applier) hasKey() bool {
	for i, at := range a.Key {
		a.key[i] = a.values[at]
	}
	return !slices.Contains(a.key, nil)
}

// takeKey completes a row's key from the record's own.
func (a *applier) takeKey(ctx context.Context, record *kgo.Record, kind kind) error {
	if a.hasKey() || record.Key == nil {
		return nil
	}
	key, err := a.decodeKey(ctx, record)
	switch only := a.Fields[a.Key[0]].Name; {
	case err != nil:
		return err
	case only == keyField && len(a.Key) == 1:
		a.values[a.Key[0]] = recordValue(record, keyField)
	case key.row.IsObject():
		a.take(key, false)
	case len(a.Key) == 1 && kind == deletion && !a.at.Foreign && recordTypes[only] == (schema.Type{}):
		a.values[a.Key[0]] = note{}.valueOf(key.row)
	}
	return nil
}

// take sets the fields that an object has. Of two members that differ only in spelling, the field's own wins.
func (a *applier) take(m message, warns bool) {
	if !m.row.IsObject() {
		return
	}
	m.row.ForEach(func(name, value gjson.Result) bool {
		for _, s := range a.slotsOf(name.Str, warns) {
			switch {
			case a.exact[s.field] && !s.exact:
			case s.path == "":
				a.values[s.field], a.exact[s.field] = m.notes[name.Str].valueOf(value), s.exact
			case value.Type == gjson.JSON:
				a.values[s.field], a.exact[s.field] = note{}.valueOf(value.Get(s.path)), s.exact
			}
		}
		return true
	})
}

func (a *applier) slotsOf(member string, warns bool) []slot {
	const mostNames = 10_000
	slots, known := a.slots[member]
	if known {
		return slots
	}
	ownsField := slices.ContainsFunc(a.Fields, func(f connector.Field) bool { return f.Name == member })
	for i, field := range a.Fields {
		head, rest, nested := strings.Cut(field.Name, ".")
		switch {
		case field.Name == member || !ownsField && loose(field.Name) == loose(member):
			slots = append(slots, slot{i, "", field.Name == member})
		case nested && loose(head) == loose(member):
			slots = append(slots, slot{i, strings.ReplaceAll(gjson.Escape(rest), `\.`, "."), false})
		}
	}
	if len(slots) == 0 && warns && !a.declared {
		a.sink.Warn(fmt.Sprintf("no field reads %.60q, which some records have; list the fields under fields:, and the topic is read again", member))
	}
	if len(a.slots) < mostNames {
		a.slots[strings.Clone(member)] = slots
	}
	return slots
}
