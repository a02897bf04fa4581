// Package orgtest is a stand-in for a Salesforce org, written from Salesforce's documents. It serves OAuth, describe,
// a subset of SOQL, Bulk API 2.0 queries, the log of deletions, limits and the Pub/Sub API on loopback, and can misbehave.
package orgtest

import (
	"crypto/rsa"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// The org's app and user.
const (
	ClientID     = "3MVG9-stand-in-app"
	ClientSecret = "stand-in-secret-8C41F0"
	Username     = "integration@example.com"
	userID       = "005000000000001AAA"
)

// Behaviour is what a test can change in a running org.
type Behaviour struct {
	OrgID     string
	PublicKey *rsa.PublicKey // of the app's certificate, for JWT
	PageSize  int            // the most rows in a page, of either API
	// RequestsUsed grows with each call, and calls are refused from RequestsAllowed on.
	RequestsUsed, RequestsAllowed int

	RetryAfter   string // sent with each refusal
	JobChecks    int    // how often a job is InProgress
	FailJobs     bool   // jobs end as Failed
	OutOfJobs    bool   // the daily jobs are used up
	Trickle      bool   // bulk results come a byte at a time, unzipped
	BreakResults int    // how many pages of results break off
	ShortResults int    // how many pages lack their last row
	JavaNumbers  bool   // integers are written 47.0, and large decimals 1.0E7

	KeepAlive      time.Duration
	NoViewAll      bool // the user may not subscribe
	OutOfEvents    bool // the daily deliveries are used up
	HiddenInEvents []string
	// Before is called, without the org's lock, with each request as Requests would list it.
	Before func(request string)
}

// Org is a running stand-in. Its methods may be called from any goroutine.
type Org struct {
	URL    string
	PubSub string // http://host:port

	t  testing.TB
	mu sync.Mutex
	Behaviour
	ahead    time.Duration
	objects  map[string]*Object // by name in lower case
	sessions map[string]bool
	cursors  map[string]*result
	jobs     map[string]*job
	faults   []*fault
	requests []string
	serial   int
	bus
}

// Start serves an org that has empty standard objects, until the test ends.
func Start(t testing.TB) *Org {
	t.Helper()
	o := &Org{
		t: t, objects: map[string]*Object{}, sessions: map[string]bool{}, cursors: map[string]*result{}, jobs: map[string]*job{},
		Behaviour: Behaviour{OrgID: "00D000000000001EAA", PageSize: 2000, RequestsAllowed: 100_000, KeepAlive: 270 * time.Second},
		bus:       bus{schemas: map[string]*eventSchema{}, published: make(chan struct{})},
	}
	for _, object := range standardObjects() {
		o.Define(object)
	}
	web := httptest.NewUnstartedServer(o.handler())
	o.URL = "http://" + web.Listener.Addr().String()
	web.Start()
	t.Cleanup(web.Close)
	o.PubSub = "http://" + o.servePubSub()
	return o
}

func (o *Org) listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		o.t.Fatal(err)
	}
	return listener
}

func (o *Org) locked() (unlock func()) {
	o.mu.Lock()
	return o.mu.Unlock
}

// Set changes the org's behaviour.
func (o *Org) Set(change func(*Behaviour)) {
	defer o.locked()()
	change(&o.Behaviour)
}

// Advance moves the org's clock, which otherwise runs with this machine's.
func (o *Org) Advance(by time.Duration) {
	defer o.locked()()
	o.ahead += by
}

// Now is the org's time, to the second as its stamps are.
func (o *Org) Now() time.Time {
	defer o.locked()()
	return o.now()
}

func (o *Org) now() time.Time { return time.Now().Add(o.ahead).UTC().Truncate(time.Second) }

// ExpireSessions ends every token, and the subscriptions that use one.
func (o *Org) ExpireSessions() {
	defer o.locked()()
	clear(o.sessions)
	o.wake()
}

// Requests lists the calls so far that contain the text. Each is a method and an unescaped address, with the query for a
// new job; or the name of a gRPC method.
func (o *Org) Requests(containing string) []string {
	defer o.locked()()
	return slices.DeleteFunc(slices.Clone(o.requests), func(request string) bool { return !strings.Contains(request, containing) })
}

type fault struct {
	containing string
	times      int
	refusal
}

// Fail refuses the next calls that contain the text. For gRPC, the status is a gRPC code, and the code its trailer.
func (o *Org) Fail(containing string, times, status int, code string) {
	defer o.locked()()
	o.faults = append(o.faults, &fault{containing, times, refusal{status, code, "as the test asked"}})
}

func (o *Org) retryAfter() string {
	defer o.locked()()
	return o.RetryAfter
}

// admit records a call, and gives the fault that it meets, if any.
func (o *Org) admit(request string) *refusal {
	o.mu.Lock()
	before := o.Before
	o.mu.Unlock()
	if before != nil {
		before(request)
	}
	defer o.locked()()
	o.requests = append(o.requests, request)
	for _, f := range o.faults {
		if f.times > 0 && strings.Contains(request, f.containing) {
			f.times--
			return &f.refusal
		}
	}
	return nil
}

type refusal struct {
	status  int
	Code    string `json:"errorCode"`
	Message string `json:"message"`
}

func badRequest(code, message string) *refusal { return &refusal{http.StatusBadRequest, code, message} }

func notFound() *refusal {
	return &refusal{http.StatusNotFound, "NOT_FOUND", "The requested resource does not exist"}
}
