"""Every slash command. The palette, the help and completion are all made from this table."""

from collections.abc import Mapping

from toolchat.ui.commands import (
    calls,
    controls,
    describing,
    editing,
    general,
    help_page,
    limits,
    login,
    models,
    request,
    servers,
    sessions,
    tools,
    welcome,
)
from toolchat.ui.commands.context import Command

_IN_ORDER = (
    *help_page.COMMANDS,
    *sessions.COMMANDS,
    *editing.COMMANDS,
    *calls.COMMANDS,
    *models.COMMANDS,
    *request.COMMANDS,
    *describing.COMMANDS,
    *servers.COMMANDS,
    *welcome.COMMANDS,
    *limits.COMMANDS,
    *tools.COMMANDS,
    *login.COMMANDS,
    *controls.COMMANDS,
    *general.COMMANDS,
)

COMMANDS: Mapping[str, Command] = {command.name: command for command in _IN_ORDER}
