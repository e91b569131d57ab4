"""The manual against the product: what it names exists, and its examples run."""

import re
import shlex
from pathlib import Path

import click
import pytest

from toolchat.cli.root import root
from toolchat.config.files import read_user_config
from toolchat.ui.commands.table import COMMANDS

ROOT = Path(__file__).parent.parent
PAGE_FILES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
PAGES = {name: page.read_text() for name, page in PAGE_FILES.items()}


def fenced(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)


def walk_commands(command, words):
    yield words, command
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from walk_commands(subcommand, (*words, name))


CLI_COMMANDS = dict(walk_commands(root, ("toolchat",)))


def options_of(command):
    names = {"--help"}
    for parameter in command.params:
        if isinstance(parameter, click.Option):
            names.update(parameter.opts + parameter.secondary_opts)
    return names


def documented_command_lines():
    lines = []
    for text in PAGES.values():
        code = "\n".join(re.findall("`+[^`]+`+", text))
        lines += re.findall(r"(?:^|[`$|] ?|bin/)(toolchat [^`\n#|>]*)", code, re.MULTILINE)
    return sorted(set(lines))


def split_command_line(line):
    """Return the command that a line runs, and the words after its name."""
    words = tuple(line.split())
    name = max((name for name in CLI_COMMANDS if words[: len(name)] == name), key=len)
    return CLI_COMMANDS[name], words[len(name) :]


def test_every_documented_command_exists():
    unknown = []
    for line in documented_command_lines():
        command, rest = split_command_line(line)
        if isinstance(command, click.Group) and rest and rest[0][0].islower():
            unknown.append(line)

    assert unknown == []


def test_every_documented_option_exists():
    unknown = []
    for line in documented_command_lines():
        command, _ = split_command_line(line)
        if not options_of(command).issuperset(re.findall(r"(?<!\S)--[a-z-]+", line)):
            unknown.append(line)

    assert unknown == []


@pytest.mark.parametrize("words", CLI_COMMANDS, ids=" ".join)
def test_a_command_is_documented_with_its_options(words):
    names = [" ".join(words), *options_of(CLI_COMMANDS[words])]

    assert [name for name in names if name not in PAGES["commands.md"]] == []


def test_every_slash_command_is_documented():
    assert [name for name in COMMANDS if f"`/{name}" not in PAGES["slash-commands.md"]] == []


def list_anchors(text):
    """Spell each heading as GitHub does in an address."""
    headings = re.findall(r"^#+ (.+)", text, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_links_lead_to_headings(page):
    broken = []
    for target, anchor in re.findall(r"\]\(([^)#:]*)#([^)]+)\)", PAGES[page]):
        file = PAGE_FILES[page].parent / (target or page)
        if anchor not in list_anchors(file.read_text()):
            broken.append(f"{target}#{anchor}")

    assert broken == []


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", PAGES[page])
    folder = PAGE_FILES[page].parent

    assert [target for target in targets if not (folder / target).exists()] == []


def test_the_source_files_that_the_architecture_names_exist():
    named = re.findall(r"`(\w+/[\w/]*(?:\.py|/))`", PAGES["architecture.md"])
    missing = [name for name in named if not any(ROOT.glob(f"toolchat/**/{name}"))]

    assert len(named) > 10
    assert [name for name in missing if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_a_page_needs_no_folder_beside_the_clone(page):
    assert "../shared" not in PAGES[page]


@pytest.mark.parametrize("page", PAGES)
def test_the_test_files_that_a_page_names_exist(page):
    named = re.findall(r"`(tests/[\w/.]+)`", PAGES[page])

    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_example_config_is_valid(world):
    path = world.configure(fenced("configuration.md", "toml")[0])

    assert read_user_config(path).profiles["work"].model


def test_the_guide_to_writing_tools_runs(world):
    for source in fenced("writing-tools.md", "python"):
        world.write(re.match(r"# (tools/.+)", source)[1], source)
    transcript = "".join(fenced("writing-tools.md", "console"))
    examples = re.findall(r"^\$ toolchat (.*)\n((?:[^$].*\n)*)", transcript, re.MULTILINE)

    assert len(examples) > 3
    for command, expected in examples:
        done = world.cli(*shlex.split(command))
        assert done.stdout + done.stderr == expected
