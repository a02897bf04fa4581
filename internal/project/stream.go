package project

import (
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/schema"
)

// The write modes. Only streams have Partial, and only transforms History.
const (
	Upsert  = "upsert"
	Partial = "partial"
	Replace = "replace"
	History = "history"
)

// What a stream does with a bad row.
const (
	Reject = "reject"
	Fail   = "fail"
)

// RowKey is the key of data that has none: each row's file and number.
const RowKey = "_row"

// Stream lands rows from one source in the lake object of its name.
type Stream struct {
	Definition
	Scheduled
	Files      Text              `yaml:"files"`
	API        *APISource        `yaml:"api"`
	Salesforce *SalesforceSource `yaml:"salesforce"`
	Postgres   *PostgresSource   `yaml:"postgres"`
	Iceberg    *IcebergSource    `yaml:"iceberg"`
	Kafka      *KafkaSource      `yaml:"kafka"`

	Write     string          `yaml:"write,of=upsert|partial|replace"`
	Key       Names           `yaml:"key"`
	Modified  Text            `yaml:"modified"`
	Qualifier string          `yaml:"qualifier"`
	Category  schema.Category `yaml:"category,of=other|profile|engagement"`
	EventTime Text            `yaml:"event_time"`
	OnError   string          `yaml:"on_error,of=reject|fail"`
	Fields    []*StreamField  `yaml:"fields"`
	// MaxRemoved is how many rows one replacement or snapshot may delete without being held.
	MaxRemoved Limit `yaml:"max_removed"`

	// These override what is detected in a file.
	Delimiter string   `yaml:"delimiter"`
	Encoding  string   `yaml:"encoding"`
	Decimal   string   `yaml:"decimal"`
	SkipRows  *int     `yaml:"skip_rows"`
	Sheet     string   `yaml:"sheet"`
	Records   string   `yaml:"records"`
	Nulls     []string `yaml:"nulls"`
}

// StreamField is one field of a stream, written as its type or as a map. Name is as written: see schema.PlainField.
type StreamField struct {
	Source
	Name        string
	Type        schema.Type `yaml:"type,required,short"`
	From        string      `yaml:"from"` // the source's column, when it is not Name
	Format      string      `yaml:"format"`
	Timezone    string      `yaml:"timezone"`
	Formula     Text        `yaml:"formula"`
	Optional    bool        `yaml:"optional"` // a file may lack its column
	RenamedFrom Text        `yaml:"renamed_from"`
	Description string      `yaml:"description"`
}

// APISource takes rows that are posted to the server.
type APISource struct {
	Source
	Name   string `yaml:"source,required"`
	Object string `yaml:"object,required"`
}

// PostgresSource follows a table. Its URL may hold ${NAME}: see package secret.
type PostgresSource struct {
	Source
	URL   string `yaml:"url,required"`
	Table string `yaml:"table,required"`
	// Publication names one that the table's owner has made. Without it Tarn makes its own.
	Publication string `yaml:"publication"`
	Streaming   string `yaml:"streaming,of=auto|off"`
	// SweepEvery spaces the searches for deleted rows, when the table is polled by the stream's modified field.
	SweepEvery time.Duration `yaml:"sweep_every"`
}

func (s *Stream) check(d *decoder) {
	s.checkSchedule(d, s.Source)
	sources := []string{"files", "api", "salesforce", "postgres", "iceberg", "kafka"}
	d.exactlyOne(s.Source, sources...)
	if !s.Has("key") && s.Has("kafka") {
		d.missing(s.At, "key: is missing; name the field or fields that tell rows apart, or use [kafka_partition, kafka_offset] if each record is a row")
	} else if !s.Has("key") && (s.Has("files") || s.Has("api")) {
		d.missing(s.At, "key: is missing; name the field or fields that tell rows apart, or use %s if there are none", RowKey)
	}
	checkEventTime(d, s.Source, s.Category)
	d.distinctNames(s.Key)
	if !s.Has("files") && slices.ContainsFunc(sources, s.Has) {
		for _, key := range []string{"delimiter", "encoding", "decimal", "skip_rows", "sheet", "records", "nulls"} {
			if s.Has(key) {
				d.faultf(s.Place(key), "%s: applies only to a stream of files; remove it", key)
			}
		}
	}
	if s.Has("max_removed") && s.Write != Replace && (s.Has("files") || s.Has("api")) {
		d.faultf(s.Place("max_removed"), "max_removed: applies only to write: replace and to a connector's snapshots; remove it")
	}
	if slices.Contains([]string{"tab", `\t`}, strings.ToLower(s.Delimiter)) {
		s.Delimiter = "\t"
	}
}

func (f *StreamField) check(d *decoder) {
	if f.Has("formula") {
		for _, key := range []string{"from", "format", "timezone"} {
			if f.Has(key) {
				d.faultf(f.Place(key), "field %s has a formula, so %s: does not apply; remove one of them", f.Name, key)
			}
		}
	}
	if f.Timezone != "" {
		d.zone(f.Place("timezone"), f.Timezone)
	}
}

func checkEventTime(d *decoder, source Source, category schema.Category) {
	if category == schema.Engagement && !source.Has("event_time") {
		d.missing(source.Place("category"), "engagement data needs event_time:, the field that says when each event happened")
	}
}
