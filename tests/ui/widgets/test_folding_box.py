import random

import pytest
from textual import events

from tests.ui.widgets.host import hosting
from toolchat.ui.widgets.composer import Composer
from toolchat.ui.widgets.pastes import Pastes

LONG = "".join(f"\tline {number}\f \n" for number in range(200))
OTHER = "other\n" * 200
LABEL = "[pasted 200 lines]"


@pytest.fixture
def composer():
    return Composer()


async def paste(host, text):
    host.app.post_message(events.Paste(text))
    await host.pilot.pause()


async def test_a_long_paste_is_folded_and_sent_exactly(composer):
    async with hosting(composer) as host:
        await host.press("a")
        await paste(host, LONG)
        await host.see(f"a{LABEL}")

        await host.press("b", "enter")

        assert host.posted(Composer.Submitted)[0].text == f"a{LONG}b"


async def test_a_short_paste_is_not_folded(composer):
    async with hosting(composer) as host:
        await paste(host, "one\rtwo")

        assert composer.text == "one\ntwo"


async def test_the_line_ends_that_a_terminal_sends_count_as_lines(composer):
    async with hosting(composer) as host:
        await paste(host, OTHER.replace("\n", "\r"))

        await host.see(LABEL)
        assert composer.whole_text == OTHER


async def test_one_long_line_is_counted_in_characters(composer):
    async with hosting(composer) as host:
        await paste(host, "x" * 5000)

        await host.see("[pasted 5,000 characters]")


async def test_a_label_that_is_typed_by_hand_is_only_text(composer):
    async with hosting(composer) as host:
        await paste(host, LONG)
        composer.insert(LABEL)

        assert composer.whole_text == LONG + LABEL


@pytest.mark.parametrize(
    "keys",
    [["backspace"], ["left", "delete"], ["alt+backspace"], ["shift+left", "backspace"]],
)
async def test_a_label_is_deleted_as_a_unit(composer, keys):
    async with hosting(composer) as host:
        await host.press("a", "space")
        await paste(host, LONG)

        await host.press(*keys)

        assert composer.whole_text == "a "


async def test_the_cursor_steps_over_a_label(composer):
    async with hosting(composer) as host:
        await paste(host, LONG)

        await host.press("left", "a", "right", "b")

        assert composer.whole_text == f"a{LONG}b"


async def test_undo_brings_a_deleted_paste_back(composer):
    async with hosting(composer) as host:
        await paste(host, LONG)

        await host.press("backspace", "ctrl+underscore")

        assert composer.whole_text == LONG


async def test_ctrl_x_unfolds(composer):
    async with hosting(composer) as host:
        await paste(host, OTHER)

        await host.press("ctrl+x")

        assert composer.text == OTHER


async def test_a_label_is_cut_as_its_text(composer):
    async with hosting(composer) as host:
        await paste(host, LONG)

        await host.press("shift+left", "ctrl+x")

        assert host.app.clipboard == LONG
        assert composer.text == ""


async def test_a_recalled_message_has_its_paste_folded_again(composer):
    async with hosting(composer) as host:
        await paste(host, LONG)

        await host.press("b", "enter", "up")

        await host.see(f"{LABEL}b")
        assert composer.whole_text == f"{LONG}b"


async def test_a_long_message_of_an_earlier_launch_is_folded_after_its_first_line(composer):
    async with hosting(composer) as host:
        composer.add_earlier_messages([f"Explain:\n{LONG}"])

        await host.press("up")

        assert [row.strip() for row in host.rows[:2]] == ["Explain:", LABEL]
        assert composer.whole_text == f"Explain:\n{LONG}"


def test_pastes_of_one_size_keep_their_own_texts():
    pastes = Pastes()

    labels = pastes.fold(LONG) + pastes.fold(OTHER)

    assert pastes.unfold(labels) == LONG + OTHER


def test_folding_known_pastes_never_changes_the_text():
    chance = random.Random(3)
    pastes = Pastes()
    pieces = [LONG, OTHER, LONG + OTHER, OTHER[:99]]
    for piece in pieces:
        pastes.fold(piece)
    for _ in range(200):
        text = "".join(chance.choices([*pieces, LABEL, "[", "]", "\n"], k=4))

        assert pastes.unfold(pastes.fold_known(text)) == text


async def test_a_short_paste_keeps_separators_that_are_not_line_ends(composer):
    text = "a\fb\u2028c\n\x85d\v\x1c"
    async with hosting(composer) as host:
        await host.press("x", "y", "left")
        await paste(host, text)
        await host.see("xa\ufffdb\ufffdc")

        await host.press("enter")

        assert host.posted(Composer.Submitted)[0].text == f"x{text}y"
