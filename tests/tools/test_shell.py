"""The shell tools themselves. What the sandbox promises is tested with the gate."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import psutil
import pytest

from tests.tools.support import preview_of
from toolchat import Context, ToolError
from tools import shell

# This stands in for the sandbox's words, and lets a command see that they came first.
MARKING_SANDBOX = ["env", "CONFINED=yes"]


@pytest.fixture(scope="module")
def in_host():
    """A command ends every child of its process, so it needs a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as host:
        yield lambda function, *arguments: host.submit(function, *arguments).result()


def collect_progress(command, workspace):
    progress = []

    def report(text):
        progress.append(text)
        (workspace / "seen").touch()

    shell.run(command, Context(workspace=workspace, _report_progress=report))
    return progress


def test_a_command_runs_in_the_workspace(in_host, workspace, context):
    assert in_host(shell.run, "pwd", context) == str(workspace)


def test_a_silent_command_reports_success(in_host, context):
    assert in_host(shell.run, "true", context) == "success"


def test_a_failure_has_its_status_and_both_streams(in_host, context):
    with pytest.raises(ToolError, match=r"\Aexit status 3\nout\nerr\Z"):
        in_host(shell.run, "echo out; echo err >&2; exit 3", context)


def test_a_command_is_stopped_at_its_timeout(in_host, context):
    with pytest.raises(ToolError, match=r"stopped after 0\.1 s"):
        in_host(shell.run, "sleep 600", context, 0.1)


def test_nothing_waits_for_input(in_host, context):
    assert in_host(shell.run, "cat; $GIT_EDITOR || echo $PAGER", context) == "cat"


def test_a_child_in_the_background_does_not_hold_up_the_result(in_host, context):
    pid = in_host(shell.run, "sleep 600 & echo $!", context)

    # Only a real host adopts orphans, so this one is left to the test.
    psutil.Process(int(pid)).kill()


def test_output_is_shown_while_the_command_runs(in_host, workspace):
    command = "echo first; until [ -e seen ]; do sleep 0.01; done"

    assert in_host(collect_progress, command, workspace) == ["first\n"]


def test_long_output_keeps_both_of_its_ends(in_host, context):
    command = "echo first; head -c 3000000 /dev/zero | tr '\\0' x; echo last"

    output = in_host(shell.run, command, context)

    assert output.replace("x", "") == "first\n\n[2,000,011 bytes of output dropped]\nlast"


@pytest.mark.parametrize(("function", "confined"), [(shell.run, "yes"), (shell.unconfined, "no")])
def test_only_run_goes_through_the_sandbox(in_host, workspace, function, confined):
    context = Context(workspace=workspace, sandbox=MARKING_SANDBOX)

    assert in_host(function, "echo ${CONFINED:-no}", context) == confined


@pytest.mark.parametrize(
    ("sandbox", "told"),
    [(MARKING_SANDBOX, "In the sandbox"), ([], "NO SANDBOX")],
)
def test_the_preview_says_whether_there_is_a_sandbox(sandbox, told):
    assert preview_of(shell.run)("ls", Context(sandbox=sandbox)).note.startswith(told)


def test_the_preview_of_an_unconfined_command_warns():
    assert preview_of(shell.unconfined)("ls").note.startswith("OUTSIDE THE SANDBOX")
