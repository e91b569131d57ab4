import asyncio
from dataclasses import dataclass

import pytest

from tests.support.environment import make_environment
from tests.tap.relay.wire import Program, Upstream
from toolchat.tap.flow import FlowError, ProgramRequest
from toolchat.tap.options import Upstreams
from toolchat.tap.relay import worker
from toolchat.tap.relay.messages import Limits
from toolchat.tap.relay.relay import Relay


class RelayInProcess(Relay):
    """The same code and channel, without the time that a process takes to start."""

    async def _launch(self, end):
        self.worker = asyncio.create_task(worker.serve(end))


@dataclass
class Record:
    request: ProgramRequest
    status: int | None = None
    body: bytes = b""
    failure: str = ""


async def read_flow(flow):
    record = Record(flow.request)
    try:
        reply = await flow.receive()
        record.status = reply.status
        async for _, data in reply.chunks:
            record.body += data
    except FlowError as error:
        record.failure = str(error)
    return record


class Bench:
    """A relay between a scripted upstream and any number of programs."""

    def __init__(self, home, upstream):
        self.home = home
        self.upstream = upstream
        self.relay = None
        self.records = asyncio.Queue()
        self.notices = []
        self._programs = []

    async def start(self, url=None, *, kind=RelayInProcess, variables=None, **options):
        url = url or self.upstream.url
        self.environment = make_environment(self.home, **(variables or {}))
        self.relay = kind(
            options.pop("upstreams", Upstreams(url, url)),
            self.environment,
            lambda notice: self.notices.append(notice.text),
            watch=options.pop("watch", self.watch),
            hold=options.pop("hold", None),
            limits=Limits(**options),
        )
        await self.relay.start()
        return self.connect()

    def connect(self, variable="OPENAI_BASE_URL"):
        self._programs.append(Program(self.relay.variables[variable]))
        return self._programs[-1]

    async def watch(self, flow):
        self.records.put_nowait(await read_flow(flow))

    async def release(self, flow):
        """This is a gate that lets everything through."""
        record = await read_flow(flow)
        self.records.put_nowait(record)
        if not record.failure:
            await flow.release()

    async def next_record(self):
        return await asyncio.wait_for(self.records.get(), 20)

    async def read_notices(self):
        """Closing brings in all that is still on its way."""
        await self.relay.close()
        return "\n".join(self.notices)

    async def close(self):
        for program in self._programs:
            program.close()
        if self.relay is not None:
            await self.relay.close()


@pytest.fixture
async def upstream():
    started = await Upstream().start()
    yield started
    await started.close()


@pytest.fixture
async def bench(tmp_path, upstream, request):
    made = Bench(tmp_path / "home", upstream)
    yield made
    await made.close()
    if not request.node.get_closest_marker("internal_error"):
        assert not [notice for notice in made.notices if "internal error" in notice]
