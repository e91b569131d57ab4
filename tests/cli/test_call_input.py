"""`toolchat tools call`, with its arguments on stdin or with a stdin that is not meant for it."""

import os
import socket
import subprocess
import sys

import pytest

from tests.cli.processes import in_terminal, start
from tests.support.waiting import PATIENCE_SECONDS

PLUGIN = """
    @tool(effect="read")
    def greet(name: str = "nobody") -> str:
        return f"Hi {name}"

    @tool(effect="read")
    def ping() -> str:
        return "pong"

    @tool(effect="read", grammar=regex("(?s).*"))
    def quote(text: str) -> str:
        return repr(text)
"""
ADA = b'{"name": "Ada"}'
needs_tee = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can peek into a pipe.")


@pytest.fixture(autouse=True)
def plugin(world):
    world.plugin("own.py", PLUGIN)


def call(world, *words, **streams):
    with start(world, "tools", "call", *words, "--no-builtin", **streams) as process:
        process.wait(PATIENCE_SECONDS)
        return process.returncode, process.stdout.read().decode(), process.stderr.read().decode()


def open_pipe(world, data):
    reading_end, writing_end = os.pipe()
    os.write(writing_end, data)
    os.close(writing_end)
    return os.fdopen(reading_end, "rb")


def open_file(world, data):
    path = world.folder / "input"
    path.write_bytes(data)
    return path.open("rb")


def open_socket(world, data):
    reading_end, writing_end = socket.socketpair()
    with writing_end:
        writing_end.sendall(data)
    return os.fdopen(reading_end.detach(), "rb")


@pytest.mark.parametrize("open_input", [open_pipe, open_file, open_socket])
@pytest.mark.parametrize("dash", [[], ["-"]])
def test_json_is_read_as_windows_saves_it(world, open_input, dash):
    with open_input(world, b'\xef\xbb\xbf\r\n{\r\n "name": "Zo\xc3\xab"\r\n}\r\n') as stdin:
        assert call(world, "own.greet", *dash, stdin=stdin) == (0, "Hi Zoë\n", "")


@pytest.mark.parametrize(
    "open_input", [pytest.param(open_pipe, marks=needs_tee), open_file, open_socket]
)
def test_a_loops_input_is_left_for_the_loop(world, open_input):
    with open_input(world, b"second\nthird\n") as stdin:
        _, stdout, stderr = call(world, "own.greet", stdin=stdin)

        assert stdin.read() == b"second\nthird\n"
    assert stdout == "Hi nobody\n"
    assert "does not start as JSON" in stderr


@pytest.mark.parametrize("words", [["own.greet", "{}"], ["own.ping"], ["own.absent"]])
def test_stdin_is_left_alone_where_it_cannot_be_meant(world, words):
    with open_pipe(world, ADA) as stdin:
        call(world, *words, stdin=stdin)

        assert stdin.read() == ADA


@pytest.mark.parametrize("data", [b"", b"\n"])
def test_an_empty_pipe_means_no_arguments(world, data):
    with open_pipe(world, data) as stdin:
        assert call(world, "own.greet", stdin=stdin)[:2] == (0, "Hi nobody\n")


def test_a_closed_stdin_means_no_arguments(world):
    assert call(world, "own.greet", preexec_fn=lambda: os.close(0)) == (0, "Hi nobody\n", "")


def test_a_stdin_that_is_only_for_writing_means_no_arguments(world):
    with (world.folder / "log").open("wb") as stdin:
        assert call(world, "own.greet", stdin=stdin) == (0, "Hi nobody\n", "")


def test_an_idle_pipe_does_not_hang_a_script(world):
    _, stdout, stderr = call(world, "own.greet", stdin=subprocess.PIPE)

    assert stdout == "Hi nobody\n"
    assert "Nothing came on stdin" in stderr


def test_a_terminal_is_not_waited_for(world):
    with in_terminal(world, "tools", "call", "own.greet", "--no-builtin") as terminal:
        assert terminal.read() == "Hi nobody\r\n"


def test_a_dash_waits_for_a_slow_pipe(world):
    words = ["tools", "call", "own.greet", "-", "--no-builtin"]
    with start(world, *words, stdin=subprocess.PIPE) as process:
        assert b"Waiting for input" in process.stderr.readline()
        stdout, _ = process.communicate(ADA)

    assert stdout == b"Hi Ada\n"


def test_a_dash_with_nothing_behind_it_runs_nothing(world):
    status, stdout, stderr = call(world, "own.greet", "-")

    assert (status, stdout) == (2, "")
    assert "stdin is empty" in stderr


@pytest.mark.parametrize(
    ("data", "told"),
    [(ADA.decode().encode("utf-16"), "not UTF-8"), (ADA[:-3], "JSON"), (b"[1]", "object")],
)
def test_bad_json_is_an_error_and_not_a_call_without_arguments(world, data, told):
    with open_pipe(world, data) as stdin:
        status, stdout, stderr = call(world, "own.greet", stdin=stdin)

    assert status != 0
    assert stdout == ""
    assert told in stderr


@pytest.mark.parametrize(("data", "text"), [(b"2 + 2\n", "2 + 2"), (b"a\r\nb\r\n", "a\nb\n")])
def test_a_custom_tool_takes_any_text(world, data, text):
    with open_pipe(world, data) as stdin:
        assert call(world, "own.quote", stdin=stdin)[1] == f"{text!r}\n"
