"""Faults in the tools of a request, their schemas and the choice among them."""

import pytest

from tests.dialects.request_rules.helpers import (
    APIS,
    SCHEMA,
    USER,
    calls,
    check,
    result,
    rules,
    tool,
)

CHOICES = {
    "chat": {"type": "function", "function": {"name": "find"}},
    "responses": {"type": "function", "name": "find"},
    "messages": {"type": "tool", "name": "find"},
}
OTHERS = [(api, other) for api in APIS for other in APIS if api != other]
TEXT = {"type": "string"}
SEARCH = {"type": "tool_search"}


def closed(**properties):
    fields = {"properties": properties, "required": list(properties)}
    return {"type": "object", **fields, "additionalProperties": False}


def nested(levels):
    return closed(properties=nested(levels - 1)) if levels else TEXT


def namespace(name, *members):
    return {"type": "namespace", "name": name, "description": "Some.", "tools": list(members)}


@pytest.mark.parametrize("api", APIS)
def test_the_second_tool_of_one_name_is_pointed_at(api):
    (fault,) = check(api, tools=[tool(api)] * 3)

    assert (fault.rule, fault.pointer[:8]) == ("duplicate-tool", "/tools/1")


def test_a_tool_that_anthropic_defines_may_not_have_the_name_of_an_earlier_one():
    tools = [tool("messages", "bash"), {"type": "bash_20250124", "name": "bash"}]

    assert rules("messages", tools=tools) == ["duplicate-tool"]


@pytest.mark.parametrize(
    ("api", "count", "expected"),
    [
        ("chat", 128, []),
        ("chat", 129, ["too-many-tools"]),
        ("responses", 129, ["too-many-tools"]),
        ("messages", 129, []),
    ],
)
def test_tools_are_counted(api, count, expected):
    assert rules(api, tools=[tool(api, f"t{number}") for number in range(count)]) == expected


@pytest.mark.parametrize(("api", "other"), OTHERS)
def test_tools_in_another_apis_form_are_one_finding(api, other):
    tools = [tool(other), tool(other, "save")]

    assert rules(api, tools=tools, tool_choice=CHOICES[api]) == ["wrong-form"]


@pytest.mark.parametrize(
    ("api", "model", "name", "expected"),
    [
        ("chat", "m", "x" * 65, ["illegal-name"]),
        ("chat", "m", "find\n", ["illegal-name"]),
        ("chat", "m", None, ["malformed"]),
        ("chat", "m", "2fa", []),
        ("chat", "kimi-k2", "2fa", ["illegal-name"]),
        ("chat", "gemini-2.5-pro", "crm.find", []),
        ("messages", "m", "x" * 128, []),
    ],
)
def test_a_name_must_suit_the_api_and_the_provider(api, model, name, expected):
    assert rules(api, model=model, tools=[tool(api, name)]) == expected


@pytest.mark.parametrize(("api", "expected"), [("chat", ["empty-list"]), ("responses", [])])
def test_only_chat_refuses_an_empty_list_of_tools(api, expected):
    assert rules(api, tools=[], tool_choice="auto", parallel_tool_calls=False) == expected


@pytest.mark.parametrize("api", APIS)
def test_a_choice_must_name_a_listed_tool(api):
    assert rules(api, tools=[tool(api)], tool_choice=CHOICES[api]) == []
    assert rules(api, tools=[tool(api, "save")], tool_choice=CHOICES[api]) == ["tool-choice"]
    assert rules(api, tool_choice=CHOICES[api]) == ["tool-choice"]


@pytest.mark.parametrize(
    ("api", "choice"),
    [*((api, CHOICES[other]) for api, other in OTHERS), *((api, "find") for api in APIS)],
)
def test_a_choice_must_have_the_apis_form(api, choice):
    assert rules(api, tools=[tool(api)], tool_choice=choice) == ["tool-choice"]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_each_allowed_tool_must_be_listed(api):
    subset = {"mode": "auto", "tools": [CHOICES[api]]}
    choice = {"type": "allowed_tools", **({"allowed_tools": subset} if api == "chat" else subset)}

    assert rules(api, tools=[tool(api)], tool_choice=choice) == []
    assert rules(api, tools=[tool(api, "save")], tool_choice=choice) == ["tool-choice"]


@pytest.mark.parametrize(
    ("api", "fields", "expected"),
    [
        ("messages", {"model": "claude-opus-5-5"}, ["forced-choice"]),
        ("messages", {"model": "claude-opus-5"}, []),
        ("messages", {"model": "claude-x", "thinking": {"type": "enabled"}}, ["forced-choice"]),
        ("chat", {"model": "deepseek-flash"}, ["forced-choice"]),
        ("chat", {"model": "deepseek-chat"}, []),
    ],
)
def test_some_models_cannot_be_forced(api, fields, expected):
    assert rules(api, tools=[tool(api)], tool_choice=CHOICES[api], **fields) == expected


@pytest.mark.parametrize(
    ("model", "effort", "is_refused"),
    [
        ("gpt-5.4", None, False),
        ("gpt-5.4", "low", True),
        ("gpt-6", None, True),
        ("o3", "low", False),
    ],
)
def test_newer_gpt_models_take_no_tools_on_chat_while_they_reason(model, effort, is_refused):
    found = rules("chat", tools=[tool("chat")], model=model, reasoning_effort=effort)

    assert found == ["tools-with-reasoning"] * is_refused


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ([namespace("crm", tool("responses")), namespace("erp", tool("responses"))], []),
        ([namespace("python", tool("responses"))], ["illegal-name"]),
        ([namespace("web", tool("responses", "run"))], []),
        ([namespace("crm")], ["empty-list"]),
        ([namespace("crm", namespace("erp", tool("responses")))], ["malformed"]),
        ([namespace("crm", tool("responses")) | {"description": None}], ["malformed"]),
        ([namespace("crm", tool("responses", defer_loading=True)), SEARCH], []),
        ([namespace("crm", tool("responses", defer_loading=True))], ["deferred-tool"]),
        ([tool("responses"), SEARCH], ["deferred-tool"]),
        ([SEARCH | {"execution": "client"}, {"type": "web_search"}], []),
    ],
)
def test_namespaces_and_search_on_responses(tools, expected):
    assert rules("responses", tools=tools) == expected


def test_messages_needs_a_tool_that_is_not_deferred():
    assert rules("messages", tools=[tool("messages", defer_loading=True)]) == ["deferred-tool"]


def test_a_result_may_load_only_a_listed_tool():
    loaded = result("messages", "a", [{"type": "tool_reference", "tool_name": "save"}])
    entries = [USER, *calls("messages", "a"), loaded]

    assert rules("messages", entries, tools=[tool("messages")]) == ["deferred-tool"]
    assert rules("messages", entries, tools=[tool("messages", "save")]) == []


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("schema", "place"),
    [
        ("{}", ""),
        ({"id": TEXT}, ""),
        ({"type": "array", "items": TEXT}, "/type"),
        ({"anyOf": [SCHEMA]}, "/anyOf"),
        (SCHEMA | {"required": "id"}, "/required"),
        (SCHEMA | {"required": ["id", "id"]}, "/required"),
        (SCHEMA | {"properties": []}, "/properties"),
        (closed(a={"type": "str"}, b={"type": "int"}), "/properties/a/type"),
        (closed(a=TEXT | {"required": True}), "/properties/a/required"),
        (closed(a="string"), "/properties/a"),
        (closed(a={"enum": "x"}), "/properties/a/enum"),
        (closed(a={"exclusiveMinimum": True}), "/properties/a/exclusiveMinimum"),
        (closed(a={"type": "array", "items": [TEXT]}), "/properties/a/items"),
        (closed(**{"a/b": {"$ref": "#/$defs/Gone"}}), "/properties/a~1b/$ref"),
    ],
)
def test_what_is_not_json_schema_is_pointed_at(api, schema, place):
    (fault,) = check(api, tools=[tool(api, schema=schema, strict=True)])

    assert fault.pointer.endswith(("parameters" + place, "input_schema" + place))


@pytest.mark.parametrize("api", APIS)
def test_data_and_names_that_look_like_keywords_are_sound(api):
    schema = closed(
        type=TEXT | {"default": {"type": "array"}, "enum": [{"required": 1}]},
        required={"$ref": "#/properties/type"},
        items=True,
    )

    assert rules(api, tools=[tool(api, schema=schema)]) == []


@pytest.mark.parametrize(
    ("api", "model", "schema", "provider"),
    [
        ("chat", "m", closed(a={"type": ["array", "null"]}), "a typical server"),
        ("responses", "gpt-5", closed(a={"type": "array"}), "OpenAI"),
        ("responses", "gpt-5", {"type": "object"}, "OpenAI"),
        ("chat", "gemini-3", closed(a={"$ref": "#"}), "Gemini"),
        ("chat", "gemini-3", SCHEMA | {"required": ["other"]}, "Gemini"),
        ("chat", "kimi-k2", closed(a={"$ref": "#"}), "Kimi"),
        ("messages", "claude-opus-5", closed(**{"filter[id]": TEXT}), "Anthropic"),
    ],
)
def test_a_schema_that_one_provider_refuses_names_it(api, model, schema, provider):
    tools = [tool(api, schema=schema)]

    (fault,) = check(api, model=model, tools=tools)

    assert fault.problem.endswith(f"which {provider} refuses.")
    assert rules("messages", tools=[tool("messages", schema=schema)]) == []


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        (SCHEMA, "the first of 2"),
        (closed(a=TEXT) | {"required": []}, 'optional property "a"'),
        (closed(a={"oneOf": [TEXT]}), "`oneOf`"),
        (closed(a={"$ref": "#", "description": "A."}), "beside it"),
        (closed(a=TEXT | {"format": "uri"}), '"uri"'),
        (closed(a=TEXT | {"pattern": "^(?!x)"}), "lookaround"),
        (closed(a={"type": "array", "items": {}}), "no type"),
        (closed(a={"enum": list(range(1001))}), "1,001 enum values"),
        (nested(11), "11 levels"),
    ],
)
def test_a_schema_that_breaks_openais_strict_mode_is_one_finding(schema, words):
    (fault,) = check("chat", tools=[tool("chat", schema=schema, strict=True)])

    assert words in fault.problem
    assert rules("chat", tools=[tool("chat", schema=schema)]) == []


def test_ten_levels_are_strict():
    assert rules("chat", tools=[tool("chat", schema=nested(10), strict=True)]) == []


@pytest.mark.parametrize(
    ("schema", "is_refused"),
    [
        (closed(a=TEXT | {"format": "uri"}) | {"required": []}, False),
        (closed(a={"$ref": "#/$defs/A"}) | {"$defs": {"A": TEXT}}, False),
        (closed(a={"$ref": "#/$defs/A"}) | {"$defs": {"A": closed(a={"$ref": "#/$defs/A"})}}, True),
        (closed(a={"type": "integer", "minimum": 1}), True),
        (closed(**dict.fromkeys("abcdefghijklmnopqrstuvwxy", TEXT)) | {"required": []}, True),
        (SCHEMA, True),
    ],
)
def test_anthropics_strict_mode_has_rules_of_its_own(schema, is_refused):
    found = rules("messages", tools=[tool("messages", schema=schema, strict=True)])

    assert found == ["strict-schema"] * is_refused


@pytest.mark.parametrize(("model", "count"), [("claude-opus-5", 1), ("claude-opus-5-6", 0)])
def test_strict_tools_are_counted_unless_the_model_has_no_such_limit(model, count):
    tools = [tool("messages", f"t{number}", closed(), strict=True) for number in range(21)]

    assert len(check("messages", model=model, tools=tools)) == count


@pytest.mark.parametrize("api", APIS)
def test_strict_must_be_a_boolean(api):
    assert rules(api, tools=[tool(api, schema=closed(), strict="true")]) == ["malformed"]


def test_the_old_list_of_functions_is_checked_too():
    assert rules("chat", functions=[{"name": "crm.find"}]) == ["illegal-name"]
