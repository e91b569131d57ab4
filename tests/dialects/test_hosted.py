"""A trial's body makes the provider run nothing, on each API."""

from copy import deepcopy

import pytest

from toolchat.dialects import DIALECTS

USER = {"role": "user", "content": "Hello."}
CHAT_TOOL = {"type": "function", "function": {"name": "find"}}
FUNCTION = {"type": "function", "name": "find"}
OWN_TOOL = {"name": "find", "input_schema": {"type": "object"}}
MCP = {"type": "mcp", "server_label": "crm", "authorization": "secret"}
SEARCH = {"type": "web_search_20250305", "name": "web_search"}


def strip(api, body):
    before = deepcopy(body)
    stripped = DIALECTS[api].bodies.strip_hosted_tools(body)
    assert body == before
    return stripped


@pytest.mark.parametrize(
    ("api", "own", "hosted"),
    [
        ("chat", CHAT_TOOL, {"type": "openrouter:web_search"}),
        ("chat", CHAT_TOOL, {"google_search": {}}),
        ("chat", CHAT_TOOL, {"type": "builtin_function", "function": {"name": "$web_search"}}),
        ("responses", FUNCTION, MCP),
        ("responses", FUNCTION, {"type": "invented_next_year"}),
        ("responses", {"type": "shell"}, {"type": "shell", "environment": {"type": "container"}}),
        ("responses", {"type": "tool_search"}, {"type": "video_read", "execution": "server"}),
        ("messages", OWN_TOOL, SEARCH),
        ("messages", {"type": "bash_20250124"}, {"type": "bash_code_execution_20250825"}),
        ("messages", {"type": "tool_search_tool_bm25_20251119"}, {"type": "mcp_toolset"}),
    ],
)
def test_only_tools_that_are_known_to_run_nothing_stay(api, own, hosted):
    body, names = strip(api, {"tools": [hosted, own]})
    assert body == {"tools": [own]}
    assert len(names) == 1


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("web_search_options", {}),
        ("plugins", [{"id": "web"}]),
        ("mcp_servers", [{"url": "https://crm.example"}]),
        ("prompt", {"id": "pmpt_1"}),
        ("conversation", "conv_1"),
        ("background", True),
    ],
)
def test_a_field_that_runs_or_stores_something_goes(field, value):
    assert strip("responses", {"input": "Hi", field: value}) == ({"input": "Hi"}, [field])


def test_a_model_name_that_asks_for_a_search_loses_that():
    assert strip("chat", {"model": "a/b:online"}) == ({"model": "a/b"}, [":online"])


@pytest.mark.parametrize(
    ("api", "tools", "choice"),
    [
        ("responses", [FUNCTION, {"type": "web_search"}], {"type": "web_search"}),
        ("responses", [FUNCTION, MCP], {"type": "mcp", "server_label": "crm", "name": "find"}),
        ("responses", [FUNCTION, MCP], {"type": "allowed_tools", "tools": [{"type": "mcp"}]}),
        ("messages", [OWN_TOOL, SEARCH], {"type": "tool", "name": "web_search"}),
    ],
)
def test_a_choice_of_a_hosted_tool_goes_with_it(api, tools, choice):
    assert strip(api, {"tools": tools, "tool_choice": choice})[0] == {"tools": tools[:1]}


def test_with_the_last_tool_go_the_fields_that_need_one():
    body = {"input": "Hi", "tools": [MCP], "tool_choice": "required", "parallel_tool_calls": True}
    assert strip("responses", body) == ({"input": "Hi"}, ["mcp (crm)"])


def test_hosted_tools_and_approvals_in_the_input_go():
    namespace = {"type": "namespace", "name": "n", "tools": [MCP]}
    items = [
        {"type": "additional_tools", "tools": [MCP, FUNCTION]},
        {"type": "additional_tools", "tools": [namespace]},
        {"type": "configuration_update", "tools": {"add": [{"definition": MCP}]}},
        {"type": "configuration_update", "tools": {"add": [{"definition": namespace}]}},
        {"type": "configuration_update", "tools": {"replace": [MCP, FUNCTION]}},
        {"type": "tool_search_output", "tools": [MCP]},
        {"type": "mcp_approval_response", "approve": True},
    ]
    assert strip("responses", {"input": items})[0]["input"] == [
        {"type": "additional_tools", "tools": [FUNCTION]},
        {"type": "configuration_update", "tools": {"replace": [FUNCTION]}},
        {"type": "tool_search_output", "tools": []},
    ]


def test_a_hosted_tool_that_a_message_adds_goes():
    addition = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": SEARCH}}
    messages = [USER, {"role": "system", "content": [addition]}]
    assert strip("messages", {"messages": messages})[0] == {"messages": [USER]}


def test_a_tool_is_no_longer_offered_to_hosted_code():
    code = {"type": "code_execution_20250825", "name": "code_execution"}
    tools = [code, OWN_TOOL | {"allowed_callers": [code["type"]]}]
    assert strip("messages", {"tools": tools})[0] == {"tools": [OWN_TOOL]}


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
@pytest.mark.parametrize(
    "body",
    [
        {"tools": [], "tool_choice": "required", "background": False},
        {"tools": [FUNCTION], "tool_choice": {"type": "function", "name": "absent"}},
        {"tools": [{}, {"input_schema": {}}]},
        {"tools": [7, None], "input": [3, {"content": 4}], "messages": "x"},
    ],
)
def test_a_faulty_body_with_nothing_hosted_is_sent_as_it_is(api, body):
    assert strip(api, body) == (body, [])
