package schedule

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
)

// watcher turns changes on disk into wakes.
type watcher struct {
	*Scheduler
	events     *fsnotify.Watcher
	refreshing sync.Mutex
	// coming is the graph that is running or about to.
	coming  *pipeline.Graph
	watched map[string]bool
}

func newWatcher(s *Scheduler) (*watcher, error) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watch the project's files: %w", err)
	}
	return &watcher{Scheduler: s, events: events, coming: s.graph}, nil
}

// follow watches the folders of another graph.
func (w *watcher) follow(graph *pipeline.Graph) {
	w.refreshing.Lock()
	w.coming = graph
	w.refreshing.Unlock()
	w.refresh()
}

// refresh watches the folders that matter now. It lists them until no new one turns up, since a folder may be
// made inside another before that one is watched.
func (w *watcher) refresh() {
	w.refreshing.Lock()
	defer w.refreshing.Unlock()
	watched := map[string]bool{}
	for before := -1; len(watched) != before; {
		before = len(watched)
		for _, folder := range w.folders() {
			if watched[folder] {
				continue
			}
			watched[folder] = true
			if err := w.events.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
				w.log.Error("changes in a folder will not be noticed; raise the system's limit on watches, or give the stream a cron schedule", "folder", folder, "error", err)
			}
		}
	}
	w.watched = watched
	for _, folder := range w.events.WatchList() {
		if !watched[folder] {
			_ = w.events.Remove(folder) // it may have gone by itself
		}
	}
}

func (w *watcher) watches(folder string) bool {
	w.refreshing.Lock()
	defer w.refreshing.Unlock()
	return w.watched[folder]
}

func (w *watcher) folders() []string {
	w.mu.Lock()
	p := w.latest
	w.mu.Unlock()
	folders := append(definitionFolders(p.Path(project.DefsDir)), p.Dir, w.coming.Pipeline.SignalDir())
	for _, file := range p.Files {
		for folder := filepath.Dir(p.Path(file)); folder != p.Dir; folder = filepath.Dir(folder) {
			if folders = append(folders, folder); !isWithin(folder, p.Dir) {
				break
			}
		}
	}
	for _, step := range w.coming.Steps {
		if step.Stream != nil {
			folders = append(folders, step.Stream.Folders()...)
		}
	}
	return folders
}

func definitionFolders(root string) (folders []string) {
	_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error { // loading reports what is unreadable
		if err == nil && entry.IsDir() {
			folders = append(folders, filepath.Clean(path))
		}
		return nil
	})
	return folders
}

func isWithin(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, folder+string(filepath.Separator))
}

func (w *watcher) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-w.events.Events:
			if event.Op != fsnotify.Chmod {
				w.handle(ctx, event)
			}
		case err := <-w.events.Errors:
			w.log.Warn("changes on disk may have been missed, so everything is looked at again", "error", err)
			w.readPauses(ctx)
			w.update(func(now time.Time) {
				w.editedAt, w.look = now, true
				for _, e := range w.entries {
					e.wake(now)
				}
			})
		}
	}
}

func (w *watcher) handle(ctx context.Context, event fsnotify.Event) {
	path := filepath.Clean(event.Name)
	if folder, name := filepath.Split(path); filepath.Clean(folder) == w.Pipeline().SignalDir() {
		if name == pipeline.BellFile {
			w.otherWriterBegan()
		} else if strings.HasPrefix(name, pipeline.PausePrefix) {
			w.readPauses(ctx)
		}
		return
	}
	info, err := os.Stat(path)
	isFolder := err != nil || info.IsDir() // what is gone may have been one
	var moved bool
	w.update(func(now time.Time) {
		if isDefinition(w.latest, path, isFolder) {
			w.editedAt = now
		}
		for _, e := range w.entries {
			if e.Stream != nil && e.Stream.Concerns(path, isFolder) {
				e.filesChanged(now)
				moved = isFolder
			}
		}
	})
	if moved && (err == nil || w.watches(path)) { // the stream waits for its files to settle, so this comes before it looks
		w.refresh()
	}
}

// isDefinition reports whether a change at a path may change what loading the project gives.
func isDefinition(p *project.Project, path string, isFolder bool) bool {
	if path == p.Path(project.MainFile) || slices.ContainsFunc(p.Files, func(file string) bool { return isWithin(p.Path(file), path) }) {
		return true
	}
	extension := strings.ToLower(filepath.Ext(path))
	return isWithin(path, p.Path(project.DefsDir)) && !strings.HasPrefix(filepath.Base(path), ".") &&
		(extension == ".yaml" || extension == ".yml" || isFolder && extension == "")
}
