import json

import pytest

from tests.support.server import answer, asking, blocks, delta, items, refusal, tool_use, usage
from toolchat.core.errors import ToolchatError
from toolchat.devtools.doctor.probe import Probe

WEATHER = ("probe.weather", {"city": "Oslo"})
TIME = ("probe.time", {"city": "Oslo"})
CUSTOM_CALL = {"index": 0, "id": "c0", "type": "custom", "custom": {"name": "e", "input": "hello"}}


async def probe(world, **options):
    conversation = await world.conversation(**options)
    masker = world.workspace.settings.environment.masker
    return [finding async for finding in Probe(conversation.model.connection, masker).run()]


def summaries(findings):
    return {finding.feature: finding.summary for finding in findings}


def settings_of(findings):
    return {key: value for finding in findings for key, value in finding.settings.items()}


def obey(request):
    """Reply as a server that honours every feature."""
    choice = request.get("tool_choice")
    if choice == "none":
        return answer("Sunny.")
    if isinstance(choice, dict):
        return asking(TIME)
    if request["tools"][0]["type"] == "custom":
        return [delta(tool_calls=[CUSTOM_CALL]), delta("tool_calls")]
    if "stream_options" in request:
        return [*asking(WEATHER), usage(9, 1)]
    return asking(WEATHER)


def ignore_controls(request):
    if request["messages"][-1]["content"] == "Say hello.":
        return answer("Hello.")
    return asking(WEATHER, WEATHER)


async def test_a_server_that_obeys_gets_every_feature(world):
    world.server.fallback = obey

    findings = await probe(world)

    assert [finding.feature for finding in findings if not finding.is_good] == []
    assert settings_of(findings) == {
        "api": "chat",
        "tool_choice": True,
        "allowed_tools": True,
        "custom_tools": True,
        "stream_usage": True,
    }


async def test_what_is_accepted_without_effect_is_ignored(world):
    world.server.fallback = ignore_controls

    findings = await probe(world)

    assert summaries(findings) == {
        "native calls": "honoured",
        "one forced tool": "ignored",
        "tool_choice required": "ignored",
        "tool_choice none": "ignored",
        "allowed_tools": "ignored",
        "parallel_tool_calls off": "ignored",
        "strict": "accepted",
        "custom tools": "ignored",
        "usage in streams": "ignored",
    }
    assert settings_of(findings) == {
        "api": "chat",
        "tool_choice": True,
        "allowed_tools": False,
        "custom_tools": False,
        "stream_usage": True,
    }


async def test_what_is_refused_is_switched_off(world):
    world.server.play(asking(WEATHER))
    world.server.fallback = refusal(400, "unknown\nfield")

    first, *others = await probe(world)

    assert first.is_good
    assert {finding.summary for finding in others} == {"refused: unknown field"}
    assert settings_of(others) == dict.fromkeys(
        ["tool_choice", "allowed_tools", "strict", "custom_tools", "stream_usage"],
        False,
    )


async def test_there_are_nine_requests_and_only_one_is_strict(world):
    world.server.fallback = obey

    await probe(world, strict=True)

    assert len(world.server.bodies) == 9
    assert sum('"strict":true' in body for body in world.server.bodies) == 1


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [(answer("Sunny."), "ignored"), (refusal(400, "mock does not support tools"), "refused")],
)
async def test_without_native_calls_markers_are_suggested_and_no_more_is_tried(
    world,
    reply,
    verdict,
):
    world.server.play(reply)

    (finding,) = await probe(world)

    assert finding.verdict == verdict
    assert finding.settings == {"api": "text"}


async def test_a_profile_that_uses_markers_is_probed_for_native_calls(world):
    world.server.fallback = obey

    findings = await probe(world, api="text")

    assert "tools" in json.loads(world.server.bodies[0])
    assert settings_of(findings)["api"] == "chat"


@pytest.mark.parametrize(
    ("naming", "works"),
    [({"namespace": "probe", "name": "weather"}, True), ({"name": "probe__weather"}, False)],
)
async def test_responses_is_probed_for_namespaces(world, naming, works):
    call = {"type": "function_call", "call_id": "c0", "arguments": "{}", **naming}
    world.server.fallback = items(call)

    *_, last = await probe(world, api="responses")

    assert last.settings == {"namespaces": works}


@pytest.mark.parametrize(
    "replies",
    [
        pytest.param([refusal(404, "the cause")], id="a refusal that is not of tools"),
        pytest.param([asking(WEATHER), refusal(402, "the cause")], id="an account's problem"),
        pytest.param([[{"error": {"message": "the cause"}}]], id="a broken reply"),
    ],
)
async def test_a_failure_that_says_nothing_of_a_feature_stops_the_probe(world, replies):
    world.server.play(*replies)

    with pytest.raises(ToolchatError, match="the cause"):
        await probe(world)


def refuse_to_be_forced(request):
    if request.get("tool_choice", {}).get("type") in ("any", "tool"):
        return refusal(400, "tool_choice is not supported for this model")
    return blocks(tool_use(*WEATHER))


async def test_messages_is_tried_only_for_the_features_that_it_has(world):
    world.server.fallback = refuse_to_be_forced

    findings = await probe(world, api="messages")

    assert settings_of(findings) == {"api": "messages", "forced_choice": False}


async def test_a_server_that_is_down_is_asked_only_once(world):
    world.server.fallback = refusal(503, "down")

    with pytest.raises(ToolchatError, match="down"):
        await probe(world)

    assert len(world.server.bodies) == 1
