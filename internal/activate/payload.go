package activate

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// eventField has a plain record's id.
const eventField = "_event"

// event is one row's change.
type event struct {
	// at is where the sender stands once it is accepted. It is zero for one that is not from the feed.
	at       position
	version  int64
	id, kind string
	created  time.Time
	// row has the fields that are sent, of which key is the start.
	row, key schema.Row
	// current and previous are JSON objects, as Data 360's payload has them.
	current, previous *string
}

// request is some events that a receiver takes or refuses together.
type request struct {
	name     string
	object   *schema.Table
	fields   []string
	events   []event
	snapshot *snapshotPart
}

// record is an event as one flat JSON object.
func (r *request) record(e event) json.RawMessage {
	return render.AppendObject(nil, append(slices.Clone(r.fields), DeltaType, eventField), append(slices.Clone(e.row), deltaTypes[e.kind], e.id))
}

// plainBody is that of a request under format: json.
type plainBody struct {
	Name     string            `json:"name"`
	Records  []json.RawMessage `json:"records"`
	Snapshot *snapshotPart     `json:"snapshot,omitempty"`
}

func (r *request) plain() plainBody {
	body := plainBody{Name: r.name, Records: []json.RawMessage{}, Snapshot: r.snapshot}
	for _, e := range r.events {
		body.Records = append(body.Records, r.record(e))
	}
	return body
}

func (r *request) payload() payload {
	var types schema.Row
	for _, name := range r.fields {
		field, _ := r.object.Field(name)
		types = append(types, field.Type.String())
	}
	now, described := timestamp(time.Now()), payloadSchema{SchemaID: r.name, Schema: string(render.AppendObject(nil, r.fields, types))}
	body := payload{CreationDateTime: now, Count: len(r.events), Schemas: []payloadSchema{described}, Events: []payloadEvent{}, Snapshot: r.snapshot}
	source := developerName(r.object.Name)
	for _, e := range r.events {
		body.Events = append(body.Events, payloadEvent{
			ActionDeveloperName: r.name, EventType: "CDCEvent", EventPrompt: strings.ToUpper(e.kind), EventUUID: e.id, SourceObjectDeveloperName: source,
			EventCreationDateTime: timestamp(e.created), EventPublishDateTime: now, Offset: strconv.FormatInt(e.version, 10),
			PayloadCurrentValue: e.current, PayloadPrevValue: e.previous,
		})
	}
	return body
}

// payload is the body of a request, in the shape of Data 360's data actions.
type payload struct {
	CreationDateTime string          `json:"creationDateTime"`
	Count            int             `json:"count"`
	Schemas          []payloadSchema `json:"schemas"`
	Events           []payloadEvent  `json:"events"`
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

// payloadEvent's values are JSON objects inside strings.
type payloadEvent struct {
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
}

func (e *event) size() (bytes int) {
	for _, value := range []*string{e.current, e.previous} {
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
