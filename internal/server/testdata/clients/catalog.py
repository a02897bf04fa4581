"""PyIceberg finds and reads tables through the REST catalog, and cannot change them."""
import os
import unittest
from decimal import Decimal

from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import ForbiddenError, NoSuchTableError, UnauthorizedError

url, name, secret = os.environ["TARN_URL"], os.environ["CLIENT_ID"], os.environ["CLIENT_SECRET"]
check = unittest.TestCase()

catalog = RestCatalog("tarn", uri=url + "/iceberg", token=secret)
check.assertIn(("model",), catalog.list_namespaces())
check.assertEqual(catalog.list_tables("lake"), [("lake", "clicks"), ("lake", "orders"), ("lake", "people")])
check.assertTrue(catalog.table_exists("model.Individual"))
check.assertFalse(catalog.table_exists("model.Absent"))
check.assertRaises(NoSuchTableError, catalog.load_table, "lake.absent")

rows = catalog.load_table("lake.orders").scan(row_filter="person == 'p1'").to_arrow().to_pylist()
check.assertEqual({row["id"]: row["amount"] for row in rows}, {"o1": Decimal("10.5"), "o2": 20, "o5": Decimal("0.5")})

check.assertRaises((ForbiddenError, NotImplementedError), catalog.drop_table, "lake.orders")
check.assertRaises(UnauthorizedError, RestCatalog, "tarn", uri=url + "/iceberg", token="wrong")

oauth = {"credential": f"{name}:{secret}", "oauth2-server-uri": url + "/services/oauth2/token"}
check.assertEqual(RestCatalog("tarn", uri=url + "/iceberg", **oauth).load_table("model.Individual").scan().to_arrow().num_rows, 3)
print("passed")
