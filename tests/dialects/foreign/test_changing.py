"""Going on from the request of another program, and editing it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.dialects.foreign.samples import (
    CHAT,
    MESSAGES,
    NATIVE_APIS,
    RESPONSES,
    assistant,
    history_field,
    literal_call,
    make_body,
    text,
    user,
    write_calls,
    write_results,
)
from tests.dialects.helpers import ELSEWHERE, HERE, JSON_OBJECTS, make_round
from toolchat.config.schema import Profile
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.history import UserMessage
from toolchat.dialects import DIALECTS
from toolchat.dialects.foreign.parsed import Message, RequestError, Result
from toolchat.dialects.writing.request import Request

each_api = pytest.mark.parametrize("api", NATIVE_APIS)
# Kimi's ids look like this, and toolchat would not choose one such itself.
ODD_ID = "functions.shop__find:0"


def request_of(api, *entries):
    return Request(profile=Profile(api=api), origin=HERE, system="Not this.", entries=entries)


def extend(api, body, *entries):
    return DIALECTS[api].extend_body(body, request_of(api, *entries))


def test_a_patch_call_from_another_server_goes_back_in_its_own_form():
    call = literal_call(arguments='{"path": "a"}', opaque={"client_item": "apply_patch_call"})

    item, output = extend("responses", {"input": []}, make_round(call, origin=ELSEWHERE))["input"]

    assert item["type"] == "apply_patch_call"
    assert item["operation"] == {"path": "a"}
    assert output["type"] == "apply_patch_call_output"


def test_a_call_that_wants_a_screenshot_goes_back_as_a_plain_call():
    call = literal_call(opaque={"client_item": "computer_call"})
    entry = make_round(call, origin=HERE, opaque={"items": [{"type": "computer_call"}]})

    written = extend("responses", {"input": []}, entry)["input"]

    assert [item["type"] for item in written] == ["function_call", "function_call_output"]


@each_api
@settings(max_examples=25)
@given(fields=JSON_OBJECTS, history=st.lists(JSON_OBJECTS, max_size=3), words=st.text())
def test_extending_keeps_the_history_as_a_prefix_and_all_else_as_it_is(api, fields, history, words):
    name = history_field(api)
    body = {name: history} | fields

    extended = extend(api, body, UserMessage(words))

    assert extended[name][:-1] == history
    assert list((extended | {name: history}).items()) == list(body.items())


@each_api
def test_a_reply_goes_back_with_its_own_id_and_name(api):
    entry = make_round(literal_call(ODD_ID), result="1", origin=HERE)

    extended = extend(api, make_body(api), entry)

    assert extended == make_body(api, *write_calls(api, ODD_ID), *write_results(api, {ODD_ID: "1"}))


def test_a_custom_call_goes_back_as_one_whatever_the_profile_says():
    entry = make_round(literal_call(style="custom"), origin=HERE)

    assert extend("chat", make_body("chat"), entry)["messages"][0]["tool_calls"][0]["custom"]


@pytest.mark.parametrize(("origin", "is_sent"), [(HERE, True), (ELSEWHERE, False)])
def test_thinking_goes_back_only_to_its_origin(origin, is_sent):
    blocks = [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, text("Yes.")]
    entry = make_round(text="Yes.", origin=origin, opaque={"blocks": blocks})

    [message] = extend("messages", make_body("messages"), entry)["messages"]

    assert (message["content"] == blocks) is is_sent


@pytest.mark.parametrize(("fields", "is_sent"), [({}, True), ({"store": False}, False)])
def test_reasoning_goes_back_by_its_id_if_the_server_has_stored_it(fields, is_sent):
    items = [{"type": "reasoning", "id": "rs_1", "summary": []}, *write_calls("responses", "a")]
    entry = make_round(literal_call(), origin=HERE, opaque={"items": items})

    extended = extend("responses", make_body("responses", **fields), entry)

    assert (items[0] in extended["input"]) is is_sent


def test_input_that_is_a_string_becomes_the_first_message():
    assert extend("responses", {"input": "a"}, UserMessage("b")) == {
        "input": [user("a"), user("b")]
    }


def test_input_stays_a_string_while_nothing_is_added():
    assert extend("responses", {"input": "a"}) == {"input": "a"}


def test_a_conversation_on_the_server_is_sent_only_what_it_lacks():
    entry = make_round(literal_call(), text="Wait.", result="1", origin=HERE)

    extended = extend("responses", {"input": "a", "conversation": "c"}, entry, UserMessage("b"))

    assert extended["input"] == [*write_results("responses", {"a": "1"}), user("b")]


def test_a_body_with_functions_goes_on_in_that_form():
    body = {"messages": [], "functions": [{"name": "find"}]}

    extended = extend("chat", body, make_round(literal_call(name="find"), result="1", origin=HERE))

    assert extended["messages"] == [
        assistant(None, function_call={"name": "find", "arguments": "{}"}),
        {"role": "function", "name": "find", "content": "1"},
    ]


@each_api
def test_only_the_calls_that_are_open_get_results(api):
    history = [*write_calls(api, "a", ODD_ID), *write_results(api, {"a": "1"})]
    entry = make_round(literal_call("a", number=1), literal_call(ODD_ID, number=2), result="2")

    answered = DIALECTS[api].answer_open_calls(make_body(api, *history), request_of(api, entry))

    assert answered == make_body(api, *history, *write_results(api, {ODD_ID: "2"}))


@each_api
def test_a_call_that_the_history_has_moved_on_from_gets_no_result(api):
    body = make_body(api, *write_calls(api, "a"), user("Never mind."))
    request = request_of(api, make_round(literal_call()), UserMessage("Never mind."))

    assert DIALECTS[api].answer_open_calls(body, request) == body


def test_an_open_shell_call_gets_a_result_of_its_own_type():
    body = {"input": [{"type": "shell_call", "call_id": "a", "action": {}}]}
    request = request_of("responses", make_round(literal_call(), result="1"))

    output = RESPONSES.answer_open_calls(body, request)["input"][-1]

    assert output["type"] == "shell_call_output"
    assert output["output"][0]["stdout"] == "1"


ONE_CALL = {"disable_parallel_tool_use": True}
ALLOWED = {"type": "allowed_tools"}


@pytest.mark.parametrize(
    ("api", "forced", "released"),
    [
        ("chat", "required", "auto"),
        ("chat", "none", "none"),
        ("chat", {"type": "function", "function": {"name": "f"}}, "auto"),
        (
            "chat",
            ALLOWED | {"allowed_tools": {"mode": "required", "tools": []}},
            ALLOWED | {"allowed_tools": {"mode": "auto", "tools": []}},
        ),
        ("responses", {"type": "web_search"}, "auto"),
        ("responses", ALLOWED | {"mode": "required"}, ALLOWED | {"mode": "auto"}),
        ("messages", {"type": "tool", "name": "f"} | ONE_CALL, {"type": "auto"} | ONE_CALL),
        ("messages", {"type": "none"}, {"type": "none"}),
    ],
)
def test_a_forced_choice_is_released_and_other_limits_stay(api, forced, released):
    assert DIALECTS[api].release_choice({"tool_choice": forced}) == {"tool_choice": released}


@each_api
def test_releasing_adds_no_choice(api):
    assert DIALECTS[api].release_choice(make_body(api)) == make_body(api)


def test_a_forced_function_is_released():
    assert CHAT.release_choice({"function_call": {"name": "f"}}) == {"function_call": "auto"}


@each_api
def test_a_prompt_that_is_set_and_removed_leaves_no_trace(api):
    dialect = DIALECTS[api]
    body = make_body(api, user("hi"))

    prompted = dialect.set_system_prompt(body, "Be brief.")

    assert dialect.read_request(prompted).system == "Be brief."
    assert dialect.set_system_prompt(prompted, "") == body


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_prompt_keeps_the_role_that_the_program_gave_it(api):
    body = make_body(api, {"role": "developer", "content": "Old."}, user("hi"))

    changed = DIALECTS[api].set_system_prompt(body, "New.")

    assert changed == make_body(api, {"role": "developer", "content": "New."}, user("hi"))


def test_a_prompt_keeps_its_mark_for_the_cache():
    body = {"messages": [], "system": [text("A."), text("B.", cache_control={})]}

    assert MESSAGES.set_system_prompt(body, "C.")["system"] == [text("C.", cache_control={})]


@each_api
def test_a_description_is_changed_in_a_copy(api):
    dialect = DIALECTS[api]
    body = make_body(api)

    changed = dialect.set_description(body, "shop__find", "Finds.")

    assert dialect.read_request(changed).tools[0].description == "Finds."
    assert dialect.read_request(body).tools[0].description == ""


def test_the_description_of_a_legacy_function_is_changed():
    changed = CHAT.set_description({"messages": [], "functions": [{"name": "f"}]}, "f", "Finds.")

    assert changed["functions"] == [{"name": "f", "description": "Finds."}]


def test_a_tool_that_the_body_lacks_cannot_be_described():
    with pytest.raises(RequestError, match="no tool named other"):
        CHAT.set_description(make_body("chat"), "other", "Finds.")


def test_a_whole_reply_has_no_options_for_a_stream():
    assert CHAT.set_whole_reply({"stream": True, "stream_options": {}}) == {"stream": False}


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("chat", {"reasoning_effort": "high"}),
        ("responses", {"reasoning": {"effort": "high"}}),
        ("messages", {"output_config": {"effort": "high"}}),
    ],
)
def test_an_effort_is_set_and_removed(api, fields):
    assert DIALECTS[api].set_effort({}, "high") == fields
    assert DIALECTS[api].set_effort(fields, "") == {}


@pytest.mark.parametrize(
    ("api", "choice"),
    [
        ("chat", {"type": "function", "function": {"name": "shop__find"}}),
        ("responses", {"type": "function", "name": "shop__find"}),
        ("messages", {"type": "tool", "name": "shop__find"}),
    ],
)
def test_a_tool_is_forced_by_its_own_name(api, choice):
    controls = ToolControls(choice=ToolChoice.forcing("shop__find"))

    assert DIALECTS[api].set_controls(make_body(api), controls) == make_body(
        api, tool_choice=choice
    )


def test_one_call_at_a_time_leaves_the_bodys_own_choice():
    body = make_body("messages", tool_choice={"type": "any"})

    changed = MESSAGES.set_controls(body, ToolControls(parallel=False))

    assert changed["tool_choice"] == {"type": "any"} | ONE_CALL


@each_api
def test_one_of_several_results_is_changed(api):
    body = make_body(api, *write_calls(api, "a", "b"), *write_results(api, {"a": "1", "b": "2"}))

    changed = DIALECTS[api].set_result(body, 2, "3")

    assert DIALECTS[api].read_request(changed).parts[1:] == [Result("a", "1"), Result("b", "3")]


@each_api
def test_a_history_can_be_cut_before_any_part(api):
    dialect = DIALECTS[api]
    question = user("<system-reminder>a</system-reminder>hi")
    results = write_results(api, {"a": "1", "b": "2"})
    body = make_body(api, question, *write_calls(api, "a", "b"), *results, assistant("So."))
    parts = dialect.read_request(body).parts

    cuts = [dialect.read_request(dialect.cut_history(body, count)).parts for count in range(7)]

    assert parts[1] == Message("user", "hi")
    assert cuts == [parts[:count] for count in range(7)]
