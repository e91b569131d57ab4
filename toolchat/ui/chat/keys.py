"""The chat's keys, and which of them the footer names."""

from toolchat.ui.chat.composer import ChatComposer
from toolchat.ui.widgets.key_hint import KeyHint

# These commands have a key of their own.
COMMAND_KEYS = {
    "tools": "ctrl+t",
    "sessions": "ctrl+o",
    "retry": "ctrl+r",
    "editor": "ctrl+g",
    "help": "f1",
    "inspect": "f2",
    "model": "f3",
    "ask": "f4",
    "panel": "f5",
    # F6 to F8 approve calls, and terminals take F10 and F11 for themselves.
    "why": "f12",
}

HELP_HINT = KeyHint("f1", "help", "app.command('help')")
WHY_HINT = KeyHint("f12", "why", "app.command('why')")

_STOP = KeyHint("esc", "stop", "screen.stop")
_QUIT = KeyHint("^q", "quit", "app.quit")
_CALLS = KeyHint("tab", "calls", "screen.focus_calls")
_EDIT = KeyHint("alt+↑", "edit", "app.command('edit')")
_SEARCH = KeyHint("^f", "search", "screen.search")
_INSPECT = KeyHint("f2", "inspect", "app.command('inspect')")
_RETRY = KeyHint("^r", "retry", "app.command('retry')")
_AT_LIMIT = (
    KeyHint("^r", "go on", "app.command('retry')"),
    KeyHint("/limits", "raise them", "app.command('limits')"),
)
_EDITING = (
    KeyHint("enter", "send in a fork"),
    KeyHint("alt+↑↓", "another message"),
    KeyHint("esc", "cancel"),
)
_ALWAYS = (
    KeyHint("^t", "tools", "app.command('tools')"),
    KeyHint("^o", "sessions", "app.command('sessions')"),
    KeyHint("^p", "commands", "app.command_palette"),
)


def list_composer_hints(
    composer: ChatComposer,
    *,
    has_messages: bool,
    has_calls: bool,
    is_at_limit: bool,
    has_turn_failed: bool,
    has_failure: bool,
) -> list[KeyHint]:
    """List the keys that apply while the composer has the focus, the most useful first."""
    if composer.is_list_open:
        return list_completion_hints(composer)
    folds = [KeyHint("^x", "unfold")] if composer.has_folds else []
    if composer.editing is not None:
        return [*_EDITING, *folds]

    is_idle = not composer.is_turn_running
    hints = [_QUIT if is_idle else _STOP]
    if is_idle and is_at_limit:
        hints += _AT_LIMIT
    elif is_idle and has_turn_failed:
        hints.append(_RETRY)
    if is_idle and has_failure:
        hints.append(WHY_HINT)
    if composer.text:
        hints += [KeyHint("enter", "send" if is_idle else "queue"), KeyHint("^j", "new line")]
    elif composer.first_message is not None:
        hints.append(KeyHint("tab", "take the suggestion"))
    hints += folds
    if has_calls:
        hints.append(_CALLS)
    if has_messages and is_idle:
        hints.append(_EDIT)
    if has_messages or has_calls:
        hints += [_SEARCH, _INSPECT]
    return [*hints, *_ALWAYS]


def list_completion_hints(composer: ChatComposer) -> list[KeyHint]:
    if composer.completion_list.wants_enter:
        taking = [KeyHint("tab/enter", "take")]
    else:
        taking = [KeyHint("tab", "take the first"), KeyHint("enter", "send as typed")]
    return [*taking, KeyHint("↑↓", "select"), KeyHint("esc", "close")]
