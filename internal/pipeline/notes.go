package pipeline

import (
	"context"
	"maps"
	"sync"

	"github.com/tarndata/tarn/internal/lake"
)

// notes is the lake's notes as a run first read them, and has changed them since.
type notes struct {
	lake   *lake.Lake
	mutex  sync.Mutex
	values map[string]string // nil until they are read; replaced, never changed
}

func (n *notes) all(ctx context.Context) (map[string]string, error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.values == nil {
		values, err := n.lake.Notes(ctx, "")
		if err != nil {
			return nil, err
		}
		n.values = values
	}
	return n.values, nil
}

// set removes a note whose value is empty.
func (n *notes) set(ctx context.Context, name, value string) error {
	if values, err := n.all(ctx); err != nil || values[name] == value {
		return err
	}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.values = maps.Clone(n.values)
	n.values[name] = value
	return n.lake.SetNotes(ctx, map[string]string{name: value}, "")
}
