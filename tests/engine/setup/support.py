"""Launches that give no option but those that a test names."""

from tests.support.server import answer
from toolchat.config.options import Options
from toolchat.core.events import Notice

_DEFAULTS = Options()
BARE = {name: getattr(_DEFAULTS, name) for name in ("base_url", "model", "no_builtin", "tools")}


async def say(world, conversation):
    world.server.play(answer("ok"))
    ended = await conversation.send("go")
    assert ended.outcome == "done", ended.message


async def record(world, **options):
    """Store a session of one turn, on the scripted server with the lab's tools."""
    conversation = await world.conversation(**options)
    await say(world, conversation)
    await world.close()
    return conversation.status.info


async def resume(world, info, **options):
    """Do what `toolchat --resume ID` does, with only these other options."""
    await world.close()
    world.events.clear()
    conversation = await world.conversation(**BARE | options)
    await world.workspace.resume(conversation, info, at_launch=True)
    return conversation


def notices(world):
    return "\n".join(notice.text for notice in world.events_of(Notice))


def stored_bytes(world):
    return b"".join(path.read_bytes() for path in world.folders.data.glob("sessions.sqlite3*"))
