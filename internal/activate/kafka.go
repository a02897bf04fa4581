package activate

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndata/tarn/internal/ingest/kafka"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/secret"
)

// largestMessage leaves room for a batch's framing within the megabyte that brokers take by default.
const largestMessage = 999_000

// topic produces a message for each event, under the row's key, so that one key's events stay in order.
type topic struct {
	to     project.Destination
	client *kgo.Client
	hangUp func()
}

func openTopic(ctx context.Context, to project.Destination) (*topic, error) {
	client, err := kafka.Connect(to.Brokers(), to.KafkaAccess, kgo.DefaultProduceTopic(to.Topic), kgo.ProducerLinger(0))
	if err != nil {
		return nil, secret.HideError(err, to.Secrets()...)
	}
	t := &topic{to: to, client: client, hangUp: sync.OnceFunc(client.Close)}
	if err := t.find(ctx); err != nil {
		t.close()
		return nil, secret.HideError(err, to.Secrets()...)
	}
	return t, nil
}

// find says what is wrong at once, where a producer would go on trying.
func (t *topic) find(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, policy.timeout)
	defer cancel()
	if err := t.client.Ping(ctx); err != nil {
		return fmt.Errorf("cannot reach the brokers: %w; check kafka:, and the settings for TLS and signing in", err)
	}
	topics, err := kadm.NewClient(t.client).ListTopics(ctx, t.to.Topic)
	if err == nil {
		err = topics[t.to.Topic].Err
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return fmt.Errorf("the brokers have no topic %s; create it, or check topic: and its case", t.to.Topic)
	} else if err != nil {
		return fmt.Errorf("cannot use the topic %s: %w", t.to.Topic, err)
	}
	return nil
}

func (t *topic) close() { t.hangUp() }

func (t *topic) send(ctx context.Context, r *request) error {
	var messages []*kgo.Record
	for _, e := range r.events {
		message := &kgo.Record{Key: messageKey(e.key), Value: r.record(e)}
		if r.snapshot != nil {
			message.Headers = []kgo.RecordHeader{{Key: "snapshot", Value: []byte(r.snapshot.ID)}}
		}
		if len(message.Key)+len(message.Value) > largestMessage { // before any is produced, so that none is repeated
			return &refusal{reason: "the record is larger than the megabyte that a Kafka message holds", ofContent: true, certain: true}
		}
		if messages = append(messages, message); e.kind == deleted && message.Key != nil {
			messages = append(messages, &kgo.Record{Key: message.Key}) // a tombstone, by which compaction forgets the key
		}
	}
	waiting, cancel := context.WithTimeout(ctx, policy.timeout)
	defer cancel()
	defer context.AfterFunc(waiting, t.hangUp)() // nothing else ends a request that is in flight
	err := t.client.ProduceSync(waiting, messages...).FirstErr()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case waiting.Err() != nil:
		return &refusal{reason: fmt.Sprintf("the brokers did not answer within %s", policy.timeout)}
	}
	tooLarge := errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
	return &refusal{
		reason:    "the brokers answered " + secret.Hide(err.Error(), t.to.Secrets()...),
		ofContent: tooLarge || errors.Is(err, kerr.InvalidRecord), certain: tooLarge,
	}
}

// messageKey is a single value as it is, and several as in _key.
func messageKey(key schema.Row) []byte {
	switch len(key) {
	case 0:
		return nil
	case 1:
		return []byte(schema.Format(key[0]))
	}
	return []byte(schema.FormatKey(key...))
}
