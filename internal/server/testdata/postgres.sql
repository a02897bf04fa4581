SELECT * FROM orders ORDER BY amount DESC
SELECT "orders"."person" AS "Who", COUNT(*), SUM("lake"."orders"."amount") AS Total FROM "lake"."orders" GROUP BY "orders"."person" ORDER BY "Who" ASC
SELECT 1, 'a', NULL, true, 1.50, -0.05, 1 + 1, 7 / 2, DATE '2026-01-02', CASE WHEN true THEN 1 END, EXISTS (SELECT 1), (SELECT max(id) FROM orders)
SELECT 1::int, 1::bigint, '1.5'::double precision, 'x'::pg_catalog.text, 'abc'::varchar(2), 1.5::numeric(5,2), 1.5::numeric, 't'::boolean
SELECT 1e15::float8, 123456789012345::float8, 0.0001::float8, 0.00001::float8, 'NaN'::float8, '-Infinity'::float8, 0.1::float8 + 0.2::float8
SELECT E'a\tb\\\'\x41\101\u00e9', $$it's$$, $q$a$$b$q$, 'a\n', pg_catalog.lower('AB')
SELECT id::text, upper(id), amount * 2, amount - 0.005, -amount, coalesce(person, ''), CASE WHEN amount > 9 THEN 'x' ELSE id END FROM orders ORDER BY 1
SELECT CAST(date_trunc('month', at) AS date), extract(year FROM at), to_char(at, 'YYYY-MM'), count(*) FROM orders GROUP BY 1, 2, 3 ORDER BY 1
SELECT CAST(CAST(extract(dow FROM at) AS integer) + 1 AS integer) AS d, at + INTERVAL '1 day' * 2, at - '1 hour'::interval FROM orders ORDER BY id
SELECT date_trunc('week', at + INTERVAL '1 day') + INTERVAL '-1 day' AS week, floor(extract(epoch FROM at) / 3600) * 3600 AS hour FROM orders ORDER BY id
SELECT id FROM orders WHERE at BETWEEN '2026-01-02T00:00:00.000Z' AND timestamp with time zone '2026-01-20 01:00:00.000+01:00' ORDER BY 1
SELECT id FROM orders WHERE person = ANY ('{p2,"p3"}') OR amount = ANY ('{20,0.5}'::numeric[]) AND id <> ALL (ARRAY['o2']) ORDER BY 1
SELECT id, id ~ '^o[12]', id ~~ 'o%', id !~~ 'o1', id ILIKE 'O_', person IS DISTINCT FROM 'p1', id ISNULL, id NOTNULL FROM orders ORDER BY id COLLATE "C"
SELECT substring(id, 1, 1234), substring(id FROM '[0-9]+'), position('1' IN id), trim(id), char_length(id), initcap(id), strpos(id, '2') FROM orders ORDER BY id
SELECT count(*) FILTER (WHERE amount > 5), count(DISTINCT person), string_agg(id, ',' ORDER BY id DESC), round(avg(amount), 2), bool_or(amount > 15) FROM orders
SELECT DISTINCT ON (person) person, id, row_number() OVER (ORDER BY id), lag(amount) OVER (ORDER BY id) FROM orders ORDER BY person, at DESC, id
SELECT t.count FROM (SELECT count(*) FROM orders) t LIMIT ALL OFFSET 0
SELECT 1 AS "Tableau" FROM orders HAVING count(1) > 0
SELECT id FROM orders ORDER BY id LIMIT NULL
SELECT g FROM generate_series(1, 3) g ORDER BY 1
SELECT at::text, at::date::text, (amount > 9)::text, amount::text, amount || ' kr', 'on ' || at FROM orders ORDER BY id
SELECT to_char(at::date + INTERVAL '1 day', 'DD HH24'), (amount - 11)::text, (amount * 1234567890123456789)::text, at::date + 1, at::date - DATE '2026-01-01' FROM orders ORDER BY id
SELECT 'a' || NULL, concat('a', NULL, 1), nullif(1, 1), greatest(1, NULL, 2), 2 ^ 3, 7 % -2, mod(7, 2), ceil(1.5), round(2.5), log(100.0::float8)
SELECT nothing FROM orders
SELECT 1 / 0
SELECT table_schema, table_name, table_type FROM information_schema.tables WHERE table_name LIKE 'order_' AND table_name NOT LIKE 'order\_'
SELECT column_name, ordinal_position - 1, is_nullable, data_type, numeric_precision, numeric_scale, udt_name FROM information_schema.columns WHERE table_name = 'orders' ORDER BY 2
SELECT k.column_name, c.constraint_type FROM information_schema.table_constraints c JOIN information_schema.key_column_usage k USING (constraint_name) WHERE c.table_name = 'orders'
SELECT attrelid::regclass, attname, atttypid::regtype, atttypid, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute WHERE attrelid = 'lake.orders'::regclass AND attnum > 0 ORDER BY attnum
SELECT pg_get_indexdef(indexrelid), indkey[0], indisprimary, pg_get_constraintdef(c.oid), conkey FROM pg_index JOIN pg_constraint c ON conindid = indexrelid WHERE indrelid = 'orders'::regclass
SELECT format('%I.%I is %s%%, %L', table_schema, 'Big one', 1 + 1, 'it''s'), col_description(CAST(CAST(format('%I.%I', table_schema, table_name) AS regclass) AS oid), 1) FROM information_schema.tables WHERE table_name = 'orders'
SELECT trim(parts[n]) FROM string_to_array('a, b', ',') parts, generate_series(array_lower(ARRAY[1, 2], 1), 2) AS n WHERE has_schema_privilege('lake', 'usage') ORDER BY n
SELECT (parse_ident('Lake."Or.ders"'))[2], quote_ident('order'), to_regclass('nothing'), to_regtype('bigint'), 'int8'::regtype::oid, NULL::text, 7 / 2
SELECT array_agg(typname ORDER BY typname), count(*), ARRAY['a b', NULL, '', 'q"'] FROM pg_catalog.pg_type WHERE oid = ANY ('{20,25}') AND typname OPERATOR(pg_catalog.~) 't' COLLATE pg_catalog.default
WITH names (n) AS (SELECT relname FROM pg_class WHERE relkind IN ('r', 'i') AND relname ~ '^orders') SELECT n, CASE WHEN n IS DISTINCT FROM 'orders' THEN 1 END FROM names ORDER BY 1
SELECT ceil(extract(month FROM at) / 3), round(extract(day FROM at) / 8, 3), at::date + extract(dow FROM at)::int FROM orders ORDER BY id
SELECT round(sum(amount::bigint) / count(*), 2), sum(CASE WHEN amount > 6 THEN 1 ELSE 0 END) / count(*), sum(length(id)) / 4 FROM orders HAVING sum(amount::bigint) > 1
SELECT extract(month FROM at) AS m, round(sum(count(*)) OVER () / 2, 1) FROM orders GROUP BY extract(month FROM at) ORDER BY extract(month FROM at)
SELECT amname = current_setting('default_table_access_method') AS usual FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE relname = 'orders'
