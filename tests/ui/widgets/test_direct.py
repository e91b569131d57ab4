"""These pin what `direct` assumes of Textual's private parts."""

from contextlib import asynccontextmanager

from textual.widgets import Static

from tests.ui.widgets.host import hosting
from toolchat.ui.dialogs.prompt import Prompt
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.widgets.direct import write_lines
from toolchat.ui.widgets.scrolling_view import ScrollingView


@asynccontextmanager
async def viewing():
    view = ScrollingView(wrapped_blocks("one\ntwo"), classes="pane")
    view.styles.height = 6
    async with hosting(Static("above"), view) as host:
        yield host, view


async def test_only_the_changed_row_is_written_and_at_its_place(monkeypatch):
    async with viewing() as (host, view):
        updates = []
        monkeypatch.setattr(host.app, "_display", lambda _screen, update: updates.append(update))
        with view.writing_directly():
            view.show(wrapped_blocks("one\nthree"))

        [update] = updates
        written = update.render_segments(host.app.console)
        assert written.startswith("\x1b[4;1H")
        assert "three" in written
        assert "one" not in written


async def test_nothing_is_written_over_a_dialog():
    async with viewing() as (host, view):
        await host.open(Prompt("Why?"))

        assert not write_lines(view, range(2))


async def test_nothing_is_written_over_a_widget_in_front():
    async with viewing() as (host, view):
        overlay = Static("in front")
        overlay.styles.overlay = "screen"
        overlay.styles.offset = (0, -3)
        await host.app.mount(overlay)
        await host.see("in front")

        assert not write_lines(view, range(2))


async def test_nothing_is_written_during_a_batch():
    async with viewing() as (host, view):
        with host.app.batch_update():
            assert not write_lines(view, range(2))


async def test_a_hidden_view_writes_nothing():
    async with viewing() as (host, view):
        view.display = False
        await host.pilot.pause()

        assert not write_lines(view, range(2))
