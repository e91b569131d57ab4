import json
import random

from tests.ui.render.drawing import draw
from tests.ui.render.test_card import draw_body, make_card
from toolchat.core.traffic import TrafficLine
from toolchat.core.traffic_text import name_frame
from toolchat.ui.render.traffic import line_blocks


def frame(kind, **fields):
    return TrafficLine(0, kind, json.dumps({"jsonrpc": "2.0", **fields}, separators=(",", ":")))


PROGRESS = frame("received", method="notifications/progress")
RESULT = frame("received", id=3, result={"method": "not this", "text": 'é "quoted" \\ \x1b'})
LINES = [
    frame("sent", id=3, method="tools/call"),
    TrafficLine(0, "stderr", "[b]opening[/b] \x1b[2J"),
    PROGRESS,
    PROGRESS,
    TrafficLine(0, "omitted", "9 lines omitted"),
    RESULT,
]


def test_a_running_card_has_the_output_and_one_row_of_frames():
    card = make_card(state="running", traffic=LINES)

    assert draw_body(card) == [
        "not sent to the model:",
        "[b]opening[/b] ␛[2J",
        "… 9 lines omitted",
        "→ tools/call  ← progress ×2  ← result",
    ]


def test_a_failed_card_ends_on_the_tools_own_exception():
    printed = [
        "KeyError: '9'",
        "The above exception was the direct cause of the following exception:",
        "UnexpectedToolError: Error executing tool boom",
    ]
    traffic = [TrafficLine(0, "stderr", line) for line in printed]
    card = make_card("Error", state="failed", ended={"traffic": traffic})

    assert draw_body(card)[-2:] == ["KeyError: '9'", "… 1 more exception below"]


def test_a_log_loses_richs_padding_and_keeps_its_own_indent():
    printed = [f"{'':20}ERROR    It broke{'':200}hotel.py:21", f"{'':29}{'':12}deep"]
    traffic = [TrafficLine(0, "stderr", line) for line in printed]

    assert draw_body(make_card(state="running", traffic=traffic))[1:] == [
        "ERROR    It broke  hotel.py:21",
        f"{'':12}deep",
    ]
    assert draw(line_blocks(traffic[0], "0"), 80) == ["0  stderr  ERROR    It broke  hotel.py:21"]


def test_a_call_that_went_well_stays_one_line():
    assert draw_body(make_card("ok", ended={"traffic": LINES})) == []


def test_a_fault_is_marked_on_the_line_and_told_on_the_card():
    card = make_card("ok", ended={"faults": ["It has no id."]})

    assert draw([card.line]) == ["  7 ✓ fs.read fault · ok"]
    assert "fault: It has no id." in draw_body(card, rows=5)


def test_an_error_and_an_http_failure_are_named():
    assert name_frame(frame("received", id=None, error={"code": 1})) == "← error"
    assert name_frame(TrafficLine(0, "received", "HTTP 502")) == "← HTTP 502"


def test_a_frame_that_is_cut_anywhere_loses_no_more():
    chance = random.Random(16)
    text = frame("sent", id=1, method="m", params={"a": ['x, "y" {z}', 1.5, {}, "\\"]}).text
    for end in range(1, len(text)):
        cut = text[:end] + chance.choice(["", "… [cut]"])

        drawn = draw(line_blocks(TrafficLine(0, "sent", cut), "0"), 200)[1:]

        assert "".join("".join(drawn).split()) == "".join(cut.split())


def test_a_frame_that_is_cut_in_an_escape_is_drawn():
    line = TrafficLine(0, "sent", '{"text":"\\u00')

    assert draw(line_blocks(line, "0"))[-1].strip() == '"text": "\\u00'
