"""The example shop's database: `shop.sqlite3` in the workspace, which starts with made-up rows."""

import sqlite3
from contextlib import closing
from typing import Any

from toolchat import Context

_SETUP = """
BEGIN IMMEDIATE;

CREATE TABLE IF NOT EXISTS customers (id INTEGER PRIMARY KEY, name TEXT, email TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS orders (
    id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, cents INTEGER, status TEXT, refund_reason TEXT);
CREATE TABLE IF NOT EXISTS parcels (id INTEGER PRIMARY KEY, "order" INTEGER, address TEXT, status TEXT);
CREATE TABLE IF NOT EXISTS outbox (customer INTEGER, subject TEXT, body TEXT);

INSERT OR IGNORE INTO customers VALUES
    (1, 'Ada', 'ada@example.com'),
    (2, 'Grace', 'grace@example.com');
INSERT OR IGNORE INTO orders VALUES
    (1041, 1, 'Notebook', 900, 'paid', NULL),
    (1042, 1, 'Teapot', 3400, 'paid', NULL),
    (1043, 2, 'Lamp', 5200, 'paid', NULL);
INSERT OR IGNORE INTO parcels VALUES
    (1, 1041, '1 Example Street', 'delivered'),
    (2, 1042, '1 Example Street', 'delivered'),
    (3, 1043, '2 Sample Road', 'packing');

COMMIT;
"""  # noqa: E501 (SQLite keeps the text of each table, and shows it to the model)


def run_sql(context: Context, statement: str, *values: object) -> list[dict[str, Any]]:
    """Run one statement, commit it, and return its rows."""
    with closing(sqlite3.connect(context.workspace / "shop.sqlite3")) as connection:
        connection.executescript(_SETUP)
        connection.row_factory = sqlite3.Row
        rows = [dict(row) for row in connection.execute(statement, values)]
        connection.commit()
    return rows
