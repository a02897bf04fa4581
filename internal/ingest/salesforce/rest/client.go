// Package rest is a client of an org's HTTP APIs: OAuth, describe, SOQL, Bulk API 2.0 and the log of deletions.
package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	// Each attempt counts against the org's daily limit. Until the org has answered, a wrong address is the likelier cause.
	firstAttempts = 4
	laterAttempts = 10
	firstPause    = 100 * time.Millisecond
	longestPause  = time.Minute
	longestAsked  = 15 * time.Minute // by Retry-After
	longestStall  = 3 * time.Minute  // a query may take two
)

// Client calls one org, one request at a time.
type Client struct {
	credentials Credentials
	root        string // of the versioned API
	reserve     int
	http        *http.Client

	session       Session
	answered      bool
	used, allowed int64
	orgTime       time.Time // from the last reply, which came at heardAt
	heardAt       time.Time
}

// New makes a client of an API version such as 62.0. It leaves reserve percent of the org's daily requests to others.
func New(credentials Credentials, version string, reserve int) (*Client, error) {
	address, err := checkAddress(credentials.URL)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	credentials.URL = address
	return &Client{credentials: credentials, root: "/services/data/v" + version, reserve: reserve, http: &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 20 * time.Second}).DialContext,
			TLSHandshakeTimeout: 20 * time.Second, IdleConnTimeout: time.Minute, ForceAttemptHTTP2: true,
		},
		// A redirect would carry the secret or the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Close ends the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Now is the time by the org's clock, up to a second behind. It is known after any call.
func (c *Client) Now() time.Time { return c.orgTime.Add(time.Since(c.heardAt)).UTC() }

// IsLoopback reports whether a host name or address stands for this machine.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func checkAddress(text string) (string, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Host == "" || (address.Scheme != "https" && (address.Scheme != "http" || !IsLoopback(address.Hostname()))) {
		return "", errors.New("must start with https://, as in https://NAME.my.salesforce.com")
	}
	return address.Scheme + "://" + address.Host, nil
}

// Error is a refusal by the org.
type Error struct {
	Status  int
	Code    string `json:"errorCode"`
	Message string `json:"message"`

	retryAfter *time.Duration
}

func (e *Error) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the org answered %d %s", e.Status, e.Code))
	if e.Message != "" {
		text += ": " + strings.Join(strings.Fields(e.Message), " ")
	}
	return text
}

// Refused reports whether err is the org's answer with that HTTP status.
func Refused(err error, status int) bool {
	var refusal *Error
	return errors.As(err, &refusal) && refusal.Status == status
}

// Forbidden reports whether err says that the user lacks a permission. A spent limit has the same status.
func Forbidden(err error) bool {
	return Refused(err, http.StatusForbidden) && !errors.Is(err, ErrLimit)
}

// ErrLimit means that no more requests should be made for now.
var ErrLimit = errors.New("the org's daily API requests are running out")

// fleeting marks an error that another attempt may not meet.
type fleeting struct{ error }

func (f fleeting) Unwrap() error { return f.error }

// retry goes on for about four minutes once the org has answered, since a job of hours may be at stake.
func (c *Client) retry(ctx context.Context, attempt func() error) error {
	for n, pause := 1, firstPause; ; n, pause = n+1, min(pause*4, longestPause) {
		err := attempt()
		var again fleeting
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case !errors.As(err, &again):
			return err
		case n == laterAttempts || n == firstAttempts && !c.answered:
			return fmt.Errorf("%w; gave up after %d attempts, so check url: and the org's status, and run again", again.error, n)
		}
		wait := pause
		if refusal, refused := errors.AsType[*Error](err); refused && refusal.retryAfter != nil {
			wait = *refusal.retryAfter
		}
		if wait > longestAsked {
			return fmt.Errorf("%w; it asks for a wait of %s, so run again after that", again.error, wait.Round(time.Second))
		}
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// retryAfter is nil if the org names no time.
func (c *Client) retryAfter(header http.Header) *time.Duration {
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31); err == nil {
		return new(time.Duration(seconds) * time.Second)
	} else if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return new(at.Sub(c.Now()))
	}
	return nil
}

// affords gives ErrLimit unless that many more requests leave the reserve.
func (c *Client) affords(requests int64) error {
	if c.allowed == 0 || (c.allowed-c.used-requests)*100 >= c.allowed*int64(c.reserve) {
		return nil
	}
	needed := ""
	if requests > 0 {
		needed = fmt.Sprintf(", this query needs %d more", requests)
	}
	return fmt.Errorf("%w: %d of %d are used%s, and the last %d%% are left to others; lower api_reserve:, poll less often, or wait for the count to fall",
		ErrLimit, c.used, c.allowed, needed, c.reserve)
}

// Sleep waits that long, or until ctx ends.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}

// call decodes the JSON reply to a request for a path of the instance.
func (c *Client) call(ctx context.Context, method, path string, body, reply any) error {
	return c.stream(ctx, method, path, body, func(_ http.Header, content io.Reader) error {
		text, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(reply); err != nil {
			return fleeting{fmt.Errorf("the org's reply is not the JSON expected: %w", err)}
		}
		return nil
	})
}

// stream hands a successful reply to read, and does so again if the reply broke off. An expired token is renewed once.
func (c *Client) stream(ctx context.Context, method, path string, body any, read func(http.Header, io.Reader) error) error {
	if err := c.affords(0); err != nil {
		return err
	}
	var payload []byte
	if body != nil {
		payload, _ = json.Marshal(body) // maps of text always encode
	}
	for renewed := false; ; renewed = true {
		session, err := c.Session(ctx)
		if err != nil {
			return err
		}
		err = c.retry(ctx, func() error {
			request, err := http.NewRequestWithContext(ctx, method, session.Instance+path, bytes.NewReader(payload))
			if err != nil {
				return err
			}
			request.Header.Set("Authorization", "Bearer "+session.Token)
			request.Header.Set("Content-Type", "application/json")
			return c.send(request, read)
		})
		if renewed || !Refused(err, http.StatusUnauthorized) {
			return err
		}
		c.ForgetSession()
	}
}

func (c *Client) send(request *http.Request, read func(http.Header, io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(request.Context())
	defer cancel(nil)
	stalled := time.AfterFunc(longestStall, func() { cancel(fmt.Errorf("nothing came for %s", longestStall)) })
	response, err := c.http.Do(request.WithContext(ctx))
	if stalled.Stop(); err != nil {
		return fleeting{fmt.Errorf("cannot reach the org at %s://%s: %w", request.URL.Scheme, request.URL.Host, errors.Unwrap(err))}
	}
	defer response.Body.Close()
	c.note(response.Header)
	content := watchedReader{response.Body, stalled}
	if response.StatusCode/100 == 2 {
		c.answered = true
		return read(response.Header, content)
	}
	return refusalOf(response.StatusCode, c.retryAfter(response.Header), content)
}

func (c *Client) note(header http.Header) {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		c.orgTime, c.heardAt = date, time.Now()
	} else if c.heardAt.IsZero() {
		c.orgTime, c.heardAt = time.Now().Add(-time.Second), time.Now()
	}
	for _, part := range strings.FieldsFunc(header.Get("Sforce-Limit-Info"), func(r rune) bool { return r == ';' || r == ',' || r == ' ' }) {
		var used, allowed int64
		if _, err := fmt.Sscanf(part, "api-usage=%d/%d", &used, &allowed); err == nil {
			c.used, c.allowed = used, allowed
		}
	}
}

func refusalOf(status int, retryAfter *time.Duration, content io.Reader) error {
	text, _ := io.ReadAll(io.LimitReader(content, 64<<10)) // the status alone will do
	refusal := &Error{}
	var list []*Error
	var oauth struct {
		Code        string `json:"error"`
		Description string `json:"error_description"`
	}
	if json.Unmarshal(text, &list) == nil && len(list) > 0 && list[0] != nil {
		refusal = list[0]
	} else if json.Unmarshal(text, &oauth) == nil {
		refusal.Code, refusal.Message = oauth.Code, oauth.Description
	}
	refusal.Status, refusal.retryAfter = status, retryAfter
	overLimit := refusal.Code == "REQUEST_LIMIT_EXCEEDED"
	switch {
	case status >= 500, status == http.StatusTooManyRequests, overLimit && strings.Contains(refusal.Message, "Concurrent"):
		return fleeting{refusal}
	case overLimit:
		return fmt.Errorf("%w: %w; wait for the count to fall, or poll less often", ErrLimit, refusal)
	}
	return refusal
}

// watchedReader times only the waits for the org, and not those for whoever takes the rows.
type watchedReader struct {
	io.Reader
	stalled *time.Timer
}

func (w watchedReader) Read(buffer []byte) (int, error) {
	w.stalled.Reset(longestStall)
	defer w.stalled.Stop()
	n, err := w.Reader.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fleeting{fmt.Errorf("the org's reply broke off: %w", err)}
	}
	return n, err
}
