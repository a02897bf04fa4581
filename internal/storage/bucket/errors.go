package bucket

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

var (
	// ErrChanged means that an object no longer has the ETag that was asked for.
	ErrChanged = errors.New("it was replaced while it was being read")
	errPastEnd = errors.New("it is shorter than it was")
)

func (b *Bucket) failure(action, key string, cause error) error {
	return &fs.PathError{Op: action, Path: b.URL(key), Err: cause}
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func responseOf(err error) *http.Response {
	if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failed.Response != nil && failed.Response.Response != nil {
		return failed.Response.Response
	}
	return &http.Response{}
}

func regionNamedBy(err error) string {
	if err == nil {
		return ""
	}
	return responseOf(err).Header.Get("X-Amz-Bucket-Region") //nolint:bodyclose // the SDK has closed it
}

// explain puts the SDK's error in a user's words. It keeps only the text of a network's error, so that a timeout
// is not taken for the end of the caller's context.
func explain(err error, bucket string, endpoint *string) (cause error, unreachable bool) { //nolint:revive,staticcheck // the error is the result
	store, status := storeName(endpoint), responseOf(err).StatusCode //nolint:bodyclose // the SDK has closed it
	code, message := http.StatusText(status), ""
	answer, answered := errors.AsType[smithy.APIError](err)
	if answered {
		code, message = answer.ErrorCode(), answer.ErrorMessage()
	}
	switch {
	case code == "NoSuchKey" || code == "NoSuchUpload":
		return fs.ErrNotExist, false
	case code == "NoSuchBucket":
		return fmt.Errorf("%s has no bucket named %s; create it, or correct the address", store, bucket), false
	case status == http.StatusPreconditionFailed:
		return ErrChanged, false
	case status == http.StatusRequestedRangeNotSatisfiable:
		return errPastEnd, false
	case status == http.StatusForbidden || status == http.StatusUnauthorized:
		return fmt.Errorf("%s refused access (%s); check the AWS credentials and what they may do", store, code), false
	case status >= http.StatusInternalServerError:
		return fmt.Errorf("%s keeps failing (%d %s); run again when it has recovered", store, status, code), true
	case answered:
		return fmt.Errorf("%s answered %d %s: %s", store, status, code, message), false
	}
	return fmt.Errorf("cannot reach %s (%s); check the network and AWS_ENDPOINT_URL, then run again", store, rootCause(err)), true
}

func storeName(endpoint *string) string {
	if endpoint == nil {
		return "S3"
	}
	if address, err := url.Parse(*endpoint); err == nil && address.Host != "" {
		return "the store at " + address.Host
	}
	return "the store"
}

func rootCause(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}
