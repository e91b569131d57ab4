"""Reaches a server as its entry says: over HTTP, or as a child process."""

import asyncio
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import IO, TextIO, cast

import httpx2
from mcp import StdioServerParameters
from mcp.client import Transport
from mcp.client.stdio import DEFAULT_INHERITED_ENV_VARS, stdio_client
from mcp.client.streamable_http import streamable_http_client

from toolchat.config.schema import McpServer
from toolchat.sdk.protocol import MAX_MEDIA_BYTES
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.mcp.oauth.requests import create_auth
from toolchat.util.network.certificates import load_certificates
from toolchat.util.network.routing import AsyncRoutedTransport
from toolchat.util.platform import kept_command

MAX_CONNECT_SECONDS = 30

_CREDENTIAL_NAME = re.compile("key|token|secret|password|authorization", re.IGNORECASE)
_VARIABLE = re.compile(r"\$(?:(?P<bare>\w+)|\{(?P<braced>[^}]*)\})", re.ASCII)


async def create_http_transport(
    name: str,
    config: McpServer,
    environment: ToolEnvironment,
    stack: AsyncExitStack,
) -> Transport:
    """Create the transport, and leave its HTTP client for the stack to close."""
    certificates = await asyncio.to_thread(load_certificates, environment.variables)
    http_client = httpx2.AsyncClient(
        transport=AsyncRoutedTransport(environment.variables, certificates),
        headers=_expand_and_mask(config.headers, environment),
        auth=await create_auth(name, config, environment),
        timeout=httpx2.Timeout(MAX_CONNECT_SECONDS, read=None),
    )
    await stack.enter_async_context(http_client)
    return streamable_http_client(
        config.url,
        http_client=http_client,
        keep_open_on_network_error=True,
        max_sse_event_size=2 * MAX_MEDIA_BYTES,
    )


async def create_stdio_transport(
    config: McpServer,
    environment: ToolEnvironment,
    stderr: IO[bytes],
) -> Transport:
    variables = {
        **_select_inherited(environment.variables),
        **environment.file_variables,
        **_expand_and_mask(config.env, environment),
    }
    folder = Path(config.cwd or environment.workspace)
    program, *arguments = kept_command([config.command, *config.args])
    if program != config.command:
        await asyncio.to_thread(_check_program, config.command, folder, variables)
    parameters = StdioServerParameters(command=program, args=arguments, env=variables, cwd=folder)
    return stdio_client(parameters, errlog=cast(TextIO, stderr))


def _check_program(command: str, folder: Path, variables: Mapping[str, str]) -> None:
    """Once its keeper has started, a missing program would show only as a closed connection."""
    places = [folder] if "/" in command else [folder / each for each in os.get_exec_path(variables)]
    if not any(shutil.which(place.absolute() / command) for place in places):
        raise FileNotFoundError(f"the program {command!r} is not found, or is not executable")


def _select_inherited(variables: Mapping[str, str]) -> dict[str, str]:
    """Pick the few variables that the library deems safe, less any that is a shell function."""
    return {
        name: value
        for name, value in variables.items()
        if name in DEFAULT_INHERITED_ENV_VARS and not value.startswith("()")
    }


def _expand_and_mask(values: Mapping[str, str], environment: ToolEnvironment) -> dict[str, str]:
    """Fill in `$NAME` and `${NAME}`, and mask from now on what is named like a credential."""
    variables = {**environment.variables, **environment.file_variables}

    def look_up(match: re.Match[str]) -> str:
        return variables.get(match["bare"] or match["braced"], match[0])

    expanded = {name: _VARIABLE.sub(look_up, value) for name, value in values.items()}
    for name, value in expanded.items():
        if _CREDENTIAL_NAME.search(name):
            environment.masker.add(value.removeprefix("Bearer "))
    return expanded
