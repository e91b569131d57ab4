"""`toolchat run`."""

import json
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from tests.cli.processes import LAB_ONLY, in_terminal, run_into_closed_pipe, start
from tests.support.environment import KEY
from tests.support.server import answer, asking, delta, refusal, usage
from tests.support.waiting import PATIENCE_SECONDS


@pytest.fixture
def run_words(world):
    return ["run", *world.on_mock, *LAB_ONLY]


def parse_events(text):
    return [json.loads(line) for line in text.splitlines()]


def test_only_the_answer_goes_to_stdout(world, run_words):
    world.server.play(asking(("lab.echo", {"text": "a"})), answer("Done \x1b[2J"))

    done = world.cli(*run_words, "go")

    assert done.returncode == 0
    assert done.stdout == "Done ␛[2J\n"
    assert "✓ lab.echo" in done.stderr


def test_a_call_that_would_ask_is_denied_with_the_rule_that_allows_it(world):
    world.server.play(asking(("fs.write", {"path": "a b", "content": ""})), answer("Done"))

    done = world.cli("run", "go", *world.on_mock)

    assert done.returncode == 0
    assert "--allow 'fs.write(a b)'" in done.stderr
    assert not (world.folder / "a b").exists()


def test_piped_text_is_added_to_the_prompt(world, run_words):
    world.server.play(answer("ok"))

    world.cli(*run_words, "Look:", stdin="\ufeffone\r\ntwo")

    assert world.server.last["messages"][1]["content"] == "Look:\n\none\ntwo"


def test_a_terminal_is_not_waited_for_as_input(world, run_words):
    world.server.play(answer("Hello"))

    with in_terminal(world, *run_words, "go") as terminal:
        assert terminal.read() == "Hello\r\n"


@pytest.mark.parametrize(
    ("piped", "told"),
    [
        pytest.param(b" \n", b"nothing to send", id="blank"),
        pytest.param(b"\xff", b"not UTF-8", id="binary"),
        pytest.param(b"a" * 4_000_001, b"past the limit of 4 MB", id="large"),
    ],
)
def test_unusable_input_is_refused(world, run_words, piped, told):
    with start(world, *run_words, stdin=subprocess.PIPE) as process:
        _, stderr = process.communicate(piped)

    assert process.returncode == 2
    assert told in stderr


def test_what_the_output_cannot_encode_is_escaped(world, run_words):
    world.variables["PYTHONIOENCODING"] = "latin-1"
    world.server.play(answer("京"))

    assert world.cli(*run_words, "go").stdout == "\\u4eac\n"


@pytest.mark.parametrize(("reported", "cost"), [({}, ""), ({"cost": 0.25}, ", $0.2500")])
def test_the_usage_is_summed_up(world, run_words, reported, cost):
    world.server.play([*answer("ok"), usage(1200, 30, cached=5, **reported)])

    done = world.cli(*run_words, "go")

    assert done.stderr == f"1,200 tokens in (5 cached), 30 out{cost}\n"


def test_json_has_the_whole_turn_and_no_key(world, run_words):
    world.server.play(answer(f"It is {KEY}", size=100))

    done = world.cli(*run_words, "hi", "--json")

    first, *_, last = parse_events(done.stdout)
    assert first["type"] == "turn_started"
    assert last["type"] == "turn_ended"
    assert last["outcome"] == "done"
    assert KEY not in done.stdout


def test_continue_goes_on_in_the_same_session(world, run_words):
    world.server.play(answer("Hello"), answer("Again"))
    first = world.cli(*run_words, "hi", "--json")

    second = world.cli(*run_words, "more", "--json", "--continue")

    texts = [message["content"] for message in world.server.last["messages"][1:]]
    sessions = {event["session"] for event in parse_events(first.stdout + second.stdout)}
    assert texts == ["hi", "Hello", "more"]
    assert len(sessions) == 1


def test_a_failed_turn_exits_1(world, run_words):
    world.server.play(refusal(400, "not today"))

    done = world.cli(*run_words, "go")

    assert done.returncode == 1
    assert "not today" in done.stderr


def test_a_turn_at_its_limit_says_how_to_go_on(world, run_words):
    world.configure("[limits]\ncalls = 1\n")
    world.server.play(asking(("lab.count", {}), ("lab.count", {})), answer("ok"))

    done = world.cli(*run_words, "go")

    assert done.returncode == 1
    assert "Raise limits.calls in the config, or go on with --continue." in done.stderr


async def test_a_session_that_cannot_be_saved_exits_1(world, run_words):
    workspace = await world.open()
    with closing(sqlite3.connect(workspace.sessions.path)) as connection:
        connection.execute(
            "CREATE TRIGGER refuse BEFORE INSERT ON events BEGIN SELECT raise(FAIL, 'full'); END"
        )
    world.server.play(answer("Hello"))

    done = world.cli(*run_words, "go")

    assert done.returncode == 1
    assert done.stdout == "Hello\n"
    assert "The session could not be saved." in done.stderr


@pytest.mark.parametrize(
    ("signal_number", "status"),
    [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGHUP, 129), (signal.SIGQUIT, 131)],
)
def test_a_signal_ends_the_turn_with_its_status(world, run_words, signal_number, status):
    asked = threading.Event()
    ended = threading.Event()
    world.server.play([delta(content="a"), asked.set, lambda: ended.wait(PATIENCE_SECONDS)])

    with start(world, *run_words, "go", "--json") as process:
        asked.wait(PATIENCE_SECONDS)
        process.send_signal(signal_number)
        stdout, _ = process.communicate()
    ended.set()

    assert process.returncode == status
    assert parse_events(stdout)[-1]["outcome"] == "cancelled"


def test_a_closed_pipe_stops_the_turn_without_a_word(world, run_words):
    world.server.play([delta(content="Sending."), *asking(("lab.send", {"to": "ada"}))])

    status, stderr = run_into_closed_pipe(world, *run_words, "go", "--allow", "lab.send")

    assert status == 1
    assert stderr == b""
    assert world.runs == []


def test_a_closed_stderr_is_no_internal_error(world, run_words):
    world.server.play([delta(content="No reason for this ending is given.")])

    run_into_closed_pipe(world, *run_words, "go", stream="stderr")

    assert world.read_log() == ""
