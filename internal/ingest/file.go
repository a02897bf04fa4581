package ingest

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/storage"
)

// sourceFile is a file that matches a stream's pattern.
type sourceFile struct {
	path     string // as the pattern spells it, with forward slashes
	location string
	// object, if set, is where the file is on S3.
	object *bucketFile
	// records, if set, is the JSON array of a request, which stands in for a file.
	records  string
	deletion bool
	stamp    stamp
	hash     string
	// settled is set when any edit since the hash was taken must have changed the stamp.
	settled bool
	// fault is why the file could not be hashed. It fails in its turn, so that earlier files still load.
	fault error
	// earlier is the loaded file of which this is a later version, if any. startsAfresh is set when it only has that one's path.
	earlier      *version
	startsAfresh bool
	label        string   // see traits
	readAs       string   // the file of its rejects so far, if that is not its name
	content      *content // once it has been decompressed for a comparison
}

// options are a stream's, for this file.
func (f *sourceFile) options(o files.Options) files.Options {
	o.Folder = path.Dir(f.path)
	return o
}

// partitions lists the name=value folders of a path, which are part of a file's content.
func partitions(file string) []string {
	return slices.DeleteFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool { return !strings.Contains(folder, "=") })
}

// birth is empty where a file cannot be followed through a rename.
func (f *sourceFile) birth() string {
	if f.object != nil {
		return ""
	}
	return storage.Birth(f.location)
}

// describedAs is an entry of the ledger with what the file system now says of the file.
func (f *sourceFile) describedAs(entry loadedFile) loadedFile {
	entry.hash, entry.stamp, entry.Modified, entry.Birth = f.hash, f.trustedStamp(), f.stamp.modified, f.birth()
	if entry.Trailer = ""; f.object == nil {
		entry.Trailer = trailerOf(f.location)
	}
	return entry
}

// isRequest is true of what was accepted with a promise, and so never fails as a whole.
func (f *sourceFile) isRequest() bool { return f.records != "" }

// name is the path as valid text.
func (f *sourceFile) name() string { return strings.ToValidUTF8(f.path, "\uFFFD") }

// stamp is what the file system says of a file. Tools can set the modified time back, but not the change time.
type stamp struct {
	size, modified, changed int64
	inode                   uint64
	etag                    string // of an object on S3, for which it says all
}

// settledAt is when the file system's clock has surely ticked since the last write. A file hashed sooner could be
// written again, and keep its stamp. Clocks that count whole seconds tick slowest.
func (s stamp) settledAt() time.Time {
	if s.changed%int64(time.Second) == 0 {
		return time.Unix(0, s.changed).Add(3 * time.Second)
	}
	return time.Unix(0, s.changed).Add(fineTick)
}

const fineTick = 100 * time.Millisecond

// worthWaiting is the size past which a second hash takes longer than the wait for a tick.
const worthWaiting = 256 << 20

var errChanged = errors.New("it changed while it was being read; run again when it is complete")

// trustedStamp is the stamp as the ledger keeps it, or nothing if it cannot stand for the content.
func (f *sourceFile) trustedStamp() string {
	if !f.settled {
		return ""
	}
	return f.stamp.String()
}

func (s stamp) String() string {
	if s.etag != "" {
		return fmt.Sprintf("%x.%s", s.size, strings.Trim(s.etag, `"`))
	}
	return fmt.Sprintf("%x.%x.%x.%x", s.size, s.modified, s.changed, s.inode)
}

// hashContent reads the whole file; now is the wall clock.
func (f *sourceFile) hashContent(ctx context.Context, now time.Time) (string, error) {
	if f.object != nil {
		f.settled = f.stamp.etag != ""
		return f.object.hash(ctx, "")
	}
	if wait := f.stamp.settledAt().Sub(now); f.stamp.size > worthWaiting && wait > 0 && wait <= fineTick {
		time.Sleep(wait)
		now = now.Add(wait)
	}
	content, err := os.Open(f.location)
	if err != nil {
		return "", err
	}
	defer content.Close()
	hasher, buffer := xxh3.New(), make([]byte, min(f.stamp.size+1, 1<<20))
	for !errors.Is(err, io.EOF) {
		var n int
		if n, err = content.Read(buffer); err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		_, _ = hasher.Write(buffer[:n])
	}
	if err := f.checkStamp(); err != nil {
		return "", err
	}
	f.settled = f.stamp.changed > 0 && !now.Before(f.stamp.settledAt())
	sum := hasher.Sum128().Bytes()
	return hex.EncodeToString(sum[:]), nil
}

func (f *sourceFile) checkStamp() error {
	if now, _, err := stampOf(f.location); err != nil || now != f.stamp {
		return errChanged
	}
	return nil
}

// checkUnchanged makes sure that what was just read is the content that was hashed.
func (f *sourceFile) checkUnchanged(ctx context.Context, now time.Time) error {
	if err := f.checkStamp(); err != nil || f.settled {
		return err
	}
	hash, err := f.hashContent(ctx, now)
	if err == nil && hash != f.hash {
		return errChanged
	}
	return err
}
