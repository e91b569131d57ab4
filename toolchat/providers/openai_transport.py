"""HTTP through the openai client. That is slow to import, so import this module in a thread."""

import json
import os
import ssl
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import httpx2
import openai

from toolchat.config.server import url_origin
from toolchat.core.errors import ToolchatError
from toolchat.core.tools import Json
from toolchat.dialects.errors import error_message
from toolchat.providers.refusal import RefusalError
from toolchat.providers.transport import ModelInfo

MAX_RETRIES = 3
_LIST_MODELS_SECONDS = 15
_LOOK_UP_SECONDS = 3
_OPENAI_URL = "https://api.openai.com"


def load_tls() -> ssl.SSLContext:
    """Load the certificates, which is the slow part of making a client. This blocks."""
    return httpx2.create_ssl_context()


class OpenAITransport:
    """A `Transport` that leaves retries, proxies and TLS to the openai client."""

    def __init__(
        self,
        base_url: str,
        key: str,
        variables: Mapping[str, str],
        on_retry: Callable[[str], None],
        tls: ssl.SSLContext,
    ) -> None:
        self.base_url = base_url
        self._on_retry = on_retry

        self._headers: dict[str, Any] = {}
        if not key:
            self._headers["Authorization"] = openai.omit
        # llama.cpp drops a kept connection, and without TLS a new one is free.
        if base_url.startswith("http:"):
            self._headers["Connection"] = "close"

        openai_url = variables.get("OPENAI_BASE_URL") or _OPENAI_URL
        if url_origin(base_url) == url_origin(openai_url):
            self._client = self._make_client(key, tls)
        else:
            with _openai_variables_hidden():
                self._client = self._make_client(key, tls)

    def url(self, path: str) -> str:
        return self.base_url + path

    @asynccontextmanager
    async def stream(
        self,
        path: str,
        body: bytes,
        headers: Mapping[str, str],
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        headers = {"Content-Type": "application/json", **headers, **self._headers}
        with _errors_translated():
            response = await self._client.post(
                path,
                cast_to=httpx2.Response,
                content=body,
                stream=True,
                options={"headers": headers},
            )
            try:
                yield response.aiter_bytes()
            finally:
                await response.aclose()

    async def list_models(self) -> list[ModelInfo]:
        with _errors_translated():
            response = await self._client.get(
                "/models",
                cast_to=httpx2.Response,
                options={
                    "headers": self._headers,
                    "max_retries": 0,
                    "timeout": _LIST_MODELS_SECONDS,
                },
            )
        try:
            entries = response.json()["data"] or []
            models = [_read_model(entry) for entry in entries if _can_call_tools(entry)]
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ToolchatError(
                f"{self.base_url}/models is not a list of models. Check the base URL."
            ) from None
        return sorted(models, key=lambda model: model.name)

    async def look_up(self, path: str) -> object:
        try:
            response = await self._client.get(
                self.base_url.removesuffix("/v1") + path,
                cast_to=httpx2.Response,
                options={"headers": self._headers, "max_retries": 0, "timeout": _LOOK_UP_SECONDS},
            )
            return response.json()
        except (openai.APIError, ValueError, RecursionError):
            return None

    async def close(self) -> None:
        await self._client.close()

    def _make_client(self, key: str, tls: ssl.SSLContext) -> openai.AsyncOpenAI:
        return openai.AsyncOpenAI(
            base_url=self.base_url,
            # The client insists on a key, even where its header is left out.
            api_key=key or "none",
            max_retries=MAX_RETRIES,
            on_retry=self._report_retry,
            http_client=openai.DefaultAsyncHttpxClient(verify=tls),
        )

    def _report_retry(self, retry: Any) -> None:
        if retry.status_code is None:
            cause = "No answer from the server"
        elif retry.status_code == 429:
            cause = "Rate limited"
        else:
            cause = f"The server answered {retry.status_code}"
        self._on_retry(
            f"{cause}; retry {retry.attempt} of {MAX_RETRIES} in {retry.planned_delay:.1f} s."
        )


@contextmanager
def _openai_variables_hidden() -> Iterator[None]:
    """Keep a new client from sending OpenAI's organisation and custom headers to another server.

    The client reads them from `os.environ` by itself, and has no option to leave them out. Use
    this on the event loop only: on two threads, one could put them back too early for the other.
    """
    names = [name for name in os.environ if name.startswith("OPENAI_")]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


@contextmanager
def _errors_translated() -> Iterator[None]:
    """Raise the client's errors as the ones that a `Transport` promises."""
    try:
        yield
    except openai.APIStatusError as error:
        raise _read_refusal(error) from None
    except openai.APIConnectionError as error:
        cause = str(error.__cause__ or "") or error.message
        raise ToolchatError(
            f"The server cannot be reached ({cause.rstrip('.')}). Start it, or check its address."
        ) from None
    except (httpx2.HTTPError, ssl.SSLError) as error:
        raise ToolchatError(
            f"The connection broke during the reply ({type(error).__name__})."
        ) from None


def _read_refusal(error: openai.APIStatusError) -> RefusalError:
    body = error.response.text
    try:
        message = error_message(json.loads(body))
    except (ValueError, RecursionError):
        message = error_message(body or error.response.reason_phrase)
    if error.param and str(error.param) not in message:
        message += f" (parameter {error_message(error.param)})"
    return RefusalError(error.status_code, message, body)


def _can_call_tools(entry: Json) -> bool:
    # Few servers say what a model supports, and silence is not a no.
    parameters = entry.get("supported_parameters")
    return not parameters or "tools" in parameters


def _read_model(entry: Json) -> ModelInfo:
    name = str(entry["id"])
    pricing = entry.get("pricing") or {}
    # Prices are per token. OpenRouter writes -1 for one that it does not know.
    input_price = float(pricing.get("prompt", -1)) * 1e6
    output_price = float(pricing.get("completion", -1)) * 1e6
    if min(input_price, output_price) >= 0:
        return ModelInfo(name, f"${input_price:.2f} in, ${output_price:.2f} out per 1M")
    return ModelInfo(name)
