"""psycopg 3, SQLAlchemy and pandas against the shop. The PG variables say where it is."""
import warnings
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pandas
import psycopg
import sqlalchemy

warnings.simplefilter("error")
first = ("o1", Decimal("10.50"), datetime(2026, 1, 2, 3, 4, 5, tzinfo=timezone.utc))


def same(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


with psycopg.connect() as connection:
    for binary in (False, True):
        for _ in range(10):  # it prepares the statement after five
            same(connection.execute("SELECT id, amount, at FROM orders WHERE id = %s", ["o1"], binary=binary).fetchall(), [first])
        values = ("it's; --", 7, 2**40, Decimal("-1.250"), 1e-7, True, date(1999, 12, 31), first[2], None)
        same(connection.execute("SELECT " + ", ".join(["%s"] * len(values)), values, binary=binary).fetchone(), values)
        with connection.cursor("named", binary=binary) as cursor:
            cursor.execute("SELECT id, amount, at FROM orders WHERE amount > %s ORDER BY id", [1])
            same(cursor.fetchmany(1), [first])
            same([row[0] for row in cursor], ["o2", "o3", "o4"])
    same(connection.execute("SELECT count(*) FROM orders WHERE id = ANY(%s) AND at > %s - %s", [["o1", "o2", 'x"y'], first[2], timedelta(hours=-1)]).fetchone(), (1,))
    same(connection.execute("SELECT date_trunc(%s, at)::date FROM orders ORDER BY id LIMIT %s", ["month", 1]).fetchall(), [(date(2026, 1, 1),)])
    try:
        with connection.transaction():  # a savepoint
            connection.execute("SELECT amuont FROM orders")
        raise AssertionError("no error")
    except psycopg.errors.UndefinedColumn as error:
        same(error.diag.statement_position, "8")
    same(psycopg.types.TypeInfo.fetch(connection, "int8").array_oid, 1016)
    with connection.pipeline():
        cursors = [connection.execute("SELECT first FROM people WHERE id = %s", [id]) for id in ("p1", "p3")]
    same([cursor.fetchone() for cursor in cursors], [("Ada",), ("Bo",)])

engine = sqlalchemy.create_engine("postgresql+psycopg://")
inspector = sqlalchemy.inspect(engine)
same(inspector.default_schema_name, "lake")
same(inspector.get_schema_names(), ["activation", "information_schema", "insight", "lake", "model", "segment"])
same(inspector.get_table_names("insight"), ["spend"])
same([inspector.get_view_names(), inspector.get_indexes("orders"), inspector.get_foreign_keys("orders")], [[], [], []])
same([inspector.has_table("orders"), inspector.has_table("nothing")], [True, False])
same(inspector.get_pk_constraint("spend", "insight")["constrained_columns"], ["customer", "KQ_customer", "day"])

metadata = sqlalchemy.MetaData()
metadata.reflect(engine, schema="lake")
metadata.reflect(engine, schema="model")
orders, people = metadata.tables["lake.orders"], metadata.tables["model.Individual"]
same([(c.name, str(c.type), c.nullable, c.primary_key) for c in orders.columns],
     [("id", "TEXT", False, True), ("person", "TEXT", True, False), ("amount", "NUMERIC(18, 2)", True, False), ("at", "TIMESTAMP", True, False)])

total = sqlalchemy.func.sum(orders.c.amount).label("Total")
spend = sqlalchemy.select(people.c.LastName, total).join(orders, orders.c.person == people.c.Id).where(orders.c.amount >= 5)
frame = pandas.read_sql(spend.group_by(people.c.LastName).order_by(total.desc()).limit(5).offset(0), engine)
same(frame.to_dict("list"), {"LastName": ["Byron", "O'Neil"], "Total": [35.5, 7.0]})
frame = pandas.read_sql("orders", engine).set_index("id")
same([len(frame), frame.loc["o1", "amount"], frame.loc["o1", "at"]], [5, 10.5, first[2]])
same(pandas.read_sql("SELECT count(*) FROM orders WHERE person = %(p)s", engine, params={"p": "p1"}).to_dict("list"), {"count": [3]})
engine.dispose()
print("passed")
