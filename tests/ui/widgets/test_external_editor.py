from contextlib import contextmanager

import pytest

from toolchat.core.errors import ToolchatError
from toolchat.ui.widgets.external_editor import edit_draft, edit_value


class SuspendableApp:
    """Like Textual's, it does not resume after an exception."""

    is_suspended = False

    @contextmanager
    def suspend(self):
        self.is_suspended = True
        yield
        self.is_suspended = False


def appending(text):
    return f"""sh -c 'printf "{text}" >> "$0"'"""


def test_the_draft_comes_back_edited_with_plain_line_endings():
    variables = {"EDITOR": appending(r" more\r\nlines\n\n")}
    assert edit_draft(SuspendableApp(), "draft", variables) == "draft more\nlines"


def test_a_byte_that_is_not_utf8_costs_only_itself():
    variables = {"EDITOR": appending(r" caf\351 au lait")}
    assert edit_draft(SuspendableApp(), "draft", variables) == "draft caf\ufffd au lait"


def test_visual_comes_before_editor():
    variables = {"VISUAL": appending("visual"), "EDITOR": appending("editor")}
    assert edit_draft(SuspendableApp(), "", variables) == "visual"


def test_a_draft_that_was_not_saved_stays():
    assert edit_draft(SuspendableApp(), "draft", {"EDITOR": "true"}) == "draft"


@pytest.mark.parametrize("editor", ["false", "/no/such/editor", "'unclosed"])
def test_a_failure_is_reported_after_the_app_has_resumed(editor):
    app = SuspendableApp()
    with pytest.raises(ToolchatError, match="failed, and the draft is unchanged"):
        edit_draft(app, "draft", {"EDITOR": editor})
    assert not app.is_suspended


@pytest.mark.parametrize(
    ("value", "added", "edited"),
    [("a\r\n\n", "", "a\r\n\n"), ("a", r"\n", "a"), ("a\n", r" b\n", "a\n b\n")],
)
def test_a_value_comes_back_exactly_but_for_a_last_break_that_it_lacked(value, added, edited):
    assert edit_value(SuspendableApp(), value, ".txt", {"EDITOR": appending(added)}) == edited


def test_a_value_that_is_not_utf8_is_refused():
    with pytest.raises(ToolchatError, match="did not save UTF-8"):
        edit_value(SuspendableApp(), "caf", ".txt", {"EDITOR": appending(r"\351")})
