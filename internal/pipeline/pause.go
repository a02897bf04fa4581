package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// The files in SignalDir, by which any process reaches the project's scheduler. A shared lake has its catalog instead.
const (
	// BellFile is written when a command begins its turn to write.
	BellFile = "bell"
	// ServerFile is locked by the scheduler of this folder.
	ServerFile = "server"
	// PausePrefix starts the name of a file for each pause. Alone, it pauses everything.
	PausePrefix = "paused-"
)

// SignalDir is the folder that a scheduler watches.
func (p *Pipeline) SignalDir() string { return filepath.Join(p.root, "scheduler") }

// ring comes before the work, so that a command which is killed half way is noticed too.
func (p *Pipeline) ring(ctx context.Context) {
	if p.lake.Shared() {
		_ = p.lake.Announce(ctx, lake.CommandBegan) // the work will meet the error too
		return
	}
	_ = os.WriteFile(filepath.Join(p.SignalDir(), BellFile), []byte{'\n'}, 0o666) // no folder, no scheduler
}

// Pauses says what the scheduler leaves alone. Runs that are asked for still happen.
type Pauses struct {
	All bool `json:"all"`
	// Steps lists the steps that are paused by name, as kind:name.
	Steps []string `json:"steps"`
}

// Holds reports whether a step is paused, under any of its ids.
func (p Pauses) Holds(ids ...string) bool {
	return p.All || slices.ContainsFunc(p.Steps, func(paused string) bool { return slices.Contains(ids, paused) })
}

// Paused reads the pauses.
func (p *Pipeline) Paused(ctx context.Context) (Pauses, error) {
	ids, err := p.pausedIDs(ctx)
	pauses := Pauses{All: slices.Contains(ids, ""), Steps: []string{}}
	if err != nil {
		return pauses, fmt.Errorf("read what is paused: %w", err)
	}
	pauses.Steps = append(pauses.Steps, slices.DeleteFunc(ids, func(id string) bool { return id == "" })...)
	return pauses, nil
}

func (p *Pipeline) pausedIDs(ctx context.Context) ([]string, error) {
	if !p.lake.Shared() {
		return p.pauseFiles()
	}
	notes, err := p.lake.Notes(ctx, pausedNote)
	return slices.Sorted(maps.Keys(notes)), err
}

func (p *Pipeline) pauseFiles() (ids []string, err error) {
	entries, err := os.ReadDir(p.SignalDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		escaped, isPause := strings.CutPrefix(entry.Name(), PausePrefix)
		if id, err := url.QueryUnescape(escaped); isPause && err == nil {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// Pause holds the automatic runs of the definitions with that name, or of everything for none. It outlasts the server.
func (p *Pipeline) Pause(ctx context.Context, name string) error {
	ids, err := p.stepsNamed(name)
	if err != nil {
		return err
	}
	return p.setPauses(ctx, ids)
}

func (p *Pipeline) setPauses(ctx context.Context, ids []string) error {
	if p.lake.Shared() {
		return p.setSharedPauses(ctx, ids, true)
	}
	err := os.MkdirAll(p.SignalDir(), 0o777)
	for _, id := range ids {
		err = errors.Join(err, os.WriteFile(p.pausePath(id), nil, 0o666))
	}
	return err
}

// Resume ends the pause of that name, or every pause for none.
func (p *Pipeline) Resume(ctx context.Context, name string) error {
	pauses, err := p.Paused(ctx)
	if err != nil {
		return err
	}
	ids := append([]string{""}, pauses.Steps...)
	if name != "" {
		if ids, err = p.stepsNamed(name); err != nil {
			return err
		}
		if pauses.All {
			return fmt.Errorf("everything is paused, so %s cannot resume alone; `tarn resume` ends every pause", name)
		}
	}
	if p.lake.Shared() {
		return p.setSharedPauses(ctx, ids, false)
	}
	return p.removePauseFiles(ids)
}

func (p *Pipeline) removePauseFiles(ids []string) error {
	for _, id := range ids {
		if err := os.Remove(p.pausePath(id)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (p *Pipeline) pausePath(id string) string {
	return filepath.Join(p.SignalDir(), PausePrefix+url.QueryEscape(id))
}

// stepsNamed gives the empty id, which stands for all, for no name.
func (p *Pipeline) stepsNamed(name string) (ids []string, err error) {
	if name == "" {
		return []string{""}, nil
	}
	declared, _ := p.declare()
	var known []string
	for _, n := range declared {
		if known = append(append(known, n.Name), n.Aliases...); n.answersTo(name) {
			ids = append(ids, n.ID())
		}
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("no definition is named %s%s; `tarn status` lists them", name, schema.DidYouMean(name, known))
	}
	return ids, nil
}
