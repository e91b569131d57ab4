"""The resources and prompts that a workspace's MCP servers offer."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.mentions import list_mentions, looks_like_path
from toolchat.core.offerings import Message, Prompt, Resource
from toolchat.engine.offering_servers import OfferingServers
from toolchat.engine.parts import Parts
from toolchat.util.text import one_line, repair_surrogates

_MAX_SHOWN_CHARS = 120
_PROMPT_NAME = re.compile(r"/(?P<name>(?P<server>[\w-]+)\.[\w.-]+)(?!\S)")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+._-]*:")


class Offerings:
    """Lists come from memory and never wait for a server. OfferingsChanged tells of newer ones.

    Only the user's own line is read for names, and never the text that a server gives back.
    """

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._servers = OfferingServers(parts)

    # Lists

    @property
    def has_servers(self) -> bool:
        return bool(self._servers.by_name)

    async def refresh(self) -> None:
        """Read the rules again, and start listing the prompts that are out of date."""
        if self.has_servers:
            with suppress(ToolchatError):  # It is reported when something is sent.
                await self._servers.read_rules()
        for server in self._servers.permitted:
            server.prompts.refresh()

    @property
    def prompts(self) -> list[Prompt]:
        return [prompt for server in self._servers.permitted for prompt in server.named_prompts]

    async def list_resources(self) -> list[Resource]:
        """List those that are known by now. No server is asked before this is first called."""
        await self.refresh()
        resources = []
        for server in self._servers.permitted:
            server.resources.refresh()
            resources += server.resources.items
        if not resources or self._servers.rules is None:
            return []
        return await asyncio.to_thread(self._servers.rules.keep_permitted, resources)

    def suggest(self, prompt: Prompt, name: str, typed: str, given: dict[str, str]) -> list[str]:
        """List the values that a server has suggested for an argument, and ask it if need be."""
        return self._servers.by_name[prompt.server].suggestions.get(prompt, name, typed, given)

    # Prompts

    def may_be_prompt(self, line: str) -> bool:
        """Tell whether a line names a prompt, or could once its server has listed them."""
        match = _PROMPT_NAME.match(line)
        if match is None or match["server"] not in self._servers.by_name:
            return False
        return self._servers.by_name[match["server"]].may_have_prompt(match["name"])

    async def is_prompt(self, line: str) -> bool:
        """Tell whether a line names a prompt that is on offer, once its server has listed them."""
        match = _PROMPT_NAME.match(line)
        if match is None or match["server"] not in await self._list_server_names():
            return False
        with suppress(ToolchatError):
            async with self._servers.using(match["server"]) as (server, _):
                await server.find_prompt(match["name"])
                return True
        return False

    async def read_prompt(self, line: str) -> Message | None:
        """Get a server's prompt, or raise ToolchatError. Return None if no server is named."""
        match = _PROMPT_NAME.match(line)
        if match is None or match["server"] not in await self._list_server_names():
            return None
        from toolchat.core.prompt_arguments import read_arguments
        from toolchat.engine.server_messages import write_prompt

        label = f"/{match['name']}"
        with self._explaining(label, "is not sent"):
            async with self._servers.using(match["server"]) as (server, rules):
                prompt = await server.find_prompt(match["name"])
                given = read_arguments(prompt, repair_surrogates(line[match.end() :]))
                values = await server.fill_in(label, prompt.arguments, given)
                await asyncio.to_thread(rules.require_values, prompt.server, [*values.values()])
                parts = await server.read_prompt(prompt, values)
            uris = [part.uri for part in parts if part.uri is not None]
            await asyncio.to_thread(rules.require_resources, prompt.server, uris)
            return await asyncio.to_thread(write_prompt, line.strip(), label, parts)

    # Resources

    async def attach_resources(self, text: str, files: Sequence[ev.NoteAdded] = ()) -> Message:
        """Add each `@server:URI` that is none of the attached files, or raise ToolchatError."""
        notes = list(files)
        file_names = {note.attachment for note in files}
        mentions = [each for each in list_mentions(text) if each not in file_names]
        has_colon = any(":" in mention for mention in mentions)
        server_names = await self._list_server_names() if has_colon else set()
        unattached = []
        for mention in mentions:
            name, _, uri = repair_surrogates(mention).partition(":")
            if uri and name in server_names and await self._is_resource(name, uri):
                notes.append(await self._read_resource(name, uri))
            elif looks_like_path(mention):
                unattached.append(mention)
        return Message(text, notes, unattached=unattached)

    async def _is_resource(self, name: str, uri: str) -> bool:
        """What has no scheme, as in `@git:main`, is a URI only if the server lists it."""
        if _SCHEME.match(uri):
            return True
        with suppress(ToolchatError):
            async with self._servers.using(name) as (server, _):
                return await server.lists_resource(uri)
        return False

    async def _read_resource(self, name: str, uri: str) -> ev.NoteAdded:
        from toolchat.engine.server_messages import write_attachment

        with self._explaining(f"@{name}:{uri}", "is not attached"):
            async with self._servers.using(name) as (server, rules):
                uri = await server.fill_template(uri)
                await asyncio.to_thread(rules.require_resources, name, [uri])
                parts = await server.read_resource(uri)
            uris = [part.uri for part in parts if part.uri is not None]
            await asyncio.to_thread(rules.require_resources, name, uris)
            return await asyncio.to_thread(write_attachment, f"{name}:{uri}", parts)

    # Shared steps

    async def _list_server_names(self) -> set[str]:
        """A server whose file was just saved is restarted first, as it would be for the turn."""
        await self._parts.toolbox.start_loading()
        return {each.name for each in self._parts.toolbox.namespaces if each.kind == "mcp"}

    @contextmanager
    def _explaining(self, subject: str, outcome: str) -> Iterator[None]:
        """Make a masked sentence of the bare cause that a step raises."""
        mask = self._parts.gate.masker.mask
        try:
            yield
        except ToolchatError as error:
            shown = one_line(mask(subject), _MAX_SHOWN_CHARS)
            cause = mask(str(error)).removesuffix(".")
            raise ToolchatError(f"{shown} {outcome}: {cause}.") from None
