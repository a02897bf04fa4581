// Package connect is a Spark Connect client that has Spark write a query's result to storage. It never receives rows.
//
// Apache's Go client cannot give a reader a schema with field ids, interrupt a job or release a session, and it keeps
// its messages private. So the five calls that Tarn makes are encoded here, which also costs no time at start-up.
package connect

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const (
	service = "/spark.connect.SparkConnectService/"
	// patience bounds the calls that run no job.
	patience = 2 * time.Minute
	// partingPatience bounds those that follow a failure or a cancellation.
	partingPatience = 15 * time.Second
	// mostReattaches is how often in a row a broken stream is opened again, over about a minute.
	mostReattaches = 10
)

// Client is one session on a server. It runs one query at a time.
type Client struct {
	address Address
	conn    *grpc.ClientConn
	session string
	// stop ends the calls that keep the session alive.
	stop context.CancelFunc
}

// JobError is Spark's account of a failure: its message, and then those of its causes.
type JobError struct {
	Messages []string
}

func (e *JobError) Error() string { return strings.Join(e.Messages, "\n") }

// Dial starts a session with the given SQL settings.
func Dial(ctx context.Context, address Address, settings map[string]string) (*Client, error) {
	transport := insecure.NewCredentials()
	if address.tls {
		transport = credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12})
	}
	conn, err := grpc.NewClient("passthrough:///"+address.Host, grpc.WithTransportCredentials(transport),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 6 * time.Minute}), // a server allows a ping every five
		grpc.WithDefaultCallOptions(grpc.ForceCodec(passThrough{}), grpc.MaxCallRecvMsgSize(128<<20)))
	if err != nil {
		return nil, err
	}
	c := &Client{address: address, conn: conn, session: uuid.NewString()}
	set := message{}.with(1, message{}.pairs(1, settings)) // ConfigRequest.Operation.set
	if _, err := c.call(ctx, patience, "Config", c.request().with(3, set)); err != nil {
		return nil, errors.Join(c.explain(ctx, err), conn.Close())
	}
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	go c.keepAlive(ctx)
	return c, nil
}

// keepAlive asks, four times within it, for the time after which the server ends a session that has made no call. A running job is no call.
func (c *Client) keepAlive(ctx context.Context) {
	get := message{}.with(2, message{}.text(1, "spark.connect.session.manager.defaultSessionTimeout")) // ConfigRequest.Operation.get
	for wait := time.Duration(0); sleep(ctx, wait); {
		response, _ := c.call(ctx, patience, "Config", c.request().with(3, get)) // a query meets any lasting failure
		limit, _ := time.ParseDuration(message(response.textOf(2)).textOf(2))
		if wait = time.Minute; limit > 0 {
			wait = min(wait, limit/4)
		}
	}
}

// sleep is false if the context ended first.
func sleep(ctx context.Context, span time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(span):
		return true
	}
}

// Version is the server's release, such as 4.1.2.
func (c *Client) Version(ctx context.Context) (string, error) {
	response, err := c.call(ctx, patience, "AnalyzePlan", c.request().with(10, nil)) // spark_version
	if err != nil {
		return "", c.explain(ctx, err)
	}
	return message(response.textOf(8)).textOf(1), nil
}

// Close releases the session, which ends any job that it still has. A server that is gone has done so already.
func (c *Client) Close(ctx context.Context) error {
	c.stop()
	_, _ = c.call(context.WithoutCancel(ctx), partingPatience, "ReleaseSession", c.request())
	return c.conn.Close()
}

// Write runs a query and writes its rows to a new folder. When the context ends, the query's jobs are cancelled.
func (c *Client) Write(ctx context.Context, query Query, folder string) error {
	e := &execution{Client: c, id: uuid.NewString()}
	reattachable := message{}.with(1, message{}.number(1, 1)) // RequestOption.reattach_options
	err := e.receive(ctx, "ExecutePlan", c.request().with(3, query.writeTo(folder)).with(5, reattachable).text(6, e.id))
	for !e.complete && (errors.Is(err, io.EOF) || e.survives(ctx, err)) { // the server ends a stream every two minutes
		request := c.request().text(3, e.id)
		if e.lastResponse != "" {
			request = request.text(5, e.lastResponse)
		}
		err = e.receive(ctx, "ReattachExecute", request)
	}
	if e.complete {
		_, _ = c.call(ctx, partingPatience, "ReleaseExecute", c.request().text(3, e.id).with(5, nil)) // release_all; so does Close
		return nil
	}
	if ctx.Err() != nil {
		const all = 1
		_, _ = c.call(context.WithoutCancel(ctx), partingPatience, "Interrupt", c.request().number(4, all)) // Close tries again
	}
	return c.explain(ctx, err)
}

// execution is one query, which outlives the streams that report on it.
type execution struct {
	*Client
	id, lastResponse string
	complete         bool
	breaks           int // since the last response
}

func (e *execution) receive(ctx context.Context, method string, request message) error {
	stream, err := e.conn.NewStream(e.authorized(ctx), &grpc.StreamDesc{ServerStreams: true}, service+method)
	if err == nil { // RecvMsg tells why a send failed
		_ = stream.SendMsg(request)
		_ = stream.CloseSend()
	}
	for err == nil {
		var response message
		if err = stream.RecvMsg(&response); err == nil {
			e.lastResponse, e.complete, e.breaks = response.textOf(13), e.complete || len(response.parts(14)) > 0, 0 // response_id, result_complete
		}
	}
	return err
}

// survives waits after a broken connection, unless there have been too many.
func (e *execution) survives(ctx context.Context, err error) bool {
	e.breaks++
	return status.Code(err) == codes.Unavailable && e.breaks <= mostReattaches && sleep(ctx, time.Duration(e.breaks)*time.Second)
}

// request has the fields that every request starts with.
func (c *Client) request() message {
	return message{}.text(1, c.session).with(2, message{}.text(1, c.address.user))
}

func (c *Client) authorized(ctx context.Context) context.Context {
	return metadata.NewOutgoingContext(ctx, metadata.New(c.address.headers))
}

func (c *Client) call(ctx context.Context, limit time.Duration, method string, request message) (response message, err error) {
	ctx, cancel := context.WithTimeout(c.authorized(ctx), limit)
	defer cancel()
	err = c.conn.Invoke(ctx, service+method, request, &response)
	return response, err
}

func (c *Client) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failure := status.Convert(err)
	switch failure.Code() {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Unimplemented:
		return fmt.Errorf("cannot reach Spark at %s: %s; check that its Spark Connect server runs there, or correct `spark:` under `lake:`",
			c.address.Host, failure.Message())
	case codes.Unauthenticated, codes.PermissionDenied:
		return fmt.Errorf("the Spark server at %s refused the credentials; give them in `spark:`, as in sc://%[1]s/;token=${NAME}", c.address.Host)
	}
	if messages := c.causes(ctx, failure); len(messages) > 0 {
		return &JobError{messages}
	}
	return &JobError{[]string{failure.Message()}}
}

// causes fetches what a status leaves out: the failure of a task is only the cause of the job's.
func (c *Client) causes(ctx context.Context, failure *status.Status) (messages []string) {
	for _, detail := range failure.Proto().GetDetails() {
		for _, entry := range message(detail.GetValue()).parts(3) { // google.rpc.ErrorInfo.metadata
			if entry.textOf(1) != "errorId" {
				continue
			}
			details, _ := c.call(ctx, partingPatience, "FetchErrorDetails", c.request().text(3, entry.textOf(2))) // the status will do
			for _, cause := range details.parts(2) {
				messages = append(messages, cause.textOf(2))
			}
		}
	}
	return messages
}
