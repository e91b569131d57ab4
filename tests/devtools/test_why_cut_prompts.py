import pytest

from tests.devtools.test_why_replies import USER, WEATHER, ask, examine, get_line, name, record, say
from tests.dialects.broken_replies import OSLO, chat, opening
from tests.support.replies import reply
from tests.support.server import usage
from toolchat.core import events as ev
from toolchat.devtools.why.replies import examine_reply
from toolchat.engine.prompt_check import CUT_BY_OLLAMA

CUT = [("server", "cut-prompt")]
TOOLS = [WEATHER | {"name": f"weather_{number}"} for number in range(60)]
ANSWER = {"role": "assistant", "content": "Yes."}
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A+B/" * 20_000}}


def words(count):
    return {"role": "user", "content": "word " * count}


def follow(history, added, before, after, api="chat", **fields):
    """Examine the second of two requests, given the server's count of each."""
    first = ask(api, history)
    second = ask(api, [*history, ANSWER, added], **fields)
    earlier = record(api, first, reply(api), usage=ev.Usage(before, 5))
    later = record(api, second, reply(api), number=2, usage=ev.Usage(after, 5))
    return name(examine_reply(later, second, (earlier, first)))


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_a_count_below_the_words_of_the_prompt_shows_a_cut(api):
    assert name(examine(api, ask(api, [words(6000)]), reply(api), usage=ev.Usage(4096, 5))) == CUT


def test_a_cut_is_pointed_at_by_its_count_and_explains_an_empty_reply():
    received = say(tokens=(4096, 1))
    (fault,) = examine("chat", ask(history=[words(6000)]), received)
    assert fault.rule == "cut-prompt"
    assert "4096" in get_line(received, fault)


def test_a_reply_that_was_set_aside_is_one_finding():
    problem = f"{CUT_BY_OLLAMA} of about 5,000 tokens."
    assert (
        name(examine("chat", ask(), say("Hi."), ending="failed", problem=problem, text="")) == CUT
    )


@pytest.mark.parametrize("cached", [0, 89])
def test_a_count_that_fits_the_messages_alone_shows_dropped_tools(cached):
    body = ask(history=[words(70)], tools=TOOLS)
    (fault,) = examine("chat", body, say("I cannot know.", tokens=(90, 5, cached)))
    assert (fault.rule, fault.pointer) == ("dropped-tools", "/tools")


@pytest.mark.parametrize(
    ("body", "received"),
    [
        (ask(tools=TOOLS), chat(opening(0, OSLO), usage(30, 5))),
        (ask(tools=TOOLS), say("Hi.", tokens=(10, 5))),
        (ask(tools=TOOLS, tool_choice="none"), say("Hi.", tokens=(30, 5))),
        (ask(tools=[each | {"defer_loading": True} for each in TOOLS]), say("Hi.", tokens=(30, 5))),
        (ask(history=[words(6000)]), say("Hi.", tokens=(100, 5))),
        (ask(history=[words(6000)]), say("Hi.", tokens=(3000, 5, 3000))),
        (ask(history=[words(6000)], truncation="auto"), say("Hi.", tokens=(4096, 5))),
        (ask(history=[USER | {"content": [PICTURE]}]), say("Hi.", tokens=(300, 5))),
    ],
    ids=[
        "model-called",
        "made-up-count",
        "calls-forbidden",
        "deferred",
        "below-any-context",
        "cache-apart",
        "asked-to-trim",
        "picture",
    ],
)
def test_a_low_count_with_another_cause_is_no_finding(body, received):
    assert examine("chat", body, received) == []


@pytest.mark.parametrize("after", [4096, 3900])
def test_a_count_that_stops_growing_shows_a_cut(after):
    assert follow([words(3000)], words(200), 4096, after) == CUT


def test_a_long_addition_that_fills_the_context_shows_a_cut():
    assert follow([words(200)], words(4000), 300, 4096) == CUT


def test_a_count_that_grows_with_the_history_is_no_finding():
    assert follow([words(3000)], words(200), 4096, 4310) == []


def test_a_count_of_only_what_was_not_cached_is_no_finding():
    assert follow([words(3000)], words(300), 3100, 320) == []


def test_one_made_up_count_for_every_request_is_no_finding():
    assert follow([USER], words(100), 1000, 1000) == []


def test_a_count_that_falls_as_old_reasoning_is_dropped_is_no_finding():
    thought = ANSWER | {"reasoning_content": "hm " * 1000}
    assert follow([words(2000), thought, USER], words(200), 3100, 2300) == []


def test_another_models_count_is_not_compared():
    assert follow([words(3000)], words(200), 4096, 3900, model="other") == []


def test_a_history_that_the_server_holds_is_not_compared():
    assert (
        follow([words(3000)], words(200), 4096, 3900, "responses", previous_response_id="r") == []
    )


@pytest.mark.parametrize(("model", "count"), [("m", 0), ("other", 1)])
def test_dropped_tools_are_judged_when_a_model_is_first_offered_them(model, count):
    first = ask(tools=TOOLS)
    second = ask(history=[USER, ANSWER, USER], tools=TOOLS, model=model)
    earlier = record("chat", first, chat(opening(0, OSLO), usage(290, 5)))
    later = record("chat", second, say("Hi.", tokens=(140, 5)), number=2)
    assert len(examine_reply(later, second, (earlier, first))) == count


def test_tools_that_do_not_fit_the_context_show_a_cut():
    assert name(examine("chat", ask(tools=TOOLS * 3), say("Hi.", tokens=(512, 5)))) == CUT


@pytest.mark.parametrize(("problem", "expected"), [("", []), (CUT_BY_OLLAMA, CUT)])
def test_with_the_counts_unchecked_only_a_stated_cut_is_found(problem, expected):
    body = ask(history=[words(6000)])
    step = record("chat", body, say("Hi.", tokens=(4096, 5)), problem=problem)
    assert name(examine_reply(step, body, checks_prompt=False)) == expected
