// Package bucket speaks to S3 and to stores like it. The endpoint, region and credentials come from the AWS SDK's
// standard chain. Every failure is an *fs.PathError that names the object and says what to do.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const scheme = "s3://"

// Bucket is one bucket. It connects on first use, and is safe for concurrent use.
type Bucket struct {
	name   string
	limits limits

	mutex  sync.Mutex
	client *s3.Client
	region string // the bucket's own, once the store has named it
	outage outage
}

// limits are the sizes and times at which a client changes its ways. Tests shrink them.
type limits struct {
	partBytes   int64         // a larger object is uploaded in parts
	copyBytes   int64         // a larger object is copied in parts
	pageObjects int32         // in one page of a listing
	silence     time.Duration // a connection that moves no byte for this long has failed
}

// Object describes a stored object.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
	ETag     string
}

// IsURL reports whether a location is on S3.
func IsURL(location string) bool {
	return len(location) >= len(scheme) && strings.EqualFold(location[:len(scheme)], scheme)
}

// Open splits s3://bucket/key. The key is taken as it is written, with no escapes, and may be empty.
func Open(url string) (b *Bucket, key string, err error) {
	if !IsURL(url) {
		return nil, "", errors.New("an address on S3 looks like s3://bucket/folder")
	}
	name, key, _ := strings.Cut(url[len(scheme):], "/")
	switch {
	case strings.Contains(url, "@") && strings.ContainsAny(name, ":@"): // not quoted, as it may hold a secret
		return nil, "", errors.New("an s3:// address takes no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use a profile or a role")
	case name == "" || strings.ContainsFunc(name, notInNames):
		return nil, "", errors.New("s3:// must be followed by a bucket's name, as in s3://bucket/folder; a store's own address goes in AWS_ENDPOINT_URL")
	}
	return &Bucket{name: name, limits: limits{partBytes: 16 << 20, copyBytes: 256 << 20, pageObjects: 1000, silence: 20 * time.Second}}, key, nil
}

func notInNames(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(".-_", r)
}

// OpenFolder is Open for a place that holds objects. The prefix is empty or ends with a slash.
func OpenFolder(url string) (b *Bucket, prefix string, err error) {
	if b, prefix, err = Open(url); err != nil || strings.Trim(prefix, "/") == "" {
		return b, "", err
	}
	prefix = strings.TrimRight(prefix, "/")
	for part := range strings.SplitSeq(prefix, "/") {
		if part == "" || part == "." || part == ".." {
			return nil, "", fmt.Errorf("%s has an empty part, . or .., which stores read differently; write the folder plainly", url)
		}
	}
	return b, prefix + "/", nil
}

// URL is the address of a key.
func (b *Bucket) URL(key string) string { return scheme + b.name + "/" + key }

// Depth says how far a listing reaches.
type Depth bool

// A Shallow listing leaves out the keys that have a slash after the prefix.
const (
	Shallow Depth = false
	Deep    Depth = true
)

// List visits the objects whose keys start with a prefix, a page at a time. It skips the markers of folders.
func (b *Bucket) List(ctx context.Context, prefix string, depth Depth, visit func(Object)) error {
	request := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, MaxKeys: &b.limits.pageObjects}
	if depth == Shallow {
		request.Delimiter = new("/")
	}
	for {
		page, err := call(ctx, b, "list", prefix, (*s3.Client).ListObjectsV2, request)
		if err != nil {
			return err
		}
		for _, listed := range page.Contents {
			if key := aws.ToString(listed.Key); strings.HasPrefix(key, prefix) && !strings.HasSuffix(key, "/") {
				visit(Object{key, aws.ToInt64(listed.Size), aws.ToTime(listed.LastModified), aws.ToString(listed.ETag)})
			}
		}
		if !aws.ToBool(page.IsTruncated) {
			return nil
		}
		if aws.ToString(page.NextContinuationToken) == "" {
			return b.failure("list", prefix, errors.New("the store cut the listing short, and gave no way to continue it"))
		}
		request.ContinuationToken = page.NextContinuationToken
	}
}

// Delete removes an object, if it exists.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	_, err := call(ctx, b, "remove", key, (*s3.Client).DeleteObject, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	return unlessMissing(err)
}
