package project

import (
	"strings"
	"time"
)

// IcebergSource follows another writer's table. Its addresses and secrets may hold ${NAME}: see package secret.
type IcebergSource struct {
	Source
	// Catalog is a REST catalog's URL, glue, or a SQL catalog's sqlite:/// or postgres:// URL.
	Catalog     string `yaml:"catalog"`
	CatalogName string `yaml:"catalog_name"`
	Table       string `yaml:"table"`
	Metadata    string `yaml:"metadata"`
	Warehouse   string `yaml:"warehouse"`
	Token       string `yaml:"token"`
	Credential  string `yaml:"credential"` // OAuth's CLIENT_ID:SECRET
	Scope       string `yaml:"scope"`
	// Poll is how often a server asks the catalog.
	Poll time.Duration `yaml:"poll"`
	// Dir is the project's folder, where relative paths start.
	Dir string
}

func (s *IcebergSource) check(d *decoder) {
	s.Dir = d.project.Dir
	d.exactlyOne(s.Source, "catalog", "metadata")
	d.atMostOne(s.Source, "token", "credential")
	switch {
	case s.Has("metadata"):
		d.atMostOne(s.Source, "metadata", "table")
	case !s.Has("table") && s.Has("catalog"):
		d.missing(s.At, "table: is missing; name it with its namespace, as in shop.orders")
	case s.Has("table") && !strings.Contains(s.Table, "."):
		d.faultf(s.Place("table"), "table: needs its namespace, as in shop.%s", s.Table)
	}
}

// The forms of a topic's records.
const (
	Avro     = "avro"
	Debezium = "debezium"
)

// KafkaSource follows a topic. Its addresses and secrets may hold ${NAME}.
type KafkaSource struct {
	Source
	Brokers  Names  `yaml:"brokers,required"`
	Topic    string `yaml:"topic,required"`
	Format   string `yaml:"format,of=json|avro"`
	Registry string `yaml:"registry"`
	Envelope string `yaml:"envelope,of=none|debezium"`
	KafkaAccess
}

// KafkaAccess says how brokers are trusted and signed in to.
type KafkaAccess struct {
	// TLS is on unless set where there is a user or a CA, so that no password travels in the clear by default.
	TLS      bool   `yaml:"tls"`
	CA       string `yaml:"ca"`
	SASL     string `yaml:"sasl,of=plain|scram-sha-256|scram-sha-512"`
	User     string `yaml:"user"`
	Password string `yaml:"password"`
	// Dir is the project's folder, where the path of CA starts.
	Dir string
}

func (s *KafkaSource) check(d *decoder) {
	if s.Format == Avro && !s.Has("registry") {
		d.missing(s.Place("format"), "format: avro needs registry:, the URL of the schema registry")
	}
	s.checkAccess(d, s.Source)
}

func (a *KafkaAccess) checkAccess(d *decoder, s Source) {
	a.Dir = d.project.Dir
	if !s.Has("tls") {
		a.TLS = s.Has("user") || s.Has("ca")
	}
	if s.Has("user") != s.Has("password") || s.Has("sasl") && !s.Has("user") {
		d.missing(s.At, "signing in needs both user: and password:")
	}
}
