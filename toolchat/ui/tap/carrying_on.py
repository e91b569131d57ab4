"""Goes on in the chat with a session that the tap has handed over."""

from toolchat.config.server import Server
from toolchat.sessions.info import SessionInfo
from toolchat.tap.options import Upstreams
from toolchat.ui.commands.models import switch_model
from toolchat.ui.commands.welcome import set_up, visit_server
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.ui.startup import Chat
from toolchat.ui.tap.chat_link import Handover
from toolchat.util.urls import is_same_origin, mask_url


class ForkChat:
    """The one chat of a tap. It sends a conversation to no server that the user did not mean."""

    def __init__(self, chat: Chat, upstreams: Upstreams) -> None:
        self._chat = chat
        self._context = chat.context
        self._upstreams = upstreams
        self._stand_ins: set[tuple[str, str]] = set()
        """For each of these upstreams, the user has chosen the server with this address."""

    async def open(self, info: SessionInfo) -> None:
        conversation = self._chat.conversation
        if info.id != conversation.status.info.id:
            workspace = self._context.workspace
            await self._chat.turns.run_between_jobs(lambda: workspace.resume(conversation, info))

    async def go_on(self, handover: Handover) -> None:
        """Ask toolchat's own server. A message that is not sent stays in the draft."""
        chat = self._chat
        has_model = False
        try:
            has_model = await self._settle_model(handover)
        finally:
            if not has_model and handover.message is not None:
                self._context.screen.composer.restore(handover.message)
        if not has_model:
            return
        if handover.message is not None:
            chat.turns.queue_message(handover.message)
        elif handover.asks_model and chat.conversation.status.awaits_reply:
            chat.turns.send(None)

    async def _settle_model(self, handover: Handover) -> bool:
        model = self._chat.conversation.model
        upstream = self._find_upstream()
        if model.server is None:
            await set_up(self._context, "", upstream)
            if model.server is not None:
                self._stand_ins.add((upstream, model.server.address))
            return model.server is not None
        if upstream and not await self._confirm_server(model.server, upstream):
            return False
        return not handover.picks_model or await switch_model(self._context)

    def _find_upstream(self) -> str:
        """Return where the tap sends such requests, or nothing for a chat of the user's own."""
        own_request = self._chat.conversation.own_request
        if own_request is None:
            return ""
        is_anthropic = own_request.dialect.name == "messages"
        return self._upstreams.anthropic if is_anthropic else self._upstreams.openai

    async def _confirm_server(self, server: Server, upstream: str) -> bool:
        """A default, or whichever key is set, may be another provider's than the program's."""
        options = self._context.workspace.launch.options
        is_named = bool(options.profile or options.base_url)
        is_chosen = (upstream, server.address) in self._stand_ins
        if is_named or is_chosen or is_same_origin(server.profile.base_url, upstream):
            return True

        choices = [
            Choice("program", "The program's server", mask_url(upstream)),
            Choice("own", "toolchat's server", server.place),
        ]
        chosen = await self._context.tasks.show(Picker("Where should the fork go?", choices))
        if chosen == "own":
            self._stand_ins.add((upstream, server.address))
            return True
        return chosen == "program" and await visit_server(self._context, upstream)
