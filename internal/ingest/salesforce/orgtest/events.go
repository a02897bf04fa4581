package orgtest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/avro"
)

// change is what an event tells.
type change struct {
	kind    string
	ids     []string
	row     Values
	changed []string
}

// Quietly makes changes that raise no event.
func (o *Org) Quietly(changes func()) {
	quiet := func(on bool) {
		defer o.locked()()
		o.quiet = on
	}
	quiet(true)
	defer quiet(false)
	changes()
}

// Raise publishes an event that has only a header, such as GAP_UPDATE or GAP_OVERFLOW.
func (o *Org) Raise(object, kind string, ids ...string) {
	defer o.locked()()
	o.publish(o.objects[strings.ToLower(object)], change{kind: kind, ids: ids})
}

// RaiseGarbled publishes an event that its schema does not fit.
func (o *Org) RaiseGarbled(name string) {
	defer o.locked()()
	object := o.objects[strings.ToLower(name)]
	o.append(object, o.eventSchema(object), []byte{0xff})
}

// eventFields lists the fields of an object's events, after the header.
func (o *Org) eventFields(object *Object) []Field {
	return slices.DeleteFunc(slices.Clone(object.Fields), func(f Field) bool {
		return f.Name == "Id" || f.PartOf != "" || f.Derived || f.Formula || f.Type == "base64" || slices.Contains(o.HiddenInEvents, f.Name)
	})
}

// eventSchema registers the present schema of an object's events, and gives its id.
func (o *Org) eventSchema(object *Object) string {
	type node = map[string]any
	texts := node{"type": "array", "items": "string"}
	kinds := strings.Fields("CREATE UPDATE DELETE UNDELETE GAP_CREATE GAP_UPDATE GAP_DELETE GAP_UNDELETE GAP_OVERFLOW SNAPSHOT")
	fields := []node{{"name": "ChangeEventHeader", "type": node{"type": "record", "name": "ChangeEventHeader", "fields": []node{
		{"name": "entityName", "type": "string"}, {"name": "recordIds", "type": texts},
		{"name": "changeType", "type": node{"type": "enum", "name": "ChangeType", "symbols": kinds}},
		{"name": "changeOrigin", "type": "string"}, {"name": "transactionKey", "type": "string"}, {"name": "sequenceNumber", "type": "int"},
		{"name": "commitTimestamp", "type": "long"}, {"name": "commitNumber", "type": "long"}, {"name": "commitUser", "type": "string"},
		{"name": "nulledFields", "type": texts}, {"name": "diffFields", "type": texts}, {"name": "changedFields", "type": texts},
	}}}}
	optional := func(name string, types ...any) node {
		return node{"name": name, "type": append([]any{"null"}, types...), "default": nil}
	}
	defined := map[string]bool{}
	for _, f := range o.eventFields(object) {
		var parts []node
		for _, part := range object.partsOf(f.Name) {
			parts = append(parts, optional(part.Part, part.avroType()))
		}
		name := map[string]string{"address": "Address", "location": "Location", "string": "Switchable_PersonName"}[f.Type]
		var record any = node{"type": "record", "name": name, "fields": parts}
		if defined[name] {
			record = name
		}
		switch {
		case parts == nil:
			fields = append(fields, optional(f.Name, f.avroType()))
			continue
		case f.Type == "string":
			fields = append(fields, optional(f.Name, "string", record))
		default:
			fields = append(fields, optional(f.Name, record))
		}
		defined[name] = true
	}
	text, _ := json.Marshal(node{"type": "record", "name": object.eventName(), "namespace": "com.sforce.eventbus", "fields": fields})
	sum := sha256.Sum256(text)
	id := base64.RawURLEncoding.EncodeToString(sum[:16])
	if o.schemas[id] == nil {
		o.schemas[id] = &eventSchema{string(text), avro.MustParse(string(text))}
	}
	return id
}

type eventSchema struct {
	text   string
	parsed *avro.Schema
}

func (f Field) avroType() string {
	switch {
	case f.Type == "boolean", f.Type == "int":
		return f.Type
	case f.isDecimal():
		return "double"
	case f.Type == "date", f.Type == "datetime", f.Type == "time":
		return "long"
	}
	return "string"
}

func (f Field) avroValue(text string) any {
	if text == "" {
		return nil
	}
	number, _ := strconv.ParseFloat(text, 64)
	switch f.avroType() {
	case "boolean":
		return text == "true"
	case "int":
		return int32(number)
	case "double":
		return number
	case "long":
		stamp := map[string]string{"date": text + "T00:00:00Z", "time": "1970-01-01T" + text, "datetime": text}[f.Type]
		t, _ := time.Parse(time.RFC3339, stamp)
		return t.UnixMilli()
	}
	return text
}

// bitmaps marks fields by their position: 0x14 at the top, and 3-0x02 within a compound field.
type bitmaps map[int]*big.Int

const topLevel = -1

func (b bitmaps) mark(parent, position int) {
	if b[parent] == nil {
		b[parent] = new(big.Int)
	}
	b[parent].SetBit(b[parent], position, 1)
}

func (b bitmaps) list() []string {
	list := []string{}
	for parent, bits := range b {
		if parent == topLevel {
			list = append(list, fmt.Sprintf("0x%X", bits.Bytes()))
		} else {
			list = append(list, fmt.Sprintf("%d-0x%X", parent, bits.Bytes()))
		}
	}
	slices.Sort(list)
	return list
}

func (o *Org) publish(object *Object, c change) {
	if o.quiet || object.NoEvents || object.NotSelected || object.InDevelopment {
		return
	}
	changed, nulled, diffs := bitmaps{}, bitmaps{}, bitmaps{}
	valueOf := func(f Field, parent, position int) any {
		const shortestDiff = 1000
		text := c.row[f.Name]
		if c.kind != "UPDATE" {
			return f.avroValue(text)
		}
		if !slices.Contains(c.changed, f.Name) {
			return nil
		}
		if changed.mark(parent, position); text == "" {
			nulled.mark(parent, position)
		} else if len(text) >= shortestDiff {
			diffs.mark(parent, position)
			return fmt.Sprintf("--- \n+++ %x\n@@ -1,0 +1,1 @@\n+%.20s", sha256.Sum256([]byte(text)), text)
		}
		return f.avroValue(text)
	}
	record := map[string]any{}
	for i, f := range o.eventFields(object) {
		parts, values := object.partsOf(f.Name), map[string]any{}
		for position, part := range parts {
			if value := valueOf(part, i+1, position); value != nil {
				values[part.Part] = value
			}
		}
		if len(parts) == 0 {
			record[f.Name] = valueOf(f, topLevel, i+1)
		} else if len(values) > 0 {
			record[f.Name] = values
		}
	}
	record["ChangeEventHeader"] = map[string]any{
		"entityName": object.Name, "recordIds": c.ids, "changeType": c.kind, "changeOrigin": "", "transactionKey": o.newID("txn"), "sequenceNumber": 1,
		"commitTimestamp": o.now().UnixMilli(), "commitNumber": o.serial, "commitUser": userID,
		"changedFields": changed.list(), "nulledFields": nulled.list(), "diffFields": diffs.list(),
	}
	id := o.eventSchema(object)
	payload, err := o.schemas[id].parsed.Encode(record)
	if err != nil {
		o.t.Errorf("orgtest: %v", err)
	}
	o.append(object, id, payload)
}
