"""Searches files for lines, and notes whatever it could not search."""

import os
from collections.abc import Iterator
from pathlib import Path

from toolchat import Context, ToolError

from ._blocks import MAX_LINE_CHARS, BinaryFileError, Blocks
from ._globs import Globs
from ._omissions import printable
from ._pattern import LinePattern
from ._walk import Walk

MAX_MATCH_CHARS = 300
MAX_GLOB_CHARS = 1000

_CHARS_BEFORE_MATCH = 100


class Search:
    def __init__(self, pattern: str, glob: str, walk: Walk, context: Context) -> None:
        if len(glob) > MAX_GLOB_CHARS:
            raise ToolError(f"files is over {MAX_GLOB_CHARS:,} characters")
        self.files_of_matches: list[str] = []
        """Each match that has been yielded has its file's name here."""
        self._pattern = LinePattern(pattern)
        self._glob = glob
        self._wanted = None if glob == "*" else Globs([glob])
        self._met_wanted_file = False
        self._walk = walk
        self._omissions = walk.omissions
        self._context = context

    def find(self, path: Path) -> Iterator[str]:
        """Yield the matches in a file or below a folder, as name:line:text."""
        if path.is_dir():
            for name, entry in self._walk.below(path):
                file = self._choose_file(name, entry)
                if file is not None:
                    yield from self._find_in_file(name, file)
        else:
            # The gate has judged this file, and has asked if it is secret.
            name = path.relative_to(self._context.workspace).as_posix()
            if self._is_wanted(name):
                yield from self._find_in_file(name, str(path))
        if self._wanted is not None and not self._met_wanted_file:
            self._omissions.add("every file, since none matches the glob", self._glob)

    def _is_wanted(self, name: str) -> bool:
        if self._wanted is not None and not self._wanted.check(name):
            return False
        self._met_wanted_file = True
        return True

    def _choose_file(self, name: str, entry: os.DirEntry[str]) -> str | None:
        """Return the path to read for an entry. The gate has seen only the folder above it."""
        if entry.is_dir(follow_symlinks=False):
            return None
        if entry.is_symlink():
            return self._choose_linked_file(name)
        if not self._is_wanted(name):
            return None
        if self._context.is_secret(name):
            self._omissions.secret_files += 1
            return None
        if not entry.is_file():
            self._omissions.add("what is not a regular file", name)
            return None
        return entry.path

    def _choose_linked_file(self, name: str) -> str | None:
        target = self._walk.follow(name)
        leads_to_file = target is not None and os.path.isfile(target)  # noqa: PTH113 (No raise.)
        if not leads_to_file or self._context.is_secret(name):
            self._omissions.add("links that are not followed", name)
            return None
        return str(target) if self._is_wanted(name) else None

    def _find_in_file(self, name: str, path: str) -> Iterator[str]:
        blocks = Blocks(path)
        try:
            yield from self._find_in_blocks(name, blocks)
        except BinaryFileError:
            self._omissions.add("binary or UTF-16 files", name)
        except TimeoutError:
            self._omissions.add("the rest of files on which the pattern backtracks too long", name)
        except OSError as error:
            self._omissions.add_unreadable(name, error)
        if not blocks.is_utf8:
            self._omissions.add("letters beyond Latin-1 in files that are not UTF-8", name)
        if blocks.has_split_line:
            kind = f"matches across the pieces of a line of over {MAX_LINE_CHARS:,} characters"
            self._omissions.add(kind, name)

    def _find_in_blocks(self, name: str, blocks: Blocks) -> Iterator[str]:
        number = 1
        last_shown = 0
        for block in blocks:
            self._walk.check_time(f"{name}:{number}")
            counted = 0
            for start, at, end in self._pattern.find_candidates(block):
                number += block.count(b"\n", counted, start)
                counted = start
                self._walk.check_time(f"{name}:{number}")
                line = block[start:end].decode()
                column = self._pattern.confirm(line, len(block[start:at].decode(errors="ignore")))
                # A line that is read in pieces can match in several.
                if column is not None and number != last_shown:
                    last_shown = number
                    self.files_of_matches.append(name)
                    yield f"{printable(name)}:{number}:{_excerpt(line.rstrip(), column)}"
            number += block.count(b"\n", counted)


def _excerpt(line: str, column: int) -> str:
    """Cut a long line to the part around its match."""
    start = max(0, min(column - _CHARS_BEFORE_MATCH, len(line) - MAX_MATCH_CHARS))
    end = start + MAX_MATCH_CHARS
    before = "…" if start else ""
    after = "…" if end < len(line) else ""
    return before + line[start:end] + after
