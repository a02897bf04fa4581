package bind_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
)

// faults marks with ^ the place that each error must name.
var faults = map[string]string{
	"SELECT id, ^amuont FROM o":                                                   `unknown column "amuont" (did you mean "amount"?)`,
	"SELECT ^c.zzz FROM c":                                                        "the columns are id, name, tier",
	`SELECT id FROM c WHERE tier = ^"gold"`:                                       "put it in single quotes",
	"SELECT ^id FROM c, o":                                                        "write c.id or o.id",
	"SELECT ^c.id FROM c x":                                                       `has the alias "x"`,
	"SELECT ^x.* FROM c":                                                          `no table here is called "x"`,
	"SELECT ^model.c.id FROM c":                                                   `no table here is called "model.c"`,
	"SELECT ^*":                                                                   "add FROM",
	"SELECT * EXCEPT (^naem) FROM c":                                              `did you mean "name"`,
	"SELECT 1 FROM ^nowhere":                                                      `no object is called "nowhere"`,
	"WITH recent AS (SELECT 1) SELECT * FROM ^recnet":                             `did you mean "recent"`,
	"WITH t AS (SELECT 1), ^T AS (SELECT 2) SELECT 1":                             "twice",
	"WITH ^t (a, b) AS (SELECT 1) SELECT 1":                                       "lists 2 column names",
	"SELECT ^_row FROM (SELECT * FROM c) x":                                       "unknown column",
	"SELECT * FROM c, (SELECT ^c.id) x":                                           "no table here",
	"SELECT ^uper(name) FROM c":                                                   "UPPER",
	"SELECT ^cuont(*) FROM c":                                                     "COUNT",
	"SELECT ^sum(*) FROM c":                                                       "only COUNT takes *",
	"SELECT name ^* 2 FROM c":                                                     "text",
	"SELECT 1 FROM c WHERE ^id":                                                   "integer",
	"SELECT tier, ^name FROM c GROUP BY tier":                                     `"name" has many values in a group; add it to GROUP BY`,
	"SELECT ^id, count(*) FROM c":                                                 "GROUP BY",
	"SELECT ^(SELECT max(a) FROM p WHERE a = qty) FROM o GROUP BY cid":            `"qty" has many values`,
	"SELECT 1 FROM o WHERE ^sum(qty) > 1":                                         "move the condition to HAVING",
	"SELECT sum(qty) AS n FROM o WHERE ^n > 1":                                    "move the condition to HAVING",
	"SELECT count(*) FROM o GROUP BY ^1":                                          "is an aggregate",
	"SELECT sum(^max(qty)) FROM o":                                                "an aggregate's argument",
	"SELECT 1 FROM o WHERE ^rank() OVER () = 1":                                   "QUALIFY",
	"SELECT ^row_number() FROM o":                                                 "add OVER",
	"SELECT rank() OVER ^w FROM o":                                                `unknown window "w"`,
	"SELECT rank() OVER ^w FROM o WINDOW w AS (w)":                                `unknown window "w"`,
	"SELECT sum(qty) OVER (ORDER BY status ^RANGE 1 PRECEDING) FROM o":            "use ROWS",
	"SELECT sum(qty) OVER (ORDER BY ts RANGE ^INTERVAL 1 MONTH PRECEDING) FROM o": "INTERVAL 30 DAY",
	"SELECT ^median(id ORDER BY name) FROM c":                                     "ascending order",
	"SELECT id FROM c ORDER BY ^2":                                                "from 1 to 1",
	"SELECT DISTINCT tier FROM c ORDER BY ^id":                                    "select this one too",
	"SELECT c.id, o.id FROM c, o ORDER BY ^id":                                    "ambiguous",
	"SELECT id FROM c LIMIT ^-1":                                                  "whole number",
	"SELECT a FROM p UNION ^SELECT a, b FROM q":                                   "has 2 columns",
	"SELECT id FROM c EXCEPT ^SELECT name FROM c":                                 "CAST one of them",
	"SELECT ^(SELECT a, b FROM p)":                                                "one column",
	"SELECT 1 ^IN (SELECT a, b FROM p)":                                           "1 with 2 columns",
	"SELECT 1 FROM c JOIN p USING (^id)":                                          "right side",
	"SELECT 1 FROM c LEFT JOIN o ON ^EXISTS (SELECT 1 FROM p WHERE a = c.id AND b = o.id)": "only one side",
	"SELECT ^DATE '2026-02-30'":                       "not a date",
	"SELECT ^INTERVAL 1 DAY":                          "add it to a date",
	"SELECT ^WINDOW.START FROM o":                     "add GROUP BY WINDOW",
	"SELECT 1 FROM o GROUP BY ^WINDOW(ts, '1 MONTH')": "weeks or smaller",
	"SELECT upper(^explode(doc)) FROM d":              "must be the whole",
	"SELECT * FROM UNNEST(^1)":                        "a list",
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	c := newCatalog(t, fixtures...)
	for marked, want := range faults {
		_, err := bind.Query(strings.Replace(marked, "^", "", 1), bind.Options{Catalog: c})
		var fault *sql.Error
		if !errors.As(err, &fault) || fault.Line != 1 || fault.Column != strings.Index(marked, "^")+1 || !strings.Contains(fault.Message, want) {
			t.Errorf("%s\n got %v\nwant %s", marked, err, want)
		}
	}
}

func repeat(count int, format string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "@", fmt.Sprint(i+1)).Replace(format))
	}
	return text.String()
}

func TestOversizedQueriesAreRefused(t *testing.T) {
	c := newCatalog(t, fixtures...)
	for name, query := range map[string]string{
		"doubling WITH":    "WITH t0 AS (SELECT 1 AS n)" + repeat(60, ", t@ AS (SELECT x.n FROM t# x, t# y)") + " SELECT * FROM t60",
		"doubling aliases": "SELECT id AS n0" + repeat(60, ", n# + n# AS n@") + " FROM c",
		"doubling BETWEEN": "SELECT " + repeat(60, "(") + "(id > 1)" + repeat(60, " BETWEEN false AND (id > 2))") + " FROM c",
		"doubling NOT IN":  repeat(40, "SELECT a FROM p WHERE a NOT IN (") + "SELECT a FROM q" + repeat(40, ")"),
		"doubling stars":   repeat(40, "SELECT *, * FROM (") + "SELECT 1" + repeat(40, ")"),
		"many columns":     "SELECT 1" + repeat(bind.MaxColumns, ", #"),
		"many subqueries":  "SELECT 1" + repeat(bind.MaxSubqueries+1, ", (SELECT #)"),
	} {
		if _, err := bind.Query(query, bind.Options{Catalog: c}); err == nil || !strings.Contains(err.Error(), "too large") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLongButReasonableQueriesBind(t *testing.T) {
	c := newCatalog(t, fixtures...)
	for _, query := range []string{
		"SELECT id FROM c WHERE id IN (0" + repeat(20000, ", #") + ")",
		"SELECT id FROM c WHERE id = 0" + repeat(2000, " OR id = #"),
		"SELECT " + repeat(60, "(") + "count(*) > 1" + repeat(60, ") IN (SELECT true)") + " FROM c",
		"SELECT id FROM c" + repeat(1000, " UNION ALL SELECT #"),
		"SELECT id" + repeat(60, ", (SELECT count(*) FROM o WHERE cid < c.id + #)") + " FROM c",
	} {
		if fault := malformed(c.bind(t, query).Plan); fault != "" {
			t.Errorf("%.60s: %s", query, fault)
		}
	}
}

// FuzzBind checks that any text gives either a placed error or a well-formed plan.
func FuzzBind(f *testing.F) {
	for _, pair := range oracleQueries() {
		f.Add(pair[0], uint8(plan.SQL))
	}
	for marked := range faults {
		f.Add(strings.Replace(marked, "^", "", 1), uint8(plan.Streaming))
	}
	for _, example := range batchFormulas {
		f.Add(example.text, uint8(plan.BatchFormula))
	}
	for text := range streamFormulas {
		f.Add(text, uint8(plan.StreamFormula))
	}
	c := newCatalog(f, fixtures...)
	f.Fuzz(func(t *testing.T, text string, dialect uint8) {
		check := func(root plan.Node, value plan.Expr, err error) {
			if fault := new(*sql.Error); err != nil && !errors.As(err, fault) {
				t.Fatalf("%q: %v has no place", text, err)
			} else if err != nil {
				return
			}
			if value != nil {
				root, _ = plan.Extend(root, "result", value)
			}
			if fault := malformed(root); fault != "" {
				t.Fatalf("%q: %s", text, fault)
			}
		}
		options := bind.Options{Dialect: plan.Dialect(dialect % 4), Catalog: c}
		if result, err := bind.Query(text, options); err != nil {
			check(nil, nil, err)
		} else {
			check(result.Plan, nil, nil)
		}
		input := c.formulaInput(t)
		check(bind.Expr(text, input, bind.ExprOptions{Options: options, Window: byCustomer(input)}))
		check(bind.GroupExpr(text, input, input.Columns()[1:2], bind.ExprOptions{Options: options}))
		value, err := bind.StreamFormula(text, sourceField, formulaField)
		check(input, value, err)
	})
}
