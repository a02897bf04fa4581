// Package salesforce reads an object of a Salesforce CRM org: in bulk, by polling, and from its change events.
//
// A query gives rows as they are now, and an event gives a change as it was. So an event that a query may have
// overtaken is never applied: its row is fetched again. That keeps a row from going back in time.
package salesforce

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/ingest/salesforce/rest"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/secret"
)

const (
	defaultVersion = "62.0"
	defaultReserve = 10 // percent
	defaultOverlap = 5 * time.Minute
	day            = 24 * time.Hour
)

type source struct {
	settings *project.SalesforceSource
	client   *rest.Client
	object   *object
}

// New makes the source of a stream. It is also a connector.Mapper.
func New(settings *project.SalesforceSource) connector.Source {
	return &source{settings: settings}
}

func (s *source) Subject() string {
	subject := "salesforce " + strings.ToLower(s.settings.Object)
	if filter := s.filter(); filter != "" {
		subject += " where " + filter
	}
	return subject
}

func (s *source) filter() string { return strings.TrimSpace(s.settings.Where.Value) }

func (s *source) Secrets() []string {
	return []string{s.settings.URL, s.settings.ClientID, s.settings.ClientSecret, s.settings.Username, s.settings.PrivateKey, s.settings.PubSub}
}

func (s *source) Close() {
	if s.client != nil {
		s.client.Close()
	}
}

// connect keeps the client, and with it the session, from one poll to the next.
func (s *source) connect() (err error) {
	if s.client != nil {
		s.client.RecheckLimit()
		return nil
	}
	c := rest.Credentials{
		URL: s.settings.URL, ClientID: s.settings.ClientID, ClientSecret: s.settings.ClientSecret,
		Username: s.settings.Username, PrivateKey: s.settings.PrivateKey, Audience: s.settings.Audience,
	}
	for _, setting := range []*string{&c.URL, &c.ClientID, &c.ClientSecret, &c.Username, &c.PrivateKey, &c.Audience} {
		if *setting, err = secret.Expand(*setting); err != nil {
			return err
		}
	}
	reserve := defaultReserve
	if s.settings.APIReserve != nil {
		reserve = *s.settings.APIReserve
	}
	s.client, err = rest.New(c, cmp.Or(s.settings.APIVersion, defaultVersion), reserve)
	return err
}

// position is how far the object has been read. Its times are by the org's clock.
type position struct {
	Polled    time.Time `json:"polled"`    // when the last poll or load began
	Deletions time.Time `json:"deletions"` // how far the log of deletions is read
	Swept     time.Time `json:"swept"`
	Refreshed time.Time `json:"refreshed"`
	// Queried is when the last query ended. Rows may already show the events before it.
	Queried time.Time `json:"queried"`
	// Replay is set only once a poll has begun after its subscription did, so nothing lies between the two.
	Replay []byte `json:"replay,omitempty"`
}

func parsePosition(text connector.Position) (p position, err error) {
	if json.Unmarshal([]byte(text), &p) != nil || p.Polled.IsZero() {
		return p, fmt.Errorf("the stored position is unreadable: %w", connector.ErrReload)
	}
	return p, nil
}

func (p position) encode() connector.Position {
	text, _ := json.Marshal(p) // plain data always encodes
	return connector.Position(text)
}
