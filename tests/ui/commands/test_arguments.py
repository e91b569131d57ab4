"""No command ignores what is typed after its name."""

import pytest

from tests.support.pilot import driven
from tests.support.waiting import until
from toolchat.ui.commands.table import COMMANDS

WRONG_ARGUMENTS = {
    "help": ("modle", "There is no command /modle. Did you mean /model?"),
    "new": ("one", "/new takes no argument."),
    "resume": ("banana", "There is no session 'banana'."),
    "inspect": ("banana", "There is no session 'banana'."),
    "why": ("banana", "There is no session 'banana'."),
    "export": ("notes.txt", "that ends in .md, .html or .json"),
    "retry": ("twice", "/retry takes no argument."),
    "edit": ("first", "There is no message"),
    "model": ("two words", "No model matches 'two words'."),
    "effort": ("banana", "takes none, minimal, low, medium, high, xhigh, max or default, not"),
    "api": ("soap", "/api takes chat, responses, messages, text or default, not 'soap'."),
    "set": ("temperature", "'temperature' is not FIELD=VALUE."),
    "describe": ("banana", "/describe changes the tools of a request from --request"),
    "profile": ("banana", "/profile takes openai, openrouter"),
    "setup": ("banana", "/setup takes an address"),
    "limits": ("calls many", "calls takes a whole number above 0"),
    "tools": ("lab.ecko", "Did you mean lab.echo?"),
    "add": ("it", "/add takes no argument."),
    "undo": ("3", "/undo takes no argument."),
    "ask": ("never", "/ask takes all, changes, irreversible or default, not 'never'."),
    "rules": ("x", "/rules takes no argument."),
    "trust": ("all", "/trust takes no argument."),
    "reload": ("nosuch", "No plugin or MCP server is named 'nosuch'. Known: lab."),
    "log": ("nosuch", "No MCP server is named 'nosuch'. Known: none."),
    "login": ("banana", "No MCP server is named 'banana'."),
    "logout": ("banana", "No MCP server is named 'banana'."),
    "choice": ("banana", "No tool is named 'banana'."),
    "only": ("lab.echo banana", "No tool is named 'banana'."),
    "parallel": ("maybe", "/parallel takes on, off or default, not 'maybe'."),
    "call": ("banana", "/call takes open, copy, run, inspect or why, not 'banana'."),
    "panel": ("banana", "/panel takes show, hide, zoom or default, not 'banana'."),
    "copy": ("banana", "/copy takes answer or code, not 'banana'."),
    "reasoning": ("high", "/reasoning takes on, off or default, not 'high'."),
    "theme": ("pink", "/theme takes dark, light or default, not 'pink'."),
    "quit": ("now", "/quit takes no argument."),
}
TAKING_ANY_TEXT = {"sessions", "editor", "find", "system"}


@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in TAKING_ANY_TEXT])
async def test_a_wrong_argument_is_refused_and_returns_to_the_draft(world, name):
    argument, told = WRONG_ARGUMENTS[name]
    line = f"/{name.upper()} {argument}"
    async with driven(world, (200, 24)) as ui:
        await ui.say(line)

        await ui.see(told)
        await until(lambda: ui.composer.text == line)
        assert world.server.bodies == []


def test_no_two_commands_share_a_name():
    names = [name for command in COMMANDS.values() for name in (command.name, *command.aliases)]

    assert len(names) == len(set(names))
