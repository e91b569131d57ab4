"""How long a call waited for the user, which no event records."""

from tests.sessions.scripts import make_call
from toolchat.core import events as ev
from toolchat.sessions.trace import Trace


def trace_second_call(effect, *timed_events):
    """A read starts at second 1, and the call behind it has the given effect."""
    start = [
        (0, ev.RequestSent(url="", api="chat", model="", first_call=1, body=[])),
        (1, ev.ReplyEnded(calls=[make_call(1), make_call(2)])),
        (1, ev.CallReady(1, "lab.echo", "read", {})),
        (1, ev.CallReady(2, "lab.echo", effect, {})),
        (1, ev.CallDecided(1, True, "default")),
        (1, ev.CallRunning(1, "read", "")),
    ]
    return Trace([ev.Record(*each) for each in (*start, *timed_events)]).find_call(2)


READ_ENDS = (5, ev.CallEnded(1, "done", "", seconds=4))


def test_a_change_is_asked_about_once_the_reads_have_ended():
    step = trace_second_call("write", READ_ENDS, (35, ev.CallDecided(2, True, "the user")))

    assert step.summary.endswith("approved by the user · waited 30 s")


def test_a_read_is_asked_about_while_another_runs():
    step = trace_second_call("read", READ_ENDS, (35, ev.CallDecided(2, False, "the user")))

    assert step.waited == 34


def test_a_warning_about_a_grant_does_not_hide_the_wait():
    decided = ev.CallDecided(2, True, "the user, with lab.* granted for this session")

    step = trace_second_call("write", READ_ENDS, (35, ev.Notice("It is broad.")), (35, decided))

    assert step.waited == 30


def test_a_call_that_a_rule_allowed_has_not_waited():
    step = trace_second_call("write", READ_ENDS, (35, ev.CallDecided(2, True, "--allow")))

    assert "waited" not in step.summary
