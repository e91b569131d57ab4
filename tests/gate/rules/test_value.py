from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.gate.harness import judge, make_call
from toolchat.core.approval import Rule, RuleSource
from toolchat.gate.rules import matching, value
from toolchat.gate.rules.path import Roots
from toolchat.gate.rules.targets import find_targets

ROOTS = Roots(workspace=Path("/people/ada/shop"), home=Path("/people/ada"))


@pytest.mark.parametrize(
    ("pattern", "leaf", "is_denied"),
    [
        ("prod", " PROD\n", True),
        ("PROD", "ｐｒｏｄ", True),
        ("prod", "production", False),
        ("[!a-z]*", "Prod", True),
        ("drop *", "DROP", True),
        ("*@corp.com", "The Boss <boss@corp.com>", True),
        ("*@corp.com", "a@b.c, boss@corp.com; d@e.f", True),
        ("*@corp.com", "boss@corp.community", False),
        ("*@corp.com", "boss@corp.com (Boss)", True),
        ("DROP TABLE*", "drop\n  table a", True),
        ("prod", "not for prod", False),
        ("7", 7.0, True),
        ("7.0", 7, True),
        ("7", 8, False),
        ("1", True, False),
        ("1*", 15, True),
        ("true", True, True),
        ("True", True, True),
        ("null", None, True),
        ("a.test", "HTTPS://A.test/x", True),
        ("a.test", "http://a.test/x", True),
        ("a.test", "https://b.test/x", False),
        ("a.test", "https://", False),
        ("a.test", "ftp://a.test/x", False),
        ("private/**", "docs/../private/a", True),
        ("private/**", "/people/ada/shop/private/a", True),
        ("~/notes/**", "/people/ada/notes/a", True),
        ("/people/ada/notes", "~/notes/a", True),
        ("private/**", "/elsewhere/private/a", False),
        ("private/**", "./private/a\nb", False),
        ("/people/**", "text/plain", False),
        ("~/shop/**", "hello", False),
        ("~/notes/**", "../notes/a", True),
        ("~/shop/private/**", "private/a", True),
        ("private", "my/private/words", False),
    ],
)
def test_a_deny_pattern_is_wide(pattern, leaf, is_denied):
    assert value.denies(pattern, ["other\nwords", leaf], ROOTS) == is_denied


@pytest.mark.parametrize(
    ("pattern", "leaf", "is_allowed"),
    [
        ("test", "test", True),
        ("test", "TEST", False),
        ("test", "test, prod", False),
        ("5.0", 5, True),
        ("5", "5.0", False),
        ("5", 50, False),
        ("9007199254740993", 9007199254740992, False),
        ("False", False, True),
        ("/docs/*", "/docs/a..b", True),
        ("/docs/*", "/docs/../private", False),
        ("../docs/*", "../docs/a", True),
        ("*", "../a", True),
        ("https://*.a.test/*", "https://x.a.test/1", True),
        ("https://*.a.test/*", "https://b.test/x.a.test/1", False),
        ("*1", "https://b.test/1", True),
        ("app://*", "app://1", True),
    ],
)
def test_an_allow_pattern_is_narrow(pattern, leaf, is_allowed):
    assert value.allows(pattern, leaf) == is_allowed


def nestings(leaves):
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(addresses, inner, max_size=2),
        max_leaves=6,
    )


def call_with(argument):
    return make_call("mail.send", arguments={"to": argument})


RULE = Rule.parse("mail.*(*@corp.com)", RuleSource.USER_CONFIG)
addresses = st.sampled_from(["a@corp.com", "b@other.com"])


@given(nestings(addresses | st.integers() | st.none()))
def test_a_value_is_denied_at_any_depth(argument):
    assert matching.denies(RULE, call_with(argument), ROOTS) == ("@corp.com" in repr(argument))


@given(nestings(addresses))
def test_a_nested_argument_is_allowed_only_if_all_of_it_matches(argument):
    targets = find_targets(call_with(argument), ROOTS.workspace)
    is_all_inside = not any(text in repr(argument) for text in ("@other.com", "[]", "{}"))

    assert bool(matching.find_covering_rules([RULE], targets, ROOTS)) == is_all_inside


def test_a_deny_pattern_may_span_an_object(world):
    call = make_call("db.find", arguments={"where": {"role": "admin"}})

    assert judge(world, call, deny=("db.find(*role*admin*)",)).action == "deny"


def test_a_deny_rule_for_files_is_not_matched_against_their_text(world):
    arguments = {"path": "a.txt", "content": "see b.log"}
    call = make_call("fs.write", "write", arguments, paths=[str(world.folder / "a.txt")])

    assert judge(world, call, deny=("fs.*(*.log)",)).action == "ask"


def test_a_server_that_is_named_fs_has_its_values_judged(world):
    call = make_call("fs.write", arguments={"path": "b.log"})

    assert judge(world, call, deny=("fs.*(*.log)",)).action == "deny"
