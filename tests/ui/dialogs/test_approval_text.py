from dataclasses import replace

import pytest

from tests.ui.dialogs.requests import WORKSPACE, make_request
from tests.ui.render.drawing import draw
from toolchat.sdk.api import Preview
from toolchat.ui.dialogs.approval.text import describe_call, describe_reason

DIFF = Preview("@@ -7 +7,2 @@\n-x\n+one\n+two", "diff")
DIFF_ROWS = ["7 - x", "7 + one", "8 + two"]


def draw_call(request):
    return draw(describe_call(request, WORKSPACE, unfolded=False), 80)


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


def test_an_edit_shows_nothing_but_its_path_and_its_diff():
    arguments = {"path": "a.py", "old": "x", "new": "y", "replace_all": False}
    request = make_request(arguments, tool="fs.edit", preview=DIFF)
    assert draw_call(request) == ['path       "a.py"', *DIFF_ROWS]


def test_an_edit_of_every_occurrence_says_so():
    request = make_request({"old": "x", "replace_all": True}, tool="fs.edit", preview=DIFF)
    assert draw_call(request) == ["replace_all true", *DIFF_ROWS]


def test_a_plugins_text_is_left_out_if_its_diff_holds_it_whole():
    assert draw_call(make_request({"text": "one\ntwo\n"}, preview=DIFF)) == DIFF_ROWS


@pytest.mark.parametrize("value", ["one\ntwo\nrm -rf", "x\none", "one", False])
def test_a_plugins_diff_hides_no_argument_that_it_does_not_show(value):
    rows = draw_call(make_request({"new": value}, preview=DIFF))
    assert rows[0].startswith("new")


def test_a_note_too_long_for_the_heading_is_shown_whole():
    request = make_request(preview=Preview("", note="word " * 50 + "last"))
    assert any(row.endswith("last") for row in draw_call(request))


def test_a_call_that_asks_again_says_why():
    request = replace(make_request(), has_changed=True)
    assert "it has changed since you approved it" in describe_reason(request).plain


def test_the_reason_comes_with_the_effect_and_the_note():
    request = make_request(preview=Preview("", note="[/b] note"), edited=True)
    expected = "irreversible · edited by you; it changes things · [/b] note"
    assert describe_reason(request).plain == expected
