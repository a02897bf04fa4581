package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/schema"
)

// table is what the catalog says of the table and of the user's rights.
type table struct {
	record
	columns   []column
	wanted    []string // the numbers of the columns that the stream reads
	described *connector.Description
}

type column struct {
	connector.Field
	number, typeID, modifier string
	generated                bool
}

const tableColumns = `oid name user database kind persistence identity has_children has_row_security may_replicate may_publish
	standby version wal_level key deferrable identity_key partitions blind_partition`

// A partition's truncation, arrival or departure is not replicated, so each one's file counts towards the identity.
const tableQuery = `
SELECT c.oid, format('%I.%I', n.nspname, c.relname), quote_ident(current_user),
	(SELECT oid || ' ' || datname FROM pg_database WHERE datname = current_database()),
	c.relkind, c.relpersistence, c.relreplident,
	c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid), row_security_active(c.oid),
	EXISTS (SELECT FROM pg_roles r WHERE r.rolname = current_user AND (r.rolsuper OR r.rolreplication)
		OR r.rolname = 'rds_replication' AND pg_has_role(r.oid, 'MEMBER')),
	pg_has_role(c.relowner, 'USAGE') AND has_database_privilege(current_database(), 'CREATE'),
	pg_is_in_recovery(), current_setting('server_version_num'), current_setting('wal_level'),
	array_to_string(k.indkey[0:k.indnkeyatts - 1], ' '), NOT k.indimmediate, array_to_string(i.indkey[0:i.indnkeyatts - 1], ' '),
	p.files, p.blind
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_index k ON k.indrelid = c.oid AND k.indisprimary
LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indisreplident,
LATERAL (
	SELECT string_agg(leaf.relfilenode::text, ' ' ORDER BY leaf.oid) AS files,
		min(leaf.oid::regclass::text) FILTER (WHERE leaf.relreplident <> c.relreplident OR leaf.relpersistence <> 'p' OR leaf.relkind <> 'r') AS blind
	FROM pg_partition_tree(c.oid) tree JOIN pg_class leaf ON leaf.oid = tree.relid WHERE tree.isleaf AND c.relkind = 'p'
) p
WHERE c.oid = to_regclass($1) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')`

// A domain is read as the type that it is based on.
const columnQuery = `
WITH RECURSIVE typed AS (
	SELECT attnum, atttypid AS base, atttypmod AS modifier FROM pg_attribute WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped
	UNION ALL
	SELECT attnum, typbasetype, typtypmod FROM typed JOIN pg_type t ON t.oid = base AND typtype = 'd'
)
SELECT attnum, attname, atttypid, atttypmod, attgenerated <> '', base, modifier,
	t.typoutput = 'array_out'::regproc AND t.typdelim = ','
FROM typed JOIN pg_type t ON t.oid = base AND typtype <> 'd' JOIN pg_attribute USING (attnum)
WHERE attrelid = $1::oid AND has_column_privilege(attrelid, attnum, 'SELECT') ORDER BY attnum`

// Describe implements connector.Source.
func (s *Source) Describe(ctx context.Context, wanted []string) (*connector.Description, error) {
	t, err := s.describe(ctx, wanted)
	if err != nil {
		return nil, err
	}
	s.table, s.wanted = t, wanted
	described := *t.described
	return &described, nil
}

func (s *Source) describe(ctx context.Context, wanted []string) (*table, error) {
	defer s.Close() // a run may take long to come to this stream
	found, err := s.records(ctx, tableColumns, tableQuery, s.settings.Table)
	switch {
	case codeOf(err) != "" && s.conn != nil:
		return nil, fmt.Errorf("look up the table %s: %w", s.settings.Table, err)
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, s.noSuchTable(ctx)
	}
	t := &table{record: found[0], described: &connector.Description{Whole: true}}
	columns, err := s.records(ctx, "number name type modifier generated base base_modifier is_array", columnQuery, t.record["oid"])
	if err != nil {
		return nil, err
	} else if len(columns) == 0 {
		return nil, fmt.Errorf("the user may read no column of %s; run GRANT SELECT ON %[1]s TO %s", t.name(), t.record["user"])
	}
	identity := []string{t.record["database"], t.record["oid"], t.record["partitions"]}
	var generated []string
	for _, r := range columns {
		c := column{connector.Field{Name: r["name"], Type: typeOf(r["base"], r["base_modifier"])}, r["number"], r["type"], r["modifier"], r.is("generated")}
		t.columns, t.described.Fields = append(t.columns, c), append(t.described.Fields, c.Field)
		if r.is("is_array") {
			t.described.Lists = append(t.described.Lists, c.Name)
		}
		if s.Modified != "" && schema.SameField(s.Modified, c.Name) {
			t.described.Modified = c.Name
		}
		if wanted != nil && !slices.ContainsFunc(wanted, func(name string) bool { return schema.SameField(name, c.Name) }) {
			continue
		}
		t.wanted = append(t.wanted, c.number)
		if identity = append(identity, c.number, c.typeID, c.modifier); c.generated { // changing a type rewrites rows, unseen by the slot
			generated = append(generated, c.Name)
		}
	}
	if s.Modified != "" && t.described.Modified == "" {
		return nil, fmt.Errorf("modified: %s has no column %s that the user may read; correct or remove that setting", t.name(), s.Modified)
	}
	t.described.Identity = digest(strings.Join(identity, "/"))
	if t.described.Key = t.namesOf(t.record["key"]); t.record["key"] == "" {
		t.described.Key = t.namesOf(t.record["identity_key"])
	}
	t.described.Obstacle, err = s.obstacleOf(ctx, t, generated)
	return t, err
}

func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

func (s *Source) noSuchTable(ctx context.Context) error {
	const query = `SELECT format('%I.%I', table_schema, table_name) FROM information_schema.tables
		WHERE table_schema NOT IN ('pg_catalog', 'information_schema') LIMIT 5000`
	tables, _ := s.records(ctx, "name", query) // only for the hint
	var names []string
	for _, t := range tables {
		names = append(names, t["name"], strings.TrimPrefix(t["name"], "public."))
	}
	return fmt.Errorf("the database has no table %s%s; write table: as in SQL, with double quotes around a name that has capitals",
		s.settings.Table, schema.DidYouMean(s.settings.Table, names))
}

func (t *table) name() string { return t.record["name"] }

// namesOf is nil unless the user may read all the columns with those numbers.
func (t *table) namesOf(numbers string) (names []string) {
	for number := range strings.FieldsSeq(numbers) {
		at := slices.IndexFunc(t.columns, func(c column) bool { return c.number == number })
		if at < 0 {
			return nil
		}
		names = append(names, t.columns[at].Name)
	}
	return names
}

// obstacleOf lists all that must change before the table can be replicated, unless nothing would do.
func (s *Source) obstacleOf(ctx context.Context, t *table, generated []string) (string, error) {
	const oldestVersion = 13_0000
	version, _ := strconv.Atoi(t.record["version"])
	switch kind := t.record["kind"]; {
	case s.settings.Streaming == "off":
		return "streaming: is off; remove that setting to stream", nil
	case kind != "r" && kind != "p":
		return t.name() + " is a view or a foreign table, whose changes are not logged; stream the tables under it, and join them in a transform", nil
	case version < oldestVersion:
		return "the server is older than PostgreSQL 13; upgrade it to stream", nil
	case t.is("standby"):
		return "the server is a standby; point url: at the primary to stream", nil
	}
	var obstacles []string
	add := func(holds bool, format string, args ...any) {
		if holds {
			obstacles = append(obstacles, fmt.Sprintf(format, args...))
		}
	}
	user, name := t.record["user"], t.name()
	add(t.record["wal_level"] != "logical", "wal_level is %s; run ALTER SYSTEM SET wal_level = logical, and restart the server", t.record["wal_level"])
	add(!t.is("may_replicate"), "the user may not replicate; run ALTER ROLE %s REPLICATION", user)
	add(t.record["persistence"] != "p", "the table is unlogged; run ALTER TABLE %s SET LOGGED", name)
	add(t.is("has_children"), "other tables inherit from it; give each a stream of its own")
	add(t.is("has_row_security"), "row security hides rows that replication would show; run ALTER ROLE %s BYPASSRLS if the user may see them all", user)
	add(t.is("deferrable"), "its primary key is deferrable, so a change does not name one row; make the key NOT DEFERRABLE")
	add(!t.logsKey(), "its changes do not log a key; give it a primary key, and run ALTER TABLE %s REPLICA IDENTITY DEFAULT", name)
	add(t.record["blind_partition"] != "", "the partition %s is not logged as the table is; make it a logged table with the same REPLICA IDENTITY", t.record["blind_partition"])
	add(len(generated) > 0, "generated columns are not replicated (%s); list the others under fields:, and compute these with a formula", strings.Join(generated, ", "))
	if s.settings.Publication == "" {
		add(!t.is("may_publish"), "the user may not publish the table; have its owner run %s, and set publication: tarn", t.publishing("tarn"))
	} else {
		id, _, err := s.findPublication(ctx, t, s.settings.Publication)
		if err != nil {
			return "", err
		}
		add(id == "", "the publication %s does not publish every change of the table; have its owner run %s", s.settings.Publication, t.publishing(quoteName(s.settings.Publication)))
	}
	return strings.Join(obstacles, ". Also, "), nil
}

// logsKey must hold before the table is published, or else the database would refuse its updates and deletes.
func (t *table) logsKey() bool {
	switch t.record["identity"] {
	case "f", "d": // without a unique key, a change does not name one row
		return t.record["key"] != "" && len(t.described.Key) > 0
	case "i":
		logged := t.namesOf(t.record["identity_key"])
		return len(logged) > 0 && !slices.ContainsFunc(t.described.Key, func(name string) bool { return !slices.Contains(logged, name) })
	}
	return false
}
