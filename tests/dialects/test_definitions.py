"""A schema is sent without what its provider refuses, and the call still has the real names."""

import json

import pytest

from tests.dialects.helpers import make_call
from toolchat.config.profiles import BUILT_IN
from toolchat.core.tools import ToolSpec
from toolchat.dialects.calls.arguments import ArgumentsError, read_arguments
from toolchat.dialects.writing.definitions import fit_parameters
from toolchat.toolsets.schemas import mend_schema

ODD_NAMES = ["filter[id]", "filter(id)", "x" * 70, "\u044f"]
ODD = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in [*ODD_NAMES, "filter_id"]},
    "required": ["filter[id]"],
}
TREE = mend_schema(
    {"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#"}}}}
).sent


def fit(schema, provider):
    return fit_parameters(ToolSpec(name="lab.tool", parameters=schema), BUILT_IN[provider])


def read(arguments):
    return read_arguments(make_call(arguments=json.dumps(arguments)), ODD)


@pytest.mark.parametrize("schema", [ODD, TREE])
def test_a_provider_that_takes_a_schema_is_sent_it_as_it_is(schema):
    assert fit(schema, "openai") is schema


def test_aliases_are_read_back_as_the_real_names():
    sent = fit(ODD, "anthropic")

    parsed = read(dict(zip(sent["properties"], "abcde", strict=True)))

    assert parsed.values == dict(zip(ODD["properties"], "abcde", strict=True))
    assert len(parsed.mends) == len(ODD_NAMES)


def test_a_value_under_both_its_alias_and_its_name_is_refused():
    [alias] = fit(ODD, "anthropic")["required"]

    with pytest.raises(ArgumentsError, match="given twice"):
        read({alias: "seen", "filter[id]": "hidden"})


def test_a_parameter_that_is_named_like_an_alias_keeps_its_name():
    [alias] = fit(ODD, "anthropic")["required"]
    schema = {"properties": {"filter[id]": {}, alias: {}}}

    parsed = read_arguments(make_call(arguments=json.dumps({alias: 1})), schema)

    assert parsed.values == {alias: 1}


def test_a_recursive_definition_is_told_in_words_to_a_provider_that_refuses_references():
    sent = fit(TREE, "gemini")

    assert '"$ref"' not in json.dumps(sent)
    assert json.dumps(TREE["$defs"]).replace(" ", "") in sent["description"].replace(" ", "")
