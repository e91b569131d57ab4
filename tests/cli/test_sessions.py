"""`toolchat sessions`."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.cli.processes import LAB_ONLY, run_into_closed_pipe
from tests.support.server import answer, asking, refusal, usage


async def store_session(world, message, *reply):
    conversation = await world.conversation(tools=())
    world.server.play(list(reply))
    await conversation.send(message)
    await world.close()
    return conversation.status.info.id


@pytest.fixture
async def session(world):
    return await store_session(world, "hi", *answer("Hello Zoë"), usage(9, 1, cost=0.25))


def list_titles(world, *options):
    listed = world.cli("sessions", "list", "--json", *options).stdout
    return [info["title"] for info in json.loads(listed)]


def read_search_text(world):
    with closing(sqlite3.connect(world.folders.data / "sessions.sqlite3")) as connection:
        return [text for (text,) in connection.execute("SELECT text FROM words")]


@pytest.mark.parametrize("words", [["list"], ["search", "hello"]])
def test_a_list_has_a_heading_and_a_row_for_each_session(world, session, words):
    heading, row = world.cli("sessions", *words).stdout.splitlines()

    identifier, _, _, *rest = row.split()
    assert heading.split() == ["ID", "DATE", "MODEL", "CALLS", "FAILED", "COST", "TITLE"]
    assert identifier == session
    assert rest == ["mock", "0", "0", "$0.2500", "hi"]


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
    assert session in done.stdout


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


def list_ids(world, *options):
    rows = world.cli("sessions", "list", *options).stdout.splitlines()[1:]
    return [row.split()[0] for row in rows]


@pytest.fixture
def one_off(world, session):
    world.cli("tools", "call", "lab.echo", '{"text": "teapot"}', *LAB_ONLY)
    return json.loads(world.cli("sessions", "list", "--json").stdout)[0]["id"]


def test_a_one_off_call_is_left_out_and_counted(world, session, one_off):
    done = world.cli("sessions", "list")

    assert one_off not in done.stdout
    assert session in done.stdout
    assert done.stderr.startswith(
        "Left out 1 one-off session of `tools call`, `serve` or `rerun`. --all"
    )
    assert list_ids(world, "--all") == [one_off, session]


def test_json_has_a_one_off_call_and_marks_it(world, one_off):
    listed = json.loads(world.cli("sessions", "list", "--json").stdout)

    assert [(info["title"], info["one_off"]) for info in listed] == [
        ("lab.echo", True),
        ("hi", False),
    ]


def test_search_finds_a_one_off_call(world, one_off):
    assert one_off in world.cli("sessions", "search", "teapot").stdout


def test_failed_lists_a_failed_call_and_a_failed_turn(world, session):
    world.server.play(asking(("lab.echo", {})), answer("ok"), refusal(400, "No."))
    for prompt in ("bad call", "bad turn"):
        world.cli("run", prompt, *world.on_mock, *LAB_ONLY)

    assert list_titles(world, "--failed") == ["bad turn", "bad call"]


def test_since_goes_by_the_last_activity(world, session):
    with closing(sqlite3.connect(world.folders.data / "sessions.sqlite3")) as store, store:
        store.execute("UPDATE sessions SET created = 0, updated = updated - 3 * 3600")

    assert list_ids(world, "--since", "4h") == [session]
    assert list_ids(world, "--since", "2h") == []


def test_a_bad_age_is_wrong_usage(world):
    done = world.cli("sessions", "list", "--since", "soon")

    assert done.returncode == 2
    assert "'soon' is neither an age" in done.stderr
