"""`toolchat tap` as a command: its program's streams, signals and status."""

import signal
import subprocess
import sys
import urllib.request

import pytest

from tests.cli.processes import in_terminal, start
from tests.support.environment import write_file
from tests.support.server import answer

ASKS_ONCE = """
import os, urllib.request
body = b'{"model": "mock", "messages": [{"role": "user", "content": "Hi"}]}'
reply = urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
reply.read()
print(reply.status)
"""
COUNTS_SIGNALS = """
import signal, sys, time
seen = []
signal.signal(signal.SIGINT, lambda number, _: seen.append(number))
signal.signal(signal.SIGTERM, lambda number, _: seen.append(number))
print("ready", flush=True)
while not seen:
    time.sleep(0.01)
time.sleep(0.3)
sys.exit(40 + len(seen))
"""


def tap_words(world, *words):
    return ["tap", "--no-ui", "--upstream", world.server.url, *words]


def test_the_program_keeps_its_streams_its_options_and_its_status(world):
    source = "import sys; print(input(), sys.argv[1:]); sys.exit(9)"

    done = world.cli(*tap_words(world, sys.executable, "-c", source, "--deny"), stdin="hello\n")

    assert (done.returncode, done.stdout) == (9, "hello ['--deny']\n")
    assert "No request reached the relay" in done.stderr


def test_a_program_that_a_signal_ends_has_the_status_that_a_shell_gives(world):
    assert world.cli(*tap_words(world, "--", "sh", "-c", "kill -9 $$")).returncode == 137


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_toolchat_is_the_programs_to_answer(world, number):
    words = tap_words(world, "--", sys.executable, "-c", COUNTS_SIGNALS)
    with start(world, *words, start_new_session=True) as process:
        process.stdout.readline()
        process.send_signal(number)

        assert process.wait() == 41


def test_ctrl_c_reaches_the_program_once(world):
    terminal = in_terminal(world, *tap_words(world, "--", sys.executable, "-c", COUNTS_SIGNALS))
    terminal.expect("ready")
    terminal.sendintr()

    assert terminal.wait() == 41


def test_with_no_command_it_prints_the_variables_and_listens(world):
    with start(world, *tap_words(world), text=True) as process:
        exports = process.stdout.readline() + process.stdout.readline()
        script = f'{exports} printf %s "$OPENAI_BASE_URL"'
        base_url = subprocess.check_output(["sh", "-c", script], text=True)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{base_url}/models") as reply:
            listed = reply.read()
        process.send_signal(signal.SIGINT)

    assert b"mock" in listed
    assert "ANTHROPIC_BASE_URL" in exports


@pytest.mark.parametrize(
    ("words", "status", "advice"),
    [
        (["--", "no-such-program"], 127, "Check its name"),
        (["--", "python agent.py"], 127, "no quotes"),
        (["--", "agent.py"], 127, "-- python agent.py"),
        (["--", "./no-first-line"], 126, "#! line"),
        (["--", "KEY=secret", "true"], 127, "'KEY=…' is no program"),
        (["--ask", "--", "true"], 2, "write --ask all"),
        (["--allow", "get_order", "--", "true"], 2, "Add --ask all"),
        (["--deny", "(", "--", "true"], 2, "is not a rule"),
        (["--upstream", "not an address", "--", "true"], 2, "--upstream"),
    ],
)
def test_a_mistake_is_explained_before_anything_starts(world, words, status, advice):
    world.write("agent.py", "")
    world.write("no-first-line", "true").chmod(0o755)

    done = world.cli(*tap_words(world, *words))

    assert done.returncode == status
    assert advice in done.stderr
    assert "No request" not in done.stderr


def test_the_screen_needs_a_terminal(world):
    assert "--no-ui" in world.cli("tap", "--upstream", world.server.url).stderr


def test_the_status_is_the_programs_even_if_closing_is_cut_short(world):
    source = """
import asyncio, toolchat.cli, toolchat.tap.recorder, toolchat.util.lifetime.signals as signals
signals.MAX_SECONDS_TO_CLOSE = 0.1
toolchat.tap.recorder.Recorder.close = lambda _: asyncio.Event().wait()
toolchat.cli.main()
"""
    command = [sys.executable, "-c", source, *tap_words(world, "--", "sh", "-c", "exit 7")]

    done = subprocess.run(command, env=world.variables, cwd=world.folder, capture_output=True)

    assert b"cut short" in done.stderr
    assert done.returncode == 7


def test_a_store_that_cannot_be_opened_costs_only_the_record(world):
    write_file(world.folders.data / "sessions.sqlite3", "This is no database, and is long enough.")
    world.server.play(answer("Hello"))

    done = world.cli(*tap_words(world, "--", sys.executable, "-c", ASKS_ONCE))

    assert (done.returncode, done.stdout) == (0, "200\n")
    assert "sessions.sqlite3" in done.stderr
    assert "none was recorded" in done.stderr
