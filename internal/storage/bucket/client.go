package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

// Connections is how many requests are worth having under way at once.
const Connections = 128

const (
	defaultRegion   = "us-east-1"
	defaultAttempts = 6
	// mostSilences is how often one request may wait out the limit on silence.
	mostSilences = 2
)

// outage is the last failure to reach the store. Later calls share it for as long as it took to find, so that a run
// of many steps does not wait for each to fail by itself.
type outage struct {
	cause error
	until time.Time
}

func (b *Bucket) noteOutage(cause error, started time.Time) {
	const longest = 30 * time.Second
	b.outage = outage{cause, time.Now().Add(min(time.Since(started), longest))}
}

// call makes one request, with retries, in the bucket's own region.
func call[In, Out any](ctx context.Context, b *Bucket, action, key string,
	operation func(*s3.Client, context.Context, In, ...func(*s3.Options)) (Out, error), request In) (response Out, err error) {
	client, region, err := b.connect(ctx)
	if err != nil {
		return response, b.failure(action, key, cmp.Or(ctx.Err(), err))
	}
	started := time.Now()
	response, err = operation(client, ctx, request, requestOptions(region))
	if own := regionNamedBy(err); own != "" && own != region {
		b.mutex.Lock()
		b.region = own
		b.mutex.Unlock()
		if upload, sends := any(request).(*s3.PutObjectInput); sends {
			rewind(upload.Body)
		}
		response, err = operation(client, ctx, request, requestOptions(own))
	}
	if err == nil {
		return response, nil
	}
	cause, unreachable := explain(err, b.name, client.Options().BaseEndpoint)
	if unreachable && ctx.Err() == nil {
		b.mutex.Lock()
		b.noteOutage(cause, started)
		b.mutex.Unlock()
	}
	return response, b.failure(action, key, cmp.Or(ctx.Err(), cause))
}

func (b *Bucket) connect(ctx context.Context) (_ *s3.Client, region string, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	started := time.Now()
	if started.Before(b.outage.until) {
		return nil, "", b.outage.cause
	}
	if b.client == nil {
		if b.client, err = newClient(ctx, b.limits.silence); err != nil {
			if ctx.Err() == nil {
				b.noteOutage(err, started)
			}
			return nil, "", err
		}
		b.region = b.client.Options().Region
	}
	return b.client, b.region, nil
}

func newClient(ctx context.Context, silence time.Duration) (*s3.Client, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion(defaultRegion), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("cannot read the AWS settings: %w", err)
	}
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return nil, errors.New("no AWS credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use a profile or a role (" + err.Error() + ")")
	}
	return s3.NewFromConfig(settings, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil // few stores have a host name for each bucket
		// Many stores refuse the SDK's newer checksums, so uploads carry Content-MD5.
		o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
		if buildable, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = buildable.WithReadTimeout(0).WithTransportOptions(func(t *http.Transport) { tune(t, silence) }).Freeze()
		}
	}), nil
}

func tune(t *http.Transport, silence time.Duration) {
	t.MaxIdleConns, t.MaxIdleConnsPerHost, t.IdleConnTimeout = Connections, Connections, silence/2
	t.DisableCompression = true
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: silence / 2}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, silence}, nil
	}
}

// watchedConn fails once no byte has moved either way for a while. The SDK's own limit counts only reads, so it would
// end a long upload.
type watchedConn struct {
	net.Conn
	silence time.Duration
}

func (c watchedConn) Read(into []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence)) // a closed connection fails below
	return c.Conn.Read(into)
}

func (c watchedConn) Write(content []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(content)
}

func requestOptions(region string) func(*s3.Options) {
	return func(o *s3.Options) {
		o.Region = region
		o.Retryer = &retryer{RetryerV2: retry.NewStandard(func(standard *retry.StandardOptions) {
			standard.MaxAttempts, standard.RateLimiter = cmp.Or(o.RetryMaxAttempts, defaultAttempts), ratelimit.None
			standard.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) { return backOff(attempt), nil })
		})}
	}
}

// backOff waits, over the default attempts, at least the 6 seconds that the SDK may, and at most its 20 at a time.
func backOff(attempt int) time.Duration {
	half := min(100*time.Millisecond<<min(attempt, 8), retry.DefaultMaxBackoff/2)
	return half + rand.N(half)
}

// retryer serves one request. It is patient with a store that is busy, but not with one that is silent.
type retryer struct {
	aws.RetryerV2
	silences int
}

func (r *retryer) IsErrorRetryable(err error) bool {
	if isTimeout(err) {
		r.silences++
		return r.silences < mostSilences
	}
	return r.RetryerV2.IsErrorRetryable(err)
}

func isTimeout(err error) bool {
	cause, ok := errors.AsType[net.Error](err)
	return ok && cause.Timeout()
}
