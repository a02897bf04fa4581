package ingest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"
)

// The keys of a stream's step state. Each file has its own, so that a load writes only what it changed.
const (
	filePrefix = "file:"
	historyKey = "history"
)

// loadedFile is what was last loaded from a path. It is kept after the file has gone. A file that was renamed or
// copied has an entry for each path, and they share an order.
type loadedFile struct {
	order int64 // among all the stream's loads, from 1
	hash  string
	stamp string // empty if the file was too fresh for its stamp to be trusted
	traits
}

// traits is what lets a file be known under another name, and after an edit.
type traits struct {
	Modified int64  `json:"modified,omitempty"`
	Birth    string `json:"birth,omitempty"`   // see storage.Birth
	Trailer  string `json:"trailer,omitempty"` // of a gzip file: the checksum and size of its content
	// Label starts each `_row` of the file, and ReadAs is the file of its rejects. Each is empty if it is the path.
	Label  string `json:"label,omitempty"`
	ReadAs string `json:"read_as,omitempty"`
	// First is the order of the file's first version, if this is a later one.
	First int64 `json:"first,omitempty"`
	// ID is the file's number in the journal, or 0. Rules identifies how its rows were hashed there.
	ID    int64  `json:"id,omitempty"`
	Rules string `json:"rules,omitempty"`
	// Superseded, if some of the file's rows gave way to later files, identifies the settings that numbered them.
	Superseded string `json:"superseded,omitempty"`
	// Version is the object's version that the load made, or 0 if that is not known. Undone is set by a rollback past it.
	Version int64 `json:"version,omitempty"`
	Undone  bool  `json:"undone,omitempty"`
}

func (f loadedFile) first() int64 { return cmp.Or(f.First, f.order) }

func (f loadedFile) String() string {
	traits, _ := json.Marshal(f.traits) // plain data always encodes
	return fmt.Sprintf("%d %s %s %s", f.order, f.hash, f.stamp, traits)
}

func parseLoadedFile(text string) (file loadedFile, err error) {
	order, rest, _ := strings.Cut(text, " ")
	file.hash, rest, _ = strings.Cut(rest, " ")
	file.stamp, rest, _ = strings.Cut(rest, " ")
	if file.order, err = strconv.ParseInt(order, 10, 64); err != nil {
		return file, err
	}
	if rest != "" {
		return file, json.Unmarshal([]byte(rest), &file.traits)
	}
	if parts := strings.Split(file.stamp, "."); len(parts) == 4 { // a local file's stamp has its modified time
		file.Modified, _ = strconv.ParseInt(parts[1], 16, 64)
	}
	return file, nil
}

// history is what a stream remembers beside its files.
type history struct {
	Definition *definition `json:"definition"`
	// Sealed is the last load that must not be applied again: its content was overwritten, or its rules changed.
	Sealed int64 `json:"sealed,omitempty"`
	Era    int64 `json:"era,omitempty"` // see merge.Target
	// Columns has the loose names in the headers of the files loaded.
	Columns []string `json:"columns,omitempty"`
	// Distinct is the last load of a first run in which no key came twice.
	Distinct int64    `json:"distinct,omitempty"`
	Journal  coverage `json:"journal,omitzero"`
	// RolledBack is the version that the last rollback made. Pinned is set until files replace that version.
	RolledBack int64 `json:"rolled_back,omitempty"`
	Pinned     bool  `json:"pinned,omitempty"`
}

// ledger is a stream's step state.
type ledger struct {
	history
	files     map[string]loadedFile
	lastOrder int64
}

func readLedger(values map[string]string) (*ledger, error) {
	l := &ledger{files: make(map[string]loadedFile, len(values))}
	if text := values[historyKey]; text != "" {
		if err := json.Unmarshal([]byte(text), &l.history); err != nil {
			return nil, fmt.Errorf("the record of the stream's loads is damaged; restore .tarn from a backup: %w", err)
		}
	}
	for key, value := range values {
		name, isFile := strings.CutPrefix(key, filePrefix)
		if !isFile {
			continue
		}
		file, err := parseLoadedFile(value)
		if err != nil {
			return nil, fmt.Errorf("the record of loading %s is damaged; restore .tarn from a backup: %w", name, err)
		}
		l.files[name], l.lastOrder = file, max(l.lastOrder, file.order)
	}
	return l, nil
}

func (h history) String() string {
	text, _ := json.Marshal(h) // plain data always encodes
	return string(text)
}

// nextOrder is that of the next file to load.
func (l *ledger) nextOrder() int64 { return max(l.lastOrder, l.Sealed) + 1 }

// hasDeletions reports whether a list of deletions was ever loaded.
func (l *ledger) hasDeletions() bool {
	for name := range l.files {
		if listsDeletions(name) {
			return true
		}
	}
	return false
}

func listsDeletions(name string) bool { return strings.HasPrefix(path.Base(name), deletionPrefix) }
