\set ON_ERROR_STOP on
\l
\dn
\dt
\d
\d orders
\d Individual
\d+ insight.spend
\di lake.*
SELECT person, count(*), sum(amount), min(at) FROM orders GROUP BY 1 ORDER BY 1;
SELECT id FROM orders WHERE amount > $1 ORDER BY id \bind 10 \g
