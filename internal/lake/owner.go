package lake

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tarndata/tarn/internal/storage"
)

const (
	ownerFolder = "owner"
	// ownerTrust is how long a process goes on writing before it looks at the claims again.
	ownerTrust = 10 * time.Second
)

// ownedFS is a warehouse outside the project. Two catalogs over one warehouse would each collect the other's files,
// so only the one that has claimed it may write or remove there. Anyone may read.
//
// A claim is a file whose name says who made it. A claimant writes its own and then looks for others, so of two
// that race, at most one goes on.
type ownedFS struct {
	storage.FS
	lake   *Lake
	shared bool // the catalog is a server's, so every copy of the project is the same lake

	mutex   sync.Mutex
	checked time.Time
}

func (o *ownedFS) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	if err := o.check(ctx); err != nil {
		return nil, err
	}
	return o.FS.Create(ctx, name)
}

func (o *ownedFS) Remove(ctx context.Context, name string) error {
	if err := o.check(ctx); err != nil {
		return err
	}
	return o.FS.Remove(ctx, name)
}

// claim says whose a warehouse is. Its parts are digests, apart from the lake's id.
type claim struct {
	warehouse string // a claim that was copied along with its warehouse does not count in the copy
	lake      string
	// Where a SQLite catalog is; empty for a shared one.
	host, folder, inode string
}

func (c claim) name() string {
	return path.Join(ownerFolder, strings.Join([]string{c.warehouse, c.lake, c.host, c.folder, c.inode}, "-"))
}

func parseClaim(name string) (c claim) {
	if parts := strings.Split(path.Base(name), "-"); len(parts) == 5 {
		c = claim{parts[0], parts[1], parts[2], parts[3], parts[4]}
	}
	return c
}

// succeeds reports whether the catalog that made an earlier claim is this one. A project that is moved, restored in
// place or mounted in a new container changes one of its three marks; a copy changes two.
func (c claim) succeeds(earlier claim) bool {
	if c.lake != earlier.lake {
		return false
	}
	same := 0
	for _, equal := range []bool{c.host == earlier.host, c.folder == earlier.folder, c.inode == earlier.inode} {
		if equal {
			same++
		}
	}
	return c.inode == "" || same >= 2
}

func shortDigest(text string) string { return fmt.Sprintf("%012x", xxh3.HashString(text)>>16) }

// ownClaim also describes the claimant, for people.
func (o *ownedFS) ownClaim(ctx context.Context) (c claim, owner string, err error) {
	c.warehouse = shortDigest(o.Location(""))
	if c.lake, err = o.lake.catalog.ID(ctx); err != nil || o.shared {
		return c, "a lake whose catalog is in PostgreSQL", err
	}
	file := o.lake.local.Location(catalogFile)
	info, err := os.Stat(file)
	if err != nil {
		return c, "", err
	}
	host, _ := os.Hostname() // the other two marks then decide
	c.host, c.folder, c.inode = shortDigest(host), shortDigest(file), shortDigest(strconv.FormatUint(inodeOf(info), 10))
	return c, fmt.Sprintf("the catalog %s on %s", file, host), nil
}

// check claims the warehouse if need be, or says whose it is.
func (o *ownedFS) check(ctx context.Context) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if time.Since(o.checked) < ownerTrust {
		return nil
	}
	own, owner, err := o.ownClaim(ctx)
	if err != nil {
		return err
	}
	claims, err := o.claims(ctx, own)
	if err == nil && !slices.Equal(claims, []claim{own}) {
		err = o.take(ctx, own, owner, claims)
	}
	if err == nil {
		o.checked = time.Now()
	}
	return err
}

// claims lists the claims on the warehouse, and fails if one is another catalog's.
func (o *ownedFS) claims(ctx context.Context, own claim) (claims []claim, err error) {
	entries, err := o.List(ctx, ownerFolder)
	for _, entry := range entries {
		switch found := parseClaim(entry.Name); {
		case found.warehouse != own.warehouse:
		case own.succeeds(found):
			claims = append(claims, found)
		default:
			return nil, o.refusal(ctx, own, found)
		}
	}
	return claims, err
}

func (o *ownedFS) take(ctx context.Context, own claim, owner string, earlier []claim) error {
	if len(earlier) == 0 {
		if err := o.checkUnused(ctx); err != nil {
			return err
		}
	}
	if err := storage.WriteBytes(ctx, o.FS, own.name(), []byte(owner)); err != nil {
		return err
	}
	if err := o.Sync(ctx, []string{own.name()}); err != nil {
		return err
	}
	claims, err := o.claims(ctx, own)
	if err != nil && len(earlier) == 0 {
		_ = o.FS.Remove(ctx, own.name()) // left there, it stops the rival too, which is safe
	}
	for _, found := range claims {
		if found != own && err == nil {
			err = o.FS.Remove(ctx, found.name())
		}
	}
	return err
}

// checkUnused refuses an unclaimed warehouse that holds files, unless they are this lake's.
func (o *ownedFS) checkUnused(ctx context.Context) error {
	stored, err := o.List(ctx, warehouseFolder)
	if err != nil || len(stored) == 0 {
		return err
	}
	reader, err := o.lake.catalog.Read(ctx)
	if err != nil {
		return err
	}
	known, err := reader.Paths(ctx)
	reader.Close()
	slices.Sort(known)
	isKnown := func(file storage.Entry) bool {
		_, found := slices.BinarySearch(known, file.Name)
		return found
	}
	if err != nil || slices.ContainsFunc(stored, isKnown) {
		return err
	}
	return fmt.Errorf("%s holds files that this lake's catalog does not know, and Tarn would remove them; give warehouse: a place of its own, or empty that folder",
		o.Location(warehouseFolder))
}

func (o *ownedFS) refusal(ctx context.Context, own, other claim) error {
	owner := []byte("another catalog")
	if file, err := o.Open(ctx, other.name()); err == nil {
		owner, _ = io.ReadAll(io.NewSectionReader(file, 0, min(file.Size(), 1024))) // it only helps the message
		_ = file.Close()
	}
	if other.lake != own.lake {
		return fmt.Errorf("the warehouse %s belongs to another lake (%s); give warehouse: a place of its own, or to start again, empty that one", o.Location(""), owner)
	}
	return fmt.Errorf("the warehouse %s belongs to %s, of which this project is a copy, so it may only read; if the original is gone for good, remove %s and run again",
		o.Location(""), owner, o.Location(other.name()))
}
