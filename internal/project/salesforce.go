package project

import (
	"strconv"
	"strings"
	"time"
	"unicode"
)

// RefreshFormulas lets a stream with formula fields follow change events, and leaves those fields to the refresh.
const RefreshFormulas = "refresh"

// SalesforceSource follows an object of an org. Its addresses and credentials may hold ${NAME}: see package secret.
type SalesforceSource struct {
	Source
	URL          string `yaml:"url,required"`
	ClientID     string `yaml:"client_id,required"`
	ClientSecret string `yaml:"client_secret"`
	Username     string `yaml:"username"`
	PrivateKey   string `yaml:"private_key"`
	Audience     string `yaml:"audience"`
	PubSub       string `yaml:"pubsub"`
	APIVersion   string `yaml:"api_version"`
	APIReserve   *int   `yaml:"api_reserve"` // percent

	Object    string `yaml:"object,required"`
	Where     Text   `yaml:"where"`
	Streaming string `yaml:"streaming,of=auto|off"`

	Formulas      string `yaml:"formulas,of=batch|refresh"`
	RefreshFields Names  `yaml:"refresh_fields"`
	// A period that is zero takes the connector's default.
	RefreshEvery time.Duration `yaml:"refresh_every"`
	SweepEvery   time.Duration `yaml:"sweep_every"`
	Overlap      time.Duration `yaml:"overlap"`
}

func (s *SalesforceSource) check(d *decoder) {
	for _, setting := range [][2]string{{"url", s.URL}, {"client_id", s.ClientID}, {"username", s.Username}, {"audience", s.Audience}, {"pubsub", s.PubSub}} {
		d.checkReferences(s.Source, setting[0], setting[1])
	}
	d.checkSecret(s.Source, "client_secret", s.ClientSecret)
	d.checkSecret(s.Source, "private_key", s.PrivateKey)
	d.exactlyOne(s.Source, "client_secret", "private_key")
	if s.Has("private_key") && !s.Has("username") {
		d.missing(s.Place("private_key"), "private_key: needs username:, the user to sign in as")
	}
	if strings.ContainsFunc(s.Object, func(r rune) bool { return r > unicode.MaxASCII || notWordRune(r) }) {
		d.faultf(s.Place("object"), "object: %q is not an API name; write it as in Contact or Invoice__c", s.Object)
	}
	if major, ok := strings.CutSuffix(s.APIVersion, ".0"); s.Has("api_version") {
		const firstWithBulkQueries = 47
		if number, err := strconv.Atoi(major); !ok || err != nil || number < firstWithBulkQueries {
			d.faultf(s.Place("api_version"), "api_version: %q is not a version from 47.0 on; write it as in 62.0", s.APIVersion)
		}
	}
	if s.APIReserve != nil && *s.APIReserve > 99 {
		d.faultf(s.Place("api_reserve"), "api_reserve: is the percentage of the org's daily requests to leave alone; give 0 to 99")
	}
	for key, period := range map[string]time.Duration{"refresh_every": s.RefreshEvery, "sweep_every": s.SweepEvery, "overlap": s.Overlap} {
		if s.Has(key) && period < time.Second {
			d.faultf(s.Place(key), "%s: must be at least 1s; remove it to take the default", key)
		}
	}
}
