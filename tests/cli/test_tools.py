"""`toolchat tools`."""

import json
import re
import shlex

import pytest

from tests.cli.processes import LAB_ONLY
from tests.support.server import answer, asking
from tests.support.world import LAB

CASES = """
    [[case]]
    prompt = "Hi"

    [[case]]
    prompt = "Mail Ada"
    tool = "lab.send"
    arguments = { to = "ada" }
"""
MAIL_ADA = asking(("lab.send", {"to": "ada"}))


@pytest.fixture
def check_words(world):
    return ["tools", "check", world.write("cases.toml", CASES), *LAB_ONLY]


def test_list_is_a_table(world):
    listed = world.cli("tools", "list", *LAB_ONLY).stdout

    assert listed.split()[:4] == ["NAME", "EFFECT", "STATE", "TOKENS"]
    assert re.search(r"\nlab\.invoice +read +deferred +~\d+ +Fetch invoices\.\n", listed)


def test_list_as_json_gives_each_tools_source(world):
    first, *_ = json.loads(world.cli("tools", "list", "--json", *LAB_ONLY).stdout)

    assert first.pop("tokens") > 0
    assert first == {
        "name": "lab.echo",
        "effect": "read",
        "state": "on",
        "description": "Repeat a text.",
        "source": str(LAB / "lab.py"),
    }


def test_show_prints_what_the_model_is_sent(world):
    world.server.play(answer("ok"))
    world.cli("run", "go", *world.on_mock, *LAB_ONLY)

    done = world.cli("tools", "show", "lab.send", *world.on_mock, *LAB_ONLY)

    assert done.stderr.startswith("lab.send: irreversible, on, about ")
    assert json.loads(done.stdout) in world.server.last["tools"]


def test_show_says_why_a_tool_is_not_strict(world):
    world.plugin("loose.py", "@tool\ndef take(extra: dict): ...\n")

    done = world.cli("tools", "show", "loose.take", "--no-builtin", "--strict")

    assert "Sent without strict: " in done.stderr


def test_show_refuses_an_unknown_name(world):
    done = world.cli("tools", "show", "lab.nope", *LAB_ONLY)

    assert done.returncode == 1
    assert "No tool is named 'lab.nope'" in done.stderr


def test_typing_a_call_approves_it(world):
    done = world.cli("tools", "call", "lab.send", '{"to": "ada"}', *LAB_ONLY)

    assert done.returncode == 0
    assert world.runs == ["send ada"]


def test_a_deny_rule_holds_for_a_typed_call(world):
    done = world.cli("tools", "call", "lab.send", '{"to": "ada"}', "--deny", "lab", *LAB_ONLY)

    assert done.returncode == 1
    assert "denied" in done.stderr
    assert world.runs == []


def test_what_a_failing_tool_printed_goes_to_stderr_with_its_error(world):
    done = world.cli("tools", "call", "lab.fault", '{"how": "refuse"}', *LAB_ONLY)

    assert done.returncode == 1
    assert done.stdout == ""
    assert "printed words" in done.stderr


@pytest.mark.parametrize("options", [[], ["--tools", "my plugins"]])
def test_a_new_plugin_runs_with_the_command_that_is_suggested(world, options):
    suggested = world.cli("tools", "new", "hello", *options).stdout.partition("Try it: toolchat")[2]

    assert world.cli(*shlex.split(suggested)).stdout == "Hello, Ada!\n"


def test_new_makes_no_folder_of_a_files_name(world):
    done = world.cli("tools", "new", "crm", "--tools", "crm.py")

    assert done.returncode == 2
    assert not (world.folder / "crm.py").exists()


def test_new_in_the_projects_folder_names_trust(world):
    done = world.cli("tools", "new", "crm", "--tools", ".toolchat/tools")

    assert "`toolchat trust`" in done.stdout


def test_new_overwrites_nothing(world):
    world.plugin("hello.py", "")

    assert world.cli("tools", "new", "hello").returncode == 1


def test_a_new_plugin_passes_lint(world):
    world.cli("tools", "new", "hello")

    done = world.cli("tools", "lint", "--no-builtin")

    assert done.returncode == 0
    assert done.stdout == "0 findings in 1 tool.\n"


def test_lint_exits_1_on_a_finding_and_gives_its_place(world):
    world.plugin("notes.py", "@tool\ndef read(path: str): ...\n")

    done = world.cli("tools", "lint", "--no-builtin")

    assert done.returncode == 1
    assert "notes.py:2: notes.read: " in done.stdout


def test_lint_does_not_fail_on_an_mcp_server_that_is_not_named(world):
    world.configure('[mcp.broken]\ncommand = "./absent"\n')

    assert world.cli("tools", "lint", "--no-builtin").returncode == 0


def test_check_counts_hits_and_runs_nothing(world, check_words):
    world.server.play(answer("Hi"), answer("Hi"), MAIL_ADA)
    world.server.play(MAIL_ADA, asking(("lab.send", {"to": "bob"})), asking(("lab.count", {})))

    done = world.cli(*check_words, "-n", 3, "--allow", "lab.*", *world.on_mock)

    assert done.stdout.splitlines() == [
        "HITS  EXPECTED  PROMPT    INSTEAD",
        "2/3   no call   Hi        lab.send ×1",
        "1/3   lab.send  Mail Ada  other arguments ×1, lab.count ×1",
        "3 of 6 (50%)",
    ]
    assert done.returncode == 1
    assert world.runs == []


def test_check_exits_0_without_a_miss(world, check_words):
    world.server.play(answer("Hi"), MAIL_ADA)

    assert world.cli(*check_words, "-n", 1, *world.on_mock).returncode == 0


def test_check_asks_for_a_model_before_it_shows_progress(world, check_words):
    done = world.cli(*check_words, "--base-url", world.server.url)

    assert done.stderr.startswith("toolchat: Choose a model")


def test_check_needs_a_server(world, check_words):
    done = world.cli(*check_words)

    assert done.returncode == 2
    assert "No server is chosen" in done.stderr


def test_a_second_env_file_is_refused(world):
    files = [world.write(name, "A=1") for name in ("first", "second")]

    done = world.cli("tools", "list", "--env-file", files[0], "--env-file", files[1])

    assert done.returncode == 2
    assert "only one file is read" in done.stderr
