import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolchat.core.names import dotted_name, flat_name
from toolchat.core.tools import ToolSpec, find_tool

LONG_NAME = "crm." + "x" * 70
TOOLS = [ToolSpec(name=name, parameters={}) for name in ("crm.find", LONG_NAME, "tool_search")]


@pytest.mark.parametrize(
    ("name", "flat"),
    [("crm.find", "crm__find"), ("a b/я", "a_b__"), ("", "unnamed")],
)
def test_a_flat_name_has_only_what_servers_accept(name, flat):
    assert flat_name(name) == flat


@given(st.text(max_size=100))
def test_any_name_can_be_sent(name):
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", flat_name(name))


def test_long_names_stay_apart_when_they_are_cut():
    assert flat_name(LONG_NAME + "a") != flat_name(LONG_NAME + "b")


@pytest.mark.parametrize(
    ("name", "namespace", "dotted"),
    [
        ("crm__find", "", "crm.find"),
        ("crm__find__all", "", "crm.find__all"),
        ("crm.find", "", "crm.find"),
        ("functions.crm.find", "", "crm.find"),
        ("find", "crm", "crm.find"),
        ("crm__find", "crm", "crm.find"),
        ("crm__find", "crm__find", "crm.find"),
        ("crm__find", "functions", "crm.find"),
        ("tool_search", "", "tool_search"),
    ],
)
def test_a_name_from_the_wire_is_spelled_as_people_write_it(name, namespace, dotted):
    assert dotted_name(name, namespace) == dotted


@pytest.mark.parametrize(
    ("name", "namespace", "found"),
    [
        ("crm.find", "", "crm.find"),
        ("crm__find", "", "crm.find"),
        ("find", "crm", "crm.find"),
        (flat_name(LONG_NAME), "", LONG_NAME),
        ("tool_search", "", "tool_search"),
    ],
)
def test_a_tool_is_found_by_any_spelling(name, namespace, found):
    assert find_tool(TOOLS, name, namespace).name == found


def test_a_tool_is_not_found_without_its_namespace():
    assert find_tool(TOOLS, "find") is None
