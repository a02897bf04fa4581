package lake

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"path"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/schema"
)

// The folders of a table.
const (
	dataFolder     = "data"
	feedFolder     = "feed"
	indexFolder    = "index"
	metadataFolder = "metadata"
)

// logSuffix ends the name of a flushed tail's log.
const logSuffix = ".log"

// tableFolder is safe whatever the name, and is never used again, even for a table of the same name.
func tableFolder(name schema.Name, uuid string) string {
	return path.Join(warehouseFolder, safeName(string(name.Layer)), safeName(name.Object)+"-"+uuid[:8])
}

func safeName(text string) string {
	const longest = 48
	safe := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(text))
	return safe[:min(len(safe), longest)]
}

func randomText() string {
	var random [6]byte
	rand.Read(random[:])
	return hex.EncodeToString(random[:])
}

// newPath names a new file of a snapshot.
func newPath(snapshot *catalog.Snapshot, folder, suffix string) string {
	return path.Join(snapshot.Folder, folder, fmt.Sprintf("%05d-%s%s", snapshot.Sequence, randomText(), suffix))
}

// indexPath is where a data file's index lies: the file's own name, then a dot and the index's.
func indexPath(dataPath string, index catalog.Index) string {
	name := fmt.Sprintf("%s.%016x", path.Base(dataPath), xxh3.HashString(indexName(index)))
	return path.Join(path.Dir(path.Dir(dataPath)), indexFolder, name)
}

// ownerOf is the file on whose account a file is kept: an index's data file, or else the file itself.
func ownerOf(name string) string {
	folder := path.Dir(name)
	if path.Base(folder) != indexFolder {
		return name
	}
	return path.Join(path.Dir(folder), dataFolder, strings.TrimSuffix(path.Base(name), path.Ext(name)))
}
