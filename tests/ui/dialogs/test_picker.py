import asyncio
from functools import partial

import pytest
from textual import events

from tests.ui.widgets.host import hosting
from toolchat.core.errors import ToolchatError
from toolchat.ui.dialogs.picker import Choice, Picker

CHOICES = [Choice("ab", "ab", "Big one"), Choice("a", "a", "small one"), Choice("c", "c")]

FreeTextPicker = partial(Picker, read_typed=lambda typed: Choice(typed, typed, "as typed"))


@pytest.mark.parametrize(
    ("picker", "keys", "result"),
    [
        (Picker, ["enter"], "ab"),
        (Picker, ["down", "enter"], "a"),
        (Picker, ["tab", "end", "enter"], "c"),
        (Picker, [*"ONE sm", "enter"], "a"),
        (Picker, ["pagedown", "enter"], "c"),
        (partial(Picker, current="c"), ["enter"], "c"),
        (partial(Picker, current="c"), ["a", "enter"], "a"),
        (partial(Picker, typed="a"), ["b", "enter"], "ab"),
        (Picker, ["a", "enter"], "a"),
        (Picker, ["z", "enter", "escape"], None),
        (FreeTextPicker, ["z", "enter"], "z"),
        (FreeTextPicker, ["b", "enter"], "ab"),
        (FreeTextPicker, ["b", "down", "enter"], "b"),
    ],
)
async def test_what_keys_pick(picker, keys, result):
    async with hosting() as host:
        await host.open(picker("Pick", CHOICES))
        await host.press(*keys)
        assert await host.result() == result


async def test_a_listed_value_is_not_offered_again_as_typed():
    async with hosting() as host:
        await host.open(FreeTextPicker("Pick", CHOICES))
        await host.press("c")
        assert "as typed" not in host.text


async def test_slow_choices_appear_when_they_have_loaded():
    release = asyncio.Event()

    async def load():
        await release.wait()
        return CHOICES

    async with hosting() as host:
        await host.open(Picker("Pick", load))
        await host.see("Loading…")
        release.set()
        await host.see("Big one")


async def test_a_list_that_cannot_be_loaded_says_why():
    async def load():
        raise ToolchatError("It is [down].")

    async with hosting() as host:
        await host.open(FreeTextPicker("Pick", load))
        await host.see("No list; type a name. It is [down].")


async def test_the_current_value_is_marked():
    async with hosting() as host:
        await host.open(Picker("Pick", CHOICES, current="a"))
        await host.see("› ● a ")
        assert host.text.count("●") == 1


async def test_a_pasted_control_does_not_reach_the_terminal():
    async with hosting() as host:
        await host.open(Picker("Pick", CHOICES))
        host.app.post_message(events.Paste("\nz\x1b[2J"))

        await host.see("z␛[2J")
