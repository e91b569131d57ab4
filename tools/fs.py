"""Read, search and change the files in the workspace."""

import difflib
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pathspec

from toolchat import Context, Preview, ToolError, WorkspacePath, replace_file, tool

from . import _text, _walk

MOST_LISTED = 500
MOST_MATCHES = 200
_FOOTER_CHARS = 120


def _name(path: Path, context: Context) -> str:
    return path.relative_to(context.workspace).as_posix()


@tool(effect="read")
def read(path: WorkspacePath, context: Context, start_line: int = 1) -> str:
    """Read a text file of up to 500 KB, a page at a time.

    Args:
        path: The file, e.g. "src/main.py".
        start_line: The first line of the page.

    Returns:
        The text, ending with where the next page starts if there is one; or an error.
    """
    lines = _text.load(path, _name(path, context)).lines()
    if not 1 <= start_line <= max(1, len(lines)):
        raise ToolError(f"start_line must be from 1 to {len(lines)}")
    end, room = (start_line, context.result_chars - _FOOTER_CHARS - sum(map(len, lines[start_line - 1 : start_line])))
    while end < len(lines) and (room := room - len(lines[end])) >= 0:
        end += 1
    page = "".join(lines[start_line - 1 : end])
    if end < len(lines):
        return f"{page}[lines {start_line} to {end} of {len(lines)}; go on with start_line={end + 1}]"
    return page


@tool(effect="read")
def list(context: Context, path: WorkspacePath = Path(), depth: int = 1) -> str:
    """List a folder, without what .gitignore excludes.

    Args:
        path: The folder, e.g. "src".
        depth: How many levels to go down.

    Returns:
        One path a line, folders ending in "/"; or an error.
    """
    if not path.is_dir():
        raise ToolError(f"{_name(path, context)} is not a folder")
    names = (_name(each, context) + ("/" if each.is_dir() else "") for each in _walk.walk(path, context, depth))
    return _limited(names, MOST_LISTED, "list a subfolder") or "(an empty folder)"


@tool(effect="read", timeout=30)
def search(pattern: str, context: Context, path: WorkspacePath = Path(), files: str = "*") -> str:
    """Find lines in text files, skipping secret files and what .gitignore excludes.

    Args:
        pattern: A Python regular expression, e.g. "(?i)def main".
        path: The folder or file to look in, e.g. "src".
        files: Only files that match this, e.g. "*.py".

    Returns:
        Matches as path:line:text, or "no matches"; or an error.
    """
    try:
        wanted = re.compile(pattern)
    except re.error as error:
        raise ToolError(f"the pattern is not a regular expression: {error}") from None
    if not path.exists():
        raise ToolError(f"{_name(path, context)} does not exist")
    kinds = pathspec.GitIgnoreSpec.from_lines([files])

    def matches() -> Iterator[str]:
        for file in _walk.walk(path, context) if path.is_dir() else [path]:
            name = _name(file, context)
            if file.is_file() and kinds.match_file(name) and not context.hidden(file):
                with suppress(ToolError):  # Binary, too large or unreadable.
                    lines = enumerate(_text.load(file, name).lines(), 1)
                    yield from (f"{name}:{n}:{line.rstrip()[:300]}" for n, line in lines if wanted.search(line))

    return _limited(matches(), MOST_MATCHES, "narrow the search") or "no matches"


def _limited(lines: Iterator[str], most: int, advice: str) -> str:
    found = [*islice(lines, most + 1)]
    return "\n".join(found[:most]) + (f"\n[stopped after {most}; {advice}]" if len(found) > most else "")


def _diff(name: str, before: _text.Text | None, after: _text.Text | None) -> Preview:
    old, new = (text.lines() if text else [] for text in (before, after))
    lines = [*difflib.unified_diff(old, new)][2:]
    shown = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    action = "Creates" if before is None else "Deletes" if after is None else "Changes"
    return Preview(shown.removesuffix("\n") or "(no change)", "diff", f"{action} {name}: +{added} -{removed} lines")


def _written(path: Path, content: str, context: Context) -> tuple[_text.Text | None, _text.Text]:
    before = _text.load(path, _name(path, context), _text.MOST_CHANGED_BYTES) if path.exists() else None
    return before, before.replaced_by(content) if before else _text.Text(content)


def _preview_write(path: Path, content: str, context: Context) -> Preview:
    return _diff(_name(path, context), *_written(path, content, context))


@tool(effect="write", preview=_preview_write)
def write(path: WorkspacePath, content: str, context: Context) -> str:
    """Create a text file, or replace all of one. To change a part of a file, use edit.

    Args:
        path: The file, e.g. "notes/todo.md". Missing folders are made.
        content: The whole new text, e.g. "Hello".

    Returns:
        What was done, or an error.
    """
    before, after = _written(path, content, context)
    replace_file(path, after.encoded())
    return f"{'Replaced' if before else 'Created'} {_name(path, context)}."


def _edited(path: Path, old: str, new: str, replace_all: bool, context: Context) -> tuple[_text.Text, _text.Text]:
    before = _text.load(path, _name(path, context), _text.MOST_CHANGED_BYTES)
    return before, before.edited(old, new, everywhere=replace_all)


def _preview_edit(path: Path, old: str, new: str, replace_all: bool, context: Context) -> Preview:
    return _diff(_name(path, context), *_edited(path, old, new, replace_all, context))


@tool(effect="write", preview=_preview_edit)
def edit(path: WorkspacePath, old: str, new: str, context: Context, replace_all: bool = False) -> str:
    """Replace an exact passage in a text file.

    Args:
        path: The file, e.g. "src/main.py".
        old: The passage as it is now, long enough to occur once, e.g. "retries = 3".
        new: What takes its place, e.g. "retries = 5".
        replace_all: Replace every occurrence.

    Returns:
        What was done; or an error if the passage is missing or occurs more than once.
    """
    replace_file(path, _edited(path, old, new, replace_all, context)[1].encoded())
    return f"Edited {_name(path, context)}."


def _check_deletable(path: Path, context: Context) -> None:
    if not path.exists():
        raise ToolError(f"{_name(path, context)} does not exist")
    if path.is_dir() and (path == context.workspace or any(path.iterdir())):
        raise ToolError(f"{_name(path, context)} is a folder that is in use or not empty")


def _preview_delete(path: Path, context: Context) -> Preview:
    _check_deletable(path, context)
    name = _name(path, context)
    try:
        return _diff(name, _text.load(path, name), None)
    except ToolError:
        return Preview(
            "", note=f"Deletes {name} ({'an empty folder' if path.is_dir() else f'{path.stat().st_size:,} bytes'})"
        )


@tool(effect="write", preview=_preview_delete)
def delete(path: WorkspacePath, context: Context) -> str:
    """Delete a file or an empty folder.

    Args:
        path: What to delete, e.g. "old.txt".

    Returns:
        What was done, or an error.
    """
    _check_deletable(path, context)
    (path.rmdir if path.is_dir() else path.unlink)()
    return f"Deleted {_name(path, context)}."
