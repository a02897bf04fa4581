package catalog

import (
	"context"
	"fmt"
	"time"
)

// FormatVersion is the lake format that this release writes. It is the number of migrations.
const FormatVersion = len(migrations)

// migrations[i] takes a catalog from format i to format i+1. A released one never changes.
var migrations = [...]string{`
CREATE TABLE iceberg_tables (
	catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
	metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5),
	PRIMARY KEY (catalog_name, table_namespace, table_name));
CREATE TABLE iceberg_namespace_properties (
	catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL,
	property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000),
	PRIMARY KEY (catalog_name, namespace, property_key));

CREATE TABLE tarn_settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE tarn_log (position INTEGER PRIMARY KEY, time INTEGER NOT NULL);
CREATE INDEX tarn_log_time ON tarn_log (time);

CREATE TABLE tarn_tables (uuid TEXT PRIMARY KEY, name TEXT NOT NULL, indexes TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE tarn_snapshots (
	uuid TEXT NOT NULL, born INTEGER NOT NULL, died INTEGER NOT NULL, version INTEGER NOT NULL, content TEXT NOT NULL);
CREATE UNIQUE INDEX tarn_snapshots_died ON tarn_snapshots (uuid, died);
CREATE TABLE tarn_files (
	uuid TEXT NOT NULL, born INTEGER NOT NULL, died INTEGER NOT NULL, path TEXT NOT NULL, content TEXT NOT NULL, deleted BLOB);
CREATE INDEX tarn_files_died ON tarn_files (uuid, died);
CREATE TABLE tarn_commits (
	uuid TEXT NOT NULL, version INTEGER NOT NULL, position INTEGER NOT NULL, time INTEGER NOT NULL,
	step TEXT NOT NULL, note TEXT NOT NULL, inserted INTEGER NOT NULL, updated INTEGER NOT NULL, deleted INTEGER NOT NULL,
	feed TEXT NOT NULL, PRIMARY KEY (uuid, version));
CREATE TABLE tarn_garbage (position INTEGER NOT NULL, path TEXT NOT NULL, indexes TEXT NOT NULL);
CREATE INDEX tarn_garbage_position ON tarn_garbage (position);

CREATE TABLE tarn_steps (step TEXT PRIMARY KEY, revision INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE tarn_cursors (step TEXT NOT NULL, name TEXT NOT NULL, version INTEGER NOT NULL, PRIMARY KEY (step, name)) WITHOUT ROWID;
CREATE TABLE tarn_values (step TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (step, name)) WITHOUT ROWID;

CREATE TABLE tarn_runs (id INTEGER PRIMARY KEY, command TEXT NOT NULL, started INTEGER NOT NULL, finished INTEGER);
CREATE TABLE tarn_reports (id INTEGER PRIMARY KEY, run INTEGER NOT NULL, report TEXT NOT NULL);
CREATE INDEX tarn_reports_run ON tarn_reports (run);
`}

func (c *Catalog) migrate(ctx context.Context) error {
	var format int
	if err := each(ctx, c.db, "PRAGMA user_version", nil, list(&format), nil); err != nil || format == FormatVersion {
		return err
	}
	if err := c.checkFormat(format); err != nil {
		return err
	}
	// SQLite does not wait for its turn to change the journal mode.
	for deadline := time.Now().Add(busyTimeout); ; time.Sleep(5 * time.Millisecond) {
		_, err := c.db.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		if err == nil {
			break
		}
		if !isBusy(err) || time.Now().After(deadline) {
			return err
		}
	}
	return c.write(ctx, synced, func(t *transaction) {
		t.scan("PRAGMA user_version", nil, &format)
		t.fail(c.checkFormat(format))
		for ; format < FormatVersion && t.err == nil; format++ {
			t.exec(migrations[format])
		}
		t.exec(fmt.Sprintf("PRAGMA user_version = %d", FormatVersion))
	})
}

func (c *Catalog) checkFormat(format int) error {
	if format < 0 || format > FormatVersion {
		return fmt.Errorf("%s is in lake format %d, and this release of Tarn knows formats up to %d; install a newer release",
			c.path, format, FormatVersion)
	}
	return nil
}
