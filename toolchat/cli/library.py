"""Runs a command's work with the session library alone, which needs no config."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from toolchat.cli.options import current_environment

if TYPE_CHECKING:
    from toolchat.sessions.library import SessionLibrary

Result = TypeVar("Result")


def with_library(work: Callable[["SessionLibrary"], Awaitable[Result]]) -> Result:
    from toolchat.sessions.library import SessionLibrary

    library = SessionLibrary(current_environment())

    async def work_and_close() -> Result:
        try:
            return await work(library)
        finally:
            await library.close()

    return asyncio.run(work_and_close())
