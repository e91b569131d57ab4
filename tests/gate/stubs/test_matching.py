from pathlib import Path

import pytest

from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.gate.stubs.matching import explain_misfit, has_arguments
from toolchat.gate.stubs.reading import StubFile
from toolchat.sdk.exact_json import read_json

PROPERTIES = {
    "id": {"type": "string"},
    "limit": {"type": "integer", "default": 10},
    "amount": {"anyOf": [{"type": "number"}, {"type": "string"}]},
}
SPEC = ToolSpec(name="shop.find", parameters={"properties": PROPERTIES})


@pytest.mark.parametrize(
    ("wanted", "given", "matches"),
    [
        ("{}", '{"id": "A1"}', True),
        ('{ id = "A1" }', '{"id": "A1", "limit": 3}', True),
        ('{ id = "A1", limit = 3 }', '{"id": "A1"}', False),
        ('{ id = "a1" }', '{"id": "A1"}', False),
        ("{ limit = 10 }", "{}", True),
        ("{ limit = 10 }", '{"limit": 3}', False),
        ("{ x = 100 }", '{"x": 1e2}', True),
        ("{ x = 19.9 }", '{"x": 19.90}', True),
        ("{ x = 12345678901234567890.10 }", '{"x": 12345678901234567890.1}', True),
        ("{ x = 12345678901234567890.10 }", '{"x": 12345678901234567890.2}', False),
        ("{ x = 1 }", '{"x": true}', False),
        ("{ x = false }", '{"x": 0}', False),
        ("{ id = 7 }", '{"id": "7"}', False),
        ("{ amount = 19.9 }", '{"amount": "19.90"}', True),
        ("{ x = { a = 1 } }", '{"x": {"a": 1, "b": 2}}', True),
        ("{ x = { a = 1 } }", '{"x": 1}', False),
        ("{ x = [1] }", '{"x": [1, 2]}', False),
        ("{ x = [1, 2] }", '{"x": [2, 1]}', False),
        ("{ x = 2026-01-31 }", '{"x": "2026-01-31"}', True),
        ("{ x = 2026-01-31T10:00:00Z }", '{"x": "2026-01-31T11:00:00+01:00"}', True),
        ("{ x = 2026-01-31 }", '{"x": 5}', False),
        ("""'{"x": null}'""", '{"x": null}', True),
        ("""'{"x": null}'""", '{"x": 0}', False),
    ],
)
def test_which_calls_have_a_stubs_arguments(wanted, given, matches):
    text = f'[[stub]]\ntool = "a"\nresult = 1\narguments = {wanted}'
    [stub] = StubFile(Path("stubs.toml"), text).stubs
    call = ValidatedCall(SPEC, read_json(given), given)

    assert has_arguments(call, stub.arguments) is matches


@pytest.mark.parametrize(
    ("name", "wanted", "misfit"),
    [
        ("id", "7", None),
        ("amount", 7, None),
        ("id", 7, "shop.find takes it as type string"),
        ("limit", True, "shop.find takes it as type integer"),
        ("ID", "7", "shop.find has no such parameter"),
    ],
)
def test_an_argument_that_no_call_would_have_is_explained(name, wanted, misfit):
    assert explain_misfit(SPEC, name, wanted) == misfit
