"""A server that drops a part of the prompt in silence is found out."""

import pytest

from tests.engine.support import NO_TOOLS, notices
from tests.support.server import Http, answer, asking, usage
from toolchat.core import events as ev

LONG = "a few small words " * 1500


def be_ollama(world, context_length, name="mock:latest"):
    """The model is loaded by the first request."""
    world.server.pages["/api/ps"] = Http(200, {"models": []})

    def load():
        loaded = [{"name": "other", "context_length": 64}]
        loaded.append({"name": name, "context_length": context_length})
        world.server.pages["/api/ps"] = Http(200, {"models": loaded})

    return load


def be_llama_cpp(world, *, supports_tools=True, n_ctx=4096):
    properties = {
        "default_generation_settings": {"n_ctx": n_ctx},
        "chat_template_caps": {"supports_tools": supports_tools},
    }
    world.server.pages["/props"] = Http(200, properties)


@pytest.mark.parametrize(
    "counts",
    [[usage(4096, 5)], [usage(300, 5)], []],
    ids=["tokens cut", "messages dropped", "no count"],
)
async def test_an_answer_to_a_prompt_that_ollama_cut_fails_the_turn(world, counts):
    world.server.play([be_ollama(world, 4096), *answer("invented"), *counts])

    ended = await (await world.conversation(**NO_TOOLS)).send(LONG)

    assert ended.outcome == "failed"
    assert "context of 4,096" in ended.message
    assert "OLLAMA_CONTEXT_LENGTH" in ended.message
    assert world.events_of(ev.ReplyEnded)[0].text == ""


@pytest.mark.parametrize("count", [4096, 300])
async def test_a_cut_is_found_even_if_our_estimate_was_low(world, count):
    world.server.play([be_ollama(world, 4096), *answer("invented"), usage(count, 5)])

    ended = await (await world.conversation(**NO_TOOLS)).send("7 " * 5000)

    assert "Ollama cut" in ended.message


async def test_a_call_made_from_a_cut_prompt_never_runs(world):
    world.server.play([be_ollama(world, 4096), *asking(("lab.count", {})), usage(4096, 5)])

    await (await world.conversation()).send(LONG)

    assert world.events_of(ev.CallRunning) == []


async def test_a_prompt_that_fits_is_no_cut_though_our_estimate_was_high(world):
    world.server.play([be_ollama(world, 6500), *answer("fine"), usage(6100, 5)])

    ended = await (await world.conversation(**NO_TOOLS)).send(LONG)

    assert ended.outcome == "done"
    assert notices(world) == []


@pytest.mark.parametrize("earlier_turns", [0, 1])
async def test_a_low_count_is_no_cut_if_no_lost_message_can_explain_it(world, earlier_turns):
    be_ollama(world, 4096)()
    world.server.fallback = [*answer("fine"), usage(900, 5)]
    conversation = await world.conversation(**NO_TOOLS)
    for _ in range(earlier_turns):
        await conversation.send("hello")

    ended = await conversation.send("=" * 40_000)

    assert ended.outcome == "done"
    assert notices(world) == []


async def test_a_lost_message_is_found_though_it_has_few_words(world):
    conversation = await world.conversation(**NO_TOOLS)
    load = be_ollama(world, 4096)
    world.server.play(answer("noted"), [load, *answer("invented"), usage(40, 5)], answer("true"))
    await conversation.send("x" * 40_000)

    await conversation.send("and now?")

    assert "Ollama cut" in notices(world)[0]


async def test_after_a_cut_the_model_is_asked_again_with_less_history(world):
    conversation = await world.conversation(**NO_TOOLS)
    load = be_ollama(world, 4096)
    world.server.play([*answer("noted"), usage(6100, 5)])
    await conversation.send(LONG)
    world.server.play([load, *answer("invented"), usage(40, 5)], [*answer("true"), usage(40, 5)])

    ended = await conversation.send("and now?")

    assert ended.outcome == "done"
    assert LONG not in world.server.bodies[-1]
    assert "invented" not in world.server.bodies[-1]
    assert "OLLAMA_CONTEXT_LENGTH" in notices(world)[0]


async def test_the_history_is_trimmed_to_the_context_that_the_server_tells(world):
    be_llama_cpp(world, n_ctx=7000)
    world.server.play(answer("noted"), answer("ok"))
    conversation = await world.conversation(**NO_TOOLS)
    await conversation.send(LONG)

    await conversation.send("and now?")

    assert LONG not in world.server.bodies[-1]
    assert len(world.server.bodies) == 2


async def test_a_smaller_window_in_the_profile_is_kept(world):
    world.configure("[profiles.team]\ncontext_window = 1000")
    be_llama_cpp(world)
    world.server.play(answer("ok"))
    conversation = await world.conversation(profile="team", **NO_TOOLS)

    await conversation.send("go")

    assert conversation.model.profile.context_window == 1000


async def test_a_template_without_tools_fails_the_turn_before_any_request(world):
    be_llama_cpp(world, supports_tools=False)

    ended = await (await world.conversation()).send("go")

    assert "--api text" in ended.message
    assert world.server.bodies == []
    assert [notice.offer for notice in world.events_of(ev.Notice)] == ["/api text"]


@pytest.mark.parametrize("options", [{"api": "text"}, {"tool_choice": "none"}, NO_TOOLS])
async def test_a_template_without_tools_serves_a_request_that_needs_none(world, options):
    be_llama_cpp(world, supports_tools=False)
    world.server.play(answer("ok"))

    assert (await (await world.conversation(**options)).send("go")).outcome == "done"


async def test_a_server_that_was_restarted_with_tools_is_asked_again(world):
    be_llama_cpp(world, supports_tools=False)
    conversation = await world.conversation()
    await conversation.send("go")
    be_llama_cpp(world)
    world.server.play(answer("ok"))

    assert (await conversation.retry()).outcome == "done"


@pytest.mark.parametrize(
    ("profile", "pages"), [("generic", ["/api/ps", "/props"]), ("mistral", [])]
)
async def test_another_server_is_asked_once_and_a_provider_never(world, profile, pages):
    world.server.play(answer("ok"), answer("ok"))
    conversation = await world.conversation(profile=profile, **NO_TOOLS)

    await conversation.send("go")
    await conversation.send("go")

    assert sorted(world.server.fetched) == pages


@pytest.mark.parametrize("page", ["<html>", [], {"models": [7, {"name": "mock"}]}])
async def test_an_odd_page_is_passed_over(world, page):
    world.server.pages |= {"/props": Http(200, page), "/api/ps": Http(200, page)}
    world.server.play(answer("ok"))

    assert (await (await world.conversation(**NO_TOOLS)).send(LONG)).outcome == "done"


async def test_a_low_count_alone_warns_once(world):
    world.server.fallback = [*answer("ok"), usage(4096, 5)]
    conversation = await world.conversation(**NO_TOOLS)

    outcomes = [(await conversation.send(LONG)).outcome for _ in range(2)]

    assert outcomes == ["done", "done"]
    (warning,) = notices(world)
    assert "counted 4,096 tokens" in warning


async def test_a_count_that_leaves_out_the_tools_warns(world):
    world.server.play([*answer("ok"), usage(40, 5)])

    await (await world.conversation(shipped=True)).send("go")

    assert "chat template has tools" in notices(world)[0]


@pytest.mark.parametrize("text", [" " * 40_000 + "go", "=" * 40_000, "достопримечательность " * 90])
async def test_text_that_takes_few_tokens_for_its_size_does_not_warn(world, text):
    world.server.play([*answer("ok"), usage(400, 5)])

    await (await world.conversation(**NO_TOOLS)).send(text)

    assert notices(world) == []


@pytest.mark.parametrize("count", [0, 990], ids=["no count", "a little low"])
async def test_a_count_that_says_little_does_not_warn(world, count):
    world.server.play([*answer("ok"), usage(count, 5)])

    await (await world.conversation(**NO_TOOLS, system="Help.")).send("characteristically " * 1000)

    assert notices(world) == []


async def test_tools_that_may_not_be_called_need_not_be_counted(world):
    world.server.play([*answer("ok"), usage(200, 5)])

    await (await world.conversation(shipped=True, tool_choice="none")).send("go")

    assert notices(world) == []


async def test_tools_that_the_server_defers_need_not_be_counted(world):
    world.plugin("own.py", f'@tool(defer=True)\ndef job():\n    "{"word " * 200}"\n')
    world.configure('[profiles.team]\napi = "messages"\ntool_search = true\npaging = true')
    message = {"content": [{"type": "text", "text": "ok"}], "usage": {"input_tokens": 30}}
    world.server.play(Http(200, message | {"type": "message", "stop_reason": "end_turn"}))
    conversation = await world.conversation(profile="team", system="Help.", **NO_TOOLS)

    await conversation.send("go")

    assert '"defer_loading"' in world.server.bodies[0]
    assert notices(world) == []


async def test_a_server_that_refuses_long_prompts_is_not_accused_of_a_cut(world):
    be_llama_cpp(world)
    world.server.play(answer("ok"))

    assert (await (await world.conversation(**NO_TOOLS)).send(LONG)).outcome == "done"


async def test_a_server_is_asked_once_in_a_turn(world):
    be_llama_cpp(world)

    await world.turn(await world.conversation(), ("lab.count", {}))

    assert world.server.fetched.count("/props") == 1


async def test_a_low_count_in_a_roomy_context_only_warns(world):
    world.server.play([be_ollama(world, 32_768), *answer("ok"), usage(300, 5)])

    ended = await (await world.conversation(**NO_TOOLS)).send(LONG)

    assert ended.outcome == "done"
    assert "counted 300 tokens" in notices(world)[0]


@pytest.mark.parametrize(
    ("size", "count"), [(5000, 4900), (6000, 3000)], ids=["count is near", "estimate fits"]
)
async def test_a_history_that_fits_is_no_cut(world, size, count):
    conversation = await world.conversation(**NO_TOOLS, system="Help.")
    load = be_ollama(world, size)
    world.server.play(answer("noted"), [load, *answer("fine"), usage(count, 5)])
    await conversation.send("x" * 21_000)

    assert (await conversation.send("and now?")).outcome == "done"
    assert notices(world) == []
