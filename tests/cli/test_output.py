"""What the commands print, given what they have to say."""

import json
import sys

import pytest

from toolchat.cli.headless import print_notice
from toolchat.cli.output import format_table, print_error, print_result
from toolchat.cli.printers import JsonPrinter, TextPrinter
from toolchat.core import events as ev
from toolchat.core.status import ModelProgress, SettingsChanged

ASKING = ev.ReplyEnded(calls=[ev.Call(number=1, id="c0", name="lab__echo", arguments="{}")])


def print_as_text(*events):
    printer = TextPrinter(lambda text: text.replace("secret", "***"))
    for event in events:
        printer(event)


def test_a_terminal_obeys_nothing_in_a_result_or_an_error(capsys):
    print_result("a\x1b]0;title\x07")
    print_error("b\x1b]0;title\x07")

    assert capsys.readouterr() == ("a␛]0;title␇\n", "b␛]0;title␇\n")


def test_a_table_is_aligned_by_cells():
    table = format_table([["京都", "a", ""], ["\x1b", "bb", "c"]])

    assert table.splitlines() == ["京都  a", "␛     bb  c"]


def test_a_pipe_gets_a_reply_only_once_it_is_whole(capsys):
    print_as_text(ev.TextDelta("thinking"), ev.ReplyEnded(text="one\r\ntwo\n\n"))

    assert capsys.readouterr().out == "one\ntwo\n"


def test_a_terminal_gets_a_reply_as_it_comes(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)

    print_as_text(ev.TextDelta("one "), ev.TextDelta("\x1b[2J"), ev.ReplyEnded(text="one \x1b[2J"))

    assert capsys.readouterr().out == "one ␛[2J\n"


def test_a_terminal_gets_a_corrected_reply_again(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)

    print_as_text(ev.TextDelta("Do go"), ev.ReplyEnded(text="Do not go"))

    assert capsys.readouterr().out == "Do go\nDo not go\n"


def test_a_pipe_gets_no_key_that_the_model_repeats(capsys):
    print_as_text(ev.ReplyEnded(text="It is secret."))

    assert capsys.readouterr().out == "It is ***.\n"


def test_a_call_and_its_result_go_to_stderr(capsys):
    print_as_text(
        ASKING,
        ev.CallReady(1, "lab.echo", "read", {"text": "a"}),
        ev.CallEnded(1, "done", "one\ntwo", seconds=2),
    )

    assert capsys.readouterr() == ("", '● lab.echo {"text": "a"}\n✓ lab.echo 2.0 s: one two\n')


def test_a_call_that_did_not_run_has_another_mark(capsys):
    print_as_text(ASKING, ev.CallEnded(1, "denied", "[error] denied"))

    assert capsys.readouterr().err == "✗ lab.echo [error] denied\n"


def test_a_providers_own_call_is_mentioned(capsys):
    print_as_text(ev.ReplyEnded(hosted=[("web_search", "tea")]))

    assert capsys.readouterr().err == "◇ web_search, run by the provider: tea\n"


def test_a_line_of_json_is_masked(capsys):
    printer = JsonPrinter("abc", lambda text: text.replace("secret", "***"))

    printer(ev.TextDelta("a secret"))

    assert json.loads(capsys.readouterr().out)["text"] == "a ***"


def test_what_only_a_screen_needs_is_not_printed_as_json(capsys):
    JsonPrinter("abc", str)(SettingsChanged())

    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("event", "printed"),
    [
        (ev.Notice("Mind this."), "Mind this.\n"),
        (ModelProgress("Downloading"), "Downloading\n"),
        (ModelProgress(""), ""),
        (ev.SavingChanged("The disk is full."), "Not saved: The disk is full.\n"),
        (ev.SavingChanged(""), "Saving has resumed.\n"),
    ],
)
def test_notices_go_to_stderr(capsys, event, printed):
    print_notice(event)

    assert capsys.readouterr() == ("", printed)
