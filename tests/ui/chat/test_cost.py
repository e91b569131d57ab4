"""What a frame and a plain chat must not pay for."""

import subprocess
import sys

import pytest
from textual.widget import Widget

from tests.support.pilot import driven
from toolchat.core import events as ev
from toolchat.ui.chat.frames import FRAME_SECONDS, find_next_beat
from toolchat.ui.chat.status_line import SPIN_SECONDS


async def test_textual_styles_no_widget_for_a_frame_of_text(world, monkeypatch):
    styled = []
    render_lines = Widget.render_lines

    def record(widget, crop):
        styled.append(type(widget).__name__)
        return render_lines(widget, crop)

    async with driven(world) as ui:
        ui.screen.panes.apply(ev.TextDelta("one"))
        await ui.see("one")
        await ui.pilot.pause()
        monkeypatch.setattr(Widget, "render_lines", record)
        ui.screen.panes.apply(ev.TextDelta(" two"))
        ui.screen.panes.paint()
        await ui.pilot.pause()
        monkeypatch.undo()

        assert not {"ChatScreen", "Panes", "BlockView", "InputArea"} & set(styled)
        assert "one two" in ui.text


def test_the_next_beat_comes_within_a_frame():
    assert find_next_beat(1.0) == 1.0 + FRAME_SECONDS
    assert find_next_beat(1.01) == 1.0 + FRAME_SECONDS


def test_the_spinner_turns_on_a_beat():
    assert find_next_beat(123.456, SPIN_SECONDS) % FRAME_SECONDS == 0


@pytest.mark.parametrize(
    ("module", "unneeded"),
    [
        ("toolchat.ui.chat.approver", {"toolchat.ui.dialogs.approval"}),
        ("toolchat.ui.chat.debugger", {"toolchat.ui.dialogs.pdb"}),
        ("toolchat.ui.chat.screen", {"toolchat.ui.render.card", "markdown_it", "pygments"}),
    ],
)
def test_what_is_not_shown_yet_is_not_imported(module, unneeded):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert not unneeded & set(loaded)
