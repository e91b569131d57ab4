"""Responses streams whose events lack keys, change them, repeat, or come out of order."""

import json
import random
from itertools import count, product

import pytest

from tests.dialects.helpers import decode
from tests.support.server import message_item, slices, sse
from toolchat.core.history import History
from toolchat.dialects import DIALECTS
from toolchat.dialects.responses.decoder import ARGUMENTS_CORRECTED, TEXT_CORRECTED
from toolchat.dialects.responses.output import MAX_ITEMS

REASONING = {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Hmm."}]}


def call_item(number):
    arguments = json.dumps({"n": number})
    ids = {"id": f"f{number}", "call_id": f"c{number}"}
    return {"type": "function_call", **ids, "name": "t", "arguments": arguments}


OUTPUT = [
    REASONING,
    message_item("One."),
    call_item(1),
    call_item(2),
    message_item("Two.") | {"id": "m2"},
]


def event(kind, **fields):
    return {"type": f"response.{kind}", **fields}


def completed(*output):
    return event("completed", response={"output": list(output)})


def list_events(index, item):
    if item["type"] == "function_call":
        subject, text, blank = "function_call_arguments", item["arguments"], {"arguments": ""}
    elif item["type"] == "message":
        subject, text, blank = "output_text", item["content"][0]["text"], {"content": []}
    else:
        subject, text, blank = "reasoning_summary_text", item["summary"][0]["text"], {"summary": []}
    keys = {"output_index": index, "item_id": item["id"]}
    return [
        event("output_item.added", output_index=index, item=item | blank),
        *(event(f"{subject}.delta", delta=piece, **keys) for piece in slices(text, 3)),
        event("output_item.done", output_index=index, item=dict(item)),
    ]


ORDERS = {
    "in order": lambda added, deltas, done: [added, *deltas, done],
    "a delta first": lambda added, deltas, done: [deltas[0], added, *deltas[1:], done],
    "all deltas first": lambda added, deltas, done: [*deltas, added, done],
    "never added": lambda added, deltas, done: [*deltas, done],
    "no deltas": lambda added, deltas, done: [added, done],
    "only done": lambda added, deltas, done: [done],
}
IDS = ("kept", "missing", "changing")
INDEXES = ("kept", "missing", "all zero")


def spoil_keys(events, ids, indexes):
    fresh = count()
    for each in events:
        holder, key = (each["item"], "id") if "item" in each else (each, "item_id")
        if ids == "missing":
            del holder[key]
        elif ids == "changing":
            holder[key] = f"new{next(fresh)}"
        if indexes == "missing":
            del each["output_index"]
        elif indexes == "all zero":
            each["output_index"] = 0


def assert_is_the_output(reply):
    calls = sorted((call.id, call.name, call.arguments) for call in reply.calls)
    assert calls == [("c1", "t", '{"n": 1}'), ("c2", "t", '{"n": 2}')]
    assert (reply.reasoning, reply.text, reply.problem) == ("Hmm.", "One.\n\nTwo.", "")
    assert [item["type"] for item in reply.opaque["items"]] == [item["type"] for item in OUTPUT]


@pytest.mark.parametrize("order", ORDERS)
def test_any_order_with_any_keys_gives_the_same_reply(order):
    for ids, indexes, closing in product(IDS, INDEXES, (OUTPUT, [])):
        events = []
        for index, item in enumerate(OUTPUT):
            added, *deltas, done = list_events(index, item)
            events += ORDERS[order](added, deltas, done)
        spoil_keys(events, ids, indexes)

        assert_is_the_output(decode([*events, completed(*closing)], "responses"))


def test_interleaved_calls_stay_apart_in_any_order():
    chance = random.Random(1)
    for _ in range(500):
        queues = []
        for index in range(3):
            added, *deltas, done = list_events(index, call_item(index))
            queues.append(chance.choice(list(ORDERS.values()))(added, deltas, done))
        events = []
        while any(queues):
            events.append(chance.choice([queue for queue in queues if queue]).pop(0))
        ids, indexes = chance.choice([*product(IDS, ["kept"]), *product(["kept"], INDEXES)])
        spoil_keys(events, ids, indexes)

        calls = decode([*events, completed()], "responses").calls

        found = [(call.id, call.arguments) for call in calls]
        expected = [(f"c{number}", json.dumps({"n": number})) for number in range(3)]
        assert (found if indexes == "kept" else sorted(found)) == expected, events


def list_overtaking_events():
    """All the deltas of the second call come while only the first, which has none, is open."""
    first_added, *_, first_done = list_events(0, call_item(0) | {"arguments": "{}"})
    added, *deltas, done = list_events(1, call_item(1))
    return [first_added, *deltas, added, first_done, done]


@pytest.mark.parametrize(("ids", "indexes"), [("kept", "missing"), ("missing", "kept")])
def test_a_call_never_keeps_the_deltas_of_another(ids, indexes):
    events = list_overtaking_events()
    spoil_keys(events, ids, indexes)

    calls = decode([*events, completed()], "responses").calls

    assert [(call.id, call.arguments) for call in calls] == [("c0", ""), ("c1", '{"n": 1}')]


def test_calls_whose_deltas_were_mixed_up_are_cut_unless_they_are_restated():
    unfinished = list_overtaking_events()[:-2]

    calls = decode([*unfinished, completed()], "responses").calls

    assert [call.cut for call in calls] == [True, True]


def test_words_that_come_after_their_finished_item_are_not_repeated():
    added, *deltas, done = list_events(0, message_item("Hello."))

    assert decode([added, done, *deltas, completed()], "responses").text == "Hello."


def number_deltas(subject, *numbered):
    return [
        event(f"{subject}.delta", output_index=0, sequence_number=number, delta=text)
        for number, text in numbered
    ]


@pytest.mark.parametrize(
    "pieces", [["Pay 1", "9", "9"], ["Pay ", "9", "1"], ["Pay ", "9"], ["Pay 19", "Pay 19"]]
)
@pytest.mark.parametrize("has_done_event", [True, False])
def test_the_final_text_wins_over_spoilt_deltas(pieces, has_done_event):
    message = message_item("Pay 19")
    added, *_, done = list_events(0, message)
    deltas = number_deltas("output_text", *((None, piece) for piece in pieces))
    events = [added, *deltas, *([done] if has_done_event else []), completed(message)]

    reply = decode(events, "responses")

    assert (reply.text, reply.ending, reply.problem) == ("Pay 19", "complete", TEXT_CORRECTED)


@pytest.mark.parametrize("final", ["", "Hi", " Hi\n", "<think>Hmm.</think>Hi"])
def test_a_final_text_that_adds_nothing_is_no_correction(final):
    deltas = number_deltas("output_text", (1, "<think>Hmm.</think>"), (2, "Hi"))

    reply = decode([*deltas, completed(message_item(final))], "responses")

    assert (reply.text, reply.problem) == ("Hi", "")


def test_deltas_that_nothing_restates_are_joined_by_their_numbers():
    chance = random.Random(1)
    whole = '{"n": 1009}'
    added, *_ = list_events(0, call_item(0))
    for _ in range(100):
        numbered = [*enumerate(whole), *chance.sample(list(enumerate(whole)), 2)]
        chance.shuffle(numbered)

        arguments = number_deltas("function_call_arguments", *numbered)
        calling = decode([added, *arguments, completed()], "responses")
        saying = decode([*number_deltas("output_text", *numbered), completed()], "responses")

        assert (calling.calls[0].arguments, calling.problem) == (whole, ARGUMENTS_CORRECTED)
        assert (saying.text, saying.problem) == (whole, TEXT_CORRECTED)


@pytest.mark.parametrize(
    "numbered",
    [
        [(0, "1"), (0, "0"), (0, "0")],
        [(0, "0"), (0, "0"), (0, "0")],
        [(2, "1"), (None, "0"), (1, "0")],
    ],
)
def test_numbers_that_tell_no_deltas_apart_are_ignored(numbered):
    reply = decode([*number_deltas("output_text", *numbered), completed()], "responses")

    assert (reply.text, reply.problem) == ("".join(text for _, text in numbered), "")


def test_an_item_that_is_sent_twice_counts_once():
    events = []
    for index, item in enumerate(OUTPUT):
        added, *deltas, done = list_events(index, item)
        events += [added, added, *deltas, done, done, added]

    assert_is_the_output(decode([*events, completed(*OUTPUT)], "responses"))


def test_a_call_whose_call_id_changes_is_one_call():
    added, *rest = list_events(0, call_item(1))
    added["item"]["call_id"] = "first"

    reply = decode([added, *rest, completed(call_item(1) | {"call_id": "third"})], "responses")

    assert [call.id for call in reply.calls] == ["c1"]


def test_the_closing_list_adds_the_call_that_was_not_streamed():
    events = [*list_events(1, call_item(2)), completed(call_item(1), call_item(2))]

    assert [call.id for call in decode(events, "responses").calls] == ["c1", "c2"]


def test_no_number_is_used_again_after_calls_have_changed_places():
    events = [*list_events(1, call_item(2)), *list_events(0, call_item(1)), completed()]
    history = History()

    history.apply(decode(events, "responses"))

    assert history.next_call_number == 3


def test_late_whole_arguments_begin_no_card():
    late = event("function_call_arguments.done", arguments='{"n":1}')
    decoder = DIALECTS["responses"].new_decoder(first_call=1)

    shown = decoder.feed(sse([*list_events(0, call_item(1)), late]))

    assert {each.call for each in shown} == {1}


def test_a_delta_that_repeats_a_finished_call_is_no_second_call():
    late = event("function_call_arguments.delta", delta='{"n":1}')

    reply = decode([*list_events(0, call_item(1)), late, completed()], "responses")

    assert [call.id for call in reply.calls] == ["c1"]


def test_reasoning_goes_back_ahead_of_a_call_whose_delta_overtook_it():
    added, first, *rest = list_events(1, call_item(1))
    events = [first, *list_events(0, REASONING), added, *rest, completed()]

    assert decode(events, "responses").opaque == {"items": [REASONING, call_item(1)]}


def test_an_event_with_no_item_is_passed_over():
    assert decode([event("output_item.added", item=None), completed()], "responses").problem == ""


def test_too_many_items_are_refused():
    reply = decode([completed(*[message_item("a")] * (MAX_ITEMS + 5))], "responses")

    assert "past the limit" in reply.problem
