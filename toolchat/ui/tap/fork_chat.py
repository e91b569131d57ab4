"""Goes on in the chat with a session that the tap has handed over."""

from toolchat.sessions.info import SessionInfo
from toolchat.tap.options import Upstreams
from toolchat.ui.commands.investigating import go_on_from_run
from toolchat.ui.commands.models import switch_model
from toolchat.ui.commands.welcome import set_up
from toolchat.ui.startup import Chat
from toolchat.ui.tap.chat_link import Handover
from toolchat.ui.tap.server_question import ServerQuestion


class ForkChat:
    """The one chat of a tap. It sends a conversation to no server that the user did not mean."""

    def __init__(self, chat: Chat, upstreams: Upstreams) -> None:
        self._chat = chat
        self._context = chat.context
        self._question = ServerQuestion(chat.context, upstreams, "Where should the fork go?")

    async def open(self, info: SessionInfo) -> None:
        conversation = self._chat.conversation
        if info.id != conversation.status.info.id:
            workspace = self._context.workspace
            await self._chat.turns.run_between_jobs(lambda: workspace.resume(conversation, info))

    async def go_on(self, handover: Handover) -> None:
        """Ask toolchat's own server. A message that is not sent stays in the draft."""
        chat = self._chat
        if handover.prepare is not None:
            await go_on_from_run(self._context, handover.prepare)
            return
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
        own_request = self._chat.conversation.own_request
        # A chat of the user's own has no upstream.
        api = "" if own_request is None else own_request.dialect.name
        if model.server is None:
            upstream = api and self._question.find_upstream(api)
            await set_up(self._context, "", upstream)
            self._question.accept_server(upstream)
            return model.server is not None
        if api and not await self._question.settle(api):
            return False
        return not handover.picks_model or await switch_model(self._context)
