"""The wider grants that the dialog offers."""

import pytest

from tests.gate.harness import judge, make_call
from toolchat.core.approval import Approve, Deny, Grant, RuleSource
from toolchat.gate.rules.wide import suggest_wide_grant


def offer_for(world, command, *, tool="shell.run", is_sandboxed=True):
    call = make_call(tool, commands=[command])
    return suggest_wide_grant(call, judge(world, call), is_sandboxed=is_sandboxed)


async def test_the_grant_of_all_edits_spares_secrets_protected_places_and_deletes(world):
    offers = []

    async def grant_at_first(request):
        offers.append(request.wide_grant)
        if request.position > 1:
            return Deny()
        return Approve(request, Grant(request.wide_grant.rules, RuleSource.SESSION_GRANT))

    conversation = await world.conversation(grant_at_first, shipped=True)
    results = await world.turn(
        conversation,
        ("fs.write", {"path": "a", "content": "x"}),
        ("fs.edit", {"path": "a", "old": "x", "new": "y"}),
        ("fs.write", {"path": "deep/er/.b", "content": "x"}),
        ("fs.write", {"path": ".env", "content": "x"}),
        ("fs.write", {"path": ".git/hooks/pre-commit", "content": "x"}),
        ("fs.delete", {"path": "a"}),
    )

    assert results[:3] == ["Created a.", "Edited a.", "Created deep/er/.b."]
    assert results[3:] == ["[error] denied by the user"] * 3
    assert offers[1:] == [None] * 3


@pytest.mark.parametrize(
    ("command", "patterns"),
    [
        ("pytest -q tests", ["pytest", "pytest *"]),
        ("git status", ["git status", "git status *"]),
        ("cd a* && ls -l", ["cd a[*]", "ls", "ls *"]),
    ],
)
def test_a_routine_command_can_be_granted_with_any_arguments(world, command, patterns):
    rules = offer_for(world, command).rules

    assert rules == tuple(f"shell.run({pattern})" for pattern in patterns)
    assert judge(world, make_call("shell.run", commands=[command]), allow=rules).action == "run"


@pytest.mark.parametrize(
    ("command", "warns"),
    [("git diff", True), ("ls && pytest", True), ("cat a | wc -l", False), ("git status", False)],
)
def test_the_offer_warns_if_some_arguments_would_destroy_files(world, command, warns):
    assert bool(offer_for(world, command).warning) == warns


@pytest.mark.parametrize("command", ["rm a", "python a.py", "git push", "lsof", "cat a > b"])
def test_no_other_command_is_offered_a_wide_grant(world, command):
    assert offer_for(world, command) is None


def test_no_command_is_offered_a_wide_grant_outside_the_sandbox(world):
    assert offer_for(world, "cat a", is_sandboxed=False) is None
