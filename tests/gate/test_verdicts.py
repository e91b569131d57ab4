"""Whole verdicts, on calls and rule sets that have more than one of a thing."""

import json
from dataclasses import replace

import pytest

from tests.gate.harness import judge, make_call, make_parts
from toolchat.core.tools import ToolSpec
from toolchat.gate import policy
from toolchat.gate.repeats import fingerprint_of


def touching(world, *names, tool="a.b", effect="read", **resources):
    return make_call(tool, effect, paths=[str(world.folder / name) for name in names], **resources)


def test_a_secret_file_asks_even_after_an_ordinary_one(world):
    assert judge(world, touching(world, "a", ".env")).action == "ask"


def test_a_covered_command_does_not_cover_the_path_beside_it(world):
    call = touching(world, "a", effect="write", commands=["ls"])

    assert judge(world, call, allow=("a.b(ls)",)).action == "ask"


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        (".env", {}, ".env is a secret file"),
        (".git/x", {}, ".git/x is protected: it can make code run"),
        ("x", {"deny": ("fs.read(x)",)}, "x is denied to fs.read"),
        ("x", {"ask": "all"}, "every call asks"),
        ("x", {}, "no rule allows it"),
    ],
)
def test_a_verdict_says_why_it_asks(world, name, options, reason):
    verdict = judge(world, touching(world, name, effect="write"), **options)

    assert (verdict.action, verdict.reason) == ("ask", reason)


@pytest.mark.parametrize(
    ("options", "size_problem", "action"),
    [
        ({"allow": ("a.b(.env)", "a.b(x)")}, None, "run"),
        ({"allow": ("a.b(~/work/.env)", "a.b(~/work/x)")}, None, "run"),
        ({"allow": ("a.b(.env)",), "ask": "irreversible"}, None, "run"),
        ({"allow": ("a.b(.env)",), "ask": "irreversible"}, "too much", "ask"),
        ({"allow": ("a.b(.env)",)}, None, "ask"),
    ],
)
def test_a_call_on_a_secret_stays_sensitive(world, monkeypatch, options, size_problem, action):
    monkeypatch.setattr(policy, "find_size_problem", lambda paths: size_problem)

    verdict = judge(world, touching(world, ".env", "x", effect="write"), **options)

    assert verdict.action == action
    assert verdict.sensitive is True


def test_a_plain_string_is_denied_as_a_path_from_home(world):
    call = make_call("files.read", arguments={"path": str(world.folders.home / "notes/a")})

    assert judge(world, call, deny=("files.read(~/notes)",)).action == "deny"


def test_every_deny_rule_reaches_a_tool_that_walks_folders(world):
    rules = ("fs.read(~/work/a)", "fs.search(b)", "fs.write(c)")
    filters = make_parts(world, deny=rules).gate.policy.read_denied_paths("fs.search")

    assert [name for name in "abc" if any(each.matches_text(name) for each in filters)] == [
        "a",
        "b",
    ]


@pytest.mark.parametrize(
    ("written", "allowed"),
    [([], "prod"), (["env"], "prod"), (["region"], "eu"), (["region", "size"], "prod")],
)
def test_among_defaults_a_pattern_is_for_the_only_one_written_or_the_first(world, written, allowed):
    values = {"env": "prod", "region": "eu", "size": "small"}
    call = replace(
        make_call("ops.deploy", arguments={name: values[name] for name in written}),
        canonical_arguments=json.dumps(values),
        chosen_arguments="{}",
    )

    actions = {
        each: judge(world, call, allow=(f"ops.*({each})",)).action for each in values.values()
    }

    assert [each for each, action in actions.items() if action == "run"] == [allowed]


def test_warnings_of_every_kind_come_together(world):
    world.configure('[settings.a]\ndeny = ["a.b"]')
    rules = {"deny": ("fs.b(/x)", "slow.b", "fs.b(y)"), "allow": ("fs.b(/z)", "slow.c")}
    tools = [ToolSpec(name="fs.b", parameters={}, resource_kinds=["path"])]

    misplaced, deny, allow = make_parts(world, **rules).gate.policy.list_warnings(tools, ["slow"])

    assert "[settings.a]" in misplaced
    assert deny.startswith("Check the deny rule fs.b(/x)")
    assert allow.startswith("Check the allow rule fs.b(/z)")


def test_the_order_of_keys_does_not_change_a_fingerprint():
    one = make_call("a.b", arguments={"x": 1, "y": 2})
    other = make_call("a.b", arguments={"y": 2, "x": 1})

    assert fingerprint_of(one) == fingerprint_of(other)


def test_two_kinds_of_read_of_one_file_are_no_repeats(world):
    assert fingerprint_of(touching(world, "a")) != fingerprint_of(touching(world, "a", tool="a.c"))


def test_what_git_does_in_a_folder_is_no_change_to_it(world):
    world.write(".git/index", "one")
    before = fingerprint_of(touching(world, ""))

    world.write(".git/index", "other")

    assert fingerprint_of(touching(world, "")) == before


def test_a_command_is_told_which_variables_to_withhold(world):
    world.variables["GITHUB_TOKEN"] = "a"

    context = make_parts(world).gate.context_for(make_call("a.b", commands=["ls"]))

    assert "GITHUB_TOKEN" in context.withheld_variables
