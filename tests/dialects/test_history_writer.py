"""A request writes only its new entries, and is the same as if it had written them all."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.dialects.helpers import COUNT, ECHO, HERE, IMAGE, build_body, make_call, make_round
from toolchat.core.history import UserMessage
from toolchat.dialects import DIALECTS
from toolchat.dialects.messages import strict as messages_strict
from toolchat.dialects.schemas import strict
from toolchat.dialects.writing import history_writer, past_calls

SEARCH = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}
ENTRIES = [
    UserMessage("Hi"),
    UserMessage("Look", [IMAGE]),
    make_round(text="Hello"),
    make_round(make_call()),
    make_round(make_call(number=2), origin=HERE, media=[IMAGE]),
    make_round(make_call(number=3, name="functions.lab__count", id="odd id")),
    make_round(origin=HERE, paused=True, opaque={"blocks": [SEARCH]}),
    make_round(origin=HERE, text="Found", opaque={"blocks": [FOUND]}),
]
SETTINGS = [
    {"tools": [ECHO]},
    {"tools": [ECHO], "system": "Be brief."},
    {"tools": [ECHO, COUNT], "features": {"namespaces": True}},
    {"tools": [ECHO], "features": {"images": False, "short_ids": True}},
]
STEPS = st.tuples(
    st.sampled_from(list(DIALECTS)),
    st.sampled_from(SETTINGS),
    st.sampled_from([slice(None), slice(None), slice(1, None), slice(-1)]),
    st.lists(st.sampled_from(ENTRIES), max_size=3),
)


def build_afresh(api, history, settings):
    history_writer._idle_writers.clear()
    return build_body(api, *history, **settings)


def count_calls(monkeypatch, owner, name):
    calls = []
    function = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(args) or function(*args))
    return calls


@given(st.lists(STEPS, max_size=8))
def test_trims_forks_and_other_settings_give_the_body_that_a_fresh_start_would(steps):
    history = []
    requests = []
    for api, settings, kept, added in steps:
        history = history[kept] + added
        requests.append((api, history, settings))

    bodies = [build_body(api, *history, **settings) for api, history, settings in requests]

    assert bodies == [build_afresh(*request) for request in requests]


@pytest.mark.parametrize("api", DIALECTS)
def test_a_history_that_grows_by_each_kind_of_entry_is_written_as_it_would_be_whole(api):
    histories = [(ENTRIES * 2)[:count] for count in range(2 * len(ENTRIES) + 1)]

    bodies = [build_body(api, *history) for history in histories]

    assert bodies == [build_afresh(api, history, {}) for history in histories]


@pytest.mark.parametrize("api", DIALECTS)
def test_an_edited_message_is_written_again(api):
    build_body(api, UserMessage("old words"), make_round(text="Yes"))

    assert "old words" not in str(build_body(api, UserMessage("new"), make_round(text="Yes")))


@pytest.mark.parametrize("api", DIALECTS)
def test_other_settings_write_the_same_entries_again(api):
    build_body(api, UserMessage("Look", [IMAGE]))

    body = build_body(api, UserMessage("Look", [IMAGE]), features={"images": False})

    assert IMAGE.base64 not in str(body)


@pytest.mark.parametrize("api", DIALECTS)
def test_each_call_is_parsed_once_in_a_session(api, monkeypatch):
    history_writer._idle_writers.clear()
    parsed = count_calls(monkeypatch, past_calls, "is_whole_object")
    history = [UserMessage("Go")]
    for number in range(20):
        history.append(make_round(make_call(number=number)))
        build_body(api, *history, tools=[ECHO])
        build_body(api, tools=[ECHO])  # The engine measures the tools by themselves.

    assert len(parsed) == 20


@pytest.mark.parametrize(
    ("api", "module"), [("chat", strict), ("responses", strict), ("messages", messages_strict)]
)
def test_a_schema_is_made_strict_once(api, module, monkeypatch):
    conversions = count_calls(monkeypatch, module, "_Converter")
    tool = replace(ECHO, parameters=dict(ECHO.parameters))
    for _ in range(3):
        build_body(api, tools=[tool], features={"strict": True})

    assert len(conversions) == 1
