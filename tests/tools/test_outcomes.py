"""The few words in which each shipped tool tells the user how a call went."""

from contextlib import suppress

import pytest

from tests.support.environment import write_file
from tests.support.server import Http
from tests.tools.test_sql import ENDLESS, make_database
from toolchat import Context, ToolError
from tools import fs, net, shell, sql


@pytest.fixture
def outcome_of(workspace):
    def call(function, *arguments, **keywords):
        outcomes = [""]
        context = Context(workspace=workspace, _report_outcome=outcomes.append)
        with suppress(ToolError):
            function(*arguments, context=context, **keywords)
        return outcomes[-1]

    return call


@pytest.mark.parametrize(
    ("text", "start_line", "outcome"),
    [
        pytest.param("", 1, "0 lines", id="empty"),
        pytest.param("a\n" * 67, 1, "67 lines", id="whole"),
        pytest.param(f"{'a' * 29}\n" * 3825, 1, "lines 1–129 of 3,825", id="first page"),
        pytest.param("a\n" * 3825, 3000, "lines 3,000–3,825 of 3,825", id="last page"),
        pytest.param("a\nb", 2, "line 2 of 2", id="one line"),
    ],
)
def test_a_read_names_its_lines(outcome_of, workspace, text, start_line, outcome):
    file = write_file(workspace / "a", text)

    assert outcome_of(fs.read, file, start_line=start_line) == outcome


@pytest.mark.parametrize(
    ("count", "outcome"),
    [(0, "0 entries"), (1, "1 entry"), (501, "stopped at 500 entries")],
)
def test_a_list_counts_its_entries(outcome_of, workspace, count, outcome):
    for number in range(count):
        (workspace / str(number)).touch()

    assert outcome_of(fs.list, path=workspace) == outcome


@pytest.mark.parametrize(
    ("pattern", "outcome"),
    [
        ("none", "0 matches"),
        ("once", "1 match in 1 file"),
        ("both", "3 matches in 2 files"),
        ("many", "stopped at 200 matches in 1 file"),
    ],
)
def test_a_search_counts_the_matches_that_it_shows(outcome_of, workspace, pattern, outcome):
    write_file(workspace / "a:1:", "once\nboth\nboth\n" + "many\n" * 200)
    write_file(workspace / "a:2:", "both many")

    assert outcome_of(fs.search, pattern, path=workspace) == outcome


def test_a_new_file_counts_its_lines(outcome_of, workspace):
    assert outcome_of(fs.write, workspace / "a", "one\ntwo\n") == "+2 −0"


@pytest.mark.parametrize(("old", "outcome"), [("two", "+1 −1"), ("absent", "")])
def test_an_edit_counts_only_lines_that_it_has_changed(outcome_of, workspace, old, outcome):
    file = write_file(workspace / "a", "one\ntwo\nthree\n")

    assert outcome_of(fs.edit, file, old, "2") == outcome


def test_a_deletion_says_so(outcome_of, workspace):
    assert outcome_of(fs.delete, write_file(workspace / "a", "")) == "deleted"


@pytest.mark.parametrize(
    ("command", "timeout", "outcome"),
    [("true", 120, "exit 0"), ("exit 3", 120, "exit 3"), ("sleep 600", 0.01, "timed out")],
)
def test_a_command_gives_its_exit_status(outcome_of, command, timeout, outcome):
    assert outcome_of(shell.run, command, timeout=timeout) == outcome


@pytest.mark.parametrize(
    ("page", "outcome"),
    [
        (Http(200, "x" * 14_200), "200 · 14 KB"),
        (Http(200, "x"), "200 · 1 byte"),
        (Http(404), "404 Not Found"),
    ],
)
def test_a_fetch_gives_its_status_and_size(outcome_of, server, page, outcome):
    server.pages["/page"] = page

    assert outcome_of(net.fetch, f"{server.address}/page") == outcome


@pytest.mark.parametrize(
    ("statement", "outcome"),
    [("SELECT * FROM orders", "2 rows"), (f"{ENDLESS} SELECT i FROM n", "stopped at 200 rows")],
)
def test_a_query_counts_its_rows(outcome_of, workspace, statement, outcome):
    make_database(workspace / "shop.db")

    assert outcome_of(sql.query, statement) == outcome
