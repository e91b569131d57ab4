import pytest

from toolchat.core.loose_names import resolve_name
from toolchat.core.tools import ToolSpec


def resolve(name, *more_tools):
    names = ("crm.find", "crm.drop", *more_tools)
    return resolve_name([ToolSpec(name=each, parameters={}) for each in names], name)


@pytest.mark.parametrize("name", ["crm.find", "crm__find"])
def test_a_tools_own_spelling_is_no_mend(name):
    assert resolve(name).mend == ""


@pytest.mark.parametrize(
    "name",
    [
        "functions.crm__find",
        "functions.crm.find",
        "functions.crm__find:0",
        "tool.crm__find",
        "default_api.crm__find",
        "default_api:crm__find",
        "crm__find<|channel|>commentary",
        "assistant<|channel|>commentary to=functions.crm__find",
        "<｜tool▁sep｜>crm__find",
        "[TOOL_CALLS]crm__find",
        " crm__find\n",
        "crm__find()",
    ],
)
def test_a_wrapped_name_is_read_and_told(name):
    named = resolve(name)

    assert named.spec.name == "crm.find"
    assert named.mend.endswith('" as crm.find')


@pytest.mark.parametrize("name", ["find", "functions.find", "other.crm__find", "crm__fnd", ""])
def test_a_name_is_never_guessed(name):
    assert resolve(name) is None


def test_a_name_that_holds_two_tools_means_neither():
    assert resolve("crm__find<|call|>crm__drop") is None


def test_a_name_that_could_lose_one_prefix_or_two_means_neither():
    assert resolve("functions.tool.crm__find", "tool.crm__find") is None


@pytest.mark.parametrize("name", ["tool.crm__find", "functions.crm__find"])
def test_a_real_namespace_is_not_taken_for_a_prefix(name):
    assert resolve(name, name).spec.name == name
