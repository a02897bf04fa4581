package activate

import (
	"crypto/sha256"
	"fmt"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// What every kind of delivery remembers of its definition.
const (
	// destinationKey says where an activation last published in full. Another destination needs everyone again.
	destinationKey = "destination"
	keyKey         = "sent.key"
	segmentKey     = "sent.segment"
	placeKey       = "sent.to"
)

// unknownContent stands for the destination while nothing is known of what it holds.
const unknownContent = "unknown"

// outlet is what a definition says is sent, and where to.
type outlet struct {
	name   string
	object schema.Name
	fields []string // the object's key first
	to     project.Destination
	// full follows every change with all the rows.
	full bool
	// segment is an activation's, and keyField its key:, if it has one.
	segment, keyField string
}

func (s *outlet) Object() schema.Name { return s.object }

// destination tells destinations apart by what the definition says, so the environment's values play no part.
// Under publish: full the fields count too, so that a withdrawn one leaves the destination.
func (s *outlet) destination() string {
	if s.full {
		return fingerprint(s.to, s.fields, s.keyField)
	}
	return fingerprint(s.to, nil, s.keyField)
}

func fingerprint(to project.Destination, fields []string, key string) string {
	text := fmt.Appendf(nil, "%q %q %q %q", to.Files, to.Format, to.Webhook, fields)
	if key+to.Table+to.Topic != "" { // the others keep the fingerprints that lakes have stored
		text = fmt.Appendf(text, " %q %q %q %q %q", key, to.Postgres, to.Table, to.Brokers(), to.Topic)
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// address is a fingerprint of the place alone.
func (s *outlet) address() string {
	to := s.to
	to.Format = ""
	return fingerprint(to, nil, "")
}

// noted adds to the values of a Save what isRekeyed and isAnother go by.
func (s *outlet) noted(values map[string]string) map[string]string {
	if s.segment != "" {
		values[keyKey], values[segmentKey], values[placeKey] = s.keyField, s.segment, s.address()
	}
	return values
}

// isRekeyed reports whether the destination last knew people by another key.
func (s *outlet) isRekeyed(o *outbox) bool { return o.Values[keyKey] != s.keyField }

// isAnother reports whether the saved position is that of another segment's delivery to another place, which only had
// this name. Its members are no concern of this destination's, so it does not hear that they left.
func (s *outlet) isAnother(o *outbox) bool {
	return o.Values[segmentKey] != "" && o.Values[segmentKey] != s.segment && o.Values[placeKey] != s.address()
}

// requireKey guards against an activation's object that has not been rebuilt since its key: was edited.
func (s *outlet) requireKey(stored *schema.Table) error {
	if isKeyed := len(stored.Key) == 1; s.segment != "" && (isKeyed != (s.keyField != "") || !schema.SameField(stored.Key[0], s.fields[0])) {
		return fmt.Errorf("%s does not have its new key yet; run its definition first", stored.Name)
	}
	return nil
}
