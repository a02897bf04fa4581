package activate

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/secret"
)

// retryPolicy bounds what one run spends on a destination. What is not sent by then waits for the next run.
type retryPolicy struct {
	timeout time.Duration // of one request
	backOff time.Duration // before the second try; it doubles after that
	tries   int           // of one batch
	// patience is the time that failed requests and waits may take in all, before no further try starts.
	patience time.Duration
	// longestRest caps a Retry-After.
	longestRest time.Duration
	// turn is how long a slow destination may hold up the run.
	turn time.Duration
}

var policy = retryPolicy{
	timeout: 10 * time.Second, backOff: 200 * time.Millisecond, tries: 5, patience: 12 * time.Second,
	longestRest: time.Hour, turn: 5 * time.Minute,
}

// Signature is the x-signature of a request's body.
func Signature(secret string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// webhook posts to one destination during one run. Its errors hold neither the address nor the secret.
type webhook struct {
	to              project.Destination
	address, secret string
	client          *http.Client
	headers         http.Header
	wasted          time.Duration
}

// contentStatuses are those with which receivers refuse a record.
var contentStatuses = []int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

// mayPass reports whether the same request might succeed in a moment.
func (r *refusal) mayPass() bool {
	return r.status == 0 || r.status >= 500 || r.status == http.StatusRequestTimeout || r.status == http.StatusTooEarly || r.status == http.StatusTooManyRequests
}

func newWebhook(to project.Destination) (_ *webhook, err error) {
	w := &webhook{to: to, headers: http.Header{"Content-Type": {"application/json"}, "User-Agent": {"tarn"}}, client: &http.Client{
		Timeout: policy.timeout,
		// A redirect would hand signed personal data to an address that the project does not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if w.address, err = secret.Expand(to.Webhook); err != nil {
		return nil, err
	}
	if address, err := url.Parse(w.address); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("webhook: must be an address that starts with https:// or http://")
	}
	for _, header := range to.Headers {
		value, err := secret.Expand(header.Value.Value)
		if err != nil {
			return nil, err
		} else if value = strings.TrimSpace(value); !project.IsHeaderValue(value) {
			return nil, fmt.Errorf("the value of the header %s has a line break or a control character; correct its variable", header.Name)
		}
		w.headers.Set(header.Name, value)
	}
	w.secret, err = secret.Expand(to.Secret)
	return w, err
}

func (w *webhook) close() {}

func (w *webhook) send(ctx context.Context, r *request) error {
	if w.to.Format == project.JSON {
		return w.persist(ctx, asciiJSON(r.plain()))
	}
	return w.persist(ctx, asciiJSON(r.payload()))
}

// persist posts a body until it is accepted or the policy is used up. The error is then a *refusal.
func (w *webhook) persist(ctx context.Context, body []byte) error {
	for try := 1; ; try++ {
		started := time.Now()
		refused := w.post(ctx, body)
		if refused == nil {
			return nil
		} else if refused.ofContent {
			return refused
		}
		wait := max(policy.backOff<<(try-1), refused.rest)
		if w.wasted += time.Since(started) + wait; ctx.Err() == nil && (!refused.mayPass() || try == policy.tries || w.wasted > policy.patience) {
			return refused
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (w *webhook) post(ctx context.Context, body []byte) *refusal {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.address, bytes.NewReader(body))
	if err != nil {
		return w.unanswered(err)
	}
	request.Header = w.headers.Clone()
	if w.secret != "" {
		request.Header.Set("X-Signature", Signature(w.secret, body))
	}
	response, err := w.client.Do(request)
	if err != nil {
		return w.unanswered(err)
	}
	defer response.Body.Close()
	const mostDrained = 64 << 10 // reading a short answer to its end lets the connection be used again
	answer, _ := io.ReadAll(io.LimitReader(response.Body, mostDrained))
	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}
	refused := &refusal{status: status, rest: retryAfter(response.Header.Get("Retry-After"), time.Now())}
	refused.reason = fmt.Sprintf("the webhook answered %d %s", status, http.StatusText(status))
	if refused.ofContent = slices.Contains(contentStatuses, status) && refused.rest == 0; refused.ofContent {
		refused.quote = excerpt(secret.Hide(string(answer), w.to.Secrets()...))
	}
	if status/100 == 3 {
		refused.reason += ", and redirects are not followed: put the final address in webhook:"
	}
	return refused
}

func (w *webhook) unanswered(err error) *refusal {
	if request, ok := errors.AsType[*url.Error](err); ok {
		if request.Timeout() {
			return &refusal{reason: fmt.Sprintf("the webhook did not answer within %s", policy.timeout)}
		}
		err = request.Err // without the address, which may hold a token
	}
	return &refusal{reason: "the webhook cannot be reached: " + secret.Hide(err.Error(), w.to.Secrets()...)}
}

// retryAfter reads seconds or a date. Anything else asks for no rest.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseInt(header, 10, 64); err == nil {
		return time.Duration(min(max(seconds, 0), int64(policy.longestRest.Seconds()))) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now), 0), policy.longestRest)
	}
	return 0
}

// Notify posts one JSON body, as a batch of events is posted.
func Notify(ctx context.Context, to project.Destination, body any) error {
	hook, err := newWebhook(to)
	if err != nil {
		return err
	}
	return hook.persist(ctx, asciiJSON(body))
}
