import pytest
from mcp.types import CallToolResult

from toolchat.core.tools import ToolSpec
from toolchat.toolsets.mcp.output_schema import find_output_faults
from toolchat.toolsets.mcp.results import convert_result
from toolchat.toolsets.schemas import validation

COUNT = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
BREAKS = "The result breaks its outputSchema at "
UNCHECKED = "The result could not be checked against its outputSchema: "


def declare(schema):
    return ToolSpec(name="x.y", parameters={}, listed={"name": "y", "outputSchema": schema})


def check(schema, structured):
    return find_output_faults(structured, declare(schema))


@pytest.mark.parametrize(
    ("schema", "structured"),
    [
        (None, None),
        (COUNT, {"count": 2.0}),
        ({"type": "null"}, None),
        ({"type": "array", "items": [{"type": "string"}]}, ["a", 1]),
        ({"type": "array", "uniqueItems": True}, [1, True, {"a": 1}, {"a": True}]),
    ],
)
def test_a_result_that_fits_has_no_fault(schema, structured):
    assert check(schema, structured) == []


@pytest.mark.parametrize(
    ("structured", "fault"),
    [
        ({"count": "2"}, BREAKS + "count: '2' is not of type 'integer'."),
        ({}, BREAKS + "the root: 'count' is a required property."),
        ({"count": "key " * 100}, BREAKS + "count: the string is not of type 'integer'."),
        (None, "The result has no structuredContent, though the tool has an outputSchema."),
    ],
)
def test_a_fault_names_its_place_and_cause(structured, fault):
    assert check(COUNT, structured) == [fault]


def test_equal_items_are_not_unique_however_they_are_spelled():
    [fault] = check({"uniqueItems": True}, [{"a": 1, "b": 2}, {"b": 2.0, "a": 1}])
    assert "non-unique" in fault


def test_only_the_first_faults_are_named():
    faults = check({"type": "array", "items": {"type": "string"}}, list(range(1000)))
    assert faults[3:] == ["The result breaks its outputSchema in further places."]


def test_a_faulty_result_still_reaches_the_model():
    reply = CallToolResult(content=[], structured_content={"count": "2"})

    result = convert_result(reply, declare(COUNT))

    assert result.text == '{"count": "2"}'
    assert len(result.faults) == 1


@pytest.mark.parametrize("schema", ["object", {"$ref": "#"}])
def test_an_unusable_schema_is_told_of(schema):
    [fault] = check(schema, {})
    assert fault.startswith(UNCHECKED)


def test_checking_ends_when_its_time_is_up(monkeypatch):
    monkeypatch.setattr(validation, "MAX_CHECK_SECONDS", -1)
    assert check(COUNT, {"count": 2}) == [UNCHECKED + "that took over 5 s."]


async def test_a_reference_to_an_address_is_not_fetched(world):
    world.server.fallback = lambda request: pytest.fail("it was fetched")
    assert check({"type": "object", "$ref": f"{world.server.url}/schema"}, {}) == []
    assert world.server.bodies == []
