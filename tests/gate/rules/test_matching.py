"""Rules against whole calls, and the rules that are suggested for one."""

from pathlib import Path

import pytest

from tests.gate.harness import judge, make_call, make_parts
from toolchat.core.approval import Grant, Rule, RuleSource
from toolchat.gate.rules.matching import denied_paths
from toolchat.gate.rules.path import Roots
from toolchat.gate.rules.targets import find_targets, suggest_rules


@pytest.mark.parametrize(
    ("rule", "action"),
    [("crm", "deny"), ("CRM.f*", "deny"), ("crm__find", "deny"), ("cr", "ask"), ("crm.a", "ask")],
)
def test_a_rule_names_a_tool_or_its_namespace_in_any_case(world, rule, action):
    assert judge(world, make_call("crm.Find"), deny=(rule,)).action == action


@pytest.mark.parametrize(
    ("pattern", "arguments", "action"),
    [
        ("a*", {"to": "ada"}, "run"),
        ("a*", {"to": "bob"}, "ask"),
        ("a*", {"to": "ada", "copy": "bob"}, "ask"),
        ("*", {"to": ""}, "ask"),
        ("*", {}, "ask"),
    ],
)
def test_a_value_is_allowed_only_as_the_one_argument(world, pattern, arguments, action):
    call = make_call("crm.find", arguments=arguments)

    assert judge(world, call, allow=(f"crm.find({pattern})",)).action == action


def test_a_value_is_denied_in_any_argument(world):
    call = make_call("crm.find", arguments={"to": "ada", "copy": 7})

    assert judge(world, call, deny=("crm.find(7)",)).action == "deny"


@pytest.fixture
def move(world):
    return make_call("fs.move", paths=[str(world.folder / name) for name in "ab"])


def test_an_allow_rule_for_one_of_two_paths_is_not_enough(world, move):
    assert judge(world, move, allow=("fs.move(a)",)).action == "ask"


def test_two_allow_rules_can_cover_a_call_between_them(world, move):
    verdict = judge(world, move, allow=("fs.move(a)", "fs.move(b)"))

    assert verdict.reason == "rule fs.move(a) (--allow), rule fs.move(b) (--allow)"


def test_a_deny_rule_for_one_of_two_paths_is_enough(world, move):
    assert judge(world, move, deny=("fs.move(b)",)).action == "deny"


@pytest.mark.parametrize(
    ("rule", "count"),
    [("fs.search(a)", 1), ("fs.read(a)", 1), ("fs.write(a)", 0), ("fs.read", 0)],
)
def test_a_search_skips_what_may_not_be_searched_or_read(rule, count):
    deny = [Rule.parse(rule, RuleSource.DENY_OPTION)]

    assert len(denied_paths("fs.search", deny, Roots(Path("/shop"), Path("/ada")))) == count


@pytest.mark.parametrize(
    ("resources", "rules"),
    [
        ({}, ("a.b",)),
        ({"paths": ["/work/x*"]}, ("a.b(x[*])",)),
        ({"commands": ["ls  -l; pwd; pwd"]}, ("a.b(ls -l)", "a.b(pwd)")),
        ({"paths": ["/work/.env "]}, ("a.b(.env[ ])",)),
        ({"paths": ["/work/a)\n*\nb(c"]}, ()),
        ({"commands": ["ls *"]}, ("a.b(ls [*])",)),
        ({"commands": ["ls > x"]}, ()),
        ({"paths": ["/work/a"], "commands": ["ls > x"]}, ()),
        ({"urls": ["https://A.test:81/x"]}, ("a.b(a.test:81)",)),
        ({"urls": ["https://a.test/x"]}, ("a.b(a.test)",)),
        ({"urls": ["https://a@b.test"]}, ()),
    ],
)
def test_the_suggested_rules_are_the_narrowest(resources, rules):
    call = make_call("a.b", **resources)

    assert suggest_rules(call, find_targets(call, Path("/work"))) == rules


def test_an_earlier_grant_for_a_name_that_ends_in_a_space_covers_no_other_file(world):
    parts = make_parts(world)
    grants = parts.new_grants()
    grants.add(Grant(("fs.read(.env )",), RuleSource.WORKSPACE_GRANT))
    call = make_call("fs.read", "read", paths=[str(world.folder / ".env")])

    assert parts.gate.policy.judge(call, grants, attended=True).action == "ask"


def test_a_link_is_denied_by_its_own_name_too(world):
    real = str(world.folder / "today.txt")
    call = make_call("fs.read", "read", paths=[real], aliases={real: "./a/../latest.log"})

    assert judge(world, call, deny=("fs.read(*.log)",)).action == "deny"


@pytest.mark.parametrize(
    ("tool", "effect", "name", "action"),
    [
        ("notes.show", "read", "private/a", "deny"),
        ("notes.show", "read", "public", "run"),
        ("fs.edit", "write", "private/a", "ask"),
        ("fs.edit", "write", "public", "run"),
        ("mail.attach", "irreversible", "private/a", "ask"),
        ("fs.write", "write", "private/a", "run"),
        ("fs.delete", "write", "private/a", "run"),
    ],
)
def test_what_may_not_be_read_reaches_the_model_by_no_other_tool(world, tool, effect, name, action):
    call = make_call(tool, effect, paths=[str(world.folder / name)])

    assert judge(world, call, allow=("*",), deny=("fs.read(private/**)",)).action == action


@pytest.mark.parametrize("rule", ["fs.read", "fs.write(a)"])
def test_no_other_rule_spreads_to_other_tools(world, rule):
    call = make_call("notes.show", "read", paths=[str(world.folder / "a")])

    assert judge(world, call, deny=(rule,)).action == "run"
