"""Reads a server's list of models, which may come in pages."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlencode

from toolchat.core.errors import ToolchatError
from toolchat.core.tools import Json
from toolchat.providers.transport import ModelInfo

MAX_PAGES = 50
_GOOGLE_PREFIX = "models/"


class NotAListError(ToolchatError):
    """The server answered, but with something else than a list of models."""


async def read_models(get_json: Callable[[str], Awaitable[Any]]) -> list[ModelInfo]:
    """List the models that may call tools, by name. `get_json` gets a path under the base URL."""
    models: dict[str, ModelInfo] = {}
    path = "/models"
    for _ in range(MAX_PAGES):
        found, next_path = read_page(await get_json(path))
        models |= {model.name: model for model in found}
        # A gateway that drops the query gives the same page again.
        if next_path is None or next_path == path:
            return sorted(models.values(), key=lambda model: model.name)
        path = next_path
    raise ToolchatError(
        f"The server's list of models has over {MAX_PAGES} pages. Name a model with --model."
    )


def read_page(page: Any) -> tuple[list[ModelInfo], str | None]:
    """Return a page's models, and the next page's path if there is one. Raise NotAListError."""
    if isinstance(page, list) and page:  # Together sends the bare list.
        page = {"data": page}
    try:
        entries = page["data"] or []
        models = [_read_model(entry) for entry in entries if _can_call_tools(entry)]
        if not entries or not page.get("has_more"):
            return models, None
        query = urlencode({"after_id": page.get("last_id") or entries[-1]["id"]})
    except (ValueError, LookupError, TypeError, AttributeError):
        raise NotAListError from None
    return models, f"/models?{query}"


def _can_call_tools(entry: Json) -> bool:
    # Few servers say what a model supports, and silence is not a no.
    parameters = entry.get("supported_parameters")
    return not parameters or "tools" in parameters


def _read_model(entry: Json) -> ModelInfo:
    return ModelInfo(_read_name(entry), _read_price(entry))


def _read_price(entry: Json) -> str:
    """Read OpenRouter's prices per token. A price in another form does not cost the list."""
    try:
        input_price = float(entry["pricing"]["prompt"]) * 1e6
        output_price = float(entry["pricing"]["completion"]) * 1e6
    except (KeyError, TypeError, ValueError):
        return ""
    # OpenRouter writes -1 for a price that it does not know.
    if min(input_price, output_price) < 0:
        return ""
    return f"${input_price:.2f} in, ${output_price:.2f} out per 1M"


def _read_name(entry: Json) -> str:
    name = str(entry["id"])
    # Prices and profiles know Google's models without this. Elsewhere it is part of a file's path.
    if entry.get("owned_by") == "google" or name.startswith(f"{_GOOGLE_PREFIX}gemini-"):
        return name.removeprefix(_GOOGLE_PREFIX)
    return name
