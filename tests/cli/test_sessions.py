"""`toolchat sessions`."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.cli.processes import in_terminal, run_into_closed_pipe
from tests.support.server import answer, usage


async def store_session(world, message, *reply):
    conversation = await world.conversation(tools=())
    world.server.play(list(reply))
    await conversation.send(message)
    await world.close()
    return conversation.status.info.id


@pytest.fixture
async def session(world):
    return await store_session(world, "hi", *answer("Hello Zoë"), usage(9, 1, cost=0.25))


def list_titles(world):
    return [info["title"] for info in json.loads(world.cli("sessions", "list", "--json").stdout)]


def read_search_text(world):
    with closing(sqlite3.connect(world.folders.data / "sessions.sqlite3")) as connection:
        return [text for (text,) in connection.execute("SELECT text FROM words")]


def test_a_pipe_gets_a_row_for_each_session_and_no_heading(world, session):
    identifier, _, _, *rest = world.cli("sessions", "list").stdout.split()

    assert identifier == session
    assert rest == ["mock", "0", "0", "$0.2500", "hi"]


def test_a_terminal_gets_a_heading(world, session):
    with in_terminal(world, "sessions", "list") as terminal:
        heading = terminal.read().splitlines()[0]

    assert heading.split() == ["ID", "DATE", "MODEL", "CALLS", "FAILED", "COST", "TITLE"]


def test_another_workspace_has_no_sessions(world, session):
    done = world.cli("sessions", "list", "--workspace", world.folders.home)

    assert done.returncode == 0
    assert done.stdout == ""
    assert done.stderr == "No sessions found.\n"


def test_a_closed_pipe_ends_the_list_without_a_word(world, session):
    assert run_into_closed_pipe(world, "sessions", "list") == (1, b"")


def test_a_mistake_in_the_config_is_not_in_the_way(world, session):
    world.configure("nope = ")

    assert list_titles(world) == ["hi"]


def test_search_finds_the_session_that_has_every_word(world, session):
    done = world.cli("sessions", "search", "zoë", "hello")

    assert done.returncode == 0
    assert done.stdout.startswith(session)


def test_search_exits_1_if_nothing_matches(world, session):
    assert world.cli("sessions", "search", "hello", "absent").returncode == 1


def test_show_takes_the_start_of_an_id(world, session):
    assert "Hello Zoë" in world.cli("sessions", "show", session[:4]).stdout


def test_an_export_is_utf8_whatever_the_outputs_encoding(world, session):
    world.variables["PYTHONIOENCODING"] = "latin-1"

    assert "Hello Zoë" in world.cli("sessions", "export", session).stdout


def test_a_json_export_is_imported_under_a_new_id(world, session):
    exported = world.cli("sessions", "export", session, "--format", "json").stdout

    imported = world.cli("sessions", "import", world.write("a.json", exported)).stdout.strip()

    assert imported != session
    assert "Hello Zoë" in world.cli("sessions", "show", imported).stdout


def test_fork_prints_the_id_of_a_copy(world, session):
    copy = world.cli("sessions", "fork", session).stdout.strip()

    assert "Hello Zoë" in world.cli("sessions", "show", copy).stdout
    assert list_titles(world) == ["hi (fork)", "hi"]


def test_rename_changes_the_title(world, session):
    world.cli("sessions", "rename", session, "A greeting")

    assert list_titles(world) == ["A greeting"]


async def test_delete_removes_a_session_with_its_search_text(world, session):
    await store_session(world, "kept", *answer("also kept"))

    world.cli("sessions", "delete", session)

    assert list_titles(world) == ["kept"]
    assert read_search_text(world) == ["kept", "also kept"]


def test_replay_needs_a_terminal(world, session):
    done = world.cli("sessions", "replay", session, *world.on_mock)

    assert done.returncode == 2
    assert "needs a terminal" in done.stderr
