"""Reading the requests of other programs."""

import json
from contextlib import suppress
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.dialects.foreign.samples import (
    CHAT,
    MESSAGES,
    NATIVE_APIS,
    RESPONSES,
    TOOLS,
    assistant,
    history_field,
    literal_call,
    make_body,
    read_parts,
    text,
    user,
    write_calls,
    write_results,
)
from tests.dialects.helpers import DOCUMENT, HERE, IMAGE, JSON_OBJECTS, build_body, make_round
from toolchat.config.schema import Profile
from toolchat.core.controls import ToolControls
from toolchat.core.history import UserMessage
from toolchat.dialects import DIALECTS
from toolchat.dialects.foreign.parsed import Message, Reply, RequestError, Result
from toolchat.dialects.writing.request import Request
from toolchat.engine.quoting import end_open_calls, quote_parts
from toolchat.sessions.log import SessionLog
from toolchat.util.masking import Masker
from toolchat.util.text import to_json

each_api = pytest.mark.parametrize("api", NATIVE_APIS)
MARK = {"cache_control": {"type": "ephemeral"}}


@each_api
def test_calls_and_results_are_the_same_parts_in_every_api(api):
    history = [user("hi"), *write_calls(api, "a", "b"), *write_results(api, {"a": "1", "b": "2"})]

    assert read_parts(api, *history) == [
        Message("user", "hi"),
        Reply(calls=[literal_call("a"), literal_call("b", index=1)]),
        Result("a", "1"),
        Result("b", "2"),
    ]


@each_api
def test_a_mark_for_the_cache_changes_no_part(api):
    odd = {"type": "new_kind", "value": 1}
    plain = read_parts(api, user("hi"), assistant("yes"), user([odd]))

    marked = [user([text("hi", **MARK)]), assistant([text("yes", **MARK)]), user([odd | MARK])]

    assert read_parts(api, *marked) == plain


@each_api
def test_a_block_of_an_unknown_kind_is_shown(api):
    [message] = read_parts(api, user([text("see"), {"type": "hologram", "depth": 3}]))

    assert message.text == 'see\n\n[hologram: {"depth": 3}]'


@each_api
def test_a_picture_that_is_only_pointed_to_is_named(api):
    [message] = read_parts(api, user([{"type": "input_image", "image_url": "https://x.test/a"}]))

    assert "https://x.test/a" in message.text
    assert message.media == []


@each_api
def test_pictures_and_documents_come_back_from_our_own_request(api):
    sent = UserMessage("look", [IMAGE, DOCUMENT])

    body = build_body(api, sent, features={"files": True})

    assert DIALECTS[api].read_request(body).parts == [Message("user", "look", sent.media)]


@pytest.mark.parametrize(
    "context",
    [
        "<system-reminder>a</system-reminder>\n<system-reminder>b</system-reminder>",
        "<environment_context>\n<cwd>/shop</cwd>\n</environment_context>",
        "# AGENTS.md instructions for /shop\n\n<INSTRUCTIONS>\nBe kind.\n</INSTRUCTIONS>",
    ],
)
def test_the_context_of_a_coding_agent_is_not_taken_for_the_users_words(context):
    parts = read_parts("messages", user([text(context), text("Fix it.")]))

    assert parts == [Message("system", context), Message("user", "Fix it.")]


def test_a_tag_that_is_never_closed_is_the_users_own():
    assert read_parts("chat", user("<system-reminder> is what?"))[0].role == "user"


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_only_the_instructions_at_the_start_are_the_system_prompt(api):
    first = {"role": "system", "content": "One."}
    second = {"role": "developer", "content": [text("Two.")]}

    parsed = DIALECTS[api].read_request(make_body(api, first, second, user("hi"), first))

    assert parsed.system == "One.\n\nTwo."
    assert parsed.parts == [Message("user", "hi"), Message("system", "One.")]


@each_api
def test_the_providers_tools_and_faulty_ones_are_left_out(api):
    tools = [{"type": "web_search"}, 7, {"type": "function"}, TOOLS[api]]

    parsed = DIALECTS[api].read_request(make_body(api, tools=tools))

    assert [spec.name for spec in parsed.tools] == ["shop__find"]


@each_api
def test_a_body_with_no_history_is_refused(api):
    with pytest.raises(RequestError, match=history_field(api)):
        DIALECTS[api].read_request({"model": "m"})


@each_api
def test_a_body_that_is_nested_too_deeply_is_refused(api):
    content = "hi"
    for _ in range(5000):
        content = [content]

    with pytest.raises(RequestError, match="128 levels"):
        read_parts(api, user(content))


def test_chat_reasoning_and_a_custom_call_are_read():
    call = {"id": "a", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}

    [reply] = read_parts("chat", assistant("So.", reasoning_content="Hm.", tool_calls=[call]))

    assert reply == Reply("So.", "Hm.", [literal_call("a", "sql", "SELECT 1", style="custom")])


def test_the_first_form_of_chat_has_functions_and_no_ids():
    call = assistant(None, function_call={"name": "find", "arguments": "{}"})
    result = {"role": "function", "name": "find", "content": "1"}

    parsed = CHAT.read_request({"messages": [call, result], "functions": [{"name": "find"}]})

    assert parsed.parts == [Reply(calls=[literal_call("", "find")]), Result("", "1")]
    assert [spec.name for spec in parsed.tools] == ["find"]


def test_messages_thinking_citations_and_hosted_calls_are_one_reply():
    blocks = [
        {"type": "thinking", "thinking": "Hm.", "signature": "s"},
        {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"q": "tea"}},
        text("Tea is "),
        text("hot.", citations=[]),
    ]

    assert read_parts("messages", assistant(blocks)) == [
        Reply("Tea is hot.", "Hm.", hosted=[("web_search", '{"q": "tea"}')])
    ]


def test_messages_results_keep_their_errors_and_pictures():
    picture = {"type": "base64", "media_type": IMAGE.media_type, "data": IMAGE.base64}
    content = [text("no"), {"type": "image", "source": picture}]
    result = {"type": "tool_result", "tool_use_id": "a", "content": content, "is_error": True}

    assert read_parts("messages", user([result, text("Again.")])) == [
        Result("a", "no", [IMAGE], is_error=True),
        Message("user", "Again."),
    ]


def test_anthropics_own_tools_that_the_client_runs_are_tools():
    body = {"messages": [], "tools": [{"type": "bash_20250124", "name": "bash"}]}

    assert [spec.name for spec in MESSAGES.read_request(body).tools] == ["bash"]


def test_responses_input_may_be_a_string():
    assert RESPONSES.read_request({"input": "hi"}).parts == [Message("user", "hi")]


def test_responses_says_what_the_server_holds():
    body = {"previous_response_id": "r1", "conversation": {"id": "c1"}, "background": True}

    parsed = RESPONSES.read_request(body)

    assert (parsed.previous_reply, parsed.held_conversation) == ("r1", "c1")
    assert parsed.is_background


def test_instructions_after_a_history_that_the_server_holds_are_a_part():
    body = {"previous_response_id": "r1", "input": [{"role": "developer", "content": "Stop."}]}

    assert RESPONSES.read_request(body).parts == [Message("system", "Stop.")]


def test_tools_may_come_in_an_item_and_in_namespaces():
    namespace = {"type": "namespace", "name": "crm", "tools": [TOOLS["responses"]]}
    item = {"type": "additional_tools", "role": "developer", "tools": [namespace]}

    parsed = RESPONSES.read_request({"input": [item, {"role": "developer", "content": "Hi."}]})

    assert [spec.name for spec in parsed.tools] == ["crm.shop__find"]
    assert (parsed.system, parsed.parts) == ("Hi.", [])


def test_a_shell_call_that_the_client_runs_has_its_result():
    call = {"type": "shell_call", "call_id": "a", "action": {"commands": ["ls"]}}
    run = {"stdout": "", "stderr": "no", "outcome": {"type": "exit", "exit_code": 2}}
    output = {"type": "shell_call_output", "call_id": "a", "output": [run]}

    assert read_parts("responses", call, output) == [
        Reply(calls=[literal_call("a", "shell", '{"commands": ["ls"]}')]),
        Result("a", "no\n\n[exit 2]"),
    ]


def test_a_shell_call_in_the_providers_container_is_hosted():
    call = {"type": "shell_call", "call_id": "a", "environment": {"type": "container_reference"}}

    [reply] = read_parts("responses", call, {"type": "shell_call_output", "call_id": "a"})

    assert [name for name, _ in reply.hosted] == ["shell_call", "shell_call_output"]


def test_a_screenshot_is_the_result_of_a_computer_call():
    screenshot = {"type": "computer_screenshot", "image_url": "data:image/png;base64,ZG90"}
    output = {"type": "computer_call_output", "call_id": "a", "output": screenshot}

    assert read_parts("responses", output) == [Result("a", "", [IMAGE])]


@pytest.mark.parametrize("kind", [{}, {"type": "item_reference"}])
def test_a_reference_to_an_item_is_shown(kind):
    [reply] = read_parts("responses", {"id": "msg_1"} | kind)

    assert reply.hosted == [("item_reference", "msg_1")]


def test_an_item_of_an_unknown_type_is_shown_and_is_not_the_models():
    parts = read_parts("responses", {"type": "nudge", "strength": 2})

    assert parts == [Message("system", '[nudge: {"strength": 2}]')]


def test_details_are_never_cut_inside_a_word_that_may_be_a_key():
    [message] = read_parts("responses", {"type": "nudge", "note": "a " * 135 + "sk-" + "k" * 40})

    assert "sk-" not in message.text


WORDS = st.text(min_size=1).filter(str.strip)
TURNS = st.lists(st.tuples(WORDS, st.lists(JSON_OBJECTS, max_size=3), WORDS, WORDS), max_size=3)


@each_api
@settings(max_examples=40)
@given(turns=TURNS)
def test_our_own_request_is_read_back_as_its_history(api, turns):
    entries = []
    expected = []
    for turn, (question, arguments, result, answer) in enumerate(turns):
        calls = [
            literal_call(f"c{turn}_{at}", arguments=to_json(each), index=at)
            for at, each in enumerate(arguments)
        ]
        entries.append(UserMessage(question))
        expected.append(Message("user", question))
        if calls:
            entries.append(make_round(*calls, result=result))
            expected += [Reply(calls=calls), *(Result(call.id, result) for call in calls)]
        entries.append(make_round(text=answer))
        expected.append(Reply(answer))

    parsed = DIALECTS[api].read_request(build_body(api, *entries, system="Be brief."))

    assert (parsed.system, parsed.parts) == ("Be brief.", expected)


NAMES = (
    "type role content text id call_id tool_call_id tool_use_id tool_calls function custom name "
    "function_call arguments input output source data image_url file tools summary thinking "
    "reasoning_details action execution outcome namespace"
)
KINDS = (
    "user assistant tool system function message text thinking tool_use tool_result namespace "
    "function_call function_call_output custom_tool_call reasoning shell_call shell_call_output "
    "computer_call tool_search_call tool_search_output client additional_tools server_tool_use"
)


def make_odd_value(random, depth):
    """Make JSON from the APIs' own words, so that it gets far into a reader."""
    roll = random.random()
    if depth == 0 or roll < 0.3:
        return random.choice([*KINDS.split(), *[None, True, 0, 1.5, "", "\ud800", [], {}] * 3])
    if roll < 0.55:
        return [make_odd_value(random, depth - 1) for _ in range(random.randrange(4))]
    fields = {name: make_odd_value(random, depth - 1) for name in random.sample(NAMES.split(), 3)}
    if random.random() < 0.5:
        fields["content"] = make_odd_value(random, depth - 1)
    if random.random() < 0.4:
        return fields | {"role": random.choice(["user", "assistant", "tool", "system"])}
    return fields | {"type": random.choice(KINDS.split())}


@each_api
def test_no_odd_history_breaks_reading_quoting_or_going_on(api):
    random = Random(17)
    for _ in range(400):
        history = [make_odd_value(random, 3) for _ in range(random.randrange(6))]
        fields = {name: make_odd_value(random, 2) for name in ("tools", "system", "tool_choice")}
        check_every_use(api, make_body(api, *history, **fields))


def check_every_use(api, body):
    dialect = DIALECTS[api]
    before = json.dumps(body)
    session = SessionLog.scratch(Masker({}))

    parts = dialect.read_request(body).parts
    quote_parts(session, parts, Masker({}))
    end_open_calls(session)
    request = Request(profile=Profile(api=api), origin=HERE, entries=session.history.entries)
    answered = dialect.answer_open_calls(body, request)
    dialect.release_choice(dialect.set_controls(body, ToolControls(parallel=False)))
    for index in range(len(parts)):
        assert len(dialect.read_request(dialect.cut_history(body, index)).parts) <= index
        with suppress(RequestError):
            changed = dialect.set_result(body, index, "1")
            assert dialect.read_request(changed).parts[index].text == "1"

    assert dialect.read_request(answered).open_calls == []
    assert dialect.read_system_prompt(dialect.set_system_prompt(body, "New.")) == "New."
    assert json.dumps(body) == before
