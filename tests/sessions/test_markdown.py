"""In the Markdown export, foreign text stays text and a reply's formatting is kept."""

import random
import re

import pytest
from markdown_it import MarkdownIt

from tests.sessions.scripts import make_call
from toolchat.core import events as ev
from toolchat.sessions.export import render_session
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.markdown import write_line, write_reply

COMMONMARK = MarkdownIt("commonmark", {"maxNesting": 100})
GFM = MarkdownIt("gfm-like", {"maxNesting": 100})
for renderer in (COMMONMARK, GFM):
    renderer.validateLink = lambda address: True  # Not every renderer refuses javascript:.

PIECES = [
    *["<script>", "</script>", "<img src=x>", "<!--", "<b>", "<", ">", "&lt;b&gt;", "&#10;", "&"],
    *["![i](http://a.test/i)", "[l](javascript:x)", "<javascript:x>", "[r]: javascript:x", "[r]"],
    *["[l](http://a.test)", "[l](vbscript:x)", "[l](x:y)", "!", "[", "]", "](", ")", "&#32;"],
    *["`", "``", "```", "~~~", "`<b>`", "`a|<b>`", "\n```\n<b>\n", "\\", "*", "**", "_", "~~", "|"],
    *["\n", "\n", "\n\n", "\r", "\t", " ", "    ", "\n- ", "\n10. ", "\n> ", "\n# ", "\n---\n"],
    *["\n-|-\n", "\n|a|b|\n|-|-|\n", "http://a.test/", "www.a.test", "word", "\u2028", "\x0c"],
]


def export(text):
    events = [
        ev.NoteAdded(text),
        ev.TurnStarted(text),
        ev.RequestSent(url=text, api=text, model=text, first_call=1, body=[]),
        ev.ReplyEnded(text=text, reasoning=text, calls=[make_call(1, text, value=text)]),
        ev.CallDecided(1, approved=True, by=text),
        ev.CallEnded(1, "done", text),
        ev.Notice(text),
        ev.TurnStarted("the end"),
    ]
    records = [ev.Record(0, event) for event in events]
    return render_session(SessionInfo("id", "", title=text), records, "markdown")


def assert_inert(page, renderer):
    blocks = renderer.parse(page)
    for token in blocks + [child for block in blocks for child in block.children or ()]:
        assert token.type not in ("html_block", "html_inline", "image"), page
        assert re.match("https?:|mailto:", token.attrs.get("href", "http:")), page
    assert (blocks[-1].content, blocks[-1].level) == ("the end\n", 0), page


@pytest.mark.parametrize("seed", range(4))
def test_no_foreign_text_is_live(seed):
    chance = random.Random(seed)
    for _ in range(150):
        page = export("".join(chance.choices(PIECES, k=chance.randrange(1, 25))))

        assert_inert(page, COMMONMARK)
        assert_inert(page, GFM)


@pytest.mark.parametrize(
    "reply",
    [
        "# Title\n\nSome **bold**, *slanted* and ~~struck~~ text, in snake_case & more.",
        "Use `List<T>` or ``a`b``, as [the docs](https://a.test/x?y=1&z=2#top) say.",
        "```html\n<b>a && b</b>\n\n\tc\n```",
        "- one\n  - inner\n- two\n  ```py\n  a < b\n  ```\n\n3. three\n\n4. four",
        "| a | b |\n| :-- | --: |\n| `<i>` | 2 |",
        "> quoted\n\n___\n\n3.14 is near\\\nthe truth",
    ],
)
def test_ordinary_markdown_is_written_as_it_came(reply):
    assert write_reply(reply) == "> " + reply.replace("\n", "\n> ")


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("<b>x</b>", "&lt;b&gt;x&lt;/b&gt;"),
        ("![cat](http://a.test/i)", '<a href="http://a.test/i">image: cat</a>'),
        ("[file](src/a.py)", "[file](src/a.py)"),
        ("[1]: http://a.test/source", "[1]: http://a.test/source"),
        ("> " * 200 + "deep", "deep"),
        ("*" * 3000 + "deep" + "*" * 3000, "deep"),
    ],
    ids=["html", "image", "relative link", "definition", "nested blocks", "nested emphasis"],
)
def test_what_is_disarmed_can_still_be_read(reply, shown):
    assert shown in COMMONMARK.render(write_reply(reply))


def test_code_is_kept_apart_from_a_bare_address():
    assert write_reply("http://a.test/`<b>`") == "> http://a.test/ `<b>`"


@pytest.mark.parametrize(
    "reply",
    ["\\![link](http://a.test/i)", "| a | b |\n|-|-|\n| `x\\|<b>` | c |"],
    ids=["a mark before a link", "a bar in a cell's code"],
)
def test_writing_a_reply_again_makes_nothing_live(reply):
    assert_inert(export(reply), GFM)


def test_a_backtick_in_a_line_is_shown_as_one():
    assert MarkdownIt().render(write_line("# a `b`")) == "<p># a `b`</p>\n"
