"""Asks one server for a resource or a prompt."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import TypeVar

import mcp
from mcp import types
from mcp.shared.uri_template import InvalidUriTemplate, UriTemplate

from toolchat.core.errors import ToolchatError
from toolchat.core.forms import Form
from toolchat.core.offerings import Argument, Part, Prompt
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.mcp.connection import Connection
from toolchat.toolsets.mcp.errors import is_connection_lost, is_session_expired
from toolchat.toolsets.mcp.offered_lists import Lister, OfferedList
from toolchat.toolsets.mcp.results import convert_content
from toolchat.toolsets.mcp.suggestions import Suggestions
from toolchat.util.text import one_line

MAX_READ_SECONDS = 60
_MAX_SHOWN_CHARS = 200
# This is all that `convert_content` makes of a blob that no model could take.
_UNUSABLE_BLOB = re.compile(r"\[resource: .*\]\n\[(?P<label>.{,200}, left out.{,200})\]")

Result = TypeVar("Result")


class ServerOfferings:
    """What a server has besides its tools. A method raises ToolchatError with the bare cause."""

    def __init__(
        self, connection: Connection, environment: ToolEnvironment, on_change: Callable[[], None]
    ) -> None:
        self.connection = connection
        self._name = connection.namespace.name
        self._forms = environment.forms
        lister = Lister(self._name, environment.masker)
        self.resources = OfferedList(connection, lister.read_resources, on_change)
        self.prompts = OfferedList(connection, lister.read_prompts, on_change)
        self.suggestions = Suggestions(connection, environment.masker, on_change)
        connection.notification_handlers.append(self._notice_change)

    def list_problems(self) -> list[str]:
        problems = {"resources": self.resources.problem, "prompts": self.prompts.problem}
        return [
            f"Not all {kind} of {self._name} are listed: {problem.removesuffix('.')}."
            for kind, problem in problems.items()
            if problem is not None
        ]

    def _notice_change(self, method: str) -> None:
        if method == "notifications/resources/list_changed":
            self.resources.expire()
        elif method == "notifications/prompts/list_changed":
            self.prompts.expire()

    # Prompts

    @property
    def named_prompts(self) -> list[Prompt]:
        """Each has a name of its own. A tool keeps its name, and the prompt gets a longer one."""
        tool_names = {spec.name for spec in self.connection.namespace.tools}
        prompts: dict[str, Prompt] = {}
        for prompt in self.prompts.items:
            name = f"{prompt.name}.prompt" if prompt.name in tool_names else prompt.name
            if name in prompts:
                name = f"{name}.{len(prompts) + 1}"
            prompts[name] = prompt if name == prompt.name else replace(prompt, name=name)
        return list(prompts.values())

    def may_have_prompt(self, name: str) -> bool:
        if any(prompt.name == name for prompt in self.named_prompts):
            return True
        client = self.connection.client
        if client is None:
            return self.connection.namespace.state == "loading"
        is_list_whole = self.prompts.is_current and self.prompts.problem is None
        return client.server_capabilities.prompts is not None and not is_list_whole

    async def find_prompt(self, name: str) -> Prompt:
        await self._connect()
        if self.prompts.is_current and all(each.name != name for each in self.named_prompts):
            self.prompts.expire()  # The listing may have failed, or a change gone unannounced.
        await self.prompts.wait()
        prompts = {prompt.name: prompt for prompt in self.named_prompts}
        if name in prompts:
            return prompts[name]
        if self.prompts.problem is not None:
            raise ToolchatError(f"the prompts cannot be listed: {self.prompts.problem}")
        names = [*prompts, *(spec.name for spec in self.connection.namespace.tools)]
        nearest = "".join(f". The nearest is /{each}" for each in get_close_matches(name, names, 1))
        raise ToolchatError(f"{self._name} has no such prompt{nearest}")

    async def read_prompt(self, prompt: Prompt, values: dict[str, str]) -> list[Part]:
        reply = await self._request(lambda client: client.get_prompt(prompt.remote_name, values))
        return await asyncio.to_thread(list, map(_convert_message, reply.messages))

    # Resources

    async def lists_resource(self, uri: str) -> bool:
        await self._connect()
        await self.resources.wait()
        return any(each.uri == uri for each in self.resources.items)

    async def fill_template(self, uri: str) -> str:
        """Ask the user for the variables of a URI template. A plain URI is returned as it is."""
        try:
            template = UriTemplate.parse(uri)
        except InvalidUriTemplate:
            return uri
        is_listed = any(each.uri == uri and not each.is_template for each in self.resources.items)
        if is_listed or not template.variable_names:
            return uri
        optional = template.query_variable_names
        variables = [Argument(name, "", name not in optional) for name in template.variable_names]
        return template.expand(await self.fill_in(f"@{self._name}:{uri}", variables, {}))

    async def read_resource(self, uri: str) -> list[Part]:
        client = await self._connect()
        if client.server_capabilities.resources is None:
            raise ToolchatError(f"{self._name} has no resources")
        reply = await self._request(lambda client: client.read_resource(uri, cache_mode="bypass"))
        parts = await asyncio.to_thread(list, map(_convert_contents, reply.contents))
        unusable = _UNUSABLE_BLOB.fullmatch(parts[0].text) if len(parts) == 1 else None
        if unusable is not None:
            label = unusable["label"].replace(", left out", "")
            raise ToolchatError(f"it is neither text, a picture nor a PDF ({label})")
        return parts

    # Shared steps

    async def fill_in(
        self, subject: str, arguments: Sequence[Argument], given: dict[str, str]
    ) -> dict[str, str]:
        """If a required value is missing, ask the user for all that are not given."""
        missing = [each for each in arguments if each.name not in given]
        required = [each.name for each in missing if each.is_required]
        if not required:
            return given
        fields = {
            each.name: {"type": "string", "description": each.description} for each in missing
        }
        form = Form(
            server=self._name,
            message=f"Fill in {subject}",
            schema={"type": "object", "properties": fields, "required": required},
            is_from_server=False,
        )
        answer = await self._forms.ask(form)
        if answer is None or answer.action != "accept":
            names = one_line(", ".join(required), _MAX_SHOWN_CHARS)
            raise ToolchatError(f"it needs a value for {names}")
        return given | answer.values

    async def _connect(self) -> mcp.Client:
        client = await self.connection.open()
        if client is None:
            raise ToolchatError(f"{self._name} is unavailable: {self.connection.namespace.error}")
        return client

    async def _request(self, send: Callable[[mcp.Client], Awaitable[Result]]) -> Result:
        """Reading changes nothing, so it is tried once more if the connection had been lost."""
        client = await self._connect()
        try:
            try:
                return await self._send(client, send)
            except Exception as error:
                if not is_connection_lost(error) and not is_session_expired(error):
                    raise
                await self.connection.drop(client)
                return await self._send(await self._connect(), send)
        except ToolchatError:
            raise
        except Exception as error:
            raise ToolchatError(self.connection.describe(error)) from None

    async def _send(
        self, client: mcp.Client, send: Callable[[mcp.Client], Awaitable[Result]]
    ) -> Result:
        async with asyncio.timeout(MAX_READ_SECONDS) as timeout:
            with self.connection.elicitor.attending(timeout):
                return await send(client)


def _convert_contents(contents: types.ResourceContents) -> Part:
    converted = convert_content(contents)
    return Part(converted.text, converted.media, "user", contents.uri)


def _convert_message(message: types.PromptMessage) -> Part:
    content = message.content
    converted = convert_content(content)
    uri = content.resource.uri if isinstance(content, types.EmbeddedResource) else None
    return Part(converted.text, converted.media, message.role, uri)
