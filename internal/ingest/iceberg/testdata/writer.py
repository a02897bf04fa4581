"""Changes a table at random for each line that it reads, and prints the table's rows as JSON."""
import datetime as dt, decimal, json, os, random, sys, warnings
import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.expressions import In
from pyiceberg.schema import Schema
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import *

warnings.simplefilter("ignore")
folder, warehouse, version = sys.argv[1:]
random.seed(version)
store = {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": "us-east-1"} if warehouse.startswith("s3:") else {}
catalog = SqlCatalog("python", uri=f"sqlite:///{folder}/outside.db", warehouse=warehouse, **store)
catalog.create_namespace("shop")
fields = [NestedField(1, "id", LongType(), required=True), NestedField(2, "region", StringType()), NestedField(3, "n", IntegerType())]
table = catalog.create_table("shop.orders", Schema(*fields, identifier_field_ids=[1]), properties={"format-version": version})

kinds = pa.table({
    "id": [1, 2], "flag": [True, None], "small": pa.array([0.1, None], pa.float32()), "wide": pa.array([decimal.Decimal("-12345678901234567890.12"), None], pa.decimal128(22, 2)),
    "day": [dt.date(1969, 12, 31), None], "clock": [dt.time(9, 30), None], "local": [dt.datetime(2026, 1, 2, 3, 4, 5, 6), None], "bytes": [b"\xff\x00", None],
    "tags": [["a", 'b"'], None], "place": [{"city": "A&B", "floors": [1, 2]}, None], "counts": pa.array([[("x", 1)], None], pa.map_(pa.string(), pa.int64())),
})
catalog.create_table("shop.kinds", kinds.schema).append(kinds)


def rows(ids):
    made = [{"id": i, "region": f"r{random.randrange(3)}", "n": random.randrange(3), "extra": f"x{random.randrange(2)}"} for i in ids]
    return pa.Table.from_pylist(made, schema=table.schema().as_arrow())


def some():
    return random.sample(range(60), random.randrange(2, 14))


def rollback():
    parent = table.current_snapshot().parent_snapshot_id
    if parent and table.snapshot_by_id(parent):
        table.manage_snapshots().rollback_to_snapshot(parent).commit()


def evolve():
    if "extra" not in table.schema().column_names:
        table.update_schema().add_column("extra", StringType()).update_column("n", LongType()).commit()
    elif table.spec().is_unpartitioned():
        table.update_spec().add_field("region", IdentityTransform()).commit()


def overwrite():
    ids = some()
    table.overwrite(rows(ids), In("id", ids))


ways = [
    lambda: table.append(rows([random.randrange(100, 10**9)])), overwrite, overwrite, lambda: table.delete(In("id", some())), rollback, evolve,
    lambda: table.overwrite(table.scan().to_arrow()),
    lambda: table.maintenance.expire_snapshots().older_than(dt.datetime.now(dt.timezone.utc)).commit(),
]
table.append(rows(some()))
for _ in sys.stdin:
    for way in random.choices(ways, k=random.randrange(1, 3)):
        way()
    print(json.dumps([",".join("" if v is None else str(v) for v in row.values()) for row in table.scan().to_arrow().to_pylist()]), flush=True)
