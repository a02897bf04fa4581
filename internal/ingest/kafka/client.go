package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/secret"
)

const (
	// fetchBytes bounds what waits in memory for each broker, before it is decompressed.
	fetchBytes = 1 << 20
	retryTime  = 10 * time.Second
)

// connect makes a client that joins no group, and so stores nothing at the brokers.
func (s *Source) connect(options ...kgo.Opt) (*kgo.Client, error) {
	options = append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxWait(time.Second))
	return Connect(strings.Join(s.settings.Brokers.Values(), ","), s.settings.KafkaAccess, options...)
}

// Connect makes a client of some brokers, which have commas between. It reaches none until it is used.
func Connect(setting string, access project.KafkaAccess, options ...kgo.Opt) (*kgo.Client, error) {
	brokers, brokersErr := secret.Expand(setting)
	user, userErr := secret.Expand(access.User)
	password, passwordErr := secret.Expand(access.Password)
	if err := errors.Join(brokersErr, userErr, passwordErr); err != nil {
		return nil, err
	}
	options = append(options, kgo.ClientID("tarn"), kgo.SeedBrokers(strings.Fields(strings.ReplaceAll(brokers, ",", " "))...), kgo.RetryTimeout(retryTime),
		kgo.DisableClientMetrics())
	if user != "" {
		options = append(options, kgo.SASL(mechanism(access.SASL, user, password)))
	}
	if access.TLS {
		trusted, err := authorities(access)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(&tls.Config{RootCAs: trusted, MinVersion: tls.VersionTLS12}))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, fmt.Errorf("brokers: %w; write each as HOST:PORT", err)
	}
	return client, nil
}

func mechanism(name, user, password string) sasl.Mechanism {
	switch name {
	case "scram-sha-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case "scram-sha-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	}
	return plain.Auth{User: user, Pass: password}.AsMechanism()
}

// authorities is nil for the system's.
func authorities(access project.KafkaAccess) (*x509.CertPool, error) {
	path, pool := access.CA, x509.NewCertPool()
	if path == "" {
		return nil, nil
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(access.Dir, path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("ca: %w", err)
	} else if !pool.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("ca: %s has no certificate; give a PEM file", access.CA)
	}
	return pool, nil
}

// extent is what a topic holds: by partition, the first offset, the one after the last committed record, and the one after the last of all.
type extent struct {
	id                  string
	starts, ends, highs offsets
}

func (s *Source) measure(ctx context.Context) (e extent, err error) {
	client, err := s.connect()
	if err != nil {
		return e, err
	}
	defer client.Close()
	return s.measureWith(ctx, client)
}

func (s *Source) measureWith(ctx context.Context, client *kgo.Client) (e extent, err error) {
	admin, name := kadm.NewClient(client), s.settings.Topic
	topics, err := admin.ListTopics(ctx, name)
	switch {
	case err == nil && errors.Is(topics[name].Err, kerr.UnknownTopicOrPartition):
		all, _ := admin.ListTopics(ctx) // only for the hint
		return e, fmt.Errorf("the brokers have no topic %s%s; check topic: and its case", name, schema.DidYouMean(name, all.Names()))
	case err == nil:
		err = topics[name].Err
	}
	var starts, ends, highs kadm.ListedOffsets
	if err == nil {
		starts, err = admin.ListStartOffsets(ctx, name)
	}
	if err == nil {
		ends, err = admin.ListCommittedOffsets(ctx, name)
	}
	if err == nil {
		highs, err = admin.ListEndOffsets(ctx, name)
	}
	if err = errors.Join(err, starts.Error(), ends.Error(), highs.Error()); err != nil {
		return e, fmt.Errorf("cannot read the topic %s: %w; check brokers:, and the settings for TLS and signing in", name, err)
	}
	e = extent{id: topics[name].ID.String(), starts: offsets{}, ends: offsets{}, highs: offsets{}}
	for partition, end := range ends[name] {
		e.starts[partition], e.ends[partition], e.highs[partition] = starts[name][partition].Offset, end.Offset, highs[name][partition].Offset
	}
	return e, nil
}

// consumer reads from some offsets on.
func (s *Source) consumer(from offsets) (*kgo.Client, error) {
	partitions := map[int32]kgo.Offset{}
	for partition, offset := range from {
		partitions[partition] = kgo.NewOffset().At(offset)
	}
	return s.connect(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{s.settings.Topic: partitions}))
}

// poll gives the next records, or none after a wait. Markers of transactions are among them.
func (s *Source) poll(ctx context.Context, client *kgo.Client, wait time.Duration) ([]*kgo.Record, error) {
	const mostRecords = 2000
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	fetches := client.PollRecords(waiting, mostRecords)
	for _, failure := range fetches.Errors() {
		if !errors.Is(failure.Err, context.DeadlineExceeded) && ctx.Err() == nil {
			return nil, fmt.Errorf("read partition %d of the topic %s: %w", failure.Partition, s.settings.Topic, failure.Err)
		}
	}
	return fetches.Records(), ctx.Err()
}

// readUpTo passes on each partition's records from one offset up to another, and moves from along.
func (s *Source) readUpTo(ctx context.Context, from, upTo offsets, visit func(*kgo.Record) error) error {
	waiting := offsets{}
	for partition, end := range upTo {
		if from[partition] < end {
			waiting[partition] = from[partition]
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	client, err := s.consumer(waiting)
	if err != nil {
		return err
	}
	defer client.Close()
	for len(waiting) > 0 {
		records, err := s.poll(ctx, client, quietTime)
		if err != nil {
			return err
		} else if len(records) == 0 { // compaction can remove a partition's last records
			_, err := s.measureWith(ctx, client)
			return err
		}
		for _, record := range records {
			end := upTo[record.Partition]
			if record.Offset < end && !record.Attrs.IsControl() {
				if err := visit(record); err != nil {
					return err
				}
			}
			if from[record.Partition] = min(record.Offset+1, end); record.Offset+1 >= end {
				delete(waiting, record.Partition)
				client.PauseFetchPartitions(map[string][]int32{s.settings.Topic: {record.Partition}})
			}
		}
	}
	return nil
}
