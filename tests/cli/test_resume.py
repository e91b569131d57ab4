import shlex
from dataclasses import replace

import pytest

from tests.support.environment import KEY
from toolchat.cli.options import load_settings
from toolchat.cli.resume import write_resume_command
from toolchat.cli.root import root
from toolchat.config.options import Options, Resumption
from toolchat.config.set_fields import SetField
from toolchat.util.environment import Environment


@pytest.fixture
def write(environment, tmp_path):
    def write_command(variables=None, **options):
        merged = Environment({**environment.variables, **(variables or {})}, environment.folders)
        plain = Options(resume="abc", workspace=tmp_path)
        return write_resume_command(Resumption(replace(plain, **options)), merged, tmp_path)

    return write_command


def test_a_plain_launch_needs_only_the_id(write):
    assert write() == "toolchat --resume abc"


def test_the_command_gives_every_option_back(write, environment, tmp_path):
    folder = tmp_path.resolve() / "my folder"
    folder.mkdir()
    (folder / "mcp.json").write_text("{}")
    options = {
        "profile": "ollama",
        "base_url": "http://127.0.0.1:1/v1",
        "model": "m",
        "api": "text",
        "strict": False,
        "effort": "low",
        "set_fields": (SetField("stop", '["a b"]'), SetField("reasoning.effort", "low")),
        "no_stream": True,
        "system": "Don't guess.",
        "workspace": folder,
        "tools": (folder, folder.parent),
        "no_builtin": True,
        "mcp": (folder / "mcp.json",),
        "ask": "all",
        "allow": ("fs.write(docs/**)",),
        "deny": ("shell.run",),
        "tool_choice": "required",
        "allowed_tools": "fs.*",
        "no_parallel": True,
    }
    name, *words = shlex.split(write(**options))

    with root.make_context(name, words, obj=environment) as context:
        assert load_settings(context.params).options == Options(resume="abc", **options)


def test_what_a_variable_gives_is_left_out(write):
    assert write({"TOOLCHAT_MODEL": "m"}, model="m") == "toolchat --resume abc"


def test_a_variable_that_the_user_has_moved_away_from_is_unset(write):
    command = write({"TOOLCHAT_BASE_URL": "http://127.0.0.1:1/v1"}, profile="groq")

    assert command == "env -u TOOLCHAT_BASE_URL toolchat --resume abc --profile groq"


def test_a_key_is_never_printed(write):
    assert KEY not in write(system=f"Use {KEY}")


def test_an_address_with_a_query_is_never_printed(write):
    assert write(base_url="http://127.0.0.1:1/v1?key=unknown").endswith("--base-url URL")


def test_no_control_is_printed(write):
    assert "\x1b" not in write(system="\x1b[2J")


@pytest.mark.parametrize("prompt", ["", "Be brief.\n\tAlways."])
def test_an_empty_prompt_and_one_of_several_lines_come_back(write, prompt):
    assert shlex.split(write(system=prompt))[-2:] == ["--system", prompt]
