"""`toolchat` itself, and how any command's failure reaches the user."""

import sys

import click
import pytest

from tests.cli.processes import run_into_closed_pipe
from tests.support.environment import KEY
from toolchat import __version__
from toolchat.cli import main, run_command


@pytest.fixture
def fail_with(environment, monkeypatch):
    """Run a command that raises an error, and return the exit status."""
    monkeypatch.setattr(sys, "argv", ["toolchat"])

    def run_failing_command(error):
        @click.command()
        def failing():
            raise error

        return run_command(failing, environment)

    return run_failing_command


def test_the_version_is_printed(world):
    assert world.cli("--version").stdout == f"toolchat, version {__version__}\n"


def test_on_windows_no_command_runs(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["toolchat", "completion", "bash"])

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="WSL"):
        patch.setattr(sys, "platform", "win32")
        main()


def test_the_completion_script_names_the_variable_that_asks_for_completions(world):
    assert "_TOOLCHAT_COMPLETE=bash_complete" in world.cli("completion", "bash").stdout


def test_a_profiles_name_is_completed(world):
    world.variables |= {
        "_TOOLCHAT_COMPLETE": "bash_complete",
        "COMP_WORDS": "toolchat --profile oll",
        "COMP_CWORD": "2",
    }

    assert world.cli().stdout == "plain,ollama\n"


def test_a_closed_pipe_ends_a_completion_without_a_word(world):
    world.variables["_TOOLCHAT_COMPLETE"] = "bash_source"

    assert run_into_closed_pipe(world) == (1, b"")


@pytest.mark.parametrize(
    ("words", "status", "told"),
    [
        (["nope"], 2, "No such command"),
        ([], 2, "needs a terminal"),
        (["--profile", "nope"], 2, "no profile"),
        (["run", "hi"], 2, "No server is chosen"),
        (["run", "hi", "--base-url", "localhost"], 2, "not a server's address"),
        (["tools", "list", "--allow", "fs.write("], 2, "not a rule"),
        (["sessions", "show", "abc"], 1, "no session"),
    ],
)
def test_a_failure_is_a_sentence(world, words, status, told):
    done = world.cli(*words)

    assert done.returncode == status
    assert told in done.stderr


@pytest.mark.parametrize("interruption", [KeyboardInterrupt(), click.Abort()])
def test_an_interruption_exits_130(fail_with, interruption):
    assert fail_with(interruption) == 130


def test_a_system_error_comes_with_advice_and_is_not_logged(fail_with, environment, capsys):
    status = fail_with(PermissionError(13, "Permission denied", "a"))

    assert status == 1
    assert capsys.readouterr().err == (
        "toolchat: a: Permission denied. Check the path, its permissions and the free space.\n"
    )
    assert not environment.log.path.exists()


def test_an_internal_error_is_a_sentence_that_names_the_log(fail_with, capsys):
    status = fail_with(ZeroDivisionError("boom"))

    assert status == 1
    assert capsys.readouterr().err == (
        "toolchat: There was an internal error (ZeroDivisionError: boom). "
        "Its traceback is in ~/data/toolchat/toolchat.log.\n"
    )


def test_an_internal_error_leaves_its_traceback_in_the_log(fail_with, environment):
    fail_with(ZeroDivisionError("boom"))

    assert "in failing" in environment.log.path.read_text()


def test_an_internal_error_shows_no_key(fail_with, environment, capsys):
    fail_with(ValueError(f"bad {KEY}"))

    assert KEY not in capsys.readouterr().err
    assert KEY not in environment.log.path.read_text()
