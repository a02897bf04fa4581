package pipeline_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

// Each is computed for every row of t. One that fails in PostgreSQL must fail here.
var data360Corpus = strings.Split(`CONCAT(s, '-', n, NULL)
s || '-' || u
CONCAT_WS('/', s, u)
REGEXP_REPLACE(s, '[0-9]', 'X')
REGEXP_REPLACE(s, '[0-9]', 'X', 'g')
REGEXP_REPLACE(s, '([a-z])([0-9])', '\2\1')
REGEXP_REPLACE(s, 'A', 'x', 'i')
n / 2
n / -2
n % 3
n / 2.0
d / 4
100 / z
100 % z
d / z
1 / 0
100 / NULLIF(z, 0)
CASE WHEN z = 0 THEN 0 ELSE 100 / z END
COUNT(*) OVER () / 3
(SUM(CAST(n AS BIGINT)) OVER () + 1) / 8
EXTRACT(YEAR FROM DATE '2026-03-04') / 4
SUBSTRING(s FROM '[0-9]+')
ROW_NUMBER() OVER (ORDER BY n DESC)
ROW_NUMBER() OVER (ORDER BY n)
ROW_NUMBER() OVER (ORDER BY n DESC NULLS LAST)
STRING_AGG(u, ',') OVER (ORDER BY n DESC) IS NULL
u LIKE '50\%'
u LIKE '5_\%%'
u LIKE '%\\%'
u ILIKE 'A\_%'
TO_HEX(n * n * 255)
n ^ 2
2 ^ 3 ^ 2
2 * n ^ 2
OVERLAY(s PLACING 'XY' FROM 2)
OVERLAY(s PLACING '' FROM 1 FOR 3)
SUBSTRING(s FROM 2 FOR 2)
SUBSTRING(s, 0, 3)
POSITION('1' IN s)
LEFT(s, -1)
RIGHT(s, 2)
LPAD(s, 6, '*')
SPLIT_PART(s, '1', 2)
TRIM(BOTH 'a' FROM s)
EXTRACT(epoch FROM at) - 1767225600
LENGTH(u)
GREATEST(n, z)
ROUND(d)
ROUND(d, 1)
TRUNC(d)
CAST(d AS integer)
MOD(n, 4)
EXTRACT(second FROM at)
EXTRACT(dow FROM at)
EXTRACT(week FROM at)
EXTRACT(epoch FROM DATE_TRUNC('week', at))
EXTRACT(hour FROM at AT TIME ZONE 'Asia/Tokyo')
TO_CHAR(at + INTERVAL '1 month', 'YYYY-MM-DD HH24:MI')
CAST(at AS date) - DATE '2026-01-01'`, "\n")

func TestTheData360DialectEqualsPostgreSQL(t *testing.T) {
	t.Parallel()
	url := pgtest.Start(t, pgtest.Options{WALLevel: "replica"}).URL("postgres")
	const rows = `(VALUES (1, 'a1b2', '50%', 7, 0, 2.50, TIMESTAMP '2026-01-31 23:30:15.25'), (2, 'éa 11', 'a_\b', -7, 3, -1.25, TIMESTAMP '2026-03-01 00:00:00'),
		(3, NULL, NULL, NULL, 1, NULL, NULL), (4, 'abc', '5x%y', 8, -2, 0.75, TIMESTAMP '1969-12-31 23:59:59.5')) t(id, s, u, n, z, d, at)`
	comparable := func(text string) string {
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return strconv.FormatFloat(number+0, 'g', 9, 64)
		}
		return strings.NewReplacer("true", "t", "false", "f").Replace(text)
	}
	pipelinetest.New(t, "").With(func(p *pipeline.Pipeline) error {
		for _, expression := range data360Corpus {
			query := "SELECT " + expression + " AS v FROM " + rows + " ORDER BY id"
			var got, want []string
			theirs, theirErr := pgtest.Query(t.Context(), url, "SET TimeZone = 'UTC'; "+strings.ReplaceAll(query, "TIMESTAMP ", "TIMESTAMPTZ "))
			for _, row := range theirs {
				want = append(want, comparable(row[0]))
			}
			err := p.QueryIn(t.Context(), bind.Options{Dialect: plan.Data360}, query, time.Time{}, func(rows *pipeline.Rows) error {
				return rows.Each(t.Context(), func(row schema.Row) error {
					got = append(got, comparable(schema.Format(row[0])))
					return nil
				})
			})
			if (err != nil) != (theirErr != nil) || err == nil && strings.Join(got, "|") != strings.Join(want, "|") || err != nil && !strings.Contains(err.Error(), "division by zero") {
				t.Errorf("%s: got %q, %v; PostgreSQL gives %q, %v", expression, got, err, want, theirErr)
			}
		}
		return nil
	})
}
