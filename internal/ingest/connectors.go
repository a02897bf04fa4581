package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/ingest/iceberg"
	"github.com/tarndata/tarn/internal/ingest/kafka"
	"github.com/tarndata/tarn/internal/ingest/postgres"
	"github.com/tarndata/tarn/internal/ingest/salesforce"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/secret"
)

// sourceOf makes a stream's connector, and names its kind. It gives nil for a stream that has none.
func sourceOf(s *project.Stream) (source connector.Source, kind string) {
	switch {
	case s.Postgres != nil:
		table := postgres.New(s.Postgres)
		table.Modified = s.Modified.Value
		for _, field := range s.Fields {
			if schema.SameField(field.Name, s.Modified.Value) {
				table.Modified = cmp.Or(field.From, field.Name)
			}
		}
		return table, "postgres"
	case s.Salesforce != nil:
		return salesforce.New(s.Salesforce), "salesforce"
	case s.Iceberg != nil:
		return iceberg.New(s), "iceberg"
	case s.Kafka != nil:
		return kafka.New(s), "kafka"
	default:
		return nil, ""
	}
}

// Connects reports whether a stream has a connector.
func Connects(s *project.Stream) bool {
	return s != nil && (s.Postgres != nil || s.Salesforce != nil || s.Iceberg != nil || s.Kafka != nil)
}

// Answer is what a stream's source said of itself, or why it said nothing.
type Answer struct {
	Source    connector.Source
	Described *connector.Description
	Err       error
	// AcceptsLoss lets a stream that declares no fields lose those that the source has lost.
	AcceptsLoss bool
}

const describeTimeout = time.Minute

// Ask has a stream's source describe itself. Close the Answer's Source.
func Ask(ctx context.Context, s *project.Stream) *Answer {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	source, _ := sourceOf(s)
	described, err := source.Describe(ctx, wantedBy(s))
	if err != nil {
		source.Close()
		return &Answer{Source: source, Err: secret.HideError(err, source.Secrets()...)}
	}
	described.Obstacle = secret.Hide(described.Obstacle, source.Secrets()...)
	return &Answer{Source: source, Described: described}
}

// linkKey is where a stream's step state keeps its link.
const linkKey = "source"

// link is what a stream remembers of its source. It is committed with the rows.
type link struct {
	Subject   string                 `json:"subject"`
	Described *connector.Description `json:"described"`
	Position  connector.Position     `json:"position,omitempty"`
	Owner     string                 `json:"owner"`
	// Named is the name from which Owner is made, if that is not the stream's.
	Named string `json:"named,omitempty"`
	// Refused is an obstacle that the source met only when it tried to stream.
	Refused string `json:"refused,omitempty"`
	// Reload is why the source asked for a snapshot that has not been taken yet.
	Reload string `json:"reload,omitempty"`
	// Repeats is set while the source has rows that share a key, so that only a snapshot can tell which of them is left.
	Repeats bool `json:"repeats,omitempty"`
	// Postgres is the address, without a password, at which to release the slot once the definition has gone.
	Postgres string `json:"postgres,omitempty"`
}

func readLink(values map[string]string) (l link, err error) {
	if text := values[linkKey]; text != "" {
		if err := json.Unmarshal([]byte(text), &l); err != nil {
			return l, fmt.Errorf("the record of the stream's source is damaged; restore .tarn from a backup: %w", err)
		}
	}
	return l, nil
}

func (l link) String() string {
	text, _ := json.Marshal(l) // plain data always encodes
	return string(text)
}

// HoldsSlot reports whether a stream's committed values say that its source keeps a replication slot for it.
func HoldsSlot(committed map[string]string) bool {
	l, _ := readLink(committed) // Release reports damage
	return l.Postgres != ""
}

// LeaveSource releases the source that a stream of files or requests once had, and has the outcome forget it.
func (s *Stream) LeaveSource(ctx context.Context, p *project.Project, committed map[string]string, outcome *Outcome) {
	if committed[linkKey] == "" {
		return
	}
	if err := Release(ctx, p, s.source.Name, committed); err != nil {
		outcome.Warnings = append(outcome.Warnings, err.Error())
	}
	outcome.Unset = append(outcome.Unset, linkKey)
}

// Release removes what a source keeps for a stream that no longer reads it, unless that belongs to the project
// from which this one was copied.
func Release(ctx context.Context, p *project.Project, stream string, committed map[string]string) error {
	l, err := readLink(committed)
	if err != nil {
		return err
	}
	return l.release(ctx, p, stream)
}

func (l link) release(ctx context.Context, p *project.Project, stream string) error {
	if l.Postgres == "" {
		return nil
	}
	owner, err := ownerOf(p, stream, l)
	if err != nil || owner != l.Owner {
		return err
	}
	source := postgres.New(&project.PostgresSource{URL: l.Postgres})
	defer source.Close()
	return secret.HideError(source.Release(ctx, owner), source.Secrets()...)
}
