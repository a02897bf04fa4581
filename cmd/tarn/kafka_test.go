package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A record that applied twice would get another time, and so make an update.
func TestEachKafkaRecordAppliesOnceDespiteKills(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(4, "clicks"))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("clicks"))
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	p, random, sent := install(t, "tarn"), rand.New(rand.NewPCG(3, 19)), 0
	send := func() {
		var records []*kgo.Record
		for range 500 {
			records, sent = append(records, kgo.KeyStringRecord(fmt.Sprint(sent), fmt.Sprintf(`{"id": %d}`, sent))), sent+1
		}
		if err := producer.ProduceSync(t.Context(), append(records, kgo.StringRecord("bad"))...).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	p.env = []string{"KAFKA_BROKERS=" + strings.Join(cluster.ListenAddrs(), ",")}
	send()
	if added := p.must("add", "kafka", "clicks", "--key", "id"); !strings.Contains(added, "number") {
		t.Errorf("tarn add said %s", added)
	}
	p.save("tarn.yaml", `streams: {clicks: {kafka: {brokers: ["${KAFKA_BROKERS}"], topic: clicks}, key: id, fields: {id: integer, at: {type: datetime, formula: NOW()}}}}`)
	lifetime := timed(func() { p.try("run") })
	for kill := range *kills / 3 {
		if send(); kill%2 == 0 {
			killWithin(t, p.command("run"), random, lifetime)
			continue
		}
		server := p.command("serve", "--listen", "127.0.0.1:0")
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
		for end := time.Now().Add(time.Duration((1 + 2*random.Float64()) * float64(lifetime))); time.Now().Before(end); time.Sleep(lifetime / 8) {
			send()
		}
		_, _ = server.Process.Kill(), server.Wait()
	}
	p.try("run")
	feed, rejects := p.must("changes", "clicks", "--format", "csv"), p.must("rejects", "clicks", "--format", "csv")
	if inserts, bad := strings.Count(feed, ",insert,"), strings.Count(rejects, "not valid JSON"); inserts != sent || strings.Contains(feed, "update") || bad != sent/500 {
		t.Errorf("of %d records, %d were inserted and %d rejected, with %d updates", sent, inserts, bad, strings.Count(feed, "update_postimage"))
	}
}
