"""Where a search matched."""

import random

import pytest

from tests.sessions.scripts import make_call, store_events, store_turn
from toolchat.core import events as ev
from toolchat.sessions.info import Match
from toolchat.sessions.search import Passage, describe_match, fold
from toolchat.sessions.trace import Trace


async def find_match(library, info, search):
    return (await library.find_matches([info.id], search)).get(info.id)


@pytest.mark.parametrize(
    ("event", "place"),
    [
        (ev.TurnStarted("a Walrus here"), "message"),
        (ev.NoteAdded("a Walrus here"), "note"),
        (ev.ReplyEnded(text="a Walrus here"), "reply"),
        (ev.CallEnded(1, "done", shown="cut", whole="first\na Walrus here\nlast"), "result"),
    ],
)
async def test_a_match_has_its_place_and_the_words_around_it(library, event, place):
    info = await store_events(library, ev.CallTyped(make_call(1)), event)

    assert await find_match(library, info, "WALRUS") == Match("Walrus", place, "a ", " here")


async def test_each_session_has_its_own_first_match(library):
    first = await store_turn(library, "one walrus", "a later walrus")
    second = await store_turn(library, "go", "two walruses")

    matches = await library.find_matches([first.id, second.id], "walrus")

    assert matches[first.id].place == "message"
    assert matches[second.id].place == "call"


@pytest.mark.parametrize(
    ("search", "text"),
    [("red walrus", "red walrus"), ("walrus red", "walrus"), ("re", "re")],
    ids=["phrase", "longest word", "too short for the index"],
)
async def test_the_whole_phrase_is_preferred_to_a_word(library, search, text):
    info = await store_turn(library, "red things", "a red walrus")

    assert (await find_match(library, info, search)).text == text


async def test_a_title_is_no_place(library):
    info = await store_turn(library)
    await library.rename(info.id, "Renamed")

    assert await find_match(library, info, "renamed") is None


def test_a_match_is_spelled_as_in_the_session():
    match = describe_match(Passage("message", "Große Straße, ja"), "strasse")

    assert match == Match("Straße", "message", "Große ", ", ja")


def test_what_matched_always_holds_the_term():
    choose = random.Random(1)
    for _ in range(2000):
        line = "".join(choose.choices("aeßﬁİΣя東é\u0301\u0323", k=8))
        folded = fold(line)
        start = choose.randrange(len(folded))
        term = folded[start : start + choose.randint(1, 3)]

        assert term in fold(describe_match(Passage("message", line), term).text), (line, term)


@pytest.mark.parametrize(
    ("text", "index"),
    [("Question", 0), ("plan", 1), ("second", 3), ("outcome", 2)],
)
def test_a_text_leads_to_its_step(text, index):
    events = [
        ev.TurnStarted("question"),
        ev.RequestSent(url="", api="chat", model="", first_call=1, body=[]),
        ev.ReplyEnded(text="plan", calls=[make_call(1, text="first"), make_call(2, text="second")]),
        ev.CallEnded(1, "done", "outcome"),
    ]
    trace = Trace([ev.Record(0, event) for event in events])

    assert trace.find_text(text) == [index]


ARGUMENTS = {"edits": [{"new": 'first\nsay "hi" in C:\\tmp\nlast'}], "count": 2}


@pytest.mark.parametrize(
    "event",
    [ev.CallTyped(make_call(2, **ARGUMENTS)), ev.CallDecided(1, True, "the user", ARGUMENTS)],
    ids=["as written", "as edited"],
)
async def test_an_argument_is_found_and_quoted_without_its_escapes(library, event):
    info = await store_events(library, ev.CallTyped(make_call(1)), event)

    assert await library.list_sessions(search='"hi" c:\\tmp') == [info]
    assert await find_match(library, info, '"hi"') == Match('"hi"', "call", "say ", " in C:\\tmp")


async def test_arguments_are_quoted_in_order_with_their_names(library):
    call = make_call(1, paths=["a", "b"], options={"deep": True})
    info = await store_events(library, ev.CallTyped(call))

    match = await find_match(library, info, "lab.echo")

    assert match.after == " paths: a b options: deep: true"


async def test_a_number_is_found_by_the_digits_that_were_written(library):
    call = ev.Call(number=1, id="c1", name="shop.pay", arguments='{"amount": 19.90}')
    info = await store_events(library, ev.CallTyped(call))

    assert await library.list_sessions(search="19.90") == [info]
