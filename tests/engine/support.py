"""Calls, steps and a transport that the engine's tests share."""

import asyncio
from contextlib import asynccontextmanager

from tests.support.server import answer, sse
from toolchat.core import events as ev
from toolchat.engine.workspace import Workspace
from toolchat.providers.transport import ModelInfo
from toolchat.sessions.saved_setup import without_setups

ECHO = ("lab.echo", {"text": "a"})
SEND = ("lab.send", {"to": "ada"})

# These options leave out the lab, so that no plugin has to be started.
NO_TOOLS = {"tools": ()}
NO_SERVER = {"base_url": None, "model": None}

PING_PLUGIN = """
@tool(effect="read")
def ping():
    return "pong"
"""


async def say(world, conversation, text="go", reply="ok"):
    """Run a turn that the model answers in words."""
    world.server.play(answer(reply))
    return await conversation.send(text)


async def cancel(task):
    task.cancel()
    await asyncio.wait([task])


def notices(world):
    return [notice.text for notice in world.events_of(ev.Notice)]


def user_messages(server):
    return [each["content"] for each in server.last["messages"] if each["role"] == "user"]


async def stored_events(world, conversation):
    records = await world.workspace.sessions.read_records(conversation.status.info.id)
    return [record.event for record in without_setups(records)]


def of_type(events, kind):
    return [event for event in events if isinstance(event, kind)]


def to_chunks(events):
    return [sse([event]).encode() for event in events]


class FakeTransport:
    """Plays scripted replies with no HTTP. A reply's piece is bytes, or a function to await."""

    def __init__(self, *replies):
        self.replies = list(replies)
        self.paths = []
        self.keys = []
        self.is_closed = False

    async def open(self, base_url, key, environment, on_wait, read_settings):
        self.keys.append(key)
        return self

    def url(self, path):
        return f"fake://model{path}"

    async def look_up(self, path):
        return None

    @asynccontextmanager
    async def stream(self, path, body, headers, retries=True):
        self.paths.append(path)
        yield self._play(self.replies.pop(0))

    async def list_models(self):
        return [ModelInfo("fake")]

    async def close(self):
        self.is_closed = True

    async def _play(self, reply):
        for piece in reply:
            if isinstance(piece, bytes):
                yield piece
            else:
                await piece()


async def conversation_on(world, open_transport, **options):
    """Start a conversation whose requests go to a transport of the test's own."""
    workspace = await Workspace.open(
        world.settings(**NO_TOOLS | options),
        keyring=world.keyring,
        open_transport=open_transport,
    )
    world.workspaces.append(workspace)
    conversation = workspace.new_conversation()
    conversation.subscribe(world.events.append)
    return conversation
