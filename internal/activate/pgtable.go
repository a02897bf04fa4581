package activate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndata/tarn/internal/ingest/postgres"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

const (
	// marksTable is beside the tables that activations write, with a row for each.
	marksTable = "tarn_deliveries"

	statementRows  = 2000
	statementBytes = 4 << 20
	statementTime  = 5 * time.Minute
)

// pgTable is a table during one transaction. Names reach PostgreSQL quoted, and values only as parameters.
type pgTable struct {
	conn *pgconn.PgConn
	// name and marks are quoted, with their schema. own is the table's bare name.
	name, marks, own string
	oid              string // empty if there is no such table
	mark             pgMark
	// columns are those that are written, the key's first, with the types that the table gives them.
	columns []pgColumn
	keys    int
}

// pgMark is a row of marksTable.
type pgMark struct {
	Owner, Stamp string
	Version      int64
	Layout       pgLayout
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// openTable begins the transaction, and waits until no other delivery writes the table.
func openTable(ctx context.Context, to project.Destination) (*pgTable, error) {
	conn, err := postgres.Connect(ctx, "postgres", to.Postgres, false)
	if err != nil {
		return nil, err
	}
	t := &pgTable{conn: conn}
	if err = t.find(ctx, to.Table); err == nil {
		err = t.begin(ctx)
	}
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *pgTable) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = t.conn.Close(ctx) // which undoes what was not committed
}

func (t *pgTable) run(ctx context.Context, statements string) error {
	ctx, cancel := context.WithTimeout(ctx, statementTime)
	defer cancel()
	return t.conn.Exec(ctx, statements).Close()
}

func (t *pgTable) query(ctx context.Context, statement string, args ...string) ([][][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, statementTime)
	defer cancel()
	var values [][]byte
	for _, arg := range args {
		values = append(values, []byte(arg))
	}
	result := t.conn.ExecParams(ctx, statement, values, nil, nil, nil).Read()
	return result.Rows, result.Err
}

// value runs a query of one value, which is empty for null.
func (t *pgTable) value(ctx context.Context, statement string, args ...string) (string, error) {
	rows, err := t.query(ctx, statement, args...)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return string(rows[0][0]), nil
}

// find reads the table's name as PostgreSQL does, and makes sure of marksTable.
func (t *pgTable) find(ctx context.Context, written string) error {
	rows, err := t.query(ctx, `SELECT cardinality(p), p[cardinality(p)], CASE WHEN cardinality(p) = 2 THEN p[1] ELSE coalesce(
		(SELECT nspname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass(quote_ident(p[1]))), current_schema()::text) END
		FROM parse_ident($1) AS p`, written)
	if failure, _ := errors.AsType[*pgconn.PgError](err); err != nil && (failure == nil || !isMisfit(failure)) {
		return err
	} else if err != nil || !slices.Contains([]string{"1", "2"}, string(rows[0][0])) || string(rows[0][1]) == marksTable || rows[0][2] == nil {
		return errors.New(`table: must be a name such as public.audience, or 'public."My Audience"', and not ` + marksTable)
	}
	within := quoted(string(rows[0][2])) + "."
	t.own = string(rows[0][1])
	t.name, t.marks = within+quoted(t.own), within+marksTable
	if found, err := t.value(ctx, "SELECT to_regclass($1)", t.marks); found != "" || err != nil {
		return err
	}
	return t.run(ctx, `SELECT pg_advisory_xact_lock(hashtext('tarn_deliveries')); CREATE TABLE IF NOT EXISTS `+t.marks+` (table_name text PRIMARY KEY,
		owner text NOT NULL, stamp text NOT NULL, version bigint NOT NULL, layout jsonb NOT NULL, delivered_at timestamptz NOT NULL)`)
}

func (t *pgTable) begin(ctx context.Context) error {
	err := t.run(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '10s'; SET LOCAL synchronous_commit = on; SET CONSTRAINTS ALL IMMEDIATE")
	if err == nil {
		_, err = t.query(ctx, "SELECT pg_advisory_xact_lock(hashtext('tarn'), hashtext($1))", t.name)
	}
	if err == nil {
		err = t.readOID(ctx)
	}
	if err != nil {
		return err
	}
	mark, err := t.value(ctx, "SELECT to_json(m) FROM "+t.marks+" AS m WHERE table_name = $1", t.own)
	if err != nil || mark == "" {
		return err
	}
	return json.Unmarshal([]byte(mark), &t.mark)
}

func (t *pgTable) readOID(ctx context.Context) (err error) {
	t.oid, err = t.value(ctx, "SELECT to_regclass($1)::oid", t.name)
	return err
}

func (t *pgTable) commit(ctx context.Context, owner, stamp string, version int64) error {
	layout, _ := json.Marshal(t.mark.Layout) // plain data always encodes
	_, err := t.query(ctx, "INSERT INTO "+t.marks+` (table_name, owner, stamp, version, layout, delivered_at) VALUES ($1, $2, $3, $4, $5, now())
		ON CONFLICT (table_name) DO UPDATE SET owner = $2, stamp = $3, version = $4, layout = $5, delivered_at = now()`,
		t.own, owner, stamp, strconv.FormatInt(version, 10), string(layout))
	if err != nil {
		return err
	}
	return t.run(ctx, "COMMIT")
}

func (t *pgTable) count(ctx context.Context) (int64, error) {
	if t.oid == "" {
		return 0, nil
	}
	count, err := t.value(ctx, "SELECT count(*) FROM "+t.name)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(count, 10, 64)
}

func (t *pgTable) isEmpty(ctx context.Context) (bool, error) {
	found, err := t.value(ctx, "SELECT 1 FROM "+t.name+" LIMIT 1")
	return found == "", err
}

// listed prints each column by a format, in which %[1]s is its name and %[2]s its type.
func listed(columns []pgColumn, format string) string {
	var items []string
	for _, column := range columns {
		items = append(items, fmt.Sprintf(format, quoted(column.Name), column.Type))
	}
	return strings.Join(items, ", ")
}

// sent reads the parameter as the rows s, by the rules of the table's own types.
func sent(columns []pgColumn) string {
	return "json_to_recordset($1::json) AS s(" + listed(columns, "%[1]s %[2]s") + ")"
}

// sameKey matches the rows t and s. Only a qualifier can be null.
func (t *pgTable) sameKey() string {
	condition := listed(t.columns[:1], "t.%[1]s = s.%[1]s")
	if t.keys > 1 {
		condition += listed(t.columns[1:2], " AND t.%[1]s IS NOT DISTINCT FROM s.%[1]s")
	}
	return condition
}

// insert, upsert and delete are statements for try.
func (t *pgTable) insert() string {
	return fmt.Sprintf("WITH added AS (INSERT INTO %s (%s) SELECT * FROM %s RETURNING 1) SELECT count(*) FROM added", t.name, listed(t.columns, "%[1]s"), sent(t.columns))
}

func (t *pgTable) upsert() string {
	changed := "SELECT 1 WHERE false"
	if others := t.columns[t.keys:]; len(others) > 0 { // compared as text, since not every type has an equality
		changed = fmt.Sprintf("UPDATE %s AS t SET %s FROM s WHERE %s AND ROW(%s)::text <> ROW(%s)::text RETURNING 1",
			t.name, listed(others, "%[1]s = s.%[1]s"), t.sameKey(), listed(others, "t.%[1]s"), listed(others, "s.%[1]s"))
	}
	return fmt.Sprintf(`WITH s AS (SELECT * FROM %s), changed AS (%s),
		added AS (INSERT INTO %s (%s) SELECT * FROM s WHERE NOT EXISTS (SELECT FROM %[3]s AS t WHERE %[5]s) RETURNING 1)
		SELECT (SELECT count(*) FROM changed) + (SELECT count(*) FROM added)`, sent(t.columns), changed, t.name, listed(t.columns, "%[1]s"), t.sameKey())
}

func (t *pgTable) delete() string {
	return fmt.Sprintf("WITH gone AS (DELETE FROM %s AS t USING %s WHERE %s RETURNING 1) SELECT count(*) FROM gone", t.name, sent(t.columns[:t.keys]), t.sameKey())
}

// try runs a statement for some rows, in halves until each that the table refuses is alone, and counts what changed.
// misfit says that a value does not suit its column's type.
func (t *pgTable) try(ctx context.Context, statement string, rows []schema.Row, refuse func(row schema.Row, why *refusal, misfit bool) error) (int64, error) {
	var names []string
	for _, column := range t.columns[:len(rows[0])] {
		names = append(names, column.Name)
	}
	objects := []byte("[")
	for _, row := range rows {
		objects = append(render.AppendObject(objects, names, row), ',')
	}
	objects[len(objects)-1] = ']'
	if err := t.run(ctx, "SAVEPOINT batch"); err != nil {
		return 0, err
	}
	count, err := t.value(ctx, statement, string(objects))
	if err == nil {
		changed, _ := strconv.ParseInt(count, 10, 64) // 0 for a statement that gives no count
		return changed, t.run(ctx, "RELEASE batch")
	}
	failure, _ := errors.AsType[*pgconn.PgError](err)
	if failure == nil || !t.blamesRow(failure) {
		return 0, err
	} else if err := t.run(ctx, "ROLLBACK TO batch; RELEASE batch"); err != nil {
		return 0, err
	} else if len(rows) == 1 {
		return 0, refuse(rows[0], &refusal{reason: "PostgreSQL answered " + failure.Code, quote: excerpt(failure.Message)}, isMisfit(failure))
	}
	first, err := t.try(ctx, statement, rows[:len(rows)/2], refuse)
	if err != nil {
		return 0, err
	}
	second, err := t.try(ctx, statement, rows[len(rows)/2:], refuse)
	return first + second, err
}

func isMisfit(failure *pgconn.PgError) bool { return strings.HasPrefix(failure.Code, "22") }

// blamesRow is true of a value or a constraint's failure, unless the column is one that no row fills.
func (t *pgTable) blamesRow(failure *pgconn.PgError) bool {
	const constraintClass, notNull, tooLargeToIndex = "23", "23502", "54000"
	if failure.Code == notNull && failure.ColumnName != "" {
		return slices.ContainsFunc(t.columns, func(column pgColumn) bool { return column.Name == failure.ColumnName })
	}
	return isMisfit(failure) || strings.HasPrefix(failure.Code, constraintClass) || failure.Code == tooLargeToIndex
}

// eachStranger passes on the table's keys, as text, that are not among those which members adds.
func (t *pgTable) eachStranger(ctx context.Context, take func(context.Context, []schema.Row) error, members func(add func(context.Context, []schema.Row) error) error) error {
	key := t.columns[:t.keys]
	err := t.run(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s; CREATE TEMPORARY TABLE tarn_members (%s) ON COMMIT DROP",
		t.name, listed(key[:1], "%[1]s IS NULL"), listed(key, "%[1]s %[2]s")))
	if err == nil {
		err = members(func(ctx context.Context, keys []schema.Row) error {
			// A key that the table cannot hold is refused again with its row.
			_, err := t.try(ctx, "INSERT INTO pg_temp.tarn_members SELECT * FROM "+sent(key), keys, func(schema.Row, *refusal, bool) error { return nil })
			return err
		})
	}
	if err == nil {
		err = t.run(ctx, fmt.Sprintf(`ANALYZE pg_temp.tarn_members; SET LOCAL cursor_tuple_fraction = 1;
			DECLARE strangers CURSOR FOR SELECT %s FROM %s AS t WHERE NOT EXISTS (SELECT FROM pg_temp.tarn_members AS s WHERE %s)`, listed(key, "t.%[1]s"), t.name, t.sameKey()))
	}
	for err == nil {
		var found [][][]byte
		if found, err = t.query(ctx, fmt.Sprint("FETCH ", statementRows, " FROM strangers")); err != nil || len(found) == 0 {
			break
		}
		keys := make([]schema.Row, len(found))
		for i, values := range found {
			keys[i] = make(schema.Row, len(values))
			for at, value := range values {
				if value != nil {
					keys[i][at] = string(value)
				}
			}
		}
		err = take(ctx, keys)
	}
	return err
}
