"""What is kept from one request for the next saves work, and never changes what is sent."""

import random
from dataclasses import replace
from functools import cached_property

import pytest

from tests.engine.support import ECHO, say
from tests.support.replies import reply
from tests.support.server import refusal
from toolchat.core import events as ev
from toolchat.core.history import History, Round, UserMessage
from toolchat.dialects.writing.history_writer import HistoryWriter
from toolchat.sessions import bodies
from toolchat.sessions.log import SessionLog
from toolchat.sessions.trace import CallStep

APIS = ("chat", "responses", "messages")
TOO_LONG = refusal(400, "This model's maximum context length is 4096 tokens.")
# Each holds the one before it, so a text that was masked once has to be masked anew.
SECRETS = [f"{'x' * number}-not-known-at-first" for number in range(1, 9)]
PLUGIN = """
@tool(effect="write")
def write(path: WorkspacePath, text: str):
    path.write_text(text)
    return text
"""


class Script:
    """Does to a conversation, in a seeded order, all that can make an earlier request useless."""

    def __init__(self, world, conversation, seed):
        self.world = world
        self.conversation = conversation
        self.sessions = world.workspace.sessions
        self.random = random.Random(seed)
        self.secrets = list(SECRETS)
        self.calls = 0

    async def run(self):
        steps = [self.trim, self.undo, self.fork, self.edit, self.learn_secret]
        steps = [*steps, self.change_model, self.change_api, self.change_prompt] * 2
        self.random.shuffle(steps)
        await self.turn()
        for step in steps:
            await step()
            await self.turn()

    async def turn(self):
        self.calls += 1
        api = self.conversation.model.profile.api
        text = f"{self.calls} {SECRETS[-1]} " * self.random.choice([1, 40])
        asking = reply(api, ("notes__write", {"path": "a.txt", "text": text}))
        self.world.server.play([asking.replace(b'c0"', b'c%d"' % self.calls)], [reply(api)])
        ended = await self.conversation.send(f"Write {SECRETS[-1]} down.")
        assert ended.outcome == "done", ended.message

    async def trim(self):
        await self.turn()
        self.world.server.play(TOO_LONG)

    async def undo(self):
        await self.world.workspace.undo()

    async def fork(self):
        fork = await self.sessions.fork(self.conversation.status.info)
        await self.conversation.open_session(fork)

    async def edit(self):
        info = self.conversation.status.info
        trace = await self.sessions.read_trace(info.id)
        step = self.random.choice([each for each in trace.steps if isinstance(each, CallStep)])
        fork = await self.sessions.fork_with_result(info, trace, step, "edited")
        await self.conversation.open_session(fork)

    async def learn_secret(self):
        self.world.workspace.settings.environment.masker.add(self.secrets.pop(0))

    async def change_model(self):
        model = self.conversation.model
        await model.switch(replace(model.choice, model=f"mock{self.calls}"))

    async def change_api(self):
        model = self.conversation.model
        others = [api for api in APIS if api != model.profile.api]
        await model.switch(replace(model.choice, api=self.random.choice(others)))

    async def change_prompt(self):
        self.conversation.system_prompt = f"Prompt {self.calls}."


async def record_bodies(world, seed):
    world.server.bodies.clear()
    conversation = await world.conversation(tools=(), allow=("notes.write",))
    await Script(world, conversation, seed).run()
    await world.close()
    (world.folder / "a.txt").unlink()
    return list(world.server.bodies)


def keep_nothing(monkeypatch):
    list_entries = History.entries_for_model

    def list_copies(history, trim):
        return [replace(entry) for entry in list_entries(history, trim)]

    monkeypatch.setattr(History, "entries_for_model", list_copies)
    monkeypatch.setattr(HistoryWriter, "can_go_on", lambda *_: False)
    monkeypatch.setattr(SessionLog, "_history_field", "")
    for kind in (UserMessage, Round):
        for name, value in list(vars(kind).items()):
            if isinstance(value, cached_property):
                monkeypatch.setattr(kind, name, property(value.func))


@pytest.mark.parametrize("seed", range(4))
async def test_requests_are_the_same_as_when_nothing_is_kept(world, monkeypatch, seed):
    world.plugin("notes.py", PLUGIN)
    sent = await record_bodies(world, seed)
    assert world.events_of(ev.ContextTrimmed)
    assert world.events_of(ev.NoteAdded)

    keep_nothing(monkeypatch)
    assert sent == await record_bodies(world, seed)


async def test_a_key_that_is_learned_late_is_masked_in_what_was_sent_before(world):
    conversation = await world.conversation(tools=())
    await say(world, conversation, SECRETS[0])
    await say(world, conversation)
    assert SECRETS[0] in world.server.bodies[-1]

    world.workspace.settings.environment.masker.add(SECRETS[0])
    await say(world, conversation)
    assert SECRETS[0] not in world.server.bodies[-1]


async def test_a_late_turn_encodes_no_more_than_an_early_one(world, monkeypatch):
    encoded = []
    encode = bodies._encode
    monkeypatch.setattr(bodies, "_encode", lambda value: encoded.append(value) or encode(value))
    conversation = await world.conversation()
    counts = []
    for _ in range(6):
        encoded.clear()
        await world.turn(conversation, ECHO)
        counts.append(len(encoded))
    assert counts[-1] == counts[1]
