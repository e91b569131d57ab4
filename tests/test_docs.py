"""The manual against the product: its commands and options exist, and its examples run."""

import re
import shlex
from pathlib import Path

import click
import pytest

from toolchat.cli import cli
from toolchat.config.reading import read_config
from toolchat.ui.commands import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


def fenced(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def every_command(command=cli, path="toolchat"):
    yield path, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from every_command(inner, f"{path} {name}")


def options_of(command):
    options = (each for each in command.params if isinstance(each, click.Option))
    return {name for option in options for name in option.opts + option.secondary_opts} | {"--help"}


@pytest.mark.parametrize("page", PAGES)
def test_documented_commands_options_and_links_exist(page):
    commands = dict(every_command())
    for line in re.findall(
        r"(?:^|[`$|] ?|bin/)(toolchat [^`\n#|>]*)", "\n".join(re.findall("`+[^`]+`+", PAGES[page])), re.MULTILINE
    ):
        words = line.split()
        path = max((name for name in commands if words[: name.count(" ") + 1] == name.split()), key=len)
        following = words[path.count(" ") + 1 :]
        assert not (isinstance(commands[path], click.Group) and following and following[0][0].islower()), line
        assert set(re.findall(r"(?<!\S)--[a-z-]+", line)) <= options_of(commands[path]), line
    folder = ROOT if page == "README.md" else ROOT / "docs"
    assert [to for to in re.findall(r"\]\(([^)#:]+)[)#]", PAGES[page]) if not (folder / to).exists()] == []


def test_every_command_and_option_is_documented():
    for path, command in every_command():
        assert path.removeprefix("toolchat ") in PAGES["commands.md"]
        assert [name for name in options_of(command) if name not in PAGES["commands.md"]] == []
    assert [name for name in COMMANDS if f"`/{name}" not in PAGES["chat.md"]] == []


def test_the_tests_that_the_safety_page_names_exist():
    source = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    named = re.findall(r"`(test_\w+)`", PAGES["safety.md"] + PAGES["sessions.md"])
    assert named and [name for name in named if f"def {name}(" not in source] == []


def test_the_example_config_is_valid(home):
    home.configure(fenced(PAGES["configuration.md"], "toml")[0])
    assert read_config().profiles["work"].model


def test_the_guide_to_writing_tools_runs(home):
    guide = PAGES["writing-tools.md"]
    for source in fenced(guide, "python"):
        home.write(f"tools/{re.match(r'# tools/(.+)', source)[1]}", source)
    examples = re.findall(r"^\$ toolchat (.*)\n((?:[^$].*\n)*)", "".join(fenced(guide, "console")), re.MULTILINE)
    assert len(examples) > 3
    for command, expected in examples:
        done = home.cli(*shlex.split(command))
        assert done.stdout + done.stderr == expected
