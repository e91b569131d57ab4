"""The embedded server, in its own process."""

import json
from dataclasses import replace

import pytest

from tests.support.environment import write_file
from toolchat.config.local_profile import DEMO_LOCAL_MODEL
from toolchat.config.profiles import BUILT_IN, LOCAL, for_model
from toolchat.core.errors import ToolchatError
from toolchat.providers.connection import open_openai_transport
from toolchat.providers.local.process import LocalServer
from toolchat.providers.refusal import RefusalError

pytestmark = pytest.mark.real

DEMO = for_model(BUILT_IN[LOCAL], DEMO_LOCAL_MODEL)


@pytest.fixture
async def local_server(environment):
    started = LocalServer(environment)
    yield started
    await started.close()


async def say_hello(base_url, key, environment):
    body = {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 4}
    transport = await open_openai_transport(base_url, key, environment, print)
    try:
        async with transport.stream("/chat/completions", json.dumps(body).encode(), {}) as chunks:
            return json.loads(b"".join([chunk async for chunk in chunks]))
    finally:
        await transport.close()


async def test_the_demo_model_loads_visibly_and_answers(local_server, environment):
    progress = []

    base_url = await local_server.start(DEMO, progress.append)
    reply = await say_hello(base_url, local_server.key, environment)

    assert progress[-1] == f"Loading {DEMO_LOCAL_MODEL}"
    assert reply["choices"][0]["message"]["content"]


async def test_the_server_answers_nobody_without_its_key(local_server, environment):
    base_url = await local_server.start(DEMO, print)

    with pytest.raises(RefusalError) as raised:
        await say_hello(base_url, "", environment)

    assert raised.value.is_key_refused


async def test_a_file_that_is_no_model_is_named(local_server, tmp_path):
    file = write_file(tmp_path / "bad.gguf", "no")

    with pytest.raises(ToolchatError, match=r"bad\.gguf"):
        await local_server.start(replace(DEMO, model=str(file)), print)


async def test_an_unknown_model_is_told_the_known_ones(local_server):
    with pytest.raises(ToolchatError, match=r"There is no local model 'nope'\. Use qwen3-4b"):
        await local_server.start(replace(DEMO, model="nope"), print)
