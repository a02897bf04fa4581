"""Prints each table of a lake as PyIceberg reads it, in JSON: read_iceberg.py CATALOG_FILE static|catalog"""

import datetime
import decimal
import json
import sqlite3
import sys

from pyiceberg.table import StaticTable


def text(value):
    """A value as Tarn prints it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.datetime):
        assert value.utcoffset() == datetime.timedelta(0)
        return value.replace(tzinfo=None).isoformat(timespec="microseconds").rstrip("0").rstrip(".") + "Z"
    if isinstance(value, (float, decimal.Decimal)):
        digits = format(decimal.Decimal(value), "f") if value else "0"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return str(value)


def describe(table):
    rows = table.scan().to_arrow().to_pylist()
    return {"identifier": sorted(table.schema().identifier_field_names()), "rows": [[text(v) for v in row.values()] for row in rows]}


found = {}
if sys.argv[2] == "catalog":
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("tarn", uri="sqlite:///" + sys.argv[1])
    for namespace in catalog.list_namespaces():
        for name in catalog.list_tables(namespace):
            found[".".join(name)] = describe(catalog.load_table(name))
else:
    query = "SELECT table_namespace || '.' || table_name, metadata_location FROM iceberg_tables"
    for name, location in sqlite3.connect(sys.argv[1]).execute(query):
        found[name] = describe(StaticTable.from_metadata(location))
json.dump(found, sys.stdout)
