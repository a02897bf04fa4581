package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/tarndata/tarn/internal/secret"
)

// writerSchema is one from the registry, or why no record of its id can be read.
type writerSchema struct {
	*avro.Schema
	notes notes
	fault error
}

// decodeAvro finds the schema's id before the datum, or else in a header.
func (d *decoder) decodeAvro(ctx context.Context, content, header []byte) (message, error) {
	var framing sr.ConfluentHeader
	id, guid, datum, err := framing.DecodeIDOrGUID(content)
	if header != nil {
		id, guid, _, err = framing.DecodeIDOrGUID(header)
		datum = content
	}
	if err != nil {
		return message{}, unreadable("it does not start with a schema's id, as a registry's serializer writes it")
	}
	name := guid + strconv.Itoa(id)
	if d.schemas[name] == nil {
		if d.schemas[name], err = d.fetch(ctx, id, guid); err != nil {
			return message{}, fmt.Errorf("ask the schema registry: %w; check registry: and its password", err)
		}
	}
	writer := d.schemas[name]
	if writer.fault != nil {
		return message{}, unreadable(writer.fault.Error())
	}
	var value any
	if rest, err := writer.Decode(datum, &value); err != nil || len(rest) > 0 {
		return message{}, unreadable("it does not follow its schema")
	}
	return message{gjson.Parse(string(appendJSON(nil, value, note{within: writer.notes}))), writer.notes}, nil
}

func (d *decoder) fetch(ctx context.Context, id int, guid string) (*writerSchema, error) {
	if d.registry == nil {
		address, err := secret.Expand(d.settings.Registry)
		if err == nil {
			d.registry, err = sr.NewClient(sr.URLs(strings.TrimSuffix(address, "/")))
		}
		if err != nil {
			return nil, err
		}
	}
	var found sr.SubjectSchema
	var err error
	if guid != "" {
		found, err = d.registry.SchemaByGUID(ctx, guid)
	} else {
		found.Schema, err = d.registry.SchemaByID(ctx, id)
	}
	const noSuchSchema = 40403
	if refusal, refused := errors.AsType[*sr.ResponseError](err); refused && refusal.StatusCode == http.StatusNotFound && refusal.ErrorCode == noSuchSchema {
		return &writerSchema{fault: errors.New("the registry has no schema of its id")}, nil
	} else if err != nil {
		return nil, err
	}
	return d.parse(ctx, &avro.SchemaCache{}, found.Schema, 0)
}

// parse reads the schemas that one refers to first.
func (d *decoder) parse(ctx context.Context, known *avro.SchemaCache, declared sr.Schema, depth int) (*writerSchema, error) {
	const deepest = 32
	if declared.Type != sr.TypeAvro || depth > deepest {
		return &writerSchema{fault: fmt.Errorf("its schema is %s, or refers to itself", declared.Type)}, nil
	}
	for _, reference := range declared.References {
		referred, err := d.registry.SchemaByVersion(ctx, reference.Subject, reference.Version)
		if err == nil {
			_, err = d.parse(ctx, known, referred.Schema, depth+1)
		}
		if err != nil {
			return nil, err
		}
	}
	parsed, err := known.Parse(declared.Schema)
	if err != nil {
		return &writerSchema{fault: fmt.Errorf("its schema is not valid: %w", err)}, nil
	}
	return &writerSchema{Schema: parsed, notes: avroNote(parsed.Root(), map[string]note{}).within}, nil
}

// appendJSON writes a decoded value, with a record's fields in their declared order.
func appendJSON(out []byte, value any, n note) []byte {
	switch value := value.(type) {
	case map[string]any:
		out = append(out, '{')
		names := slices.SortedFunc(maps.Keys(value), func(a, b string) int {
			if order := n.within[a].order - n.within[b].order; order != 0 {
				return order
			}
			return strings.Compare(a, b)
		})
		for i, name := range names {
			out = appendJSON(append(gjson.AppendJSONString(append(out, ","[:min(i, 1)]...), name), ':'), value[name], n.within[name])
		}
		return append(out, '}')
	case []any:
		out = append(out, '[')
		for i, item := range value {
			out = appendJSON(append(out, ","[:min(i, 1)]...), item, n)
		}
		return append(out, ']')
	case string:
		return gjson.AppendJSONString(out, value)
	case time.Time:
		if n.name == "date" {
			return gjson.AppendJSONString(out, value.Format(time.DateOnly))
		}
		return gjson.AppendJSONString(out, value.Format(time.RFC3339Nano))
	case time.Duration:
		return gjson.AppendJSONString(out, time.Time{}.Add(value).Format(timeOfDay))
	case *big.Rat:
		digits, _ := value.FloatPrec()
		return append(out, value.FloatString(digits)...)
	case [16]byte:
		return gjson.AppendJSONString(out, uuid.UUID(value).String())
	case float32:
		return appendFloat(out, float64(value), 32)
	case float64:
		return appendFloat(out, value, 64)
	}
	text, _ := json.Marshal(value) // null, a boolean, a whole number or bytes
	return append(out, text...)
}

func appendFloat(out []byte, value float64, bits int) []byte {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return gjson.AppendJSONString(out, strings.Replace(strings.TrimPrefix(fmt.Sprint(value), "+"), "Inf", "Infinity", 1))
	}
	return strconv.AppendFloat(out, value, 'g', -1, bits)
}
