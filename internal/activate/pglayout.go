package activate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

type pgColumn struct{ Name, Type string }

// pgLayout is what was last written to a table.
type pgLayout struct {
	OID string
	// Created is set when Tarn made the table, whose columns then follow the fields. Another's table is never altered.
	Created bool
	// Columns has the types that Tarn would give them. The first Keys of them are the key.
	Columns []pgColumn
	Keys    int
}

func (l pgLayout) key() []pgColumn { return l.Columns[:l.Keys] }

func pgType(t schema.Type) string {
	switch t.Kind {
	case schema.KindInteger:
		return "bigint"
	case schema.KindNumber:
		return "numeric"
	case schema.KindFloat:
		return "double precision"
	case schema.KindBoolean:
		return "boolean"
	case schema.KindDate:
		return "date"
	case schema.KindDatetime:
		return "timestamptz"
	}
	return "text"
}

// fit readies the table for some fields of an object, and reports whether it is the one that was last written.
func (t *pgTable) fit(ctx context.Context, object *schema.Table, fields []string) (same bool, err error) {
	was, next := t.mark.Layout, pgLayout{Keys: len(object.Key)}
	for _, name := range fields {
		field, _ := object.Field(name)
		next.Columns = append(next.Columns, pgColumn{name, pgType(field.Type)})
	}
	same = t.oid != "" && t.oid == was.OID
	switch next.Created = t.oid == "" || same && was.Created; {
	case t.oid == "":
		if err = t.run(ctx, fmt.Sprintf("CREATE TABLE %s (%s); %s", t.name, listed(next.Columns, "%[1]s %[2]s"), t.addKey(next.key()))); err == nil {
			err = t.readOID(ctx)
		}
	case next.Created:
		err = t.alter(ctx, was, next)
	}
	if err != nil {
		return false, err
	}
	stored, err := t.storedColumns(ctx)
	if err != nil {
		return false, err
	}
	t.keys = next.Keys
	for i, wanted := range next.Columns {
		at := slices.IndexFunc(stored, func(column pgColumn) bool { return column.Name == wanted.Name })
		if at < 0 {
			at = slices.IndexFunc(stored, func(column pgColumn) bool { return strings.EqualFold(column.Name, wanted.Name) })
		}
		if at < 0 {
			return false, fmt.Errorf("it has no column %s; add that, or suit the fields to its columns with AS and key:", wanted.Name) //nolint:revive,staticcheck // a setting's name
		}
		t.columns, next.Columns[i].Name = append(t.columns, stored[at]), stored[at].Name
	}
	if !next.Created {
		err = t.withdraw(ctx, was, next, stored)
	}
	next.OID = t.oid
	t.mark.Layout = next
	return same, err
}

func (t *pgTable) storedColumns(ctx context.Context) (columns []pgColumn, err error) {
	rows, err := t.query(ctx, "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum", t.oid)
	for _, row := range rows {
		columns = append(columns, pgColumn{string(row[0]), string(row[1])})
	}
	return columns, err
}

// addKey gives no primary key to ids, whose qualifier may be null. Replication then needs another way to know a row.
func (t *pgTable) addKey(key []pgColumn) string {
	if len(key) == 1 {
		return fmt.Sprintf("ALTER TABLE %s ADD PRIMARY KEY (%s), REPLICA IDENTITY DEFAULT", t.name, listed(key, "%[1]s"))
	}
	return fmt.Sprintf("ALTER TABLE %s ADD UNIQUE (%s), REPLICA IDENTITY FULL", t.name, listed(key, "%[1]s"))
}

// alter has a table of Tarn's own follow an edit. A column whose type changed is made anew, and so is a key that changed.
func (t *pgTable) alter(ctx context.Context, was, next pgLayout) error {
	rekeyed := !slices.Equal(was.key(), next.key())
	differing := func(columns, others []pgColumn) []pgColumn {
		return slices.DeleteFunc(slices.Clone(columns), func(column pgColumn) bool {
			return slices.Contains(others, column) && (!rekeyed || !slices.Contains(was.key(), column))
		})
	}
	var statements []string
	if rekeyed {
		statements = append(statements, "DELETE FROM "+t.name)
	}
	if dropped := differing(was.Columns, next.Columns); len(dropped) > 0 {
		statements = append(statements, "ALTER TABLE "+t.name+" "+listed(dropped, "DROP COLUMN IF EXISTS %[1]s"))
	}
	if added := differing(next.Columns, was.Columns); len(added) > 0 {
		statements = append(statements, "ALTER TABLE "+t.name+" "+listed(added, "ADD COLUMN IF NOT EXISTS %[1]s %[2]s"))
	}
	if rekeyed {
		statements = append(statements, t.addKey(next.key()))
	}
	if len(statements) == 0 {
		return nil
	}
	return t.run(ctx, strings.Join(statements, "; "))
}

// withdraw takes out of another's table what is no longer sent: a field's values, or all rows if the key changed.
func (t *pgTable) withdraw(ctx context.Context, was, next pgLayout, stored []pgColumn) error {
	named := func(a, b pgColumn) bool { return a.Name == b.Name }
	if was.Keys > 0 && !slices.EqualFunc(was.key(), next.key(), named) {
		return t.run(ctx, "DELETE FROM "+t.name)
	}
	withdrawn := slices.DeleteFunc(slices.Clone(was.Columns), func(column pgColumn) bool {
		isIt := func(other pgColumn) bool { return named(column, other) }
		return slices.ContainsFunc(next.Columns, isIt) || !slices.ContainsFunc(stored, isIt)
	})
	if len(withdrawn) == 0 {
		return nil
	}
	return t.run(ctx, "UPDATE "+t.name+" SET "+listed(withdrawn, "%[1]s = DEFAULT"))
}
