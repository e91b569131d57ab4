from tests.ui.widgets.host import hosting
from toolchat.ui.widgets.still import Still


class Counter(Still):
    DEFAULT_CSS = "Counter { height: 1; }"
    text = "first"

    def render(self):
        return self.text.rjust(self.size.width, ".")


async def test_an_unchanged_widget_gives_the_same_lines():
    widget = Counter()
    async with hosting(widget):
        region = widget.outer_size.region

        assert widget.render_lines(region) is widget.render_lines(region)


async def test_a_refresh_shows():
    widget = Counter()
    async with hosting(widget) as host:
        await host.see("first")
        widget.text = "second"
        widget.refresh()

        await host.see("second")


async def test_a_new_size_shows():
    async with hosting(Counter(), size=(30, 5)) as host:
        await host.pilot.resize_terminal(10, 5)

        assert host.rows[0] == ".....first"


async def test_a_new_style_shows():
    widget = Counter()
    async with hosting(widget) as host:
        widget.styles.background = "red"
        await host.pilot.pause()

        assert host.app.screen.get_style_at(0, 0).bgcolor.triplet == (255, 0, 0)
