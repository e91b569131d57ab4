"""The real servers drop or refuse parts of a prompt, and toolchat says so."""

import pytest

from tests.engine import test_loosening
from tests.engine.support import NO_TOOLS, notices
from tests.real_servers.parcels import ask_for_parcel
from tests.support.real_servers import run_llama_server, run_ollama
from toolchat.core import events as ev

pytestmark = pytest.mark.real

FILLER = "The ferry leaves the harbour at noon. "


@pytest.fixture(scope="module")
def small_ollama(tmp_path_factory):
    with run_ollama(tmp_path_factory.mktemp("ollama"), context_length=512) as started:
        yield started


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_ollama_cuts_a_long_prompt_and_no_answer_is_printed(world, small_ollama, api):
    prompt = f"The password is walnut. {FILLER * 100} What is the password? Say one word."

    done = world.cli("run", prompt, "--no-builtin", "--api", api, *small_ollama.flags)

    assert (done.returncode, done.stdout) == (1, "")
    assert "context of 512" in done.stderr
    assert "OLLAMA_CONTEXT_LENGTH" in done.stderr


async def test_a_long_chat_on_ollama_is_trimmed_by_toolchat_and_says_so(world, small_ollama):
    conversation = await world.conversation(**NO_TOOLS, **small_ollama.options)

    outcomes = [(await conversation.send(f"{FILLER * 22} Say OK.")).outcome for _ in range(3)]

    assert outcomes == ["done"] * 3
    assert any("To fit the context" in text for text in notices(world))


async def test_llama_server_is_not_sent_tools_that_its_template_would_drop(world, tmp_path):
    with run_llama_server(tmp_path / "server", chat_template="chatml") as server:
        ended = await ask_for_parcel(world, **server.options)

    assert ended.outcome == "failed"
    assert "chat template has no tools" in ended.message


async def test_llama_server_gets_a_tool_whose_pattern_it_refuses(world, llama_server):
    world.plugin("own.py", test_loosening.PLUGIN)
    conversation = await world.conversation(**NO_TOOLS, **llama_server.options)

    await conversation.send("Send the report for the month 2026-05.")

    assert world.events_of(ev.CallReady)[0].arguments == {"month": "2026-05"}
    assert any("refused the definition of own.report" in text for text in notices(world))
