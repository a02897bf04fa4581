// Package iceberg reads another writer's Iceberg table. It finds what changed between two snapshots by comparing their
// files, so it needs no kind of commit to be understood, and a rollback is a change like any other.
package iceberg

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

const usualPoll = 10 * time.Second

// Source is one table. It is a connector.Source.
type Source struct {
	settings *project.IcebergSource
	namesKey bool
	table    *table.Table // as last described
}

// New makes a stream's source, without connecting.
func New(s *project.Stream) *Source { return &Source{settings: s.Iceberg, namesKey: s.Has("key")} }

// Subject leaves out where the table is found, since its UUID says whether it is the same.
func (s *Source) Subject() string { return "iceberg " + cmp.Or(s.settings.Table, "table") }

// Secrets implements connector.Source.
func (s *Source) Secrets() []string {
	return []string{s.settings.Catalog, s.settings.Token, s.settings.Credential}
}

// Close implements connector.Source.
func (s *Source) Close() {}

// Describe implements connector.Source.
func (s *Source) Describe(ctx context.Context, wanted []string) (_ *connector.Description, err error) {
	if s.table, err = s.load(ctx); err != nil {
		return nil, err
	}
	shape := s.table.Schema()
	described, identity := &connector.Description{Whole: true, Loose: true}, []any{s.table.Metadata().TableUUID()}
	for _, field := range shape.Fields() {
		described.Fields = append(described.Fields, connector.Field{Name: field.Name, Type: typeOf(field.Type)})
		if isPlainList(field.Type) {
			described.Lists = append(described.Lists, field.Name)
		}
		if !s.namesKey && slices.Contains(shape.IdentifierFieldIDs, field.ID) {
			described.Key = append(described.Key, field.Name)
		}
		if wanted == nil || schema.IndexOfField(wanted, field.Name) >= 0 {
			identity = append(identity, field.ID, field.Type.String()) // a field that was dropped and added again has another id
		}
	}
	if len(described.Key) < len(shape.IdentifierFieldIDs) { // some are nested
		described.Key = nil
	}
	if described.Identity = digest(identity...); s.settings.Metadata != "" {
		described.Obstacle = "a metadata file never changes; name the table's catalog: to follow it"
	}
	return described, nil
}

func digest(parts ...any) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, parts...)))
}

// noSnapshot is the position of a table that has never had rows.
const noSnapshot connector.Position = "none"

// positionOf goes by the manifest list too, since a writer that was restored from a backup may use an id again.
func positionOf(snapshot *table.Snapshot) connector.Position {
	if snapshot == nil {
		return noSnapshot
	}
	return connector.Position(fmt.Sprintf("%d %s", snapshot.SnapshotID, digest(snapshot.ManifestList)))
}

// Snapshot gives the oldest files first, so that of rows which share a key the newest stays.
func (s *Source) Snapshot(ctx context.Context, request connector.Request, sink connector.Sink) (connector.Position, error) {
	r := reader{s.table, request}
	files, err := r.plan(ctx, s.table.CurrentSnapshot())
	if err == nil {
		err = r.eachRow(ctx, files.inOrder(), sink.Row)
	}
	return positionOf(s.table.CurrentSnapshot()), err
}

// CatchUp reads up to the snapshot that was described.
func (s *Source) CatchUp(ctx context.Context, request connector.Request, sink connector.Sink) (connector.Position, error) {
	now := s.table.CurrentSnapshot()
	if positionOf(now) == request.From {
		return request.From, nil
	}
	snapshots := s.table.Metadata().Snapshots()
	at := slices.IndexFunc(snapshots, func(snapshot table.Snapshot) bool { return positionOf(&snapshot) == request.From })
	if at < 0 {
		return "", fmt.Errorf("%w: the table does not have the snapshot that was last read", connector.ErrReload)
	}
	for _, span := range spansBetween(s.table, &snapshots[at], now) {
		if err := (reader{s.table, request}).compare(ctx, span, sink); err != nil {
			return "", err
		}
	}
	return positionOf(now), nil
}

// span is two snapshots to compare. The second descends from the first, unless there was a rollback or the history has a gap.
type span struct {
	from, to *table.Snapshot
	descends bool
}

// spansBetween gives them in order. They leave out compactions, which change no row.
func spansBetween(t *table.Table, from, to *table.Snapshot) (spans []span) {
	end := to
	for at := to; at != nil && at.ParentSnapshotID != nil; {
		parent := t.SnapshotByID(*at.ParentSnapshotID)
		if at.Summary != nil && at.Summary.Operation == table.OpReplace {
			if at.SnapshotID != end.SnapshotID {
				spans = append(spans, span{at, end, true})
			}
			end = parent
		}
		if at = parent; at != nil && at.SnapshotID == from.SnapshotID {
			if end.SnapshotID != from.SnapshotID {
				spans = append(spans, span{from, end, true})
			}
			slices.Reverse(spans)
			return spans
		}
	}
	return []span{{from, to, false}}
}

// Follow asks the catalog at intervals.
func (s *Source) Follow(ctx context.Context, request connector.Request, feed connector.Feed) error {
	described := s.table
	for {
		position, err := s.CatchUp(ctx, request, feed)
		if err == nil {
			request.From, err = position, feed.Checkpoint(position)
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(cmp.Or(s.settings.Poll, usualPoll)):
		}
		if s.table, err = s.load(ctx); err != nil {
			return err
		}
		if s.table.Metadata().TableUUID() != described.Metadata().TableUUID() || !s.table.Schema().Equals(described.Schema()) {
			return nil
		}
	}
}
