"""Which tools a request lists, and which it keeps back."""

import pytest

from toolchat.config.schema import Profile
from toolchat.core import events as ev
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.history import History
from toolchat.core.tools import ToolSpec
from toolchat.engine.examples import example_turns
from toolchat.engine.selection import (
    MAX_IN_A_REQUEST,
    MAX_UP_FRONT,
    Additions,
    ToolSelector,
    choose_deferred,
)


def make_tools(**sizes):
    tools = []
    for namespace, size in sizes.items():
        tools += [ToolSpec(name=f"{namespace}.t{n}", parameters={}) for n in range(size)]
    return tools


def select(tools, *, history=None, controls=None, found=(), cut=False, shipped=True, **features):
    history = history or History()
    profile = Profile(**{"paging": False} | features)
    selector = ToolSelector(tools, history, Additions.choose(profile, has_shipped_tools=shipped))
    history.apply(ev.ToolsLoaded(list(found)))
    descriptions = {spec.namespace: "About it." for spec in tools}
    controls = controls or ToolControls()
    return selector.select(tools, descriptions, profile, controls, has_cut_results=cut)


def listed_names(selection):
    return [spec.name for spec in selection.listed]


@pytest.mark.parametrize(
    ("sizes", "deferred"),
    [
        ({"a": 10, "b": 9}, set()),
        ({"a": 9, "b": 11}, {"b"}),
        ({"a": 18, "weather": 2}, {"weather"}),
        ({"a": 19, "weather": 1}, {"weather", "a"}),
        ({"a": 20, "b": 20}, {"a", "b"}),
    ],
)
def test_whole_namespaces_are_deferred_until_few_enough_tools_are_left(sizes, deferred):
    names = choose_deferred(make_tools(**sizes), Additions(paging=False, early_search=True))

    assert {name.partition(".")[0] for name in names} == deferred


def test_a_tool_can_ask_to_be_deferred():
    shy = ToolSpec(name="a.shy", parameters={}, defer=True)

    selection = select([*make_tools(a=1), shy])

    assert listed_names(selection) == ["a.t0", "tool_search"]
    assert selection.searchable == [shy]


def test_paging_takes_one_of_the_places():
    selection = select(make_tools(a=10, b=9), paging=True)

    assert listed_names(selection)[-2:] == ["tool_search", "result_read"]


@pytest.mark.parametrize(
    ("shipped", "features", "has_paging"),
    [
        (True, {"paging": None}, True),
        (True, {"paging": None, "example_turns": True}, False),
        (True, {"paging": False}, False),
        (False, {"paging": None}, False),
        (False, {"paging": True}, True),
    ],
)
def test_paging_comes_with_the_shipped_tools_or_when_it_is_asked_for(shipped, features, has_paging):
    selection = select(make_tools(a=1), shipped=shipped, **features)

    assert ("result_read" in listed_names(selection)) == has_paging


def test_paging_is_never_the_only_tool():
    assert select([], paging=True).listed == []


def test_without_the_shipped_tools_as_many_are_sent_as_a_server_takes():
    tools = make_tools(a=MAX_IN_A_REQUEST)

    assert select(tools, shipped=False).listed == tools


def test_without_the_shipped_tools_a_search_is_added_past_what_a_server_takes():
    selection = select(make_tools(a=MAX_IN_A_REQUEST + 1), shipped=False)

    assert listed_names(selection) == ["tool_search"]


def test_the_latest_finds_of_earlier_turns_stay_as_far_as_there_is_room():
    tools = make_tools(big=40)
    history = History()
    history.apply(ev.ToolsLoaded([spec.name for spec in tools]))

    names = listed_names(select(tools, history=history))

    assert len(names) == MAX_UP_FRONT
    assert names[-1] == "big.t39"


def test_a_request_never_has_more_tools_than_a_server_takes():
    tools = make_tools(big=200)

    selection = select(tools, found=[spec.name for spec in tools])

    assert len(selection.listed) == MAX_IN_A_REQUEST


def test_a_tool_that_the_user_names_is_not_deferred():
    controls = ToolControls(choice=ToolChoice.forcing("big.t3"))

    selection = select(make_tools(big=40), controls=controls, found=["big.t3"])

    assert listed_names(selection) == ["big.t3", "tool_search"]


def test_a_server_that_searches_is_sent_every_tool():
    tools = make_tools(big=40)

    selection = select(tools, api="responses", tool_search=True)

    assert selection.listed == tools
    assert len(selection.deferred_by_server) == 40


def test_a_server_that_cannot_be_told_to_call_nothing_is_sent_no_tools():
    controls = ToolControls(choice=ToolChoice("none"))

    assert select(make_tools(a=2), controls=controls, tool_choice=False).listed == []


def test_a_server_that_cannot_limit_tools_is_sent_only_the_allowed_ones():
    selection = select(make_tools(a=2), controls=ToolControls(allowed=("a.t1",)))

    assert listed_names(selection) == ["a.t1"]
    assert selection.allowed is None


def test_a_server_that_can_limit_tools_is_told_to_allow_paging_too():
    controls = ToolControls(allowed=("a.t1",))

    selection = select(
        make_tools(a=2), paging=True, cut=True, controls=controls, allowed_tools=True
    )

    assert listed_names(selection) == ["a.t0", "a.t1", "result_read"]
    assert selection.allowed == ("a.t1", "result_read")


def test_there_are_no_examples_without_their_tools():
    assert example_turns({"lab.echo"}) == []
