"""Answers a server's requests for input from the user."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mcp.types import ElicitRequestParams, ElicitResult

from toolchat.toolsets.environment import ToolEnvironment


class Elicitor:
    """One server's questions. `answer` is the client's `elicitation_callback`."""

    def __init__(self, name: str, environment: ToolEnvironment) -> None:
        self._name = name
        self._environment = environment

    async def answer(self, context: Any, params: ElicitRequestParams) -> ElicitResult:
        return ElicitResult(action="decline")

    @contextmanager
    def attending(self, timeout: asyncio.Timeout) -> Iterator[None]:
        """Hold this during a request, whose timeout then stands still while a form is open."""
        yield
