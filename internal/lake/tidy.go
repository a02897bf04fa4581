package lake

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// Tidy is the housekeeping to do after every run, and is almost free when there is none. It flushes tails, compacts
// small files, forgets what is older than the retention and needed by no cursor, and removes the files that no open view
// can read. It takes the lock unless this Lake has it. Close your own views first, or their files wait for the next time.
func (l *Lake) Tidy(ctx context.Context, retention time.Duration) error {
	return l.TidySome(ctx, retention, everyTable, nil)
}

func everyTable(*Table) bool { return true }

// TidySome is Tidy beside other work of this process. It flushes and compacts only some tables, whose steps the caller has claimed.
func (l *Lake) TidySome(ctx context.Context, retention time.Duration, which func(*Table) bool, claims Claims) error {
	unlock, err := l.ensureLock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	defer l.keepReserve()
	var report MaintainReport
	// Each part is tried whatever became of the others: on a full disk, the later ones make room.
	err = errors.Join(l.sweepIfDue(ctx, &report), l.Flush(ctx, which), l.compactAll(ctx, tidying, which, claims, &report))
	l.collecting.Lock()
	defer l.collecting.Unlock()
	if err = errors.Join(err, l.expire(ctx, retention, false, &report)); report.SnapshotsExpired > 0 && claims == nil {
		err = errors.Join(err, l.compactAll(ctx, relocating, which, nil, &report))
	}
	return errors.Join(err, l.collect(ctx, &report))
}

// MaintainOptions say what Maintain may remove.
type MaintainOptions struct {
	Retention time.Duration
	// Purge removes every trace of deleted and replaced rows, and of dropped fields and tables, whatever the
	// retention and the cursors. Reports keep only their numbers and their name, kind, mode and engine.
	Purge bool
}

// MaintainReport says what Maintain did.
type MaintainReport struct {
	FilesCompacted   int   `json:"files_compacted"`
	SnapshotsExpired int64 `json:"snapshots_expired"`
	FilesRemoved     int   `json:"files_removed"`
	BytesBefore      int64 `json:"bytes_before"`
	BytesAfter       int64 `json:"bytes_after"`
	// LackedRoom says that the disk was too full to compact everything.
	LackedRoom bool `json:"-"`
}

// Maintain does now, and thoroughly, what Tidy does by degrees. It takes the lock unless this Lake has it.
// A purge waits a while for open views, the caller's too, and fails if they stay open.
func (l *Lake) Maintain(ctx context.Context, options MaintainOptions) (report MaintainReport, err error) {
	unlock, err := l.ensureLock(ctx)
	if err != nil {
		return report, err
	}
	defer unlock()
	defer l.keepReserve()
	if report.BytesBefore, err = l.size(ctx); err != nil {
		return report, err
	}
	level := thorough
	if options.Purge {
		level = purging
	}
	// Room is made before compaction needs it.
	err = errors.Join(l.sweep(ctx, &report), l.expire(ctx, options.Retention, options.Purge, &report), l.collect(ctx, &report),
		l.Flush(ctx, everyTable), l.compactAll(ctx, level, everyTable, nil, &report), l.expire(ctx, options.Retention, options.Purge, &report))
	if err == nil && report.SnapshotsExpired > 0 { // the metadata must not list them
		err = errors.Join(l.compactAll(ctx, relocating, everyTable, nil, &MaintainReport{}), l.expire(ctx, options.Retention, options.Purge, &MaintainReport{}))
	}
	if err == nil && options.Purge {
		err = errors.Join(l.catalog.Redact(ctx), l.removeLocalFiles(ctx, spillFolder), os.RemoveAll(l.local.Location(retiredFolder)))
	}
	if err == nil {
		err = l.removeExpired(ctx, options.Purge, &report)
	}
	if err == nil && options.Purge {
		err = l.purgeCopies(ctx)
	}
	if err == nil {
		report.BytesAfter, err = l.size(ctx)
	}
	return report, err
}

// removeExpired removes what has expired from the disk. Unless it must, it leaves what open views need.
func (l *Lake) removeExpired(ctx context.Context, must bool, report *MaintainReport) error {
	if must {
		if err := l.countPurge(ctx); err != nil {
			return err
		}
	}
	for deadline := time.Now().Add(l.limits.purgeWait); ; time.Sleep(l.limits.purgeWait / 50) {
		head, err := l.catalog.Head(ctx)
		if err != nil {
			return err
		}
		pinned, err := l.oldestPin(ctx)
		if err != nil {
			return err
		}
		if pinned >= head || !must {
			if err := errors.Join(l.collect(ctx, report), l.sweep(ctx, report)); err != nil {
				return err
			}
			emptied, err := l.catalog.Vacuum(ctx, must)
			if errors.Is(err, syscall.ENOSPC) && !must {
				report.LackedRoom = true
				return nil
			}
			if err != nil || emptied || !must {
				return err
			}
		}
		if time.Now().After(deadline) {
			return errors.New("the purge is not finished, because a reader still has the old rows open; run it again when that reader is done")
		}
	}
}

const purgesSetting = "purges"

// Purges grows with each purge and erasure, once no new view shows their rows. Whoever holds rows from before must drop them.
func (l *Lake) Purges(ctx context.Context) (int64, error) {
	count, err := l.catalog.Setting(ctx, purgesSetting)
	if err != nil || count == "" {
		return 0, err
	}
	return strconv.ParseInt(count, 10, 64)
}

func (l *Lake) countPurge(ctx context.Context) error {
	count, err := l.Purges(ctx)
	if err != nil {
		return err
	}
	return l.catalog.SetSetting(ctx, purgesSetting, strconv.FormatInt(count+1, 10))
}

func (l *Lake) size(ctx context.Context) (bytes int64, err error) {
	entries, err := l.files.List(ctx, warehouseFolder)
	for _, entry := range entries {
		bytes += entry.Size
	}
	return bytes, err
}

func (l *Lake) compactAll(ctx context.Context, level effort, which func(*Table) bool, claims Claims, report *MaintainReport) error {
	view, err := l.View(ctx)
	if err != nil {
		return err
	}
	defer view.Close()
	tables := slices.DeleteFunc(view.Tables(), func(t *Table) bool {
		due := level >= thorough || level == tidying && t.needsCompaction()
		return !due && !t.misdescribed() || !which(t) || t.Unflushed() > 0 || t.isCompacting() // a flush that failed has said so
	})
	for _, t := range tables {
		l.compacting.Store(t.UUID, true)
	}
	if claims != nil {
		claims.Release()
	}
	var errs []error
	l.writing.RLock()
	defer l.writing.RUnlock()
	for _, t := range tables {
		replaced, err := l.compact(ctx, t, level, claims)
		if l.compacting.Delete(t.UUID); claims != nil {
			claims.Release()
		}
		if errors.Is(err, errNoRoom) {
			report.LackedRoom = true
			continue
		}
		report.FilesCompacted, errs = report.FilesCompacted+replaced, append(errs, err)
	}
	return errors.Join(append(errs, ctx.Err())...)
}

// settle rewrites the Iceberg metadata of a lake that has been moved or copied, unless a writer is at work.
func (l *Lake) settle(ctx context.Context) error {
	view, err := l.View(ctx)
	if err != nil {
		return err
	}
	view.Close()
	if !slices.ContainsFunc(view.Tables(), (*Table).moved) {
		return nil
	}
	unlock, err := l.tryLock(ctx)
	if unlock == nil {
		return err
	}
	defer unlock()
	if err := l.checkUnmoved(ctx); err != nil {
		return err
	}
	return errors.Join(l.Flush(ctx, (*Table).moved), l.compactAll(ctx, relocating, everyTable, nil, &MaintainReport{}))
}

func (l *Lake) expire(ctx context.Context, retention time.Duration, purge bool, report *MaintainReport) error {
	horizons, err := l.horizons(ctx, retention, purge)
	if err != nil || len(horizons) == 0 {
		return err
	}
	expired, err := l.catalog.Expire(ctx, horizons)
	if err != nil {
		return fmt.Errorf("expire old versions: %w", err)
	}
	report.SnapshotsExpired += expired
	return nil
}

// horizons gives, by table, the last position whose past can go.
func (l *Lake) horizons(ctx context.Context, retention time.Duration, purge bool) (map[string]int64, error) {
	reader, err := l.catalog.Read(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	position := reader.Position
	if l.IsBranch() {
		position, err = basePosition(ctx, reader)
	} else if retention > 0 {
		position, err = reader.PositionAt(ctx, time.Now().Add(-retention))
	}
	if err != nil {
		return nil, err
	}
	horizons, err := reader.Horizons(ctx, position)
	if err != nil || !purge {
		return horizons, err
	}
	purged, err := reader.Dropped(ctx)
	if err != nil {
		return nil, err
	}
	snapshots, err := reader.Snapshots(ctx, reader.Position)
	for _, snapshot := range snapshots {
		if snapshot.Traces {
			purged = append(purged, snapshot.UUID)
		}
	}
	for _, uuid := range purged {
		horizons[uuid] = reader.Position
	}
	return horizons, err
}
