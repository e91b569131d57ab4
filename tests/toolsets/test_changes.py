from dataclasses import replace

import pytest

from toolchat.core.tools import Namespace, ToolSpec
from toolchat.toolsets.changes import ChangeReporter, describe_changes

TEXT = {"type": "string"}


def schema(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def tool(name):
    return ToolSpec(name=f"desk.{name}", parameters=schema(room=TEXT), listed={"name": name})


def test_added_and_removed_tools_are_named():
    changes = describe_changes([tool("a"), tool("b")], [tool("b"), tool("c"), tool("d")])

    assert changes == ["+ c, d", "− a"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"description": "New."}, 'description now "New."'),
        ({"effect": "read"}, "effect irreversible → read"),
        ({"parameters": schema(day=TEXT)}, "parameter room removed, parameter day added"),
        ({"parameters": schema(["room"], room=TEXT)}, "parameter room now required"),
        ({"parameters": schema(room={"type": "integer"})}, "parameter room changed"),
        ({"parameters": schema(room=TEXT) | {"minProperties": 1}}, "input schema"),
        ({"listed": {"name": "a", "outputSchema": {}}}, "outputSchema"),
    ],
)
def test_a_changed_tool_says_in_what(fields, expected):
    assert describe_changes([tool("a")], [replace(tool("a"), **fields)]) == [f"~ a: {expected}"]


def test_a_description_is_quoted_from_its_first_change_and_in_whole_words():
    old = replace(tool("a"), description="Send it.")
    new = replace(old, description=f"Send it. Then read {'sk-1' * 100}")

    assert describe_changes([old], [new]) == ['~ a: description now "… Then read …"']


def test_a_tool_that_has_only_moved_is_the_same():
    assert describe_changes([tool("a")], [replace(tool("a"), file="other.py", line=9)]) == []


def test_a_long_list_is_counted():
    (line,) = describe_changes([], [tool(f"t{number}") for number in range(500)])

    assert line.endswith("t7, and 492 more")


def test_a_failed_load_in_between_does_not_count():
    desk = Namespace(name="desk", kind="mcp", source="", state="ready", tools=[tool("a")])
    loads = [
        desk,
        replace(desk, state="failed", tools=[]),
        replace(desk, tools=[tool("a"), tool("b")]),
    ]
    notices = []
    reporter = ChangeReporter(lambda: [loads.pop(0)], notices.append)

    while loads:
        reporter.report()

    assert notices == ["The tools of desk have changed:\n  + b"]
