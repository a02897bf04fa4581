package kafka_test

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schedule"
)

// world is a project whose stream t reads the topic t of a stand-in cluster.
type world struct {
	*pipelinetest.Project
	t      *testing.T
	broker string
	client *kgo.Client
}

func newWorld(t *testing.T, options ...kfake.Opt) *world {
	t.Parallel()
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(2, "t"))...)
	w := &world{Project: pipelinetest.New(t, ""), t: t}
	w.must(err)
	t.Cleanup(cluster.Close)
	w.broker = cluster.ListenAddrs()[0]
	w.client = w.producer()
	w.define("", "key: id")
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) producer(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(w.broker), kgo.DefaultProduceTopic("t"), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))...)
	w.must(err)
	w.t.Cleanup(client.Close)
	return client
}

func (w *world) define(settings, more string) {
	w.Write("tarn.yaml", fmt.Sprintf("streams:\n  t: {kafka: {brokers: [%q], topic: t%s}, %s}\n", w.broker, settings, more))
}

// send takes each record as KEY|VALUE, or as its value alone. An empty value is a tombstone.
func (w *world) send(partition int32, records ...string) { w.sendBy(w.client, partition, records...) }

func (w *world) sendBy(client *kgo.Client, partition int32, records ...string) {
	for _, text := range records {
		record := &kgo.Record{Partition: partition, Value: []byte(text)}
		if key, value, keyed := strings.Cut(text, "|"); keyed {
			if record.Key, record.Value = []byte(key), []byte(value); value == "" {
				record.Value = nil
			}
		}
		w.must(client.ProduceSync(w.t.Context(), record).FirstErr())
	}
}

func (w *world) run(options pipeline.RunOptions, mode pipeline.Mode, words string) {
	w.t.Helper()
	report := w.TryRun(options).Step("t")
	if report.Mode != mode || !strings.Contains(report.Reason+strings.Join(report.Warnings, "\n"), words) {
		w.t.Fatalf("want %s with %q, got %+v", mode, words, report)
	}
}

func (w *world) rejects() (reasons string) {
	w.With(func(p *pipeline.Pipeline) error {
		return p.Rejects(w.t.Context(), "t", func(rows *pipeline.Rows) error {
			return rows.Each(w.t.Context(), func(row []any) error {
				reasons += fmt.Sprintln(row[4])
				return nil
			})
		})
	})
	return reasons
}

var usual = pipeline.RunOptions{}

func TestRecordsFromAnotherProducer(t *testing.T) {
	kcat, err := exec.LookPath("kcat")
	if err != nil {
		t.Skip("needs kcat on the PATH")
	}
	w := newWorld(t)
	produce := func(lines string, flags ...string) {
		command := exec.Command(kcat, append(flags, "-P", "-b", w.broker, "-t", "t", "-K", "|", "-Z")...)
		command.Stdin = strings.NewReader(lines)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	produce(`a|{"id": "a", "amount": 5, "paid": true, "page": {"url": "/x"}}`+"\n"+`b|{"id": "b", "amount": 12345678901234567890}`+"\n", "-z", "gzip")
	w.run(usual, pipeline.Full, "first load")
	produce(`a|{"id": "a", "amount": 5.25, "paid": false}`+"\nb|\nc|not json\n"+`d|{"ID": "d", "amount": "much"}`+"\ne|[1]\n"+`f|{"id": "f"}`+"\n", "-z", "snappy")
	if report := w.TryRun(usual).Step("t"); report.Rejected != 3 {
		t.Errorf("%+v", report)
	}
	w.Expect("SELECT id, amount + 1, paid, page FROM t ORDER BY id", "a,6.25,false,", "f,,,")
	if reasons := w.rejects(); !strings.Contains(reasons, "it is not valid JSON") || !strings.Contains(reasons, "of partition") {
		t.Errorf("rejected for %s", reasons)
	}
	w.run(usual, pipeline.Skipped, "no changes")
}

func TestDeclaredFieldsAndTheRecordsOwn(t *testing.T) {
	w := newWorld(t)
	w.define("", `key: [kafka_partition, kafka_offset], fields: {kafka_partition: integer, kafka_offset: integer, kafka_key: text,
    user_id: integer, url: {type: text, from: page.url}, at: {type: datetime, timezone: Europe/Oslo}, tags: list}`)
	w.send(1, `k|{"userId": 7, "page": {"url": "/é"}, "at": "2026-01-01 12:00", "tags": ["a", "b"]}`, `{"user_id": 8, "userId": 9}`, "k|")
	w.TryRun(usual)
	w.Expect("SELECT * FROM t ORDER BY 2", `1,0,k,7,/é,2026-01-01T11:00:00Z,"[""a"",""b""]"`, "1,1,,8,,,")
}

func TestATombstoneOfAnotherKeyDeletesNothing(t *testing.T) {
	w := newWorld(t)
	w.send(0, `7|{"id": "1"}`, `1|{"id": "7"}`, "7|", `{"id": "1"}|`)
	w.TryRun(usual)
	w.Expect("SELECT id FROM t", "7")
	if reasons := w.rejects(); !strings.Contains(reasons, "its key is not the stream's") {
		t.Errorf("rejected for %q", reasons)
	}
}

func TestOnlyCommittedRecordsAreRead(t *testing.T) {
	w := newWorld(t)
	writer := w.producer(kgo.TransactionalID("writer"))
	for i, commits := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		w.must(writer.BeginTransaction())
		w.sendBy(writer, 0, fmt.Sprintf(`{"id": "%d"}`, i))
		w.must(writer.EndTransaction(t.Context(), commits))
	}
	w.must(writer.BeginTransaction())
	w.sendBy(writer, 0, `{"id": "open"}`)
	w.send(0, `{"id": "behind"}`)
	w.Run()
	w.Expect("SELECT id FROM t", "0")
	w.must(writer.EndTransaction(t.Context(), kgo.TryCommit))
	w.Run()
	w.Expect("SELECT id FROM t ORDER BY 1", "0", "behind", "open")
}

func (w *world) forget(partition int32, before int64) {
	var offsets kadm.Offsets
	offsets.AddOffset("t", partition, before, -1)
	_, err := kadm.NewClient(w.client).DeleteRecords(w.t.Context(), offsets)
	w.must(err)
}

func TestRetentionLosesNoStoredRowAndHidesNoGap(t *testing.T) {
	w := newWorld(t)
	w.define("", "key: id, fields: {id: text, n: text, note: text}")
	w.send(0, `{"id": "a", "n": "1", "note": "x"}`, `{"id": "b", "n": "2", "more": "m"}`)
	w.Run()
	w.forget(0, 1)
	w.define("", "key: id, fields: {id: text, n: integer, more: text}")
	w.run(usual, pipeline.Failed, "removing the field note would drop its values in 1 stored row")
	w.define("", "key: id, fields: {id: text, n: integer, remark: {type: text, from: note, renamed_from: note}, more: text}")
	w.run(usual, pipeline.Full, "")
	w.Expect("SELECT id, n + 1, remark, more FROM t ORDER BY 1", "a,2,x,", "b,3,,m")

	w.send(0, `{"id": "lost"}`, `{"id": "c"}`)
	w.forget(0, 3)
	w.run(usual, pipeline.Failed, "offsets 2 to 2 of partition 0 of the topic t were deleted before they were read")
	w.run(pipeline.RunOptions{Names: []string{"t"}, Full: true}, pipeline.Full, "were deleted")
	w.Expect("SELECT id FROM t ORDER BY 1", "a", "b", "c")

	admin := kadm.NewClient(w.client)
	_, err := admin.DeleteTopic(t.Context(), "t")
	w.must(err)
	w.run(usual, pipeline.Failed, "no topic t")
	_, err = admin.CreateTopic(t.Context(), 1, 1, nil, "t")
	w.must(err)
	w.sendBy(w.producer(), 0, `{"id": "d"}`)
	w.run(usual, pipeline.Full, "")
	w.Expect("SELECT id FROM t ORDER BY 1", "a", "b", "c", "d")
}

func TestFieldsThatAreNotDeclaredOnlyGrow(t *testing.T) {
	w := newWorld(t)
	w.run(usual, pipeline.Full, "") // of an empty topic
	w.send(0, `{"id": "a", "old": 1}`)
	w.Run()
	w.forget(0, 1)
	w.send(0, `{"id": "b", "new": "x"}`)
	w.Run()
	w.Expect("SELECT * FROM t ORDER BY 1", "a,1,", "b,,x")
}

func TestAServerFindsNewPartitions(t *testing.T) {
	w := newWorld(t)
	w.send(0, `{"id": "a"}`)
	w.Run()
	scheduler, err := schedule.New(t.Context(), w.Dir, pipeline.Options{}, nil)
	w.must(err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = scheduler.Run(ctx) })
	defer func() { cancel(); running.Wait(); w.must(scheduler.Close()) }()
	await := func(rows int) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); len(w.Rows("SELECT id FROM t")) != rows; time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the stream never had %d rows", rows)
			}
		}
	}
	for rows := 2; rows < 4; rows++ {
		w.send(1, fmt.Sprintf(`{"id": "%d"}`, rows))
		await(rows)
	}
	_, err = kadm.NewClient(w.client).CreatePartitions(t.Context(), 1, "t")
	w.must(err)
	w.sendBy(w.producer(), 2, `{"id": "c"}`)
	await(4)
}

func TestTLSAndSASL(t *testing.T) {
	borrowed := httptest.NewTLSServer(nil) // for its certificate
	borrowed.Close()
	w := newWorld(t, kfake.TLS(&tls.Config{Certificates: borrowed.TLS.Certificates}), kfake.EnableSASL(),
		kfake.Superuser("SCRAM-SHA-512", "tarn", "open-sesame"), kfake.Superuser("PLAIN", "plain", "open-sesame"))
	w.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: borrowed.Certificate().Raw})))
	w.define(", user: tarn, password: open-sesame, sasl: scram-sha-512", "key: id")
	w.run(usual, pipeline.Failed, "certificate")
	w.define(", user: tarn, password: wrong-guess, sasl: scram-sha-512, ca: ca.pem", "key: id")
	w.run(usual, pipeline.Failed, "signing in")
	w.define(", user: tarn, password: open-sesame, sasl: scram-sha-512, ca: ca.pem", "key: id")
	w.run(usual, pipeline.Full, "")
	w.define(", user: plain, password: open-sesame, ca: ca.pem", "key: id")
	w.run(usual, pipeline.Skipped, "")
}

func TestDebeziumsJSON(t *testing.T) {
	w := newWorld(t)
	w.define(", envelope: debezium", "key: id")
	const row = `{"type": "struct", "field": "%s", "fields": [{"field": "id", "type": "int32"}, {"field": "body", "type": "string"},
{"field": "price", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2", "connect.decimal.precision": "10"}},
{"field": "day", "type": "int32", "name": "io.debezium.time.Date"}, {"field": "at", "type": "int64", "name": "io.debezium.time.MicroTimestamp"}]}`
	event := func(op, before, after string) string {
		return fmt.Sprintf(`{"schema": {"type": "struct", "fields": [`+row+`,`+row+`]}, "payload": {"op": %q, "before": %s, "after": %s}}`, "before", "after", op, before, after)
	}
	w.send(0, event("r", "null", `{"id": 1, "body": "long", "price": "/tQ=", "day": 20454, "at": 1767225600000001}`),
		event("c", "null", `{"id": 2}`), event("c", "null", `{"id": 3}`), event("m", "null", "null"),
		event("u", "null", `{"id": 1, "body": "__debezium_unavailable_value", "price": "BNI=", "day": 20454, "at": 1767225600000001}`))
	w.Run()
	w.Expect("SELECT * FROM t WHERE id = 1", "1,long,12.34,2026-01-01,2026-01-01T00:00:00.000001Z")
	w.send(0, event("d", `{"id": 2}`, "null"), `{"schema": {"type": "struct"}, "payload": {"id": 3}}|`, event("t", "null", "null"),
		event("u", "null", `{"id": 1, "body": "__debezium_unavailable_value", "price": "/tQ="}`))
	w.TryRun(usual)
	w.Expect("SELECT * FROM t", "1,long,-3,,")
	if reasons := w.rejects(); !strings.Contains(reasons, "a truncation has no order") {
		t.Errorf("rejected for %q", reasons)
	}
}

func TestAvroFromARegistry(t *testing.T) {
	w, registry := newWorld(t), srfake.New()
	defer registry.Close()
	encode := func(subject, schema string, value any) string {
		id, _, err := registry.RegisterSchema(subject, sr.Schema{Schema: schema})
		w.must(err)
		encoded, err := avro.MustParse(schema).AppendEncode(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), value)
		w.must(err)
		return string(encoded)
	}
	type object = map[string]any
	const envelope = `{"type": "record", "name": "Envelope", "namespace": "shop", "fields": [{"name": "op", "type": "string"},
{"name": "before", "default": null, "type": ["null", {"type": "record", "name": "Value", "fields": [{"name": "id", "type": "long"},
{"name": "price", "default": null, "type": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}]},
{"name": "day", "default": 0, "type": {"type": "int", "connect.name": "io.debezium.time.Date"}},
{"name": "at", "default": 0, "type": {"type": "long", "logicalType": "timestamp-millis"}}%s]}]}, {"name": "after", "type": ["null", "Value"]}]}`
	created := func(more string, row object) string {
		return encode("t-value", fmt.Sprintf(envelope, more), object{"op": "c", "after": row})
	}
	w.define(fmt.Sprintf(", format: avro, envelope: debezium, registry: %q", registry.URL()), "key: id")
	w.send(0, created("", object{"id": 1, "price": big.NewRat(-1999, 100), "day": 1, "at": time.UnixMilli(1500)}), created("", object{"id": 2}))
	w.Run()
	w.send(0, created(`, {"name": "note", "type": "string", "default": ""}`, object{"id": 3, "note": "new"}),
		encode("t-key", `{"type": "record", "name": "Key", "fields": [{"name": "id", "type": "long"}]}`, object{"id": 2})+"|", "\x00\x00\x00\x00\x63x", `{"id": 4}`)
	w.TryRun(usual)
	w.Expect("SELECT id, price * 2, day, at, note FROM t ORDER BY 1", "1,-39.98,1970-01-02,1970-01-01T00:00:01.5Z,", "3,,1970-01-01,1970-01-01T00:00:00Z,new")
	if reasons := w.rejects(); !strings.Contains(reasons, "no schema of its id") || !strings.Contains(reasons, "does not start with a schema's id") {
		t.Errorf("rejected for %q", reasons)
	}
	w.send(0, created("", object{"id": 5}))
	registry.Close()
	w.run(usual, pipeline.Failed, "check registry:")
}
