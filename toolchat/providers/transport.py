"""HTTP through the openai client. It is slow to import, so import this module in a thread."""

import json
import os
import ssl
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any

import httpx2
import openai

from toolchat.config.settings import origin
from toolchat.errors import ToolchatError
from toolchat.providers.failures import Refusal
from toolchat.wire.decoder import error_text

RETRIES = 3
_OPENAI = "https://api.openai.com:443"


@dataclass(frozen=True)
class Model:
    name: str
    price: str = ""


@contextmanager
def _without_openai_variables(base_url: str) -> Iterator[None]:
    """The client would send the organisation and custom headers of OpenAI to any server."""
    theirs = origin(base_url) == origin(os.environ.get("OPENAI_BASE_URL") or _OPENAI)
    hidden = {} if theirs else {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        yield
    finally:
        os.environ.update(hidden)


class Transport:
    def __init__(self, base_url: str, key: str, on_wait: Callable[[str], None]) -> None:
        self.base_url = base_url
        self._on_wait = on_wait
        self._headers: dict[str, Any] = {} if key else {"Authorization": openai.omit}
        if base_url.startswith("http:"):  # llama.cpp drops a kept connection, and without TLS a new one is free.
            self._headers["Connection"] = "close"
        with _without_openai_variables(base_url):
            self._client = openai.AsyncOpenAI(
                base_url=base_url, api_key=key or "none", max_retries=RETRIES, on_retry=self._report_wait
            )

    async def close(self) -> None:
        await self._client.close()

    def _report_wait(self, retry: Any) -> None:
        causes = {None: "No answer from the server", 429: "Rate limited"}
        cause = causes.get(retry.status_code, f"The server answered {retry.status_code}")
        self._on_wait(f"{cause}; retry {retry.attempt} of {RETRIES} in {retry.planned_delay:.1f} s.")

    @asynccontextmanager
    async def stream(self, path: str, body: bytes) -> AsyncIterator[AsyncIterator[bytes]]:
        """Send exactly these bytes, and yield the reply's as they come."""
        headers = {"Content-Type": "application/json", **self._headers}
        with self._explained():
            response = await self._client.post(
                path, cast_to=httpx2.Response, content=body, stream=True, options={"headers": headers}
            )
            try:
                yield response.aiter_bytes()
            finally:
                await response.aclose()

    async def models(self) -> list[Model]:
        """The models on offer, less those that the server says cannot call tools."""
        with self._explained():
            response = await self._client.get(
                "/models", cast_to=httpx2.Response, options={"headers": self._headers, "max_retries": 0, "timeout": 15}
            )
        try:
            listed = response.json()["data"] or []
            able = (entry for entry in listed if "tools" in (entry.get("supported_parameters") or ["tools"]))
            return sorted((Model(str(entry["id"]), _price(entry)) for entry in able), key=lambda model: model.name)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ToolchatError(f"{self.base_url}/models is not a list of models. Check the base URL.") from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except openai.APIStatusError as error:
            body = error.response.text
            try:
                message = error_text(json.loads(body))
            except (ValueError, RecursionError):
                message = error_text(body or error.response.reason_phrase)
            if error.param and str(error.param) not in message:
                message += f" (parameter {error_text(error.param)})"
            raise Refusal(error.status_code, message, body) from None
        except openai.APIConnectionError as error:
            cause = str(error.__cause__ or "") or error.message
            raise ToolchatError(
                f"The server cannot be reached ({cause.rstrip('.')}). Start it, or check its address."
            ) from None
        except (httpx2.HTTPError, ssl.SSLError) as error:
            raise ToolchatError(f"The connection broke during the reply ({type(error).__name__}).") from None


def _price(entry: dict[str, Any]) -> str:
    pricing = entry.get("pricing") or {}
    prompt, completion = (float(pricing.get(side, -1)) * 1e6 for side in ("prompt", "completion"))
    return f"${prompt:.2f} in, ${completion:.2f} out per 1M" if min(prompt, completion) >= 0 else ""
