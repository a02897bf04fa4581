package ingest

import (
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

// loadedFile is what was last loaded from a path. It is kept after the file has gone.
type loadedFile struct {
	order int64 // among all the stream's loads, from 1
	hash  string
	stamp string // empty if the file was too fresh for its stamp to be trusted
}

func (f loadedFile) String() string { return fmt.Sprintf("%d %s %s", f.order, f.hash, f.stamp) }

// history is what a stream remembers beside its files.
type history struct {
	Definition *definition `json:"definition"`
	// Sealed is the last load that must not be applied again: its content was overwritten, or its rules changed.
	Sealed int64 `json:"sealed,omitempty"`
	Era    int64 `json:"era,omitempty"` // see merge.Target
	// Columns has the loose names in the headers of the files loaded.
	Columns []string `json:"columns,omitempty"`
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
		var file loadedFile
		order, rest, _ := strings.Cut(value, " ")
		file.hash, file.stamp, _ = strings.Cut(rest, " ")
		var err error
		if file.order, err = strconv.ParseInt(order, 10, 64); err != nil {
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

// hasDeletions reports whether a list of deletions was ever loaded.
func (l *ledger) hasDeletions() bool {
	for name := range l.files {
		if strings.HasPrefix(path.Base(name), deletionPrefix) {
			return true
		}
	}
	return false
}
