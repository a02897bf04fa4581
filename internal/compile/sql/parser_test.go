package sql

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/compile/plan"
)

// show prints an expression with every bracket.
func show(e Expr) string {
	list := func(head string, args ...Expr) string {
		for _, arg := range args {
			head += " " + show(arg)
		}
		return "(" + head + ")"
	}
	switch e := e.(type) {
	case *Name:
		return strings.Join(e.Parts, "/")
	case *Literal:
		return fmt.Sprintf([]string{"null%s", "%s", "%s", "'%s'", "date:%s", "time:%s"}[e.Kind], e.Value)
	case *Operator:
		return list(e.Name, e.Args...)
	case *Call:
		return list(e.Name, e.Args...)
	case *Cast:
		return list(e.Type.String(), e.Arg)
	case *Interval:
		var parts []string
		for _, part := range e.Parts {
			parts = append(parts, list(part.Unit, part.Amount))
		}
		return strings.Join(parts, "")
	case *Case:
		var parts []Expr
		for _, when := range e.Whens {
			parts = append(parts, when.Condition, when.Result)
		}
		return list("case", append(parts, e.Else)...)
	case *Subquery:
		return list("query"+e.Operator, e.Operand)
	case *StreamField:
		return "[" + e.Name + "]"
	}
	return "_"
}

var expressions = map[plan.Dialect]map[string]string{
	plan.SQL: {
		"a OR b AND NOT c = 1 OR d":                   "(or a (and b (not (= c 1))) d)",
		"1 - 2 - 3 * -x::int % 4":                     "(- (- 1 2) (% (* 3 (negate (integer x))) 4))",
		"a || b + 1 = c IS NOT NULL":                  "(not (is_null (= (|| a (+ b 1)) c)))",
		"a NOT BETWEEN 1 AND 2 AND b":                 "(and (not (between a 1 2)) b)",
		"a NOT LIKE b || '%' ESCAPE '!'":              "(not (like a (|| b '%') '!'))",
		"a IS DISTINCT FROM b + 1":                    "(not (same a (+ b 1)))",
		"a > ALL (SELECT 1)":                          "(not (query<= a))",
		"a IN ((SELECT 1), 2)":                        "(in a (query _) 2)",
		"a IN ((SELECT 1) UNION (SELECT 2))":          "(query= a)",
		`'it''s\' || "a""b".` + "`c d`":               `(|| 'it's\' a"b/c d)`,
		"1.e2 + .5 - - 1 -- comment":                  "(- (+ 1.e2 .5) -1)",
		"date < DATE '2026-01-01'":                    "(< date date:2026-01-01)",
		"interval - day + INTERVAL -1 DAYS":           "(+ (- interval day) (day -1))",
		"INTERVAL '90' day (3)":                       "(day 90)",
		"INTERVAL t.n Hours":                          "(hour t/n)",
		"INTERVAL '1 year -2 months'":                 "(year 1)(month -2)",
		"CASE WHEN end > 1 THEN end END":              "(case (> end 1) end _)",
		"Case.Id = Order.from":                        "(= Case/Id Order/from)",
		"EXTRACT(Years FROM d)":                       "(date_part 'year' d)",
		"POSITION('a' IN b)":                          "(instr b 'a')",
		"SUBSTRING(s FOR 2)":                          "(SUBSTRING s 1 2)",
		"TRIM(LEADING '0' FROM leading)":              "(ltrim leading '0')",
		"CAST(a AS DECIMAL(5))::character varying(3)": "(text (number(5,0) a))",
		"a::timestamp(3) with time zone":              "(datetime a)",
		"größe + 名前":                                  "(+ größe 名前)",
	},
	plan.Streaming: {`"a" <> t."b" AND "t".c`: "(and (<> 'a' t/b) t/c)"},
	plan.BatchFormula: {
		`"A.b" == 'x\'\\\d' && c != 1 || 2`: `(and (= A.b 'x'\\d') (<> c (|| 1 2)))`,
		"between(a, 1, 2)":                  "(between a 1 2)",
	},
	plan.StreamFormula: {
		`!sourceField['a b'] == "x" || y && 1--1`:              "(or (= (not [a b]) 'x') (and y (- 1 -1)))",
		`if (true) { 1; } else if (false) { 2 } else { Web; }`: "(case true 1 false 2 'Web')",
		`IF(true, EXTRACT("a", "b"), true ? 1 : 2)`:            "(IF true (EXTRACT 'a' 'b') (case true 1 2))",
	},
}

func TestExpressions(t *testing.T) {
	for dialect, examples := range expressions {
		for text, want := range examples {
			if e, err := ParseExpr(text, dialect); err != nil {
				t.Errorf("%s: %v", text, err)
			} else if got := show(e); got != want {
				t.Errorf("%s\n got %s\nwant %s", text, got, want)
			}
		}
	}
}

func TestFewWordsAreReserved(t *testing.T) {
	for _, w := range strings.Fields(`month day type name value key lead top first last n later positive total status date year
		timestamp interval end start count position rows range filter over partition current values all any desc user language text`) {
		text := strings.ReplaceAll("SELECT 1 #, #, #.# AS # FROM t # WHERE # > 1 GROUP BY 1, # ORDER BY # DESC", "#", w)
		statement, err := ParseQuery(text, plan.SQL)
		if err != nil {
			t.Errorf("%s: %v", w, err)
			continue
		}
		items := statement.Query.Body.(*Select).Items
		if items[0].Alias != w || show(items[1].Expr) != w || statement.Objects[0].Alias.Name != w {
			t.Errorf("%s is not read as a name", w)
		}
	}
}

// faults marks with ^ the place that each error must name.
var faults = map[string]string{
	"^":                                           "expected SELECT, but the text ends",
	"^DELETE FROM t":                              "read-only",
	"WITH t AS (SELECT 1) ^INSERT INTO t":         "read-only",
	"SELECT 1; ^DROP TABLE t":                     "only one query",
	"SELECT a ^INTO b FROM t":                     "read-only",
	"SELECT * FROM ^read_csv('a.csv')":            "add a stream",
	"SELECT * FROM ^'a.csv'":                      "add a stream",
	"^SELCT 1":                                    `did you mean "SELECT"`,
	"SELECT a FORM ^t":                            `after "FORM" (did you mean "FROM"?)`,
	"SELECT 'é',\n  b,\n ^FROM t":                 "expected a value or a column",
	"SELECT 'é' + ^)":                             "expected a value or a column",
	"SELECT a FROM t WHERE ^ORDER BY a":           "expected a value or a column",
	"SELECT a AS ^FROM t":                         "a name after AS",
	"SELECT (1^":                                  `expected ")"`,
	"SELECT ^'abc":                                "never closed",
	"SELECT 1 ^/* abc":                            "never ends",
	"SELECT ^‘a’":                                 "straight quote",
	"SELECT ^\xff":                                "UTF-8",
	"SELECT ^2nd":                                 "double quotes",
	`SELECT ^""`:                                  "empty text",
	"SELECT ^TOP 5 a FROM t":                      "LIMIT 5",
	"SELECT 1 FROM a JOIN b ^WHERE x":             "CROSS JOIN",
	"SELECT CAST(a AS ^integr)":                   `did you mean "integer"`,
	"SELECT CAST(a AS ^number(40,2))":             "out of range",
	"SELECT d + INTERVAL 1 ^FORTNIGHT":            "the units are",
	"SELECT d + ^INTERVAL '1.5 days'":             "whole numbers",
	"SELECT CASE WHEN a THEN b ^FROM t":           "expected END",
	"SELECT a NOT ^LIKE ANY ('b', 'c')":           "opposite ways",
	"SELECT a ^= ANY (b)":                         "ARRAY_CONTAINS",
	"SELECT ^sourceField['a']":                    "stream's formula",
	"SELECT f() OVER (^ROWS UNBOUNDED FOLLOWING)": "cannot start",
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	for marked, want := range faults {
		before, after, _ := strings.Cut(marked, "^")
		lines := strings.Split(before, "\n")
		_, err := ParseQuery(before+after, plan.SQL)
		var fault *Error
		if !errors.As(err, &fault) || fault.Line != len(lines) || fault.Column != len([]rune(lines[len(lines)-1]))+1 || !strings.Contains(fault.Message, want) {
			t.Errorf("%s\n got %v\nwant %s", marked, err, want)
		}
	}
}

func TestDepthAndSizeAreLimited(t *testing.T) {
	const n = 20 * MaxDepth
	nestedChains := strings.Repeat("(", 100) + "1" + strings.Repeat(strings.Repeat(" + 1", 100)+")", 100)
	for _, text := range []string{
		strings.Repeat("(", n), strings.Repeat("[", n), strings.Repeat("NOT ", n) + "a", strings.Repeat("- ", n) + "a",
		strings.Repeat("CASE WHEN ", n), "1" + strings.Repeat(" + 1", n), "1" + strings.Repeat("::int", n), nestedChains,
		"1 FROM t" + strings.Repeat(", t", n), "1 FROM t" + strings.Repeat(" CROSS JOIN t", n), "1" + strings.Repeat(" EXCEPT SELECT 1", n),
		strings.Repeat("true ? 1 : ", n), strings.Repeat("if (true) { ", n),
	} {
		if _, err := ParseQuery("SELECT "+text, plan.StreamFormula); err == nil || !strings.Contains(err.Error(), tooDeep) {
			t.Errorf("%.40s: got %v", text, err)
		}
	}
	if _, err := ParseQuery("SELECT 1"+strings.Repeat(" ", MaxBytes), plan.SQL); err == nil || !strings.Contains(err.Error(), "the limit is") {
		t.Errorf("got %v", err)
	}
	if _, err := ParseQuery("SELECT 1"+strings.Repeat(", (1 + 2) * 3", n)+" WHERE a"+strings.Repeat(" AND b = 1", n), plan.SQL); err != nil {
		t.Errorf("a long, shallow query: %v", err)
	}
}

func checkPlace(t *testing.T, text string, err error) {
	var fault *Error
	if err != nil && (!errors.As(err, &fault) || fault.Line < 1 || fault.Line > strings.Count(text, "\n")+1 || fault.Column > len(text)+1) {
		t.Fatalf("%q: %v is not a place in the text", text, err)
	}
}

func FuzzQuery(f *testing.F) {
	for marked := range faults {
		f.Add(strings.Replace(marked, "^", "", 1))
	}
	for text := range expressions[plan.SQL] {
		f.Add("SELECT " + text + " FROM t")
	}
	f.Add(`WITH w (a) AS (VALUES (1)) SELECT DISTINCT t.*, sum(a) FILTER (WHERE b) OVER (v ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)
		FROM t LEFT JOIN w USING (a), JSON_TABLE(d, '$' COLUMNS (x text PATH '$.x')) j GROUP BY ALL HAVING EXISTS (SELECT 1)
		WINDOW v AS (PARTITION BY a) UNION ALL (SELECT 1) ORDER BY 1 DESC NULLS FIRST LIMIT 1 OFFSET 2;`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, dialect := range []plan.Dialect{plan.SQL, plan.Streaming} {
			_, err := ParseQuery(text, dialect)
			checkPlace(t, text, err)
		}
	})
}

func fuzzFormula(f *testing.F, dialect plan.Dialect) {
	for _, examples := range expressions {
		for text := range examples {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := ParseExpr(text, dialect)
		checkPlace(t, text, err)
	})
}

func FuzzBatchFormula(f *testing.F)  { fuzzFormula(f, plan.BatchFormula) }
func FuzzStreamFormula(f *testing.F) { fuzzFormula(f, plan.StreamFormula) }
