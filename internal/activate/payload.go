package activate

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/schema"
)

// payload is the body of a request, in the shape of Data 360's data actions.
type payload struct {
	CreationDateTime string          `json:"creationDateTime"`
	Count            int             `json:"count"`
	Schemas          []payloadSchema `json:"schemas"`
	Events           []event         `json:"events"`
	Snapshot         *snapshotPart   `json:"snapshot,omitempty"`
}

// snapshotPart marks the requests that together list a whole audience.
type snapshotPart struct {
	ID   string `json:"id"`
	Last bool   `json:"last"`
}

type payloadSchema struct {
	SchemaID string `json:"schemaId"`
	Schema   string `json:"schema"` // JSON: each field's type, by name
}

// event is one row's change. Its values are JSON objects inside strings.
type event struct {
	ActionDeveloperName       string
	EventType                 string
	EventPrompt               string
	EventUUID                 string `json:"EventUuid"`
	SourceObjectDeveloperName string
	EventCreationDateTime     string
	EventPublishDateTime      string
	Offset                    string
	PayloadCurrentValue       *string
	PayloadPrevValue          *string

	// at is where the sender stands once this event is accepted.
	at position
}

func (e *event) size() (bytes int) {
	for _, value := range []*string{e.PayloadCurrentValue, e.PayloadPrevValue} {
		if value != nil {
			bytes += len(*value)
		}
	}
	return bytes
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// eventID is a UUID made from what identifies the event, so that it is the same on every try.
func eventID(parts ...schema.Value) string {
	id := sha256.Sum256([]byte(schema.FormatKey(parts...)))
	id[6], id[8] = id[6]&0x0f|0x80, id[8]&0x3f|0x80 // version 8, and the standard variant
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
}

// developerName is an object's name as Data 360 spells it.
func developerName(name schema.Name) string {
	for _, object := range model.Standard() {
		if name == model.Name(object.Name) {
			return "ssot__" + name.Object + "__dlm"
		}
	}
	if suffix, spelled := map[schema.Layer]string{schema.Lake: "__dll", schema.Model: "__dlm", schema.Insight: "__cio"}[name.Layer]; spelled {
		return name.Object + suffix
	}
	return name.String()
}

// asciiJSON gives compact JSON in ASCII, on which every verifier of the signature agrees.
func asciiJSON(body any) []byte {
	encoded, _ := json.Marshal(body) // plain data always encodes
	ascii := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if r < utf8.RuneSelf {
			ascii = append(ascii, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return ascii
}
