import json
import random
from dataclasses import replace

import pytest

from tests.dialects.broken_replies import FAULTS, LIMA, OSLO, QUIRKS, chat, messages, opening
from tests.dialects.test_reply_rules import spoil_replies, spoil_value
from tests.support.replies import FORMS, chat_call, frames, function_call, reply, response_events
from tests.support.server import block_events, delta, tool_use, usage
from toolchat.config.schema import Profile
from toolchat.core import events as ev
from toolchat.devtools.why.replies import examine_reply
from toolchat.dialects import DIALECTS
from toolchat.dialects.decoding.sse import LineBuffer
from toolchat.dialects.foreign.declarations import read_declaration
from toolchat.dialects.writing.request import Request
from toolchat.sessions.steps import RequestStep

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "weather", "description": "Gives the weather.", "parameters": SCHEMA}
USER = {"role": "user", "content": "What is the weather in Oslo?"}
LEAK = '<tool_call>\n{"name": "weather", "arguments": {"city": "Oslo"}}\n</tool_call>'
HALF = '{"city": "Os'


def ask(api="chat", history=(USER,), tools=(WEATHER,), **fields):
    declared = {
        "chat": [{"type": "function", "function": tool} for tool in tools],
        "responses": [{"type": "function", **tool} for tool in tools],
        "messages": [{"name": tool["name"], "input_schema": SCHEMA} for tool in tools],
    }
    key = "input" if api == "responses" else "messages"
    body = {"model": "m", "stream": True, "tools": declared.get(api), key: list(history)}
    return body | fields


def record(api, body, *chunks, number=1, sender="toolchat", first_call=1, **changes):
    """Make the step that a session has for a request, once these bytes have come."""
    decoder = DIALECTS[api].new_decoder(first_call)
    buffer = LineBuffer()
    lines = [*map(buffer.feed, chunks), buffer.flush()]
    for each in lines:
        decoder.feed(each)
    decoder.close()
    sent = ev.RequestSent(
        url="", api=api, model="m", first_call=first_call, body=[json.dumps(body)], sender=sender
    )
    ended = replace(decoder.reply(), **changes)
    return RequestStep(0, 0, number, sent, [(0, each) for each in lines], ended)


def examine(api, body, received, **more):
    return examine_reply(record(api, body, received, **more), body)


def name(faults):
    return [(fault.culprit, fault.rule) for fault in faults]


def get_line(received, fault):
    return received.decode().split("\n")[fault.line - 1]


def say(*pieces, finish="stop", tokens=None):
    counts = [usage(*tokens)] if tokens else []
    return chat(*(delta(content=piece) for piece in pieces), *counts, finish=finish)


@pytest.mark.parametrize(("api", "stream"), FORMS)
@pytest.mark.parametrize("sender", ["toolchat", "program"])
def test_a_sound_exchange_has_no_finding(api, stream, sender):
    received = reply(api, ("weather", {"city": "Oslo"}), stream=stream)
    assert examine(api, ask(api, stream=bool(stream)), received, sender=sender) == []


def test_each_fault_of_a_format_stays_one_finding():
    for each in (*FAULTS.values(), *QUIRKS.values()):
        body = ask(each.api, stream=each.stream)
        faults = examine(each.api, body, each.received, sender="program")
        assert name(faults) == [("server", each.rule)]


def test_a_finding_has_the_sessions_numbers_of_its_request_and_call():
    (fault,) = examine("chat", ask(), FAULTS["stray-delta"].received, number=3, first_call=7)
    assert (fault.request, fault.call) == (3, 8)


@pytest.mark.parametrize(
    "changes", [{"ending": "cancelled"}, {"problem": "HTTP 400: No."}], ids=["cancelled", "refusal"]
)
def test_a_cancelled_reply_and_a_refusal_are_left_alone(changes):
    assert examine("chat", ask(), FAULTS["chat-cut"].received, **changes) == []


def test_a_server_that_sent_nothing_is_quoted_in_the_transports_words():
    (fault,) = examine("chat", ask(), b"", problem="Timed out.")
    assert (fault.rule, fault.problem) == ("no-reply", "Timed out.")


def test_a_connection_that_broke_after_a_whole_call_is_a_finding():
    received = frames(opening(0, OSLO))
    faults = examine("chat", ask(), received, ending="failed", problem="The connection broke.")
    assert name(faults) == [("server", "broken-off")]


def test_a_session_that_was_imported_without_its_bytes_has_no_finding():
    step = record("chat", ask(), say("Cold."))
    step.chunks = []
    assert examine_reply(step, ask()) == []


def test_a_recording_that_a_key_was_taken_out_of_is_not_blamed_on_the_server():
    step = record("chat", ask(), chat(opening(0, OSLO)), sender="program")
    left = frames(
        opening(0, HALF), b": toolchat has left out lines that spelled a [masked key]\n\n"
    )
    step.chunks = [(0, left.decode())]
    assert examine_reply(step, ask()) == []


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [([OSLO, LIMA], []), ([OSLO + LIMA], [("server", "merged-calls")])],
    ids=["coped", "merged"],
)
def test_a_quirk_counts_only_if_the_program_has_not_got_its_calls(arguments, expected):
    step = record("chat", ask(), QUIRKS["all-at-index-0"].received, sender="program")
    asked = {"role": "assistant", "tool_calls": [chat_call("weather", each) for each in arguments]}
    assert name(examine_reply(step, ask(), None, ask(history=[USER, asked]))) == expected


@pytest.mark.parametrize(("api", "stream"), FORMS)
def test_a_call_that_came_as_text_is_the_servers_fault(api, stream):
    (fault,) = examine(api, ask(api), reply(api, text=LEAK, stream=stream))
    assert (fault.culprit, fault.rule) == ("server", "leaked-call")
    assert all(words in fault.fix for words in ("--jinja", "--tool-call-parser hermes", "Ollama"))


def test_a_leak_is_one_finding_at_the_line_where_it_begins():
    received = say("Let me see. ", LEAK[:30], LEAK[30:], finish="tool_calls")
    (fault,) = examine("chat", ask(), received)
    assert "<tool_call>" in get_line(received, fault)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (f"For example, a call looks like this:\n```\n{LEAK}\n```\nThe server then parses it.", {}),
        ("I could call weather with the city Oslo, if you like.", {}),
        (LEAK, {"tool_choice": "none"}),
        (LEAK, {"tools": ()}),
    ],
    ids=["example", "prose", "calls-forbidden", "no-tools"],
)
def test_what_was_not_meant_to_run_is_no_leak(text, fields):
    assert examine("chat", ask(**fields), say(text)) == []


@pytest.mark.parametrize(("arguments", "count"), [(OSLO, 0), (LIMA, 1)], ids=["echo", "another"])
def test_text_beside_a_parsed_call_is_a_leak_only_if_it_is_another_call(arguments, count):
    assert len(examine("chat", ask(), chat(delta(content=LEAK), opening(0, arguments)))) == count


def test_a_call_that_stayed_in_the_reasoning_is_not_also_an_empty_reply():
    received = chat(delta(reasoning_content=LEAK), finish="stop")
    assert name(examine("chat", ask(), received)) == [("server", "call-in-reasoning")]


def test_a_call_that_was_rehearsed_in_the_reasoning_is_no_leak():
    assert examine("chat", ask(), chat(delta(reasoning_content=LEAK), opening(0, OSLO))) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"<tool>weather({OSLO})</tool>", []),
        (LEAK, []),
        (f'{{"name": "weather", "arguments": {OSLO}}}', [("model", "leaked-call")]),
        (f"<tool>weather({HALF}", [("model", "cut-call")]),
    ],
    ids=["marker", "family-format", "unread-format", "unclosed"],
)
def test_on_the_text_api_only_what_is_not_read_is_a_finding(text, expected):
    request = Request(profile=Profile(api="text"), tools=[read_declaration(WEATHER)])
    assert name(examine("text", DIALECTS["text"].build_body(request), say(text))) == expected


def cut_in_a_call(api):
    if api == "chat":
        return chat(opening(0, HALF), finish="length")
    if api == "messages":
        return messages(*block_events(0, tool_use("weather", HALF)), stop="max_tokens")
    item = function_call("weather", HALF, status="incomplete")
    details = {"reason": "max_output_tokens"}
    return frames(*response_events(item, status="incomplete", incomplete_details=details))


@pytest.mark.parametrize(
    ("api", "field"),
    [
        ("chat", "max_tokens"),
        ("chat", "max_completion_tokens"),
        ("responses", "max_output_tokens"),
        ("messages", "max_tokens"),
    ],
)
def test_a_call_that_the_requests_limit_cut_is_the_apps_fault(api, field):
    (fault,) = examine(api, ask(api, **{field: 20}), cut_in_a_call(api))
    assert (fault.culprit, fault.pointer, fault.call) == ("app", f"/{field}", 1)


def test_a_call_that_was_cut_with_no_limit_in_the_request_is_the_servers_fault():
    assert name(examine("chat", ask(), cut_in_a_call("chat"))) == [("server", "token-limit")]


def test_a_call_that_was_cut_far_below_the_requests_limit_has_filled_the_context():
    received = chat(opening(0, HALF), usage(4000, 96), finish="length")
    assert name(examine("chat", ask(max_tokens=8000), received)) == [("server", "token-limit")]


@pytest.mark.parametrize(("tokens", "count"), [(20, 1), (9, 0)], ids=["at-the-limit", "below"])
def test_a_cut_that_is_reported_as_tool_calls_is_told_by_the_count(tokens, count):
    received = chat(opening(0, HALF), usage(50, tokens))
    assert name(examine("chat", ask(max_tokens=20), received)) == [("app", "token-limit")] * count


@pytest.mark.parametrize(
    ("event", "count"),
    [
        (delta(content="It is cold and"), 0),
        (opening(0, OSLO), 0),
        (delta(content=LEAK[:50]), 1),
        (delta(reasoning_content="The user wants"), 1),
    ],
    ids=["words", "whole-call", "unparsed-call", "reasoning"],
)
def test_the_limit_is_a_finding_only_where_a_call_is_lost(event, count):
    faults = examine("chat", ask(max_tokens=20), chat(event, finish="length"))
    assert name(faults) == [("app", "token-limit")] * count


def test_an_empty_reply_that_has_used_up_the_limit_was_cut_whatever_the_server_says():
    faults = examine("chat", ask(max_tokens=12), say(tokens=(170, 12)))
    assert name(faults) == [("app", "token-limit")]


def test_a_programs_probe_of_one_token_is_no_finding():
    assert examine("chat", ask(max_tokens=1), say(finish="length"), sender="program") == []


def test_a_content_filter_is_the_servers_and_takes_the_call_that_it_cut():
    (fault,) = examine("chat", ask(), chat(opening(0, HALF), finish="content_filter"))
    assert (fault.culprit, fault.rule, fault.call) == ("server", "content-filter", 1)


def test_a_refusal_that_stops_a_call_is_the_models():
    received = messages(*block_events(0, tool_use("weather", OSLO)), stop="refusal")
    assert name(examine("messages", ask("messages"), received)) == [("model", "model-refused")]


@pytest.mark.parametrize(("tokens", "culprit"), [(1, "model"), (40, "server")])
def test_an_empty_reply_is_the_servers_if_the_model_wrote_tokens(tokens, culprit):
    assert name(examine("chat", ask(), say(tokens=(50, tokens)))) == [(culprit, "empty-reply")]


def test_a_program_may_get_an_empty_reply_to_its_last_result():
    asked = {"role": "assistant", "tool_calls": [chat_call("weather", OSLO)]}
    history = [USER, asked, {"role": "tool", "tool_call_id": "c0", "content": "Cold."}]
    assert examine("chat", ask(history=history), say(), sender="program") == []


def test_no_exchange_makes_it_raise_and_chunking_changes_nothing():
    chance = random.Random(3)
    for api, received in spoil_replies(seed=3, count=400):
        body = ask(api, max_tokens=20, tool_choice="auto")
        body = body | {key: spoil_value(chance, body[key]) for key in chance.sample(list(body), 1)}
        sender = chance.choice(["toolchat", "program"])
        cuts = sorted(chance.choices(range(len(received) + 1), k=6))
        chunks = [received[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        at_once = record(api, body, received, sender=sender, usage=ev.Usage(300, 20))
        chunked = record(api, body, *chunks, sender=sender, usage=ev.Usage(300, 20))
        expected = examine_reply(at_once, body, (at_once, body), body)
        assert examine_reply(chunked, body, (at_once, body), body) == expected
