"""Every slash command. The palette, the help and completion are all made from this table."""

from collections.abc import Mapping

from toolchat.ui.commands import general, servers, sessions, tools
from toolchat.ui.commands.context import Command

_IN_ORDER = (
    Command("help", general.show_help, "Keys and commands"),
    Command("new", sessions.start_new, "Start a new session"),
    Command("sessions", sessions.browse, "Search, resume, rename or delete sessions"),
    Command("inspect", sessions.inspect, "This session's requests and calls, down to the bytes"),
    Command("export", sessions.export, "Write this session to a .md, .html or .json file"),
    Command("retry", sessions.retry, "Retry, or go on; after an answer, ask again in a fork"),
    Command("undo", tools.undo, "Take back the latest turn's file changes"),
    Command("model", servers.choose_model, "Choose a model"),
    Command("profile", servers.choose_profile, "Choose a server"),
    Command("setup", servers.set_up, "Choose and remember a default server"),
    Command("api", servers.choose_api, "Use chat, responses or text markers"),
    Command("effort", servers.choose_effort, "Set the reasoning effort"),
    Command("tools", tools.browse, "See, switch, force and call tools"),
    Command("choice", tools.choose_tool, "For the next turn: auto, none, required or one tool"),
    Command("only", tools.allow_only, "For the next turn: allow only these tools"),
    Command("parallel", tools.toggle_parallel, "For the next turn: one call a reply, or several"),
    Command("ask", tools.set_ask_level, "Put every call before you, or stop doing so"),
    Command("rules", tools.show_rules, "List and revoke rules"),
    Command("trust", tools.trust, "Review and trust this workspace's .toolchat/"),
    Command("add", tools.add_result, "Give the model the result of the call that you typed"),
    Command("copy", general.copy, "Copy the last answer; /copy code copies a code block"),
    Command("editor", general.open_editor, "Write the draft in $EDITOR"),
    Command("reasoning", general.toggle_reasoning, "Unfold or fold the reasoning"),
    Command("theme", general.toggle_theme, "Switch between dark and light"),
    Command("quit", general.quit_app, "Leave toolchat"),
)

COMMANDS: Mapping[str, Command] = {command.name: command for command in _IN_ORDER}
