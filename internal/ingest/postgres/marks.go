package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/connector"
)

// marks stand for the parts of the catalog through which a table's rows can change with nothing in the slot. Most are
// made of xmin, the transaction that last wrote a catalog row, so that a change shows even after it has been undone.
type marks struct {
	// Meaning covers the read columns' names, the labels and attributes within their types, and which partitions are attached.
	Meaning string `json:"meaning"`
	// File is another after any rewrite of the table, and Columns after any ALTER of a column that is read.
	File    string `json:"file"`
	Columns string `json:"columns"`
	// Publication is another after a change of what the publication publishes.
	Publication string `json:"publication"`
}

const marksQuery = `
WITH RECURSIVE wanted AS (
	SELECT attnum, attname, atttypid, xmin::text AS version FROM pg_attribute WHERE attrelid = $1::oid AND attnum = ANY ($2::int2[])
), types (id) AS (
	SELECT atttypid FROM wanted
	UNION
	SELECT part FROM types JOIN pg_type t ON t.oid = id, LATERAL (
		VALUES (t.typbasetype), (t.typelem)
		UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
		UNION ALL SELECT rngsubtype FROM pg_range r WHERE rngtypid = t.oid OR to_jsonb(r) ->> 'rngmultitypid' = t.oid::text
	) parts (part)
), meaning (fact) AS (
	SELECT format('column %s %s', attnum, attname) FROM wanted
	UNION ALL SELECT format('label %s %s', e.oid, e.xmin) FROM types JOIN pg_enum e ON enumtypid = id
	UNION ALL SELECT format('attribute %s %s %s', attrelid, attnum, atttypid)
		FROM types JOIN pg_type t ON t.oid = id JOIN pg_attribute ON attrelid = t.typrelid AND attnum > 0
	UNION ALL SELECT format('partition %s %s', inhrelid, i.xmin) FROM pg_partition_tree($1::oid) JOIN pg_inherits i ON inhrelid = relid AND level > 0
)
SELECT (SELECT string_agg(fact, ',' ORDER BY fact COLLATE "C") FROM meaning), relfilenode,
	(SELECT string_agg(version, ',' ORDER BY attnum) FROM wanted), (SELECT xmin FROM pg_publication WHERE pubname = $3)
FROM pg_class WHERE oid = $1::oid`

func (s *Source) readMarks(ctx context.Context, slot string) (marks, error) {
	numbers := "{" + strings.Join(s.table.wanted, ",") + "}"
	found, err := s.records(ctx, "meaning file columns publication", marksQuery, s.table.record["oid"], numbers, s.publicationOf(slot))
	if err != nil {
		return marks{}, err
	} else if len(found) == 0 {
		return marks{}, fmt.Errorf("the table %s has just been dropped; run again", s.table.name())
	}
	r := found[0]
	return marks{Meaning: digest(r["meaning"]), File: r["file"], Columns: digest(r["columns"]), Publication: r["publication"]}, nil
}

// checkUnlogged asks for a snapshot if rows may have changed since a place without the slot hearing of it. Otherwise it
// gives the marks as they are now. A place that has none takes them as they are.
func (s *Source) checkUnlogged(ctx context.Context, from place) (marks, error) {
	now, err := s.readMarks(ctx, from.Slot)
	if err != nil {
		return now, err
	}
	publication, _, err := s.findPublication(ctx, s.table, s.publicationOf(from.Slot))
	// PostgreSQL keeps a table logged while a publication names it, so its other rewrites, such as VACUUM FULL, change no value.
	staysLogged := !strings.HasSuffix(publication, notNamed)
	switch before := from.Marks; {
	case err != nil:
		return now, err
	case publication != from.Publication:
		return now, reload("the publication changed")
	case before == marks{}:
	case now.Publication != before.Publication:
		return now, reload("the publication changed")
	case now.Meaning != before.Meaning:
		return now, reload("a column's name or type, or a partition, was altered")
	case now.File != before.File && (now.Columns != before.Columns || !staysLogged):
		return now, reload("the table was rewritten")
	}
	return now, nil
}

func reload(cause string) error { return fmt.Errorf("%w: %s", connector.ErrReload, cause) }
