"""Real SDKs and agent frameworks complete a call through the tap, by the manual's recipes."""

import json
from pathlib import Path

import pytest

from tests.real_programs.replies import ANSWER, reply
from tests.real_projects.conftest import find_python, make_venv
from tests.support.real_servers import run_llama_server
from toolchat.config.local_profile import SMALL_LOCAL_MODEL

pytestmark = pytest.mark.real

AGENT = Path(__file__).with_name("agent.py")
KEY = "sk-the-programs-own-0123456789"
APIS = {
    "openai_chat": "chat",
    "openai_responses": "responses",
    "anthropic_messages": "messages",
    "pydantic_ai": "responses",
    "openai_agents": "responses",
    "langchain": "chat",
}


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    packages = ["openai", "anthropic", "pydantic-ai-slim[openai]", "openai-agents"]
    packages += ["langchain", "langchain-openai"]
    venv = make_venv(tmp_path_factory.mktemp("sdks"), find_python("3.12"), *packages)
    return venv / "bin" / "python"


def tap(world, python, agent, *options, upstream=None, model="mock"):
    world.variables |= {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY}
    # The Agents SDK would send its traces to OpenAI, past the base URL.
    world.variables["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
    upstream = upstream or world.server.url
    done = world.cli(
        "tap", "--no-ui", "--upstream", upstream, *options, "--", python, AGENT, agent, model
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def show_only_session(world):
    (session,) = json.loads(world.cli("sessions", "list", "--json").stdout)
    return world.cli("sessions", "show", session["id"]).stdout


@pytest.mark.parametrize(("agent", "api"), APIS.items())
def test_a_call_is_watched(world, python, agent, api):
    world.server.play(reply(api, "track"), reply(api))

    assert tap(world, python, agent) == ["ran track 1042", ANSWER]

    trace = show_only_session(world)
    assert "passed on · result from the program" in trace
    assert "Parcel 1042 is in Nairobi." in trace
    stored = [path.read_bytes() for path in world.folders.data.rglob("*") if path.is_file()]
    assert KEY.encode() not in b"".join(stored)


@pytest.mark.parametrize(("agent", "api"), APIS.items())
def test_a_denied_call_never_runs_and_the_next_one_does(world, python, agent, api):
    world.server.play(reply(api, "discard"), reply(api, "track"), reply(api))

    assert tap(world, python, agent, "--deny", "discard") == ["ran track 1042", ANSWER]

    assert "denied" in world.server.bodies[1]
    assert "denied by" in show_only_session(world)


@pytest.fixture(scope="module")
def llama_server(tmp_path_factory):
    with run_llama_server(tmp_path_factory.mktemp("llama-server")) as started:
        yield started


@pytest.mark.parametrize("agent", ["openai_chat", "anthropic_messages", "langchain"])
def test_the_local_model_completes_a_gated_call(world, python, llama_server, agent):
    options = ["--ask", "all", "--allow", "track"]

    lines = tap(world, python, agent, *options, upstream=llama_server.url, model=SMALL_LOCAL_MODEL)

    assert lines[0] == "ran track 1042"
    assert "Nairobi" in lines[-1]
    assert "Parcel 1042 is in Nairobi." in show_only_session(world)
