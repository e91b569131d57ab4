"""Writing a history as the messages of a Messages request."""

import pytest

from tests.dialects.helpers import (
    COUNT,
    DOCUMENT,
    ECHO,
    ELSEWHERE,
    HERE,
    IMAGE,
    build_body,
    make_call,
    make_round,
)
from tests.dialects.messages.helpers import CALL, FOUND, SEARCH, THOUGHT, round_of
from tests.support.server import (
    block_events,
    blocks,
    message_events,
    text_block,
    thinking_block,
    tool_use,
)
from toolchat.core import events as ev
from toolchat.core.history import UserMessage


def write(*entries, tools=(ECHO,), **features):
    return build_body("messages", *entries, tools=tools, features=features)["messages"]


def replies(messages):
    return [message["content"] for message in messages if message["role"] == "assistant"]


def test_blocks_go_back_as_they_came_and_in_their_place():
    redacted = {"type": "redacted_thinking", "data": "abc"}
    content = [thinking_block("", "S0"), text_block("So."), redacted, SEARCH, FOUND, THOUGHT, CALL]

    assert replies(write(round_of(blocks(*content)))) == [content]


def test_thinking_with_no_signature_goes_back_to_the_server_that_sent_it():
    content = [{"type": "thinking", "thinking": "hm"}, CALL]

    assert replies(write(round_of(blocks(*content)))) == [content]


def test_another_origin_gets_only_the_text_and_the_calls():
    entry = round_of(blocks(THOUGHT, text_block("So."), SEARCH, FOUND, CALL), ELSEWHERE)

    assert replies(write(entry)) == [[text_block("So."), CALL]]


def test_a_profile_can_keep_thinking_back():
    assert replies(write(round_of(blocks(THOUGHT, CALL)), resend_reasoning=False)) == [[CALL]]


def test_blank_text_and_thinking_at_the_end_are_left_out():
    entry = round_of(blocks(text_block("So."), THOUGHT, text_block("\n"), stop="max_tokens"))

    assert replies(write(entry)) == [[text_block("So.")]]


def test_a_cut_call_goes_back_with_an_empty_input():
    events = block_events(0, THOUGHT) + block_events(1, CALL)[:2]

    entry = round_of(message_events(events, "max_tokens"))

    assert replies(write(entry)) == [[THOUGHT, tool_use("lab.echo", {})]]


def test_a_search_that_found_a_tool_which_has_gone_is_left_out_with_its_thinking():
    entry = round_of(blocks(THOUGHT, SEARCH, FOUND, CALL))

    assert replies(write(entry, tools=[COUNT])) == [[CALL]]


def test_a_paused_reply_goes_back_with_its_open_search():
    messages = write(UserMessage("go"), round_of(blocks(THOUGHT, SEARCH, stop="pause_turn")))

    assert messages[-1] == {"role": "assistant", "content": [THOUGHT, SEARCH]}


def test_a_search_may_have_its_result_in_the_next_reply():
    paused = round_of(blocks(SEARCH, stop="pause_turn"))

    assert replies(write(paused, round_of(blocks(FOUND, CALL)))) == [[SEARCH], [FOUND, CALL]]


def test_a_search_that_was_never_answered_is_left_out():
    paused = round_of(blocks(SEARCH, stop="pause_turn"))

    assert write(paused, UserMessage("Never mind.")) == [{"role": "user", "content": "Never mind."}]


def test_results_follow_their_calls_in_one_message():
    entry = make_round(make_call(), make_call(number=2, id="c1"))
    entry.results[2] = ev.CallEnded(2, "denied", "[error] no")

    assert write(entry)[1] == {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": "c0", "content": "hi"},
            {"type": "tool_result", "tool_use_id": "c1", "content": "[error] no", "is_error": True},
        ],
    }


def test_the_picture_of_an_error_follows_the_last_result():
    entry = make_round(make_call(), make_call(number=2, id="c1"))
    entry.results[1] = ev.CallEnded(1, "failed", "[error] no", media=[IMAGE])

    failed, _, caption, picture = write(entry)[1]["content"]

    assert failed["content"] == "[error] no"
    assert caption == {"type": "text", "text": "Returned by lab.echo:"}
    assert picture["source"]["data"] == IMAGE.base64


@pytest.mark.parametrize("origin", [HERE, ELSEWHERE])
@pytest.mark.parametrize("call_id", ["call_0", "functions.echo:0"])
def test_ids_are_legal_and_unique_whoever_made_them(origin, call_id):
    entries = [make_round(make_call(number=n, id=call_id), origin=origin) for n in (1, 2)]

    first, second = (content[0]["id"] for content in replies(write(*entries)))

    assert first != second
    assert first.replace("_", "").isalnum()


def test_a_free_text_call_from_another_api_has_an_object_as_its_input():
    entry = make_round(make_call(style="custom", arguments="ABC"))

    assert replies(write(entry, custom_tools=True))[0][0]["input"] == {"input": "ABC"}


def test_a_picture_and_a_pdf_are_inside_their_result():
    entry = make_round(make_call(), media=[IMAGE, DOCUMENT])

    text, image, document = write(entry, files=True)[1]["content"][0]["content"]

    assert text == text_block("hi")
    assert image["source"] == {"type": "base64", "media_type": "image/png", "data": "ZG90"}
    assert (document["type"], document["title"]) == ("document", "a.pdf")


def test_a_document_that_is_no_pdf_is_only_named():
    entry = make_round(make_call(), media=[ev.Media("application/zip", "UEs=")])

    [result] = write(entry, files=True)[1]["content"]

    assert result["content"] == "hi\n[This model cannot be sent application/zip.]"


def test_a_picture_with_no_words_has_no_text_block():
    [message] = write(UserMessage(" ", [IMAGE]))

    assert [block["type"] for block in message["content"]] == ["image"]


def test_an_empty_result_has_some_text():
    assert write(make_round(make_call(), result=""))[1]["content"][0]["content"] == "[empty]"
