"""How the dialogs of an approval look. After a deliberate change: pytest --snapshot-update."""

import time
from dataclasses import replace

import pytest

from tests.ui.dialogs.requests import ask, make_chat_parts, make_request, with_later
from tests.ui.widgets.host import Host, HostApp
from toolchat.core.approval import Verdict, WideGrant
from toolchat.core.tools import ToolSpec
from toolchat.sdk.api import Preview
from toolchat.ui import theme
from toolchat.ui.widgets.composer import Composer

DIFF = (
    "@@ -4,2 +4,2 @@\n def total(cents):\n-    return cents * TAX\n+    return round(cents * TAX)"
)
PARAMETERS = {
    "properties": {
        "path": {"type": "string", "description": "The file."},
        "old": {"type": "string"},
        "new": {"type": "string"},
        "replace_all": {"type": "boolean", "default": False},
    },
    "required": ["path", "old", "new"],
}


def make_batch():
    edit = make_request(
        {"path": "prices.py", "old": "cents * TAX", "new": "round(cents * TAX)"},
        preview=Preview(DIFF, "diff", "Changes prices.py: +1 -1 lines"),
        paths=["/shop/prices.py"],
    )
    edit = replace(
        edit,
        call=replace(
            edit.call, spec=ToolSpec(name="fs.edit", parameters=PARAMETERS, effect="write")
        ),
        verdict=Verdict("ask", "it changes things", ("fs.edit(prices.py)",)),
        wide_grant=WideGrant("all edits", ("fs.edit(**)", "fs.write(**)"), "secrets or deletes"),
    )
    return with_later(edit, make_request(number=2), make_request({"to": "a\n" * 50}, number=3))


@pytest.mark.parametrize(
    "keys",
    [[], ["left"], ["f2"], ["f3"], ["f4"]],
    ids=["batch", "later call", "form", "rule editor", "reason"],
)
def test_how_it_looks(snap_compare, keys):
    composer = Composer()
    app = HostApp([composer])
    app.register_theme(theme.DARK)
    app.theme = "dark"
    app.ansi_theme_dark = theme.DARK_ANSI

    async def open_dialog(pilot):
        host = Host(pilot, [])
        host.chat = make_chat_parts(composer, time.monotonic, [])
        await ask(host, make_batch())
        await host.see("the 2 calls")
        await host.press(*keys)
        for line in app.screen.query("Input"):
            line.cursor_blink = False

    assert snap_compare(app, terminal_size=(80, 24), run_before=open_dialog)
