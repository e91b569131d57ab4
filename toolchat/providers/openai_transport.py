"""HTTP through the openai client. That is slow to import, so import this module in a thread."""

import asyncio
import os
import ssl
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager, contextmanager
from itertools import count
from typing import Any

import httpx2
import openai

from toolchat.config.server import url_origin
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.providers.error_replies import denies_path, is_web_page, read_refusal
from toolchat.providers.model_list import NotAListError, read_models, read_page
from toolchat.providers.retries import MAX_RETRIES, Retry, plan_after_failure, plan_after_refusal
from toolchat.providers.route import Route
from toolchat.providers.silence import SilenceWatch
from toolchat.providers.transport import ModelInfo, RequestSettings
from toolchat.util.network.certificates import Certificates
from toolchat.util.network.routing import AsyncRoutedTransport
from toolchat.util.urls import join_url, mask_url, split_query, with_query

_CONNECT_SECONDS = 15
_LIST_MODELS_SECONDS = 20
_LOOK_UP_SECONDS = 3
_OPENAI_URL = "https://api.openai.com"


class OpenAITransport:
    """A `Transport` on the openai client, whose own retries know nothing of an error's cause."""

    def __init__(
        self,
        base_url: str,
        key: str,
        variables: Mapping[str, str],
        on_wait: Callable[[str], None],
        read_settings: Callable[[], RequestSettings],
        certificates: Certificates,
    ) -> None:
        self.base_url = base_url
        self._key = key
        self._on_wait = on_wait
        self._read_settings = read_settings
        self._route = Route(base_url, variables, certificates, self._lists_models)
        self._has_answered = False
        self._silence_notices: set[str] = set()

        http_client = openai.DefaultAsyncHttpxClient(
            transport=AsyncRoutedTransport(variables, certificates),
            event_hooks={
                "request": [self._route.keep_headers_at_home],
                "response": [self._route.refuse_redirect_that_drops_body],
            },
        )
        openai_url = variables.get("OPENAI_BASE_URL") or _OPENAI_URL
        if url_origin(base_url) == url_origin(openai_url):
            self._client = self._make_client(http_client)
        else:
            with _openai_variables_hidden():
                self._client = self._make_client(http_client)

    def url(self, path: str) -> str:
        return mask_url(join_url(self.base_url, path))

    @asynccontextmanager
    async def stream(
        self,
        path: str,
        body: bytes,
        headers: Mapping[str, str],
        *,
        retries: bool = True,
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        settings = self._read_settings()
        options: openai.RequestOptions = {
            "headers": self._write_headers({"Content-Type": "application/json", **headers}),
            "timeout": httpx2.Timeout(
                settings.http_timeout,
                connect=min(settings.timeout, _CONNECT_SECONDS),
            ),
        }
        watch = SilenceWatch(self._route.peer, settings, self._on_wait, self._silence_notices)
        with watch, _reading(watch):
            response = await self._post_with_retries(path, body, options, watch, retries)
            async with aclosing(response):
                chunks = watch.follow(response.aiter_bytes())
                if "event-stream" not in response.headers.get("content-type", ""):
                    chunks = await self._refuse_wrong_page(response, path, chunks)
                yield chunks

    async def list_models(self) -> list[ModelInfo]:
        try:
            async with asyncio.timeout(_LIST_MODELS_SECONDS):
                return await read_models(lambda path: self._get_json(join_url(self.base_url, path)))
        except TimeoutError:
            raise ToolchatError(
                f"No list of models came from {self._route.peer} in {_LIST_MODELS_SECONDS} s. "
                "Check the server, or name a model with --model."
            ) from None
        except NotAListError:
            remedy = await self._route.advise_on_path("/models")
            raise ToolchatError(
                f"{self.url('/models')} is not a list of models. {remedy}"
            ) from None
        except openai.APIStatusError as error:
            refusal = read_refusal(error.response, error.response.text)
            await self._route.add_remedy(refusal, error.response, "/models")
            raise refusal from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            await self._route.refuse_missing_tls(_unwrap(error))
            raise _explain_no_answer(_unwrap(error)) from None

    async def look_up(self, path: str) -> object:
        address, query = split_query(self.base_url)
        root_url = with_query(address.rstrip("/").removesuffix("/v1"), query)
        return await self._try_to_get_json(join_url(root_url, path))

    async def close(self) -> None:
        await self._client.close()

    def _make_client(self, http_client: httpx2.AsyncClient) -> openai.AsyncOpenAI:
        return openai.AsyncOpenAI(
            base_url=self.base_url,
            # The client insists on a key, even where its header is left out.
            api_key=self._key or "none",
            max_retries=0,
            http_client=http_client,
        )

    def _write_headers(self, request_headers: Mapping[str, str]) -> dict[str, Any]:
        settings = self._read_settings()
        headers = httpx2.Headers(settings.api_headers)
        headers.update(request_headers)
        if not self._key:
            headers["Authorization"] = ""
        elif settings.key_header:
            headers[settings.key_header] = self._key
        # llama.cpp drops a kept connection, and without TLS a new one is free.
        if self.base_url.startswith("http:"):
            headers["Connection"] = "close"

        for name, value in settings.own_headers.items():
            # This is a list, and the dialect relies on its own entries.
            if name.lower() == "anthropic-beta" and value and name in headers:
                value = f"{headers[name]},{value}"
            headers[name] = value
        return {name.decode(): value.decode() or openai.omit for name, value in headers.raw}

    async def _post_with_retries(
        self,
        path: str,
        body: bytes,
        options: openai.RequestOptions,
        watch: SilenceWatch,
        retries: bool,
    ) -> httpx2.Response:
        retry_numbers = count(1 if retries else MAX_RETRIES + 1)
        while True:
            try:
                response = await self._client.post(
                    join_url(self.base_url, path),
                    cast_to=httpx2.Response,
                    content=body,
                    stream=True,
                    options=options,
                )
            except openai.APIStatusError as error:
                retry = await self._plan_after_refusal(error.response, path, next(retry_numbers))
            except openai.APIConnectionError as error:
                retry = await self._plan_after_failure(_unwrap(error), next(retry_numbers))
            else:
                self._has_answered = True
                return response
            self._on_wait(str(retry))
            watch.restart(retry.seconds)
            await asyncio.sleep(retry.seconds)

    async def _plan_after_refusal(self, response: httpx2.Response, path: str, number: int) -> Retry:
        """Raise the refusal unless another try is worth its time."""
        refusal = read_refusal(response, response.text)
        retry = plan_after_refusal(refusal, response.headers, number)
        if retry is None:
            await self._route.add_remedy(refusal, response, path)
            raise refusal from None
        return retry

    async def _plan_after_failure(self, error: BaseException, number: int) -> Retry:
        """Raise the failure unless another try is worth its time."""
        if isinstance(error, httpx2.ReadTimeout | httpx2.WriteTimeout):
            raise error
        if number in (1, MAX_RETRIES + 1) and not self._has_answered:
            await self._route.refuse_missing_tls(error)
        retry = plan_after_failure(error, number, has_answered=self._has_answered)
        is_proxy_wrong = self._route.has_proxy and not self._has_answered
        if retry is None or is_proxy_wrong:
            raise _explain_no_answer(error) from None
        return retry

    async def _refuse_wrong_page(
        self,
        response: httpx2.Response,
        path: str,
        chunks: AsyncIterator[bytes],
    ) -> AsyncIterator[bytes]:
        """Look at the start of a reply that is no stream, and give the whole reply back."""
        first_chunk = await anext(chunks, b"")
        start = first_chunk.decode(errors="replace")
        if is_web_page(start) or denies_path(start):
            refusal = read_refusal(response, start)
            await self._route.add_remedy(refusal, response, path)
            raise refusal
        return _put_back(first_chunk, chunks)

    async def _get_json(self, url: str) -> Any:
        """Return None if the page is not JSON. The caller limits the time."""
        response = await self._client.get(
            url,
            cast_to=httpx2.Response,
            options={
                "headers": self._write_headers({}),
                "timeout": httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            },
        )
        try:
            return response.json()
        except (ValueError, RecursionError):
            return None

    async def _try_to_get_json(self, url: str) -> Any:
        try:
            async with asyncio.timeout(_LOOK_UP_SECONDS):
                return await self._get_json(url)
        except (openai.APIError, httpx2.HTTPError, OSError, ConfigError):
            return None

    async def _lists_models(self, base_url: str) -> bool:
        try:
            read_page(await self._try_to_get_json(join_url(base_url, "/models")))
        except NotAListError:
            return False
        return True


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
def _reading(watch: SilenceWatch) -> Iterator[None]:
    """Raise the failures of a request that is under way as the ones that a `Transport` promises."""
    try:
        yield
    except (httpx2.ReadTimeout, httpx2.WriteTimeout):
        raise watch.make_timeout_error() from None
    except (httpx2.HTTPError, ssl.SSLError) as error:
        raise ToolchatError(
            f"The connection broke during the reply ({type(error).__name__})."
        ) from None


def _unwrap(error: BaseException) -> BaseException:
    if isinstance(error, openai.APIConnectionError):
        return error.__cause__ or error
    return error


def _explain_no_answer(error: BaseException) -> ToolchatError:
    if isinstance(error, httpx2.TooManyRedirects):
        return ToolchatError("The server redirects in a circle. Check the base URL.")
    # The routed transport has already put its failures into sentences.
    return ToolchatError(str(error) or f"The connection broke ({type(error).__name__}).")


async def _put_back(first_chunk: bytes, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    yield first_chunk
    async for chunk in chunks:
        yield chunk
