package pgcatalog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

func factsOf(objects, fields int) Facts {
	facts := Facts{Path: schema.PublicLayers, Settings: map[string]string{}, Constants: map[string]string{"current_user": "bi"}}
	for i := range objects {
		shape := schema.Shape{Name: schema.Name{Layer: schema.Lake, Object: fmt.Sprintf("o%d", i)}, Key: []string{"f0"}}
		for j := range fields {
			shape.Fields = append(shape.Fields, schema.Field{Name: fmt.Sprintf("f%d", j), Type: []schema.Type{schema.Text, schema.Email}[j%2]})
		}
		facts.Objects = append(facts.Objects, shape.Table())
	}
	return facts
}

// answerOf gives the rows, or the SQLSTATE, or "refused" if the text never reached the engine.
func answerOf(ctx context.Context, e *Engine, facts Facts, text string) string {
	var rows strings.Builder
	err := e.Query(ctx, facts, Query{Text: text, Head: func([]Column, []uint32) error { return nil }, Row: func(row schema.Row) error {
		fmt.Fprint(&rows, row)
		return nil
	}})
	if _, refused := errors.AsType[*sql.Error](err); refused {
		return "refused"
	} else if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Code
	} else if err != nil {
		return err.Error()
	}
	return rows.String()
}

func TestManyObjects(t *testing.T) {
	var e Engine
	defer e.Close()
	facts := factsOf(1000, 20)
	for text, want := range map[string]string{
		"SELECT count(*) FROM pg_class WHERE relkind = 'r' AND relnamespace = 'lake'::regnamespace AND pg_table_is_visible(oid)":                     "[1000]",
		"SELECT count(col_description(format('%I.%I', table_schema, table_name)::regclass, ordinal_position)) FROM information_schema.columns":       "[10000]",
		"SELECT count(DISTINCT attrelid::regclass::text), max(format_type(atttypid, atttypmod)), count(pg_get_indexdef(attrelid)) FROM pg_attribute": "[2000 text 1000]",
	} {
		if got := answerOf(t.Context(), &e, facts, text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	// Another caller's objects are not left over, and ids do not depend on them.
	const id = "SELECT 'o0'::regclass::oid"
	if got := answerOf(t.Context(), &e, factsOf(1, 1), "SELECT count(*), ("+id+") = "+strings.Trim(answerOf(t.Context(), &e, facts, id), "[]")+" FROM pg_stat_user_tables"); got != "[1 t]" {
		t.Errorf("with one object: %s", got)
	}
}

func TestLocked(t *testing.T) {
	var e Engine
	defer e.Close()
	file, facts := filepath.Join(t.TempDir(), "rows.csv"), factsOf(0, 0)
	if err := os.WriteFile(file, []byte("a\nsecret\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	large := "'" + strings.Repeat("x", 1000) + "'"
	for _, c := range [][2]string{
		{"SELECT * FROM read_csv('" + file + "')", "refused"},
		{"SELECT * FROM '" + file + "'", "42000"},
		{"SELECT * FROM duckdb_settings()", "refused"},
		{"SELECT 1) AS t; SET threads = 2; SELECT (1", "refused"},
		{"SELECT * FROM pg_catalog.pg_nothing", "refused"},
		{"SELECT " + large + " FROM generate_series(1, 40000)", "53200"},
		{"SELECT count(*) FROM pg_stat_user_tables", "[0]"},
	} {
		if got := answerOf(t.Context(), &e, facts, c[0]); got != c[1] {
			t.Errorf("%.80s: got %.80s, want %s", c[0], got, c[1])
		}
	}

	// The engine refuses these itself, should any pass the translation.
	w, err := e.take(t.Context(), metadataOf(facts))
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"SELECT content FROM read_text('" + file + "')", "COPY (SELECT 1) TO '" + file + "'", "ATTACH '" + file + ".db'", "SET enable_external_access = true"} {
		if _, err := w.ask(t.Context(), request{SQL: text}); err == nil {
			t.Errorf("%s ran", text)
		}
	}
	if w.process.Memory() > 0 { // DuckDB's own limit does not count this text of a gigabyte
		if _, err := w.ask(t.Context(), request{SQL: "SELECT md5(replace(replace(a, 'x', a), 'x', a)) FROM (SELECT " + large + " AS a)"}); !errors.Is(err, errTooLarge) || !w.stopped {
			t.Errorf("past the memory limit: %v", err)
		}
	}
	e.release(w)
}

// FuzzTranslate holds that whatever passes is one statement whose brackets match, so that it cannot leave the query that wraps it.
func FuzzTranslate(f *testing.F) {
	for _, seed := range []string{
		`SELECT c.oid::pg_catalog.regclass, format('%I %s', a, $2) FROM pg_catalog.pg_class c, generate_series(0, 1) s WHERE relname OPERATOR(pg_catalog.~) E'\'' COLLATE "C"`,
		`WITH t (a) AS (SELECT ARRAY[1], CAST(i.indkey[0] AS int2[]) FROM pg_index i) SELECT DISTINCT ON (a) (x).n, t.* FROM t WHERE a = ANY ('{1,"b"}') AND b LIKE $$a$$ || $1`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		translated, err := translate(text)
		if err != nil {
			return
		}
		depth, printed := 0, translated.with(make([]string, sql.MaxParameters), func(int) int { return 0 })
		var quote rune
		for _, r := range printed {
			switch {
			case r == quote:
				quote = 0
			case quote != 0:
			case r == '\'' || r == '"':
				quote = r
			case r == '(':
				depth++
			case r == ')':
				depth--
			}
			if depth < 0 || r == ';' && quote == 0 {
				t.Fatalf("%q became %s", text, printed)
			}
		}
		if depth != 0 || quote != 0 {
			t.Fatalf("%q became %s", text, printed)
		}
	})
}
