package lake

import (
	"cmp"
	"context"
	"os"
	"strconv"

	"github.com/tarndata/tarn/internal/storage"
)

// Home says where a lake's catalog is, and tells it from its copies and backups.
type Home struct {
	Host  string `json:"host,omitempty"` // empty for a shared lake
	Place string `json:"place"`          // the catalog's file, or its database
	// Mark stays through a move within a disk, and differs in a copy.
	Mark string `json:"mark"`
}

// Home is the lake's present one.
func (l *Lake) Home(ctx context.Context) (Home, error) {
	if l.Shared() {
		database, mark, err := l.catalog.Incarnation(ctx)
		return Home{Place: database, Mark: mark}, err
	}
	file := l.local.Location(catalogFile)
	info, err := os.Stat(file)
	if err != nil {
		return Home{}, err
	}
	host, _ := os.Hostname() // the place then decides
	return Home{cmp.Or(host, "localhost"), file, cmp.Or(storage.Birth(file), strconv.FormatUint(inodeOf(info), 10))}, nil
}

// IsShared reports whether the catalog was in PostgreSQL.
func (h Home) IsShared() bool { return h.Host == "" }

// Replaces reports whether a catalog with another mark has taken an earlier one's place, and is not a copy beside it.
func (h Home) Replaces(earlier Home) bool {
	if h.Host != earlier.Host {
		return false
	}
	_, err := os.Stat(earlier.Place)
	return h.Place == earlier.Place || !h.IsShared() && os.IsNotExist(err)
}
