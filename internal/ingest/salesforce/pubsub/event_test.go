package pubsub

import (
	"slices"
	"testing"
)

const contactSchema = `{"type": "record", "name": "ContactChangeEvent", "namespace": "com.sforce.eventbus", "fields": [
	{"name": "ChangeEventHeader", "type": {"type": "record", "name": "ChangeEventHeader", "fields": [
		{"name": "changeType", "type": "string"}, {"name": "changedFields", "type": {"type": "array", "items": "string"}}]}},
	{"name": "Name", "type": ["null", "string"], "default": null},
	{"name": "Email", "type": ["null", "string"], "default": null},
	{"name": "MailingAddress", "default": null, "type": ["null", {"type": "record", "name": "Address", "fields": [
		{"name": "Street", "type": ["null", "string"]}, {"name": "City", "type": ["null", "string"]}]}]},
	{"name": "LastModifiedDate", "type": ["null", "long"], "default": null},
	{"name": "OtherAddress", "type": ["null", "com.sforce.eventbus.Address"], "default": null}]}`

func TestBitmaps(t *testing.T) {
	schema, err := ParseSchema("1", contactSchema)
	if err != nil {
		t.Fatal(err)
	}
	decode := func(bitmaps ...string) (*Change, error) {
		payload, err := schema.avro.Encode(map[string]any{headerField: map[string]any{"changeType": Update, "changedFields": bitmaps}})
		if err != nil {
			t.Fatal(err)
		}
		return schema.Decode(payload)
	}
	for _, c := range []struct{ bitmaps, changed, unknown []string }{
		{[]string{"0x14", "3-0x02"}, []string{"Email", "LastModifiedDate", "MailingCity"}, []string{"MailingAddress"}},
		{[]string{"5-0x01"}, []string{"OtherStreet"}, []string{"OtherAddress"}},
		{[]string{"0x08", "3-0x01"}, []string{"MailingAddress", "MailingStreet"}, []string{"MailingAddress"}},
		{[]string{"0x08"}, []string{"MailingAddress"}, []string{"MailingStreet", "MailingCity"}},
	} {
		change, err := decode(c.bitmaps...)
		if err != nil {
			t.Fatal(err)
		}
		if slices.Sort(change.Changed); !slices.Equal(change.Changed, c.changed) || !slices.Equal(change.Unknown, c.unknown) {
			t.Errorf("%q gave %+v", c.bitmaps, change)
		}
	}
	for _, bitmap := range []string{"0x40", "3-0x04", "2-0x01", "9-0x01", "-1-0x01", "Email", ""} {
		if change, err := decode(bitmap); err == nil {
			t.Errorf("%q gave %+v", bitmap, change)
		}
	}
}
