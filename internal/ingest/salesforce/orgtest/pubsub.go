package orgtest

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"net/http/httptest"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tarndata/tarn/internal/ingest/salesforce/pubsub"
)

// bus holds the events of every topic.
type bus struct {
	events    []event
	schemas   map[string]*eventSchema
	newest    uint64 // replay ids have gaps
	expired   uint64 // replay ids below it are refused
	published chan struct{}
	quiet     bool
	// A subscription ends when the generation moves on.
	generation             int
	subscribers, delivered int
}

type event struct {
	object   *Object
	replayID uint64
	pubsub.ProducerEvent
}

func (o *Org) append(object *Object, schemaID string, payload []byte) {
	o.newest += 3
	o.events = append(o.events, event{object, o.newest, pubsub.ProducerEvent{ID: o.newID("evt"), SchemaID: schemaID, Payload: payload}})
	o.wake()
}

func (o *Org) wake() {
	close(o.published)
	o.published = make(chan struct{})
}

// ExpireEvents drops the events so far, as 72 hours do.
func (o *Org) ExpireEvents() {
	defer o.locked()()
	o.newest++
	o.events, o.expired = nil, o.newest
}

// Disconnect ends the open subscriptions.
func (o *Org) Disconnect() {
	defer o.locked()()
	o.generation++
	o.wake()
}

// Subscribers counts the open subscriptions.
func (o *Org) Subscribers() int {
	defer o.locked()()
	return o.subscribers
}

// Delivered counts the events sent so far.
func (o *Org) Delivered() int {
	defer o.locked()()
	return o.delivered
}

// PubSubOverTLS serves the API on another port, with a self-signed certificate, and gives its host:port.
func (o *Org) PubSubOverTLS() string {
	borrowed := httptest.NewTLSServer(nil) // for its certificate
	borrowed.Close()
	security := credentials.NewTLS(&tls.Config{Certificates: borrowed.TLS.Certificates})
	return strings.Replace(o.servePubSub(grpc.Creds(security)), "127.0.0.1", "localhost", 1) // Node wants a name for TLS
}

func (o *Org) servePubSub(options ...grpc.ServerOption) string {
	unary := func(method string, answer func(ctx context.Context, name string) (any, error)) grpc.MethodDesc {
		return grpc.MethodDesc{MethodName: method, Handler: func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC's signature
			var name pubsub.Name
			if err := decode(&name); err != nil {
				return nil, err
			}
			if fault := o.admit(method + " " + name.Value); fault != nil {
				return nil, failure(ctx, codes.Code(fault.status), fault.Code)
			}
			defer o.locked()()
			if err := o.authenticate(ctx); err != nil {
				return nil, err
			}
			return answer(ctx, name.Value)
		}}
	}
	server, listener := grpc.NewServer(append(options, grpc.ForceServerCodec(pubsub.Codec{}))...), o.listen()
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: pubsub.Service,
		Methods:     []grpc.MethodDesc{unary("GetTopic", o.getTopic), unary("GetSchema", o.getSchema)},
		Streams:     []grpc.StreamDesc{{StreamName: "Subscribe", Handler: o.subscribe, ClientStreams: true, ServerStreams: true}},
	}, nil)
	go func() { _ = server.Serve(listener) }()
	o.t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func failure(ctx context.Context, code codes.Code, detail string) error {
	_ = grpc.SetTrailer(ctx, metadata.Pairs("error-code", "sfdc.platform.eventbus.grpc."+detail))
	return status.Error(code, "The request was refused. rpcId: 1")
}

func (o *Org) authenticate(ctx context.Context) error {
	header := func(name string) string { return strings.Join(metadata.ValueFromIncomingContext(ctx, name), "") }
	if tenant := header("tenantid"); !o.sessions[header("accesstoken")] || header("instanceurl") != o.URL || (tenant != o.OrgID && tenant != o.OrgID[:15]) {
		return failure(ctx, codes.Unauthenticated, "service.auth.error")
	}
	return nil
}

func (o *Org) objectOfTopic(ctx context.Context, topic string) (*Object, error) {
	name, isChange := strings.CutPrefix(topic, "/data/")
	if object := o.objectOfEvent(name); isChange && object != nil && !object.NotSelected {
		return object, nil
	}
	return nil, failure(ctx, codes.PermissionDenied, "topic.meta.permission")
}

func (o *Org) getTopic(ctx context.Context, topic string) (any, error) {
	object, err := o.objectOfTopic(ctx, topic)
	if err != nil {
		return nil, err
	}
	return &pubsub.TopicInfo{Name: topic, CanSubscribe: !o.NoViewAll, SchemaID: o.eventSchema(object)}, nil
}

func (o *Org) getSchema(ctx context.Context, id string) (any, error) {
	if o.schemas[id] == nil {
		return nil, failure(ctx, codes.InvalidArgument, "schema.validation.failed")
	}
	return &pubsub.SchemaInfo{ID: id, JSON: o.schemas[id].text}, nil
}

type subscription struct {
	object             *Object
	after              uint64
	credit, generation int
}

func (o *Org) subscribe(_ any, stream grpc.ServerStream) error {
	ctx := stream.Context()
	var first pubsub.FetchRequest
	if err := stream.RecvMsg(&first); err != nil {
		return err
	}
	if fault := o.admit(fmt.Sprintf("Subscribe %s %s", first.Topic, []string{"LATEST", "EARLIEST", "CUSTOM"}[first.Preset])); fault != nil {
		return failure(ctx, codes.Code(fault.status), fault.Code)
	}
	s, err := o.open(ctx, &first)
	if err != nil {
		return err
	}
	defer func() {
		defer o.locked()()
		o.subscribers--
	}()
	go func() {
		for request := new(pubsub.FetchRequest); stream.RecvMsg(request) == nil; request = new(pubsub.FetchRequest) {
			o.mu.Lock()
			s.credit = min(s.credit+request.Requested, pubsub.MostCredit)
			o.wake()
			o.mu.Unlock()
		}
	}()
	for sent := time.Now(); ; {
		response, published, keepAlive, err := o.deliverable(ctx, s)
		if err != nil {
			return err
		}
		if len(response.Events) > 0 || (response.Pending > 0 && time.Since(sent) >= keepAlive) {
			if sent, err = time.Now(), stream.SendMsg(response); err != nil {
				return err
			}
			continue
		}
		select {
		case <-ctx.Done():
			return nil
		case <-published:
		case <-time.After(keepAlive):
		}
	}
}

func (o *Org) open(ctx context.Context, first *pubsub.FetchRequest) (s *subscription, err error) {
	defer o.locked()()
	if err := o.authenticate(ctx); err != nil {
		return nil, err
	}
	s = &subscription{after: o.newest, credit: min(first.Requested, pubsub.MostCredit), generation: o.generation}
	if s.object, err = o.objectOfTopic(ctx, first.Topic); err != nil {
		return nil, err
	}
	switch {
	case o.NoViewAll:
		return nil, failure(ctx, codes.PermissionDenied, "subscription.topic.cannot.subscribe")
	case first.Requested <= 0:
		return nil, failure(ctx, codes.InvalidArgument, "subscription.fetch.requested.events.invalid")
	case first.Preset == pubsub.Earliest:
		s.after = 0
	case first.Preset == pubsub.AfterReplayID:
		if len(first.ReplayID) == 8 {
			s.after = binary.BigEndian.Uint64(first.ReplayID)
		}
		if len(first.ReplayID) != 8 || s.after < o.expired || s.after > o.newest {
			return nil, failure(ctx, codes.InvalidArgument, "subscription.fetch.replayid.corrupted")
		}
	}
	o.subscribers++
	return s, nil
}

// deliverable takes the events that the subscription has credit for.
func (o *Org) deliverable(ctx context.Context, s *subscription) (*pubsub.FetchResponse, <-chan struct{}, time.Duration, error) {
	defer o.locked()()
	err := o.authenticate(ctx)
	switch {
	case err != nil:
	case s.generation != o.generation:
		err = failure(ctx, codes.Unavailable, "service.unavailable")
	case o.OutOfEvents:
		err = failure(ctx, codes.ResourceExhausted, "subscription.limit.exceeded")
	}
	if err != nil {
		return nil, nil, 0, err
	}
	response := &pubsub.FetchResponse{}
	for _, e := range o.events {
		if e.object == s.object && e.replayID > s.after && s.credit > 0 {
			s.after, s.credit, o.delivered = e.replayID, s.credit-1, o.delivered+1
			response.Events = append(response.Events, pubsub.ConsumerEvent{Event: e.ProducerEvent, ReplayID: binary.BigEndian.AppendUint64(nil, e.replayID)})
		}
	}
	if len(response.Events) == 0 && s.credit > 0 {
		s.after = o.newest
	}
	response.LatestReplayID, response.Pending = binary.BigEndian.AppendUint64(nil, s.after), s.credit
	return response, o.published, o.KeepAlive, nil
}
