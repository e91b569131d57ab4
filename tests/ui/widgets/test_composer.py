import pytest
from textual import events

from tests.support.waiting import until
from tests.ui.widgets.host import hosting
from toolchat.ui.widgets.composer import Composer


@pytest.fixture
def composer():
    return Composer()


def sent_texts(host):
    return [message.text for message in host.posted(Composer.Submitted)]


async def test_enter_sends_the_draft_and_clears_it(composer):
    async with hosting(composer) as host:
        await host.press("h", "i", "enter")
        assert sent_texts(host) == ["hi"]
        assert composer.text == ""


async def test_a_blank_draft_is_not_sent(composer):
    async with hosting(composer) as host:
        await host.press("space", "enter")
        assert sent_texts(host) == []


@pytest.mark.parametrize("key", ["ctrl+j", "shift+enter", "alt+enter"])
async def test_a_key_starts_a_new_line(composer, key):
    async with hosting(composer) as host:
        await host.press("a", key, "b")
        assert composer.text == "a\nb"


async def test_keys_that_arrive_together_keep_their_order(composer):
    async with hosting(composer) as host:
        for key in ("a", "x", "backspace", "b", "enter", "c"):
            host.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await until(lambda: sent_texts(host))
        await host.pilot.pause()
        assert sent_texts(host) == ["ab"]
        assert composer.text == "c"


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        (["up"], "a"),
        (["up", "up"], "b"),
        (["up", "up", "up"], "earlier"),
        (["up", "up", "up", "up"], "earlier"),
        (["up", "down"], "d"),
        (["down"], "d"),
    ],
)
async def test_up_and_down_recall_each_message_once(composer, keys, text):
    async with hosting(composer) as host:
        await host.press("a", "enter", "b", "enter", "a", "enter", "d")
        composer.add_earlier_messages(["earlier"])
        await host.press(*keys)
        assert composer.text == text


async def test_up_moves_within_a_draft_of_several_lines(composer):
    async with hosting(composer) as host:
        composer.add_earlier_messages(["earlier"])
        await host.press("a", "ctrl+j", "b", "up", "c")
        assert composer.text == "ac\nb"


@pytest.mark.parametrize(("typed", "text"), [("", "unsent"), ("new", "unsent\nnew")])
async def test_restored_text_goes_above_the_draft(composer, typed, text):
    async with hosting(composer):
        composer.insert(typed)
        composer.restore("unsent")
        assert composer.text == text


async def test_a_pasted_control_is_kept_but_not_drawn(composer):
    async with hosting(composer) as host:
        host.app.post_message(events.Paste("a\x1bb\u202e"))
        await host.see("a\ufffdb\ufffd")
        assert composer.text == "a\x1bb\u202e"


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        (["ctrl+a"], "!see src/a.py"),
        (["ctrl+a", "ctrl+e"], "see src/a.py!"),
        (["ctrl+w"], "see !"),
        (["ctrl+ц"], "see !"),
        (["left", "ctrl+u"], "!y"),
        (["ctrl+a", "right", "ctrl+k"], "s!"),
        (["ctrl+a", "ctrl+d"], "!ee src/a.py"),
        (["ctrl+w", "ctrl+underscore"], "see src/a.py!"),
        (["ctrl+w", "ctrl+underscore", "ctrl+circumflex_accent"], "see !"),
    ],
)
async def test_readlines_keys_work_in_a_burst(composer, keys, text):
    async with hosting(composer) as host:
        composer.insert("see src/a.py")
        for key in (*keys, "!"):
            host.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await until(lambda: "!" in composer.text)
        await host.pilot.pause()
        assert composer.text == text


async def test_the_key_that_approves_redoes_nothing(composer):
    async with hosting(composer) as host:
        await host.press("a", "ctrl+underscore", "ctrl+y")

        assert composer.text == ""
