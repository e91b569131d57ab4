"""Anthropic's strict schemas, and the limits that they share."""

import pytest

from toolchat.config.schema import Profile
from toolchat.core.tools import ToolSpec
from toolchat.dialects import DIALECTS
from toolchat.dialects.writing.request import Request
from toolchat.toolsets.schemas import mend_schema

STRICT = Profile(api="messages", strict=True)
STRING = {"type": "string"}


def make_tool(name="lab.t", required=True, **properties):
    schema = {"type": "object", "properties": properties}
    if required:
        schema["required"] = list(properties)
    return ToolSpec(name=name, parameters=schema)


def define(spec):
    return DIALECTS["messages"].define_tool(spec, STRICT)


def lax_reasons(tools, deferred=()):
    request = Request(profile=STRICT, tools=tools, deferred=frozenset(deferred))
    definitions = DIALECTS["messages"].define_tools(request)
    sent = DIALECTS["messages"].build_body(request)["tools"]
    for definition, tool in zip(definitions, sent, strict=False):
        assert ("strict" in tool) == (definition.lax_reason is None)
    return {each.spec.name: each.lax_reason for each in definitions if each.lax_reason}


def test_an_object_is_closed_and_what_is_optional_stays_so():
    tool = define(make_tool(required=False, a=STRING)).content

    assert tool["strict"] is True
    assert tool["input_schema"] == {
        "type": "object",
        "properties": {"a": STRING},
        "required": [],
        "additionalProperties": False,
    }


@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        ({"type": "integer", "minimum": 1}, {"type": "integer", "description": "(minimum: 1)"}),
        (STRING | {"pattern": "(?!a)"}, STRING | {"description": '(pattern: "(?!a)")'}),
        (STRING | {"format": "uri"}, STRING | {"format": "uri"}),
        (STRING | {"format": "path"}, STRING | {"description": '(format: "path")'}),
        ({"oneOf": [STRING, {"const": 1}]}, {"anyOf": [STRING, {"const": 1}]}),
        ({"type": ["string", "null"], "enum": ["a", None]}, {"enum": ["a", None]}),
        (
            {"type": "array", "items": STRING, "minItems": 2},
            {"type": "array", "items": STRING, "description": "(minItems: 2)"},
        ),
    ],
)
def test_what_strict_mode_lacks_is_told_in_the_description(schema, strict):
    assert define(make_tool(a=schema)).content["input_schema"]["properties"]["a"] == strict


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        (True, "a has no type"),
        ({"type": "array"}, "an item of a has no type"),
        ({"type": "object"}, "a is an open dict"),
        ({"type": "object", "properties": {}, "required": ["b"]}, "a is an open dict"),
        ({"$ref": "#/$defs/Tree"}, "a is recursive"),
        ({"type": "array", "prefixItems": [STRING]}, "a uses prefixItems"),
        ({"enum": [[1]]}, "a has an object or an array as a fixed value"),
        ({"anyOf": [STRING], "properties": {}}, "a has both a union and a shape of its own"),
    ],
)
def test_a_schema_with_no_strict_form_is_sent_as_it_is(schema, reason):
    spec = make_tool(a=schema)

    definition = define(spec)

    assert definition.lax_reason == reason
    assert definition.content["input_schema"] == spec.parameters
    assert "strict" not in definition.content


@pytest.mark.parametrize(
    ("count", "fields", "limit"),
    [
        (21, {"a": STRING}, "20 strict tools"),
        (13, {"a": STRING, "b": STRING, "required": False}, "24 optional parameters"),
        (17, {"a": {"type": ["string", "null"]}}, "16 parameters of a union type"),
    ],
)
def test_the_tool_that_would_pass_a_limit_is_lax(count, fields, limit):
    tools = [make_tool(f"lab.t{number}", **fields) for number in range(count)]

    assert lax_reasons(tools) == {tools[-1].name: f"the request would have more than {limit}"}


def test_one_large_tool_does_not_crowd_out_the_small_ones():
    large = make_tool("lab.large", required=False, **{f"p{n}": STRING for n in range(24)})
    small = [make_tool(f"lab.t{number}", required=False, a=STRING) for number in range(3)]

    assert list(lax_reasons([large, *small])) == ["lab.large"]


def test_deferred_tools_are_the_last_to_be_strict():
    tools = [make_tool(f"lab.t{number}") for number in range(21)]

    assert list(lax_reasons(tools, deferred=["lab.t0"])) == ["lab.t0"]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("union", ["anyOf", "oneOf", "allOf"])
def test_a_union_at_the_root_is_sent_as_one_object(union, strict):
    branches = [make_tool(a=STRING).parameters, make_tool(b=STRING).parameters]
    spec = ToolSpec(name="desk.find", parameters=mend_schema({union: branches}).sent)

    sent = DIALECTS["messages"].define_tool(spec, Profile(strict=strict)).content["input_schema"]

    assert (sent["type"], set(sent["properties"])) == ("object", {"a", "b"})
    assert union not in sent
