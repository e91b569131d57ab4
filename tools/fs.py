"""Read, search and change the files in the workspace."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from toolchat import (
    Context,
    Preview,
    ToolError,
    WorkspaceEntry,
    WorkspacePath,
    replace_file,
    tool,
)

from ._counts import count
from ._diff import preview_change, summarize_change
from ._omissions import printable
from ._text import MAX_CHANGED_BYTES, Text, load_text
from ._walk import Walk

MAX_LISTED = 500
MAX_MATCHES = 200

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

    context.outcome(_describe_page(start_line, last_line, len(lines)))
    if last_line == len(lines):
        return page
    position = f"lines {start_line} to {last_line} of {len(lines)}"
    return f"{page}[{position}; go on with start_line={last_line + 1}]"


def _describe_page(first: int, last: int, total: int) -> str:
    if first == 1 and last == total:
        return count(total, "line")
    if first == last:
        return f"line {first:,} of {total:,}"
    return f"lines {first:,}–{last:,} of {total:,}"


@tool(effect="read", timeout=30)
def list(context: Context, path: WorkspacePath = Path(), depth: int = 1) -> str:
    """List a folder, without what .gitignore excludes.

    Args:
        path: The folder, e.g. "src".
        depth: How many levels to go down.

    Returns:
        One path a line, folders ending in "/", then any [left out: ...]; or an error.
    """
    name = _name_of(path, context)
    _refuse_if_denied(name, context)
    with _explaining(f"{name} cannot be read"):
        if not path.is_dir():
            raise ToolError(f"{name} is not a folder")

    walk = Walk(context)
    names = (_listed_name(*found, walk) for found in walk.below(path, depth))
    listed = walk.collect(names, MAX_LISTED, advice="list a subfolder")
    context.outcome(listed.qualify(count(len(listed.lines), "entry", "entries")))
    if listed.notes or walk.omissions.has_git:
        return listed.text(if_empty="(nothing to list)")
    return listed.text(if_empty="(an empty folder)")


def _listed_name(name: str, entry: os.DirEntry[str], walk: Walk) -> str:
    if entry.is_symlink():
        # Of a hidden place, not even that it is a folder is told.
        target = walk.follow(name)
        is_folder = target is not None and os.path.isdir(target)  # noqa: PTH112 (It never raises.)
    else:
        is_folder = entry.is_dir()
    return printable(name) + ("/" if is_folder else "")


@tool(effect="read", timeout=30)
def search(pattern: str, context: Context, path: WorkspacePath = Path(), files: str = "*") -> str:
    """Find lines in text files, skipping .git, secret files and what .gitignore excludes.

    Args:
        pattern: A Python regular expression for one line, e.g. "(?i)def main".
        path: The folder or file to look in, e.g. "src".
        files: Only files that match this, e.g. "*.py".

    Returns:
        Matches as path:line:text, or "no matches", then any [left out: ...]; or an error.
    """
    from ._search import Search  # Every start loads this plugin, but need not load its engines.

    name = _name_of(path, context)
    _refuse_if_denied(name, context)
    walk = Walk(context)
    finder = Search(pattern, files, walk, context)
    with _explaining(f"{name} cannot be read"):
        if not path.exists():
            raise ToolError(f"{name} does not exist")
    if not path.is_dir() and not path.is_file():
        raise ToolError(f"{name} is not a regular file")

    found = walk.collect(finder.find(path), MAX_MATCHES, advice="narrow the search")
    amount = count(len(found.lines), "match", "matches")
    if found.lines:
        file_names = set(finder.files_of_matches[: len(found.lines)])
        amount += f" in {count(len(file_names), 'file')}"
    context.outcome(found.qualify(amount))
    return found.text(if_empty="no matches in what was searched" if found.notes else "no matches")


def _refuse_if_denied(name: str, context: Context) -> None:
    """Call this before looking at the disk, or an error could tell what a denied folder holds."""
    if context.is_denied(name):
        raise ToolError("the user's rules deny reading this path")


def _preview_write(path: Path, content: str, context: Context) -> Preview:
    before = _load_if_exists(path, context)
    preview = preview_change(_name_of(path, context), before, _text_to_write(content, before))
    return replace(preview, note=preview.note + _hard_link_note(path))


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
    action = "Created" if before is None else "Replaced"
    return _save(path, before, _text_to_write(content, before), action, context)


def _save(path: Path, before: Text | None, after: Text, action: str, context: Context) -> str:
    name = _name_of(path, context)
    hard_links = _hard_link_note(path)
    with _explaining(f"{name} cannot be written"):
        replace_file(path, after.encode())
    context.outcome(summarize_change(before, after))
    return f"{action} {name}{hard_links}."


def _hard_link_note(path: Path) -> str:
    """A file is replaced whole, so a write never reaches its other names, wherever they are."""
    if path.exists() and path.stat().st_nlink > 1:
        return " (its other hard links keep the old text)"
    return ""


def _load_if_exists(path: Path, context: Context) -> Text | None:
    with _explaining(f"{_name_of(path, context)} cannot be written"):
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
    preview = preview_change(name, before, after)
    return replace(preview, note=preview.note + _hard_link_note(path))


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
    return _save(path, before, after, "Edited", context)


def _preview_delete(path: Path, context: Context) -> Preview:
    _check_deletable(path, context)
    name = _name_of(path, context)
    if path.is_symlink():
        target = printable(str(path.readlink()))
        return Preview("", note=f"Deletes the link {name}, and not its target {target}")
    if path.is_dir():
        return Preview("", note=f"Deletes {name} (an empty folder)")
    if not path.is_file():
        return Preview(
            "", note=f"Deletes {name} (a pipe, socket or device; undo cannot restore it)"
        )
    try:
        before = load_text(path, name)
    except ToolError:  # The file is binary, too large or unreadable.
        return Preview("", note=f"Deletes {name} ({path.stat().st_size:,} bytes)")
    return preview_change(name, before, None)


@tool(effect="write", preview=_preview_delete)
def delete(path: WorkspaceEntry, context: Context) -> str:
    """Delete a file, an empty folder, or a link but not what it leads to.

    Args:
        path: What to delete, e.g. "old.txt".

    Returns:
        What was done, or an error.
    """
    _check_deletable(path, context)
    name = _name_of(path, context)
    with _explaining(f"{name} cannot be deleted"):
        is_link = path.is_symlink()
        if path.is_dir() and not is_link:
            path.rmdir()
        else:
            path.unlink()
    context.outcome("deleted")
    return f"Deleted the link {name}." if is_link else f"Deleted {name}."


def _check_deletable(path: Path, context: Context) -> None:
    name = _name_of(path, context)
    with _explaining(f"{name} cannot be deleted"):
        if path.is_symlink():
            return
        if not path.exists():
            raise ToolError(f"{name} does not exist")
        if path.is_dir() and (path == context.workspace or any(path.iterdir())):
            raise ToolError(f"{name} is a folder that is in use or not empty")


def _name_of(path: Path, context: Context) -> str:
    """Write a path as the model does: from the workspace, and with forward slashes."""
    return path.relative_to(context.workspace).as_posix()


@contextmanager
def _explaining(failure: str) -> Iterator[None]:
    """Turn the system's refusal into a sentence."""
    try:
        yield
    except OSError as error:
        raise ToolError(f"{failure}: {error.strerror}") from None
