// Package kafka reads a topic. Its offsets are the stream's position, so they commit with the rows and each record applies once.
package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/project"
)

// quietTime is how long a read waits for a record, and how often a follower looks for new partitions.
var quietTime = 10 * time.Second

// Source is one topic. It is a connector.Source.
type Source struct {
	stream string
	key    []string // as the stream names it
	decoder
}

// New makes a stream's source, without connecting.
func New(s *project.Stream) *Source {
	source := &Source{stream: s.Name, decoder: decoder{settings: s.Kafka, schemas: map[string]*writerSchema{}}}
	if len(s.Fields) == 0 {
		source.key = s.Key.Values()
	}
	return source
}

// Subject leaves out the brokers, since the topic's id says whether it is the same.
func (s *Source) Subject() string {
	return fmt.Sprintf("kafka %s %s %s", s.settings.Topic, s.settings.Format, s.settings.Envelope)
}

// Secrets implements connector.Source.
func (s *Source) Secrets() []string { return []string{s.settings.Password, s.settings.Registry} }

// Close implements connector.Source.
func (s *Source) Close() {}

// offsets has a number for each partition.
type offsets map[int32]int64

// place is a position.
type place struct {
	Topic string  `json:"topic"`
	Next  offsets `json:"next"`
	// Foreign is set once a record's plain key was not that of its row, so that a tombstone's says nothing.
	Foreign bool `json:"foreign,omitempty"`
}

func placeOf(position connector.Position) place {
	at := place{Next: offsets{}}
	_ = json.Unmarshal([]byte(position), &at) // none is the start
	return at
}

func (p place) position() connector.Position {
	text, _ := json.Marshal(p) // plain data always encodes
	return connector.Position(text)
}

// gap says which records that were never read the topic no longer has. A new partition starts at 0.
func (s *Source) gap(at place, now extent) error {
	for _, partition := range slices.Sorted(maps.Keys(now.ends)) {
		switch next := at.Next[partition]; {
		case next < now.starts[partition]:
			return fmt.Errorf("offsets %d to %d of partition %d of the topic %s were deleted before they were read, as by its retention",
				next, now.starts[partition]-1, partition, s.settings.Topic)
		case next > now.highs[partition]:
			return fmt.Errorf("partition %d of the topic %s ends before offset %d, which was read", partition, s.settings.Topic, next-1)
		}
	}
	return nil
}

func (s *Source) refuseGap(at place, now extent) error {
	if err := s.gap(at, now); err != nil {
		return fmt.Errorf("%w; `tarn run %s --full` keeps the stored rows, and goes on with what the topic still has", err, s.stream)
	}
	return nil
}

// Snapshot gives all the records that the topic still has. Only one that was asked for passes over a gap.
func (s *Source) Snapshot(ctx context.Context, request connector.Request, sink connector.Sink) (connector.Position, error) {
	now, err := s.measure(ctx)
	if err != nil {
		return "", err
	}
	if last := placeOf(request.From); last.Topic == now.id && s.gap(last, now) != nil {
		if !request.Forced {
			return "", s.refuseGap(last, now)
		}
		sink.Warn(s.gap(last, now).Error())
	}
	return s.read(ctx, place{Topic: now.id, Next: maps.Clone(now.starts)}, now, request, sink)
}

// CatchUp implements connector.Source.
func (s *Source) CatchUp(ctx context.Context, request connector.Request, sink connector.Sink) (connector.Position, error) {
	at := placeOf(request.From)
	now, err := s.measure(ctx)
	if err == nil && now.id != at.Topic {
		err = fmt.Errorf("%w: the topic was made again", connector.ErrReload)
	}
	if err == nil {
		err = s.refuseGap(at, now)
	}
	if err != nil {
		return "", err
	}
	return s.read(ctx, at, now, request, sink)
}

func (s *Source) read(ctx context.Context, at place, now extent, request connector.Request, sink connector.Sink) (connector.Position, error) {
	a := s.newApplier(request, sink, &at, now)
	err := s.readUpTo(ctx, at.Next, now.ends, func(record *kgo.Record) error { return a.apply(ctx, record) })
	return at.position(), err
}

// Follow asks for a catch-up when the topic has gained a partition, or has been made again.
func (s *Source) Follow(ctx context.Context, request connector.Request, feed connector.Feed) error {
	at, from := placeOf(request.From), offsets{}
	began, err := s.measure(ctx)
	if err != nil || began.id != at.Topic {
		return err
	}
	for partition := range began.ends {
		from[partition] = at.Next[partition]
	}
	client, err := s.consumer(from)
	if err != nil {
		return err
	}
	defer client.Close()
	a, measured := s.newApplier(request, feed, &at, began), time.Now()
	for {
		if err := feed.Checkpoint(at.position()); err != nil {
			return err
		}
		if time.Since(measured) >= quietTime {
			if now, err := s.measureWith(ctx, client); err != nil || now.id != began.id || len(now.ends) != len(began.ends) {
				return err
			}
			measured = time.Now()
		}
		records, err := s.poll(ctx, client, quietTime)
		for _, record := range records {
			if !record.Attrs.IsControl() && err == nil {
				err = a.apply(ctx, record)
			}
			at.Next[record.Partition] = record.Offset + 1
		}
		if err != nil {
			return err
		}
	}
}

// unreadable is the error of a record that no later try would read.
type unreadable string

func (u unreadable) Error() string { return string(u) }

func isUnreadable(err error) bool { return errors.As(err, new(unreadable)) }
