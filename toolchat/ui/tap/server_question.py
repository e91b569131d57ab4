"""Asks where a tapped conversation may be sent, unless the user has said so already."""

from toolchat.tap.options import Upstreams
from toolchat.ui.commands.context import CommandContext
from toolchat.ui.commands.welcome_steps import visit_server
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.util.urls import is_same_origin, mask_url


class ServerQuestion:
    """A default, or whichever key is set, may be another provider's than the program's."""

    def __init__(self, context: CommandContext, upstreams: Upstreams, title: str) -> None:
        self._context = context
        self._upstreams = upstreams
        self._title = title
        self._stand_ins: set[tuple[str, str]] = set()
        """For each of these upstreams, the user has chosen the server with this address."""

    def find_upstream(self, api: str) -> str:
        """Return where the tap sends the requests of an API."""
        return self._upstreams.anthropic if api == "messages" else self._upstreams.openai

    def accept_server(self, upstream: str) -> None:
        """Ask no more whether the server in use may stand in for an upstream."""
        server = self._context.conversation.model.server
        if server is not None:
            self._stand_ins.add((upstream, server.address))

    async def settle(self, api: str) -> bool:
        """Switch to the program's server if the user chooses it. Tell whether they chose any."""
        upstream = self.find_upstream(api)
        choices = [Choice("program", "The program's server", mask_url(upstream))]
        server = self._context.conversation.model.server
        if server is not None:
            options = self._context.workspace.launch.options
            is_named = bool(options.profile or options.base_url)
            is_chosen = (upstream, server.address) in self._stand_ins
            if is_named or is_chosen or is_same_origin(server.profile.base_url, upstream):
                return True
            choices.append(Choice("own", "toolchat's server", server.place))

        chosen = await self._context.tasks.show(Picker(self._title, choices))
        if chosen == "own":
            self.accept_server(upstream)
            return True
        return chosen == "program" and await visit_server(self._context, upstream)
