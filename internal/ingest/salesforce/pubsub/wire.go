package pubsub

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// Service is the API's name in gRPC.
const Service = "eventbus.v1.PubSub"

// Where a subscription starts.
const (
	Latest = iota
	Earliest
	AfterReplayID
)

// message gives pointers to its fields, by their published numbers.
type message interface {
	fields() map[protowire.Number]any
}

// Name is a TopicRequest or a SchemaRequest.
type Name struct{ Value string }

// TopicInfo is the reply to GetTopic.
type TopicInfo struct {
	Name         string
	CanSubscribe bool
	SchemaID     string
}

// SchemaInfo is the reply to GetSchema.
type SchemaInfo struct{ JSON, ID string }

// FetchRequest opens a subscription, or adds to its credit.
type FetchRequest struct {
	Topic     string
	Preset    int
	ReplayID  []byte
	Requested int
}

// FetchResponse has no events when it only keeps the subscription alive.
type FetchResponse struct {
	Events         []ConsumerEvent
	LatestReplayID []byte
	Pending        int
}

// ConsumerEvent is an event with its place in the topic.
type ConsumerEvent struct {
	Event    ProducerEvent
	ReplayID []byte
}

// ProducerEvent holds an Avro record.
type ProducerEvent struct {
	ID, SchemaID string
	Payload      []byte
}

func (m *Name) fields() map[protowire.Number]any { return map[protowire.Number]any{1: &m.Value} }

func (m *TopicInfo) fields() map[protowire.Number]any {
	return map[protowire.Number]any{1: &m.Name, 4: &m.CanSubscribe, 5: &m.SchemaID}
}

func (m *SchemaInfo) fields() map[protowire.Number]any {
	return map[protowire.Number]any{1: &m.JSON, 2: &m.ID}
}

func (m *FetchRequest) fields() map[protowire.Number]any {
	return map[protowire.Number]any{1: &m.Topic, 2: &m.Preset, 3: &m.ReplayID, 4: &m.Requested}
}

func (m *FetchResponse) fields() map[protowire.Number]any {
	return map[protowire.Number]any{1: &m.Events, 2: &m.LatestReplayID, 4: &m.Pending}
}

func (m *ConsumerEvent) fields() map[protowire.Number]any {
	return map[protowire.Number]any{1: &m.Event, 2: &m.ReplayID}
}

func (m *ProducerEvent) fields() map[protowire.Number]any {
	return map[protowire.Number]any{1: &m.ID, 2: &m.SchemaID, 3: &m.Payload}
}

// Codec encodes these messages for gRPC. Generated code would register itself at the start of every command.
type Codec struct{}

// Name is the encoding's name in the content type.
func (Codec) Name() string { return "proto" }

// Marshal encodes a pointer to one of this package's messages.
func (Codec) Marshal(value any) ([]byte, error) {
	m, ok := value.(message)
	if !ok {
		return nil, fmt.Errorf("%T is not a Pub/Sub message", value)
	}
	return encode(m), nil
}

// Unmarshal passes over fields that it does not know.
func (Codec) Unmarshal(data []byte, value any) error {
	m, ok := value.(message)
	if !ok {
		return fmt.Errorf("%T is not a Pub/Sub message", value)
	}
	return decode(data, m)
}

func encode(m message) (data []byte) {
	for number, field := range m.fields() {
		sized := func(content []byte) {
			if len(content) > 0 {
				data = protowire.AppendBytes(protowire.AppendTag(data, number, protowire.BytesType), content)
			}
		}
		varint := func(n uint64) {
			data = protowire.AppendVarint(protowire.AppendTag(data, number, protowire.VarintType), n)
		}
		switch f := field.(type) {
		case *string:
			sized([]byte(*f))
		case *[]byte:
			sized(*f)
		case *bool:
			varint(protowire.EncodeBool(*f))
		case *int:
			varint(uint64(*f))
		case message:
			sized(encode(f))
		case *[]ConsumerEvent:
			for i := range *f {
				sized(encode(&(*f)[i]))
			}
		}
	}
	return data
}

func decode(data []byte, m message) error {
	fields := m.fields()
	for len(data) > 0 {
		number, kind, length := protowire.ConsumeField(data)
		if length < 0 {
			return protowire.ParseError(length)
		}
		_, _, tagLength := protowire.ConsumeTag(data)
		var content []byte
		var varint uint64
		switch kind {
		case protowire.BytesType:
			content, _ = protowire.ConsumeBytes(data[tagLength:])
		case protowire.VarintType:
			varint, _ = protowire.ConsumeVarint(data[tagLength:])
		}
		data = data[length:]
		var err error
		switch f := fields[number].(type) {
		case *string:
			*f = string(content)
		case *[]byte:
			*f = append([]byte(nil), content...)
		case *bool:
			*f = varint != 0
		case *int:
			*f = int(int32(varint))
		case message:
			err = decode(content, f)
		case *[]ConsumerEvent:
			*f = append(*f, ConsumerEvent{})
			err = decode(content, &(*f)[len(*f)-1])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
