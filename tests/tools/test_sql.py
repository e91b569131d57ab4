import json
import sqlite3
from contextlib import closing

import pytest

from toolchat import Context, ToolError
from toolchat.core.errors import CallError
from toolchat.sdk.api import DECLARATION_ATTRIBUTE
from toolchat.sdk.paths import PathFilter
from toolchat.toolsets.plugins.grammar import check_input
from tools import _sqlite, sql

GRAMMAR = getattr(sql.query, DECLARATION_ATTRIBUTE).grammar
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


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
    result = sql.query(f"{ENDLESS} SELECT i FROM n", context)

    assert len(result["rows"]) == 200
    assert result["more_rows"]


def test_a_huge_value_is_refused(database, context):
    with pytest.raises(ToolError, match="too big"):
        sql.query("SELECT zeroblob(200000000)", context)


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM orders",
        "SELECT 1; DELETE FROM orders",
        "WITH a AS (SELECT 1) DELETE FROM orders",
        "CREATE TEMP TABLE other (id)",
        "PRAGMA query_only = OFF",
        "SELECT load_extension('absent')",
        "SELECT fts3_tokenizer('simple')",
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


def change(database, script):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)


def test_a_statement_cannot_copy_the_database(database, context, tmp_path):
    with pytest.raises(ToolError, match="SQLite: "):
        sql.query(f"VACUUM INTO (SELECT '{tmp_path}/copy.db')", context)

    assert not (tmp_path / "copy.db").exists()


def test_a_function_cannot_write(database, context):
    change(database, "CREATE VIRTUAL TABLE t USING fts4(a);" + "INSERT INTO t VALUES ('a');" * 2)
    before = database.read_bytes()

    with pytest.raises(ToolError, match="SQLite: "):
        sql.query("SELECT optimize(t) FROM t", context)

    assert database.read_bytes() == before


@pytest.mark.parametrize(
    ("statement", "value"),
    [
        ("SELECT value FROM json_each('[7]')", 7),
        ("SELECT max(fullkey) FROM json_tree('[[7]]')", "$[0][0]"),
        ("SELECT name FROM pragma_table_info('orders')", "id"),
        ("SELECT count(*) FROM sqlite_master m, pragma_foreign_key_list(m.name)", 0),
        ("SELECT * FROM pragma_integrity_check", "ok"),
        ("SELECT * FROM pragma_user_version", 0),
        ("SELECT id FROM latest", 2),
    ],
)
def test_table_functions_and_views_work(database, context, statement, value):
    change(database, "CREATE VIEW latest AS SELECT max(id) AS id FROM orders")

    assert sql.query(statement, context)["rows"] == [(value,)]


@pytest.mark.parametrize("module", ["fts3", "fts4", "fts5"])
def test_a_full_text_table_can_be_searched(database, context, module):
    change(database, f"CREATE VIRTUAL TABLE t USING {module}(a); INSERT INTO t VALUES ('red fox')")

    assert sql.query("SELECT a FROM t WHERE t MATCH 'fox'", context)["rows"] == [("red fox",)]


def test_an_r_tree_can_be_searched(database, context):
    change(database, "CREATE VIRTUAL TABLE t USING rtree(id, a, b); INSERT INTO t VALUES (7, 1, 3)")

    assert sql.query("SELECT id FROM t WHERE a < 2", context)["rows"] == [(7,)]


def test_wide_rows_are_cut_and_say_so(database, context):
    wide = ", ".join(["printf('%.900000c', 'x')"] * 20)

    result = sql.query(f"{ENDLESS} SELECT {wide} FROM n", context)

    assert len(json.dumps(result)) < 2 * _sqlite.MAX_RESULT_CHARS
    assert result["rows"][0][0].endswith("x[cut; the value has 900,000 bytes]")
    assert result["more_rows"]


def test_a_query_that_needs_too_much_memory_is_stopped(database, context):
    wide = ", ".join(f"randomblob({20_000_000 + number})" for number in range(8))

    with pytest.raises(ToolError, match="over 100 MB of memory"):
        sql.query(f"SELECT {wide}", context)


def test_an_endless_sort_does_not_fill_the_disk(database, context):
    with pytest.raises(ToolError, match=r"temporary file passed|MB of memory"):
        sql.query(f"{ENDLESS} SELECT i, zeroblob(20000) FROM n ORDER BY i DESC", context)


def test_a_slow_query_stops_by_itself(database, context, monkeypatch):
    monkeypatch.setattr(sql, "MAX_SECONDS", 0.2)

    with pytest.raises(ToolError, match=r"stopped after 0\.2 s"):
        sql.query(f"{ENDLESS} SELECT count(*) FROM n", context)


@pytest.mark.parametrize(
    ("expression", "value", "note"),
    [
        ("x'00ff'", "x'00ff'", "A blob"),
        ("CAST(x'61ff' AS TEXT)", "a\ufffd", "Bytes that are not UTF-8"),
        ("'é' || char(0, 65533)", "é\0\ufffd", ""),
        ("-9e999", "-Infinity", ""),
        ("9e999 - 9e999", None, ""),
    ],
)
def test_a_value_that_json_lacks_is_told_truly(database, context, expression, value, note):
    result = sql.query(f"SELECT {expression}", context)

    assert result["rows"] == [(value,)]
    assert result.get("note", "").startswith(note)
    assert ("note" in result) == bool(note)


def test_no_file_is_left_beside_a_database_with_a_log(database, workspace, context):
    change(database, "PRAGMA journal_mode = WAL")

    assert sql.query("SELECT count(*) FROM orders", context)["rows"] == [(2,)]
    assert list(workspace.iterdir()) == [database]


def test_rows_that_are_still_in_the_log_are_read(database, context):
    with closing(sqlite3.connect(database)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; INSERT INTO orders VALUES (3)")

        assert sql.query("SELECT count(*) FROM orders", context)["rows"] == [(3,)]


def test_a_locked_database_is_an_error(database, context):
    with closing(sqlite3.connect(database)) as writer:
        writer.execute("BEGIN EXCLUSIVE")

        with pytest.raises(ToolError, match="the database is locked"):
            sql.query("SELECT * FROM orders", context)


def test_a_named_database_that_is_missing_is_an_error(workspace):
    context = Context(workspace=workspace, settings={"database": "absent.db"})

    with pytest.raises(ToolError, match=r"absent\.db, .* does not exist"):
        sql.query("SELECT 1", context)


def test_the_settings_can_name_a_database_outside_the_workspace(workspace):
    make_database(workspace.parent / "shop.db")
    context = Context(workspace=workspace, settings={"database": "../shop.db"})

    assert sql.query("SELECT count(*) FROM orders", context)["rows"] == [(2,)]


@pytest.mark.parametrize("name", [".secrets/shop.db", "../data/shop.db"])
def test_a_named_database_is_refused_only_by_a_rule_that_covers_it(workspace, name):
    (workspace / name).parent.mkdir()
    make_database(workspace / name)
    denied = [PathFilter(folder, absolute=False) for folder in ("data", workspace.parts[1])]
    context = Context(workspace=workspace, settings={"database": name}, _denied=denied)

    assert sql.query("SELECT count(*) FROM orders", context)["rows"] == [(2,)]


def test_an_absolute_rule_covers_a_database_outside_the_workspace(workspace):
    make_database(workspace.parent / "shop.db")
    denied = [PathFilter(str(workspace.parent / "shop.db").lower(), absolute=True)]
    context = Context(workspace=workspace, settings={"database": "../shop.db"}, _denied=denied)

    with pytest.raises(ToolError, match="a deny rule covers it"):
        sql.query("SELECT 1", context)


@pytest.mark.parametrize("name", ["shop.db", "../shop.db"])
def test_a_denied_database_cannot_be_named(workspace, name):
    make_database(workspace / name)
    denied = [PathFilter(r"(.*/)?shop\.db", absolute=False)]
    context = Context(workspace=workspace, settings={"database": name}, _denied=denied)

    with pytest.raises(ToolError, match="a deny rule covers it"):
        sql.query("SELECT 1", context)


@pytest.mark.parametrize(
    "statement",
    [
        " \r\n\tselect\tid\r\nfrom orders ;\r\n",
        "SELECT*FROM orders",
        "SELECT(1)",
        "SELECT'a''b;'",
        "-- Don't; stop\nSELECT 1 -- it's one",
        "/* a * b; */ SELECT/* it's */1; -- done",
        """SELECT 1 AS "a;'", 2 AS `b;'`, 3 AS [c;'], 4 - -1 AS größe""",
        "VALUES (1)",
    ],
)
async def test_the_grammar_takes_an_ordinary_select(database, context, statement):
    await check_input(GRAMMAR, statement)

    assert sql.query(statement, context)["rows"]


@pytest.mark.parametrize("statement", ["DELETE FROM a", "SELECT 1; SELECT 2", "SELECTED 1", "-- a"])
async def test_the_grammar_takes_nothing_else(statement):
    with pytest.raises(CallError):
        await check_input(GRAMMAR, statement)
