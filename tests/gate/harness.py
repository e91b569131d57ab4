"""The real gate and store, around tools that run in this process and so can be steered."""

import asyncio
import json
import types
from contextlib import contextmanager, nullcontext

from toolchat.core import events as ev
from toolchat.core.controls import ToolControls
from toolchat.core.errors import CallError
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ToolResult, ValidatedCall
from toolchat.engine.parts import build_parts
from toolchat.gate.batch import Batch
from toolchat.gate.budget import TurnBudget
from toolchat.gate.undo.restore import undo_latest_turn
from toolchat.providers.connection import open_openai_transport
from toolchat.sdk.api import Preview
from toolchat.sdk.resources import Resources
from toolchat.sessions.library import SessionLibrary

READ = ("stub.read", {})
SEND = ("stub.send", {"to": "ada"})
WRITE = ("stub.write", {"path": "note"})


def make_parts(world, **options):
    settings = world.settings(**options)
    sessions = SessionLibrary(settings.environment)
    return build_parts(settings, sessions, world.keyring, open_openai_transport)


def make_call(name, effect="irreversible", arguments=None, **resources):
    spec = ToolSpec(name=name, parameters={}, effect=effect)
    arguments = arguments or {}
    return ValidatedCall(spec, arguments, json.dumps(arguments), Resources(**resources))


def judge(world, call, *, attended=True, **options):
    parts = make_parts(world, **options)
    return parts.gate.policy.judge(call, parts.new_grants(), attended=attended)


class StubValidator:
    """Takes any arguments but `bad`. Those named `path` and `command` are resources."""

    def __init__(self, workspace):
        self.workspace = workspace
        self.on_preview = lambda: None

    async def validate(self, spec, arguments):
        if "bad" in arguments:
            raise CallError("bad: no such parameter")
        resources = Resources()
        if "path" in arguments:
            resources.paths.append(str((self.workspace / arguments["path"]).resolve()))
        if "command" in arguments:
            resources.commands.append(arguments["command"])
        return ValidatedCall(spec, arguments, json.dumps(arguments), resources)

    async def preview(self, call, context):
        shown = self.on_preview()
        return shown if isinstance(shown, Preview) else None


class StubTools(StubValidator):
    """Each tool answers with its `text`, and `stub.write` also writes that into its `path`."""

    def __init__(self, workspace):
        super().__init__(workspace)
        self.tools = [
            ToolSpec(name="stub.read", parameters={}, effect="read"),
            ToolSpec(name="stub.poll", parameters={}, effect="read", repeatable=True),
            ToolSpec(name="stub.write", parameters={}, effect="write", has_preview=True),
            ToolSpec(name="stub.send", parameters={}),
        ]
        self.runs = []
        self.contexts = []
        # Under a tool's name is a coroutine function that runs in its place.
        self.actions = {}

    def find_real_tool(self, declared):
        return None

    def in_use(self):
        return nullcontext()

    async def run(self, call, context, on_progress):
        self.runs.append(call.spec.name)
        self.contexts.append(context)
        text = call.arguments.get("text", "ok")
        if call.spec.name in self.actions:
            return await self.actions[call.spec.name](on_progress) or ToolResult(text)
        if call.spec.name == "stub.write":
            path = self.workspace / call.arguments["path"]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return ToolResult(text)


class Harness:
    def __init__(self, world, approver, **options):
        self.parts = make_parts(world, **options)
        self.gate = self.parts.gate
        self.stub = StubTools(world.folder)
        self.session = self.parts.sessions.new_log(world.folder, world.events.append)
        self.grants = self.parts.new_grants()
        self._world = world
        self._approver = approver
        self.start_turn()

    def start_turn(self):
        self.session.emit(ev.TurnStarted("go"))
        self.budget = TurnBudget(self.gate, self.session.ledger)

    async def reply(self, *calls, controls=None, always_ask=False):
        """Take a reply's calls through the gate, and return what the model would be told."""
        first = self.session.history.next_call_number
        numbered = [
            ev.Call(number=number, id=f"c{number}", name=name, arguments=json.dumps(arguments))
            for number, (name, arguments) in enumerate(calls, first)
        ]
        self.session.emit(ev.ReplyEnded(calls=numbered))
        batch = Batch(
            gate=self.gate,
            source=self.stub,
            session=self.session,
            grants=self.grants,
            approver=self._ask if self._approver else None,
            budget=self.budget,
            always_ask=always_ask,
        )
        await batch.run(numbered, controls or ToolControls())
        return [self.session.history.results[call.number].shown for call in numbered]

    async def _ask(self, request):
        self._world.approval_requests.append(request)
        return await self._approver(request)

    def switch_off(self, name):
        self.gate.policy.switches.set_enabled(name, False, self.stub.tools)

    def undo(self):
        folders = self.parts.settings.environment.folders
        return undo_latest_turn(self.gate.journal, self._world.folder, self.gate.masker, folders)

    @property
    def has_undo_rows(self):
        return self.gate.journal.read_latest_turn() is not None

    @contextmanager
    def refusing(self, statement):
        """Make the store fail one kind of statement, such as `INSERT ON events`."""
        database = self.parts.sessions.database
        with database.writing() as connection:
            action = "SELECT RAISE(ABORT, 'refused')"
            connection.execute(f"CREATE TRIGGER refuse BEFORE {statement} BEGIN {action}; END")
        yield
        with database.writing() as connection:
            connection.execute("DROP TRIGGER refuse")

    async def close(self):
        await self.session.close()
        await self.parts.sessions.close()


def start_watched(coroutine, on_wait):
    """Start a task that calls `on_wait` with each future that the coroutine is about to wait on."""

    @types.coroutine
    def relay():
        error = None
        while True:
            try:
                future = coroutine.throw(error) if error else coroutine.send(None)
            except StopIteration as ended:
                return ended.value
            on_wait(future)
            try:
                error = None
                yield future
            except BaseException as thrown:
                error = thrown

    async def run():
        return await relay()

    return asyncio.create_task(run())
