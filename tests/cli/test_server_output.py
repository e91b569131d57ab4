"""What the commands show of an MCP server's own words."""

import pytest

from tests.support.desk import TALKING, configure_desk, save_desk


def run_with_desk(world, changes, *words):
    save_desk(world, changes)
    configure_desk(world)
    return world.cli(*words, "--no-builtin")


@pytest.mark.parametrize(
    "words", [("tools", "list"), ("tools", "call", "desk.ping", "{}"), ("tools", "export")]
)
def test_a_failed_start_is_quoted_once(world, words):
    done = run_with_desk(world, "sys.exit('No such ledger.\\nSee --help.')", *words)

    assert done.stderr.count("No such ledger.") == 1


def test_the_doctor_reports_the_last_words(world):
    done = run_with_desk(world, "sys.exit('No such ledger.\\nSee --help.')", "doctor", "--no-probe")

    assert "No such ledger." in done.stdout


def test_a_call_prints_the_servers_output_beside_its_result(world):
    done = run_with_desk(world, TALKING, "tools", "call", "desk.ping", "{}")

    assert done.stdout == "old\n"
    assert sorted(done.stderr.splitlines()) == ["info: 3 rows read", "opening the ledger"]


def test_frames_are_printed_when_asked_for(world):
    done = run_with_desk(world, "", "tools", "call", "desk.ping", "{}", "--frames")

    assert [line[:3] for line in done.stderr.splitlines()] == ["→ {", "← {"]


def test_a_server_with_no_tools_is_an_empty_array(world):
    done = run_with_desk(world, "TOOLS = []", "tools", "list", "--json")

    assert done.stdout.strip() == "[]"
    assert done.stderr == ""
