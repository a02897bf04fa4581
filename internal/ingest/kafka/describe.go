package kafka

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Fields that any record has, for a stream that names them.
const (
	partitionField = "kafka_partition"
	offsetField    = "kafka_offset"
	timeField      = "kafka_timestamp"
	keyField       = "kafka_key"
)

var recordTypes = map[string]schema.Type{partitionField: schema.Integer, offsetField: schema.Integer, timeField: schema.Datetime, keyField: schema.Text}

// sampled is how many records at each end of a partition give the fields of a stream that declares none.
const sampled = 200

// Describe gives every field as text, since any record may have any value there.
func (s *Source) Describe(ctx context.Context, wanted []string) (*connector.Description, error) {
	now, err := s.measure(ctx)
	if err != nil {
		return nil, err
	}
	d := &connector.Description{Identity: now.id, Log: true, Whole: s.settings.Envelope != project.Debezium, Types: map[string]schema.Type{}}
	if s.declared = wanted != nil; !s.declared {
		err = s.sample(ctx, now, d)
		wanted = s.key
	}
	for _, name := range wanted {
		if !s.declared && slices.ContainsFunc(d.Fields, func(f connector.Field) bool { return loose(f.Name) == loose(name) }) {
			continue
		}
		if addField(d, name); recordTypes[name] != (schema.Type{}) {
			d.Types[name] = recordTypes[name]
		}
	}
	return d, err
}

func addField(d *connector.Description, name string) {
	if field := (connector.Field{Name: name, Type: schema.Text}); !slices.Contains(d.Fields, field) {
		d.Fields = append(d.Fields, field)
	}
}

// sample takes the types that a schema declares, or else those of JSON. A field with several is text.
func (s *Source) sample(ctx context.Context, now extent, d *connector.Description) error {
	headEnds, tailStarts := maps.Clone(now.ends), maps.Clone(now.ends)
	for partition, end := range now.ends {
		headEnds[partition] = min(end, now.starts[partition]+sampled)
		tailStarts[partition] = max(end-sampled, headEnds[partition])
	}
	members := map[int32][]string{}
	visit := func(record *kgo.Record) error {
		e, err := s.event(ctx, record)
		if err != nil || !e.row.IsObject() {
			return ignoreUnreadable(err)
		}
		e.row.ForEach(func(name, value gjson.Result) bool {
			if !slices.Contains(members[record.Partition], name.Str) {
				members[record.Partition] = append(members[record.Partition], name.Str)
			}
			t, known := e.notes[name.Str].typeOf(value)
			if earlier, seen := d.Types[name.Str]; seen && earlier != t {
				t = schema.Text
			}
			if known {
				d.Types[name.Str] = t
			}
			return true
		})
		return nil
	}
	err := s.readUpTo(ctx, maps.Clone(now.starts), headEnds, visit)
	if err == nil {
		err = s.readUpTo(ctx, tailStarts, now.ends, visit)
	}
	for _, partition := range slices.Sorted(maps.Keys(members)) {
		for _, name := range members[partition] {
			addField(d, name)
		}
	}
	return err
}

func ignoreUnreadable(err error) error {
	if isUnreadable(err) {
		return nil
	}
	return err
}

var separators = strings.NewReplacer(" ", "", "_", "", "-", "")

// loose is the same for the names that a file's reader takes for one column.
func loose(name string) string { return separators.Replace(schema.FieldID(name)) }
