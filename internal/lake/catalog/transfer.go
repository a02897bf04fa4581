package catalog

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// layout is one table, as both databases have it.
type layout struct {
	name, columns string
	raw           []string // the columns of rawText
	serial        string   // the column that numbers new rows
}

func layouts() []layout {
	return []layout{
		{name: "tarn_settings", columns: "name value"},
		{name: "tarn_log", columns: "position time"},
		{name: "tarn_tables", columns: "uuid name indexes scrubbed"},
		{name: "tarn_lent", columns: "path branch"},
		{name: "tarn_snapshots", columns: "uuid born died version content"},
		{name: "tarn_files", columns: "uuid born died path content deleted rowid", serial: "rowid"},
		{name: "tarn_commits", columns: "uuid version position time step note inserted updated deleted feed", raw: []string{"note"}},
		{name: "tarn_tails", columns: "uuid version entry"},
		{name: "tarn_garbage", columns: "position path indexes"},
		{name: "tarn_steps", columns: "step revision"},
		{name: "tarn_cursors", columns: "step name version"},
		{name: "tarn_values", columns: "step name value", raw: []string{"name", "value"}},
		{name: "tarn_runs", columns: "id command started finished", serial: "id"},
		{name: "tarn_reports", columns: "id run report", serial: "id"},
		{name: "iceberg_tables", columns: "catalog_name table_namespace table_name metadata_location previous_metadata_location iceberg_type"},
		{name: "iceberg_namespace_properties", columns: "catalog_name namespace property_key property_value"},
	}
}

func tableNames() (names []string) {
	for _, table := range layouts() {
		if strings.HasPrefix(table.name, "tarn_") {
			names = append(names, table.name)
		}
	}
	return names
}

// Import makes a PostgreSQL catalog that has no commit equal to what a reader of a SQLite one sees, with some more
// settings, in one transaction.
func (c *Catalog) Import(ctx context.Context, source *Reader, settings map[string]string) error {
	return c.change(ctx, synced, func(t *transaction) {
		var head int64
		if t.scan(headQuery, nil, &head); head > 0 {
			t.fail(fmt.Errorf("%s already holds a lake; give lake: catalog: an empty database or schema", c))
		}
		for _, name := range tableNames() {
			t.exec("DELETE FROM " + name)
		}
		for _, table := range layouts() {
			if t.err == nil {
				t.fail(source.held.query(func(from querier) error { return table.copy(ctx, from, t.conn) }))
			}
			if table.serial != "" {
				t.exec(fmt.Sprintf("SELECT setval(pg_get_serial_sequence('%[1]s', '%[2]s'), coalesce(max(%[2]s), 0) + 1, false) FROM %[1]s", table.name, table.serial))
			}
		}
		for name, value := range settings {
			t.set(name, value)
		}
		t.exec("ANALYZE " + strings.Join(tableNames(), ", "))
		c.announce(t, Committed)
	})
}

func (l layout) copy(ctx context.Context, from querier, to *sql.Conn) error {
	columns := strings.Fields(l.columns)
	rows, err := from.QueryContext(ctx, fmt.Sprintf("SELECT %s FROM %s", strings.Join(columns, ", "), l.name)) //nolint:rowserrcheck // next does
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	values, into := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		into[i] = &values[i]
	}
	next := func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		err := rows.Scan(into...)
		for i, value := range values {
			if text, isText := value.(string); isText && slices.Contains(l.raw, columns[i]) {
				values[i] = []byte(text)
			}
		}
		return values, err
	}
	return to.Raw(func(conn any) error {
		_, err := conn.(*stdlib.Conn).Conn().CopyFrom(ctx, pgx.Identifier{l.name}, columns, pgx.CopyFromFunc(next))
		return err
	})
}
