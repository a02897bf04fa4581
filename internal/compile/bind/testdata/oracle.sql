-- One query a line, run on Tarn and on DuckDB. After the arrow comes DuckDB's spelling, where it differs.
-- A query that ends in ORDER BY is compared in order, so its order must be total.

-- Columns and expressions
SELECT * FROM c
SELECT c.*, o.id FROM c JOIN o ON o.cid = c.id
SELECT * EXCLUDE (name) FROM c
SELECT id, id, id AS again FROM c;
select ID month, Name day, tier type, 1 "select" from C /* comment */ -- another ==> SELECT id, name, tier, 1 FROM c
SELECT `name`, "tier" FROM lake.c WHERE lake.c.id > 1 ==> SELECT name, tier FROM c WHERE id > 1
SELECT c__dll.id__c, ssot__name__c FROM c__dll ==> SELECT id, name FROM c
SELECT 1 + 2 * 3 - -4, (1 + 2) * 3, 7 % 4, -2 * -3, 10 - 2 - 3, 1.50 + .25, 1e2
SELECT 0.1 + 0.2 = 0.3, 9223372036854775807, -9223372036854775808, 12345678901234567890.5
SELECT 'it''s' || ' ' || name, NULL FROM c
SELECT id, amount * qty, amount / 4, -amount FROM o
SELECT id + 1 AS a, a * 2 AS b FROM c WHERE b > 4
SELECT id FROM o WHERE qty = 1 OR qty = 2 AND amount > 10
SELECT id FROM o WHERE NOT qty = 1 AND NOT NOT amount >= 10
SELECT id, qty IS NULL, qty IS NOT NULL, qty > 1 IS TRUE, qty > 1 IS NOT TRUE, qty > 1 IS FALSE, qty > 1 IS NOT FALSE FROM o
SELECT a, b, a IS DISTINCT FROM b, a IS NOT DISTINCT FROM b FROM p
SELECT id, qty BETWEEN 1 AND 2, qty NOT BETWEEN 2 AND cid FROM o
SELECT id FROM o WHERE qty BETWEEN 1 AND 2 AND amount > 5
SELECT id, qty IN (1, 3), qty NOT IN (1, NULL), status IN ('open', 'paid') FROM o
SELECT a, b FROM p WHERE (a, b) IN ((1, 1), (2, 3)) AND a IS NOT NULL AND b IS NOT NULL
SELECT name LIKE 'A%', name NOT LIKE '_o%', name ILIKE 'a%', name NOT ILIKE '%B', name LIKE '%!%' ESCAPE '!' FROM c
SELECT id, CASE WHEN qty > 2 THEN 'many' WHEN qty > 0 THEN 'few' END, CASE status WHEN 'open' THEN 1 WHEN 'paid' THEN 2.5 ELSE 0 END FROM o
SELECT CAST(id AS varchar(10)), id::double precision, CAST(amount AS decimal(10, 1)), CAST('12' AS bigint), TRY_CAST(status AS int) FROM o
SELECT DATE '2026-01-31' < day, CAST(day AS timestamp) = TIMESTAMP '2026-01-05 00:00:00', day >= '2026-02-01' FROM o
SELECT day + INTERVAL 7 DAY, day - INTERVAL '1' MONTH, INTERVAL '2 weeks' + day FROM o
SELECT ts + INTERVAL '1 hour 30 minutes', ts - INTERVAL 1 YEAR, ts + qty * INTERVAL 1 DAY, ts - INTERVAL (qty) MINUTE, ts + '1 day'::interval FROM o
SELECT EXTRACT(year FROM day), EXTRACT(MONTH FROM day), extract(hour from ts) FROM o
SELECT DATEDIFF(day, day, DATE '2026-06-01'), DATE_TRUNC(month, ts) FROM o ==> SELECT datediff('day', day, DATE '2026-06-01'), date_trunc('month', ts) FROM o
SELECT SUBSTRING(name FROM 2 FOR 2), SUBSTRING(name FROM 2), SUBSTRING(name, 1, 1), POSITION('o' IN name), LEFT(name, 1), RIGHT(name, 1) FROM c
SELECT TRIM(BOTH 'A' FROM name), TRIM(LEADING 'B' FROM name), TRIM(TRAILING FROM ' x '), TRIM(' y ') FROM c
SELECT id FROM o WHERE ISNOTNULL(qty) ==> SELECT id FROM o WHERE qty IS NOT NULL
SELECT id FROM o WHERE qty == 1 OR qty != 2

-- Joins
SELECT c.id, o.id FROM c LEFT JOIN o ON o.cid = c.id AND o.qty > 1
SELECT c.id, o.id FROM c LEFT OUTER JOIN o ON o.cid = c.id AND c.tier = 'gold' WHERE o.id IS NULL
SELECT c.id, o.id FROM c RIGHT JOIN o ON o.cid = c.id AND c.tier = 'gold'
SELECT c.id, o.id FROM c FULL JOIN o ON o.cid = c.id AND o.amount > 10
SELECT * FROM p CROSS JOIN q
SELECT c.name, o.id, p.b FROM c, p, o WHERE o.cid = c.id AND p.a = o.qty
SELECT * FROM c, p RIGHT JOIN q ON p.a = q.a
SELECT * FROM p JOIN q USING (a)
SELECT *, p.a, q.a FROM p LEFT JOIN q USING (a, b)
SELECT a, q.* FROM p RIGHT JOIN q USING (a)
SELECT *, p.a, q.a FROM p FULL JOIN q USING (a)
SELECT a, x.b FROM p FULL JOIN q USING (a) FULL JOIN p x USING (a)
SELECT * FROM p NATURAL JOIN q
SELECT x.id, y.id FROM o x JOIN o y ON x.cid = y.cid AND x.id < y.id
SELECT * FROM p JOIN q ON p.a + 1 = q.a OR p.b = q.b
SELECT * FROM p JOIN q ON p.a IS NOT DISTINCT FROM q.a
SELECT c.id, o.id, p.b FROM c LEFT JOIN (o JOIN p ON p.a = o.qty) ON o.cid = c.id
SELECT c.id, x.one FROM c LEFT JOIN (SELECT cid, 1 AS one FROM o) x ON x.cid = c.id
SELECT c.id, o.id FROM c JOIN o ON o.cid = c.id AND o.amount > (SELECT min(amount) FROM o z WHERE z.cid = c.id)
SELECT c.id, o.id FROM c LEFT JOIN o ON o.cid = c.id AND o.qty IN (SELECT a FROM p)
SELECT x, y FROM c t (x, y)
SELECT c.id, x.id FROM c, LATERAL (SELECT id FROM o WHERE cid = c.id ORDER BY id DESC LIMIT 2) x
SELECT c.id, x.* FROM c LEFT JOIN LATERAL (SELECT o.id + c.id AS total FROM o WHERE cid < c.id) x ON true
SELECT c.id, n FROM c CROSS JOIN LATERAL (SELECT count(*) AS n FROM o WHERE cid = c.id) x

-- WITH, derived tables and VALUES
WITH t AS (SELECT cid, sum(amount) AS total FROM o GROUP BY cid) SELECT * FROM t x JOIN t y ON x.total < y.total
WITH t (k, v) AS (SELECT a, b FROM p), u AS (SELECT k FROM t WHERE v > 1) SELECT * FROM u, t WHERE u.k = t.k
WITH c AS (SELECT id + 1 AS id FROM c) SELECT * FROM (WITH c AS (SELECT id * 2 AS id FROM c) SELECT * FROM c) x, c
SELECT n FROM (SELECT a, count(*) FROM p GROUP BY a) AS t (k, n) WHERE k > 1
SELECT * FROM (SELECT * FROM o ORDER BY id DESC LIMIT 3) WHERE qty > 1
SELECT * FROM (VALUES (1, 'a'), (2.5, NULL), (NULL, 'c')) v (n, s)
VALUES (1, 2), (1 + 2, (SELECT max(a) FROM p))
SELECT * FROM ((SELECT a FROM p) UNION ALL (SELECT a FROM q)) t
SELECT ((SELECT max(a) FROM p) + 1), ((SELECT 2))

-- Set operations
SELECT * FROM p UNION SELECT * FROM q
SELECT * FROM p UNION ALL SELECT * FROM q UNION ALL SELECT NULL, 1.5
SELECT a FROM p UNION ALL SELECT a FROM q UNION SELECT 9
SELECT a FROM p UNION SELECT a FROM q UNION ALL SELECT 1
SELECT * FROM p EXCEPT SELECT * FROM q
SELECT * FROM p EXCEPT ALL SELECT * FROM q
SELECT a FROM q EXCEPT ALL SELECT a FROM p
SELECT * FROM p INTERSECT SELECT * FROM q
SELECT a FROM p INTERSECT ALL SELECT a FROM q
SELECT a FROM p UNION SELECT b FROM q INTERSECT SELECT 3
SELECT a FROM p EXCEPT SELECT 1 EXCEPT SELECT 2
SELECT a AS x FROM p UNION SELECT b FROM q ORDER BY x DESC LIMIT 3
(SELECT id FROM o ORDER BY id LIMIT 2) UNION ALL (SELECT id FROM c ORDER BY id DESC LIMIT 1) ORDER BY 1
WITH t AS (SELECT a FROM p) SELECT * FROM t UNION ALL SELECT * FROM t EXCEPT ALL SELECT a FROM q

-- Grouping
SELECT count(*), count(qty), count(DISTINCT qty), sum(amount), avg(amount), min(day), max(status) FROM o
SELECT count(*), sum(qty) FROM o WHERE id < 0
SELECT cid, status, count(*) FROM o GROUP BY cid, status
SELECT cid AS k, sum(qty) FROM o GROUP BY k
SELECT status, cid, sum(qty) FROM o GROUP BY 2, 1, cid
SELECT qty > 1 AS positive, sum(amount) FROM o GROUP BY qty > 1
SELECT (qty + cid) * 2, count(*) FROM o GROUP BY o.qty + cid HAVING qty + cid > 2
SELECT qty + 1 AS qty, count(*) FROM o GROUP BY qty
SELECT qty % 2 AS qty, count(*) FROM o GROUP BY qty % 2 HAVING qty % 2 = 1
SELECT upper(status) AS s, 1 AS one, round(sum(amount), 1) FROM o GROUP BY s, one ==> SELECT upper(status) AS s, 1, round(sum(amount), 1) FROM o GROUP BY s
SELECT status, cid + 1, max(qty) FROM o GROUP BY ALL
SELECT status FROM o GROUP BY status HAVING count(*) > 2 AND max(qty) > 1
SELECT cid, sum(qty) AS qty FROM o GROUP BY cid HAVING qty > 3
SELECT cid, sum(qty) AS total FROM o GROUP BY cid HAVING total > 3 ORDER BY max(id)
SELECT 1 FROM o HAVING count(*) > 100
SELECT 1 FROM o HAVING true
SELECT cid, count(*) FILTER (WHERE qty > 1), sum(amount) FILTER (WHERE status = 'open'), count(DISTINCT qty) FILTER (WHERE id > 2) FROM o GROUP BY cid
SELECT cid, median(qty), percentile_cont(0.25) WITHIN GROUP (ORDER BY qty), var_pop(qty), stddev_samp(qty) FROM o GROUP BY cid
SELECT cid, string_agg(status, '|' ORDER BY status), bool_and(qty > 1), sum(DISTINCT qty) FROM o GROUP BY cid
SELECT CASE WHEN qty > 1 THEN 'many' ELSE 'few' END AS size, sum(amount) / count(*) FROM o GROUP BY 1
SELECT DISTINCT a, b FROM p
SELECT DISTINCT count(*) FROM o GROUP BY cid
SELECT DISTINCT a + 1 FROM p ORDER BY a + 1 DESC
SELECT DISTINCT ON (cid) cid, id FROM o ORDER BY cid, id DESC
SELECT WINDOW.START, WINDOW.END, count(*) FROM o WHERE ts IS NOT NULL GROUP BY WINDOW(o.ts, '10 MINUTE') ==> SELECT time_bucket(INTERVAL 10 MINUTE, ts) s, s + INTERVAL 10 MINUTE, count(*) FROM o WHERE ts IS NOT NULL GROUP BY s

-- Ordering
SELECT id FROM o ORDER BY qty, id
SELECT id FROM o ORDER BY qty DESC, id DESC
SELECT id FROM o ORDER BY qty NULLS FIRST, amount DESC NULLS FIRST, 1
SELECT -id AS id FROM o ORDER BY id
SELECT -id AS id FROM o ORDER BY o.id
SELECT id AS n FROM o ORDER BY n % 3, -n LIMIT 4 OFFSET 2
SELECT id FROM o ORDER BY id OFFSET 2 ROWS FETCH FIRST 3 ROWS ONLY
SELECT id FROM o ORDER BY id DESC FETCH FIRST ROW ONLY
SELECT id, NULL FROM o ORDER BY -id OFFSET 7
SELECT * FROM p ORDER BY ALL
SELECT id FROM o LIMIT 0
SELECT id FROM c ORDER BY (SELECT count(*) FROM o WHERE cid = c.id) DESC, id

-- Windows
SELECT id, row_number() OVER (PARTITION BY cid ORDER BY id DESC), rank() OVER (ORDER BY qty), dense_rank() OVER (ORDER BY qty DESC NULLS FIRST) FROM o
SELECT id, sum(amount) OVER (PARTITION BY cid ORDER BY qty), count(*) OVER (), avg(qty) OVER (PARTITION BY id % 2) FROM o
SELECT id, lag(qty) OVER w, lead(qty, 2, 0) OVER w, ntile(3) OVER w, first_value(qty) OVER w FROM o WINDOW w AS (ORDER BY id)
SELECT id, sum(qty) OVER (w ORDER BY id ROWS 1 PRECEDING), max(qty) OVER v FROM o WINDOW w AS (PARTITION BY cid), v AS (w ORDER BY id DESC)
SELECT id, sum(qty) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING), min(qty) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING) FROM o
SELECT id, count(*) OVER (ORDER BY qty RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING), count(*) OVER (ORDER BY amount DESC RANGE 5 PRECEDING) FROM o
SELECT id, count(*) OVER (ORDER BY day RANGE BETWEEN INTERVAL 30 DAY PRECEDING AND CURRENT ROW), count(*) OVER (ORDER BY ts RANGE INTERVAL '5 minutes' PRECEDING) FROM o
SELECT id, last_value(qty IGNORE NULLS) OVER (ORDER BY id), lag(qty IGNORE NULLS) OVER (ORDER BY id) FROM o
SELECT id, lag(qty) IGNORE NULLS OVER (ORDER BY id) FROM o ==> SELECT id, lag(qty IGNORE NULLS) OVER (ORDER BY id) FROM o
SELECT id, count(*) FILTER (WHERE qty > 1) OVER (PARTITION BY cid) FROM o
SELECT cid, sum(qty), rank() OVER (ORDER BY sum(qty)), sum(sum(qty)) OVER () FROM o GROUP BY cid
SELECT id FROM o QUALIFY row_number() OVER (PARTITION BY cid ORDER BY id DESC) = 1
SELECT id, rank() OVER (ORDER BY qty) AS r FROM o QUALIFY r <= 3 AND amount > 5
SELECT id FROM o ORDER BY row_number() OVER (ORDER BY qty DESC, id)
SELECT id, sum((SELECT count(*) FROM p WHERE a = qty)) OVER (ORDER BY id) FROM o

-- Subqueries
SELECT id FROM o WHERE amount > (SELECT avg(amount) FROM o)
SELECT id, (SELECT name FROM c WHERE id = 2), (SELECT name FROM c WHERE id = 99) FROM o
SELECT id, (SELECT name FROM c WHERE c.id = o.cid) FROM o
SELECT id, (SELECT b FROM q WHERE q.a = c.id) FROM c WHERE id > 2
SELECT id, (SELECT count(*) FROM o WHERE cid = c.id), (SELECT count(*) + 1 FROM o WHERE cid = c.id), (SELECT coalesce(sum(qty), -1) FROM o WHERE cid = c.id) FROM c
SELECT id FROM c WHERE (SELECT count(qty) FROM o WHERE cid = c.id) = 0
SELECT id, (SELECT count(*) FROM o WHERE cid = c.id HAVING count(*) < 2) FROM c
SELECT id, (SELECT count(*) FROM o WHERE cid = c.id GROUP BY cid) FROM c
SELECT id, (SELECT sum(qty) + c.id FROM o WHERE cid < c.id), (SELECT sum(qty * c.id) FROM o WHERE cid = c.id) FROM c
SELECT id, (SELECT count(*) FROM o WHERE c.tier = 'gold'), (SELECT c.id), (SELECT c.id + 1 WHERE c.id > 2) FROM c
SELECT id, (SELECT id FROM o WHERE cid = c.id ORDER BY amount DESC, id LIMIT 1), (SELECT id FROM o WHERE cid >= c.id ORDER BY id LIMIT 1 OFFSET 1) FROM c
SELECT a, (SELECT count(*) FROM q WHERE q.a IS NOT DISTINCT FROM p.a), (SELECT count(*) FROM q WHERE p.a IS NULL OR q.a = p.a) FROM p
SELECT id FROM c WHERE EXISTS (SELECT 1 FROM o WHERE cid = c.id AND qty > 1)
SELECT id FROM o WHERE NOT EXISTS (SELECT 1 FROM o later WHERE later.cid = o.cid AND later.id > o.id)
SELECT id, EXISTS (SELECT * FROM o WHERE cid = c.id), NOT EXISTS (SELECT 1 FROM p WHERE a > 99) FROM c
SELECT id FROM c WHERE tier = 'gold' OR EXISTS (SELECT c.name FROM o WHERE cid = c.id AND qty IS NULL)
SELECT id FROM c WHERE EXISTS (SELECT count(*) FROM o WHERE cid = c.id)
SELECT id FROM c WHERE EXISTS (SELECT 1 FROM o WHERE cid = c.id GROUP BY status HAVING count(*) > 1)
SELECT id FROM c WHERE EXISTS (SELECT a FROM p WHERE a = c.id UNION SELECT qty FROM o WHERE qty > c.id)
SELECT * FROM p WHERE a IN (SELECT a FROM q)
SELECT * FROM p WHERE a NOT IN (SELECT a FROM q)
SELECT * FROM p WHERE a NOT IN (SELECT a FROM q WHERE a > 1)
SELECT * FROM p WHERE a NOT IN (SELECT a FROM q WHERE a > 99)
SELECT id FROM o WHERE id NOT IN (SELECT id FROM c)
SELECT * FROM p WHERE b NOT IN (SELECT b FROM q WHERE q.a = p.a)
SELECT a, a IN (SELECT a FROM q), a NOT IN (SELECT a FROM q WHERE a > 1), a IN (SELECT a FROM q WHERE false), b IN (SELECT b FROM q WHERE q.a = p.a) FROM p
SELECT * FROM p WHERE (a, b) IN (SELECT a, b FROM q)
SELECT * FROM p WHERE (a, b) NOT IN (SELECT a, b FROM q WHERE a > 0) ==> SELECT * FROM p WHERE NOT EXISTS (SELECT 1 FROM q WHERE a > 0 AND (q.a = p.a AND q.b = p.b) IS NOT FALSE)
SELECT a, a > ANY (SELECT a FROM q), a <= ALL (SELECT a FROM q WHERE a > 1), a = ALL (SELECT a FROM q WHERE a = 1), a <> SOME (SELECT a FROM q), a < ALL (SELECT a FROM q WHERE false) FROM p
SELECT id FROM o WHERE amount >= ALL (SELECT amount FROM o x WHERE x.cid = o.cid)
SELECT id FROM o WHERE qty IN (SELECT count(*) FROM p WHERE a = cid)
SELECT id FROM c WHERE (SELECT max(qty) FROM o WHERE cid = c.id) IN (SELECT a FROM p)
SELECT id FROM c WHERE EXISTS (SELECT 1 FROM o WHERE cid = c.id AND qty IN (SELECT a FROM p WHERE b = c.id))
SELECT id FROM c WHERE NOT EXISTS (SELECT 1 FROM p WHERE a < 3 AND NOT EXISTS (SELECT 1 FROM o WHERE cid = c.id AND qty = p.a))
SELECT id, (SELECT count(*) FROM p LEFT JOIN q ON p.a = q.a AND q.b = c.id WHERE q.a IS NULL) FROM c
SELECT id, (SELECT count(*) FROM (SELECT a FROM p WHERE b = c.id) x FULL JOIN (SELECT a FROM q WHERE b > c.id) y ON x.a = y.a) FROM c
SELECT id, (WITH mine AS (SELECT qty FROM o WHERE cid = c.id) SELECT count(*) FROM mine x, mine y WHERE x.qty < y.qty) FROM c
SELECT id, (SELECT max(r) FROM (SELECT rank() OVER (ORDER BY qty) AS r FROM o WHERE cid = c.id) x) FROM c
SELECT cid, (SELECT name FROM c WHERE id = cid), sum(qty) FROM o GROUP BY cid HAVING sum(qty) > (SELECT min(a) FROM p WHERE a = cid)
SELECT qty + 1, count(*) FROM o GROUP BY qty + 1 HAVING qty + 1 IN (SELECT a FROM p) OR count(*) IN (SELECT b FROM q)
SELECT cid FROM o GROUP BY cid HAVING EXISTS (SELECT 1 FROM p WHERE a = max(qty))
SELECT (SELECT tier FROM c WHERE id = cid) AS t, count(*) FROM o GROUP BY t
SELECT sum((SELECT count(*) FROM p WHERE a = qty)) FROM o
SELECT n FROM (SELECT (SELECT count(*) FROM o WHERE cid = c.id) AS n FROM c) x WHERE EXISTS (SELECT 1 FROM p WHERE a = n)

-- Lists and JSON
SELECT d.id, j.* FROM d, JSON_TABLE(doc, '$.items' COLUMNS (n FOR ORDINALITY, sku text PATH '$.sku', qty integer)) j ==> VALUES (1, 1, 'a', 2), (1, 2, 'b', NULL), (2, 1, 'c', NULL)
SELECT d.id, sku, tag FROM d JOIN JSON_TABLE(doc, '$.items[*]' COLUMNS (sku text PATH '$.sku') i) CROSS JOIN JSON_TABLE(doc, '$.tags' COLUMNS (tag text PATH '$')) AS t ==> VALUES (1, 'a', 'x'), (1, 'a', 'y'), (1, 'b', 'x'), (1, 'b', 'y')
SELECT d.id, n, sku FROM d LEFT JOIN JSON_TABLE(doc, '$.items' COLUMNS (n FOR ORDINALITY, sku text)) j ON true WHERE id > 1 ==> VALUES (2, 1, 'c'), (3, NULL, NULL), (4, NULL, NULL)
SELECT d.id, sku FROM d LEFT JOIN JSON_TABLE(doc, '$.items' COLUMNS (sku text)) j ON sku = 'b' ==> VALUES (1, 'b'), (2, NULL), (3, NULL), (4, NULL)
SELECT id FROM d WHERE EXISTS (SELECT 1 FROM JSON_TABLE(d.doc, '$.items' COLUMNS (sku text)) j WHERE sku = 'c') ==> VALUES (2)
SELECT * FROM UNNEST(['a', 'b']) WITH ORDINALITY AS t (v, n) ==> VALUES ('a', 1), ('b', 2)
SELECT id, v FROM c LATERAL VIEW explode(array('x', tier)) t AS v WHERE id = 1 ==> VALUES (1, 'x'), (1, 'gold')
SELECT id, explode(sequence(1, id)) FROM c WHERE id < 3 ==> VALUES (1, 1), (2, 1), (2, 2)
SELECT split('a,b', ',')[id] FROM c
SELECT (SELECT list(qty) FROM o WHERE cid = c.id) FROM c WHERE id IN (3, 4) ==> VALUES ('[1]'), ('[]')
SELECT n FROM c, LATERAL (SELECT list(qty) AS n FROM o WHERE cid = c.id) x WHERE id IN (3, 4) ==> VALUES ('[1]'), ('[]')

-- Bare nulls and mixed types
SELECT a IN (SELECT NULL), NULL IN (SELECT a FROM q), NULL NOT IN (SELECT a FROM q WHERE false), a > ANY (SELECT NULL), (SELECT NULL) FROM p
SELECT NULL AS x UNION SELECT NULL UNION SELECT a FROM p
SELECT x, count(x), count(*) FROM (SELECT NULL AS x FROM p) t GROUP BY x ORDER BY x
SELECT id FROM c WHERE NULL OR id = 1
SELECT id FROM o WHERE amount NOT IN (SELECT id + 2 FROM c) AND day NOT IN (SELECT ts FROM o WHERE id < 3)
SELECT id, (SELECT count(*) FROM o WHERE amount = c.id + 2), (SELECT count(*) FROM o WHERE qty = c.id * 0.5) FROM c
SELECT amount FROM o INTERSECT SELECT id + 2 FROM c
SELECT day FROM o UNION SELECT ts FROM o

-- Other databases' spellings
SELECT id, name ~ '^[AB]', name !~ 'n$', name ~* '^a', name !~* '^a' FROM c ==> SELECT id, regexp_matches(name, '^[AB]'), NOT regexp_matches(name, 'n$'), name ILIKE 'a%', name NOT ILIKE 'a%' FROM c
SELECT id, name LIKE ANY ('A%', '%b'), name ILIKE ALL (ARRAY['a%', '%e']) FROM c ==> SELECT id, name LIKE 'A%' OR name LIKE '%b', name ILIKE 'a%e' FROM c
SELECT id, qty = ANY (ARRAY[1, 3]), qty > ALL ([1, 2]) FROM o ==> SELECT id, qty IN (1, 3), qty > 2 FROM o
SELECT id, doc -> 'items' -> 0 ->> 'sku', doc::json ->> '$.tags[1]' FROM d ==> SELECT id, doc ->> '$.items[0].sku', doc ->> '$.tags[1]' FROM d
SELECT ts AT TIME ZONE 'Asia/Tokyo' at, ts AT TIME ZONE 'Asia/Tokyo' AT TIME ZONE 'UTC' FROM o ==> SELECT ts + INTERVAL 9 HOUR, ts - INTERVAL 9 HOUR FROM o
SELECT * FROM VALUES (1, 'a'), (2, 'b') AS t (n, s) ==> VALUES (1, 'a'), (2, 'b')
SELECT id, first(qty, true) OVER (PARTITION BY cid ORDER BY id), last(qty) OVER (ORDER BY id) FROM o ==> SELECT id, first_value(qty IGNORE NULLS) OVER (PARTITION BY cid ORDER BY id), qty FROM o

-- Differences of times
SELECT a.id, b.id, a.ts - b.ts > INTERVAL '5 minutes', a.ts - b.ts = INTERVAL 3 MINUTE FROM o a, o b
SELECT a.id, b.id, EXTRACT(EPOCH FROM a.ts - b.ts), date_part('day', a.ts - b.ts), EXTRACT(DAY FROM a.day - 1) FROM o a, o b

-- Series
SELECT max(n), sum(n) FROM generate_series(1, 12) t (n)
SELECT id, n FROM o, generate_series(2, qty) t (n)
SELECT id, generate_series(1, qty, 2) FROM o ==> SELECT id, unnest(generate_series(1, qty, 2)) FROM o
SELECT n + 1, d + 1 FROM UNNEST([9, 10.5]) a (n), UNNEST(sequence(DATE '2026-01-02', DATE '2026-01-01')) b (d) ==> SELECT n + 1, d + 1 FROM (VALUES (9), (10.5)) a (n), (VALUES (DATE '2026-01-02'), (DATE '2026-01-01')) b (d)
SELECT id, m FROM o, generate_series(day, DATE '2026-04-30', INTERVAL 1 MONTH) t (m) ==> SELECT id, day + INTERVAL (n) MONTH AS m FROM o, range(9) t (n) WHERE m <= DATE '2026-04-30'
SELECT id, h FROM o, generate_series(ts, TIMESTAMP '2026-01-05 09:05:00', INTERVAL '-7 hours') t (h)

-- Ordered aggregates
SELECT cid, string_agg(status, '>' ORDER BY day DESC, id), listagg(id, ',') WITHIN GROUP (ORDER BY qty NULLS FIRST, id DESC) FROM o GROUP BY cid ==> SELECT cid, string_agg(status, '>' ORDER BY day DESC, id), string_agg(id, ',' ORDER BY qty NULLS FIRST, id DESC) FROM o GROUP BY cid
SELECT string_agg(DISTINCT status, ',' ORDER BY status DESC), string_agg(status, ',' ORDER BY id) FILTER (WHERE qty > 1) FROM o

-- A conversion sees only the rows that reach it
WITH x AS (SELECT CAST(rtrim(name, '%') AS integer) AS n FROM c JOIN o ON o.cid = c.id WHERE amount = 7) SELECT n FROM x WHERE n > 10 ==> SELECT 50
SELECT n FROM (SELECT CAST(rtrim(name, '%') AS integer) AS n FROM c WHERE id IN (SELECT cid FROM o WHERE amount = 7)) WHERE n > 10 ==> SELECT 50
