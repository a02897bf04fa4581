package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
)

// Migrate moves the lake of the project in a folder to the warehouse and catalog that its settings name.
// It opens no pipeline, since that is refused until this is done.
func Migrate(ctx context.Context, dir string, options Options) (report lake.MigrateReport, err error) {
	loaded, problems := project.Load(dir)
	if project.HasFaults(problems) {
		return report, DefinitionError(problems)
	}
	if mark, err := readMark(loaded.Dir); err != nil || mark != nil {
		return report, cmp.Or(err, errors.New("this is a branch, whose lake cannot be moved; migrate its parent"))
	}
	place, err := lakeOptions(loaded)
	if err != nil {
		return report, err
	}
	if place.Warehouse == "" && place.Catalog == "" {
		return report, fmt.Errorf("there is nowhere to move the lake to; set warehouse: or catalog: under lake: in %s", project.MainFile)
	}
	p := &Pipeline{root: place.Root}
	server := flock.New(filepath.Join(p.SignalDir(), ServerFile), flock.SetPermissions(0o666))
	if taken, err := server.TryLock(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return report, err
	} else if err == nil && !taken {
		return report, errors.New("`tarn serve` is running this project; stop it, and run this again")
	}
	defer server.Close()
	paused, err := p.pauseFiles()
	if err != nil {
		return report, err
	}
	observer := options.Observer
	if observer == nil {
		observer = silent{}
	}
	observer.Started("migrate")
	place.FS = options.FS
	report, err = lake.Migrate(ctx, place, lake.Migration{Notes: pauseNotes(paused, true), Waiting: observer.Waiting, Progress: observer.Progress})
	if err == nil && place.Catalog != "" {
		err = p.removePauseFiles(paused)
	}
	return report, err
}
