package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarndata/tarn/internal/storage"
	"github.com/tarndata/tarn/internal/storage/storagetest"
	"github.com/tarndata/tarn/internal/testing/s3test"
)

const roomy = 1 << 30

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is one folder on the store, reached through a proxy.
type world struct {
	*testing.T
	server   *s3test.Server
	proxy    *s3test.Proxy
	location string
}

func TestOnSeaweedFS(t *testing.T) {
	server := s3test.Start(t)
	newWorld := func(t *testing.T) *world {
		w := &world{t, server, server.NewProxy(), server.NewLocation(t)}
		t.Cleanup(w.proxy.Close)
		s3test.Setenv(t, w.proxy.URL)
		return w
	}
	for name, bound := range map[string]int64{"Conformance": roomy, "ConformanceWithNoRoom": 1} {
		t.Run(name, func(t *testing.T) {
			storagetest.Run(t, func(t *testing.T) func() storage.FS {
				w := newWorld(t)
				return func() storage.FS { return w.open(t.TempDir(), bound) }
			})
		})
	}
	for name, check := range map[string]func(*world){
		"OnlyWantedBlocksComeAndOnlyOnce": onlyWantedBlocksCome,
		"PrefetchOverlapsItsRequests":     prefetchOverlaps,
		"CacheKeepsItsBound":              cacheKeepsItsBound,
		"SpoiltCacheIsDownloadedAgain":    spoiltCacheIsDownloadedAgain,
		"UsersShareACache":                usersShareACache,
		"FailedUploadFailsSync":           failedUploadFailsSync,
		"NewEpochEmptiesTheCache":         newEpochEmptiesTheCache,
	} {
		t.Run(name, func(t *testing.T) { check(newWorld(t)) })
	}
}

func (w *world) open(cache string, bound int64) *FS {
	files := must(New(w.location, cache, bound))
	w.Cleanup(func() { _ = files.Close() })
	return files
}

func (w *world) store(name string, size int) []byte {
	content := storagetest.Content(size)
	w.server.Put(w, w.location+"/"+name, string(content))
	return content
}

func (w *world) expectHeld(files *FS, name string, want []byte) (path string, release func()) {
	w.Helper()
	path, release, err := files.Hold(w.Context(), name)
	if err != nil || !bytes.Equal(must(os.ReadFile(path)), want) {
		w.Fatalf("%s is not held as it was stored: %v", name, err)
	}
	return path, release
}

func cachedBytes(cache string) (total int64) {
	for _, file := range must(os.ReadDir(filepath.Join(cache, entriesFolder))) {
		total += diskBytes(must(file.Info()))
	}
	return total
}

func onlyWantedBlocksCome(w *world) {
	content, cache := w.store("file", 4<<20), w.TempDir()
	for _, want := range []s3test.Traffic{{Reads: 3, Downloaded: openingBytes + 3*blockBytes}, {}} {
		file := must(w.open(cache, roomy).Open(w.Context(), "file"))
		for _, offset := range []int{10, 1 << 20, 3<<20 - 50} {
			into := make([]byte, 100)
			if must(file.ReadAt(into, int64(offset))); !bytes.Equal(into, content[offset:offset+100]) {
				w.Errorf("wrong bytes at %d", offset)
			}
		}
		if got := w.proxy.Take(); file.Close() != nil || got != want {
			w.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func prefetchOverlaps(w *world) {
	const pages = 20
	w.store("file", 4<<20)
	file := must(w.open(w.TempDir(), roomy).open(w.Context(), "file"))
	defer file.Close()
	var ranges []storage.Range
	for page := range int64(pages) {
		at := 1<<20 + page*100_000
		ranges = append(ranges, storage.Range{Offset: at + 2000, Length: 1000}, storage.Range{Offset: at, Length: 1000})
	}
	var arrived sync.WaitGroup
	arrived.Add(pages)
	all := make(chan struct{})
	go func() { arrived.Wait(); close(all) }()
	w.proxy.Take()
	w.proxy.Intercept(func(out http.ResponseWriter, r *http.Request, store http.Handler) {
		arrived.Done()
		select {
		case <-all:
			store.ServeHTTP(out, r)
		case <-time.After(time.Minute):
		}
	})
	if err := file.Prefetch(ranges); err != nil {
		w.Fatal(err)
	}
	for _, wanted := range ranges {
		must(file.ReadAt(make([]byte, wanted.Length), wanted.Offset))
	}
	if got := w.proxy.Take(); got.Reads != pages {
		w.Errorf("%d pairs of close ranges took %+v", pages, got)
	}
}

func cacheKeepsItsBound(w *world) {
	const bound = 1 << 20
	cache := w.TempDir()
	files := w.open(cache, bound)
	contents := map[string][]byte{}
	for i := range 8 {
		name := fmt.Sprint(i)
		contents[name] = w.store(name, 300_000+i)
		must(storagetest.Read(w.Context(), files, name))
		must(storagetest.Read(w.Context(), files, "0"))
		if used := cachedBytes(cache); used > bound {
			w.Fatalf("the cache holds %d bytes", used)
		}
	}
	if _, err := os.Stat(files.cache.path(files.cacheKey("1"))); !errors.Is(err, fs.ErrNotExist) {
		w.Errorf("the least recently used file stayed: %v", err)
	}

	// A scan needs all of a table at once, while another process wants the room.
	paths, releases := map[string]string{}, []func(){}
	for name, content := range contents {
		path, release := w.expectHeld(files, name, content)
		paths[name], releases = path, append(releases, release)
	}
	w.store("other", 900_000)
	must(storagetest.Read(w.Context(), w.open(cache, bound), "other"))
	for name, path := range paths {
		if !bytes.Equal(must(os.ReadFile(path)), contents[name]) {
			w.Errorf("%s changed while it was held", name)
		}
	}
	for _, release := range releases {
		release()
	}
	if used := cachedBytes(cache); used > bound {
		w.Errorf("the cache holds %d bytes after the scan", used)
	}
}

func spoiltCacheIsDownloadedAgain(w *world) {
	content := w.store("file", 200_000)
	overwrite := func(path string, at int64) error {
		file := must(os.OpenFile(path, os.O_WRONLY, 0))
		must(file.WriteAt(make([]byte, 3000), at))
		return file.Close()
	}
	for name, spoil := range map[string]func(path string) error{
		"lost blocks":    func(path string) error { return overwrite(path, 100_000) },
		"lost checksums": func(path string) error { return overwrite(path+sumsSuffix, 100) },
		"lost header":    func(path string) error { return overwrite(path+sumsSuffix, 0) },
		"cut short":      func(path string) error { return os.Truncate(path, 1000) },
		"half removed":   func(path string) error { return os.Remove(path + sumsSuffix) },
		"all removed":    func(path string) error { return os.RemoveAll(filepath.Dir(filepath.Dir(path))) },
	} {
		files := w.open(w.TempDir(), roomy)
		for _, byRange := range []bool{true, false} {
			path, release := w.expectHeld(files, "file", content)
			release()
			if err := spoil(path); err != nil {
				w.Fatal(err)
			}
			if !byRange {
				_, release = w.expectHeld(files, "file", content)
				release()
			} else if got, err := storagetest.Read(w.Context(), files, "file"); !bytes.Equal(got, content) {
				w.Errorf("%s: read other bytes: %v", name, err)
			}
		}
	}
}

// Each FS takes its own file locks, as a process does.
func usersShareACache(w *world) {
	cache := w.TempDir()
	var contents [][]byte
	for i := range 5 {
		contents = append(contents, w.store(fmt.Sprint(i), 150_000+i))
	}
	var group errgroup.Group
	for user := range 4 {
		files := w.open(cache, 400_000)
		group.Go(func() error {
			for turn := range 20 {
				i := (turn*(user+1) + user) % len(contents)
				path, release, err := files.Hold(w.Context(), fmt.Sprint(i))
				if err != nil {
					return err
				}
				held, err := os.ReadFile(path)
				if release(); !bytes.Equal(held, contents[i]) {
					return errors.Join(errors.New("a held file has other bytes"), err)
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		w.Fatal(err)
	}
}

func failedUploadFailsSync(w *world) {
	ctx, files := w.Context(), w.open(w.TempDir(), roomy)
	w.proxy.Intercept(func(out http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/refused") {
			out.WriteHeader(http.StatusForbidden)
			return
		}
		store.ServeHTTP(out, r)
	})
	if err := errors.Join(storage.WriteBytes(ctx, files, "refused", []byte("x")), storage.WriteBytes(ctx, files, "unnamed", []byte("x")),
		storage.WriteBytes(ctx, files, "named", []byte("x")), files.Sync(ctx, []string{"named"})); err != nil {
		w.Fatal(err)
	}
	if got := w.server.List(w, w.location); !slices.Equal(got, []string{w.location + "/named", w.location + "/unnamed"}) {
		w.Errorf("the store has %v", got)
	}
	if err := files.Sync(ctx, []string{"named", "refused"}); err == nil || !strings.Contains(err.Error(), "write "+w.location+"/refused") {
		w.Errorf("Sync gave %v", err)
	}
	if _, err := files.Open(ctx, "refused"); !errors.Is(err, fs.ErrNotExist) {
		w.Errorf("a file that the store never got opens with %v", err)
	}
}

func newEpochEmptiesTheCache(w *world) {
	cache, content := w.TempDir(), w.store("file", 1000)
	files := w.open(cache, roomy)
	for _, step := range []struct {
		epoch string
		stays bool
	}{{"", true}, {"a", false}, {"a", true}, {"b", false}} {
		_, release := w.expectHeld(files, "file", content)
		release()
		if err := w.open(cache, roomy).StartEpoch(step.epoch); err != nil || (cachedBytes(cache) > 0) != step.stays {
			w.Errorf("%+v left %d bytes: %v", step, cachedBytes(cache), err)
		}
	}
}
