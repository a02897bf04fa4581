package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarndata/tarn/internal/storage"
)

// Tree starts an empty tree. Each call of open gives an FS on it that shares nothing else with the others, as if it
// were on another machine.
type Tree func(t *testing.T) (open func() storage.FS)

// Run checks what the lake needs of any storage.FS.
func Run(t *testing.T, newTree Tree) {
	for name, check := range map[string]func(suite){
		"SyncedFilesAreReadElsewhere": suite.syncedFilesAreReadElsewhere,
		"ReadsByRange":                suite.readsByRange,
		"CreateReplaces":              suite.createReplaces,
		"MissingAndRemoved":           suite.missingAndRemoved,
		"ListsOneFolder":              suite.listsOneFolder,
		"NamesStayInside":             suite.namesStayInside,
		"EndedContext":                suite.endedContext,
		"ConcurrentUse":               suite.concurrentUse,
	} {
		t.Run(name, func(t *testing.T) {
			open := newTree(t)
			check(suite{t, t.Context(), func() storage.FS {
				files := open()
				t.Cleanup(func() { _ = files.Close() })
				return files
			}})
		})
	}
}

type suite struct {
	*testing.T
	ctx  context.Context
	open func() storage.FS
}

// Content gives bytes in which any misplaced stretch shows.
func Content(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8)}).Read(content)
	return content
}

// Read gives all of a file.
func Read(ctx context.Context, files storage.FS, name string) ([]byte, error) {
	file, err := files.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := make([]byte, file.Size())
	_, err = io.ReadFull(io.NewSectionReader(file, 0, file.Size()), content)
	return content, err
}

func (s suite) must(errs ...error) {
	s.Helper()
	if err := errors.Join(errs...); err != nil {
		s.Fatal(err)
	}
}

// put writes in pieces of uneven size.
func (s suite) put(files storage.FS, name string, content []byte) {
	s.Helper()
	s.must(storage.Write(s.ctx, files, name, func(out io.Writer) (err error) {
		for size := 1; len(content) > 0 && err == nil; size = size*3 + 1 {
			piece := content[:min(size, len(content))]
			_, err = out.Write(piece)
			content = content[len(piece):]
		}
		return err
	}), files.Sync(s.ctx, []string{name}))
}

func (s suite) expect(files storage.FS, name string, want []byte) {
	s.Helper()
	got, err := Read(s.ctx, files, name)
	s.must(err)
	if !bytes.Equal(got, want) {
		s.Fatalf("%s has %d bytes that differ from the %d written", name, len(got), len(want))
	}
}

func (s suite) names(files storage.FS, folder string) (names []string) {
	s.Helper()
	entries, err := files.List(s.ctx, folder)
	s.must(err)
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return slices.Sorted(slices.Values(names))
}

func (s suite) syncedFilesAreReadElsewhere() {
	writer, reader, engine := s.open(), s.open(), s.open()
	for _, size := range []int{0, 1, 1023, 1024, 1025, 64 << 10, 64<<10 + 1, 17<<20 + 5} {
		name, content := fmt.Sprintf("a/b c+é%%20/%d", size), Content(size)
		s.put(writer, name, content)
		s.expect(writer, name, content)
		s.expect(reader, name, content)
		path, release, err := engine.Hold(s.ctx, name)
		s.must(err)
		if held, err := os.ReadFile(path); err != nil || !bytes.Equal(held, content) {
			s.Errorf("the local path of %s has %d other bytes: %v", name, len(held), err)
		}
		release()
		if location := reader.Location(name); location != writer.Location("")+"/"+name {
			s.Errorf("%s is at %s", name, location)
		}
	}
}

func (s suite) readsByRange() {
	content := Content(300_001)
	s.put(s.open(), "file", content)
	file, err := s.open().Open(s.ctx, "file")
	s.must(err)
	defer file.Close()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 60 {
		offset, into := random.IntN(len(content)), make([]byte, 1+random.IntN(5000))
		if i < 3 {
			offset = len(content) - 1 + i
		}
		if far, ok := file.(storage.Prefetcher); ok && i%2 == 0 {
			s.must(far.Prefetch([]storage.Range{{Offset: int64(offset), Length: 100}, {Offset: int64(offset / 2), Length: 3000}}))
		}
		want := content[min(offset, len(content)):min(offset+len(into), len(content))]
		if n, err := file.ReadAt(into, int64(offset)); !bytes.Equal(into[:n], want) || errors.Is(err, io.EOF) != (n < len(into)) {
			s.Fatalf("%d bytes at %d gave %d, %v", len(into), offset, n, err)
		}
	}
}

func (s suite) createReplaces() {
	files := s.open()
	s.must(storage.WriteBytes(s.ctx, files, "file", Content(100_000)))
	s.put(files, "file", []byte("second"))
	s.expect(files, "file", []byte("second"))
	s.expect(s.open(), "file", []byte("second"))
}

func (s suite) missingAndRemoved() {
	files := s.open()
	s.put(files, "a/synced", []byte("x"))
	s.must(files.Remove(s.ctx, "a/synced"), files.Remove(s.ctx, "a/synced"), files.Remove(s.ctx, "never/there"))
	for _, name := range []string{"a/synced", "never/there"} {
		for _, reader := range []storage.FS{files, s.open()} {
			if _, err := reader.Open(s.ctx, name); !errors.Is(err, fs.ErrNotExist) {
				s.Errorf("opening %s gave %v", name, err)
			}
		}
	}
	if left := s.names(files, "a"); left != nil {
		s.Errorf("%v is left", left)
	}
}

func (s suite) listsOneFolder() {
	files, started := s.open(), time.Now()
	for _, name := range []string{"a/1", "a/b/2", "ab/3", "a.4"} {
		s.put(files, name, []byte(name))
	}
	if got := s.names(s.open(), "a"); !slices.Equal(got, []string{"a/1", "a/b/2"}) || s.names(files, "none") != nil {
		s.Errorf("listed %v", got)
	}
	entries, err := files.List(s.ctx, "a/b")
	if s.must(err); len(entries) != 1 || entries[0].Size != 5 || entries[0].Modified.Before(started.Add(-time.Minute)) {
		s.Errorf("listed %v", entries)
	}
}

func (s suite) namesStayInside() {
	files := s.open()
	for _, name := range []string{"", "..", "../outside", "a/../../outside", "/outside"} {
		_, openErr := files.Open(s.ctx, name)
		_, listErr := files.List(s.ctx, name)
		_, _, holdErr := files.Hold(s.ctx, name)
		for i, err := range []error{storage.WriteBytes(s.ctx, files, name, nil), files.Remove(s.ctx, name), openErr, listErr, holdErr} {
			if err == nil || !strings.Contains(err.Error(), "is outside") {
				s.Errorf("call %d on %q gave %v", i, name, err)
			}
		}
	}
}

func (s suite) endedContext() {
	files := s.open()
	s.put(files, "a/file", []byte("kept"))
	ended, cancel := context.WithCancel(s.ctx)
	out, err := files.Create(ended, "a/late")
	s.must(err, out.Close())
	cancel()
	_, openErr := files.Open(ended, "a/file")
	_, listErr := files.List(ended, "a")
	for i, err := range []error{storage.WriteBytes(ended, files, "a/other", nil), files.Remove(ended, "a/file"), openErr, listErr} {
		if !errors.Is(err, context.Canceled) {
			s.Errorf("call %d gave %v", i, err)
		}
	}
	s.must(files.Sync(s.ctx, []string{"a/late"}))
	if got := s.names(s.open(), "a"); !slices.Equal(got, []string{"a/file", "a/late"}) {
		s.Errorf("listed %v", got)
	}
}

func (s suite) concurrentUse() {
	writer, reader, shared := s.open(), s.open(), Content(500_000)
	s.put(writer, "shared", shared)
	var group errgroup.Group
	for i := range 12 {
		group.Go(func() error {
			name, content := fmt.Sprint("many/", i), Content(i*9000)
			if err := errors.Join(storage.WriteBytes(s.ctx, writer, name, content), writer.Sync(s.ctx, []string{name})); err != nil {
				return err
			}
			own, ownErr := Read(s.ctx, reader, name)
			common, err := Read(s.ctx, reader, "shared")
			if !bytes.Equal(own, content) || !bytes.Equal(common, shared) {
				return errors.Join(fmt.Errorf("reader %d got other bytes", i), ownErr, err)
			}
			return writer.Remove(s.ctx, name)
		})
	}
	s.must(group.Wait())
}
