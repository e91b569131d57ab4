"""Goes on in the chat with a session that the tap has handed over."""

from toolchat.sessions.info import SessionInfo
from toolchat.ui.commands.models import switch_model
from toolchat.ui.commands.welcome import set_up
from toolchat.ui.startup import Chat
from toolchat.ui.tap.chat_link import Handover


async def open_session(chat: Chat, info: SessionInfo) -> None:
    if info.id != chat.conversation.status.info.id:
        workspace = chat.context.workspace
        await chat.turns.run_between_jobs(lambda: workspace.resume(chat.conversation, info))


async def go_on(chat: Chat, handover: Handover) -> None:
    """Ask toolchat's own server. A message that is not sent stays in the draft."""
    has_model = False
    try:
        has_model = await _settle_model(chat, handover)
    finally:
        if not has_model and handover.message is not None:
            chat.context.screen.composer.restore(handover.message)
    if not has_model:
        return
    if handover.message is not None:
        chat.turns.queue_message(handover.message)
    elif handover.asks_model and chat.conversation.status.awaits_reply:
        chat.turns.send(None)


async def _settle_model(chat: Chat, handover: Handover) -> bool:
    model = chat.conversation.model
    if model.server is None:
        await set_up(chat.context, "", handover.upstream)
        return model.server is not None
    return not handover.picks_model or await switch_model(chat.context)
