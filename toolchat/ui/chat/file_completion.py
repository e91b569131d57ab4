"""Completes `@path` from the files of the workspace, and `@server:URI` from MCP servers."""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import attrgetter
from pathlib import PurePosixPath

from toolchat.core.errors import ToolchatError
from toolchat.core.mentions import looks_like_path
from toolchat.core.offerings import Resource
from toolchat.engine.workspace import Workspace
from toolchat.ui.chat.completion import NO_COMPLETIONS, Completion, Completions
from toolchat.ui.dialogs.fuzzy import rank
from toolchat.util.formatting import format_count

MAX_MATCHES = 50

# A listing is kept for this many times as long as it took, so a small workspace's is always fresh.
_LISTING_LIFETIMES = 20
_RELISTING_PATIENCE_SECONDS = 0.2

_MENTION_AT_END = re.compile(r'(?<!\S)@(?:"(?P<quoted>[^"]*)|(?P<bare>[^\s"]*))$')
# Punctuation at the end of a bare name is read as the sentence's.
_NEEDS_QUOTES = re.compile(r"[\s'\\]|[.,;:!?)]$")

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


class FileIndex:
    """Matches typed letters against whole paths. With many paths its methods block."""

    def __init__(self, paths: Sequence[str]) -> None:
        """Of paths that match equally well, the earlier one comes first."""
        self._entries = [(path.lower(), path) for path in paths]

    def search(self, query: str) -> list[str]:
        query = query.lower()
        # Each letter is looked for once, from where the last was found, so the time is linear.
        steps = [f"[^{letter}]*+{letter}" for letter in map(re.escape, query)]
        scattered = re.compile("".join(steps))
        candidates = [entry for entry in self._entries if scattered.match(entry[0])]
        return list(islice(_drop_repeats(_rank(query, scattered, candidates)), MAX_MATCHES))


def _rank(
    query: str,
    scattered: re.Pattern[str],
    entries: list[tuple[str, str]],
) -> Iterator[str]:
    """Yield the best kind of match first. The worse kinds are looked for only if there is room."""
    after_slash = f"/{query}"
    literal = [entry for entry in entries if query in entry[0]]
    yield from (path for key, path in literal if key == query or key.endswith(after_slash))
    yield from (path for key, path in literal if key.startswith(query, _name_start(key)))
    yield from (path for key, path in literal if key.startswith(query))
    yield from (path for key, path in literal if query in key[_name_start(key) :])
    yield from (path for _, path in literal)
    yield from (path for key, path in entries if scattered.match(key, _name_start(key)))
    yield from (path for _, path in entries)


def _name_start(path: str) -> int:
    return path.rfind("/") + 1


def _drop_repeats(paths: Iterator[str]) -> Iterator[str]:
    seen = set()
    for path in paths:
        if path not in seen:
            seen.add(path)
            yield path


class FileCompleter:
    """Lists the workspace when a file is first asked for, and again as that listing ages."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._index: FileIndex | None = None
        self._fresh_until = 0.0
        self._listing: asyncio.Task[FileIndex] | None = None

    async def complete(self, before_cursor: str) -> Completions:
        mention = _MENTION_AT_END.search(before_cursor.rpartition("\n")[2])
        if mention is None:
            return NO_COMPLETIONS
        index = await self._read_index()
        query = (mention["quoted"] or mention["bare"] or "").removeprefix("./")
        files = await asyncio.to_thread(self._find_items, index, query)
        items = files
        resources = await self._workspace.offerings.list_resources()
        if resources:
            items = await asyncio.to_thread(_add_resources, files, resources, query)
        is_file_first = bool(files) and items[0] is files[0]
        paths = [file.label for file in files] if is_file_first else []
        return Completions(
            items=items,
            typed=mention[0],
            query=query,
            is_unfinished=_is_start_of_path(query, paths),
        )

    async def _read_index(self) -> FileIndex:
        if self._listing is None or (self._listing.done() and time.monotonic() > self._fresh_until):
            self._listing = asyncio.create_task(self._list_files())
        if self._index is None:
            return await asyncio.shield(self._listing)
        await asyncio.wait([self._listing], timeout=_RELISTING_PATIENCE_SECONDS)
        return self._index

    async def _list_files(self) -> FileIndex:
        started = time.monotonic()
        try:
            paths = await self._workspace.list_files()
        except ToolchatError:  # It is reported when the message is sent.
            paths = []
        self._index = await asyncio.to_thread(FileIndex, paths)
        ended = time.monotonic()
        self._fresh_until = ended + (ended - started) * _LISTING_LIFETIMES
        return self._index

    def _find_items(self, index: FileIndex, query: str) -> list[Completion]:
        """This blocks on the disk."""
        return [
            Completion(text=_write_mention(path), label=path, detail=self._describe(path))
            for path in index.search(query)
        ]

    def _describe(self, path: str) -> str:
        kind = _name_kind(path)
        try:
            size = (self._workspace.path / path).stat().st_size
        except OSError:
            return kind
        return f"{kind} · {_format_size(size)}"


def _add_resources(
    files: list[Completion], resources: Sequence[Resource], query: str
) -> list[Completion]:
    """Whatever has the typed letters in one run comes first, and a file before a resource."""
    server, colon, rest = query.partition(":")
    own = [resource for resource in resources if colon and resource.server == server]
    if own:  # Once a server is named, no other is offered.
        matches = rank(rest, own, key=attrgetter("uri"), detail=attrgetter("title"))
    else:
        matches = rank(query, resources, key=attrgetter("mention"), detail=attrgetter("title"))
    items = files + [_offer_resource(resource) for resource in matches[:MAX_MATCHES]]
    titles = {resource.mention: resource.title for resource in matches[:MAX_MATCHES]}

    def is_scattered(item: Completion) -> bool:
        return query.lower() not in f"{item.label} {titles.get(item.label, '')}".lower()

    return sorted(items, key=is_scattered)


def _offer_resource(resource: Resource) -> Completion:
    kind = "template" if resource.is_template else "resource"
    detail = " · ".join(filter(None, (kind, resource.title, resource.description)))
    return Completion(text=_write_mention(resource.mention), label=resource.mention, detail=detail)


def _name_kind(path: str) -> str:
    suffix = PurePosixPath(path).suffix.lower()
    if suffix in _IMAGE_SUFFIXES:
        return "image"
    return f"{suffix.removeprefix('.')} file".lstrip()


def _format_size(size: int) -> str:
    """Write a size in bytes, such as `950 B` or `8.2 kB`."""
    count = format_count(size)
    digits = count.rstrip("kM")
    return f"{digits} {count.removeprefix(digits)}B"


def _is_start_of_path(query: str, matches: Sequence[str]) -> bool:
    """Tell a path that is half typed from a whole file's or folder's, and from `@someone`."""
    if not matches or query == matches[0] or not looks_like_path(query):
        return False
    start = f"/{query.lower()}"
    paths = [f"/{match.lower()}" for match in matches]
    is_folder = query.endswith("/") or any(f"{start}/" in path for path in paths)
    return not is_folder and start in paths[0]


def _write_mention(path: str) -> str:
    if '"' in path:
        return f"@'{path}' "
    if _NEEDS_QUOTES.search(path):
        return f'@"{path}" '
    return f"@{path} "
