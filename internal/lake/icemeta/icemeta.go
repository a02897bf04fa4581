// Package icemeta encodes Iceberg v2 metadata: manifests, manifest lists and table metadata. It does no I/O.
//
// Tarn never reads these back. They are written from the catalog, for other engines. Manifests hold column
// bounds, and so people's values.
package icemeta

import (
	"encoding/json"

	"github.com/apache/iceberg-go"

	"github.com/tarndata/tarn/internal/schema"
)

const formatVersion = 2

// Snapshot is one state of a table. Its sequence number is also its id.
type Snapshot struct {
	UUID, Location string
	Schema         *schema.Table
	SchemaID       int
	FieldIDs       []int
	LastFieldID    int
	Sequence       int64
}

type object = map[string]any

func (s Snapshot) schema() *iceberg.Schema {
	fields := make([]iceberg.NestedField, len(s.Schema.Fields))
	var identifiers []int
	for i, field := range s.Schema.Fields {
		fields[i] = iceberg.NestedField{ID: s.FieldIDs[i], Name: field.Name, Type: typeOf(field.Type), Required: field.Name == s.Schema.Identifier}
		if fields[i].Required {
			identifiers = append(identifiers, s.FieldIDs[i])
		}
	}
	return iceberg.NewSchemaWithIdentifiers(s.SchemaID, identifiers, fields...)
}

func typeOf(t schema.Type) iceberg.Type {
	switch t.Kind {
	case schema.KindInteger:
		return iceberg.PrimitiveTypes.Int64
	case schema.KindNumber:
		return iceberg.DecimalTypeOf(t.Precision, t.Scale)
	case schema.KindFloat:
		return iceberg.PrimitiveTypes.Float64
	case schema.KindBoolean:
		return iceberg.PrimitiveTypes.Bool
	case schema.KindDate:
		return iceberg.PrimitiveTypes.Date
	case schema.KindDatetime:
		return iceberg.PrimitiveTypes.TimestampTz
	}
	return iceberg.PrimitiveTypes.String
}

// Metadata encodes the table's metadata file. iceberg-go's builder is not used because it renumbers a lone schema
// and forgets the ids of dropped fields; the tests have it parse the result.
// history has the snapshots, of which the last is current, and earlier has their other schemas.
func (s Snapshot) Metadata(history []Summary, earlier []Snapshot) ([]byte, error) {
	var snapshots, log []object
	for _, summary := range history {
		snapshots, log = append(snapshots, summary.entry()), append(log, object{"snapshot-id": summary.Sequence, "timestamp-ms": summary.Milliseconds})
	}
	var schemas []*iceberg.Schema
	for _, shape := range append(earlier, s) {
		schemas = append(schemas, shape.schema())
	}
	current := history[len(history)-1]
	return json.Marshal(object{
		"format-version":        formatVersion,
		"table-uuid":            s.UUID,
		"location":              s.Location,
		"last-sequence-number":  s.Sequence,
		"last-updated-ms":       current.Milliseconds,
		"last-column-id":        s.LastFieldID,
		"schemas":               schemas,
		"current-schema-id":     s.SchemaID,
		"partition-specs":       []iceberg.PartitionSpec{*iceberg.UnpartitionedSpec},
		"default-spec-id":       0,
		"last-partition-id":     iceberg.PartitionDataIDStart - 1,
		"sort-orders":           []object{{"order-id": 0, "fields": []object{}}},
		"default-sort-order-id": 0,
		"properties":            object{"gc.enabled": "false"}, // other engines' clean-ups would delete the feeds
		"current-snapshot-id":   current.Sequence,
		"refs":                  object{"main": object{"snapshot-id": current.Sequence, "type": "branch"}},
		"snapshot-log":          log,
		"snapshots":             snapshots,
	})
}
