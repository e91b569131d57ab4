from toolchat.core.tools import ToolSpec
from toolchat.gate.switches import Switches

TOOLS = [ToolSpec(name=name, parameters={}) for name in ("a.one", "a.two", "b.one")]


def enabled_after(*changes):
    switches = Switches()
    for name, enabled in changes:
        switches.set_enabled(name, enabled, TOOLS)
    return [spec.name for spec in TOOLS if switches.is_enabled(spec.name)]


def test_a_tool_is_switched_off_alone():
    assert enabled_after(("a.one", False)) == ["a.two", "b.one"]


def test_a_namespace_takes_its_tools_with_it():
    assert enabled_after(("a", False)) == ["b.one"]


def test_a_namespace_comes_back_whole():
    assert enabled_after(("a", False), ("a", True)) == ["a.one", "a.two", "b.one"]


def test_one_tool_comes_back_without_the_rest_of_its_namespace():
    assert enabled_after(("a", False), ("a.one", True)) == ["a.one", "b.one"]


def test_switching_one_tool_leaves_the_others_off():
    tools = [ToolSpec(name=name, parameters={}) for name in ("a.x", "b.x", "c.x", "c.y")]
    switches = Switches()
    for name in ("a.x", "b", "c"):
        switches.set_enabled(name, False, tools)

    switches.set_enabled("c.x", True, tools)

    assert [spec.name for spec in tools if switches.is_enabled(spec.name)] == ["c.x"]
