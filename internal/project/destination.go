package project

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// JSON is the format of a webhook that takes plain records.
const JSON = "json"

// Destination is a folder, a webhook, a PostgreSQL table or a Kafka topic. Its addresses, headers and secrets may
// hold ${NAME}: see package secret.
type Destination struct {
	Source
	Files    string `yaml:"files"`
	Webhook  string `yaml:"webhook"`
	Postgres string `yaml:"postgres"`
	Kafka    Names  `yaml:"kafka"`

	Format string `yaml:"format,of=csv|jsonl|parquet|json"`
	// Escape keeps a spreadsheet from running the text of a CSV file. It is true when not given.
	Escape  bool    `yaml:"escape"`
	Secret  string  `yaml:"secret"`
	Headers []*Pair `yaml:"headers"`
	Table   string  `yaml:"table"`
	Topic   string  `yaml:"topic"`
	KafkaAccess
}

// destinationKinds has each kind's key, and the other keys that go with it.
var destinationKinds = []struct {
	key      string
	settings []string
}{
	{"files", []string{"format", "escape"}},
	{"webhook", []string{"format", "secret", "headers"}},
	{"postgres", []string{"table"}},
	{"kafka", []string{"topic", "tls", "ca", "sasl", "user", "password"}},
}

func (t *Destination) check(d *decoder) {
	var kinds, suitable []string
	for _, kind := range destinationKinds {
		if kinds = append(kinds, kind.key); t.Has(kind.key) {
			suitable = append(suitable, kind.settings...)
		}
	}
	d.exactlyOne(t.Source, kinds...)
	for _, kind := range destinationKinds {
		for _, key := range kind.settings {
			if t.Has(key) && len(suitable) > 0 && !slices.Contains(suitable, key) {
				d.faultf(t.Place(key), "%s: goes with %s:, and does not apply here; remove it", key, kind.key)
				suitable = append(suitable, key)
			}
		}
	}
	t.Escape = t.Escape || !t.Has("escape")
	switch {
	case t.Has("files") && t.Format == JSON:
		d.faultf(t.Place("format"), "format: json is for a webhook; files are csv, jsonl or parquet")
	case t.Has("webhook"):
		t.checkWebhook(d)
	case t.Has("postgres"):
		t.checkPostgres(d)
	case t.Has("kafka"):
		t.checkKafka(d)
	}
}

func (t *Destination) checkWebhook(d *decoder) {
	if t.Has("format") && t.Format != JSON {
		d.faultf(t.Place("format"), "format: %s is for files; a webhook takes format: json, or none for Data 360's payload", t.Format)
	}
	d.checkSecret(t.Source, "secret", t.Secret)
	if d.checkReferences(t.Source, "webhook", t.Webhook) && t.Webhook != "" && !strings.Contains(t.Webhook, "${") {
		// The address is not repeated, as it may hold a token.
		if address, err := url.Parse(t.Webhook); err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
			d.faultf(t.Place("webhook"), "webhook: must be an address that starts with https:// or http://")
		}
	}
	for _, header := range t.Headers {
		place, value := Source{At: header.At, keys: map[string]Position{header.Name: header.At}}, header.Value.Value
		switch {
		case !headerName.MatchString(header.Name):
			d.faultf(header.At, "%q is not a header's name; use letters, digits and hyphens", header.Name)
		case slices.Contains(ownHeaders, strings.ToLower(header.Name)):
			d.faultf(header.At, "Tarn sets the header %s itself; remove it", header.Name)
		case !IsHeaderValue(value):
			d.faultf(header.At, "%s: has a line break or a control character, which a header cannot hold; remove it", header.Name)
		case credentialHeader.MatchString(header.Name):
			d.checkSecret(place, header.Name, value)
		default:
			d.checkReferences(place, header.Name, value)
		}
	}
}

var (
	headerName       = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")
	credentialHeader = regexp.MustCompile(`(?i)authorization|cookie|token|secret|key$`)
	// ownHeaders frame, route or sign a request.
	ownHeaders = []string{"host", "content-length", "content-encoding", "transfer-encoding", "connection", "upgrade", "te", "trailer", "expect", "x-signature"}
)

// IsHeaderValue reports whether a request can carry the text as one header's value.
func IsHeaderValue(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f })
}

func (t *Destination) checkPostgres(d *decoder) {
	if !t.Has("table") {
		d.missing(t.At, "postgres: needs table:, as in public.audience")
	}
	if !d.checkReferences(t.Source, "postgres", t.Postgres) {
		return
	}
	if address, err := url.Parse(t.Postgres); err == nil {
		if _, has := address.User.Password(); has || address.Query().Has("password") {
			d.checkSecret(t.Source, "postgres", t.Postgres)
		}
	}
}

func (t *Destination) checkKafka(d *decoder) {
	if !t.Has("topic") {
		d.missing(t.At, "kafka: needs topic:")
	}
	d.checkReferences(t.Source, "kafka", t.Brokers())
	d.checkReferences(t.Source, "user", t.User)
	d.checkSecret(t.Source, "password", t.Password)
	t.checkAccess(d, t.Source)
}

// Brokers is kafka: with commas between.
func (t *Destination) Brokers() string { return strings.Join(t.Kafka.Values(), ",") }

// Secrets lists the settings whose values must stay out of messages.
func (t *Destination) Secrets() []string {
	settings := []string{t.Webhook, t.Secret, t.Postgres, t.User, t.Password}
	for _, header := range t.Headers {
		settings = append(settings, header.Value.Value)
	}
	return settings
}

// refuseKinds reports a kind of destination that its owner cannot have.
func (t *Destination) refuseKinds(d *decoder, message string, kinds ...string) {
	for _, kind := range kinds {
		if t.Has(kind) {
			d.faultf(t.Place(kind), "%s", message)
		}
	}
}
