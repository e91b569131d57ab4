import pytest
from textual.content import Content

from tests.ui.widgets.host import hosting
from toolchat.ui.widgets.bar import Bar


@pytest.mark.parametrize(
    ("width", "row"),
    [(20, " left     one   ␛[b]"), (17, " left        ␛[b]"), (4, " le…")],
)
async def test_the_right_end_drops_its_first_parts_when_space_is_short(width, row):
    bar = Bar()
    bar.styles.padding = (0, 0, 0, 1)
    async with hosting(bar, size=(width, 3)) as host:
        bar.show(Content("left"), "one", None, "", "\x1b[b]")
        await host.pilot.pause()
        assert host.rows[0] == row
