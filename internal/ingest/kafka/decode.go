package kafka

import (
	"bytes"
	"context"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/tarndata/tarn/internal/project"
)

// decoder turns a record's key and value, in any format, into JSON.
type decoder struct {
	settings *project.KafkaSource
	declared bool // the stream lists its fields
	registry *sr.Client
	schemas  map[string]*writerSchema // by id
	// lastSchema is the text of the last schema that came within a record, and lastNotes what it said.
	lastSchema string
	lastNotes  notes
}

// message is a key or a value, with what its schema says of its members.
type message struct {
	row   gjson.Result
	notes notes
}

// kind is what a record does.
type kind int

const (
	upsert kind = iota
	deletion
	truncation
	ignored
)

// event is a record's value out of its envelope. A tombstone has no row.
type event struct {
	message
	kind  kind
	plain bool // it had no envelope
}

func (d *decoder) event(ctx context.Context, record *kgo.Record) (event, error) {
	if record.Value == nil {
		return event{kind: deletion, plain: true}, nil
	}
	value, err := d.decode(ctx, record.Value, headerOf(record, "__value_schema_id"))
	switch {
	case err != nil:
		return event{}, err
	case value.row.Type == gjson.Null:
		return event{kind: deletion, plain: true}, nil
	case !value.row.IsObject():
		return event{}, unreadable("it is not an object")
	case d.settings.Envelope != project.Debezium:
		return event{value, upsert, true}, nil
	}
	side := func(name string) message {
		return message{value.row.Get(name), value.notes["before"].within.or(value.notes["after"].within)}
	}
	switch op := value.row.Get("op").Str; op {
	case "c", "u", "r":
		if after := side("after"); after.row.IsObject() {
			return event{message: after}, nil
		}
		return event{}, unreadable("its after is not an object")
	case "d":
		return event{message: side("before"), kind: deletion}, nil
	case "t":
		return event{kind: truncation}, nil
	case "m":
		return event{kind: ignored}, nil
	}
	return event{}, unreadable("it has no op that Debezium sends; remove envelope: if the records are plain rows")
}

func headerOf(record *kgo.Record, name string) []byte {
	for _, header := range record.Headers {
		if header.Key == name {
			return header.Value
		}
	}
	return nil
}

// decodeKey takes a key that is in no format for text, as producers often write it.
func (d *decoder) decodeKey(ctx context.Context, record *kgo.Record) (message, error) {
	header := headerOf(record, "__key_schema_id")
	if header != nil || hasSchemaID(record.Key) && d.settings.Format == project.Avro {
		return d.decode(ctx, record.Key, header)
	}
	if gjson.ValidBytes(record.Key) && bytes.ContainsAny(record.Key[:1], `{"`) {
		return d.decodeJSON(record.Key)
	}
	if !utf8.Valid(record.Key) || bytes.ContainsRune(record.Key, 0) {
		return message{}, nil
	}
	return message{row: gjson.Result{Type: gjson.String, Str: string(record.Key)}}, nil
}

// idBytes is the length of what a registry's serializer puts first: a zero, and the schema's id.
const idBytes = 5

func hasSchemaID(content []byte) bool { return len(content) >= idBytes && content[0] == 0 }

func (d *decoder) decode(ctx context.Context, content, header []byte) (message, error) {
	if d.settings.Format == project.Avro {
		return d.decodeAvro(ctx, content, header)
	}
	if hasSchemaID(content) { // as the serializer for JSON Schema writes it
		if content = content[idBytes:]; !gjson.ValidBytes(content) {
			return message{}, unreadable("it starts with a schema's id, and is not JSON; if it is Avro, set format: avro and registry:")
		}
	}
	return d.decodeJSON(bytes.TrimPrefix(content, []byte("\uFEFF")))
}

// decodeJSON takes off the schema and payload in which Kafka Connect wraps a value.
func (d *decoder) decodeJSON(content []byte) (message, error) {
	if !utf8.Valid(content) || !gjson.ValidBytes(content) {
		return message{}, unreadable("it is not valid JSON in UTF-8")
	}
	value := gjson.Parse(string(content))
	if !bytes.Contains(content, []byte(`"payload"`)) {
		return message{row: value}, nil
	}
	members := value.Map()
	declared, payload := members["schema"], members["payload"]
	if len(members) != 2 || !payload.Exists() || !declared.Exists() || declared.Type != gjson.Null && !declared.Get("type").Exists() {
		return message{row: value}, nil
	}
	if declared.Raw != d.lastSchema {
		d.lastSchema, d.lastNotes = declared.Raw, connectNotes(declared)
	}
	return message{payload, d.lastNotes}, nil
}
