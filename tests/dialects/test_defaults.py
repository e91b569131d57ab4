import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolchat.dialects.schemas.basics import MAX_UNION_DEPTH
from toolchat.dialects.schemas.defaults import drop_defaults, fill_defaults

TARGET = {"properties": {"env": {"default": "prod"}, "dry": {"default": False}}}
SCHEMA = {
    "properties": {
        "name": {},
        "tags": {},
        "one": TARGET | {"default": {}},
        "many": {"anyOf": [{"type": "null"}, {"items": TARGET}]},
        "named": {"additionalProperties": TARGET},
        "either": TARGET
        | {"anyOf": [{"required": ["a"]}, {"properties": {"env": {"type": "string"}}}]},
        "merged": {"allOf": [TARGET, {"properties": {"size": {"default": 1}}}]},
    },
    "required": ["name"],
}
FILLED = {"env": "prod", "dry": False}


@pytest.mark.parametrize(
    ("written", "filled"),
    [
        ({}, {}),
        ({"many": [{}, {"env": "test"}]}, {"many": [FILLED, FILLED | {"env": "test"}]}),
        ({"named": {"a": {}}}, {"named": {"a": FILLED}}),
        ({"either": {}}, {"either": FILLED}),
        ({"either": {"dry": True}}, {"either": FILLED | {"dry": True}}),
        ({"merged": {}}, {"merged": FILLED | {"size": 1}}),
    ],
)
def test_defaults_are_filled_in_at_any_depth(written, filled):
    assert fill_defaults(written, SCHEMA) == {"one": FILLED} | filled


REFERENCE = {"$ref": "#/$defs/target"}


@pytest.mark.parametrize(
    "schema",
    [
        REFERENCE,
        {"allOf": [REFERENCE]},
        {"oneOf": [REFERENCE, {"type": "null"}]},
        {"anyOf": [REFERENCE, {"properties": {}}, True]},
        REFERENCE | {"properties": {"env": {"type": "string"}}},
    ],
)
def test_defaults_are_found_through_references_and_unions(schema):
    root = {
        "properties": {"a": {"$ref": "#/$defs/list"}},
        "$defs": {"target": TARGET, "list": {"items": schema}},
    }

    assert fill_defaults({"a": [{}]}, root) == {"a": [FILLED]}
    assert drop_defaults({"a": [FILLED]}, root) == {"a": [{}]}


def test_a_value_that_the_schema_does_not_describe_stays_as_it_is():
    written = {"a": [{"b": 1}]}

    assert fill_defaults(written, {}) == written


@pytest.mark.parametrize("keyword", ["allOf", "anyOf"])
def test_a_schema_that_is_part_of_itself_ends(keyword):
    assert fill_defaults({}, {keyword: [{"$ref": "#"}]}) == {}


def test_a_recursive_default_ends():
    schema = {"properties": {"next": {"$ref": "#", "default": {}}}}

    assert fill_defaults({}, schema) == {"next": {"next": {}}}


@pytest.mark.parametrize(
    ("written", "chosen"),
    [
        ({"name": []}, {"name": []}),
        ({"tags": []}, {"tags": []}),
        ({"one": {}}, {}),
        ({"named": {"a": {"env": "prod"}}}, {"named": {"a": {}}}),
        ({"tags": ["a"]}, {"tags": ["a"]}),
        ({"many": [{"env": "test", "dry": False}]}, {"many": [{"env": "test"}]}),
        ({"many": [{"dry": 0}]}, {"many": [{"dry": 0}]}),
        ({"other": None}, {"other": None}),
    ],
)
def test_only_what_is_not_at_its_default_is_chosen(written, chosen):
    assert drop_defaults(written, SCHEMA) == chosen


targets = st.fixed_dictionaries(
    {}, optional={"env": st.sampled_from(["prod", "test"]), "dry": st.booleans()}
)


@given(st.fixed_dictionaries({}, optional={"one": targets, "many": st.lists(targets, max_size=3)}))
def test_dropping_defaults_loses_nothing_that_would_run(written):
    values = fill_defaults(written, SCHEMA)

    assert fill_defaults(drop_defaults(written, SCHEMA), SCHEMA) == values


@pytest.mark.parametrize("keyword", ["allOf", "anyOf"])
def test_defaults_are_found_down_to_the_limit_of_nesting(keyword):
    schema = TARGET
    for _ in range(MAX_UNION_DEPTH):
        schema = {keyword: [schema]}

    assert fill_defaults({}, schema) == FILLED


def test_a_default_inside_a_tuple_is_filled_in_at_its_position():
    options = {"properties": {"force": {"default": True}}}
    schema = {"properties": {"pair": {"prefixItems": [{"type": "object"}, options]}}}

    assert fill_defaults({"pair": [{}, {}]}, schema) == {"pair": [{}, {"force": True}]}
