import json
import random
from contextlib import suppress
from pathlib import Path

import pytest

from tests.dialects.broken_replies import FAULTS, LIMA, OSLO, QUIRKS, chat, opening
from tests.support.replies import FORMS, frames, reply, response, whole
from tests.support.server import delta, fragment
from toolchat.dialects import DIALECTS
from toolchat.dialects.reply_rules.reading import Reading

RECORDED = Path(__file__).parents[1] / "fixtures" / "recorded"
CALLS = [("weather", {"city": "Oslo"}), ("weather", {"city": "Lima"}), ("now", {})]


def check(api, received, stream=True, is_for_sdk=False, **fields):
    body = {"stream": bool(stream), "tools": [{"name": "weather"}]} | fields
    text = received.decode(errors="replace")
    return DIALECTS[api].check_reply(body, text, is_for_sdk=is_for_sdk)


def assert_is_found(broken, is_for_sdk):
    (fault,) = check(broken.api, broken.received, broken.stream, is_for_sdk)
    assert (fault.culprit, fault.rule, fault.call) == ("server", broken.rule, broken.call)
    assert broken.at in broken.received.decode().split("\n")[fault.line - 1]


@pytest.mark.parametrize("is_for_sdk", [False, True])
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_one_finding_at_its_line(name, is_for_sdk):
    assert_is_found(FAULTS[name], is_for_sdk)


@pytest.mark.parametrize("name", QUIRKS)
def test_a_quirk_is_one_finding_where_an_sdk_reads_the_reply(name):
    assert_is_found(QUIRKS[name], is_for_sdk=True)


@pytest.mark.parametrize("name", QUIRKS)
def test_a_quirk_that_the_decoder_forgives_is_no_finding_in_our_own_session(name):
    quirk = QUIRKS[name]
    assert check(quirk.api, quirk.received, quirk.stream) == []


@pytest.mark.parametrize(("api", "stream"), FORMS)
@pytest.mark.parametrize("calls", [[], CALLS], ids=["answer", "calls"])
def test_a_sound_reply_has_no_finding(api, stream, calls):
    assert check(api, reply(api, *calls, stream=stream), stream, is_for_sdk=True) == []


def check_recorded(is_for_sdk):
    paths = sorted(RECORDED.glob("*/*-*.*"))
    assert paths
    return [
        (path.parent.name, path.name, fault.rule)
        for path in paths
        for fault in check(
            path.name.partition("-")[0], path.read_bytes(), path.suffix == ".sse", is_for_sdk
        )
    ]


def test_the_replies_of_real_servers_have_no_finding_in_our_own_session():
    assert check_recorded(is_for_sdk=False) == []


def test_of_real_servers_only_parallel_calls_in_a_responses_stream_break_an_sdk():
    """On both streams openai's `responses.stream` raises, and LangChain loses arguments."""
    assert check_recorded(is_for_sdk=True) == [
        ("llamacpp", "responses-calls.sse", "merged-calls"),
        ("ollama", "responses-calls.sse", "merged-calls"),
    ]


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
def test_other_line_endings_and_a_bom_change_no_finding(ending):
    for each in (*FAULTS.values(), *QUIRKS.values()):
        saved = b"\xef\xbb\xbf" + each.received.replace(b"\n", ending)
        expected = check(each.api, each.received, each.stream, is_for_sdk=True)
        assert check(each.api, saved, each.stream, is_for_sdk=True) == expected


def test_arguments_that_the_model_wrote_badly_are_not_the_servers_fault():
    received = chat(opening(0), fragment(0, '{"city": Oslo'), fragment(0, "}}"))
    assert check("chat", received, is_for_sdk=True) == []


def test_a_surrogate_pair_that_is_split_between_deltas_is_no_repeat():
    received = chat(opening(0, '{"city": "\ud83d'), fragment(0, '\ude00"}'))
    assert check("chat", received, is_for_sdk=True) == []


def test_a_call_that_the_server_could_not_parse_is_the_models_fault():
    error = {"error": {"message": "Failed to call a function.", "code": "tool_use_failed"}}
    (fault,) = check("chat", frames(error))
    assert fault.culprit == "model"
    assert "Failed to call a function." in fault.problem


def test_the_deltas_of_several_choices_are_not_taken_for_merged_calls():
    second = opening(0, LIMA, "c1")
    second["choices"][0]["index"] = 1
    assert check("chat", chat(opening(0, OSLO), second), is_for_sdk=True, n=2) == []


def test_a_reply_that_is_to_be_fetched_later_is_no_fault():
    queued = whole(response(status="queued"))
    assert check("responses", queued, stream=False, background=True) == []
    assert len(check("responses", queued, stream=False)) == 1


def test_a_marker_of_the_text_api_is_no_fault():
    assert check("text", chat(delta(content=f"<tool>weather({OSLO})</tool>"), finish="stop")) == []


def spoil_value(chance, value):
    if isinstance(value, dict) and value and chance.random() < 0.85:
        key = chance.choice(list(value))
        if chance.random() < 0.15:
            return {name: inner for name, inner in value.items() if name != key}
        return value | {key: spoil_value(chance, value[key])}
    if isinstance(value, list) and value and chance.random() < 0.85:
        return [spoil_value(chance, inner) for inner in value]
    return chance.choice(
        [None, True, -1, 1.5, 10**30, "", "\ud800", "{", [], [[]], [{}], {"a": {}}]
    )


def spoil(chance, received):
    lines = received.split(b"\n")
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(lines))
        head, brace, rest = lines[at].partition(b"{")
        match chance.randrange(8):
            case 0:
                lines[at] = lines[at][: chance.randrange(80)] + chance.randbytes(
                    chance.randrange(3)
                )
            case 1:
                lines[at] = chance.choice(lines)
            case 2:
                lines = lines[: at + 1]
            case _:
                with suppress(ValueError):
                    value = spoil_value(chance, json.loads(brace + rest))
                    lines[at] = head + json.dumps(value).encode()
    return b"\n".join(lines)


def spoil_replies(seed, count):
    chance = random.Random(seed)
    sound = [(api, reply(api, *CALLS[:2], stream=stream)) for api, stream in FORMS]
    broken = [(each.api, each.received) for each in (*FAULTS.values(), *QUIRKS.values())]
    for _ in range(count):
        api, received = chance.choice(chance.choice([sound, broken]))
        yield (
            api if chance.random() < 0.9 else chance.choice(list(DIALECTS)),
            spoil(chance, received),
        )


def test_no_bytes_make_the_rules_raise_or_point_past_the_end():
    for api, received in spoil_replies(seed=1, count=800):
        for fault in check(api, received, is_for_sdk=True):
            assert 0 <= fault.line <= len(received.splitlines())
            (fault.problem + fault.fix).encode()


def test_the_rules_read_a_reply_as_the_decoder_did_when_it_came():
    for api, received in spoil_replies(seed=2, count=400):
        text = received.decode(errors="replace")
        decoder = DIALECTS[api].new_decoder(1)
        decoder.feed(text)
        decoder.close()
        live = decoder.reply()
        again = Reading(DIALECTS[api].new_decoder(1), text).reply
        assert again.ending == live.ending, received
        assert [call.arguments for call in again.calls] == [call.arguments for call in live.calls]


def test_json_that_is_nested_too_deep_is_a_finding():
    (fault,) = check("chat", b"data: " + b"[" * 100_000 + b"\n\n")
    assert "nested" in fault.problem


def test_bad_json_after_the_end_fails_no_reply_even_in_the_same_chunk():
    received = chat(opening(0, OSLO)) + b"data: {oops\n\n"
    decoder = DIALECTS["chat"].new_decoder(1)
    decoder.feed(received.decode())
    decoder.close()
    assert decoder.reply().ending == "complete"
    assert check("chat", received) == []


def test_a_body_that_is_cut_is_pointed_at_by_its_last_line():
    (fault,) = check("chat", b'{\n "choices": [\n', stream=False)
    assert (fault.rule, fault.line) == ("bad-json", 2)
