package bucket

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

const (
	mostParts       = 10_000 // S3's limit
	concurrentParts = 8
)

// Put stores an object, which appears whole or not at all.
func (b *Bucket) Put(ctx context.Context, key string, content io.ReaderAt, size int64) error {
	if size <= b.limits.partBytes {
		body, digest, err := digested(content, 0, size)
		if err == nil {
			_, err = call(ctx, b, "write", key, (*s3.Client).PutObject, &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: body, ContentLength: &size, ContentMD5: &digest})
		}
		return err
	}
	return b.inParts(ctx, key, size, b.limits.partBytes, func(ctx context.Context, p uploadPart) (*string, error) {
		body, digest, err := digested(content, p.offset, p.length)
		if err != nil {
			return nil, err
		}
		sent, err := call(ctx, b, "write", key, (*s3.Client).UploadPart,
			&s3.UploadPartInput{Bucket: &b.name, Key: &key, UploadId: p.upload, PartNumber: &p.number, Body: body, ContentLength: &p.length, ContentMD5: &digest})
		if err != nil {
			return nil, err
		}
		return sent.ETag, nil
	})
}

func digested(content io.ReaderAt, offset, length int64) (body io.ReadSeeker, digest string, err error) {
	sum := md5.New()
	_, err = io.CopyN(sum, io.NewSectionReader(content, offset, length), length)
	return io.NewSectionReader(content, offset, length), base64.StdEncoding.EncodeToString(sum.Sum(nil)), err
}

func rewind(body io.Reader) {
	if seeker, ok := body.(io.Seeker); ok {
		_, _ = seeker.Seek(0, io.SeekStart) // a section of a file always can
	}
}

// Copy has the store copy an object within the bucket. The copy appears whole or not at all.
func (b *Bucket) Copy(ctx context.Context, from Object, key string) error {
	source := strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(b.name + "/" + from.Key))
	if from.Size <= b.limits.copyBytes {
		_, err := call(ctx, b, "write", key, (*s3.Client).CopyObject, &s3.CopyObjectInput{Bucket: &b.name, Key: &key, CopySource: &source})
		return err
	}
	return b.inParts(ctx, key, from.Size, b.limits.copyBytes, func(ctx context.Context, p uploadPart) (*string, error) {
		copied, err := call(ctx, b, "write", key, (*s3.Client).UploadPartCopy, &s3.UploadPartCopyInput{Bucket: &b.name, Key: &key, UploadId: p.upload,
			PartNumber: &p.number, CopySource: &source, CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", p.offset, p.offset+p.length-1))})
		if err != nil || copied.CopyPartResult == nil {
			return nil, err
		}
		return copied.CopyPartResult.ETag, nil
	})
}

type uploadPart struct {
	upload         *string
	number         int32
	offset, length int64
}

// inParts makes an object by a multipart upload, which it aborts after a failure. send returns a part's ETag.
func (b *Bucket) inParts(ctx context.Context, key string, size, partBytes int64, send func(context.Context, uploadPart) (*string, error)) error {
	upload, err := call(ctx, b, "write", key, (*s3.Client).CreateMultipartUpload, &s3.CreateMultipartUploadInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return err
	}
	partBytes = max(partBytes, size/mostParts+1)
	parts := make([]types.CompletedPart, (size+partBytes-1)/partBytes)
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(concurrentParts)
	for i := range parts {
		offset := int64(i) * partBytes
		part := uploadPart{upload.UploadId, int32(i + 1), offset, min(partBytes, size-offset)}
		parts[i].PartNumber = &part.number
		group.Go(func() (err error) {
			if err = sending.Err(); err == nil {
				parts[i].ETag, err = send(sending, part)
			}
			return err
		})
	}
	if err = group.Wait(); err == nil {
		_, err = call(ctx, b, "write", key, (*s3.Client).CompleteMultipartUpload,
			&s3.CompleteMultipartUploadInput{Bucket: &b.name, Key: &key, UploadId: upload.UploadId, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts}})
	}
	if err != nil {
		_ = b.abort(context.WithoutCancel(ctx), key, upload.UploadId) // otherwise AbortUploads finds it
	}
	return err
}

func (b *Bucket) abort(ctx context.Context, key string, upload *string) error {
	_, err := call(ctx, b, "abort the upload of", key, (*s3.Client).AbortMultipartUpload, &s3.AbortMultipartUploadInput{Bucket: &b.name, Key: &key, UploadId: upload})
	return unlessMissing(err)
}

// AbortUploads removes the parts of every unfinished upload below a prefix, which no listing of objects shows.
func (b *Bucket) AbortUploads(ctx context.Context, prefix string) error {
	request := &s3.ListMultipartUploadsInput{Bucket: &b.name, Prefix: &prefix}
	for {
		page, err := call(ctx, b, "list the unfinished uploads in", prefix, (*s3.Client).ListMultipartUploads, request)
		if err != nil {
			return unlessMissing(err)
		}
		for _, upload := range page.Uploads {
			if key := aws.ToString(upload.Key); strings.HasPrefix(key, prefix) {
				if err := b.abort(ctx, key, upload.UploadId); err != nil {
					return err
				}
			}
		}
		if !aws.ToBool(page.IsTruncated) || len(page.Uploads) == 0 {
			return nil
		}
		request.KeyMarker, request.UploadIdMarker = page.NextKeyMarker, page.NextUploadIdMarker
	}
}
