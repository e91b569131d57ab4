"""`--check`, and what the commands say of tools that did not load."""

import json
import os

import pytest

from tests.cli.processes import LAB_ONLY
from tests.support.server import answer, asking
from toolchat.cli.problems import find_load_problems

PARTIAL = """
    @tool(effect="read")
    def fine() -> str:
        return "fine"

    @tool(grammar=regex("(unclosed"))
    def odd(text: str) -> None: ...
"""


def add_broken_plugin(world):
    world.plugin("broken.py", "def set_up():\n    raise KeyError('DB_URL')\n\nset_up()")
    return "broken did not load: "


def add_partial_plugin(world):
    world.plugin("partial.py", PARTIAL)
    return "partial did not load whole: "


def add_empty_plugin(world):
    world.plugin("unmarked.py", "def find(): ...")
    return "unmarked has no tools: "


def add_absent_server(world):
    world.configure('[mcp.desk]\ncommand = "./absent"\n')
    return "desk did not load: "


def add_untrusted_project(world):
    world.write(".toolchat/tools/own.py", "")
    return ".toolchat/ is not trusted: "


PROBLEMS = [
    add_broken_plugin,
    add_partial_plugin,
    add_empty_plugin,
    add_absent_server,
    add_untrusted_project,
]


def read_failed_checks(done):
    prefix = "check failed: "
    lines = done.stderr.splitlines()
    return [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]


def run(world, *options):
    return world.cli("run", "go", *world.on_mock, *LAB_ONLY, *options)


def test_list_check_gives_one_line_for_each_cause(world):
    starts = [add_problem(world) for add_problem in PROBLEMS]

    done = world.cli("tools", "list", "--check", "--json", "--no-builtin")

    assert done.returncode == 1
    for line, start in zip(read_failed_checks(done), starts, strict=True):
        assert line.startswith(start)
    assert [tool["name"] for tool in json.loads(done.stdout)] == ["partial.fine"]


def test_list_check_fails_if_the_project_names_a_file_that_is_gone(world):
    world.write(".toolchat/config.toml", 'tools = ["gone.py"]')
    world.cli("trust")

    done = world.cli("tools", "list", "--check", *LAB_ONLY)

    [line] = read_failed_checks(done)
    assert "gone.py, which does not exist" in line
    assert done.returncode == 1


@pytest.mark.parametrize("env_file", ["gone.env", "bad.env"])
def test_check_fails_without_the_projects_variables(world, env_file):
    world.write("bad.env", "NAME='unclosed")
    world.write(".toolchat/config.toml", f'env_file = "{env_file}"')
    world.cli("trust")

    done = run(world, "--check")

    [line] = read_failed_checks(done)
    assert env_file in line
    assert done.returncode == 1


def test_check_passes_if_a_job_does_without_the_env_file(world):
    world.write(".toolchat/config.toml", 'env_file = "gone.env"')
    world.cli("trust")

    done = world.cli("tools", "list", "--check", "--env-file", os.devnull, *LAB_ONLY)

    assert done.returncode == 0


def test_list_check_passes_when_all_has_loaded(world):
    assert world.cli("tools", "list", "--check", *LAB_ONLY).returncode == 0


@pytest.mark.parametrize("command", [("tools", "list"), ("run", "go")])
def test_check_fails_if_there_is_no_tool_at_all(world, command):
    done = world.cli(*command, *world.on_mock, "--check", "--no-builtin")

    assert read_failed_checks(done) == ["there are no tools"]
    assert done.returncode == 1


def test_list_has_a_row_for_what_did_not_load_and_exits_0(world):
    for add_problem in PROBLEMS:
        add_problem(world)

    done = world.cli("tools", "list", "--no-builtin")

    rows = [line.split() for line in done.stdout.splitlines()[2:]]
    assert {row[0]: row[2] for row in rows} == {
        "broken": "failed",
        "partial": "partial",
        "unmarked": "empty",
        "desk": "failed",
        ".toolchat/": "untrusted",
    }
    assert done.returncode == 0


def test_an_empty_list_says_why_and_has_no_heading(world):
    done = world.cli("tools", "list", "--no-builtin")

    assert done.stdout == ""
    assert done.stderr.startswith("There are no tools: --no-builtin")


@pytest.mark.parametrize("add_problem", PROBLEMS)
def test_run_check_fails_before_it_spends_a_request(world, add_problem):
    start = add_problem(world)

    done = run(world, "--check")

    [line] = read_failed_checks(done)
    assert line.startswith(start)
    assert done.returncode == 1
    assert world.server.bodies == []


def test_run_check_names_each_call_that_went_wrong(world):
    calls = [
        ("lab.echo", {"text": "fine"}),
        ("lab.fault", {"how": "two\nlines"}),
        ("lab.echo", {}),
        ("lab.absent", {}),
        ("lab.send", {"to": "ada"}),
    ]
    world.server.play(*map(asking, calls), answer("All is well"))

    done = run(world, "--check")

    assert [line.partition(":")[0] for line in read_failed_checks(done)] == [
        "call 2, lab.fault, failed",
        "call 3, lab.echo, was invalid",
        "call 4, lab.absent, was invalid",
        "call 5, lab.send, was denied",
    ]
    assert done.stdout == "All is well\n"
    assert done.returncode == 1


def test_run_check_names_a_call_past_the_limit(world):
    world.configure("[limits]\ncalls = 1\n")
    world.server.play(asking(("lab.count", {}), ("lab.count", {})), answer("ok"))

    [line] = read_failed_checks(run(world, "--check"))

    assert line.startswith("call 2, lab.count, was not run: ")


def test_run_check_passes_a_good_turn_with_a_repeat(world):
    echo = asking(("lab.echo", {"text": "a"}))
    world.server.play(echo, echo, answer("ok"))

    assert run(world, "--check", "--json").returncode == 0


def test_run_check_does_not_count_an_earlier_turn(world):
    world.server.play(asking(("lab.echo", {})), answer("ok"), answer("ok"))
    run(world)

    assert run(world, "--check", "--continue").returncode == 0


def test_without_check_a_run_exits_0_whatever_went_wrong(world):
    add_broken_plugin(world)
    world.server.play(asking(("lab.echo", {})), answer("ok"))

    assert run(world).returncode == 0


@pytest.mark.parametrize("command", ["call", "show"])
@pytest.mark.parametrize("name", ["broken.find", "broken__find", "find"])
def test_a_tool_of_a_broken_plugin_is_explained_with_the_traceback(world, command, name):
    add_broken_plugin(world)

    done = world.cli("tools", command, name, "--no-builtin")

    assert done.returncode == 1
    assert f"There is no tool '{name}', and broken did not load." in done.stderr
    assert "raise KeyError('DB_URL')" in done.stderr


def test_a_tool_that_was_left_out_is_explained(world):
    add_partial_plugin(world)

    done = world.cli("tools", "call", "partial.odd", "--no-builtin")

    assert "There is no tool 'partial.odd', and partial did not load whole." in done.stderr


@pytest.mark.parametrize(
    ("add_problem", "cause"),
    [
        (add_partial_plugin, "unclosed"),
        (add_absent_server, "./absent"),
        (add_untrusted_project, "toolchat trust"),
    ],
)
def test_the_cause_of_a_missing_tool_is_given_once(world, add_problem, cause):
    add_problem(world)

    done = world.cli("tools", "call", "find", "--no-builtin")

    assert len([line for line in done.stderr.splitlines() if cause in line]) == 1


@pytest.mark.parametrize("command", ["call", "show"])
def test_a_function_that_was_skipped_is_explained_with_its_own_reason(world, command):
    world.write("own.py", "class Session: ...\ndef find(session: Session): ...\ndef fine(): ...")

    done = world.cli("tools", command, "own.find", "--no-builtin", "--tools", "own.py:find,fine")

    assert done.stderr.splitlines()[-1].startswith("toolchat: own.find cannot be a tool: ")
    assert "session" in done.stderr.splitlines()[-1]


def test_a_typo_is_not_blamed_on_another_plugin(world):
    add_broken_plugin(world)

    done = world.cli("tools", "call", "lab.ecko", *LAB_ONLY)

    assert "lab.echo" in done.stderr
    assert "raise KeyError" not in done.stderr


async def test_a_plugin_that_is_still_loading_is_a_problem(world):
    world.plugin("slow.py", "import time\ntime.sleep(600)")
    workspace = await world.open(tools=())
    await workspace.tools.start_loading()

    [problem] = await find_load_problems(workspace)

    assert problem.summary == "slow is still loading"


def test_a_key_in_a_failed_load_is_masked(world):
    key = world.variables["OPENAI_API_KEY"] = "sk-made-up-for-this-test-0123456789"
    world.plugin("broken.py", f"raise ValueError({key!r})")

    done = world.cli("tools", "show", "broken.find", "--no-builtin")

    assert "raise ValueError(" in done.stderr
    assert key not in done.stderr
