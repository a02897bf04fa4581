package ingest

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/storage/bucket"
)

// bucketPattern finds a stream's files on S3, by the same rules as in a folder.
type bucketPattern struct {
	bucket *bucket.Bucket
	folder string   // the leading parts that have no wildcard; empty, or with a final slash
	parts  []string // the rest
	state  string   // the project's lake folder, which holds downloads
}

func newBucketPattern(p *project.Project, url string) (*bucketPattern, error) {
	opened, key, err := bucket.Open(url)
	if err != nil {
		return nil, err
	}
	found := &bucketPattern{bucket: opened, parts: strings.Split(key, "/"), state: p.Path(project.StateDir)}
	if last := len(found.parts) - 1; found.parts[last] == "" {
		found.parts[last] = "*"
	} else if found.parts[last] == anyFolders {
		found.parts = append(found.parts, "*")
	}
	for len(found.parts) > 1 && !hasWildcard(found.parts[0]) {
		found.folder, found.parts = found.folder+found.parts[0]+"/", found.parts[1:]
	}
	return found, nil
}

func hasWildcard(part string) bool { return strings.ContainsAny(part, "*?[") }

// listing is one request for names, and the pattern that they must match below the folder.
type listing struct {
	prefix string
	depth  bucket.Depth
	parts  []string
}

// listings ask for as few names as they can, since a bucket may hold millions of others.
func (p *bucketPattern) listings() []listing {
	first := p.parts[0]
	lead := first[:strings.IndexAny(first+"*", `*?[\.`)] // what follows a dot may be an extension, which has any case
	if len(p.parts) > 1 {
		return []listing{{lead, bucket.Deep, p.parts}}
	}
	listings := []listing{{lead, bucket.Shallow, p.parts}}
	if lead != "" {
		listings = append(listings, listing{deletionPrefix + lead, bucket.Shallow, p.parts})
	}
	if !hasWildcard(first) { // it may name a folder
		listings = append(listings, listing{first + "/", bucket.Shallow, []string{first, "*"}})
	}
	return listings
}

func (p *bucketPattern) walk(ctx context.Context, found map[string]*sourceFile) error {
	for _, l := range p.listings() {
		err := p.bucket.List(ctx, p.folder+l.prefix, l.depth, func(object bucket.Object) {
			names := strings.Split(object.Key[len(p.folder):], "/")
			if !leadsTo(names, l.parts, false) {
				return
			}
			url := p.bucket.URL(object.Key)
			found[url] = &sourceFile{path: url, deletion: strings.HasPrefix(names[len(names)-1], deletionPrefix), object: &bucketFile{p, object},
				stamp: stamp{size: object.Size, modified: object.Modified.UnixNano(), etag: object.ETag}}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// bucketFile is one version of an object. Every read asks for that version, so what was read is what was listed.
type bucketFile struct {
	*bucketPattern
	bucket.Object
}

// hash reads the object, into a local file too if given a path.
func (f *bucketFile) hash(ctx context.Context, copyPath string) (_ string, err error) {
	hasher := xxh3.New()
	if copyPath == "" {
		err = f.bucket.Download(ctx, f.Object, hasher)
	} else {
		err = f.bucket.DownloadFile(ctx, f.Object, copyPath, hasher)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok && bucket.IsURL(failure.Path) { // the caller names the file
		if err = failure.Err; errors.Is(err, bucket.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
			err = errChanged
		}
	}
	if err != nil {
		return "", err
	}
	sum := hasher.Sum128().Bytes()
	return hex.EncodeToString(sum[:]), nil
}

// local gives a path at which the file can be read until done is called. An object is downloaded, and so hashed.
func (f *sourceFile) local(ctx context.Context) (location string, done func(), err error) {
	if f.object == nil {
		return f.location, func() {}, nil
	}
	folder, done, err := lake.TempFolder(f.object.state)
	if err != nil {
		return "", nil, err
	}
	location = filepath.Join(folder, LocalName(f.object.Key))
	if f.hash, err = f.object.hash(ctx, location); err != nil {
		done()
		return "", nil, err
	}
	f.settled = f.stamp.etag != ""
	return location, done, nil
}

// LocalName is a name for the download of any key, with the extensions by which readers settle doubt.
func LocalName(key string) string {
	const longest = 32
	name := path.Base(key)
	return "download" + strings.Map(func(r rune) rune {
		if r == '.' || 'a' <= r && r <= 'z' {
			return r
		}
		return '_'
	}, strings.ToLower(name[max(0, len(name)-longest):]))
}

// IsPolled is true of a stream whose files nothing announces.
func (s *Stream) IsPolled() bool { return s.pattern.bucket != nil }

// Listing is a digest of the files that match now, which changes when one comes, goes or changes.
func (s *Stream) Listing(ctx context.Context) (string, error) {
	matched, err := s.pattern.list(ctx)
	lines := make([]string, len(matched))
	for i, file := range matched {
		lines[i] = fmt.Sprintf("%q %s", file.path, file.stamp)
	}
	slices.Sort(lines)
	return digest(lines), err
}
