"""A call is checked against the server's schema without asking the server."""

import pytest

from toolchat.config.schema import McpServer
from toolchat.core.errors import CallError
from toolchat.core.tools import ToolSpec
from toolchat.toolsets.mcp.toolset import McpToolset
from toolchat.toolsets.schemas import mend_schema, validation

SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}


@pytest.fixture
def validate(tools):
    toolset = McpToolset("x", McpServer(command="unused"), tools.environment, lambda: None)

    def validate(schema, arguments):
        mended = mend_schema(schema)
        spec = ToolSpec(name="x.tool", parameters=mended.sent, exact_parameters=mended.exact)
        return toolset.validate(spec, arguments)

    return validate


@pytest.mark.parametrize(
    ("arguments", "told"),
    [({"a": "x"}, "a: 'x' is not of type 'integer'"), ({}, "arguments: 'a' is a required")],
)
async def test_arguments_that_do_not_fit_are_explained(validate, arguments, told):
    with pytest.raises(CallError, match=told):
        await validate(SCHEMA, arguments)


async def test_the_order_of_arguments_does_not_hide_a_repeat(validate):
    call = await validate(SCHEMA, {"b": 2, "a": 1})
    assert call.canonical_arguments == '{"a": 1, "b": 2}'


async def test_a_schemas_defaults_are_judged_but_left_to_the_server(validate):
    call = await validate({"properties": {"env": {"default": "prod"}}}, {})
    assert call.values == {"env": "prod"}
    assert call.arguments == {}


async def test_an_argument_at_its_default_was_not_chosen(validate):
    call = await validate({"properties": {"env": {"default": "prod"}}}, {"env": "prod", "tag": 1})
    assert call.chosen_values == {"tag": 1}


async def test_a_default_behind_a_reference_is_judged(validate):
    schema = {"properties": {"env": {"$ref": "#/$defs/Env"}}, "$defs": {"Env": {"default": "prod"}}}
    call = await validate(schema, {})
    assert call.values == {"env": "prod"}


async def test_only_the_defaults_of_the_chosen_branch_are_judged(validate):
    read = {"properties": {"action": {"const": "read"}, "limit": {"default": 5}}}
    drop = {"properties": {"action": {"const": "drop"}, "force": {"default": True}}}
    call = await validate({"oneOf": [read, drop]}, {"action": "drop"})
    assert call.values == {"action": "drop", "force": True}


async def test_a_reference_in_a_schema_is_not_fetched(validate, tmp_path):
    referred = tmp_path / "schema.json"
    referred.write_text("false")
    call = await validate({"properties": {"a": {"$ref": referred.as_uri()}}}, {"a": 1})
    assert call.arguments == {"a": 1}


async def test_a_union_that_no_branch_fits_names_what_each_lacks(validate):
    schema = {"anyOf": [{"required": ["id"]}, {"required": ["slug"]}]}
    with pytest.raises(CallError, match="'id' is a required property; or 'slug' is a required"):
        await validate(schema, {})


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"pattern": r"^\p{Lu}\p{L}+$"}, "Émile", "émile"),
        ({"pattern": r"^(?<q>['|]).*\k<q>$"}, "'a'", "'a|"),
        ({"pattern": r"^\u{1F600}[^]\cJ"}, "😀\n\n", "a\n\n"),
        ({"multipleOf": 0.01}, 19.99, 19.999),
        ({"patternProperties": {r"^\p{L}$": {"type": "integer"}}}, {"é": 1}, {"é": "x"}),
        (
            {"patternProperties": {r"^\p{L}$": {}}, "additionalProperties": False},
            {"é": 1},
            {"1": 1},
        ),
    ],
)
async def test_a_constraint_that_the_library_misreads_is_checked(validate, schema, good, bad):
    await validate({"properties": {"a": schema}}, {"a": good})
    with pytest.raises(CallError, match=r"^a"):
        await validate({"properties": {"a": schema}}, {"a": bad})


@pytest.mark.parametrize("pattern", ["(", "((a{9999}){9999}){9999}"])
async def test_a_pattern_that_cannot_be_compiled_is_left_to_the_server(validate, pattern):
    call = await validate({"properties": {"a": {"pattern": pattern}}}, {"a": "b"})
    assert call.arguments == {"a": "b"}


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        ({"properties": {"a": {"pattern": "^(a|aa)+$"}}}, {"a": "a" * 90 + "!"}),
        ({"patternProperties": {"^(a|aa)+$": {}}}, {"a" * 90 + "!": 1}),
    ],
)
async def test_a_pattern_that_backtracks_is_given_up(validate, monkeypatch, schema, arguments):
    monkeypatch.setattr(validation, "MAX_CHECK_SECONDS", 0.05)
    with pytest.raises(CallError, match="could not be checked within"):
        await validate(schema, arguments)


async def test_references_that_multiply_are_given_up(validate, monkeypatch):
    monkeypatch.setattr(validation, "MAX_CHECK_SECONDS", 0.05)
    definitions = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)}
    schema = {"properties": {"a": {"$ref": "#/$defs/0"}}, "$defs": definitions}
    with pytest.raises(CallError, match="could not be checked within"):
        await validate(schema, {"a": 1})


async def test_a_reference_that_leads_only_to_itself_fails_only_the_call(validate):
    with pytest.raises(CallError, match="its references go round in a circle"):
        await validate({"$ref": "#"}, {})


@pytest.mark.parametrize(
    "tag",
    [
        {"$ref": "#/$defs/Drop"},
        {"enum": ["drop", "purge"]},
        {"anyOf": [{"const": "drop"}, {"const": "purge"}]},
    ],
)
async def test_any_form_of_tag_chooses_the_branch_whose_defaults_are_judged(validate, tag):
    read = {"properties": {"action": {"$ref": "#/$defs/Read"}, "limit": {"default": 5}}}
    drop = {"properties": {"action": tag, "force": {"default": True}}}
    tags = {"Read": {"const": "read"}, "Drop": {"const": "drop"}}

    call = await validate({"oneOf": [read, drop], "$defs": tags}, {"action": "drop"})

    assert call.values == {"action": "drop", "force": True}


async def test_a_default_behind_a_nullable_reference_is_judged(validate):
    env = {"$ref": "#/$defs/Env", "nullable": True}

    call = await validate({"properties": {"env": env}, "$defs": {"Env": {"default": "prod"}}}, {})

    assert call.values == {"env": "prod"}


def form(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


TEXT = {"type": "string"}
WHOLE = {"type": "integer"}
FORM_A = form(kind={"const": "a"}, v=WHOLE)
FORM_B = form(kind={"const": "b"}, v=TEXT)
UNION = {"oneOf": [FORM_A, FORM_B]}
WRONG_B = {"kind": "b", "v": 5}
NOT_TEXT = "v: 5 is not of type 'string'"
COLOUR = {"enum": ["red"]}


@pytest.mark.parametrize(
    ("schema", "arguments", "told"),
    [
        (UNION, WRONG_B, NOT_TEXT),
        (UNION, {"kind": "b"}, "arguments: 'v' is a required property"),
        (UNION, {"v": 5}, "arguments: 'kind' is a required property"),
        (UNION, {"kind": "c", "v": 5}, "kind: 'c' is not one of ['a', 'b']"),
        (UNION | {"unevaluatedProperties": False}, WRONG_B, NOT_TEXT),
        ({"anyOf": [False, form(kind={"const": "c"}), UNION]}, WRONG_B, NOT_TEXT),
        ({"anyOf": [FORM_A, form(kind={"enum": ["b", "c"]}, v=TEXT)]}, WRONG_B, NOT_TEXT),
        ({"anyOf": [FORM_A, {"$ref": "#/$defs/B"}], "$defs": {"B": FORM_B}}, WRONG_B, NOT_TEXT),
        (form(steps={"items": UNION}), {"steps": [WRONG_B]}, f"steps[0].{NOT_TEXT}"),
        (form(x={"anyOf": [UNION, {"type": "null"}]}), {"x": WRONG_B}, f"x.{NOT_TEXT}"),
        (
            {"oneOf": [form(head=FORM_A, v=WHOLE), form(head=FORM_B, v=TEXT)]},
            {"head": {"kind": "b", "v": "x"}, "v": 5},
            NOT_TEXT,
        ),
        (
            {"oneOf": [FORM_A, form(kind={"const": "b"}, x=COLOUR, y=COLOUR)]},
            {"kind": "b", "x": "tan", "y": "tan"},
            "y: 'tan' is not one of ['red']",
        ),
        (
            {"anyOf": [form(v=TEXT), form(v={"type": "array"})]},
            {"v": 5},
            f"arguments: no allowed form fits: {NOT_TEXT}; or v: 5 is not of type 'array'",
        ),
    ],
)
async def test_a_union_is_explained_by_the_branch_that_was_meant(validate, schema, arguments, told):
    with pytest.raises(CallError) as raised:
        await validate(schema, arguments)

    assert str(raised.value) == told


async def test_a_nested_tag_chooses_the_branch_whose_defaults_are_judged(validate):
    read = {"properties": {"head": FORM_A, "limit": {"default": 5}}}
    drop = {"properties": {"head": FORM_B, "force": {"default": True}}}
    head = {"kind": "b", "v": "x"}

    call = await validate({"oneOf": [read, drop]}, {"head": head})

    assert call.values == {"head": head, "force": True}


async def test_a_default_is_judged_under_the_keys_that_its_pattern_matches(validate):
    job = {"properties": {"force": {"default": True}}}
    schema = form(jobs={"patternProperties": {"^(?!x)job_": job}})

    call = await validate(schema, {"jobs": {"job_1": {}, "other": {}}})

    assert call.values == {"jobs": {"job_1": {"force": True}, "other": {}}}
