"""The shell tools themselves. What the sandbox promises is tested with the gate."""

import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.tools.support import preview_of
from toolchat import Context, ToolError
from tools import shell

# This stands in for the sandbox's words, and lets a command see that they came first.
MARKING_SANDBOX = ["env", "CONFINED=yes"]


def collect_progress(command, workspace):
    progress = []

    def report(text, lines_above):
        progress.append(text)
        (workspace / "seen").touch()

    shell.run(command, Context(workspace=workspace, _report_progress=report))
    return progress


def test_a_command_runs_in_the_workspace(workspace, context):
    assert shell.run("pwd", context) == str(workspace)


def test_a_silent_command_reports_success(context):
    assert shell.run("true", context) == "success"


def test_a_failure_has_its_status_and_both_streams(context):
    with pytest.raises(ToolError, match=r"\Aexit status 3\nout\nerr\Z"):
        shell.run("echo out; echo err >&2; exit 3", context)


def test_a_command_is_stopped_at_its_timeout(context):
    with pytest.raises(ToolError, match=r"stopped after 0\.1 s"):
        shell.run("sleep 600", context, 0.1)


def test_nothing_waits_for_input(context):
    assert shell.run("cat; $GIT_EDITOR || echo $PAGER", context) == "cat"


@pytest.mark.parametrize("start", ["", "setsid", "env -i setsid"])
def test_a_child_in_the_background_ends_with_its_command(context, start):
    pid = shell.run(f"{start} sleep 600 & echo $!; sleep 0.05", context)

    assert not psutil.pid_exists(int(pid))


@pytest.mark.parametrize("command", ["sleep 600 &", "kill 0"])
def test_a_neighbouring_calls_process_lives_on(context, command):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as neighbour:
        with suppress(ToolError):
            shell.run(command, context)

        assert neighbour.poll() is None


def test_a_command_ends_when_its_host_is_killed(workspace):
    code = (
        "from toolchat import Context; from tools import shell; import os; "
        "shell.run(f'echo $$ > pid; kill -9 {os.getpid()}; exec sleep 600', Context())"
    )
    subprocess.run([sys.executable, "-c", code], cwd=workspace)

    with suppress(psutil.NoSuchProcess):
        psutil.Process(int((workspace / "pid").read_text())).wait(timeout=30)


def test_a_closed_pipe_ends_its_writer_quietly(context):
    assert shell.run("yes | head -1", context) == "y"


def test_output_is_shown_while_the_command_runs(workspace):
    command = "echo first; until [ -e seen ]; do sleep 0.01; done"

    assert collect_progress(command, workspace) == ["first\n"]


def test_long_output_keeps_both_of_its_ends(context):
    command = "echo first; head -c 3000000 /dev/zero | tr '\\0' x; echo last"

    output = shell.run(command, context)

    assert output.replace("x", "") == "first\n\n[2,000,011 bytes of output dropped]\nlast"


@pytest.mark.parametrize(("function", "confined"), [(shell.run, "yes"), (shell.unconfined, "no")])
def test_only_run_goes_through_the_sandbox(workspace, function, confined):
    context = Context(workspace=workspace, sandbox=MARKING_SANDBOX)

    assert function("echo ${CONFINED:-no}", context) == confined


@pytest.mark.parametrize(
    ("sandbox", "told"),
    [(MARKING_SANDBOX, "In the sandbox"), ([], "NO SANDBOX")],
)
def test_the_preview_says_whether_there_is_a_sandbox(sandbox, told):
    assert preview_of(shell.run)("ls", Context(sandbox=sandbox)).note.startswith(told)


def test_the_preview_of_an_unconfined_command_warns():
    assert preview_of(shell.unconfined)("ls").note.startswith("OUTSIDE THE SANDBOX")
