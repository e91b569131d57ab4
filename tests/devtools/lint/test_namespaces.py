import pytest

from toolchat import regex
from toolchat.core.tools import Namespace, ToolSpec
from toolchat.devtools.lint import lint_namespaces

FLAG = {"type": "boolean", "description": "A switch."}
FREE_STRING = {"type": "string", "description": "The path."}


def object_of(**properties):
    return {"type": "object", "properties": properties}


def make_tool(name="find", **changes):
    """Make a tool that passes, but for the changes."""
    fields = {
        "description": "Look up a customer.",
        "returns": "The customer.",
        "parameters": object_of(),
    }
    return ToolSpec(name=f"crm.{name}", file="crm.py", line=3, **fields | changes)


def make_namespace(*tools, **changes):
    fields = {"name": "crm", "source": "crm.py", "description": "Customers."}
    return Namespace(kind="plugin", state="ready", tools=list(tools), **fields | changes)


def checks_of(*namespaces):
    return [finding.fault.check for finding in lint_namespaces(namespaces, max_up_front=2)]


def checks_of_parameters(**properties):
    return checks_of(make_namespace(make_tool(parameters=object_of(**properties))))


def test_a_well_described_tool_passes():
    assert checks_of(make_namespace(make_tool())) == []


def test_a_finding_gives_its_place_its_check_and_a_fix():
    namespace = make_namespace(make_tool(parameters=object_of(path=FREE_STRING)))

    [finding] = lint_namespaces([namespace], max_up_front=2)

    assert str(finding) == (
        "crm.py:3: crm.find: path is a free string with no example [example]\n"
        '    fix: add one to its description: e.g. "..."'
    )


@pytest.mark.parametrize(
    ("changes", "check"),
    [
        ({"description": ""}, "purpose"),
        ({"description": "", "error": "SyntaxError"}, "load"),
        ({"name": "web"}, "reserved"),
    ],
)
def test_each_fault_of_a_namespace_is_found(changes, check):
    assert checks_of(make_namespace(**changes)) == [check]


@pytest.mark.parametrize(
    ("changes", "check"),
    [
        ({"description": ""}, "purpose"),
        ({"name": "findCustomer", "description": "Find customer."}, "purpose"),
        ({"returns": ""}, "returns"),
        ({"name": "x" * 60}, "long-name"),
        ({"grammar": regex("a(?=b)")}, "grammar-lookaround"),
    ],
)
def test_each_fault_of_a_tool_is_found(changes, check):
    assert checks_of(make_namespace(make_tool(**changes))) == [check]


@pytest.mark.parametrize(
    "changes",
    [
        {"returns": "", "description": "Return a customer."},
        {"name": "x" * 59},
        {"grammar": regex("a+"), "parameters": object_of(input=FREE_STRING)},
    ],
)
def test_what_is_just_good_enough_passes(changes):
    assert checks_of(make_namespace(make_tool(**changes))) == []


def test_a_tool_that_cannot_be_offered_is_checked_too():
    broken = make_tool(grammar=regex("a(?=b)"))
    namespace = make_namespace(broken_tools=[broken], error="its grammar is invalid")

    assert checks_of(namespace) == ["load", "grammar-lookaround"]


@pytest.mark.parametrize(
    ("properties", "check"),
    [
        ({"count": {"type": "integer"}}, "parameter"),
        ({"path": {"description": "A path.", "anyOf": [FREE_STRING, {"type": "null"}]}}, "example"),
        ({"enable_cache": FLAG, "disable_cache": FLAG}, "booleans"),
        ({"cache": FLAG, "no_cache": FLAG}, "booleans"),
        ({"more": {"type": "object", "description": "A.", "additionalProperties": True}}, "strict"),
    ],
)
def test_each_fault_of_a_parameter_is_found(properties, check):
    assert checks_of_parameters(**properties) == [check]


@pytest.mark.parametrize(
    "addition",
    [
        {"description": "The path, e.g. a.txt."},
        {"description": "The path, as in `a.txt`."},
        {"examples": ["a.txt"]},
        {"default": "a.txt"},
        {"enum": ["a.txt"]},
        {"format": "date"},
    ],
)
def test_a_string_with_an_example_or_a_constraint_passes(addition):
    assert checks_of_parameters(path=FREE_STRING | addition) == []


def test_unrelated_flags_pass():
    assert checks_of_parameters(enable_cache=FLAG, disable_log=FLAG) == []


def test_a_nested_field_is_named_by_its_path():
    lines = {"type": "array", "description": "Lines.", "items": object_of(n={"type": "integer"})}
    namespace = make_namespace(make_tool(parameters=object_of(lines=lines)))

    [finding] = lint_namespaces([namespace], max_up_front=2)

    assert finding.fault.problem == "lines.n is not described"
    assert finding.fault.fix == "describe it with Field(description=...)"


def test_a_definition_is_checked_once_however_often_it_is_used():
    reference = {"$ref": "#/$defs/Line", "description": "A line."}
    parameters = object_of(first=reference, second=reference)
    parameters["$defs"] = {"Line": object_of(n={"type": "integer"})}

    assert checks_of(make_namespace(make_tool(parameters=parameters))) == ["parameter"]


@pytest.mark.parametrize(
    ("other", "checks"),
    [("open_file", ["look-alike"]), ("fileGet", ["look-alike"]), ("write_file", [])],
)
def test_names_that_mean_the_same_look_alike(other, checks):
    assert checks_of(make_namespace(make_tool("read_file"), make_tool(other))) == checks


def test_too_many_tools_are_blamed_on_the_largest_namespace():
    small = make_namespace(make_tool("a"), name="small")
    large = make_namespace(make_tool("a"), make_tool("b"), name="large")

    [finding] = lint_namespaces([small, large], max_up_front=2)

    assert finding.fault.check == "too-many"
    assert finding.subject == "large"


def test_deferred_tools_are_not_too_many():
    namespace = make_namespace(make_tool("a"), make_tool("b"), make_tool("c", defer=True))

    assert checks_of(namespace) == []
