package project

import (
	"net/url"
	"strings"
)

// Activation publishes a segment's members.
type Activation struct {
	Definition
	Scheduled
	Segment      Text          `yaml:"segment,required"`
	ContactPoint *ContactPoint `yaml:"contact_point"`
	Fields       Names         `yaml:"fields"`
	To           Destination   `yaml:"to,required"`
	Publish      string        `yaml:"publish,of=incremental|full"`
}

// ContactPoint says which address of a member is used, and for what purpose it needs consent.
type ContactPoint struct {
	Source
	Object  Text `yaml:"object,required,short"`
	Consent Text `yaml:"consent"`
}

// Destination is a folder or a webhook. Webhook and Secret may hold ${NAME}: see package secret.
type Destination struct {
	Source
	Files   string `yaml:"files"`
	Format  string `yaml:"format,of=csv|jsonl|parquet"`
	Webhook string `yaml:"webhook"`
	Secret  string `yaml:"secret"`
	// Escape keeps a spreadsheet from running the text of a CSV file. It is true when not given.
	Escape bool `yaml:"escape"`
}

// Action sends an object's changes to a webhook.
type Action struct {
	Definition
	Scheduled
	Object   Text        `yaml:"object,required"`
	Events   []string    `yaml:"events,in=insert|update|delete"` // all three when not given
	Where    Text        `yaml:"where"`
	Fields   Names       `yaml:"fields"`
	To       Destination `yaml:"to,required"`
	Backfill bool        `yaml:"backfill"`
}

func (a *Activation) check(d *decoder) {
	a.checkSchedule(d, a.Source)
	d.distinctNames(a.Fields)
}

func (a *Action) check(d *decoder) {
	a.checkSchedule(d, a.Source)
	d.distinctNames(a.Fields)
	if len(a.Events) == 0 {
		a.Events = []string{"insert", "update", "delete"}
	}
	if a.To.Has("files") {
		d.faultf(a.To.Place("files"), "an action sends to a webhook; to write files, use an activation")
	}
}

func (t *Destination) check(d *decoder) {
	d.exactlyOne(t.Source, "files", "webhook")
	if t.Has("format") && t.Has("webhook") {
		d.faultf(t.Place("format"), "format: applies to files; a webhook always gets JSON")
	}
	if t.Has("escape") && t.Has("webhook") {
		d.faultf(t.Place("escape"), "escape: applies to CSV files; a webhook always gets exact values")
	}
	t.Escape = t.Escape || !t.Has("escape")
	if t.Has("secret") && t.Has("files") {
		d.faultf(t.Place("secret"), "secret: signs a webhook's requests and does not apply to files; remove it")
	}
	d.checkSecret(t.Source, "secret", t.Secret)
	if d.checkReferences(t.Source, "webhook", t.Webhook) && t.Webhook != "" && !strings.Contains(t.Webhook, "${") {
		// The address is not repeated, as it may hold a token.
		if address, err := url.Parse(t.Webhook); err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
			d.faultf(t.Place("webhook"), "webhook: must be an address that starts with https:// or http://")
		}
	}
}
