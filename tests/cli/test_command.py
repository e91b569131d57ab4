"""What all commands share: their help, their advice, and the options before their names."""

import json

import click
import pytest
from click.testing import CliRunner

from tests.cli.in_process import invoke
from tests.cli.processes import LAB_ONLY
from tests.support.server import answer
from tests.test_docs import CLI_COMMANDS
from toolchat.cli.command import Command
from toolchat.cli.root import root

every_command = pytest.mark.parametrize("words", CLI_COMMANDS, ids=" ".join)


def run(*words):
    return CliRunner().invoke(root, words, prog_name="toolchat", terminal_width=78)


async def store_session(world):
    conversation = await world.conversation(tools=())
    world.server.play(answer("Hello"))
    await conversation.send("hi")
    await world.close()
    return conversation.status.info.id


@every_command
def test_help_lists_every_option_with_a_sentence(words):
    options = [each for each in CLI_COMMANDS[words].params if isinstance(each, click.Option)]

    listed = run(*words[1:], "--help").output.split()

    assert [each.name for each in options if each.opts[-1] not in listed] == []
    assert [each.name for each in options if not (each.help or "").endswith(".")] == []


@every_command
def test_a_summary_is_a_whole_sentence_that_fits_on_a_line(words):
    command = CLI_COMMANDS[words]

    summary = command.get_short_help_str()

    assert isinstance(command, Command)
    assert command.help.startswith(summary)
    assert len(summary) <= 64


@every_command
def test_no_section_of_help_has_over_ten_entries(words):
    sections = run(*words[1:], "--help").output.split("\n\n")

    assert max(section.count("\n  -") for section in sections) <= 10


@every_command
def test_an_option_that_is_heeded_before_the_name_is_one_of_toolchats_own(words):
    own = {flag for option in root.params for flag in option.opts}

    assert set(CLI_COMMANDS[words].also_heeds) <= own


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("hello", 'toolchat run "PROMPT"'),
        ("help", "Did you mean --help?"),
        ("session list", "Did you mean `toolchat sessions`?"),
        ("login", "Did you mean `toolchat auth login`?"),
        ("list", "`toolchat tools list` or `toolchat sessions list`"),
        ("tools lnt", "Did you mean `toolchat tools lint`?"),
        ("auth nothing", "Choose from: set, status"),
        ("--json run hi", "Write --json after the command's name."),
        ("tools --no-builtin list", "Write --no-builtin after the command's name."),
        ("--nothing run hi", "No such option"),
        ("run say hello", "Quote the prompt"),
        ("sessions rename 1a a new title", "Quote the title."),
        ("sessions show", "`toolchat sessions list` shows the ids."),
        ("tools list shop.py", "--tools"),
        ("sessions export 1a json", "--format"),
        ("sessions export 1a --json", "Did you mean --format json?"),
        ("sessions export 1a --html", "Did you mean --format html?"),
        ("tap --base-url http://localhost:1/v1", "Did you mean --upstream?"),
        ("--mcp g=python s.py", "Quote a command"),
        ("--mcp g=npx -y shop", "Quote a command"),
        ("tools list --mcp g=python s.py", "Quote a command"),
        ("tools list --mcp g=python -m shop", "Quote a command"),
        ("tools list --mcp g=./shop serve", "Quote a command"),
        ("tools call g.find --mcp g=.venv/bin/python s.py", "Quote a command"),
        ("doctor --mcp g=./shop serve", "Quote a command"),
        ("tools call", "`toolchat tools list` shows the names."),
    ],
)
def test_a_wrong_use_leads_to_the_next_step(line, advice):
    result = run(*line.split())

    assert result.exit_code == 2
    assert advice in result.stderr


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("tools lint shop.py --no-builtin", "write: --tools shop.py"),
        ("tools call fs.read path=a.txt", "`toolchat tools show fs.read` has its schema"),
        ("auth set --secret crm.token", "pipe it in"),
        ("trust", "no config, plugin or MCP file that needs trust"),
    ],
)
def test_a_command_that_cannot_do_its_work_leads_to_the_next_step(world, line, advice):
    assert advice in world.cli(*line.split()).stderr


def test_a_key_that_is_given_as_an_argument_is_not_repeated():
    result = run("auth", "set", "sk-typed-by-mistake")

    assert "from a prompt or a pipe" in result.stderr
    assert "sk-typed" not in result.output


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("toolchat to", "plain,tools\n"),
        ("toolchat tools li", "plain,list\nplain,lint\n"),
        ("toolchat run hi --no-s", "plain,--no-strict\nplain,--no-stream\n"),
        ("toolchat run --api m", "plain,messages\n"),
    ],
)
def test_commands_and_options_are_completed(world, typed, offered):
    world.variables |= {
        "_TOOLCHAT_COMPLETE": "bash_complete",
        "COMP_WORDS": typed,
        "COMP_CWORD": str(typed.count(" ")),
    }

    assert world.cli().stdout == offered


@pytest.mark.parametrize("idle", [["--continue"], ["--forget", "all"], ["--system", "Be brief."]])
async def test_an_option_with_no_effect_is_named_and_fails_nothing(world, idle):
    result = await invoke(world, *idle, "tools", "list", *LAB_ONLY)

    assert result.exit_code == 0
    assert result.stderr == f"toolchat: `tools list` does not use {idle[0]}.\n"


async def test_an_option_that_a_call_does_not_use_still_holds_when_its_session_is_resumed(world):
    world.cli("--ask", "all", "tools", "call", "lab.echo", '{"text": "a"}', *LAB_ONLY)
    [listed] = json.loads((await invoke(world, "sessions", "list", "--json")).stdout)

    export = await invoke(world, "sessions", "export", listed["id"], "--format", "json")

    assert '"ask": "all"' in export.stdout


async def test_an_option_that_the_command_takes_is_honoured_in_silence(world):
    result = await invoke(world, *LAB_ONLY, "tools", "list")

    assert "fs.read" not in result.stdout
    assert result.stderr == ""


def test_a_variable_with_no_effect_is_not_named(world):
    world.variables["TOOLCHAT_MODEL"] = "mock"

    assert world.cli("sessions", "list", "--json").stderr == ""


async def test_a_workspace_before_sessions_list_narrows_it(world, tmp_path):
    await store_session(world)

    assert world.cli("--workspace", tmp_path, "sessions", "list", "--json").stdout == "[]\n"


def test_a_folder_before_tools_new_gets_the_plugin(world):
    world.cli("--tools", world.folder, "tools", "new", "crm")

    assert (world.folder / "crm.py").exists()


def test_a_file_before_tools_new_leaves_the_plugin_in_its_usual_folder(world):
    world.cli("--tools", f"{world.write('shop.py', '')}:find", "tools", "new", "crm")

    assert (world.folders.plugins / "crm.py").exists()


def test_tools_new_takes_a_folder_whose_name_only_resembles_a_files(world):
    world.cli("tools", "new", "crm", "--tools", "my.pytools")

    assert (world.folder / "my.pytools" / "crm.py").exists()


async def test_an_export_is_imported_from_a_pipe_into_another_workspace(world, tmp_path):
    export = world.cli("sessions", "export", await store_session(world), "--format", "json").stdout

    new_id = world.cli("sessions", "import", "-", "--workspace", tmp_path, stdin=export).stdout

    [listed] = json.loads(world.cli("sessions", "list", "--json", "--workspace", tmp_path).stdout)
    assert listed["id"] == new_id.strip()


async def test_several_sessions_are_deleted_together_or_not_at_all(world):
    ids = [await store_session(world), await store_session(world)]

    await invoke(world, "sessions", "delete", *ids, "nothing")
    kept = await invoke(world, "sessions", "list", "--json")
    await invoke(world, "sessions", "delete", *ids)
    left = await invoke(world, "sessions", "list", "--json")

    assert len(json.loads(kept.stdout)) == 2
    assert json.loads(left.stdout) == []


def test_a_dash_for_a_prompt_stands_for_the_piped_text(world):
    world.server.play(answer("ok"))

    world.cli("run", "-", *world.on_mock, "--no-builtin", stdin="From the pipe")

    assert json.loads(world.server.bodies[0])["messages"][-1]["content"] == "From the pipe"


async def test_an_export_is_rerun_from_a_pipe(world):
    world.plugin("sums.py", '@tool(effect="read")\ndef one() -> int:\n    "One."\n    return 1\n')
    world.cli("tools", "call", "sums.one", "{}", "--no-builtin")
    [listed] = json.loads((await invoke(world, "sessions", "list", "--json")).stdout)
    export = await invoke(world, "sessions", "export", listed["id"], "--format", "json")

    done = world.cli("tools", "rerun", "-", stdin=export.stdout)

    assert done.returncode == 0
    assert "sums.one" in done.stdout


async def test_lint_gives_its_findings_as_json(world):
    path = world.plugin("sums.py", '@tool(effect="read")\ndef one() -> int:\n    return 1\n')

    result = await invoke(world, "tools", "lint", "sums", "--json", "--no-builtin")

    findings = {each["subject"]: each for each in json.loads(result.stdout)}
    assert result.exit_code == 1
    assert findings["sums.one"].keys() == {"subject", "check", "problem", "fix", "file", "line"}
    assert findings["sums.one"]["file"] == str(path)
