"""A turn goes on without the tool, field or signature that a server refuses."""

import asyncio
import json
import re

import pytest

from tests.engine.support import NO_TOOLS, notices, say
from tests.support.server import (
    Http,
    answer,
    asking,
    blocks,
    delta,
    fragment,
    items,
    message_item,
    refusal,
)
from tests.support.waiting import until
from toolchat.core import events as ev
from toolchat.engine.corrections import MAX_CORRECTIONS
from toolchat.engine.refusals import MAX_LAX_TOOLS
from toolchat.engine.tool_trials import MAX_TRIALS

NAMELESS = "JSON schema conversion failed: Unrecognized schema"


def refuse_when(world, is_refused, message, reply=None):
    def respond(request):
        if is_refused(world.server.bodies[-1]):
            return refusal(400, message)
        return reply or answer("ok")

    world.server.fallback = respond


def refuse_count(world, message):
    refuse_when(world, lambda body: "lab__count" in body, message)


async def test_a_tool_that_the_server_names_is_left_out_from_then_on(world):
    refuse_count(world, "Invalid schema for function 'lab__count': no content type")
    conversation = await world.conversation()

    outcomes = [(await conversation.send("go")).outcome for _ in range(2)]

    assert outcomes == ["done", "done"]
    assert len(world.server.bodies) == 3
    assert set(world.server.offered(0)) - set(world.server.offered()) == {"lab__count"}
    assert [text for text in notices(world) if "Going on without lab.count" in text]


async def test_a_tool_that_is_refused_only_when_strict_stays(world):
    refuse_when(world, lambda body: '"strict":true' in body, "Invalid schema for function 'x'")

    await (await world.conversation(strict=True)).send("go")

    assert world.server.offered() == world.server.offered(0)
    assert "strict = false" in notices(world)[0]


async def test_a_refused_tool_is_sent_again_once_it_has_changed(world):
    path = world.plugin("own.py", "@tool\ndef job(odd: int): ...\n")
    refuse_when(world, lambda body: '"odd"' in body, "Invalid schema for function 'own__job'")
    conversation = await world.conversation()
    await conversation.send("go")
    assert "own__job" not in world.server.offered()
    watching = asyncio.create_task(world.workspace.tools.watch())

    path.write_text(path.read_text().replace("odd", "even"))
    await until(lambda: "even" in str(world.workspace.tools.specs))
    watching.cancel()
    await conversation.send("again")

    assert "own__job" in world.server.offered()


async def test_a_refused_tool_that_the_turn_must_call_fails_it(world):
    refuse_count(world, "Invalid schema for function 'lab__count'")

    ended = await (await world.conversation(tool_choice="lab.count")).send("go")

    assert ended.outcome == "failed"
    assert "lab.count, which this turn must call" in ended.message


async def test_a_tool_that_the_server_does_not_name_is_found_by_trials(world):
    refuse_count(world, NAMELESS)

    ended = await (await world.conversation()).send("my private question")

    assert ended.outcome == "done"
    assert set(world.server.offered(0)) - set(world.server.offered()) == {"lab__count"}
    assert not any("private" in body for body in world.server.bodies[1:-1])
    assert f"tried {len(world.server.bodies) - 2} short requests" in notices(world)[0]


async def test_a_call_in_the_reply_to_a_trial_never_runs(world):
    def respond(request):
        if "lab__count" in world.server.bodies[-1]:
            return refusal(400, NAMELESS)
        is_trial = request["messages"][-1]["content"] != "go"
        return asking(("lab.picture", {})) if is_trial else answer("ok")

    world.server.fallback = respond

    await (await world.conversation()).send("go")

    assert world.events_of(ev.CallEnded) == []


@pytest.mark.parametrize("cause", ['"tools"', "the history"])
async def test_no_tool_is_blamed_for_a_refusal_of_something_else(world, cause):
    refuse_when(world, lambda body: cause in body, NAMELESS)

    ended = await (await world.conversation()).send("the history")

    assert NAMELESS in ended.message
    assert len(world.server.bodies) <= 3
    assert notices(world) == []


async def test_trials_stop_when_the_credit_runs_out(world):
    world.server.play(refusal(400, NAMELESS), refusal(402, "no credit"))

    ended = await (await world.conversation()).send("go")

    assert NAMELESS in ended.message
    assert len(world.server.bodies) == 2


async def test_no_tool_is_blamed_for_a_server_that_breaks_down_during_the_trials(world):
    world.server.play(refusal(400, NAMELESS), refusal(400, NAMELESS), answer("ok"))
    world.server.fallback = refusal(400, "Model is unloaded.")

    ended = await (await world.conversation()).send("go")

    assert NAMELESS in ended.message
    assert not any("Going on" in text for text in notices(world))


async def test_a_key_in_a_description_is_masked_in_the_trials(world):
    key = world.variables["TOOLCHAT_API_KEY"]
    world.plugin("own.py", f'@tool\ndef job():\n    "Uses {key}."\n')
    refuse_count(world, NAMELESS)

    await (await world.conversation()).send("go")

    assert "own__job" in world.server.bodies[1]
    assert key not in "".join(world.server.bodies)


async def test_trials_force_no_call(world):
    refuse_count(world, NAMELESS)

    await (await world.conversation(tool_choice="required")).send("go")

    assert not any('"tool_choice"' in body for body in world.server.bodies[1:-1])


async def test_one_search_makes_only_so_many_trials(world):
    tools = "".join(f"@tool\ndef job{number}(): ...\n" for number in range(18))
    world.plugin("own.py", tools)
    refuse_when(world, lambda body: "own__job" in body, NAMELESS)

    await (await world.conversation(**NO_TOOLS)).send("go")

    assert f"tried {MAX_TRIALS} short requests" in notices(world)[0]


@pytest.mark.parametrize(
    "field", ["reasoning", "reasoning_content", "reasoning_text", "reasoning_opaque"]
)
async def test_reasoning_that_is_refused_is_not_sent_back_again(world, field):
    world.server.play([delta(**{field: "hm"}), *asking(("lab.count", {}))])
    refuse_when(world, lambda body: f'"{field}"' in body, f"property '{field}' is unsupported")

    ended = await (await world.conversation()).send("go")

    assert ended.outcome == "done"
    assert "resend_reasoning = false" in notices(world)[0]


def signed(signature):
    extra = {"google": {"thought_signature": signature}}
    return [fragment(0, "{}", "lab__count", id=signature, extra_content=extra), delta("tool_calls")]


def sent_signatures(world):
    calls = [call for each in world.server.last["messages"] for call in each.get("tool_calls", ())]
    return [call["extra_content"]["google"]["thought_signature"] for call in calls]


async def test_only_the_signatures_before_a_refusal_are_left_out(world):
    world.server.play(signed("old"), refusal(400, "Corrupted thought signature."))
    world.server.play(signed("new"), answer("ok"))

    ended = await (await world.conversation(profile="gemini")).send("go")

    assert ended.outcome == "done"
    assert sent_signatures(world) == ["skip_thought_signature_validator", "new"]
    assert "refused the signature" in notices(world)[0]


async def test_refused_encrypted_reasoning_is_left_out_and_still_asked_for(world):
    world.configure('[profiles.team]\nreasoning = true\napi = "responses"')
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "stale"}
    world.server.play(items(reasoning, message_item("first")))
    message = "The encrypted content for item rs_1 could not be verified."
    refuse_when(world, lambda body: "stale" in body, message, items(message_item("ok")))
    conversation = await world.conversation(profile="team", **NO_TOOLS)
    await conversation.send("go")

    ended = await conversation.send("more")

    assert ended.outcome == "done"
    assert "first" in json.dumps(world.server.last["input"])
    assert world.server.last["include"] == ["reasoning.encrypted_content"]


async def test_a_signature_that_is_refused_again_fails_the_turn(world):
    world.server.play(signed("old"))
    world.server.fallback = refusal(400, "Corrupted thought signature.")

    ended = await (await world.conversation()).send("go")

    assert "Corrupted thought signature" in ended.message
    assert len(world.server.bodies) == 3


async def test_a_field_that_the_user_set_is_reported_and_not_dropped(world):
    world.configure('[profiles.team]\nextra_body = { reasoning_effort = "vast" }')
    world.server.fallback = refusal(400, "Unknown reasoning_effort")

    ended = await (await world.conversation(profile="team", **NO_TOOLS)).send("go")

    assert "The field reasoning_effort comes from --set" in ended.message
    assert len(world.server.bodies) == 1


REJECTED = {
    "error": {
        "message": "parameters for tool lab__count did not match schema: `/by`: expected integer",
        "code": "tool_use_failed",
        "failed_generation": '{"name": "lab__count", "arguments": {"by": "two"}}',
    }
}


@pytest.mark.parametrize("rejection", [Http(400, REJECTED), [REJECTED]], ids=["400", "in stream"])
async def test_the_model_gets_to_correct_a_call_that_the_server_rejected(world, rejection):
    world.server.play(rejection, asking(("lab.count", {})))
    conversation = await world.conversation()

    await say(world, conversation)

    told = json.loads(world.server.bodies[1])["messages"][-1]["content"]
    assert "expected integer" in told
    assert '{"by": "two"}' in told
    assert '{"by": "two"}' in notices(world)[0]
    assert len(world.events_of(ev.CallRunning)) == 1
    assert "expected integer" not in world.server.bodies[2]


async def test_a_model_that_cannot_correct_its_call_keeps_its_tools_and_fails(world):
    world.server.fallback = Http(400, REJECTED)

    ended = await (await world.conversation()).send("go")

    assert "did not correct its call" in ended.message
    assert len(world.server.bodies) == MAX_CORRECTIONS + 1
    assert world.server.offered() == world.server.offered(0)


async def test_a_rejection_that_a_gateway_passes_on_does_not_cost_the_tool(world):
    message = "tool call validation failed: parameters for tool lab__count did not match schema"
    world.server.play(refusal(400, message), answer("ok"))

    await (await world.conversation()).send("go")

    assert "lab__count" in world.server.offered()
    assert message in world.server.last["messages"][-1]["content"]


async def test_a_key_in_a_rejected_call_is_masked(world):
    key = world.variables["TOOLCHAT_API_KEY"]
    world.server.play([{"error": REJECTED["error"] | {"failed_generation": key}}], answer("ok"))

    await (await world.conversation()).send("go")

    assert "The model wrote" in notices(world)[0]
    assert key not in notices(world)[0]


async def test_a_refusal_that_is_no_json_is_no_rejected_call(world):
    world.server.play(Http(400, "Bad things"))

    ended = await (await world.conversation()).send("go")

    assert "Bad things" in ended.message


def list_lax_tools(world):
    functions = [tool["function"] for tool in world.server.last["tools"]]
    return [function["name"] for function in functions if not function.get("strict")]


async def test_only_the_tool_that_is_refused_when_strict_loses_that(world):
    world.server.play(refusal(400, "Invalid schema for function 'lab__count'"), answer("ok"))

    await (await world.conversation(strict=True)).send("go")

    assert "lab__count" in list_lax_tools(world)
    assert "lab__echo" not in list_lax_tools(world)
    assert "lab.count in strict mode" in notices(world)[0]


async def test_a_tool_that_is_refused_even_when_lax_leaves_the_others_strict(world):
    refuse_count(world, "Invalid schema for function 'lab__count'")

    await (await world.conversation(strict=True)).send("go")

    assert "lab__count" not in world.server.offered()
    assert "lab__echo" not in list_lax_tools(world)


async def test_a_server_that_refuses_one_strict_tool_after_another_is_sent_none(world):
    def respond(request):
        for tool in request["tools"]:
            if tool["function"].get("strict"):
                return refusal(400, f"Invalid schema for function '{tool['function']['name']}'")
        return answer("ok")

    world.server.fallback = respond

    await (await world.conversation(strict=True)).send("go")

    assert "strict = false" in notices(world)[-1]
    assert len(world.server.bodies) == MAX_LAX_TOOLS + 2


async def test_one_tool_loses_strict_mode_on_messages_too(world):
    world.server.play(refusal(400, "Invalid schema for tool 'lab__count'"), blocks())

    await (await world.conversation(strict=True, api="messages")).send("go")

    strict_names = [tool["name"] for tool in world.server.last["tools"] if tool.get("strict")]
    assert "lab__count" not in strict_names
    assert "lab__echo" in strict_names


async def test_a_setting_that_the_model_overrides_is_given_with_a_table_that_wins(world):
    profile = '[profiles.team.models."m*"]\nstream_usage = true\n'
    world.configure(profile)
    refuse_when(world, lambda body: "stream_options" in body, "Unknown field stream_options")
    await (await world.conversation(profile="team", **NO_TOOLS)).send("go")
    [table] = re.findall(r"\[profiles.*\]", notices(world)[0])

    world.configure(f"{profile}{table}\nstream_usage = false")

    assert not world.settings(profile="team").server.profile.stream_usage
