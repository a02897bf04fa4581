package activate_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

// messages reads the topic t from its start.
func messages(t *testing.T, cluster *kfake.Cluster, options ...kgo.Opt) (all []*kgo.Record) {
	client := must(kgo.NewClient(append(options, kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics("t"))...))
	defer client.Close()
	total := 0
	for _, end := range must(kadm.NewClient(client).ListEndOffsets(t.Context(), "t"))["t"] {
		total += int(end.Offset)
	}
	for len(all) < total {
		fetches := client.PollFetches(t.Context())
		must(0, fetches.Err())
		all = append(all, fetches.Records()...)
	}
	return all
}

func TestAKafkaTopic(t *testing.T) {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "me", "open-sesame")))
	defer cluster.Close()
	t.Setenv("TEST_BROKER", cluster.ListenAddrs()[0])
	define := func(topic string) string {
		return mailing(`key: email, fields: [EmailAddress AS email, "CASE WHEN FirstName = 'Big' THEN REPEAT('x', 1000000) ELSE FirstName END AS name"], ` +
			`to: {kafka: ["${TEST_BROKER}"], topic: ` + topic + `, user: me, password: "${TEST_SECRET}", tls: false}`)
	}
	p := pipelinetest.New(t, define("missing"))
	p.Upsert("people", "id,name,email", "1,Ana,a@x.example", "2,Big,b@x.example", "3,Cy,c@x.example")
	t.Setenv("TEST_SECRET", "wrong-password")
	expectFailure(t, p, "out", "signing in")
	t.Setenv("TEST_SECRET", "open-sesame")
	expectFailure(t, p, "out", "no topic missing")
	p.Write("tarn.yaml", define("t"))
	p.Run()
	expectRefused(t, p, "out", "insert,b@x.example,")
	p.Upsert("consents", "id,status", "1,OptOut")
	p.Run()

	var got []string
	id := regexp.MustCompile(`,"_event":"[-0-9a-f]{36}"`)
	for _, message := range messages(t, cluster, kgo.SASL(plain.Auth{User: "me", Pass: "open-sesame"}.AsMechanism())) {
		got = append(got, strings.TrimSpace(string(message.Key)+" "+id.ReplaceAllString(string(message.Value), "")))
	}
	want := []string{
		`a@x.example {"email":"a@x.example","name":"Ana","Delta_Type":"A"}`, `c@x.example {"email":"c@x.example","name":"Cy","Delta_Type":"A"}`,
		`a@x.example {"email":"a@x.example","name":"Ana","Delta_Type":"D"}`, `a@x.example`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
