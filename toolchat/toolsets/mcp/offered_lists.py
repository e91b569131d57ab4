"""Lists a server's resources and prompts in the background, and keeps what it said."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Generic, TypeVar

import mcp
from mcp import types

from toolchat.core.offerings import Argument, Prompt, Resource
from toolchat.toolsets.mcp.connection import Connection
from toolchat.util.masking import Masker
from toolchat.util.text import one_line, repair_surrogates

MAX_ITEMS = 5000
MAX_PAGES = 500
MAX_LIST_SECONDS = 30
MAX_URI_CHARS = 2000
MAX_NAME_CHARS = 100
MAX_DESCRIPTION_CHARS = 300
# Many servers never announce a change.
MAX_AGE_SECONDS = 60
# A server that announces a change after every listing must not keep us busy.
MIN_SECONDS_BETWEEN_LISTS = 0.5

Item = TypeVar("Item")
Page = TypeVar("Page", bound=types.PaginatedResult)


class OfferedList(Generic[Item]):
    """The last list that a server gave. Only `wait` ever waits for the server."""

    def __init__(
        self,
        connection: Connection,
        read: Callable[[mcp.Client], AsyncIterator[list[Item]]],
        on_change: Callable[[], None],
    ) -> None:
        """`read` yields the list page by page."""
        self.items: list[Item] = []
        self.problem: str | None = None
        """This says why the list is not whole."""
        self._connection = connection
        self._read = read
        self._on_change = on_change
        self._listed_by: mcp.Client | None = None
        self._listed_at = -float("inf")
        self._has_expired = False
        self._task: asyncio.Task[None] | None = None

    @property
    def is_current(self) -> bool:
        is_young = time.monotonic() - self._listed_at < MAX_AGE_SECONDS
        is_same_server = self._listed_by is self._connection.client
        return self._task is None and is_young and is_same_server and not self._has_expired

    def expire(self) -> None:
        if not self._has_expired:
            self._has_expired = True
            self._on_change()

    def refresh(self) -> None:
        """Start listing if the list is out of date. A server that is down is left so."""
        client = self._connection.client
        if client is not None and self._task is None and not self.is_current:
            self._task = asyncio.create_task(self._list(client))
            self._task.add_done_callback(self._finish)

    async def wait(self) -> None:
        """Bring the list up to date. A listing that is under way may have begun too early."""
        if self._task is not None:
            await asyncio.wait([self._task])
        self.refresh()
        if self._task is not None:
            await asyncio.wait([self._task])

    async def _list(self, client: mcp.Client) -> None:
        await asyncio.sleep(max(0, self._listed_at + MIN_SECONDS_BETWEEN_LISTS - time.monotonic()))
        self._has_expired = False
        items: list[Item] = []
        problem = None
        try:
            async with asyncio.timeout(MAX_LIST_SECONDS):
                async for page in self._read(client):
                    items += page
                    if len(items) > MAX_ITEMS:
                        problem = f"there are more than {MAX_ITEMS:,}"
                        break
        except Exception as error:
            problem = self._connection.describe(error)
        if client is self._connection.client:  # Otherwise the server's end was the only fault.
            self.items = items[:MAX_ITEMS]
            self.problem = problem
        self._listed_by = client
        self._listed_at = time.monotonic()

    def _finish(self, _task: asyncio.Task[None]) -> None:
        self._task = None
        self._on_change()


class Lister:
    """Reads one server's lists, as far as it declares them. What the user will see is masked."""

    def __init__(self, server: str, masker: Masker) -> None:
        self._server = server
        self._masker = masker

    async def read_resources(self, client: mcp.Client) -> AsyncIterator[list[Resource]]:
        """The templates come first, so that the limit on a long list spares them."""
        if client.server_capabilities.resources is None:
            return
        failure = None
        try:
            async for templates in _read_pages(client.list_resource_templates):
                yield await asyncio.to_thread(self._describe_all, templates.resource_templates)
        except Exception as error:  # The other list may be sound.
            failure = error
        async for page in _read_pages(client.list_resources):
            yield await asyncio.to_thread(self._describe_all, page.resources)
        if failure is not None:
            raise failure

    async def read_prompts(self, client: mcp.Client) -> AsyncIterator[list[Prompt]]:
        if client.server_capabilities.prompts is None:
            return
        async for page in _read_pages(client.list_prompts):
            yield await asyncio.to_thread(list, map(self._describe_prompt, page.prompts))

    def _describe_all(
        self, entries: list[types.Resource] | list[types.ResourceTemplate]
    ) -> list[Resource]:
        resources = [self._describe_resource(entry) for entry in entries]
        return [each for each in resources if self._can_be_typed(each.uri)]

    def _can_be_typed(self, uri: str) -> bool:
        return len(uri) <= MAX_URI_CHARS and uri.isprintable() and self._masker.mask(uri) == uri

    def _describe_resource(self, entry: types.Resource | types.ResourceTemplate) -> Resource:
        return Resource(
            server=self._server,
            uri=entry.uri if isinstance(entry, types.Resource) else entry.uri_template,
            title=self._clean(entry.title or entry.name, MAX_NAME_CHARS),
            description=self._clean(entry.description),
            is_template=isinstance(entry, types.ResourceTemplate),
        )

    def _describe_prompt(self, entry: types.Prompt) -> Prompt:
        safe_name = re.sub(r"[^\w-]", "_", self._clean(entry.name, MAX_NAME_CHARS))
        arguments = [
            Argument(each.name, self._clean(each.description), bool(each.required))
            for each in entry.arguments or ()
        ]
        return Prompt(
            server=self._server,
            name=f"{self._server}.{safe_name or '_'}",
            remote_name=entry.name,
            description=self._clean(entry.description or entry.title),
            arguments=arguments,
        )

    def _clean(self, text: str | None, limit: int = MAX_DESCRIPTION_CHARS) -> str:
        return one_line(self._masker.mask(repair_surrogates(text or "")), limit)


async def _read_pages(list_page: Callable[..., Awaitable[Page]]) -> AsyncIterator[Page]:
    cursors: list[str | None] = [None]
    while True:
        try:
            page = await list_page(cursor=cursors[-1], cache_mode="refresh")
        except mcp.MCPError as error:
            if error.code == types.METHOD_NOT_FOUND:  # Many servers have no templates.
                return
            raise
        yield page
        if not page.next_cursor:
            return
        if page.next_cursor in cursors or len(cursors) == MAX_PAGES:
            raise ValueError("its pages do not end")
        cursors.append(page.next_cursor)
