"""Standard streams that are closed, full or silent, and arguments that are not text."""

import os
import resource
import subprocess
from pathlib import Path

import pytest

from tests.cli.processes import start
from tests.support.server import answer

FULL = Path("/dev/full")
LATIN_1 = os.fsdecode(b"caf\xe9")


@pytest.fixture
def run_words(world):
    world.server.play(answer("Hello"))
    return ["run", "go", *world.on_mock, "--no-builtin"]


def test_a_silent_pipe_is_explained_and_still_read(world, run_words):
    with start(world, *run_words, stdin=subprocess.PIPE) as process:
        explanation = process.stderr.readline()
        process.communicate(b"late")

    assert b"Waiting for input on stdin" in explanation
    assert b"< /dev/null" in explanation
    assert world.server.last["messages"][1]["content"] == "go\n\nlate"


def test_input_that_comes_at_once_is_read_without_a_word(world, run_words):
    assert world.cli(*run_words, stdin="early").stderr == ""


@pytest.mark.parametrize("descriptor", [0, 1, 2])
def test_a_closed_stream_does_not_stop_a_turn(world, run_words, descriptor):
    with start(world, *run_words, preexec_fn=lambda: os.close(descriptor)) as process:
        _, stderr = process.communicate()

    assert process.returncode == 0
    assert stderr == b""


@pytest.mark.skipif(not FULL.exists(), reason="There is no /dev/full.")
@pytest.mark.parametrize("more", [[], ["--json"], ["--help"]])
def test_a_full_stdout_is_one_sentence(world, run_words, more):
    with FULL.open("wb") as full, start(world, *run_words, *more, stdout=full) as process:
        _, stderr = process.communicate()

    assert process.returncode == 1
    assert stderr == b"toolchat: No space left on device. Free some space on the disk.\n"


def test_a_plugin_that_cannot_be_written_whole_is_not_left(world):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    world.variables["PYTHONDONTWRITEBYTECODE"] = "1"
    with start(world, "tools", "new", "crm", preexec_fn=limit_file_size) as process:
        _, stderr = process.communicate()

    assert b"crm.py could not be written" in stderr
    assert list(world.folders.plugins.iterdir()) == []


def test_a_bad_byte_in_a_prompt_costs_only_itself(world, run_words):
    world.cli("run", LATIN_1, *run_words[2:])

    assert world.server.last["messages"][1]["content"] == "caf\ufffd"


@pytest.mark.parametrize(
    "words",
    [
        ["run", "go", "--model", LATIN_1],
        ["run", "go", "--base-url", f"http://127.0.0.1/{LATIN_1}"],
        ["tools", "call", "fs.write", f'{{"path": "a", "content": "{LATIN_1}"}}'],
    ],
)
def test_a_bad_byte_in_what_must_be_exact_is_refused(world, words):
    done = world.cli(*words)

    assert done.returncode == 2
    assert "not UTF-8" in done.stderr


def test_a_bad_byte_in_a_variable_for_an_option_is_refused(world):
    world.variables["TOOLCHAT_MODEL"] = LATIN_1

    assert "not UTF-8" in world.cli("run", "go", "--base-url", world.server.url).stderr
