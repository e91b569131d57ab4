"""Folds a request's body, with a line for each message and tool. It goes by shape, not by API."""

from collections.abc import Iterator, Sequence
from functools import partial

from toolchat.core.tools import Json
from toolchat.ui.render.block import GAP, Block
from toolchat.ui.render.fields import field_blocks
from toolchat.ui.render.marks import mark_json, mark_lines
from toolchat.ui.render.text_blocks import wrapped_blocks
from toolchat.ui.screens.page import format_size, text_section
from toolchat.ui.screens.section import Section
from toolchat.ui.theme import MUTED
from toolchat.util.text import one_line, to_json

MAX_SETTING_CHARS = 80
MAX_TITLE_CHARS = 40
MAX_PREVIEW_CHARS = 300
MAX_PREVIEW_DEPTH = 3

# The first of these that an item has is its title.
_TITLE_KEYS = ("role", "name", "type")
# These hold no words that tell one item from another.
_LABEL_KEYS = ("role", "type", "id", "status")


def outline_body(body: Json, pointer: str = "") -> list[Block]:
    """The section that a JSON pointer leads into is open, with that place marked."""
    path = [key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:]]
    settings = {}
    texts: list[Block] = []
    lists: list[Block] = []
    for key, value in body.items():
        is_faulty = path[:1] == [key]
        if _is_list_of_objects(value):
            # The messages change with every request, so they come before the tools.
            index = 0 if any("role" in item for item in value) else len(lists)
            lists[index:index] = _outline_list(key, value, path[1:] if is_faulty else None)
        elif isinstance(value, str) and len(value) > MAX_SETTING_CHARS and not is_faulty:
            texts += text_section(key, value, is_open=False)
        else:
            settings[key] = value

    is_open = bool(path) and not _is_list_of_objects(body.get(path[0]))
    make_content = (
        partial(mark_json, settings, path) if is_open else partial(field_blocks, settings)
    )
    preview = ", ".join(f"{key} {to_json(value)}" for key, value in settings.items())
    section = Section("Settings", to_json(settings), make_content, is_open=is_open, preview=preview)
    return [section, *texts, *lists]


def _is_list_of_objects(value: object) -> bool:
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(item, dict) for item in value)


def _outline_list(key: str, items: list[Json], path: Sequence[str] | None) -> list[Block]:
    """An empty path leads to the list itself, and None to no part of it."""
    heading = f"{key} · {len(items):,}"
    if path is None or (path and path[0] in map(str, range(len(items)))):
        blocks = [GAP, *wrapped_blocks(heading, MUTED)]
    else:
        blocks = [GAP, *mark_lines([heading], range(1))]
    index_width = len(str(len(items) - 1))
    for index, item in enumerate(items):
        text = to_json(item)
        strings = list(_find_strings(item, MAX_PREVIEW_DEPTH))
        title = _choose_title(strings)
        make_content = partial(field_blocks, item, unwrap=True)
        is_open = False
        if path and path[0] == str(index):
            make_content = partial(mark_json, item, path[1:])
            is_open = True
        section = Section(
            f"{index:>{index_width}} {one_line(title, MAX_TITLE_CHARS)}",
            text,
            make_content,
            is_open=is_open,
            preview=_choose_words(strings, title),
            size=format_size(text),
        )
        blocks.append(section)
    return blocks


def _find_strings(value: object, depth: int, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield the strings down to this many objects deep, each with the key that it is under."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict) and depth > 0:
        for child_key, child in value.items():
            yield from _find_strings(child, depth - 1, child_key)
    elif isinstance(value, list):
        for child in value:
            if isinstance(child, dict):
                yield from _find_strings(child, depth, key)


def _choose_title(strings: list[tuple[str, str]]) -> str:
    for title_key in _TITLE_KEYS:
        for key, text in strings:
            if key == title_key:
                return text
    return "item"


def _choose_words(strings: list[tuple[str, str]], title: str) -> str:
    words = []
    for key, text in strings:
        if text != title and key not in _LABEL_KEYS and not key.endswith("_id"):
            words.append(text[:MAX_PREVIEW_CHARS])
    return " ".join(words)
