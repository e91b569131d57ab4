"""Read, search and change the files in the workspace."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import pathspec

from toolchat import Context, Preview, ToolError, WorkspacePath, replace_file, tool

from ._diff import preview_change
from ._text import MAX_CHANGED_BYTES, Text, load_text
from ._walk import walk

MAX_LISTED = 500
MAX_MATCHES = 200
MAX_MATCH_CHARS = 300

# A page leaves this much room for the line that says where the next one starts.
_FOOTER_CHARS = 120


@tool(effect="read")
def read(path: WorkspacePath, context: Context, start_line: int = 1) -> str:
    """Read a text file of up to 500 KB, a page at a time.

    Args:
        path: The file, e.g. "src/main.py".
        start_line: The first line of the page.

    Returns:
        The text, ending with where the next page starts if there is one; or an error.
    """
    lines = load_text(path, _name_of(path, context)).lines()
    if not 1 <= start_line <= max(1, len(lines)):
        raise ToolError(f"start_line must be from 1 to {len(lines)}")

    # A page fits into one result, but has its first line however long that is.
    room = context.result_chars - _FOOTER_CHARS
    page = ""
    last_line = start_line - 1
    for line in lines[start_line - 1 :]:
        if page and len(page) + len(line) > room:
            break
        page += line
        last_line += 1

    if last_line == len(lines):
        return page
    position = f"lines {start_line} to {last_line} of {len(lines)}"
    return f"{page}[{position}; go on with start_line={last_line + 1}]"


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
        raise ToolError(f"{_name_of(path, context)} is not a folder")
    names = (_listed_name(entry, context) for entry in walk(path, context.workspace, depth))
    return _join_first(names, MAX_LISTED, advice="list a subfolder") or "(an empty folder)"


def _listed_name(path: Path, context: Context) -> str:
    if path.is_dir():
        return _name_of(path, context) + "/"
    return _name_of(path, context)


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
        regex = re.compile(pattern)
    except re.error as error:
        raise ToolError(f"the pattern is not a regular expression: {error}") from None
    if not path.exists():
        raise ToolError(f"{_name_of(path, context)} does not exist")

    matches = _find_matches(regex, _find_searchable_files(path, files, context), context)
    return _join_first(matches, MAX_MATCHES, advice="narrow the search") or "no matches"


def _find_searchable_files(path: Path, glob: str, context: Context) -> Iterator[Path]:
    wanted = pathspec.GitIgnoreSpec.from_lines([glob])
    candidates = walk(path, context.workspace) if path.is_dir() else [path]
    for file in candidates:
        if not file.is_file() or not wanted.match_file(_name_of(file, context)):
            continue
        # The rules have seen only `path`, so each file below it is checked here.
        if not context.hidden(file):
            yield file


def _find_matches(regex: re.Pattern[str], files: Iterable[Path], context: Context) -> Iterator[str]:
    for file in files:
        name = _name_of(file, context)
        try:
            text = load_text(file, name)
        except ToolError:  # The file is binary, too large or unreadable.
            continue
        for number, line in enumerate(text.lines(), start=1):
            if regex.search(line):
                yield f"{name}:{number}:{line.rstrip()[:MAX_MATCH_CHARS]}"


def _preview_write(path: Path, content: str, context: Context) -> Preview:
    before = _load_if_exists(path, context)
    return preview_change(_name_of(path, context), before, _text_to_write(content, before))


@tool(effect="write", preview=_preview_write)
def write(path: WorkspacePath, content: str, context: Context) -> str:
    """Create a text file, or replace all of one. To change a part of a file, use edit.

    Args:
        path: The file, e.g. "notes/todo.md". Missing folders are made.
        content: The whole new text, e.g. "Hello".

    Returns:
        What was done, or an error.
    """
    before = _load_if_exists(path, context)
    replace_file(path, _text_to_write(content, before).encode())
    if before is None:
        return f"Created {_name_of(path, context)}."
    return f"Replaced {_name_of(path, context)}."


def _load_if_exists(path: Path, context: Context) -> Text | None:
    if not path.exists():
        return None
    return load_text(path, _name_of(path, context), MAX_CHANGED_BYTES)


def _text_to_write(content: str, before: Text | None) -> Text:
    if before is None:
        return Text(content)
    return before.replace_content(content)


def _preview_edit(path: Path, old: str, new: str, replace_all: bool, context: Context) -> Preview:
    name = _name_of(path, context)
    before = load_text(path, name, MAX_CHANGED_BYTES)
    after = before.replace_passage(old, new, everywhere=replace_all)
    return preview_change(name, before, after)


@tool(effect="write", preview=_preview_edit)
def edit(
    path: WorkspacePath,
    old: str,
    new: str,
    context: Context,
    replace_all: bool = False,
) -> str:
    """Replace an exact passage in a text file.

    Args:
        path: The file, e.g. "src/main.py".
        old: The passage as it is now, long enough to occur once, e.g. "retries = 3".
        new: What takes its place, e.g. "retries = 5".
        replace_all: Replace every occurrence.

    Returns:
        What was done; or an error if the passage is missing or occurs more than once.
    """
    name = _name_of(path, context)
    before = load_text(path, name, MAX_CHANGED_BYTES)
    after = before.replace_passage(old, new, everywhere=replace_all)
    replace_file(path, after.encode())
    return f"Edited {name}."


def _preview_delete(path: Path, context: Context) -> Preview:
    _check_deletable(path, context)
    name = _name_of(path, context)
    if path.is_dir():
        return Preview("", note=f"Deletes {name} (an empty folder)")
    try:
        before = load_text(path, name)
    except ToolError:  # The file is binary, too large or unreadable.
        return Preview("", note=f"Deletes {name} ({path.stat().st_size:,} bytes)")
    return preview_change(name, before, None)


@tool(effect="write", preview=_preview_delete)
def delete(path: WorkspacePath, context: Context) -> str:
    """Delete a file or an empty folder.

    Args:
        path: What to delete, e.g. "old.txt".

    Returns:
        What was done, or an error.
    """
    _check_deletable(path, context)
    if path.is_dir():
        path.rmdir()
    else:
        path.unlink()
    return f"Deleted {_name_of(path, context)}."


def _check_deletable(path: Path, context: Context) -> None:
    name = _name_of(path, context)
    if not path.exists():
        raise ToolError(f"{name} does not exist")
    if path.is_dir() and (path == context.workspace or any(path.iterdir())):
        raise ToolError(f"{name} is a folder that is in use or not empty")


def _name_of(path: Path, context: Context) -> str:
    """Write a path as the model does: from the workspace, and with forward slashes."""
    return path.relative_to(context.workspace).as_posix()


def _join_first(lines: Iterator[str], limit: int, advice: str) -> str:
    """Join lines up to a limit, and say so if there were more. The rest are never worked out."""
    text = "\n".join(islice(lines, limit))
    if next(lines, None) is None:
        return text
    return f"{text}\n[stopped after {limit}; {advice}]"
