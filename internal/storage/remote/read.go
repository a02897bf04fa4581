package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarndata/tarn/internal/storage"
	"github.com/tarndata/tarn/internal/storage/bucket"
)

const (
	// The request that learns a file's size brings its first bytes, which for most files are all of them.
	openingBytes = 64 << 10
	// Wanted blocks this close together come by one request.
	gapBytes = 4 << 10
	// A longer span comes by several requests at once.
	requestBytes = 8 << 20
	// A request takes one of the connections, and another for each of these, so that few long ones share the network.
	connectionBytes = 1 << 20
	// A span may take a page of the local disk more at each end, and one for its checksums.
	slackBytes = 3 * 4 << 10
)

// file is an open file. Its reads last as long as the context that opened it.
type file struct {
	*entry
	ctx     context.Context
	fs      *FS
	name    string
	release func()
}

// Open implements storage.FS.
func (f *FS) Open(ctx context.Context, name string) (storage.File, error) {
	opened, err := f.open(ctx, name)
	if err != nil {
		return nil, err
	}
	return opened, nil
}

func (f *FS) open(ctx context.Context, name string) (*file, error) {
	if err := cmp.Or(f.checkName(name), ctx.Err()); err != nil {
		return nil, err
	}
	cached, err := f.cache.acquire(f.cacheKey(name), unknownSize)
	if err != nil {
		return nil, f.cacheFailure(name, err)
	}
	if cached != nil {
		return f.newFile(ctx, name, cached), nil
	}
	body, err := f.bucket.Get(ctx, f.prefix+name, bucket.Part{Length: openingBytes})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if cached, err = f.cache.acquire(f.cacheKey(name), body.Size); err != nil {
		return nil, f.cacheFailure(name, err)
	}
	opened, first := f.newFile(ctx, name, cached), cached.around(0, openingBytes)
	if err = f.cacheFailure(name, f.cache.reserve(diskEstimate(first.length()))); err == nil {
		err = opened.store(first, body)
	}
	if err != nil {
		opened.release()
		return nil, err
	}
	return opened, nil
}

func (f *FS) newFile(ctx context.Context, name string, cached *entry) *file {
	return &file{cached, ctx, f, name, sync.OnceFunc(func() { f.cache.release(cached) })}
}

func diskEstimate(bytes int64) int64 { return bytes + blocksIn(bytes)*sumBytes + slackBytes }

// Hold implements storage.FS.
func (f *FS) Hold(ctx context.Context, name string) (path string, release func(), err error) {
	opened, err := f.open(ctx, name)
	if err != nil {
		return "", nil, err
	}
	if err := opened.complete(); err != nil {
		opened.release()
		return "", nil, err
	}
	opened.closeFiles()
	return opened.data.Name(), opened.release, nil
}

// complete makes sure of every block, since whoever reads the cached file directly checks none.
func (f *file) complete() error {
	if known, ok := f.fs.whole.Load(f.name); ok {
		if now, err := f.data.Stat(); err == nil && os.SameFile(now, known.(fs.FileInfo)) && now.ModTime().Equal(known.(fs.FileInfo).ModTime()) {
			return nil
		}
	}
	const pieceBytes, worthRemembering = 1 << 20, 8 << 20
	var missing []span
	room := make([]byte, min(f.size, pieceBytes))
	for at := int64(0); at < f.size; at += pieceBytes {
		var err error
		if missing, err = f.missing(missing, f.around(at, pieceBytes), room); err != nil {
			return f.fs.cacheFailure(f.name, err)
		}
	}
	if err := f.download(missing); err != nil {
		return err
	}
	if info, err := f.data.Stat(); err == nil && f.size >= worthRemembering {
		f.fs.whole.Store(f.name, info)
	}
	return nil
}

func (f *file) Size() int64 { return f.size }

// ModTime never changes, as the file never does.
func (f *file) ModTime() time.Time { return time.Time{} }

func (f *file) Close() error {
	f.release()
	return nil
}

func (f *file) ReadAt(into []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fmt.Errorf("read %s at %d", f.fs.Location(f.name), offset)
	}
	if offset >= f.size {
		return 0, io.EOF
	}
	blocks := f.around(offset, int64(len(into)))
	room := make([]byte, blocks.length())
	missing, err := f.missing(nil, blocks, room)
	if err == nil && len(missing) > 0 {
		if err := f.download(missing); err != nil {
			return 0, err
		}
		_, err = f.data.ReadAt(room, blocks.start)
	}
	if err != nil {
		return 0, f.fs.cacheFailure(f.name, err)
	}
	if n := copy(into, room[offset-blocks.start:]); n < len(into) {
		return n, io.EOF
	}
	return len(into), nil
}

// Prefetch implements storage.Prefetcher.
func (f *file) Prefetch(ranges []storage.Range) (err error) {
	var missing []span
	for _, wanted := range ranges {
		if wanted.Offset < 0 || wanted.Length <= 0 {
			continue
		}
		if missing, err = f.missing(missing, f.around(wanted.Offset, wanted.Length), nil); err != nil {
			return f.fs.cacheFailure(f.name, err)
		}
	}
	return f.download(missing)
}

// requestsFor joins the spans that lie close together, and cuts the long ones.
func requestsFor(spans []span) (requests []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for len(spans) > 0 {
		joined := spans[0]
		for ; len(spans) > 0 && spans[0].start <= joined.end+gapBytes; spans = spans[1:] {
			joined.end = max(joined.end, spans[0].end)
		}
		for at := joined.start; at < joined.end; at += requestBytes {
			requests = append(requests, span{at, min(at+requestBytes, joined.end)})
		}
	}
	return requests
}

// download brings spans into the cache, many at a time.
func (f *file) download(spans []span) error {
	requests := requestsFor(spans)
	if len(requests) == 0 {
		return nil
	}
	var bytes int64
	for _, request := range requests {
		bytes += diskEstimate(request.length())
	}
	if err := f.fs.cache.reserve(min(bytes, diskEstimate(f.size))); err != nil {
		return f.fs.cacheFailure(f.name, err)
	}
	group, ctx := errgroup.WithContext(f.ctx)
	for _, request := range requests {
		weight := 1 + request.length()/connectionBytes
		if err := f.fs.downloads.Acquire(ctx, weight); err != nil {
			return cmp.Or(group.Wait(), err)
		}
		group.Go(func() error {
			defer f.fs.downloads.Release(weight)
			body, err := f.fs.bucket.Get(ctx, f.fs.prefix+f.name, bucket.Part{Offset: request.start, Length: request.length()})
			if err != nil {
				return err
			}
			defer body.Close()
			return f.store(request, body)
		})
	}
	return group.Wait()
}

func (f *file) store(s span, body *bucket.Body) error {
	if body.Size != f.size {
		return errors.Join(fmt.Errorf("it has %d bytes, not %d", body.Size, f.size), f.fs.Forget(f.name))
	}
	return f.fill(s, body)
}
