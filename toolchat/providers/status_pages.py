"""Asks Ollama and llama-server what they make of a prompt, since their replies do not say."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from toolchat.providers.transport import Transport

LLAMA_CPP_PAGE = "/props"
OLLAMA_PAGE = "/api/ps"
STATUS_PAGES = (LLAMA_CPP_PAGE, OLLAMA_PAGE)


@dataclass(frozen=True, kw_only=True)
class ServerStatus:
    page: str
    context_tokens: int | None = None
    """Ollama knows this only while the model is loaded."""
    drops_tools: bool = False
    """The model's chat template has no place for tools."""

    @property
    def cuts_prompts(self) -> bool:
        """The server shortens a prompt that does not fit, where others refuse it."""
        return self.page == OLLAMA_PAGE


async def read_status(
    transport: Transport,
    model: str,
    pages: Sequence[str] = STATUS_PAGES,
) -> ServerStatus | None:
    """Return None if the server has none of these pages."""
    for content in await asyncio.gather(*map(transport.look_up, pages)):
        match content:
            case {"default_generation_settings": dict()}:
                return _read_llama_cpp(content)
            case {"models": list(loaded)}:
                return _read_ollama(loaded, model)
    return None


def _read_llama_cpp(properties: object) -> ServerStatus:
    context_tokens = None
    match properties:
        case {"default_generation_settings": {"n_ctx": int(count)}} if count > 0:
            context_tokens = count
    drops_tools = False
    match properties:
        case {"chat_template_caps": {"supports_tools": False}}:
            drops_tools = True
    return ServerStatus(page=LLAMA_CPP_PAGE, context_tokens=context_tokens, drops_tools=drops_tools)


def _read_ollama(loaded: list[object], model: str) -> ServerStatus:
    wanted = _without_default_tag(model)
    for entry in loaded:
        match entry:
            case {"name": str(name), "context_length": int(count)} if count > 0:
                if _without_default_tag(name) == wanted:
                    return ServerStatus(page=OLLAMA_PAGE, context_tokens=count)
    return ServerStatus(page=OLLAMA_PAGE)


def _without_default_tag(model: str) -> str:
    return model.lower().removesuffix(":latest")
