package remote

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"maps"
	"slices"
)

const (
	// Closing a file waits while this much is yet to be uploaded, and a file counts as at least leastBacklog.
	backlogBytes = 1 << 30
	leastBacklog = backlogBytes / 32
)

// writer fills an entry of the cache. Closing it starts the upload, and Sync waits for that, so a commit's many
// small files cost one round trip, and a large one goes up while the next is being written.
type writer struct {
	*entry
	ctx       context.Context
	fs        *FS
	name, key string
	written   int64
	sumsSoFar []byte
	tail      []byte // what there is of the last block
	err       error
}

// upload is a closed file on its way to the store.
type upload struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

// Create implements storage.FS.
func (f *FS) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	if err := cmp.Or(f.checkName(name), ctx.Err()); err != nil {
		return nil, err
	}
	draft, key, err := f.cache.draft()
	if err != nil {
		return nil, f.cacheFailure(name, err)
	}
	return &writer{entry: draft, ctx: ctx, fs: f, name: name, key: key}, nil
}

func (w *writer) Write(content []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.data.Write(content)
	if w.err = w.fs.cacheFailure(w.name, err); err != nil {
		return n, w.err
	}
	w.written += int64(n)
	filling := min(blockBytes-len(w.tail), len(content))
	if w.tail, content = append(w.tail, content[:filling]...), content[filling:]; len(w.tail) == blockBytes {
		whole := len(content) / blockBytes * blockBytes
		w.sumsSoFar = appendSums(appendSums(w.sumsSoFar, w.tail), content[:whole])
		w.tail = append(w.tail[:0], content[whole:]...)
	}
	return n, nil
}

func (w *writer) Close() error {
	if w.entry == nil {
		return fs.ErrClosed
	}
	defer func() { w.entry, w.err = nil, fs.ErrClosed }()
	weight := min(max(w.written, leastBacklog), backlogBytes)
	err := w.err
	if err == nil {
		err = w.fs.backlog.Acquire(w.ctx, weight)
	}
	if err == nil {
		w.fs.cancelUpload(w.name)
		if err = w.fs.cacheFailure(w.name, w.finish()); err == nil {
			w.fs.startUpload(w.ctx, w.name, w.entry, weight)
			return nil
		}
		w.fs.backlog.Release(weight)
	}
	_ = w.fs.cache.forget(w.key) // otherwise it is evicted in its turn
	w.fs.cache.release(w.entry)
	return err
}

// finish gives the entry its checksums and its name.
func (w *writer) finish() error {
	if _, err := w.sums.WriteAt(appendSums(w.sumsSoFar, w.tail), sumOffset(0)); err != nil {
		return err
	}
	if err := cmp.Or(w.setSize(w.written), w.fs.cache.reserve(diskEstimate(w.written))); err != nil {
		return err
	}
	return w.fs.cache.rename(w.key, w.fs.cacheKey(w.name))
}

// startUpload outlives the writer's context, which may end as soon as the file is closed. Remove ends it.
func (f *FS) startUpload(ctx context.Context, name string, cached *entry, weight int64) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	u := &upload{cancel: cancel, done: make(chan struct{})}
	f.mutex.Lock()
	f.uploads[name] = u
	f.mutex.Unlock()
	go func() {
		defer close(u.done)
		defer cancel()
		u.err = f.bucket.Put(ctx, f.prefix+name, cached.data, cached.size)
		f.cache.release(cached)
		f.backlog.Release(weight)
		if u.err == nil {
			f.endUpload(name, u)
		} else {
			_ = f.Forget(name) // Sync reports the failure that matters
		}
	}()
}

func (f *FS) endUpload(name string, u *upload) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.uploads[name] == u {
		delete(f.uploads, name)
	}
}

func (f *FS) uploadOf(name string) *upload {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.uploads[name]
}

func (f *FS) cancelUpload(name string) {
	if u := f.uploadOf(name); u != nil {
		u.cancel()
		<-u.done
		f.endUpload(name, u)
	}
}

func (u *upload) wait(ctx context.Context) error {
	select {
	case <-u.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// awaitUploads waits for those that have begun, whatever comes of them.
func (f *FS) awaitUploads(ctx context.Context) error {
	f.mutex.Lock()
	begun := slices.Collect(maps.Values(f.uploads))
	f.mutex.Unlock()
	for _, u := range begun {
		if err := u.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Sync implements storage.FS. It waits for other closed files too, so that a commit's indexes are there for others
// to read, but their failure is not its own.
func (f *FS) Sync(ctx context.Context, names []string) error {
	if err := f.awaitUploads(ctx); err != nil {
		return err
	}
	for _, name := range names {
		if err := f.checkName(name); err != nil {
			return err
		}
		if u := f.uploadOf(name); u != nil {
			if err := u.wait(ctx); err != nil || u.err != nil {
				return cmp.Or(err, u.err)
			}
		}
	}
	return nil
}
