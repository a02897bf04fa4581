-- Each line is "name [key]: query". Tarn maintains it incrementally, and DuckDB computes it from scratch.
-- a(id, k, g, v, n, f, ts) and b(id, k, g, w) change at random. A query may read an earlier one.

filter: SELECT id, v * 2 AS twice, CASE WHEN n > 2 THEN g ELSE 'low' END AS c FROM a WHERE v > 3 OR g IS NULL
union_all: SELECT 'a' AS src, id, k FROM a UNION ALL SELECT 'b', id, k FROM b
inner_join: SELECT a.id AS x, b.id AS y, a.v, b.w FROM a JOIN b ON a.k = b.k
join_on_key: SELECT a.id, b.w FROM a JOIN b ON b.id = a.g
join_extra: SELECT a.id AS x, b.id AS y FROM a JOIN b ON a.k = b.k AND a.n < b.w
join_computed: SELECT a.id AS x, b.id AS y FROM a JOIN b ON a.k + 1 = b.w % 3
join_null_safe: SELECT a.id AS x, b.id AS y FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k AND a.g = b.g
join_same_column: SELECT a.id AS x, b.id AS y FROM a LEFT JOIN b ON a.k = b.k AND a.k = b.w
join_no_key: SELECT a.id AS x, b.id AS y FROM a LEFT JOIN b ON a.n > b.w + 2
left_join: SELECT a.id AS x, b.id AS y, b.w FROM a LEFT JOIN b ON a.k = b.k
left_on_key: SELECT a.id, b.w FROM a LEFT JOIN b ON b.id = a.g AND b.w > 1
left_extra: SELECT a.id AS x, b.id AS y FROM a LEFT JOIN b ON a.k = b.k AND a.n <> b.w AND a.v > 2
right_join: SELECT a.id AS x, b.id AS y, a.v FROM a RIGHT JOIN b ON a.k = b.k AND a.g = b.g
full_join: SELECT a.id AS x, b.id AS y, COALESCE(a.k, b.k) AS k FROM a FULL JOIN b ON a.k = b.k
full_extra: SELECT a.id AS x, b.id AS y FROM a FULL JOIN b ON a.k = b.k AND a.n > b.w
full_one_sided: SELECT a.id AS x, b.id AS y FROM a FULL JOIN b ON a.k = b.k AND b.w = 1 WHERE a.g <> 'r0'
self_join: SELECT p.id AS x, q.id AS y FROM a p JOIN a q ON p.k = q.n
three_ways: SELECT a.id AS x, b.id AS y, c.id AS z FROM a LEFT JOIN b ON a.k = b.k LEFT JOIN a c ON c.n = b.w AND c.g = b.g
full_of_full: SELECT a.id AS x, b.id AS y, c.id AS z FROM a FULL JOIN b ON a.k = b.k FULL JOIN b c ON c.w IS NOT DISTINCT FROM a.n
totals: SELECT g, COUNT(*) AS c, COUNT(v) AS cv, SUM(v) AS s, AVG(v) AS m, AVG(n) AS mn, MIN(v) AS lo, MAX(ts) AS hi, MAX(id) AS z FROM a GROUP BY g
grand_total: SELECT COUNT(*) AS c, SUM(v) AS s, MIN(n) AS lo, MAX(g) AS hi FROM a WHERE k = 1
computed_group: SELECT n % 2 AS odd, g, MAX(v) AS hi, SUM(n * v) AS s FROM a GROUP BY odd, g HAVING COUNT(*) > 1
float_sum: SELECT k, SUM(f) AS s, AVG(f) AS m, MAX(f) AS hi FROM a GROUP BY k
over_join: SELECT b.g, a.k, SUM(a.v) AS s, MAX(a.n) AS hi FROM a JOIN b ON a.k = b.k GROUP BY b.g, a.k
over_outer_join: SELECT b.g, COUNT(b.id) AS c, MIN(a.v) AS lo FROM a LEFT JOIN b ON a.k = b.k GROUP BY b.g
over_union: SELECT src, k, MAX(x) AS hi FROM (SELECT 'a' AS src, k, n AS x FROM a UNION ALL SELECT 'b', k, w FROM b) u GROUP BY src, k
group_of_groups: SELECT c, COUNT(*) AS n, MIN(k) AS lo FROM (SELECT k, COUNT(*) AS c FROM a GROUP BY k) t GROUP BY c
join_on_measure: SELECT t.k, b.id FROM (SELECT k, COUNT(*) AS c FROM a GROUP BY k) t JOIN b ON b.w = t.c
chained: SELECT c, SUM(s) AS s FROM totals GROUP BY c
diamond: SELECT filter.id, totals.c FROM filter JOIN totals ON totals.g = filter.c
distinct_rows: SELECT DISTINCT k, g FROM a
count_distinct: SELECT g, COUNT(DISTINCT n) AS d, SUM(DISTINCT n) AS sd, COUNT(*) AS c, SUM(v) AS s, MIN(k) AS lo FROM a GROUP BY g
count_distinct_all: SELECT COUNT(DISTINCT k) AS d, COUNT(*) AS c FROM b WHERE w = 2
two_distincts: SELECT g, COUNT(DISTINCT n) AS dn, COUNT(DISTINCT k) AS dk FROM a GROUP BY g
spread: SELECT k, MEDIAN(n) AS mid, VAR_SAMP(v) AS vs, VAR_POP(n) AS vp, STDDEV_SAMP(n) AS sd FROM a GROUP BY k
variance: SELECT k, VAR_SAMP(v) AS vs, VAR_POP(n) AS vp, STDDEV_SAMP(n) AS sd, STDDEV_POP(v) AS sp FROM a GROUP BY k
union_distinct: SELECT k, g FROM a UNION SELECT k, g FROM b
set_except: SELECT k, g FROM a EXCEPT SELECT k, g FROM b
set_intersect: SELECT k, g FROM a INTERSECT SELECT k, g FROM b
bag_except: SELECT k, COUNT(*) AS c FROM (SELECT k FROM a EXCEPT ALL SELECT k FROM b) t GROUP BY k
semi: SELECT id FROM a WHERE k IN (SELECT k FROM b WHERE w > 1)
anti: SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE b.k = a.k AND b.g = a.g)
anti_extra: SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM a later WHERE later.g = a.g AND later.n > a.n)
not_in: SELECT id FROM a WHERE n NOT IN (SELECT k FROM b WHERE w = 3)
marked: SELECT id, EXISTS (SELECT 1 FROM b WHERE b.k = a.k) AS e, n IN (SELECT w FROM b WHERE k = 0) AS i FROM a
over_marked: SELECT e, MAX(n) AS hi FROM (SELECT n, EXISTS (SELECT 1 FROM b WHERE b.k = a.k) AS e FROM a) t GROUP BY e
uncorrelated: SELECT id FROM a WHERE v > (SELECT AVG(v) FROM a) AND EXISTS (SELECT 1 FROM b WHERE w = 0)
correlated [id]: SELECT id, (SELECT COUNT(*) FROM b WHERE b.k = a.k) AS c, (SELECT MAX(w) FROM b WHERE b.g = a.g) AS m FROM a
shared: WITH t AS (SELECT k, SUM(v) AS s FROM a GROUP BY k) SELECT p.k, q.s - p.s AS step FROM t p JOIN t q ON q.k = p.k + 1
windows: SELECT id, ROW_NUMBER() OVER (PARTITION BY g ORDER BY n, id) AS r, RANK() OVER (PARTITION BY g ORDER BY n) AS rk, SUM(v) OVER (PARTITION BY g ORDER BY n) AS run, LAG(v) OVER (PARTITION BY k ORDER BY ts, id) AS before FROM a
whole_window: SELECT id, COUNT(*) OVER () AS c FROM b
qualified: SELECT k, id FROM a QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC, id) = 1
over_window: SELECT t.id AS x, b.id AS y FROM (SELECT id, k, ROW_NUMBER() OVER (PARTITION BY g ORDER BY id) AS r FROM a) t JOIN b ON b.k = t.k AND t.r <= 2
join_on_rank: SELECT t.id AS x, b.id AS y FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY g ORDER BY id) AS r FROM a) t JOIN b ON b.w = t.r
top: SELECT id, v FROM a ORDER BY v DESC, id LIMIT 3
page: SELECT t.id, b.id AS y FROM (SELECT id, k FROM a ORDER BY n, id LIMIT 4 OFFSET 2) t LEFT JOIN b ON b.k = t.k
top_of_many: SELECT a.id AS x, b.id AS y, c.id AS z FROM a, b, a c ORDER BY a.v, b.w, x, y, z LIMIT 5
recent: SELECT id FROM a WHERE ts >= NOW() - INTERVAL 3 DAY AND ts < NOW()
today: SELECT id FROM a WHERE CAST(ts AS date) = CURRENT_DATE OR ts + INTERVAL 2 DAY < NOW()
recent_totals: SELECT b.g, SUM(CASE WHEN a.ts > NOW() - INTERVAL 1 DAY THEN a.v END) AS s FROM a JOIN b ON a.k = b.k GROUP BY b.g
lapsed: SELECT g FROM a GROUP BY g HAVING MAX(ts) < NOW() + INTERVAL 2 DAY
clock_by_row: SELECT id FROM a WHERE EXTRACT(day FROM ts) + n > EXTRACT(day FROM NOW())
elapsed: SELECT id FROM a WHERE NOW() - ts < INTERVAL 2 DAY
ordered_texts: SELECT g, STRING_AGG(CAST(k AS text), '>' ORDER BY ts DESC, id) AS path FROM a GROUP BY g
series [id, i]: SELECT a.id, s.i FROM a, GENERATE_SERIES(1, a.n) s (i) WHERE s.i > 1
three_distincts: SELECT g, COUNT(DISTINCT n) AS dn, COUNT(DISTINCT k) AS dk, AVG(DISTINCT v) AS dv, COUNT(*) AS c, SUM(v) AS s, MAX(ts) AS hi FROM a GROUP BY g
all_or_any: SELECT g, BOOL_OR(n > 3) AS some_are, BOOL_AND(v > 0) AS all_are FROM a GROUP BY g
picked: SELECT g, MIN_BY(n, CAST(ts AS text) || id) AS early, MAX_BY(v, CAST(k AS text) || id) AS late FROM a GROUP BY g
percentiles: SELECT g, MEDIAN(n) AS mid, QUANTILE_CONT(n, 0.9) AS high, QUANTILE_DISC(n, 0.25) AS low, QUANTILE_CONT(f, 0) AS least, QUANTILE_DISC(g, 1) AS last FROM a GROUP BY g
overall_median: SELECT MEDIAN(f) AS mid, QUANTILE_DISC(ts, 0.5) AS middle, MIN(f) AS lo, MAX(v) AS hi FROM a
float_moments: SELECT g, VAR_SAMP(f) AS vs, STDDEV_POP(f) AS sp, COVAR_POP(f, n) AS cp, COVAR_SAMP(f, v) AS cs FROM a GROUP BY g
far_floats: SELECT g, SUM(CASE WHEN n = 4 THEN f * 1e-60 ELSE f END) AS s FROM a GROUP BY g
regression: SELECT REGR_COUNT(v, n) AS c, REGR_AVGX(v, n) AS ax, REGR_SXY(v, n) AS sxy, REGR_SYY(v, n) AS syy FROM a
line: SELECT REGR_SLOPE(v, n) AS slope, REGR_INTERCEPT(v, n) AS intercept, REGR_R2(v, n) AS fit FROM a HAVING VAR_POP(n) FILTER (WHERE v IS NOT NULL) > 0
top_overall: SELECT id, v FROM a QUALIFY ROW_NUMBER() OVER (ORDER BY v DESC, id) <= 3
top_with_ties: SELECT id, RANK() OVER (PARTITION BY g ORDER BY n NULLS FIRST) AS r, COUNT(*) OVER (PARTITION BY g) AS c FROM a QUALIFY r < 3 AND v > 0
top_values: SELECT id, DENSE_RANK() OVER (ORDER BY n DESC, k) AS r, LAG(v) OVER (ORDER BY id) AS before FROM a QUALIFY r <= 2
over_top: SELECT b.id AS y, t.id AS x FROM b LEFT JOIN (SELECT id, k, g FROM a QUALIFY ROW_NUMBER() OVER (PARTITION BY g ORDER BY ts DESC, id) = 1) t ON t.g = b.g
beside_top: SELECT b.id AS y, t.id AS x FROM b JOIN (SELECT id, k FROM a QUALIFY RANK() OVER (ORDER BY n) <= 2) t ON t.k = b.k
neighbours: SELECT id, LAG(v, 2, 0) OVER w AS before, LEAD(g) OVER w AS after, AVG(f) OVER (w ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING) AS near FROM a WINDOW w AS (ORDER BY n DESC, id)
by_range: SELECT id, SUM(v) OVER (PARTITION BY g ORDER BY ts DESC RANGE BETWEEN INTERVAL 1 DAY PRECEDING AND CURRENT ROW) AS s, COUNT(*) OVER (ORDER BY n RANGE BETWEEN 1 FOLLOWING AND 2 FOLLOWING) AS c FROM a
running: SELECT id, SUM(v) OVER w AS s, MAX(n) OVER w AS hi, AVG(f) OVER w AS m, ROW_NUMBER() OVER w AS r FROM a WINDOW w AS (ORDER BY k, id)
running_peers: SELECT id, RANK() OVER w AS r, DENSE_RANK() OVER w AS d, COUNT(v) OVER w AS c, MIN(f) OVER w AS lo FROM a WINDOW w AS (ORDER BY n DESC)
filled: SELECT id, LAST_VALUE(v IGNORE NULLS) OVER w AS latest, FIRST_VALUE(v) OVER w AS earliest, FIRST_VALUE(n IGNORE NULLS) OVER w AS known FROM a WINDOW w AS (PARTITION BY g ORDER BY ts, id)
to_the_end: SELECT id, SUM(n) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS rest, LAST_VALUE(v) OVER (PARTITION BY g ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS final FROM a
running_copies: SELECT k, r, s, COUNT(*) AS c FROM (SELECT k, ROW_NUMBER() OVER (ORDER BY k) AS r, SUM(k) OVER (ORDER BY k ROWS UNBOUNDED PRECEDING) AS s FROM (SELECT k FROM a UNION ALL SELECT k FROM b) u) t GROUP BY k, r, s
buckets: SELECT id, NTILE(3) OVER (PARTITION BY g ORDER BY id) AS t, LAG(n) OVER (PARTITION BY g ORDER BY id) AS before FROM a
over_running: SELECT b.id AS y, t.id AS x, t.s FROM b JOIN (SELECT id, k, SUM(n) OVER (ORDER BY id) AS s, LEAD(v) OVER (ORDER BY id) AS after FROM a) t ON t.k = b.k AND t.after > 0
above_mean: SELECT id FROM a WHERE n > (SELECT AVG(n) FROM a)
near_mean: SELECT id FROM a WHERE f BETWEEN (SELECT MIN(w) + 1 FROM b) AND (SELECT MAX(w) * 2 FROM b)
above_own_mean: SELECT id FROM a WHERE n <= (SELECT AVG(w) FROM b WHERE b.g = a.g)
above_partition: SELECT id FROM a QUALIFY n >= AVG(n) OVER (PARTITION BY g)
share: SELECT id, n - (SELECT MAX(w) FROM b) AS d FROM a WHERE n < (SELECT MAX(w) FROM b)
semi_other: SELECT id, EXISTS (SELECT 1 FROM b WHERE b.g = a.g AND b.w <> a.n AND a.v > 0) AS e FROM a
semi_band: SELECT id FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.g = a.g AND b.w BETWEEN a.k AND a.n)
anti_sum: SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE b.g = a.g AND b.w + a.n = 4)
left_band: SELECT a.id AS x, b.id AS y FROM a LEFT JOIN b ON a.g = b.g AND a.n >= b.k AND a.n < b.w
either: SELECT a.id AS x, b.id AS y FROM a JOIN b ON a.k = b.k OR a.n = b.w AND a.v > 0 OR a.g = b.id
left_either: SELECT a.id AS x, b.id AS y FROM a LEFT JOIN b ON (a.k = b.k OR a.n = b.w) AND a.g <> b.g
anti_either: SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE a.k = b.k OR a.n = b.w)
as_of: SELECT a.id, r.at, r.w FROM a ASOF LEFT JOIN (SELECT g, k AS at, MAX(w) AS w FROM b GROUP BY g, k) r ON a.g = r.g AND a.n >= r.at
as_of_next: SELECT a.id, b.id AS y, b.w FROM a ASOF JOIN b ON b.id > a.g
rolled_up: SELECT g, k, GROUPING(g, k) AS level, COUNT(*) AS c, MAX(v) AS hi FROM a GROUP BY ROLLUP (g, k)
cubed: SELECT n % 2 AS odd, g, k, GROUPING(g, k) AS level, COUNT(DISTINCT v) AS c FROM a GROUP BY odd, CUBE (g, k) HAVING COUNT(*) > 1
some_sets: SELECT g, k, SUM(w) AS s FROM b WHERE g IS NOT NULL AND k IS NOT NULL GROUP BY GROUPING SETS ((g), (k), ())
pivoted: SELECT * FROM (SELECT k, g, v FROM a) PIVOT (SUM(v) AS s, COUNT(*) AS c FOR g IN ('r0', 'r1' AS other))
unpivoted: SELECT id, name, amount FROM b UNPIVOT (amount FOR name IN (k, w))
by_name: SELECT 'a' AS src, id, v FROM a UNION ALL BY NAME SELECT w, id, 'b' AS src FROM b
replaced: SELECT * REPLACE (w + 1 AS w) FROM b
objects: SELECT id, JSON_OBJECT('g', g, 'more', JSON_OBJECT('n', n)) AS doc FROM a
descendants [id, depth]: WITH RECURSIVE tree AS (SELECT id, 0 AS depth FROM b WHERE w > 2 UNION ALL SELECT b.id, depth + 1 FROM b JOIN tree ON b.g = tree.id WHERE depth < 3) SELECT id, depth FROM tree
reached: WITH RECURSIVE seen (k) AS (SELECT k FROM b WHERE w = 0 UNION SELECT a.n FROM seen JOIN a ON a.k = seen.k) SELECT k FROM seen
