"""A host, spoken to directly."""

import os
import subprocess

import pytest

from tests.support.environment import write_file
from tests.support.waiting import PATIENCE_SECONDS, until
from tests.toolsets.harness import has_ended
from toolchat.sdk.host import processes
from toolchat.sdk.messages import Envelope, Failure, Load, Shutdown, Started, Validate
from toolchat.util.platform import python_module_command

# The shell exits at once, so its child is an orphan in a session of its own.
DAEMON = """
    import subprocess
    subprocess.run("sleep 600 & echo $! > pid", shell=True, start_new_session=True)
"""


@pytest.fixture
def host(tmp_path, environment):
    with subprocess.Popen(
        python_module_command("toolchat.sdk.host"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        cwd=tmp_path,
        env=environment.variables,
        start_new_session=True,
    ) as process:
        yield process


def ask(host, message):
    host.stdin.write(Envelope(0, message).encode())
    lines = filter(bytes.strip, host.stdout)
    messages = (each.message for each in map(Envelope.decode, lines) if each.request_id == 0)
    assert isinstance(next(messages), Started)
    return next(messages)


def test_an_unknown_tool_is_a_failure(host):
    assert ask(host, Validate("a.b", "{}")) == Failure("a.b is no longer in its plugin")


def test_a_host_exits_when_it_is_told_to(host):
    host.stdin.write(Envelope(0, Shutdown()).encode())
    assert host.wait(PATIENCE_SECONDS) == 0


async def test_a_host_ends_with_its_daemons_when_toolchat_is_gone(host, tmp_path):
    ask(host, Load(str(write_file(tmp_path / "daemon.py", DAEMON)), "daemon"))
    daemon = int((tmp_path / "pid").read_text())
    host.stdin.close()
    await until(lambda: has_ended(host.pid) and has_ended(daemon))


@pytest.mark.skipif(not os.access("/bin/ps", os.X_OK), reason="ps is not installed")
def test_ps_tells_each_parent_where_there_is_no_proc():
    assert processes._read_parents_from_ps()[os.getpid()] == os.getppid()
