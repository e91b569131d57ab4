import json

import pytest

from tests.ui.render.drawing import draw
from toolchat.core.events import CallEnded, CallProgress, Media
from toolchat.ui.render.call_facts import CallFacts
from toolchat.ui.render.card import CallCard

TEN_LINES = "\n".join(f"line {number}" for number in range(1, 11))
DIFF = "@@ -1,3 +1,3 @@\n a\n-old text\n+new text\n c"


def make_card(result=None, *, name="fs.read", state="done", arguments=None, ended=(), **facts):
    call = CallFacts(7, name, index=2, state=state, valid_arguments=arguments, **facts)
    if result is not None:
        call.end(CallEnded(7, state, result, **dict(ended)))
    return CallCard(call)


def draw_body(card, *, rows=None):
    if rows is not None:
        card.select(rows)
    return [row.removeprefix(" " * 6) for row in draw([card], 56)[1:]]


# One line


def test_a_call_that_went_well_is_one_line_with_its_argument_and_outcome():
    card = make_card("x", arguments={"path": "a.py"}, ended={"outcome": "lines 1–9 of 30"})

    assert draw([card], 44) == ["  7 ✓ fs.read   a.py         lines 1–9 of 30"]
    assert draw([card.line], 44) == ["  7 ✓ fs.read a.py  lines 1–9 of 30"]


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ({"path": "src", "pattern": "def"}, "def"),
        ({"timeout": 5, "command": "ls\n  -l"}, "ls -l"),
        ({"city": "Ruse", "unit": "C"}, "Ruse"),
        ({"note": "", "order": 1042}, "order=1042"),
        ({"city": "\x1b[2J[b]"}, "␛[2J[b]"),
    ],
)
def test_the_main_argument(arguments, shown):
    assert draw([make_card("ok", arguments=arguments).line]) == [f"  7 ✓ fs.read {shown}  ok"]


@pytest.mark.parametrize(
    ("result", "ended", "shown"),
    [
        ("a\nb\n", {}, "2 lines"),
        ("x" * 1200, {}, "1,200 characters"),
        ("dot", {"media": [Media("image/png", "")]}, "1 picture"),
        ("ok", {"seconds": 2.14}, "ok · 2.1 s"),
        ("ok", {"seconds": 0.2}, "ok"),
    ],
)
def test_a_tool_that_names_no_outcome_gets_one(result, ended, shown):
    assert draw([make_card(result, ended=ended).line]) == [f"  7 ✓ fs.read {shown}"]


@pytest.mark.parametrize("depth", [20, 200])
def test_a_long_path_keeps_its_file_name(depth):
    card = make_card("ok", arguments={"path": "deep/" * depth + "prices.py"})

    assert draw([card.line], 34) == ["  7 ✓ fs.read …/deep/prices.py  ok"]


def test_a_long_outcome_keeps_its_end():
    outcome = "lines 1,614–1,740 of 3,825 · cut"
    card = make_card("ok", arguments={"path": "a.py"}, ended={"outcome": outcome})

    assert draw([card], 44) == ["  7 ✓ fs.read   a.py      lines 1,614… · cut"]


def test_a_shortened_outcome_stands_apart_from_the_duration():
    ended = {"outcome": "38 characters", "seconds": 3.3}
    card = make_card("x", arguments={"path": "a.py"}, ended=ended)

    assert draw([card], 44) == ["  7 ✓ fs.read   a.py      38 charac… · 3.3 s"]


def test_a_failure_names_its_cause_in_the_conversation():
    card = make_card("[error] no such file", state="failed")

    assert draw([card.line]) == ["  7 ✗ fs.read failed: no such file"]


def test_a_selected_call_is_marked_in_both_panes_without_colour():
    card = make_card("ok")
    draw([card, card.line])

    card.select(3)

    assert draw([card])[0].startswith("▸ 7")
    assert draw([card.line])[0].startswith("▸ 7")


@pytest.mark.parametrize("width", range(4, 60, 5))
def test_no_row_is_wider_than_a_usable_panel(width):
    card = make_card("東京" * 90, name="東.京" * 9, arguments={"path": "東京/" * 30, "b": [1] * 50})
    card.select(4)

    assert max(row.cell_length for row in card.rows(width)) <= max(width, 14)
    assert card.line.rows(width)[0].cell_length <= width


# While it streams


def test_the_streams_index_shows_while_a_call_assembles():
    card = make_card(state="streaming", fragments=['{"path": "a'])

    assert draw([card], 30) == ["  7 ◌ fs.read          index 2", '      path  "a▌']


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("", []),
        ('{"a": "\\u4eac', ['a  "京▌']),
        ('({"a": 1, "bb": "x', ["a   1", 'bb  "x▌']),
        ('{"a": "x"}', ['a  "x"']),
        ("free text", ['"free text▌']),
        ('{"a": "1\\n2\\n3\\n4', ["a  4 lines, 7 characters", "│ 2", "│ 3", "│ 4▌"]),
    ],
)
def test_streaming_arguments_are_shown_as_decoded_values(text, rows):
    assert draw_body(make_card(state="streaming", fragments=list(text))) == rows


def test_of_many_growing_arguments_the_last_are_shown():
    card = make_card(state="streaming", fragments=[json.dumps(dict.fromkeys("abcdefghij", 1))])

    assert draw_body(card)[:2] == ["2 more arguments", "c  1"]


# An open card


def test_a_result_shows_its_start_and_how_much_more_there_is():
    assert draw_body(make_card(TEN_LINES), rows=2) == ["line 1", "line 2", "… 8 lines below"]


def test_one_long_line_says_how_long_it_is():
    assert draw_body(make_card("x" * 1000), rows=1)[1:] == ["… 1,000 characters in all"]


def test_a_command_shows_its_tail():
    card = make_card(TEN_LINES, arguments={"command": "seq"})

    assert draw_body(card, rows=2) == ["… 8 lines above", "line 9", "line 10"]


def test_a_failed_call_is_open_on_the_end_of_its_error_and_traceback():
    card = make_card(f"[error] {TEN_LINES}", state="failed", ended={"debug": "Trace\nKeyError\n"})

    assert draw_body(card) == [
        "… 5 lines above",
        *(f"line {number}" for number in range(6, 11)),
        "not sent to the model:",
        "Trace",
        "KeyError",
    ]


def test_live_output_counts_the_lines_that_have_gone_by():
    card = make_card(state="running", progress=CallProgress(7, TEN_LINES, lines_above=100))

    assert draw_body(card)[:2] == ["… 105 lines above", "line 6"]


def test_json_is_indented():
    assert draw_body(make_card('{"a":1}'), rows=5) == ["{", '  "a": 1', "}"]


def test_an_edit_shows_its_diff_in_place_of_its_texts():
    arguments = {"path": "a.txt", "old": "old text", "new": "new text", "replace_all": True}
    card = make_card("Edited.", arguments=arguments, diff=DIFF)

    assert draw_body(card, rows=5) == ["replace_all  true", "2 - old text", "2 + new text"]


def test_a_long_diff_counts_its_other_changes():
    assert draw_body(make_card("ok", diff=DIFF), rows=1) == [
        "2 - old text",
        "… 1 line changed below",
    ]


def test_an_edit_that_failed_shows_its_error_and_no_diff():
    assert draw_body(make_card("[error] disk full", state="failed", diff=DIFF)) == ["disk full"]


def test_a_result_that_was_cut_says_what_the_model_saw():
    card = make_card("a", ended={"whole": "abc"})

    assert draw_body(card, rows=3) == ["abc", "the model saw 1 of 3 characters"]


def test_a_selected_card_has_a_main_argument_whose_lines_the_heading_joined():
    card = make_card("ok", arguments={"command": "a\nb"})

    assert draw_body(card, rows=3) == ["command  2 lines, 3 characters", "│ a", "│ b", "ok"]


def test_a_selected_change_says_who_approved_it():
    card = make_card("ok", effect="write", approved_by="the user", ended={"seconds": 0.012})

    assert draw_body(card, rows=3) == ["ok", "write · 12 ms · approved: the user"]


@pytest.mark.parametrize("state", ["done", "failed"])
def test_a_control_in_a_result_is_spelled_out(state):
    assert draw_body(make_card("\x1b[2J", state=state), rows=3) == ["␛[2J"]


def test_a_result_that_is_a_short_diff_has_nothing_below():
    assert draw_body(make_card(DIFF), rows=8)[-1] == "3   c"


# Results that no tool of ours gave


@pytest.mark.parametrize(
    ("answerer", "state", "line"),
    [
        ("stub", "done", "  7 ≈ fs.read stub · ok"),
        ("user", "done", "  7 ≈ fs.read by hand · ok"),
        ("stub", "failed", "  7 ✗ fs.read stub · failed: ok"),
        ("program", "done", "  7 ← fs.read ok"),
    ],
)
def test_a_result_from_elsewhere_never_looks_like_a_tools(answerer, state, line):
    card = make_card("ok", state=state, ended={"answered_by": answerer})

    assert draw([card.line]) == [line]


def test_an_open_card_says_where_its_result_came_from():
    card = make_card("ok", effect="irreversible", ended={"answered_by": "stub"})

    assert draw_body(card, rows=5) == ["result made up by a stub:", "ok"]


def test_a_call_that_was_passed_on_shows_no_result_until_one_comes():
    card = make_card("[for the model]", state="passed_on", was_passed_on=True)

    assert draw([card.line]) == ["  7 → fs.read passed on"]
    assert draw_body(card, rows=5) == ["passed on"]
