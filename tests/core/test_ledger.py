import itertools

import pytest

from toolchat.core import events as ev
from toolchat.core.ledger import Ledger

NUMBERS = itertools.count(1)
NEW_TURN = ev.TurnStarted("go")
GOING_ON = ev.TurnStarted(None)
REPLY = ev.ReplyEnded(usage=ev.Usage(10, 2))
RESULT = ev.CallEnded(1, "done", "shown", whole="the whole of it")


def ledger_of(*events):
    ledger = Ledger()
    for event in events:
        ledger.apply(event)
    return ledger


def running(fingerprint, effect):
    return ev.CallRunning(next(NUMBERS), effect, fingerprint)


def test_a_turn_counts_its_calls_and_what_the_model_read_of_them():
    ledger = ledger_of(NEW_TURN, RESULT, RESULT)

    assert ledger.turn_calls == 2
    assert ledger.turn_result_chars == 10


@pytest.mark.parametrize("start", [NEW_TURN, GOING_ON])
def test_each_start_grants_the_budget_again(start):
    ledger = ledger_of(RESULT, start)

    assert ledger.turn_calls == 0
    assert ledger.turn_result_chars == 0


def test_a_new_turn_starts_its_own_usage_but_not_the_sessions():
    ledger = ledger_of(REPLY, NEW_TURN, REPLY, ev.ReplyEnded())

    assert ledger.turn_usage == ev.Usage(10, 2)
    assert ledger.session_usage == ev.Usage(20, 4)


def test_going_on_keeps_the_turns_usage():
    assert ledger_of(REPLY, GOING_ON, REPLY).turn_usage == ev.Usage(20, 4)


@pytest.mark.parametrize(("start", "is_remembered"), [(NEW_TURN, False), (GOING_ON, True)])
def test_a_call_is_remembered_until_a_new_turn(start, is_remembered):
    assert ledger_of(running("a", "irreversible"), start).has_run("a") == is_remembered


@pytest.mark.parametrize(
    ("events", "has_changes"),
    [
        ([running("a", "write")], False),
        ([running("a", "read"), running("b", "read")], False),
        ([running("a", "read"), running("b", "write")], True),
        ([running("a", "read"), running("b", "write"), running("a", "read")], False),
    ],
)
def test_only_another_calls_later_change_counts(events, has_changes):
    assert ledger_of(*events).has_changes_since("a") == has_changes


@pytest.mark.parametrize(
    ("effect", "state", "counts"),
    [
        ("irreversible", "done", True),
        ("irreversible", "failed", True),
        ("irreversible", "cancelled", True),
        ("irreversible", "unknown", True),
        ("irreversible", "denied", False),
        ("irreversible", "not_run", False),
        ("read", "done", True),
        ("read", "failed", False),
        ("read", "cancelled", False),
    ],
)
def test_a_call_counts_as_run_if_it_may_have_had_its_effect(effect, state, counts):
    start = running("a", effect)

    assert ledger_of(start, ev.CallEnded(start.call, state, "")).has_run("a") == counts


def test_a_change_that_is_held_back_frees_only_reads():
    held_back = [ev.CallReady(0, "fs.edit", "write", {}), ev.CallEnded(0, "not_run", "")]

    ledger = ledger_of(running("a", "read"), running("b", "irreversible"), *held_back)

    assert not ledger.has_run("a")
    assert ledger.has_run("b")


AT_LIMIT = ev.TurnEnded("limit")
RAN = ev.CallRunning(1, "write", "a")
FAILED = ev.CallEnded(1, "failed", "")


@pytest.mark.parametrize(
    ("events", "is_retry"),
    [
        pytest.param([RAN, FAILED, GOING_ON], True, id="a retry"),
        pytest.param([RAN, FAILED], False, id="the model's own second try"),
        pytest.param([RAN, RESULT, GOING_ON], False, id="it had worked"),
        pytest.param([RAN, FAILED, AT_LIMIT, GOING_ON], False, id="going on after a limit"),
        pytest.param(
            [RAN, FAILED, GOING_ON, ev.CallRunning(2, "write", "a")], False, id="it has run since"
        ),
    ],
)
def test_only_the_users_retry_excuses_a_call_that_failed(events, is_retry):
    assert ledger_of(NEW_TURN, *events).was_retried_after_failure("a") == is_retry
