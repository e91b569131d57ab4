from tests.ui.widgets.host import hosting
from toolchat.ui.widgets.footer import Footer
from toolchat.ui.widgets.key_hint import KeyHint

HINTS = [KeyHint("enter", "open"), KeyHint("y", "copy"), KeyHint("r", "run again")]


async def test_a_wide_footer_shows_every_hint():
    async with hosting(Footer(*HINTS)) as host:
        assert host.rows[0] == " enter open  y copy  r run again"


async def test_a_narrow_footer_drops_whole_hints_from_the_right():
    async with hosting(Footer(*HINTS), size=(30, 3)) as host:
        assert host.rows[:2] == [" enter open  y copy", ""]


async def test_the_pinned_hint_outlasts_the_others():
    async with hosting(Footer(*HINTS, pinned=KeyHint("?", "keys")), size=(26, 3)) as host:
        assert host.rows[0] == " enter open        ? keys"


async def test_new_hints_replace_the_old():
    footer = Footer(*HINTS)
    async with hosting(footer) as host:
        footer.show_hints(KeyHint("esc", "back"))
        await host.pilot.pause()
        assert host.rows[0] == " esc back"


async def test_escape_outlasts_the_hints_before_it():
    async with hosting(Footer(*HINTS, KeyHint("esc", "back")), size=(26, 3)) as host:
        assert host.rows[0] == " enter open  esc back"
