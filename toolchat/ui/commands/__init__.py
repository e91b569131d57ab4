"""The slash commands. The palette, the help and completion are all made from this table."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from toolchat.ui.commands import general, servers, sessions, tools

if TYPE_CHECKING:
    from toolchat.ui.controller import Controller


@dataclass(frozen=True)
class Command:
    run: Callable[["Controller", str], Coroutine[Any, Any, None]]
    help: str


COMMANDS = {
    "help": Command(general.show_help, "Keys and commands"),
    "new": Command(sessions.new, "Start a new session"),
    "sessions": Command(sessions.browse, "Search, resume, rename or delete sessions"),
    "inspect": Command(sessions.inspect, "This session's requests and calls, down to the bytes"),
    "export": Command(sessions.export, "Write this session to a .md, .html or .json file"),
    "retry": Command(sessions.retry, "Retry, or go on; after an answer, ask again in a fork"),
    "undo": Command(tools.undo, "Take back the latest turn's file changes"),
    "model": Command(servers.choose_model, "Choose a model"),
    "profile": Command(servers.choose_profile, "Choose a server"),
    "setup": Command(servers.welcome, "Choose and remember a default server"),
    "api": Command(servers.choose_api, "Use chat, responses or text markers"),
    "effort": Command(servers.choose_effort, "Set the reasoning effort"),
    "tools": Command(tools.browse, "See, switch, force and call tools"),
    "choice": Command(tools.choose_tool, "For the next turn: auto, none, required or one tool"),
    "only": Command(tools.allow_only, "For the next turn: allow only these tools"),
    "parallel": Command(tools.toggle_parallel, "For the next turn: one call a reply, or several"),
    "ask": Command(tools.set_ask, "Put every call before you, or stop doing so"),
    "rules": Command(tools.show_rules, "List and revoke rules"),
    "trust": Command(tools.trust, "Review and trust this workspace's .toolchat/"),
    "add": Command(tools.add_result, "Give the model the result of the call that you typed"),
    "copy": Command(general.copy, "Copy the last answer; /copy code copies a code block"),
    "editor": Command(general.edit_draft, "Write the draft in $EDITOR"),
    "reasoning": Command(general.toggle_reasoning, "Unfold or fold the reasoning"),
    "theme": Command(general.toggle_theme, "Switch between dark and light"),
    "quit": Command(general.leave, "Leave toolchat"),
}
