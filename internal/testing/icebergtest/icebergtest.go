// Package icebergtest writes Iceberg tables with iceberg-go, as another engine would.
package icebergtest

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	sqlcatalog "github.com/apache/iceberg-go/catalog/sql"
	"github.com/apache/iceberg-go/table"
	_ "modernc.org/sqlite" // the catalog's driver
)

// The table's name, and its catalog's file.
const (
	Name        = "shop.orders"
	CatalogFile = "outside.db"
)

// Table is one in a SQLite catalog. Its first field is an integer named id.
type Table struct {
	*table.Table
	db *sql.DB
}

// Create makes the catalog and the table in a folder. Close it.
func Create(ctx context.Context, dir string, schema *iceberg.Schema, options ...catalog.CreateTableOpt) (*Table, error) {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(dir, CatalogFile)+"?_pragma=busy_timeout(10000)&_pragma=synchronous(off)")
	if err != nil {
		return nil, err
	}
	made, name := &Table{db: db}, strings.Split(Name, ".")
	c, err := sqlcatalog.NewCatalog("outside", db, sqlcatalog.SQLite, iceberg.Properties{"warehouse": "file://" + filepath.Join(dir, "outside")})
	if err == nil {
		err = c.CreateNamespace(ctx, name[:1], nil)
	}
	if err == nil {
		made.Table, err = c.CreateTable(ctx, name, schema, options...)
	}
	return made, err
}

// Close ends the catalog's connections.
func (t *Table) Close() error { return t.db.Close() }

// Change commits what edit does.
func (t *Table) Change(ctx context.Context, edit func(*table.Transaction) error) error {
	transaction := t.NewTransaction()
	if err := edit(transaction); err != nil {
		return err
	}
	next, err := transaction.Commit(ctx)
	if err == nil {
		t.Table = next
	}
	return err
}

// Batch reads a JSON array of objects in a schema.
func Batch(schema *iceberg.Schema, rows string) (arrow.RecordBatch, error) {
	shape, err := table.SchemaToArrowSchema(schema, nil, true, false)
	if err != nil {
		return nil, err
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, shape, strings.NewReader(rows))
	return batch, err
}

// Append adds the rows of a JSON array.
func (t *Table) Append(ctx context.Context, rows string) error {
	batch, err := Batch(t.Schema(), rows)
	if err != nil {
		return err
	}
	return t.Change(ctx, func(transaction *table.Transaction) error {
		return transaction.AppendTable(ctx, array.NewTableFromRecords(batch.Schema(), []arrow.RecordBatch{batch}), batch.NumRows(), nil)
	})
}

// Delete removes the rows with two or more ids, by rewriting their files or by adding position deletes or vectors.
func (t *Table) Delete(ctx context.Context, rewrites bool, ids ...int64) error {
	mode := map[bool]string{true: table.WriteModeCopyOnWrite, false: table.WriteModeMergeOnRead}[rewrites]
	return t.Change(ctx, func(transaction *table.Transaction) error {
		return errors.Join(transaction.SetProperties(iceberg.Properties{table.WriteDeleteModeKey: mode}),
			transaction.Delete(ctx, iceberg.IsIn(iceberg.Reference("id"), ids...), nil))
	})
}

// Compact rewrites each partition's files.
func (t *Table) Compact(ctx context.Context) error {
	tasks, err := t.Scan().PlanFiles(ctx)
	if err != nil || len(tasks) == 0 {
		return err
	}
	groups := map[string][]table.FileScanTask{}
	for _, task := range tasks {
		folder := filepath.Dir(task.File.FilePath())
		groups[folder] = append(groups[folder], task)
	}
	var all []table.CompactionTaskGroup
	for folder, tasks := range groups {
		all = append(all, table.CompactionTaskGroup{PartitionKey: folder, Tasks: tasks})
	}
	return t.Change(ctx, func(transaction *table.Transaction) error {
		_, err := transaction.RewriteDataFiles(ctx, all, table.RewriteDataFilesOptions{})
		return err
	})
}
