import json

import pytest

from tests.support.server import answer
from toolchat.devtools.experiments.experiment import open_experiment
from toolchat.devtools.experiments.source import Source


@pytest.fixture
async def experiment_on(world):
    """Open an experiment, of three runs at a time, on a session's last request."""
    opened = []

    async def open_one(conversation, info=None, kept=None):
        workspace = world.workspace
        trace = await workspace.sessions.read_trace((info or conversation.status.info).id)
        step = trace.requests[-1] if trace.requests else None
        source = Source(trace, step, workspace.tools.specs)
        experiment = await open_experiment(source, conversation.model, [] if kept is None else kept)
        opened.append(experiment)
        experiment.batch_size = 3
        return experiment

    yield open_one
    for experiment in opened:
        await experiment.close()


@pytest.fixture
def chat(world):
    """Start a conversation with the lab's tools, in which the model has answered once."""

    async def start(approver=None, reply=None, **options):
        conversation = await world.conversation(approver, **options)
        world.server.play(reply or answer("Hello."))
        await conversation.send("Greet Ada.")
        return conversation

    return start


@pytest.fixture
def load(world):
    """Start a conversation from a request file, which is not sent."""

    async def start(body, approver=None, **options):
        path = world.write("request.json", json.dumps(body))
        options = {"request": path, "tools": (), "model": None} | options
        conversation = await world.conversation(approver, **options)
        await world.workspace.open_request(conversation)
        return conversation

    return start
