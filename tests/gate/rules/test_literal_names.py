"""Rules and grants for tools whose names are their program's own."""

import pytest

from tests.gate.harness import judge, make_call, make_parts
from toolchat.core.approval import Grant, RuleSource
from toolchat.core.toolset import ValidatedCall
from toolchat.dialects.foreign.declarations import read_declaration
from toolchat.gate.grants import Grants


def call_declared(name, namespace=""):
    spec = read_declaration({"type": "function", "name": name}, namespace)
    return ValidatedCall(spec, {"id": "A1"}, '{"id": "A1"}')


@pytest.mark.parametrize(
    ("rule", "name", "action"),
    [
        ("a__b", "a__b", "run"),
        ("a.b", "a__b", "ask"),
        ("a", "a__b", "ask"),
        ("a__b", "a.b", "ask"),
        ("mcp__fs__*", "mcp__fs__read", "run"),
        ("github:issues/*", "github:issues/create", "run"),
        ("get_order(A*)", "get_order", "run"),
        ("get_order(B*)", "get_order", "ask"),
    ],
)
def test_an_allow_rule_takes_a_declared_name_as_it_is_written(world, rule, name, action):
    assert judge(world, call_declared(name), allow=(rule,)).action == action


@pytest.mark.parametrize(
    ("rule", "name", "namespace", "action"),
    [
        ("a__b", "a__b", "", "deny"),
        ("a.b", "a__b", "", "deny"),
        ("a__b", "a.b", "", "deny"),
        ("mcp__fs__*", "mcp__fs__read", "", "deny"),
        ("mcp__fs", "mcp__fs__read", "", "deny"),
        ("mcp__fs__*", "read", "mcp__fs", "deny"),
        ("spawn", "spawn", "agents", "deny"),
        ("a:b(A1)", "a:b", "", "deny"),
        ("mcp__fs", "mcp__fsck__run", "", "ask"),
        ("get", "get_order", "", "ask"),
    ],
)
def test_a_deny_rule_covers_any_spelling_of_a_declared_name(world, rule, name, namespace, action):
    assert judge(world, call_declared(name, namespace), deny=(rule,)).action == action


def judge_after_granting(world, granted, call):
    policy = make_parts(world).gate.policy
    grants = Grants(world.folder, world.folders)
    rules = policy.judge(granted, grants, attended=True).suggested_rules
    grants.add(Grant(rules, RuleSource.WORKSPACE_GRANT), [granted.spec])
    return policy.judge(call, grants, attended=True).action


@pytest.mark.parametrize("name", ["a__b", "a:b/c", "get order (new)", "a[0]*", "fs.read:raw"])
def test_the_suggested_rule_covers_a_declared_tool_of_any_name(world, name):
    assert judge_after_granting(world, call_declared(name), call_declared(name)) == "run"


@pytest.mark.parametrize("name", ["crm", "crm.find", "crm__find"])
def test_a_grant_for_a_declared_tool_covers_no_plugin(world, name):
    assert judge_after_granting(world, call_declared(name), make_call("crm.find")) == "ask"


@pytest.mark.parametrize("name", ["crm.find", "crm__find"])
def test_a_grant_for_a_plugin_covers_no_declared_tool(world, name):
    assert judge_after_granting(world, make_call("crm.find"), call_declared(name)) == "ask"
