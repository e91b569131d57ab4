import pytest

from toolchat.core.tools import ToolSpec
from toolchat.dialects.refusals.blame import (
    MAX_REJECTED_CALL_CHARS,
    blames_signature,
    find_blamed_tools,
    may_blame_definition,
    read_rejected_call,
)

SPECS = [ToolSpec(name=name, parameters={}) for name in ("a.find", "a.find_all", "b.find", "b.put")]
FLAT = [(spec.name.replace(".", "__"), {}) for spec in SPECS]
IN_NAMESPACES = [
    ("a", {"tools": [{"name": "find"}, {"name": "find_all"}]}),
    ("b", {"tools": [{"name": "find"}, {"name": "put"}]}),
]


def blamed(text, sent=FLAT):
    return [spec.name for spec in find_blamed_tools(text, sent, SPECS)]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Invalid schema for function 'a__find': array schema missing items", ["a.find"]),
        ("Invalid schema for function 'a__find_all': In context=()", ["a.find_all"]),
        ("Unable to submit request because `b__put` functionDeclaration has no type", ["b.put"]),
        ("tools.2.custom.input_schema: JSON schema is invalid", ["b.find"]),
        ("Invalid 'tools[1].function.description': string too long", ["a.find_all"]),
        ('{"loc": ["body", "tools", 3, "function", "parameters"]}', ["b.put"]),
        ("toolConfig.tools.1.toolSpec.inputSchema is invalid", ["a.find_all"]),
        ("GenerateContentRequest.tools[0].function_declarations[3].parameters", ["b.put"]),
        ("GenerateContentRequest.tools[2].function_declarations[0].parameters", ["b.find"]),
        ("* tools.function_declarations[0].x * functionDeclarations[3].y", ["a.find", "b.put"]),
        ('{"loc": ["tools", 3], "input": [{"name": "a__find"}, {"name": "b__put"}]}', ["b.put"]),
        ('Bad schema in [{"name": "a__find"}, {"name": "b__put"}]', []),
        ("Bad schema for function 'b__put': 'Use after a__find'", ["b.put"]),
        ("tools[4].parameters is invalid", []),
        ("JSON schema conversion failed", []),
    ],
)
def test_a_tool_is_found_by_its_name_or_position(text, names):
    assert blamed(text) == names


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Invalid schema for function 'put'", ["b.put"]),
        ("Invalid schema for function 'find'", []),
        ("Invalid schema for function 'find' (tools[1].tools[0].parameters)", ["b.find"]),
        ("tools[1].tools[2].parameters", []),
    ],
)
def test_a_tool_is_found_inside_a_namespace(text, names):
    assert blamed(text, IN_NAMESPACES) == names


@pytest.mark.parametrize(
    ("message", "may_blame"),
    [
        ("JSON schema conversion failed: Unrecognized schema", True),
        ("cannot unmarshal array into Go struct field .tools.function.parameters.type", True),
        ("Request contains an invalid argument.", True),
        ("Failed to parse grammar", True),
        ("Invalid arguments passed to the model.", True),
        ("tool_use ids were found without tool_result blocks: a__find", False),
        ("The model does not exist", False),
    ],
)
def test_only_some_refusals_may_be_about_a_definition(message, may_blame):
    assert may_blame_definition(message) == may_blame


@pytest.mark.parametrize(
    ("message", "blames"),
    [
        ("messages.1.content.0: Invalid `signature` in `thinking` block", True),
        ("The block is bound to a different conversation", True),
        ("Unable to submit request because Thought signature is not valid.", True),
        ("`thinking` blocks in the latest assistant message cannot be modified", True),
        ("The encrypted content for item rs_1 could not be verified.", True),
        ("Item with id 'rs_1' not found.", True),
        ("Encrypted content is not supported with this model.", False),
        ("The request signature we calculated does not match", False),
    ],
)
def test_a_refused_signature_is_told_from_other_refusals(message, blames):
    assert blames_signature(message) == blames


@pytest.mark.parametrize(
    ("generation", "text"),
    [(" <function=x{}> ", "<function=x{}>"), ({"name": "x"}, '{"name": "x"}'), (None, "")],
)
def test_a_rejected_call_is_read_with_what_the_model_wrote(generation, text):
    error = {"message": "bad", "code": "tool_use_failed", "failed_generation": generation}

    rejected = read_rejected_call({"error": error})

    assert (rejected.reason, rejected.text) == ("bad", text)


@pytest.mark.parametrize(
    "error",
    [
        {"code": 502, "message": "Upstream error from Groq: Tool call validation failed: no x"},
        {"code": "400", "message": "GroqException - Failed to call a function. Please adjust"},
        {"message": "Provider returned error", "metadata": {"raw": '{"code":"tool_use_failed"}'}},
    ],
)
def test_a_rejected_call_is_known_behind_a_gateway(error):
    assert read_rejected_call({"error": error}) is not None


def test_a_long_rejected_call_is_cut():
    error = {"message": "bad", "code": "tool_use_failed", "failed_generation": "x" * 100_000}

    assert len(read_rejected_call(error).text) <= MAX_REJECTED_CALL_CHARS


@pytest.mark.parametrize("error", [None, [], "x", {"error": "x"}, {"error": {"code": "other"}}])
def test_any_other_error_is_no_rejected_call(error):
    assert read_rejected_call(error) is None
