package connect

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is an encoded protocol buffer. The field numbers in this package are those of Spark's .proto files, which
// never change; a comment names each message.
type message []byte

func (m message) with(field protowire.Number, part message) message {
	return protowire.AppendBytes(protowire.AppendTag(slices.Clip(m), field, protowire.BytesType), part)
}

func (m message) text(field protowire.Number, text string) message {
	return protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), text)
}

func (m message) number(field protowire.Number, n uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), n)
}

func (m message) pairs(field protowire.Number, pairs map[string]string) message {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		m = m.with(field, message{}.text(1, key).text(2, pairs[key]))
	}
	return m
}

// parts lists the texts or messages in a field.
func (m message) parts(field protowire.Number) (parts []message) {
	for len(m) > 0 {
		number, kind, size := protowire.ConsumeField(m)
		if size < 0 {
			break
		}
		if number == field && kind == protowire.BytesType {
			part, _ := protowire.ConsumeBytes(m[protowire.SizeTag(number):])
			parts = append(parts, part)
		}
		m = m[size:]
	}
	return parts
}

func (m message) textOf(field protowire.Number) string {
	if parts := m.parts(field); len(parts) > 0 {
		return string(parts[0])
	}
	return ""
}

// passThrough is the gRPC codec of messages that are encoded already.
type passThrough struct{}

func (passThrough) Name() string                  { return "proto" }
func (passThrough) Marshal(v any) ([]byte, error) { return v.(message), nil }

func (passThrough) Unmarshal(data []byte, v any) error {
	*v.(*message) = slices.Clone(data)
	return nil
}

// Field is a column of Parquet files, which is found by its id.
type Field struct {
	Name string
	Type string // as Spark's JSON schemas spell it
	ID   int
}

// Source is Parquet files that a query reads under a name.
type Source struct {
	Name   string
	Paths  []string
	Fields []Field
	// Select lists expressions over the fields and _metadata, which a view would hide.
	Select []string
}

// Query is a SELECT whose result is written as Parquet. Its column Columns[i] gets the field id i+1.
type Query struct {
	SQL     string
	Sources []Source
	Columns []string
}

const fieldIDKey = "parquet.field.id"

func expression(sql string) message { // Expression.expression_string
	return message{}.with(4, message{}.text(1, sql))
}

func (s Source) relation() message {
	fields := make([]any, len(s.Fields))
	for i, field := range s.Fields {
		fields[i] = map[string]any{"name": field.Name, "type": field.Type, "nullable": true, "metadata": map[string]int{fieldIDKey: field.ID}}
	}
	schema, _ := json.Marshal(map[string]any{"type": "struct", "fields": fields}) // plain data always encodes

	files := message{}.text(1, "parquet").text(2, string(schema)).pairs(3, map[string]string{ // Read.DataSource
		"recursiveFileLookup":                  "true", // so that a folder named a=b is no partition
		"ignoreMissingFiles":                   "false",
		"ignoreCorruptFiles":                   "false",
		"datetimeRebaseMode":                   "CORRECTED",
		"parquet.page.verify-checksum.enabled": "true",
	})
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`) // Spark reads paths as patterns
	for _, path := range s.Paths {
		files = files.text(4, literal.Replace(path))
	}
	project := message{}.with(1, message{}.with(2, message{}.with(2, files))) // Project of Relation.read
	for _, item := range s.Select {
		project = project.with(3, expression(item))
	}
	return message{}.with(16, message{}.with(1, message{}.with(3, project)).text(2, s.Name)) // Relation.subquery_alias
}

// writeTo is the Plan that writes the result to a new folder.
func (q Query) writeTo(folder string) message {
	rows := message{}.with(10, message{}.text(1, q.SQL)) // Relation.sql
	if len(q.Sources) > 0 {
		named := message{}.with(1, rows)
		for _, source := range q.Sources {
			named = named.with(2, source.relation())
		}
		rows = message{}.with(41, named) // Relation.with_relations
	}
	project := message{}.with(1, rows)
	for i, name := range q.Columns {
		alias := message{}.with(1, expression(name)).text(2, name).text(3, fmt.Sprintf(`{%q:%d}`, fieldIDKey, i+1))
		project = project.with(3, message{}.with(6, alias)) // Expression.alias
	}
	const errorIfExists = 3
	write := message{}.with(1, message{}.with(3, project)).text(2, "parquet").text(3, folder).number(5, errorIfExists).
		pairs(9, map[string]string{"compression": "snappy"})
	return message{}.with(2, message{}.with(2, write)) // Plan.command, Command.write_operation
}
