"""The dialog of an MCP server's form."""

import time
from contextlib import asynccontextmanager

import pytest

from tests.support.environment import KEY
from tests.support.waiting import until
from tests.ui.widgets.host import Host, HostApp, hosting
from toolchat.core.forms import Form, FormAnswer, Visit
from toolchat.dialects.forms.schema import read_fields
from toolchat.ui import theme
from toolchat.ui.dialogs.form import FormDialog
from toolchat.ui.dialogs.guard import HeldKeyGuard
from toolchat.ui.widgets.composer import Composer
from toolchat.util.masking import MASK

TEXT = {"type": "string"}
BOOKING = {
    "name": {"type": "string", "title": "Name", "description": "Who the table is for."},
    "guests": {"type": "integer", "minimum": 1, "maximum": 8, "default": 2},
    "room": {"enum": ["r1", "r2"], "enumNames": ["Garden", "Cellar"], "default": "r1"},
    "extras": {
        "type": "array",
        "items": {"anyOf": [{"const": "c", "title": "Cake"}, {"const": "f", "title": "Flowers"}]},
    },
}
VISIT = Visit("https://pay.example@xn--pple-43d.example/checkout?id=7", "xn--pple-43d.example")


def make_form(properties=None, *, required=(), message="Book a table.", **fields):
    schema = {"type": "object", "properties": properties or {}, "required": list(required)}
    return Form(server="bistro", message=message, schema=schema, **fields)


def mask(text):
    return text.replace(KEY, MASK)


async def show(host, form, composer, clock):
    host.composer = composer
    host.stops = []
    host.guard = HeldKeyGuard(clock)
    dialog = FormDialog(
        form,
        read_fields(form, mask),
        composer=composer,
        guard=host.guard,
        mask=mask,
        stop_turn=lambda: host.stops.append(True),
    )
    await host.open(dialog)
    await until(lambda: host.guard._started_at is not None)


@pytest.fixture
def showing(clock, monkeypatch):
    """Open a form. Unless it `is_fresh`, it has been on the screen for a while."""

    @asynccontextmanager
    async def open_form(form, *, draft="", is_fresh=False, size=(80, 24)):
        monkeypatch.setattr("toolchat.ui.dialogs.form.GUARD_SECONDS", 999)
        composer = Composer()
        async with hosting(composer, size=size) as host:
            composer.insert(draft)
            await show(host, form, composer, clock)
            if not is_fresh:
                clock.pass_guard()
                host.app.screen._enter_first_field()
                await host.pilot.pause()
            yield host

    return open_form


async def test_each_kind_of_field_is_sent_as_its_own_type(showing):
    async with showing(make_form(BOOKING | {"outside": {"type": "boolean"}})) as host:
        await host.press("A", "l", "enter", "4", "tab", "enter", "down", "enter")
        await host.press("tab", "down", "space", "tab", "enter", "down", "down", "enter", "ctrl+s")
        values = {"name": "Al", "guests": 4, "room": "r2", "extras": ["f"], "outside": False}
        assert await host.result() == FormAnswer("accept", values)


async def test_untouched_fields_send_their_defaults_or_nothing(showing):
    async with showing(make_form(BOOKING)) as host:
        await host.press("ctrl+s")
        assert await host.result() == FormAnswer("accept", {"guests": 2, "room": "r1"})


async def test_an_unfit_answer_stays_open_with_each_problem_under_its_field(showing):
    async with showing(make_form(BOOKING, required=["name"])) as host:
        await host.press("tab", "9", "ctrl+s")
        await host.see("✗ This is required.")
        await host.see("✗ This does not fit: a whole number, 1 to 8.")
        assert host.results == []


@pytest.mark.parametrize(("key", "action"), [("ctrl+n", "decline"), ("escape", "cancel")])
async def test_a_refusal_carries_nothing_that_was_typed(showing, key, action):
    async with showing(make_form(BOOKING)) as host:
        await host.press("A", key)
        assert await host.result() == FormAnswer(action)


async def test_escape_in_an_open_menu_closes_only_the_menu(showing):
    async with showing(make_form({"room": BOOKING["room"]})) as host:
        await host.press("enter", "escape")
        assert host.results == []


async def test_ctrl_c_stops_the_turn(showing):
    async with showing(make_form(BOOKING)) as host:
        await host.press("ctrl+c")
        assert host.stops == [True]


@pytest.mark.parametrize("key", ["ctrl+s", "ctrl+n", "escape", "ctrl+c"])
async def test_a_key_that_was_on_its_way_decides_nothing(showing, key):
    async with showing(make_form(), is_fresh=True) as host:
        await host.press(key)
        await host.see("Too soon")
        assert host.results == []


async def test_neither_enter_nor_the_key_that_approves_accepts(showing):
    async with showing(make_form()) as host:
        await host.press("y", "enter", "ctrl+y", "tab", "enter", "space")
        assert host.results == []


async def test_a_draft_keeps_the_keys_until_tab(showing):
    async with showing(make_form(BOOKING), draft="hel") as host:
        await host.press("l", "x", "backspace", "o", "enter", "tab", "A", "ctrl+s")
        assert (await host.result()).values["name"] == "A"
        assert host.composer.text == "hello"


async def test_typing_in_the_first_moment_begins_a_draft(showing):
    async with showing(make_form(BOOKING), is_fresh=True) as host:
        await host.press("h")
        host.app.screen._enter_first_field()
        await host.press("i")
        assert host.composer.text == "hi"


async def test_a_secret_is_not_shown(showing):
    form = make_form({"pat": TEXT}, secret_fields=frozenset({"pat"}), is_from_server=False)
    async with showing(form) as host:
        await host.press("q", "z", "q")
        assert "qzq" not in host.text
        assert "toolchat needs a value for bistro" in host.text
        await host.press("ctrl+s")
        assert (await host.result()).values == {"pat": "qzq"}


async def test_a_servers_text_stays_text_and_is_masked(showing):
    text = f"[b]x[/\x1b {KEY}"
    properties = {
        "one": {"title": text, "description": text, "enum": [text], "default": text},
        "many": {"type": "array", "items": {"enum": [text]}},
    }
    async with showing(make_form(properties, message=text)) as host:
        assert host.text.count(f"[b]x[/␛ {MASK}") == 5


async def test_a_long_message_in_a_small_terminal_starts_at_its_top_and_keeps_the_keys(showing):
    message = "\n".join(f"Clause {number}." for number in range(12))
    async with showing(make_form({"name": TEXT}, message=message), size=(50, 10)) as host:
        await host.see("Clause 0.")
        await host.see("esc cancel")
        await host.see("pgup and pgdn show the rest")
        await host.press("pagedown", "pagedown")
        await host.see("Clause 11.")


async def test_a_page_is_shown_with_its_host_and_its_whole_address(showing):
    async with showing(make_form(visit=VISIT, message="A long message.\n" * 50)) as host:
        await host.see("Host     xn--pple-43d.example")
        await host.see(VISIT.url)
        await host.see("may look like another")


@pytest.mark.parametrize(
    "form",
    [make_form(BOOKING, required=["name"]), make_form(message="Pay the deposit.", visit=VISIT)],
    ids=["fields", "page"],
)
def test_snapshots_of_a_form(snap_compare, form):
    composer = Composer()
    app = HostApp([composer])
    app.register_theme(theme.DARK)
    app.theme = "dark"

    async def open_dialog(pilot):
        await show(Host(pilot, []), form, composer, time.monotonic)
        await until(lambda: form.visit or app.focused)

    assert snap_compare(app, terminal_size=(80, 24), run_before=open_dialog)
