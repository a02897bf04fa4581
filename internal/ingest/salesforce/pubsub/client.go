// Package pubsub is a client of Salesforce's Pub/Sub API, for change events.
package pubsub

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tarndata/tarn/internal/ingest/salesforce/rest"
)

const (
	// MostCredit is how many events may be asked for and not yet received.
	MostCredit  = 100
	callTimeout = time.Minute
	// An idle subscription hears something within 270 seconds.
	longestSilence = 330 * time.Second
)

// The kinds of failure that a subscriber tells apart.
var (
	ErrSession     = errors.New("the session was refused")
	ErrReplayID    = errors.New("the replay id has expired")
	ErrDenied      = errors.New("the subscription was refused")
	ErrAllocation  = errors.New("the org's allocation of events or subscribers is used up")
	ErrUnavailable = errors.New("the Pub/Sub API is out of reach")
)

// Client calls the API as one session.
type Client struct {
	connection *grpc.ClientConn
	session    rest.Session
	schemas    map[string]*Schema
}

// Dial prepares a connection to host:port, with TLS. Only a loopback address written as http://host:port goes without.
func Dial(address string, session rest.Session) (*Client, error) {
	address, plain := strings.CutPrefix(strings.TrimPrefix(address, "https://"), "http://")
	host, _, err := net.SplitHostPort(address)
	if err != nil || strings.Contains(address, "/") || (plain && !rest.IsLoopback(host)) {
		return nil, errors.New("pubsub: must be a host and a port, as in api.pubsub.salesforce.com:7443")
	}
	security := credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12})
	if plain {
		security = insecure.NewCredentials()
	}
	// A response holds up to 100 events of up to 1 MB.
	connection, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(security),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(Codec{}), grpc.MaxCallRecvMsgSize(128<<20)))
	return &Client{connection: connection, session: session, schemas: map[string]*Schema{}}, err
}

// Close ends the connection and its subscriptions.
func (c *Client) Close() { _ = c.connection.Close() }

func (c *Client) signed(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "accesstoken", c.session.Token, "instanceurl", c.session.Instance, "tenantid", c.session.Org)
}

func (c *Client) call(ctx context.Context, method, name string, reply message) error {
	limited, cancel := context.WithTimeout(c.signed(ctx), callTimeout)
	defer cancel()
	var trailer metadata.MD
	if err := c.connection.Invoke(limited, "/"+Service+"/"+method, &Name{name}, reply, grpc.Trailer(&trailer)); err != nil {
		return classify(err, trailer)
	}
	return nil
}

func classify(err error, trailer metadata.MD) error {
	failure, detail := status.Convert(err), strings.Join(trailer.Get("error-code"), " ")
	kind := ErrUnavailable
	switch code := failure.Code(); {
	case strings.Contains(detail, "replayid"):
		kind = ErrReplayID
	case code == codes.Unauthenticated, strings.HasSuffix(detail, "service.auth.error"):
		kind = ErrSession
	case code == codes.ResourceExhausted, strings.HasSuffix(detail, "limit.exceeded"):
		kind = ErrAllocation
	case code == codes.PermissionDenied, code == codes.NotFound:
		kind = ErrDenied
	}
	return fmt.Errorf("%w (%s)", kind, strings.TrimSpace(failure.Message()+" "+detail))
}

// Topic gives the present schema of a topic that the user may subscribe to.
func (c *Client) Topic(ctx context.Context, topic string) (*Schema, error) {
	var info TopicInfo
	if err := c.call(ctx, "GetTopic", topic, &info); err != nil {
		return nil, err
	}
	if !info.CanSubscribe {
		return nil, ErrDenied
	}
	return c.Schema(ctx, info.SchemaID)
}

// Schema fetches a schema once.
func (c *Client) Schema(ctx context.Context, id string) (*Schema, error) {
	if known := c.schemas[id]; known != nil {
		return known, nil
	}
	var info SchemaInfo
	if err := c.call(ctx, "GetSchema", id, &info); err != nil {
		return nil, err
	}
	schema, err := ParseSchema(id, info.JSON)
	if err == nil {
		c.schemas[id] = schema
	}
	return schema, err
}

// Subscription delivers a topic's events no faster than they are taken.
type Subscription struct {
	stream grpc.ClientStream
	topic  string
	taken  int // events delivered whose credit is not yet renewed
	cancel context.CancelFunc
}

// Subscribe starts after a replay id, or with none at the topic's end. The subscription lasts until ctx ends.
func (c *Client) Subscribe(ctx context.Context, topic string, replayID []byte) (*Subscription, error) {
	s := &Subscription{topic: topic}
	ctx, s.cancel = context.WithCancel(c.signed(ctx))
	var err error
	if s.stream, err = c.connection.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/"+Service+"/Subscribe"); err != nil {
		s.cancel()
		return nil, classify(err, nil)
	}
	first := &FetchRequest{Topic: topic, ReplayID: replayID, Requested: MostCredit}
	if replayID != nil {
		first.Preset = AfterReplayID
	}
	_ = s.stream.SendMsg(first) // a broken stream gives its cause to Next
	return s, nil
}

// Next waits for events, or for a sign of life. Calling it says that the last ones have been dealt with.
func (s *Subscription) Next() (*FetchResponse, error) {
	if s.taken > 0 {
		_ = s.stream.SendMsg(&FetchRequest{Topic: s.topic, Requested: s.taken}) // as above
	}
	silence := time.AfterFunc(longestSilence, s.cancel)
	defer silence.Stop()
	response := &FetchResponse{}
	if err := s.stream.RecvMsg(response); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w (it ended the subscription)", ErrUnavailable)
	} else if err != nil {
		return nil, classify(err, s.stream.Trailer())
	}
	s.taken = len(response.Events)
	return response, nil
}
