package lake

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"
)

// A power cut can lose the mark of an unfinished write, so orphans are also looked for this often.
const (
	sweepEvery   = 24 * time.Hour
	sweptSetting = "swept"
)

// collect removes the expired files that no open view can read.
func (l *Lake) collect(ctx context.Context, report *MaintainReport) error {
	head, err := l.catalog.Head(ctx)
	if err != nil {
		return err
	}
	pinned, err := l.oldestPin(ctx)
	if err != nil {
		return err
	}
	position := min(head, pinned)
	garbage, err := l.catalog.Garbage(ctx, position)
	if err != nil || len(garbage) == 0 {
		return err
	}
	if err := l.catalog.ConfirmWriter(); err != nil {
		return err
	}
	var names []string
	for _, file := range garbage {
		names = append(names, file.Path)
		for _, index := range file.Indexes {
			names = append(names, indexPath(file.Path, index))
		}
	}
	if err := l.removeFiles(ctx, names); err != nil {
		return fmt.Errorf("remove an expired file: %w", err)
	}
	report.FilesRemoved += len(garbage)
	return l.catalog.ForgetGarbage(ctx, position)
}

// sweepIfDue looks for orphans only when there may be some, since that costs as much as there are files.
func (l *Lake) sweepIfDue(ctx context.Context, report *MaintainReport) error {
	if !l.writing.TryLock() {
		return nil
	}
	defer l.writing.Unlock()
	unfinished, err := l.local.List(ctx, tempFolder)
	if err != nil {
		return err
	}
	reader, err := l.catalog.Read(ctx)
	if err != nil {
		return err
	}
	setting, err := reader.Setting(ctx, sweptSetting)
	reader.Close()
	swept, _ := time.Parse(time.RFC3339, setting)
	if err != nil || len(unfinished) == 0 && time.Since(swept).Abs() < sweepEvery {
		return err
	}
	return l.sweep(ctx, report)
}

// sweep removes the warehouse's files that the catalog does not know, and temporary files. The caller has the lock.
func (l *Lake) sweep(ctx context.Context, report *MaintainReport) error {
	stored, err := l.files.List(ctx, warehouseFolder)
	if err != nil {
		return fmt.Errorf("look for orphans: %w", err)
	}
	reader, err := l.catalog.Read(ctx)
	if err != nil {
		return err
	}
	known, err := reader.Paths(ctx)
	reader.Close()
	if err != nil {
		return err
	}
	// If the lock has been held since before the listing, whoever wrote an unknown file in it can never commit.
	// Names are not used twice, so that stays true however long this process stalls before it removes them.
	if err := l.catalog.ConfirmWriter(); err != nil {
		return err
	}
	slices.Sort(known)
	var orphans []string
	for _, file := range stored {
		if _, found := slices.BinarySearch(known, ownerOf(file.Name)); !found {
			orphans = append(orphans, file.Name)
		}
	}
	if err := l.removeFiles(ctx, orphans); err != nil {
		return fmt.Errorf("remove an orphan: %w", err)
	}
	report.FilesRemoved += len(orphans)
	if err := l.removeLocalFiles(ctx, tempFolder); err != nil {
		return err
	}
	return l.catalog.SetSetting(ctx, sweptSetting, time.Now().UTC().Format(time.RFC3339))
}

// removeFiles removes many at once where each is a request.
func (l *Lake) removeFiles(ctx context.Context, names []string) error {
	width := 1
	if l.remote != nil {
		width = remoteFiles
	}
	return atOnce(ctx, width, names, func(ctx context.Context, _ int, name string) error { return l.files.Remove(ctx, name) })
}

// removeLocalFiles leaves the folders, which a running engine may expect.
func (l *Lake) removeLocalFiles(ctx context.Context, folder string) error {
	files, err := l.local.List(ctx, folder)
	for _, file := range files {
		if err := os.Remove(l.local.Location(file.Name)); err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	return err
}
