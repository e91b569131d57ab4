import sqlite3
from contextlib import closing

import pytest

from toolchat import Context, ToolError
from toolchat.sdk.paths import PathFilter
from tools import sql


def make_database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("CREATE TABLE orders (id); INSERT INTO orders VALUES (1), (2);")
    return path


@pytest.fixture
def database(workspace):
    return make_database(workspace / "shop.db")


def test_a_query_gives_columns_and_rows(database, context):
    result = sql.query("select id, ';' as mark from orders;", context)

    assert result == {"columns": ["id", "mark"], "rows": [(1, ";"), (2, ";")]}


def test_an_endless_query_is_cut_and_says_so(database, context):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"

    result = sql.query(endless, context)

    assert len(result["rows"]) == 200
    assert result["more_rows"]


def test_a_huge_value_is_refused(database, context):
    with pytest.raises(ToolError, match="too big"):
        sql.query("SELECT zeroblob(2000000)", context)


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM orders",
        "SELECT 1; DELETE FROM orders",
        "WITH a AS (SELECT 1) DELETE FROM orders",
    ],
)
def test_a_statement_cannot_write(database, context, statement):
    with pytest.raises(ToolError, match="SQLite: "):
        sql.query(statement, context)

    assert sql.query("SELECT count(*) FROM orders", context)["rows"] == [(2,)]


def test_a_statement_cannot_attach_another_database(database, context, tmp_path):
    other = make_database(tmp_path / "other.db")

    with pytest.raises(ToolError, match="not authorized"):
        sql.query(f"ATTACH '{other}' AS other", context)


def test_no_database_is_an_error(context):
    with pytest.raises(ToolError, match="the workspace has no database"):
        sql.query("SELECT 1", context)


def test_several_databases_are_named(database, workspace, context):
    make_database(workspace / "b.SQLITE")

    with pytest.raises(ToolError, match=r"several databases \(b\.SQLITE, shop\.db\)"):
        sql.query("SELECT 1", context)


def test_the_settings_can_name_the_database(workspace):
    make_database(workspace / "orders.data")
    context = Context(workspace=workspace, settings={"database": "orders.data"})

    assert sql.query("SELECT count(*) FROM orders", context)["rows"] == [(2,)]


def test_a_denied_database_is_not_found(database, workspace):
    context = Context(workspace=workspace, _denied=[PathFilter(r"shop\.db", absolute=False)])

    with pytest.raises(ToolError, match="the workspace has no database"):
        sql.query("SELECT 1", context)
