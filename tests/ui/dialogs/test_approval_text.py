from dataclasses import replace

import pytest

from tests.ui.dialogs.requests import WORKSPACE, make_request
from tests.ui.render.drawing import draw
from toolchat.sdk.api import Preview
from toolchat.ui.dialogs.approval_text import describe_call, describe_grant, describe_reason


def draw_call(request):
    return draw(describe_call(request, WORKSPACE), 80)


@pytest.mark.parametrize(
    ("arguments", "rows"),
    [
        ({}, ["No arguments."]),
        ({"to": "ada", "n": 1}, ['to         "ada"', "n          1"]),
        ({"to": "a\nb"}, ["to", "│ a", "│ b"]),
        ({"to": "x" * 58}, ["to", "│ " + "x" * 58]),
        ({"to": [1]}, ["to", "│ [", "│   1", "│ ]"]),
        ({"\x1b[2J": 1}, ["␛[2J", "│ 1"]),
    ],
)
def test_how_arguments_are_shown(arguments, rows):
    assert draw_call(make_request(arguments)) == rows


def test_what_will_run_is_shown_and_a_default_is_marked():
    request = make_request({"env": "live"})
    call = replace(request.call, canonical_arguments='{"env": "prod", "force": true, "to": [1]}')

    assert draw_call(replace(request, call=call))[:3] == [
        'env        "prod"',
        "force      true (default)",
        "to (default)",
    ]


def test_a_link_is_named_with_where_it_leads():
    request = make_request(aliases={"/shop/.env": "notes.txt"})
    assert draw_call(request)[0] == "notes.txt is a link to .env"


def test_a_command_that_is_its_own_preview_is_shown_once():
    request = make_request({"command": "ls"}, preview=Preview("ls"), commands=["ls"])
    assert draw_call(request) == ["ls"]


def test_a_preview_hides_no_other_argument_of_a_command():
    request = make_request({"command": "rm x"}, preview=Preview("ls"), commands=["rm x"])
    assert draw_call(request) == ["ls", "", 'command    "rm x"']


def test_a_preview_hides_no_argument_of_a_call_without_commands():
    request = make_request(preview=Preview("ada"))
    assert draw_call(request) == ["ada", "", 'to         "ada"']


@pytest.mark.parametrize(
    ("rules", "text"),
    [
        (("lab.send",), "^s grants lab.send, for all its calls"),
        (("a.b(x)", "a.b([y])"), "^s grants a.b(x), a.b([y])"),
        ((), "No narrow rule can be offered for this call."),
        (("x" * 161,), "No narrow rule can be offered for this call."),
    ],
)
def test_the_grant_is_spelled_out(rules, text):
    assert describe_grant(make_request(rules=rules)).plain == text


def test_the_reason_comes_with_the_effect_and_the_note():
    request = make_request(preview=Preview("", note="[/b] note"), edited=True)
    expected = "irreversible · edited by you; it changes things\n[/b] note"
    assert describe_reason(request).plain == expected
