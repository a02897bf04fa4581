package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Part asks for some of an object. The zero value is all of whichever version is there.
type Part struct {
	Offset, Length int64 // a length of 0 reaches the end
	ETag           string
}

// Body is the bytes of one version of an object. When its connection breaks, it goes on from where it was.
type Body struct {
	Object
	ctx         context.Context
	bucket      *Bucket
	stream      io.ReadCloser
	offset, end int64
	failures    int // since a byte last came
}

// Get starts reading an object. It stops at the object's end, if the part goes further. Close the result.
func (b *Bucket) Get(ctx context.Context, key string, part Part) (*Body, error) {
	request := &s3.GetObjectInput{Bucket: &b.name, Key: &key}
	if part.ETag != "" {
		request.IfMatch = &part.ETag
	}
	if part.Length > 0 {
		request.Range = new(fmt.Sprintf("bytes=%d-%d", part.Offset, part.Offset+part.Length-1))
	} else if part.Offset > 0 {
		request.Range = new(fmt.Sprintf("bytes=%d-", part.Offset))
	}
	response, err := call(ctx, b, "read", key, (*s3.Client).GetObject, request)
	if errors.Is(err, errPastEnd) && part.Offset == 0 && part.Length > 0 { // an empty object has no range at all
		return b.Get(ctx, key, Part{ETag: part.ETag})
	} else if err != nil {
		return nil, err
	}
	length := aws.ToInt64(response.ContentLength)
	body := &Body{Object: Object{key, length, aws.ToTime(response.LastModified), aws.ToString(response.ETag)},
		ctx: ctx, bucket: b, stream: response.Body, offset: part.Offset, end: part.Offset + length}
	_, total, ranged := strings.Cut(aws.ToString(response.ContentRange), "/")
	if ranged {
		body.Size, err = strconv.ParseInt(total, 10, 64)
	}
	if err != nil || response.ContentLength == nil || !ranged && part.Offset > 0 {
		return nil, errors.Join(b.failure("read", key, errors.New("the store did not say which bytes it sent")), body.Close())
	}
	return body, nil
}

func (b *Body) Read(into []byte) (int, error) {
	for b.offset < b.end {
		n, err := b.stream.Read(into)
		if b.offset += int64(n); n > 0 || err == nil {
			b.failures = 0
			return n, nil
		}
		if err := b.resume(err); err != nil {
			return 0, err
		}
	}
	return 0, io.EOF
}

func (b *Body) resume(cause error) error {
	if b.failures++; b.failures >= defaultAttempts || isTimeout(cause) && b.failures >= mostSilences || b.ctx.Err() != nil {
		return b.bucket.failure("read", b.Key, cmp.Or(b.ctx.Err(), fmt.Errorf("the connection keeps breaking (%s); check the network, then run again", rootCause(cause))))
	}
	time.Sleep(backOff(b.failures - 1))
	rest, err := b.bucket.Get(b.ctx, b.Key, Part{b.offset, b.end - b.offset, b.ETag})
	if err == nil {
		_ = b.stream.Close() // it is broken
		b.stream = rest.stream
	}
	return err
}

// Close frees the connection.
func (b *Body) Close() error { return b.stream.Close() }

// Download writes all of an object to out. If it has an ETag, another version is ErrChanged.
func (b *Bucket) Download(ctx context.Context, object Object, out io.Writer) error {
	body, err := b.Get(ctx, object.Key, Part{ETag: object.ETag})
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.CopyBuffer(struct{ io.Writer }{out}, body, make([]byte, min(body.Size+1, 1<<20)))
	return err
}

// DownloadFile is Download into a new local file, and into any other writers.
func (b *Bucket) DownloadFile(ctx context.Context, object Object, path string, also ...io.Writer) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(b.Download(ctx, object, io.MultiWriter(append(also, file)...)), file.Close())
}
